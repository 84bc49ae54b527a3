"""Sources of readings as the readers understand them, with no fit."""

import tempfile
from pathlib import Path

from hypothesis import settings

from pdefit._problem import Data, Problem
from pdefit._readings.experiments import read

PROPERTY = settings(max_examples=60, derandomize=True, deadline=None, database=None)


def understand(*sources, name="data.csv", equation="u_t = k*u_xx", domain=None, **keys):
    """Read the sources of one experiment. A text or bytes are the content of a file."""
    with tempfile.TemporaryDirectory() as folder:
        entries = []
        for n, source in enumerate(sources):
            if isinstance(source, str | bytes):
                path = Path(folder, f"{n or ''}{name}")
                path.write_bytes(source.encode() if isinstance(source, str) else source)
                source = path
            entries.append(Data(source, experiment="run" if len(sources) > 1 else None, **keys))
        return read(Problem(equation, unknowns=["k"], domain=domain or {}, data=entries))


def curves(*sources, **keys):
    """The times and values of each sensor of an ODE."""
    series = understand(*sources, equation="u_t = k*u", **keys).runs[0].series
    return [(s.points["t"].tolist(), s.values.tolist()) for s in series]
