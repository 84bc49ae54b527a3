"""A solution on a grid, as an xarray Dataset."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from .._errors import InputError
from .._problem import checking
from .._records import Array, Field
from .._report.grids import coordinates_of, grid, region_of

if TYPE_CHECKING:
    import xarray as xr

COUNTS = {1: 401, 2: 101, 3: 41, 4: 21}  # points along each axis, by the number of axes
SUFFIXES = ("", "_low", "_high")


def quantities(solution: Field, at: Mapping[str, ArrayLike], with_bands: bool) -> dict[str, Array]:
    if not with_bands:
        return solution.values(**at)
    return {
        name + suffix: values
        for name, band in solution.bands(**at).items()
        for suffix, values in zip(SUFFIXES, band, strict=True)
    }


def material_numbers(solution: Any, at: Mapping[str, ArrayLike]) -> dict[str, np.ndarray]:
    """A "material" entry with each point's index in `solution.materials`, if there are any."""
    return {"material": solution.material(**at)} if getattr(solution, "materials", ()) else {}


def dataset(
    solution: Field, given: Mapping[str, Any], with_bands: bool, units: Mapping[str, str]
) -> "xr.Dataset":
    try:
        import xarray as xr
    except ImportError:
        raise InputError("This needs xarray. Install it with: pip install 'pdefit[formats]'") from None
    checking.known_keys(given, solution.domain, "to_xarray")
    count = COUNTS[max(len(solution.domain) - len(given), 1)]
    region = region_of(solution)
    usual = grid(solution.domain, dict.fromkeys(solution.domain, count), region.coordinates if region else ())
    axes = {name: np.ravel(given.get(name, usual[name])) for name in solution.domain}
    at = dict(zip(axes, np.meshgrid(*axes.values(), indexing="ij", sparse=True), strict=True))
    values = {name: (tuple(axes), array) for name, array in quantities(solution, at, with_bands).items()}
    for state, own in coordinates_of(solution).items():
        # A state of fewer coordinates is the same all along the others.
        index = tuple(slice(None) if name in own else 0 for name in axes)
        values |= {name: (own, values[name][1][index]) for end in SUFFIXES if (name := state + end) in values}
    values |= {name: (tuple(axes), array) for name, array in material_numbers(solution, at).items()}
    found = xr.Dataset(values, axes)
    for name, unit in units.items():
        for key in {name + end for end in SUFFIXES} & set(found.variables):
            found[key].attrs["units"] = unit
    return found.squeeze([name for name in given if np.ndim(given[name]) == 0])
