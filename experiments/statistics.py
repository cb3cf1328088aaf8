"""The statistics of a comparison. Across tasks they are those of rliable (Agarwal et al., 2021).

`scores` has an array for each task, with a normalised score for each seed.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import stats

Scores = Sequence[np.ndarray]
Interval = tuple[float, float] | tuple[None, None]

RESAMPLES = 2000


def mean_interval(values: np.ndarray) -> np.ndarray:
    """Returns Student's 95% interval for the mean over the first axis, as (low, high)."""
    half = stats.t.ppf(0.975, len(values) - 1) * values.std(axis=0, ddof=1) / np.sqrt(len(values))
    return np.array([values.mean(axis=0) - half, values.mean(axis=0) + half])


def interquartile_mean(*scores: np.ndarray, axis: int = -1) -> np.ndarray:
    """Returns the mean of the middle half of the scores, over all runs of all tasks."""
    return stats.trim_mean(np.concatenate(scores, axis), 0.25, axis)


def profile(scores: Scores, thresholds: np.ndarray) -> np.ndarray:
    """Returns the share of runs above each threshold. Each task counts the same."""
    return np.mean([(task[:, None] > thresholds).mean(axis=0) for task in scores], axis=0)


def improvement(*scores: np.ndarray, axis: int = -1) -> np.ndarray:
    """Returns the chance that a run of one method beats a run of another, on a random task.

    The first half of `scores` is the one method's, and the second half the other's.
    """
    chances = []
    for ours, theirs in zip(scores[: len(scores) // 2], scores[len(scores) // 2 :]):
        wins = stats.mannwhitneyu(ours, theirs, axis=axis, method="asymptotic").statistic
        chances.append(wins / (ours.shape[axis] * theirs.shape[axis]))
    return np.mean(chances, axis=0)


def stratified_interval(statistic: Callable[..., np.ndarray], scores: Scores) -> Interval:
    """Returns the 95% percentile interval, with the seeds drawn anew within each task."""
    if min(map(len, scores)) < 2:
        return None, None
    bootstrap = stats.bootstrap(
        scores,
        statistic,
        n_resamples=RESAMPLES,
        batch=200,
        vectorized=True,
        method="percentile",
        random_state=0,
    )
    low, high = bootstrap.confidence_interval
    return float(low), float(high)
