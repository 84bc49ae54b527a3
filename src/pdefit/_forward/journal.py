"""The record of a running fit: its history, its progress reports and its time limit."""

import time
from collections.abc import Callable, Mapping

import numpy as np

from .._errors import InputError
from .._policy import POLICY
from .._records import History, Progress, Status


class OutOfTime(Exception):
    """The fit has used `max_seconds`."""


def stopped_by(stop: BaseException) -> Status:
    return Status.OUT_OF_TIME if isinstance(stop, OutOfTime) else Status.INTERRUPTED


class Journal:
    def __init__(
        self, max_seconds: float | None = None, progress: Callable[[Progress], None] | None = None
    ) -> None:
        self.started = time.perf_counter()
        self.max_seconds, self.progress = max_seconds, progress
        self._earlier = 0.0  # seconds of the runs that this one resumes
        self._rows: list[tuple[Mapping[str, float], Mapping[str, float], float]] = []

    @property
    def seconds(self) -> float:
        return self._earlier + time.perf_counter() - self.started

    @property
    def steps(self) -> int:
        return len(self._rows)

    def record(self, losses: Mapping[str, float], params: Mapping[str, float]) -> None:
        self._rows.append((losses, params, self.seconds))

    def report(self, stage: str) -> None:
        """Tell the user of the last step, and raise OutOfTime if it was the last one allowed."""
        if self.progress:
            self.progress(Progress(self.steps, stage, self._rows[-1][1]))
        if self._is_late():
            raise OutOfTime

    def require_time_for(self, readings: int) -> None:
        """Refuse a first estimate from so many readings if time is up and it would overrun by far."""
        needed = POLICY.reading_seconds * readings
        if self._is_late() and needed > max(self.max_seconds or 0, POLICY.confirming):
            raise InputError(
                f"max_seconds ran out before a first estimate from {readings:,} readings, which needs about "
                f"{needed:.0f} s more. Raise it, or fit a part of the record."
            )

    def _is_late(self) -> bool:
        return bool(self.max_seconds and self.seconds - self._earlier > self.max_seconds)

    def resume(self, history: History) -> None:
        """Go on from an earlier run's steps. Its time does not count against `max_seconds`."""

        def row(series: Mapping[str, np.ndarray], step: int) -> dict[str, float]:
            return {name: float(values[step]) for name, values in series.items()}

        self._rows = [
            (row(history.losses, step), row(history.params, step), float(seconds))
            for step, seconds in enumerate(history.seconds)
        ]
        self._earlier = float(history.seconds.max(initial=0.0))

    def history(self) -> History:
        def columns(rows: list[Mapping[str, float]]) -> dict[str, np.ndarray]:
            names = dict.fromkeys(name for row in rows for name in row)
            return {name: np.array([row.get(name, np.nan) for row in rows]) for name in names}

        rows = self._rows
        return History(
            columns([r[0] for r in rows]), columns([r[1] for r in rows]), np.array([r[2] for r in rows])
        )
