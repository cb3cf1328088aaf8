"""`envpair evaluate`: scores a run's checkpoint on eval and under each condition."""

import json
from typing import Any

from absl import flags

from .. import storage
from ..configs import seeds
from ..configs.config import tasks_of
from ..configs.flags import define_flags
from ..envs import loaders
from ..envs.eval_side import all_sides
from ..envs.evaluation import Evaluation, play
from ..wrappers import video
from . import trained


def define(values: flags.FlagValues) -> None:
    trained.define(values)
    flags.DEFINE_integer("episodes", 10, "How many to run.", lower_bound=1, flag_values=values)
    flags.DEFINE_string("video", None, "An .mp4, .gif or .webm file to write.", flag_values=values)
    flags.DEFINE_string("out", None, "A JSON file for each episode's return.", flag_values=values)
    define_flags(values)


def run(values: flags.FlagValues, arguments: list[str]) -> None:
    if not values.root_dir:
        raise ValueError("Name the run's folder with --root_dir.")
    if values.video is not None:
        video.check_path(values.video)
    if values.out is not None:
        storage.check_writable(values.out)
    config = trained.config_of(values, for_eval=True)
    config = config if config.seed is not None else config.replace(seed=seeds.draw())
    results = {}
    policy = None
    for name, side in all_sides(config).items():
        with loaders.load_with_video(side, "dm_env") as env:
            policy = trained.policy_for(env, values, policy)
            film = None if name else values.video
            seed: Any = side.seed
            if values.checkpoint == "best":  # eval's own episodes have chosen it
                seed = seeds.for_test(seed)
            results[name] = result = play(policy, env, values.episodes, seed, film, name or "eval")
        if name is None:
            about = {"format": 1, "name": side.name, "seed": seed, "step": policy.step}
            print(f"{side.name} after {policy.step} steps: {result}")
        else:
            print(f"{name}: {result}, a gap of {result.mean - results[None].mean:+.2f}")
        for index, part in result.by_task.items():
            print(f"  task {index}, {tasks_of(side)[index].name}: {part}")
    if values.out:
        conditions = {name: _numbers(outcome) for name, outcome in results.items() if name}
        about |= _numbers(results[None]) | ({"conditions": conditions} if conditions else {})
        storage.write(values.out, json.dumps(about, indent=2, ensure_ascii=False))


def _numbers(result: Evaluation) -> dict[str, Any]:
    arrays = {name: getattr(result, name) for name in ("returns", "lengths", "successes", "tasks")}
    return {name: array.tolist() for name, array in arrays.items() if array is not None}
