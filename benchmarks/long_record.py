"""Time and memory against the length of an hourly record from 14 sensors, each length in a fresh process."""

import argparse
import sys
from itertools import pairwise

from .cases import make
from .draws import draw_apart
from .summary import Summary, markdown

# The last is just over a million readings.
MONTHS = (1, 10, 40, 104)
# Ten times the length may take twelve times as long.
TIME_SLACK = 1.2


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--months", type=int, nargs="+", default=MONTHS, metavar="N")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    runs, rows = {}, []
    for months in sorted(options.months):
        case = make("soil", options.seed, months=months)
        runs[months] = Summary(f"{months} months", case, [draw_apart("soil", options.seed, months=months)])
        print(runs[months].line(), flush=True)
    if not all(run.scores for run in runs.values()):
        return 1

    first = next(iter(runs.values()))
    for months, run in runs.items():
        readings = run.case.problem.data[0].file["u"].size
        ratios = f"{run.seconds / first.seconds:.1f}x", f"{run.megabytes / first.megabytes:.1f}x"
        rows.append([str(months), f"{readings:,}", run.scores[0].shown, run.cost, *ratios])
    print()
    print(markdown(["Months", "Readings", "Error of kappa", "Cost", "Time ratio", "Memory ratio"], rows))
    linear = all(
        runs[long].seconds / runs[short].seconds <= TIME_SLACK * long / short
        and runs[long].megabytes / runs[short].megabytes <= long / short
        for short, long in pairwise(runs)
    )
    print(f"\nTime and memory grow {'at most linearly' if linear else 'FASTER than the length'}.")
    return 0 if linear and all(run.passed for run in runs.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
