"""A long hourly record of soil temperatures, with gaps."""

import numpy as np

from pdefit import Problem

from .case import Case
from .figures import errors
from .sampling import white

HOURS_PER_MONTH = 730
DEPTHS = np.geomspace(0.05, 1, 14)
TRUTH = {"kappa": 2e-3}  # m²/h


def soil(seed: int = 0, months: float = 1) -> Case:
    """Yearly, daily and weather waves soak into the ground. No two days are alike."""
    rng = np.random.default_rng(seed)
    weather, clouds = np.exp(rng.uniform(np.log(48), np.log(720), 12)), rng.uniform(14, 48, 24)
    periods = [8760, 24, 12, *weather, *clouds]
    amplitudes = [8, 3, 1, *rng.uniform(0.3, 1, 12), *rng.uniform(0.2, 0.8, 24)]
    t = np.arange(round(months * HOURS_PER_MONTH), dtype=float)
    u = 12 + 0.02 * white(seed, (DEPTHS.size, t.size))
    for period, amplitude in zip(periods, amplitudes, strict=True):
        frequency = 2 * np.pi / period
        profile = np.exp(2j * np.pi * rng.random() - np.sqrt(1j * frequency / TRUTH["kappa"]) * DEPTHS)
        u += amplitude * np.outer(profile, np.exp(1j * frequency * t)).real

    # Single readings drop out, and each month the logger stops for a day and one sensor for three.
    kept = rng.random(u.shape) > 0.01
    for month in range(0, t.size, HOURS_PER_MONTH):
        logger, sensor = month + rng.integers(24, HOURS_PER_MONTH - 96, 2)
        kept[:, logger : logger + 24] = False
        kept[rng.integers(DEPTHS.size), sensor : sensor + 72] = False
    rows, columns = np.nonzero(kept)
    data = {"z": DEPTHS[rows], "t": t[columns], "u": u[kept]}
    return Case(Problem("u_t = kappa*u_zz", unknowns=list(TRUTH), data=data), TRUTH, errors(TRUTH, 0.01))
