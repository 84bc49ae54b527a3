"""Warnings from the residuals: their structure, its likely cause, and the readings that were set aside."""

from collections.abc import Iterator, Sequence

import numpy as np

from .._policy import POLICY
from .._records import Check, Mask, Trace
from .._statistics.lack_of_fit import percent, two_digits
from .._statistics.optimum import Optimum
from .._statistics.screening import Screened
from .._statistics.spectrum import Spectrum
from .._statistics.uncertainty import Jackknife, Uncertainty, biased_sensors
from .verdict import listed, worst

_PLAIN = 'To keep them, set noise_model = "plain".'


def residual_checks(optimum: Optimum, spread: Uncertainty, traces: Sequence[Trace]) -> Iterator[Check]:
    if spread.spectrum:
        yield _suspects(optimum, spread)
    if optimum.data_rms <= POLICY.clean:
        return
    if spread.spectrum and not spread.spectrum.independent:
        yield from _dependence(optimum, spread, spread.spectrum)
    if biased_sensors(optimum, 0.0) and not optimum.unknowns.offsets:
        yield _bias(traces)
    if spread.jackknife:
        yield _leverage(optimum, spread, spread.jackknife)


def _suspects(optimum: Optimum, spread: Uncertainty) -> Check:
    if not spread.suspects:
        return Check("suspects", "warning", True, "The residuals point to no usual cause of a misfit.")
    unknowns, best = optimum.unknowns, spread.suspects[0]
    moved = [f"{name} to {value:.4g}" for name, value in unknowns.values(optimum.values + best.shift).items()]
    message = (
        f"The residuals point to {best.cause}, which would remove {percent(best.share)} of the misfit "
        f"and move {listed(moved[: POLICY.named])}."
    )
    if others := [own.cause for own in spread.suspects[1:]]:
        message += f" They would suit {', or '.join(others)} about as well."
    message += " The intervals reach there. For narrow ones, add it to the model as an unknown."
    return Check("suspects", "warning", False, message)


def _dependence(optimum: Optimum, spread: Uncertainty, spectrum: Spectrum) -> Iterator[Check]:
    """The check `independent_residuals`. A doubtful dependence is mentioned only if it widens intervals."""
    widening = max(spread.widening[: len(optimum.unknowns.constants)], default=1.0)
    sure, slow = spectrum.white < POLICY.slight, spectrum.slow > (1 - spectrum.white) / 2
    if not sure and widening < POLICY.white:
        return
    if not sure:
        message = f"The residuals may not be independent (a chance of {percent(1 - spectrum.white)})."
    elif slow:
        message = (
            f"Residuals are correlated in time ({spectrum.correlation:.2f} from one reading to the next)."
        )
    else:
        message = "The sensors share part of their residuals."
    if widening > 1 + POLICY.lopsided:
        message += f" The intervals are up to {two_digits(widening)} times wider for it."
    cause = "slow noise" if slow else "a common disturbance"
    message += f" {worst(optimum)} A missing term or {cause} would do this."
    yield Check("independent_residuals", "warning", False, message)


def _bias(traces: Sequence[Trace]) -> Check:
    trace = max(traces, key=lambda t: abs(np.median(t.fitted - t.values)) / t.noise * np.sqrt(len(t.values)))
    bias = float(np.median(trace.values - trace.fitted))
    message = (
        f"Sensors disagree: '{trace.name}' most, "
        f"reading {two_digits(abs(bias))} {'above' if bias > 0 else 'below'} the model. "
        "Check its position and calibration; if sensors have offsets of their own, set offsets = true."
    )
    return Check("sensor_bias", "warning", False, message)


def _leverage(optimum: Optimum, spread: Uncertainty, jackknife: Jackknife) -> Check:
    unknowns = optimum.unknowns
    shifts = ((jackknife.values - optimum.values) / spread.stderr)[:, : len(unknowns.constants)]
    group, index = np.unravel_index(np.argmax(np.abs(shifts)), shifts.shape)
    values = jackknife.values[:, index] * unknowns.scale[index]
    message = (
        f"Leaving out one sensor at a time moves {list(unknowns.constants)[index]} "
        f"between {values.min():.4g} and {values.max():.4g}, and the intervals allow for that. "
        f"{jackknife.names[group]} matters most: check its position and calibration."
    )
    return Check("sensor_leverage", "warning", False, message)


def set_aside_checks(screened: Screened, optimum: Optimum, traces: Sequence[Trace]) -> Iterator[Check]:
    spans, spikes = screened.everything.spans, screened.with_wild(optimum.noise.spikes)
    flat = screened.with_wild(optimum.noise.flat) & ~screened.wild
    runs, places = [], []
    for trace, span in zip(traces, spans, strict=True):
        values, counts = np.unique(trace.values[trace.spikes], return_counts=True)
        # A fault value that lasts is a run too.
        lasting = spikes[span] & np.isin(trace.values, values[counts >= POLICY.clearly]) & screened.wild[span]
        if (own := flat[span] | lasting).any():
            runs.append(_run(trace, own))
        places += [(trace, row) for row in np.flatnonzero(spikes[span] & ~lasting)]
    if runs:
        more = f" and {len(runs) - POLICY.named} more sensors" if len(runs) > POLICY.named else ""
        message = f"{'; '.join(runs[: POLICY.named])}{more}. A sensor at its limit or a fault does this."
        yield Check("flat_runs", "warning", False, f"{message} {_PLAIN}")
    if places:
        where = "; ".join(
            f"'{trace.name}'" + "".join(f" {name} = {at[row]:g}" for name, at in trace.points.items())
            for trace, row in places[: POLICY.named]
        )
        more = f" and {len(places) - POLICY.named} more, marked in the traces" * (len(places) > POLICY.named)
        message = f"Set aside as {'a spike' if len(places) == 1 else 'spikes'}: {where}{more}."
        yield Check("spikes", "warning", False, f"{message} {_PLAIN}")


def _run(trace: Trace, aside: Mask) -> str:
    values, counts = np.unique(trace.values[aside], return_counts=True)
    value, count = values[np.argmax(counts)], int(counts.max())
    at = {name: own[aside & (trace.values == value)] for name, own in trace.points.items()}
    where = "".join(f", for {name} from {own.min():g} to {own.max():g}" for name, own in at.items())
    near = f", with {aside.sum() - count} more near that value or in other runs" * bool(aside.sum() > count)
    return f"'{trace.name}' reads exactly {value:g} {count} times{where}: these were left out{near}"
