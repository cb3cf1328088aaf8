"""Saving an environment's whole state as plain data, and setting it on another."""

import copy
from typing import Any

from ..configs.config import differences
from .environment import Environment
from .vector.pool import Step

FORMAT = 1
_FREE_FIELDS = ("seed", "backend", "num_workers", "render_device")


def get_state(core: Environment) -> dict[str, Any]:
    core.check_all_idle()
    latest = core.latest()
    return {
        "format": FORMAT,
        "config": dict(vars(core.config)),
        "copies": core.each("get_state"),
        "seeds": list(core.pool.seeds),
        "next_seeds": dict(core.next_seeds),
        "over": sorted(core.over),
        "stages": [stage.get_state() for stage in core.stages],
        "normalizer": core.normalizer and core.normalizer.get_state(),
        "latest": latest and copy.deepcopy(latest._asdict() | {"infos": list(latest.infos)}),
    }


def set_state(core: Environment, state: Any) -> None:
    core.check_all_idle()
    if not isinstance(state, dict) or "copies" not in state:
        raise ValueError(f"set_state() takes what get_state() gave, not a {type(state).__name__}.")
    if state["format"] != FORMAT:
        raise ValueError(f"The state has format {state['format']}; this envpair reads {FORMAT}.")
    if different := differences(vars(core.config), state["config"], _FREE_FIELDS):
        raise ValueError(f"The state is from another config. It has {'; '.join(different)}.")
    if core.witness:
        core.witness.interrupt(core.ids.tolist())
        core.witness.write()
    core.ask("set_state", {i: (one,) for i, one in enumerate(state["copies"])})
    core.pool.seeds[:] = state["seeds"]
    core.next_seeds = dict(state["next_seeds"])
    core.over = set(state["over"])
    for stage, saved in zip(core.stages, state["stages"], strict=True):
        stage.set_state(saved)
    if core.normalizer:
        core.normalizer.set_state(state["normalizer"])
    core.set_latest(state["latest"] and Step(**copy.deepcopy(state["latest"])))
