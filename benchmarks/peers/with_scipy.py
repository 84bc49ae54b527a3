"""The floor: a spectral solver written for each problem, told all its conditions, inside `least_squares`."""

from collections.abc import Callable

import numpy as np
from scipy.fft import irfft, rfft
from scipy.integrate import solve_ivp
from scipy.optimize import least_squares

from ..cases.solvers import Chebyshev
from .trial import Trial, interpolation

Model = Callable[[np.ndarray], np.ndarray]  # the unknowns -> the readings

trial = Trial()
statement = trial.statement
times, when = np.unique(trial.points[:, -1], return_inverse=True)


def linear_in_one_dimension() -> Model:
    """u_t = A u + b is solved exactly in time, by the eigenvectors of A."""
    basis = Chebyshev(24)
    x, sensors = basis.inner, basis.at(trial.points[:, 0])
    matrices = {"x" * order: basis.at(x, order) for order in range(3)}

    def model(unknowns: np.ndarray) -> np.ndarray:
        source = statement.rate(np, lambda by: np.zeros((len(x), 1)), unknowns, x[:, None], 0)
        matrix = statement.rate(np, matrices.get, unknowns, x[:, None], 0) - source
        steady = -np.linalg.solve(matrix, source)
        rates, modes = np.linalg.eig(matrix)
        amplitudes = np.linalg.solve(modes, statement.start(np, x[:, None]) - steady)
        u = steady + (modes @ (amplitudes * np.exp(np.outer(rates, times)))).real
        return np.einsum("ni,in->n", sensors, u[:, when])

    return model


def plume() -> Model:
    basis = Chebyshev(16)
    x, y = np.meshgrid(basis.inner, basis.inner, indexing="ij")
    matrices = {order: basis.at(basis.inner, order) for order in (1, 2)}
    along_x, along_y = (basis.at(column) for column in trial.points.T[:2])

    def model(unknowns: np.ndarray) -> np.ndarray:
        def rate(t: float, flat: np.ndarray) -> np.ndarray:
            u = flat.reshape(x.shape)

            def derivative(by: str) -> np.ndarray:
                return matrices[len(by)] @ u if "x" in by else u @ matrices[len(by)].T

            return statement.rate(np, derivative, unknowns, x, y, t).ravel()

        u = solve_ivp(rate, (0, times[-1]), np.zeros(x.size), "RK23", times, rtol=1e-4).y
        return np.einsum("ni,ijn,nj->n", along_x, u.reshape(*x.shape, -1)[:, :, when], along_y)

    return model


def burgers(size: int = 1024, step: float = 1 / 400) -> Model:
    """The solution is odd, and so periodic: Fourier modes, and Runge-Kutta with an integrating factor."""
    x, k = np.linspace(-1, 1, size + 1), np.pi * np.arange(size // 2 + 1)
    indices, shares = interpolation([x], trial.points[:, :1])

    def model(unknowns: np.ndarray) -> np.ndarray:
        def change(v: np.ndarray) -> np.ndarray:
            return pull * rfft(irfft(v) ** 2)

        pull, decay = -0.5j * k * unknowns[0] * step, np.exp(-unknowns[1] * k**2 * step / 2)
        v, kept = rfft(statement.start(np, x[:-1])), []
        for count in np.diff(np.round(times / step).astype(int), prepend=0):
            for _ in range(count):
                a = change(v)
                b = change(decay * (v + a / 2))
                c = change(decay * v + b / 2)
                d = change(decay * (decay * v + c))
                v = decay * (decay * (v + a / 6) + (b + c) / 3) + d / 6
            kept.append(irfft(v))
        return (np.array(kept)[when[:, None], indices % size] * shares).sum(axis=1)

    return model


model = {"plume": plume, "burgers": burgers}.get(trial.name, linear_in_one_dimension)()


def residual(shifted: np.ndarray) -> np.ndarray:
    trial.offer(shifted - 1)
    # A trial step may make the equation unstable; a large residual turns it back.
    with np.errstate(all="ignore"):
        misfit = model(statement.unknowns(np, shifted - 1)) - trial.readings
    return np.clip(np.nan_to_num(misfit, nan=1e3), -1e3, 1e3)


least_squares(residual, np.ones(statement.size), diff_step=1e-3)
