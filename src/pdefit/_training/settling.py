"""Whether two stages agree closely enough to stop."""

from dataclasses import dataclass

import numpy as np

from .._inference.covariance import white_spread
from .._pinn.places import scatter
from .._records import Array
from .polished import Polished
from .trainer import Trainer


@dataclass(frozen=True)
class Ending:
    """Where training stands, and why it did not converge if it did not."""

    trainer: Trainer
    polished: Polished
    change: Array  # of the shared parameters, that may be still to come
    field_change: float  # the same of a forward solution, as a share of its spread
    trouble: str | None = None


def state_samples(polished: Polished, where: Polished) -> list[Array]:
    """For each experiment, [state, point] at fixed points over the domain of `where`."""
    rng = np.random.default_rng(0)
    return [
        polished.trained(n).values(scatter(frame.axes, 1024, rng, frame.region))
        for n, frame in enumerate(where.shape.frames)
    ]


def compared(trainer: Trainer, before: Polished, after: Polished) -> Ending:
    field = 0.0
    if not len(after.point.shared):
        for old, new, frame in zip(
            state_samples(before, before), state_samples(after, before), after.shape.frames, strict=True
        ):
            spread = np.maximum(new.std(axis=1), 1e-3 * np.array(frame.spread))
            # A singular corner never settles, and does not matter.
            squares = np.sort((new - old) ** 2)[:, : int(new.shape[1] * (0.9 if trainer.tapered else 1.0))]
            field = max(field, float(np.max(np.sqrt(squares.mean(axis=1)) / spread)))
    # If the error goes as the equation's residual, this share of the change is still to come.
    left = 1 / float(np.clip(before.fresh.defect / max(after.fresh.defect, 1e-300) - 1, 1, 3))
    return Ending(trainer, after, left * (after.point.shared - before.point.shared), max(left, 0.6) * field)


def unsettled(ending: Ending, tolerance: float, errors: float, ignored: list[int]) -> float:
    """The largest change over what is allowed: `tolerance` of the value, or so many standard `errors`."""
    polished, change = ending.polished, np.abs(ending.change)
    if not len(change):
        return ending.field_change / max(tolerance, 0.4 * errors * polished.misfit)
    unknowns, value, fit = polished.shape.unknowns, np.abs(polished.point.shared), polished.regression
    noise = errors * np.sqrt(np.diag(white_spread(fit).covariance)) * np.clip(polished.miss.ratio, 1, 10)
    # An unknown near zero is judged by its effect on the readings.
    effect = np.sqrt(np.diag(fit.information) / polished.shape.windows)
    allowed = np.max([tolerance * value, noise, 3e-3 * tolerance / np.maximum(effect, 1e-300)], axis=0)
    ratios = [change[index] / allowed[index] for index in unknowns.constants.values() if index not in ignored]
    for span in unknowns.coefficients.values():
        allowed = np.maximum(30 * tolerance * np.sqrt(np.mean(value[span] ** 2)), 1.5 * noise[span])
        ratios.append(np.sqrt(np.mean((change[span] / allowed) ** 2)))
    return float(np.nan_to_num(max(ratios, default=0.0), nan=np.inf))
