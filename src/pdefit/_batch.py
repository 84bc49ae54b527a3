"""Many independent fits of one problem, in turn or on any `concurrent.futures` executor."""

import os
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor, as_completed
from contextlib import suppress
from pathlib import Path
from typing import Any

from ._errors import InputError
from ._fit import fit, with_settings
from ._problem import Problem
from ._readings.sources import data_files, is_path
from ._records import Status
from ._result import Result
from ._result.batch import Batch, Entry, check_batch_directory, folder_names, is_table

Stopped = Callable[[], bool] | None  # asked where a fit runs, before it starts and at each step
Job = tuple[Problem, Any, Path | None, Stopped]
_NOT_FITTED = "It was not fitted: the run was interrupted."


def fit_many(
    problem: Problem | str | Path,
    sources: Any,
    *,
    executor: Executor | None = None,
    directory: str | os.PathLike[str] | None = None,
    finished: Callable[[str, Entry], None] | None = None,
    **settings: Any,
) -> Batch:
    """Fit each source of readings on its own. A bad source gets its error in the table, and stops no other.

    `sources` is a folder, a sequence of folders and of what `fit` takes as data, or a mapping from names to
    data. With `directory`, each fit is saved there as it ends, and at last the table. `finished` is called
    with each name and its Result or error message. Ctrl-C keeps the fits so far.
    """
    return fit_each(with_settings(problem, settings), named_sources(sources), executor, directory, finished)


def fit_each(
    problem: Problem,
    named: Mapping[str, Any],
    executor: Executor | None,
    directory: str | os.PathLike[str] | None,
    finished: Callable[[str, Entry], None] | None,
    stopped: Stopped = None,
) -> Batch:
    if (place := problem.settings.checkpoint) and os.path.isfile(place):
        raise InputError(f"{place} is a file, but many fits keep their checkpoints in a folder. Name one.")
    root = None if directory is None else Path(directory)
    folders = folder_names(named) if root else {}
    if root:
        check_batch_directory(root, folders.values())
    jobs: dict[str, Job] = {}
    for name, source in named.items():
        folder = root / folders[name] if root else None
        checkpoints = place or folder
        own = with_settings(problem, {"checkpoint": os.path.join(checkpoints, "")} if checkpoints else {})
        jobs[name] = own, source, folder, stopped

    entries: dict[str, Entry] = dict.fromkeys(named, _NOT_FITTED)
    with suppress(KeyboardInterrupt):
        for name, entry in _in_turn(jobs) if executor is None else _on(executor, jobs):
            entries[name] = entry
            if finished and entry != _NOT_FITTED:
                finished(name, entry)
    batch = Batch(entries, folders)
    if root and batch.results:
        batch.save_table(root)
    return batch


def named_sources(sources: Any) -> dict[str, Any]:
    """The sources by name: a file by its path, and readings in memory by their place in the sequence."""
    if isinstance(sources, Mapping):
        pairs = [(str(name), source) for name, source in sources.items()]
    elif is_path(sources) or (hasattr(sources, "__iter__") and not hasattr(sources, "columns")):
        listed = [s for source in ([sources] if is_path(sources) else sources) for s in _within(source)]
        pairs = [(os.fspath(s) if is_path(s) else str(n), s) for n, s in enumerate(listed)]
    else:
        raise InputError(f"The sources are one {type(sources).__name__}. Give a list of them, or a folder.")
    if not pairs:
        raise InputError("There is nothing to fit. Give at least one source of readings.")
    named: dict[str, Any] = {}
    for name, source in pairs:
        unique, count = name, 1
        while unique in named:
            unique = f"{name} ({(count := count + 1)})"
        named[unique] = source
    return named


def _within(source: Any) -> list[Any]:
    if not (is_path(source) and os.path.isdir(source)):
        return [source]
    if files := [path for path in data_files(Path(source)) if not is_table(path)]:
        return files
    raise InputError(f"The folder {source} holds no data file, such as a .csv. Name the files themselves.")


def _interrupted(entry: Entry) -> bool:
    """Whether Ctrl-C ended this fit. `fit` catches it, so only the status shows it."""
    return isinstance(entry, Result) and entry.details["status"] == Status.INTERRUPTED


def _in_turn(jobs: Mapping[str, Job]) -> Iterator[tuple[str, Entry]]:
    for name, job in jobs.items():
        yield name, (entry := _fit_one(*job))
        if _interrupted(entry):
            return


def _on(executor: Executor, jobs: Mapping[str, Job]) -> Iterator[tuple[str, Entry]]:
    """Each fit as it ends. After Ctrl-C it waits for those that cannot be cancelled, which are saved."""
    futures = {executor.submit(_fit_one, *job): name for name, job in jobs.items()}

    def cancel() -> None:
        for future in [own for own in futures if own.cancel()]:
            del futures[future]

    def ended() -> Iterator[tuple[str, Entry]]:
        for future in as_completed(list(futures)):
            error = future.exception()  # a worker died, or could not be sent its readings
            yield futures.pop(future), (entry := _message(error) if error else future.result())
            if _interrupted(entry):
                return

    try:
        with suppress(KeyboardInterrupt):
            yield from ended()
        cancel()
        while futures:
            yield from ended()
    finally:
        cancel()


def _fit_one(problem: Problem, source: Any, folder: Path | None, stopped: Stopped) -> Entry:
    def progress(_: object) -> None:
        if stopped and stopped():
            raise KeyboardInterrupt

    if stopped and stopped():
        return _NOT_FITTED
    try:
        result = fit(problem.with_data(source), progress=progress)
        if folder:
            result.save(folder)
    except KeyboardInterrupt:
        if not stopped:
            raise
        return _NOT_FITTED
    except Exception as error:
        return _message(error)
    return result


def _message(error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt):
        return _NOT_FITTED
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
