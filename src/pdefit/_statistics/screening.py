"""The readings that training may see: not the held-out share, nor a logger's wild values."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._forward import Observations
from .._problem import Settings
from .._readings import Run
from .._records import Mask
from .outliers import wild_readings
from .sensors import sensors_of


@dataclass(frozen=True)
class Screened:
    everything: Observations
    held_out: Mask
    wild: Mask

    @property
    def training(self) -> Mask:
        return ~(self.held_out | self.wild)

    def with_wild(self, among_training: Mask) -> Mask:
        """A mask over all readings: the wild ones, and those marked in a mask over the training ones."""
        chosen = self.wild.copy()
        chosen[self.training] = among_training
        return chosen


def screen(runs: Sequence[Run], settings: Settings) -> Screened:
    everything = Observations(runs)
    held_out, wild = np.zeros((2, everything.count), bool)
    if settings.holdout:
        order = np.random.default_rng([settings.seed, 1]).permutation(everything.count)
        held_out[order[: round(settings.holdout * everything.count)]] = True
        for span in everything.spans:
            # A sensor's offset needs a reading.
            held_out[span.start] &= not (held_out[span].all() and any(s.offset for s in everything.series))
    if settings.noise_model != "plain":
        wild[~held_out] = wild_readings(sensors_of(everything.subset(~held_out).runs))
    return Screened(everything, held_out, wild)
