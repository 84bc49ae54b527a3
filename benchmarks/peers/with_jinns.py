"""jinns with `vanilla_ngd`, whose natural gradients move only the network. Adam moves the unknowns."""

from functools import reduce
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import jinns
import jinns.validation
import optax
from jax.experimental import io_callback

from .trial import Trial

WIDTH, POINTS, READINGS, RIDGE = 12, 1000, 1000, 1e-5
WEIGHT = 100.0  # of the readings; at 1 the rod's unknowns drift away
RATES = {"rod": 0.15, "burgers": 0.1, "plume": 0.1, "conductivity": 0.03}  # Adam's, at first
HALVING = 60  # steps

jax.config.update("jax_enable_x64", True)
trial = Trial()
statement, (low, high) = trial.statement, trial.statement.extent
rate = optax.exponential_decay(RATES[trial.name], HALVING, 0.5, end_value=1e-3)
names = list(statement.domain)


def time_last(t_x: Any) -> Any:
    """jinns puts time first."""
    return jnp.roll(t_x, -1)


def output(t_x: Any, u: Any, params: Any) -> Any:
    if statement.conditions_stated:
        return statement.constrained(jnp, list(time_last(t_x)), u)
    return trial.readings.mean() + trial.readings.std() * u


class Equation(jinns.loss.PDENonStatio):
    def equation(self, t_x: Any, u: Any, params: Any) -> Any:
        def along(function: Any, name: str) -> Any:
            direction = jnp.eye(len(names))[(names.index(name) + 1) % len(names)]
            return lambda at: jax.jvp(function, (at,), (direction,))[1]

        def derivative(by: str) -> Any:
            return reduce(along, by, lambda at: u(at, params))(t_x)

        unknowns = statement.unknowns(jnp, params.eq_params.vector)
        return derivative("t") - statement.rate(jnp, derivative, unknowns, *time_last(t_x))


class Watch(jinns.validation.AbstractValidationModule):
    call_every: int = eqx.field(kw_only=True, default=1)

    def __call__(self, params: Any) -> Any:
        stop = io_callback(trial.offer, jax.ShapeDtypeStruct((), bool), params.eq_params.vector)
        return self, stop, jnp.zeros(()), False


keys = jax.random.split(jax.random.PRNGKey(0), 3)
hidden = [(jnp.tanh,), (eqx.nn.Linear, WIDTH, WIDTH)] * 2
network, weights = jinns.nn.PINN_MLP.create(
    key=keys[0],
    eq_type="PDENonStatio",
    eqx_list=((eqx.nn.Linear, len(names), WIDTH), *hidden, (jnp.tanh,), (eqx.nn.Linear, WIDTH, 1)),
    input_transform=lambda t_x, params: (2 * time_last(t_x) - low - high) / (high - low),
    output_transform=output,
)
params = jinns.parameters.Params(nn_params=weights, eq_params={"vector": jnp.zeros(statement.size)})
jinns.solve(
    n_iter=100_000,
    init_params=params,
    data=jinns.data.CubicMeshPDENonStatio(
        key=keys[1],
        n=20 * POINTS,
        domain_batch_size=POINTS,
        ni=1,
        dim=len(names) - 1,
        min_pts=tuple(low[:-1]),
        max_pts=tuple(high[:-1]),
        tmin=low[-1],
        tmax=high[-1],
    ),
    obs_data=jinns.data.DataGeneratorObservations(
        key=keys[2],
        obs_batch_size=READINGS,
        observed_pinn_in=jnp.roll(trial.points, 1, axis=1),
        observed_values=jnp.array(trial.readings[:, None]),
    ),
    loss=jinns.loss.LossPDENonStatio(
        u=network,
        dynamic_loss=Equation(),
        loss_weights=jinns.loss.LossWeightsPDENonStatio(dyn_loss=1.0, observations=WEIGHT),
        derivative_keys=jinns.parameters.DerivativeKeysPDENonStatio.from_str(params, dyn_loss="both"),
        params=params,
    ),
    optimizer=jinns.optimizers.vanilla_ngd(
        gram_reg=RIDGE,
        linesearch=optax.scale_by_backtracking_linesearch(max_backtracking_steps=15),
        eq_params_tx={"vector": optax.adam(rate, 0.7, 0.9)},
    ),
    validation=Watch(),
    verbose=False,
)
