"""Student's t without importing SciPy's special functions, which would cost a tenth of a small fit."""

from .._records import NORMAL_95

_EXACT = {1: 12.706205, 2: 4.302653, 3: 3.182446}


def student_95(freedom: float) -> float:
    """The two-sided 95% point: a table for few degrees of freedom, and the Cornish-Fisher series beyond."""
    if freedom < 4:
        return _EXACT[max(int(freedom), 1)]
    z = NORMAL_95
    series = (
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return z + sum(term / freedom**order for order, term in enumerate(series, 1))
