"""A long fit's state on disk, so that it can go on after being killed.

The file is a NumPy archive with a JSON manifest, which holds the `State` and the history.
"""

import hashlib
import io
import json
import os
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from .._errors import InputError
from .._forward import Journal
from .._network.axes import Axis
from .._network.space import TrialSpace
from .._network.windows import Frame
from .._optimize import Point
from .._problem import Problem
from .._readings import Run
from .._records import Check, History, Status
from .._statistics.noise import Noise
from .._statistics.priors import Priors
from .._statistics.smoothness import Smoothness
from .decide import ErrorEstimate
from .state import Ending, State, Task

PAUSE = 20.0  # seconds before the first save, and between saves
_FORMAT = 2
_MARK = "pdefit-checkpoint"  # the manifest's name, by which a checkpoint is told from any other archive
# None of these changes what training is to find.
_IDLE_SETTINGS = ("checkpoint", "max_seconds", "intervals", "devices", "tolerance", "effort")
# The only things that a file can ask to have built.
_KINDS = {
    kind.__name__: kind
    for kind in (
        State,
        Ending,
        ErrorEstimate,
        TrialSpace,
        Frame,
        Axis,
        Point,
        Noise,
        Priors,
        Smoothness,
        History,
    )
}

Arrays = dict[str, Any]


class Checkpoint:
    def __init__(self, problem: Problem, runs: Sequence[Run], write: Callable[[Path, bytes], None]) -> None:
        """Read what an earlier run left, if anything. `write` must replace a file in one step."""
        self._digest, self._write = _digest(problem, runs), write
        self._path = _file(problem.settings.checkpoint, self._digest)
        self._found = self._read() if self._path.exists() else None
        self._remove = self._found is not None
        self._due = time.monotonic() + PAUSE
        self.check: Check | None = None  # what the result should say about it

    def resume(self, first: State, journal: Journal) -> State:
        """The saved state if there is one, with its history put back in the journal."""
        if self._found is None:
            return first
        (manifest, arrays), self._found = self._found, None
        try:
            state, history = _unpacked(manifest["saved"], _given(first.task), arrays)
            if state.point.local.shape != (state.space.patches, state.space.network.size):
                raise ValueError
            journal.resume(history)
            more = first.allowance - manifest["effort"] / first.task.settings.effort * first.allowance
        except (ValueError, LookupError, TypeError, AttributeError):
            raise self._refusal("is damaged") from None
        self.check = Check("checkpoint", "warning", True, f"It resumed after step {journal.steps}.")
        space = replace(state.space, hardware=first.space.hardware)
        return replace(state, space=space, allowance=state.allowance + more)

    def save_if_due(self, state: State, journal: Journal) -> None:
        if time.monotonic() >= self._due:
            self._save(state, journal)

    def keep(self, state: State, journal: Journal) -> None:
        """Save now, and leave the file for the next run."""
        self._save(state, journal)
        self._remove = False

    def finish(self) -> None:
        if self._remove:
            with suppress(OSError):
                self._path.unlink()

    def _save(self, state: State, journal: Journal) -> None:
        arrays: Arrays = {}
        saved = _packed((state, journal.history()), _given(state.task), arrays)
        manifest = {
            "format": _FORMAT,
            "digest": self._digest,
            "effort": state.task.settings.effort,
            "saved": saved,
        }
        arrays[_MARK] = np.frombuffer(json.dumps(manifest, default=np.generic.item).encode(), np.uint8)
        buffer = io.BytesIO()
        np.savez(buffer, **arrays)
        try:
            self._write(self._path, buffer.getvalue())
        except InputError as error:  # a full disk should not end the fit that the file is there to protect
            self.check = Check("checkpoint", "warning", False, f"A checkpoint was not saved. {error}")
        self._due, self._remove = time.monotonic() + PAUSE, True

    def _read(self) -> tuple[dict[str, Any], Arrays]:
        try:
            if not self._path.is_file():  # opening a pipe would wait for ever
                raise OSError
            with self._path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
                manifest = json.loads(archive[_MARK].tobytes())
                arrays = dict(archive)
            version, digest = manifest["format"], manifest["digest"]
        except (BadZipFile, OSError, EOFError, ValueError, LookupError, TypeError):
            raise self._refusal("is not a checkpoint, or is damaged") from None
        if version != _FORMAT:
            raise self._refusal("is a checkpoint of another version of pdefit, which this one cannot resume")
        if digest != self._digest:
            raise self._refusal("is the checkpoint of another problem, other readings or other settings")
        return manifest, arrays

    def _refusal(self, reason: str) -> InputError:
        return InputError(f"{self._path} {reason}. Choose another place, or delete it to start afresh.")


def _file(place: str, digest: str) -> Path:
    """In a folder each fit has a file of its own, so that none replaces another's."""
    in_folder = place.endswith(("/", os.sep)) or os.path.isdir(place)
    path = Path(place, f"checkpoint-{digest[:12]}.npz") if in_folder else Path(place)
    nearest = next(parent for parent in path.absolute().parents if os.path.exists(parent))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write a checkpoint in {nearest}. Choose another place.")
    return path


def _digest(problem: Problem, runs: Sequence[Run]) -> str:
    stated = problem.to_dict()
    stated["settings"] = {k: v for k, v in stated.get("settings", {}).items() if k not in _IDLE_SETTINGS}
    digest = hashlib.sha256(json.dumps(stated).encode())
    for run in runs:
        digest.update(json.dumps([dict(run.domain), [series.name for series in run.series]]).encode())
        columns = [column for s in run.series for column in (s.values, *s.coordinates.values())]
        columns += [own for s in run.series for own in (s.sigma, s.sides) if own is not None]
        columns += [column for own in run.inputs.values() for column in (own.times, own.values)]
        columns += [column for own in run.tables.values() for column in own]
        for column in columns:
            digest.update(column.tobytes())
    return digest.hexdigest()


def _given(task: Task) -> list[Any]:
    """What the problem itself supplies, and a file only refers to."""
    space = task.space
    return [
        task,
        space.runs,
        space.unknowns,
        *(part for frame in space.frames for part in (frame.region, frame.wedges, frame.parts)),
    ]


def _packed(value: Any, given: list[Any], arrays: Arrays) -> Any:
    """As JSON. The arrays in it are added to `arrays`."""
    for index, known in enumerate(given):
        if value is known:
            return {"given": index}
    if isinstance(value, np.ndarray):
        arrays[name := str(len(arrays))] = value
        return {"array": name}
    if isinstance(value, Status):
        return {"status": value}
    if isinstance(value, Mapping):
        return {"mapping": {key: _packed(entry, given, arrays) for key, entry in value.items()}}
    if (kind := type(value).__name__) in _KINDS:
        return {kind: [_packed(getattr(value, field.name), given, arrays) for field in fields(value)]}
    return [_packed(entry, given, arrays) for entry in value] if isinstance(value, list | tuple) else value


def _unpacked(value: Any, given: list[Any], arrays: Arrays) -> Any:
    if isinstance(value, list):
        return tuple(_unpacked(entry, given, arrays) for entry in value)
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    if kind == "mapping":
        return {key: _unpacked(entry, given, arrays) for key, entry in content.items()}
    if kind in _KINDS:
        return _KINDS[kind](*_unpacked(content, given, arrays))
    finders: dict[str, Callable[[Any], Any]] = {
        "given": given.__getitem__,
        "array": arrays.__getitem__,
        "status": Status,
    }
    return finders[kind](content)
