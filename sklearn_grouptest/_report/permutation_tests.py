"""The accounts of the two permutation tests."""

from .._core.setting_text import describe_setting
from .._core.summary import format_interval, format_value
from .._inference.identity import IdentityConfoundingTest
from .._inference.permutation import SelectionAwarePermutationTest
from . import protocol
from .account import Account, account, attributes
from .cross_validation import cross_validation
from .parts import NullDistribution, plain

NOT_ABSENCE = "A test that does not reject is no evidence that the effect is absent."
_NOT_CAUSE = (
    "A small permutation p-value shows an association between features and label under this "
    "design. It does not show a cause, rule out confounding, or measure clinical usefulness."
)
_OUTCOME = ("score_", "pvalue_", "pvalue_interval_", "n_permutations_", "exact_")


@account.register
def _selection_aware(test: SelectionAwarePermutationTest) -> Account:
    found = cross_validation(test.nested_cv_)
    statistic = "that score"
    if "best_score" in test.scores_:
        statistic = (
            f"not that score but the search's best inner score on all participants "
            f"({format_value(test.score_)}), which is an optimistic estimate of performance"
        )
        found.concerns.append(
            (
                "tuning",
                "The tested score is the search's best_score_, which overstates performance. "
                f"Give the nested score, {format_value(test.nested_cv_.score_)}, as the estimate.",
            )
        )
    null = f"Under the null hypothesis, {test._null_words}."
    found.methods += [
        f"The statistic of the permutation test was {statistic}.",
        null,
        "The analysis, any tuning included, was run again for each labelling.",
        _permutations(test),
    ]
    if len(test.stuck_blocks_):
        unit = "blocks" if test.sessions_ is None else "participants"
        found.methods.append(f"No label could move in {len(test.stuck_blocks_)} of the {unit}.")
    if len(test.scores_) > 1:
        found.methods.append(
            f"That p-value is unadjusted. {len(test.scores_)} metrics were tested on the same "
            "permutations; adjusted by the largest standardised score of each, it is "
            f"{format_value(next(iter(test.adjusted_pvalues_.values())))}."
        )
    if test.min_pvalue_ > 0.05:
        smallest = format_value(test.min_pvalue_)
        found.concerns.append(("comparison", f"The test could give no p-value below {smallest}."))
    found.limits += [_NOT_CAUSE, NOT_ABSENCE]
    found.answers["comparison"] = f"Permutation test against chance. {null}"
    found.values |= {"nested_score": test.nested_cv_.score_} | attributes(
        test, *_OUTCOME, "min_pvalue_", "stopped_early_", "scores_", "pvalues_", "adjusted_pvalues_"
    )
    frozen = [] if test.frozen_ is None else plain(test.frozen_.null_scores)
    for name, scores in test.null_scores_by_metric_.items():
        found.nulls.append(NullDistribution(name, test.scores_[name], plain(scores), frozen))
        frozen = []  # it follows the first metric
    found.ids += test.stuck_blocks_.tolist()
    return found


def _permutations(test: SelectionAwarePermutationTest) -> str:
    n, pvalue = test.n_permutations_, format_value(test.pvalue_)
    smallest = f"smallest attainable {format_value(test.min_pvalue_)}"
    if test.exact_:
        return (
            f"All {n + 1:,} distinct labellings were enumerated, the observed one included, so "
            f"p = {pvalue} is exact ({smallest})."
        )
    outcome = (
        f"p = {pvalue} (95% Monte Carlo interval {format_interval(test.pvalue_interval_)}; "
        f"{smallest})."
    )
    if test.stopped_early_:
        return (
            f"Random permutations stopped early, after {n:,} of at most "
            f"{round(1 / test.min_pvalue_) - 1:,}, when {test._stop_after} had reached the "
            f"observed score; Besag and Clifford's sequential test gives {outcome}"
        )
    rule = ""
    if test._stop_after is not None:
        rule = f", under a rule to stop at {test._stop_after} exceedances that was not met"
    return (
        f"There were {n:,} random permutations{rule}. Counting ties and the observed labelling as "
        f"exceedances, {outcome}"
    )


@account.register
def _identity(test: IdentityConfoundingTest) -> Account:
    within = " of the same block" if test._blocked else ""
    n, n_shuffles = test.n_permutations_, len(test.identity_null_scores_)
    labellings = f"all {n + 1:,} labellings" if test.exact_ else f"{n:,} random permutations"
    found = Account(
        methods=[
            f"To examine identity confounding, the rows of {len(test.participants_)} "
            f"participants were divided, within each, between training ({len(test.train_rows_):,} "
            f"rows) and testing, and any inner splits were of rows too. The "
            f"{test._facts['Metric']} was {format_value(test.score_)}.",
            f"With labels exchanged between participants{within} ({labellings}), its median was "
            f"{format_value(test.identity_score_)}, which gives p = {format_value(test.pvalue_)} "
            "for learning the outcome beyond identity.",
        ],
        limits=["A record-wise score is no estimate for new participants.", NOT_ABSENCE],
        facts={"Estimator": describe_setting(test._estimator)},
        values=attributes(test, *_OUTCOME, "identity_score_", "identity_pvalue_"),
        nulls=[NullDistribution("record-wise score", test.score_, plain(test.null_scores_), [])],
        ids=test.participants_.tolist(),
        classes=list(set(test.permuted_labels_[0].tolist())),
    )
    if frozen := protocol.parts_of_kind(test._estimator, "FrozenEstimator"):
        found.concerns.append(("integrity", f"{frozen} was fitted beforehand, and not refitted."))
    if n_shuffles:
        found.methods.append(
            f"{n_shuffles} shuffles of the rows among participants with the same label gave "
            f"p = {format_value(test.identity_pvalue_)} for identity confounding."
        )
        statistic, scores = test.identity_statistic_, plain(test.identity_null_scores_)
        found.nulls.append(
            NullDistribution("median score under permuted labels", statistic, scores, [])
        )
    return found
