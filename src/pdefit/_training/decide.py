"""What to do after a stage, and after an attempt. Pure functions of a few numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from .._policy import POLICY
from .._records import Array, Status


@dataclass(frozen=True)
class ErrorEstimate:
    """What a stage has reached. An excess is the numerical error over that allowed: below one is enough."""

    excess: float  # over the tolerance
    excess_in_noise: float  # the same where the noise limits the fit, and a part of a standard error will do
    usable: bool  # whether it would do if the work ran out
    truncation: float  # the excess owed to edges at infinity
    data_rms: float
    pde_rms: float
    fresh_rms: float
    gross: bool  # whether the fit misses the readings too far to be believed
    suspect: bool  # or far enough to try another start
    work: float
    weights: int  # of all the networks
    extensions: int  # times that the edges at infinity have moved out
    # For the next estimate and for the result:
    values: Array = field(repr=False)  # the unknowns, or without any the states at the probes
    error: Array = field(repr=False)  # of the values
    relative: float  # the largest of the errors
    unweighted_rms: float  # of the readings, by which attempts are compared
    unfixed: tuple[int, ...] = ()  # constants that the readings leave free, and that need not settle


@dataclass(frozen=True)
class Limits:
    allowance: float
    stages: int | None = None
    may_restart: bool = True
    brief: bool = False  # whether another solver is waiting


@dataclass(frozen=True)
class Train:
    rounds: int
    resample: bool = False  # on more collocation points
    refine: bool = False  # with more windows or wider networks
    extend: bool = False  # with the edges at infinity further out


@dataclass(frozen=True)
class Stop:
    status: Status


def decide(history: Sequence[ErrorEstimate], limits: Limits) -> Train | Stop:
    now = history[-1]
    stages = sum(estimate.extensions == now.extensions for estimate in history) - 1
    if limits.brief and now.gross:
        return Stop(Status.STUCK)
    if not stages:
        return Train(1)
    before = history[-2]
    refined, effort = now.weights > before.weights, now.work - before.work
    # Only once it is level is the residual the readings' own, so that a standard error means something.
    noise = now.data_rms > POLICY.level * before.data_rms
    holds = now.fresh_rms < max(2 * POLICY.overfit * now.pde_rms, POLICY.faint)
    met = (
        (now.excess_in_noise if noise else now.excess) < 1
        and holds
        and (noise or now.data_rms < POLICY.noisy)
    )
    spent = now.work + effort > limits.allowance
    if met and now.truncation < 1:
        return Stop(Status.CONVERGED)
    if met and (spent or now.extensions == POLICY.extensions):
        return Stop(Status.ACCEPTABLE if now.usable else Status.FAR_EDGE)
    if met:
        return Train(2, extend=True)
    astray = stages > 1 and noise and now.gross
    jammed = refined and now.fresh_rms > max(2 * POLICY.noticeable, POLICY.most * before.fresh_rms)
    if limits.may_restart and (astray or jammed):
        return Stop(Status.STUCK)
    if len(history) - 1 == limits.stages:
        return Stop(Status.STAGE_LIMIT)
    # The last digits are not worth the whole allowance once twice the work no longer halves the error.
    earlier = min(
        estimate.excess for estimate in history if estimate is history[0] or 2 * estimate.work <= now.work
    )
    idle = now.usable and POLICY.patience * now.work > limits.allowance and 2 * now.excess > earlier
    if spent or (idle and stages >= POLICY.patience):
        return Stop(Status.ACCEPTABLE if now.usable else Status.OUT_OF_WORK)
    if now.data_rms < min(POLICY.slight * before.data_rms, POLICY.clean):
        return Train(1)  # after such a gain the stage before is no measure, and the answer may be in
    patience = POLICY.patience * (2 if now.excess < POLICY.clearly else 1)  # near the end, growth seldom pays
    stalled = stages >= patience and 2 * now.fresh_rms > before.fresh_rms
    # Growth makes a step two or three times dearer, and pays only after a few rounds.
    affordable = now.work + POLICY.clearly * effort < limits.allowance
    overfit = now.fresh_rms > POLICY.overfit * now.pde_rms
    return Train(min(stages, POLICY.most_rounds), resample=overfit, refine=stalled and affordable)


def badness(estimate: ErrorEstimate, status: Status) -> float:
    """By which the best attempt is chosen."""
    total = (estimate.unweighted_rms + estimate.fresh_rms) * (1 if status.settled else POLICY.clearly)
    return float(np.nan_to_num(total, nan=np.inf))


def retry(endings: Sequence[tuple[ErrorEstimate, Status]], allowance: float) -> float | None:
    """The allowance for another attempt, if one might do better. `allowance` is that of the last."""
    (last, ended), (best, status) = endings[-1], min(endings, key=lambda ending: badness(*ending))
    left = allowance - last.work
    alike = sum(
        abs(own.unweighted_rms - best.unweighted_rms) < POLICY.lopsided * best.unweighted_rms
        for own, _ in endings
    )
    poor = not status.settled or best.gross or (best.suspect and alike < 2)
    if (
        not poor
        or ended in (Status.STAGE_LIMIT, Status.UNSTABLE)
        or len(endings) == POLICY.attempts
        or POLICY.most * left < last.work
    ):
        return None
    # After an attempt that settled, another is only a second opinion, and is not worth much more.
    return min(left, POLICY.clearly * last.work + POLICY.slight * POLICY.allowance) if ended.settled else left
