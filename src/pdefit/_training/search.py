"""Starting values for constants that enter nonlinearly, searched with the networks held."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from .._notation import Call, Expr, Parameter, find
from .._optimize import Point, levenberg_marquardt
from .._pinn.blocks import Chart, OnlyShared
from .._records import Array
from .rounds import PART
from .trainer import Trainer

_FINALISTS = 4
_NO_NETWORKS = np.zeros((0, 0))


def scattered_starts(trainer: Trainer, exprs: Sequence[Expr]) -> list[Array]:
    """Shared vectors over signs and decades about the present one. A user's guess stays."""
    rng, unknowns, here = trainer.rng, trainer.shape.unknowns, trainer.point.shared
    waves = [call for expr in exprs for call in find(expr, Call) if call.name in ("sin", "cos")]
    frequencies = {parameter.name for call in waves for parameter in find(call, Parameter)}
    # A frequency must be hit to within one cycle of the record, and may be far above its natural size.
    starts = np.tile(here, (1000 if frequencies else 60, 1))
    for name, index in unknowns.constants.items():
        if unknowns.declared[name].guess is None:
            decades = (
                rng.uniform(-0.5, 2.3, len(starts))
                if name in frequencies
                else rng.normal(0.2, 0.6, len(starts))
            )
            starts[:, index] *= 10**decades * rng.choice([1, 1, 1, -1], len(starts))
    return list(np.where((unknowns.low < starts) & (starts < unknowns.high), starts, here))


def best_start(trainer: Trainer, starts: Sequence[Array], with_present: bool) -> Array:
    """The best few of the starts are refined, and the best of those returned."""
    point = trainer.point
    blocks = [*trainer.data()[:2], *trainer.collocation(trainer.pool(among=trainer.physics()[:PART]), 0.5)]
    objective = replace(
        trainer.objective([], [], 1.0, Chart()), blocks=[OnlyShared(b, point.local) for b in blocks]
    )

    def cost(shared: Array) -> float:
        at = Point(_NO_NETWORKS, shared)
        return objective.cost(at, objective.residuals(at))

    def refined(shared: Array) -> Array:
        steps = list(islice(levenberg_marquardt(objective, Point(_NO_NETWORKS, shared), 1e-3), 8))
        return steps[-1].point.shared if steps else shared

    finals = [
        refined(shared) for shared in [point.shared] * with_present + sorted(starts, key=cost)[:_FINALISTS]
    ]
    least = min(map(cost, finals))
    # Among about equal optima, such as L and -L, the first with the most positive values wins.
    return max((shared for shared in finals if 0.9 * cost(shared) <= least), key=lambda s: int(np.sum(s > 0)))
