"""Pack a generated lidar scan for a TIDL network, and read it back."""

import numpy as np

import tensorio as tio

rng = np.random.default_rng(0)
angle, distance = rng.uniform(-np.pi, np.pi, 9000), rng.uniform(2, 70, 9000)
height, reflectance = rng.normal(-1, 0.5, 9000), rng.random(9000)
cloud = np.float32([distance * np.cos(angle), distance * np.sin(angle), height, reflectance]).T

spec = tio.tidl.spec(
    width=100, height=100, channels=4, dtype="int16", pad_left=1, pad_top=1, in_scale=[0.0025, 0.0025, 0.0025, 0.00005]
)
buffer = tio.points.pack(spec, cloud)
back = tio.points.unpack(spec, buffer, fields=4, count=len(cloud))
dims = tio.openvx.tensor_dims(spec)

print(f"Packed {len(cloud)} points into {buffer.nbytes} bytes of {buffer.dtype} with the {tio.isa()} kernels.")
print(f"vxCreateTensor dims {dims}, tivxMapTensorPatch strides {tio.openvx.map_patch(dims, spec.dtype).strides}")
print(f"The first point {cloud[0]} comes back as {back[0]}")
print(tio.points.measure(spec, cloud))
