"""The same network without the equation: what the physics is measured against."""

from dataclasses import replace

import numpy as np

from .._pinn.numerics import engine_numerics
from .._pinn.observations import Observations
from .._pinn.solution import Solution, Trained
from .._problem import Problem
from .._readings import read
from .journal import Journal
from .rounds import train_round
from .sizing import first_shape
from .trainer import Trainer


def fit_readings_alone(problem: Problem, steps: int = 60) -> Solution:
    runs, settings = read(problem).runs[:1], problem.settings
    with engine_numerics():
        shape = first_shape(runs, settings)
        nothing = Observations([replace(run, series=()) for run in runs])
        trainer = Trainer(shape, nothing, settings, Journal(), np.random.default_rng(settings.seed))
        train_round(trainer, 0.0, steps)
    weights = trainer.point.local
    trained = Trained(shape.frames[0], shape.network, weights, 0 * weights, weights[:, None][:, :0])
    return Solution(trained.frame, lambda: trained)
