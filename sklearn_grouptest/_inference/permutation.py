"""The selection-aware permutation test."""

from __future__ import annotations

import os
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._core.checks import check_choice, check_count
from .._core.estimator import AnalysisEstimator
from .._core.fingerprint import fingerprint
from .._core.seeds import root_seed
from .._core.summary import Summary, format_interval, format_value
from .._core.types import Array, Seed, Table
from .._core.workers import one_thread, warnings_counted
from .._engine.analysis import Analysis, Batch
from .._engine.delivery import check_fit_params, is_search
from .._engine.description import describe_best_score
from .._nested_cv import ANALYSIS_PARAMETERS, GroupedNestedCV
from .._stats.pvalues import clopper_pearson, exceeds, max_statistic_pvalues, monte_carlo_pvalue
from .checkpoint import Checkpoint, open_checkpoint
from .frozen import FrozenNull, freeze
from .null_model import NullModel, null_model
from .null_run import USUAL_LEVEL, Labellings, Statistics, run_null


class SelectionAwarePermutationTest(AnalysisEstimator):
    """Test whether a whole analysis scores above chance, by rerunning it on permuted labels.

    Participants exchange their labels, and everything that reads labels runs again: the folds,
    preprocessing, tuning, calibration and selection. ``null_scores_[b]`` is what
    :class:`GroupedNestedCV`, with the same settings, gives for ``permuted_labels_[b]``.

    Parameters
    ----------
    estimator, cv, scoring, aggregate, weighting, pos_label, pooling
        The analysis, as in :class:`GroupedNestedCV`. Several metrics share one set of fits.
    selection : {"nested", "best_score"}, default="nested"
        The statistic: the nested score, or a search's ``best_score_`` under its own ``cv`` and
        ``scoring``. The search is rerun in every permutation, so both tests are valid, but
        ``best_score_`` is an optimistic estimate.
    permute : {"participants", "blocks", "sessions"}, default="participants"
        What moves: participants' labels (within ``blocks``, if given), the labels of whole
        blocks of equal size, such as families, or those of whole sessions within participants.
    n_permutations : int, default=999
        Where there are no more distinct labellings than this, each is used once and p is exact.
    stop_after : int, default=None
        Stop once this many permutations have reached the observed score (Besag and Clifford's
        test). It does not apply to an exact test.
    compare_frozen : bool or "auto", default="auto"
        Whether to compute ``frozen_``; "auto" does so for ``selection="best_score"``.
    checkpoint : str or path, default=None
        A file that keeps the finished permutations. The same call resumes from it, and a larger
        ``n_permutations`` extends it.
    engine, n_jobs
        As in :class:`GroupedNestedCV`. They do not change the result.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the permutations, and every splitter and estimator that has no seed of its own.

    Attributes
    ----------
    score_ : float
        The observed statistic, of the first metric.
    pvalue_ : float
        (1 + exceedances) / (permutations + 1), with near-ties counting as exceedances; after an
        early stop, ``stop_after`` / permutations.
    pvalue_interval_ : (float, float)
        The 95% Clopper-Pearson interval of the p-value that endless permutations would give.
    min_pvalue_ : float
        The smallest p-value that this test could give.
    null_scores_ : ndarray of shape (n_permutations,)
    permuted_labels_ : ndarray of shape (n_permutations, n_participants)
        Columns follow ``participants_``, or ``sessions_`` under ``permute="sessions"``.
    participants_ : ndarray of shape (n_participants,)
    sessions_ : ndarray of (participant, session) pairs, or None
    n_permutations_ : int
        How many were run. An exact test leaves out the observed labelling, which is the 1 in p.
    exact_, stopped_early_ : bool
    stuck_blocks_ : ndarray
        The blocks in which no label can move.
    scores_, pvalues_, adjusted_pvalues_, null_scores_by_metric_ : dict
        By metric. The adjustment is by the largest standardised score of each permutation.
    frozen_ : FrozenNull or None
        The null of the frozen winner on the same permutations: a diagnostic, not a valid test.
    nested_cv_ : GroupedNestedCV
        The analysis of the observed labels, without ``refit``.
    seed_ : int
        The ``random_state`` that reproduces this fit.
    engine_ : EngineReport
        The path that each candidate took, and why.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn_grouptest import SelectionAwarePermutationTest, datasets
    >>> X, y, groups = datasets.make_cohort(40, effect=2.0, random_state=0)
    >>> model = LogisticRegression()
    >>> test = SelectionAwarePermutationTest(model, n_permutations=99, random_state=0)
    >>> test.fit(X, y, groups=groups).pvalue_
    0.01
    """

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
        selection: str = "nested",
        permute: str = "participants",
        n_permutations: int = 999,
        stop_after: int | None = None,
        compare_frozen: bool | str = "auto",
        checkpoint: str | os.PathLike[str] | None = None,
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
        self.selection = selection
        self.permute = permute
        self.n_permutations = n_permutations
        self.stop_after = stop_after
        self.compare_frozen = compare_frozen
        self.checkpoint = checkpoint
        self.engine = engine
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        *,
        blocks: Any = None,
        sessions: Any = None,
        split_groups: Any = None,
        **fit_params: Any,
    ) -> SelectionAwarePermutationTest:
        """Run the test.

        Parameters
        ----------
        X, y, groups, split_groups, **fit_params
            As in :meth:`GroupedNestedCV.fit`. Fixed weights that encode the class are refused.
        blocks : array-like of shape (n_rows,), default=None
            The site, stratum, matched pair or family of each row. Labels stay within
            ``split_groups`` too.
        sessions : array-like of shape (n_rows,), default=None
            The session of each row, for ``permute="sessions"``. Names may repeat across
            participants.

        Returns
        -------
        self
        """
        self._forget()
        self._check_parameters()
        with nullcontext() if self.checkpoint is None else open_checkpoint(self.checkpoint) as file:
            seed = root_seed(self.random_state)
            if file and file.header and self.random_state is None:
                seed = file.header["seed"]
            options = {name: getattr(self, name) for name in ANALYSIS_PARAMETERS}
            nested = GroupedNestedCV(**options, refit=False, random_state=seed)
            analysis = nested._prepare(X, y, groups, split_groups, fit_params)
            check_fit_params(fit_params, analysis.cohort.row_labels, analysis.cohort.participants)
            model = null_model(analysis, self.selection, self.permute, blocks, sessions)
            labellings = Labellings(model, seed, self.n_permutations)
            labellings.warn_if_coarse()
            with one_thread(), warnings_counted():
                self._run(nested, analysis, labellings, file)
        return self

    @property
    def _freezes(self) -> bool:
        auto = self.compare_frozen == "auto"
        return self.selection == "best_score" if auto else bool(self.compare_frozen)

    def _check_parameters(self) -> None:
        check_choice("selection", self.selection, ("nested", "best_score"))
        check_count("n_permutations", self.n_permutations)
        if self.compare_frozen not in ("auto", True, False):
            raise ValueError(
                f"compare_frozen must be True, False or 'auto', not {self.compare_frozen!r}."
            )
        if self.stop_after is not None:
            check_count("stop_after", self.stop_after)
        several = isinstance(self.scoring, list | tuple | dict) and len(self.scoring) > 1
        if several and (self.stop_after is not None or self.selection == "best_score"):
            raise ValueError(
                "stop_after and selection='best_score' follow one metric. Give only one."
            )
        if (self.selection == "best_score" or self._freezes) and not is_search(self.estimator):
            raise ValueError(
                "selection='best_score' and compare_frozen need a search, such as GridSearchCV, as "
                "the estimator. Put the pipeline inside the search."
            )

    def _run(
        self,
        nested: GroupedNestedCV,
        analysis: Analysis,
        labellings: Labellings,
        file: Checkpoint | None,
    ) -> None:
        if file:
            fingerprints = self._fingerprints(analysis, labellings.model)
            file.check(labellings.seed, fingerprints)
        # In this process, so that workers receive the data only once.
        nested._run(replace(analysis, n_jobs=1))
        truth = Batch(analysis.cohort.labels[None])
        scores, analyses = dict(nested.scores_), [analysis]
        if self.selection == "best_score" or self._freezes:
            (best_score,), (winner,) = analysis.select(truth)
            if self.selection == "best_score":
                scores = {"best_score": float(best_score)}
        observed = np.array(list(scores.values()))
        if self._freezes:
            analyses.append(freeze(analysis, winner, self.selection, self.engine))
            observed = np.append(observed, Statistics(analyses[1:], self.selection)(truth))
        if file:
            # Scores often tie, so the size of the predictions is kept as well.
            size = np.sqrt(np.nanmean(nested.row_predictions_**2))
            file.begin(labellings.seed, fingerprints, np.append(observed, size))
        stop_after = None if labellings.exact else self.stop_after
        null = run_null(
            Statistics(analyses, self.selection), labellings, observed, stop_after, file
        )

        self.nested_cv_, self.engine_, self.seed_ = nested, analysis.report, labellings.seed
        self.participants_ = nested.participants_
        self.sessions_ = labellings.model.ids if self.permute == "sessions" else None
        self.stuck_blocks_ = labellings.model.stuck
        self._null_words = labellings.model.words
        self.permuted_labels_ = labellings.spelled(len(null), analysis.cohort.classes)
        self.exact_, self.min_pvalue_ = labellings.exact, 1 / (len(labellings) + 1)
        self.frozen_ = None
        if self._freezes:
            self.frozen_ = FrozenNull.compare(winner, float(observed[-1]), null[:, -1], null[:, 0])
        self._infer(scores, null[:, : len(scores)], stop_after)

    def _infer(self, scores: dict[str, float], null: Array, stop_after: int | None) -> None:
        observed = np.array(list(scores.values()))
        n, hits = len(null), int(exceeds(null[:, 0], observed[0]).sum())
        pvalues = [monte_carlo_pvalue(*pair) for pair in zip(null.T, observed, strict=True)]
        interval = (pvalues[0], pvalues[0]) if self.exact_ else clopper_pearson(hits, n)
        self.stopped_early_, self._stop_after = hits == stop_after, stop_after
        if self.stopped_early_:
            pvalues = [hits / n]
            # The last permutation was bound to be an exceedance, so it is no evidence of a large p.
            interval = interval[0], clopper_pearson(hits - 1, n - 1)[1]
        adjusted = max_statistic_pvalues(null, observed).tolist() if len(scores) > 1 else pvalues
        self.n_permutations_, self.pvalue_interval_ = n, interval
        self.null_scores_by_metric_ = dict(zip(scores, null.T.copy(), strict=True))
        self.pvalues_ = dict(zip(scores, pvalues, strict=True))
        self.adjusted_pvalues_ = dict(zip(scores, adjusted, strict=True))
        self.null_scores_ = next(iter(self.null_scores_by_metric_.values()))
        self.scores_, self.score_, self.pvalue_ = scores, float(observed[0]), pvalues[0]

    def _fingerprints(self, analysis: Analysis, model: NullModel) -> dict[str, str]:
        cohort, exchange = analysis.cohort, model.exchange
        scorers = [(name, statistic.scorer) for name, statistic in analysis.statistics.items()]
        return {
            "X": fingerprint(cohort.X),
            "y": fingerprint(cohort.classes, cohort.row_labels),
            "groups": fingerprint(cohort.participants.codes, cohort.split and cohort.split.codes),
            "blocks": fingerprint(exchange.strata.codes, exchange.item, model.columns),
            "estimator": fingerprint(self.estimator),
            "fit parameters": fingerprint(analysis.fitter.stepwise.fit_params),
            "cv": fingerprint(analysis.design.cv),
            "scoring": fingerprint(scorers, self.pooling, self.selection, self._freezes),
        }

    def summary(self) -> Summary:
        """Return the result in plain words, without ids."""
        check_is_fitted(self)
        nested = self.nested_cv_.summary()
        facts = {"Null": f"No association: {self._null_words}", **self.nested_cv_._facts}
        if "best_score" in self.scores_:
            metric, folds = facts.pop("Metric"), facts.pop("Outer folds")
            facts["Nested score"] = f"{format_value(self.nested_cv_.score_)} ({metric})"
            facts["Its outer folds"] = folds
            facts["Tested statistic"] = describe_best_score(self.nested_cv_._estimator)
        facts["Score"] = format_value(self.score_)
        null = self.null_scores_
        facts["Null scores"] = (
            f"mean {null.mean():.4g}, 95th percentile {np.quantile(null, 0.95):.4g}"
        )
        how = "all but the observed" if self.exact_ else "random"
        how += ", stopped early" if self.stopped_early_ else ""
        facts["Permutations"] = f"{self.n_permutations_} ({how})"
        interval = f"Monte Carlo 95% interval {format_interval(self.pvalue_interval_)}"
        facts["p-value"] = (
            f"{format_value(self.pvalue_)} ({'exact' if self.exact_ else interval}; "
            f"smallest attainable {format_value(self.min_pvalue_)})"
        )
        if len(self.stuck_blocks_):
            facts["Blocks that cannot move"] = str(len(self.stuck_blocks_))
        if self.frozen_ is not None:
            facts |= self.frozen_.summary().facts
        tables = {}
        if len(self.scores_) > 1:
            tables["metrics"] = {
                "metric": list(self.scores_),
                "score": list(self.scores_.values()),
                "pvalue": list(self.pvalues_.values()),
                "adjusted_pvalue": list(self.adjusted_pvalues_.values()),
            }
        note = "A small p-value shows an association under this design, not its cause."
        if self.pvalue_ > USUAL_LEVEL:
            note = "A p-value above 0.05 does not show that there is no effect."
        return Summary("Selection-aware permutation test", facts, tables | nested.tables, (note,))

    def tables(self) -> dict[str, Table]:
        """Return the tables of ``nested_cv_``, "null" and, with several metrics, "metrics"."""
        tables = super().tables() | self.nested_cv_.tables()
        null = {"permutation": np.arange(self.n_permutations_), **self.null_scores_by_metric_}
        if self.frozen_ is not None:
            null["frozen"] = self.frozen_.null_scores
        return tables | {"null": null}
