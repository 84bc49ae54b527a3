"""The record of a running fit: its history, its progress reports and its time limit."""

import time
from collections.abc import Callable, Mapping

import numpy as np

from .._records import History, Progress


class OutOfTime(Exception):
    """The fit has used `max_seconds`."""


class Journal:
    def __init__(
        self, max_seconds: float | None = None, progress: Callable[[Progress], None] | None = None
    ) -> None:
        self.started = time.perf_counter()
        self.max_seconds, self.progress = max_seconds, progress
        self._rows: list[tuple[Mapping[str, float], Mapping[str, float], float]] = []

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self.started

    @property
    def steps(self) -> int:
        return len(self._rows)

    def record(self, stage: str, losses: Mapping[str, float], params: Mapping[str, float]) -> None:
        self._rows.append((losses, params, self.seconds))
        if self.progress:
            self.progress(Progress(self.steps, stage, params))
        if self.max_seconds and self.seconds > self.max_seconds:
            raise OutOfTime

    def close(self) -> History:
        """The history so far. Later work is neither limited nor reported."""
        self.max_seconds = self.progress = None

        def columns(rows: list[Mapping[str, float]]) -> dict[str, np.ndarray]:
            names = dict.fromkeys(name for row in rows for name in row)
            return {name: np.array([row.get(name, np.nan) for row in rows]) for name in names}

        rows = self._rows
        return History(
            columns([r[0] for r in rows]), columns([r[1] for r in rows]), np.array([r[2] for r in rows])
        )
