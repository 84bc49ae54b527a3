"""DeepXDE on PyTorch in float64: each problem's tuned recipe, with stated conditions as hard constraints."""

import sys
from typing import Any

import numpy as np
import torch

from ..rod_deepxde import RECIPES, Recipe, backend, train
from .trial import Trial

dde = backend()
trial = Trial()
statement, names = trial.statement, list(trial.statement.domain)
vector = dde.Variable(np.zeros(statement.size))


def equation(at: Any, u: Any) -> Any:
    def derivative(by: str) -> Any:
        if not by:
            return u
        n = names.index(by[0])
        return dde.grad.jacobian(u, at, j=n) if len(by) == 1 else dde.grad.hessian(u, at, i=n, j=n)

    return derivative("t") - statement.rate(
        torch, derivative, statement.unknowns(torch, vector), *at.split(1, 1)
    )


def constrained(at: Any, u: Any) -> Any:
    return statement.constrained(torch, at.split(1, 1), u)


train(
    equation,
    [vector],
    trial.points,
    trial.readings[:, None],
    statement.extent,
    lambda: trial.offer(vector.detach().numpy()),
    Recipe(*map(int, sys.argv[5:])) if sys.argv[5:] else RECIPES[trial.name],
    constrained if statement.conditions_stated else None,
)
