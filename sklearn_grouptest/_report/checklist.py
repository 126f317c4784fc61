"""The reporting checklist, after Table 35 of the validation guide."""

from collections.abc import Sequence

from .account import Account
from .parts import ChecklistItem

#: topic: (its name, what a run can answer, what only the author can)
TOPICS = {
    "claim": ("Target claim", "", "Say to whom or what the result is meant to carry over."),
    "unit": (
        "Independent unit",
        "Give the numbers of rows and of participants, and the rows of each.",
        "Name any level above the participant, such as families or sites.",
    ),
    "splits": ("Split design", "Give the folds, repeats and seed, and what was held out.", ""),
    "classes": ("Class composition", "Count each class in each partition.", ""),
    "integrity": (
        "Group integrity",
        "Confirm that no participant was on both sides of a split.",
        "Name the identifier, and say how you know that nobody has two.",
    ),
    "preprocessing": (
        "Preprocessing",
        "Say where imputation, scaling and the like were fitted.",
        "Say whether anything was fitted on all rows before the features were passed in.",
    ),
    "selection": (
        "Feature selection",
        "",
        "Say how the candidate features were arrived at, and whether labels played a part.",
    ),
    "tuning": (
        "Hyperparameter selection",
        "Give the candidates, inner folds, metric and rule for ties.",
        "Say whether other models or grids were tried on these data.",
    ),
    "threshold": (
        "Threshold and calibration",
        "",
        "Say which data informed any threshold or calibration that was set by hand.",
    ),
    "assessment": (
        "Final assessment",
        "",
        "Say how often held-out results were looked at, and what was changed afterwards.",
    ),
    "metrics": (
        "Metrics",
        "Name the positive class and how scores were pooled, and give confusion counts.",
        "Say which metric was chosen in advance; give confusion counts if none are here.",
    ),
    "uncertainty": (
        "Uncertainty",
        "Give an interval for the score, its method and the unit that was resampled.",
        "",
    ),
    "comparison": (
        "Statistical comparison",
        "Name any test, with its pairing or the unit that was permuted.",
        "Say how many tests were run in all.",
    ),
    "reproducibility": (
        "Reproducibility",
        "",
        "Archive the code, the folds and the held-out predictions, and say where they are.",
    ),
}
_RECORDED = "Software versions, and the seeds of whatever is random, are given with each result."


def checklist(accounts: Sequence[tuple[str, Account]]) -> list[ChecklistItem]:
    """Fill in what the accounts know. Each comes with the prefix of its sentences."""
    items = []
    for number, (topic, (name, of_run, of_author)) in enumerate(TOPICS.items(), start=1):
        known = [
            prefix + found.answers[topic] for prefix, found in accounts if found.answers.get(topic)
        ]
        concerns = [
            prefix + text
            for prefix, found in accounts
            for about, text in found.concerns
            if about == topic
        ]
        if topic == "reproducibility":
            known.insert(0, _RECORDED)
        asked = of_author if known else f"{of_run} {of_author}".strip()
        known, concerns = (list(dict.fromkeys(texts)) for texts in (known, concerns))
        items.append(ChecklistItem(number, name, known, concerns, asked))
    return items
