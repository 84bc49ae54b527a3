"""A fitted unknown function, with its band."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._records import NORMAL_95, Array, Band, Mask
from .arguments import flat_points
from .splines import Spline

_CHUNK = 4096
# By their names in a saved fit.
_SAVED = {
    "coefficients": "coefficients",
    "doubt": "covariance_factor",
    "evidence": "evidence",
    "bounds": "bounds",
}


@dataclass(frozen=True, repr=False)
class FittedFunction:
    """Call it with its arguments by name, as `q(x=..., t=...)`; `band` adds the 95% limits."""

    name: str
    spline: Spline
    coefficients: Array
    covariance_factor: Array  # [direction, coefficient]
    evidence: Array  # for each coefficient, how clearly the data would show a local bump; 1 is barely
    bounds: Array
    identifiable: bool

    @property
    def domain(self) -> dict[str, tuple[float, float]]:
        return dict(zip(self.spline.arguments, self.spline.ranges, strict=True))

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name,)

    def __call__(self, /, **at: ArrayLike) -> Array:
        return self._at(at, lambda design, _: self.coefficients @ design)

    def band(self, /, **at: ArrayLike) -> Band:
        # Beyond its range the function is held level, and could be anything of its own size per range.
        size = float(np.abs(self.coefficients).max())
        value = self(**at)
        half = NORMAL_95 * self._at(
            at,
            lambda design, beyond: np.hypot(
                np.linalg.norm(self.covariance_factor @ design, axis=0), 3 * size * beyond
            ),
        )
        return Band(value, np.maximum(value - half, self.bounds[0]), np.minimum(value + half, self.bounds[1]))

    def informed(self, /, **at: ArrayLike) -> Mask:
        """Where the data, and not only the smoothness prior, set the value."""
        return self._at(
            at, lambda design, beyond: (beyond == 0) * (np.log1p(self.evidence) @ design)
        ) > np.log(2)

    def values(self, /, **at: ArrayLike) -> dict[str, Array]:
        return {self.name: self(**at)}

    def bands(self, /, **at: ArrayLike) -> dict[str, Band]:
        return {self.name: self.band(**at)}

    def _at(self, at: Mapping[str, ArrayLike], compute: Callable[[Array, Array], Array]) -> Array:
        """`compute` gets the basis at some points, and how many ranges each lies outside the domain."""
        points, shape = flat_points(at, self.domain)
        table = np.array(list(points.values()))
        low, high = np.array(self.spline.ranges).T[..., None]
        beyond = (np.abs(table - np.clip(table, low, high)) / (high - low)).sum(axis=0)
        result = np.empty(len(beyond))
        for start in range(0, len(result), _CHUNK):
            rows = slice(start, start + _CHUNK)
            result[rows] = compute(self.spline.design([0] * len(table), list(table[:, rows])), beyond[rows])
        return result.reshape(shape)

    def __repr__(self) -> str:
        return f"FittedFunction({self.name} of {', '.join(self.domain)})"

    def pack(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        meta = asdict(self.spline) | {"name": self.name, "identifiable": self.identifiable}
        return meta, {key: getattr(self, name) for key, name in _SAVED.items()}

    @classmethod
    def unpack(cls, meta: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> "FittedFunction":
        return cls(
            meta["name"],
            Spline.unpack(meta),
            identifiable=meta["identifiable"],
            **{_SAVED[k]: a for k, a in arrays.items()},
        )
