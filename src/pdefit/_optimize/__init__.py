"""Blocks of residuals to their least-squares optimum. Nothing here knows a differential equation."""

from .devices import BATCH, Devices, Host
from .jacobian import Jacobian, Recomputed
from .marquardt import Step, gauss_newton, levenberg_marquardt
from .normal import Factor, Normal
from .objective import Block, Linear, Objective, Point

__all__ = [
    "BATCH",
    "Block",
    "Devices",
    "Factor",
    "Host",
    "Jacobian",
    "Linear",
    "Normal",
    "Objective",
    "Point",
    "Recomputed",
    "Step",
    "gauss_newton",
    "levenberg_marquardt",
]
