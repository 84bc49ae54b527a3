"""An experiment in patches, each with its own network: every material or tile in every window of time."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, product

import numpy as np

from .._errors import InputError
from .._records import Array
from .._region import Part, Region
from .._region.parts import locate
from .._region.wedges import Wedge
from .axes import Axis
from .network import Order


@dataclass(frozen=True)
class Frame:
    """One experiment's scales and windows. A state is `level + spread * output`."""

    axes: tuple[Axis, ...]
    states: tuple[str, ...]
    centre: tuple[float, ...]
    spread: tuple[float, ...]
    cuts: tuple[float, ...] = ()  # where the last axis passes from one window to the next
    region: Region | None = None  # the part of the axes' box on which the states exist
    wedges: tuple[Wedge, ...] = ()  # each gives the network two more features
    parts: tuple[Part, ...] = ()  # the materials, if there are any
    lacking: tuple[tuple[str, ...], ...] = ()  # by state, the coordinates that it lacks, if any does
    # Without materials, where each other axis passes from tile to tile.
    splits: tuple[tuple[float, ...], ...] = ()
    linked: bool = True  # False where each patch has readings enough to stand alone
    positive: tuple[bool, ...] = ()  # by state, if any is: whether it is its spread times an exponential

    @cached_property
    def levels(self) -> Array:
        """Of the states, where the output is zero."""
        return np.where(self.positive or False, 0.0, self.centre)

    @cached_property
    def coordinates(self) -> tuple[str, ...]:
        return tuple(axis.name for axis in self.axes)

    @property
    def materials(self) -> int:
        return max(len(self.parts), 1)

    @cached_property
    def boxes(self) -> tuple[tuple[Axis, ...], ...]:
        """The axes of each material."""

        def within(axis: Axis, part: Part) -> Axis:
            low, high = np.clip(part.box.get(axis.name, (axis.low, axis.high)), axis.low, axis.high).tolist()
            if not low < high:
                raise InputError(f"The material '{part.name}' has no extent. Give its end along {axis.name}.")
            return replace(axis, low=low, high=high)

        return tuple(tuple(within(axis, part) for axis in self.axes) for part in self.parts or [Part()])

    @cached_property
    def tiles(self) -> tuple[tuple[Axis, ...], ...]:
        """The axes of each patch of one window. A part of a periodic axis is not periodic."""
        if not any(self.splits):
            return self.boxes
        ranges = [
            [
                replace(
                    axis,
                    low=a,
                    high=b,
                    periodic=False,
                    circle=(axis.low, axis.high) * (axis.periodic and self.linked),
                )
                for a, b in pairwise([axis.low, *own, axis.high])
            ]
            if own
            else [axis]
            for axis, own in zip(self.axes, (*self.splits, ()), strict=True)
        ]
        return tuple(product(*ranges))

    def stride(self, name: str) -> int:
        """From a patch to the next along that coordinate."""
        n = self.coordinates.index(name)
        return (
            len(self.tiles)
            if n == len(self.axes) - 1
            else math.prod(len(own) + 1 for own in self.splits[n + 1 :])
        )

    def next_to(self, patch: int, name: str) -> int:
        """The last tile of a periodic axis is followed by the first."""
        stride, cuts = (
            self.stride(name),
            (*self.splits, ())[self.coordinates.index(name)] if self.splits else (),
        )
        return (
            patch - len(cuts) * stride
            if cuts and patch // stride % (len(cuts) + 1) == len(cuts)
            else patch + stride
        )

    @cached_property
    def patches(self) -> tuple[tuple[Axis, ...], ...]:
        """Window by window, so that patches that touch lie near each other."""
        if not self.cuts:
            return self.tiles
        windows = pairwise([self.axes[-1].low, *self.cuts, self.axes[-1].high])
        return tuple((*rest, replace(last, low=a, high=b)) for a, b in windows for *rest, last in self.tiles)

    def region_of(self, material: int) -> Region | None:
        return self.parts[material].region if self.parts else self.region

    def order(self, by: tuple[str, ...]) -> Order:
        return tuple(by.count(name) for name in self.coordinates)

    def assign(self, points: Mapping[str, Array], count: int, by_place: bool = True) -> list[np.ndarray]:
        """For each patch, the points that lie in it. Unless `by_place`, all are the first material's."""
        along = points.get(self.coordinates[-1], np.zeros(count))
        patch = np.searchsorted(self.cuts, along, side="right") * len(self.tiles)
        for axis, own in zip(self.axes, self.splits, strict=False):
            if own:
                patch += np.searchsorted(own, axis.wrapped(points[axis.name]), side="right") * self.stride(
                    axis.name
                )
        if by_place and self.materials > 1:
            patch += locate(self.parts, points)
        order = np.argsort(patch, kind="stable")
        return np.split(order, np.searchsorted(patch[order], np.arange(1, len(self.patches))))


def feature_jet(
    axes: tuple[Axis, ...],
    orders: tuple[Order, ...],
    points: Mapping[str, Array],
    wedges: tuple[Wedge, ...] = (),
) -> Array:
    """The network's input and its derivatives: [order, feature, point]."""
    jet = np.zeros((len(orders), sum(axis.width for axis in axes), len(points[axes[0].name])))
    first = 0
    for index, axis in enumerate(axes):
        for k, order in enumerate(orders):
            if order[index] == sum(order):
                jet[k, first : first + axis.width] = axis.features(points[axis.name], order[index])
        first += axis.width
    named = [{axis.name: n for axis, n in zip(axes, order, strict=True)} for order in orders]
    return np.hstack([jet, *([wedge.features(points, order) for order in named] for wedge in wedges)])
