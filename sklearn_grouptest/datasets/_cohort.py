"""A simulated cohort with a known effect."""

import numpy as np

from .._core.checks import check_count, check_fraction
from .._core.seeds import root_seed, stream
from .._core.types import Array, Seed


def make_cohort(
    n_participants: int = 40,
    *,
    effect: float = 0.6,
    prevalence: float = 0.42,
    n_windows: int | tuple[int, int] = (8, 30),
    n_features: int = 12,
    n_informative: int = 4,
    participant_sd: float = 1.0,
    window_sd: float = 0.6,
    random_state: Seed = None,
) -> tuple[Array, Array, Array]:
    """Simulate correlated windows from participants with one label each.

    A window is its participant's random intercept, drawn anew for each feature, plus noise. The
    defaults are those of section 5 of the permutation paper.

    Parameters
    ----------
    n_participants : int, default=40
        Size of the cohort.
    effect : float, default=0.6
        Shift of the informative features in positive participants; 0 is the null.
    prevalence : float, default=0.42
        Share of positive participants, rounded to whole people.
    n_windows : int or (int, int), default=(8, 30)
        Windows per participant, or the inclusive range from which their number is drawn.
    n_features : int, default=12
        Number of features.
    n_informative : int, default=4
        How many of the first features carry the effect.
    participant_sd : float, default=1.0
        Standard deviation of the participants' intercepts.
    window_sd : float, default=0.6
        Standard deviation of the noise of a window.
    random_state : int, RandomState, Generator or None, default=None
        Seed of the simulation.

    Returns
    -------
    X : ndarray of shape (n_rows, n_features)
    y : ndarray of shape (n_rows,)
        0 or 1.
    groups : ndarray of shape (n_rows,)
        Participant numbers, from 0.

    Examples
    --------
    >>> from sklearn_grouptest.datasets import make_cohort
    >>> X, y, groups = make_cohort(20, n_windows=5, random_state=0)
    >>> X.shape, int(y.sum())
    ((100, 12), 40)
    """
    fewest, most = n_windows if isinstance(n_windows, tuple | list) else (n_windows, n_windows)
    check_count("n_participants", n_participants, 2)
    check_count("n_windows", fewest)
    check_count("The upper end of n_windows", most, fewest)
    check_count("n_informative", n_informative, 0)
    check_count("n_features, which includes n_informative,", n_features, max(n_informative, 1))
    check_fraction("prevalence", prevalence)
    if min(participant_sd, window_sd) < 0:
        raise ValueError("participant_sd and window_sd must not be negative.")
    rng = stream(root_seed(random_state), "cohort")
    n_positive = np.clip(round(prevalence * n_participants), 1, n_participants - 1)
    labels = (rng.permutation(n_participants) < n_positive).astype(int)
    groups = np.repeat(np.arange(n_participants), rng.integers(fewest, most + 1, n_participants))
    centres = rng.normal(0, participant_sd, (n_participants, n_features))
    centres[:, :n_informative] += effect * labels[:, None]
    X = rng.normal(0, window_sd, (len(groups), n_features))
    X += centres[groups]
    return X, labels[groups], groups
