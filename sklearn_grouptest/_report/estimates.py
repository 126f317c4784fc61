"""The accounts of intervals, comparisons, stability, power, adjustment and matching."""

import math

from .._core.summary import format_interval, format_value
from .._inference.comparison import Comparison
from .._inference.estimates import CONDITIONAL, MetricEstimates
from .._inference.frozen import FrozenNull
from .._inference.matching import Matching
from .._inference.multiplicity import AdjustedPValues
from .._inference.power import Power
from .._inference.stability import Stability
from .account import Account, account, attributes, percent
from .permutation_tests import NOT_ABSENCE


@account.register
def _bootstrap(result: MetricEstimates) -> Account:
    intervals = (
        f"{percent(result.confidence_level)} percentile intervals for the metrics of {result.unit} "
        f"came from {result.n_resamples:,} bootstrap resamples of participants"
        f"{' within classes' if result.stratified else ''}. Nothing was refitted, so they are "
        "conditional on the predictions."
    )
    found = Account(
        methods=[intervals],
        limits=[CONDITIONAL],
        answers={"uncertainty": intervals},
        values=attributes(result, "estimates", "intervals", "confidence_level", "n_resamples"),
        # The error and the prediction together would give the target away.
        withheld=("label", "absolute_error") if result.classes is None else (),
        ids=list(result.participants["participant"]),
        classes=[] if result.classes is None else result.classes.tolist(),
    )
    if result.threshold_rule is not None:
        found.answers["threshold"] = f"The decision threshold was {result.threshold_rule}."
        found.methods.append(found.answers["threshold"])
    if result.confusion is not None:
        found.answers["metrics"] = (
            f"Confusion counts of {result.unit} are given with the intervals."
        )
    return found


@account.register
def _comparison(result: Comparison) -> Account:
    level = percent(result.confidence_level)
    methods = [
        f"Two analyses, A and B, were compared by {result.scoring} on the same "
        f"{len(result.fold_scores_a)} folds. A minus B was {format_value(result.difference)} "
        f"({level} interval {format_interval(result.interval)}, from {len(result.replicates):,} "
        "paired bootstrap resamples of participants, conditional on the fits and so no test)."
    ]
    if not math.isnan(result.pvalue):
        methods.append(
            "A two-sided t-test of the folds' differences, with Nadeau and Bengio's approximate "
            f"correction for shared training data, gave p = {format_value(result.pvalue)}."
        )
    return Account(
        methods=methods,
        limits=[CONDITIONAL, NOT_ABSENCE],
        answers={"comparison": " ".join(methods)},
        values=attributes(
            result,
            *("score_a", "score_b", "difference", "interval", "confidence_level"),
            *("fold_difference", "corrected_interval", "statistic", "df", "pvalue"),
        ),
    )


@account.register
def _stability(result: Stability) -> Account:
    spread = format_interval((result.quantiles[0.05], result.quantiles[0.95]))
    text = (
        f"The analysis was repeated under {len(result.scores)} seeds, which gave "
        f"{result.n_distinct} distinct partitions; {result.scoring} had a median of "
        f"{format_value(result.median)} and a 5th to 95th percentile range of {spread}. This "
        "describes the draw of the folds and is not a confidence interval."
    )
    return Account(
        methods=[text],
        answers={"reproducibility": text},
        values=attributes(result, "median", "range", "n_distinct", "scores", "seeds"),
    )


@account.register
def _power(result: Power) -> Account:
    text = (
        f"The power of the permutation test at level {result.alpha:g}, with up to "
        f"{result.n_permutations} permutations, was estimated from {result.rejected.shape[2]} "
        "simulated cohorts for each size and effect."
    )
    return Account(
        methods=[text],
        limits=["Simulated power holds only as far as the simulation resembles the study."],
        values=attributes(result, "n_participants", "effects", "power", "intervals", "alpha"),
    )


@account.register
def _adjusted(result: AdjustedPValues) -> Account:
    text = (
        f"{len(result)} p-values were adjusted by Holm's method; {result.rejected.sum()} of them "
        f"remained significant at a family-wise level of {result.alpha:g}."
    )
    return Account(
        methods=[text],
        limits=["Holm's adjustment covers only the tests that were given to it."],
        answers={"comparison": text},
        values=attributes(result, "pvalues", "adjusted", "alpha"),
    )


@account.register
def _matching(result: Matching) -> Account:
    text = (
        f"Participants of the two classes were matched one to one on "
        f"{', '.join(result.balance['covariate'])}, for the least total distance. This gave "
        f"{len(result.pairs)} pairs and left out {len(result.unmatched)} participants."
    )
    return Account(
        methods=[text],
        limits=["Matching balances only the covariates that it was given."],
        values={"n_pairs": len(result.pairs), "n_unmatched": len(result.unmatched)},
        withheld=("distance",),
        ids=[*result.pairs.ravel().tolist(), *result.unmatched.tolist()],
        classes=result.classes.tolist(),
    )


@account.register
def _frozen(result: FrozenNull) -> Account:
    return Account(
        limits=["The p-value of a frozen winner is a diagnostic. It is too small on average."],
        values=attributes(result, "shift", "shift_interval", "upper_tail_shift"),
    )
