"""Time steps, with forward sensitivities, by CasADi's compiled integrators.

CVODES takes an ODE and IDAS a system of index one. Radau IIA, with a step for each output, takes all else.
"""

from typing import Any

import casadi as ca
import numpy as np

from .._records import Array
from .compiled import BUILDING, Compiled, silenced_stderr
from .plan import Unsolved
from .system import System

_RADAU_COST = 50  # of a step, in steps of the others
_MOST_STEPS = 1500, 30_000  # at a tolerance of 1e-4: to get going, and over the whole period


class Stepper:
    """Integrates a system in time, with one CasADi integrator for each stretch between two switches."""

    def __init__(
        self, system: System, rows: Array, tolerance: float, patience: float, longest: float, most: float
    ) -> None:
        """`rows` are the sizes of g's rows."""
        self.system, self._algebraic = system, system.size > system.marched
        self._problem = {"t": system.t, "p": system.q, "x": system.x, "ode": system.f}
        if self._algebraic:
            self._problem |= {"z": system.z, "alg": system.g / ca.DM(rows)}
        self._patience, self._longest = patience * (1e-4 / tolerance) ** 0.2, longest
        self._most = most + _MOST_STEPS[0]
        self._difference = tolerance**0.5
        self._plugin = "idas" if self._algebraic else "cvodes"
        self._options: dict[str, Any] = {
            "reltol": tolerance,
            "max_step_size": longest,
            "linear_solver": "qr",
            "second_order_correction": False,
            "disable_internal_warnings": True,
            "show_eval_warnings": False,
        }
        if not system.explicit:
            newton = {"abstol": 1e-14, "max_iter": 8, "line_search": False, "error_on_fail": False}
            self._plugin = "collocation"
            self._options = {"number_of_finite_elements": 1, "interpolation_order": 3}
            self._options["rootfinder_options"] = newton | {"show_eval_warnings": False}
        elif self._algebraic:
            self._options["suppress_algebraic"] = bool(system.plan.space)
            # The time over which IDAS seeks the first rates. A sudden start is far too fast for the whole.
            self._options["first_time"] = 1e-6
        self._integrators: dict[tuple[bytes, float, int], Compiled] = {}

    def _floor(self, v: Array) -> float:
        """The size below which a variable counts as zero. A seed is followed in proportion."""
        seeds = np.abs(v[: self.system.marched])
        return (
            0.1
            if self.system.plan.space
            else 1e-3 ** np.ceil(np.log(seeds[seeds > 1e-100].min(initial=0.1)) / np.log(1e-3))
        )

    def _integrator(self, v: Array, times: Array, directions: int) -> Compiled:
        with BUILDING:
            return self._built(v, times, directions)

    def _built(self, v: Array, times: Array, directions: int) -> Compiled:
        key = times.tobytes(), self._floor(v), directions
        if key not in self._integrators:
            if directions:
                function = self._integrator(v, times, 0).function.forward(directions)
            else:
                # The limit is for the way to each output.
                most = self._patience * (_MOST_STEPS[0] + _MOST_STEPS[1] * np.diff(times, prepend=0.0).max())
                limit = {}
                if self.system.explicit:
                    limit = {
                        "max_num_steps": int(min(most, self._most) + 2 / self._longest),
                        "abstol": self._options["reltol"] * key[1],
                    }
                function = ca.integrator(
                    "steps", self._plugin, self._problem, 0.0, times, self._options | limit
                )
                self._options["cache"] = function.cache()
            self._integrators[key] = Compiled(function)
        return self._integrators[key]

    def advance(self, v: Array, q: Array, times: Array) -> tuple[Array, int]:
        """[time, variable], and the number of steps."""
        count, times = self.system.marched, self.system.clock(times)
        with silenced_stderr():
            (x, z, *_), statistics = self._integrator(v, times, 0).with_statistics(
                x0=v[:count], z0=v[count:], p=q
            )
        steps = statistics()["nsteps"] if self.system.explicit else _RADAU_COST * len(times)
        return np.hstack([x.reshape(len(times), -1), z.reshape(len(times), -1)]), steps

    def changes(self, v: Array, q: Array, dv: Array, dq: Array, times: Array) -> Array:
        """[time, variable, direction], for changes [entry, direction] of the start and the parameters."""
        count, directions, own = self.system.marched, dq.shape[1], self.system.clock(times)
        seeds = {"fwd_x0": dv[:count].T, "fwd_z0": dv[count:].T, "fwd_p": dq.T}
        try:
            with silenced_stderr():
                x, z, *_ = self._integrator(v, own, directions)(x0=v[:count], z0=v[count:], p=q, **seeds)
        except Unsolved:
            # At a steep front, Newton's method may fail on the sensitivities alone.
            pairs = zip(self._difference * dv.T, self._difference * dq.T, strict=True)
            moves = [
                self.advance(v + a, q + b, times)[0] - self.advance(v - a, q - b, times)[0] for a, b in pairs
            ]
            return np.stack(moves, axis=-1) / (2 * self._difference)
        parts = [part.reshape(directions, len(times), -1) for part in (x, z)]
        return np.moveaxis(np.concatenate(parts, axis=-1), 0, -1)
