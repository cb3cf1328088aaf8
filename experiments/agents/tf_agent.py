"""The agents on TensorFlow, behind the loop's protocol."""

import functools
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from ...protocol import Nest, nests
from .. import parts
from . import protocol, specs
from .learning import TimeStep, learner_for, method_for, tf
from .protocol import Report
from .settings import Hyperparameters


class Agent(protocol.Agent):
    def __init__(
        self, interface: specs.Interface, hyper: Hyperparameters, seed: int | None
    ) -> None:
        if seed is not None:
            tf.keras.utils.set_random_seed(seed)
        self._hyper = hyper
        self._learner = learner_for(interface, hyper)

    def exploit(self, observations: Nest) -> Nest:
        return self._learner.exploit(observations)

    def begin(self, env: Any, folder: Path, step: int, seed: int) -> None:
        replay = folder / "replay"
        self._method = method_for(self._learner, self._hyper, env, replay, self.saved_rows, seed)
        self._env = _Batched(env)
        self._step = step
        self._now = self._env.reset()

    def learn(self, until: int, report: Report) -> None:
        while self._step < until:
            now = self._now
            acted = self._method.act(now, self._step)
            self._now = then = self._env.step(np.asarray(acted.action))
            taken = int(np.count_nonzero(~now.is_last()))  # a reset is no step
            self._step += taken
            self._method.learn(now, acted, then, self._step)
            report(taken, self._env.returns() if then.is_last().any() else [])

    def save(self, checkpoint: Path) -> dict[str, Any]:
        with parts.tensorflow_writing(checkpoint.parent):
            self._learner.checkpoint.write(_prefix(checkpoint))
        return {"rows": self._method.rows}

    def restore(self, checkpoint: Path, notes: dict[str, Any]) -> None:
        self.saved_rows = notes["rows"]
        prefix = _prefix(checkpoint)
        try:
            reader = tf.train.load_checkpoint(prefix)
            for name in reader.get_variable_to_shape_map():  # a restore would put some of them off
                reader.get_tensor(name)
            self._learner.checkpoint.read(prefix).expect_partial().assert_existing_objects_matched()
        except (RuntimeError, IndexError, tf.errors.OpError) as error:
            raise ValueError(str(error)) from None


class _Batched:
    """An environment that gives TF-Agents' time steps, with a leading axis even for one copy."""

    def __init__(self, env: Any) -> None:
        self._env = env
        self._is_pool = env.config.num_envs is not None
        self._bounds = specs.bounds(env.action_spec())

    def reset(self) -> Any:
        return self._converted(self._env.reset())

    def step(self, actions: Nest) -> Any:
        actions = np.clip(actions, *self._bounds)  # PPO's have none
        time_step = self._env.step(actions if self._is_pool else actions[0])
        return self._converted(time_step)

    def returns(self) -> list[float]:
        """Returns the raw returns of the episodes, or whole games, that the last step has ended."""
        infos = self._env.get_info() if self._is_pool else [self._env.get_info()]
        return [info["episode"]["r"] for info in infos if "episode" in info]

    def _converted(self, step: Any) -> Any:
        kind, reward, discount, observation = step
        if not self._is_pool:
            kind = [kind]
            reward = [reward or 0]
            discount = [1 if discount is None else discount]
            observation = nests.map_values(lambda array: array[None], observation)
        numbers = np.array(reward, np.float32), np.array(discount, np.float32)
        return TimeStep(np.array(kind, np.int32), *numbers, observation)


@functools.cache
def _plain_name(folder: Path) -> Path:
    """Returns a link to a folder, as TensorFlow would read the folder's name as a pattern."""
    links = Path(tempfile.mkdtemp(dir=parts.lasting_folder()))
    (links / "folder").symlink_to(folder)
    return links / "folder"


def _prefix(checkpoint: Path) -> str:
    return str(_plain_name(checkpoint.parent.absolute()) / checkpoint.name / "agent")
