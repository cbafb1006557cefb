"""The Numba loop compiled for one shape: with every length and stride a constant, LLVM vectorises transposes too."""

from functools import partial

from . import with_numba

ways = partial(with_numba.ways, fixed=True)
