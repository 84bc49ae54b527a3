"""How far the model misses the readings, and where."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._forward import Unknowns
from .._policy import POLICY
from .._readings import Series
from .._records import SINGULAR, TINY, Array, Check, Mask
from .sensors import Sensors
from .student import chi_square_limit


@dataclass(frozen=True)
class LackOfFit:
    """The residual beside the noise and the signal, for the worst-fitted quantity."""

    ratio: float = 1.0  # of the residual to the noise
    share: float = 0.0  # of the signal, that is missed beyond the noise
    stated: bool = False  # whether the user gave the noise
    sure_ratio: float = 1.0  # the least that the ratio can be, where few readings say little of their noise
    unexplained: float = 0.0  # of the variance of all the readings, if that is too much; otherwise zero

    @property
    def gross(self) -> bool:
        """Too large for a fit to be believed.

        Without a stated noise, slow noise cannot be told from a misfit, and good field data miss a simple
        model by ten times their scatter and a sixth of their signal. Cleaner readings are excused less.
        """
        ratio, share = self.sure_ratio, self.share
        if self.stated or self.unexplained:
            return bool(self.unexplained) or (ratio > POLICY.white and share > POLICY.small_misfit)
        large = ratio > POLICY.clearly and share > POLICY.large_misfit
        return large or (ratio * share > POLICY.clearly and share > POLICY.noticeable)

    @property
    def suspect(self) -> bool:
        """Large enough that another start might do better."""
        return self.gross or (self.sure_ratio > 2 and self.share > POLICY.small_misfit)


def lack_of_fit(sensors: Sensors, residual: Array, kept: Mask, unknowns: Unknowns) -> LackOfFit:
    groups: dict[object, list[LackOfFit]] = {}
    unexplained = 0.0
    for streams in sensors.quantities:
        squares = noise = count = 0.0
        for stream in streams:
            own, mask = residual[stream.rows], kept[stream.rows]
            # The residual is the smoother of the two if the model is right, the readings if it is wild.
            level = (
                min(stream.roughness(own, mask), stream.roughness(stream.values, mask))
                if stream.sigma is None
                else stream.sigma
            )
            squares, noise, count = (
                squares + own**2 @ mask,
                noise + np.sum(mask * level**2),
                count + mask.sum(),
            )
        count, signal = max(count, 1), sensors.signal[streams[0].rows[0]]
        stated = all(stream.stated for stream in streams)
        real = not stated or squares > noise * chi_square_limit(count) / count
        ratio = float(np.sqrt(squares / max(noise, SINGULAR**2 * squares, TINY)))
        # The estimate of the noise is good to about the root of this, and is allowed three times that.
        sure = ratio if stated else ratio * float(np.exp(-POLICY.clearly / np.sqrt(count)))
        # A few readings say too little of their own noise, so a run's scant quantities count together.
        scant = count < POLICY.few and not stated
        groups.setdefault(streams[0].experiment if scant else ("alone", streams[0].quantity), []).append(
            LackOfFit(ratio, float(real * np.sqrt(max(squares - noise, 0) / count) / signal), stated, sure)
        )
        # An unknown function may well be level, and its band allows for what the scatter could hide.
        size = np.hypot(signal, bool(unknowns.splines) * np.mean([own.values.mean() for own in streams]))
        unexplained += real * min(squares / size**2, count) / max(kept.sum(), 1)
    worst = max(
        map(_averaged, groups.values()), key=lambda misfit: (misfit.gross, misfit.share), default=LackOfFit()
    )
    # Scatter may be an oscillation that is read too seldom, and a search explains some of that by chance.
    gain = -kept.sum() * np.log(unexplained + TINY)
    by_chance = unexplained > POLICY.large_misfit and gain < POLICY.decisive * (len(unknowns.constants) + 2)
    return replace(worst, unexplained=float(unexplained * (unexplained > POLICY.most or by_chance)))


def _averaged(misfits: Sequence[LackOfFit]) -> LackOfFit:
    ratio, share, sure = np.mean([(own.ratio, own.share, own.sure_ratio) for own in misfits], axis=0).tolist()
    return LackOfFit(ratio, share, misfits[0].stated, sure)


def readings_check(misfit: LackOfFit, place: Callable[[], str]) -> Check:
    """The check `fits_readings`. `place` gives a sentence on where the fit is worst."""
    share = f"{percent(misfit.share)} of the signal"
    if misfit.unexplained and misfit.ratio < POLICY.clearly:
        message = (
            f"The model explains only {percent(round(1 - misfit.unexplained, 2))} of the readings' variance. "
            "The rest may be a signal that is read too seldom to follow. "
            "Check the equation, or give guesses; if the scatter is all noise, state it as sigma."
        )
    elif misfit.gross:
        message = (
            f"The model misses the readings by {two_digits(misfit.ratio)} times their noise and {share}. "
            f"{place()} "
            "Look for a missing term, a wrong condition or a misplaced sensor."
        )
    else:
        message = (
            f"The model follows the readings to {'their noise' if misfit.ratio < POLICY.white else share}."
        )
    return Check("fits_readings", "error", not misfit.gross, message)


def two_digits(number: float) -> str:
    """The number as text, to two significant digits."""
    return f"{float(f'{number:.2g}'):g}"


def percent(share: float) -> str:
    return f"{two_digits(100 * share)}%"


def worst_place(series: Sequence[Series], residuals: Sequence[Array]) -> str:
    """A sentence that names the sensor and stretch with the largest mean residual."""
    worst, sentence = -1.0, ""
    for own, residual in zip(series, residuals, strict=True):
        cells = np.zeros(len(residual), int)
        parts = int(np.clip((len(residual) / POLICY.few) ** (1 / max(len(own.points), 1)), 1, POLICY.named))
        for column in own.points.values():
            cells = parts * cells + np.searchsorted(np.quantile(column, np.arange(1, parts) / parts), column)
        counts = np.bincount(cells)
        means = np.bincount(cells, residual) / np.maximum(counts, 1)
        cell = int(np.argmax(np.abs(means) * np.sqrt(counts)))
        if (size := abs(means[cell]) * np.sqrt(counts[cell])) > worst:
            inside = cells == cell
            where = [f"{name} = {at:g}" for name, at in own.position.items()]
            where += [
                f"{name} from {at[inside].min():.4g} to {at[inside].max():.4g}"
                for name, at in own.points.items()
            ]
            side = "high" if means[cell] > 0 else "low"
            worst, sentence = size, f"It is furthest off, too {side}, for '{own.name}' at {', '.join(where)}."
    return sentence
