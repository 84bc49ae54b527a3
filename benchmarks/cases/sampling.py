"""Where readings are taken, and their noise."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from .figures import Array


def grid(**axes: ArrayLike) -> dict[str, Array]:
    """Every combination of the axes' values; the first axis is the first index."""
    mesh = np.meshgrid(*(np.asarray(axis, float) for axis in axes.values()), indexing="ij")
    return dict(zip(axes, mesh, strict=True))


def scatter(seed: int, count: int, domain: Mapping[str, tuple[float, float]]) -> dict[str, Array]:
    rng = np.random.default_rng(seed)
    return {name: rng.uniform(low, high, count) for name, (low, high) in domain.items()}


def table(at: Mapping[str, Array], **columns: Array | Callable[..., Array]) -> dict[str, Array]:
    """A long table: the points, then each column, given as values or as a function of the points."""
    values = {name: column(**at) if callable(column) else column for name, column in columns.items()}
    return {name: np.ravel(column) for name, column in {**at, **values}.items()}


def white(seed: int, shape: tuple[int, ...]) -> Array:
    # A stream of its own, so that the noise is independent of points scattered with the same seed.
    return np.random.default_rng([seed, 1]).standard_normal(shape)


def noisy(seed: int, clean: Array, share: float = 0.01) -> Array:
    """Readings with white noise of a share of their standard deviation."""
    return clean + share * clean.std() * white(seed, clean.shape)


def midpoints(low: float, high: float, count: int = 100) -> Array:
    """Points on which a plain mean approximates an integral."""
    return low + (high - low) * (np.arange(count) + 0.5) / count


def zero_at(*places: str) -> list[str]:
    return [f"u({place}) = 0" for place in places]
