"""Adam followed by L-BFGS: the usual recipe for physics-informed networks, on the same objective."""

from collections.abc import Iterator
from typing import Any

import jax
import numpy as np
import optax

from .._records import Array
from .marquardt import Step
from .objective import Differentiable, Objective, Point


def adam_then_lbfgs(
    objective: Objective, start: Point, adam_steps: int, learning_rate: float, lbfgs_steps: int
) -> Iterator[Step]:
    def measured(flat: Array) -> tuple[Step, Array]:
        point = start.like(flat)
        slope = objective.prior_slope(point)
        local, shared = slope.local, slope.shared
        residuals = []
        for block in objective.blocks:
            assert isinstance(block, Differentiable)
            residual, by_groups, by_shared = block.gradient(point)
            residuals.append(residual)
            shared += by_shared
            for group, gradient in zip(block.groups, by_groups, strict=True):
                local[group] += gradient
        return Step(point, residuals, objective.cost(point, residuals)), 2 * Point(local, shared).flat

    unbounded = np.full(start.local.size, np.inf)
    low, high = np.concatenate([-unbounded, objective.low]), np.concatenate([unbounded, objective.high])
    flat = start.flat
    step, gradient = measured(flat)

    adam = optax.scale_by_adam()
    state: Any = adam.init(flat)
    update = jax.jit(adam.update)
    for _ in range(adam_steps):
        direction, state = update(gradient, state)
        flat = np.clip(flat - learning_rate * np.asarray(direction), low, high)
        step, gradient = measured(flat)
        yield step

    lbfgs = optax.scale_by_lbfgs(memory_size=50)
    state, update = lbfgs.init(flat), jax.jit(lbfgs.update)
    for _ in range(lbfgs_steps):
        direction, state = update(gradient, state, flat)
        direction = np.asarray(direction if gradient @ direction > 0 else gradient)
        # optax's line searches trace the objective, and this one calls NumPy between its kernels.
        for length in 0.5 ** np.arange(30):
            trial = np.clip(flat - length * direction, low, high)
            next_step, next_gradient = measured(trial)
            if next_step.cost < step.cost - 1e-4 * gradient @ (flat - trial):
                break
        else:
            return
        flat, step, gradient = trial, next_step, next_gradient
        yield step
