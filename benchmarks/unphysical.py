"""The same network without the equation: what the physics is measured against."""

from pdefit import Problem, Settings, Solution
from pdefit._forward import Journal, Observations
from pdefit._network.numerics import engine_numerics
from pdefit._network.solution import Trained
from pdefit._readings.experiments import read
from pdefit._training.finish import starting_state
from pdefit._training.monitor import Monitor
from pdefit._training.rounds import train_round


def fit_readings_alone(problem: Problem, steps: int = 60) -> Solution:
    with engine_numerics(Settings()):
        state = starting_state(Observations(read(problem).runs[:1]), problem.settings)
        state = train_round(state, Monitor(state, Observations([]), Journal()), 0.0, steps)
    space, weights = state.space, state.point.local
    return Solution(Trained(space.frames[0], space.network, weights, 0 * weights, weights[:, None][:, :0]))
