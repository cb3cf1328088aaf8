"""The agents of `envpair train`: TF-Agents' and Stable-Baselines3's, behind one `protocol.Agent`.

`tf_agent` is made of `learning`, `learners`, `drqv2` and `replay`, and `torch_agent` of SB3's own
parts. `settings` has their hyperparameters, and `run` reads those back from a run's folder.
"""

import importlib.util

_MODULES = {"tf": "tf_agents", "torch": "stable_baselines3"}


def usual_framework() -> str:
    return "tf" if importlib.util.find_spec("tf_agents") else "torch"


def require(framework: str) -> None:
    """Raises ImportError, with every cure, if the agents of that framework are not installed."""
    installed = [name for name, module in _MODULES.items() if importlib.util.find_spec(module)]
    if framework in installed:
        return
    cures = {
        "tf": "pip install '.[tf]' for TF-Agents' agents, on Python 3.11",
        "torch": "pip install '.[torch]' for Stable-Baselines3's",
    }
    others = "".join(f" Or pass --framework {name}." for name in installed)
    wanted = [cure for name, cure in cures.items() if name not in installed]
    missing = "TF-Agents" if framework == "tf" else "stable_baselines3"
    raise ImportError(
        f"{missing} is not installed. In envpair's folder, run {'; or '.join(wanted)}.{others}"
    )
