"""The `envpair` entry point."""

import contextlib
import importlib
import logging
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from absl import flags

from .. import __version__
from ..configs import parsers, trust, working_folder
from ..configs.errors import unknown
from ..configs.flags import HIDDEN, answers, fields_from_flags

COMMANDS = {  # the module, how many arguments it takes beside flags, and what it does
    "rollout": ("rollout", 0, "Run episodes of random actions, and write a video."),
    "list": ("listing", 1, "List the names of environments: envpair list [PATTERN]"),
    "describe": ("describe", 0, "Print an environment's specs, layers and config."),
    "check": ("check", 0, "Check that an environment keeps envpair's promises."),
    "record": ("record", 0, "Record random actions, or a trained policy, as a dataset."),
    "dataset": ("dataset", 1, "List the datasets, or show one: envpair dataset [ID]"),
    "train": ("train", 0, "Train DQN, SAC, PPO or DrQ-v2."),
    "sweep": ("sweep", 0, "Train on several tasks, with several seeds."),
    "evaluate": ("evaluate", 0, "Run the policy of a training run."),
    "compare": ("compare", 10**6, "Tabulate and plot training runs: envpair compare DIR..."),
    "benchmark": ("benchmark", 0, "Measure speed and memory against other loaders."),
    "check-carla": ("check_carla", 0, "Drive briefly on a real CARLA server, and check it."),
}
_HELP = {"-h", "-help", "--help", "--helpfull", "--helpshort"}
_MISTAKES = (ValueError, OSError, ImportError, RuntimeError, AttributeError, flags.Error)


def main(argv: Sequence[str] | None = None) -> int:
    quiet_dependencies()
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            _dispatch(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
    except BrokenPipeError:  # as in `envpair list | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        print("envpair: interrupted.", file=sys.stderr)
        return 130
    except _MISTAKES as error:
        if os.environ.get("ENVPAIR_TRACEBACK"):
            raise
        print("envpair:", *str(error).split(), file=sys.stderr)
        return 1
    return 0


def _show_warning(message: object, *_: object, **__: object) -> None:
    print("envpair: warning:", *str(message).split(), file=sys.stderr)


def quiet_dependencies() -> None:
    """Hides the notices about which a user of the command can do nothing."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    logging.getLogger("tensorflow").setLevel(logging.ERROR)  # TF-Agents uses deprecated calls
    warnings.filterwarnings("ignore", category=SyntaxWarning)  # AutoGraph's, on TF-Agents' code
    warnings.filterwarnings("ignore", module="glfw")  # dm_control looks for a screen at its import
    with contextlib.suppress(ImportError):  # TF-Agents imports the old Gym, which says it is old
        importlib.import_module("gym_notices.notices").notices.clear()


def _dispatch(words: list[str]) -> None:
    if not words or words[0] in (*_HELP, "help"):
        print("usage: envpair COMMAND [--flags]; envpair COMMAND --help lists its flags\n")
        print("\n".join(f"  {name:12} {about}" for name, (_, _, about) in COMMANDS.items()))
        return
    if words[0] == "--version":
        print(f"envpair {__version__}")
        return
    if words[0] not in COMMANDS:
        raise unknown("command", words[0], COMMANDS)
    module, most, about = COMMANDS[words[0]]
    command: Any = importlib.import_module(f".{module}", __package__)
    values = flags.FlagValues()
    command.define(values)
    if _HELP.intersection(words):
        print(f"envpair {words[0]}: {about}\n")
        for flag in (values[name] for name in values if values[name].help != HIDDEN):
            default = "" if flag.default in (None, False, (), {}) else f" Default: {flag.default}"
            print(f"  --{flag.name:24} {flag.help}{default}")
        return
    arguments = values(_as_absl_takes_them(words, values))[1:]
    if len(arguments) > most:
        raise ValueError(f"Unexpected argument {arguments[most]!r}. See envpair {words[0]} --help.")
    if "env" in values:
        for fields in (
            fields_from_flags(values),
            {"name": getattr(values, "eval_env", None) or ""},
        ):
            working_folder.search_for(trust.code_in(fields))
    command.run(values, arguments)


def _as_absl_takes_them(words: list[str], values: flags.FlagValues) -> list[str]:
    """Rewrites what people type, such as --append True and --steps 1e6, for absl."""
    switches = answers(words, values)
    result: list[str] = []
    for place, word in enumerate(words):
        name, equals, value = word.partition("=")
        if place in switches:
            word = "--{}={}".format(*switches[place])
        elif place - 1 in switches:
            continue
        elif name.startswith("--") and (plain := name[2:].replace("-", "_")) in values:
            word = f"--{plain}{equals}{_whole(value, values[plain])}"
        elif result and (flag := result[-1].removeprefix("--")) in values:
            word = _whole(word, values[flag])
        result.append(word)
    return result


def _whole(text: str, flag: flags.Flag[Any]) -> str:
    with contextlib.suppress(ValueError):
        return str(parsers.integer(text)) if flag.flag_type() == "int" else text
    return text
