"""The result of the participant bootstrap."""

from dataclasses import dataclass

import numpy as np

from .._core.checks import examples
from .._core.summary import Result, Summary, format_value, portable
from .._core.types import Array, Table

CONDITIONAL = (
    "Bootstrap intervals are conditional on the fitted models: they leave out the variation of "
    "training, tuning and thresholds, and so are too narrow to serve as tests."
)


@dataclass(frozen=True, repr=False, eq=False)
class MetricEstimates(Result):
    """The result of :func:`bootstrap_metrics`.

    Attributes
    ----------
    estimates : dict of str to float
        Each metric on the held-out predictions; NaN where undefined. Losses are positive.
    intervals : dict of str to (float, float)
        Percentile intervals over the resamples in which the metric is defined. A proportion of
        participants that is 0 or 1 in all of them gets its Clopper-Pearson interval.
    replicates : dict of str to ndarray of shape (n_resamples,)
        Each metric in each resample.
    classes : ndarray or None
        The labels; of two, the second is the positive one. None in regression.
    confusion : ndarray of shape (n_classes, n_classes) or None
        Counts by true (rows) and predicted class, averaged over repeats.
    thresholds : ndarray of shape (n_folds,) or None
        With two classes, the threshold on the positive class's score in each outer fold.
    threshold_rule : str or None
        Where the thresholds came from, in words.
    participants : dict of columns
        For each held-out participant: the label, the prediction, and the share of decisions that
        were right or the absolute error; all averaged over repeats.
    unit : {"participants", "rows"}
        What is scored. Participants are what is resampled.
    outputs : {"probabilities", "margins", "votes", "quantities"}
        What the rows' predictions were. Only probabilities have a Brier score and calibration.
    stratified : bool
        Whether each class kept its size in the resamples.
    n_resamples : int
    confidence_level : float
    seed : int
        The ``random_state`` that repeats the resamples.
    """

    estimates: dict[str, float]
    intervals: dict[str, tuple[float, float]]
    replicates: dict[str, Array]
    classes: Array | None
    confusion: Array | None
    thresholds: Array | None
    threshold_rule: str | None
    participants: Table
    unit: str
    outputs: str
    stratified: bool
    n_resamples: int
    confidence_level: float
    seed: int

    def summary(self) -> Summary:
        facts = {"Participants": str(len(self.participants["participant"]))}
        facts["Predictions"] = self.outputs
        if self.classes is not None and self.confusion is not None and len(self.classes) == 2:
            positives, total = self.confusion[1].sum(), self.confusion.sum()
            facts["Positive class"] = (
                f"{examples(self.classes[1:])}, prevalence {format_value(positives / total)}"
            )
            facts["Positives detected"] = f"{self.confusion[1, 1]:g} of {positives:g} {self.unit}"
            facts["Threshold"] = str(self.threshold_rule)
        facts["Intervals"] = (
            f"{100 * self.confidence_level:g}% percentile, from {self.n_resamples:,} resamples of "
            f"participants{' within classes' if self.stratified else ''}"
        )
        low, high = zip(*self.intervals.values(), strict=True)
        metrics: Table = {
            "metric": list(self.estimates),
            "estimate": list(self.estimates.values()),
            "low": list(low),
            "high": list(high),
        }
        notes = [f"{CONDITIONAL} For a p-value use SelectionAwarePermutationTest."]
        undefined = [int(np.isnan(values).sum()) for values in self.replicates.values()]
        if any(undefined):
            metrics["undefined"] = undefined
            notes.append("'undefined' counts the resamples that an interval leaves out.")
        if any(np.ptp(values) == 0 for values in self.replicates.values()):
            notes.append(
                "Some metrics were the same in every resample. Proportions among them have exact "
                "binomial intervals; any interval without width says nothing about precision."
            )
        tables = {"metrics": metrics}
        if self.classes is not None and self.confusion is not None:
            names = [f"predicted {label}" for label in self.classes]
            columns = dict(zip(names, self.confusion.T, strict=True))
            tables["confusion"] = {"true": self.classes.tolist(), **columns}
        return Summary(f"Held-out metrics of {self.unit}", facts, tables, tuple(notes))

    def tables(self) -> dict[str, Table]:
        return portable({**super().tables(), "participants": self.participants})
