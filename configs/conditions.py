"""The eval conditions of published benchmarks. docs/generalisation.md says how far they match."""

from typing import Any

from . import rules

_VIDEO = {"dynamic": True, "camera": False, "color": False}
_PUBLISHED: dict[str, dict[str, dict[str, Any]]] = {
    # Hansen and Wang (2021). Its colours are lists in binary files; these strengths stand in.
    "dmc_gb": {
        "color_easy": {"randomize": {"colors": 0.2}},
        "color_hard": {"randomize": {"colors": 1.0}},
        "video_easy": {
            "distraction": _VIDEO | {"background": {"num_videos": 10, "ground_plane_alpha": None}}
        },
        "video_hard": {"distraction": _VIDEO | {"background": {"ground_plane_alpha": 0.0}}},
    },
    # Stone et al. (2021).
    "distracting_control": {
        f"{level}_{motion}": {"distraction": {"difficulty": level, "dynamic": motion == "dynamic"}}
        for level in ("easy", "medium", "hard")
        for motion in ("static", "dynamic")
    },
}


def published(field: str, name: str) -> dict[str, dict[str, Any]]:
    return _PUBLISHED[rules.one_of(*_PUBLISHED)(field, name)]
