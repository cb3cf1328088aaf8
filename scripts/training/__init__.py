"""Training agents on a pair. It uses only envpair's public API, as a user's script would."""

import importlib.util


def require_tf_agents() -> None:
    if importlib.util.find_spec("tf_agents") is None:
        raise ImportError("This command needs TF-Agents, which envpair has on Python 3.11 only.")
