"""The error for a bad config, and the wording that its messages share."""

import difflib
import importlib.util
import reprlib
from collections.abc import Iterable

_SHORT = reprlib.Repr()
_SHORT.maxstring = _SHORT.maxother = 200


class ConfigError(ValueError):
    """A field, a name or a config file is wrong. The message says which, and what is allowed."""


def refusal(field: str, value: object, allowed: str) -> ConfigError:
    return ConfigError(f"{field}={_SHORT.repr(value)} is not allowed: {allowed}")


def suggestion(word: object, known: Iterable[str]) -> str:
    """A sentence that offers the known word nearest to `word`, or nothing if none is near."""
    spellings = {candidate.lower(): candidate for candidate in known}
    nearest = difflib.get_close_matches(str(word)[:200].lower(), spellings, n=1)
    return f" Did you mean {spellings[nearest[0]]!r}?" if nearest else ""


def unknown(kind: str, word: object, known: Iterable[str]) -> ConfigError:
    known = list(known)
    return ConfigError(
        f"Unknown {kind} {_SHORT.repr(word)}.{suggestion(word, known)} "
        f"Choose from: {', '.join(known) or '(none)'}."
    )


def require_extra(extra: str, *modules: str) -> None:
    """Raises ImportError with the command to run if a module of an extra is not installed."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise ImportError(
                f"{module} is not installed. It comes with envpair's extra {extra!r}: "
                f"run pip install '.[{extra}]' in envpair's folder."
            )
