"""Pillars beside spconv's CPU voxeliser and NumPy, and reading clouds beside each format's usual library."""

import numpy as np
import pytest

import tensorio as tio
from tests.conftest import real  # noqa: F401

RANGE, SIZE, POINTS, PILLARS = (0, -39.68, -3, 69.12, 39.68, 1), (0.16, 0.16, 4), 32, 16000
FRAMES = ["sweep", "shuffled sweep", "kitti_000008", "kitti_000000"]


def sweep():
    """120,000 points of a 64-beam lidar over flat ground with walls, ring after ring, in the middle of the grid."""
    rng = np.random.default_rng(0)
    elevation, azimuth = np.meshgrid(
        np.radians(np.linspace(2, -24.8, 64)), np.linspace(-np.pi, np.pi, 1875), indexing="ij"
    )
    ground = np.where(elevation < 0, 1.73 / np.tan(np.abs(elevation)), np.inf)
    distance = np.minimum(ground, np.repeat(rng.uniform(8, 50, 75), 25)) + rng.normal(0, 0.03, elevation.shape)
    xyz = 34 + distance * np.cos(azimuth), distance * np.sin(azimuth), distance * np.tan(elevation)
    return np.float32([*xyz, rng.random(distance.shape)]).reshape(4, -1).T.copy()


@pytest.fixture(params=FRAMES)
def frame(request):
    if "sweep" not in request.param:
        return request.param, tio.points.read(
            request.getfixturevalue("real") / f"clouds/{request.param}.bin", columns=4
        )
    return request.param, np.random.default_rng(0).permutation(sweep()) if "shuffled" in request.param else sweep()


@pytest.mark.parametrize("contender", ["tensorio", "spconv"])
def test_group(race, frame, contender):
    name, cloud = frame
    pillars = tio.points.Pillars(RANGE, SIZE, POINTS, PILLARS)
    peer = race.enter(f"group {name}", contender, f"bench.peers.with_{contender}", "grouping")
    ours = pillars.group(cloud)
    if contender == "tensorio":
        race.time(lambda: pillars.group(cloud))
        return
    group = peer.grouper(pillars)
    assert all(map(np.array_equal, group(cloud), (ours.voxels, ours.cells_zyx, ours.counts)))
    race.time(lambda: group(cloud))


@pytest.mark.parametrize("contender", ["tensorio", "spconv"])
@pytest.mark.parametrize("order", ["PTF", "FTP"])
def test_whole_step(race, frame, order, contender):
    name, cloud = frame
    pillars = tio.points.Pillars(RANGE, SIZE, POINTS, PILLARS, "openpcdet")
    shape = [{"P": PILLARS, "T": POINTS, "F": 10}[letter] for letter in order]
    spec = tio.TensorSpec(tio.Layout(shape, "int16", axes=order), tio.Encoding.affine(0.0025))
    peer = race.enter(f"{name} to {order} int16", contender, f"bench.peers.with_{contender}", "whole step")
    ours, out = pillars.pack(cloud, spec, order=order).buffer, np.ones(shape, np.int16)
    if contender == "tensorio":
        race.time(lambda: pillars.pack(cloud, spec, out, order=order))
        return
    step = peer.whole_step(pillars, 0.0025, out.transpose([order.index(letter) for letter in "PTF"]))
    step(cloud)
    assert np.abs(out.ravel() - ours).max() <= 1
    race.time(lambda: step(cloud))


@pytest.mark.parametrize("contender", ["tensorio", "library"])
@pytest.mark.parametrize(
    "name",
    [
        "kitti_000008.bin",
        "pcl_colored_binary.pcd",
        "pcl_mug_organised_compressed.pcd",
        "gicp_source_binary.ply",
        "laspy_simple.las",
    ],
)
def test_read(race, real, name, contender):  # noqa: F811
    path, columns = real / "clouds" / name, 4 if name.endswith(".bin") else None
    peer = race.enter(f"read {name}", contender, f"bench.peers.with_{contender}", "reading")
    if contender == "library":
        read = peer.READERS[path.suffix]
        assert np.array_equal(read(path)[:, :3], tio.points.read(path, columns=columns)[:, :3], equal_nan=True)
    race.time((lambda: read(path)) if contender == "library" else lambda: tio.points.read(path, columns=columns))
