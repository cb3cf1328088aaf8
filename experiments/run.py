"""`Run`: the folder of one training run, for any training loop."""

import argparse
import contextlib
import dataclasses
import io
import itertools
import json
import os
import time
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np

from .. import storage
from ..configs import rules, seeds
from ..configs.config import EnvConfig
from ..envs import loaders
from ..envs.apis import core_of
from ..envs.eval_side import all_sides
from ..envs.evaluation import Evaluation, Policy, evaluate
from . import metrics, plots
from .folders import Description, holds_a_run

_CHECKPOINT = "checkpoint.pt"


class Run:
    """A context manager that writes a run's folder. Opening that folder again goes on with it.

    Examples:
        >>> import envpair, tempfile
        >>> config = envpair.EnvConfig("MountainCar-v0", seed=0)
        >>> with Run(tempfile.mkdtemp(), config, {"learning_rate": 0.1}) as run:
        ...     run.log(100, loss=0.5)
        ...     run.evaluate(100, lambda observation: 1, episodes=2).mean
        -200.0

    Args:
        folder: It is made if need be, and locked against other processes.
        config: That of the pair; or the train environment itself, if you have loaded it.
        hyperparameters: A mapping, a dataclass or a namespace. `compare` groups runs by them.
        **about: Anything else for run.json.

    Attributes:
        folder: As a path.
        config: With a seed: the stored one, or else a drawn one, if it had none.
        evals: The eval environment under None, and each condition's under its name. They are
            loaded at the first evaluation, unless you have put them here.
        step: Where the run goes on from: the checkpoint's step after `keep`, else the last logged.

    Raises:
        ValueError: The folder holds a run with another config, or other hyperparameters.
        FileExistsError: It holds other files.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        config: Any,
        hyperparameters: object = None,
        **about: object,
    ) -> None:
        self.folder, self._stack = Path(folder).expanduser(), contextlib.ExitStack()
        self._train = None if isinstance(config, EnvConfig) else config
        self.config: EnvConfig = config if self._train is None else core_of(config).config
        self._kept: dict[str, Any] = {}
        self.evals: dict[str | None, Any] = {}
        self._stored_normalizer: bytes | None = None
        storage.check_writable(self.folder, is_folder=True)
        self._refuse_other_files()
        self.folder.mkdir(parents=True, exist_ok=True)
        with contextlib.ExitStack() as stack:
            stack.callback(
                storage.lock(self.folder, f"Another process is training in {self.folder}.")
            )
            self._open(_plain(hyperparameters), about)
            self._log = metrics.Log(self.folder)
            self._stack = stack.pop_all()
        last = self._log.rows[-1] if self._log.rows else {}
        self.step = int(last.get("step") or 0)
        self._began = time.monotonic() - (last.get("seconds") or 0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Draws curve.png, closes the environments that it has loaded, and unlocks the folder."""
        with self._stack:
            self.draw()

    def load(self, api: Any = "gymnasium") -> Any:
        """The train environment, with the face `api`. The eval ones will read its statistics."""
        if self._train is None:
            self._train = self._stack.enter_context(loaders.load(self.config, api=api))
            self._restore_normalizer()
            if self.step:  # new episodes, and not those of the run's start again
                core_of(self._train).seed(seeds.for_resume(self.config.seed or 0, self.step))
        return self._train

    def log(self, step: int, **numbers: object) -> None:
        """Adds `numbers`, such as eval_return or loss, to metrics.csv. A kill loses no such row.

        `step` counts agent steps. If it goes back, the later rows move to a file of their own.
        """
        step = rules.integer(0, 2**62)("step", step)
        row: dict[str, Any] = {"step": step, "control_steps": step * self.config.action_repeat}
        row |= {name: _number(name, value) for name, value in numbers.items()}
        row.setdefault("seconds", round(time.monotonic() - self._began, 1))
        if self._log.rows and step < (self._log.rows[-1]["step"] or 0):
            self.go_back([one for one in self._log.rows if (one["step"] or 0) <= step])
        self._log.add(row)
        self.step = step

    def evaluate(
        self, step: int, policy: Policy, episodes: int = 10, **options: object
    ) -> Evaluation:
        """Logs a `policy`'s scores at a `step`, on eval and under each of the config's `evals`.

        It plays so many `episodes` on each, saves what `keep` was given, and returns eval's result.
        The `options` are those of `envpair.evaluate`; a video is of eval alone.
        """
        result, numbers = self.scores(policy, episodes, **options)
        self.log(step, **numbers)
        if self._kept:
            self._save(step)
        return result

    def keep(self, **parts: Any) -> None:
        """Saves these `parts` at each `evaluate`, and restores them now if the run has gone before.

        Each has `state_dict` and `load_state_dict`, as PyTorch's modules and optimisers do.
        """
        import torch

        self._kept, path = parts, self.folder / _CHECKPOINT
        if not path.exists():
            if self.step:
                raise FileNotFoundError(
                    f"{self.folder} has results but no {_CHECKPOINT} to go on from."
                )
            return
        with storage.reading(path):
            saved = torch.load(path, map_location="cpu", weights_only=True)
            for name, part in parts.items():
                part.load_state_dict(saved["parts"][name])
        self.step, self._stored_normalizer = saved["step"], saved["normalizer"].encode("latin-1")
        self.go_back([row for row in self._log.rows if (row["step"] or 0) <= self.step])
        if self._train is not None:
            self._restore_normalizer()
            core_of(self._train).seed(
                seeds.for_resume(self.config.seed or 0, self.step) if self.step else None
            )

    def scores(
        self, policy: Policy, episodes: int, **options: Any
    ) -> tuple[Evaluation, dict[str, Any]]:
        """As `evaluate` for a `policy`, `episodes` and `options`, but it logs nothing."""
        results = {}
        for name, env in (self.evals or self._load_evals()).items():
            results[name] = evaluate(policy, env, episodes, **options)
            options.pop("video", None)
        numbers: dict[str, Any] = {}
        for name, result in results.items():
            suffix = "" if name is None else f"/{name}"
            numbers[f"eval_return{suffix}"] = result.mean
            numbers[f"eval_return_std{suffix}"] = float(result.returns.std())
            if result.success_rate is not None:
                numbers[f"eval_success{suffix}"] = result.success_rate
            if name is not None:
                numbers[f"eval_gap{suffix}"] = result.mean - results[None].mean
            for task, part in result.by_task.items():
                numbers[f"eval_task_{task}{suffix}"] = part.mean
        return results[None], numbers

    def _load_evals(self) -> dict[str | None, Any]:
        if self._train is None and self.config.normalize_observations:
            raise ValueError(
                "Eval needs train's normalisation statistics. Take train from run.load(), or give "
                "it to Run in place of the config."
            )
        trained = self.config if self._train is None else core_of(self._train).config
        configs = all_sides(trained)
        self.evals = {
            name: self._stack.enter_context(self._eval(one)) for name, one in configs.items()
        }
        return self.evals

    def go_back(self, rows: list[metrics.Row]) -> None:
        """Makes these `rows` the results. Any that lie past them keep a file of their own."""
        if self._log.rows and (self._log.rows[-1]["step"] or 0) > (
            rows[-1]["step"] or 0 if rows else -1
        ):
            paths = (self.folder / f"metrics.{number}.csv" for number in itertools.count(1))
            kept = next(path for path in paths if not path.exists())
            storage.write(kept, self._log.path.read_bytes())
            warnings.warn(f"The run has gone back. The results so far are in {kept}.", stacklevel=3)
        if rows != self._log.rows:
            self._log.replace(list(rows))

    def draw(self) -> None:
        """Writes curve.png."""
        rows = [row for row in self._log.rows if row.get("eval_return") is not None]
        if rows:
            agent = str(self._hyperparameters.get("agent", "")).upper()
            title = f"{agent}{' on ' * bool(agent)}{self.config.name}, seed {self.config.seed}"
            plots.one_run(rows, title, self.folder / "curve.png")

    def _eval(self, config: EnvConfig) -> Any:
        if self._train is None:
            return loaders.load_with_video(config, "gymnasium")
        return loaders.eval_of(self._train, config)

    def _refuse_other_files(self) -> None:
        ours = {"config.json"}  # left by a kill between two writes
        others = [p for p in self.folder.glob("*") if p.name[0] != "." and p.name not in ours]
        if others and not holds_a_run(self.folder):
            raise FileExistsError(f"{self.folder} holds other files. Use a new folder.")

    def _open(self, hyperparameters: dict[str, Any], about: dict[str, Any]) -> None:
        self._hyperparameters, stored = hyperparameters, None
        if holds_a_run(self.folder):
            stored = Description.read(self.folder)
        elif (self.folder / "config.json").exists():
            config = EnvConfig.from_file(self.folder / "config.json")
            stored = Description(self.folder, config, {"hyperparameters": hyperparameters})
        if self.config.seed is None:
            self.config = self.config.replace(seed=stored.config.seed if stored else seeds.draw())
        if stored:
            stored.check_same(self.config, hyperparameters)
        if not holds_a_run(self.folder):
            Description(
                self.folder, self.config, {"hyperparameters": hyperparameters, **about}
            ).write()

    def _save(self, step: int) -> None:
        import torch

        normalizer = self._train.normalizer if self._train is not None else None
        parts = {name: part.state_dict() for name, part in self._kept.items()}
        statistics = (normalizer.to_bytes() if normalizer else b"").decode("latin-1")
        torch.save({"step": step, "parts": parts, "normalizer": statistics}, buffer := io.BytesIO())
        storage.write(self.folder / _CHECKPOINT, buffer.getbuffer())

    def _restore_normalizer(self) -> None:
        if self._stored_normalizer and self._train is not None:
            self._train.normalizer.from_bytes(self._stored_normalizer, self.folder / _CHECKPOINT)


def _plain(hyperparameters: Any) -> dict[str, Any]:
    """As JSON will give them back."""
    if dataclasses.is_dataclass(hyperparameters) or isinstance(hyperparameters, argparse.Namespace):
        hyperparameters = vars(hyperparameters)

    def convert(value: Any) -> Any:
        if isinstance(value, np.ndarray | np.generic):
            return value.tolist()
        if isinstance(value, Mapping):
            return dict(value)
        if rules.is_list(value):
            return list(value)
        return getattr(value, "__name__", str(value))

    return json.loads(
        json.dumps(rules.keywords("hyperparameters", hyperparameters or {}), default=convert)
    )


def _number(name: str, value: Any) -> Any:
    if value is None or rules.is_integer(value):
        return value
    try:
        if not isinstance(value, str):
            return float(value.item() if hasattr(value, "item") else value)
    except (TypeError, ValueError, RuntimeError):
        pass
    raise ValueError(f"run.log takes single numbers, but {name} is {value!r}.")
