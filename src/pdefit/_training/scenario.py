"""The network's solution for unknowns that are given, with its changes along their directions."""

from dataclasses import replace

import numpy as np

from .._forward import Journal, Observations
from .._forward.estimates import Estimates
from .._network.blocks import Parametrization
from .._network.numerics import engine_numerics
from .._network.solution import Trained
from .._notation import Expr, Number, Parameter, rewrite
from .._optimize import Normal, Objective, Point
from .._problem import Relation, Settings
from .._readings import Run
from .._records import Array
from .finish import error_directions, starting_state
from .linearized import LinearizedFit
from .loop import best_attempt
from .monitor import Monitor
from .rows import collocation, physics_rows, pooled


def train_with(run: Run, estimates: Estimates, fitted: Settings) -> tuple[Trained, float]:
    """The states, and their relative error: infinite if they did not settle."""
    settings = Settings(fitted.seed, fitted.layers, effort=fitted.effort, devices=fitted.devices)
    with engine_numerics(settings):
        return _trained(run, estimates, settings)


def _trained(run: Run, estimates: Estimates, settings: Settings) -> tuple[Trained, float]:
    state = starting_state(Observations([_with_numbers(run, estimates)]), settings, held=estimates)
    fit, estimate, status = best_attempt(state, Monitor(state, Observations([]), Journal(None, None)))
    if status.stopped:
        raise KeyboardInterrupt
    changes = [_response(fit, run, estimates) @ estimates.changes, error_directions(fit.tangent, estimate)]
    return fit.tangent.trained(
        0, np.concatenate(changes, axis=-1)
    ), estimate.relative if status.settled else np.inf


def _with_numbers(run: Run, estimates: Estimates) -> Run:
    """Scales and sudden starts are read off the numbers of a problem."""
    values = estimates.unknowns.values(estimates.values)

    def rule(node: Expr) -> Expr | None:
        return Number(values[node.name]) if isinstance(node, Parameter) else None

    def known(relations: tuple[Relation, ...]) -> tuple[Relation, ...]:
        return tuple(replace(own, expr=rewrite(own.expr, rule)) for own in relations)

    sizes = estimates.unknowns.magnitudes | {name: abs(value) for name, value in values.items()}  # type: ignore[operator]
    declared = {
        name: replace(own, guess=sizes[name], min=-np.inf, max=np.inf)
        for name, own in run.model.unknowns.items()
    }
    model = replace(run.model, equations=known(run.model.equations), conditions=known(run.model.conditions))
    return replace(run, model=replace(model, unknowns=declared))


def _response(fit: LinearizedFit, run: Run, estimates: Estimates) -> Array:
    """[patch, weight, unknown]: how the networks follow each unknown."""
    tangent, count = fit.tangent, len(estimates.values)
    space = replace(tangent.state.space, runs=[run], unknowns=estimates.unknowns, held=None)
    state = replace(tangent.state, space=space, point=Point(tangent.state.point.local, estimates.values))
    rng, own = state.generator(), tangent.parametrization
    assert isinstance(own, Parametrization)
    rows = collocation(state, pooled(physics_rows(state, rng), state.point), rng, 2)
    blocks, nothing = [replace(block, parametrization=own) for block in rows], np.zeros(count)
    objective = Objective(
        blocks, np.eye(count), nothing, nothing, nothing, tangent.objective.ridge, devices=space.devices
    )
    normal = Normal(objective, Point(tangent.point.local, estimates.values))
    # The equations alone leave the unknowns free, and rounding could then spoil the factor.
    normal.corner += np.diag(np.diag(normal.corner))
    return normal.factor(last=True).response()
