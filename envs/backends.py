"""Choosing where an environment's copies run, and starting them there."""

import os
from collections.abc import Callable, Sequence

import cloudpickle

from ..configs import seeds
from ..configs.config import IMAGES, EnvConfig
from ..configs.errors import refusal
from .copies import Copy
from .universes import Plan
from .vector import memory
from .vector.pool import Pool
from .vector.remote import RemotePool
from .vector.serial import SerialPool

_FEW_CHEAP_COPIES = 32  # up to here, messages to workers cost more than such copies' steps


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def start(
    config: EnvConfig, plan: Plan, channels: Sequence[str], build: Callable[..., Copy]
) -> Pool:
    """`build(seed, index)` makes a copy."""
    assert config.seed is not None
    copy_seeds = seeds.for_copies(config.seed, config.num_envs)
    backend = _choose(config, plan, bool(set(channels) & set(IMAGES)), build)
    workers = min(config.num_workers or usable_cores(), len(copy_seeds))
    if backend == "serial":
        return SerialPool(build, copy_seeds)
    if backend == "native" and plan.native_pool:
        return plan.native_pool(build, copy_seeds, config, workers)
    if backend == "native":
        from .native.pool import NativePool

        return NativePool(build, copy_seeds, config, plan, channels, workers)
    if backend == "process":
        from .vector.process import ProcessLink

        memory.check_workers(workers)
        return RemotePool(build, copy_seeds, config, ProcessLink, workers)
    from .vector import ray

    workers = min(config.num_workers or ray.cluster_cpus(), len(copy_seeds))
    return RemotePool(build, copy_seeds, config, ray.RayLink, workers)


def supervised(config: EnvConfig) -> bool:
    """Whether the config asks for what only workers can give."""
    asks = config.restart_workers or config.worker_timeout is not None
    return asks and config.num_envs is not None


def native_obstacle(config: EnvConfig, plan: Plan) -> str | None:
    """Why the native engine cannot run a config, or None if it can."""
    if config.wrappers:
        return "the native engine cannot run your own wrappers."
    if plan.patch:
        return f"{plan.patch} has been replaced, and a kernel restates the original."
    if plan.kernel or plan.native_pool:
        return None
    return plan.obstacle or f"{config.name} has no native kernel."


def _choose(config: EnvConfig, plan: Plan, draws: bool, build: Callable[..., Copy]) -> str:
    backend, copies = config.backend, config.num_envs or 1
    if supervised(config) and backend in ("serial", "native"):
        allowed = "worker_timeout and restart_workers need the back end 'process' or 'ray'."
        raise refusal("backend", backend, allowed)
    if backend == "native" and (obstacle := native_obstacle(config, plan)):
        raise refusal("backend", backend, obstacle)
    if backend in ("process", "ray") and config.num_envs is None:
        return "serial"
    if backend in ("process", "ray") and (obstacle := _unpicklable(build)):
        raise refusal("backend", backend, obstacle)
    if plan.patch and (backend in ("process", "ray") or supervised(config)):
        allowed = (
            f"{plan.patch} has been replaced here, and workers have the original. Use 'serial'."
        )
        raise refusal("backend", backend, allowed)
    if backend != "auto":
        return backend
    if supervised(config):
        return "process"
    if native_obstacle(config, plan) is None:
        return "native"
    if min(config.num_workers or usable_cores(), copies) == 1 or os.name != "posix" or plan.patch:
        return "serial"
    cheap = plan.cheap and not draws and copies <= _FEW_CHEAP_COPIES
    return "serial" if cheap or _unpicklable(build) else "process"


def _unpicklable(build: Callable[..., Copy]) -> str | None:
    try:
        cloudpickle.dumps(build)
    except Exception as error:
        return f"the factory or env_kwargs cannot be sent to a worker ({error}). Use 'serial'."
    return None
