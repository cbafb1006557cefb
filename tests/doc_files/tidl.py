from pathlib import Path

import numpy as np

from tests.tidl.descriptors import descriptor, tensor


def make_scans():
    """Three KITTI-like scans whose extremes are round numbers."""
    Path("scans").mkdir()
    low, high = [0, -40, -3, 0], [80, 40, 3, 1]
    for number in range(3):
        cloud = np.random.default_rng(number).uniform(low, high, (17000, 4))
        cloud[:2] = low, high
        np.float32(cloud).tofile(f"scans/{number:06}.bin")


def make():
    make_scans()
    points = tensor("points_original", 200, 100, 4, padL=1, padT=1, channelPitch=20404, elementType=3)
    scores = tensor("scores", 200, 100, 2, elementType=3, padCh=1)
    Path("artifacts").mkdir()
    Path("artifacts/lidar_io_1.bin").write_bytes(descriptor([points], [scores, tensor("boxes", 25, elementType=6)]))
    Path("import.txt").write_text("inDataNorm = 1\ninMean = 0 0 0 0\ninScale = 0.0025 0.0025 0.0025 0.00005\n")
    np.full(40000, 512, np.int16).tofile("scores.bin")
    boxes = np.float32([1, 40, 0, 20, 0, 0, 2, 0.75, 12.5, -3, -1, 1.6, 3.9, 1.5, 0.25, *[0] * 10])
    boxes.view(np.int32)[4] = 2
    boxes.tofile("boxes.bin")
