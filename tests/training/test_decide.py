"""The network's decisions, from a table."""

from dataclasses import replace

import numpy as np
import pytest

from pdefit._records import Status
from pdefit._training.decide import ErrorEstimate, Limits, Stop, Train, decide, retry

USUAL = ErrorEstimate(
    excess=50.0,
    excess_in_noise=5.0,
    usable=False,
    truncation=0.0,
    data_rms=0.02,
    pde_rms=1e-3,
    fresh_rms=1e-3,
    gross=False,
    suspect=False,
    work=0.0,
    weights=100,
    extensions=0,
    values=np.ones(1),
    error=np.ones(1),
    relative=0.01,
    unweighted_rms=0.02,
)
LIMITS = Limits(allowance=100.0)
MET = {"excess": 0.5, "excess_in_noise": 0.5, "usable": True}


def history(*changes):
    """Each stage takes one unit of work."""
    return [replace(USUAL, **{"work": n + 1.0} | own) for n, own in enumerate(changes)]


DECISIONS = {
    "one stage proves nothing": ([MET], LIMITS, Train(1)),
    "the tolerance is met": ([{}, MET], LIMITS, Stop(Status.CONVERGED)),
    "a part of a standard error will do": ([{}, {"excess_in_noise": 0.5}], LIMITS, Stop(Status.CONVERGED)),
    "but not while the misfit falls": ([{"data_rms": 0.1}, {"excess_in_noise": 0.5}], LIMITS, Train(1)),
    "met only at the collocation points": ([{}, MET | {"fresh_rms": 0.01}], LIMITS, Train(1, resample=True)),
    "a far edge moves out": ([{}, MET | {"truncation": np.inf}], LIMITS, Train(2, extend=True)),
    "and is then judged anew": ([{}, {}, MET | {"extensions": 1}], LIMITS, Train(1)),
    "until it may not": (
        [{"extensions": 4}, MET | {"truncation": 9.0, "extensions": 4, "usable": False}],
        LIMITS,
        Stop(Status.FAR_EDGE),
    ),
    "stages grow longer": ([{}] * 4, LIMITS, Train(3)),
    "a stall refines": ([{}] * 5, LIMITS, Train(4, refine=True)),
    "progress does not": ([{}] * 4 + [{"fresh_rms": 1e-4}], LIMITS, Train(4)),
    "nor a stall near the end": ([{}] * 5, Limits(7.0), Train(4)),
    "nor a stall near the tolerance": ([{"excess": 2.0}] * 5, LIMITS, Train(4)),
    "after a leap, a short stage may confirm": ([{}] * 4 + [{"data_rms": 1e-5}], LIMITS, Train(1)),
    "out of work": ([{}, {}], Limits(2.5), Stop(Status.OUT_OF_WORK)),
    "out of work, but usable": ([{}, {"usable": True}], Limits(2.5), Stop(Status.ACCEPTABLE)),
    "usable, and no longer gaining": ([{"usable": True}] * 6, Limits(20.0), Stop(Status.ACCEPTABLE)),
    "a level misfit is stuck": ([{"gross": True}] * 3, LIMITS, Stop(Status.STUCK)),
    "except in the last attempt": ([{"gross": True}] * 3, Limits(100.0, may_restart=False), Train(2)),
    "a brief fit that misses hands over": ([{"gross": True}], Limits(1.0, brief=True), Stop(Status.STUCK)),
    "the stages asked for": ([{}] * 3, Limits(100.0, stages=2), Stop(Status.STAGE_LIMIT)),
}


@pytest.mark.parametrize("name", DECISIONS)
def test_decide(name):
    changes, limits, expected = DECISIONS[name]
    assert decide(history(*changes), limits) == expected


SUSPECT = {"suspect": True}
RETRIES = {
    "a sound fit is the last": ([({}, Status.CONVERGED)], None),
    "a stuck one gets all that is left": ([({}, Status.STUCK)], 99.0),
    "a suspect one gets a second opinion": ([(SUSPECT, Status.CONVERGED)], pytest.approx(6.6)),
    "two that agree are believed": ([(SUSPECT, Status.CONVERGED)] * 2, None),
    "too little is left": ([({"work": 60.0}, Status.OUT_OF_WORK)], None),
    "three is the most": ([({}, Status.STUCK)] * 3, None),
}


@pytest.mark.parametrize("name", RETRIES)
def test_retry(name):
    endings, expected = RETRIES[name]
    assert retry([(*history(changes), status) for changes, status in endings], 100.0) == expected
