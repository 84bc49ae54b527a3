"""An outcome as one NumPy archive: its arrays, and a JSON manifest that holds the rest."""

import io
import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from .._forward.functions import FittedFunction
from .._forward.solution import Solution
from .._records import Check, Estimate, History, Labels, Outcome, Trace

_PLAIN = ("kind", "correlations", "seconds", "problem", "details", "numerical_error", "solver", "rivals")
_TRACE_PLAIN = ("name", "experiment", "reads", "position", "noise", "relative")
_TRACE_ARRAYS = ("values", "fitted", "held_out", "spikes")


def pack(outcome: Outcome) -> bytes:
    arrays: dict[str, Any] = {}
    numbers: dict[int, str] = {}

    def keep(named: Mapping[str, np.ndarray]) -> dict[str, str]:
        """Store each array once, and return its key: a number, since a user's name may not suit a zip."""
        keys = {name: numbers.setdefault(id(own), f"a{len(numbers)}") for name, own in named.items()}
        arrays.update(zip(keys.values(), named.values(), strict=True))
        return keys

    def fields(named: Mapping[str, Any]) -> dict[str, Any]:
        packed = {name: field.pack() for name, field in named.items()}
        return {name: {"meta": meta, "arrays": keep(own)} for name, (meta, own) in packed.items()}

    history = outcome.history
    manifest = {key: getattr(outcome, key) for key in _PLAIN} | {
        "understood": outcome.understood,
        "params": {name: asdict(estimate) for name, estimate in outcome.params.items()},
        "derived": {name: asdict(estimate) for name, estimate in outcome.derived.items()},
        "labels": asdict(outcome.labels),
        "geometry": outcome.geometry and {"meta": outcome.geometry[0], "arrays": keep(outcome.geometry[1])},
        "checks": [asdict(check) for check in outcome.checks],
        "solutions": fields(outcome.solutions),
        "functions": fields(outcome.functions),
        "history": {
            "losses": keep(history.losses),
            "params": keep(history.params),
            "arrays": keep({"seconds": history.seconds}),
        },
        "traces": [
            {key: getattr(trace, key) for key in _TRACE_PLAIN}
            | {
                "offset": trace.offset and asdict(trace.offset),
                "points": keep(trace.points),
                "arrays": keep({key: getattr(trace, key) for key in _TRACE_ARRAYS}),
            }
            for trace in outcome.traces
        ],
    }
    text = json.dumps(
        manifest, default=lambda value: dict(value) if isinstance(value, Mapping) else value.tolist()
    )
    buffer = io.BytesIO()
    np.savez(buffer, manifest=np.frombuffer(text.encode(), np.uint8), **arrays)
    return buffer.getvalue()


def unpack(path: Path) -> Outcome:
    with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
        arrays = dict(archive)
    manifest = json.loads(arrays["manifest"].tobytes())

    def take(keys: Mapping[str, str]) -> dict[str, Any]:
        return {name: arrays[key] for name, key in keys.items()}

    def fields(kind: Any, section: str) -> dict[str, Any]:
        return {name: kind.unpack(e["meta"], take(e["arrays"])) for name, e in manifest[section].items()}

    states = fields(_states_of(manifest.get("solver", "network")), "solutions")
    history = manifest["history"]
    return Outcome(
        **{key: manifest[key] for key in _PLAIN if key in manifest},
        understood=tuple(manifest["understood"]),
        params={name: _estimate(entry) for name, entry in manifest["params"].items()},
        derived={name: _estimate(entry) for name, entry in manifest.get("derived", {}).items()},
        labels=Labels(**manifest.get("labels", {})),
        geometry=(own := manifest.get("geometry")) and (own["meta"], take(own["arrays"])),
        checks=tuple(Check(**entry) for entry in manifest["checks"]),
        solutions={
            name: Solution.unpack(states[name], own["meta"], take(own["arrays"]))
            for name, own in manifest["solutions"].items()
        },
        functions=fields(FittedFunction, "functions"),
        history=History(take(history["losses"]), take(history["params"]), **take(history["arrays"])),
        traces=tuple(
            Trace(
                **{key: entry[key] for key in _TRACE_PLAIN},
                **take(entry["arrays"]),
                points=take(entry["points"]),
                offset=entry["offset"] and _estimate(entry["offset"]),
            )
            for entry in manifest["traces"]
        ),
    )


def _states_of(solver: str) -> Any:
    """The class that unpacks a solver's states. It is imported late, since the network's brings JAX."""
    if solver == "classical":
        from .._classical.tabulated import Tabulated

        return Tabulated
    from .._network.solution import Trained

    return Trained


def _estimate(entry: dict[str, Any]) -> Estimate:
    interval = entry.pop("interval")
    return Estimate(interval=interval and tuple(interval), **entry)
