"""Hand-made outcomes, so that rendering and saving are tested without training."""

from dataclasses import dataclass, replace

import numpy as np

from pdefit import InputError
from pdefit._records import Band, Check, Estimate, History, Outcome, Trace


@dataclass
class Ramp:
    """The nth name is n + 1 times `slope` times the sum of the arguments, ± 0.1."""

    domain: dict
    names: tuple = ("u",)
    slope: float = 1.0
    identifiable: bool = True

    def values(self, **at):
        assert set(at) == set(self.domain)
        total = self.slope * sum(np.asarray(points, float) for points in at.values())
        return {name: (n + 1) * total for n, name in enumerate(self.names)}

    def bands(self, **at):
        return {name: Band(value, value - 0.1, value + 0.1) for name, value in self.values(**at).items()}

    def informed(self, **at):
        return sum(at.values()) < 0.755 * sum(high for _, high in self.domain.values())

    def ingredients(self):
        raise InputError("A ramp has no equation.")

    def pack(self):
        return {"domain": self.domain, "names": self.names}, {"slope": np.array(self.slope)}

    @classmethod
    def unpack(cls, meta, arrays):
        return cls(meta["domain"], tuple(meta["names"]), float(arrays["slope"]))


def trace(name="near", count=50, x=0.25, scattered=False, **changes):
    random = np.random.default_rng(round(1000 * x))
    t = np.linspace(0, 5, count)
    points = {"x": random.random(count), "t": t} if scattered else {"t": t}
    fitted = points.get("x", x) + t
    spikes = np.arange(count) == count // 3
    values = fitted + 0.05 * random.standard_normal(count) + 2 * spikes
    position = {} if scattered else {"x": x}
    made = Trace(name, "", "u", position, points, values, fitted, np.arange(count) % 5 == 4, spikes, 0.05)
    return replace(made, **changes)


def outcome(**changes):
    decay = 0.5 ** np.arange(10)
    made = Outcome(
        kind="fit",
        params={
            "kappa": Estimate(0.01002345, 0.0001234, (0.0097816, 0.0102653)),
            "q": Estimate(0.99871, 0.0021, (0.99459, 1.00283)),
        },
        correlations={"kappa": {"kappa": 1.0, "q": 0.7}, "q": {"kappa": 0.7, "q": 1.0}},
        checks=(
            Check("converged", "error", True, "The estimates settled."),
            Check("inferred_edges", "warning", True, "Both ends were inferred."),
        ),
        solutions={"": Ramp({"x": (0.0, 1.0), "t": (0.0, 5.0)})},
        functions={},
        traces=(trace(), trace("far", x=0.75, offset=Estimate(0.02, 0.01, (0.0004, 0.0396)))),
        history=History(
            {"data": decay, "equations": decay**2, "held-out": np.where(decay < 0.2, 2 * decay, np.nan)},
            {"kappa": 0.01 + decay / 100, "q": 1 - decay},
            np.arange(10) / 10,
        ),
        seconds=1.25,
        understood=("Time is 'Time (s)'.",),
        problem={"equations": ["u_t = kappa*u_xx + q"], "unknowns": {"kappa": {}, "q": {}}},
        details={"status": "converged", "network": "2-12-1", "steps": 10},
    )
    return replace(made, **changes)
