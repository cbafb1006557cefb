"""Each cloud format's usual library, up to an array of points."""

import laspy
import numpy as np
import pypcd4
from trimesh.exchange.ply import load_ply


def read_ply(path):
    with path.open("rb") as file:
        return load_ply(file)["vertices"]


READERS = {
    ".bin": lambda path: np.fromfile(path, np.float32).reshape(-1, 4),
    ".pcd": lambda path: pypcd4.PointCloud.from_path(path).numpy(("x", "y", "z")),
    ".ply": read_ply,
    ".las": lambda path: laspy.read(path).xyz,
}
