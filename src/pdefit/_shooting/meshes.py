"""Each experiment solved on two meshes, whose difference is the estimate of the numerical error."""

from dataclasses import dataclass, replace

import numpy as np

from .._classical.refine import Budget, Level, finer, first_resolution, resolved
from .._classical.system import Scale
from .._policy import POLICY
from .._records import Array
from .experiments import Experiments
from .model import Model


@dataclass(frozen=True)
class Meshes:
    experiments: Experiments
    values: Array
    coarse: list[Level]
    fine: list[Level]

    def model(self, levels: list[Level]) -> Model:
        return Model(self.experiments, [[level.solver] for level in levels])

    def rows(self, levels: list[Level]) -> Array:
        return self.model(levels).rows([level.values for level in levels], self.values)

    @property
    def error(self) -> Array:
        """The fine meshes' error in each row, given that a refinement gains at least a factor of three."""
        return (self.rows(self.fine) - self.rows(self.coarse)) / 2

    def refined(self, budget: Budget) -> "Meshes":
        return replace(
            self, coarse=self.fine, fine=[finer(level, self.values, budget) for level in self.fine]
        )

    def at(self, values: Array, budget: Budget) -> "Meshes":
        """The same meshes, solved for other values."""

        def again(level: Level) -> Level:
            table, found, work = level.solver.solve(values)
            budget.spend(work)
            return Level(level.solver, table, [own[:, 0] for own in found], work)

        return Meshes(self.experiments, values, list(map(again, self.coarse)), list(map(again, self.fine)))


def first_scales(experiments: Experiments) -> list[dict[str, Scale]]:
    """By plan, each state's scale. One that comes near zero is followed in proportion to its size."""
    return [
        {
            name: Scale(mean * (abs(mean) > POLICY.clearly * spread), spread)
            for name, (mean, spread) in experiments.sizes.states[runs[0]].items()
        }
        for runs in experiments.members
    ]


def first_meshes(experiments: Experiments, values: Array, budget: Budget) -> Meshes:
    levels = []
    for plan, requests, scales in zip(
        experiments.plans, experiments.requests, first_scales(experiments), strict=True
    ):
        plan = replace(plan, values=np.asarray(values))
        levels.append(resolved(plan, requests, first_resolution(plan, scales), budget))
    return Meshes(experiments, values, levels, levels).refined(budget)
