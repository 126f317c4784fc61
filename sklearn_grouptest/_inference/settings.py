"""Reading an analysis from the estimators that define one."""

from typing import Any

from sklearn.utils.validation import check_is_fitted

from .._nested_cv import ANALYSIS_PARAMETERS, GroupedNestedCV
from .permutation import SelectionAwarePermutationTest

ANALYSES = (GroupedNestedCV, SelectionAwarePermutationTest)


def fitted_analysis(fitted: Any, name: str) -> GroupedNestedCV:
    """The nested cross-validation of the observed labels."""
    if not isinstance(fitted, ANALYSES):
        raise ValueError(
            f"{name} must be a fitted GroupedNestedCV or SelectionAwarePermutationTest, not a "
            f"{type(fitted).__name__}. Use GroupedNestedCV(estimator).fit(X, y, groups=groups)."
        )
    check_is_fitted(fitted)
    return fitted if isinstance(fitted, GroupedNestedCV) else fitted.nested_cv_


def analysis_settings(estimator: Any, **overrides: Any) -> dict[str, Any]:
    """The parameters of an analysis, or the defaults around a plain estimator.

    Overrides that are None are left out.
    """
    template = estimator if isinstance(estimator, ANALYSES) else GroupedNestedCV(estimator)
    settings = {name: getattr(template, name) for name in (*ANALYSIS_PARAMETERS, "random_state")}
    return settings | {name: value for name, value in overrides.items() if value is not None}
