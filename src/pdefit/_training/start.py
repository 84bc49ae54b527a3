"""From a problem and its readings to a first fit, with no starting value asked of the user."""

import numpy as np

from .._notation import Expr, Number, Parameter, Power, Product, State, find
from .._optimize import Point
from .._pinn.formula import formula
from .._pinn.physics import laws
from .._readings import Run
from .marching import LOST, can_march, march
from .rounds import ROUND, train_round
from .search import best_start, scattered_starts
from .trainer import Trainer


def warm_up(trainer: Trainer, attempt: int) -> None:
    """Bring the networks near a solution. Each attempt goes about it in another way."""
    if not trainer.sensors.count:
        for _ in range(5):
            train_round(trainer, 1.0, ROUND, lead=True)
        # Only the equation shapes a forward solution, so corners keep their weight unless singular.
        whole = trainer.pool().defect
        trainer.tapered = True
        stretched = any(frame.axes[-1].gap for frame in trainer.shape.frames)
        trainer.tapered = stretched or (whole > 0.01 and trainer.pool().defect < 0.3 * whole)
        if trainer.pool().defect > LOST / 10**attempt and can_march(trainer):
            march(trainer)
        return
    # The equation can only find its unknowns on a field that is roughly right.
    _follow_readings(trainer)
    seen = _field_is_seen(trainer)
    if len(trainer.point.shared) and (attempt > 1 or (seen and _is_nonlinear(trainer))):
        starts = scattered_starts(trainer, _expressions(trainer))
        shared = best_start(trainer, starts, with_present=attempt < 2) if seen else starts[0]
        trainer.point = Point(trainer.point.local, shared)
    # Where the readings leave the field open, an early step may flip a sign and never come back.
    # People write their equations so that most constants are positive.
    keep_signs(trainer, of_all=attempt < 2 and not (seen and attempt == 0))
    sparse = not seen and all(measured_states(run) == set(run.model.states) for run in trainer.shape.runs)
    # On logarithmic axes the starting values may be decades off, and no term can be shrunk away.
    sparse &= not any(axis.gap for frame in trainer.shape.frames for axis in frame.axes)
    if attempt == int(sparse):
        for strength in (0.03, 0.3) if seen else (0.1, 1.0, 1.0):
            train_round(trainer, strength, 4 if seen else ROUND, lead=True)
    elif attempt < 2:
        # As in shooting: first a true solution for the starting values, then the values. Between few sensors
        # the first network is arbitrary, and the equation would answer its curvature by dropping the term.
        train_round(trainer, 0.3, 8 if attempt else 4, hold=True, lead=True)
        for strength in (1.0, 1.0, 3.0) if attempt else (1.0, 1.0):
            train_round(trainer, strength, 8 if attempt else 5, lead=True)
    else:
        for strength in (0.003, 0.01, 0.03, 0.1, 0.3):
            train_round(trainer, strength, 8, lead=True)
    if trainer.long_record:
        # The windows are much alike, so the trained ones are a far better start for the rest than chance.
        train_round(trainer, 1.0, 8, lead=True)
        trainer.damping = 1e-2
        train_round(trainer, 1.0, ROUND, borrow=True)


def keep_signs(trainer: Trainer, of_all: bool) -> None:
    """Keep the present signs of all constants, or only of divisors, which cannot pass zero."""
    powers = [power for expr in _expressions(trainer) for power in find(expr, Power)]
    divisors = [p.base for p in powers if isinstance(p.exponent, Number) and p.exponent.value < 0]
    factors = {
        f for divisor in divisors for f in (divisor.children if isinstance(divisor, Product) else [divisor])
    }
    factors |= {f.base for f in factors if isinstance(f, Power)}
    for name, index in trainer.shape.unknowns.constants.items():
        trainer.signs[index] = np.sign(trainer.point.shared[index]) * (of_all or Parameter(name) in factors)


def _expressions(trainer: Trainer) -> list[Expr]:
    runs = trainer.shape.runs
    return [
        *(law.expr for run in runs for law in laws(run.model)),
        *{s.expr for run in runs for s in run.series},
    ]


def _follow_readings(trainer: Trainer) -> None:
    train_round(trainer, 0.0, 5, lead=True)
    for _ in range(5):
        before = trainer.misfit
        if before < 0.02 or before < 2 * _roughness(trainer):
            break
        train_round(trainer, 0.0, ROUND, lead=True)
        if trainer.misfit > 0.8 * before:
            break


def _field_is_seen(trainer: Trainer) -> bool:
    """Whether every state is read at enough places for its derivatives to mean something."""
    for run, frame in zip(trainer.shape.runs, trainer.shape.frames, strict=True):
        if measured_states(run) != set(run.model.states):
            return False
        for axis in frame.axes:
            columns = [s.coordinates.get(axis.name, np.zeros(0)) for s in run.series]
            places = np.unique(np.concatenate([column[:: 1 + len(column) // 500] for column in columns]))
            if len(places) < 12 or np.ptp(axis.unit(places)) < 1.4:
                return False
    return True


def _roughness(trainer: Trainer) -> float:
    """An upper bound on the noise, as a share of the signal."""
    signal = trainer.sensors.signal
    return min(stream.roughness(stream.values) / signal[stream.rows[0]] for stream in trainer.sensors.streams)


def measured_states(run: Run) -> set[str]:
    return {
        series.expr.name for series in run.series if isinstance(series.expr, State) and not series.expr.by
    }


def _is_nonlinear(trainer: Trainer) -> bool:
    """Unknowns that enter linearly are found by the first step. Others may have several optima."""
    return any(
        find(slope, Parameter)
        for expr in _expressions(trainer)
        for slope in formula(expr).by_unknown.values()
    )
