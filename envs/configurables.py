"""Makes the loaders, `EnvConfig` and the wrapper classes known to gin, once gin is imported."""

from .. import hooks, wrappers
from ..foreign import gin
from . import classic  # noqa: F401  # which registers its loaders, and those that it builds on

hooks.configurable_class("EnvConfig", "envpair.configs.config")
for _name in wrappers.__all__:
    hooks.configurable_class(f"wrappers.{_name}", "envpair.wrappers.classes")
hooks.when_imported(
    "tf_agents.environments.wrappers", lambda _: gin.keep_short_names("tf_agents", wrappers.__all__)
)
