"""What `design` found."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from .._errors import InputError
from .._problem import checking
from .._records import Array, Labels
from .._report import printable
from .._report.text import aligned
from .._result import write_file
from .._units import pretty

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Gain(NamedTuple):
    sensors: list[dict[str, Any]]
    grid: Mapping[str, Array]
    shares: Mapping[str, Array]  # by what is read: the share of the error that one sensor there would remove


class Design(dict[str, Any]):
    """The JSON object that `--json` prints. Its keys are attributes too."""

    def __init__(
        self,
        stderr: Mapping[str, float | None],
        unfixed: Sequence[str],
        values: Mapping[str, float],
        labels: Labels,
        before: Mapping[str, float | None] | None = None,
        gain: Gain | None = None,
    ) -> None:
        self.stderr, self.unfixed, self.sensors = dict(stderr), list(unfixed), gain.sensors if gain else []
        self._values, self._labels, self._before, self._gain = values, labels, before, gain
        super().__init__(stderr=self.stderr, unfixed=self.unfixed, units={n: labels.unit(n) for n in stderr})
        if gain:
            self.update(sensors=self.sensors, stderr_before=before)

    def to_dict(self) -> dict[str, Any]:
        return dict(self)

    def plot(self, path: str | PathLike[str] | None = None) -> "Figure":
        """The gain from one more sensor, by its position. Also saved at `path` if that is given."""
        from .._report.figures.gain import gain_figure

        if not self._gain:
            raise InputError("The figure shows where to add a sensor. Ask for some, as with --add 1.")
        figure = gain_figure(self._gain.grid, self._gain.shares, self.sensors, self._labels)
        if path is not None:
            kind = checking.choice(
                Path(path).suffix.lower()[1:], f"The ending of {path}", "png", "svg", "pdf"
            )
            write_file(Path(path), figure.encoded(kind))
        return figure

    def __str__(self) -> str:
        columns = [self.stderr] if self._before is None else [self._before, self.stderr]
        rows = [["Unknown", "Value", "Std. error", f"With {len(self.sensors)} more"][: 2 + len(columns)]]
        for name in self.stderr:
            value, unit = self._values[name], pretty(self._labels.unit(name))
            rows.append(
                [name, f"{value:.4g} {unit}".rstrip(), *(_error(own[name], value) for own in columns)]
            )
        lines = [aligned([list(map(printable, row)) for row in rows])]
        if self.sensors:
            lines.append(
                "\n".join(["Add sensors at:", *(f"  {printable(self._place(own))}" for own in self.sensors)])
            )
        if self.unfixed:
            lines.append(
                printable(f"These readings would not fix {', '.join(self.unfixed)}. ")
                + "Make one a constant, give it a prior, or read something else."
            )
        return "\n\n".join(lines)

    def _place(self, sensor: Mapping[str, Any]) -> str:
        return ", ".join(
            f"reading {value}"
            if name == "reads"
            else f"{name} = {value:.6g} {pretty(self._labels.unit(name))}".rstrip()
            for name, value in sensor.items()
        )


def _error(stderr: float | None, value: float) -> str:
    if stderr is None:
        return "not fixed"
    return f"± {stderr:.2g}" + (f" ({100 * stderr / abs(value):.2g}%)" if stderr < abs(value) else "")
