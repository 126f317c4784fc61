"""How much of a record-wise score comes from recognizing participants."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._core.checks import check_aligned, check_count, check_fraction, check_one_label_each
from .._core.cohort import Cohort, nesting
from .._core.estimator import AnalysisEstimator
from .._core.seeds import child_seed, root_seed, stream
from .._core.summary import Summary, format_interval, format_value
from .._core.types import Array, Seed, Table
from .._core.versions import software_versions
from .._core.workers import one_thread, warnings_counted
from .._engine.analysis import Batch
from .._engine.description import describe_cohort
from .._engine.prepare import plan, read_cohort
from .._engine.scoring import as_scorers
from .._schemes.permutations import Exchange
from .._schemes.records import as_records
from .._stats.pvalues import clopper_pearson, exceeds, monte_carlo_pvalue
from ..metrics._scorer import ParticipantScorer
from .null_model import NullModel
from .null_run import Labellings, Statistics, run_null
from .record_shuffles import shuffled_medians

_MAX_DEFAULT_SHUFFLES = 199


class IdentityConfoundingTest(AnalysisEstimator):
    """Test what a model learns when participants have records on both sides of the split.

    Labels are permuted between participants and the split stays record-wise, so that a model can
    still score by recognizing people but no longer by the outcome (Chaibub Neto et al., 2019).
    ``score_`` is not an estimate for new participants; :class:`GroupedNestedCV` gives that.

    Parameters
    ----------
    estimator : estimator
        Any estimator, pipeline or search. Its inner splits and scores are record-wise too.
    scoring : str or callable, default="roc_auc"
        One metric as :func:`participant_scorer` takes it, computed over the held-out records.
    pos_label : label, default=None
        The positive class; by default the last in sorted order.
    test_size : float, default=0.5
        The share of the records that is held out, at random. One split serves all fits.
    n_permutations : int, default=999
        Permutations of the participants' labels; all of them, if there are no more.
    n_shuffles : int, default=None
        For ``identity_pvalue_``: how often records are shuffled among participants of the same
        class. By default ``n_permutations``, up to 199. With 0 that test is left out.
    n_labellings : int, default=3
        For ``identity_pvalue_``: the permuted labellings whose median score is the statistic.
        Every number gives a valid test, at ``n_labellings * (n_shuffles + 1)`` fits.
    engine, n_jobs
        As in :class:`GroupedNestedCV`. They do not change the result.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the split, the permutations, and whatever in the estimator has no seed.

    Attributes
    ----------
    score_ : float
        The record-wise score under the true labels.
    pvalue_ : float
        Tests whether the outcome is learned beyond identity: ``score_`` against ``null_scores_``.
    pvalue_interval_ : (float, float)
        Its 95% Monte Carlo interval.
    null_scores_ : ndarray of shape (n_permutations,)
    permuted_labels_ : ndarray of shape (n_permutations, n_participants)
        Columns follow ``participants_``.
    identity_score_ : float
        The median of ``null_scores_``: what is scored under labels that mean nothing.
    identity_pvalue_ : float
        Tests whether records are exchangeable among participants of the same class:
        ``identity_statistic_`` against ``identity_null_scores_``. NaN if it was not computed.
    identity_statistic_ : float
        The median score of ``n_labellings`` permuted labellings: a quick ``identity_score_``.
    identity_null_scores_ : ndarray of shape (n_shuffles,)
        The same median, of the same labellings, after each shuffle of the records.
    participants_ : ndarray of shape (n_participants,)
    train_rows_, test_rows_ : ndarray
        The row positions of the split, in the order in which the estimator gets them.
    n_permutations_ : int
    exact_ : bool
        Whether every distinct labelling was used.
    seed_ : int
        The ``random_state`` that reproduces this fit.
    engine_ : EngineReport

    Examples
    --------
    >>> from sklearn.linear_model import RidgeClassifier
    >>> from sklearn_grouptest import IdentityConfoundingTest, datasets
    >>> X, y, groups = datasets.make_cohort(20, effect=0, random_state=0)
    >>> test = IdentityConfoundingTest(RidgeClassifier(), n_permutations=99, random_state=0)
    >>> test.fit(X, y, groups=groups).score_ > 0.8
    True
    >>> test.pvalue_ > 0.05, test.identity_pvalue_
    (True, 0.01)
    """

    def __init__(
        self,
        estimator: Any,
        *,
        scoring: Any = "roc_auc",
        pos_label: Any = None,
        test_size: float = 0.5,
        n_permutations: int = 999,
        n_shuffles: int | None = None,
        n_labellings: int = 3,
        engine: str = "auto",
        n_jobs: int | None = None,
        random_state: Seed = None,
    ):
        self.estimator = estimator
        self.scoring = scoring
        self.pos_label = pos_label
        self.test_size = test_size
        self.n_permutations = n_permutations
        self.n_shuffles = n_shuffles
        self.n_labellings = n_labellings
        self.engine = engine
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self, X: Any, y: Any, groups: Any = None, *, blocks: Any = None
    ) -> IdentityConfoundingTest:
        """Run both tests.

        Parameters
        ----------
        X : array-like of shape (n_rows, ...)
        y : array-like of shape (n_rows,)
            One label per participant, repeated on their rows.
        groups : array-like of shape (n_rows,)
            The participant of each row.
        blocks : array-like of shape (n_rows,), default=None
            The site or stratum of each row. Labels and records then move only within it.

        Returns
        -------
        self
        """
        self._forget()
        scorer = self._check_parameters()
        seed = root_seed(self.random_state)
        cohort = read_cohort(self.estimator, X, y, groups, None, scorer)
        check_aligned(X=cohort.X, y=cohort.series, blocks=blocks)
        people = cohort.participants
        homes = np.zeros(len(people), dtype=np.intp)
        if blocks is not None:
            homes = nesting(blocks, "blocks", people).codes[people.first_rows]
        exchange = _exchange(cohort, homes)

        # In the user's order a participant's rows are neighbours, which no shuffle's would be.
        order = stream(seed, "record order").permutation(cohort.n_rows)
        owners = people.codes[order]
        held = np.arange(cohort.n_rows) < round(self.test_size * cohort.n_rows)
        split = np.flatnonzero(~held), np.flatnonzero(held)
        labellings = Labellings(
            NullModel(exchange, people.ids, owners, "", np.empty(0)), seed, self.n_permutations
        )
        labellings.warn_if_coarse()
        records = as_records(cohort, order)
        with one_thread(), warnings_counted():
            analysis = plan(
                self.estimator,
                records,
                {scorer.name: scorer},
                seed=seed,
                cv=[split],
                engine=self.engine,
                n_jobs=self.n_jobs,
            )
            observed = analysis.scores(Batch(records.labels[None]))[0]
            null = run_null(Statistics([analysis], "nested"), labellings, observed, None, None)[
                :, 0
            ]
            alike = np.column_stack([records.labels, homes[owners], held])
            few = exchange.draw(child_seed(seed, "identity labellings"), 0, self.n_labellings)
            default = min(self.n_permutations, _MAX_DEFAULT_SHUFFLES)
            n_shuffles = default if self.n_shuffles is None else self.n_shuffles
            medians = shuffled_medians(analysis, few, owners, alike, n_shuffles, seed)

        self.participants_, self.seed_, self.engine_ = people.ids, seed, analysis.report
        self.train_rows_, self.test_rows_ = (order[side] for side in split)
        self.permuted_labels_ = labellings.spelled(len(null), cohort.classes)
        self.null_scores_, self.n_permutations_, self.exact_ = null, len(null), labellings.exact
        self.pvalue_ = monte_carlo_pvalue(null, observed[0])
        interval = clopper_pearson(int(exceeds(null, observed[0]).sum()), len(null))
        self.pvalue_interval_ = (self.pvalue_, self.pvalue_) if self.exact_ else interval
        self.identity_score_ = float(np.median(null))
        self.identity_statistic_, self.identity_null_scores_ = float(medians[0]), medians[1:]
        tested = len(medians) > 1
        self.identity_pvalue_ = monte_carlo_pvalue(medians[1:], medians[0]) if tested else np.nan
        self._facts = {
            "Participants": describe_cohort(cohort),
            "Metric": f"{scorer.name} of {held.sum():,} held-out records",
        }
        self._estimator, self._blocked = analysis.estimator, blocks is not None
        self._versions = software_versions()
        self.score_ = float(observed[0])
        return self

    def _check_parameters(self) -> ParticipantScorer:
        check_fraction("test_size", self.test_size)
        check_count("n_permutations", self.n_permutations)
        check_count("n_labellings", self.n_labellings)
        if self.n_shuffles is not None:
            check_count("n_shuffles", self.n_shuffles, 0)
        scorer, *others = as_scorers(self.scoring, None, "rows", self.pos_label).values()
        if others:
            raise ValueError("IdentityConfoundingTest follows one metric. Give only one.")
        return scorer

    def summary(self) -> Summary:
        """Return the result in plain words, without ids."""
        check_is_fitted(self)
        how = "exact" if self.exact_ else f"95% interval {format_interval(self.pvalue_interval_)}"
        facts = {
            **self._facts,
            "Record-wise score": format_value(self.score_),
            "With permuted labels": f"median {format_value(self.identity_score_)}",
            "Outcome beyond identity": (
                f"p = {format_value(self.pvalue_)} ({self.n_permutations_} permutations; {how})"
            ),
        }
        if len(self.identity_null_scores_):
            facts["With records shuffled too"] = (
                f"median {format_value(np.median(self.identity_null_scores_))}"
            )
            facts["Identity confounding"] = (
                f"p = {format_value(self.identity_pvalue_)} "
                f"({len(self.identity_null_scores_)} shuffles of records within classes)"
            )
        note = (
            "The record-wise score says nothing about new participants, whatever these p-values. "
            "Use GroupedNestedCV for that."
        )
        return Summary("Identity confounding test", facts, {}, (note,))

    def tables(self) -> dict[str, Table]:
        """Return the tables "null" and "identity_null"."""
        check_is_fitted(self)
        null, medians = self.null_scores_, self.identity_null_scores_
        return {
            "null": {"permutation": np.arange(len(null)), "score": null},
            "identity_null": {"shuffle": np.arange(len(medians)), "median_score": medians},
        }


def _exchange(cohort: Cohort, homes: Array) -> Exchange:
    people = cohort.participants
    check_one_label_each(people, cohort.row_labels, "This test permutes one label per participant.")
    if people.sizes.max() == 1:
        raise ValueError(
            "Every participant has a single record, so none can be on both sides of a split. "
            "Check that groups holds participant ids and not record ids."
        )
    exchange = Exchange.of_units(cohort.labels, homes)
    if exchange.n_labellings == 1:
        raise ValueError("No label can move within the blocks. Use coarser blocks.")
    return exchange
