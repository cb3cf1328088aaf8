"""The chain of stages that a step passes through on its way from the pool to the user."""

import numpy as np

from ...protocol import AnySpace, Nest
from ...protocol.steps import Stage
from ...wrappers.normalize import Normalizer


class Stages:
    """An ordered chain of named stages.

    A step passes through them from the pool outwards, and a request the other way. Watchers, such
    as a recorder, are stages that stand at one fixed place in the chain.

    Attributes:
        by_name: The stages, without the watchers.
        watchers: The watchers, by name.
        watched_spaces: The spaces of the observations and the actions that watchers see.
        in_order: The stages and the watchers, from the pool outwards.
        preparing: The `prepare` methods of the stages that have one, in the order of the calls.
        applying: The `apply` methods, likewise.
        committing: The `commit` methods, likewise.
        noting: The `note_reward` methods, likewise.
        need_arrays: Whether some stage must see every step as a `Step`.
    """

    def __init__(self, space: AnySpace, action_space: AnySpace) -> None:
        self.space = space
        self.action_space = action_space
        self.by_name: dict[str, Stage] = {}
        self.spaces_beneath: dict[str, tuple[AnySpace, AnySpace]] = {}
        self.watchers: dict[str, Stage] = {}
        self.add_place_for_watchers()
        self._list_calls()

    def add(self, name: str, stage: Stage) -> None:
        self.spaces_beneath[name] = self.space, self.action_space
        self.space = self.space if stage.space is None else stage.space
        self.action_space = self.action_space if stage.action_space is None else stage.action_space
        self.by_name[name] = stage
        self._list_calls()

    def add_place_for_watchers(self) -> None:
        self._watchers_place = len(self.by_name)
        self.watched_spaces = self.space, self.action_space

    def watch(self, name: str, watcher: Stage) -> None:
        self.watchers[name] = watcher
        self._list_calls()

    def unwatch(self, name: str) -> None:
        del self.watchers[name]
        self._list_calls()

    def _list_calls(self) -> None:
        stages = list(self.by_name.values())
        stages[self._watchers_place : self._watchers_place] = self.watchers.values()
        self.in_order = stages
        self.preparing = [stage.prepare for stage in reversed(stages) if _has(stage, "prepare")]
        self.applying = [stage.apply for stage in stages if _has(stage, "apply")]
        self.committing = [stage.commit for stage in stages if _has(stage, "commit")]
        self.noting = [stage.note_reward for stage in stages if _has(stage, "note_reward")]
        self.need_arrays = bool(self.committing) or len(self.applying) > len(self.noting)

    @property
    def normalizer(self) -> Normalizer | None:
        return next((stage for stage in self.in_order if isinstance(stage, Normalizer)), None)

    def names(self) -> list[str]:
        return [type(stage).__name__ for stage in self.in_order]

    def get_state(self, ids: np.ndarray | None) -> dict[str, Nest]:
        states = {name: stage.get_state() for name, stage in self.by_name.items()}
        if ids is None:
            return states
        return {name: self.by_name[name].take_rows(state, ids) for name, state in states.items()}

    def set_state(
        self, states: dict[str, Nest], ids: np.ndarray, rows: np.ndarray | None, is_all: bool
    ) -> None:
        """Restores the stages.

        Copy `ids[i]` gets the states' row `rows[i]`; or with no `rows`, row i.
        """
        for name, stage in self.by_name.items():
            if name not in states:
                stage.forget(ids.tolist())
                continue
            state = states[name] if rows is None else stage.take_rows(states[name], rows)
            if is_all:
                stage.set_state(state)
            else:
                stage.put_rows(ids, state)


def _has(stage: Stage, call: str) -> bool:
    return getattr(type(stage), call) is not getattr(Stage, call)
