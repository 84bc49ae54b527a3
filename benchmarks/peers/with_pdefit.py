"""pdefit with its defaults. Unlike the peers it is not stopped early, and its time includes its intervals."""

import json
import sys

import numpy as np

from pdefit import Problem, fit

from .trial import Trial

trial = Trial()
with np.load(sys.argv[2]) as stored:
    stated = json.loads(str(stored["problem"]))
data = dict(zip(trial.statement.domain, trial.points.T, strict=True)) | {"u": trial.readings}
result = fit(Problem(**stated | {"data": data}))
if not result.valid:
    sys.exit("The fit is not valid.")
constants = [estimate.value for estimate in result.params.values()]
trial.judge(constants or result.functions["k"](x=trial.along))
