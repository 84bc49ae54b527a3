"""Where a fit stands between two steps. It is frozen, and it is all that a checkpoint holds."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._forward import Observations
from .._network.observations import readings_of
from .._network.space import TrialSpace
from .._optimize import BATCH, Point
from .._policy import POLICY
from .._problem import Settings, free_edges
from .._records import Array, Status
from .._statistics.noise import Noise, first_noise
from .._statistics.priors import Priors, first_priors
from .._statistics.sensors import Sensors
from .decide import ErrorEstimate


@dataclass(frozen=True)
class Task:
    """What never changes during a fit."""

    settings: Settings
    observations: Observations
    sensors: Sensors
    space: TrialSpace  # the first
    probes: list[dict[str, Array]]  # for each experiment, the points at which solutions are compared
    most_stages: int | None = None
    brief: bool = False  # whether the classical solver takes over when the allowance ends

    @property
    def forward(self) -> bool:
        return not self.sensors.count

    @cached_property
    def infers(self) -> bool:
        """Whether an edge or a start is left to the readings."""
        return any(free_edges(run.model, run.domain) for run in self.space.runs)

    @property
    def tolerance(self) -> float:
        # A scenario is no surer than the fit that it comes from.
        return POLICY.function_tolerance if self.space.held else self.space.unknowns.tolerance(self.settings)


@dataclass(frozen=True)
class State:
    task: Task
    space: TrialSpace
    point: Point
    noise: Noise
    priors: Priors
    physics_weight: float  # beside the readings, in the linearised solve
    density: float  # of collocation points, over the usual
    tapered: bool  # whether rows near a corner weigh less
    signs: Array  # that the unknowns must keep; zero for either
    damping: float
    allowance: float  # of work, for this attempt
    endings: tuple["Ending", ...] = ()  # of the earlier attempts
    history: tuple[ErrorEstimate, ...] = ()  # of this one
    rounds: int | None = None  # to train before the next solve; None for the warm-up
    work: float = 0.0  # nominal seconds, counted and not timed, so that a seed always gives the same result
    draws: int = 0  # of random numbers so far
    data_rms: float = np.inf  # in the last step, as a share of the signal
    trust: Array | None = None  # of each patch that stands alone: a factor on all its rows

    @property
    def attempt(self) -> int:
        return len(self.endings)

    def generator(self) -> np.random.Generator:
        """Whoever uses it and goes on must count one more of `draws`."""
        return np.random.default_rng([self.task.settings.seed, self.attempt, self.draws + 1])

    @property
    def chunked(self) -> bool:
        """Whether the record is so long that it is trained a few windows at a time, on fewer rows."""
        patches = self.space.patches
        long = patches > POLICY.few and self.task.sensors.count > 2 * POLICY.few * patches
        return self.apart or (long and all(len(frame.tiles) == 1 for frame in self.space.frames))

    @property
    def apart(self) -> bool:
        """Whether each patch has readings enough to be trained alone."""
        return not self.space.frames[0].linked

    @property
    def holds_unknowns(self) -> bool:
        """Whether only the linearised solve moves the unknowns, and training learns the solution for them."""
        return bool(self.history and (self.priors.smoothness or self.chunked))

    @property
    def points(self) -> int:
        """Collocation rows in each window."""
        frame = self.space.frames[0]
        needed = POLICY.rows_per_weight * min(self.space.network.size, POLICY.most_free)
        if len(frame.axes) == 1:
            needed = POLICY.rows_per_state * len(frame.states)
        return self.task.settings.points or BATCH * int(np.ceil(self.density * needed / BATCH))

    @property
    def oversampling(self) -> int:
        """Candidates for each collocation point. Later stages look for smaller trouble."""
        if self.chunked:
            return POLICY.oversampling // 2
        return POLICY.oversampling * (2 if len(self.history) > 2 else 1)

    @property
    def weights(self) -> Array:
        """Of the readings: the signal's square adds up to one in an average window."""
        sensors = self.task.sensors
        weights = self.noise.weights(sensors) * np.sqrt(self.space.patches / max(sensors.count, 1))
        for block in self.space.data_blocks if self.trust is not None else ():
            weights[readings_of(block)] *= self.trusted(block.groups[0])
        return weights

    def trusted(self, patch: int) -> float:
        return 1.0 if self.trust is None else float(self.trust[patch])


@dataclass(frozen=True)
class Ending:
    """How an attempt ended. Solving again from its state gives its fit."""

    state: State
    estimate: ErrorEstimate
    status: Status


def first_state(task: Task, allowance: float, endings: tuple[Ending, ...] = ()) -> State:
    space, sensors = task.space, task.sensors
    rng = np.random.default_rng([task.settings.seed, len(endings), 0])
    return State(
        task,
        space,
        Point(space.random_weights(rng), space.unknowns.start()),
        first_noise(sensors, task.settings.noise_model == "plain"),
        first_priors(space.unknowns, space.patches / max(sensors.count, 1)),
        physics_weight=1.0 if task.forward else POLICY.physics_weight,
        density=1.0,
        tapered=not task.forward,
        signs=np.zeros(len(space.unknowns.scale)),
        damping=POLICY.damping,
        allowance=allowance,
        endings=endings,
    )
