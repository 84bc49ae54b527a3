"""The rod's eight sensors, with noise as real instruments make it. The fit is never told its kind."""

import numpy as np

from pdefit import Data

from .case import Case
from .figures import Array, coverage, error
from .rod import KAPPA, NOISE, SENSORS, TRUTH, sensor_case, series
from .sampling import table, white

SHAPE = SENSORS["x"].shape


def _case(noise: Array, *, offsets: bool = False) -> Case:
    data = Data(table(SENSORS, u=series(**SENSORS) + noise), offsets=offsets)
    figures = [coverage(name, value, 0.88) for name, value in TRUTH.items()]
    return sensor_case(data, [error("kappa", KAPPA, np.inf, over="rms"), *figures])


def correlated(seed: int = 0) -> Case:
    """Stationary first-order autoregressive noise in each sensor."""
    memory, noise = 0.9, NOISE * white(seed, SHAPE)
    for n in range(1, SHAPE[1]):
        noise[:, n] = memory * noise[:, n - 1] + np.sqrt(1 - memory**2) * noise[:, n]
    return _case(noise)


def offsets(seed: int = 0) -> Case:
    shifts = np.random.default_rng(seed).normal(0, 0.1, (SHAPE[0], 1))
    return _case(NOISE * white(seed, SHAPE) + shifts, offsets=True)


def uneven(seed: int = 0) -> Case:
    levels = np.random.default_rng(seed).permutation(np.geomspace(0.02, 0.2, SHAPE[0]))
    return _case(levels[:, None] * white(seed, SHAPE))


def spikes(seed: int = 0) -> Case:
    jumps = np.random.default_rng(seed).choice([-10, 0, 10], SHAPE, p=[0.01, 0.98, 0.01])
    return _case(NOISE * (white(seed, SHAPE) + jumps))
