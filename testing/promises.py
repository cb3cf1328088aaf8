"""What the manual promises of every environment, as checks of any config.

Each check takes a `Subject`. It raises `Broken` or `Inapplicable`, or returns a remark.
"""

import contextlib
import copy
import importlib.util
import itertools
import pickle
import tempfile
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from ..configs import randomize, seeds
from ..configs.config import Matter, conditions_of, fields_of, tasks_of
from ..configs.errors import ConfigError
from ..envs.apis import core_of
from ..envs.eval_side import all_sides, eval_config
from ..envs.evaluation import evaluate
from ..foreign import chains
from ..protocol import FIRST, LAST, Source, nests
from .playing import IN_THIS_PROCESS, UNSCALED, Moment, Subject, are_equal, arrays_in, row

_KERNELS = 2e-6  # their 1e-6, and the rounding to float32
_SEED_IT = "Draw from a generator that the environment keeps, such as Gymnasium's self.np_random."
_RESET_IT = "Make a reset with a seed start from nothing but that seed."


class Broken(Exception):
    """An environment has broken a promise. The message gives the cause and the cure."""


class Unrepeatable(Broken):
    """Two runs with one seed differ."""


class Inapplicable(Exception):
    """A promise does not apply to this config. The message says why."""


def _require(holds: object, cause: str, cure: str) -> None:
    if not holds:
        raise Broken(f"{cause} {cure}")


def _run(subject: Subject, *config: Any, **fields: Any) -> list[Moment]:
    with subject.load(*config, **fields) as env:
        return subject.play(env)


def _plain_api(subject: Subject) -> str:
    """Returns an API in which a pool and a single environment reset at the same steps."""
    return "gymnasium" if subject.api == "sb3" else subject.api


def check_seeds(subject: Subject) -> str | None:
    """Checks that a seed repeats its run, even in a new process, and that other seeds differ."""
    ignored = "The seed is ignored: two runs with one seed differ"
    if not are_equal(_run(subject), _run(subject)):
        raise Unrepeatable(f"{ignored}, as when it draws from the system's entropy. {_SEED_IT}")
    api = _plain_api(subject)
    alone = subject.single(**UNSCALED, **IN_THIS_PROCESS)
    remark = None
    with contextlib.suppress(ConfigError):  # it cannot be sent to another process
        here, there = (
            _run(subject, alone, api, num_envs=1, backend=name) for name in ("serial", "process")
        )
        if not are_equal(here, there) and are_equal(here, there, _KERNELS):
            # A worker's BLAS has one thread, and so may round otherwise. Two workers must agree.
            here = _run(subject, alone, api, num_envs=1, backend="process")
            remark = "In a worker the last bits differ. Try OPENBLAS_NUM_THREADS=1."
        cure = "Leave out hashes of text, the order of sets, the clock and process ids."
        _require(are_equal(here, there), f"{ignored} in two processes.", cure)
    assert alone.seed is not None
    reference = _run(subject, alone, api)
    others = {
        "Another seed": [(alone.seed + gap) % seeds.MAX_SEED for gap in (1, 2)],
        "Another copy": seeds.for_copies(alone.seed, 2),
        "Eval": [eval_config(alone).seed],
    }
    alike = [
        who
        for who, their_seeds in others.items()
        if all(are_equal(reference, _run(subject, alone, api, seed=seed)) for seed in their_seeds)
    ]
    starts = [place for place, moment in enumerate(reference) if moment.step_type[0] == FIRST]
    episodes = [reference[start:end] for start, end in itertools.pairwise(starts)]
    if alike and all(are_equal(episodes[0], episode) for episode in episodes):
        return "Nothing in these episodes is random."
    if alike:
        raise Broken(f"{alike[0]} plays the very same episodes. {_SEED_IT}")
    return remark


def check_copies(subject: Subject) -> str | None:
    """Checks that copy i equals a single environment with its seed, on each back end."""
    tasks = len(subject.config.tasks)
    fields = UNSCALED | IN_THIS_PROCESS | {"autoreset_mode": "next_step"}
    config = subject.variant(**fields, num_envs=max(tasks, 2), num_workers=2)
    api = _plain_api(subject)
    assert config.seed is not None
    alone = [
        _run(subject, task, api, num_envs=None, seed=seed)
        for task, seed in zip(tasks_of(config) * 2, seeds.for_copies(config.seed, config.num_envs))
    ]
    tried = []
    for backend in ("serial", "native", "process", *{subject.config.backend} & {"ray"}):
        try:
            pool = subject.load(config, api, backend=backend)
        except ConfigError:  # it has no kernel, or cannot be sent to a worker
            continue
        with pool:
            moments = subject.play(pool)
        for i, expected in enumerate(alone):
            played = row(moments, core_of(pool).observation_space, i)
            cause = f"On the {backend} back end, copy {i} differs from one alone with its seed."
            cure = "Keep the state in the instance, and none in its class or its module."
            _require(are_equal(played, expected, _KERNELS), cause, cure)
        tried.append(backend)
    return f"Tried on {', '.join(tried)}."


def check_eval(subject: Subject) -> str | None:
    """Checks that eval's returns are the simulator's, whatever wraps, clips or scales them."""
    side = eval_config(subject.single(normalize_observations=False, **IN_THIS_PROCESS))
    policy = subject.policy()
    rewards: list[Any] = []

    def listen(outermost: Any) -> None:
        simulator = getattr(outermost, "unwrapped", chains.chain(outermost)[-1])
        name = "advance" if isinstance(simulator, Source) else "step"
        step = getattr(simulator, name)

        def heard(action: Any) -> Any:
            result = step(action)
            rewards.append(result[1] if isinstance(result, tuple) else result)
            return result

        setattr(simulator, name, heard)

    with subject.load(side, _plain_api(subject)) as env:

        def act(observation: Any, starts: bool) -> Any:
            if starts and not rewards:  # after the reset, which may make a new simulator
                env.call(listen)
            return policy(observation, starts)

        scored = evaluate(act, env, 1, recurrent=True).mean
    if any(np.size(reward) > 1 for reward in rewards):
        raise Inapplicable("The simulator's reward has several parts.")
    paid = sum(np.asarray(reward).item() or 0.0 for reward in rewards)
    _require(
        are_equal(scored, paid, _KERNELS),
        f"evaluate gives a return of {scored:g}, and the simulator has paid {paid:g}.",
        "Move the wrapper that changes rewards from your function to the field `wrappers`.",
    )
    return None


def check_evaluation(subject: Subject) -> str | None:
    """Checks that episode k depends only on the seed and k, and that evaluating changes nothing."""
    side = eval_config(subject.single(normalize_observations=False))

    def scores(env: Any) -> tuple[Any, list[Any]]:
        policy = subject.policy()
        firsts: list[Any] = []
        space = core_of(env).observation_space

        def act(observation: Any, starts: Any) -> Any:
            rows = observation if np.ndim(starts) else nests.stack(space, [observation])
            rows = nests.map_values(lambda _, part: np.array(part), space, rows)
            firsts.extend(nests.take(space, rows, i) for i in np.flatnonzero(starts))
            return policy(observation, starts)

        result = evaluate(act, env, 3, recurrent=True)
        return (result.returns, result.lengths), firsts

    with subject.load(side) as env:
        expected, starts = scores(env)
        after = [subject.play(env)]
        scores(env)  # again, now that the environment has used its first seed
        after.append(subject.play(env))

    def compare(env: Any, circumstance: str) -> None:
        numbers, firsts = scores(env)
        starts_alike = all(any(are_equal(a, b, _KERNELS) for b in firsts) for a in starts[:3])
        is_same = are_equal(numbers, expected, _KERNELS) and starts_alike
        _require(is_same, f"evaluate plays other episodes {circumstance}.", _RESET_IT)

    with subject.load(side) as env, tempfile.TemporaryDirectory() as root:
        untouched = [subject.play(env) for _ in after]
        compare(env, "after earlier ones")
        with contextlib.suppress(Inapplicable), _recording(env, root):
            compare(env, "while it is recorded")
    with subject.load(side, num_envs=2, **IN_THIS_PROCESS) as pool:
        compare(pool, "with two copies")
    cure = f"Carry nothing over from one episode to the next. {_SEED_IT}"
    _require(are_equal(after, untouched), "Evaluating changes the later episodes.", cure)
    return None


def check_conditions(subject: Subject) -> str | None:
    """Checks that a condition differs from eval only in the fields that it names."""
    if not subject.config.evals:
        raise Inapplicable("The config has no evals.")
    sides = all_sides(subject.variant(normalize_observations=False))

    def returns(name: str | None) -> np.ndarray:
        with subject.load(sides[name]) as env:
            return evaluate(subject.policy(), env, 2, recurrent=True).returns

    for name, fields in conditions_of(subject.config).items():
        named = [path for path, _ in _entries(fields)]
        named += [("tasks",), ("raw_rewards",), ("num_envs",)]  # which follow from the others
        theirs = dict(_entries(vars(sides[name])))
        for path, value in _entries(vars(sides[None])):
            is_named = any(path[: len(key)] == key or key[: len(path)] == path for key in named)
            _require(
                is_named
                or (path[0] == "env_kwargs" and "name" in fields)
                or repr(theirs.get(path)) == repr(value),
                f"The condition {name!r} changes {'.'.join(path)}, which it does not name.",
                "Give that in the condition too.",
            )
        others = fields.keys() - fields_of(Matter.VIEW) - {"randomize"}
        if (
            not (others or randomize.physics_in(fields.get("randomize", {})))
            and fields.get("randomize") != {}
        ):
            _require(
                are_equal(returns(name), returns(None), _KERNELS),
                f"The condition {name!r} changes only what is seen, yet a blind policy has a gap.",
                "Keep rewards from depending on the picture, and follow the seed.",
            )
    return None


def _entries(table: Mapping[str, Any]) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Yields each value in nested tables, with the keys that lead to it."""
    for key, value in table.items():
        if isinstance(value, Mapping) and value:
            yield from (((key, *path), inner) for path, inner in _entries(value))
        else:
            yield (key,), value


def check_looks(subject: Subject) -> str | None:
    """Checks that what changes only the picture changes no state and no reward."""
    if not subject.traits.renders:
        raise Inapplicable("It draws no images.")
    alone = subject.single(**UNSCALED, **IN_THIS_PROCESS, render_size=32)
    physics = randomize.physics_in(alone.randomize)
    plain: dict[str, Any] = {"randomize": physics}
    varied: dict[str, Any] = {}
    if subject.traits.has_mujoco:
        varied["randomize"] = physics | dict.fromkeys(randomize.LOOKS, 1.0)
        varied["distraction"] = alone.distraction or {"difficulty": "easy", "dynamic": True}

    def unseen(fields: dict[str, Any], draws: bool) -> list[Any]:
        with subject.load(alone, _plain_api(subject), **fields) as env:
            core = core_of(env)
            states = []

            def after(_: object) -> None:
                if draws:
                    env.render()
                if subject.traits.has_mujoco:
                    states.append(core.calls.each("physics_state"))

            moments = list(subject.moments(env, subject.steps + 3, after))
        leaves = nests.leaves(core.observation_space)
        paths = [path for path, leaf in leaves if len(leaf.shape or ()) < 2]
        results: list[Any] = [states]
        for step_type, reward, observation in moments:
            results.append([step_type, reward, *(nests.at(observation, path) for path in paths)])
        return results

    _require(
        are_equal(unseen(plain, draws=False), unseen(varied, draws=True)),
        "Drawing it, or changing its look, changes its states or its rewards.",
        "Make render() change nothing, and keep it away from the generators that steps draw from.",
    )
    return None


def check_snapshots(subject: Subject) -> str | None:
    """Checks that a restored snapshot goes on exactly, unless taking it was refused."""

    def onwards(env: Any) -> list[Any]:
        core = core_of(env)
        policy = subject.policy()
        starts = np.zeros(len(core.ids), bool) if core.batched else False
        steps = [core.step(policy(None, starts)) for _ in range(2 * subject.steps)]
        return [(step.step_type, step.reward, step.observation) for step in steps]

    fields: dict[str, Any] = {"autoreset_mode": "next_step"}
    with subject.load(**fields) as env:
        list(subject.moments(env, subject.steps // 2, lambda _: None))
        try:
            stored = pickle.dumps(env.get_state())
        except NotImplementedError as refusal:
            return f"It is refused: {refusal}"
        expected = onwards(env)
        with subject.load(**fields, seed=seeds.for_eval(env.config.seed)) as other:
            other.reset()
            for target, which in ((env, "the same environment"), (other, "another environment")):
                target.set_state(pickle.loads(stored))
                _require(
                    are_equal(onwards(target), expected),
                    f"Restored on {which}, it goes on otherwise.",
                    "Keep all its state in attributes, or put all of it into your get_state().",
                )
    return None


@contextlib.contextmanager
def _recording(env: Any, root: str) -> Iterator[None]:
    if importlib.util.find_spec("minari") is None:
        raise Inapplicable("Recording needs envpair's extra 'datasets'.")
    from ..envs.datasets.recording import record

    try:
        record(env, "check-v0", root=root)
    except ValueError as refusal:
        raise Inapplicable(str(refusal)) from None
    try:
        yield
    finally:
        env.stop_recording()


def check_datasets(subject: Subject) -> str | None:
    """Checks that a dataset reads back what was played, and that its seeded episodes replay."""
    alone = subject.single(**UNSCALED)
    api = _plain_api(subject)
    with subject.load(alone, api) as env, tempfile.TemporaryDirectory() as root:
        with _recording(env, root):
            played = subject.play(env)
        from ..envs.datasets.reading import load_dataset

        episodes = list(load_dataset("check-v0", root))
    space = core_of(env).observation_space
    starts = [place for place, moment in enumerate(played) if moment.step_type[0] == FIRST]
    for start, episode in zip(starts, episodes):
        for step, (step_type, reward, seen) in enumerate(played[start : start + len(episode) + 1]):
            read = nests.take(space, episode.observations, slice(step, step + 1))
            types = [[array.dtype for array in arrays_in(nest)] for nest in (read, seen)]
            is_same = are_equal(read, seen) and types[0] == types[1]
            is_same &= not step or np.float32(episode.rewards[step - 1]) == reward[0]
            is_same &= bool(step_type[0] == LAST) == (step == len(episode) and episode.complete)
            _require(is_same, "A dataset differs from what was played.", "Please report this.")
    with subject.load(alone, api) as env:
        core = core_of(env)
        for episode in reversed([episode for episode in episodes if episode.seed is not None]):
            steps = [core.reset(episode.seed, episode.options)]
            for step in range(len(episode)):
                steps.append(core.step(nests.take(core.action_space, episode.actions, step, dict)))
            again = nests.concatenate(space, [step.observation for step in steps])
            rewards = np.concatenate([step.reward for step in steps[1:]])
            is_same = are_equal((again, rewards), (episode.observations, episode.rewards))
            _require(is_same, "A recorded episode does not replay from its seed.", _RESET_IT)
    return None


def check_ownership(subject: Subject) -> str | None:
    """Checks that a returned array never changes, and that changing it affects nothing."""
    kept: list[tuple[np.ndarray, np.ndarray]] = []

    def keep(result: object) -> None:
        kept.extend((array, array.copy()) for array in arrays_in(result))

    with subject.load() as env:
        expected = subject.play(env, keep)
    cure = "Give arrays in the observation and in the info's dicts, lists and tuples."
    _require(all(are_equal(*pair) for pair in kept), "A returned array has changed later.", cure)
    with subject.load() as env:

        def spoil(result: Any) -> None:
            before = copy.deepcopy(core_of(env).latest.step())
            for array in arrays_in(result):
                if array.flags.writeable and array.ndim:
                    array[...] = ~array if array.dtype == bool else 7
            now: Any = core_of(env).latest.step()
            is_same = before and are_equal(
                (now.observation, now.reward), (before.observation, before.reward)
            )
            _require(is_same, "Changing a returned array changes the current step.", cure)

        _require(
            are_equal(subject.play(env, spoil), expected),
            "Changing a returned array changes later steps.",
            cure,
        )
    return None


PROMISES: dict[str, Callable[[Subject], str | None]] = {
    "seeds": check_seeds,
    "copies": check_copies,
    "eval": check_eval,
    "evaluation": check_evaluation,
    "conditions": check_conditions,
    "looks": check_looks,
    "snapshots": check_snapshots,
    "datasets": check_datasets,
    "ownership": check_ownership,
}
REPEAT_RUNS = PROMISES.keys() - {"seeds", "eval"}  # they compare two runs that have one seed
