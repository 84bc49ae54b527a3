"""A stack of images to a table of far fewer readings, with the same information and no bias.

Neighbouring pixels are averaged along each axis for as long as the signal stays smooth on the coarser grid.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from .._errors import InputError
from .._problem import Data
from .._records import Array
from .table import Table

MAX_PIXELS = 100_000_000
_ENOUGH = 20_000  # readings, below which a fit gets no faster
_MOST = 300_000  # beyond which a random sample is fitted
_SHORTEST = 16  # places along an axis
_SAMPLE = 1_000_000  # pixels on which smoothness is judged
# A corrected block mean misses its middle's value by this share of the fourth difference between blocks.
_REMAINDER = 3 / 640
_BIAS = 3e-4  # of the signal's spread


def read_images(path: Path, entry: Data) -> Table:
    if not isinstance(entry.axes, Mapping):
        raise InputError(
            f"{path} holds images. In its [[data]] entry, give each axis in order with its spacing, "
            "as in axes = { t = 0.05, y = 0.25, x = 0.25 }."
        )
    try:
        pixels = np.load(path, "r") if path.suffix.lower() == ".npy" else _read_tiff(path)
    except InputError:
        raise
    except ImportError:
        raise InputError(
            f"{path}: reading TIFF files needs tifffile. Install it with: pip install 'pdefit[formats]'"
        ) from None
    except Exception as error:  # a damaged file raises many kinds
        cause = str(error).partition("\n")[0]
        raise InputError(f"{path} cannot be read as images ({cause}). Save it as TIFF or .npy.") from None
    return from_images(str(path), pixels, entry)


def _read_tiff(path: Path) -> np.ndarray:
    import tifffile

    with tifffile.TiffFile(path) as file:
        first, *others = file.series
        if any(own.shape != first.shape for own in others):
            raise InputError(f"{path} holds images of several sizes. Save the stack alone.")
        _check_size(str(path), math.prod(first.shape) * len(file.series))
        # Frames that were appended one by one are each a series.
        return np.stack([own.asarray() for own in file.series]) if others else first.asarray()


def _check_size(source: str, count: int) -> None:
    if count > MAX_PIXELS:
        raise InputError(f"{source} has {count:,} pixels, and the limit is {MAX_PIXELS:,}. Crop or bin it.")


def from_images(source: str, pixels: np.ndarray, entry: Data) -> Table:
    assert isinstance(entry.axes, Mapping)
    pixels = pixels if pixels.ndim == len(entry.axes) else pixels.squeeze()
    if pixels.ndim != len(entry.axes) or pixels.dtype.kind not in "fiub":
        raise InputError(
            f"{source} holds {pixels.dtype} in the shape {pixels.shape}, but axes names {len(entry.axes)} "
            f"({', '.join(entry.axes)}). Give an array of numbers with those axes; of colours, keep one."
        )
    _check_size(source, pixels.size)
    values, notes = _as_floats(pixels, entry)
    factors = [1] * values.ndim
    while values.size > _ENOUGH:
        biases = [_bias_if_halved(values, axis) for axis in range(values.ndim)]
        if not min(biases) < _BIAS:
            break
        axis = max((n for n, bias in enumerate(biases) if bias < _BIAS), key=values.shape.__getitem__)
        values, factors[axis] = _halved(values, axis), 2 * factors[axis]
    if max(factors) > 1:
        blocks = " by ".join(f"{n} in {name}" for name, n in zip(entry.axes, factors, strict=True))
        notes.append(f"The {pixels.size:,} pixels were averaged in blocks of {blocks}.")
    for axis, factor in enumerate(factors):
        values = _at_middles(values, axis, factor) if factor > 1 else values
    rows = np.arange(min(values.size, _MOST))
    if values.size > _MOST:
        rows = np.sort(np.random.default_rng(0).choice(values.size, _MOST, replace=False))
        notes.append(f"The images are too sharp to average further, so {_MOST:,} random points are fitted.")
    places = zip(np.unravel_index(rows, values.shape), factors, entry.axes.values(), strict=True)
    columns = [(index * factor + (factor - 1) / 2) * spacing for index, factor, spacing in places]
    headers = (*entry.axes, entry.reads or "value")
    table = Table(source, headers, (*columns, values.ravel()[rows].astype(float)), rows)
    return replace(table, row_word="point", notes=tuple(notes))


def _as_floats(pixels: np.ndarray, entry: Data) -> tuple[Array, list[str]]:
    """The pixels as floats, with NaN where masked, missing or saturated, and a note on those."""
    values = np.ma.filled(pixels.astype(np.result_type(pixels.dtype, np.float32)), np.nan)
    marks = [mark for mark in entry.missing if not isinstance(mark, str)]
    marks += [np.iinfo(pixels.dtype).max] if pixels.dtype.kind in "iu" else [np.inf, -np.inf]
    for mark in marks:
        values[values == mark] = np.nan
    lost = int(np.isnan(values).sum())
    note = f"Left out {lost:,} pixels that are missing or saturated, with their blocks."
    return values, [note] if lost else []


def _halved(values: Array, axis: int) -> Array:
    along = np.moveaxis(values, axis, 0)
    return np.moveaxis((along[:-1:2] + along[1::2]) / 2, 0, axis)


def _bias_if_halved(values: Array, axis: int) -> float:
    """The bias of averaging pairs along an axis, relative to the signal's standard deviation.

    Halving multiplies a signal's fourth differences by 16, and the noise's by less than one.
    """
    if values.shape[axis] < 2 * _SHORTEST:
        return np.inf
    stride = math.ceil((values.size / _SAMPLE) ** (1 / max(values.ndim - 1, 1)))
    own = tuple(slice(None, None, 1 if n == axis else stride) for n in range(values.ndim))
    sample = np.ma.masked_invalid(values[own].astype(float))
    fine, coarse = (np.diff(part, 4, axis) ** 2 for part in (sample, _halved(sample, axis)))
    # What chance could make of the noise alone is no sign of a signal.
    excess = coarse.mean() * (1 - 3 * np.sqrt(8 / max(np.ma.count(coarse), 1))) - fine.mean() / 2
    return float(np.ma.filled(_REMAINDER * np.sqrt(np.maximum(excess, 0)) / (sample.std() or 1.0), np.inf))


def _at_middles(values: Array, axis: int, factor: int) -> Array:
    """The values at the blocks' middles: their means, less half their variance times the curvature."""
    padding = [(int(n == axis),) * 2 for n in range(values.ndim)]
    curvature = np.pad(np.diff(values, 2, axis), padding, "reflect", reflect_type="odd")
    return values - (1 - 1 / factor**2) / 24 * curvature
