"""States and expressions at points, with their bands."""

from collections.abc import Mapping, Sequence

from .._errors import InputError, excerpt
from .._forward.states import Points
from .._notation import free_coordinates
from .._readings.conversions import Unit, result_units
from .._records import Band, Outcome
from .._statistics.propagation import Propagation
from .asking import Answer


def read_columns(
    outcome: Outcome, answer: Answer, states: Sequence[str], reads: Mapping[str, str], points: Points
) -> tuple[dict[str, Band], dict[str, str]]:
    """The band of each state and of each of the `reads` by name, and the units of those that have one."""
    run, problem, columns = answer.response.run, answer.problem, {}
    propagation = Propagation(answer.response, outcome.params, answer.resolver)
    for name, text in {**{state: state for state in states}, **reads}.items():
        expr = run.model.question(text, run.domain, problem.derived)
        free = free_coordinates(expr, run.model.coordinates)
        if lacking := [own for own in free if own not in points]:
            raise InputError(f"{excerpt(text)} needs {lacking[0]}, which the points lack. Add that column.")
        value, _, low, high = propagation(expr, {own: points[own] for own in free})
        columns[name] = Band(value, low, high)
    if not (reads and (known := outcome.labels.units)):
        return columns, {}
    written = [Unit(n, known[n], n) for n in problem.names.measured if n in known and n not in problem.units]
    units = result_units(problem, written, list(reads.values()))
    return columns, {name: units[text] for name, text in reads.items() if text in units}
