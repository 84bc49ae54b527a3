"""Which quantities are temperatures, counted from a scale's zero, and which are differences.

A relation must still hold when the zero moves. That makes `T0` a temperature in `h*(T - T0)`, and `A` a
difference in `T(x=0) = T0 + A*sin(w*t)`.
"""

from collections import deque
from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING

from .._errors import InputError, excerpt
from .forms import Equations, Form, difference
from .measures import DIFFERENCES, TEMPERATURE, Measure
from .terms import Term, Terms

if TYPE_CHECKING:
    from .analysis import Stated

_MOVES, _ZERO = "[moves]", "[zero]"
# The second kind are those of numbers that are taken as written.
_TEMPERATURES = [{name: 1.0} for name in (TEMPERATURE, *(f"[{own}]" for own in DIFFERENCES.values()))]


class Temperatures:
    def __init__(
        self,
        terms: Terms,
        working: Sequence["Stated"],
        stated: Sequence["Stated"],
        measured: Collection[str],
        dimensions: Callable[[Form], Form | None],
    ) -> None:
        self._shifts, self._dimensions = Equations(), dimensions
        self._factors: set[str] = set()  # names that multiply or divide something else
        self._assumed: set[str] = set()
        scales = [own for own in working if own.measure.dimensions in _TEMPERATURES]
        self._zero = next((own.measure.zero for own in scales), 0.0)
        for name in (*terms.names, *terms.coordinates):
            if not self._is_thermal({name: 1.0}):
                self._shifts.equate({name: 1.0}, {})
        for own in (*scales, *(own for own in stated if own.measure.is_difference)):
            self._shifts.equate(own.term.shift, _scale(own.measure))
        usual = {_MOVES: 1.0, _ZERO: self._zero}
        for name in measured:
            self._shifts.equate({name: 1.0}, usual)
        self._balance(terms.balances)
        offset = [own.term.text for own in stated if own.measure.zero]
        for name in (*offset, *terms.names):
            if name not in self._factors and self._shifts.known({name: 1.0}) is None:
                self._shifts.equate({name: 1.0}, usual)
                self._assumed.add(name)
        for name, where in terms.kelvin:
            if name in measured and (self._shifts.known({name: 1.0}) or {}).get(_ZERO):
                raise InputError(
                    f"In {excerpt(where)}: {name} divides or is raised to the fourth, which needs kelvin, "
                    "but its "
                    f'scale has another zero. Write {name} = "K" in [units], or ({name} + 273.15) for °C.'
                )

    def _is_thermal(self, unit: Form) -> bool:
        return self._dimensions(unit) in _TEMPERATURES

    def _balance(self, balances: Sequence[Term]) -> None:
        """From the outside in. Where a relation cannot balance, its factors are no differences after all."""
        waiting, lone = deque((term, False) for term in balances), []
        while waiting:
            term, of_temperature = waiting.popleft()
            if term.shift == {term.text: 1.0} and not term.factors:
                lone.append((term.text, of_temperature))
                continue
            thermal, gap = self._is_thermal(term.unit), self._shifts.equate(term.shift, {})
            if thermal and set(gap) == {_ZERO}:
                raise InputError(
                    "Temperatures on scales with different zeros are compared. Give all one unit."
                )
            if not (thermal and gap):
                waiting.extend((own, thermal) for own in term.factors)
        for name, of_temperature in lone:
            if of_temperature:
                self._shifts.equate({name: 1.0}, {})
            else:
                self._factors.add(name)

    def is_absolute(self, term: Term) -> bool:
        """Whether a term is a temperature and no difference. The 20 in `T - 20` is taken for one too."""
        own = self._shifts.known(term.shift) or {}
        return self._is_thermal(term.unit) and abs(own.get(_MOVES, 0.0) - 1) < 1e-9

    def is_like(self, first: Term, second: Term) -> bool:
        one, other = (self._shifts.known(own.shift) for own in (first, second))
        return first.shift == second.shift or (
            one is not None and other is not None and not difference(one, other)
        )

    def shift(self, own: "Stated") -> float:
        """What converting a stated value adds to it, in kelvin."""
        given, name, known = own.measure, own.term.text, self._shifts.known(own.term.shift)
        if given.dimensions not in _TEMPERATURES or given.is_difference:
            return 0.0
        unsure = known is None and (given.zero or (name not in self._factors and self._zero))
        if unsure or (name in self._assumed and self._zero and not given.zero):
            raise InputError(
                f"{own.where} may be a temperature or a difference of two, and the equations do not tell. "
                "Give a temperature in the working unit, or in K where it is a factor; "
                'a difference in "delta_degC".'
            )
        return given.zero - (known or {}).get(_ZERO, 0.0) if self.is_absolute(own.term) else 0.0


def _scale(measure: Measure) -> Form:
    return {} if measure.is_difference else {_MOVES: 1.0, _ZERO: measure.zero}
