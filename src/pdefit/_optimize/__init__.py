"""Blocks of residuals to their least-squares optimum. Nothing here knows a differential equation."""

from .bounded import box_minimum
from .marquardt import Step, gauss_newton, levenberg_marquardt, room
from .normal import Factor, Normal
from .objective import Block, Jacobian, Linear, Objective, Point

__all__ = [
    "Block",
    "Factor",
    "Jacobian",
    "Linear",
    "Normal",
    "Objective",
    "Point",
    "Step",
    "box_minimum",
    "gauss_newton",
    "levenberg_marquardt",
    "room",
]
