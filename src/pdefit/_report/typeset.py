"""The notation as MathML, which browsers typeset with no script or font to fetch."""

import ast
import unicodedata

from markupsafe import Markup

from .._errors import InputError
from .._notation.syntax import sides

_LONGEST = 400  # longer texts are unreadable as one line of mathematics
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta kappa lambda mu nu xi pi rho sigma tau phi chi psi omega"
)
# Unicode spells the letter "lamda".
_LETTERS = {"inf": "∞"} | {
    spelling: unicodedata.lookup(f"GREEK {case} LETTER {name.upper().replace('LAMBDA', 'LAMDA')}")
    for name in _GREEK.split()
    for spelling, case in ((name, "SMALL"), (name.title(), "CAPITAL"))
}
_SUM, _PRODUCT, _POWER, _ATOM = range(4)


def typeset(text: str) -> Markup:
    try:
        if len(text) <= _LONGEST:
            formula = _tag("mo", "=").join(_expression(side, _SUM) for side in sides(text))
            return Markup('<math displaystyle="true">{}</math>').format(formula)
    except (InputError, RecursionError):
        pass
    return _tag("code", text)


def _tag(name: str, *content: str) -> Markup:
    return Markup("<{0}>{1}</{0}>").format(name, Markup().join(content))


def _brackets(*content: str) -> Markup:
    return _tag("mrow", _tag("mo", "("), *content, _tag("mo", ")"))


def _expression(node: ast.expr, context: int) -> Markup:
    """In brackets if it binds less tightly than its context needs."""
    binding, parts = _parts(node)
    return _brackets(*parts) if binding < context else _tag("mrow", *parts)


def _parts(node: ast.expr) -> tuple[int, list[Markup]]:
    match node:
        case ast.Constant(float(value)):
            digits, _, exponent = f"{value:.12g}".partition("e")
            if not exponent:
                return _ATOM, [_tag("mn", digits)]
            power = _tag("msup", _tag("mn", "10"), _tag("mn", str(int(exponent)).replace("-", "−")))
            return _PRODUCT, [_tag("mn", digits), _tag("mo", "×"), power]
        case ast.Name(name):
            return _ATOM, [_name(name)]
        case ast.UnaryOp(sign, operand):
            return _SUM, [_sign(sign), _expression(operand, _PRODUCT)]
        case ast.BinOp(left, ast.Add() | ast.Sub() as sign, right):
            return _SUM, [_expression(left, _SUM), _sign(sign), _expression(right, _PRODUCT)]
        case ast.BinOp(left, ast.Mult(), right):
            # Names of several letters would run together with no sign between them.
            signed = _starts_with_sign(left)
            factors = _expression(left, _SUM if signed else _PRODUCT), _expression(right, _PRODUCT)
            return _SUM if signed else _PRODUCT, [factors[0], _tag("mo", "⋅"), factors[1]]
        case ast.BinOp(left, ast.Div(), right):
            return _POWER, [_tag("mfrac", _expression(left, _SUM), _expression(right, _SUM))]
        case ast.BinOp(left, ast.Pow(), right):
            return _POWER, [_tag("msup", _expression(left, _ATOM), _expression(right, _SUM))]
        case ast.Compare(left, _, [right]):
            return _SUM, [_expression(left, _SUM), _tag("mo", "="), _expression(right, _SUM)]
        case ast.Call(ast.Name("diff"), [body, ast.Name(by)], []):
            slope = _tag("mfrac", _tag("mo", "∂"), _tag("mrow", _tag("mo", "∂"), _name(by)))
            return _PRODUCT, [slope, _expression(body, _ATOM)]
        case ast.Call(ast.Name(name), arguments, keywords):
            inside = [_expression(argument, _SUM) for argument in arguments]
            inside += [_name(k.arg or "") + _tag("mo", "=") + _expression(k.value, _SUM) for k in keywords]
            return _ATOM, [_name(name), _brackets(_tag("mo", ",").join(inside))]
    return _ATOM, [_tag("mtext", ast.unparse(node))]


def _starts_with_sign(node: ast.expr) -> bool:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
        return _starts_with_sign(node.left)
    return isinstance(node, ast.UnaryOp)


def _sign(operator: ast.AST) -> Markup:
    return _tag("mo", "−" if isinstance(operator, ast.Sub | ast.USub) else "+")


def _name(name: str) -> Markup:
    base, _, subscript = name.partition("_")
    if base and subscript:
        return _tag("msub", _name(base), _name(subscript))
    return _tag("mi", _LETTERS.get(name, name))
