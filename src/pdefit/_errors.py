"""The one error that bad input raises."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """The problem or its data cannot be used. The message says what, where, and what to try."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that offers the nearest known name. Empty if none is near."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.5)
    return f" Did you mean '{by_folded[nearest[0]]}'?" if nearest else ""


def excerpt(text: str, limit: int = 80) -> str:
    """The user's text in quotes, short enough for a message."""
    return f"'{text}'" if len(text) <= limit else f"'{text[: limit - 3]}...'"
