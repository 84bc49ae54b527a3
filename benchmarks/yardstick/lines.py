"""Families in one space dimension. T is the duration, L the length and A the amplitude."""

import numpy as np
from scipy.special import erfc, ive, kve, log_ndtr, softmax

from ..cases.figures import Array
from ..cases.sampling import zero_at
from ..cases.solvers import invert
from .family import Rig, Rng, Values, between, units
from .solvers import react, ring, warm


def fin(rng: Rng) -> Rig:
    L, A = units(rng, 2)
    decay = between(rng, 1.5, 15) / L

    def solve(p: Values, x: Array) -> Array:
        m = np.sqrt(p.m)
        return p.Ta + p.g / m * np.cosh(m * (L - x)) / np.sinh(m * L)

    return Rig(
        "u_xx = m*(u - Ta)",
        {"m": decay**2, "g": A * decay},
        {"x": (0, L)},
        solve,
        constants={"L": L, "Ta": A * rng.uniform(0, 3)},
        conditions=["u_x(x=0) = -g", "u_x(x=L) = 0"],
        signed=["g"],
    )


def boundary_layer(rng: Rng) -> Rig:
    T, L, A = units(rng, 3)
    peclet = between(rng, 10, 500)

    def solve(p: Values, x: Array) -> Array:
        layer = np.exp(p.v * (x - L) / p.D) * np.expm1(-p.v * x / p.D) / np.expm1(-p.v * L / p.D)
        return p.q / p.v * (x - L * layer)

    return Rig(
        "v*u_x = D*u_xx + q",
        {"D": L**2 / T / peclet, "q": A / T},
        {"x": (0, L)},
        solve,
        constants={"L": L, "v": L / T},
        conditions=zero_at("x=0", "x=L"),
        fewest=2 * peclet,
    )


def pellet(rng: Rng) -> Rig:
    """A catalyst sphere behind a film, which reacts only in a shell."""
    L, A = units(rng, 2)
    thiele = between(rng, 3, 60)

    def solve(p: Values, r: Array) -> Array:
        m = np.sqrt(p.m)
        shape = np.sinc(1j * m * r / np.pi).real * m * L / np.sinh(m * L)
        return p.c * shape * p.h / (p.h + m / np.tanh(m * L) - 1 / L)

    return Rig(
        "u_rr + 2*u_r/r = m*u",
        {"m": (thiele / L) ** 2, "h": thiele * between(rng, 0.3, 3) / L},
        {"r": (0, L)},
        solve,
        constants={"R": L, "c": A},
        conditions=["u_r(r=R) = h*(c - u)"],
        fewest=3 * thiele,
    )


def rod(rng: Rng) -> Rig:
    T, L, A = units(rng, 3)
    kappa = between(rng, 0.05, 1) * L**2 / T

    def solve(p: Values, x: Array, t: Array) -> Array:
        rate, phase = p.kappa * (np.pi / L) ** 2, np.pi * x / L
        heated = -p.q / rate * np.expm1(-rate * t) * np.sin(phase)
        return heated + p.U * np.exp(-4 * rate * t) * np.sin(2 * phase)

    return Rig(
        "u_t = kappa*u_xx + q*sin(pi*x/L)",
        {"kappa": kappa, "q": 10 * A * kappa / L**2},
        {"x": (0, L), "t": (0, T)},
        solve,
        constants={"L": L, "U": A * rng.uniform(0.3, 1)},
        conditions=["u(t=0) = U*sin(2*pi*x/L)"],
        edges=zero_at("x=0", "x=L"),
    )


def flash(rng: Rng) -> Rig:
    """A laser pulse on the front of a slab, read on the back."""
    T, L, A = units(rng, 3)

    def solve(p: Values, x: Array, t: Array) -> Array:
        def transform(s: Array) -> Array:
            m = np.sqrt(s / p.alpha)
            a, b = m + p.Bi / L, m - p.Bi / L
            shape = (a * np.exp(-m * x) + b * np.exp(m * (x - 2 * L))) / (a**2 - b**2 * np.exp(-2 * m * L))
            return p.dT * L / p.alpha * shape / (1 + s * p.tau) ** 2

        return invert(transform, t)

    return Rig(
        "u_t = alpha*u_xx",
        {"alpha": between(rng, 0.8, 3) * L**2 / T, "Bi": between(rng, 0.05, 0.5), "dT": A},
        {"x": (0, L), "t": (0, T)},
        solve,
        constants={"L": L, "tau": T * between(rng, 5e-4, 1e-2)},
        definitions={"laser": "t/tau^2*exp(-t/tau)"},
        conditions=["u(t=0) = 0", "u_x(x=0) = Bi*u/L - dT*L*laser/alpha", "u_x(x=L) = -Bi*u/L"],
        fewest=20,
        sensors=(1, 1),
        span={"x": (L, L)},
    )


def quench(rng: Rng) -> Rig:
    """One face of a slab is suddenly held at another temperature."""
    T, L, A = units(rng, 3)
    fourier, start = between(rng, 0.003, 1), A * rng.uniform(1, 4)

    def solve(p: Values, x: Array, t: Array) -> Array:
        reach = 2 * np.sqrt(p.kappa * np.maximum(t, 1e-30 * T))
        images = (
            (-1) ** n * (erfc((2 * n * L + x) / reach) + erfc((2 * (n + 1) * L - x) / reach))
            for n in range(6)
        )
        return p.Ti + (p.Tb - p.Ti) * sum(images)

    depth = L * min(1, 2 * np.sqrt(fourier))
    return Rig(
        "u_t = kappa*u_xx",
        {"kappa": fourier * L**2 / T},
        {"x": (0, L), "t": (0, T)},
        solve,
        constants={"L": L, "Ti": start, "Tb": start - A},
        conditions=["u(t=0) = Ti"],
        edges=["u(x=0) = Tb", "u_x(x=L) = 0"],
        span={"x": (0.05 * depth, depth)},
    )


def slug(rng: Rng) -> Rig:
    """A tracer slug that drifts and spreads. The ends are too far to be felt at the sensors."""
    T, L, A = units(rng, 3)
    speed, peclet, width = rng.uniform(0.45, 0.6) * L / T, between(rng, 100, 3000), between(rng, 0.01, 0.03)

    def solve(p: Values, x: Array, t: Array) -> Array:
        square = p.w**2 + 4 * p.D * t
        return p.c * p.w / np.sqrt(square) * np.exp(-((x - p.xs - p.v * t) ** 2) / square)

    return Rig(
        "u_t + v*u_x = D*u_xx",
        {"v": speed, "D": speed * L / peclet},
        {"x": (0, L), "t": (0, T)},
        solve,
        constants={"L": L, "c": A, "xs": 0.2 * L, "w": width * L},
        conditions=["u(t=0) = c*exp(-((x - xs)/w)^2)"],
        edges=["u(x=0) = 0", "u_x(x=L) = 0"],
        signed=["v"],
        fewest=1 / np.sqrt(width**2 + 0.8 / peclet),
        span={"x": (0.25 * L, 0.6 * L)},
    )


def breakthrough(rng: Rng) -> Rig:
    """A step at a column's inlet (Ogata and Banks). The outlet is too far to be felt at the sensors."""
    T, L, A = units(rng, 3)
    speed, peclet = rng.uniform(0.8, 1.3) * L / T, between(rng, 30, 1000)

    def solve(p: Values, x: Array, t: Array) -> Array:
        spread = np.sqrt(2 * p.D * np.maximum(t, 1e-30 * T))
        ahead, behind = log_ndtr((p.v * t - x) / spread), log_ndtr(-(p.v * t + x) / spread)
        return p.c * (np.exp(ahead) + np.exp(p.v * x / p.D + behind))

    return Rig(
        "u_t + v*u_x = D*u_xx",
        {"v": speed, "D": speed * L / peclet},
        {"x": (0, L), "t": (0, T)},
        solve,
        constants={"L": L, "c": A},
        conditions=["u(t=0) = 0"],
        edges=["u(x=0) = c", "u_x(x=L) = 0"],
        fewest=2 * np.sqrt(peclet),
        span={"x": (0.1 * L, 0.6 * L)},
    )


def fisher(rng: Rng) -> Rig:
    T, L, A = units(rng, 3)
    growth = between(rng, 8, 30)

    def solve(p: Values, x: Array, t: Array) -> Array:
        def start(x: Array) -> Array:
            return p.c / p.K * np.exp(-((x * L / p.w) ** 2))

        return p.K * react(p.D * T / L**2, lambda u: p.mu * T * u * (1 - u), start, x / L, t / T)

    return Rig(
        "u_t = D*u_xx + mu*u*(1 - u/K)",
        {"D": rng.uniform(0.4, 0.55) ** 2 / growth * L**2 / T, "mu": growth / T},
        {"x": (0, L), "t": (0, T)},
        solve,
        constants={"L": L, "K": A, "c": A * between(rng, 0.05, 1), "w": L * rng.uniform(0.05, 0.1)},
        conditions=["u(t=0) = c*exp(-(x/w)^2)"],
        edges=["u_x(x=0) = 0", "u_x(x=L) = 0"],
        fewest=growth,
        sensors=(2, 12),
        span={"x": (0.05 * L, 0.7 * L)},
    )


def burgers(rng: Rng) -> Rig:
    """A sine steepens into a shock in the middle. Solved by the Cole-Hopf transform."""
    T, L, A = units(rng, 3)
    speed = rng.uniform(0.3, 0.6) * L / T

    def solve(p: Values, x: Array, t: Array) -> Array:
        z = np.linspace(-14, 14, 141)
        phase = 2 * np.pi / L * (x[..., None] - np.sqrt(4 * p.nu * t)[:, None] * z)
        weights = softmax(p.a * p.U * L / (4 * np.pi * p.nu) * np.cos(phase) - z**2, axis=-1)
        return p.U * np.sum(weights * np.sin(phase), axis=-1)

    return Rig(
        "u_t + a*u*u_x = nu*u_xx",
        {"a": speed / A, "nu": speed * L / between(rng, 40, 500)},
        {"x": (0, L), "t": (0, T)},
        solve,
        constants={"L": L, "U": A},
        conditions=["u(t=0) = U*sin(2*pi*x/L)"],
        edges=zero_at("x=0", "x=L"),
        signed=["a"],
        sensors=(5, 40),
    )


def soil(rng: Rng) -> Rig:
    """A daily wave enters ground that starts at its mean."""
    day, L, A = units(rng, 3)
    cycles, skin = between(rng, 3, 25), L * between(rng, 0.08, 0.4)

    def solve(p: Values, x: Array, t: Array) -> Array:
        w, k = 2 * np.pi / p.day, (np.arange(200) + 0.5) * np.pi / L
        m, rates = np.sqrt(1j * w / p.kappa), p.kappa * k**2
        wave = (np.cosh(m * (L - x)) / np.cosh(m * L) * np.exp(1j * w * t)).imag
        settling = (2 / (k * L) * w * rates / (rates**2 + w**2) * np.sin(k * x)) @ np.exp(-rates[:, None] * t)
        return p.Tm + p.Td * np.where(t > 0, wave + settling, 0)

    return Rig(
        "u_t = kappa*u_xx",
        {"kappa": np.pi / day * skin**2},
        {"x": (0, L), "t": (0, cycles * day)},
        solve,
        constants={"L": L, "day": day, "Tm": A * rng.uniform(0, 5), "Td": A},
        edges=["u(t=0) = Tm", "u(x=0) = Tm + Td*sin(2*pi*t/day)", "u_x(x=L) = 0"],
        fewest=3 * cycles,
        span={"x": (0.1 * skin, 2.5 * skin)},
    )


def string(rng: Rng) -> Rig:
    T, L, A = units(rng, 3)
    cycles = between(rng, 3, 25)

    def solve(p: Values, x: Array, t: Array) -> Array:
        modes = [(np.pi / L, p.U1), (2 * np.pi / L, p.U2)]
        return sum(np.sin(k * x) * ring(p.a * k**2, p.c, height, 0, t) for k, height in modes)

    return Rig(
        "u_tt = a*u_xx - c*u_t",
        {"a": (2 * L * cycles / T) ** 2, "c": between(rng, 1, 6) / T},
        {"x": (0, L), "t": (0, T)},
        solve,
        constants={"L": L, "U1": A, "U2": A * rng.uniform(0.2, 0.6)},
        conditions=["u(t=0) = U1*sin(pi*x/L) + U2*sin(2*pi*x/L)", "u_t(t=0) = 0", *zero_at("x=0", "x=L")],
        fewest=5 * cycles,
    )


def two_layers(rng: Rng) -> Rig:
    T, L, A = units(rng, 3)
    slow, joint, width = between(rng, 0.05, 0.4) * L**2 / T, rng.uniform(0.35, 0.6), between(rng, 1e-3, 1e-2)

    def mesh(s: Array) -> Array:
        low, high = np.arcsinh(np.array([-joint, 1 - joint]) / (3 * width))
        return L * (joint + 3 * width * np.sinh(low + (high - low) * s))

    def solve(p: Values, x: Array, t: Array) -> Array:
        return p.U * warm(
            lambda x: p.k1 + (p.k2 - p.k1) * (1 + np.tanh((x - p.xj) / p.w)) / 2, mesh, p.tau, x, t
        )

    return Rig(
        "u_t = diff(k*u_x, x)",
        {"k1": slow * between(rng, 3, 100), "k2": slow},
        {"x": (0, L), "t": (0, T)},
        solve,
        constants={"L": L, "U": A, "xj": joint * L, "w": width * L, "tau": T * between(rng, 0.02, 0.2)},
        definitions={"k": "k1 + (k2 - k1)*(1 + tanh((x - xj)/w))/2"},
        conditions=["u(t=0) = 0", "u(x=0) = U*(1 - exp(-t/tau))", "u(x=L) = 0"],
        fewest=12,
        sensors=(3, 12),
    )


def well(rng: Rng) -> Rig:
    """A pumping test, with the far edge at infinity or at a distant lake. L is the well's radius."""
    T, L, A = units(rng, 3)
    r, reach = str(rng.choice(["r", "s"])), L * between(rng, 50, 1000)
    far = np.inf if rng.random() < 0.5 else reach * between(rng, 2, 10)
    storage = between(rng, 1e-4, 0.1)
    transmissivity = storage * reach**2 / T

    def solve(p: Values, x: Array, t: Array) -> Array:
        def transform(s: Array) -> Array:
            # The Bessel functions are scaled, so their exponentials are gathered by hand.
            m = np.sqrt(s * p.S / p.K)
            head, flux = kve(0, m * x) * np.exp(m * (L - x)), kve(1, m * L)
            if np.isfinite(far):
                echo, back = kve(0, m * far) / ive(0, m * far), m * (L - far)
                head = head - echo * ive(0, m * x) * np.exp(back + m.real * (x - far))
                flux = flux + echo * ive(1, m * L) * np.exp(back + back.real)
            return p.Q / (2 * np.pi * p.K * L) * head / (s * m * flux)

        return invert(transform, t)

    return Rig(
        f"S*u_t = K*(u_{r}{r} + u_{r}/{r})",
        {"K": transmissivity, "S": storage},
        {r: (L, far), "t": (0, T)},
        solve,
        constants={"rw": L, "Q": 2 * np.pi * transmissivity * A},
        conditions=["u(t=0) = 0", f"-2*pi*rw*K*u_{r}({r}=rw) = Q", f"u({r}={far}) = 0"],
        sensors=(1, 4),
        span={r: (0.05 * reach, 0.5 * reach)},
    )


FAMILIES = [
    fin,
    boundary_layer,
    pellet,
    rod,
    flash,
    quench,
    slug,
    breakthrough,
    fisher,
    burgers,
    soil,
    string,
    two_layers,
    well,
]
