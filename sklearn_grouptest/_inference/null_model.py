"""From the user's design to the labellings of the null."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import LeavePGroupsOut, StratifiedGroupKFold

from .._core.checks import check_aligned, check_choice, check_one_label_each, encode, examples
from .._core.cohort import Cohort, nesting
from .._core.index import Index
from .._core.seeds import stream
from .._core.types import Array
from .._engine.analysis import Analysis
from .._engine.design import presence
from .._engine.failure import Failure
from .._engine.inner_splits import inner_splitter, is_shuffled
from .._engine.splitting import all_rows, split_sets
from .._schemes.permutations import Exchange
from .._splitters import ParticipantSplitter
from ..exceptions import DesignWarning

PERMUTE = ("participants", "blocks", "sessions")


@dataclass(frozen=True, eq=False)
class NullModel:
    exchange: Exchange
    #: The id of each column of a labelling: participants, or (participant, session) pairs.
    ids: Array
    #: The column of each of the cohort's units.
    columns: Array
    #: The null hypothesis in plain words.
    words: str
    #: The blocks (under "sessions", the participants) in which nothing can move.
    stuck: Array


def null_model(
    analysis: Analysis, selection: str, permute: str, blocks: Any, sessions: Any
) -> NullModel:
    """Refuses a design in which nothing can move, and warns of blocks in which nothing can."""
    check_choice("permute", permute, PERMUTE)
    cohort = analysis.cohort
    check_aligned(X=cohort.X, y=cohort.series, blocks=blocks, sessions=sessions)
    if (permute == "sessions") != (sessions is not None):
        raise ValueError(
            "permute='sessions' and fit(..., sessions=) go together. Give the session or recording "
            "of each row: windows of one session are alike, so they must move as one."
        )
    if permute == "sessions":
        if blocks is not None:
            raise ValueError(
                "With permute='sessions' each participant is a block. Leave out blocks."
            )
        model, remedy = _within_participants(cohort, sessions), "Use permute='participants'."
    else:
        model, remedy = _between_participants(analysis, selection, permute, blocks)
    if model.exchange.n_labellings == 1:
        raise ValueError(f"No label can move when {model.words}, so there is no test. {remedy}")
    if len(model.stuck):
        unit = "participants" if permute == "sessions" else "blocks"
        warnings.warn(
            f"No label can move in {len(model.stuck)} of the {unit}: {examples(model.stuck)}. "
            "They keep their labels in every permutation and add no evidence.",
            DesignWarning,
            stacklevel=3,
        )
    return model


def _between_participants(
    analysis: Analysis, selection: str, permute: str, blocks: Any
) -> tuple[NullModel, str]:
    cohort = analysis.cohort
    participants = cohort.participants
    check_one_label_each(
        participants,
        cohort.row_labels,
        "Give each one label, or move whole sessions within participants with permute='sessions' "
        "and sessions=.",
    )
    # People of one site or family are not exchangeable with those of another.
    named = {} if blocks is None else {"blocks": nesting(blocks, "blocks", participants)}
    named |= {"split_groups": cohort.split} if cohort.split else {}
    levels = [Index(one.ids, one.codes[participants.first_rows]) for one in named.values()]
    homes = levels[0] if levels else Index(np.zeros(1), np.zeros(len(participants), dtype=np.intp))
    sides = _fixed_sides(analysis, selection)
    if permute == "blocks":
        if not levels:
            raise ValueError("permute='blocks' needs fit(..., blocks=), such as each row's family.")
        # Families stay within their sites, but not within split_groups that are the families.
        sites = [one.codes for one in levels[1:] if len(one) < len(homes)]
        exchange = Exchange.of_items(cohort.labels, homes, np.column_stack([*sites, sides]))
        words = f"whole {next(iter(named))} of equal size exchange their labels"
        words += " within split_groups" if sites else ""
        remedy = "It needs blocks of the same size with different labels."
    else:
        strata = np.column_stack([*(one.codes for one in levels), sides])
        exchange = Exchange.of_units(cohort.labels, strata)
        within = " and ".join(f"each of {len(one)} {name}" for name, one in named.items())
        words = "labels are exchanged between participants" + (within and f" within {within}")
        remedy = "Use coarser blocks=, or exchange whole blocks with permute='blocks'."
    if sides.any():
        words += ", on the same side of the fixed splits"
        remedy += " A cv that stratifies or shuffles, such as an integer, lets labels cross folds."
    movable = np.bincount(homes.codes, ~exchange.stuck_units) > 0
    columns = np.arange(len(participants))
    return NullModel(exchange, participants.ids, columns, words, homes.ids[~movable]), remedy


def _fixed_sides(analysis: Analysis, selection: str) -> Array:
    """(n_participants, ...) where fixed splits put each participant; zeros for other splits.

    A list of splits may have been stratified on the true labels. So is an unshuffled GroupKFold,
    by accident, when ids run through one class and then the other. Permutations would then get
    worse folds than the observed labels, unless labels move only among those treated alike.
    """
    cohort, cv, inner = analysis.cohort, analysis.design.cv, None
    if selection == "best_score":
        inner = analysis.fitter.stepwise.groups
        cv = inner_splitter(getattr(analysis.estimator, "cv", None), inner)
    free = np.zeros((len(cohort.participants), 1), dtype=np.intp)
    if is_shuffled(cv) or isinstance(
        cv, ParticipantSplitter | StratifiedGroupKFold | LeavePGroupsOut
    ):
        return free
    # These labellings do not depend on who has which label.
    ordered = np.sort(cohort.labels)
    trials = np.vstack([ordered, *(stream(0, "trials", t).permutation(ordered) for t in range(3))])
    try:
        folds, owners = split_sets(cv, cohort, trials, all_rows(cohort, len(trials)), inner)
    except Failure:  # the run itself reports this, with its place
        return free
    sides = presence(folds.train, cohort.participants) + 2 * presence(
        folds.test, cohort.participants
    )
    first, *others = (sides[owners == trial] for trial in range(len(trials)))
    held = presence(folds.test, cohort.split or cohort.participants)
    leaves_one_out = (held.sum(axis=1) == 1).all() and held.any(axis=0).all()
    follows_labels = not all(np.array_equal(first, other) for other in others)
    return free if leaves_one_out or follows_labels else first.T


def _within_participants(cohort: Cohort, sessions: Any) -> NullModel:
    participants, names = cohort.participants, encode(sessions, "sessions")
    # Session names may repeat across participants.
    pairs = Index(*np.unique(participants.codes * len(names) + names.codes, return_inverse=True))
    owners, session = np.divmod(pairs.ids, len(names))
    spelled = zip(participants.ids[owners].tolist(), names.ids[session].tolist(), strict=True)
    ids = np.fromiter(spelled, dtype=object, count=len(pairs))
    varying = pairs.varying(cohort.row_labels)
    if len(varying):
        raise ValueError(
            f"The label varies within the (participant, session) pairs {examples(ids[varying])}. "
            "Cut the sessions where the label changes, so that each has one label to exchange."
        )
    exchange = Exchange.of_units(cohort.row_labels[pairs.first_rows], owners)
    stuck = participants.ids[np.unique(owners[exchange.stuck_units])]
    words = "whole sessions exchange their labels within each participant"
    return NullModel(exchange, ids, pairs.codes[cohort.units.first_rows], words, stuck)
