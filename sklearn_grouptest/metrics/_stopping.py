"""How a scorer stops a scikit-learn search."""

import traceback


class _NotAScore:
    """Stops a scikit-learn search with a message."""

    def __init__(self, message: str):
        self.message = message

    def __repr__(self) -> str:
        return f"no score. {self.message}"

    def __float__(self) -> float:
        raise ValueError(self.message)


def stop_search(error: Exception) -> _NotAScore:
    """A search swallows a scorer's error and picks candidate 0, but stops at a non-number."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(None))
    if any(module.startswith("sklearn.model_selection") for module in modules):
        return _NotAScore(str(error))
    raise error
