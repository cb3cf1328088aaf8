"""What a new worker must be told, to take over from one that was lost."""

import collections
from collections.abc import Sequence

from ...protocol import AnySpace, Nest, nests
from ...protocol.steps import Step
from .pool import Arguments
from .supervision import Job


class Memory:
    """Each copy's last step, what `set_attr` has set in it, and what calls have changed."""

    def __init__(self) -> None:
        self._last: dict[int, tuple[Step, int]] = {}
        self._assigned: dict[str, Arguments] = collections.defaultdict(dict)
        self._edits: Arguments = {}

    def keep_step(self, step: Step) -> None:
        self._last.update((i, (step, row)) for row, i in enumerate(step.ids.tolist()))

    def keep_assignments(self, arguments: Arguments) -> None:
        for i, args in arguments.items():
            self._assigned[args[0]][i] = args

    def ask_for_edits(self, ids: Sequence[int]) -> Job:
        job = Job.of("ask", ids, "edits", dict.fromkeys(ids, ()))
        job.then = lambda _: self._edits.update((i, (one,)) for i, one in job.result[0].items())
        return job

    def last_observations(self, space: AnySpace, ids: range) -> dict[int, Nest]:
        kept = {i: self._last[i] for i in ids if i in self._last}
        return {i: nests.take(space, step.observation, row) for i, (step, row) in kept.items()}

    def edits_again(self, ids: range) -> list[Job]:
        calls = [("set_attr", arguments) for arguments in self._assigned.values()]
        calls.append(("redo", {i: args for i, args in self._edits.items() if args[0]}))
        shares = [(method, {i: every[i] for i in ids if i in every}) for method, every in calls]
        return [Job.of("ask", list(share), method, share) for method, share in shares if share]
