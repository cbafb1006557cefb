"""oneDNN's reorder, created once."""

import contextlib

import numpy as np

from tests import onednn


def ways(case, source, target, threads):
    if case.dtype not in onednn.TYPES:
        return
    onednn.dnnl.omp_set_num_threads(threads)
    floats, codes = (source, case.view(target)) if case.packs else (target, case.view(source))
    split = floats.reshape(codes.shape)
    mask = sum(1 << axis for axis, letter in enumerate(case.split) if letter.upper() == case.scale_axis)
    descriptions = [(onednn.strided(split), onednn.strided(codes), mask)]
    if case.block and case.axes == case.order == "CHW" and not case.pads:
        blocked = onednn.tagged((1, *case.shape), case.dtype, f"aBcd{case.block}b")
        descriptions.append((onednn.strided(floats[None]), blocked, 2 * bool(mask)))
    code_side = onednn.TARGET if case.packs else onednn.SOURCE
    scales = case.scales.ravel()
    for float_layout, code_layout, mask in descriptions:
        sides = [(floats, float_layout), (codes, code_layout)][:: 1 if case.packs else -1]
        for side in {code_side, onednn.SOURCE}:
            quantisation = [(onednn.SCALES, side, mask, scales if side == code_side else 1 / scales)] * (
                case.dtype != "float16"
            )
            quantisation += [(onednn.ZERO_POINTS, code_side, 0, np.int32([case.zero_point]))] * bool(case.zero_point)
            with contextlib.suppress(NotImplementedError):
                yield onednn.reorder(*sides[0], *sides[1], quantisation)
