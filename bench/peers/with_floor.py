"""No conversion: only reading the source's bytes and writing the destination's, in order, on one thread."""

import ctypes
import math
import subprocess
import tempfile
from pathlib import Path

with tempfile.TemporaryDirectory() as folder:
    library = f"{folder}/floor.so"
    subprocess.run(
        ["cc", "-O3", "-march=native", "-shared", "-fPIC", "-o", library, Path(__file__).with_name("floor.c")],
        check=True,
    )
    touch = ctypes.CDLL(library).touch


def ways(case, source, target, threads):
    arguments = []
    for array in (source, target):
        arguments += [ctypes.c_void_p(array.ctypes.data), ctypes.c_size_t(math.prod(case.shape) * array.itemsize)]
    for way in range(3):
        yield lambda way=way: touch(*arguments, way)
