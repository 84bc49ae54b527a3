"""The noise model on a linear fit, whose errors are known exactly, over many draws."""

import numpy as np
import pytest
from scipy import stats
from scipy.fft import dct

from benchmarks.cases.instruments import NOISES, cooling_curve
from pdefit import Problem
from pdefit._readings.experiments import read
from pdefit._statistics.covariance import Regression
from pdefit._statistics.sandwich import NoiseModel
from pdefit._statistics.sensors import sensors_of
from pdefit._statistics.spectrum import Bands
from pdefit._statistics.student import chi_square_limit, mixed_variances, student_95
from tests.fitting import white


def sensors(**columns):
    return sensors_of(read(Problem("u_t = a", unknowns=["a"], data=columns)).runs)


def cooling_fit(count, noise):
    """The errors of the rate, the ambient level and the start, and their noise model."""
    t, u = cooling_curve(count)
    design = np.column_stack([-60 * t * np.exp(-0.7 * t), 1 - np.exp(-0.7 * t), np.exp(-0.7 * t)])
    errors = np.linalg.lstsq(design, noise)[0]
    residual = design @ errors - noise
    return errors, NoiseModel(
        Regression(sensors(t=t, u=u + noise), residual, np.ones(count), design, np.zeros((3, 3)), 0.0)
    )


def draws(kind, seeds):
    """For each draw: the rate's error, its interval's half-width, and that of plain least squares."""
    make, count = NOISES[kind]
    for seed in range(seeds):
        errors, model = cooling_fit(count, make(cooling_curve(count)[1], white((2, count), seed)))
        point = student_95(model.freedom)
        yield abs(errors[0]), point * model.covariance[0, 0] ** 0.5, point * model.fit.stderr[0]


@pytest.mark.parametrize("kind", ["walk", "pink", "slow", "growing"])
def test_intervals_cover_where_plain_ones_do_not(kind):
    error, half, plain = np.transpose(list(draws(kind, 60)))
    assert np.mean(error < half) > 0.83 > np.mean(error < plain)
    assert np.median(half) < 5 * np.sqrt(np.mean(error**2))


def test_white_noise_gets_the_interval_of_least_squares():
    _, half, plain = np.transpose(list(draws("white", 60)))
    assert np.median(half / plain) == pytest.approx(1, abs=0.01)
    assert np.mean(half > 1.3 * plain) < 0.1


def test_the_bands_are_those_of_the_cosine_transform():
    t, values = np.arange(37.0), white(37)
    parts = Bands(sensors(t=t, u=values), np.ones(37, bool)).split(values[:, None])
    assert np.sort(np.concatenate(parts).ravel()) == pytest.approx(np.sort(dct(values, norm="ortho")))


@pytest.mark.parametrize("freedom", [1, 2, 7.5, 100, np.inf])
def test_students_point(freedom):
    assert student_95(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=1e-4)


def test_the_chi_square_limit():
    assert chi_square_limit(40) == pytest.approx(stats.chi2.ppf(0.999, 40), rel=0.005)


def test_a_mixture_holds_95_percent_within_its_interval():
    chances, variances = np.array([0.7, 0.3]), np.array([[1.0], [25.0]])
    half = student_95(10) * mixed_variances(chances, variances, 10)[0] ** 0.5
    assert chances @ (2 * stats.t.cdf(half / variances[:, 0] ** 0.5, 10) - 1) == pytest.approx(0.95, abs=1e-3)
