"""A saved fit: result.json, the archive that belongs to it, and the report.

The archive is named by a digest of result.json, so a new one lands beside the old. Replacing result.json
is then the one step that changes which fit the directory holds.
"""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any
from zipfile import BadZipFile

from .._errors import InputError
from .._records import Outcome
from .._report import FORMAT
from .archive import pack, unpack
from .files import refusal, write_files, writing

SUMMARY, REPORT = "result.json", "report.html"
_KEYS = {"valid", "kind", "checks", "params", "correlations", "details"}  # of a summary in any format
_REPORT_MARK = b'<meta name="generator" content="pdefit">'
# What a broken zip file raises, then what wrong contents do.
_DAMAGE = (BadZipFile, RuntimeError, OSError, EOFError, ValueError, LookupError, TypeError, AttributeError)


def check_directory(directory: Path) -> None:
    """Refuse a place that cannot be written, or where saving would replace a file that is not a fit's."""
    with writing(directory):
        nearest = next(p for p in (directory, *directory.absolute().parents) if p.exists() or p.is_symlink())
        if not nearest.is_dir():
            raise InputError(f"{nearest} is not a directory, so a fit cannot be saved in it. Choose another.")
        TemporaryFile(dir=nearest).close()
        for path, is_ours in ((directory / SUMMARY, _summary), (directory / REPORT, _is_report)):
            if path.exists() and not is_ours(path):
                raise refusal(path, "part of a saved fit")


def write(directory: Path, outcome: Outcome, summary: dict[str, Any], report: str | None) -> None:
    check_directory(directory)
    with writing(directory):
        earlier = _summary(directory / SUMMARY)
        archive = _archive_name(summary)
        text = json.dumps(summary, indent=2) + "\n"
        page = {} if report is None else {REPORT: report.encode()}
        write_files(directory, {archive: pack(outcome), SUMMARY: text.encode(), **page})
        if not page:
            (directory / REPORT).unlink(missing_ok=True)  # an earlier fit's
    if earlier and _archive_name(earlier) != archive:
        with suppress(OSError):
            (directory / _archive_name(earlier)).unlink()


def read(directory: Path) -> Outcome:
    damaged = f"The saved fit in {directory} is damaged: "
    remedy = "Restore the whole directory, or fit again."
    try:
        if not (directory / SUMMARY).exists():
            if inner := min(directory.glob(f"*/{SUMMARY}"), default=None):
                raise InputError(
                    f"{directory} has its saved fits in folders. Name one, such as {inner.parent}."
                )
            raise InputError(f"{directory} holds no saved fit. Give the directory that `fit -o` wrote.")
        summary = _summary(directory / SUMMARY)
        if summary is None:
            raise InputError(f"{damaged}{SUMMARY} is not as pdefit writes it. {remedy}")
        if summary["format"] > FORMAT:
            raise InputError(
                f"{directory} has format {summary['format']}, but this pdefit reads up to {FORMAT}. "
                "Upgrade pdefit."
            )
        archive = directory / _archive_name(summary)
        if not archive.exists():
            raise InputError(f"{damaged}{SUMMARY} was edited, or its fit-*.npz is missing. {remedy}")
    except OSError as error:
        raise InputError(f"Cannot read {directory}: {error.strerror}. Check the path.") from None
    try:
        return unpack(archive)
    except _DAMAGE:
        raise InputError(f"{damaged}{archive.name} cannot be read. {remedy}") from None


def _archive_name(summary: dict[str, Any]) -> str:
    """The archive's file name, from a digest of the summary's values, which survives reformatting."""
    return f"fit-{hashlib.sha256(json.dumps(summary, sort_keys=True).encode()).hexdigest()[:12]}.npz"


def _summary(path: Path) -> dict[str, Any] | None:
    """The file's contents, or None unless it is a fit's summary."""
    try:
        summary = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError, RecursionError):
        return None
    is_ours = isinstance(summary, dict) and isinstance(summary.get("format"), int) and summary.keys() >= _KEYS
    return summary if is_ours else None


def _is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return _REPORT_MARK in file.read(1024)
