"""From the user's design to the labellings of the null."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import PredefinedSplit

from .._core.checks import check_aligned, check_choice, encode, examples
from .._core.cohort import Cohort, nesting
from .._core.index import Index
from .._core.types import Array
from .._engine.analysis import Analysis
from .._engine.design import presence
from .._schemes.permutations import Exchange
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


def null_model(analysis: Analysis, permute: str, blocks: Any, sessions: Any) -> NullModel:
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
        model, remedy = _between_participants(analysis, permute, blocks)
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


def _between_participants(analysis: Analysis, permute: str, blocks: Any) -> tuple[NullModel, str]:
    cohort = analysis.cohort
    participants = cohort.participants
    if not cohort.one_label_each:
        varying = participants.ids[participants.varying(cohort.row_labels)]
        raise ValueError(
            f"The label varies within the participants {examples(varying)}. Give each one label, "
            "or move whole sessions within participants with permute='sessions' and sessions=."
        )
    # People of one site or family are not exchangeable with those of another.
    given = cohort.split if blocks is None else nesting(blocks, "blocks", participants)
    name = "split_groups" if blocks is None else "blocks"
    if given is None and permute == "blocks":
        raise ValueError("permute='blocks' needs fit(..., blocks=), such as each row's family.")
    homes = Index(np.zeros(1), np.zeros(len(participants), dtype=np.intp))
    if given is not None:
        homes = Index(given.ids, given.codes[participants.first_rows])
    sides = _fixed_sides(analysis)
    if permute == "blocks":
        exchange = Exchange.of_items(cohort.labels, homes, sides)
        words = f"whole {name} of equal size exchange their labels"
        remedy = "It needs blocks of the same size with different labels."
    else:
        exchange = Exchange.of_units(cohort.labels, np.column_stack([homes.codes, sides]))
        words = "labels are exchanged between participants"
        words += "" if given is None else f" within each of {len(given)} {name}"
        remedy = "Use coarser blocks=, or exchange whole blocks with permute='blocks'."
    if sides.any():
        words += ", on the same side of the fixed splits"
        remedy += " Give cv as a splitter, not as fixed splits, so that labels can cross folds."
    movable = np.bincount(homes.codes, ~exchange.stuck_units) > 0
    columns = np.arange(len(participants))
    return NullModel(exchange, participants.ids, columns, words, homes.ids[~movable]), remedy


def _fixed_sides(analysis: Analysis) -> Array:
    """(n_participants, ...) where fixed splits put each participant; zeros for a splitter.

    Fixed splits cannot be rebuilt, and were perhaps stratified on the true labels. Exchanging
    labels only among those whom they treat alike is valid either way.
    """
    cohort, cv = analysis.cohort, analysis.design.cv
    if isinstance(cv, list | PredefinedSplit):
        folds = analysis.design.folds(cohort, cohort.labels[None])
        train, test = (presence(side, cohort.participants) for side in (folds.train, folds.test))
        leaves_one_out = (test.sum(axis=1) == 1).all() and test.any(axis=0).all()
        if not leaves_one_out:
            return (train + 2 * test).T
    return np.zeros((len(cohort.participants), 1), dtype=np.intp)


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
