"""Light replicas of common steps."""

from typing import Any

from ..kernel import Shape, StandIn


def stand_in(step: Any, shape: Shape) -> StandIn | None:
    """A faster replica of ``step``, or None if there is none for its type."""
    return None
