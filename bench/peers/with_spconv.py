"""spconv's CPU voxeliser, kept between calls, and NumPy in place for the features and the codes."""

import numpy as np
from cumm import tensorview
from spconv.utils import Point2VoxelCPU3d


def grouper(pillars):
    voxeliser = Point2VoxelCPU3d(
        list(pillars.voxel_size), list(pillars.point_range), 4, pillars.max_pillars, pillars.max_points
    )
    return lambda cloud: [tensor.numpy_view() for tensor in voxeliser.point_to_voxel(tensorview.from_numpy(cloud))]


def whole_step(pillars, scale, out):
    """A call that writes OpenPCDet's ten features to `out`, a view shaped (pillar, point, feature)."""
    group, scratch = grouper(pillars), np.empty(out.shape, np.float32)
    size, low = np.float32(pillars.voxel_size), np.float32(pillars.point_range[:3])

    def step(cloud):
        voxels, cells, counts = group(cloud)
        features, xyz = scratch[: len(counts)], voxels[..., :3]
        features[..., :4] = voxels
        np.subtract(xyz, (xyz.sum(axis=1) / np.float32(counts)[:, None])[:, None], out=features[..., 4:7])
        np.subtract(xyz, (np.float32(cells[:, ::-1]) * size + (size / 2 + low))[:, None], out=features[..., 7:])
        features *= ((np.arange(pillars.max_points) < counts[:, None]) * np.float32(1 / scale))[..., None]
        np.rint(features, out=features).clip(-32768, 32767, out=features)
        np.copyto(out[: len(counts)], features, casting="unsafe")
        out[len(counts) :] = 0

    return step
