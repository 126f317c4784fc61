"""From an analysis to its result: the diagnostic tables and the cautions."""

import warnings

import numpy as np

from ..._core.types import Array, Table
from ..._stats.long_run_variance import autocorrelations
from ...exceptions import DesignWarning
from .inference import METHODS, Analysis, Uncertainty
from .result import WindowAudit
from .scores import contrast
from .timeline import describe_span

_FEW_SUBJECTS = 10
_FEW_INFORMATIVE_WINDOWS = 20


def build_audit(analysis: Analysis) -> WindowAudit:
    data, settings = analysis.data, analysis.settings
    found, naive = analysis.uncertainty(), analysis.naive()
    scores = analysis.parts.sum(axis=-1).tolist()
    differ = data.paired and _favoured(found) != _favoured(naive)
    resampled = settings.chosen_method == "bootstrap"
    return WindowAudit(
        target=settings.target,
        metric=settings.metric,
        method=settings.chosen_method,
        estimate=analysis.estimate,
        difference=analysis.estimate if data.paired else None,
        score_a=scores[0],
        score_b=scores[1] if data.paired else None,
        interval=found.interval,
        confidence_level=settings.confidence_level,
        standard_error=found.standard_error,
        pvalue=found.pvalue,
        df=found.df,
        bandwidth=found.bandwidth,
        naive_interval=naive.interval,
        naive_pvalue=naive.pvalue,
        width_ratio=ratio(found.width, naive.width),
        conclusions_differ=differ,
        independent_unit="session" if settings.target == "records" else "subject",
        n_windows=len(data.y_true),
        n_sessions=len(data.session_sizes),
        n_subjects=len(data.subjects),
        n_gaps=int(np.sum(np.isfinite(data.steps) & (data.steps > 1.5))),
        window_length=describe_span(data.length, data.timeline.times),
        stride=describe_span(data.stride, data.timeline.times),
        overlap=data.overlap,
        mean_purity=None if data.purity is None else float(data.purity.mean()),
        min_purity=None if data.purity is None else float(data.purity.min()),
        classes=_classes(analysis),
        autocorrelation=_autocorrelation(analysis),
        sensitivity=_sensitivity(analysis, found, naive),
        participants=_participants(analysis),
        notes=(*cautions(analysis, found), *_notes(analysis, differ)),
        n_resamples=settings.n_resamples if resampled else None,
        seed=settings.seed if resampled else None,
    )


def ratio(value: float, reference: float) -> float:
    return value / reference if reference else np.nan


def _favoured(found: Uncertainty) -> int:
    return (found.interval[0] > 0) - (found.interval[1] < 0)


def _score_columns(per_model: Array) -> Table:
    return dict(zip(["score_a", "score_b"], per_model, strict=False))


def _classes(analysis: Analysis) -> Table:
    data = analysis.data
    n_classes = len(data.classes)
    if analysis.metric == "macro_f1":
        scores = analysis.parts * n_classes
    else:
        weights = analysis.weights
        if analysis.settings.target == "subjects":
            weights = 1 / data.subjects.sizes[data.subjects.codes]
        support = np.bincount(data.y_true, weights, n_classes)
        scores = analysis.parts * support.sum() / np.where(support > 0, support, np.nan)
    return {
        "class": data.classes,
        "n_windows": np.bincount(data.y_true, minlength=n_classes),
        **_score_columns(scores),
        "contribution": contrast(analysis.parts.T),
    }


def _participants(analysis: Analysis) -> Table:
    data, scores = analysis.data, analysis.subject_parts.sum(axis=-1)
    return {
        "participant": data.subjects.ids,
        "n_sessions": data.sessions_per_subject,
        "n_windows": data.subjects.sizes,
        **_score_columns(scores.T),
        "estimate": contrast(scores),
    }


def _autocorrelation(analysis: Analysis) -> Table:
    steps, influence = analysis.data.steps, analysis.influence
    n_lags = int(np.clip(2 * analysis.data.overlapping_lags, 10, 50))
    return {
        "lag": np.arange(1, n_lags + 1),
        "overall": autocorrelations(influence - influence.mean(), steps, n_lags),
        "within_session": autocorrelations(analysis.centred, steps, n_lags),
    }


def _sensitivity(analysis: Analysis, found: Uncertainty, naive: Uncertainty) -> Table:
    rows: list[tuple[str, Uncertainty]] = []
    if analysis.settings.chosen_method == "cosine":
        others = [analysis.cosine(multiple, found.memory) for multiple in (2, 4)]
        rows += [("cosine", row) for row in [found, *others]]
    if analysis.settings.target == "records":
        lags = sorted({int(max(analysis.bandwidth, 1) * factor) for factor in (0.5, 1, 2, 4)})
        rows += [("bartlett", analysis.bartlett(bandwidth)) for bandwidth in lags]
    return {
        "method": [method for method, _ in rows],
        "bandwidth": [row.bandwidth for _, row in rows],
        "low": [row.interval[0] for _, row in rows],
        "high": [row.interval[1] for _, row in rows],
        "pvalue": [row.pvalue for _, row in rows],
        "width_ratio": [ratio(row.width, naive.width) for _, row in rows],
    }


def cautions(analysis: Analysis, found: Uncertainty) -> list[str]:
    """Reasons to distrust the interval. The gravest is also raised as a warning."""
    data, settings = analysis.data, analysis.settings
    notes = []
    if found.saturated:
        notes.append(
            "Errors persist for much of a session, so the interval for target='records' may be too "
            "narrow. Longer sessions, or target='sessions' or 'subjects', avoid this."
        )
        warnings.warn(notes[-1], DesignWarning, stacklevel=4)
    if settings.target != "records" and len(data.subjects) < _FEW_SUBJECTS:
        notes.append(
            f"With {len(data.subjects)} subjects, the interval relies on their scores being "
            "roughly normal."
        )
    if settings.chosen_method != METHODS[settings.target][0]:
        notes.append(
            f"method={settings.chosen_method!r} tends to give too narrow an interval; the default "
            "corrects for that."
        )
    other = data.predicted[1] if data.paired else data.y_true
    if (n_informative := int(np.sum(data.predicted[0] != other))) < _FEW_INFORMATIVE_WINDOWS:
        what = "The models disagree" if data.paired else "The model is wrong"
        notes.append(f"{what} on only {n_informative} windows, too few for a reliable interval.")
    return notes


def _notes(analysis: Analysis, differ: bool) -> list[str]:
    notes = []
    if differ:
        notes.append("Treating the windows as independent would lead to another conclusion.")
    if analysis.settings.target == "records":
        notes.append("The interval holds for these recordings, not for new sessions or people.")
    elif analysis.settings.target == "subjects" and analysis.metric == "macro_f1":
        lacking = int(np.sum((analysis.tallies[:, :, 1] == 0).any(axis=(1, 2))))
        if lacking:
            notes.append(
                f"{lacking} subjects lack a class, which scores 0 in their macro-F1. If most have "
                "one label only, metric='accuracy' says more."
            )
    return notes
