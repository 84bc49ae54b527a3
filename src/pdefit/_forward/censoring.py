"""A reading that says only "past this limit", as a residual that least squares can take.

Its square is minus twice the log of that chance, times the noise's variance, as for any other reading.
"""

from .._notation import CENSORED, Call, Coordinate, Expr, Number, evaluate, multiply, partial, power
from .._records import Array

BLUR = Coordinate("#blur")  # a Series' `signed_blur`


def past_limit(residual: Expr) -> Expr:
    return multiply(BLUR, Call(CENSORED, (multiply(residual, power(BLUR, Number(-1.0))),)))


def censored(residual: Array, blurs: Array) -> tuple[Array, Array]:
    """The values of `past_limit`, and its slopes."""
    plain = Coordinate("#residual")
    known: dict[Expr, Array] = {plain: residual, BLUR: blurs}
    return evaluate(past_limit(plain), known), evaluate(partial(past_limit(plain), plain), known)
