"""A tracer pulsed through a packed column: a problem that no other benchmark or test uses."""

from typing import Any

import numpy as np

import pdefit

EQUATION = "c_t + v*c_x = D*c_xx"
TRUTH = {"v": 0.8, "D": 0.06}
CONDITIONS = ["c(t=0) = 0", "c(x=0) = sin(pi*t)^2", "c_x(x=1) = 0"]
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


def sampling(periods: float, density: float = 1) -> dict[str, Any]:
    times = {"from": 0, "to": periods, "count": round(_PER_PERIOD * periods * density)}
    return {"at": {"x": SENSORS.tolist(), "t": times}}


def forward(periods: float, density: float = 1) -> "pdefit.Problem":
    """The column starts clean, and its inlet pulses once a period."""
    domain = {"x": (0, 1), "t": (0, periods)}
    return pdefit.Problem(
        EQUATION, constants=TRUTH, conditions=CONDITIONS, domain=domain, simulate=sampling(periods, density)
    )


def pulsed(density: float) -> Any:
    return pdefit.simulate(forward(1, density), noise=_NOISE)


def stated(data: Any, equation: str = EQUATION, **keys: Any) -> "pdefit.Problem":
    """With the conditions known, so that the classical solver can run it too."""
    keys = {"unknowns": list(TRUTH), "domain": {"x": (0, 1), "t": (0, 1)}} | keys
    return pdefit.Problem(equation, conditions=CONDITIONS, data=data, **keys)


def candidates(data: Any) -> dict[str, "pdefit.Problem"]:
    return {"plain": stated(data), "decaying": stated(data, f"{EQUATION} - k*c", unknowns=[*TRUTH, "k"])}
