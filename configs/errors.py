"""The error for a bad config, the wording that its messages share, and warnings."""

import difflib
import importlib.util
import reprlib
import sys
import warnings
import weakref
from collections.abc import Iterable

_SHORT = reprlib.Repr()
_SHORT.maxstring = _SHORT.maxother = 200


class ConfigError(ValueError):
    """A field, a name or a config file is wrong. The message says which, and what is allowed."""


class Notice(UserWarning):
    """A warning that envpair does not do quite what a config seems to ask for."""


_SAID: dict[int, set[str]] = {}


def say_once(config: object, text: str) -> None:
    """Warns, once for all the copies that were built from a config."""
    if id(config) not in _SAID:
        _SAID[id(config)] = set()
        weakref.finalize(config, _SAID.pop, id(config), None)
    if text not in _SAID[id(config)]:
        _SAID[id(config)].add(text)
        warnings.warn(text, Notice, stacklevel=2)


def refusal(field: str, value: object, allowed: str) -> ConfigError:
    return ConfigError(f"{field}={_SHORT.repr(value)} is not allowed: {allowed}")


def suggestion(word: object, known: Iterable[str]) -> str:
    """Returns a sentence that suggests the known word nearest to `word`, or "" if none is near."""
    spellings = {candidate.lower(): candidate for candidate in known}
    nearest = difflib.get_close_matches(str(word)[:200].lower(), spellings, n=1)
    return f" Did you mean {spellings[nearest[0]]!r}?" if nearest else ""


def unknown(kind: str, word: object, known: Iterable[str]) -> ConfigError:
    known = list(known)
    return ConfigError(
        f"Unknown {kind} {_SHORT.repr(word)}.{suggestion(word, known)} "
        f"Choose from: {', '.join(known) or '(none)'}."
    )


def missing_tf_agents() -> ImportError:
    cure = "run pip install '.[tf]' in envpair's folder"
    if sys.version_info >= (3, 12):
        cure = "it needs Python 3.11, and there envpair's extra 'tf'"
    return ImportError(
        f"TF-Agents is not installed: {cure}. Or load with api='gymnasium' or api='dm_env', "
        "which need no extra, or with api='sb3', which needs the extra 'torch'."
    )


def missing_dm_control() -> ImportError:
    cure = "pip install dm-control"
    if sys.version_info >= (3, 13):  # its labmaze has no wheel there, and only its mazes need that
        cure = "pip install --no-deps dm-control && pip install dm-tree lxml protobuf requests"
    return ImportError(f"dm_control is not installed. Run: {cure}")


def require_extra(extra: str, *modules: str) -> None:
    """Raises ImportError with the command to run if a module of an extra is not installed."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise ImportError(
                f"{module} is not installed. It comes with envpair's extra {extra!r}: "
                f"run pip install '.[{extra}]' in envpair's folder."
            )
