"""Time the largest cases on the CPU and on a GPU of one machine, in one process."""

import argparse
import sys

import jax

from .cases import make
from .summary import markdown

CASES = ["heat-3d", "taylor-green", "plume"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=CASES, metavar="NAME")
    if jax.default_backend() != "gpu":
        sys.exit("JAX has no GPU here.")
    rows = []
    for name in parser.parse_args().names:
        case, seconds, met = make(name), [], True
        for devices in ("cpu", "all"):
            case.run(devices=devices)  # to compile its kernels
            result = case.run(devices=devices)
            seconds.append(result.seconds)
            met &= not case.misses(result)
        times = [f"{own:.1f} s" for own in seconds]
        rows.append([f"`{name}`", *times, f"{seconds[0] / seconds[1]:.1f}", "yes" if met else "**no**"])
    print(jax.devices()[0].device_kind)
    print(markdown(["Case", "CPU", "GPU", "Ratio", "Targets met"], rows))


if __name__ == "__main__":
    main()
