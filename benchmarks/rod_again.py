"""Fit the rod's files in turn in one process. Prints the last fit's estimates and time as JSON."""

import json
import sys
import time

import pdefit

from .cases.rod import rod_problem


def main() -> None:
    for path in sys.argv[1:]:
        start = time.perf_counter()
        result = pdefit.fit(rod_problem(path))
        seconds = time.perf_counter() - start
    params = {name: estimate.value for name, estimate in result.params.items()}
    print(json.dumps({"params": params, "seconds": seconds}))


if __name__ == "__main__":
    main()
