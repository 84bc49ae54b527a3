"""The user's view of an outcome."""

from os import PathLike

from .._problem import Problem, read_problem
from .._records import Outcome


class Result:
    """What `fit` or `solve` found."""

    def __init__(self, outcome: Outcome) -> None:
        self._outcome = outcome
        self.params = outcome.params
        self.functions = outcome.functions
        self.solutions = outcome.solutions
        self.solution = (
            next(iter(outcome.solutions.values())) if len(outcome.solutions) == 1 else outcome.solutions
        )
        self.valid = outcome.valid
        self.checks = outcome.checks
        self.history = outcome.history
        self.correlations = outcome.correlations
        self.traces = outcome.traces
        self.details = outcome.details
        self.seconds = outcome.seconds


def load(path: str | PathLike[str]) -> Problem:
    return read_problem(path)
