"""Train, polish and compare, in longer and longer stages, until the estimates settle."""

import os
from dataclasses import dataclass, replace

import numpy as np

from .._inference.covariance import white_spread
from .._inference.misfit import Misfit, misfit_of
from .._inference.noise import CLEAN
from .._pinn.blocks import Chart
from .._pinn.observations import Observations
from .._pinn.physics import scatter
from .._problem import Settings
from .._records import Array
from .growth import grow, move_far_edges, rescale_hidden_states
from .identify import unfixed_constants
from .journal import Journal, OutOfTime
from .polish import FIRM, USUAL_STRENGTH, Polished, next_strength, polish
from .screening import Screened
from .start import first_shape, keep_signs, warm_up
from .trainer import Trainer, knob

_BUDGET = knob("BUDGET", 40.0)  # nominal seconds, for up to ten windows
_ROUND = 12  # steps on one sample of rows
_ATTEMPTS = 3


@dataclass(frozen=True)
class Ending:
    """Where training stopped, and why."""

    trainer: Trainer
    polished: Polished
    change: Array  # of the shared parameters in the last stage
    field_change: float  # of the states, as a share of their spread
    trouble: str | None  # why it did not converge


def train(screened: Screened, settings: Settings, journal: Journal) -> Ending:
    """The best of as many attempts as it takes, within the budget, to get a sound fit."""
    shape = first_shape(screened.runs(screened.training), settings)
    held_out = Observations(screened.runs(screened.held_out))
    budget = _BUDGET * max(1.0, shape.windows / 10)
    endings: list[Ending] = []
    for attempt in range(_ATTEMPTS):
        trainer = Trainer(shape, held_out, settings, journal, np.random.default_rng([settings.seed, 0, attempt]))
        course = _Course(trainer, budget)
        try:
            endings.append(course.descend() if settings.optimizer == "adam-lbfgs" else course.run(attempt))
        except (KeyboardInterrupt, OutOfTime) as stop:
            journal.close()
            reason = "It was interrupted" if isinstance(stop, KeyboardInterrupt) else "It reached max_seconds"
            best = min([*endings, course.so_far()], key=_badness)
            return replace(best, trouble=f"{reason}; this is the best fit so far. Run it again for longer.")
        except FloatingPointError:
            if attempt == _ATTEMPTS - 1 and not endings:
                raise
            continue
        budget -= trainer.work
        if not endings[-1].trouble:
            # Another start is only a second opinion, and is not worth much more than the first.
            budget = min(budget, 3 * trainer.work + 2.0)
        if not _stuck(endings) or budget < 1.5 * trainer.work or settings.optimizer == "adam-lbfgs":
            break
    return min(endings, key=_badness)


def _missed(ending: Ending) -> float:
    """The readings' residual as a share of the signal, whatever weights the attempt gave them."""
    shares = ending.polished.residual / ending.trainer.sensors.signal
    return float(np.linalg.norm(shares) / max(len(shares), 1) ** 0.5)


def _badness(ending: Ending) -> float:
    return float(np.nan_to_num((_missed(ending) + ending.polished.fresh.defect) * (3 if ending.trouble else 1), nan=np.inf))


def _stuck(endings: list[Ending]) -> bool:
    """Whether another start might do better: a poor fit, unless two starts have come to the same one."""
    best = min(endings, key=_badness)
    confirmed = sum(abs(_missed(ending) - _missed(best)) < 0.05 * _missed(best) for ending in endings) > 1
    misfit = _misfit(best.polished)
    return bool(best.trouble) or misfit.gross or (misfit.suspect and not confirmed)


def _misfit(polished: Polished) -> Misfit:
    return misfit_of(polished.regression.sensors, polished.residual, polished.noise.spikes)


class _Course:
    """One attempt."""

    def __init__(self, trainer: Trainer, budget: float) -> None:
        self.trainer, self.budget = trainer, budget
        self.forward = not len(trainer.point.shared)
        self.strength = USUAL_STRENGTH if trainer.sensors.count else 1.0
        self.last: Ending | None = None
        self.unfixed: list[int] | None = None
        rng = np.random.default_rng(0)
        self.probes = [scatter(frame.axes, 1024, rng) for frame in trainer.shape.frames]

    def run(self, attempt: int) -> Ending:
        trainer = self.trainer
        warm_up(trainer, attempt)
        # Exact readings are asked for five digits, which the first polish would be too early to give.
        ending = self.settle(_ROUND if 1e-4 < trainer.misfit < 1e-2 else 0)
        for _ in range(4):
            if ending.trouble or not move_far_edges(trainer):
                return ending
            nearer, ending = ending, self.settle(2 * _ROUND)
            across = self.compared(nearer.polished, ending.polished)
            if self.excess(across, 1e-3 * (0.1 if self.forward else 1.0), statistical=True) < 1:
                return ending
        return replace(ending, trouble="The result still depends on how far away the edge at infinity is put.")

    def settle(self, steps_first: int) -> Ending:
        trainer, steps, growths, grown = self.trainer, _ROUND, 0, False
        self.practise(steps_first)
        before = self.polished(thorough=False)
        self.last = self.compared(before, before, "It stopped after one stage.")
        keep_signs(trainer, of_all=False)
        for stage in range(1, 100):
            if stage < 4 and rescale_hidden_states(trainer, self.samples(before)):
                steps = max(steps, 2 * _ROUND)
            effort = -trainer.work
            self.practise(steps)
            after = self.polished(thorough=stage < 3)
            effort += trainer.work
            ending = self.last = self.compared(before, after)
            if stage >= 3 and not self.unfixed and after.shape.windows < 20:
                self.unfixed = unfixed_constants(after)
            spent = trainer.work / self.budget * _BUDGET
            tolerance = (1e-5) * (1 + (spent / (6 if self.forward else 3)) ** 2)
            misfit = _misfit(after)
            level = after.misfit > 0.9 * before.misfit
            cramped = misfit.ratio > 4 and after.misfit > CLEAN and trainer.least_misfit > 0.6 * after.misfit
            trusted = (after.misfit > CLEAN or misfit.ratio < 1.5) and level and after.slack < 6 * FIRM and (grown or not cramped)
            excess = self.excess(ending, tolerance, statistical=trusted)
            sound = after.fresh.defect < max(5 * after.defect, 1e-3) and (after.misfit < 3 * CLEAN or level)
            if os.environ.get("TRACE"):
                print(f"  {stage} {trainer.journal.seconds:.2f}s w={trainer.work:.1f} n={trainer.journal.steps} K={after.shape.windows} P={after.shape.network.size} pts={trainer.points} lam={trainer.damping:.0e} W={after.strength:.2g} slack={after.slack:.3f} dt={trainer.misfit:.1e} d={after.misfit:.1e} p={after.defect:.1e} fr={after.fresh.defect:.1e} ratio={misfit.ratio:.1f} ex={excess:.1f} fc={ending.field_change:.1e}", *(f"{v:.7g}" for v in after.shape.unknowns.values(after.point.shared).values()), *((s.kernel, np.round(s.lengths, 2), round(s.amplitude, 3), s.edges) for s in after.priors.smoothness.values()), flush=True)
            if excess < 1 and sound:
                return ending
            if trainer.work + 0.7 * effort > self.budget:
                break
            if after.fresh.defect > 2 * after.defect:
                trainer.density, trainer.plenty = min(1.3 * trainer.density, 4.0), min(2 * trainer.plenty, 16)
            gain = _error(before) / _error(after)
            slow = (stage >= 3 and gain < 2 and steps >= 3 * _ROUND) or (cramped and level)
            # Growth makes a step two or three times dearer, and pays only after a few rounds.
            grown = slow and trainer.work + 2.5 * effort < self.budget and grow(trainer, after, growths)
            growths += grown
            steps = min(steps + _ROUND, 6 * _ROUND) if stage > 1 else steps
            trainer.plenty = max(trainer.plenty, 8 if stage > 2 else 0)
            before = after
        return self.judged(ending)

    def judged(self, ending: Ending) -> Ending:
        """Out of budget, a small last change is good enough: it goes into the intervals."""
        if self.excess(ending, 3e-3, statistical=True, allowance=3.0) < 1:
            return ending
        moving = "solution was" if self.forward else "estimates were"
        remedy = "Check the equation and its units, shorten the domain, or give a guess or bounds for the unknowns."
        return replace(ending, trouble=f"The {moving} still moving when the work allowed ran out. {remedy}")

    def descend(self) -> Ending:
        """Adam and L-BFGS in place of the stages. The same polish then gives the estimates and their intervals."""
        from .._optimize.descent import adam_then_lbfgs

        trainer, settings = self.trainer, self.trainer.settings
        objective = trainer.objective(trainer.data(), trainer.collocation(trainer.pool()), 0.3, Chart())
        steps = adam_then_lbfgs(objective, trainer.point, settings.adam_steps, settings.learning_rate, settings.lbfgs_steps)
        trainer.follow(steps, objective, Chart(), 0.3)
        ending = self.judged(self.compared(self.polished(thorough=True), self.polished(thorough=False)))
        return replace(ending, trouble=ending.trouble and "The estimates had not settled. Raise adam_steps or lbfgs_steps.")

    def so_far(self) -> Ending:
        if self.last is None:
            polished = polish(self.trainer, min(self.strength, 1.0), 1)
            self.last = self.compared(polished, polished)
        return self.last

    def practise(self, steps: int) -> None:
        for _ in range(steps // _ROUND):
            self.trainer.round(self.training_strength, _ROUND, hold=self.trainer.holds_functions)
            if self.trainer.work > self.budget:
                break

    @property
    def training_strength(self) -> float:
        """Training is fastest under a weak equation, but noise then leads the networks astray."""
        if not self.trainer.sensors.count:
            return 1.0
        if self.trainer.misfit > 3 * CLEAN:
            return self.strength / 3
        return min(self.strength / 10, max(self.strength / 100, 0.1))

    def polished(self, thorough: bool) -> Polished:
        trainer = self.trainer
        polished = polish(trainer, self.strength, 3, thorough=thorough)
        if trainer.sensors.count:
            self.strength = next_strength(polished)
        trainer.journal.record("all readings" if trainer.sensors.count else "equation", {}, polished.shape.unknowns.values(polished.point.shared))
        return polished

    def samples(self, polished: Polished) -> list[Array]:
        return [polished.trained(index).values(points) for index, points in enumerate(self.probes)]

    def compared(self, before: Polished, after: Polished, trouble: str | None = None) -> Ending:
        field = 0.0
        if self.forward:
            for old, new, frame in zip(self.samples(before), self.samples(after), after.shape.frames, strict=True):
                spread = np.maximum(new.std(axis=1), 1e-3 * np.array(frame.spread))
                field = max(field, float(np.max(np.sqrt(np.mean((new - old) ** 2, axis=1)) / spread)))
        # If the error goes as the equation's residual, this share of the change is still to come.
        gain = before.fresh.defect / max(after.fresh.defect, 1e-300)
        left = 1 / float(np.clip(gain - 1, 1, 3))
        return Ending(self.trainer, after, left * (after.point.shared - before.point.shared), left * field, trouble)

    def excess(self, ending: Ending, tolerance: float, statistical: bool, allowance: float = 1.0) -> float:
        """The largest change, over what may be allowed: a share of the value, or of its standard error."""
        polished, change = ending.polished, np.abs(ending.change)
        if self.forward:
            return ending.field_change / max(tolerance, statistical * 0.1 * polished.misfit)
        unknowns, value = polished.shape.unknowns, np.abs(polished.point.shared)
        stderr = np.sqrt(np.diag(white_spread(polished.regression).covariance))
        noise = statistical * allowance * 0.25 * stderr * np.clip(_misfit(polished).ratio, 1, 10)
        # An unknown near zero is judged by its effect on the readings.
        effect = np.linalg.norm(polished.regression.sensitivity, axis=0) / polished.shape.windows**0.5
        allowed = np.maximum(np.maximum(tolerance * value, noise), 3e-3 * tolerance / np.maximum(effect, 1e-300))
        ratios = [change[i] / allowed[i] for i in unknowns.constants.values() if i not in (self.unfixed or ())]
        for span in unknowns.coefficients.values():
            allowed_here = np.maximum(30 * tolerance * np.sqrt(np.mean(value[span] ** 2)), 1.5 * noise[span])
            ratios.append(np.sqrt(np.mean((change[span] / allowed_here) ** 2)))
        return float(np.nan_to_num(max(ratios, default=0.0), nan=np.inf))


def _error(polished: Polished) -> float:
    """What training should be lowering."""
    return polished.fresh.defect
