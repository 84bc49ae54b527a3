"""A fit over several devices or processes gives the answer of one. As a script, this is each process."""

import json
import os
import socket
import subprocess
import sys
from itertools import islice

import jax
import numpy as np
import pytest

import pdefit
from pdefit._forward import Observations
from pdefit._network import numerics, space
from pdefit._optimize import Host, Recomputed, levenberg_marquardt
from pdefit._optimize.compiled import CompiledHost, Mesh, float64_on_cpu
from pdefit._policy import POLICY
from pdefit._readings.experiments import read
from pdefit._training.finish import starting_state
from pdefit._training.rows import collocation, data_rows, objective_of, physics_rows, pooled
from tests.console import ROOT
from tests.fitting import KAPPA, assert_recovers, rod, rod_problem, rod_readings


def problem(devices):
    settings = {"devices": devices, "windows": 2, "layers": [10, 10, 10]}
    return rod_problem(data=rod_readings(noise=0.01), settings=settings)


def first_steps(devices):
    """Few enough that rounding errors have not yet grown, and the first block's Jacobian."""
    own = problem(devices)
    rng = np.random.default_rng(0)
    with numerics.engine_numerics(own.settings), float64_on_cpu():
        state = starting_state(Observations(read(own).runs), own.settings)
        physics = collocation(state, pooled(physics_rows(state, rng), state.point), rng)
        objective = objective_of(state, data_rows(state), physics, 0.1)
        *_, last = islice(levenberg_marquardt(objective, state.point, 1e-2), 3)
        return last.point.flat, objective.blocks[0].linear(last.point).local[0]


def answer(devices):
    point, jacobian = first_steps(devices)
    result = pdefit.fit(problem(devices))
    return {
        "point": point.tolist(),
        "shards": len({str(where) for where in shards(next(iter(jacobian.batches)))}),
        "valid": result.valid,
        "kappa": result.params["kappa"].value,
        "stderr": result.params["kappa"].stderr,
        "middle": float(result.solution(x=0.5, t=2.0)),
    }


def shards(batch):
    return [()] if isinstance(batch, np.ndarray) else batch.sharding.devices_indices_map(batch.shape).values()


@pytest.fixture(scope="module")
def alone():
    return answer("cpu")


def launched(count, devices_each):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    environment = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(devices_each)}
    commands = [
        [sys.executable, "-m", __name__, f"127.0.0.1:{port}", str(count), str(n)] for n in range(count)
    ]
    processes = [
        subprocess.Popen(c, cwd=ROOT, env=environment, stdout=subprocess.PIPE, text=True) for c in commands
    ]
    try:
        outputs = [process.communicate(timeout=240)[0] for process in processes]
    finally:
        for process in processes:
            process.kill()
            process.communicate()
    assert [process.returncode for process in processes] == [0] * count
    return [json.loads(output.splitlines()[-1]) for output in outputs]


def assert_same(found, alone):
    assert found["point"] == pytest.approx(alone["point"], abs=1e-8)
    assert found["valid"]
    assert found["kappa"] == pytest.approx(alone["kappa"], abs=0.02 * alone["stderr"])
    assert found["stderr"] == pytest.approx(alone["stderr"], rel=0.01)
    assert found["kappa"] == pytest.approx(KAPPA, abs=3 * found["stderr"])
    assert found["middle"] == pytest.approx(rod(0.5, 2.0), rel=0.01)


def test_three_devices_share_the_rows(alone):
    (found,) = launched(1, 3)
    assert found["shards"] == 3
    assert_same(found, alone)


def test_two_processes_share_the_rows(alone):
    first, second = launched(2, 1)
    assert first == second
    assert first["shards"] == 2
    assert "cannot have 'max_seconds'" in first["refusal"]
    assert_same(first, alone)


@pytest.mark.parametrize("small", [Host(room=1e4), "mesh"])
def test_a_jacobian_too_large_to_keep_gives_the_same_steps(alone, monkeypatch, small):
    if small == "mesh":
        small = Mesh(jax.local_devices()[:1])
        vars(small)["room"] = 1e4
    monkeypatch.setattr(space, "chosen_devices", lambda *_: small)
    point, jacobian = first_steps("auto")
    assert isinstance(jacobian.batches, Recomputed)
    assert point == pytest.approx(alone["point"], abs=1e-8)


def test_a_fit_leaves_the_host_only_when_asked():
    asked = [("auto", False), ("auto", True), ("cpu", True), ("all", False)]
    kinds = [type(numerics.chosen_devices(*each)) for each in asked]
    assert kinds == [Host, CompiledHost, CompiledHost, Mesh]


@pytest.mark.parametrize("devices", ["auto", "all"])
def test_a_compiled_fit_with_a_sketch_of_a_large_network(monkeypatch, devices):
    monkeypatch.setitem(vars(POLICY), "compiling", 0.0)
    monkeypatch.setitem(vars(POLICY), "most_free", 250)
    assert_recovers(
        pdefit.fit(rod_problem(data=rod_readings(noise=1e-3)), devices=devices), 2e-3, kappa=KAPPA
    )


if __name__ == "__main__":
    address, count, rank = sys.argv[1], *map(int, sys.argv[2:])
    found = {}
    if count > 1:
        jax.distributed.initialize(
            address, count, rank, cluster_detection_method="deactivate", coordinator_bind_address=address
        )
        with pytest.raises(pdefit.InputError) as refusal:
            pdefit.fit(problem("all"), max_seconds=100)
        found["refusal"] = str(refusal.value)
    print(json.dumps(found | answer("all")))
