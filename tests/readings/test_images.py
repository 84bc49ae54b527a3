"""Stacks of images: how they are read, and that averaging them brings no bias."""

import numpy as np
import pytest
import tifffile

from pdefit import Data, InputError, Problem, fit
from pdefit._readings import images
from pdefit._readings.experiments import read
from tests.fitting import assert_covers, white

AXES = {"t": 0.05, "y": 0.25, "x": 0.5}


def readings(source, **keys):
    problem = Problem("u_t = D*(u_xx + u_yy)", unknowns=["D"], data=Data(source, **{"axes": AXES} | keys))
    found = read(problem)
    series = found.runs[0].series
    at = {name: np.concatenate([own.coordinates[name] for own in series]) for name in AXES}
    return at, np.concatenate([own.values for own in series]), " ".join(found.understood)


def grid(shape):
    return dict(
        zip(AXES, (n * step for n, step in zip(np.indices(shape), AXES.values(), strict=True)), strict=True)
    )


def spot(t, y, x):
    width = 100 + 20 * t
    return 100 / width * np.exp(-((x - 33) ** 2 + (y - 15) ** 2) / width)


@pytest.mark.parametrize("way", ["stack", "appended", "npy", "array"])
def test_each_axis_has_its_spacing_from_zero(tmp_path, way):
    stack = np.arange(2 * 5 * 6, dtype=np.uint16).reshape(2, 5, 6)
    path = tmp_path / ("a.npy" if way == "npy" else "a.TIF")
    if way == "npy":
        np.save(path, stack)
    for part in {"stack": [stack], "appended": stack}.get(way, ()):
        tifffile.imwrite(path, part, append=True)
    at, values, _ = readings(stack if way == "array" else path, reads="u")
    assert len(values) == 60
    assert values == pytest.approx(30 * at["t"] / 0.05 + 6 * at["y"] / 0.25 + at["x"] / 0.5)


def test_averaged_pixels_give_the_values_at_their_middles():
    at, values, said = readings(spot(**grid((65, 127, 128))))
    assert len(values) <= 20_000 and "averaged in blocks" in said
    assert np.std(values - spot(**at)) < 3e-4 * values.std()


def test_noise_is_averaged_and_a_sharp_pattern_is_not():
    where = grid((128, 64, 64))
    at, values, said = readings(np.sin(2 * where["x"]) + 0.5 * white((128, 64, 64)))
    assert "1 in x" in said
    assert np.std(values - np.sin(2 * at["x"])) < 0.15


def test_saturated_pixels_are_left_out():
    stack = np.full((2, 4, 4), 7, np.uint8)
    stack[1, 2, 3] = 255
    _, values, said = readings(stack)
    assert list(values) == [7] * 31 and "saturated" in said


def test_a_kymograph_is_fitted():
    t, x = np.indices((600, 400)) * np.array([0.005, 0.0025])[:, None, None]
    pixels = np.exp(-0.05 * np.pi**2 * t) * np.sin(np.pi * x) + 0.2 * white(t.shape)
    problem = Problem("u_t = D*u_xx", unknowns=["D"])
    assert_covers(fit(problem, Data(pixels, axes={"t": 0.005, "x": 0.0025})), 0.01, D=0.05)


def test_bad_images_are_refused(tmp_path):
    (tmp_path / "a.tif").write_bytes(b"not an image")
    with pytest.raises(InputError, match="cannot be read as images"):
        readings(tmp_path / "a.tif")
    with pytest.raises(InputError, match="give each axis in order"):
        readings(tmp_path / "a.tif", axes=())
    with pytest.raises(InputError, match=r"shape \(2, 5, 6, 3\), but axes names 3"):
        readings(np.zeros((2, 5, 6, 3)))
    with pytest.raises(InputError, match="limit is 100,000,000"):
        readings(np.broadcast_to(np.uint8(0), (images.MAX_PIXELS, 2, 2)))
