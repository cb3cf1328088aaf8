"""`record`: everything that is checked and set up before the first step."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import dm_env
import gymnasium
from gymnasium import spaces

from ... import storage
from ...configs import rules
from ...configs.config import EnvConfig
from ...configs.errors import refusal
from ...migrations.datasets import options_to_append
from ...protocol import AnySpace, nests
from .. import loaders
from ..apis import core_of
from ..apis.face import RECORDER, Face
from ..eval_side import eval_config
from ..evaluation import evaluate
from . import creating, specs
from . import manifest as manifests
from .formats import store_of
from .manifest import Manifest, Root
from .recorder import Recorder, Wishes

Env = TypeVar("Env")

_SCORE_SEED = 123  # Minari's


def _texts(field: str, value: object) -> list[str]:
    return list(rules.names(field, sorted(value) if isinstance(value, set) else value))


def _paragraphs(field: str, value: object) -> str:
    if not isinstance(value, str):
        raise refusal(field, value, "use text.")
    return value


_SCORE = rules.number(-1e30, 1e30)
_METADATA = rules.table(
    {
        "algorithm_name": rules.text,
        "description": _paragraphs,
        "code_permalink": rules.text,
        "author": _texts,
        "author_email": _texts,
        "requirements": _texts,
        "ref_min_score": _SCORE,
        "ref_max_score": _SCORE,
        "num_episodes_average_score": rules.integer(1, 10**6),
    }
)


def record(
    env: Env,
    dataset_id: str,
    format: str = "minari",
    root: Root = None,
    eval_env: object = None,
    append: bool = False,
    *,
    max_rows_per_file: int | None = None,
    compress_columns: Sequence[str] | None = None,
    expert_policy: Callable[[Any], Any] | None = None,
    episodes: int | None = None,
    infos: Sequence[str] = (),
    physics: bool = False,
    compress: bool = True,
    **metadata: object,
) -> Env:
    """Returns `env`, recording from its next episode on into `<root>/<dataset_id>/`.

    Examples:
        >>> import envpair, tempfile
        >>> root = tempfile.mkdtemp()
        >>> with record(envpair.load("CartPole-v1"), "cartpole/left-v0", root=root) as env:
        ...     while not env.step(0).is_last():
        ...         pass
        >>> envpair.load_dataset("cartpole/left-v0", root).total_episodes
        1

    Args:
        env: One of envpair's, a pool too, or another library's single environment.
        dataset_id: Such as "walker/random-v0".
        format: "minari", "rllib" or "rllib-episodes".
        root: The folder of datasets; by default Minari's.
        eval_env: A name, which takes the fields of `env`; or a config, a spec or an environment.
            By default it is the eval side of `env`.
        append: Whether to add to a dataset that exists.
        max_rows_per_file: The size of a Parquet file, for the RLlib formats.
        compress_columns: The columns that "rllib" compresses; by default the observations.
        expert_policy: A function from an observation to an action, to measure `ref_max_score`.
        episodes: Keeps only this many, shared evenly among a pool's copies.
        infos: The keys of the infos to store for each step.
        physics: Whether to store MuJoCo's qpos, qvel and act too, joined, as the info "physics".
        compress: Whether to compress frames. It loses nothing, and takes time.
        **metadata: Minari's keys, such as `description`. Each episode keeps its recording's.

    Raises:
        FileExistsError: The dataset exists, and `append` is false.
        ValueError: An argument is not allowed, or differs from the dataset that it adds to.
    """
    folder = manifests.folder_of(dataset_id, root)
    options = creating.options_of(format, max_rows_per_file, compress_columns, compress)
    metadata = _METADATA("metadata", {k: v for k, v in metadata.items() if v is not None})
    if folder.exists() and not append:
        raise FileExistsError(f"{folder} exists. Choose another id, or add to it with append=True.")
    storage.check_writable(folder, is_folder=True)
    episodes = rules.optional(rules.integer(1, 10**12))("episodes", episodes)
    face = env if isinstance(env, Face) else _adopt(env)
    core = core_of(face)
    core.check_idle()
    if RECORDER in core.stages.watchers:
        raise RuntimeError("This environment is already being recorded.")
    keys = rules.names("infos", infos) if len(infos) else ()
    if rules.boolean("physics", physics) and not core.pool.traits.has_mujoco:
        raise refusal("physics", physics, "it needs an environment with a MuJoCo model beneath it.")
    observations, actions = map(_storable, core.stages.watched_spaces)

    for_collection = specs.spec_json(env if isinstance(env, gymnasium.Env) else face, "collection")
    for_eval = None
    if eval_env is not None or (for_collection is not None and face is env):
        for_eval = specs.spec_json(_eval_side(face.config, eval_env), "eval")
    manifest = Manifest(
        dataset_id, format, observations, actions, for_collection, for_eval, metadata, options
    )

    if folder.exists():
        if (folder / manifests.MINARI_FILE).exists() and not (folder / manifests.FILE).exists():
            raise ValueError(f"envpair did not record {folder}. Add to a copy, made with `save`.")
        stored = Manifest.read(manifests.existing_folder(dataset_id, root))
        options_to_append(stored.options, options, names_columns=compress_columns is not None)
        _check_appendable(stored, manifest, eval_given=eval_env is not None)
        manifest = stored
        metadata = metadata or stored.metadata
    else:
        manifest = manifest.replace(metadata=metadata | _scores(manifest, expert_policy))
        creating.create(folder, manifest)
        metadata = manifest.metadata
    unlock = storage.lock(folder, f"Another recorder is writing {folder}.")
    try:
        wishes = Wishes(episodes, keys, physics, metadata)
        core.watch(RECORDER, Recorder(core, store_of(folder, manifest), unlock, wishes))
    except BaseException:
        unlock()
        raise
    return cast(Env, face)


def _eval_side(recorded: EnvConfig, eval_env: object) -> Any:
    if isinstance(eval_env, str):
        return eval_config(recorded.replace(eval={**recorded.eval, "name": eval_env}))
    described = eval_env.config if isinstance(eval_env, Face) else eval_env
    if isinstance(described, EnvConfig):
        return eval_config(recorded.replace(eval={}), described)
    return eval_config(recorded) if eval_env is None else eval_env


def _storable(space: gymnasium.Space[Any]) -> gymnasium.Space[Any]:
    def stored(leaf: AnySpace) -> gymnasium.Space[Any]:
        if not (nests.is_array(leaf) or nests.is_text(leaf)):
            raise ValueError(f"Only arrays and text can be recorded, not {space}.")
        other_text = nests.is_text(leaf) and not isinstance(leaf, spaces.Text)
        return spaces.Text(2**20, min_length=0) if other_text else leaf

    paths = [path for path, _ in nests.leaves(space)]
    is_plain = all(type(key) in (str, int) for path in paths for key in path)
    as_text = {tuple(map(str, path)) for path in paths}
    if not is_plain or len(as_text) < len(paths):
        raise ValueError(f"A recorded dict's keys must be distinct texts or integers: {space}.")
    return nests.map_space(stored, space)


def _adopt(env: object) -> Any:
    """Wraps an environment that envpair did not load, and keeps the API of its own library."""
    if getattr(env, "batched", False) is True or isinstance(env, gymnasium.vector.VectorEnv):
        raise ValueError(
            f"record() cannot take a {type(env).__name__}, which is a wrapped or a foreign pool. "
            "Record the pool that envpair.load gives, and wrap it afterwards."
        )
    apis = {gymnasium.Env: "gymnasium", dm_env.Environment: "dm_env"}
    api = next((api for kind, api in apis.items() if isinstance(env, kind)), "tf_agents")
    return loaders.load(lambda: env, api=cast(Any, api))


def _scores(manifest: Manifest, expert: Callable[[Any], Any] | None) -> dict[str, Any]:
    """Returns Minari's reference scores. A missing one is measured on the eval environment."""
    metadata = manifest.metadata
    spec = manifest.eval_env_spec or manifest.env_spec
    if expert is not None and "ref_max_score" in metadata:
        raise refusal("expert_policy", expert, "give either it or ref_max_score.")
    if expert is None and "ref_max_score" not in metadata:
        if "ref_min_score" in metadata:
            raise refusal(
                "ref_min_score",
                metadata["ref_min_score"],
                "give ref_max_score or expert_policy too.",
            )
        return {}
    episodes = metadata.get("num_episodes_average_score", 100)
    scores = {"num_episodes_average_score": episodes}
    for key, policy in (("ref_min_score", None), ("ref_max_score", expert)):
        if key in metadata:
            continue
        if spec is None:
            raise refusal(
                key, None, "it cannot be measured without an eval_env that can be rebuilt."
            )
        scores[key] = _mean_return(spec, policy, episodes)
    return scores


def _mean_return(spec: str, policy: Callable[[Any], Any] | None, episodes: int) -> float:
    """Returns the mean return of `policy`, or with none, of random actions."""
    with loaders.load(specs.origin(spec), api="gymnasium", seed=_SCORE_SEED, discount=1) as env:
        env.action_space.seed(_SCORE_SEED)
        return evaluate(policy or (lambda _: env.action_space.sample()), env, episodes).mean


def _check_appendable(stored: Manifest, new: Manifest, eval_given: bool) -> None:
    mismatches = [
        f"{name}: {getattr(new, name)}, not {getattr(stored, name)}"
        for name in ("format", "observation_space", "action_space", "options")
        if not _same(getattr(new, name), getattr(stored, name))
    ]
    mismatches += specs.spec_differences(stored.env_spec, new.env_spec)
    if eval_given:
        mismatches += [
            f"eval {d}" for d in specs.spec_differences(stored.eval_env_spec, new.eval_env_spec)
        ]
    if mismatches:
        raise ValueError(
            f"Cannot append to {stored.dataset_id}, as this recording has {'; '.join(mismatches)}."
        )


def _same(ours: object, theirs: object) -> bool:
    if isinstance(ours, gymnasium.Space):  # compared as stored: a Discrete's dtype is not kept
        return manifests.serialize_space(ours) == manifests.serialize_space(theirs)
    return ours == theirs
