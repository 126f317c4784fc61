"""Participant ids that travel in a pandas index, where no ``groups`` argument can reach."""

from typing import Any

LEVEL_NAMES = ("participant", "participant_id", "subject", "subject_id", "groups")


def ids_from_index(level: str | None, *inputs: Any) -> Any:
    """The index level named ``level`` (by default one of LEVEL_NAMES), or None.

    An index with any other name could number the rows, so it is never guessed to hold ids.
    """
    for data in inputs:
        if hasattr(data, "iloc"):
            wanted = LEVEL_NAMES if level is None else (level,)
            found = [name for name in data.index.names if name in wanted]
            if len(found) == 1:
                return data.index.get_level_values(found[0])
    return None
