"""Problems with known answers, by name: `make("beam")`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from inspect import signature
from pathlib import Path
from typing import Any

from . import (
    apparatus,
    equations,
    fields,
    fronts,
    functions,
    instruments,
    jobs,
    kinetics,
    measured,
    noise,
    questions,
    reach,
    record,
    rod,
    shapes,
    traps,
    verdicts,
)
from .case import Case

GROUPS: dict[str, dict[str, Callable[..., Case]]] = {
    "rods": {
        "rod": rod.tutorial,
        "rod-exact": rod.exact,
        "rod-sensors": rod.sensors,
        "rod-sensors-free": partial(rod.sensors, conditions=False),
        "rod-units": rod.other_units,
        "rod-forward": rod.forward,
        "rod-sparse": rod.sparse,
        "rod-step": rod.sudden_start,
        "rod-step-forward": rod.sudden_start_forward,
    },
    "equations": {
        "arrhenius": equations.arrhenius,
        "small-term": equations.small_term,
        "beam": equations.beam,
        "diffusion-length": equations.diffusion_length,
        "klein-gordon": equations.klein_gordon,
        "epidemic": equations.epidemic,
        "mean-sensor": equations.mean_sensor,
        "accelerometer": equations.accelerometer,
        "lorenz": equations.lorenz,
    },
    "fields": {
        "plume": fields.plume,
        "taylor-green": fields.taylor_green,
        "kovasznay": fields.kovasznay,
        "heat-3d": fields.heat_3d,
        "fokker-planck": fields.fokker_planck,
    },
    "fronts": {
        "burgers": fronts.burgers,
        "burgers-noisy": fronts.burgers_noisy,
        "kdv": fronts.kdv,
        "allen-cahn": fronts.allen_cahn,
        "burgers-forward": fronts.burgers_forward,
    },
    "measured": {
        "brass-10s": partial(measured.brass, period=10),
        "brass-30s": partial(measured.brass, period=30),
        "brass-each": measured.brass_each,
        "brass-both": measured.brass_both,
        "pumping-plain": measured.pumping_plain,
        "pumping": measured.pumping,
        "influenza": measured.influenza,
        "streambed": measured.streambed,
    },
    "noise": {
        "noise-correlated": noise.correlated,
        "noise-offsets": noise.offsets,
        "noise-uneven": noise.uneven,
        "noise-spikes": noise.spikes,
    },
    "verdicts": {
        "arrhenius-both": verdicts.arrhenius_both,
        "wave-one-mode": verdicts.wave_one_mode,
        "wave-two-modes": verdicts.wave_two_modes,
        "heat-ratio": verdicts.heat_ratio,
        "missing-loss": verdicts.missing_loss,
    },
    "instruments": instruments.CASES,
    "traps": traps.CASES,
    "shapes": {
        "holed-plate": shapes.holed_plate,
        "l-plate": shapes.l_plate,
        "bored-block": shapes.bored_block,
        "annulus": shapes.annulus,
    },
    "jobs": {
        **{name: partial(jobs.case, build=job) for name, job in jobs.JOBS.items()},
        "daily-wave": jobs.daily_wave,
    },
    "apparatus": apparatus.CASES,
    "questions": questions.CASES,
    "reach": reach.CASES,
    "kinetics": kinetics.CASES,
    "records": {"soil": record.soil},
    "functions": {
        "burner": functions.burner,
        "burner-kappa": functions.burner_and_kappa,
        "burner-shape": functions.burner_shape,
        "conductivity": functions.conductivity,
        "layers": functions.layers,
        "steady-law": functions.steady_law,
        "steady-law-clean": partial(functions.steady_law, clean=True),
        "diffusion-law": functions.diffusion_law,
        "boundary-flux": functions.boundary_flux,
        "initial-profile": functions.initial_profile,
        "potential-square": partial(functions.potential, text="x^2", exact=lambda x: x**2),
        "potential-sin5": partial(functions.wavy_potential, wavenumber=5),
        "potential-sin20": partial(functions.wavy_potential, wavenumber=20),
        "poisson-map": functions.poisson_map,
        "heat-map": functions.heat_map,
    },
}
CASES = {name: build for group in GROUPS.values() for name, build in group.items()}


def needs_data(name: str) -> bool:
    return "data" in signature(CASES[name]).parameters


def make(
    name: str, seed: int = 0, data: Path | str | None = None, solver: str = "auto", **options: Any
) -> Case:
    """A case whose readings and network both follow the seed. `data` is the folder of public data."""
    if needs_data(name):
        if data is None:
            raise ValueError(f"The case '{name}' needs the folder of public data.")
        options["data"] = Path(data)
    case = CASES[name](seed, **options)
    return replace(
        case, problem=replace(case.problem, settings=replace(case.problem.settings, seed=seed, solver=solver))
    )


def select(names: Sequence[str]) -> list[str]:
    """The cases that names and groups stand for; all of them if there are none."""
    for name in names:
        if name not in CASES and name not in GROUPS:
            raise ValueError(f"'{name}' is no case or group. Choose from: {', '.join([*GROUPS, *CASES])}.")
    return list(dict.fromkeys(case for name in names or GROUPS for case in GROUPS.get(name, [name])))
