"""What is timed. A case is described by axis orders and pads, which every peer can express."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

import tensorio as tio
from tests import reference

PADDED = {"W": (1, 0), "H": (1, 1)}


def aligned_zeros(shape, dtype):
    """Zeros that start on a cache line, so that no contender is lucky or unlucky with its memory."""
    nbytes = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(nbytes + 64, np.uint8)
    memory[:] = 0
    return memory[-memory.ctypes.data % 64 :][:nbytes].view(dtype).reshape(shape)


@dataclass
class Case:
    direction: str  # "pack" or "unpack"
    group: str
    shape: tuple[int, ...]  # of the dense float array
    axes: str  # of the float array
    order: str  # of the buffer
    dtype: str = "int8"
    pads: dict[str, tuple[int, int]] = field(default_factory=dict)
    scale_axis: str | None = "C"
    block: int = 0  # along C
    zero_point: int = 0
    tidl: bool = False  # the same scale and zero point, as TIDL would give them
    headline: bool = False  # counts towards the geometric mean

    @property
    def name(self):
        pads = " padded" * any(map(any, self.pads.values()))
        buffer = f"{self.order}{f'{self.block}c' if self.block else ''}{pads} {self.dtype}{', TIDL' * self.tidl}"
        return (
            f"{self.direction} {'x'.join(map(str, self.shape))} {self.axes} {'to' if self.packs else 'from'} {buffer}"
        )

    @property
    def packs(self):
        return self.direction == "pack"

    @property
    def lengths(self):
        return dict(zip(self.axes, self.shape, strict=True))

    @property
    def split(self):
        """The float array's lengths by letter, with a blocked C split into blocks (C) and lanes (c)."""
        lengths = {}
        for letter, length in self.lengths.items():
            lengths |= (
                {"C": length // self.block, "c": self.block} if self.block and letter == "C" else {letter: length}
            )
        return lengths

    @property
    def buffer_order(self):
        return self.order + "c" * bool(self.block)

    @property
    def buffer_shape(self):
        return tuple(self.split[letter] + sum(self.pads.get(letter, ())) for letter in self.buffer_order)

    def view(self, buffer):
        """The buffer's elements, shaped as `split`."""
        starts = {letter: self.pads.get(letter, (0, 0))[0] for letter in self.buffer_order}
        inner = buffer.reshape(self.buffer_shape)[
            tuple(slice(at, at + self.split[letter]) for letter, at in starts.items())
        ]
        return inner.transpose([self.buffer_order.index(letter) for letter in self.split])

    @cached_property
    def scales(self):
        """float32, shaped to broadcast over `split`."""
        shape = [n if letter.upper() == self.scale_axis else 1 for letter, n in self.split.items()]
        if self.dtype == "float16":
            return np.ones(shape, np.float32)
        return np.float32(np.random.default_rng(1).uniform(6, 12, shape) / 256 ** min(np.dtype(self.dtype).itemsize, 2))

    @cached_property
    def spec(self):
        buffer = np.empty(self.buffer_shape, self.dtype)
        view = self.view(buffer)
        layout = tio.Layout(
            self.shape,
            self.dtype,
            axes=self.axes,
            strides=[stride for letter, stride in zip(self.split, view.strides, strict=True) if letter != "c"],
            offset=view.ctypes.data - buffer.ctypes.data,
            nbytes=buffer.nbytes,
            block=("C", self.block) if self.block else None,
        )
        return tio.TensorSpec(layout, self.encoding)

    @property
    def encoding(self):
        scales, axis, gain = self.scales.ravel(), self.scale_axis, 1.75
        if not self.tidl:
            return tio.Encoding.affine(scales, self.zero_point, axis=axis)
        if self.packs:
            return tio.Encoding.tidl(
                in_scale=scales * gain, in_mean=self.zero_point / gain, tensor_scale=gain, axis=axis
            )
        return tio.Encoding.tidl(tensor_scale=1 / scales, zero_point=self.zero_point, axis=axis)

    def memory(self):
        """The source, a zeroed destination, and what the destination must become."""
        x = aligned_zeros(self.shape, np.float32)
        buffer = aligned_zeros((math.prod(self.buffer_shape),), self.dtype)
        np.random.default_rng(0).standard_normal(out=x, dtype=np.float32)
        codes = reference.encode(self.spec, x)
        self.view(buffer)[...] = codes.reshape(*self.split.values())
        if self.packs:
            return x, aligned_zeros(buffer.shape, self.dtype), buffer
        x[...] = 0
        return buffer, x, reference.decode(self.spec, codes)


CASES = [
    Case("pack", "tiny", (1008,), "W", "W", scale_axis=None),
    Case("pack", "planes", (3, 224, 224), "CHW", "CHW", pads=PADDED, headline=True),
    Case("pack", "planes", (10, 32, 10000), "CHW", "CHW", pads=PADDED, headline=True),
    Case("pack", "planes", (64, 496, 432), "CHW", "CHW", pads=PADDED, headline=True),
    Case("pack", "points", (64, 2048, 4), "HWC", "CHW", "int16", PADDED, headline=True),
    Case("pack", "reorder", (512, 512, 3), "HWC", "CHW", pads=PADDED, headline=True),
    Case("pack", "reorder", (248, 216, 64), "HWC", "CHW", pads=PADDED, headline=True),
    Case("pack", "reorder", (64, 248, 216), "CHW", "CHW", block=16, headline=True),
    Case("unpack", "tiny", (1008,), "W", "W", scale_axis=None),
    Case("unpack", "planes", (3, 224, 224), "CHW", "CHW", pads=PADDED, headline=True),
    Case("unpack", "planes", (64, 496, 432), "CHW", "CHW", pads=PADDED, headline=True),
    Case("unpack", "reorder", (64, 248, 216), "CHW", "CHW", block=16, headline=True),
    Case("pack", "planes", (10, 32, 10000), "CHW", "CHW", "int16", PADDED),
    Case("unpack", "planes", (10, 32, 10000), "CHW", "CHW", "int16", PADDED),
    Case("pack", "planes", (16, 200, 176), "CHW", "CHW", "float16", PADDED, None),
    Case("unpack", "planes", (16, 200, 176), "CHW", "CHW", "float16", PADDED, None),
    Case("pack", "reorder", (3, 640, 640), "CHW", "HWC", "uint8", scale_axis=None, zero_point=128),
    Case("unpack", "reorder", (84, 80, 80), "CHW", "HWC", "uint8", scale_axis=None, zero_point=117),
    Case("unpack", "reorder", (248, 216, 64), "HWC", "CHW", pads=PADDED),
    Case("pack", "reorder", (32, 32, 1024), "HWC", "CHW", block=16),
    Case("pack", "planes", (32, 127, 101), "CHW", "CHW", pads=PADDED),
    Case("pack", "planes", (256, 37, 19), "CHW", "CHW", pads=PADDED),
    Case("unpack", "planes", (256, 37, 19), "CHW", "CHW", pads=PADDED),
    Case("pack", "points", (64, 2048, 3), "HWC", "CHW", "int16", PADDED),
    Case("pack", "points", (32, 1084, 5), "HWC", "CHW", "int16", PADDED),
    Case("pack", "points", (64, 2048, 3), "HWC", "HWC", "int16", PADDED),
    Case("pack", "points", (64, 2048, 4), "HWC", "HWC", "int16", PADDED),
    Case("pack", "points", (32, 1084, 5), "HWC", "HWC", "int16", PADDED),
    Case("pack", "planes", (3, 384, 384), "CHW", "CHW", "uint8", PADDED, zero_point=124, tidl=True),
    Case("pack", "points", (64, 1800, 4), "HWC", "CHW", "int16", PADDED, zero_point=-900, tidl=True),
    Case("unpack", "planes", (18, 124, 108), "CHW", "CHW", "int16", PADDED, None, tidl=True),
    Case("pack", "large", (992, 432, 64), "HWC", "CHW", pads=PADDED),
    Case("pack", "large", (64, 992, 432), "CHW", "CHW", block=16),
    Case("unpack", "large", (64, 992, 432), "CHW", "HWC"),
]


def drawn_cases(count, seed):
    """Shapes, orders, pads and types that nobody tuned for."""
    rng = np.random.default_rng(seed)
    cases = []
    while len(cases) < count:
        axes = "".join(rng.permutation(list("CWHND"[: rng.integers(2, 6)])))
        shape = [int(2 ** rng.uniform(1, rng.choice([3, 7, 11]))) for _ in axes]
        block = int(rng.choice([0, 0, 0, 0, 0, 0, 4, 8, 16, 32]))
        if block:
            shape[axes.index("C")] = -(-shape[axes.index("C")] // block) * block
        if not 10_000 <= math.prod(shape) <= 3_000_000:
            continue
        dtype = str(rng.choice(["int8", "uint8", "int16", "uint16", "int8", "int16", "float16", "int32"]))
        order = axes if rng.random() < 0.4 else "".join(rng.permutation(list(axes)))
        pads = {letter: tuple(rng.integers(0, 3, 2).tolist()) for letter in axes if rng.random() < 0.4}
        scale_axis = None if dtype == "float16" or rng.random() < 0.4 else "C"
        direction = str(rng.choice(["pack", "unpack"]))
        cases.append(
            Case(direction, "drawn", tuple(shape), axes, order, dtype, pads, scale_axis, block, 100 * (dtype[0] == "u"))
        )
    return cases
