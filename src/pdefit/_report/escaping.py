"""The user's text, made inert for each place that shows it. Jinja does the same for the page."""

import re

# Control characters drive a terminal, direction overrides disguise text, and surrogates cannot be encoded.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """One line, with control characters spelled out."""
    return _UNPRINTABLE.sub(lambda match: ascii(match.group())[1:-1], text)


def figure_label(text: str, limit: int = 32) -> str:
    """Short enough for a panel, and never read as mathtext."""
    text = printable(text)
    return (text if len(text) <= limit else text[: limit - 1] + "…").replace("$", r"\$")


def spreadsheet_cell(text: str) -> str:
    """Text that a spreadsheet will not run as a formula."""
    text = printable(text)
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text
