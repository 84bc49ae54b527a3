"""Trained networks, to evaluate anywhere in their domain."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from .._optimize import BATCH
from .._records import Array
from .._region import Region
from .._region.parts import pack_parts, unpack_parts
from .._region.wedges import Wedge
from .axes import Axis
from .network import Network, gradients, jets
from .numerics import engine_numerics
from .windows import Frame, batched, feature_jet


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

    @engine_numerics()
    def values(self, points: Mapping[str, Array]) -> Array:
        """[state, point]."""
        outputs = np.empty((len(self.frame.states), len(points[self.frame.coordinates[0]])))
        for patch, states, rows, features in self._batches(points):
            jet = jets(self.network, self._orders, self.weights[patch], self.correction[patch], features)
            outputs[np.array(states)[:, None], rows] = np.asarray(jet)[0, states, : len(rows)]
        return np.array(self.frame.centre)[:, None] + np.array(self.frame.spread)[:, None] * outputs

    @engine_numerics()
    def deviations(self, points: Mapping[str, Array]) -> Array:
        """The standard deviation of `values`."""
        deviations = np.empty((len(self.names), len(points[self.frame.coordinates[0]])))
        for state, rows, changes in self._changes(points):
            deviations[state, rows] = np.linalg.norm(changes, axis=0)
        return deviations

    @engine_numerics()
    def changes(self, points: Mapping[str, Array]) -> Array:
        shape = len(self.names), len(points[self.frame.coordinates[0]]), self.covariance_factor.shape[1]
        found = np.empty(shape)
        for state, rows, changes in self._changes(points):
            found[state, rows] = changes.T
        return found

    def _changes(self, points: Mapping[str, Array]) -> Iterator[tuple[int, np.ndarray, Array]]:
        mixes = np.diag(self.frame.spread)[:, None, :, None] * np.ones(BATCH)
        for patch, states, rows, features in self._batches(points):
            for state in states:
                slopes = gradients(self.network, self._orders, self.weights[patch], features, mixes[state])
                yield state, rows, self.covariance_factor[patch] @ np.asarray(slopes)[:, : len(rows)]

    @property
    def _orders(self) -> tuple[tuple[int, ...], ...]:
        return (self.frame.order(()),)

    def _batches(self, points: Mapping[str, Array]) -> Iterator[tuple[int, list[int], np.ndarray, Array]]:
        """A state is taken at the first material's low end of each coordinate that it lacks."""
        frame, count = self.frame, len(points[self.frame.coordinates[0]])
        lacking = frame.lacking or ((),) * len(frame.states)
        for absent in dict.fromkeys(lacking):
            states = [n for n, own in enumerate(lacking) if own == absent]
            at = {**points, **{a.name: np.full(count, a.low) for a in frame.boxes[0] if a.name in absent}}
            for patch, rows in enumerate(frame.assign(at, count, not absent)):
                if len(rows):
                    own = {name: column[rows] for name, column in at.items()}
                    jet = feature_jet(frame.patches[patch], self._orders, own, frame.wedges)
                    for n, features in enumerate(batched(jet)):
                        yield patch, states, rows[n * BATCH : (n + 1) * BATCH], features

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
        axes = tuple(Axis(**axis) for axis in meta["axes"])
        states, centre, spread, cuts = (tuple(meta[key]) for key in ("states", "centre", "spread", "cuts"))
        parts, lacking = (
            unpack_parts(meta.get("parts", ()), arrays),
            tuple(map(tuple, meta.get("lacking", ()))),
        )
        frame = Frame(axes, states, centre, spread, cuts, parts=parts, lacking=lacking)
        if meta.get("region"):
            region = Region(tuple(meta["region"]), arrays["facets"])
            frame = replace(frame, region=region, wedges=tuple(Wedge(**wedge) for wedge in meta["wedges"]))
        return cls(
            frame, Network(tuple(meta["sizes"])), arrays["weights"], arrays["correction"], arrays["doubt"]
        )
