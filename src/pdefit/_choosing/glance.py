"""A fit that stops after its first few stages.

To rank sets of terms, the fit of all of them need only follow the readings. Waiting for the idle terms of
Fisher-KPP to settle as well took up to twenty times the work, and changed no choice.
"""

from collections.abc import Mapping

from .._training.journal import Journal, OutOfTime

_POLISH = "all readings"  # the journal's name for the step that ends a stage
_POLISHES = 5  # after which the networks would start to grow


class Glance(Journal):
    polishes = 0
    cut_short = False

    def record(self, stage: str, losses: Mapping[str, float], params: Mapping[str, float]) -> None:
        super().record(stage, losses, params)
        if self.polishes >= _POLISHES and not self.cut_short:
            self.cut_short = True
            raise OutOfTime
        self.polishes += stage == _POLISH
