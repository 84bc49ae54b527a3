"""As many starts as it takes, within a budget of work, to get a sound fit."""

from dataclasses import replace

import numpy as np

from .._pinn.observations import Observations
from .._problem import Settings
from .checkpoint import Checkpoint
from .journal import Journal, OutOfTime
from .screening import Screened
from .settling import Ending
from .sizing import first_shape
from .stages import BUDGET, CUT_SHORT, Course
from .trainer import Trainer

INTERRUPTED = "It was interrupted"
_ATTEMPTS = 3


def train(
    screened: Screened,
    settings: Settings,
    journal: Journal,
    checkpoint: Checkpoint | None = None,
    stages: int | None = None,
) -> Ending:
    """With `stages`, an attempt that has not ended after so many is cut short, and is the last."""
    shape = first_shape(screened.runs(screened.training), settings)
    held_out = Observations(screened.runs(screened.held_out))
    size = max(1.0, shape.windows / 10)
    left = BUDGET * size
    endings: list[Ending] = []
    if checkpoint:
        checkpoint.resume(journal)
    for attempt in range(_ATTEMPTS):
        trainer = Trainer(
            shape, held_out, settings, journal, np.random.default_rng([settings.seed, 0, attempt])
        )
        course = Course(trainer, left, size, stages)
        if checkpoint:
            checkpoint.follow(attempt, course)
        try:
            if settings.optimizer == "adam-lbfgs":
                return course.descend()
            endings.append(course.run(attempt))
        except (KeyboardInterrupt, OutOfTime) as stop:
            journal.close()
            if checkpoint:
                checkpoint.keep()
            reason = INTERRUPTED if isinstance(stop, KeyboardInterrupt) else "It reached max_seconds"
            best = min([*endings, course.so_far()], key=_badness)
            return replace(best, trouble=f"{reason}; this is the best fit so far. Run it again for longer.")
        except FloatingPointError:
            if attempt == _ATTEMPTS - 1 and not endings:
                raise
            continue
        if endings[-1].trouble == CUT_SHORT:
            return endings[-1]
        left -= trainer.work
        if not _stuck(endings) or left < 1.5 * trainer.work:
            break
        if not endings[-1].trouble:
            # Another start is only a second opinion, and is not worth much more than the first.
            left = min(left, 3 * trainer.work + 4.0)
    return min(endings, key=_badness)


def _missed(ending: Ending) -> float:
    """The readings' residual as a share of the signal, whatever weights the attempt gave them."""
    shares = ending.polished.residual / ending.trainer.sensors.signal
    return float(np.linalg.norm(shares) / max(len(shares), 1) ** 0.5)


def _badness(ending: Ending) -> float:
    badness = (_missed(ending) + ending.polished.fresh.defect) * (3 if ending.trouble else 1)
    return float(np.nan_to_num(badness, nan=np.inf))


def _stuck(endings: list[Ending]) -> bool:
    """Whether another start might do better: a poor fit, unless two starts have come to the same one."""
    best = min(endings, key=_badness)
    confirmed = sum(abs(_missed(ending) - _missed(best)) < 0.05 * _missed(best) for ending in endings) > 1
    miss = best.polished.miss
    return bool(best.trouble) or miss.gross or (miss.suspect and not confirmed)
