"""The covariance of the unknowns under the noise that the residuals show."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._policy import POLICY
from .._records import NORMAL_95, TINY, Array
from .covariance import Regression, scaled_to, widest
from .noise import noise_levels
from .spectrum import Bands, Spectrum, fitted_spectrum
from .student import mixed_variances

_ROUNDING_VARIANCE = 1 / 12  # of a step squared


@dataclass(frozen=True)
class NoiseModel:
    """All that is known of a fit's noise: a level for each reading, and a spectrum."""

    fit: Regression

    @property
    def freedom(self) -> float:
        """The degrees of freedom for Student's t: infinite where the stated noise holds."""
        return np.inf if self.fit.variance == self.fit.stated else max(self.fit.freedom, 1 / 2)

    @cached_property
    def levels(self) -> Array:
        """Each weighted reading's noise level, with a mean square of one and without the weights' floor."""
        fit = self.fit
        residual = fit.residual / np.where(fit.used, fit.weights, 1.0)
        levels = fit.weights * noise_levels(fit.sensors, residual, fit.moves, fit.used, POLICY.finest)
        return np.where(fit.used, levels / np.sqrt(np.mean(levels[fit.used] ** 2)), 1.0)

    @cached_property
    def spectrum(self) -> Spectrum:
        fit = self.fit
        bands = Bands(fit.sensors, fit.used)
        return fitted_spectrum(bands, fit.residual / self.levels, fit.fitted / self.levels[:, None])

    @cached_property
    def covariance(self) -> Array:
        """The sandwich, scaled so that each 95% interval is that of the mixture over the likely spectra."""
        fit, spectrum = self.fit, self.spectrum
        influence = fit.sensitivity @ fit.inverse * self.levels[:, None]
        mean, each = spectrum.products(influence)
        variances = mixed_variances(spectrum.chances, each, self.freedom) * self._uneven(influence)
        # Directions too slight to be among the fitted have taken their share of the residual too.
        spare, squares = fit.used.sum() - spectrum.leverage.sum(), float(fit.residual @ fit.residual)
        found = min(squares / max(fit.freedom, 1 / 2), fit.variance)
        from_readings = scaled_to(mean, variances * found * max(spare, 0.0) / max(squares, TINY))
        # Of a stated noise, what the residuals do not show is taken to be white.
        unseen = (fit.variance - found) * fit.information
        from_readings = widest(from_readings, self._from_rounding())
        return from_readings + fit.inverse @ (unseen + fit.variance * fit.prior) @ fit.inverse

    def _from_rounding(self) -> Array:
        """The unknowns' covariance from the readings' rounding, which repeats along a slow signal.

        The error is a sawtooth in the signal at an unknown phase, which other noise smooths.
        """
        fit, orders = self.fit, np.arange(1, POLICY.few + 1)
        phases = np.exp(2j * np.pi * np.outer(np.linspace(0, 1, 4 * POLICY.few, endpoint=False), orders))
        total = np.zeros_like(fit.prior)
        for stream in (own for own in fit.sensors.streams if own.resolution):
            used, step = fit.used[stream.rows], stream.resolution
            rows = stream.rows[used]
            residual = fit.residual[rows] / fit.weights[rows] / step
            squares = residual @ residual / max(len(rows), 1) / _ROUNDING_VARIANCE
            heights = np.exp(-2 * (np.pi * orders) ** 2 * max(squares - 1, 0) * _ROUNDING_VARIANCE)
            if squares > POLICY.noticeable and heights[0] > POLICY.faint:
                waves = np.exp(2j * np.pi * np.outer(orders, stream.values[used] / step + residual))
                pulls = (waves * fit.weights[rows]) @ fit.sensitivity[rows] @ fit.inverse
                errors = ((phases * heights * step / (np.pi * orders)) @ pulls).imag
                total += scaled_to(
                    errors.T @ errors, (np.quantile(np.abs(errors), 0.95, axis=0) / NORMAL_95) ** 2
                )
        return total

    def _uneven(self, influence: Array) -> Array:
        """How much noisier than usual, beyond chance, the readings are on which each unknown rests."""
        fit, steps = self.fit, np.zeros(len(influence))
        for stream in fit.sensors.streams:
            own = (fit.residual[stream.rows] / self.levels[stream.rows], fit.used[stream.rows])
            steps[stream.rows] = (own[0] - own[0][stream.beside]) ** 2 * own[1]
        shares = influence**2 / np.maximum(np.sum(influence**2, axis=0), TINY)
        ratios = steps @ shares / max(steps[fit.used].mean(), TINY)
        return np.maximum(ratios - 2 * np.sqrt(POLICY.clearly * np.sum(shares**2, axis=0)), 1.0)
