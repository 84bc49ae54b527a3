"""How much a forward problem magnifies a residual.

A network can leave out a mode that starts too small to see and then grows, at no cost in its residual. Its
own weights cannot show what they lack, so the linearised equations are examined on polynomials in space.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre

from .._network.axes import Axis
from .._network.places import scatter
from .._network.windows import Frame
from .._notation import Coordinate, Number, find, fixed_at, lacks
from .._policy import POLICY
from .._problem import Model, conditions_along
from .._records import SINGULAR, TINY, Array
from .linearized import LinearizedFit

_POINTS = 4096  # for each term: several times as many as there are functions


class _Rows(NamedTuple):
    """The linearised residuals of a term, for perturbations that are a polynomial times exp(rate*t)."""

    by_power: Array  # [power of the rate, row, function]
    times: Array
    constant: bool  # whether the coefficients are the same at all times


def hidden_error(fit: LinearizedFit, values: Array) -> float:
    """That a mode which the networks lack could have, beyond an ordinary factor. `values` are the states'."""
    # A solution of exactly zero has no residual, but may be no more the only one.
    error = (amplification(fit) - POLICY.few) * (fit.fresh.rms or POLICY.field_tolerance) / POLICY.clearly
    # The residual is scaled for the states' expected spread, and they may have grown far beyond it.
    return error / max(float(np.min(values.std(axis=1) / fit.state.space.frames[0].spread)), 1.0)


def amplification(fit: LinearizedFit) -> float:
    """The largest found, of an error over the scaled residual that leaves it."""
    space, found = fit.state.space, [1.0]
    for run, context in zip(space.runs, space.contexts, strict=True):
        frame, direction = context.frame, _direction(run.model, run.domain.get("t", (0, 0))[0])
        if axes := [axis for axis in frame.axes if axis.name != "t"]:
            rows = list(_linearized(fit, frame, axes))
            if len(axes) == len(frame.axes):
                found.append(_near_resonance(np.vstack([own.by_power[0] for own in rows]), frame))
            elif direction:
                found.append(_growth(rows, frame.axes[-1], direction))
    return max(found)


def _direction(model: Model, start: float) -> int:
    """Of time: forward, backward, or zero where conditions hold at several times or none."""
    places = {place for own in conditions_along(model, "t") for place in fixed_at(own.expr, "t")}
    return 0 if len(places) != 1 else 1 if places == {Number(start)} else -1


def _degrees(frame: Frame, axes: Sequence[Axis]) -> int:
    """How many functions there are along each axis."""
    affordable = (POLICY.samples / len(frame.states) / frame.materials) ** (1 / len(axes)) + POLICY.faint
    return min(int(affordable), 2 * POLICY.few // min(len(axes), 2) + 2)


def _linearized(fit: LinearizedFit, frame: Frame, axes: Sequence[Axis]) -> Iterator[_Rows]:
    count, tangent = _degrees(frame, axes), fit.tangent
    terms = [term for rows in fit.fresh.blocks for term in rows.unweighted.terms]
    powers = 1 + max(state.by.count("t") for term in terms for state in term.formula.by_state)
    for rows in (own for own in fit.fresh.blocks if own.unweighted.context.frame is frame):
        block = rows.unweighted
        _, tables = replace(rows, parametrization=tangent.parametrization).evaluated(tangent.point)
        by_term = block.by_states(tangent.point.shared, tables)
        for term, span, slopes in zip(block.terms, block.spans, by_term, strict=True):
            if term.kind == "links" or any("t" in dict(state.at) for state in slopes):
                continue
            stride = 1 + term.count * len(frame.patches) // _POINTS
            weight = rows.weight[span][::stride] * stride**0.5 * (term.kind == "equations" or POLICY.few)
            by_power = np.zeros((powers, len(weight), frame.materials, len(frame.states), count ** len(axes)))
            for state, (slope, points) in slopes.items():
                index = frame.states.index(state.name)
                at = {name: own[::stride] for name, own in points.items()}
                factor = weight * np.broadcast_to(slope, term.count)[::stride] * frame.spread[index]
                material = block.context.patch_of(state.at, block.home) % frame.materials
                own = frame.boxes[material][: len(axes)]
                # Along a coordinate that a state lacks, only the constant is left.
                kept = reduce(
                    np.kron, [np.arange(count) < (1 if a.name in lacks(state) else count) for a in own]
                )
                basis = _basis(own, count, at, state.by) * kept
                by_power[state.by.count("t"), :, material, index] += factor[:, None] * basis
            timed = any(Coordinate("t") in find(own, Coordinate) for own in term.formula.by_state.values())
            times = term.points.get("t", np.zeros(term.count))[::stride]
            yield _Rows(by_power.reshape(powers, len(weight), -1), times, term.formula.linear and not timed)


def _basis(axes: Sequence[Axis], count: int, points: Mapping[str, Array], by: tuple[str, ...]) -> Array:
    """[point, function]: a derivative of products of Legendre polynomials or of waves, each of unit RMS."""
    factors, degrees = [], np.arange(count)
    for axis in axes:
        order, length = by.count(axis.name), axis.high - axis.low
        shares = (points[axis.name] - axis.low) / length
        if axis.periodic:
            rates = 2j * np.pi * ((degrees + 1) // 2)
            waves = np.exp(np.outer(shares, rates)) * (rates / length) ** order * np.where(degrees, 2**0.5, 1)
            factors.append(np.where(degrees % 2, waves.imag, waves.real))
        else:
            coefficients = legendre.legder(np.diag(np.sqrt(2 * degrees + 1)), order, 2 / length)
            factors.append(legendre.legval(2 * shares - 1, coefficients).T)
    return reduce(lambda a, b: (a[:, :, None] * b[:, None]).reshape(len(a), -1), factors)


def _near_resonance(rows: Array, frame: Frame) -> float:
    """A level that nothing sets, as a pressure's, is no resonance, so the constant functions are free."""
    size, parts = rows.shape[1] // len(frame.states) // frame.materials, np.hsplit(rows, frame.materials)
    for n, axes in enumerate(frame.boxes if frame.region else ()):
        # A polynomial that lives in a hole leaves no residual, and is no error either.
        points = scatter(axes, _POINTS, np.random.default_rng(0), frame.region_of(n))
        norms = np.linalg.qr(_basis(axes, _degrees(frame, axes), points, ()) / _POINTS**0.5).R
        parts[n] = np.linalg.solve(norms.T, parts[n].reshape(-1, size).T).T.reshape(parts[n].shape)
    rows = np.hstack(parts)
    level = np.arange(rows.shape[1]) % size == 0
    levels, rest = rows[:, level], rows[:, ~level & (rows.any(axis=0) | (not any(frame.lacking)))]
    rest = rest - levels @ np.linalg.lstsq(levels, rest, rcond=POLICY.finest)[0]
    return float(1 / max(np.linalg.svd(rest, compute_uv=False)[-1], SINGULAR))


def _growth(rows: Sequence[_Rows], time: Axis, direction: int) -> float:
    """Over the whole duration, with the coefficients frozen in each of a few stretches."""
    stretches = 1 if all(own.constant for own in rows) else POLICY.clearly
    duration, exponent = time.high - time.low, 0.0
    by_power = np.concatenate([own.by_power for own in rows], axis=1)
    order = len(by_power) - 1
    by_power *= (direction / duration) ** np.arange(order + 1)[:, None, None]
    stretch = np.minimum(
        stretches * (np.concatenate([own.times for own in rows]) - time.low) // duration, stretches - 1
    )
    for n in range(stretches * bool(order)):
        exponent += _fastest_rate(by_power[:, stretch == n]) / stretches
    return float(np.exp(min(exponent, -np.log(SINGULAR))))


def _fastest_rate(by_power: Array) -> float:
    """The largest real part of a rate at which the rows vanish, less the doubt from its mode's residual.

    The rates come from the eigenvalues of the least-squares inverse about a shift.
    """
    order, size, shift = len(by_power) - 1, by_power.shape[-1], POLICY.clearly * np.pi
    about = [
        sum(math.comb(k, j) * shift ** (k - j) * by_power[k] for k in range(j, order + 1))
        for j in range(order + 1)
    ]
    companion = np.eye(order * size, k=-size)
    companion[:size] = -np.linalg.lstsq(about[0], np.hstack(about[1:]), rcond=POLICY.collinear)[0]
    inverses, modes = np.linalg.eig(companion)
    rates = shift + 1 / np.where(np.abs(inverses) > POLICY.faint, inverses, -POLICY.faint)
    modes, rates = modes[:size, rates.real > 0], rates[rates.real > 0]
    images = by_power @ modes.real + 1j * (by_power @ modes.imag)
    powers = np.arange(order + 1)[:, None, None]
    residual = np.linalg.norm(np.sum(images * rates**powers, axis=0), axis=0)
    slope = np.linalg.norm(np.sum(powers * images * rates ** (powers - 1), axis=0), axis=0)
    return float(np.max(rates.real - POLICY.clearly * order * residual / (slope + TINY), initial=0.0))
