"""The fit to first order about an optimum: how the networks and the readings follow the shared parameters."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from .._inference.covariance import Regression, inverse
from .._optimize import Factor, Objective, Point, Step, box_minimum, room
from .._pinn.blocks import Weighted
from .._records import Array
from .trainer import Trainer

FIRM = 0.01  # the slack at which an equation is as good as exact
USUAL_STRENGTH = 10.0  # firm for most equations, as they are scaled


@dataclass(frozen=True)
class Tangent:
    """All that is later needed of a factor, which is too large to keep."""

    regression: Regression
    pins: Array  # the information from conditions on the unknowns alone
    pin_slope: Array  # their part of the gradient
    schur: Array  # the cost's curvature in the shared parameters, with the networks following
    direct: Array  # the same, with the networks held
    response: Array  # [window, weight, shared]: how the networks follow
    wander: Array  # [window, weight, draw]: their own uncertainty, for readings of unit variance
    slack: float  # the share of an unknown's effect that the networks could absorb by breaking the equation

    @property
    def information(self) -> Array:
        """From the readings and pins. The equation's rows add only the networks' false stiffness."""
        return self.regression.information + self.pins

    @property
    def slope(self) -> Array:
        return self.regression.residual @ self.regression.sensitivity + self.pin_slope


def tangent_at(trainer: Trainer, step: Step, factor: Factor, strength: float) -> Tangent:
    sheets, shared = trainer.data_sheets, len(step.point.shared)
    response, probes = factor.response(), _probes(trainer, factor.schur)
    draws = 32 if trainer.shape.windows < 100 else 8
    wander = factor.backward(trainer.rng.normal(size=(*step.point.local.shape, draws))) / draws**0.5
    sensitivities, absorbed = [], 0.0
    pins, pin_slope = np.zeros((shared, shared)), np.zeros(shared)
    strain = np.zeros((*response.shape[:2], probes.shape[1]))
    for index, block in enumerate(factor.normal.objective.blocks):
        assert isinstance(block, Weighted)
        spans = zip(block.sheet.terms, block.sheet.spans, strict=True)
        if index < len(sheets):
            linear, (group,) = factor.normal.linear(index), block.groups
            moved = linear.local[0].push(np.hstack([response[group], wander[group]]))
            sensitivities.append(linear.shared.T + moved[:, :shared])
            strain[group] += linear.local[0].pull(sensitivities[-1] @ probes)
            absorbed += float(np.sum(moved[:, shared:] ** 2))
        for span in (span for term, span in spans if term.kind != "data" and not term.formula.sites):
            slopes = factor.normal.linear(index).shared[:, span]
            pins += slopes @ slopes.T
            pin_slope += slopes @ step.residuals[index][span]
    gathered = partial(trainer.observations.gathered, sheets)
    sensitivity = gathered(sensitivities).reshape(trainer.sensors.count, shared)
    shown = np.sum((sensitivity @ probes) ** 2, axis=0)
    shares = np.sum(factor.forward(strain) ** 2, axis=(0, 1)) / np.maximum(shown, 1e-300)
    slack = float(np.max(shares, where=shown > 1e-6 * np.max(shown, initial=0.0), initial=0.0))
    if not probes.size:
        slack = 1 / (1 + (strength / USUAL_STRENGTH) ** 2 / FIRM)
    residual, prior = gathered(step.residuals[: len(sheets)]), trainer.variance * trainer.priors.precision
    fit = Regression(trainer.sensors, residual, trainer.weights, sensitivity, prior + pins, absorbed)
    return Tangent(fit, pins, pin_slope, factor.schur, factor.normal.corner, response, wander, slack)


def _probes(trainer: Trainer, schur: Array) -> Array:
    """Changes of unit cost: of each constant and of each function's level, with the rest following."""
    unknowns, covariance = trainer.shape.unknowns, inverse(schur)
    probes = [covariance[index] for index in unknowns.constants.values()]
    probes += [covariance[span].sum(axis=0) for span in unknowns.coefficients.values()]
    columns = np.transpose(probes).reshape(len(schur), len(probes))
    return columns / np.sqrt(np.abs(np.sum(columns * (schur @ columns), axis=0)) + 1e-300)


def cascaded(objective: Objective, tangent: Tangent, point: Point) -> Step:
    """A Gauss-Newton step to the shared parameters that suit the readings and priors alone.

    The joint optimum leans towards values for which the networks find the equation easy. That biases a
    constant under noise, and imprints the networks' own error on a function.
    """
    prior = objective.penalty.T @ objective.penalty
    matrix = tangent.information + prior
    damping = 1e-13 * np.diag(matrix) + 1e-2 * tangent.regression.variance / np.maximum(point.shared**2, 1.0)
    slope = tangent.slope + prior @ (point.shared - objective.centre)
    move, _ = box_minimum(matrix + np.diag(damping), slope, *room(objective, point))
    return Step.at(objective, Point(point.local + tangent.response @ move, point.shared + move))
