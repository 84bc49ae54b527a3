"""A problem's data as one Run for each experiment."""

import datetime as dt
import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from .._errors import InputError, excerpt
from .._problem import Data, Model, Problem
from . import extent
from .cf import is_gregorian
from .channels import Source, read_source
from .conversions import Unit, labels, require_one_unit
from .dates import Stamps
from .groups import by_column
from .inputs import measured_input, with_impulses
from .lookups import describe_lookup, read_lookup
from .records import Readings, Run, Series
from .sensors import as_series, by_position, describe
from .sources import is_path
from .table import counted, listing


def read(problem: Problem, *, forward: bool = False) -> Readings:
    """One Run for each of the problem's models.

    With `forward`, data are optional and only supply the inputs and the ends that [domain] leaves open.
    """
    if not problem.data and not forward:
        raise InputError(
            'There are no readings to fit. Add a [[data]] entry with file = "readings.csv", or pass data.'
        )
    problem, groups, grouping = by_column(problem, forward)
    units: list[Unit] = []
    tables = {
        name: read_lookup(name, own, problem.working.analysis, units) for name, own in problem.tables.items()
    }
    runs, titles = [], dict[str, str]()
    understood = [*(describe_lookup(*item) for item in tables.items()), *grouping]
    entries: dict[str, list[Data]] = {}
    for entry in problem.data:
        entries.setdefault(entry.experiment or "", []).append(entry)
    for name, model in problem.models.items():
        needed = [entry for entry in entries.get(name, []) if not forward or _helps_forward(entry, model)]
        sources = [read_source(entry, model, forward) for entry in needed]
        units += [unit for source in sources for unit in source.units]
        require_one_unit(units)
        titles |= {name: title for source in sources for name, title in source.titles.items() if title}
        units = list({(unit.quantity, unit.unit): unit for unit in reversed(units)}.values())[::-1]
        run, notes = _run(model, sources, forward, groups.get(name, ""))
        runs.append(replace(run, tables=tables))
        # Of many experiments from one file, the first shows how all were read.
        like_the_first = name in groups and name != next(iter(groups))
        understood += [note for note in notes if not like_the_first or _of_cells(note)]
    found, sentences = labels(problem, units, [own.reads for run in runs for own in run.series], titles)
    return Readings(_with_unique_names(runs), (*understood, *sentences), found)


def _of_cells(note: str) -> bool:
    return bool(re.search(r": (Left out (?!the columns)|Taken only)", note))


def _helps_forward(entry: Data, model: Model) -> bool:
    """Whether a simulation needs this entry: for an input, or for an open end if its file exists yet."""
    if any(column.input for column in entry.columns.values()):
        return True
    ends = [end for name in model.coordinates for end in model.domain.get(name, (math.inf,))]
    exists = Path(entry.file).is_file() if is_path(entry.file) else entry.file is not None
    return exists and not all(isinstance(end, float) and math.isfinite(end) for end in ends)


def _run(model: Model, sources: list[Source], forward: bool, instrument: str) -> tuple[Run, list[str]]:
    sources, seconds, origin = _on_one_clock(sources)
    given = _given_ranges(model, seconds)
    inputs = {name: measured_input(name, sources) for name in model.inputs}
    usable = extent.within_inputs(given, model, inputs)
    series, notes = [], []
    for source in sources:
        whole = as_series(source.channels, source.offsets, model.coordinates[-1], instrument)
        extent.require_inside(whole, model)
        cropped = [extent.crop(one, usable, model.scope.region) for one in whole]
        own = [sensor for one in cropped if len(one.values) for sensor in by_position(one)]
        # The order of a file's columns must not change the fit.
        own.sort(key=lambda one: (tuple(one.position.items()), one.reads))
        series += own
        first, *others = source.notes
        lines = [first, *([] if forward else describe(own)), *others]
        if outside := sum(len(one.values) for one in whole) - sum(len(one.values) for one in own):
            lost = listing((f"'{one.name}'" for one in cropped if not len(one.values)), 60)
            limit = "the domain" if usable == given else "the domain or the span of the inputs"
            lines.append(
                f"Left out {counted(outside, 'reading')} outside {limit}{lost and f', all of {lost} too'}."
            )
        name = Path(source.name).name
        notes += [f"{name}: {line}" for line in lines]
    if not series and not forward:
        raise InputError(
            f"No readings are left to fit{model.experiment and f' in {model.experiment}'}. "
            "Check that the columns "
            f"hold values, and that [domain] is in their units. {' '.join(notes)}"
        )
    if model.layout:
        model, series, given = extent.in_materials(model, series, given)
    domain = extent.domain(given, model, series, inputs)
    ranges = ", ".join(
        f"{name} from {low} to {high}" for name, (low, high) in extent.spelled(model, domain).items()
    )
    prefix = f"{model.experiment}: " if model.experiment else ""
    notes += [f"{prefix}{note}" for note in (*origin, f"The domain is {ranges}.")]
    return with_impulses(Run(model, domain, () if forward else tuple(series), inputs)), notes


def _on_one_clock(
    sources: list[Source],
) -> tuple[list[Source], Callable[[dt.datetime], float] | None, list[str]]:
    """The sources in seconds from their earliest timestamp, that conversion for a date, and a note."""
    dated = [(s.stamps, s.time) for s in sources if s.stamps and s.time and np.isfinite(s.stamps.ticks).any()]
    if not dated:
        return sources, None, []
    _check_comparable([(source.name, source.stamps) for source in sources if source.stamps])
    origin = min(float(np.nanmin(stamps.ticks)) for stamps, _ in dated)
    stamps, time = dated[0]

    def counted_from_origin(source: Source) -> Source:
        if not source.time:
            return source
        scale, shift = source.time.scale, source.time.shift
        channels = (
            c._replace(
                points={
                    n: (p - origin) / 1e6 * scale + shift if n == "t" else p for n, p in c.points.items()
                },
            )
            for c in source.channels
        )
        return source._replace(channels=tuple(channels))

    def seconds(moment: dt.datetime) -> float:
        where = f"The date {moment} in [domain]"
        tick, *others = {own.tick(moment, where) for own, _ in dated}
        if others:
            raise InputError(
                f"{where} is ambiguous, since the files are in different time zones. "
                f"Add its offset, as in {moment.isoformat()}+01:00."
            )
        return (tick - origin) / 1e6 * time.scale + time.shift

    times = f", times {time.scale:g}" * (time.scale != 1)
    note = f"Timestamps became seconds from {stamps.spell(origin)}{times}."
    return list(map(counted_from_origin, sources)), seconds, [note]


def _check_comparable(files: Sequence[tuple[str, Stamps]]) -> None:
    clocks: dict[str, str] = {}
    for name, stamps in files:
        if np.isfinite(stamps.ticks).any():
            zone = stamps.zone_name or "no time zone" if stamps.offsets is None else "a known time zone"
            clocks.setdefault(
                zone if is_gregorian(stamps.calendar) else f"the {stamps.calendar} calendar", name
            )
    if len(clocks) > 1:
        remedy = (
            "Convert them to one calendar."
            if not all(is_gregorian(stamps.calendar) for _, stamps in files)
            else 'Give each its offset in the header of its timestamps, as in "Time (UTC-05:00)".'
        )
        found = listing(f"{name} has {clock}" for clock, name in clocks.items())
        raise InputError(f"The timestamps cannot be put on one clock: {found}. {remedy}")


def _given_ranges(model: Model, seconds: Callable[[dt.datetime], float] | None) -> extent.Ranges:
    def number(name: str, end: float | dt.datetime | str) -> float:
        if isinstance(end, float):
            return end
        if isinstance(end, str):
            raise InputError(f"[domain] gives {name} a date and {excerpt(end)}. Use two dates, or numbers.")
        if name != "t" or not seconds:
            raise InputError(
                f"[domain] gives {name} the date {end}, but no data give it timestamps. Use numbers."
            )
        return seconds(end)

    ranges = {}
    for name in model.coordinates:
        low, high = (number(name, end) for end in model.domain.get(name, (-math.inf, math.inf)))
        if not low < high:
            raise InputError(
                f"[domain] {name} runs from {low:.10g} to {high:.10g}. Put the earlier end first."
            )
        ranges[name] = (low, high)
    return ranges


def _with_unique_names(runs: list[Run]) -> tuple[Run, ...]:
    seen: Counter[str] = Counter()

    def renamed(series: Series, experiment: str) -> Series:
        name = f"{experiment}: {series.name}" if len(runs) > 1 else series.name
        seen[name] += 1
        return replace(series, name=name if seen[name] == 1 else f"{name} ({seen[name]})")

    return tuple(
        replace(run, series=tuple(renamed(s, run.model.experiment) for s in run.series)) for run in runs
    )
