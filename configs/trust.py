"""What a stored file may name without the user's trust.

That is a built-in name, an id that is registered already, and a wrapper from `WRAPPERS`. Their
arguments may name no code, file or host. The check imports nothing and opens no file.
"""

import re
import sys
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from . import names, rules
from .errors import ConfigError

_GYMNASIUM = {  # by module of `gymnasium.wrappers`
    "atari_preprocessing": "AtariPreprocessing",
    "common": "Autoreset OrderEnforcing PassiveEnvChecker RecordEpisodeStatistics TimeLimit",
    "rendering": "AddWhiteNoise ObstructView RenderCollection",
    "stateful_action": "RepeatAction StickyAction",
    "stateful_observation": "DelayObservation FrameStackObservation MaxAndSkipObservation "
    "NormalizeObservation TimeAwareObservation",
    "stateful_reward": "NormalizeReward",
    "transform_action": "ClipAction DiscretizeAction RescaleAction",
    "transform_observation": "AddRenderObservation DiscretizeObservation DtypeObservation "
    "FilterObservation FlattenObservation GrayscaleObservation RescaleObservation "
    "ReshapeObservation ResizeObservation",
    "transform_reward": "ClipReward",
}
_CLASSES = {
    **{f"gymnasium.wrappers.{module}": classes for module, classes in _GYMNASIUM.items()},
    "gymnasium.wrappers": " ".join(_GYMNASIUM.values()),
    "dm_control.suite.wrappers.action_noise": "Wrapper",
    "dm_control.suite.wrappers.action_scale": "Wrapper",
    "dm_control.suite.wrappers.mujoco_profiling": "Wrapper",
    "dm_control.suite.wrappers.pixels": "Wrapper",
    "tf_agents.environments.wrappers": "ActionClipWrapper ActionDiscretizeWrapper "
    "ActionOffsetWrapper ActionRepeat ExtraDisabledActionsWrapper FixedLength "
    "FlattenActionWrapper FlattenObservationsWrapper HistoryWrapper ObservationFilterWrapper "
    "OneHotActionWrapper RunStats TimeLimit",
    "envpair.envs.universes.atari.starts": "NoopStarts",
}
WRAPPERS = frozenset(
    f"{module}:{name}" for module, classes in _CLASSES.items() for name in classes.split()
)
FUNCTIONS = frozenset({names.HIDDEN_GOAL})  # envpair's own, which its suites name

_PLACE_KEY = re.compile(r"(?i).*(file|filename|path|dir|directory|folder|url|host)s?")
_PLACE_TEXT = re.compile(r"[/\\:~]|\.\w*$")


class Doubt(NamedTuple):
    """A value in a config that needs the user's trust, such as the name of a module."""

    named: str
    reason: str


def parts_of(fields: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    """Yields a config's fields, and the tables of fields in its `eval`, `evals` and `tasks`."""
    yield fields
    parts = [fields.get("eval")]
    if isinstance(fields.get("evals"), Mapping):
        parts += fields["evals"].values()
    if rules.is_list(fields.get("tasks")):
        parts += [{"name": task} if isinstance(task, str) else task for task in fields["tasks"]]
    for part in parts:
        if isinstance(part, Mapping):
            yield from parts_of(part)


def code_in(fields: Mapping[str, Any]) -> Iterator[str]:
    """Yields each `module:name` among a config's fields."""
    for part in parts_of(fields):
        wrappers = [wrapper["name"] for wrapper in _wrappers(part)]
        for name in (_task(part), *wrappers):
            if isinstance(name, str) and ":" in name:
                yield name


def doubts(fields: Mapping[str, Any]) -> Iterator[Doubt]:
    """Yields each value among a config's fields that names code, a file or a host."""
    for part in parts_of(fields):
        if ":" in _task(part) and not (_task(part) in FUNCTIONS or _is_registered(_task(part))):
            yield Doubt(_task(part), "it is no built-in name, and no id that is registered yet")
        yield from argument_doubts(part.get("env_kwargs"))
        for wrapper in _wrappers(part):
            yield from wrapper_doubts(wrapper["name"], wrapper.get("kwargs"))
        for field in ("distraction", "randomize"):
            if isinstance(part.get(field), Mapping):
                yield from argument_doubts(part[field])


def wrapper_doubts(name: object, arguments: object) -> Iterator[Doubt]:
    if name not in WRAPPERS:
        yield Doubt(str(name), "it is not among the wrappers that are known to touch no file")
    yield from argument_doubts(arguments)


def argument_doubts(value: object, key: str = "") -> Iterator[Doubt]:
    """Yields each text in an argument that looks like a path, a host or code, or has such a key."""
    if isinstance(value, Mapping):
        for inner_key, item in value.items():
            yield from argument_doubts(item, str(inner_key))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from argument_doubts(item, key)
    elif isinstance(value, str):
        is_place = _PLACE_KEY.fullmatch(key) or _PLACE_TEXT.search(value)
        if is_place and (key, value) != ("host", "localhost"):
            yield Doubt(value, f"as {key!r}, it may be a file, a host or code")


def refuse(raised: Iterator[Doubt], vouched: Collection[Doubt] = ()) -> None:
    """Raises ConfigError for the first `raised` doubt that the user has not `vouched` for."""
    for doubt in raised:
        if doubt not in vouched:
            raise ConfigError(
                f"The stored config names {doubt.named!r}, which envpair does not use unasked: "
                f"{doubt.reason}. If you trust the file, pass trust=True, or --trust to a command."
            )


def _task(part: Mapping[str, Any]) -> str:
    return names.parse(str(part.get("name", ""))).task


def _wrappers(part: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    entries = rules.wrappers("wrappers", part.get("wrappers", ()))
    return [entry if isinstance(entry, Mapping) else {"name": entry} for entry in entries]


def _is_registered(name: str) -> bool:
    """Whether `module:id` is an id of Gymnasium's registry that can be loaded with no import."""
    module, _, env_id = name.rpartition(":")
    registry = getattr(sys.modules.get("gymnasium"), "registry", ())
    return module in sys.modules and env_id in registry
