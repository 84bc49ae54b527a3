"""A long fit's state on disk, so that it can go on after being killed.

The file is a NumPy archive with a JSON manifest. It holds every attempt begun so far, since the best of
them is the answer.
"""

import hashlib
import io
import json
import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from .._errors import InputError
from .._pinn.axes import Axis
from .._problem import Problem
from .._readings import Run
from .._records import Check, History
from .journal import Journal
from .stages import Course

PAUSE = 20.0  # seconds before the first save, and between saves
_FORMAT = 1
_MARK = "pdefit-checkpoint"  # the manifest's name, by which a checkpoint is told from any other archive
_IDLE_SETTINGS = (
    "checkpoint",
    "max_seconds",
    "intervals",
    "devices",
)  # none changes what training is to find

Arrays = dict[str, Any]


class Checkpoint:
    def __init__(self, problem: Problem, runs: Sequence[Run], write: Callable[[Path, bytes], None]) -> None:
        """Read what an earlier run left, if anything. `write` must replace a file in one step."""
        self._digest, self._write = _digest(problem, runs), write
        self._path = _file(problem.settings.checkpoint, self._digest)
        self._manifest, self._arrays = self._read() if self._path.exists() else ({"attempts": {}}, {})
        self._courses: dict[str, Course] = {}
        self._due = time.monotonic() + PAUSE
        self.check: Check | None = None  # what the result should say about it
        self.wanted = False  # after the run, which was stopped early

    def resume(self, journal: Journal) -> None:
        """Put back the history, and from now on save after a step when it is time."""
        journal.after_step = self._save_if_due
        if self._arrays:
            losses, params = (
                {name: self._arrays[f"{kind}.{n}"] for n, name in enumerate(self._manifest[kind])}
                for kind in ("losses", "params")
            )
            journal.resume(History(losses, params, self._arrays["seconds"]))
            self.check = Check("checkpoint", "warning", True, f"It resumed after step {journal.steps}.")

    def follow(self, attempt: int, course: Course) -> None:
        """Move a new course to where the same attempt was saved, and include it in later saves."""
        if saved := self._manifest["attempts"].get(str(attempt)):
            try:
                _restore(course, saved, _under(str(attempt), self._arrays))
            except (ValueError, LookupError, TypeError):
                raise self._refusal("is damaged") from None
        self._courses[str(attempt)] = course

    def save(self) -> None:
        for attempt, course in self._courses.items():
            self._manifest["attempts"][attempt], arrays = _snapshot(course)
            self._arrays |= {f"{attempt}.{name}": array for name, array in arrays.items()}
        history = course.trainer.journal.history()
        self._arrays["seconds"] = history.seconds
        for kind, series in (("losses", history.losses), ("params", history.params)):
            # Numbered, since a user's names may not suit a zip file.
            self._manifest[kind] = list(series)
            self._arrays |= {f"{kind}.{n}": values for n, values in enumerate(series.values())}
        manifest = self._manifest | {"format": _FORMAT, "digest": self._digest}
        text = json.dumps(manifest, default=lambda value: value.tolist())
        buffer = io.BytesIO()
        self._arrays[_MARK] = np.frombuffer(text.encode(), np.uint8)
        np.savez(buffer, **self._arrays)
        try:
            self._write(self._path, buffer.getvalue())
        except InputError as error:  # a full disk should not end the fit that the file is there to protect
            self.check = Check("checkpoint", "warning", False, f"A checkpoint was not saved. {error}")
        self._due = time.monotonic() + PAUSE

    def keep(self) -> None:
        """Save now, and leave the file for the next run."""
        self.save()
        self.wanted = True

    def finish(self) -> None:
        if self._arrays and not self.wanted:
            with suppress(OSError):
                self._path.unlink()

    def _save_if_due(self) -> None:
        if time.monotonic() >= self._due:
            self.save()

    def _read(self) -> tuple[dict[str, Any], Arrays]:
        try:
            if not self._path.is_file():  # opening a pipe would wait for ever
                raise OSError
            with self._path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
                manifest = json.loads(archive[_MARK].tobytes())
                arrays = dict(archive)
            same = (manifest["format"], manifest["digest"]) == (_FORMAT, self._digest)
        except (BadZipFile, OSError, EOFError, ValueError, LookupError, TypeError):
            raise self._refusal("is not a checkpoint, or is damaged") from None
        if not same:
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
        for column in (*columns, *(column for record in run.inputs.values() for column in record)):
            digest.update(column.tobytes())
    return digest.hexdigest()


def _snapshot(course: Course) -> tuple[dict[str, Any], Arrays]:
    """Of the course and its trainer every number and array is kept, so a new one needs no line here."""
    trainer = course.trainer
    saved = {
        "hidden": trainer.shape.hidden,
        "frames": [
            {
                "axes": [asdict(axis) for axis in f.axes],
                "centre": f.centre,
                "spread": f.spread,
                "cuts": f.cuts,
            }
            for f in trainer.shape.frames
        ],
        "smoothness": {
            name: {key: value for key, value in vars(prior).items() if key != "centres"}
            for name, prior in trainer.priors.smoothness.items()
        },
        "random": trainer.rng.bit_generator.state,
    }
    parts = {"course": course, "trainer": trainer, "point": trainer.point, "noise": trainer.noise}
    arrays = {
        f"{part}.{name}": np.asarray(value)
        for part, holder in parts.items()
        for name, value in vars(holder).items()
        if isinstance(value, int | float | np.generic | np.ndarray)
    }
    return saved, arrays


def _restore(course: Course, saved: dict[str, Any], arrays: Arrays) -> None:
    trainer = course.trainer
    frames = [
        replace(frame, **_tuples(kept) | {"axes": tuple(Axis(**axis) for axis in kept["axes"])})
        for frame, kept in zip(trainer.shape.frames, saved["frames"], strict=True)
    ]
    shape = replace(trainer.shape, frames=frames, hidden=tuple(saved["hidden"]))
    point = replace(trainer.point, **_under("point", arrays))
    if (*point.local.shape, len(point.shared)) != (shape.windows, shape.network.size, len(trainer.signs)):
        raise ValueError
    trainer.adopt(shape, point)
    trainer.noise = replace(trainer.noise, **_under("noise", arrays))
    smoothness = {
        name: replace(prior, **_tuples(saved["smoothness"][name]))
        for name, prior in trainer.priors.smoothness.items()
    }
    trainer.priors = replace(trainer.priors, smoothness=smoothness)
    trainer.rng.bit_generator.state = saved["random"]
    for part, holder in (("course", course), ("trainer", trainer)):
        vars(holder).update({k: v for k, v in _under(part, arrays).items() if k in vars(holder)})


def _under(prefix: str, arrays: Arrays) -> Arrays:
    """The entries whose names start so, with single numbers as Python's own."""
    return {
        name.removeprefix(f"{prefix}."): value.item() if getattr(value, "ndim", None) == 0 else value
        for name, value in arrays.items()
        if name.startswith(f"{prefix}.")
    }


def _tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _tuples(entry) for key, entry in value.items()}
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
