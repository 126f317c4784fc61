"""What the estimators that run an analysis have in common."""

from collections.abc import Callable
from typing import Any

from sklearn.base import BaseEstimator, MetaEstimatorMixin

from .summary import Summary, portable
from .types import Table


class AnalysisEstimator(MetaEstimatorMixin, BaseEstimator):
    """Once fitted, prints and shows in a notebook as its summary; ``repr`` is scikit-learn's."""

    __metadata_request__fit = {"groups": True}  # noqa: RUF012

    def summary(self) -> Summary:
        """Return the result in plain words, without ids."""
        raise NotImplementedError

    def tables(self) -> dict[str, Table]:
        """Return every table by name, as columns that pandas and polars take directly."""
        return portable(self.summary().tables)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "score_")

    def _forget(self) -> None:
        """Drop an earlier fit, so that a run that fails leaves no number behind."""
        for name in [name for name in vars(self) if name.endswith("_") and name[0] != "_"]:
            delattr(self, name)

    def __str__(self) -> str:
        return str(self.summary()) if self.__sklearn_is_fitted__() else repr(self)

    @property
    def _repr_html_(self) -> Callable[[], str]:
        return self.summary()._repr_html_ if self.__sklearn_is_fitted__() else super()._repr_html_

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, str]:
        if not self.__sklearn_is_fitted__():
            return super()._repr_mimebundle_(**kwargs)
        return {"text/plain": str(self), "text/html": self._repr_html_()}
