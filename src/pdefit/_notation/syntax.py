"""Text to Python syntax trees, with nothing executed, and the names that a text differentiates."""

import ast
import re
from collections.abc import Collection, Iterable
from functools import lru_cache

from .._errors import InputError, excerpt

MAX_LENGTH = 20_000
MAX_NESTING = 60
MAX_NAME = 100

_TOKEN = re.compile(
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
    r"|(?P<name>[^\W\d]\w*)|(?P<sign>\*\*|[-+*/^(),=])|(?P<other>\S)"
)
# What word processors and typeset sources put in place of the plain signs.
_TYPESET = str.maketrans({"−": "-", "–": "-", "×": "*", "·": "*", "⋅": "*", "²": "^2", "³": "^3"})
_NAMED_NUMBERS = ("pi", "π", "inf")
_DIFFERENTIATING = ("diff", "lap", "div", "grad")


@lru_cache(maxsize=1024)
def sides(text: str) -> tuple[ast.expr, ...]:
    """The syntax trees either side of each top-level `=`."""
    if len(text) > MAX_LENGTH:
        raise InputError(
            f"{excerpt(text)} is longer than the limit of {MAX_LENGTH:,} characters. Shorten it."
        )
    # Python sees placeholders, so that `lambda` is a name and letters are not normalised.
    names: list[str] = []
    pieces: list[list[str]] = [[]]
    callers: list[str] = []  # the name before each open bracket
    previous = ""
    for token in _TOKEN.finditer(text.translate(_TYPESET)):
        word, kind = token.group(), token.lastgroup
        place = f"In {excerpt(text)}, at character {token.start() + 1}"
        if kind == "name" and len(word) > MAX_NAME:
            raise InputError(f"{place}: a name is longer than the limit of {MAX_NAME} letters. Shorten it.")
        if kind == "other":
            raise InputError(
                f"{place}: '{word}' is not part of the notation. Use + - * / ^ and round brackets."
            )
        after_value = previous in ("number", "name", ")")
        if after_value and (kind != "sign" or (word == "(" and previous != "name")):
            raise InputError(f"{place}: an operator is missing before '{word}'. Write a product with '*'.")
        if word == ")" and not callers:
            raise InputError(f"{place}: this ')' closes nothing. Remove it or add its '('.")
        if word == "(":
            callers.append(names[-1] if previous == "name" else "")
        elif word == ")":
            callers.pop()
        if len(callers) > MAX_NESTING:
            raise too_deep(text)
        previous = word if kind == "sign" else str(kind)
        if kind == "name":
            names.append(word)
            word = f"n{len(names) - 1}"
        elif kind == "number":
            word = repr(float(word)).replace("inf", "1e999")
        if word == "=" and not callers:
            pieces.append([])
        elif word == "=" and callers[-1] == "when":
            pieces[-1].append("==")
        else:
            pieces[-1].append("**" if word == "^" else word)
    if callers:
        raise InputError(f"In {excerpt(text)}: a '(' is never closed. Add its ')'.")
    try:
        trees = tuple(ast.parse(" ".join(piece), mode="eval").body for piece in pieces)
    except SyntaxError:
        raise InputError(
            f"{excerpt(text)} is incomplete. Look for an operator or '=' that is doubled or stands alone."
        ) from None
    except (RecursionError, MemoryError):
        raise too_deep(text) from None
    for node in (node for tree in trees for node in ast.walk(tree)):
        if isinstance(node, ast.Name):
            node.id = names[int(node.id[1:])]
        elif isinstance(node, ast.keyword) and node.arg:
            node.arg = names[int(node.arg[1:])]
    return trees


def operands(node: ast.expr, direct: type, inverse: type) -> list[tuple[ast.expr, bool]]:
    """`a - b + c` as its operands, each with whether it is inverted. A long sum is not deep nesting."""
    found = []
    while isinstance(node, ast.BinOp) and isinstance(node.op, direct | inverse):
        found.append((node.right, isinstance(node.op, inverse)))
        node = node.left
    return [(node, False), *reversed(found)]


def respelled(text: str) -> str:
    """The text with one spelling for its spaces, signs and numbers, to compare it with another."""
    tokens = _TOKEN.finditer(text.translate(_TYPESET))
    return " ".join(repr(float(token[0])) if token.lastgroup == "number" else token[0] for token in tokens)


def too_deep(text: str) -> InputError:
    return InputError(f"{excerpt(text)} nests deeper than the limit of {MAX_NESTING} levels. Simplify it.")


def split_derivative(name: str, coordinates: Collection[str]) -> tuple[str, tuple[str, ...]] | None:
    """`u_xt` as ("u", ("x", "t")), or None if the name does not end in coordinates."""
    pattern = "|".join(map(re.escape, sorted(coordinates, key=len, reverse=True)))
    base, _, suffix = name.rpartition("_")
    by = tuple(re.findall(pattern, suffix)) if pattern else ()
    return (base, by) if base and by and "".join(by) == suffix else None


def survey(
    texts: Iterable[str], declared: Collection[str], coordinates: Collection[str]
) -> tuple[list[str], set[str]]:
    """The undeclared names that the texts differentiate, and the coordinates they differentiate by."""
    states: dict[str, None] = {}
    used: set[str] = set()
    for tree in (tree for text in texts for tree in sides(text)):
        called = {id(node.func) for node in ast.walk(tree) if isinstance(node, ast.Call)}
        inside: set[int] = set()
        for node in ast.walk(tree):
            match node:
                case ast.Call(ast.Name(name), [body, *rest]) if name in _DIFFERENTIATING:
                    used.update(n.id for n in rest if isinstance(n, ast.Name) and n.id in coordinates)
                    if id(body) not in inside:
                        inside.update(map(id, ast.walk(body)))
        names = sorted((n for n in ast.walk(tree) if isinstance(n, ast.Name)), key=lambda n: n.col_offset)
        for node in names:
            if node.id in declared:
                continue
            if parts := split_derivative(node.id, coordinates):
                used.update(parts[1])
                while parts[0] not in declared and (inner := split_derivative(parts[0], coordinates)):
                    used.update(inner[1])
                    parts = inner
                if parts[0] not in declared:
                    states[parts[0]] = None
            elif id(node) in inside and id(node) not in called and node.id not in _NAMED_NUMBERS:
                states[node.id] = None
    return [name for name in states if name not in used], used
