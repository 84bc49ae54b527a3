"""The `strptime` formats that would read some timestamps, to offer where they are refused."""

import datetime as dt
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

_PIECE = re.compile(r"(?<=:\d\d)[-+]\d\d:?\d\d$|Z$|\d+|[^\W\d_]{2,}")
_WORDS = {"%b": "m", "%B": "m", "%a": "", "%A": "", "%p": ""}  # and the part of the day that each gives


def formats(texts: Sequence[str]) -> list[str]:
    """Up to two formats that follow the first text's separators, and read all the texts."""
    found = []
    for order in ("dmy", "mdy", "ymd", ""):
        with suppress(ValueError, StopIteration, re.error):
            spelling = _spelling(texts[0], order)
            found += [spelling] * all(dt.datetime.strptime(text, spelling) for text in texts)
    # Year first is rare with two digits, and is offered only if nothing else is.
    return list(dict.fromkeys(found))[:2]


def offer(texts: Sequence[str]) -> str:
    """The sentence of advice that ends a refusal of these timestamps."""
    if options := " or ".join(f'"{own}"' for own in formats(texts)):
        return f"Give its spelling in the [[data]] entry: date_format = {options}."
    return 'Correct it, or give its spelling in the [[data]] entry, as in date_format = "%d/%m/%Y %H:%M".'


def _spelling(text: str, order: str) -> str:
    named = "".join(_WORDS.get(_word(word) or "", "") for word in _PIECE.findall(text))
    hours = "I" if re.search(r"[ap]m\b", text, re.IGNORECASE) else "H"
    codes: Iterator[str] = iter([*(part for part in order if part not in named), hours, "M", "S", "f"])

    def code(piece: re.Match[str]) -> str:
        if not piece[0].isdigit():
            return "%z" if piece[0][0] in "+-Z" else _word(piece[0]) or piece[0]
        part = next(codes)
        return "%Y" if part == "y" and len(piece[0]) == 4 else f"%{part}"

    return _PIECE.sub(code, text.replace("%", "%%"))


def _word(word: str) -> str | None:
    for code in _WORDS:
        with suppress(ValueError):
            dt.datetime.strptime(word, code)
            return code
    return None
