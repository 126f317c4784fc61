"""How sure a comparison on overlapping windows is, for the claim that is made."""

from typing import Any

from numpy.typing import ArrayLike

from ..._core.types import Seed
from .diagnostics import build_audit
from .inference import Analysis, Settings
from .predictions import check_predictions
from .result import WindowAudit


def audit_windows(
    y_true: ArrayLike,
    pred_a: ArrayLike,
    pred_b: ArrayLike | None = None,
    *,
    subjects: ArrayLike | None,
    sessions: ArrayLike | None,
    starts: ArrayLike,
    window_length: Any,
    target: str,
    metric: str = "accuracy",
    method: str = "auto",
    folds: ArrayLike | None = None,
    purity: ArrayLike | None = None,
    confidence_level: float = 0.95,
    bandwidth: int | None = None,
    n_resamples: int = 1999,
    random_state: Seed = None,
) -> WindowAudit:
    """Compare two classifiers on the same windows, or score one, allowing for their dependence.

    Parameters
    ----------
    y_true : array-like of shape (n_windows,)
        True classes. Rows may come in any order.
    pred_a, pred_b : array-like of shape (n_windows,)
        Held-out predicted classes. Leave out ``pred_b`` to score one model.
    subjects : array-like of shape (n_windows,) or None
        Subject ids; ``None`` if there is one subject.
    sessions : array-like of shape (n_windows,) or None
        Recording ids, which may repeat across subjects; ``None`` for one recording each.
    starts : array-like of shape (n_windows,)
        When each window begins, as numbers or datetimes.
    window_length : float or timedelta
        Length of a window, in the units of ``starts``.
    target : {"records", "sessions", "subjects"}
        The claim: about these recordings (windows pooled), new sessions (each session weighs
        the same) or new people (each subject weighs the same).
    metric : {"accuracy", "macro_f1"}, default="accuracy"
        Macro-F1 averages over every class in the labels or in either model's predictions.
    method : str, default="auto"
        ``"auto"`` takes the first, calibrated, method of the target:

        - records: ``"cosine"``, ``"bartlett"``, ``"bootstrap"`` (blocks within sessions);
        - sessions: ``"jackknife"``, ``"sandwich"``, ``"bootstrap"`` (subjects);
        - subjects: ``"t"``.
    folds : array-like of shape (n_windows,), default=None
        Test fold of each window. If given, a subject in several folds is refused.
    purity : array-like of shape (n_windows,), default=None
        Share of each window that has its label. It is only reported.
    confidence_level : float, default=0.95
        Level of the intervals.
    bandwidth : int, default=None
        Lags of ``"bartlett"``; the block bootstrap takes blocks one window longer. By default
        ``4 * (median session size / 100) ** (2 / 9)``, and at least twice the overlapping lags.
    n_resamples : int, default=1999
        Resamples of ``"bootstrap"``.
    random_state : int, Generator, RandomState or None, default=None
        Seed of ``"bootstrap"``. No other method is random.

    Returns
    -------
    WindowAudit
        With ``difference`` (A minus B, as a fraction), ``interval``, ``pvalue`` and diagnostics.

    Raises
    ------
    ValueError
        For duplicate windows, missing values, or a target that the design cannot identify.

    See Also
    --------
    audit_window_targets : All three targets and both metrics in one table.
    audit_window_overlaps : Growth in rows beside growth in information.
    join_predictions : The arguments from two prediction tables.

    Examples
    --------
    >>> from sklearn_grouptest import audit_windows
    >>> from sklearn_grouptest.datasets import make_window_predictions
    >>> data = make_window_predictions(accuracy=(0.85, 0.8), random_state=0)
    >>> audit = audit_windows(**data, target="subjects")
    >>> round(audit.difference, 3), audit.interval[0] > 0
    (0.073, True)
    """
    settings = Settings(
        target, metric, method, confidence_level, bandwidth, n_resamples, random_state
    )
    data = check_predictions(
        y_true,
        pred_a,
        pred_b,
        subjects=subjects,
        sessions=sessions,
        starts=starts,
        window_length=window_length,
        folds=folds,
        purity=purity,
    )
    return build_audit(Analysis(data, settings))
