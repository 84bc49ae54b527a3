"""How the estimates were reached, and how they lean on each other."""

import itertools
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ..._records import Array, Outcome
from ..escaping import figure_label
from .canvas import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PINK,
    Picture,
    choose_scale,
    heading,
    logarithmic,
    named,
    panel,
    panels,
)

_MOST_UNKNOWNS = 12


def history_figures(outcome: Outcome) -> dict[str, Picture]:
    figures = {}
    losses = {name: series for name, series in outcome.history.losses.items() if (series > 0).any()}
    if losses:
        figures["loss"], ax = panel("The loss by component, step by step")
        for (name, series), colour in zip(losses.items(), itertools.cycle([BLUE, GREEN, PINK, ORANGE, GREY])):
            style = "--" if "held" in name else "-"
            _steps(ax, np.where(series > 0, series, np.nan), color=colour, ls=style, label=figure_label(name))
        logarithmic(ax, "y")
        low, high = np.log10(ax.get_ylim())
        if high - low < 2:  # or it could fall between two marks
            ax.set_ylim(10 ** np.floor(low), 10 ** np.ceil(high))
        ax.set_ylabel("mean square, scaled")
        ax.legend(frameon=False, fontsize=9)
        heading(ax, "Loss")
    paths = [item for item in outcome.history.params.items() if np.isfinite(item[1]).any()][:_MOST_UNKNOWNS]
    if paths:
        figures["unknowns"], axes = panels(len(paths), "The unknowns, step by step")
        for ax, (name, series) in zip(axes, paths, strict=True):
            if (estimate := outcome.params.get(name)) and estimate.interval:
                ax.axhline(estimate.value, color=GREY, lw=0.8, ls=":")
            _steps(ax, series, color=BLUE)
            choose_scale(ax, "y", series[np.isfinite(series)])
            heading(ax, named(outcome.labels, name))
    return figures


def _steps(ax: Axes, series: Array, **style: str) -> None:
    steps = np.flatnonzero(np.isfinite(series))
    ax.plot(steps, series[steps], marker="." if steps.size < 3 else "", **style)  # type: ignore[arg-type]
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    ax.set_xlabel("step")


def correlation_figures(correlations: Mapping[str, Mapping[str, float]]) -> dict[str, Picture]:
    names = list(correlations)
    if len(names) < 2:
        return {}
    matrix = np.array([[correlations[a].get(b, 1.0 if a == b else np.nan) for b in names] for a in names])
    figure, ax = panel("Correlations between the unknowns")
    figure.colorbar(ax.imshow(matrix, cmap="RdBu_r", vmin=-1, vmax=1), ticks=[-1, 0, 1])
    labels = [figure_label(name, 14) for name in names]
    size = min(9, 160 / len(names))
    ax.set_xticks(range(len(names)), labels, rotation=90 if len(names) > 3 else 0, fontsize=size)
    ax.set_yticks(range(len(names)), labels, fontsize=size)
    if len(names) <= 6:
        for (row, column), value in np.ndenumerate(matrix):
            colour = "white" if abs(value) > 0.6 else "black"
            ax.text(column, row, f"{value:.2f}", ha="center", va="center", color=colour, fontsize=9)
    heading(ax, "Correlations")
    return {"correlations": figure}
