"""An outcome as plain text for a terminal."""

import textwrap
from collections.abc import Sequence

from .._records import Outcome
from .escaping import printable
from .wording import estimate_tables, facts, failures, verdict

_WIDTH = 100
_MOST_SENTENCES = 6


def describe(outcome: Outcome) -> str:
    """The verdict and its reasons, the estimates, then the rest."""
    reasons = listing([(f"  {check.level}:", check.message) for check in failures(outcome)])
    understood = list(outcome.understood)
    if len(understood) > _MOST_SENTENCES + 1:
        more = len(understood) - _MOST_SENTENCES
        # The last sentence gives the units, without which the estimates cannot be read.
        understood[_MOST_SENTENCES - 1 : -1] = [
            f"... {more} more lines are in `pdefit check` and the report."
        ]
    rest = listing([*facts(outcome), *(("Data", sentence) for sentence in understood)])
    return "\n\n".join(filter(None, [f"{verdict(outcome)}\n{reasons}".rstrip(), _estimates(outcome), rest]))


def listing(rows: Sequence[tuple[str, str]]) -> str:
    """Wrapped texts beside their labels. A label that repeats is shown once, unless it ends in a colon."""
    width = max((len(printable(label)) for label, _ in rows), default=0) + 2
    lines, previous = [], None
    for label, text in rows:
        shown = "" if label == previous and not label.endswith(":") else printable(label)
        previous = label
        lines += textwrap.wrap(
            printable(text),
            max(_WIDTH, 2 * width),
            initial_indent=shown.ljust(width),
            subsequent_indent=" " * width,
            break_long_words=False,
            break_on_hyphens=False,
        )
    return "\n".join(lines)


def _estimates(outcome: Outcome) -> str:
    """One table, so that the derived values line up with the unknowns."""
    tables = estimate_tables(outcome)
    lines = iter(
        aligned([[*map(printable, row)] for table in tables for row in table]).split("\n") if tables else ()
    )
    return "\n\n".join("\n".join(next(lines) for _ in table) for table in tables)


def aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("   ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
