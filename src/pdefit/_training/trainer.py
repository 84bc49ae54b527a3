"""A fit in progress: the networks, the rows they are trained on, and the steps that move them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._inference.noise import CLEAN, first_noise
from .._inference.sensors import sensors_of
from .._optimize import BATCH, Objective, Point
from .._pinn.blocks import Chart, Weighted
from .._pinn.corners import taper
from .._pinn.numerics import compile_ahead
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
        self.slipped = False  # whether the networks have met the equation only at their own points
        self.density = 1.0  # of collocation points, raised each time they do
        self.work = 0.0  # nominal seconds, counted and not timed, so that a seed always gives the same result
        self.misfit = np.inf  # of the readings in the last step, as a share of the signal
        self.polished_misfit = self.least_misfit = np.inf
        self.tapered = self.sensors.count > 0
        self.signs = np.zeros(len(shape.unknowns.scale))  # to be kept; zero for either
        self.holds_shared = False  # if so, training learns the solution for the polished values
        self.adopt(shape, Point(shape.random_weights(rng, SHARPNESS), shape.unknowns.start()))
        if self.long_record:
            self.plenty = 2

    def adopt(self, shape: Shape, point: Point) -> None:
        compile_ahead(shape.network, shape.settings[0].orders)
        sheets = self.observations.sheets(shape.settings), self.held_out.sheets(shape.settings)
        self.shape, self.point, (self.data_sheets, self.held_out_sheets) = shape, point, sheets

    @property
    def long_record(self) -> bool:
        return self.shape.windows > 12 and self.sensors.count > 20 * self.shape.windows

    @property
    def frugal(self) -> bool:
        """Whether fewer rows are tried: for a long record, or where readings far outnumber the weights."""
        plentiful = self.sensors.count > 10 * self.shape.network.size * self.shape.windows
        return not self.slipped and (plentiful or self.long_record)

    @property
    def points(self) -> int:
        """Collocation rows in each window."""
        frame = self.shape.frames[0]
        needed = (1.4 if self.frugal else 2.1) * min(self.shape.network.size, _MOST_FREE)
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

    def physics(self) -> list[Weighted]:
        """Fresh collocation points, weighted so far only by their share of the domain."""
        blocks = []
        for run, setting in zip(self.shape.runs, self.shape.settings, strict=True):
            for sheet in physics_sheets(run.model, setting, self.points, self.rng, self.plenty):
                blocks.append(
                    Weighted(sheet, _shares(sheet) * (taper(run.model, sheet) if self.tapered else 1.0))
                )
        return blocks

    def pool(
        self, chart: Chart | None = None, point: Point | None = None, among: Sequence[Weighted] | None = None
    ) -> Pool:
        """The physics with the residuals of the networks in training, or of the given ones."""
        chart, point = chart or Chart(), point or self.point
        blocks, residuals = [], []
        for block in self.physics() if among is None else among:
            _, tables = replace(block, chart=chart).evaluated(point)
            weight = block.weight / block.sheet.norms(point.shared, tables)
            blocks.append(Weighted(block.sheet, weight))
            residuals.append(block.sheet.residual(tables) * weight)
            block.sheet.forget()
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
            nothing = np.zeros(0)
            return Objective(blocks, np.zeros((0, 0)), nothing, nothing, nothing, devices=self.shape.devices)
        low = np.where(self.signs > 0, np.maximum(self.shape.unknowns.low, 0.0), self.shape.unknowns.low)
        high = np.where(self.signs < 0, np.minimum(self.shape.unknowns.high, 0.0), self.shape.unknowns.high)
        return Objective(blocks, self.penalty, self.priors.centre, low, high, devices=self.shape.devices)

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


def nominal_seconds(objective: Objective, shape: Shape, windows: int) -> float:
    """What a step costs on two cores, from the sizes alone."""
    size, shared = min(shape.network.size, _MOST_FREE), len(objective.centre)
    seconds = windows * (2e-11 * size**3 + 1e-10 * size * shared * (size + shared))
    for block in objective.blocks:
        assert isinstance(block, Weighted)
        sheet = block.sheet
        passes = sum(term.count * len(term.formula.sites) for term in sheet.terms) * len(sheet.orders)
        seconds += (
            1.8e-3 + 2e-9 * passes * size + sheet.rows * (1e-11 * size**2 + 5e-11 * shared * (size + shared))
        )
    return seconds
