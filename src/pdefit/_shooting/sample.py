"""Many runs of one kind are searched through a few of them."""

from dataclasses import replace

import numpy as np

from .._forward import Observations
from .._policy import POLICY
from .._problem import declared_name
from .._records import Array
from .experiments import Experiments, arrange


def sample_of(experiments: Experiments) -> Experiments | None:
    """The two runs with the most readings, or None unless there are many, all with the same equations."""
    runs, sizes = experiments.observations.runs, experiments.sizes
    kinds = {tuple(own.text for own in run.model.equations) for run in runs}
    if len(runs) <= 2 * POLICY.clearly or len(kinds) > 1 or sizes.unknowns.splines:
        return None
    counts = [sum(int((~series.censored).sum()) for series in run.series) for run in runs]
    chosen = sorted(np.argsort(np.negative(counts), kind="stable")[:2])
    seen = Observations([runs[n] for n in chosen])
    own, names = sizes.unknowns, {series.name for series in seen.series}
    unknowns = replace(
        own,
        declared={name: own.declared[name] for name in seen.declared},
        offsets={name: size for name, size in own.offsets.items() if name in names},
    )
    return arrange(seen, replace(sizes, unknowns=unknowns, states=[sizes.states[n] for n in chosen]))


def for_all(experiments: Experiments, sample: Experiments, values: Array) -> Array:
    """Values for all runs from the sample's. An unknown of each run's own starts at its mean there."""
    found: dict[str, list[float]] = {}
    for label, value in sample.sizes.unknowns.values(values[sample.shared]).items():
        found.setdefault(declared_name(label), []).append(value)
    unknowns = experiments.sizes.unknowns
    shared = unknowns.vector(
        {label: float(np.mean(found[declared_name(label)])) for label in unknowns.constants}, 0.0
    )
    return experiments.vector(np.clip(shared / unknowns.scale, unknowns.low, unknowns.high))
