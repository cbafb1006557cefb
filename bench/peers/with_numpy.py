"""NumPy in place, with a scratch array kept between calls, multiplying by the reciprocal."""

import numpy as np


def ways(case, source, target, threads):
    floats = (source if case.packs else target).reshape(*case.split.values())
    codes = case.view(target if case.packs else source)
    zero_point = np.float32(case.zero_point)
    scales = case.scales if case.scales.size > 1 else case.scales.reshape(())
    reciprocals = 1 / scales
    if case.dtype == "float16":
        yield lambda: np.copyto(codes, floats) if case.packs else np.copyto(floats, codes)
        return
    low, high = np.float32(np.iinfo(case.dtype).min), np.float32(min(np.iinfo(case.dtype).max, 2**31 - 128))

    def pack(scratch):
        np.multiply(floats, reciprocals, out=scratch)
        if zero_point:
            np.add(scratch, zero_point, out=scratch)
        np.rint(scratch, out=scratch)
        scratch.clip(low, high, out=scratch)
        np.copyto(codes, scratch, casting="unsafe")

    def unpack_in_steps():
        np.copyto(floats, codes)
        if zero_point:
            np.subtract(floats, zero_point, out=floats)
        np.multiply(floats, scales, out=floats)

    if case.packs:
        for scratch in (np.empty_like(floats), np.empty_like(codes, np.float32)):
            yield lambda scratch=scratch: pack(scratch)
        return
    yield unpack_in_steps
    if not zero_point:
        yield lambda: np.multiply(codes, scales, out=floats, dtype=np.float32)
