"""Candidate equations in order of evidence, and what may be concluded from that order."""

import html
import json
import math
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from .._policy import POLICY
from .._report import FORMAT, failed, listing, printable
from .._report.rounding import estimate_cells
from .._result import Result, check_directory, write_file
from .._result.files import refusal, writing

SUMMARY = "comparison.json"


@dataclass(frozen=True)
class RankedCandidate:
    name: str
    number: int  # its place among the candidates as they were given, from 1
    equations: tuple[str, ...]
    result: Result
    log_evidence: float  # natural, less the first-ranked candidate's
    probability: float  # if one of the candidates is right, and all were equally likely beforehand


@dataclass(frozen=True)
class Comparison:
    """What `compare` found. `print` it for the verdict and the ranking."""

    ranking: tuple[RankedCandidate, ...]
    notes: tuple[str, ...] = ()  # on how the noise was treated

    @property
    def contenders(self) -> tuple[RankedCandidate, ...]:
        """The first-ranked candidate, and those that the readings cannot tell from it."""
        return tuple(candidate for candidate in self.ranking if -2 * candidate.log_evidence < POLICY.decisive)

    @property
    def best(self) -> RankedCandidate | None:
        """The first contender whose fit is valid."""
        return next((candidate for candidate in self.contenders if candidate.result.valid), None)

    @property
    def valid(self) -> bool:
        return self.best is not None

    @property
    def decisive(self) -> bool:
        return self.valid and len(self.contenders) == 1

    @property
    def verdict(self) -> str:
        first, second = self.ranking[:2]
        if self.best is None:
            reason = failed(first.result.checks, "error")[0]
            return f"NO CHOICE: '{first.name}' ranks first, but its fit is not valid. {reason}"
        if self.decisive:
            return f"The readings favour '{first.name}', by {_odds(second)} over '{second.name}'."
        others = " or ".join(
            f"'{candidate.name}'" + ("" if candidate.result.valid else " (whose fit is not valid)")
            for candidate in self.contenders
            if candidate is not self.best
        )
        return (
            f"The readings cannot tell '{self.best.name}' from {others}. "
            "To decide, add readings, or an experiment in which they would differ more."
        )

    def to_dict(self) -> dict[str, Any]:
        """The strict JSON object that `--json` prints."""
        return {
            "format": FORMAT,
            "kind": "comparison",
            "valid": self.valid,
            "best": self.best.name if self.best else None,
            "decisive": self.decisive,
            "contenders": [candidate.name for candidate in self.contenders],
            "verdict": self.verdict,
            "notes": list(self.notes),
            "ranking": [
                {
                    "name": candidate.name,
                    "number": candidate.number,
                    "equations": list(candidate.equations),
                    "valid": candidate.result.valid,
                    "log_evidence": candidate.log_evidence,
                    "probability": candidate.probability,
                    "result": candidate.result.to_dict(),
                }
                for candidate in self.ranking
            ],
        }

    def save(self, directory: str | PathLike[str]) -> None:
        """Write comparison.json, and each fit with its report in candidate-1, candidate-2 and so on."""
        directory = Path(directory)
        check_place(directory, len(self.ranking))
        for candidate in self.ranking:
            candidate.result.save(_folder(directory, candidate.number))
        write_file(directory / SUMMARY, (json.dumps(self.to_dict(), indent=2) + "\n").encode())

    def __str__(self) -> str:
        verdict = textwrap.fill(printable(self.verdict), 100, break_long_words=False, break_on_hyphens=False)
        blocks = [
            f"{rank}. {printable(candidate.name)}\n{listing(list(_rows(candidate, self.ranking[0])))}"
            for rank, candidate in enumerate(self.ranking, 1)
        ]
        return "\n\n".join(filter(None, [verdict, *blocks, listing([("Note:", n) for n in self.notes])]))

    def __repr__(self) -> str:
        return f"Comparison(best={self.best.name if self.best else None!r}, decisive={self.decisive})"

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>"


def check_place(directory: Path, candidates: int) -> None:
    """Refuse a directory in which saving would fail, or would replace a file that is not ours."""
    for number in range(1, candidates + 1):
        check_directory(_folder(directory, number))
    summary = directory / SUMMARY
    with writing(summary):
        if summary.exists() and b'"kind": "comparison"' not in summary.read_bytes():
            raise refusal(summary, "a saved comparison")


def _folder(directory: Path, number: int) -> Path:
    return directory / f"candidate-{number}"


def _odds(candidate: RankedCandidate) -> str:
    """The odds against it beside the first-ranked, as text. The approximation is worth two digits."""
    odds = math.exp(min(-candidate.log_evidence, 20))
    return "more than a million to 1" if odds > 1e6 else f"{float(f'{odds:.2g}'):,.7g} to 1"


def _rows(candidate: RankedCandidate, first: RankedCandidate) -> Iterator[tuple[str, str]]:
    result = candidate.result
    if (equations := "; ".join(candidate.equations)) != candidate.name:
        yield "   Equations", equations
    against = "" if candidate is first else f"; odds of {_odds(candidate)} against it"
    yield "   Evidence", f"probability {candidate.probability:.3f}{against}"
    yield "   Residual", f"RMS {result.details['residual_rms']:.3g}"
    for name, estimate in result.params.items():
        value, stderr, _ = estimate_cells(estimate)
        yield "   Unknowns", f"{name} = {value} " + (stderr if estimate.identifiable else "(not fixed)")
    yield from (("   Unknowns", f"{name}({', '.join(f.domain)})") for name, f in result.functions.items())
    yield from (("   Not valid:", message) for message in failed(result.checks, "error"))
    yield from (("   Warning:", message) for message in failed(result.checks, "warning"))
