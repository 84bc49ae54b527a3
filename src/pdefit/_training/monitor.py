"""All that watches a fit without steering it: the history, progress, the clock and the checkpoint."""

from collections.abc import Mapping

import numpy as np

from .._forward import Journal, Observations
from .._network.blocks import WeightedBlock
from .._network.observations import reading_blocks, readings_of
from .._network.residuals import ResidualBlock
from .._network.space import TrialSpace
from .._network.thinning import thinned
from .._policy import POLICY
from .._records import Array
from .checkpoint import Checkpoint
from .state import State


class OutOfWork(Exception):
    """A brief fit has used its allowance before its first estimate."""


def require_allowance(state: State, work: float) -> None:
    """A brief fit ends where so much more work would overrun its warm-up."""
    if state.task.brief and state.rounds is None and state.work + work > state.allowance > 0:
        raise OutOfWork


class Monitor:
    def __init__(
        self, state: State, held_out: Observations, journal: Journal, checkpoint: Checkpoint | None = None
    ) -> None:
        self.latest = state  # from which an interrupted fit is finished
        self._held_out, self._journal, self._checkpoint = held_out, journal, checkpoint
        self._blocks: tuple[TrialSpace, list[ResidualBlock]] | None = None

    def see(self, state: State, stage: str, losses: Mapping[str, float], values: Array) -> None:
        """Record a step. It raises whatever is to end the fit early."""
        self.latest = state
        self._journal.record(losses, state.space.unknowns.values(values))
        if self._checkpoint:
            self._checkpoint.save_if_due(state, self._journal)
        self._journal.report(stage)
        require_allowance(state, 0.0)

    def keep(self) -> None:
        """Leave a checkpoint for the next run."""
        if self._checkpoint:
            self._checkpoint.keep(self.latest, self._journal)

    def require_time(self) -> None:
        self._journal.require_time_for(self.latest.task.sensors.count)

    def without_checkpoint(self) -> "Monitor":
        """For steps that a resumed fit would take again."""
        return Monitor(self.latest, self._held_out, self._journal)

    def held_out(self, state: State, windows: range) -> list[WeightedBlock]:
        """A sample of the held-out rows of these windows, weighted as the others are."""
        if not self._held_out.count:
            return []
        if not self._blocks or self._blocks[0] is not state.space:
            self._blocks = state.space, reading_blocks(self._held_out, state.space.contexts)
        seen, weights, rng = state.task.observations, state.weights, np.random.default_rng(0)
        usual = {
            series.name: weights[span].max() for series, span in zip(seen.series, seen.spans, strict=True)
        }
        own = np.concatenate([np.full(len(s.values), usual.get(s.name, 0.0)) for s in self._held_out.series])
        own *= np.sqrt(seen.count / len(own))
        return [
            thinned(
                WeightedBlock(block, own[readings_of(block)]), np.zeros(block.rows), 2 * POLICY.samples, rng
            )
            for block in self._blocks[1]
            if block.groups[0] in windows
        ]
