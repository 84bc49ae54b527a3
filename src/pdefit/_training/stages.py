"""One attempt: train, polish and compare, in longer and longer stages, until the estimates settle."""

import itertools
import logging
from dataclasses import replace

from .._inference.noise import CLEAN
from .._optimize import Point
from .._pinn.blocks import Chart
from .growth import grow, move_far_edges, rescale_hidden_states
from .identify import unfixed_constants
from .polish import next_strength, polish
from .polished import Polished
from .rounds import ROUND, follow, train_round
from .settling import Ending, compared, state_samples, unsettled
from .start import keep_signs, warm_up
from .tangent import FIRM, USUAL_STRENGTH
from .trainer import NOISY, Trainer

BUDGET = 36.0  # nominal seconds, for a problem of up to ten windows
CUT_SHORT = "It was stopped after the stages asked for."

_log = logging.getLogger("pdefit")


class Course:
    def __init__(self, trainer: Trainer, budget: float, size: float, stages: int | None) -> None:
        """`size` is how many times the usual work the problem is worth."""
        self.trainer, self.budget, self.size, self.stages = trainer, budget, size, stages
        self.forward = not trainer.sensors.count
        self.strength = 1.0 if self.forward else USUAL_STRENGTH
        self.last: Ending | None = None
        self.unfixed: list[int] = []
        self.may_restart = False
        self.warm = False  # a checkpoint may say otherwise

    def run(self, attempt: int) -> Ending:
        trainer, self.may_restart = self.trainer, attempt < 2
        if not self.warm:
            warm_up(trainer, attempt)
        self.warm = True
        ending = self.settle(0)
        for _ in range(4):
            if ending.trouble or not move_far_edges(trainer):
                return ending
            nearer, ending = ending, self.settle(2)
            across = compared(trainer, nearer.polished, ending.polished)
            if unsettled(across, 1e-4 if self.forward else 1e-3, 0.25, self.unfixed) < 1:
                return ending
        return replace(
            ending, trouble="The result still depends on how far away the edge at infinity is put."
        )

    def settle(self, first_rounds: int) -> Ending:
        trainer, rounds, growths, grown = self.trainer, 1, 0, False
        self.practise(first_rounds)
        before = self.polished(thorough=False)
        ending = self.last = compared(trainer, before, before)
        keep_signs(trainer, of_all=False)
        for stage in itertools.count(1):
            if stage < 4 and rescale_hidden_states(trainer, lambda: state_samples(before, before)):  # noqa: B023
                rounds = max(rounds, 2)
            began = trainer.work
            self.practise(rounds)
            after = self.polished(thorough=stage < 3)
            ending, effort = compared(trainer, before, after), trainer.work - began
            # Two stages may agree by chance, so a forward solution is judged by its last two changes.
            changes = ending.field_change, self.last.field_change / 4
            ending = self.last = replace(ending, field_change=max(changes))
            if stage >= 3 and not self.unfixed and after.shape.windows < 20:
                self.unfixed = unfixed_constants(after)
            level = after.misfit > 0.9 * before.misfit
            # The networks may be too small for the readings, if even alone they never followed them better.
            cramped = after.miss.ratio > 4 and trainer.least_misfit > 0.6 * after.misfit > 0.6 * CLEAN
            if self.settled(ending, before, level, doubtful=cramped and not grown):
                return ending
            astray = stage > 1 and level and after.miss.gross and (grown or not cramped)
            jammed = grown and after.fresh.defect > max(0.02, 0.7 * before.fresh.defect)
            if self.may_restart and (astray or jammed):
                return replace(ending, trouble="It was stuck. Check the equation, or give guesses or bounds.")
            if stage == self.stages:
                return replace(ending, trouble=CUT_SHORT)
            if trainer.work + 0.7 * effort > self.budget:
                break
            if after.fresh.defect > 2 * after.defect:
                trainer.density, trainer.plenty = min(1.3 * trainer.density, 4.0), min(2 * trainer.plenty, 16)
                trainer.slipped = True
            if stage > 2 and not trainer.long_record:
                trainer.plenty = max(trainer.plenty, 8)
            slow = (rounds >= 3 and before.fresh.defect < 2 * after.fresh.defect) or (cramped and level)
            # Growth makes a step two or three times dearer, and pays only after a few rounds.
            grown = slow and trainer.work + 2.5 * effort < self.budget and grow(trainer, after, growths)
            growths += grown
            rounds = min(rounds + (stage > 1), 6)
            before = after
        return self.judged(ending)

    def settled(self, ending: Ending, before: Polished, level: bool, doubtful: bool) -> bool:
        """Five digits are asked for while they are cheap, and fewer as the work grows."""
        after, spent = ending.polished, self.trainer.work / self.size
        tolerance = 6e-6 * (1 + (spent / 6) ** 2) if self.forward else 1e-5 * (1 + (spent / 2.5) ** 2)
        if self.trainer.long_record and after.misfit > CLEAN:
            # Its standard errors shrink without end, and its cost would grow faster than its length.
            tolerance = max(tolerance, 1e-3)
        # A standard error means something only if the residual is the readings' own, and not the networks':
        # if it dwarfs that of the equation, or is white and does not change.
        white = after.miss.ratio < 1.2 and abs(after.misfit - before.misfit) < 0.03 * before.misfit
        dwarfs = after.strength * after.defect < 0.7 * after.misfit and after.misfit > CLEAN
        noise = level and not doubtful and (white or dwarfs)
        firm = after.tangent.slack < (0.35 if white and spent > 2 else 6 * FIRM)
        excess = unsettled(ending, tolerance, 0.25 * (noise and firm), self.unfixed)
        _log.debug(
            "%.1f s, work %.1f: %d x %d weights, strength %.2g, slack %.3f, misfit %.1e, defect %.1e, "
            "fresh %.1e, unsettled %.1f, %s",
            *(self.trainer.journal.seconds, self.trainer.work, *after.point.local.shape, after.strength),
            *(after.tangent.slack, after.misfit, after.defect, after.fresh.defect, excess),
            after.shape.unknowns.values(after.point.shared),
        )
        holds = after.fresh.defect < max(5 * after.defect, 1e-3)
        return excess < 1 and holds and (after.misfit < NOISY or (level and not doubtful))

    def judged(self, ending: Ending) -> Ending:
        """Out of budget, a small last change is good enough: it goes into the intervals."""
        if unsettled(ending, 5e-3, 0.75, self.unfixed) < 1:
            return ending
        moving = "solution was" if self.forward else "estimates were"
        remedy = "Check the equation and its units, shorten the domain, or give guesses or bounds."
        return replace(ending, trouble=f"The {moving} still moving when the work allowed ran out. {remedy}")

    def descend(self) -> Ending:
        """Adam and L-BFGS in place of the stages. The same polish then gives the estimates and intervals."""
        from .._optimize.descent import adam_then_lbfgs

        trainer, settings, strength = self.trainer, self.trainer.settings, 0.3
        chart, start = Chart(trainer.point.local), Point(0 * trainer.point.local, trainer.point.shared)
        objective = trainer.objective(trainer.data(), trainer.collocation(trainer.pool()), strength, chart)
        steps = adam_then_lbfgs(
            objective, start, settings.adam_steps, settings.learning_rate, settings.lbfgs_steps
        )
        follow(trainer, steps, objective, chart, strength)
        ending = self.judged(compared(trainer, self.polished(thorough=True), self.polished(thorough=False)))
        return replace(
            ending, trouble=ending.trouble and "It had not settled. Raise adam_steps or lbfgs_steps."
        )

    def so_far(self) -> Ending:
        if self.last is None:
            polished = polish(self.trainer, min(self.strength, 1.0), 1)
            self.last = compared(self.trainer, polished, polished)
        return self.last

    def practise(self, rounds: int) -> None:
        for _ in range(rounds):
            steps = 4 if self.trainer.long_record and rounds == 1 else ROUND
            train_round(self.trainer, self.training_strength, steps, hold=self.trainer.holds_shared)
            if self.trainer.work > self.budget:
                break

    @property
    def training_strength(self) -> float:
        """Training is fastest under a weak equation, but noise then leads the networks astray."""
        if self.forward:
            return 1.0
        if self.trainer.misfit > NOISY:
            return self.strength / 3
        return min(self.strength / 10, max(self.strength / 100, 0.1))

    def polished(self, thorough: bool) -> Polished:
        polished = polish(self.trainer, self.strength, 3, thorough=thorough)
        if not self.forward:
            self.strength = next_strength(polished)
        values = polished.shape.unknowns.values(polished.point.shared)
        self.trainer.journal.record("equation" if self.forward else "all readings", {}, values)
        return polished
