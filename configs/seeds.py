"""Seeds for copies, for the eval environment and for recorded episodes, all from one seed.

Hashing alone would make a shared seed unlikely; two rules make it impossible. A derived seed
keeps its parent's remainder modulo 4, except that eval's moves on by 2: train and eval of the runs
s and s + 1 thus fall into four different classes. And within a stream, the other 30 bits walk a
cycle that visits every value once.
"""

import enum
import itertools
from collections.abc import Iterator

import numpy as np

MAX_SEED = 2**32 - 1  # dm_control's RandomState takes no more
MAX_RESET_SEED = 2**64 - 1  # Minari draws such seeds
_CYCLE = 2**30


class Stream(enum.IntEnum):
    COPIES = 0
    EVAL = 1
    EPISODES = 2
    RESTARTS = 3
    DISTRACTIONS = 4
    TASKS = 5
    RANDOMIZE = 6
    LOOKS = 7
    GLOBALS = 8
    OBSERVATION_DELAY = 9
    ACTION_DELAY = 10
    OBSERVATION_NOISE = 11
    ACTION_NOISE = 12
    GLOBALS_IN_VIEWS = 13
    GLOBALS_IN_FILMS = 14
    EVALUATIONS = 15
    TESTS = 16


def draw() -> int:
    """Returns a seed from the operating system's entropy."""
    return int(np.random.SeedSequence().generate_state(1)[0])


def narrowed(seed: int) -> int:
    """Maps any seed to one of 32 bits, for a simulator that takes no more."""
    if seed <= MAX_SEED:
        return seed
    return int(np.random.SeedSequence(seed).generate_state(1)[0])


def derive(seed: int, stream: Stream, skip: int = 0) -> Iterator[int]:
    """Yields distinct seeds, none of them `seed`, from place `skip` of the stream onwards."""
    start, stride = np.random.SeedSequence(seed, spawn_key=(stream,)).generate_state(2).tolist()
    for place in itertools.count(skip):
        derived = (start + place * (stride | 1)) % _CYCLE * 4 + seed % 4
        if derived != seed:
            yield derived


def for_copies(seed: int, num_envs: int | None) -> tuple[int, ...]:
    if num_envs is None:
        return (seed,)
    return tuple(itertools.islice(derive(seed, Stream.COPIES), num_envs))


def for_resume(seed: int, step: int) -> int:
    """Returns the seed that stands in for `seed` in a run that resumes at `step`."""
    if not step:
        return seed
    return int(np.random.SeedSequence([seed, step]).generate_state(1)[0]) // 4 * 4 + seed % 4


def for_test(seed: int) -> int:
    """Returns a seed for test episodes, which differ from the eval episodes of `seed`."""
    return next(derive(seed, Stream.TESTS))


def for_eval(seed: int) -> int:
    return next(derive(seed, Stream.EVAL)) ^ 2
