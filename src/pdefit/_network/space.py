"""The networks of all patches with their weights, and the ways to respace them that keep the function."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._forward import Observations
from .._forward.estimates import Estimates
from .._forward.inputs import interpolants
from .._forward.unknowns import Unknowns
from .._optimize import Devices, Point
from .._policy import POLICY
from .._readings import Run
from .._records import BYTES, Array
from .context import ExperimentContext
from .network import Network, closure
from .numerics import chosen_devices
from .observations import reading_blocks
from .physics import derivatives
from .residuals import ResidualBlock
from .windows import Frame


@dataclass(frozen=True)
class TrialSpace:
    """All about the trial functions but their weights."""

    runs: Sequence[Run]
    frames: Sequence[Frame]
    hidden: tuple[int, ...]
    unknowns: Unknowns
    hardware: str = "auto"  # the setting `devices`
    compiled: bool = False  # whether the kernels are, or run on NumPy
    held: Estimates | None = None  # unknowns that an earlier fit found, and no optimiser sees

    @cached_property
    def network(self) -> Network:
        frame = self.frames[0]
        features = sum(axis.width for axis in frame.tiles[0]) + sum(own.width for own in frame.wedges)
        return Network((features, *self.hidden, len(frame.states)), frame.positive)

    @cached_property
    def groups(self) -> list[slice]:
        """Each experiment's rows of the weights."""
        ends = itertools.accumulate((len(frame.patches) for frame in self.frames), initial=0)
        return [slice(a, b) for a, b in itertools.pairwise(ends)]

    @property
    def patches(self) -> int:
        return self.groups[-1].stop

    @property
    def fits_memory(self) -> bool:
        return BYTES * self.patches * self.network.size**2 < POLICY.most_bytes

    @cached_property
    def devices(self) -> Devices:
        return chosen_devices(self.hardware, self.compiled)

    @cached_property
    def contexts(self) -> list[ExperimentContext]:
        orders = closure(self.frames[0].order(by) for run in self.runs for by in derivatives(run))
        return [
            ExperimentContext(
                frame,
                groups.start,
                self.network,
                orders,
                (self.held or self).unknowns,
                interpolants(run),
                self.devices,
                run.model.layout,
                self.held.values if self.held else None,
            )
            for run, frame, groups in zip(self.runs, self.frames, self.groups, strict=True)
        ]

    @cached_property
    def data_blocks(self) -> list[ResidualBlock]:
        return reading_blocks(Observations(self.runs), self.contexts)

    def random_weights(self, rng: np.random.Generator, sharper: float = 1.0) -> Array:
        slopes = np.full(self.network.sizes[0], sharper * POLICY.first_slope)
        return np.array([self.network.initial(rng, slopes) for _ in range(self.patches)])


def widened(
    space: TrialSpace, point: Point, hidden: tuple[int, ...], rng: np.random.Generator
) -> tuple[TrialSpace, Point]:
    wider = replace(space, hidden=hidden)
    fresh = wider.random_weights(rng, sharper=2)
    weights = [
        space.network.widened(old, wider.network, new) for old, new in zip(point.local, fresh, strict=True)
    ]
    return wider, Point(np.array(weights), point.shared)


def reframed(space: TrialSpace, point: Point, frames: Sequence[Frame]) -> tuple[TrialSpace, Point]:
    """Other patches or edges. Each new patch starts as the old one at its middle."""
    weights = []
    for old, new, groups in zip(space.frames, frames, space.groups, strict=True):
        for n, axes in enumerate(new.patches):
            middle = {axis.name: axis.point(np.zeros(1)) for axis in axes}
            source = list(map(len, old.assign(middle, 1, False))).index(1) + n % new.materials
            own = point.local[groups.start + source].copy()
            first = space.network.layers(own)[0]
            feature = 0
            for before, after in zip(old.patches[source], axes, strict=True):
                if not (after.periodic or after.circle):
                    low, high = before.unit([after.low, after.high])
                    first[:, -1] += first[:, feature] * (low + high) / 2
                    first[:, feature] *= (high - low) / 2
                feature += after.width
            weights.append(own)
    return replace(space, frames=frames), Point(np.array(weights), point.shared)
