"""What a fit keeps of each experiment beside its states, so that it can be asked new questions."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from .._problem import Unknown
from .._readings import Input, Run
from .._records import Array
from .splines import Spline
from .unknowns import Unknowns


@dataclass(frozen=True)
class Estimates:
    """The unknowns of one experiment. Its states change along the same directions, and maybe more."""

    unknowns: Unknowns
    values: Array
    changes: Array  # [entry, direction]

    @classmethod
    def of(cls, run: Run, unknowns: Unknowns, values: Array, changes: Array) -> "Estimates":
        """This run's part of the unknowns of all experiments."""
        own, entries = unknowns.among(run.model.unknowns)
        return cls(own, values[entries], changes[entries])

    def function(self, name: str, orders: Sequence[int], arguments: Sequence[Array]) -> Array:
        own = self.unknowns
        return (
            self.values[own.coefficients[name]]
            * own.magnitudes[name]
            @ own.splines[name].design(orders, arguments)
        )

    def declared_as(self, declared: Mapping[str, Unknown]) -> "Estimates":
        """The estimates that a model still declares, with its bounds, which are not saved here."""
        own, entries = self.unknowns.among(declared)
        own = replace(own, declared={name: declared[name] for name in own.declared})
        return Estimates(own, self.values[entries], self.changes[entries])

    def pack(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        splines = {name: asdict(own) for name, own in self.unknowns.splines.items()}
        meta = {"magnitudes": self.unknowns.magnitudes, "splines": splines}
        return meta, {"estimates": self.values, "estimate changes": self.changes}

    @classmethod
    def unpack(cls, meta: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> "Estimates":
        splines = {name: Spline.unpack(own) for name, own in meta["splines"].items()}
        unknowns = Unknowns(dict.fromkeys(meta["magnitudes"], Unknown()), meta["magnitudes"], {}, splines)
        return cls(unknowns, arrays["estimates"], arrays["estimate changes"])


@dataclass(frozen=True)
class Setup:
    """All that files gave an experiment, apart from its readings."""

    domain: Mapping[str, tuple[float, float]]
    inputs: Mapping[str, Input]
    tables: Mapping[str, tuple[Array, Array]]
    seen: tuple[float, ...]  # the reach of the sensors along the layers, by which those are mapped

    @classmethod
    def of(cls, run: Run) -> "Setup":
        inputs, layout = {name: run.inputs[name] for name in run.model.inputs}, run.model.layout
        return cls(run.domain, inputs, run.tables, layout.seen if layout else ())

    def pack(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        between = {name: own.between for name, own in self.inputs.items()}
        columns = {**{name: own[:2] for name, own in self.inputs.items()}, **self.tables}
        return (
            {"domain": self.domain, "inputs": between, "tables": list(self.tables), "seen": self.seen},
            {
                f"{side} {name}": own
                for name, pair in columns.items()
                for side, own in zip(_SIDES, pair, strict=True)
            },
        )

    @classmethod
    def unpack(cls, meta: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> "Setup":
        def pair(name: str) -> tuple[Array, Array]:
            return arrays[f"{_SIDES[0]} {name}"], arrays[f"{_SIDES[1]} {name}"]

        return cls(
            {name: tuple(ends) for name, ends in meta["domain"].items()},
            {name: Input(*pair(name), between) for name, between in meta["inputs"].items()},
            {name: pair(name) for name in meta["tables"]},
            tuple(meta["seen"]),
        )


_SIDES = "argument of", "value of"
