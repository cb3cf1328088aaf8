"""Training TF-Agents' and Stable-Baselines3's agents on a pair, as a user's script would."""

import importlib.util

from envpair.configs.errors import missing_tf_agents, require_extra


def usual_framework() -> str:
    return "tf" if importlib.util.find_spec("tf_agents") else "torch"


def require(framework: str) -> None:
    if framework == "torch":
        require_extra("torch", "stable_baselines3")
    elif usual_framework() != "tf":
        raise ImportError(str(missing_tf_agents()).partition(" Or load")[0])
