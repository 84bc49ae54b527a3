"""The unit of every name, from those that are stated and from the terms that must be alike.

Dimensions and sizes are solved for apart. A stated constant fixes only its dimensions, and is converted to
whatever size its terms need.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from .._errors import InputError, excerpt
from .forms import Equations, Form, combined, difference
from .measures import Measure, measure
from .spelling import pretty, product, simplest
from .temperatures import Temperatures
from .terms import Term, Terms, Tie, named

_ONE = "[1]"


class Conversion(NamedTuple):
    """The scale and shift that take a number to its working unit."""

    scale: float = 1.0
    shift: float = 0.0


class Stated(NamedTuple):
    term: Term
    measure: Measure
    where: str


class Analysis:
    def __init__(
        self,
        terms: Terms,
        working: Sequence[Stated],
        stated: Sequence[Stated],
        measured: Collection[str],
        headers: Sequence[Stated] = (),
        converts: bool = True,
    ) -> None:
        """`measured` are the coordinates, states and inputs, which are never taken for pure numbers unasked.

        `headers` are the units of columns that were taken as written. Unlike terms raise InputError.
        """
        self.terms, self._converts = terms, converts
        self._working, self._stated = [*working, *headers], stated
        self._dimensions, self._sizes, self._system = Equations(), Equations(), Equations()
        for own in working:
            self._fix(own)
        for own in stated:
            self._fix(own, size=False)
        self._ties = 0
        self._tie_new()
        for own in headers:
            self._fix(own)
        for name in measured:
            self._dimensions.equate({name: 1.0}, {f"[?{name}]": 1.0})
        self._pure = 0
        self._guess_new()
        # Whatever is still free takes the system that the working units make with SI.
        for own in sorted(working, key=lambda own: len(own.measure.dimensions)):
            self._system.equate(_unbracketed(own.measure.dimensions), {_ONE: own.measure.logarithm})
        for name in (*measured, *(own.term.text for own in stated), *terms.names):
            if (dimensions := self.dimensions({name: 1.0})) is not None:
                self._sizes.equate({name: 1.0}, {_ONE: self._coherent(dimensions)})
        self._temperatures = Temperatures(terms, self._working, stated, measured, self.dimensions)

    def _fix(self, own: Stated, size: bool = True) -> None:
        if gap := self._dimensions.equate(own.term.unit, own.measure.dimensions):
            wanted = combined((1, gap), (1, own.measure.dimensions))
            raise InputError(_unlike(own.where, own.measure, own.term.text, wanted))
        if size and self._sizes.equate(own.term.unit, {_ONE: own.measure.logarithm}):
            raise InputError(
                f"{own.where} is in {pretty(own.measure.text)}, "
                "and what it meets in the equations is in another "
                "unit. Name the unit to work in under [units]."
            )

    def _tie_new(self) -> None:
        ties, self._ties = self.terms.ties[self._ties :], len(self.terms.ties)
        for tie in ties:
            other = tie.second.unit if tie.second else {}
            if gap := self._dimensions.equate(tie.first.unit, other):
                raise InputError(_mismatch(tie, gap))
            if gap := self._sizes.equate(tie.first.unit, other):
                raise InputError(
                    f"In {excerpt(tie.where)}: "
                    f"the units of {excerpt(tie.first.text)} are {math.exp(gap[_ONE]):.6g} "
                    f"times those of {excerpt(tie.second.text) if tie.second else 'a pure number'}. "
                    "Choose working units that agree."
                )

    def _guess_new(self) -> None:
        pure, self._pure = self.terms.pure[self._pure :], len(self.terms.pure)
        for form, is_factor in sorted(pure, key=lambda own: not own[1]):
            if not self._dimensions.equate(form, {}) and (gap := self._sizes.equate(form, {})) and is_factor:
                raise InputError(
                    "Two terms of the problem are in units that differ by a factor of "
                    f"{math.exp(abs(gap[_ONE])):.6g}, "
                    "with no constant between them to convert. Choose working units that agree."
                )
        for base, result in self.terms.powers:
            if self.dimensions(base) == {}:
                for equations in (self._dimensions, self._sizes):
                    equations.equate(result, {})

    def term(self, text: str, guess: bool = True) -> Term:
        """The term of an expression from outside the problem, which must also be dimensionally consistent."""
        term = self.terms.of(text)
        self._tie_new()
        if guess:
            self._guess_new()
        self._pure = len(self.terms.pure)
        return term

    def dimensions(self, form: Form) -> Form | None:
        """The exponent of each base dimension, or None where the problem does not settle them."""
        found = self._dimensions.known(form)
        return None if found is None or any(name.startswith("[?") for name in found) else found

    def _coherent(self, dimensions: Form) -> float:
        return self._system.reduced(_unbracketed(dimensions)).get(_ONE, 0.0)

    def _size(self, form: Form, dimensions: Form) -> float:
        known = self._sizes.known(form)
        return self._coherent(dimensions) if known is None else known.get(_ONE, 0.0)

    def conversion(self, own: Stated, always: bool = False) -> Conversion | None:
        """The conversion to the working unit. None where nothing settles that, unless `always`."""
        dimensions, given = self.dimensions(own.term.unit), own.measure
        if dimensions is None and not always:
            return None
        if dimensions is not None and difference(dimensions, given.dimensions):
            raise InputError(_unlike(own.where, given, own.term.text, dimensions))
        size = self._size(own.term.unit, given.dimensions)
        shift = self._temperatures.shift(own) / math.exp(size)
        # Rounded, so that 10 cm is the very number that 0.1 m is.
        return Conversion(float(f"{math.exp(given.logarithm - size):.14g}"), float(f"{shift:.14g}"))

    def amount(self, name: str, number: float, unit: str, where: str) -> float:
        """A value of that name, in its working unit."""
        scale, shift = self.conversion(Stated(named(name), measure(unit), where), always=True) or Conversion()
        return float(f"{number * scale + shift:.15g}")

    def coherent_unit(self, dimensions: Form) -> str | None:
        return self._spelled(dimensions, self._coherent(dimensions))

    def unit(self, term: Term) -> str | None:
        """A term's working unit, or None where the problem does not settle it."""
        if (dimensions := self.dimensions(term.unit)) is None:
            return None
        for own in self._working:
            if own.term.unit == term.unit and self._temperatures.is_like(own.term, term):
                return own.measure.text
        for own in self._working:
            if self._temperatures.is_absolute(term) and self._temperatures.is_like(own.term, term):
                return own.measure.text
        if not self._converts:
            return product(_unbracketed(dimensions))
        return self._spelled(dimensions, self._size(term.unit, dimensions))

    def _spelled(self, dimensions: Form, size: float) -> str | None:
        return simplest(
            dimensions, size, *([own.measure for own in each] for each in (self._working, self._stated))
        )

    def units(self, names: Collection[str]) -> Mapping[str, str]:
        return {name: unit for name in names if (unit := self.unit(named(name)))}


def _unbracketed(dimensions: Form) -> Form:
    return {name[1:-1]: power for name, power in dimensions.items()}


def _words(dimensions: Form) -> str:
    return (
        pretty(product({name.strip("[?]"): power for name, power in dimensions.items()})) or "a pure number"
    )


def _unlike(where: str, given: Measure, subject: str, wanted: Form) -> str:
    return (
        f"{where} is in {pretty(given.text) or 'no unit'}, which measures {_words(given.dimensions)}, but "
        f"{excerpt(subject)} is {_words(wanted)}. Correct that unit, or [units]."
    )


def _mismatch(tie: Tie, gap: Form) -> str:
    place, first = f"In {excerpt(tie.where)}: ", excerpt(tie.first.text)
    remedy = "Correct the text or the units, or add the factor that is missing; a bare number takes any unit."
    if not tie.second:
        return f"{place}{first} must be a pure number, but is {_words(gap)}. {remedy}"
    both = f"{first} and {excerpt(tie.second.text)}"
    return f"{place}{both} differ in dimension, by a factor of {_words(gap)}. {remedy}"
