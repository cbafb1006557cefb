"""A network, its input, and the traces of a 16-bit run whose average pool is off."""

from pathlib import Path

import numpy as np

from tests.networks import X, save_network, simulate, write_traces


def make():
    save_network("net.onnx")
    np.save("input.npy", X)
    write_traces(Path("traces"), simulate(16, {"pool": lambda values: values * 0.7}))
