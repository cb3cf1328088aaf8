"""Choosing where an environment's copies run, and starting them there."""

import os
from collections.abc import Callable

import cloudpickle

from ..configs import seeds
from ..configs.config import EnvConfig
from ..configs.errors import ConfigError, refusal, say_once
from .native.library import PATCH_OBSTACLE
from .recipe import Recipe
from .vector import memory
from .vector.copies import Copy, closing_on_failure
from .vector.pool import Pool
from .vector.remote import RemotePool
from .vector.serial import SerialPool

_FEW_CHEAP_COPIES = 32  # up to here, messages to workers cost more than such copies' steps


def usable_cores() -> int:
    """Returns how many cores this process may use, given its affinity and its CPU quota."""
    import loky

    return loky.cpu_count()


def start(recipe: Recipe, build: Callable[..., Copy]) -> Pool:
    """Starts the pool that a recipe asks for. `build(seed, index)` makes one copy."""
    pool = _start(recipe, build)
    with closing_on_failure(pool):
        if recipe.tasks:
            _check_tasks(recipe, pool)
    return pool


def _start(recipe: Recipe, build: Callable[..., Copy]) -> Pool:
    config = recipe.config
    assert config.seed is not None
    copy_seeds = seeds.for_copies(config.seed, config.num_envs)
    backend = _choose(recipe, build)
    workers = min(config.num_workers or usable_cores(), len(copy_seeds))
    if backend == "serial":
        return SerialPool(build, copy_seeds)
    if backend == "native":
        from .native.pool import ThreadedPool

        adopt = None if kernel_obstacle(recipe) else recipe.plan.engine
        library = recipe.plan.library
        return ThreadedPool(build, copy_seeds, config, recipe.channels, adopt, library, workers)
    patches = [task.plan.library.patch for task in recipe.tasks or (recipe,)]
    if backend == "process":
        from .vector.process import ProcessLink

        memory.check_workers(workers)
        return RemotePool(build, copy_seeds, config, ProcessLink, workers, patches)
    from .vector import ray

    workers = min(config.num_workers or ray.cluster_cpus(), len(copy_seeds))
    return RemotePool(build, copy_seeds, config, ray.RayLink, workers, patches)


def _check_tasks(recipe: Recipe, pool: Pool) -> None:
    promise = pool.ask("traits", dict.fromkeys(range(len(recipe.tasks)), ()))
    promise.wait(None)
    for index, traits in promise.answers()[0].items():
        for field in ("observation_space", "action_space"):
            first = getattr(pool.traits, field)
            other = getattr(traits, field)
            if first != other:
                raise ConfigError(
                    f"tasks: all need one {field}, but task 0, {recipe.tasks[0].config.name}, has "
                    f"{first} and task {index}, {recipe.tasks[index].config.name}, has {other}."
                )


def supervised(config: EnvConfig) -> bool:
    """Whether the config asks for a time-out or restarts, which need worker processes."""
    asks = config.restart_workers or config.worker_timeout is not None
    return asks and config.num_envs is not None


def kernel_obstacle(recipe: Recipe) -> str | None:
    """Returns the reason why compiled code cannot take a config's steps, or None if it can."""
    plan = recipe.plan
    if recipe.tasks:
        return "a kernel serves one task, and this pool has several."
    if plan.obstacle or not plan.engine:
        return plan.obstacle or f"{recipe.config.name} has no native kernel."
    if patch := plan.library.patch():
        return PATCH_OBSTACLE.format(patch)
    return "the native engine cannot run your own wrappers." if recipe.config.wrappers else None


def _choose(recipe: Recipe, build: Callable[..., Copy]) -> str:
    config = recipe.config
    plan = recipe.plan
    obstacle = kernel_obstacle(recipe)
    backend = config.backend
    copies = config.num_envs or 1
    traces = recipe.draws and config.render_quality == "fast" and config.num_envs is not None
    traces = traces and not recipe.tasks
    if supervised(config) and backend in ("serial", "native"):
        allowed = "worker_timeout and restart_workers need the back end 'process' or 'ray'."
        raise refusal("backend", backend, allowed)
    if backend == "native" and obstacle and not traces:
        raise refusal("backend", backend, obstacle)
    if backend in ("process", "ray") and config.num_envs is None:
        return "serial"
    if (backend in ("process", "ray") or supervised(config)) and (cause := _stays(recipe, build)):
        raise refusal("backend", backend, f"{cause} Use 'serial'.")
    if backend != "auto" or supervised(config):
        return "process" if backend == "auto" else backend
    if obstacle is None:
        return "native"
    if plan.engine:
        say_once(config, f"{config.name} takes the general path, which is slower: {obstacle}")
    if min(config.num_workers or usable_cores(), copies) == 1:
        return "serial"
    cheap = plan.cheap and not recipe.draws and copies <= _FEW_CHEAP_COPIES
    if cheap or not hasattr(os, "killpg") or _stays(recipe, build):
        return "native" if traces else "serial"
    return "process"  # whose workers share the steps too, and not just the drawing


def _stays(recipe: Recipe, build: Callable[..., Copy]) -> str | None:
    """Returns the reason why the copies must stay in this process, if there is one."""
    for task in recipe.tasks or (recipe,):
        if patch := task.plan.library.patch():
            return f"{patch} has been replaced here, and workers would have the original."
    try:
        cloudpickle.dumps(build)
    except Exception as error:
        return f"the factory or env_kwargs cannot be sent to a worker ({error})."
    return None
