"""Linear equations in the exponents of units, solved as they arrive."""

from collections.abc import Mapping

# Coefficients by name. A name in square brackets, such as `[length]`, is known, and the others are sought.
Form = Mapping[str, float]

_ROUNDING = 1e-9


def combined(*parts: tuple[float, Form]) -> dict[str, float]:
    """The linear combination of forms, each given with its factor."""
    total: dict[str, float] = {}
    for factor, form in parts:
        for name, value in form.items():
            total[name] = total.get(name, 0.0) + factor * value
    return {name: value for name, value in total.items() if abs(value) > _ROUNDING}


def difference(first: Form, second: Form) -> dict[str, float]:
    return combined((1, first), (-1, second))


class Equations:
    def __init__(self) -> None:
        self._solved: dict[str, Form] = {}

    def reduced(self, form: Form) -> dict[str, float]:
        found = combined((1, form))
        while solved := [name for name in found if name in self._solved]:
            found = combined((1, found), *((found[name], self._solved[name]) for name in solved))
        return found

    def known(self, form: Form) -> dict[str, float] | None:
        found = self.reduced(form)
        return found if all(name.startswith("[") for name in found) else None

    def equate(self, first: Form, second: Form) -> dict[str, float]:
        """Impose `first = second` and return {}. If they cannot be equal, return their difference instead."""
        gap = self.reduced(difference(first, second))
        if not (sought := [name for name in gap if not name.startswith("[")]):
            return gap
        # A number in a text occurs once, so that solving for it lengthens no other equation.
        name = max(sought, key=lambda own: own.startswith("#"))
        self._solved[name] = combined((-1 / gap[name], gap))
        return {}
