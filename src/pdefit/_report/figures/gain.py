"""How much one more sensor would gain, by its position."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..._records import Array, Labels
from ..escaping import figure_label
from .canvas import BLUE, COLOURS, ORANGE, Picture, heading, named, panels

_GAIN = "error removed by one sensor (%)"


def gain_figure(
    grid: Mapping[str, Array],
    shares: Mapping[str, Array],
    sensors: Sequence[Mapping[str, Any]],
    labels: Labels,
) -> Picture:
    """A solid is seen along its last axis, with the best gain of each line of sight."""
    figure, axes = panels(len(shares), "The gain from one more sensor, by its position")
    across, *rest = grid
    for ax, (reads, share) in zip(axes, shares.items(), strict=True):
        chosen = [own for own in sensors if own.get("reads", reads) == reads]
        x, style = (
            [own[across] for own in chosen],
            dict[str, Any](c=ORANGE, mec="w", ms=8, label="chosen", clip_on=False),
        )
        if rest:
            flat = np.s_[:, :, 0] if share.ndim == 3 else np.s_[:, :]
            seen = np.fmax.reduce(share, axis=2) if share.ndim == 3 else share
            mesh = ax.pcolormesh(
                grid[across][flat], grid[rest[0]][flat], 100 * seen, cmap=COLOURS, rasterized=True
            )
            figure.colorbar(mesh, ax=ax, label=_GAIN)
            ax.plot(x, [own[rest[0]] for own in chosen], "o", **style)
        else:
            ax.plot(grid[across], 100 * share, color=BLUE)
            ax.plot(x, np.interp(x, grid[across], 100 * share), "o", **style)
            ax.set_ylim(bottom=0)
        ax.set(xlabel=named(labels, across), ylabel=named(labels, rest[0]) if rest else _GAIN)
        if len(shares) > 1:
            heading(ax, figure_label(reads))
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", frameon=False)
    return figure
