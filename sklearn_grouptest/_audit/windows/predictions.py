"""Checked predictions on windows, in time order."""

import numbers
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..._core.checks import as_column, check_aligned, encode, examples
from ..._core.index import Index
from ..._core.types import Array
from ..._stats.long_run_variance import series_layout
from .timeline import Timeline, as_span, as_times, encode_ids, share_codes

# In strides. Allows for clock jitter, and for rounding in starts such as 0.1, 0.2, 0.3.
_JITTER = 0.05


@dataclass(frozen=True, eq=False)
class WindowPredictions:
    """Labels and predictions as codes into ``classes``, sorted by subject, session and start."""

    timeline: Timeline
    length: float  #: In the timeline's ticks, as ``stride`` is.
    classes: Array
    y_true: Array
    predicted: Array  #: (n_models, n_windows)
    purity: Array | None

    @property
    def subjects(self) -> Index:
        return self.timeline.subjects

    @property
    def paired(self) -> bool:
        return len(self.predicted) == 2

    @cached_property
    def stride(self) -> float:
        """The usual step between starts."""
        steps = self.timeline.steps()
        within = steps[np.isfinite(steps)]
        if not len(within):
            return self.length
        # Gaps only lengthen steps, so the lower quartile tells which steps hold none.
        unbroken = within[within < 1.5 * np.quantile(within, 0.25, method="lower")]
        return float(np.quantile(unbroken, 0.5, method="lower"))

    @cached_property
    def steps(self) -> Array:
        """Strides since the previous window; infinite where a session begins."""
        return self.timeline.steps() / self.stride

    @cached_property
    def session_sizes(self) -> Array:
        return series_layout(self.steps)[1]

    @cached_property
    def sessions_per_subject(self) -> Array:
        return np.bincount(self.subjects.codes[np.isinf(self.steps)])

    @cached_property
    def positions(self) -> Array:
        """Whole strides since the first window of the session."""
        begins = np.isinf(self.steps)
        elapsed = np.cumsum(np.where(begins, 0, np.maximum(1, np.rint(self.steps))))
        return elapsed - np.repeat(elapsed[begins], self.session_sizes)

    @property
    def overlap(self) -> float:
        return round(max(0.0, 1 - self.stride / self.length), 6)

    @property
    def overlapping_lags(self) -> int:
        """How many later windows share samples with a window."""
        return max(0, int(np.ceil(self.length / self.stride - _JITTER)) - 1)

    def thin(self, every: int) -> "WindowPredictions":
        """Keep the windows that a stride ``every`` times as long would give."""
        kept = self.positions % every == 0
        line = self.timeline
        return replace(
            self,
            timeline=Timeline(
                line.order[kept],
                line.subjects.take(kept),
                line.sessions.take(kept),
                line.times[kept],
            ),
            y_true=self.y_true[kept],
            predicted=self.predicted[:, kept],
            purity=None if self.purity is None else self.purity[kept],
        )


def check_predictions(
    y_true: Any,
    pred_a: Any,
    pred_b: Any,
    *,
    subjects: Any,
    sessions: Any,
    starts: Any,
    window_length: Any,
    folds: Any = None,
    purity: Any = None,
) -> WindowPredictions:
    labels = {"y_true": y_true, "pred_a": pred_a} | ({} if pred_b is None else {"pred_b": pred_b})
    check_aligned(
        **labels, subjects=subjects, sessions=sessions, starts=starts, folds=folds, purity=purity
    )
    times = as_times(starts, "starts")
    length = as_span(window_length, "window_length", times, "starts")
    people = encode_ids(subjects, "subjects", len(times))
    if folds is not None:
        check_folds(people, encode(folds, "folds"))
    timeline = Timeline.sort(people, encode_ids(sessions, "sessions", len(times)), times)
    if len(repeated := np.flatnonzero(timeline.steps() == 0)):
        raise ValueError(
            f"There are duplicate windows at {timeline.name_rows(repeated)}. Keep one prediction "
            "per window; if these are different recordings, give each its own id in sessions."
        )
    classes, codes = _encode_labels(labels)
    return WindowPredictions(
        timeline,
        length,
        classes,
        codes[0][timeline.order],
        np.array([column[timeline.order] for column in codes[1:]]),
        None if purity is None else _check_purity(purity)[timeline.order],
    )


def check_folds(subjects: Index, folds: Index) -> None:
    if len(split := subjects.varying(folds.codes)):
        raise ValueError(
            f"Subjects {examples(subjects.ids[split])} are in several test folds, so the models "
            "were tested on people whom they were trained on. Split by subject, for example with "
            "GroupKFold, and predict again."
        )


def _encode_labels(labels: dict[str, Any]) -> tuple[Array, list[Array]]:
    columns = {name: encode(values, name) for name, values in labels.items()}
    for name, index in columns.items():
        ids = index.ids.tolist()
        fractional = [value for value in ids if isinstance(value, numbers.Real) and value % 1]
        if fractional:
            raise ValueError(
                f"{name} holds scores such as {examples(fractional[:3])}, not classes. Pass class "
                "labels, as predict() gives them."
            )
        if set(ids).isdisjoint(columns["y_true"].ids.tolist()):
            raise ValueError(
                f"{name} ({examples(ids)}) has no class in common with y_true "
                f"({examples(columns['y_true'].ids)}). Use the same labels in both."
            )
    return share_codes(**columns)


def _check_purity(purity: Any) -> Array:
    values = as_column(purity, "purity").astype(float)
    if len(invalid := values[~((values > 0) & (values <= 1))]):
        raise ValueError(
            f"purity must be the share of each window that has its label, not {examples(invalid)}."
        )
    return values
