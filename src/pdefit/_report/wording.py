"""The sentences that the terminal and the page share."""

import math
from collections.abc import Sequence
from typing import Literal

from .._records import Check, FunctionField, Labels, Outcome, Trace
from .._units import pretty
from .rounding import estimate_cells, rounded
from .summary import function_summary


def failures(outcome: Outcome) -> list[Check]:
    """The failed checks, errors first."""
    return sorted((check for check in outcome.checks if not check.passed), key=lambda c: c.level != "error")


def failed(checks: Sequence[Check], level: Literal["error", "warning"]) -> list[str]:
    """The messages of the failed checks of one level."""
    return [check.message for check in checks if check.level == level and not check.passed]


def verdict(outcome: Outcome) -> str:
    subject = "fit" if outcome.kind == "fit" else "solution"
    if not outcome.valid:
        return f"NOT VALID: do not trust this {subject}."
    if warnings := failures(outcome):
        return f"Valid, with {_counted(len(warnings), 'warning')}."
    return f"Valid: the {subject} passed every check."


def estimate_tables(outcome: Outcome) -> list[list[tuple[str, ...]]]:
    """The unknowns and the derived values, each under its headings. Units get a column if there are any."""
    sections = {"Unknown": outcome.params, "Derived": outcome.derived}
    width = 4 + any(pretty(own.unit) for section in sections.values() for own in section.values())
    return [
        [
            (title, "Value", "Std. error", "95% interval", "Unit")[:width],
            *((name, *estimate_cells(own), pretty(own.unit))[:width] for name, own in section.items()),
        ]
        for title, section in sections.items()
        if section
    ]


def facts(outcome: Outcome) -> list[tuple[str, str]]:
    """What a reader wants next after the estimates, each under a label."""
    rows = [
        (_signature(name, function), _function(outcome, name)) for name, function in outcome.functions.items()
    ]
    rows += [("Terms", check.message) for check in outcome.checks if check.name == "terms"]
    traces, details = outcome.traces, outcome.details
    if traces:
        rows += [("Readings", _readings(traces)), ("Noise", _noise(traces, outcome.labels))]
    if offsets := [trace.offset.value for trace in traces if trace.offset]:
        rows.append(("Offsets", _spread([f"{value:.2g}" for value in sorted(offsets)])))
    if holdout := details.get("holdout"):
        errors = (
            f"RMS error {_figure(holdout['rms'])}, against {_figure(holdout['training_rms'])} in training"
        )
        rows.append(("Held out", f"{_counted(holdout['count'], 'reading')}: {errors}"))
    rows += [("Edges", c.message) for c in outcome.checks if c.name == "inferred_edges" and c.passed]
    effort = [f"network {details['network']}"] if "network" in details else []
    effort += [f"classical solver, {details['mesh']}"] if "mesh" in details else []
    effort += [_counted(details["steps"], "step")] if "steps" in details else []
    effort += [f"numerical error {outcome.numerical_error:.1g}"] if outcome.numerical_error else []
    return [
        *rows,
        (
            "Training" if outcome.solver == "network" else "Solver",
            "; ".join([*effort, f"{outcome.seconds:.1f} s"]),
        ),
    ]


def state_name(state: str, experiment: str) -> str:
    return f"{state}[{experiment}]" if experiment else state


def noise_level(trace: Trace) -> str:
    return f"{_figure(100 * trace.noise)}%" if trace.relative else _figure(trace.noise)


def _signature(name: str, function: FunctionField) -> str:
    return f"{name}({', '.join(function.domain)})"


def _function(outcome: Outcome, name: str) -> str:
    function, summary = outcome.functions[name], function_summary(outcome, name)
    low, high = (rounded(summary[end], summary["half_width"]) for end in ("min", "max"))
    extent = f"from {low} to {high} {pretty(summary['unit'])}".rstrip()
    if not function.identifiable:
        return f"not fixed by the data ({extent})"
    return (
        f"{extent}, typically ± {summary['half_width']:.2g} (95%); "
        f"the data inform {summary['informed_share']:.0%} of its domain"
    )


def _readings(traces: Sequence[Trace]) -> str:
    text = f"{sum(trace.values.size for trace in traces):,} in {len(traces):,} series"
    aside = sum(int(trace.spikes.sum()) for trace in traces)
    return f"{text}; {aside:,} set aside" if aside else text


def _noise(traces: Sequence[Trace], labels: Labels) -> str:
    unit, *others = {labels.unit(trace.reads) for trace in traces}
    shown = "" if others or any(trace.relative for trace in traces) else pretty(unit)
    ordered = sorted(traces, key=lambda trace: trace.noise)
    kinds = ([noise_level(t) for t in ordered if t.relative == relative] for relative in (False, True))
    return (
        " and ".join(_spread(levels) for levels in kinds if levels)
        + f" {shown}".rstrip()
        + " (standard deviation)"
    )


def _spread(ordered: Sequence[str]) -> str:
    return " to ".join(dict.fromkeys([ordered[0], ordered[-1]]))


def _figure(value: float | None) -> str:
    return "unknown" if value is None or math.isnan(value) else f"{value:.3g}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
