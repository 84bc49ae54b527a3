"""Solutions and unknown functions: curves, maps and slices, by their number of arguments."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, QuadMesh

from ..._records import Array, Band, Field, Labels, Mask, Outcome, Trace
from ..._region import Region
from ..._units import pretty
from ..escaping import figure_label
from ..grids import Domain, coordinates_of, grid, region_for, region_of, spans_decades, true_aspect
from ..wording import state_name
from .canvas import (
    BLUE,
    COLOURS,
    GREY,
    PANEL,
    Picture,
    blank,
    choose_scale,
    evenly,
    heading,
    limits,
    named,
    panel,
    panels,
)
from .materials import Materials, mark_materials, materials_at
from .parts import painted, skin

MOST_EXPERIMENTS = 6
_SLICES = 4


def field_figures(outcome: Outcome) -> dict[str, Picture]:
    figures, labels = {}, outcome.labels
    for experiment, field in evenly(list(outcome.solutions.items()), MOST_EXPERIMENTS):
        region = region_of(field)
        domain = {**(field.domain if region else _lively(field)), **_by_decades(field, outcome.traces)}
        at = _points(domain, region)
        for axes in dict.fromkeys(filter(None, coordinates_of(field).values())):
            whole = len(axes) == len(field.domain)
            own = at if whole else _points({name: domain[name] for name in axes}, None)
            bands = field.bands(**own) if len(own) == 1 and outcome.kind == "fit" else {}
            joints = materials_at(field, own) if whole else None
            for state, values in field.values(**own).items():
                if coordinates_of(field)[state] == axes:
                    name, shape = state_name(state, experiment), region if whole else None
                    figures[f"field-{name}"] = _picture(
                        name, labels, own, values, bands.get(state), None, shape, joints=joints
                    )
                    if len(own) == 2 and "t" in own and _has_surface(domain, values):
                        figures[f"surface-{name}"] = _surface(name, labels, own, values)
        if region and len(region.coordinates) == 3:
            figures |= _parts(experiment, field, region, labels)
    return figures


def _place(labels: Labels, name: str, value: float) -> str:
    return f"{name} = {value:.4g} {pretty(labels.unit(name))}".rstrip()


def _parts(experiment: str, field: Field, region: Region, labels: Labels) -> dict[str, Picture]:
    triangles = skin(region)
    last = {name: high for name, (_, high) in field.domain.items() if name not in region.coordinates}
    when = "".join(f", {_place(labels, name, value)}" for name, value in last.items())
    found = field.values(**dict(zip(region.coordinates, triangles.mean(axis=1).T, strict=True)), **last)
    fields = [state for state, own in coordinates_of(field).items() if set(region.coordinates) <= set(own)]
    shown = {state_name(state, experiment): found[state] for state in fields}
    return {
        f"part-{name}": painted(name, when, labels, region, triangles, own) for name, own in shown.items()
    }


def function_figures(outcome: Outcome) -> dict[str, Picture]:
    figures, labels = {}, outcome.labels
    for name, function in outcome.functions.items():
        region = region_for(function, outcome.solutions)
        at = _points(function.domain, region)
        (band,) = function.bands(**at).values()
        informed = function.informed(**at)
        if region:
            outside = ~region.contains(at)
            band, informed = Band(*(np.where(outside, np.nan, part) for part in band)), informed | outside
        has_band = function.identifiable and bool(np.isfinite(band.high - band.low).any())
        figures[f"function-{name}"] = _picture(
            name, labels, at, band.value, band if has_band else None, informed, region
        )
        if has_band and len(at) > 1:
            half_width = (band.high - band.low) / 2
            figures[f"band-{name}"] = _picture(
                name, labels, at, half_width, None, informed, region, f"± on {name} (95%)"
            )
    return figures


def _lively(field: Field) -> Domain:
    """The domain, less a far field in which nothing happens."""
    domain = dict(field.domain)
    name = next(iter(domain))
    while name != "t" and len(domain) <= 2:
        at = grid(domain, dict.fromkeys(domain, 41), linear=domain)
        rows = [
            np.moveaxis(own, int(np.argmax(np.shape(at[name]))), 0) for own in field.values(**at).values()
        ]
        if not all(np.abs(own[10:] - own[-1]).max() < 1e-3 * np.ptp(own, axis=0).max() for own in rows):
            break
        low, high = domain[name]
        domain[name] = low, (low + high) / 2
    return domain


def _by_decades(field: Field, traces: Sequence[Trace]) -> Domain:
    """Time from the first reading on, if the readings are spaced by decades. It is then drawn so too."""
    times = np.concatenate([[], *(trace.points.get("t", []) for trace in traces)])
    times, (start, end) = times[times > 0], field.domain.get("t", (np.nan, np.nan))
    crowded = start == 0 and times.size and np.median(times) < 0.1 * end
    return {"t": (times.min(), end)} if crowded and spans_decades(times.min(), end) else {}


def _points(domain: Domain, region: Region | None) -> dict[str, Array]:
    """A line, a plane, or planes at a few values of the last coordinate."""
    names = list(domain)
    count = 100 if region else 50  # a region's outline cuts through the cells
    linear = region.coordinates if region else ()
    if len(names) <= 2:
        return grid(domain, dict.fromkeys(names, 400 if len(names) == 1 else 2 * count), linear)
    return grid(domain, {names[0]: count, names[1]: count, names[-1]: _SLICES}, linear)


def _picture(
    name: str,
    labels: Labels,
    at: Mapping[str, Array],
    values: Array,
    band: Band | None,
    informed: Mask | None,
    region: Region | None,
    band_title: str | None = None,
    joints: Materials | None = None,
) -> Picture:
    colours = "magma_r" if band_title else COLOURS
    description = f"{band_title or name} over {', '.join(at)}"
    if len(at) == 1:
        figure, ax = panel(description)
        _curve(ax, at, values, band, informed)
        ax.set(xlabel=named(labels, next(iter(at))), ylabel=named(labels, name))
        mark_materials(ax, at, joints)
        return figure
    low, high = limits(values)
    style = {"cmap": colours, "vmin": low, "vmax": high}
    if len(at) == 2:
        figure, axes = panels(1, description)
        mesh = _map(axes[0], at, values, informed, style, labels)
        mark_materials(axes[0], at, joints)
    else:
        figure, axes = panels(_SLICES, description, columns=_SLICES)
        *others, last = list(at)[2:]
        for n, ax in enumerate(axes):
            mesh = _map(ax, at, values[..., n], None if informed is None else informed[..., n], style, labels)
            heading(ax, figure_label(_place(labels, last, at[last].flat[n])))
            mark_materials(ax, at, joints and joints._replace(numbers=joints.numbers[..., n]), named=False)
            ax.label_outer()
            if region and ax.get_xscale() == "linear":
                ax.locator_params(axis="x", nbins=2)
        if others:
            figure.suptitle(
                ", ".join(figure_label(_place(labels, other, float(at[other]))) for other in others)
            )
    if region and set(region.coordinates) == set(list(at)[:2]):
        outline = region.facets[..., [region.coordinates.index(name) for name in list(at)[:2]]]
        for ax in axes:
            ax.add_collection(
                LineCollection(list(outline), color="k", lw=1.2, capstyle="round", clip_on=False)
            )
    figure.colorbar(mesh, ax=axes, label=named(labels, name, band_title))
    if informed is not None and not informed.all():
        figure.supxlabel("Hatched: the data say nothing here.", fontsize=9)
    return figure


def _curve(
    ax: Axes, at: Mapping[str, Array], values: Array, band: Band | None, informed: Mask | None
) -> None:
    (points,) = at.values()
    ax.plot(points, values, color=BLUE)
    if band is not None:
        ax.fill_between(points, band.low, band.high, color=BLUE, alpha=0.25, lw=0, label="95% band")
    if informed is not None and not informed.all():
        shade: dict[str, Any] = {"color": GREY, "alpha": 0.2, "lw": 0, "label": "the data say nothing"}
        ax.fill_between(points, 0, 1, where=(~informed).tolist(), transform=ax.get_xaxis_transform(), **shade)
        if band is not None and informed.any():
            # Where only the prior holds, the band can be wide enough to flatten all the rest.
            low, high = limits(np.concatenate([values, band.low[informed], band.high[informed]]))
            ax.set_ylim(low - 0.2 * (high - low), high + 0.2 * (high - low))
    if ax.get_legend_handles_labels()[0]:
        ax.legend(frameon=False, fontsize=9)
    choose_scale(ax, "x", points)
    ax.set(xlim=(points[0], points[-1]))


def _map(
    ax: Axes,
    at: Mapping[str, Array],
    values: Array,
    informed: Mask | None,
    style: Mapping[str, Any],
    labels: Labels,
) -> QuadMesh:
    (across, x), (up, y) = ((name, points.ravel()) for name, points in list(at.items())[:2])
    mesh = ax.pcolormesh(x, y, values.T, shading="gouraud", rasterized=True, **style)
    if informed is not None and not informed.all():
        ax.contourf(x, y, 1.0 - informed.T, [0.5, 1.5], colors=[(1, 1, 1, 0.55)], hatches=["//"])
    ax.set(xlabel=named(labels, across), ylabel=named(labels, up))
    choose_scale(ax, "x", x)
    choose_scale(ax, "y", y)
    ax.set_box_aspect(true_aspect({across: (x[0], x[-1]), up: (y[0], y[-1])}))
    return mesh


def _has_surface(domain: Domain, values: Array) -> bool:
    """Matplotlib's 3-D axes draw neither gaps nor logarithmic scales well."""
    return bool(np.isfinite(values).all()) and not any(spans_decades(*ends) for ends in domain.values())


def _surface(name: str, labels: Labels, at: Mapping[str, Array], values: Array) -> Picture:
    figure = blank(PANEL, f"{name} as a surface over {', '.join(at)}", layout=None)
    ax: Any = figure.add_axes((0, 0.07, 0.96, 0.93), projection="3d")
    # With facets of unequal size, Matplotlib projects the uninitialised memory that pads them.
    kept = np.ix_(*(np.linspace(0, size - 1, min(size, 50)).round().astype(int) for size in values.shape))
    grids = (grid[kept] for grid in np.broadcast_arrays(*at.values(), values))
    ax.plot_surface(*grids, rstride=1, cstride=1, cmap=COLOURS, lw=0, antialiased=False)
    across, up = (named(labels, own) for own in at)
    ax.set(xlabel=across, ylabel=up, zlabel=named(labels, name))
    ax.tick_params(labelsize=8)
    ax.locator_params(nbins=4)
    ax.ticklabel_format(useOffset=False)
    return figure
