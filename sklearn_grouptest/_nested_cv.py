"""Nested cross-validation in which one ``groups`` serves every split and score."""

from __future__ import annotations

import copy
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ._core.estimator import AnalysisEstimator
from ._core.seeds import root_seed
from ._core.setting_text import describe_choice, tell_apart
from ._core.summary import Summary, format_value, portable
from ._core.types import Array, Seed, Table
from ._core.versions import software_versions
from ._core.workers import one_thread
from ._engine.analysis import Analysis, Batch, HeldOut
from ._engine.description import describe_cohort, describe_design, describe_scorer
from ._engine.outputs import Scored, TestRows
from ._engine.prepare import prepare
from ._engine.scoring import scores_or_nan
from .metrics._foreign import opposite
from .metrics._scorer import ParticipantScorer


def _delegates(method: str) -> Any:
    def check(self: GroupedNestedCV) -> bool:
        if not self.refit:
            raise AttributeError(f"{method} needs refit=True.")
        return hasattr(getattr(self, "estimator_", self.estimator), method)

    return available_if(check)


class GroupedNestedCV(AnalysisEstimator):
    """Cross-validate a whole analysis, tuning included, on held-out participants.

    The ``groups`` given to ``fit`` serve the outer folds, every split inside the estimator and
    any :func:`participant_scorer`, with metadata routing on or off.

    Parameters
    ----------
    estimator : estimator
        Any estimator, pipeline or search, unchanged. An integer or absent ``cv`` inside it means
        stratified participant folds.
    cv : int, splitter or list of splits, default=5
        The outer design. An integer means :class:`StratifiedParticipantKFold`, seeded with
        ``random_state``. A split that has a participant on both sides is an error.
    scoring : str, callable, list or dict, default="roc_auc"
        A metric as :func:`participant_scorer` takes it, or such a scorer. With several, the first
        gives ``score_``.
    aggregate : {"mean", "median", "last"} or None, default="mean"
        How a participant's predictions become one. None scores rows.
    weighting : {"rows", "participants"}, default="rows"
        With ``aggregate=None``: pool the rows, or give each participant the same total weight.
    pos_label : label, default=None
        The positive class; by default the last in sorted order.
    pooling : {"auto", "raw", "rank", "fold_mean"}, default="auto"
        Pool the held-out scores as they are, pool their within-fold ranks, or average the folds'
        scores. "auto" is "raw", but "rank" where candidates mix probabilities and margins.
    refit : bool, default=True
        Whether to fit ``estimator_`` on all the rows afterwards.
    engine : {"auto", "sklearn"}, default="auto"
        "sklearn" calls only the estimator's own ``fit``. The result is the same.
    n_jobs : int, default=None
        Number of joblib workers; by default that of a top-level search, or one.
    random_state : int, RandomState, Generator or None, default=None
        Seeds every splitter and estimator that has no seed of its own.

    Attributes
    ----------
    score_ : float
        The held-out score, averaged over repeats. Greater is better.
    scores_ : dict of str to float
        The score of each metric.
    repeat_scores_ : ndarray of shape (n_repeats,)
    fold_scores_ : ndarray of shape (n_folds,)
        NaN where a fold alone has no score, as with one participant.
    split_group_scores_ : dict of columns or None
        With ``split_groups``, the score within each of them.
    participants_ : ndarray of shape (n_participants,)
        The sorted ids.
    participant_labels_ : ndarray of shape (n_participants,) or None
        None where labels vary within participants.
    participant_predictions_ : ndarray of shape ([n_repeats,] n_participants[, n_classes])
        Aggregated held-out outputs: of the positive class where there are two. NaN for those who
        were not held out. The first axis is there only with several repeats.
    participant_folds_ : ndarray of shape ([n_repeats,] n_participants)
        The fold that held out each participant, or -1.
    row_predictions_ : ndarray of shape ([n_repeats,] n_rows[, n_classes])
    folds_ : list of (train, test)
        The row positions of each outer fold.
    fold_params_ : list of dict
        The parameters that the search chose in each fold.
    pooling_ : {"raw", "rank", "fold_mean"}
    classes_ : ndarray
        For classifiers.
    seed_ : int
        The ``random_state`` that reproduces this fit.
    engine_ : EngineReport
        The path that each candidate took, and why.
    estimator_ : estimator
        With ``refit``: a clone fitted on all the rows, which ``predict`` uses.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn.model_selection import GridSearchCV
    >>> from sklearn_grouptest import GroupedNestedCV, datasets, participant_scorer
    >>> X, y, groups = datasets.make_cohort(40, effect=2.0, random_state=0)
    >>> scorer = participant_scorer()
    >>> search = GridSearchCV(LogisticRegression(), {"C": [0.1, 1]}, cv=3, scoring=scorer)
    >>> nested = GroupedNestedCV(search, random_state=0).fit(X, y, groups=groups)
    >>> nested.score_ > 0.9, len(nested.fold_params_)
    (True, 5)
    """

    __metadata_request__score = {"groups": True}  # noqa: RUF012

    def __init__(
        self,
        estimator: Any,
        *,
        cv: Any = 5,
        scoring: Any = "roc_auc",
        aggregate: str | None = "mean",
        weighting: str = "rows",
        pos_label: Any = None,
        pooling: str = "auto",
        refit: bool = True,
        engine: str = "auto",
        n_jobs: int | None = None,
        random_state: Seed = None,
    ):
        self.estimator = estimator
        self.cv = cv
        self.scoring = scoring
        self.aggregate = aggregate
        self.weighting = weighting
        self.pos_label = pos_label
        self.pooling = pooling
        self.refit = refit
        self.engine = engine
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self, X: Any, y: Any, groups: Any = None, *, split_groups: Any = None, **fit_params: Any
    ) -> GroupedNestedCV:
        """Run the analysis.

        Parameters
        ----------
        X : array-like of shape (n_rows, ...)
            Whatever the estimator takes.
        y : array-like of shape (n_rows,)
            The label of each row.
        groups : array-like of shape (n_rows,)
            The participant of each row.
        split_groups : array-like of shape (n_rows,), default=None
            A higher unit, such as the site or family, to hold out whole. Participants are still
            what is scored.
        **fit_params
            Passed to the estimator's ``fit``, sliced per fold. Weights may be a function of the
            training labels.

        Returns
        -------
        self
        """
        self._forget()
        return self._run(self._prepare(X, y, groups, split_groups, fit_params))

    def _prepare(
        self, X: Any, y: Any, groups: Any, split_groups: Any, fit_params: dict[str, Any]
    ) -> Analysis:
        options = {name: getattr(self, name) for name in ANALYSIS_PARAMETERS}
        seed = root_seed(self.random_state)
        return prepare(
            X=X,
            y=y,
            groups=groups,
            split_groups=split_groups,
            fit_params=fit_params,
            seed=seed,
            **options,
        )

    def _run(self, analysis: Analysis) -> GroupedNestedCV:
        cohort = analysis.cohort
        held_out = analysis.held_out(cohort.labels)
        repeats = analysis.repeat_scores(held_out, Batch(cohort.labels[None]))[0]
        if self.refit:
            with one_thread():
                self.estimator_ = analysis.fit(cohort.labels)
        if cohort.classes is not None:
            self.classes_ = cohort.classes
        if len(getattr(cohort.X, "shape", ())) > 1:
            self.n_features_in_ = cohort.X.shape[1]
        if hasattr(cohort.X, "columns") and all(isinstance(c, str) for c in cohort.X.columns):
            self.feature_names_in_ = np.asarray(cohort.X.columns, dtype=object)
        self.seed_ = analysis.fitter.stepwise.groups.seed
        self.engine_ = analysis.report
        self.participants_ = cohort.participants.ids
        self.participant_labels_ = cohort.spelled(cohort.labels) if cohort.one_label_each else None
        self._folds = held_out.folds
        self.fold_params_ = copy.deepcopy(held_out.chosen)
        self._keep_predictions(analysis, held_out)
        self._keep_part_scores(analysis, held_out)
        self._facts = {
            "Participants": describe_cohort(cohort),
            "Metric": describe_scorer(self._scorer),
            "Outer folds": describe_design(analysis.design, cohort, self.pooling_),
        }
        # What ran, for reports: the public parameters may have been changed since.
        self._estimator, self._design = analysis.estimator, analysis.design
        self._fit_param_names = tuple(analysis.fitter.stepwise.fit_params)
        self._versions = software_versions()
        self.repeat_scores_ = repeats[0]
        self.scores_ = dict(zip(analysis.statistics, repeats.mean(axis=1).tolist(), strict=True))
        self.score_ = next(iter(self.scores_.values()))
        return self

    @property
    def folds_(self) -> list[tuple[Array, Array]]:
        # Made on demand: with one fold per participant the lists dwarf the data.
        check_is_fitted(self)
        train, test = self._folds.train, self._folds.test
        return [(train.rows(t), test.rows(t)) for t in range(len(train))]

    def _keep_predictions(self, analysis: Analysis, held_out: HeldOut) -> None:
        cohort, n_repeats = analysis.cohort, analysis.design.n_repeats
        self._scorer: ParticipantScorer = next(iter(analysis.statistics.values())).scorer
        self._participants = cohort.participants
        rows = TestRows(held_out.folds, cohort.participants)
        by_participant = rows.scored(held_out.outputs[0], self._scorer.aggregate or "mean")
        #: One set per repeat, unranked, with a slot for everyone.
        self._pooled_rows = rows.scored(held_out.outputs[0], None).pooled(n_repeats)
        self.row_predictions_ = self._public(self._pooled_rows)
        self.participant_predictions_ = self._public(by_participant.pooled(n_repeats))
        fold, participant = np.nonzero(by_participant.weights)
        numbers = np.full((n_repeats, len(cohort.participants)), -1)
        numbers[fold // (len(held_out.folds) // n_repeats), participant] = fold
        self.participant_folds_ = numbers[0] if n_repeats == 1 else numbers

    def _public(self, pooled: Scored) -> Array:
        values = pooled.values
        if self._scorer.positive_index(pooled.classes) == 0:
            values = opposite(values, pooled.margin[..., None])
        values = np.where(pooled.weights[..., None] > 0, values, np.nan)
        values = values[..., 0] if values.shape[2] == 1 else values
        return values[0] if len(values) == 1 else values

    def _keep_part_scores(self, analysis: Analysis, held_out: HeldOut) -> None:
        statistic = next(iter(analysis.statistics.values()))
        scored = analysis.scored(held_out, statistic)
        by_fold = [scored.part(sets=slice(t, t + 1)) for t in range(len(held_out.folds))]
        self.fold_scores_ = scores_or_nan(self._scorer, by_fold)
        self.pooling_ = "fold_mean" if statistic.pooling == "fold_mean" else "raw"
        if statistic.is_ranked(scored, 1)[0]:
            self.pooling_ = "rank"
        #: The first metric's folds.
        self._scored_folds = scored
        self.split_group_scores_: Table | None = None
        split, participants = analysis.cohort.split, analysis.cohort.participants
        if split is not None:
            homes = split.codes[participants.first_rows]
            slots = split.codes if self._scorer.aggregate is None else homes
            repeats = statistic.pool(scored, analysis.design)
            parts = [repeats.part(slots=slots == s) for s in range(len(split))]
            self.split_group_scores_ = {
                "split_group": split.ids,
                "n_participants": np.bincount(homes),
                "score": scores_or_nan(self._scorer, parts),
            }

    def summary(self) -> Summary:
        """Return the result in plain words, without ids."""
        check_is_fitted(self)
        facts = {**self._facts, "Score": format_value(self.score_)}
        facts |= {name: format_value(score) for name, score in list(self.scores_.items())[1:]}
        folds: Table = {
            "fold": np.arange(len(self.fold_scores_)),
            "held-out participants": np.bincount(self.participant_folds_.ravel() + 1)[1:],
            "score": self.fold_scores_,
        }
        for name in dict.fromkeys(name for params in self.fold_params_ for name in params):
            chosen = [params.get(name, "") for params in self.fold_params_]
            folds[name] = tell_apart([describe_choice(value, name) for value in chosen], chosen)
        return Summary("Grouped nested cross-validation", facts, {"folds": folds})

    def tables(self) -> dict[str, Table]:
        """Return the tables "folds", "participants" and, with ``split_groups``, "split_groups"."""
        tables = super().tables()
        folds = np.atleast_2d(self.participant_folds_)
        repeat, participant = np.nonzero(folds >= 0)
        table: Table = {"participant": self.participants_[participant]}
        if len(folds) > 1:
            table["repeat"] = repeat
        table["fold"] = folds[repeat, participant]
        table["n_rows"] = self._participants.sizes[participant]
        if self.participant_labels_ is not None:
            table["label"] = self.participant_labels_[participant].tolist()
        columns = self.participant_predictions_.reshape(*folds.shape, -1)[repeat, participant].T
        names = ["prediction"] if len(columns) == 1 else [f"prediction {c}" for c in self.classes_]
        tables["participants"] = table | dict(zip(names, columns, strict=True))
        if self.split_group_scores_ is not None:
            tables["split_groups"] = self.split_group_scores_
        return portable(tables)

    @_delegates("predict")
    def predict(self, X: Any) -> Array:
        """Predict rows with ``estimator_``."""
        check_is_fitted(self)
        return self.estimator_.predict(X)

    @_delegates("predict_proba")
    def predict_proba(self, X: Any) -> Array:
        """Give the rows' class probabilities from ``estimator_``."""
        check_is_fitted(self)
        return self.estimator_.predict_proba(X)

    @_delegates("decision_function")
    def decision_function(self, X: Any) -> Array:
        """Give the rows' margins from ``estimator_``."""
        check_is_fitted(self)
        return self.estimator_.decision_function(X)

    @_delegates("predict")
    def score(self, X: Any, y: Any, groups: Any = None) -> float:
        """Score ``estimator_`` on new participants, with the first metric."""
        check_is_fitted(self)
        return self._scorer(self.estimator_, X, y, groups)

    def __sklearn_tags__(self) -> Tags:
        inner = copy.deepcopy(get_tags(self.estimator))
        tags = replace(
            super().__sklearn_tags__(),
            estimator_type=inner.estimator_type,
            classifier_tags=inner.classifier_tags,
            regressor_tags=inner.regressor_tags,
            input_tags=inner.input_tags,
        )
        tags.target_tags.required = True
        if tags.classifier_tags is not None:
            tags.classifier_tags.multi_label = False
        return tags


#: The parameters that say what the analysis is; the permutation test has them too.
ANALYSIS_PARAMETERS = (
    "estimator",
    "cv",
    "scoring",
    "aggregate",
    "weighting",
    "pos_label",
    "pooling",
    "engine",
    "n_jobs",
)
