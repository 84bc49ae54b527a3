"""The look that all figures share."""

import io
import math
import warnings
from collections.abc import Sequence
from typing import Literal, TypeVar

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from ..._records import Array, Labels
from ..._units import pretty
from ..escaping import figure_label
from ..grids import spans_decades

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PINK, GREY = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#7b8591"
COLOURS = "viridis"
PANEL = (5.0, 3.5)  # inches; one panel stays legible on a phone
_DPI = 150
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")

Item = TypeVar("Item")


class Picture(Figure):
    """A figure that a notebook shows even though pyplot does not know of it."""

    def encoded(self, format: str = "png") -> bytes:
        buffer = io.BytesIO()
        with warnings.catch_warnings():
            # A name in a script that the font lacks is drawn as boxes; the tables still give it.
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
            if format == "png":  # `savefig` would draw it twice
                FigureCanvasAgg(self).print_png(buffer)
            else:
                self.savefig(buffer, format=format, dpi=_DPI)
        return buffer.getvalue()

    def _repr_png_(self) -> bytes:
        return self.encoded()


def blank(
    size: tuple[float, float], description: str, layout: Literal["constrained"] | None = "constrained"
) -> Picture:
    """The description is the figure's label, and its alternative text on the page."""
    figure = Picture(figsize=size, dpi=_DPI, layout=layout)
    figure.set_label(description)
    return figure


def panels(count: int, description: str, columns: int = 3) -> tuple[Picture, list[Axes]]:
    columns = min(count, 2 if count == 4 and columns == 3 else columns)
    rows = math.ceil(count / columns)
    size = PANEL if count == 1 else (2 * PANEL[0], 0.4 + rows * (2.9 if rows == 1 else 2.1))
    figure = blank(size, description)
    axes = [figure.add_subplot(rows, columns, n + 1) for n in range(count)]
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
        ax.tick_params(labelsize=9, color=GREY)
        ax.locator_params(nbins=5)
        ax.ticklabel_format(useOffset=False)  # an axis of "+1" and 0.0002 is misread as zero
    return figure, axes


def panel(description: str) -> tuple[Picture, Axes]:
    figure, (ax,) = panels(1, description)
    return figure, ax


def named(labels: Labels, name: str, title: str | None = None) -> str:
    """For an axis: as the data call it, with its unit."""
    title, unit = figure_label(title or labels.titles.get(name, name)), pretty(labels.unit(name))
    return f"{title} ({figure_label(unit)})" if unit else title


def heading(ax: Axes, text: str) -> None:
    # Matplotlib puts a common factor such as 1e-7 at the top left, so a title stays in the middle.
    # Giving its height spares each drawing a search for one.
    ax.set_title(text, fontsize=11, y=1)


def choose_scale(ax: Axes, which: Literal["x", "y"], points: Array) -> None:
    """Logarithmic where the points crowd towards the low end of several decades."""
    # Setting even a linear scale would undo what `panels` chose for the ticks.
    if spans_decades(points.min(), points.max()) and np.median(points) < 0.1 * points.max():
        logarithmic(ax, which)


def logarithmic(ax: Axes, which: Literal["x", "y"]) -> None:
    """Marked at whole decades only, in plain text: mathtext and minor ticks cost more than all the rest."""
    ax.set(**{f"{which}scale": "log"})
    axis = ax.xaxis if which == "x" else ax.yaxis
    axis.set_major_locator(LogLocator(numticks=7))
    axis.set_major_formatter(_power_of_ten)
    axis.set_minor_locator(NullLocator())


def _power_of_ten(value: float, position: float) -> str:
    exponent = math.log10(value)
    whole = math.isclose(exponent, round(exponent), abs_tol=1e-9)
    return f"10{str(round(exponent)).translate(_RAISED)}" if whole else f"{value:.3g}"


def evenly(items: Sequence[Item], limit: int) -> list[Item]:
    return [items[n] for n in np.linspace(0, len(items) - 1, min(limit, len(items))).round().astype(int)]


def limits(values: Array) -> tuple[float, float]:
    """The range of the finite values, never so narrow that rounding errors would show as a pattern."""
    finite = values[np.isfinite(values)]
    if not finite.any():
        return -1.0, 1.0
    low, high = float(finite.min()), float(finite.max())
    margin = 0.05 * abs(high) if math.isclose(low, high) else 0.0
    return low - margin, high + margin
