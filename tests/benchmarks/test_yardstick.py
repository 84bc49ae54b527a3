"""The yardstick's problems are what they claim to be, and its arithmetic is right."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pytest

import pdefit
from benchmarks.yardstick import FAMILIES, Drawn, draw, noise, planes
from benchmarks.yardstick.family import Values
from benchmarks.yardstick.problems import all_conditions
from benchmarks.yardstick.report import comparison
from benchmarks.yardstick.scoring import Record, outcome, score

TOLERANCE = 0.002 / 50  # of the signal's spread: a fiftieth of the least noise
FIRST_PLANE = len(FAMILIES) - len(planes.FAMILIES)


def solution(drawn: Drawn) -> Callable[..., Any]:
    rig = drawn.rig
    return lambda *at: rig.solve(Values(**rig.constants, **rig.starts, **rig.truth), *at)


def test_draws_repeat_by_seed() -> None:
    first, again, other = draw(3, 18), draw(3, 18), draw(4, 18)
    assert (first.truth, first.traits, first.exact) == (again.truth, again.traits, again.exact)
    np.testing.assert_equal(first.problem.data[0].file, again.problem.data[0].file)
    assert first.truth != other.truth


def test_every_family_builds_and_keeps_its_truth_to_itself() -> None:
    problems = [draw(0, index) for index in range(2 * len(FAMILIES))]
    assert len({drawn.family for drawn in problems}) == len(FAMILIES)
    assert np.mean([drawn.identifiable for drawn in problems]) >= 0.9
    for drawn in problems:
        assert 8 <= drawn.traits["count"] == drawn.model(drawn.truth).size <= 5000
        assert all(unknown.guess is None for unknown in drawn.problem.unknowns.values())
        assert not set(drawn.truth.values()) & set(drawn.problem.constants.values())


@pytest.mark.parametrize("index", range(FIRST_PLANE), ids=list(FAMILIES)[:FIRST_PLANE])
def test_a_model_agrees_with_the_simulator(index: int, seed: int = 0) -> None:
    drawn = draw(seed, index)
    rig = drawn.rig
    at = {
        name: np.unique(points.ravel()[:: 1 + points.size // 30]) for name, points in drawn.design.at.items()
    }
    wanted = {"at": {name: points.tolist() for name, points in at.items()}, "reads": list(rig.reads)}
    problem = replace(
        drawn.problem,
        data=(),
        conditions=all_conditions(rig),
        domain=rig.keys.get("domain", rig.domain),
        simulate=wanted,
    )
    if window := rig.column.get("window"):
        means = pdefit.Data(columns={"t": "t", "u": {"reads": "u", "window": window}})
        problem = replace(problem, data=means, simulate={"at": wanted["at"]})
    simulated = pdefit.simulate(problem, drawn.truth).sort_values(list(at))[list(rig.reads)].to_numpy().T

    *across, along = at.values()
    modelled = solution(drawn)(*(points[:, None] for points in across), along).reshape(simulated.shape)
    spread = drawn.model(drawn.truth).std(axis=(1, 2))
    assert np.all(np.abs(simulated - modelled).max(axis=1) < TOLERANCE * spread)


@pytest.mark.parametrize("index", range(FIRST_PLANE, len(FAMILIES)), ids=list(FAMILIES)[FIRST_PLANE:])
def test_a_plane_model_solves_its_text(index: int, seed: int = 0) -> None:
    """By finite differences, since the simulator has one space dimension."""
    drawn = draw(seed, index)
    rig, u = drawn.rig, solution(drawn)
    sizes = {name: high for name, (_, high) in rig.domain.items()}
    inside = {
        name: size * np.random.default_rng(i).random(500) for i, (name, size) in enumerate(sizes.items())
    }

    def derivative(along: str, at: dict[str, Any]) -> Any:
        if not along:
            return u(*at.values())
        name, step = along[0], 1e-5 * sizes[along[0]]
        ahead, behind = (derivative(along[1:], {**at, name: at[name] + h}) for h in (step, -step))
        return (ahead - behind) / (2 * step)

    def value(text: str, at: dict[str, Any]) -> Any:
        text = text.replace("lap(u)", "(u_xx + u_yy)").replace("^", "**")
        terms = {term: derivative(term[2:], at) for term in re.findall(r"\bu(?:_\w+)?\b", text)}
        return eval(text, {**vars(np), **rig.constants, **rig.truth, **at, **terms})

    left, right = (value(side, inside) for side in rig.equations.split(" = "))
    assert np.abs(left - right).max() < TOLERANCE * np.abs(left).max()
    for condition in all_conditions(rig):
        term, name, place, target = re.fullmatch(r"(\w+)\((\w)=(\w+)\) = (.*)", condition).groups()
        face = {**inside, name: value(place, inside)}
        error = np.abs(value(term, face) - value(target, face)).max()
        assert error < TOLERANCE * np.abs(value(term, inside)).max(), condition


@pytest.mark.parametrize("kind", noise.KINDS)
def test_noise_has_its_level(kind: str) -> None:
    clean = np.linspace(0, 100, 600).reshape(1, 3, 200)
    assert np.mean(noise.noises(np.random.default_rng(0), kind, clean, 200) ** 2) == pytest.approx(
        1, rel=0.15
    )


def record(index: int, value: float, stderr: float, valid: bool = True, kind: str = "white") -> Record:
    interval = [value - 1.96 * stderr, value + 1.96 * stderr]
    return {
        "seed": 0,
        "index": index,
        "family": "cooling",
        "traits": {"noise": kind, "edges": "given", "count": 8, "spacing": "even", "level": 0.01},
        "identifiable": index != 4,
        "valid": valid,
        "unknowns": {"k": {"truth": 1, "exact": 0.1, "value": value, "stderr": stderr, "interval": interval}},
        "seconds": index + 1,
        **{"failed": [], "network": "", "steps": 0, "crash": ""},
    }


def test_scores_of_known_records() -> None:
    records = [
        record(0, 1.1, 0.1),
        record(1, 1.9, 0.3),  # right, though its interval misses
        record(2, 7, 1, kind="drifting"),
        record(3, 1, 0.1, valid=False),
        record(4, 1, 0.1, valid=False),
    ]
    assert [outcome(r) for r in records] == ["right", "right", "wrong", "not valid", "not valid"]
    found = score(records)
    assert (found.valid, found.valid_of_identifiable, found.right, found.wrong) == (0.6, 0.75, 0.4, 0.2)
    assert (found.coverage, found.median_width, found.width_90) == pytest.approx((1 / 3, 2, 2.8))
    assert (found.median_seconds, found.total_seconds) == (3, 15)


def test_a_comparison_keeps_to_common_problems_and_lists_changes() -> None:
    before = [record(0, 1, 0.1), record(1, 2, 0.1), record(2, 1, 0.1)]
    text = comparison(before, [record(0, 1, 0.1), record(1, 1, 0.1), record(3, 9, 0.1)])
    assert "50% → 100%" in text
    assert text.splitlines()[-1].split()[:5] == ["wrong", "→", "1", "cooling", "right"]
