"""Choosing where an environment's copies run, and starting them there."""

import os

import cloudpickle

from ..configs import seeds
from ..configs.config import EnvConfig
from ..configs.errors import refusal
from . import native
from .copies import Recipe
from .vector.pool import Pool
from .vector.remote import RemotePool
from .vector.serial import SerialPool

_FEW_CHEAP_COPIES = 32  # up to here, messages to workers cost more than such copies' steps


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def start(recipe: Recipe) -> Pool:
    config = recipe.config
    assert config.seed is not None
    copy_seeds = seeds.for_copies(config.seed, config.num_envs)
    backend = _choose(recipe)
    workers = min(config.num_workers or usable_cores(), len(copy_seeds))
    if backend == "serial":
        return SerialPool(recipe.build, copy_seeds)
    if backend == "native":
        from .native.pool import NativePool

        return NativePool(recipe, copy_seeds, workers)
    if backend == "process":
        from .vector.process import ProcessLink

        return RemotePool(recipe, copy_seeds, backend, ProcessLink, workers)
    from .vector import ray

    workers = min(config.num_workers or ray.cluster_cpus(), len(copy_seeds))
    return RemotePool(recipe, copy_seeds, backend, ray.RayLink, workers)


def supervised(config: EnvConfig) -> bool:
    """Whether the config asks for what only workers can give."""
    asks = config.restart_workers or config.worker_timeout is not None
    return asks and config.num_envs is not None


def _choose(recipe: Recipe) -> str:
    config = recipe.config
    backend, copies = config.backend, config.num_envs
    if supervised(config) and backend in ("serial", "native"):
        allowed = "worker_timeout and restart_workers need the back end 'process' or 'ray'."
        raise refusal("backend", backend, allowed)
    if backend == "native" and (obstacle := native.obstacle(config)):
        raise refusal("backend", backend, obstacle)
    if backend in ("process", "ray") and copies is None:
        return "serial"
    if backend in ("process", "ray") and (obstacle := _unpicklable(recipe)):
        raise refusal("backend", backend, obstacle)
    if backend != "auto":
        return backend
    if supervised(config):
        return "process"
    if native.obstacle(config) is None:
        return "native"
    cheap = recipe.plan.cheap and "pixels" not in recipe.channels
    if min(config.num_workers or usable_cores(), copies or 1) == 1 or os.name != "posix":
        return "serial"
    if (cheap and (copies or 1) <= _FEW_CHEAP_COPIES) or _unpicklable(recipe):
        return "serial"
    return "process"


def _unpicklable(recipe: Recipe) -> str | None:
    try:
        cloudpickle.dumps(recipe)
    except Exception as error:
        return f"the factory or env_kwargs cannot be sent to a worker ({error}). Use 'serial'."
    return None
