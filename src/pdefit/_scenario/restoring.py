"""One experiment of a saved fit as a problem and a run, with any changes made."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from .._errors import InputError
from .._forward.estimates import Setup
from .._problem import Changes, Data, Model, Problem
from .._problem.problem import replaced
from .._problem.region import RegionTable
from .._readings import Input, Run, extent
from .._readings.channels import read_source
from .._readings.inputs import measured_input, with_impulses
from .._records import Outcome


def restored_problem(outcome: Outcome, experiment: str, setup: Setup, changes: Changes) -> Problem:
    keys: dict[str, Any] = {k: v for k, v in outcome.problem.items() if k not in ("experiments", "simulate")}
    own = outcome.problem.get("experiments", {}).get(experiment, {})
    keys["conditions"] = replaced(
        replaced(keys.get("conditions", ()), own.get("conditions", ())), changes.conditions
    )
    keys["domain"] = {**keys.get("domain", {}), **own.get("domain", {}), **changes.domain}
    keys["constants"] = {**keys.get("constants", {}), **own.get("constants", {})}
    if outcome.geometry:
        keys["region"] = RegionTable.unpack(keys["region"], *outcome.geometry)
    inputs = [
        column.input for entry in _entries(outcome, experiment, changes) for column in entry.columns.values()
    ]
    inputs = list(dict.fromkeys([*setup.inputs, *filter(None, inputs)]))
    # A schedule may take the place of what was constant, and a new condition may bring constants of its own.
    for section in ("constants", "definitions", "unknowns"):
        keys[section] = {name: value for name, value in keys.get(section, {}).items() if name not in inputs}
    named = {*keys["constants"], *keys["definitions"], *keys["unknowns"]}
    new = set(re.findall(r"\w+", " ".join(changes.conditions))) & set(changes.constants) - named
    keys["constants"] |= {name: changes.constants[name] for name in new}
    # Only the images' axes and the inputs' names still matter of the data.
    images = [own["axes"] for own in keys.get("data", ()) if isinstance(own.get("axes"), Mapping)]
    columns = {name: {"input": name} for name in inputs}
    keys["data"] = Data(None, columns, experiment or None, axes=images[0] if images else ())
    problem = Problem(**keys)
    return problem.with_values(changes.constants) if changes.constants else problem


def _entries(outcome: Outcome, experiment: str, changes: Changes) -> list[Data]:
    """The changes' [[data]] for this experiment. One without columns has those of the fit's own inputs."""
    saved = [Data(**own) for own in outcome.problem.get("data", ()) if changes.data]
    saved = [own for own in saved if any(column.input for column in own.columns.values())]
    entries = []
    for entry in (own for own in changes.data if own.experiment in (None, experiment) or not experiment):
        entry = replace(entry, columns=entry.columns or (saved[0].columns if saved else {}))
        if not any(column.input for column in entry.columns.values()):
            raise InputError(
                '[[data]] in the changes gives no input. Name its column, as in heater = { input = "q" }.'
            )
        entries.append(
            replace(entry, by=None, where={**entry.where, entry.by: experiment}) if entry.by else entry
        )
    if changes.data and not entries:
        raise InputError(
            f"No [[data]] in the changes is for the experiment '{experiment}'. Correct its name."
        )
    return entries


def changed_inputs(outcome: Outcome, model: Model, setup: Setup, changes: Changes) -> dict[str, Input]:
    """The fit's inputs with the new schedules, which run straight from row to row, as in `simulate`."""
    sources = [read_source(entry, model, True) for entry in _entries(outcome, model.experiment, changes)]
    if dated := [own.name for own in sources if own.stamps]:
        raise InputError(
            f"{dated[0]} holds dates. Give its times from the first timestamp of the fit, "
            "which its report states."
        )
    names = {channel.column.input for own in sources for channel in own.channels if channel.column.input}
    return {**setup.inputs, **{name: measured_input(name, sources).planned for name in names}}


def restored_ranges(model: Model, fitted: Model, setup: Setup) -> extent.Ranges:
    """The changed model's ranges. An end that the readings gave stays, and a condition's end follows it."""
    ranges = {}
    for name, saved in setup.domain.items():
        stay = [end for end in saved if end not in fitted.positions(name)]
        places = [
            place for place in (*stay, *model.positions(name)) if math.isfinite(place) or place in saved
        ]
        found = (min(places), max(places)) if len(set(places)) > 1 else saved
        low, high = (
            given if isinstance(given, float) and math.isfinite(given) else end
            for given, end in zip(model.domain.get(name, (None, None)), found, strict=True)
        )
        ranges[name] = low, high
    return ranges


def restored_run(model: Model, ranges: extent.Ranges, setup: Setup, inputs: Mapping[str, Input]) -> Run:
    if model.layout:
        model, _, ranges = extent.in_materials(model, [], ranges, setup.seen)
    extent.within_inputs(ranges, model, inputs)
    return with_impulses(Run(model, ranges, (), inputs, setup.tables))
