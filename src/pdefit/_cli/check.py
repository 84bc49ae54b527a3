"""What `pdefit check` prints: how a problem and its data were understood."""

from collections.abc import Iterator

from .._notation import impulses
from .._problem import Problem, Unknown, free_edges
from .._readings import Run, read
from .._report import listing


def understanding(problem: Problem) -> str:
    has_data = any(entry.file is not None for entry in problem.data)
    readings = read(problem, forward=not has_data)
    sections = [list(_rows(run)) for run in readings.runs]
    sentences = readings.understood if has_data else ("None given; `fit` needs [[data]] or --data.",)
    return listing([*(row for rows in sections for row in rows), *(("Data", text) for text in sentences)])


def _rows(run: Run) -> Iterator[tuple[str, str]]:
    model = run.model
    if model.experiment:
        yield "Experiment", model.experiment
    yield from (("Equations", equation.text) for equation in model.equations)
    yield "States", ", ".join(model.states)
    yield "Coordinates", ", ".join(model.coordinates)
    for name, (low, high) in run.domain.items():
        yield "Domain", f"{name} from {low:g} to {high:g}{', periodic' if name in model.periodic else ''}"
    if model.region:
        yield "Boundaries", ", ".join(["boundary", *model.region.boundaries])
    for text in [_unknown_text(name, unknown) for name, unknown in model.unknowns.items()] or ["none"]:
        yield "Unknowns", text
    if model.inputs:
        yield "Inputs", ", ".join(model.inputs)
    if run.tables:
        yield "Tables", ", ".join(run.tables)
    if times := sorted({time for expr in run.expressions for time in impulses(expr).values()}):
        yield "Impulses", f"at {model.coordinates[-1]} = {', '.join(f'{time:g}' for time in times)}"
    for text in [condition.text for condition in model.conditions] or ["none"]:
        yield "Conditions", text
    if edges := free_edges(model, run.domain):
        yield "Edges", f"No condition is given for {'; '.join(edges)}. `fit` infers these from the readings."


def _unknown_text(name: str, unknown: Unknown) -> str:
    usual = Unknown()
    parts = [f"{name}({', '.join(unknown.of)})" if unknown.of else name]
    parts += [
        f"{key} {value:g}"
        for key in ("guess", "min", "max")
        if (value := getattr(unknown, key)) != getattr(usual, key)
    ]
    parts += ["optional"] * unknown.optional
    if unknown.prior:
        parts.append("prior {:g} ± {:g}".format(*unknown.prior))
    return ", ".join(parts)
