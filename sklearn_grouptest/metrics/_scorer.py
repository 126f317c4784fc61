"""The participant scorer: one definition of a score, for searches and for the engine."""

from __future__ import annotations

import re
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from sklearn.base import is_regressor
from sklearn.metrics import get_scorer_names
from sklearn.utils.metadata_routing import MetadataRequest

from .._core.checks import (
    as_column,
    check_aligned,
    check_choice,
    check_one_label_each,
    encode,
    encode_groups,
    examples,
    n_required,
)
from .._core.index import Index
from .._core.levels import ids_from_index
from .._core.types import Array
from . import _batched, _responses
from ._aggregation import AGGREGATES, reduce_runs
from ._foreign import ForeignMetric, Replay, decide, opposite
from ._registry import METRICS, Metric
from ._responses import Need, Response
from ._stopping import stop_search

_NO_IDS = (
    "participant_scorer did not receive participant ids. Do one of: (1) fit the search inside "
    "GroupedNestedCV or SelectionAwarePermutationTest with groups=; (2) call "
    "sklearn.set_config(enable_metadata_routing=True) and pass groups= to fit, or "
    "params={'groups': ...} to cross_validate; (3) make y a pandas Series with an index level "
    "named 'participant', or name your level with participant_scorer(level=...)."
)


@dataclass(frozen=True, repr=False)
class ParticipantScorer:
    """See :func:`participant_scorer`."""

    metric: Any = "roc_auc"
    aggregate: str | None = "mean"
    weighting: str = "rows"
    pos_label: Any = None
    response_method: Response | None = None
    greater_is_better: bool = True
    level: str | None = None

    def __post_init__(self) -> None:
        check_choice("aggregate", self.aggregate, (*AGGREGATES, None))
        check_choice("weighting", self.weighting, ("rows", "participants"))
        check_choice("response_method", self.response_method, (*_responses.ANY, None))
        if not callable(self.metric) and self.metric not in (*METRICS, *get_scorer_names()):
            raise ValueError(
                f"The metric {self.metric!r} is not known. Use a function, or a scikit-learn "
                f"scorer name such as {examples(METRICS, 15)}."
            )
        foreign = self._foreign
        if not self.greater_is_better and not foreign.is_function:
            raise ValueError(
                "greater_is_better=False is for a function. Named losses are already negated."
            )
        if self.greater_is_better and foreign.library_name.endswith(
            ("_loss", "_error", "_deviance")
        ):
            raise ValueError(
                f"{self.name} is a loss, but greater scores count as better. Use its scorer name, "
                "which starts with 'neg_', or participant_scorer(..., greater_is_better=False)."
            )
        if foreign.is_function and n_required(self.metric) > 2:
            raise ValueError(
                f"The metric {self.name} must take (y_true, y_pred). It is given participants' "
                "aggregated predictions, not an estimator and rows."
            )

    def __repr__(self) -> str:
        shown = [repr(self.name) if isinstance(self.metric, str) else self.name]
        for option in fields(self)[1:]:
            if getattr(self, option.name) != option.default:
                shown.append(f"{option.name}={getattr(self, option.name)!r}")
        return f"participant_scorer({', '.join(shown)})"

    @property
    def name(self) -> str:
        function = getattr(self.metric, "func", self.metric)
        # The text of a scorer lists its arguments, and a collection among them may hold ids.
        return getattr(function, "__name__", None) or re.sub(
            r"[\[{].*", "...)", str(function), flags=re.S
        )

    @property
    def native(self) -> Metric | None:
        """The batched form of the metric, if it has one."""
        return METRICS.get(self.metric) if isinstance(self.metric, str) else None

    @property
    def _foreign(self) -> ForeignMetric:
        return ForeignMetric(self.metric, self.response_method)

    @property
    def _reads_classes(self) -> bool:
        return (
            self.native.kind == "class" if self.native else self._foreign.need == _responses.PREDICT
        )

    @property
    def reads_order(self) -> bool:
        """Whether ranks may take the place of scores, if the user asks for it."""
        return self.native.kind == "rank" if self.native else not self._reads_classes

    def check_mixed_outputs(self) -> None:
        """Refuse to guess that a metric reads nothing but the order of the scores."""
        if self.native is None and self.reads_order and self._foreign.need != _responses.SCORE:
            raise ValueError(
                f"Some candidates give probabilities and others margins, and {self.name} may need "
                "one scale. Set pooling='rank' if it reads only their order, or else give every "
                "candidate predict_proba."
            )

    def need(self, classes: Array | None) -> Need:
        """The estimator's methods that this score can be computed from."""
        if classes is None:
            return _responses.PREDICT
        if self.response_method is not None and not self._foreign.is_function:
            return (self.response_method,)
        if self._reads_classes:
            return _responses.PREDICT if self.aggregate is None else _responses.DECISION
        if self.native is None:
            return self._foreign.need
        return _responses.PROBABILITY if self.native.kind == "probability" else _responses.SCORE

    def positive_index(self, classes: Array | None) -> int:
        if self.pos_label is None or classes is None:
            return 1
        if len(classes) != 2 or self.pos_label not in classes.tolist():
            raise ValueError(
                f"pos_label={self.pos_label!r} must be one of exactly two classes, but the classes "
                f"are {examples(classes)}."
            )
        return int(classes.tolist().index(self.pos_label))

    def check_target(self, classes: Array | None, labels: Array) -> None:
        """Refuse a metric that does not suit the target."""
        self.positive_index(classes)
        metric = self.native
        if metric is None:
            return
        if classes is None:
            if metric.kind != "value" and (metric.kind != "rank" or len(np.unique(labels)) > 2):
                raise ValueError(
                    f"{self.name} scores classes, but this is a regression. Choose a regression "
                    "score, such as 'r2' or 'neg_mean_absolute_error'."
                )
        elif metric.kind == "value":
            raise ValueError(
                f"{self.name} scores a regression, but the estimator is a classifier. "
                "Choose a score such as 'roc_auc' or 'neg_brier_score'."
            )
        elif metric.binary_only and len(classes) > 2:
            raise ValueError(
                f"{self.name} needs two classes, not {len(classes)}. Use '{self.name}_macro'."
            )
        elif metric.reads_positive_class and self.pos_label is None and _are_two_names(classes):
            raise ValueError(
                f"{self.name} depends on which of {examples(classes)} is the positive class. "
                "Name it with pos_label=."
            )

    def compute(
        self, y: Array, outputs: Array, weights: Array, margin: Array, classes: Array | None
    ) -> Array:
        """Score T problems whose outputs are already aggregated, if they are to be.

        The shapes are those of ``_batched``; ``margin`` (T, m) or (T, 1) marks the outputs that
        are margins and not probabilities.
        """
        metric = self.native
        if classes is not None and self.aggregate == "median" and outputs.shape[2] > 1:
            # Medians of probabilities do not sum to one.
            totals = outputs.sum(axis=2, keepdims=True)
            shares = _batched.ratio(outputs, totals, 1 / outputs.shape[2])
            if metric is None or metric.kind == "probability":
                outputs = np.where(margin[..., None], outputs, shares)
        if metric is None:
            margin = np.broadcast_to(margin, y.shape)
            problems = zip(y, outputs, weights, margin, strict=True)
            return np.array([self._compute_foreign(*problem, classes) for problem in problems])
        flip = metric.reads_positive_class and self.positive_index(classes) == 0
        if metric.kind == "class":
            assert classes is not None
            table = _batched.confusion(y, decide(outputs, margin), weights, len(classes))
            return metric.function(table[:, ::-1, ::-1] if flip else table)
        if classes is None and metric.kind == "rank":
            # A regressor's output for a target with two values serves as a margin.
            y = y > np.where(weights > 0, y, np.inf).min(axis=1, keepdims=True)
        if flip:
            y, outputs = 1 - y, -outputs
        return metric.sign * metric.function(y, outputs, weights)

    def _compute_foreign(
        self, y: Array, outputs: Array, weights: Array, margin: Array, classes: Array | None
    ) -> float:
        present = weights > 0
        y, outputs, weights, margin = (a[present] for a in (y, outputs, weights, margin))
        if margin.any() and not margin.all():
            # Probabilities beside margins: centre them on their own decision boundary.
            outputs = outputs - 0.5 * ~margin[:, None]
        replay = Replay(outputs, bool(margin.any()), classes)
        positive = None if self.pos_label is None else self.positive_index(classes)
        score = self._foreign.score(replay, y, weights, positive)
        return score if self.greater_is_better else -score

    def score_outputs(
        self,
        labels: Array,
        outputs: Array,
        margin: bool,
        participants: Index,
        classes: Array | None,
    ) -> float:
        """Score one set of rows: class indexes or targets (n,), and outputs (n, k)."""
        self.check_target(classes, labels)
        if self.aggregate is None:
            weights = np.ones(len(labels))
            if self.weighting == "participants":
                weights /= participants.sizes[participants.codes]
        else:
            check_one_label_each(participants, labels)
            labels = labels[participants.first_rows]
            outputs = reduce_runs(outputs[participants.order], participants.sizes, self.aggregate)
            weights = np.ones(len(labels))
        score = self.compute(
            labels[None], outputs[None], weights[None], np.array([[margin]]), classes
        )
        if not np.isfinite(score[0]):
            raise ValueError(
                f"{self.name} is undefined for these {len(participants)} participants, with "
                f"{len(np.unique(labels))} distinct label(s). Every test set needs every class: "
                "use StratifiedParticipantKFold with few enough folds, and not leave-one-out."
            )
        return float(score[0])

    def score_predictions(self, y: Any, predictions: Any, groups: Any) -> float:
        """Score ready-made predictions; see :func:`metrics.participant_score`."""
        participants = encode_groups(groups)
        check_aligned(y_true=y, predictions=predictions, groups=groups)
        target = encode(y, "y_true")
        predictions = np.asarray(predictions)
        if self.native.kind == "value" if self.native else _is_fractional(target.ids):
            classes, labels = None, target.per_row().astype(float)
        else:
            classes, labels = target.ids, target.codes
        if classes is not None and self._reads_classes and _are_labels(predictions, classes):
            classes = np.union1d(classes, predictions)
            labels = _responses.class_indexes(target.per_row(), classes)
            outputs = _responses.votes(_responses.class_indexes(predictions, classes), classes)
            return self.score_outputs(labels, outputs, False, participants, classes)
        if classes is not None and len(classes) < 2:
            raise ValueError(f"{self.name} needs two classes, but y_true holds only one.")
        outputs = finite_columns(predictions)
        margin = bool(outputs.min() < 0 or outputs.max() > 1)
        if margin and self.native is not None and self.native.kind == "probability":
            raise ValueError(f"{self.name} needs probabilities, between 0 and 1.")
        if classes is not None and len(classes) == 2:
            if outputs.shape[1] == 2:
                outputs = outputs[:, 1:]
            elif self.positive_index(classes) == 0:
                is_rank = self.native is not None and self.native.kind == "rank"
                outputs = opposite(outputs, margin or is_rank)
        if outputs.shape[1] != _responses.n_columns(classes):
            raise ValueError(
                f"The predictions have {outputs.shape[1]} column(s), but y_true has "
                f"{len(target)} distinct values. Give one column per class, in sorted order."
            )
        return self.score_outputs(labels, outputs, margin, participants, classes)

    def __call__(self, estimator: Any, X: Any, y: Any, groups: Any = None) -> Any:
        try:
            groups = ids_from_index(self.level, y, X) if groups is None else groups
            if groups is None:
                raise ValueError(_NO_IDS)
            participants = encode_groups(groups)
            check_aligned(y=y, groups=groups)
            column = as_column(y, "y")
            if is_regressor(estimator) or not hasattr(estimator, "classes_"):
                classes, labels = None, column.astype(float)
            else:
                classes = np.union1d(estimator.classes_, encode(column, "y").ids)
                labels = _responses.class_indexes(column, classes)
            response = _responses.choose_response(estimator, self.need(classes))
        except ValueError as error:
            return stop_search(error)
        # A candidate that cannot predict is the business of the search's error_score.
        outputs = _responses.read_outputs(estimator, X, response, classes)
        try:
            margin = response == "decision_function"
            return self.score_outputs(labels, outputs, margin, participants, classes)
        except Exception as error:
            return stop_search(error)

    def get_metadata_routing(self) -> MetadataRequest:
        """Request ``groups`` under metadata routing."""
        request = MetadataRequest(owner=repr(self))
        request.score.add_request(param="groups", alias=True)
        return request


def finite_columns(predictions: Any) -> Array:
    outputs = np.asarray(predictions, dtype=float)
    outputs = outputs.reshape(len(outputs), -1)
    bad = np.flatnonzero(~np.isfinite(outputs).all(axis=1))
    if len(bad):
        raise ValueError(
            f"The predictions are missing or infinite at row positions {examples(bad)}. "
            "Drop the rows that were not predicted."
        )
    return outputs


def _are_two_names(classes: Array) -> bool:
    return len(classes) == 2 and classes.dtype.kind not in "biuf"


def _is_fractional(values: Array) -> bool:
    return values.dtype.kind == "f" and len(values) > 2 and bool(np.any(values % 1))


def _are_labels(predictions: Array, classes: Array) -> bool:
    if predictions.ndim > 1:
        return False
    return predictions.dtype.kind != "f" or bool(np.isin(predictions, classes).all())


def participant_scorer(
    metric: Any = "roc_auc",
    *,
    aggregate: str | None = "mean",
    weighting: str = "rows",
    pos_label: Any = None,
    response_method: Response | None = None,
    greater_is_better: bool = True,
    level: str | None = None,
) -> ParticipantScorer:
    """Make a ``scoring=`` object in which each participant counts once.

    A participant's probabilities (or margins, or votes, whichever the estimator has first) are
    aggregated, and the metric compares the result with that participant's label.

    Ids reach the scorer by themselves inside this package's estimators. In a plain scikit-learn
    search they come as ``groups`` under metadata routing, or from an index level of ``y``.
    Without ids the search stops: the scorer never falls back to rows.

    Parameters
    ----------
    metric : str, scorer or callable, default="roc_auc"
        A scikit-learn scorer name, a ``make_scorer`` object, or ``function(y_true, y_pred)``.
        With several classes "roc_auc" is the macro average of one class against the rest.
    aggregate : {"mean", "median", "last"} or None, default="mean"
        "last" is a participant's last row in the data. None scores rows, for labels that vary
        within a participant.
    weighting : {"rows", "participants"}, default="rows"
        With ``aggregate=None``: pool the rows, or give each participant the same total weight.
    pos_label : label, default=None
        The positive class; by default the greater number. Text labels need it for the metrics
        that depend on it. With it, a function of your own receives the labels as 0 and 1.
    response_method : {"predict_proba", "decision_function", "predict"}, default=None
        The method whose output is aggregated; "predict" makes the windows vote. A function of
        your own receives the aggregated scores, or with "predict" the predicted classes.
    greater_is_better : bool, default=True
        False negates a function that is a loss.
    level : str, default=None
        The pandas index level that holds the ids. By default the one named "participant",
        "participant_id", "subject", "subject_id" or "groups".

    Returns
    -------
    scorer : callable
        ``scorer(estimator, X, y, groups=None)``; greater is better.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn_grouptest import participant_scorer
    >>> X, y, groups = [[0], [3], [2], [4]], [0, 0, 1, 1], list("aabb")
    >>> participant_scorer("roc_auc")(LogisticRegression().fit(X, y), X, y, groups=groups)
    1.0
    """
    return ParticipantScorer(
        metric, aggregate, weighting, pos_label, response_method, greater_is_better, level
    )
