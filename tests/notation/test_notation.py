"""Text to expressions: what it means, and how it is refused."""

import contextlib
import math
import time

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pdefit import InputError, Problem
from pdefit._notation import (
    ZERO,
    Coordinate,
    Expr,
    Function,
    Integral,
    Number,
    Parameter,
    Scope,
    State,
    evaluate,
    find,
    parse,
    parse_number,
    partial,
)

X, Y, T = map(Coordinate, "xyt")
SCOPE = Scope(
    ("x", "y", "t"),
    {
        "u": State("u"),
        "kappa": Parameter("kappa"),
        "c": Number(3.0),
        "q": Function("q", (X,), (0,)),
        "k": Function("k", (State("u"),), (0,)),
    },
    {"bump": "x^2*t", "circle": "1 + circle"},
    {"x": (0.0, 2.0)},
)
quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)


def tree(text):
    return parse(text, SCOPE).expr


def value(text, x=0.3):
    """The value for u = exp(2x + 3y + 5t), q = exp(7x) and k = exp(u), at y = t = 0.1."""

    def leaf(node):
        if isinstance(node, Function):
            rate = 7 if node.name == "q" else 1
            return rate ** node.orders[0] * math.exp(rate * evaluate(node.arguments[0], known, leaf))
        rates = {"x": 2, "y": 3, "t": 5}
        at = {name: evaluate(dict(node.at).get(name, Coordinate(name)), known) for name in rates}
        return math.prod(rates[name] for name in node.by) * math.exp(sum(rates[n] * at[n] for n in rates))

    known = {X: x, Y: 0.1, T: 0.1, Parameter("kappa"): 0.7}
    return evaluate(tree(text), known, leaf)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2^3^2", 512),
        ("2**3*2", 16),
        ("-2^2", -4),
        ("2^-1", 0.5),
        ("8/2/2 - 1 - 1", 0),
        ("1e-3 + .5 + 007", 7.501),
        ("2×3² − 1", 17),
        ("sin(pi/2) + cos(0) + tan(pi/4)", 3),
        ("exp(log(2)) + sqrt(9) + abs(-1)", 6),
        ("cosh(1) - sinh(1) + tanh(0)", math.exp(-1)),
        ("erf(0.3) + erfc(0.3)", 1),
        ("min(3, 1, 2) + max(1, 5)", 6),
        ("step(-1) + 2*step(1)", 2),
    ],
)
def test_arithmetic(text, expected):
    assert parse_number(text) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("u_xt", "10*u"),
        ("u_tx", "u_x_t"),
        ("diff(u, x, x, t)", "20*u"),
        ("diff(q*u_x, x)", "q_x*u_x + q*u_xx"),
        ("diff(k*u_x, x)", "exp(u)*(u_x^2 + u_xx)"),
        ("bump_xt", "2*x"),
        ("lap(u)", "u_xx + u_yy"),
        ("div(q*grad(u))", "q_x*u_x + q*lap(u)"),
        ("div(-grad(u)/c + grad(x^2))", "2 - lap(u)/3"),
        ("div((1 + div(grad(x^2)))*grad(u))", "3*lap(u)"),
        ("u_x(x=1) - u(x=kappa, t=0)", "2*exp(2.8) - exp(1.7)"),
        ("bump(x=2)", "4*t"),
        ("k(u=2)", "exp(2)"),
        ("diff(step(t)*u, x)", "u_x"),
        ("diff(max(x, 0)*abs(x), x)", "2*x"),
    ],
)
def test_equal_meanings(text, same):
    assert value(text) == pytest.approx(value(same))


def test_mean_is_the_integral_over_the_length():
    assert tree("integral(u, x)") == Integral(State("u"), "x", 0, 2)
    assert tree("2*mean(u, x)") == tree("integral(u, x)")
    assert tree("diff(mean(u, x), x)") == ZERO
    assert find(tree("diff(mean(u, x), t)"), State) == [State("u", ("t",))]


def test_a_position_may_be_infinite_or_unknown():
    assert parse("u(x=-inf) + u(x=kappa)", SCOPE).positions == (
        {"x": Number(-math.inf)},
        {"x": Parameter("kappa")},
    )
    assert partial(tree("u(x=kappa)"), Parameter("kappa")) == tree("u_x(x=kappa)")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("kapa*u", "In 'kapa\\*u': 'kapa' is not declared. Did you mean 'kappa'"),
        ("sinn(x)", "Did you mean 'sin'"),
        ("z*u", r"'z' is not declared.*\[domain\]"),
        ("2u", r"character 2.*Write a product with '\*'"),
        ("kappa(u + 1)", r"For a product write kappa\*\("),
        ("(u", "never closed"),
        ("u)", "character 2.*closes nothing"),
        ("u +", "incomplete"),
        ("u[0]", "character 2: '\\[' is not part"),
        ("0,5*u", "decimals take a point"),
        ("u = 1", "Remove the '='"),
        ("u/0", "division by zero"),
        ("u*1e308*1e308", "overflow"),
        ("u_xxxxx", "up to order 4"),
        ("diff(u_xxx, x, x)", "up to order 4"),
        ("c_x", "differentiates the constant 'c'"),
        ("x_t", "differentiates the coordinate 'x'"),
        ("diff(u, 2)", r"as in diff\(u, x\)"),
        ("diff(u)", r"Write it as diff\(u, x\)"),
        ("grad(u)", r"inside div\(\)"),
        ("div(u)", r"multiple of grad\(\)"),
        ("mean(u, t)", "finite range for 't'"),
        ("u(z=0)", "'z' is not a coordinate"),
        ("u(x=0, x=1)", "fixed twice"),
        ("u(x=t)", "a position is made of numbers"),
        ("inf*u", "only as a position"),
        ("circle", "defined through itself"),
        ("diff((1 + step(x - 1))*u_x, x)", r"lose the jump.*materials"),
        ("div(step(u)*grad(u))", "lose the jump"),
    ],
)
def test_mistakes_name_the_place_and_the_remedy(text, message):
    with pytest.raises(InputError, match=message):
        tree(text)


@pytest.mark.parametrize("text", ["open('{}', 'w')", "__import__('pathlib').Path('{}').touch()"])
def test_text_is_never_executed(text, tmp_path):
    with pytest.raises(InputError):
        tree(text.format(tmp_path / "made"))
    assert not list(tmp_path.iterdir())


DOUBLING = {"a0": "u"} | {f"a{n + 1}": f"a{n}*a{n}" for n in range(40)}


@pytest.mark.parametrize(
    "text",
    [
        "u+" * 20_000 + "u",
        "(" * 100 + "u" + ")" * 100,
        "-" * 5000 + "u",
        "u^" * 5000 + "u",
        "u" + "_x" * 5000,
        "a40",
        "diff(a15, x)",
        "+".join(["a15"] * 2000),
        "diff(" + "*".join(f"sin({n}*u)" for n in range(1, 80)) + ", x, x, x, x)",
    ],
    ids=range(9),
)
def test_limits_are_refused_quickly(text):
    start = time.process_time()
    with pytest.raises(InputError, match="limit of"):
        Problem(
            f"u_t = {text}",
            definitions=DOUBLING if "a" in text[:6] else {},
            domain=dict.fromkeys("xy", (0, 1)),
        )
    assert time.process_time() - start < 5


def test_nested_div_takes_no_exponential_time():
    assert tree("div(" * 25 + "grad(1)" + ")*grad(1)" * 24 + ")") == ZERO


def test_a_long_sum_is_not_deep_nesting():
    assert value("+".join(f"{n}*x" for n in range(500))) == pytest.approx(0.3 * 499 * 250)


def combined(parts):
    """Smooth, bounded ways to build on smaller texts."""
    shapes = ["({} + {})", "({} - {})", "({} * {})", "({}/(2 + sin({})))", "((2 + cos({}))^tanh({}))"]
    shapes += [
        "(erf({}) * erfc({}))",
        "(log(1 + ({})^2) + sqrt(1 + ({})^2))",
        "(exp(sin({})) + tan(cos({})))",
    ]
    shapes += ["(sinh(sin({})) * cosh(sin({})))", "max(3 + sin({}), abs(sin({}) - 6))"]
    return st.builds(str.format, st.sampled_from(shapes), parts, parts)


@quick
@given(
    st.recursive(
        st.sampled_from(["x", "t", "u/4", "u_y/9", "q/9", "kappa", "bump", "2"]), combined, max_leaves=6
    )
)
def test_derivatives_match_finite_differences(text):
    h = 1e-6
    slope = (value(text, 0.3 + h) - value(text, 0.3 - h)) / (2 * h)
    assert value(f"diff({text}, x)") == pytest.approx(slope, rel=1e-6, abs=1e-6)


NAMES = "u u_x u_t x t q k c 0 1 1e308 inf pi sin min step diff lap div grad mean bump"
WORDS = [
    *NAMES.split(),
    *"()()+-*/^,= ",
]


@quick
@given(
    st.one_of(
        st.text("ux_t019.eE()[]+-*/^=,:'\\ \n\0κ²−٣½", max_size=20),
        st.lists(st.sampled_from(WORDS), max_size=12).map(" ".join),
    )
)
def test_any_text_gives_a_tree_or_an_input_error(text):
    with contextlib.suppress(InputError):
        assert isinstance(tree(text), Expr)
    with contextlib.suppress(InputError):
        Problem(f"u_t = {text}", conditions=[f"u(t=0) = {text}"])


def calls(parts):
    shapes = ["{}({})", "{}({}, {})", "{}(x={})", "({}/{})", "({}^{})", "({}-{})", "({}*{})"]
    return st.builds(str.format, st.sampled_from(shapes), st.sampled_from(WORDS[:22]), parts, parts)


@quick
@given(st.recursive(st.sampled_from(WORDS[:13]), calls, max_leaves=5))
def test_any_well_bracketed_text_gives_a_tree_or_an_input_error(text):
    with contextlib.suppress(InputError):
        assert isinstance(tree(text), Expr)


def test_arrays_evaluate_elementwise():
    x = np.array([-1.0, 2.0])
    assert evaluate(tree("step(x)*x^2 + min(x, 0)"), {X: x}).tolist() == [-1, 4]
