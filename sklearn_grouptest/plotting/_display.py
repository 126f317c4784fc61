"""What all displays share: the axes, the colours and the handling of text."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's palette without its yellow, which is faint on white. Series differ in marker or
# dash as well, so that they also survive printing in grey.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
BLUE, VERMILLION = COLOURS[:2]
GREY, PALE_GREY = "#707070", "#D9D9D9"
_MARKERS = "os^DvPX*"
_DASHES = ("-", "--", "-.", ":")


class Display:
    """Base of displays. Declare subclasses with ``@dataclass(eq=False, repr=False)``."""

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw the picture, and set ``ax_`` and ``figure_``.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. By default a new figure.

        Returns
        -------
        self
        """
        self.ax_ = _new_axes() if ax is None else ax
        self.figure_ = self.ax_.figure
        self._draw(self.ax_)
        return self

    def _draw(self, ax: Axes) -> None:
        raise NotImplementedError

    @classmethod
    def _check(cls, result: Any, *kinds: type) -> None:
        if not isinstance(result, kinds):
            names = " or ".join(kind.__name__ for kind in kinds)
            raise ValueError(f"{cls.__name__} draws a {names}, not a {type(result).__name__}.")
        if isinstance(result, BaseEstimator):
            check_is_fitted(result)


def _new_axes() -> Axes:
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError(
            'Plots need Matplotlib. In the sklearn_grouptest checkout, run: pip install ".[plot]"'
        ) from error
    return pyplot.subplots(layout="constrained")[1]


def colour(series: int) -> str:
    return COLOURS[series % len(COLOURS)]


def marker(series: int) -> str:
    return _MARKERS[series % len(_MARKERS)]


def dash(series: int) -> str:
    return _DASHES[series % len(_DASHES)]


def as_text(label: Any) -> str:
    """A user's label, which Matplotlib would read as a formula if it held two dollar signs.

    Escaping, unlike ``parse_math=False``, still holds when the user rebuilds the legend.
    """
    from matplotlib import rcParams

    return str(label).replace("$", r"\$") if rcParams["text.parse_math"] else str(label)


def legend_above(ax: Axes, n_columns: int = 2, **options: Any) -> None:
    """For pictures whose data may lie anywhere in the axes."""
    options |= {"bbox_to_anchor": (0.5, 1), "borderaxespad": 0.2, "frameon": False}
    ax.legend(loc="lower center", ncols=n_columns, fontsize="small", **options)
