"""pdefit's network, asked for the accuracy as its tolerance, to its own end with intervals and a verdict."""

import json
import sys

import numpy as np

from pdefit import Problem, fit

from .trial import Trial

trial = Trial()
with np.load(sys.argv[2]) as stored:
    stated = json.loads(str(stored["problem"]))
data = dict(zip(trial.statement.domain, trial.points.T, strict=True)) | {"u": trial.readings}
wanted, trial.wanted = trial.wanted, 0.0  # so that the truth does not end the process
result = fit(Problem(**stated | {"data": data}), solver="network", tolerance=wanted)
if not result.valid:
    sys.exit("The fit is not valid.")
constants = [estimate.value for estimate in result.params.values()]
trial.judge(constants or result.functions["k"](x=trial.along))
