"""A network with a large average, and a decoder with two of SNPE's traps."""

import numpy as np
import pytest

from tests.networks import node, normal, save_network, saved


def make():
    pytest.importorskip("onnxruntime")
    save_network("net.onnx")
    nodes = [
        node("ConvTranspose", ["x", "w"], ["long"], "up", strides=[2], pads=[1, 1], output_padding=[1]),
        node("Expand", ["long", "shape"], ["y"], "repeat"),
    ]
    saved("decoder.onnx", nodes, {"x": [1, 1, 8]}, ["y"], {"w": normal(1, 1, 3), "shape": np.int64([1, 4, 1])})
