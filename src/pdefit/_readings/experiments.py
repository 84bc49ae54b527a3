"""A problem's data as one Run per experiment."""

import math
import re
from collections.abc import Mapping

import numpy as np

from .._errors import InputError
from .._problem import Column, Data, Model, Problem
from .records import Readings, Run, Series


def read(problem: Problem, *, forward: bool = False) -> Readings:
    runs = []
    for name, model in problem.models.items():
        entries = [e for e in problem.data if (e.experiment or "") == name and not forward]
        series = [s for entry in entries for s in _series(entry, model)]
        domain = {}
        for c in model.coordinates:
            seen = [p for p in model.positions(c) if math.isfinite(p)]
            for s in series:
                seen += [s.position[c]] if c in s.position else []
                seen += [s.points[c].min(), s.points[c].max()] if c in s.points else []
            low, high = model.domain.get(c, (-math.inf, math.inf))
            assert isinstance(low, float) and isinstance(high, float)
            if not seen and math.isinf(high - low):
                raise InputError(f"'{c}' has no range. Add {c} = [low, high] to [domain].")
            domain[c] = (
                float(min(seen) if math.isinf(low) else low),
                float(max(seen) if math.isinf(high) else high),
            )
        runs.append(Run(model, domain, tuple(series), {}))
    return Readings(tuple(runs), ())


def _series(entry: Data, model: Model) -> list[Series]:
    if isinstance(entry.file, Mapping):
        table = {k: np.asarray(v, float).ravel() for k, v in entry.file.items()}
    else:
        with open(entry.file) as file:
            table = dict(
                zip(file.readline().strip().split(","), np.loadtxt(file, delimiter=",").T, strict=True)
            )
    columns = dict(entry.columns)
    for header in () if columns else table:
        wide = re.fullmatch(r"(\w=[-+.\de]+)\w*", header)
        reads = (
            "t" if header.lower().startswith("time") else f"{model.states[0]}({wide[1]})" if wide else header
        )
        columns[header] = Column(reads)
    numbers = {h: table[h] * c.scale + c.shift for h, c in columns.items()}
    points = {c.reads: numbers[h] for h, c in columns.items() if c.reads in model.coordinates}
    found = []
    for header, column in columns.items():
        if column.reads in points or not column.reads:
            continue
        sensor = model.sensor(column.reads)
        free = {c: points[c] for c in sensor.free}
        space = [c for c in free if c != "t"] if "t" in free else []
        order = np.lexsort(list(free.values()))
        groups = [({}, order)]
        if space:
            places, index = np.unique(np.stack([free[c] for c in space], 1), axis=0, return_inverse=True)
            if 3 * len(places) <= len(order):
                groups = [
                    (dict(zip(space, map(float, p), strict=True)), order[index[order] == i])
                    for i, p in enumerate(places)
                ]
        for place, rows in groups:
            found.append(
                Series(
                    f"{header} {place}" if place else header,
                    header,
                    column.reads,
                    sensor.expr,
                    {**sensor.position, **place},
                    {c: v[rows] for c, v in free.items() if c not in place},
                    numbers[header][rows],
                    column.sigma,
                    column.noise == "relative",
                    entry.offsets,
                )
            )
    return found
