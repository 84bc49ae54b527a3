"""What a problem's texts demand of the units of its names."""

import ast
import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .._errors import InputError
from .._notation import parse_number
from .._notation.syntax import operands, sides, split_derivative
from .forms import Form, combined, difference

# Numbers that are more likely mathematics than measurements, and so have no unit if they need none.
_PURE = (0.25, 0.5, 1.0, 2.0, 3.0, 4.0, math.pi)
_INFINITE = ("inf", "+inf", "-inf")


class Term(NamedTuple):
    text: str
    unit: Form
    shift: Form  # how far it moves when the zero of temperature does
    factors: tuple["Term", ...] = ()  # within it, each of which that move should leave alone


class Tie(NamedTuple):
    """Two parts of a text that must be alike. The second is None where the first must be a pure number."""

    where: str
    first: Term
    second: Term | None


@dataclass
class Terms:
    names: Collection[str]  # all that are declared
    coordinates: Sequence[str]
    functions: Collection[str] = ()  # the tables
    numbers: Mapping[str, float] = field(default_factory=dict)  # of constants, which may be exponents
    ties: list[Tie] = field(default_factory=list)
    balances: list[Term] = field(default_factory=list)  # the relations, as one side less the other
    pure: list[tuple[Form, bool]] = field(default_factory=list)  # likely so; and whether a plain factor
    powers: list[tuple[Form, Form]] = field(default_factory=list)  # bases of unknown exponents, and results
    kelvin: list[tuple[str, str]] = field(default_factory=list)  # names that divide or have the power 4
    fluxes: list[tuple[str, Form]] = field(default_factory=list)  # by text, what a diff or div in space holds
    _where: str = ""
    _count: int = 0

    def of(self, text: str) -> Term:
        """An expression, or a relation as one side less the other."""
        self._where, trees = text, sides(text)
        if len(trees) == 1:
            return self._term(trees[0])
        self.balances.append(term := self._sum([(trees[0], False), (trees[1], True)]))
        return term

    def define(self, name: str, text: str) -> None:
        self._equate(f"{name} = {text}", named(name), self.of(text))

    def _equate(self, where: str, own: Term, term: Term) -> None:
        self.ties.append(Tie(where, own, term))
        self.balances.append(term._replace(shift=difference(term.shift, own.shift)))

    def _free(self) -> Form:
        self._count += 1
        return {f"#{self._count}": 1.0}

    def _term(self, node: ast.expr, exponent: float = 1.0) -> Term:
        """`exponent` is that to which the products around it raise it."""
        match node:
            case ast.Constant(float(value)) | ast.Name("pi" | "π" as value) if value not in self.names:
                own = self._free()
                self.pure += [(own, False)] * (value in _PURE or isinstance(value, str))
                return Term(_text(node), own, own)
            case ast.Name(name):
                self.kelvin += [(name, self._where)] * (exponent < 0 or exponent == 4)
                return self._name(name)
            case ast.UnaryOp(sign, operand):
                term = self._term(operand, exponent)
                return term._replace(shift=combined((-1 if isinstance(sign, ast.USub) else 1, term.shift)))
            case ast.BinOp(_, ast.Add() | ast.Sub()):
                return self._sum(operands(node, ast.Add, ast.Sub))._replace(text=_text(node))
            case ast.BinOp(_, ast.Mult() | ast.Div()):
                return self._product(node, exponent)
            case ast.BinOp(base, _, power):
                return self._power(base, power, exponent)._replace(text=_text(node))
            case ast.Compare(left, _, [right]):
                self.balances.append(term := self._sum([(left, False), (right, True)]))
                return term
            case ast.Call(ast.Name(name), arguments, keywords):
                for keyword in keywords:
                    if (
                        keyword.arg in (*self.coordinates, *self.names)
                        and _text(keyword.value) not in _INFINITE
                    ):
                        self.ties.append(
                            Tie(self._where, named(keyword.arg or ""), self._term(keyword.value))
                        )
                return self._call(name, arguments, exponent)._replace(text=_text(node))
        return Term("", self._free(), {})  # which the parser refuses

    def _name(self, name: str) -> Term:
        parts = name not in self.names and split_derivative(name, (*self.coordinates, "n"))
        if not parts:
            return named(name)
        is_normal = parts[0] == "n" and "n" not in self.names
        return (
            Term(name, {}, {})
            if is_normal
            else self._slope(self._name(parts[0]), parts[1])._replace(text=name)
        )

    def _slope(self, term: Term, by: Sequence[str], sign: int = -1) -> Term:
        along = [name if name in self.coordinates else self.coordinates[0] for name in by]
        return Term("", combined((1, term.unit), *((sign, {name: 1.0}) for name in along)), {}, term.factors)

    def _sum(self, chain: Sequence[tuple[ast.expr, bool]]) -> Term:
        terms = [self._term(node) for node, _ in chain]
        # Beside a bare number, the other terms are still held to each other.
        lead = next((term for term in terms if not any(name.startswith("#") for name in term.unit)), terms[0])
        self.ties += [Tie(self._where, lead, term) for term in terms if term is not lead]
        shift = combined(
            *((-1 if minus else 1, term.shift) for term, (_, minus) in zip(terms, chain, strict=True))
        )
        return Term("", lead.unit, shift, tuple(own for term in terms for own in term.factors))

    def _product(self, node: ast.expr, exponent: float) -> Term:
        chain = [(own, -1 if divides else 1) for own, divides in operands(node, ast.Mult, ast.Div)]
        terms = [self._term(own, exponent * sign) for own, sign in chain]
        unit = combined(*((sign, term.unit) for term, (_, sign) in zip(terms, chain, strict=True)))
        values = [getattr(own, "value", None) for own, _ in chain]
        rest = [
            (term, sign)
            for term, (_, sign), value in zip(terms, chain, values, strict=True)
            if value not in _PURE
        ]
        if any(not name.startswith("#") for name in unit):
            self.pure += [
                (term.unit, True) for term, value in zip(terms, values, strict=True) if value in _PURE
            ]
        if len(rest) == 1 and rest[0][1] == 1:
            share = math.prod(
                value**sign for value, (_, sign) in zip(values, chain, strict=True) if value in _PURE
            )
            return Term(_text(node), unit, combined((share, rest[0][0].shift)), rest[0][0].factors)
        return Term(_text(node), unit, {}, tuple(term for term, _ in rest))

    def _power(self, base: ast.expr, power: ast.expr, exponent: float) -> Term:
        try:
            value = parse_number(_text(power), self.numbers)
        except InputError:
            self.ties.append(Tie(self._where, self._term(power), None))
            term, result = self._term(base), self._free()
            self.powers.append(({} if isinstance(base, ast.Constant) else term.unit, result))
            return Term("", result, {}, (term,))
        term = self._term(base, exponent * value)
        return Term("", combined((value, term.unit)), {}, (term,))

    def _call(self, name: str, arguments: list[ast.expr], exponent: float) -> Term:
        if name in self.functions and len(arguments) == 1:
            self._equate(self._where, named(argument_of(name)), self._term(arguments[0]))
            return named(name)
        if name in self.names or not arguments or "_" in name:
            return self._term(ast.Name(name), exponent)
        if name in ("min", "max"):
            return self._either(arguments)
        term, by = self._term(arguments[0]), [own.id for own in arguments[1:] if isinstance(own, ast.Name)]
        space = [own for own in self.coordinates if own != "t"][:1]
        if name == "div" or (name == "diff" and by != ["t"]):
            self.fluxes.append((self._where, term.unit))
        match name:
            case "diff":
                return self._slope(term, by)
            case "grad" | "div" | "lap":
                return self._slope(term, space * (1 + (name == "lap")))
            case "integral":
                return self._slope(term, by, 1)
            case "mean" | "highest" | "lowest":
                return term
            case "when":
                return named((by or self.coordinates)[-1])
            case "jump":
                return term._replace(shift={})
            case "abs" | "sqrt" | "delta" | "step":
                return Term(
                    "",
                    combined(({"abs": 1, "sqrt": 0.5, "delta": -1, "step": 0}[name], term.unit)),
                    {},
                    (term,),
                )
            case "log":
                self.pure.append((term.unit, False))
            case _:
                self.ties.append(Tie(self._where, term, None))
        return Term("", {}, {}, (term,))

    def _either(self, arguments: list[ast.expr]) -> Term:
        first, *rest = map(self._term, arguments)
        self.ties += [Tie(self._where, first, term) for term in rest]
        gaps = (Term("", first.unit, difference(first.shift, term.shift), term.factors) for term in rest)
        return first._replace(factors=(*first.factors, *gaps))


def named(name: str) -> Term:
    return Term(name, {name: 1.0}, {name: 1.0})


def argument_of(table: str) -> str:
    return f"the argument of {table}"


def _text(node: ast.expr) -> str:
    """A syntax tree as text, much as the user wrote it."""
    try:
        text = ast.unparse(node)
    except RecursionError:  # a sum of some hundreds of terms
        return "a long sum"
    return re.sub(r" ([*/]) | (\^) ", r"\1\2", re.sub(r"(?<=\d)\.0\b", "", text).replace("**", "^")).replace(
        "==", "="
    )
