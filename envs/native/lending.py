"""Lending a simulator that a user holds to a kernel, until the user next touches it.

The kernel of a classic-control task keeps the state in memory of its own. Copying that back after
each step would cost many times the step, so it is copied back only when somebody looks.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

_LOANS: dict[int, "Loan"] = {}  # by the id of each object that is lent


class Loan:
    """A kernel's hold on some objects, which ends when anybody else uses them.

    Meanwhile, their class is a subclass that calls `on_touch` first. That must end the loan.
    """

    def __init__(self, objects: Sequence[object], on_touch: Callable[[], None]) -> None:
        self._classes = [(item, type(item)) for item in objects]
        self.on_touch = on_touch
        for item, kind in self._classes:
            _LOANS[id(item)] = self
            item.__class__ = _lent(kind)  # type: ignore[arg-type]

    def end(self) -> None:
        for item, kind in self._classes:
            object.__setattr__(item, "__class__", kind)
            _LOANS.pop(id(item), None)


@functools.cache
def _lent(kind: type) -> type:
    def after_the_loan(action: Callable[..., Any]) -> Callable[..., Any]:
        def method(item: object, *args: object) -> Any:
            _LOANS[id(item)].on_touch()
            return action(item, *args)

        return method

    class PassingOn(type(kind)):  # type: ignore[misc]
        """A metaclass that passes a patch of `type(env)` on to the real class."""

        def __setattr__(cls, name: str, value: object) -> None:
            setattr(kind, name, value)

        def __delattr__(cls, name: str) -> None:
            delattr(kind, name)

    actions = {"__getattribute__": getattr, "__setattr__": setattr, "__delattr__": delattr}
    methods = {name: after_the_loan(action) for name, action in actions.items()}  # type: ignore[arg-type]
    about = {"__slots__": (), "__module__": kind.__module__, "__init_subclass__": None}
    return PassingOn(kind.__name__, (kind,), methods | about)
