"""Parts that are not boxes. Their readings come from quadratic finite elements, by scikit-fem."""

import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from pdefit import Problem

from .case import Case
from .figures import Array, errors, field_error
from .sampling import noisy

TRUTH = {"k": 15.0, "h": 200.0}  # W/m/K and W/m²/K: stainless steel in a stream of air
KNOWN = {"q": 2e4, "T_air": 20.0}  # W/m² through the heated boundary, and °C
SENSORS, NOISE = 30, 0.005

Where = Callable[[Array], Array]  # which of the points [axis, point] lie on a boundary


def _temperature(mesh: Any, heated: Where, cooled: Where) -> Callable[[Array], Array]:
    import skfem
    from skfem.models import laplace, mass, unit_load

    element = skfem.ElementTriP2() if mesh.dim() == 2 else skfem.ElementTetP2()
    inside = skfem.Basis(mesh, element)
    heater, cooler = (
        inside.boundary(mesh.facets_satisfying(w, boundaries_only=True)) for w in (heated, cooled)
    )
    matrix = TRUTH["k"] * laplace.assemble(inside) + TRUTH["h"] * mass.assemble(cooler)
    load = KNOWN["q"] * unit_load.assemble(heater)
    rise = skfem.solve(matrix, load, solver=None if mesh.dim() == 2 else skfem.solver_iter_pcg(rtol=1e-10))
    return lambda points: KNOWN["T_air"] + inside.probes(points) @ rise


def _case(seed: int, mesh: Any, temperature: Callable[[Array], Array], region: Any) -> Case:
    """Sensors are spread evenly over the part, each in a cell drawn by its size."""
    rng = np.random.default_rng(seed)
    corners = mesh.p[:, mesh.t].T  # [cell, corner, axis]
    sizes = abs(np.linalg.det(corners[:, 1:] - corners[:, :1]))
    points = corners[rng.choice(len(sizes), SENSORS, replace=False, p=sizes / sizes.sum())].mean(axis=1).T
    problem = Problem(
        "lap(u) = 0",
        unknowns=list(TRUTH),
        conditions=["k*u_n(heater) = q", "-k*u_n(rest) = h*(u - T_air)"],
        constants=KNOWN,
        region=region,
        data={**dict(zip("xyz", points, strict=False)), "u": noisy(seed, temperature(points), NOISE)},
    )
    return Case(problem, TRUTH, errors(TRUTH, 0.01), seconds=120)


def ring(around: int, outward: int, radius: float, half_sides: tuple[float, float]) -> tuple[Array, Array]:
    """Points and triangles between a circle and a rectangle around it, both centred on the origin."""
    turn = np.exp(2j * np.pi * np.arange(around) / around)
    square = turn / np.maximum(abs(turn.real), abs(turn.imag))
    outer = half_sides[0] * square.real + 1j * half_sides[1] * square.imag
    share = np.linspace(0, 1, outward + 1)[:, None] ** 1.3
    points = ((1 - share) * radius * turn + share * outer).ravel()
    a = np.arange(outward * around)
    b = a - a % around + (a + 1) % around
    return np.array([points.real, points.imag]), np.hstack([[a, b, b + around], [a, b + around, a + around]])


@cache
def _holed_plate() -> tuple[Any, Callable[[Array], Array]]:
    import skfem

    mesh = skfem.MeshTri(*ring(320, 24, 0.015, (0.06, 0.04)))
    return mesh, _temperature(mesh, lambda p: p[0] < -0.06 + 1e-9, lambda p: p[0] > -0.06 + 1e-9)


def holed_plate(seed: int = 0) -> Case:
    """Heated along its left side, and cooled along the others and in the hole."""
    region = {
        "shape": "plate - hole",
        "plate": {"x": [-0.06, 0.06], "y": [-0.04, 0.04]},
        "hole": {"centre": [0, 0], "radius": 0.015},
        "boundaries": {"heater": {"x": -0.06}},
    }
    return _case(seed, *_holed_plate(), region)


@cache
def _l_plate() -> tuple[Any, Callable[[Array], Array]]:
    import skfem

    # The cells shrink towards the inner corner, where the slope is infinite.
    even = np.linspace(-1, 1, 61)
    axis = 0.05 + 0.05 * even * abs(even)
    mesh = skfem.MeshTri.init_tensor(axis, axis)
    mesh = mesh.remove_elements(mesh.elements_satisfying(lambda p: (p[0] > 0.05) & (p[1] > 0.05)))
    return mesh, _temperature(mesh, lambda p: p[1] > 0.1 - 1e-9, lambda p: p[1] < 0.1 - 1e-9)


def l_plate(seed: int = 0) -> Case:
    """Heated at the end of one arm, so that the heat must flow round the inner corner."""
    region = {
        "shape": "plate - notch",
        "plate": {"x": [0, 0.1], "y": [0, 0.1]},
        "notch": {"x": [0.05, 0.1], "y": [0.05, 0.1]},
        "boundaries": {"heater": {"y": 0.1}},
    }
    return _case(seed, *_l_plate(), region)


@cache
def _bored_block() -> tuple[Any, Callable[[Array], Array], tempfile.TemporaryDirectory[str]]:
    import meshio
    import skfem

    flat, triangles = ring(64, 6, 0.015, (0.05, 0.04))
    levels, count = np.linspace(0, 0.04, 7), flat.shape[1]
    points = np.vstack([np.tile(flat, len(levels)), np.repeat(levels, count)])
    # Each prism becomes three tetrahedra. With its corners in order, neighbours cut a shared face alike.
    a, b, c = np.sort(triangles, axis=0)
    prism = np.hstack(
        [[a, b, c, c + count], [a, b, b + count, c + count], [a, a + count, b + count, c + count]]
    )
    mesh = skfem.MeshTet(points, np.hstack([prism + n * count for n in range(len(levels) - 1)]))

    def heated(p: Array) -> Array:
        return p[0] < -0.05 + 1e-9

    cells = [("tetra", mesh.t.T), ("triangle", mesh.facets[:, mesh.facets_satisfying(heated)].T)]
    tags = [np.full(len(nodes), tag) for tag, (_, nodes) in enumerate(cells, 1)]
    folder = tempfile.TemporaryDirectory()
    meshio.Mesh(
        points.T,
        cells,
        cell_data={"gmsh:physical": tags, "gmsh:geometrical": tags},
        field_data={"steel": np.array([1, 3]), "heater": np.array([2, 2])},
    ).write(Path(folder.name, "block.msh"), file_format="gmsh22")
    return mesh, _temperature(mesh, heated, lambda p: ~heated(p)), folder


def bored_block(seed: int = 0) -> Case:
    """A block with a bore, read from a Gmsh file whose physical group marks the heated face."""
    mesh, temperature, folder = _bored_block()
    return _case(seed, mesh, temperature, {"mesh": Path(folder.name, "block.msh")})


def annulus(seed: int = 0) -> Case:
    """Forward: a pipe whose inside is hotter on one side, cooled from outside."""
    inner, biot = 0.4, 2.0
    problem = Problem(
        "lap(u) = 0",
        conditions=[f"u(bore) = 1 + 0.5*x/{inner}", f"-u_n(pipe) = {biot}*u"],
        region={
            "shape": "pipe - bore",
            "pipe": {"centre": [0, 0], "radius": 1},
            "bore": {"centre": [0, 0], "radius": inner},
        },
    )

    def exact(x: Array, y: Array) -> Array:
        r, ratio = np.hypot(x, y), (1 + biot) / (1 - biot)
        level = (1 - biot * np.log(r)) / (1 - biot * np.log(inner))
        return level + 0.5 * x / r * (r + ratio / r) / (inner + ratio / inner)

    points = np.outer(np.linspace(inner, 1, 30), np.exp(2j * np.pi * np.arange(90) / 90))
    return Case(problem, {}, [field_error({"x": points.real, "y": points.imag}, exact, 1e-5)], seconds=120)
