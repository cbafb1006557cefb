"""A Numba loop with fastmath, in the source's or the destination's order. It reads its lengths at run time."""

import numba
import numpy as np


def ways(case, source, target, threads, fixed=False):
    if case.dtype == "float16":  # Numba has none on the CPU
        return
    numba.set_num_threads(threads)
    floats, buffer = (source, target) if case.packs else (target, source)
    codes = case.view(buffer)
    scales = np.broadcast_to(1 / case.scales if case.packs else case.scales, codes.shape)

    numbers = []

    def number(value):
        """A length or a stride in the loop's text."""
        if fixed or value in (0, 1):
            return value
        numbers.append(value)
        return f"numbers[{len(numbers) - 1}]"

    def element(name, array, start=0):
        strides = [number(stride // array.itemsize) for stride in array.strides]
        steps = (f"{letter} * {stride}" for letter, stride in zip(case.split, strides, strict=True))
        return f"{name}[np.uint64({start} + {' + '.join(steps)})]"

    x, scale = element("floats", floats.reshape(codes.shape)), element("scales", scales)
    code = element("codes", codes, (codes.ctypes.data - buffer.ctypes.data) // buffer.itemsize)
    low, high = np.iinfo(case.dtype).min, min(np.iinfo(case.dtype).max, 2**31 - 128)
    zero_point = f"np.float32({case.zero_point})"
    statement = (
        f"{code} = np.int32(min(max(np.rint({x} * scale) + {zero_point}, np.float32({low})), np.float32({high})))"
        if case.packs
        else f"{x} = (np.float32({code}) - {zero_point}) * scale"
    )
    arguments = floats.ravel(), buffer, np.ravel(1 / case.scales if case.packs else case.scales)
    for order in {"".join(case.split), case.buffer_order}:
        lines = [
            f"for {letter} in {'range' if depth else 'prange'}({number(case.split[letter])}):"
            for depth, letter in enumerate(order)
        ]
        # The scale is read outside every loop along which it is constant.
        known = max((order.index(letter) + 1 for letter in order if letter.upper() == case.scale_axis), default=0)
        text = f"def loop(floats, codes, scales, numbers):\n {' = '.join(order)} = 0\n"
        for depth, line in enumerate([*lines, statement]):
            text += f" {' ' * depth}scale = {scale}\n" * (depth == known) + f" {' ' * depth}{line}\n"
        scope = {"np": np, "prange": numba.prange if threads > 1 else range}
        exec(text, scope)
        loop = numba.njit(fastmath=True, parallel=threads > 1)(scope["loop"])
        every = (*arguments, tuple(numbers))
        yield lambda loop=loop, every=every: loop(*every)
