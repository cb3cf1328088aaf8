"""Atari 2600 games, on the Arcade Learning Environment (Bellemare et al., 2013)."""

import functools
import importlib.util
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ....configs import names
from ....configs.config import EnvConfig
from ....configs.errors import require_extra
from ....foreign import ale
from ....protocol import Source
from ...rendering.external import refuse_mujoco_fields
from .. import Plan, Universe, unknown_name
from ..wrapping import wrapped
from .settings import USUAL_NOOPS, Settings


class Atari(Universe):
    def names(self) -> list[str]:
        return list(_games()) if importlib.util.find_spec("ale_py") else []

    def plan(self, config: EnvConfig) -> Plan:
        require_extra("atari", "ale_py")
        game = names.parse(config.name).task
        settings = Settings.of(config)
        if game not in _games():
            raise unknown_name(config.name, "`envpair list atari` shows every game.")
        refuse_mujoco_fields(config)

        def make(seed: int, _: int) -> Source:
            from .source import AtariSource

            return wrapped(AtariSource(_games()[game], settings, seed), config)

        def adopt(source: Source) -> Source:
            from .kernel import Game

            return Game(source)

        unknown = "" if ale.methods() else "the native engine does not know this build of ale-py."
        return Plan(make, default_channels=("pixels",), engine=adopt, obstacle=unknown)

    def eval_side(self, config: EnvConfig, asked: Mapping[str, Any]) -> EnvConfig:
        """Makes eval play whole games. Where nothing else is random, they get random starts."""
        settings = Settings.of(config)
        defaults: dict[str, Any] = {"life_loss": False} if settings.life_loss else {}
        if settings.life_loss and settings.fire_on_reset:  # train's agent is always served
            defaults["fire_on_life_loss"] = True
        if not (settings.sticky or settings.noop_max):
            defaults["noop_max"] = USUAL_NOOPS
        return config.replace(env_kwargs={**config.env_kwargs, **defaults, **asked})


UNIVERSE = Atari()


@functools.cache
def _games() -> dict[str, Path]:
    """Returns the ROM of each game, by name.

    It leaves out the few games for two players, as loading one would end the process.
    """
    from ale_py import ALEInterface, roms

    paths = {rom.title().replace("_", ""): roms.get_rom_path(rom) for rom in roms.get_all_rom_ids()}
    playable = ALEInterface.isSupportedROM
    return {f"atari-{game}": path for game, path in paths.items() if path and playable(path)}
