"""The `distraction` field: what it may hold, and the values that a difficulty stands for."""

import math
from typing import Any, NamedTuple

from . import rules

DISTRACTOR = {"difficulty": "hard"}  # what a name that ends in -distractor asks for


class Level(NamedTuple):
    scale: float
    num_videos: int | None


LEVELS = {"easy": Level(0.1, 4), "medium": Level(0.2, 8), "hard": Level(0.3, None)}

_FRACTION = rules.number(0, 1)
_ANGLE = rules.number(0, math.pi)
_AMOUNT = rules.number(0, 100)


def _videos(field: str, value: object) -> str | tuple[str, ...]:
    rule = rules.one_of("train", "val", "all") if isinstance(value, str) else rules.names
    return rule(field, value)


_PARTS = {
    "background": {
        "path": rules.optional(rules.path),
        "videos": _videos,
        "exclude": rules.names,
        "num_videos": rules.optional(rules.integer(0, 10**6)),
        "video_alpha": _FRACTION,
        "ground_plane_alpha": rules.optional(_FRACTION),
    },
    "camera": {
        "horizontal_delta": _ANGLE,
        "vertical_delta": _ANGLE,
        "roll_delta": _ANGLE,
        "max_zoom_in": _FRACTION,
        "max_zoom_out": _AMOUNT,
        "vel_std": _AMOUNT,
        "max_vel": _AMOUNT,
        "roll_std": _ANGLE,
        "max_roll_vel": _ANGLE,
        "limit_to_upper_quadrant": rules.boolean,
    },
    "color": {"max_delta": _FRACTION, "step_std": _FRACTION},
}
_GROUND_ALPHA = {"reacher": 0.0, "cheetah": 1.0, "walker": 1.0}
_OTHER_GROUND_ALPHA = 0.3  # in many domains, a solid floor or back wall would fill the picture
_SEEN_FROM_ABOVE = ("reacher", "point_mass")


def _part(values: dict[str, rules.Rule]) -> rules.Rule:
    """Returns the rule for one distraction: a switch, or a table of its `values`."""

    def check(field: str, value: Any) -> Any:
        if isinstance(value, bool):
            return value
        return rules.table(values)(field, value)

    return check


def check(field: str, value: object) -> dict[str, Any]:
    """Checks a value of the field `distraction`.

    A bare difficulty is short for `{"difficulty": ...}`.
    """
    keys = {"difficulty": rules.one_of(*LEVELS), "dynamic": rules.boolean}
    parts = {name: _part(values) for name, values in _PARTS.items()}
    return rules.table(keys | parts)(
        field, {"difficulty": value} if isinstance(value, str) else value
    )


def resolve(distraction: dict[str, Any], domain: str) -> dict[str, dict[str, Any]]:
    """Returns the settings of each distraction that is on, with the defaults filled in.

    With a difficulty, a part is on unless it is false. Without one, the parts that are named are
    on, or all three if none is, and the values that they leave out are those of "hard".
    """
    named = [part for part in _PARTS if distraction.get(part, False) is not False]
    everything = "difficulty" in distraction or not named
    scale, num_videos = LEVELS[distraction.get("difficulty", "hard")]
    moving = scale if distraction.get("dynamic") else 0.0
    defaults: dict[str, dict[str, Any]] = {
        "background": {
            "path": None,
            "videos": "train",
            "exclude": (),
            "video_alpha": 1.0,
            "ground_plane_alpha": _GROUND_ALPHA.get(domain, _OTHER_GROUND_ALPHA),
            "at_most": num_videos,
            "num_videos": None,
        },
        "camera": {
            "horizontal_delta": scale * math.pi / 2,
            "vertical_delta": scale * math.pi / 2,
            "roll_delta": scale * math.pi / 2,
            "max_zoom_in": 0.5 * scale,
            "max_zoom_out": 1.5 * scale,
            "vel_std": 0.1 * moving,
            "max_vel": 0.4 * moving,
            "roll_std": moving * math.pi / 300,
            "max_roll_vel": moving * math.pi / 50,
            "limit_to_upper_quadrant": domain not in _SEEN_FROM_ABOVE,
        },
        "color": {"max_delta": scale, "step_std": 0.03 * moving},
    }
    by_part = {part: distraction.get(part, everything) for part in _PARTS}
    switched_on = {part: values for part, values in by_part.items() if values is not False}
    overrides = {part: {} if values is True else values for part, values in switched_on.items()}
    return {part: defaults[part] | values for part, values in overrides.items()}


def names_videos(distraction: dict[str, Any] | None) -> bool:
    background = (distraction or {}).get("background")
    return isinstance(background, dict) and "videos" in background


def held_out(distraction: dict[str, Any], trained: dict[str, Any] | None) -> dict[str, Any]:
    """Returns `distraction` with other background clips than those of `trained`."""
    parts = resolve(distraction, domain="")
    if "background" not in parts:
        return distraction
    ours = parts["background"]
    theirs = {} if trained is None else resolve(trained, domain="").get("background", {})
    seen = theirs["videos"] if theirs and theirs["path"] == ours["path"] else "train"
    if ours["videos"] == "all":  # training was asked to take every clip
        return distraction
    if isinstance(seen, str):
        unseen: dict[str, Any] = {"videos": "train" if seen == "val" else "val"}
    else:
        unseen = {
            "videos": "all" if ours["videos"] == seen else "val",
            "exclude": tuple(dict.fromkeys((*ours["exclude"], *seen))),
        }
    by_part = {part: distraction.get(part, part in parts) for part in _PARTS}
    background = {} if by_part["background"] is True else by_part["background"]
    return distraction | by_part | {"background": background | unseen}
