"""One fit of one case, here or in a fresh process. As a module it is that process."""

import json
import sys
import time
import traceback
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from . import processes
from .cases import Case, make


@dataclass(frozen=True)
class Draw:
    values: Sequence[Sequence[float]] = ()  # for each figure of the case; none after a crash
    valid: bool = False
    seconds: float = 0.0
    scoring_seconds: float = 0.0
    megabytes: float | None = None
    steps: int = 0
    network: str = ""
    failed_checks: Sequence[str] = ()
    crash: str = ""


def draw(case: Case) -> Draw:
    start = time.perf_counter()
    try:
        result = case.run()
        end = time.perf_counter()
        values = case.measure(result)
    except Exception as error:
        # One broken case must not cost the rest of a long run.
        place = traceback.extract_tb(error.__traceback__)[-1]
        crash = f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}: {str(error)[:200]}"
        return Draw(seconds=time.perf_counter() - start, crash=" ".join(crash.split()))
    return Draw(
        values,
        bool(result.valid),
        end - start,
        time.perf_counter() - end,
        steps=int(result.details.get("steps", 0)),
        network=str(result.details.get("network", "")),
        failed_checks=[check.name for check in result.checks if not check.passed],
    )


def draw_apart(name: str, seed: int, data: Path | None = None, **options: Any) -> Draw:
    """The time is the whole process's, with imports and making the data, less only the scoring."""
    request = {"name": name, "seed": seed, "data": data and str(data.resolve()), **options}
    try:
        finished = processes.run_module("draws", json.dumps(request))
    except RuntimeError as error:
        return Draw(crash=" ".join(str(error).split()))
    found = Draw(**finished.answer)
    return replace(found, seconds=finished.seconds - found.scoring_seconds, megabytes=finished.megabytes)


if __name__ == "__main__":
    print(json.dumps(asdict(draw(make(**json.loads(sys.argv[1]))))))
