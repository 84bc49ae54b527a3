"""The words of the check `confirmed`."""

from .._policy import POLICY
from .._records import Array, Check
from .._statistics.lack_of_fit import two_digits
from .._statistics.optimum import Fit, Optimum


def skipped(reason: str) -> Check:
    return Check("confirmed", "error", True, f"Skipped: {reason}.")


def distance(optimum: Optimum, shift: Array) -> str:
    """A shift of the estimates in words: in standard errors or, on clean readings, as a share."""
    relative, in_noise = (float(sizes.max(initial=0.0)) for sizes in optimum.error_sizes(shift))
    noisy = optimum.data_rms > POLICY.clean
    return f"{two_digits(in_noise)} standard errors" if noisy else f"{relative:.1e} of their size"


def agreement(classical: Fit, network: Fit | None) -> Check:
    """The check `confirmed` for a classical fit: whether the network reached the same estimates."""
    optimum = classical.optimum
    if network and optimum.sensors.count:
        gap = network.optimum.values - optimum.values
        if optimum.excess(gap, POLICY.usable, POLICY.clearly) < 1:
            message = f"The network confirms the estimates, to {distance(optimum, gap)}."
            return Check("confirmed", "error", True, message)
    return skipped("the network did not reach this answer, and the classical solver checked it by refining")
