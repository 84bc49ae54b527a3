"""Families with materials, fronts, lumped states, events and other kinds of readings.

T is the duration, L the length and A the amplitude.
"""

from dataclasses import replace

import numpy as np

from ..cases.closed_forms import heated_layers, heated_rod, melting, melting_pace, oral_doses
from ..cases.figures import Array
from .family import Rig, Rng, Values, between, units


def _wall(rng: Rng, unknown: str) -> Rig:
    T, L, A, C = units(rng, 4)
    k, contrast = between(rng, 0.5, 3) * C * L**2 / T, between(rng, 3, 1e4 if unknown == "Rc" else 30)
    values = {"k": k, "L": L, "C": C, "ka": contrast * k, "h": between(rng, 1, 30) * k / L, "q": A * k / L}
    values |= {"a": rng.uniform(0.3, 0.6) * L, "Rc": between(rng, 0.05, 0.5) * L / k * (unknown == "Rc")}

    def solve(p: Values, x: Array, t: Array) -> Array:
        return p.q * heated_layers(x, t, (p.a, p.L), (p.ka, p.k), (3 * p.C, p.C), p.Rc, p.h)

    layers = {"metal": {"x": [0, "a"], "K": "ka", "c": "3*C"}, "foam": {"x": ["a", "L"], "K": "k", "c": "C"}}
    return Rig(
        "c*u_t = diff(K*u_x, x)",
        {name: values.pop(name) for name in ("k", unknown)},
        {"x": (0, L), "t": (0, T)},
        solve,
        constants=values,
        conditions=["u(t=0) = 0", "-K*u_x(x=0) = q", "-K*u_x(x=L) = h*u"],
        sensors=(4, 12),
        keys={"materials": layers, "contacts": {"between": list(layers), "resistance": "Rc"}},
    )


def contact(rng: Rng) -> Rig:
    return _wall(rng, "Rc")


def joint(rng: Rng) -> Rig:
    return _wall(rng, "a")


def front(rng: Rng) -> Rig:
    """Only the depth of the melt is read."""
    T, L, A = units(rng, 3)

    def solve(p: Values, t: Array) -> Array:
        return 2 * melting_pace(p.b * p.U) * np.sqrt(p.alpha * t)

    return Rig(
        ["u_t = alpha*u_xx", "s_t = -b*alpha*u_x(x=s)"],
        {"alpha": between(rng, 0.3, 3) * L**2 / T},
        {"t": (0, T)},
        solve,
        reads=["s"],
        constants={"U": A, "b": between(rng, 0.02, 2) / A},
        conditions=["u(x=0) = U", "u(x=s) = 0", "s(t=0) = 0"],
        keys={"states": {"s": ["t"]}, "domain": {"x": [0, "s"], "t": (0, T)}},
    )


def thaw(rng: Rng) -> Rig:
    """A front passes some of the thermometers, far from the other end."""
    T, L, A = units(rng, 3)
    return Rig(
        ["u_t = alpha*u_xx", "s_t = b*alpha*jump(u_x, x=s)"],
        {"alpha": between(rng, 0.003, 0.01) * L**2 / T, "b": between(rng, 0.2, 2) / A},
        {"x": (0, L), "t": (0.01 * T, T)},
        lambda p, x, t: melting(x, t, p.alpha, p.b, p.U, p.V),
        constants={"L": L, "U": A, "V": A * rng.uniform(0.1, 0.6)},
        conditions=["u(t=0) = -V", "s(t=0) = 0", "u(x=0) = U", "u(x=s) = 0", "u_x(x=L) = 0"],
        sensors=(3, 8),
        span={"x": (0.005 * L, 0.12 * L)},
        keys={
            "states": {"s": ["t"]},
            "materials": {"melt": {"x": [0, "s"]}, "solid": {"x": ["s", "L"]}},
            "domain": {"t": (0, T)},
        },
    )


def hot_plate(rng: Rng) -> Rig:
    """A heater with a temperature of its own, which nothing reads."""
    T, L, A, C = units(rng, 4)
    k = between(rng, 0.3, 2) * C * L**2 / T
    return Rig(
        ["C*u_t = k*u_xx", "M*H_t = P - G*(H - u(x=0))"],
        {"k": k, "M": between(rng, 0.1, 1) * C * L},
        {"x": (0, L), "t": (0, T)},
        lambda p, x, t: p.P * heated_rod(x, t, p.L, p.k, p.C, p.M, p.G)[1:],
        constants={"L": L, "C": C, "G": between(rng, 1, 30) * k / L, "P": A * k / L},
        conditions=["u(t=0) = 0", "H(t=0) = 0", "-k*u_x(x=0) = G*(H - u)", "u(x=L) = 0"],
        span={"x": (0.05 * L, 0.7 * L)},
        keys={"states": {"H": ["t"]}},
    )


def regimen(rng: Rng) -> Rig:
    """Doses by mouth, and an assay with a detection limit."""
    T, A = units(rng, 2)
    times = np.append(0.0, np.sort(rng.uniform(0.1, 0.6, rng.integers(1, 4))) * T)
    ke = between(rng, 5, 20) / T
    return Rig(
        [
            f"g_t = D*({' + '.join(f'delta(t - {time!r})' for time in times.tolist())}) - ka*g",
            "u_t = ka*g - ke*u",
        ],
        {"ka": ke * between(rng, 3, 10), "ke": ke},
        {"t": (0, T)},
        lambda p, t: p.D * oral_doses(t, times, p.ka, p.ke),
        constants={"D": A},
        conditions=["g(t=0) = 0", "u(t=0) = 0"],
        fewest=40,
        column={"limits": [between(rng, 0.01, 0.05) * A, np.inf]},
    )


def _cooling(rng: Rng) -> Rig:
    T, A = units(rng, 2)
    return Rig(
        "u_t = -k*u",
        {"k": between(rng, 1.5, 5) / T, "U": A},
        {"t": (0, T)},
        lambda p, t: p.U * np.exp(-p.k * t),
        conditions=["u(t=0) = U"],
    )


def thermistor(rng: Rng) -> Rig:
    """Read through a calibration table."""
    rig = _cooling(rng)
    size = rig.truth["U"] * between(rng, 0.5, 2)
    rows = np.linspace(-size, 4 * size, 201)
    return replace(
        rig,
        solve=lambda p, t: np.exp(-rig.solve(p, t) / size),
        reads=["ohms(u)"],
        keys={"tables": {"ohms": {"from": rows, "to": np.exp(-rows / size)}}},
    )


def tally(rng: Rng) -> Rig:
    """Decays, counted over a window."""
    rig, count = _cooling(rng), between(rng, 100, 1e5)
    T = rig.domain["t"][1]
    window = between(rng, 0.01, 0.1) * T
    return replace(
        rig,
        truth={**rig.truth, "U": count},
        domain={"t": (window, T)},
        solve=lambda p, t: rig.solve(p, t) * np.expm1(p.k * window) / (p.k * window),
        keys={"domain": rig.domain},
        column={"noise": "counts", "window": window},
    )


FAMILIES = [contact, joint, front, thaw, hot_plate, regimen, thermistor, tally]
