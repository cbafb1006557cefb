"""A real scan, which fills only part of its tensor, beside NumPy in place."""

import numpy as np
import pytest

import tensorio as tio
from tests.conftest import real  # noqa: F401

PLANES = {"width": 200, "channels": 4, "pad_left": 1, "pad_top": 1, "channel_pitch": 20404}
FORMS = {
    "padded int16 planes": {**PLANES, "dtype": "int16", "in_scale": [0.0025, 0.0025, 0.0025, 0.00005]},
    "interleaved uint8": {"width": 800, "dtype": "uint8", "in_mean": 128, "in_scale": 0.625},
}


def with_numpy(spec, cloud, out):
    """The arithmetic runs along whichever axis the buffer has innermost."""
    planar, codes, limits = spec.shape[1] > 1, spec.view(out)[0], np.iinfo(spec.dtype)
    reciprocal, mean = 1 / np.float32(spec.encoding.step), np.float32(spec.encoding.bias)
    scratch = np.empty(codes.shape, np.float32)
    slots = scratch.reshape(4, -1).T if planar else scratch.reshape(-1, 4)

    def pack():
        np.multiply(cloud.T, reciprocal[..., None], out=slots[: len(cloud)].T)
        slots[len(cloud) :] = 0
        if mean:
            np.add(scratch, mean, out=scratch)
        np.rint(scratch, out=scratch).clip(limits.min, limits.max, out=scratch)
        np.copyto(codes, scratch, casting="unsafe")

    return pack


@pytest.mark.parametrize("contender", ["tensorio", "numpy"])
@pytest.mark.parametrize("form", FORMS)
def test_scan(race, real, form, contender):  # noqa: F811
    cloud = tio.points.read(real / "clouds" / "kitti_000008.bin", columns=4)
    spec = tio.tidl.spec(height=100, **FORMS[form])
    race.enter(f"kitti_000008 to {form}", contender, contender, "real scan")
    ours, theirs = tio.points.pack(spec, cloud), np.zeros(spec.nbytes, np.uint8).view(spec.dtype)
    pack = with_numpy(spec, cloud, theirs)
    pack()
    assert np.abs(ours.astype(int) - theirs).max() <= 1
    race.time(pack if contender == "numpy" else lambda: tio.points.pack(spec, cloud, ours))
