"""Random problems from many families of equation, in units drawn from twelve decades."""

import argparse
import sys
from dataclasses import replace

import numpy as np

from .cases import Case, manufactured, unforced
from .cases.figures import errors
from .draws import draw
from .summary import Summary

FAMILIES = {**manufactured.FAMILIES, **unforced.FAMILIES}
RECOVERED, WRONG, LEAST_SHARE = 1e-3, 1e-2, 0.95


def random_case(seed: int, index: int) -> tuple[str, Case]:
    """The families take turns, and each problem has its own random stream, so any one can be rerun alone."""
    family = list(FAMILIES)[index % len(FAMILIES)]
    problem, truth = FAMILIES[family](np.random.default_rng([seed, index]))
    problem = replace(problem, settings=replace(problem.settings, solver="network"))
    return family, Case(problem, truth, errors(truth, RECOVERED))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, metavar="S")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--only", type=int, nargs="+", metavar="I", help="run just these problems")
    options = parser.parse_args()

    indices = options.only or range(options.count)
    missed, wrong = [], []
    for index in indices:
        family, case = random_case(options.seed, index)
        found = draw(case)
        print(Summary(f"{index} {family}", case, [found]).line(), flush=True)
        worst = np.max([own[0] for own in found.values[: len(case.figures)]] or np.inf)
        # Written with `not`, so that a NaN counts against the fit.
        if not worst <= RECOVERED:
            missed.append(index)
        if found.valid and not worst <= WRONG:
            wrong.append(index)

    share = 1 - len(missed) / len(indices)
    print(f"Within {RECOVERED:.1%}: {share:.0%} of {len(indices)} (≥ {LEAST_SHARE:.0%})", missed or "")
    print(f"Valid and off by more than {WRONG:.0%}: {len(wrong)} (none allowed)", wrong or "")
    return 0 if share >= LEAST_SHARE and not wrong else 1


if __name__ == "__main__":
    sys.exit(main())
