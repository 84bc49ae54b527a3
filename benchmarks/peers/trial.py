"""One peer on one problem, inside its own process: the readings, and the clock that the truth stops."""

import json
import os
import sys
import time

import numpy as np

from .problems import STATEMENTS, conductivity


class Trial:
    def __init__(self) -> None:
        """Make it after the imports. The arguments: the problem's name, its file, a log and the accuracy."""
        self.name, file, self._log = sys.argv[1:4]
        self.wanted = float(sys.argv[4])
        self.statement = STATEMENTS[self.name]
        with np.load(file) as stored:
            self.points, self.readings = stored["points"], stored["readings"]
            self.along, self._truth = stored["along"], stored["truth"]
        self._least = np.inf
        self._write()

    def offer(self, vector: np.ndarray) -> bool:
        """A peer's present estimate. The process ends at the first that is close enough.

        That favours the peer, whose user could not know when to stop.
        """
        unknowns = self.statement.unknowns(np, np.asarray(vector))
        self.judge(unknowns if self.statement.guess else conductivity(unknowns, self.along)[0])
        return False

    def judge(self, found: np.ndarray) -> None:
        if self.statement.guess:
            error = np.max(np.abs(np.divide(found, self._truth) - 1))
        else:
            error = np.linalg.norm(found - self._truth) / np.linalg.norm(self._truth)
        if error < self._least:
            self._least = float(error)
            self._write()
        if error <= self.wanted:
            os._exit(0)  # some peers call from compiled loops, which an exception cannot leave

    def _write(self) -> None:
        with open(self._log, "a") as log:
            print(json.dumps({"time": time.time(), "error": self._least}), file=log)


def interpolation(axes: list[np.ndarray], points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cubic interpolation from a grid: for each point, indices into the flat grid and their weights."""
    indices, weights = np.zeros((len(points), 1), int), np.ones((len(points), 1))
    for nodes, at in zip(axes, points.T, strict=True):
        near = np.clip(np.searchsorted(nodes, at) - 2, 0, len(nodes) - 4)[:, None] + np.arange(4)
        own = np.ones(near.shape)
        for shift in (1, 2, 3):
            other = nodes[np.roll(near, shift, axis=1)]
            own *= (at[:, None] - other) / (nodes[near] - other)
        indices = (indices[:, :, None] * len(nodes) + near[:, None]).reshape(len(points), -1)
        weights = (weights[:, :, None] * own[:, None]).reshape(len(points), -1)
    return indices, weights
