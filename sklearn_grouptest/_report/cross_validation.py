"""The account of a grouped nested cross-validation."""

from collections import Counter

import numpy as np

from .._core.checks import examples
from .._core.setting_text import describe_params, describe_setting, tell_apart
from .._core.summary import format_value
from .._core.types import Array, Table
from .._engine.description import describe_scorer
from .._nested_cv import GroupedNestedCV
from . import protocol
from .account import Account, account, attributes

_POOLING = {
    "raw": "computed on the held-out predictions of all folds together",
    "rank": "computed on the held-out predictions, ranked within each fold and then pooled",
    "fold_mean": "computed within each fold and averaged over the folds",
}
_NEW_PEOPLE = (
    "Cross-validation speaks of new participants like these. It does not replace validation on "
    "another cohort, and cannot see steps that were fitted on all rows before it began."
)
# With fewer, a fold's score is close to being one person's result.
_SMALLEST_SHOWN_FOLD = 3


@account.register
def cross_validation(nested: GroupedNestedCV) -> Account:
    estimator, sizes = nested._estimator, nested._participants.sizes
    concerns = protocol.leakage_concerns(estimator, int(sizes.sum()), nested._fit_param_names)
    tuning, inner = protocol.tuning(estimator), protocol.other_inner_splits(estimator)
    data, design, metric = _data(nested), _design(nested), _metric(nested)
    refitted = "The estimator was fitted anew on the training participants of each fold."
    if protocol.parts_of_kind(estimator, "FrozenEstimator") or concerns:
        refitted = "The estimator was run on the training participants of each fold."
    found = Account(
        methods=[data, design, refitted, *tuning, *inner, *map(_statement, concerns), metric],
        limits=[_NEW_PEOPLE],
        concerns=[("integrity", concern) for concern in concerns],
        facts={"Estimator": describe_setting(estimator), "Engine": _engine(nested)},
        values=attributes(nested, "score_", "scores_", "pooling_")
        | {"n_participants": len(sizes), "n_rows": sizes.sum(), "n_folds": len(nested.folds_)},
        ids=nested.participants_.tolist(),
        classes=list(getattr(nested, "classes_", ())),
    )
    if nested._fit_param_names:
        found.facts["Fit parameters"] = ", ".join(nested._fit_param_names)
    if nested.split_group_scores_ is not None:
        found.ids += nested.split_group_scores_["split_group"].tolist()
    if not hasattr(nested, "classes_"):
        found.withheld += ("label",)
    if _folds_single_out(nested):
        found.tables = {"folds": None, "choices": _choices(nested)}
        found.withheld += ("fold", "repeat")

    unit = "participants" if nested.split_group_scores_ is None else "split_groups (such as sites)"
    found.answers = {
        "claim": f"The folds support a claim about new {unit} like these.",
        "unit": data,
        "splits": design,
        "classes": _composition(nested),
        "integrity": "Every outer fold was checked to have no participant on both sides.",
        "preprocessing": f"{refitted} Its steps are listed with the result.",
        "selection": _inside(nested, "SelectorMixin"),
        "tuning": " ".join(tuning) or "The estimator holds no search.",
        "threshold": _inside(nested, "CalibratedClassifierCV", "TunedThresholdClassifierCV"),
        "assessment": "The cross-validated score uses only predictions for held-out participants.",
        "metrics": metric + _positive_class(nested),
        "reproducibility": "A failed fit stops the run, unless a search has a numeric error_score.",
    }
    return found


def _statement(concern: str) -> str:
    """The fact in a warning, without its remedy."""
    return concern.partition(". ")[0] + "."


def _class_counts(nested: GroupedNestedCV, among: Array) -> list[int]:
    assert nested.participant_labels_ is not None
    counts = Counter(nested.participant_labels_[among].tolist())
    return [counts[label] for label in nested.classes_.tolist()]


def _data(nested: GroupedNestedCV) -> str:
    sizes = nested._participants.sizes
    if not hasattr(nested, "classes_"):
        labels = "The target was continuous."
    elif nested.participant_labels_ is None:
        labels = f"The label, of {len(nested.classes_)} classes, varied within participants."
    else:
        counts = zip(_class_counts(nested, sizes > 0), nested.classes_, strict=True)
        classes = ", ".join(f"{count} of class {examples([label])}" for count, label in counts)
        labels = f"Each participant had one label ({classes})."
    return (
        f"The data were {sizes.sum():,} rows from {len(sizes)} participants "
        f"({_span(sizes)} rows each). {labels}"
    )


def _span(counts: Array) -> str:
    low, high = counts.min(), counts.max()
    return str(low) if low == high else f"{low} to {high}"


def _design(nested: GroupedNestedCV) -> str:
    design, sites = nested._design, nested.split_group_scores_
    per_repeat = design.n_folds // design.n_repeats
    folds = f"{per_repeat} outer folds" if per_repeat > 1 else "one hold-out split"
    if design.n_repeats > 1:
        folds = f"{design.n_repeats} repeats of {folds}"
    held = "participants"
    if sites is not None:
        held = f"groups of participants ({len(sites['split_group'])} split_groups)"
    text = (
        f"Performance was estimated in {folds}, holding out whole {held} "
        f"({protocol.describe_cv(design.cv)})."
    )
    tested = (np.atleast_2d(nested.participant_folds_) >= 0).any(axis=0)
    if not tested.all():
        text += f" Only {tested.sum()} of the participants were ever held out."
    return text


def _metric(nested: GroupedNestedCV) -> str:
    design = nested._design
    how = _POOLING[nested.pooling_]
    if design.n_folds == design.n_repeats:
        how = "computed on the held-out predictions"
    repeats = ", and averaged over the repeats" if design.n_repeats > 1 else ""
    return (
        f"The metric was {describe_scorer(nested._scorer)}, {how}{repeats}; it came to "
        f"{format_value(nested.score_)}."
    )


def _positive_class(nested: GroupedNestedCV) -> str:
    classes = getattr(nested, "classes_", np.empty(0))
    if len(classes) != 2:
        return ""
    return f" The positive class was {examples([classes[nested._scorer.positive_index(classes)]])}."


def _held_out(nested: GroupedNestedCV) -> list[Array]:
    return [np.unique(nested._participants.codes[test]) for _, test in nested.folds_]


def _composition(nested: GroupedNestedCV) -> str:
    if not hasattr(nested, "classes_"):
        return "The target is continuous, so there are no classes."
    if nested.participant_labels_ is None:
        return ""
    counts = np.array([_class_counts(nested, held) for held in _held_out(nested)])
    spans = zip(map(_span, counts.T), nested.classes_, strict=True)
    text = ", ".join(f"{span} of class {examples([label])}" for span, label in spans)
    lacking = int((counts == 0).any(axis=1).sum())
    return f"Participants held out in a fold: {text}. Folds that lack a class: {lacking}."


def _inside(nested: GroupedNestedCV, *kinds: str) -> str:
    names = protocol.parts_of_kind(nested._estimator, *kinds)
    return names and f"Inside the estimator, and so fitted within each training set: {names}."


def _engine(nested: GroupedNestedCV) -> str:
    paths = Counter(path.path for path in nested.engine_.paths)
    return ", ".join(f"{path} ({count} of {paths.total()})" for path, count in paths.items())


def _folds_single_out(nested: GroupedNestedCV) -> bool:
    """Whether folds stand for individuals; leave-out splitters even take them in id order."""
    in_id_order = type(nested._design.cv).__name__.startswith("Leave")
    if in_id_order and nested.split_group_scores_ is None:
        return True
    return min(map(len, _held_out(nested))) < _SMALLEST_SHOWN_FOLD


def _choices(nested: GroupedNestedCV) -> Table | None:
    # Sorted, since the order of the folds may be that of the participants.
    chosen = sorted(filter(None, nested.fold_params_), key=repr)
    wins = Counter(tell_apart([describe_params(params) for params in chosen], chosen))
    return {"candidate": list(wins), "folds": list(wins.values())} if wins else None
