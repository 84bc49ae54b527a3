"""Choosing between two rods, and discovering equations beside PySINDy's weak form."""

import argparse
import time
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

import numpy as np

import pdefit

from .cases import make
from .cases.candidates import HIDDEN, LOSS, TERMS, Hidden, rods

NOISY = [
    "proportional",
    "cooling-walk",
    "cooling-pink",
    "cooling-slow",
    "cooling-growing",
    "shared-noise",
    "rounded",
]

# No setting of PySINDy suits all equations, so it is also shown with the best of these, picked by the truth.
REACHES = (0.05, 0.1)  # of a test function to either side, as a share of the domain
THRESHOLDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5)
DEFAULTS = (0.05, 0.1)
Found = Mapping[str, float]


def choose_rod(loss: float, seeds: range) -> None:
    wanted, right, decisive = "loss" if loss else "plain", 0, 0
    for seed in seeds:
        found = pdefit.compare(rods(seed, loss))
        picked = found.best is not None and found.best.name == wanted
        right, decisive = right + picked, decisive + (picked and found.decisive)
        print(f"  seed {seed}: {found.verdict}", flush=True)
    print(f"rod, h = {loss}: '{wanted}' in {right} of {len(seeds)}, decisively in {decisive}")


def resist_a_term(name: str, seeds: range) -> None:
    """Under awkward noise, how often a term that is not there is kept with no word of doubt."""
    compared = discovered = 0
    for seed in seeds:
        plain = make(name, seed).problem
        equations, unknowns = [f"{plain.equations[0]} + b*u^2"], {**plain.unknowns, "b": {}}
        found = pdefit.compare(
            {"plain": plain, "more": replace(plain, equations=equations, unknowns=unknowns)}
        )
        compared += found.decisive and found.best is not None and found.best.name == "more"
        result = pdefit.fit(
            replace(plain, equations=equations, unknowns={**unknowns, "b": {"optional": True}})
        )
        terms = result.details["terms"]
        discovered += result.valid and "b" in terms["kept"] and not terms["rivals"]
    print(
        f"{name}: of {len(seeds)}, decisive and wrong {compared} by compare, {discovered} as optional",
        flush=True,
    )


def discover(hidden: Hidden, seeds: range) -> str:
    draws, longest = [], 0.0
    for seed in seeds:
        problem = hidden.problem(seed)
        start = time.perf_counter()
        result = pdefit.fit(problem, solver="network")
        longest = max(longest, seconds := time.perf_counter() - start)
        draws.append({name: estimate.value for name, estimate in result.params.items() if result.valid})
        failed = [check.name for check in result.checks if not check.passed]
        print(f"  seed {seed}: {seconds:.0f} s, {result!r}", *failed, flush=True)
    return f"{score(hidden, draws)}; at most {longest:.0f} s"


def weak_form(hidden: Hidden, seed: int, reach: float) -> Callable[[float], Found]:
    """The terms that PySINDy finds at a threshold, from the whole grid and the same ten candidates."""
    import pysindy

    np.random.seed(seed)  # PySINDy places its test functions with the global generator
    library = pysindy.WeakPDELibrary(
        function_library=pysindy.PolynomialLibrary(3, include_bias=False),
        derivative_order=3,
        spatiotemporal_grid=np.stack([hidden.at["x"], hidden.at["t"]], axis=-1),
        include_bias=True,
        K=1000,
        H_xt=[reach * np.ptp(axis) for axis in hidden.at.values()],
    )
    field = pysindy.AxesArray(
        hidden.noisy_field(seed)[..., None], {"ax_spatial": 0, "ax_time": 1, "ax_coord": 2}
    )
    features = np.asarray(library.fit_transform([field])[0])
    rates = np.asarray(library.convert_u_dot_integral(field))
    names = library.get_feature_names(["u"])
    wanted = [
        (["", "u", "u^2", "u^3"][power] + f"u_{'1' * order}" * (order > 0)) or "1"
        for power, order in TERMS.values()
    ]
    features = features[:, [names.index(name) for name in wanted]]

    def at(threshold: float) -> Found:
        with warnings.catch_warnings(action="ignore"):  # when the threshold leaves no term
            values = pysindy.STLSQ(threshold=threshold, alpha=1e-12).fit(features, rates).coef_[0]
        return {name: float(value) for name, value in zip(TERMS, values, strict=True) if value}

    return at


def rival(hidden: Hidden, seeds: range) -> Iterable[tuple[str, str]]:
    found = {}
    for reach in REACHES:
        draws = [weak_form(hidden, seed, reach) for seed in seeds]
        found |= {(reach, threshold): [draw(threshold) for draw in draws] for threshold in THRESHOLDS}
    best = max(found, key=lambda setting: sum(set(f) == set(hidden.truth) for f in found[setting]))
    yield "PySINDy, default reach and threshold", score(hidden, found[DEFAULTS])
    yield "PySINDy, best reach ({}) and threshold ({})".format(*best), score(hidden, found[best])


def score(hidden: Hidden, draws: list[Found]) -> str:
    truth = hidden.truth
    errors = [max(abs(f[name] / truth[name] - 1) for name in truth) for f in draws if set(f) == set(truth)]
    precision = f", worst coefficient off by {np.median(errors):.1%} (median)" if errors else ""
    return f"exact terms in {len(errors)} of {len(draws)}{precision}"


def main() -> None:
    cases = ["rod-loss", "rod-plain", *NOISY, *HIDDEN]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=cases, help=f"from: {', '.join(cases)}")
    parser.add_argument("--draws", type=int, help="by default 10 for a hidden equation, or else 20")
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--only", choices=["pdefit", "pysindy"])
    options = parser.parse_args()
    if unknown := set(options.cases) - set(cases):
        parser.error(f"no such case: {', '.join(unknown)}")
    for name in options.cases:
        seeds = range(
            options.first_seed, options.first_seed + (options.draws or (10 if name in HIDDEN else 20))
        )
        if name not in HIDDEN:
            if options.only != "pysindy" and name in NOISY:
                resist_a_term(name, seeds)
            elif options.only != "pysindy":
                choose_rod(LOSS if name == "rod-loss" else 0.0, seeds)
            continue
        if options.only != "pysindy":
            print(f"{name}, pdefit: {discover(HIDDEN[name], seeds)}", flush=True)
        if options.only != "pdefit":
            for label, figures in rival(HIDDEN[name], seeds):
                print(f"{name}, {label}: {figures}", flush=True)


if __name__ == "__main__":
    main()
