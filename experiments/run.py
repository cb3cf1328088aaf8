"""`Run`: the folder of one training run, for any training loop."""

import contextlib
import itertools
import json
import os
import time
import warnings
from pathlib import Path
from typing import Any, Self

import numpy as np

from .. import hooks, storage
from ..configs import rules, seeds
from ..configs.config import RULES, EnvConfig, tasks_of
from ..envs import loaders
from ..envs.apis import core_of, recipe_of
from ..envs.evaluation import Evaluation, Policy, evaluate
from ..envs.evaluation.drivers import layers_around
from ..envs.universes.factory import Factory
from ..migrations import runs
from . import checkpoints, folders, metrics, naming, parts, plots
from .checkpoints import Checkpoint, Checkpoints
from .events import Events
from .folders import Description


class Run:
    """A context manager that writes a run's folder. Opening the same folder again resumes the run.

    The folder is whole at every moment: after a kill or a full disk, it has each row that `log` has
    taken, and the last checkpoint that was finished.

    Args:
        folder: It is made if need be, and locked against other processes.
        config: Whatever `load` takes; or the train environment, if you have loaded it yourself.
        hyperparameters: A mapping, a dataclass or a namespace.
        method: Its method's name in `compare`, which otherwise derives one.
        task: Its task's name. By default that is the config's name, `env_kwargs` and `tasks`.
        **about: Fields of `EnvConfig`, and anything else for run.json.

    Attributes:
        folder: The run's folder, as a path.
        config: What it runs, with gin's bindings, and with a seed: the stored one if none is given.
        evals: The eval environment under None, and each condition's under its name. They are
            loaded at the first evaluation, unless you have put them here.
        step: Where the run goes on from: the checkpoint's step after `keep`, else the last logged.

    Raises:
        ValueError: The folder holds a run with another config, or other hyperparameters.
        FileExistsError: It holds results that are of no run.
        RuntimeError: Another process has it.

    Examples:
        >>> import tempfile
        >>> with Run(tempfile.mkdtemp(), "MountainCar-v0", {"rate": 0.1}, method="ours") as run:
        ...     run.log(100, loss=0.5)
        ...     run.evaluate(100, lambda observation: 1, episodes=2).mean
        -200.0
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        config: Any,
        hyperparameters: object = None,
        *,
        method: str | None = None,
        task: str | None = None,
        **about: Any,
    ) -> None:
        self.folder = Path(folder).expanduser()
        self.evals: dict[str | None, Any] = {}
        self._kept: dict[str, Any] = {}
        self._checkpoints = Checkpoints(self.folder)
        self._events = Events(self.folder)
        self._has_gone_back = False
        self._train: Any = None
        self._factory: Factory | None = None
        fields = {key: about.pop(key) for key in about.keys() & RULES.keys()}
        has_seed = self._take_config(config, fields)
        about["hyperparameters"] = folders.plain_hyperparameters(hyperparameters)
        about["method"] = rules.optional(rules.text)("method", method)
        about["task"] = rules.optional(rules.text)("task", task)
        storage.check_writable(self.folder, is_folder=True)
        self._refuse_other_results()
        self.folder.mkdir(parents=True, exist_ok=True)
        storage.check_self_contained(self.folder)
        with contextlib.ExitStack() as stack:
            refusal = f"Another process is training in {self.folder}."
            stack.callback(storage.lock(self.folder, refusal))
            stack.callback(self._events.close)
            self._describe(about, has_seed)
            self._log = metrics.Log(self.folder)
            self._checkpoint = self._checkpoints.last(lambda checkpoint: checkpoint)
            self._add_missing_row()
            self._go_on_from(int(self._log.rows[-1]["step"]) if self._log.rows else 0)
            self._stack = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Draws curve.png, closes the environments that it has loaded, and unlocks the folder."""
        with self._stack:
            self.draw()

    def load(self, api: Any = "gymnasium") -> Any:
        """Returns the train environment. Eval will read its normalisation statistics.

        In a resumed run it has the saved statistics, and new episodes whatever seed it is given.

        Args:
            api: The face, as for `envpair.load`. A later call returns the same environment.
        """
        if self._train is None:
            self._train = loaders.load_train(self.config, api, self._factory)
            self._stack.enter_context(self._train)
            self._resume_train()
        return self._train

    def log(self, step: Any, **numbers: object) -> None:
        """Adds a row of numbers to metrics.csv and to TensorBoard's events.

        Args:
            step: The agent steps so far. If it goes back, the later rows move to a file of their
                own.
            **numbers: Such as a loss. Each may be a tensor of any framework.

        Raises:
            ValueError: A value is no single number.
            OSError: The row could not be written, and is not in the file.
        """
        row = self._row(step, numbers)
        if self._normalizer and not self._has_parts and row["step"] != self.step:
            self._save(row)  # such a run goes on from its last row, and needs that row's statistics
        self._add(row, numbers)

    def evaluate(self, step: Any, policy: Policy, episodes: int = 10, **options: Any) -> Evaluation:
        """Scores a policy on eval and under each of the config's `evals`, and saves a checkpoint.

        Args:
            step: The agent steps so far.
            policy: Any policy that `envpair.evaluate` takes.
            episodes: How many to play on each.
            **options: Keywords for `envpair.evaluate`. A video is of eval alone.

        Returns:
            The result on eval.
        """
        result, numbers = self.scores(policy, episodes, **options)
        self.checkpoint(step, **numbers)
        return result

    def checkpoint(self, step: Any, **numbers: object) -> None:
        """Saves a checkpoint, and then logs a row.

        Args:
            step: The agent steps so far.
            **numbers: Values to log. The best checkpoint is that with the highest `eval_return`.

        Raises:
            OSError: The checkpoint could not be written. The last one is then still whole.
        """
        row = self._row(step, numbers)
        self._save(row)
        self._add(row, numbers)

    def keep(self, **kept: Any) -> dict[str, Any]:
        """Saves these parts with each checkpoint from now on.

        In a resumed run, it restores them first.

        Args:
            **kept: Modules, optimisers, variables, generators, and nests of arrays and numbers,
                from PyTorch, TensorFlow, JAX and NumPy. A name is restored only the first time.

        Returns:
            Each by its name. What can change in place has. For what cannot, such as JAX's arrays,
                go on with these, and call `keep` again with the new values before each `evaluate`.

        Raises:
            TypeError: One holds something that could not be loaded again.
            ValueError: One does not fit what was saved under its name.
            FileNotFoundError: The run has been evaluated, and its checkpoints are gone.
        """
        new = {name: part for name, part in kept.items() if name not in self._kept}
        if new and not self._kept:
            kept |= self._resume(new)
        elif new:
            kept |= self._restored(self._checkpoint if self._is_resuming else None, new)
        for name in new:
            if not isinstance(kept[name], parts.SelfSaving):
                checkpoints.part_bytes(name, kept[name])  # which refuses it before any training
        self._kept |= kept
        parts.introduce(self._kept)
        return kept

    def scores(
        self, policy: Policy, episodes: int, **options: Any
    ) -> tuple[Evaluation, dict[str, Any]]:
        """Plays as `evaluate` does, but writes nothing.

        Args:
            policy: Any policy that `envpair.evaluate` takes.
            episodes: How many to play on eval, and under each condition.
            **options: Keywords for `envpair.evaluate`.

        Returns:
            The result on eval, and the numbers that `evaluate` would log, by their columns.
        """
        results = {}
        numbers: dict[str, Any] = {}
        for name, env in (self.evals or self._load_evals()).items():
            results[name] = result = evaluate(policy, env, episodes, **options)
            options.pop("video", None)
            columns = {"eval_return": result.mean, "eval_return_std": float(result.returns.std())}
            if result.success_rate is not None:
                columns["eval_success"] = result.success_rate
            if name is not None:
                columns["eval_gap"] = result.mean - results[None].mean
            innermost = layers_around(env)[-1]
            tasks = naming.of_pool(tasks_of(core_of(innermost).config))
            for task, part in result.by_task.items():
                columns[f"eval_return[{tasks[task]}]"] = part.mean
                if part.success_rate is not None:
                    columns[f"eval_success[{tasks[task]}]"] = part.success_rate
            suffix = "" if name is None else f"/{name}"
            numbers |= {column + suffix: value for column, value in columns.items()}
        return results[None], numbers

    def draw(self) -> None:
        """Writes curve.png."""
        if rows := [row for row in self._log.rows if "eval_return" in row]:
            title = f"{self._title}, seed {self.config.seed}"
            plots.one_run(rows, title, self.folder / "curve.png")

    @property
    def _normalizer(self) -> Any:
        return self._train.normalizer if self._train is not None else None

    @property
    def _has_parts(self) -> bool:
        return bool(self._kept or (self._checkpoint and self._checkpoint.parts))

    def _take_config(self, subject: Any, fields: dict[str, Any]) -> bool:
        """Takes the config from `subject`, which may be a train environment.

        Returns whether the user has given a seed.
        """
        if hasattr(subject, "step") and not isinstance(subject, type):
            self._train = layers_around(subject)[-1]
            recipe = recipe_of(self._train)
            if fields:
                raise ValueError(f"The environment is loaded, so {list(fields)} cannot change.")
            self.config: EnvConfig = recipe.config
            self._factory = recipe.plan.factory
            return recipe.seed_given
        bound = {key: value for key, value in hooks.bindings("load").items() if key in RULES}
        self.config, self._factory, has_seed = loaders.resolve(subject, bound | fields)
        return has_seed

    def _refuse_other_results(self) -> None:
        names = metrics.FILE, checkpoints.FOLDER, "replay", "curve.png"
        if not folders.holds_a_run(self.folder) and any((self.folder / n).exists() for n in names):
            raise FileExistsError(f"{self.folder} holds other files. Use a new folder.")

    def _describe(self, about: dict[str, Any], has_seed: bool) -> None:
        """Writes what the run is, or checks that against what the folder says."""
        if (job_file := self.folder / folders.JOB_FILE).exists():
            with storage.reading(job_file):
                job = json.loads(job_file.read_bytes())
                about |= {key: about[key] or job[key] for key in ("method", "task")}
                about["hyperparameters"] = job["keywords"] | about["hyperparameters"]
        stored = None
        if folders.holds_a_run(self.folder):
            stored = Description.read(self.folder)
        elif (self.folder / "config.json").exists():  # which a kill between two writes has left
            stored = Description(
                self.folder, EnvConfig.from_file(self.folder / "config.json"), about
            )
        if stored and not has_seed:
            self.config = self.config.replace(seed=stored.config.seed)
        description = Description(self.folder, self.config, about)
        if stored:
            stored.check_same(description)
        if not folders.holds_a_run(self.folder):
            description.write()
        method = about["method"] or str(about["hyperparameters"].get("agent", "")).upper()
        self._title = f"{method} on {self.config.name}" if method else self.config.name

    def _add_missing_row(self) -> None:
        """Logs the last checkpoint's row, if a kill came after the save and before the log."""
        if self._checkpoint:
            row = self._checkpoint.row
            last = self._log.rows[-1] if self._log.rows else {"step": -1}
            lacks_numbers = last["step"] == row["step"] and not row.keys() <= last.keys()
            if last["step"] < row["step"] or lacks_numbers:
                self._log.add(row)

    def _resume(self, new: dict[str, Any]) -> dict[str, Any]:
        """Goes back to the last checkpoint, and returns the first parts as they were there."""
        if old := None if self._checkpoint else runs.torch_checkpoint(self.folder):
            row: metrics.Row = {"step": old.step}
            row = next((logged for logged in self._log.rows if logged["step"] == old.step), row)
            stored = {name: _Stored(state) for name, state in old.state_dicts.items()}
            self._checkpoints.save(row, stored, old.statistics or None, before=None)
        if not self._checkpoints.folder.exists() and any(
            "eval_return" in r for r in self._log.rows
        ):
            raise FileNotFoundError(
                f"{self.folder} has results but no checkpoint, so it cannot go on, and starting "
                f"again would replace them. Put {checkpoints.FOLDER}/ back, or use a new folder."
            )
        self._checkpoints.folder.mkdir(exist_ok=True)
        latest = self._checkpoints.last(lambda last: (last, self._restored(last, new)))
        self._checkpoint, restored = latest if latest and latest[0].parts else (None, new)
        self._go_back(self._checkpoint.step if self._checkpoint else -1)
        self._go_on_from(self._checkpoint.step if self._checkpoint else 0)
        return restored

    def _restored(self, checkpoint: Checkpoint | None, new: dict[str, Any]) -> dict[str, Any]:
        if checkpoint is None or not checkpoint.parts:
            return new
        if missing := sorted(new.keys() - checkpoint.parts.keys()):
            raise ValueError(f"{checkpoint.path} has {sorted(checkpoint.parts)}, and no {missing}.")
        return {name: checkpoint.restore(name, part) for name, part in new.items()}

    def _go_on_from(self, step: int) -> None:
        self.step = step
        self._is_resuming = True  # until it logs
        seconds = next((row["seconds"] for row in reversed(self._log.rows) if "seconds" in row), 0)
        self._began = time.monotonic() - seconds
        if step and self._checkpoint and (streams := self._checkpoint.streams()):
            parts.restore_global_streams(streams, seeds.for_resume(self.config.seed or 0, step))
        if self._train is not None:
            self._resume_train()

    def _resume_train(self) -> None:
        if self._normalizer and self._checkpoint and self._checkpoint.statistics:
            self._normalizer.load(self._checkpoint.statistics)
        core_of(self._train).resume_at(self.step)

    def _load_evals(self) -> dict[str | None, Any]:
        if self._train is None and self.config.normalize_observations:
            self.load("gymnasium" if self.config.discount == 1 else "dm_env")
            if not self._normalizer.count:
                raise ValueError(
                    "Eval needs train's normalisation statistics. Take train from run.load(), or "
                    "give it to Run in place of the config."
                )
        sides = loaders.load_sides(self.config, self._factory, self._train)
        self.evals = {name: self._stack.enter_context(env) for name, env in sides}
        return self.evals

    def _row(self, step: Any, numbers: dict[str, object]) -> metrics.Row:
        step = rules.integer(0, 2**62)("step", _number("step", step))
        row: metrics.Row = {"step": step, "control_steps": step * self.config.action_repeat}
        for name, value in numbers.items():
            if name != name.strip() or not name.isprintable() or not name:
                raise ValueError(f"{name!r} cannot name a column of {metrics.FILE}.")
            if value is not None:
                row[name] = _number(name, value)
        row.setdefault("seconds", round(time.monotonic() - self._began, 1))
        return row

    def _save(self, row: metrics.Row) -> None:
        self._go_back(row["step"])
        for logged in reversed(self._log.rows):  # such as this step's score
            if logged["step"] < row["step"]:
                break
            row = logged | row
        statistics = self._normalizer.to_bytes() if self._normalizer else None
        self._checkpoint = self._checkpoints.save(row, self._kept, statistics, self._checkpoint)

    def _add(self, row: metrics.Row, numbers: dict[str, object]) -> None:
        self._go_back(row["step"])
        self._log.add(row, columns=["step", "control_steps", *numbers])
        self._events.add(row, self._has_gone_back)
        self.step = int(row["step"])
        self._has_gone_back = False
        self._is_resuming = False

    def _go_back(self, step: float) -> None:
        """Moves the rows after `step` out of metrics.csv, and keeps the old results in a file."""
        if self._log.rows and self._log.rows[-1]["step"] > step:
            paths = (self.folder / f"metrics.{number}.csv" for number in itertools.count(1))
            archive = next(path for path in paths if not path.exists())
            storage.write(archive, self._log.path.read_bytes())
            warnings.warn(
                f"The run has gone back. The results so far are in {archive}.", stacklevel=4
            )
            self._log.replace([row for row in self._log.rows if row["step"] <= step])
            self._has_gone_back = True


class _Stored:
    """Stands in for a part of which only the stored state is known."""

    def __init__(self, state: object) -> None:
        self.state_dict = lambda: state


def _number(name: str, value: Any) -> Any:
    """Returns a Python number, from a number or a tensor of any framework."""
    with contextlib.suppress(TypeError, ValueError, RuntimeError):
        number = (value if hasattr(value, "item") else np.asarray(value)).item()
        if not isinstance(number, str | bytes):
            return int(number) if isinstance(number, int) else float(number)
    raise ValueError(f"A run logs single numbers, but {name} is {value!r}.")
