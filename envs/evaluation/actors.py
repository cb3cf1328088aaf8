"""Asking a policy for an action, whether it is a function or one of TF-Agents' policies."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...foreign import tf_agents
from ...foreign.python import loaded_class
from ...protocol import FIRST, Nest
from .drivers import Driver

Actor = Callable[[Nest], Nest]  # from the driver's latest observation to an action

_EAGER_POLICY = "tf_agents.policies.py_tf_eager_policy", "PyTFEagerPolicyBase"


def actor_for(policy: Any, driver: Driver, recurrent: bool) -> Actor:
    if not callable(policy) and hasattr(policy, "action"):
        return _TFAgentsActor(policy, driver)
    if not callable(policy):
        raise TypeError(f"The policy must be a function or a TF-Agents policy, not {policy!r}.")
    if not recurrent:
        return policy

    def act(observation: Nest) -> Nest:
        starts = driver.numbers()[0] == FIRST
        return policy(observation, bool(starts[0]) if driver.batch_size is None else starts)

    return act


class _TFAgentsActor:
    """Gives the policy time steps, and carries its state, which starts anew with each episode."""

    def __init__(self, policy: Any, driver: Driver) -> None:
        import tensorflow as tf
        from tf_agents.trajectories import TimeStep

        self._tf = tf
        self._time_step = TimeStep
        self._driver = driver
        is_eager = isinstance(policy, loaded_class(*_EAGER_POLICY))
        self._policy = tf_agents.for_batches(policy) if is_eager else policy
        is_python = isinstance(policy, loaded_class("tf_agents.policies.py_policy", "PyPolicy"))
        self._convert = np.asarray if is_python else tf.convert_to_tensor
        always_takes_a_batch = is_eager or not is_python
        self._adds_axis = always_takes_a_batch and driver.batch_size is None
        self._initial = self._policy.get_initial_state(1 if self._adds_axis else driver.batch_size)
        self._state = self._initial

    def __call__(self, observation: Nest) -> Nest:
        each = self._tf.nest.map_structure
        numbers: Any = self._driver.numbers()
        starts = numbers[0] == FIRST
        if self._adds_axis:
            observation = each(lambda value: np.asarray(value)[None], observation)
        elif self._driver.batch_size is None:
            numbers = [rows[0] for rows in numbers]
        if starts.all():
            self._state = self._initial
        elif starts.any():

            def restarted(first: Any, kept: Any) -> Any:
                # Transposing puts the copies on the last axis, along which `starts` broadcasts.
                merged = np.where(starts, np.transpose(first), np.transpose(kept))
                return self._convert(merged.T)

            self._state = each(restarted, self._initial, self._state)
        time_step = each(self._convert, self._time_step(*numbers, observation))
        action, self._state, _ = self._policy.action(time_step, self._state)
        return each(lambda value: np.asarray(value)[0 if self._adds_axis else ...], action)
