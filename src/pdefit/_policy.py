"""Every tuned number of the solvers and the statistics, with the reason for it.

`python -m benchmarks.ablation` refits the yardstick with one rule switched off, and `--set` there tries any
other value. CONTRIBUTING.md has the results.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Policy:
    # Orders of magnitude, for the many rules that need no finer number.
    slight: float = 0.1
    noticeable: float = 0.01
    faint: float = 1e-3
    clearly: int = 3  # a factor that chance seldom makes
    most: float = 0.7  # the greater part of something
    level: float = 0.9  # a quantity that keeps this share of itself has stopped falling
    few: int = 12  # readings, places or windows: too few to show a pattern
    samples: int = 512  # points that give the size of a smooth quantity to a few percent
    passes: int = 3  # of a fixed-point iteration
    iterations: int = 8  # of Gauss-Newton on a nearly quadratic cost
    named: int = 5  # places in one message

    # Stopping.
    tolerance: float = 1e-4  # of a constant: finer than any instrument
    function_tolerance: float = 1e-3  # its prior limits it before its numerics do
    field_tolerance: float = 1e-5
    stderr_share: float = 0.25  # a numerical error this large widens an interval by 3%
    usable: float = 5e-3  # the error that is still reported as valid when the work runs out
    allowance: float = 36.0  # nominal seconds, which keep the published fronts under a minute
    brief: float = 0.5  # of them, where the classical solver can finish
    sharpening: float = 2.0  # more of them, for the field of a fit to exact readings
    attempts: int = 3  # one for each way to warm up
    patience: int = 4  # stages before slow progress counts as a stall
    most_rounds: int = 6  # in a stage
    extension: float = 4.0  # the factor by which an edge at infinity moves out
    extensions: int = 4

    # Nominal seconds, fitted to steps on two cores.
    flop_seconds: float = 1e-11
    jet_seconds: float = 2e-9  # for each weight and derivative at a point
    block_seconds: float = 1.8e-3
    reading_seconds: float = 3e-5  # in a linearised solve of a long record
    window_seconds: float = 0.1  # the least that a window takes to train
    compiling: float = 1.5  # to import JAX and compile the kernels, after which a step takes a third less

    # Networks.
    depth: int = 3
    widths: tuple[int, ...] = (10, 12, 18, 22)  # by the number of coordinates
    widest: int = 30  # about 2,000 weights, beyond which a step takes a second
    growth: float = 1.4  # of the width or the density of points, which doubles the cost of a step
    most_free: int = 2500  # weights that one step moves
    most_bytes: float = 1.2e9  # of the windows' normal matrices, which are held twice
    first_slope: float = 1.5  # of the first layer, so that its kinks lie inside the domain
    first_output: float = 0.1  # of the spread: a nearly flat start meets most equations
    log_range: float = 4.0  # of a positive state, the logarithm for a unit output
    window_turns: int = 4  # two cycles of the busiest sensor
    most_waves: int = 3  # along one axis, that become features
    tile_turns: float = 2.0  # of a densely read field, along each side of a patch
    chunk: int = 4  # windows of a long record that are trained together

    # Axes and scales.
    far_reach: float = 30.0  # an edge at infinity starts this many extents away
    crowding: float = 0.1  # readings whose median lies this near an end were spaced by decades
    start_gap: float = 1e-3  # of the duration: the finest time after a sudden start
    edge_gap: float = 0.02  # of the extent: about the depth that diffusion reaches by then
    thinnest: float = 1e-3  # of a moving layer: far less than it reaches by that time
    least_steepness: float = 1e-5
    faint_hint: float = 1e-4  # weights in the balance of terms: for a size that nothing else sets,
    weak_hint: float = 0.1  # for a bound or a constant value,
    firm_hint: float = 100.0  # and for a measured spread

    # Collocation.
    rows_per_weight: float = 2.1  # with fewer, a network meets the equation only at its points
    rows_per_state: int = 100  # with one coordinate
    oversampling: int = 4  # candidates for each point
    overfit: float = 2.5  # the fresh residual over the trained one at which points are added
    face_density: float = 1.3
    edge_crowding: float = 0.65  # from even spacing, at 0, to Chebyshev's; at 0 the rod needs more solves
    corner_reach: float = 0.2  # of the domain, within which rows weigh less
    corner_power: float = 1.5  # enough to make a jump's residual square-integrable
    wedge_powers: tuple[float, float] = (0.8, 0.3)  # the same at a region's corner: equations, conditions
    rim_share: float = 0.2  # of a region's points, that lie just inside its boundary
    detail: float = 0.04  # of a range: the finest feature that is looked for
    quadrature_nodes: int = 24

    # Training.
    round_steps: int = 6  # on one sample of rows; more would fit the sample rather than the equation
    damping: float = 0.01
    first_weight: float = 0.03  # of the physics: weak enough that a poor start does not bend the field
    physics_weight: float = 10.0  # firm for most equations, as they are scaled
    weight_range: tuple[float, float] = (0.05, 1e4)
    firm_slack: float = 0.01  # at which an equation is as good as exact
    loose_slack: float = 0.33  # beyond which the readings' residual is partly the networks'
    clean_slack: float = 0.8  # allowed on clean readings, where the networks' error is the only one
    # The standard deviation allowed to a weight's correction. On the exact rod, 10 biases kappa by 2e-5.
    noisy_correction: float = 10.0
    exact_correction: float = 300.0
    lost: float = 0.03  # the residual, after the first steps, of a forward solution that must be marched
    marched_points: int = 32_768  # over all windows
    starts: int = 60  # tried for constants that enter nonlinearly
    finalists: int = 4
    decades: float = 0.6  # their spread about the balanced size
    frequency_decades: float = 2.3  # up to 200 times it, for a frequency

    # The classical solver.
    confirming: float = 3.0  # nominal seconds
    searching: float = 90.0  # on two cores together
    redrawing: float = 2.0  # for draws of a forecast whose band is too wide to be linear
    surveying: float = 0.3  # for the rivals of a good fit
    decisive: float = 6.0  # in minus twice the log likelihood: odds of 20 to 1
    plain_constants: int = 4  # with no more, one close fit ends a search
    close_share: float = 0.03  # of a standard error: a descent that would move less has ended
    start_intervals: int = 13  # of the spline for an unstated profile at the start
    search_decades: float = 2.0  # to each side of the balanced size

    # Noise and misfit, as shares of the signal.
    clean: float = 1e-3  # below this, residuals are the solver's error, and say nothing about the sensors
    noisy: float = 3e-3  # above this, the readings' noise limits a fit
    finest: float = 1e-6
    small_misfit: float = 0.03
    large_misfit: float = 0.3  # good field data miss a simple model by a sixth of their signal
    unmet: float = 0.05  # of the size of an equation's terms
    white: float = 1.25  # the residual over the noise, up to which it is the noise
    spike: float = 4.5  # standard deviations; white noise passes it once in 150,000 readings
    neighbours: int = 8
    redundancy: int = 4  # readings for each independent one, allowed for in a test of their variance
    white_odds: float = 4.0  # that noise is white, beforehand
    # Of other noise, the shares of random walks, 1/f, exponential correlation, and the rest.
    colours: tuple[float, ...] = (0.5, 0.07, 0.35, 0.08)
    growth_evidence: float = 9.0  # in twice the log likelihood, for noise that grows with the signal
    many_readings: int = 30_000  # beyond which a sample serves, and a likelihood is a parabola
    draws: int = 32  # random directions, which give a band's width to an eighth
    saved_numbers: float = 5e5  # in a table of a solution, or in its directions: 4 MB
    most_directions: int = 128  # of the unknowns, that a band follows exactly: a curve and some constants

    # Identifiability and intervals.
    collinear: float = 1e-11  # of the largest eigenvalue, below which a direction counts as lost
    far_off: float = 0.2  # of its value: the least move by which an unknown is tested for flatness
    lopsided: float = 0.05  # the relative standard error beyond which the profile is walked
    essential: float = 20.0  # a sensor without which a standard error grows this much is never left out

    # Unknown functions.
    spline_intervals: tuple[int, ...] = (80, 20, 7, 3)  # by the number of arguments
    first_length: float = 0.4  # of the range
    averaging: float = 0.5  # nominal seconds for the average over priors
    most_steps: int = 4  # between layers
    step_cost: float = 4.0  # in log evidence, beyond the cost of choosing its place
    step_margin: float = 30.0  # in log evidence, that tuning the prior may still win back
    step_play: float = 0.03  # of the level: the freedom of the coefficients beside a step


POLICY = Policy()
