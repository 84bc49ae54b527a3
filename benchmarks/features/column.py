"""A tracer pulsed through a packed column: a problem that no other benchmark or test uses."""

from typing import Any

import numpy as np

import pdefit

EQUATION = "c_t + v*c_x = D*c_xx"
TRUTH = {"v": 0.8, "D": 0.06}
SENSORS = np.linspace(0, 1, 8)
_PER_PERIOD, _NOISE = 600, 0.01


def _wavenumber(harmonic: int) -> complex:
    v, spread = TRUTH.values()
    return (v - np.sqrt(v**2 + 8j * np.pi * harmonic * spread)) / (2 * spread)


def readings(density: float = 1, periods: float = 1, seed: int = 0) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(seed)
    times = np.linspace(0, periods, round(_PER_PERIOD * density * periods))
    x, t = (axis.ravel() for axis in np.meshgrid(SENSORS, times))
    waves = (np.exp(_wavenumber(n) * x + 2j * np.pi * (n * t + rng.random())).real / n**2 for n in (1, 2))
    return {"x": x, "t": t, "c": 2 + sum(waves) + _NOISE * rng.standard_normal(x.size)}


def inverse(data: Any) -> "pdefit.Problem":
    return pdefit.Problem(EQUATION, unknowns=list(TRUTH), data=data)


def forward(periods: float) -> "pdefit.Problem":
    """The column starts clean, and its inlet pulses once a period."""
    times = {"from": 0, "to": periods, "count": round(_PER_PERIOD * periods)}
    return pdefit.Problem(
        EQUATION,
        constants=TRUTH,
        conditions=["c(t=0) = 0", "c(x=0) = sin(pi*t)^2", "c_x(x=1) = 0"],
        domain={"x": (0, 1), "t": (0, periods)},
        simulate={"at": {"x": SENSORS.tolist(), "t": times}},
    )
