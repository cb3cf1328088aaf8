"""What all task families have: a scene, a list of tasks, and the calls that choose among them."""

import abc
import copy
from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np

from ....configs import rules, seeds
from ....configs.errors import refusal

MAX_TASKS = 100_000
_USUAL_TASKS = 40  # the shelf's first task depends on the length of its list
_SCENE = ("model", "data", "_random", "_task_random")


class Family(abc.ABC):
    EPISODE_STEPS: int
    FRAME_SKIP: int
    TASK_FORM: str  # for messages
    TASK_SIZE: int
    TASK_SEEDS = (101, 100)  # of the published train and eval lists
    MULTI_TASK = True
    DEFAULT_TASK: Any = None  # None: the first of the train list
    AUX_CAMERA: str | None = None

    def __init__(self, model: mujoco.MjModel, seed: int) -> None:
        self.model = model
        self.data = mujoco.MjData(model)
        self.goal_visible: bool | None = None  # None: in videos only
        self._auto_tasks: list[Any] = []
        self._held_out = False
        self._seed(seed)
        self._clear()
        default = self.DEFAULT_TASK
        self.set_task_for_env(self.init_tasks(_USUAL_TASKS)[0] if default is None else default)

    # The task calls.

    def init_tasks(self, num_tasks: int, is_eval_env: bool | None = None) -> Any:
        """Returns the published list of train or eval tasks, and selects none of them.

        By default, it is the list of this environment's own side.
        """
        count = rules.integer(1, MAX_TASKS)("num_tasks", num_tasks)
        held_out = self._held_out if is_eval_env is None else bool(is_eval_env)
        return self._draw_tasks(np.random.RandomState(self.TASK_SEEDS[held_out]), count)

    @property
    def task(self) -> Any:
        return copy.deepcopy(self._given_task)

    @task.setter
    def task(self, task: Any) -> None:
        self.set_task_for_env(task)

    def set_task_for_env(self, task: Any) -> None:
        """Selects a task, which stays across resets. Call it before `reset`."""
        self._task = self._checked(task)
        self._given_task = copy.deepcopy(task)
        self._arrange()
        mujoco.mj_forward(self.model, self.data)

    def set_auto_reset_task(self, tasks: Sequence[Any] | None) -> None:
        """Makes each later reset pick one of `tasks`. None, or an empty list, ends that."""
        tasks = [] if tasks is None else copy.deepcopy(list(tasks))
        for task in tasks:
            self._checked(task)
        self._auto_tasks = tasks

    def override_action_mode(self, mode: str) -> None:  # noqa: B027
        """Changes what an action means. Only the Sawyer arm has action modes."""

    def goal_visibility(self, visible: bool | None) -> None:
        """Shows or hides the goal in all images. With None, the default, only videos show it."""
        self.goal_visible = visible
        self.show_goal(bool(visible))

    # What a source calls.

    def hold_out(self) -> None:
        """Turns this into an eval environment, which starts on the first of the eval tasks."""
        self._held_out = True
        self.set_task_for_env(self.init_tasks(_USUAL_TASKS)[0])

    def reset(self, seed: int | None = None) -> None:
        if seed is not None:
            self._seed(seed)
        if self._auto_tasks:
            self.set_task_for_env(
                self._auto_tasks[self._task_random.integers(len(self._auto_tasks))]
            )
        mujoco.mj_resetData(self.model, self.data)
        self._clear()
        self._place()
        mujoco.mj_forward(self.model, self.data)

    def step(self, action: np.ndarray) -> float:
        """Takes an action, and returns the dense reward."""
        before = self.data.qpos.copy()
        self.data.ctrl[:] = self._control(action)
        mujoco.mj_step(self.model, self.data, self.FRAME_SKIP)
        mujoco.mj_forward(self.model, self.data)
        self._steps += 1
        self.dense_reward, self.sparse_reward, info = self._judge(before)
        self.env_info = np.pad(np.array(info, np.float32), (0, 5 - len(info)))
        return self.dense_reward

    def save(self) -> dict[str, Any]:
        plain = {name: value for name, value in vars(self).items() if name not in _SCENE}
        random = self._random.bit_generator.state, self._task_random.bit_generator.state
        return copy.deepcopy({"plain": plain, "random": random})

    def restore(self, saved: dict[str, Any]) -> None:
        vars(self).update(copy.deepcopy(saved["plain"]))
        self._random.bit_generator.state, self._task_random.bit_generator.state = saved["random"]

    def _seed(self, seed: int) -> None:
        self._random = np.random.default_rng(seed)
        self._task_random = np.random.default_rng(next(seeds.derive(seed, seeds.Stream.TASKS)))

    def _clear(self) -> None:
        self._steps = 0
        self.dense_reward = 0.0
        self.sparse_reward = 0.0
        self.env_info = np.zeros(5, np.float32)

    def _checked(self, task: Any) -> np.ndarray:
        """Checks a task, and returns its numbers as one vector."""
        try:
            numbers = np.hstack(list(task) if np.iterable(task) else [task]).astype(float)
        except (TypeError, ValueError):
            numbers = np.zeros(0)
        if (
            numbers.shape != (self.TASK_SIZE,)
            or not np.isfinite(numbers).all()
            or not self._allows(numbers)
        ):
            raise refusal("task", task, f"a task of this family is {self.TASK_FORM}.")
        return numbers

    # What a family writes.

    @abc.abstractmethod
    def observe(self) -> np.ndarray:
        """Returns the state, which never holds the task."""

    @abc.abstractmethod
    def _draw_tasks(self, random: np.random.RandomState, count: int) -> Any: ...

    @abc.abstractmethod
    def _place(self) -> None:
        """Writes the start of an episode into `data`."""

    @abc.abstractmethod
    def _control(self, action: np.ndarray) -> np.ndarray: ...

    @abc.abstractmethod
    def _judge(self, qpos_before: np.ndarray) -> tuple[float, float, list[float]]:
        """Returns the dense reward, the sparse one, and the first entries of `env_info`."""

    def _allows(self, task: np.ndarray) -> bool:
        return True

    def _arrange(self) -> None:  # noqa: B027
        """Writes the task into the scene."""

    def show_goal(self, visible: bool) -> None:  # noqa: B027
        """Marks the goal in the scene, or takes the mark away."""
