"""Numbers with no more digits than their uncertainty earns."""

import math

from .._records import Estimate

_MOST_DIGITS = 12


def rounded(value: float, uncertainty: float | None, beside: float = 0.0) -> str:
    """The value, to the place of the uncertainty's second digit, in the notation that suits `beside` too."""
    if not uncertainty or not math.isfinite(uncertainty) or not math.isfinite(value):
        return f"{value:.6g}"
    magnitude = _exponent(max(abs(value), uncertainty))
    place = max(_exponent(float(f"{uncertainty:.1e}")) - 1, magnitude - _MOST_DIGITS + 1)
    value = round(value, -place) + 0.0  # adding zero drops the sign of -0.0
    if 1e-4 <= max(abs(beside or value), uncertainty) < 1e6 and place > -_MOST_DIGITS:
        return f"{value:.{max(0, -place)}f}"
    return f"{value:.{max(0, _exponent(value) - place)}e}" if value else "0"


def estimate_cells(estimate: Estimate) -> tuple[str, str, str]:
    """The value, the standard error and the interval."""
    if math.isnan(estimate.value):
        return "none", "", ""
    if not estimate.identifiable:
        return f"({estimate.value:.3g})", "", "not fixed by the data"
    stderr = estimate.stderr
    return (
        rounded(estimate.value, stderr),
        "" if stderr is None else f"± {rounded(stderr, stderr, estimate.value)}",
        " to ".join(rounded(end, stderr, estimate.value) for end in estimate.interval or ()),
    )


def _exponent(value: float) -> int:
    return math.floor(math.log10(abs(value)))
