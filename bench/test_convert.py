"""pack and unpack beside their peers."""

import time

import numpy as np
import pytest

CONTENDERS = ["tensorio", "tensorio_kept", "numpy", "numba", "numba_fixed", "onnxruntime", "onednn", "floor"]


@pytest.fixture(scope="module")
def memory(case):
    return case.memory()


def best_time(call):
    times = []
    for _ in range(7):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def check(contender, case, found, expected):
    if contender.startswith("tensorio"):
        assert found.tobytes() == expected.tobytes()
    elif contender != "floor":  # a reciprocal or a fused product may move a code by one, or a float by its last bit
        np.testing.assert_allclose(
            found.astype(float), expected, rtol=3e-7, atol=int(case.packs and found.dtype.kind != "f")
        )


@pytest.mark.parametrize("contender", CONTENDERS)
def test_convert(race, case, memory, contender, threads):
    source, target, expected = memory
    peer = race.enter(case.name, contender, f"bench.peers.with_{contender}", case.group, case.headline)
    ways = list(peer.ways(case, source, target, threads))
    if not ways:
        pytest.skip(f"{contender} cannot express this case")
    way = min(ways, key=best_time)
    target[...] = 0
    way()
    check(contender, case, target, expected)
    race.time(way)
