"""An Atari game as a source. A control step is one frame."""

import ctypes
import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ale_py
import numpy as np
from gymnasium import spaces

from ....configs.errors import refusal
from ....protocol import INTERLUDE, LAST, Camera, Nest, Options, Outcome, Size, State
from ....protocol.adapters import Adapter
from ...rendering.external import refuse_camera
from . import rules
from .screen import Screen
from .settings import Settings

_TWISTER = re.compile(rb"(?<![\d ])(?:\d+ ){623}\d+(?: \d+)?")  # as C++ prints a std::mt19937
_SELECTS: dict[tuple[Any, ...], int] = {}  # by game, mode and difficulty
_FIELDS: Any = rules.GAME.dtype
_Game: Any = type("Game", (np.ctypeslib.as_ctypes_type(_FIELDS),), {})  # which takes attributes too


class AtariSource(Adapter):
    control_timestep = 1 / 60
    public = ("ale", "action_meanings")
    owed_state: State | None = None  # which it goes back to before its next episode

    def __init__(self, rom: Path, settings: Settings, seed: int) -> None:
        ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
        self.ale = ale = ale_py.ALEInterface()
        ale.setFloat("repeat_action_probability", settings.sticky)
        self._path = rom
        self._settings = settings
        self.game = game = _Game()
        self._noops = np.random.PCG64(0)
        self._sticks = np.random.MT19937(0)
        for stream, generator in ((game.noops, self._noops), (game.sticks, self._sticks)):
            stream.state = generator.ctypes.state_address
            stream.next_uint32 = ctypes.cast(generator.ctypes.next_uint32, ctypes.c_void_p).value
        self._load(seed)
        actions = (
            ale.getLegalActionSet() if settings.full_action_space else ale.getMinimalActionSet()
        )
        self.action_meanings = [action.name for action in actions]
        self.action_space = spaces.Discrete(len(actions))
        self.channels = {"state": spaces.Box(0, 255, (ale.getRAMSize(),), np.uint8)}
        game.ale = ale
        game.screen = Screen(ale, pools=settings.held > 1)
        game.actions[: len(actions)] = [action.value for action in actions]
        game.sticky = np.float32(settings.sticky)
        game.most_frames = settings.frames or 0
        for name in ("noop_max", "fire_on_reset", "fire_on_life_loss", "life_loss", "held"):
            setattr(game, name, getattr(settings, name))
        if settings.sticky:
            game.selects = self._count_selects(seed)

    def _load(self, seed: int) -> None:
        """Loads the game, and seeds it as Gymnasium does.

        Only a fresh load gives a game's first reset.
        """
        ale = self.ale
        noops, sticks = np.random.SeedSequence(seed).generate_state(2).tolist()
        self._noops.state = np.random.PCG64(noops).state
        ale.setInt("random_seed", int(np.array(sticks, np.uint32).view(np.int32)))
        ale.loadROM(self._path)
        for name, offered, choose in (
            ("mode", ale.getAvailableModes(), ale.setMode),
            ("difficulty", ale.getAvailableDifficulties(), ale.setDifficulty),
        ):
            value = getattr(self._settings, name)
            if value is not None and value not in offered:
                nearest = min(offered, key=lambda known: abs(known - value))
                raise refusal(
                    f"env_kwargs.{name}", value, f"use one of {offered}. Did you mean {nearest}?"
                )
            if value is not None:
                choose(value)
        self.game.goes_on = False
        self._copy_sticks()

    def _count_selects(self, seed: int) -> int:
        """Counts the frames of a game's start in which the emulator draws nothing for stickiness.

        Our copy of its generator must not draw for those either.
        """
        key = self._path, self._settings.mode, self._settings.difficulty
        if key not in _SELECTS:
            rules.reset_game(self.game)
            ours = self._sticks.state["state"]["pos"]
            self._copy_sticks()
            _SELECTS[key] = (ours - self._sticks.state["state"]["pos"]) % 624 // 2
            self._load(seed)
        return _SELECTS[key]

    def _copy_sticks(self) -> None:
        """Copies the emulator's generator for sticky actions, from the end of its saved state."""
        if self._settings.sticky:
            generators = _TWISTER.findall(self.ale.cloneState(include_rng=True).serialize())
            numbers = [*map(int, generators[-1].split()), 624]
            key: Any = {"key": np.array(numbers[:624], np.uint32), "pos": numbers[624]}
            self._sticks.state = {"bit_generator": "MT19937", "state": key}

    def reset(self, seed: int | None = None, options: Options = None) -> None:
        self._catch_up()
        if seed is not None:
            self._load(seed)
        rules.start(self.game)

    def remember_streams(self) -> Callable[[], None]:
        """Returns a function that puts the random streams back as they are now.

        The emulator's own stream is restored at the next reset, along with its whole state.
        """
        return functools.partial(setattr, self, "owed_state", self.get_state())

    def _catch_up(self) -> None:
        if self.owed_state is not None:
            self.set_state(self.owed_state)
            self.game.goes_on = False

    def advance(self, action: Nest) -> Outcome:
        ending, reward = rules.play(self.game, int(action))
        if ending == rules.TERMINATED:
            return LAST, reward, 0.0
        return ending, reward, 0.0 if ending == INTERLUDE else 1.0

    def observe(self, channel: str) -> Nest:
        return self.ale.getRAM()

    def info(self) -> dict[str, Any]:
        return {"lives": self.ale.lives()}

    def view(self, kind: str, size: Size, camera: Camera = None) -> np.ndarray:
        refuse_camera(camera)
        return self.game.screen.image(kind, size, pooled=True)

    def render(self, size: Size, camera: Camera = None) -> np.ndarray:
        refuse_camera(camera)
        return self.game.screen.image("pixels", size, pooled=False)

    def get_state(self) -> State:
        self._catch_up()
        game = self.game
        return {
            "emulator": self.ale.cloneState(include_rng=True).serialize(),
            "screen": game.screen.get_state(),
            "random": (self._noops.state,),
            "game": (bool(game.goes_on), game.lives, game.frames, game.last),
        }

    def set_state(self, state: State) -> None:
        """Restores a game from a snapshot.

        The emulator's state lacks the last action, which may stick, so that is given to it again.
        """
        self.owed_state = None
        game = self.game
        saved = ale_py.ALEState(state["emulator"])
        game.goes_on, game.lives, game.frames, last = state["game"]
        self._copy_sticks()
        rules.reset_game(game)
        if saved.getEpisodeFrameNumber():  # Qbert keeps outside the state whether it has just begun
            rules.act(game, rules.NOOP)
        while game.last != last:
            rules.act(game, last)
        self.ale.restoreState(saved)
        self._copy_sticks()
        game.screen.set_state(state["screen"])
        self._noops.state = state["random"][0]
