"""What `pdefit check` prints: how a problem and its data were understood."""

from collections.abc import Iterator, Mapping, Sequence

from .._notation import impulses
from .._problem import Layout, Problem, Unknown, free_edges
from .._readings import Run
from .._readings.experiments import read
from .._readings.extent import spelled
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
    yield from (("Equations", equation.text) for equation in model.equations if equation.counted)
    kept = {name: [c for c in model.coordinates if c not in own] for name, own in model.lumped.items()}
    yield (
        "States",
        ", ".join(f"{name}({', '.join(kept[name])})" if name in kept else name for name in model.states),
    )
    yield "Coordinates", ", ".join(model.coordinates)
    for name, (low, high) in spelled(model, run.domain, 6).items():
        yield "Domain", f"{name} from {low} to {high}{', periodic' if name in model.periodic else ''}"
    if model.layout:
        yield from (("Materials", text) for text in _materials(model.layout, model.scope.properties))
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
    for text in list(dict.fromkeys(condition.text for condition in model.conditions)) or ["none"]:
        yield "Conditions", text
    if edges := free_edges(model, run.domain):
        yield "Edges", f"No condition is given for {'; '.join(edges)}. `fit` infers these from the readings."


def _materials(layout: Layout, properties: Mapping[str, Sequence[str]]) -> Iterator[str]:
    tiling = layout.tiling
    for n, (part, place) in enumerate(zip(tiling.parts, tiling.declared, strict=True)):
        ranges = {name: (f"{low:g}", f"{high:g}") for name, (low, high) in part.box.items()}
        spans = [
            f"{name} from {a} to {b}"
            for name, (a, b) in (ranges or {tiling.axis: (tiling.texts[n], tiling.texts[n + 1])}).items()
        ]
        values = [f"{name} = {texts[place].removesuffix('.0')}" for name, texts in properties.items()]
        if part.name:
            yield f"{part.name}: {'a shape within ' * bool(part.region)}{', '.join([*spans, *values])}"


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
