"""The sections of a problem: unknowns, data, experiments and settings."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .._errors import InputError
from .._notation import parse_number
from . import checking as check
from .checking import Edge


@dataclass(frozen=True)
class Unknown:
    """An unknown constant or, with `of`, an unknown function of coordinates or states."""

    guess: float | None = None
    min: float = -math.inf
    max: float = math.inf
    prior: tuple[float, float] | None = None  # mean and standard deviation
    each: bool = False  # its own value in every experiment
    optional: bool = False  # a candidate term's constant, set to zero unless the readings support it
    of: Sequence[str] = ()
    resolution: int | None = None  # a function's intervals per argument
    smoothness: float | None = None  # a function's correlation length, as a share of each argument's range
    unit: str | None = None  # in which it is reported, and its guess, bounds and prior are given

    def __post_init__(self) -> None:
        low, high = check.number(self.min, "min", finite=False), check.number(self.max, "max", finite=False)
        if not low < high:
            raise InputError(
                f"min ({low:g}) must be below max ({high:g}). For a known value use [constants]."
            )
        check.assign(
            self, min=low, max=high, each=check.flag(self.each, "each"), of=check.texts(self.of, "of")
        )
        if self.unit is not None:
            check.text(self.unit, "unit")
        if self.guess is not None:
            guess = check.number(self.guess, "guess")
            if not low <= guess <= high:
                raise check.refuse("guess", guess, f"between min ({low:g}) and max ({high:g})")
            check.assign(self, guess=guess)
        if self.prior is not None:
            mean, spread = check.pair(self.prior, "prior", "[mean, sd]")
            prior = (
                check.number(mean, "The prior's mean"),
                check.number(spread, "The prior's sd", positive=True),
            )
            check.assign(self, prior=prior)
        if self.resolution is not None:
            check.whole(self.resolution, "resolution", 1, 400)
        if self.smoothness is not None:
            check.assign(self, smoothness=check.number(self.smoothness, "smoothness", positive=True))
        if not self.of and (self.resolution or self.smoothness):
            raise InputError('resolution and smoothness belong to an unknown function. Add of = ["x"].')
        if self.of and self.prior:
            raise InputError("prior belongs to an unknown constant. Pin a function with a condition instead.")
        if check.flag(self.optional, "optional"):
            if self.of:
                raise InputError(
                    "optional belongs to an unknown constant. To test whether a function is needed, "
                    "compare the equations with and without it."
                )
            if self.prior or not low <= 0 <= high:
                raise InputError(
                    "An optional unknown may be zero, so it takes no prior, and min and max must allow zero."
                )


@dataclass(frozen=True)
class Column:
    """What a column of a data file means."""

    reads: str | None = None  # a coordinate, or an expression of the states
    input: str | None = None  # the name of a measured input
    at: Mapping[str, float | str] = field(default_factory=dict)
    scale: float = 1.0
    shift: float = 0.0
    sigma: float | str | None = None  # a standard deviation, or the column that holds one for each reading
    noise: str = "absolute"
    limits: tuple[float, float] | None = None  # a reading at or past one says only that
    window: float | None = None  # the time over which a reading is the mean, and which ends at it
    between: str = "smooth"  # of an input: or "hold", or "impulses"
    unit: str | None = None  # in place of the header's

    def __post_init__(self) -> None:
        if (self.reads is None) == (self.input is None):
            raise InputError('give either reads, as in reads = "u(x=0.1)", or input, as in input = "I".')
        check.text(self.reads or self.input, "reads or input")
        if self.unit is not None:
            check.text(self.unit, "unit")
        check.choice(self.noise, "noise", "absolute", "relative", "counts")
        check.choice(self.between, "between", "smooth", "hold", "impulses")
        at = {
            k: v if isinstance(v, str) else check.number(v, f"at.{k}")
            for k, v in check.table(self.at, "at").items()
        }
        check.assign(
            self, at=at, scale=check.number(self.scale, "scale"), shift=check.number(self.shift, "shift")
        )
        if self.scale == 0:
            raise check.refuse("scale", 0, "other than zero")
        if self.sigma is not None and not _names_column(self.sigma):
            check.assign(self, sigma=check.number(self.sigma, "sigma", positive=True))
        if self.window is not None:
            check.assign(self, window=check.number(self.window, "window", positive=True))
        if self.limits is not None:
            ends = check.pair(self.limits, "limits", "[low, high]")
            low, high = (check.number(end, "An end of limits", finite=False) for end in ends)
            if not low < high:
                raise check.refuse("limits", self.limits, "[low, high] with low below high")
            check.assign(self, limits=(low, high))
        if self.input and (self.limits or self.window):
            raise InputError("limits and window belong to readings, and not to an input.")
        if self.reads and self.between != "smooth":
            raise InputError('between belongs to an input, as in { input = "I", between = "hold" }.')
        if self.noise == "counts" and (self.sigma or self.limits or self.shift or self.scale != 1):
            raise InputError(
                "counts have a noise of their own, and take no sigma, limits, scale or shift. "
                "Put any factor in reads."
            )


def _names_column(sigma: Any) -> bool:
    """Whether sigma is a column's name, and not a number such as `0.1/sqrt(12)`."""
    try:
        if isinstance(sigma, str):
            parse_number(sigma)
    except InputError:
        return True
    return False


@dataclass(frozen=True)
class Lookup:
    """A tabulated function: two columns of a table, or two arrays."""

    argument: Any  # `from` in a problem file
    to: Any
    file: Any = None

    @classmethod
    def of(cls, entry: Any, where: str) -> "Lookup":
        if isinstance(entry, cls):
            return entry
        keys = check.table(entry, where)
        check.known_keys(keys, ["file", "from", "to"], where)
        named = [isinstance(keys.get(key), str) for key in ("from", "to")]
        if not {"from", "to"} <= set(keys) or named != [keys.get("file") is not None] * 2:
            raise InputError(
                f'{where} needs a file and two of its columns, as in {{ file = "ocv.csv", from = "c", '
                'to = "U" }; or from and to as lists of numbers.'
            )
        return cls(keys["from"], keys["to"], keys.get("file"))


@dataclass(frozen=True)
class Data:
    """One table of readings: a path, a DataFrame, a dict of arrays or an xarray object."""

    file: Any = None
    columns: Mapping[str, Any] = field(default_factory=dict)  # each becomes a Column
    experiment: str | None = None
    offsets: bool = False
    where: Mapping[str, Any] = field(default_factory=dict)
    exclude: Mapping[str, Any] = field(default_factory=dict)
    date_format: str | None = None
    decimal: str | None = None  # "." or ",", where the numbers do not show it, as 1,234 does not
    missing: Sequence[float | str] = ()  # what the logger writes for no value, such as -9999
    replicates: Sequence[str] = ()  # columns that only tell repeats of one measurement apart
    sheet: str | None = None  # of an Excel workbook
    # A field's coordinate vectors in the order of its axes; or, for images, each axis with its spacing.
    axes: Sequence[str] | Mapping[str, float] = ()
    reads: str | None = None  # what the pixels of images read
    by: str | None = None  # the column whose values name the experiments
    header: int | None = None  # the line or row that names the columns, from 1; or 0 for none

    def __post_init__(self) -> None:
        columns = {
            header: check.build(
                Column, {"reads": meaning} if isinstance(meaning, str) else meaning, f"column '{header}'"
            )
            for header, meaning in check.table(self.columns, "columns").items()
        }
        check.assign(self, columns=columns, offsets=check.flag(self.offsets, "offsets"))
        check.assign(
            self, where=check.table(self.where, "where"), exclude=check.table(self.exclude, "exclude")
        )
        for key in ("experiment", "date_format", "sheet", "reads", "by"):
            if getattr(self, key) is not None:
                check.text(getattr(self, key), key)
        if self.header is not None:
            check.assign(self, header=check.whole(self.header, "header", 0, 10**7))
        if self.decimal is not None:
            check.choice(self.decimal, "decimal", ".", ",")
        markers = self.missing if isinstance(self.missing, list | tuple) else [self.missing]
        check.assign(
            self,
            missing=tuple(m if isinstance(m, str) else check.number(m, "missing") for m in markers),
            replicates=check.texts(self.replicates, "replicates"),
            axes={k: check.number(v, f"The spacing of {k}", positive=True) for k, v in self.axes.items()}
            if isinstance(self.axes, Mapping)
            else check.texts(self.axes, "axes"),
        )
        if self.by and self.experiment:
            raise InputError("by names the experiments, so there can be no experiment too. Keep one.")
        if self.reads and not isinstance(self.axes, Mapping):
            raise InputError("reads belongs to images, with axes = { t = 0.05, x = 0.25 }. Use columns.")


@dataclass(frozen=True)
class Experiment:
    """One experiment's own values. Its conditions join the problem's, and replace those on the same term."""

    constants: Mapping[str, float | str] = field(default_factory=dict)
    conditions: Sequence[str] = ()
    domain: Mapping[str, tuple[Edge, Edge]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check.assign(
            self,
            constants=constants(self.constants),
            conditions=check.texts(self.conditions, "conditions"),
            domain=check.domain(self.domain, "[domain]"),
        )


def constants(value: Any) -> dict[str, float | str]:
    """Numbers, or texts such as `788/1440` that may use other constants."""
    return {
        name: entry if isinstance(entry, str) else check.number(entry, f"The constant '{name}'")
        for name, entry in check.table(value, "[constants]").items()
    }


@dataclass(frozen=True)
class Settings:
    """How to fit. No setting is ever required."""

    seed: int = 0
    layers: Sequence[int] | None = None  # hidden layer widths; given, the network never grows wider
    optimizer: str = "levenberg-marquardt"
    points: int | None = None  # collocation points per window
    windows: int | None = None  # time windows per experiment; given, they are never split
    holdout: float = 0.0
    max_seconds: float | None = None
    noise_model: str = "auto"
    intervals: str = "auto"  # "profile" walks the likelihood of every unknown
    checkpoint: str | None = None  # a file or folder that a long fit saves to, and resumes from
    devices: str = "auto"  # or "cpu", or "all" of JAX's in every process
    adam_steps: int = 5000
    learning_rate: float = 1e-3
    lbfgs_steps: int = 5000
    tolerance: float | None = None  # the relative numerical error at which to stop
    effort: float = 1.0  # a multiple of the usual allowance of work
    solver: str = "auto"  # or "network", or "classical"

    def __post_init__(self) -> None:
        check.assign(self, seed=check.whole(self.seed, "seed", 0, 2**63 - 1))
        check.choice(self.optimizer, "optimizer", "levenberg-marquardt", "adam-lbfgs")
        check.choice(self.solver, "solver", "auto", "network", "classical")
        check.choice(self.noise_model, "noise_model", "auto", "plain")
        check.choice(self.intervals, "intervals", "auto", "profile")
        check.choice(self.devices, "devices", "auto", "cpu", "all")
        if self.layers is not None:
            if not isinstance(self.layers, list | tuple) or not 1 <= len(self.layers) <= 10:
                raise check.refuse(
                    "layers", self.layers, "a list of 1 to 10 hidden layer widths, such as [32, 32]"
                )
            check.assign(
                self, layers=tuple(check.whole(width, "A layer's width", 1, 512) for width in self.layers)
            )
        if self.points is not None:
            check.whole(self.points, "points", 16, 1_000_000)
        if self.windows is not None:
            check.whole(self.windows, "windows", 1, 10_000)
        check.assign(self, holdout=check.number(self.holdout, "holdout"))
        if not 0 <= self.holdout <= 0.9:
            raise check.refuse("holdout", self.holdout, "a share from 0 to 0.9, such as 0.2")
        if self.max_seconds is not None:
            check.assign(self, max_seconds=check.number(self.max_seconds, "max_seconds", positive=True))
        if self.tolerance is not None:
            check.assign(self, tolerance=check.number(self.tolerance, "tolerance"))
            if not 0 < self.tolerance < 1:
                raise check.refuse(
                    "tolerance", self.tolerance, "a relative error between 0 and 1, such as 1e-4"
                )
        check.assign(self, effort=check.number(self.effort, "effort", positive=True))
        if (place := self.checkpoint) is not None:
            place = os.fspath(place) if isinstance(place, os.PathLike) else place
            check.assign(self, checkpoint=check.text(place, "checkpoint"))
        check.whole(self.adam_steps, "adam_steps", 0, 10**7)
        check.whole(self.lbfgs_steps, "lbfgs_steps", 0, 10**7)
        check.assign(self, learning_rate=check.number(self.learning_rate, "learning_rate", positive=True))
