"""Trained networks, to evaluate anywhere in their domain."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from .._records import Array
from .._region import Region
from .._region.parts import pack_parts, unpack_parts
from .._region.wedges import Wedge
from .axes import Axis
from .network import Network, Order, closure, gradients, jets
from .windows import Frame, feature_jet

_BATCH = 1024  # points, whose layers still fit in a processor's cache


@dataclass(frozen=True)
class Trained:
    """One experiment's networks."""

    frame: Frame
    network: Network
    weights: Array  # [patch, weight]
    correction: Array  # [patch, weight], acting to first order
    # [patch, direction, weight]: corrections whose squared effects add up to the variance of the solution
    covariance_factor: Array

    @property
    def domain(self) -> dict[str, tuple[float, float]]:
        return {axis.name: (axis.low, axis.high) for axis in self.frame.axes}

    @property
    def names(self) -> tuple[str, ...]:
        return self.frame.states

    @property
    def periodic(self) -> tuple[str, ...]:
        return tuple(axis.name for axis in self.frame.axes if axis.periodic)

    @property
    def region(self) -> Region | None:
        return self.frame.region

    @property
    def directions(self) -> int:
        return self.covariance_factor.shape[1]

    def values(
        self, points: Mapping[str, Array], by: tuple[str, ...] = (), material: int | None = None
    ) -> Array:
        frame, orders = self.frame, closure([self.frame.order(by)])
        outputs = np.empty((len(frame.states), len(points[frame.coordinates[0]])))
        for patch, states, rows, features in self._batches(points, orders, material):
            jet = jets(self.network, orders, self.weights[patch], self.correction[patch], features)
            outputs[np.array(states)[:, None], rows] = jet[-1, states]
        return frame.levels[:, None] * (not by) + np.array(frame.spread)[:, None] * outputs

    def changes(
        self, points: Mapping[str, Array], by: tuple[str, ...] = (), material: int | None = None
    ) -> Array:
        frame, orders = self.frame, closure([self.frame.order(by)])
        found = np.empty((len(self.names), len(points[frame.coordinates[0]]), self.directions))
        for patch, states, rows, features in self._batches(points, orders, material):
            for state in states:
                mix = np.zeros((len(orders), len(self.names), len(rows)))
                mix[-1, state] = frame.spread[state]
                slopes = gradients(self.network, orders, self.weights[patch], features, mix)
                found[state, rows] = (self.covariance_factor[patch] @ slopes).T
        return found

    def _batches(
        self, points: Mapping[str, Array], orders: tuple[Order, ...], material: int | None
    ) -> Iterator[tuple[int, list[int], np.ndarray, Array]]:
        """A state is taken at the first material's low end of each coordinate that it lacks."""
        frame, count = self.frame, len(points[self.frame.coordinates[0]])
        lacking = frame.lacking or ((),) * len(frame.states)
        for absent in dict.fromkeys(lacking):
            states = [n for n, own in enumerate(lacking) if own == absent]
            at = {a.name: a.wrapped(points[a.name]) for a in frame.axes}
            at = {**at, **{a.name: np.full(count, a.low) for a in frame.boxes[0] if a.name in absent}}
            shift = 0 if absent else material or 0
            for patch, rows in enumerate(frame.assign(at, count, not absent and material is None), shift):
                for first in range(0, len(rows), _BATCH):
                    own = rows[first : first + _BATCH]
                    columns = {name: column[own] for name, column in at.items()}
                    yield patch, states, own, feature_jet(frame.patches[patch], orders, columns, frame.wedges)

    def pack(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        arrays = {"weights": self.weights, "correction": self.correction, "doubt": self.covariance_factor}
        parts, facets = pack_parts(self.frame.parts)
        meta = asdict(replace(self.frame, region=None, parts=())) | {
            "sizes": self.network.sizes,
            "parts": parts,
        }
        if region := self.region:
            meta["region"], arrays["facets"] = region.coordinates, region.facets
        return meta, arrays | facets

    @classmethod
    def unpack(cls, meta: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> "Trained":
        axes = tuple(
            Axis(**axis | {key: tuple(axis.get(key, ())) for key in ("waves", "circle")})
            for axis in meta["axes"]
        )
        states, centre, spread, cuts = (tuple(meta[key]) for key in ("states", "centre", "spread", "cuts"))
        parts, lacking = (
            unpack_parts(meta.get("parts", ()), arrays),
            tuple(map(tuple, meta.get("lacking", ()))),
        )
        frame = Frame(axes, states, centre, spread, cuts, parts=parts, lacking=lacking)
        splits, positive = tuple(map(tuple, meta.get("splits", ()))), tuple(meta.get("positive", ()))
        frame = replace(frame, splits=splits, positive=positive)
        if meta.get("region"):
            region = Region(tuple(meta["region"]), arrays["facets"])
            frame = replace(frame, region=region, wedges=tuple(Wedge(**wedge) for wedge in meta["wedges"]))
        return cls(
            frame,
            Network(tuple(meta["sizes"]), positive),
            arrays["weights"],
            arrays["correction"],
            arrays["doubt"],
        )
