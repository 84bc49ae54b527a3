"""A classical solution for unknowns that are given, with its changes along their directions."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from .._classical import Unsolved, make_plan
from .._classical.refine import solve_to
from .._classical.solver import Solver
from .._classical.system import Scale
from .._classical.tabulated import Tabulated
from .._forward.estimates import Estimates
from .._policy import POLICY
from .._readings import Run
from .._records import Array
from .fields import everywhere, tabulated


def solve_with(
    run: Run, estimates: Estimates, effort: float, band: float, sizes: Mapping[str, float]
) -> tuple[Tabulated, float, Callable[[Array], Tabulated | None]]:
    """The states, their relative error, and a way to solve again for draws [entry, draw] of the unknowns.

    `band` is the relative standard deviation that the states are expected to have.
    """
    plan = replace(make_plan(run, [], estimates.unknowns), values=estimates.values)
    scales = {name: Scale(0.0, size or 1.0) for name, size in sizes.items()}
    aim = (
        float(np.clip(POLICY.stderr_share * band, POLICY.tolerance, POLICY.faint))
        if plan.space
        else POLICY.finest
    )
    # The last digits of a steep front are dear, and the band allows for their lack.
    work, content = POLICY.allowance / 2 * effort, (POLICY.usable, POLICY.brief * effort)
    with np.errstate(all="ignore"):
        fine, error = solve_to(plan, everywhere(run, plan), aim, work, scales, content)
        coarse = fine.coarser or fine.solver
        states = tabulated(
            fine.solver, estimates.values, max(aim, POLICY.slight * error), coarse, estimates.changes
        )

    @np.errstate(all="ignore")
    def redraw(values: Array) -> Tabulated | None:
        solver = Solver(plan, [], replace(coarse.resolution, times=POLICY.samples // 4), dense=True)
        solver.guess = coarse.guess
        try:
            table, _, seconds = solver.solve(estimates.values)
            if seconds * values.shape[1] > POLICY.redrawing * effort:
                return None
            draws = [solver.solve(own)[0].coefficients[:1] - table.coefficients[:1] for own in values.T]
        except Unsolved:
            return None
        return replace(states, rough=None, doubt=replace(table, coefficients=np.concatenate(draws, axis=-1)))

    return states, error, redraw
