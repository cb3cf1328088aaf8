"""What a new worker must be told, to take over from one that was lost."""

from collections.abc import Sequence

from ...protocol import AnySpace, Nest, nests
from ...protocol.steps import Step
from .edits import Log
from .supervision import Job


class Memory:
    """What a pool keeps for a restart: each copy's last step, and the log of its edits."""

    def __init__(self) -> None:
        self._last: dict[int, tuple[Step, int]] = {}
        self._logs: dict[int, Log] = {}

    def keep_step(self, step: Step) -> None:
        self._last.update((i, (step, row)) for row, i in enumerate(step.ids.tolist()))

    def ask_for_logs(self, ids: Sequence[int]) -> Job:
        job = Job.of("ask", ids, "read_log", dict.fromkeys(ids, ()))
        job.then = lambda _: self._logs.update(job.result[0])
        return job

    def last_observations(self, space: AnySpace, ids: range) -> dict[int, Nest]:
        kept = {i: self._last[i] for i in ids if i in self._last}
        return {i: nests.take(space, step.observation, row) for i, (step, row) in kept.items()}

    def edits_again(self, ids: range) -> list[Job]:
        logs = {i: (self._logs[i],) for i in ids if i in self._logs}
        return [Job.of("ask", list(logs), "redo", logs)] if logs else []
