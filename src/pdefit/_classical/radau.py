"""Seven-stage Radau IIA steps for an implicit system of any order in time.

The unknowns of a step are each state's highest time derivative at the stages, so algebraic states,
boundary conditions and u_tt need no special form. SciPy's integrators take explicit equations only.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.polynomial import legendre

from .._records import Array
from .plan import Unsolved
from .system import System

STAGES = 7  # a step's cost is mostly Python's, so few long steps beat many short ones
_ROOTS = np.sort(legendre.legroots([0] * (STAGES - 1) + [-1, 1]).real)
_NODES = np.append((_ROOTS[:-1] + 1) / 2, 1.0)
_TO_SERIES = np.linalg.inv(legendre.legvander(2 * _NODES - 1, STAGES - 1))
_INTEGRATE = legendre.legvander(2 * _NODES - 1, STAGES) @ legendre.legint(_TO_SERIES, lbnd=-1, scl=0.5)
_EIGENVALUES, _VECTORS = np.linalg.eig(_INTEGRATE)
_KEPT = _EIGENVALUES.imag >= 0  # the other three systems are the conjugates of these
_DECOUPLE = np.linalg.inv(_VECTORS)[_KEPT]
_RECOUPLE = _VECTORS[:, _KEPT] * np.where(_EIGENVALUES[_KEPT].imag > 0, 2, 1)
_NOISE_MARGIN = 300


def stage_weights(share: Array, order: int = 0) -> Array:
    """The weights, (points, stages), that interpolate the stages, or a derivative, at shares of a step."""
    return legendre.legvander(2 * share - 1, STAGES - 1 - order) @ legendre.legder(_TO_SERIES, order, scl=2)


_AT_START = stage_weights(np.zeros(1))[0]


@dataclass(frozen=True)
class Step:
    start: float
    end: float
    y: Array  # (time orders, size, stages)
    settled: bool  # False in a transient that is over before any wanted time


def march(system: System, y: Array, stops: Array, wanted: Array, tolerance: float, steps: list[Step]) -> None:
    """Step from y, (time orders, size), through the stops. `steps` keeps what was done before a failure."""
    span = abs(stops[-1] - stops[0])
    sign = float(np.sign(stops[-1] - stops[0]))
    nudge = time_slack(stops)
    wanted = np.sort(np.append(sign * wanted, sign * stops[-1]))
    stepper = _Stepper(system, y, sign * nudge)
    size = span * 1e-3
    for begin, end in pairwise(stops):
        # A jump or an incompatible corner starts a transient on every time scale. What counts of it
        # is only what it leaves at the next wanted time, so the tolerance tightens towards that.
        following = wanted[min(np.searchsorted(wanted, sign * begin + 4 * nudge), len(wanted) - 1)]
        settling = 0.3 * min(following - sign * begin, abs(end - begin))
        t = begin
        while t != end:
            left = abs(end - t)
            reached = end if left <= 1.05 * size else t + sign * min(size, left / 2)
            weight = min(1.0, abs(reached - begin) / settling)
            error = stepper.attempt(t, reached - t, tolerance, weight)
            change = 0.25 if np.isinf(error) else float(np.clip(0.85 * error ** (-1 / STAGES), 0.1, 5))
            if error <= 1:
                steps.append(Step(t, reached, stepper.accept(), weight == 1))
                size = min(max(abs(reached - t) * change, size if reached == end else 0), span / 5)
                t = reached
            else:
                size = abs(reached - t) * min(change, 0.3 if t == begin else 0.8)
                if size < 8 * nudge:
                    raise Unsolved(f"the solution cannot be continued past {system.plan.time} = {t:.6g}")


def time_slack(times: Array) -> float:
    """The distance within which two times are one, such as a switch and a reading at the switch."""
    return 8 * float(np.spacing(np.abs(times).max()))


class _Stepper:
    def __init__(self, system: System, y: Array, nudge: float) -> None:
        self.system, self.y, self.nudge = system, y, nudge
        self.columns = np.arange(system.size)
        self.marched = np.array([system.plan.time_orders[name] > 0 for name in system.plan.states])
        values = system.at_gauss(y[0][:, None])
        self.low, self.high = values.min(axis=(1, 2)), values.max(axis=(1, 2))
        self.trial = y[..., None]
        self.smooth = False  # whether the last rates are a fair guess at the next

    def stages(self, highest: Array, h: float) -> Array:
        y = np.zeros((*self.y.shape, STAGES))
        y[self.system.orders, self.columns] = highest
        for k in reversed(range(self.system.depth - 1)):
            lower = self.system.orders > k
            y[k, lower] = self.y[k, lower, None] + h * y[k + 1, lower] @ _INTEGRATE.T
        return y

    def attempt(self, t: float, h: float, tolerance: float, weight: float) -> float:
        """Try a step. Returns its error over what is allowed: infinite where Newton's method fails."""
        system = self.system
        # The last stage stays just short of a switch that the step ends on.
        times = t + (h - self.nudge) * _NODES
        guess = self.y[system.orders, self.columns] * (self.smooth | (system.orders == 0))
        highest = np.repeat(guess[:, None], STAGES, axis=1)
        y = self.stages(highest, h)
        self.smooth = False
        previous, factorings, stale = np.inf, 0, True
        for _ in range(16):
            if stale:
                factorings += 1
                try:
                    solve, rounding = system.factor(times[3], y[..., 3], h * _EIGENVALUES[_KEPT])
                except np.linalg.LinAlgError:
                    return np.inf
                noise = (
                    solve(np.tile(rounding + 0j, (len(_DECOUPLE), 1))).real.T * h ** system.orders[:, None]
                )
                floor = _NOISE_MARGIN * np.abs(system.at_gauss(noise)).max(axis=(1, 2)) + 1e-300
            system.budget.spend(150 + 0.7 * system.size)
            highest = highest - (_RECOUPLE @ solve(_DECOUPLE @ system.residual(times, y).T)).real.T
            before, y = y, self.stages(highest, h)
            values = system.at_gauss(y[0])
            scale = np.maximum(self.high, values.max(axis=(1, 2))) - np.minimum(
                self.low, values.min(axis=(1, 2))
            )
            allowed = tolerance * scale + floor + 1e-14 * np.abs(values).max(axis=(1, 2))
            change = np.max(np.abs(system.at_gauss(y[0] - before[0])).max(axis=(1, 2)) / allowed)
            rate = change / previous
            if not np.isfinite(change):
                return np.inf
            if change < 0.03 or (0 < rate < 0.3 and change * rate < 0.03 and not stale):
                break
            stale, previous = rate > 0.3, change
            if stale and factorings > (2 if self.marched.all() else 8):
                return np.inf
            if stale:
                previous = np.inf
        else:
            return np.inf

        # The stages' polynomial is what gets interpolated. It errs most at the step's start.
        start = np.where(
            self.marched[:, None], system.at_gauss(self.y[0][:, None])[..., 0], values @ _AT_START
        )
        tail = np.abs(values @ _TO_SERIES[-1]).max(axis=1) * ~self.marched
        errors = np.abs(values @ _AT_START - start).max(axis=1) + 0.3 * tail
        self.trial = y
        error = float(np.max(weight * errors / allowed)) + 1e-30
        self.smooth = error <= 1 and weight == 1
        return error

    def accept(self) -> Array:
        self.y = self.trial[..., -1]
        values = self.system.at_gauss(self.y[0][:, None])
        self.low = np.minimum(self.low, values.min(axis=(1, 2)))
        self.high = np.maximum(self.high, values.max(axis=(1, 2)))
        return self.trial
