"""The horizontal axis of pictures that have a column for each participant."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .._core.types import Array
from ._display import as_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def label_participants(ax: Axes, participants: Array, show_ids: bool) -> None:
    """Pictures get shared, so they name nobody unless asked to."""
    names = [as_text(name) for name in participants] if show_ids else []
    ax.set_xticks(np.arange(len(names)), names, rotation=90, fontsize="x-small")
    ax.set_xlabel(f"{len(participants):,} participants")
