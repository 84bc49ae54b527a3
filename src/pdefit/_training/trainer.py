"""A fit in progress: the networks, the rows they are trained on, and the steps that move them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from .._inference.noise import CLEAN, first_noise
from .._inference.sensors import sensors_of
from .._optimize import Objective, Point, Step, levenberg_marquardt
from .._pinn.blocks import Chart, Weighted
from .._pinn.corners import taper
from .._pinn.network import BATCH
from .._pinn.observations import Observations, readings_of
from .._pinn.physics import physics_sheets
from .._pinn.sheet import Sheet
from .._pinn.thinning import thinned
from .._pinn.trial import Shape
from .._problem import Settings
from .._records import Array
from .journal import Journal
from .priors import first_priors

NOISY = 3 * CLEAN  # the misfit above which the readings' noise, not the networks' error, limits a fit
SHARPNESS = 1.5  # the first layer's starting slope
_FACES = 3.0  # the weight of a condition or link, beside an equation's
_FOCUS = 0.25  # how much more than their share the hardest regions weigh; at 1, forward Burgers stalls
_MOST_FREE = 2500  # weights that one step moves; a larger network moves a random share of them


@dataclass(frozen=True)
class Pool:
    """Collocation rows to choose from, each residual scaled to the error that it would cause."""

    blocks: list[Weighted]
    residuals: list[Array]
    windows: int

    @property
    def defect(self) -> float:
        return window_size(self.residuals, self.windows)


class Trainer:
    def __init__(
        self,
        shape: Shape,
        held_out: Observations,
        settings: Settings,
        journal: Journal,
        rng: np.random.Generator,
    ) -> None:
        self.settings, self.journal, self.rng, self.held_out = settings, journal, rng, held_out
        self.observations = Observations(shape.runs)
        self.sensors = sensors_of(shape.runs)
        self.noise = first_noise(self.sensors, settings.noise_model == "plain")
        self.priors = first_priors(shape.unknowns)
        self.variance = 1e-4 * shape.windows / max(self.sensors.count, 1)  # of a weighted reading
        self.damping = 1e-2
        self.plenty = 4  # candidates for each collocation point
        self.density = 1.0  # of collocation points, raised when the network slips between them
        self.work = 0.0  # nominal seconds, counted and not timed, so that a seed always gives the same result
        self.misfit = np.inf  # of the readings in the last step, as a share of the signal
        self.polished_misfit = self.least_misfit = np.inf
        self.tapered = self.sensors.count > 0
        self.signs = np.zeros(
            len(shape.unknowns.scale)
        )  # that the shared parameters must keep; zero for either
        self.holds_functions = False  # once they are estimated, training learns the solution that they give
        self.adopt(shape, Point(shape.random_weights(rng, SHARPNESS), shape.unknowns.start()))

    def adopt(self, shape: Shape, point: Point) -> None:
        sheets = self.observations.sheets(shape.settings), self.held_out.sheets(shape.settings)
        self.shape, self.point, (self.data_sheets, self._held_sheets) = shape, point, sheets

    @property
    def points(self) -> int:
        """Collocation rows in each window."""
        frame = self.shape.frames[0]
        needed = 2.1 * min(self.shape.network.size, _MOST_FREE)
        if len(frame.axes) == 1:
            needed = 100 * len(frame.states)
        return self.settings.points or BATCH * int(np.ceil(self.density * needed / BATCH))

    @property
    def weights(self) -> Array:
        """Of the readings: the signal's square adds up to one in an average window."""
        return self.noise.weights(self.sensors) * np.sqrt(self.shape.windows / max(self.sensors.count, 1))

    @property
    def penalty(self) -> Array:
        return self.variance**0.5 * self.priors.whitening

    def data(self) -> list[Weighted]:
        weights = self.weights
        return [Weighted(sheet, weights[readings_of(sheet)]) for sheet in self.data_sheets]

    def pool(self, chart: Chart | None = None, point: Point | None = None) -> Pool:
        """Fresh collocation points, with the residuals of the networks in training or of the given ones."""
        chart, point = chart or Chart(), point or self.point
        blocks, residuals = [], []
        for run, setting in zip(self.shape.runs, self.shape.settings, strict=True):
            for sheet in physics_sheets(run.model, setting, self.points, self.rng, self.plenty):
                _, tables = Weighted(sheet, np.zeros(0), chart).evaluated(point)
                weight = _shares(sheet) / sheet.norms(point.shared, tables)
                weight *= taper(run.model, sheet) if self.tapered else 1.0
                blocks.append(Weighted(sheet, weight))
                residuals.append(sheet.residual(tables) * weight)
        return Pool(blocks, residuals, self.shape.windows)

    def collocation(self, pool: Pool, times: float = 1.0) -> list[Weighted]:
        """`times` the usual number of rows, drawn from the pool."""
        chosen = []
        for block, residual in zip(pool.blocks, pool.residuals, strict=True):
            rows = self.points if len(block.groups) == 1 else block.sheet.rows / self.plenty
            chosen.append(thinned(block, residual, int(times * rows), self.rng, _FOCUS))
        return chosen

    def objective(
        self, data: Sequence[Weighted], physics: Sequence[Weighted], strength: float, chart: Chart
    ) -> Objective:
        """`strength` is the weight of the physics beside the readings."""
        blocks = [replace(block, chart=chart) for block in data]
        blocks += [replace(block, weight=strength * block.weight, chart=chart) for block in physics]
        if chart.held is not None:
            return Objective(blocks, np.zeros((0, 0)), *np.zeros((3, 0)))
        low = np.where(self.signs > 0, np.maximum(self.shape.unknowns.low, 0.0), self.shape.unknowns.low)
        high = np.where(self.signs < 0, np.minimum(self.shape.unknowns.high, 0.0), self.shape.unknowns.high)
        return Objective(blocks, self.penalty, self.priors.centre, low, high)

    def chart(self, tangent: bool) -> tuple[Chart, Point]:
        """The parameters of the next steps, and where they start."""
        size, free = self.shape.network.size, None
        if size > _MOST_FREE:
            last = int(np.prod(self.shape.network.shapes[-1]))
            free = np.r_[
                np.sort(self.rng.choice(size - last, max(_MOST_FREE - last, 0), replace=False)),
                size - last : size,
            ]
        start = np.zeros((self.shape.windows, size if free is None else len(free)))
        return Chart(self.point.local, free, tangent), Point(start, self.point.shared)

    def round(self, strength: float, steps: int, *, hold: bool = False) -> None:
        """Train on one sample of rows. Without `strength`, on the readings alone; `hold` fixes the unknowns."""
        most = max(2 * BATCH, self.points * 2 // 3 // BATCH * BATCH)
        data = [thinned(block, block.residual(self.point), most, self.rng) for block in self.data()]
        physics = self.collocation(self.pool()) if strength else []
        chart, start = self.chart(tangent=False)
        if hold or not strength:
            chart, start = replace(chart, held=start.shared), Point(start.local, np.zeros(0))
        objective = self.objective(data, physics, strength, chart)
        self.follow(
            islice(levenberg_marquardt(objective, start, 3 * self.damping), steps), objective, chart, strength
        )

    def follow(self, steps: Iterable[Step], objective: Objective, chart: Chart, strength: float) -> None:
        """Take an optimiser's steps, and write each in the journal."""
        work = nominal_seconds(objective, self.shape)
        held = self._held_out()
        for step in steps:
            self.point = Point(chart.network(step.point.local, slice(None))[0], chart.shared(step.point))
            self.damping = min(step.damping, 1.0) or self.damping
            self.work += work
            losses = self.losses(objective, step.residuals, strength)
            self.misfit = losses.get("data", 0.0) ** 0.5
            self.least_misfit = min(self.least_misfit, self.misfit)
            if held:
                losses["held-out"] = sum(float(np.sum(block.residual(self.point) ** 2)) for block in held)
            stage = "equation and readings" if strength else "readings alone"
            self.journal.record(
                stage if self.sensors.count else "equation",
                losses,
                self.shape.unknowns.values(self.point.shared),
            )

    def losses(self, objective: Objective, residuals: Sequence[Array], strength: float) -> dict[str, float]:
        losses: dict[str, float] = {}
        for block, residual in zip(objective.blocks, residuals, strict=True):
            assert isinstance(block, Weighted)
            for term, span in zip(block.sheet.terms, block.sheet.spans, strict=True):
                scale = self.shape.windows * (1.0 if term.kind == "data" else strength**2)
                kind = "conditions" if term.kind == "links" else term.kind
                losses[kind] = losses.get(kind, 0.0) + float(residual[span] @ residual[span]) / scale
        return losses

    def _held_out(self) -> list[Weighted]:
        """For the history only. Its sample has a generator of its own, so training is the same without it."""
        if not self._held_sheets:
            return []
        weights, rng = self.noise.weights(self.sensors), np.random.default_rng(0)
        usual = {
            s.name: weights[span].max()
            for s, span in zip(self.observations.series, self.observations.spans, strict=True)
        }
        own = np.concatenate([np.full(len(s.values), usual.get(s.name, 0.0)) for s in self.held_out.series])
        blocks = [Weighted(sheet, own[readings_of(sheet)] / len(own) ** 0.5) for sheet in self._held_sheets]
        return [thinned(block, np.zeros(block.sheet.rows), 4 * BATCH, rng) for block in blocks]


def window_size(residuals: Sequence[Array], windows: int) -> float:
    """The length of the weighted residual in an average window."""
    return (sum(float(r @ r) for r in residuals) / windows) ** 0.5


def _shares(sheet: Sheet) -> Array:
    return np.concatenate(
        [
            np.full(term.count, (1.0 if term.kind == "equations" else _FACES) / term.count**0.5)
            for term in sheet.terms
        ]
    )


def nominal_seconds(objective: Objective, shape: Shape) -> float:
    """What a step costs on two cores, from the sizes alone."""
    size, shared = min(shape.network.size, _MOST_FREE), len(objective.centre)
    seconds = shape.windows * (2e-11 * size**3 + 1e-10 * size * shared * (size + shared))
    for block in objective.blocks:
        assert isinstance(block, Weighted)
        sheet = block.sheet
        passes = sum(term.count * len(term.formula.sites) for term in sheet.terms) * len(sheet.orders)
        seconds += (
            7e-4 + 1.5e-9 * passes * size + sheet.rows * (1e-11 * size**2 + 5e-11 * shared * (size + shared))
        )
    return seconds
