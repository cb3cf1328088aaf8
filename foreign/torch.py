"""Access to PyTorch's private attributes. Importing this module does not import PyTorch."""

from typing import Any


def layer_versions(state_dict: object) -> Any:
    """Returns the versions of its layers that a module's state dict carries, or None."""
    return getattr(state_dict, "_metadata", None)


def set_layer_versions(state_dict: Any, versions: object) -> None:
    state_dict._metadata = versions
