"""Public measurements, read from their files exactly as saved."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pdefit import Data, Problem

from .case import Case
from .figures import Figure, between, complains, error, holds, interval_holds

# Positions in millimetres, so that kappa comes out in mm²/s.
THERMISTORS = {"timestamp/s": "t", "thermistor_{n}/C": {"reads": "u", "at": {"x": "3 + 5*n"}}}
# Leaving out one thermistor at a time moves kappa between these values.
BRASS_SPREAD = (30.5, 33.7)
# AQTESOLV's least-squares fit of the Theis solution, in metres and minutes.
AQUIFER = {"k": 0.04590, "Ss": 2.541e-5}


def _brass_problem(data: Path, *periods: int, each: bool = False) -> Problem:
    files = [
        Data(data / "brass-rod" / f"brass {period}s.csv", THERMISTORS, f"{period}s", offsets=True)
        for period in periods
    ]
    return Problem("u_t = kappa*u_xx", unknowns={"kappa": {"each": each}}, data=files)


def _residual(result: Any) -> float:
    misses = np.concatenate([trace.values - trace.fitted for trace in result.traces])
    return float(np.sqrt(np.mean(misses**2)))


BRASS_FIGURES = (between("kappa", 32, 33.5, " mm²/s"), Figure("residual", _residual, 0.012, unit=" K"))


def brass(seed: int, data: Path, period: int) -> Case:
    def width(result: Any) -> float:
        return float(np.ptp(result.params["kappa"].interval or np.nan))

    figures = [
        *BRASS_FIGURES,
        Figure("interval width", width, least=float(np.ptp(BRASS_SPREAD)), unit=" mm²/s"),
        holds("names a sensor", lambda result: complains(result, r"thermistor_\d")),
    ]
    return Case(_brass_problem(data, period), {}, figures, seconds=5 if period == 10 else 15)


def brass_each(seed: int, data: Path) -> Case:
    """Both files, with a diffusivity each."""

    def gap(result: Any) -> float:
        return abs(result.params["kappa[10s]"].value / result.params["kappa[30s]"].value - 1)

    return Case(_brass_problem(data, 10, 30, each=True), {}, [Figure("files differ by", gap, 0.01)])


def brass_both(seed: int, data: Path) -> Case:
    return Case(_brass_problem(data, 10, 30), {}, BRASS_FIGURES)


def pumping(seed: int, data: Path) -> Case:
    files = [
        Data(data / "pumping-test" / f"piezometer_h{r}.txt", {"#1": "t", "#2": f"h(r={r})"}, "test")
        for r in (30, 90)
    ]
    problem = Problem(
        "Ss*h_t = k*(h_rr + h_r/r)",
        unknowns=list(AQUIFER),
        constants={"Q": "788/1440"},
        conditions=["h_r(r=0.2) = Q/(2*pi*0.2*7*k)", "h(t=0) = 0", "h(r=inf) = 0"],
        data=files,
    )
    return Case(problem, AQUIFER, [interval_holds(name, value) for name, value in AQUIFER.items()])


def pumping_plain(seed: int, data: Path) -> Case:
    problem = replace(pumping(seed, data).problem, settings={"noise_model": "plain"})
    figures = [
        error(name, AQUIFER[name], most, published=f"against AQTESOLV's {AQUIFER[name]:g}")
        for name, most in {"k": 0.01, "Ss": 0.03}.items()
    ]
    return Case(problem, AQUIFER, figures)


def influenza(seed: int, data: Path) -> Case:
    reference = {"beta": 1.664, "gamma": 0.444}
    problem = Problem(
        ["S_t = -beta*S*I/763", "I_t = beta*S*I/763 - gamma*I"],
        unknowns=list(reference),
        conditions=["S(t=0) = 762", "I(t=0) = 1"],
        domain={"t": (0, 14)},
        data=Data(data / "influenza" / "british_boarding_school.txt", {"#1": "t", "#2": "I"}),
    )
    return Case(problem, reference, [error(name, value, 0.01) for name, value in reference.items()])


def streambed(seed: int, data: Path) -> Case:
    columns = {"#2": "t"} | {f"#{n + 2}": f"u(z={n / 10})" for n in range(1, 5)}
    problem = Problem(
        "u_t = kappa*u_zz - v*u_z",
        unknowns=["kappa", "v"],
        # The probe is still settling into the bed on its first day.
        domain={"t": ("2016-06-28T12:00:00", "2016-07-12T10:45:00")},
        data=Data(data / "streambed" / "point034_T_measures.csv", columns, offsets=True),
    )
    return Case(problem, {}, [between("kappa", 0.75, 0.9, " mm²/s", 1e6), interval_holds("v", -1e-7)])
