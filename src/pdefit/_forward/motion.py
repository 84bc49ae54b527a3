"""Edges and joints at unknown or moving places: from true positions to those of a solver."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._errors import InputError
from .._notation import Coordinate, Expr, Function, Parameter, State, evaluate, find, partial
from .._policy import POLICY
from .._readings import Run
from .._records import ROUNDING, TINY, Array, Mask
from .inputs import interpolants
from .states import States, count_of
from .unknowns import Unknowns

# Of the duration. Straight lines between these follow a front that grows as sqrt(t) to six digits.
_SHARES = np.sort(np.r_[np.linspace(0, 1, 4097), np.geomspace(1e-9, 1, 2048, endpoint=False)])
_SPARSE = slice(None, None, 32)  # of them, for the bands
_STEP = 1e-6  # of a layer, for the slope of a state


@dataclass(frozen=True)
class Motion:
    """The paths of the layers' ends. An end at infinity follows its neighbour, one unit beyond it."""

    axis: str
    reference: Array  # [end]
    far: tuple[bool, bool]
    times: Array
    ends: Array  # [end, time]
    changes: Array  # [end, sparse time, direction], along the directions of the states' own changes

    def at(self, points: Mapping[str, Array]) -> Array:
        """[end, point]: where each end lies at each point's time."""
        t = points.get("t", np.zeros(count_of(points)))
        return np.array([np.interp(t, self.times, own) for own in self.ends])

    def extent(self, inner: tuple[float, float]) -> tuple[float, float]:
        """All that the domain ever covers, given its range for the solver."""
        low, high = np.add(
            inner, [(self.ends[0] - self.reference[0]).min(), (self.ends[-1] - self.reference[-1]).max()]
        )
        return float(low), float(high)

    def outside(self, points: Mapping[str, Array]) -> Mask:
        ends, x, slack = self.at(points), points[self.axis], ROUNDING * np.ptp(self.ends)
        return ((x < ends[0] - slack) & (not self.far[0])) | ((x > ends[-1] + slack) & (not self.far[1]))

    def _layers(self, points: Mapping[str, Array]) -> tuple[np.ndarray, Array, Array]:
        """Each point's layer, its share of the way through it, and that layer's thickness."""
        ends, x = self.at(points), points[self.axis]
        layer = np.sum(x >= ends[1:-1], axis=0)
        low, high = np.take_along_axis(ends, np.stack([layer, layer + 1]), axis=0)
        width = np.maximum(high - low, ROUNDING**2 * np.ptp(self.ends) + TINY)
        return layer, (x - low) / width, width

    def _placed(self, points: Mapping[str, Array], layer: np.ndarray, shares: Array) -> dict[str, Array]:
        low, high = self.reference[layer], self.reference[layer + 1]
        least, most = (
            np.where(self.far[k] & (layer == end), bound, own)
            for k, end, bound, own in (
                (0, 0, -np.inf, 0.0),
                (1, len(self.reference) - 2, np.inf, 1 - ROUNDING**2),
            )
        )
        return {**points, self.axis: low + (high - low) * np.clip(shares, least, most)}

    def mapped(self, points: Mapping[str, Array]) -> dict[str, Array]:
        return self._placed(points, *self._layers(points)[:2])

    def deviations(self, states: States, points: Mapping[str, Array]) -> Array:
        """[state, point]: standard deviations at physical points, with those that the ends' own add."""
        layer, shares, width = self._layers(points)
        step = np.where(shares < 1 / 2, _STEP, -_STEP)
        here, near = (self._placed(points, layer, own) for own in (shares, shares + step))
        slopes = (states.values(near) - states.values(here)) / (step * width)
        moment = np.searchsorted(self.times[_SPARSE][:-1], points.get("t", 0 * shares))
        moves = (1 - shares[:, None]) * self.changes[layer, moment] + shares[:, None] * self.changes[
            layer + 1, moment
        ]
        return np.linalg.norm(states.changes(here) - slopes[..., None] * moves, axis=-1)

    def pack(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        return {"axis": self.axis, "far": self.far}, {f"motion {key}": getattr(self, key) for key in _ARRAYS}

    @classmethod
    def unpack(cls, meta: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> "Motion":
        return cls(meta["axis"], far=tuple(meta["far"]), **{key: arrays[f"motion {key}"] for key in _ARRAYS})


_ARRAYS = "reference", "times", "ends", "changes"


def motion_of(
    run: Run, states: States, unknowns: Unknowns, values: Array, directions: Array
) -> Motion | None:
    """The paths of a run's ends, or None where all are known numbers.

    `directions` [unknown, direction] are the first of those along which the states change.
    """
    if not (layout := run.model.layout) or not layout.mapped:
        return None
    times, curves = _times(run), interpolants(run)
    points = {
        name: times if name == "t" else np.full(len(times), low) for name, (low, _) in states.domain.items()
    }
    found = dict(zip(states.names, states.values(points), strict=True))
    changed = dict(zip(states.names, states.changes({k: v[_SPARSE] for k, v in points.items()}), strict=True))
    count, known = changed[states.names[0]].shape[-1], dict[Expr, Any]({Coordinate("t"): times})

    def leaf(node: Expr) -> Any:
        if isinstance(node, Function):
            return curves[node.name](evaluate(node.arguments[0], known, leaf), node.orders[0])
        assert isinstance(node, State | Parameter)
        return found[node.name] if isinstance(node, State) else unknowns.values(values)[node.name]

    def change(node: Expr) -> Array:
        if isinstance(node, State):
            return changed[node.name]
        assert isinstance(node, Parameter)
        own = directions[unknowns.constants[node.name]] * unknowns.magnitudes[node.name]
        return np.pad(own, (0, count - len(own)))

    ends, changes = (
        np.zeros((len(layout.reference), len(times))),
        np.zeros((len(layout.reference), len(times[_SPARSE]), count), np.float32),
    )
    for k, end in enumerate(layout.tiling.ends):
        ends[k] = evaluate(end, known, leaf)
        for node in (*find(end, State), *find(end, Parameter)):
            slope = np.broadcast_to(evaluate(partial(end, node), known, leaf), times.shape)
            changes[k] += slope[_SPARSE, None] * change(node)
    reference = np.array(layout.reference)
    far = bool(np.isinf(reference[0])), bool(np.isinf(reference[-1]))
    for k, step in [(0, -1)] * far[0] + [(-1, 1)] * far[1]:
        reference[k], ends[k], changes[k] = (
            reference[k - step] + step,
            ends[k - step] + step,
            changes[k - step],
        )
    return Motion(layout.tiling.axis, reference, far, times, ends, changes)


def _times(run: Run) -> Array:
    return np.interp(_SHARES, (0, 1), run.domain["t"]) if "t" in run.domain else np.zeros(1)


def thicknesses(run: Run) -> dict[int, tuple[Expr, dict[str, Array]]]:
    """By layer: each thickness that is not known, with the times at which to look at it."""
    layout, times = run.model.layout, _times(run)[_SPARSE]
    widths = layout.unknown_widths if layout else {}
    return {n: (own, {"t": times} if "t" in run.domain else {}) for n, own in widths.items()}


def require_thick(run: Run, found: Mapping[int, Array]) -> None:
    """Refuse a layer whose thickness turns negative. `found` are the values of the `thicknesses`."""
    reach = max((np.abs(own).max() for own in found.values()), default=0.0)
    for n, own in found.items():
        if run.model.layout and own.min() < -POLICY.noticeable * reach:
            low, high = run.model.layout.tiling.texts[n : n + 2]
            first = np.flatnonzero(own[: own.argmin()] >= 0).max(initial=0)
            when = f" near t = {_times(run)[_SPARSE][first]:.3g}" if len(own) > 1 else ""
            raise InputError(
                f"The ends '{low}' and '{high}' cross{when}: a front leaves the domain, or a layer is "
                "used up. End the time before that, or check the signs and values."
            )
