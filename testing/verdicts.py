"""Running the promises on a config."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from ..configs import rules
from .playing import Subject
from .promises import PROMISES, REPEAT_RUNS, Broken, Inapplicable, Unrepeatable


class Verdict(NamedTuple):
    """What the check of one promise has found.

    Attributes:
        promise: Its name, such as "seeds".
        outcome: "holds", "fails" or "does not apply".
        reason: For a failure, the cause and the cure. Otherwise a remark, which may be empty.
    """

    promise: str
    outcome: Literal["holds", "fails", "does not apply"]
    reason: str

    def __str__(self) -> str:
        line = f"{self.promise:<11} {self.outcome}"
        return f"{line}. {self.reason}" if self.reason else line


def check_promises(
    name: Any,
    *,
    api: str | None = None,
    promises: Sequence[str] | None = None,
    steps: int = 20,
    **fields: Any,
) -> list[Verdict]:
    """Checks that an environment keeps envpair's promises, as `envpair check` does.

    Examples:
        >>> print(*check_promises("CartPole-v1", frame_stack=2, promises=["snapshots"]))
        snapshots   holds

    Args:
        name: Whatever `envpair.load` takes: a name, a config or a function.
        api: The face to check it through; by default Gymnasium's.
        promises: The names of those to check; by default all.
        steps: The agent steps to which each episode is cut.
        **fields: Fields of `EnvConfig`.

    Returns:
        A verdict for each promise.

    Raises:
        AssertionError: A promise fails. It gives the cause and the cure of each that does.
        ConfigError: The environment cannot be loaded.
    """
    results = list(verdicts(name, api, promises, steps, fields))
    if failed := [str(verdict) for verdict in results if verdict.outcome == "fails"]:
        raise AssertionError("\n".join(failed))
    return results


def verdicts(
    name: Any, api: str | None, promises: Sequence[str] | None, steps: int, fields: dict[str, Any]
) -> Iterator[Verdict]:
    """Yields each verdict as soon as it is known."""
    names = rules.several(rules.one_of(*PROMISES))("promises", promises or list(PROMISES))
    subject = Subject(name, api, rules.integer(2, 10**6)("steps", steps), fields)
    is_repeatable = True
    for promise in names:
        try:
            if promise in REPEAT_RUNS and not is_repeatable:
                raise Inapplicable("It compares runs, and the seed is ignored.")
            with warnings.catch_warnings(action="ignore"):  # of variants that nobody has asked for
                verdict = Verdict(promise, "holds", PROMISES[promise](subject) or "")
        except Inapplicable as reason:
            verdict = Verdict(promise, "does not apply", str(reason))
        except Broken as reason:
            is_repeatable &= not isinstance(reason, Unrepeatable)
            verdict = Verdict(promise, "fails", str(reason))
        except Exception as error:
            verdict = Verdict(promise, "fails", f"It raises {type(error).__name__}: {error}")
        yield verdict
