"""Where a search starts: from the readings' spectrum, and spread over the bounds or over decades."""

import numpy as np

from .._policy import POLICY
from .._problem import declared_name
from .._records import Array
from .experiments import Experiments


def spectral_peaks(experiments: Experiments) -> list[float]:
    """The angular frequencies, of at least two cycles, that explain most of the liveliest sensor."""
    time = experiments.plans[0].time
    records = [
        s for s in experiments.observations.series if list(s.points) == [time] and len(s.values) >= POLICY.few
    ]
    if not records:
        return []
    series = max(records, key=lambda own: own.values.std())
    t, values = series.points[time][: 2 * POLICY.samples], series.values[: 2 * POLICY.samples]
    t, values = t - t[0], values - values.mean()
    gaps = np.diff(np.unique(t))
    if len(gaps) < 2:  # replicates at one or two times
        return []
    # Uneven readings show frequencies beyond their mean rate.
    cycles = len(gaps) / 2 * (1 if np.ptp(gaps) < POLICY.slight * gaps.mean() else POLICY.clearly)
    omega = (
        2 * np.pi / t[-1] * np.arange(1 / 2, cycles, max(1 / POLICY.neighbours, cycles / POLICY.samples / 2))
    )
    # Lomb and Scargle's periodogram, from the complex sums of one and of two times the phase.
    waves = np.exp(1j * np.outer(omega, t))
    first, second = waves @ values, np.sum(waves**2, axis=1)
    turned, unevenness = first * np.exp(-0.5j * np.angle(second)), POLICY.level * np.abs(second)
    power = turned.real**2 / (len(t) + unevenness) + turned.imag**2 / (len(t) - unevenness)
    peaks = 1 + np.flatnonzero(
        (power[1:-1] > power[:-2]) & (power[1:-1] > power[2:]) & (2 * power[1:-1] > power.max())
    )
    best = omega[peaks[np.argsort(-power[peaks])]]
    return best[best * t[-1] > 4 * np.pi][: POLICY.clearly].tolist()


def tuned(experiments: Experiments, omega: float) -> list[Array]:
    """Starts whose terms balance at time scales about that frequency's, which is the middle one's.

    An unknown inside a sine is taken for the frequency itself, in radians or in cycles.
    """
    unknowns, inside, starts = experiments.sizes.unknowns, experiments.observations.frequencies, []
    usual, faster = (
        experiments.sizes.balanced(experiments.observations.runs, 1 / (factor * omega)) for factor in (1, 2)
    )
    for n, octaves in enumerate(np.linspace(-2, 2, 2 * POLICY.few + 1)):
        sizes = {name: size * (faster[name] / size) ** octaves for name, size in usual.items()}
        sizes |= dict.fromkeys(inside, omega / (2 * np.pi) ** (n % 2))
        values = unknowns.vector(sizes, 0.0) / unknowns.scale
        allowed = (unknowns.low < values) & (values < unknowns.high)
        starts.append(experiments.vector(np.where(allowed, values, unknowns.start())))
    return starts


def scattered(
    experiments: Experiments, centres: list[Array], count: int, rng: np.random.Generator
) -> list[Array]:
    """A Latin hypercube over each constant's prior or bounds, or over the decades about the centres."""
    unknowns = experiments.sizes.unknowns
    starts = np.array(centres)[np.arange(count) % len(centres)]
    # Some stay near, since few of the starts that are far off in every unknown lead anywhere.
    reach = POLICY.search_decades * np.sqrt(rng.random(count))
    lots: dict[str, Array] = {}
    for name, index in unknowns.constants.items():
        # The experiments' own values of one unknown are alike, so they start together.
        shares = lots.setdefault(declared_name(name), (rng.permutation(count) + rng.random(count)) / count)
        here = starts[:, index]
        low, high, prior = unknowns.low[index], unknowns.high[index], unknowns.declared[name].prior
        if prior:
            values = rng.normal(*prior, count) / unknowns.scale[index]
        else:
            # People write their equations so that most constants are positive.
            signs = np.where((low < 0 < high) & (rng.random(count) > POLICY.level), -1, 1)
            values = signs * np.where(here, here, 1.0) * POLICY.slight ** (reach * (2 * shares - 1))
        if np.isfinite(high - low):
            across = low * (high / low) ** shares if low * high > 0 else low + (high - low) * shares
            values = np.where((low < values) & (values < high), values, across)
        starts[:, index] = np.where((low < values) & (values < high), values, here)
    return list(starts)
