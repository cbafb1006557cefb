"""Threads, worker processes and what a call allocates."""

import multiprocessing
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tensorio as tio

from . import reference

SPEC = tio.tidl.spec(
    width=700, height=600, channels=8, dtype="int16", pad_left=1, in_scale=np.linspace(0.001, 0.002, 8)
)


def sample(seed):
    return np.random.default_rng(seed).standard_normal(SPEC.shape, np.float32)


def test_eight_threads_share_one_spec():
    inputs = [sample(seed) for seed in range(8)]
    expected = [reference.pack(SPEC, x) for x in inputs]
    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(lambda i: np.array_equal(SPEC.pack(inputs[i % 8]), expected[i % 8]), range(64)))


def test_nan_in_any_thread_s_share_is_found():
    x = sample(0)
    x[0, 7, 599, 699] = np.nan
    with pytest.raises(tio.TensorIOError, match=r"index \(0, 7, 599, 699\)"):
        SPEC.pack(x, threads=4)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods()[:2])
def test_a_worker_process_unpickles_a_spec_and_starts_its_own_threads(method):
    x = sample(1)
    SPEC.pack(x, threads=2)
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert np.array_equal(pool.apply_async(SPEC.pack, (x,), {"threads": 2}).get(60), reference.pack(SPEC, x))


@pytest.mark.parametrize(
    "make", [lambda x: x.astype("f8"), lambda x: x.astype("f2"), np.asfortranarray, lambda x: x[..., ::-1]]
)
def test_with_out_nothing_grows_with_the_tensor(make):
    x, buffer, back = make(sample(2)), np.empty(SPEC.nbytes, np.uint8), np.asfortranarray(sample(3))
    tracemalloc.start()
    SPEC.unpack(SPEC.pack(x, buffer, threads=1), back, threads=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50_000


def test_importing_loads_no_other_library():
    script = """if True:
        import sys, numpy
        before = set(sys.modules)
        import tensorio
        new = {name.split(".")[0] for name in set(sys.modules) - before}
        print(*sorted(new - sys.stdlib_module_names - {"numpy"}))"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == [
        "_cffi_backend",
        "_tensorio",
        "tensorio",
    ]
