"""Warning and error classes."""

__all__ = ["AnalysisError", "DesignWarning", "LeakageWarning"]


class DesignWarning(UserWarning):
    """The design limits what the analysis can show, as a class with few participants does."""


class LeakageWarning(UserWarning):
    """An inner split may put one participant on both sides."""


class AnalysisError(ValueError, TypeError):
    """A fit failed or a score was not finite, so the run gives no number.

    It stands in for the estimator's own error, its ``__cause__``, which may be of either kind.
    """
