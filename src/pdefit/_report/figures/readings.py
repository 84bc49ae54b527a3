"""The readings against the fit, and what is left over."""

import re
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from ..._records import Array, Labels, Trace
from ..escaping import figure_label
from ..traces import Curves, along, residuals, shown, varying
from .canvas import (
    BLUE,
    GREY,
    ORANGE,
    PINK,
    Picture,
    choose_scale,
    evenly,
    heading,
    limits,
    named,
    panel,
    panels,
)

_MOST_PANELS = 12
_MOST_DOTS = 3000  # in one panel; more only overprint
_MOST_CELLS = 150


def sensor_figures(traces: Sequence[Trace], labels: Labels, curves: Curves) -> dict[str, Picture]:
    traces = [trace for trace in traces if trace.values.size]
    # A sensor with nothing to plot along would be one dot, so all such share a panel.
    still = [trace for trace in traces if not varying(trace)]
    groups = [[trace] for trace in traces if varying(trace)] + ([still] if still else [])
    if not groups:
        return {}
    figure, axes = panels(min(len(groups), _MOST_PANELS), "The readings and the fit, sensor by sensor")
    for ax, group in zip(axes, evenly(groups, _MOST_PANELS), strict=True):
        if coordinate := along(group[0]):
            _series(ax, group[0], coordinate, labels, curves)
        else:
            _parity(ax, group, labels)
        heading(ax, figure_label(_title(group[0], labels)) if len(group) == 1 else f"{len(group)} sensors")
    columns = axes[0].get_subplotspec().get_geometry()[1]  # type: ignore[union-attr]
    for ax, below in zip(axes, axes[columns:], strict=False):
        if ax.get_xlabel() == below.get_xlabel():  # it would read as part of the next title
            ax.set_xlabel("")
    for n, ax in reversed(list(enumerate(axes))):
        if n % columns and ax.get_ylabel() == axes[n - 1].get_ylabel():
            ax.set_ylabel("")
    keys = {key: mark for ax in axes for mark, key in zip(*ax.get_legend_handles_labels(), strict=True)}
    figure.legend(
        keys.values(),
        keys,
        loc="outside lower center",
        ncols=3 if len(keys) > 4 else 4,
        frameon=False,
        markerscale=1.5,
    )
    if len(groups) > _MOST_PANELS:
        figure.suptitle(f"{_MOST_PANELS} of {len(traces):,} sensors", x=0.005, ha="left", fontsize=11)
    return {"sensors": figure}


def _title(trace: Trace, labels: Labels) -> str:
    """A header's own unit is left out, since the readings may have been converted."""
    return (
        re.sub(r"\s*[(\[][^()\[\]=]*[^\d()\[\]=][)\]]", "", trace.name)
        if labels.unit(trace.reads)
        else trace.name
    )


def _series(ax: Axes, trace: Trace, coordinate: str, labels: Labels, curves: Curves) -> None:
    rows = shown(trace, _MOST_DOTS)
    points = trace.points[coordinate][rows]
    _dots(ax, [trace], [rows], points, trace.values[rows])
    ax.plot(*curves(trace) or (points, trace.fitted[rows]), color=BLUE, lw=1.3, label="fit")
    ax.set(xlabel=named(labels, coordinate), ylabel=named(labels, trace.reads, _quantity(trace, labels)))
    choose_scale(ax, "x", points)
    if trace.relative:
        choose_scale(ax, "y", trace.values)


def _quantity(trace: Trace, labels: Labels) -> str:
    """Without its position, which the panel's title gives."""
    name = re.sub(r"\([^()]*=[^()]*\)", "", trace.reads)
    return labels.titles.get(name, name)


def _parity(ax: Axes, traces: Sequence[Trace], labels: Labels) -> None:
    rows = _rows(traces)
    fitted = _joined([trace.fitted for trace in traces], rows)
    values = _joined([trace.values for trace in traces], rows)
    _dots(ax, traces, rows, fitted, values)
    ends = limits(values[~_joined([trace.spikes for trace in traces], rows)])
    ax.plot(ends, ends, color=BLUE, lw=1, label="fit")
    ax.set(xlabel=named(labels, traces[0].reads, "fit"), ylabel=named(labels, traces[0].reads, "reading"))


def _rows(traces: Sequence[Trace]) -> list[np.ndarray]:
    return [shown(trace, max(10, _MOST_DOTS // len(traces))) for trace in traces]


def _joined(arrays: Sequence[np.ndarray], rows: Sequence[np.ndarray]) -> np.ndarray:
    return np.concatenate([array[chosen] for array, chosen in zip(arrays, rows, strict=True)])


def _dots(ax: Axes, traces: Sequence[Trace], rows: Sequence[np.ndarray], x: Array, y: Array) -> None:
    spikes = _joined([trace.spikes for trace in traces], rows)
    held_out = _joined([trace.held_out for trace in traces], rows) & ~spikes
    size = 9 if x.size < 40 else 6 if x.size < 200 else 3
    # A glitch of 9999 would flatten all the other readings, so it is drawn at the edge.
    low, high = limits(y[~spikes]) if not spikes.all() else limits(y)
    drawn = np.clip(y, low - (high - low) / 2, high + (high - low) / 2)
    for chosen, label, colour, marker in (
        (~(spikes | held_out), "reading", GREY, "."),
        (held_out, "held out", ORANGE, "."),
        (spikes & (y == drawn), "set aside", PINK, "X"),
        (y > drawn, "set aside, far above", PINK, "^"),
        (y < drawn, "set aside, far below", PINK, "v"),
    ):
        if chosen.any():
            width = size if marker == "." else 6
            ax.plot(x[chosen], drawn[chosen], marker, ms=width, mew=0, c=colour, label=label, rasterized=True)


def residual_figures(traces: Sequence[Trace], labels: Labels) -> dict[str, Picture]:
    traces = [trace for trace in traces if np.isfinite(residuals(trace)).any()]
    if not traces:
        return {}
    figure, ax = panel("The residuals, in standard deviations of the noise")
    coordinates = {along(trace) for trace in traces}
    if len(traces) > 3 and len(coordinates) == 1 and (coordinate := coordinates.pop()):
        _residual_map(figure, ax, traces, coordinate, labels)
    else:
        _residual_dots(ax, traces, labels)
    heading(ax, "Residuals / noise")
    return {"residuals": figure, "residual-histogram": _histogram(traces)}


def _residual_map(
    figure: Picture, ax: Axes, traces: Sequence[Trace], coordinate: str, labels: Labels
) -> None:
    """A row for each sensor, so that a stripe shows which one disagrees, and when."""
    places = np.unique(np.concatenate([trace.points[coordinate] for trace in traces]))
    cells = min(_MOST_CELLS, places.size, max(trace.values.size for trace in traces))
    between = np.concatenate([places[:1], (places[1:] + places[:-1]) / 2, places[-1:]])
    edges = np.array(evenly(between.tolist(), cells + 1))
    means = np.full((len(traces), cells), np.nan)
    for row, trace in zip(means, traces, strict=True):
        misses = residuals(trace)
        kept = np.isfinite(misses) & ~trace.spikes
        points = trace.points[coordinate][kept]
        counts = np.histogram(points, edges)[0]
        np.divide(np.histogram(points, edges, weights=misses[kept])[0], counts, out=row, where=counts > 0)
    reach = max(1.0, float(np.percentile(np.abs(np.nan_to_num(means)), 99.5)))
    rows = np.arange(len(traces) + 1) - 0.5
    figure.colorbar(
        ax.pcolormesh(edges, rows, means, cmap="RdBu_r", vmin=-reach, vmax=reach, rasterized=True)
    )
    labelled = evenly(range(len(traces)), 11)
    ax.set_yticks(labelled, [figure_label(traces[n].name, 18) for n in labelled], fontsize=8)
    ax.set_xlabel(named(labels, coordinate))
    choose_scale(ax, "x", edges)


def _residual_dots(ax: Axes, traces: Sequence[Trace], labels: Labels) -> None:
    shared = [name for name in varying(traces[0]) if all(name in trace.points for trace in traces)]
    rows = _rows(traces)
    x = _joined([trace.points[shared[-1]] if shared else trace.fitted for trace in traces], rows)
    _dots(ax, traces, rows, x, _joined([residuals(trace) for trace in traces], rows))
    ax.axhspan(-1.96, 1.96, color=BLUE, alpha=0.1, lw=0)
    ax.axhline(0, color=BLUE, lw=1)
    ax.set_xlabel(named(labels, shared[-1]) if shared else "fit")
    choose_scale(ax, "x", x)


def _histogram(traces: Sequence[Trace]) -> Picture:
    misses = np.concatenate([residuals(trace)[~trace.spikes] for trace in traces])
    misses = misses[np.isfinite(misses)]
    figure, ax = panel("The distribution of the residuals, beside a normal distribution")
    reach = max(4.0, float(np.percentile(np.abs(misses), 99.5))) if misses.size else 4.0
    counts, edges = np.histogram(misses, int(np.clip(np.sqrt(misses.size), 11, 61)), (-reach, reach))
    ax.stairs(counts, edges, fill=True, color=GREY, alpha=0.6)
    z = np.linspace(-4, 4, 200)
    expected = misses.size * (edges[1] - edges[0]) * np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    ax.plot(z, expected, color=BLUE, label="normal")
    ax.set(xlabel="residual / noise", ylabel="readings")
    ax.legend(frameon=False, fontsize=9)
    heading(ax, "Distribution of the residuals")
    return figure
