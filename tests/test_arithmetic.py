"""The kernels' shortcuts, on the values that come nearest to breaking them."""

import itertools

import numpy as np
import pytest

import tensorio as tio
from tensorio import Encoding

from . import reference
from .strategies import INTEGERS, ROUNDINGS
from .test_encoding import flat


def hardest_quotients(divisors):
    """The 24-bit X and Y for which X / Y lies nearest to a midpoint M between floats: Y * M - X * 2^k is tiny."""
    twos = divisors & -divisors
    odd = inverse = divisors // twos
    for _ in range(4):  # Newton's iteration, modulo 2^25
        inverse = inverse * (2 - odd * inverse % 2**25) % 2**25
    for k, gap, turn in itertools.product((24, 25), range(-8, 9), range(16)):
        possible = (gap % twos == 0) & (turn < twos * 2 ** (25 - k)) & (gap != 0)
        y, modulus = divisors[possible], 2**k // twos[possible]
        midpoint = gap // twos[possible] * inverse[possible] % modulus + turn * modulus
        x = (y * midpoint - gap) >> k
        kept = (midpoint % 2 == 1) & (midpoint >= 2**24) & (x >= 2**23) & (x < 2**24)
        yield x[kept], y[kept]


def test_division_without_a_divide_is_exact_where_it_is_hardest(isa, divisors=None):
    divisors = np.arange(2**23 + 1, 2**24, 1021) if divisors is None else divisors
    x, y = (np.float32(np.concatenate(column)) for column in zip(*hardest_quotients(divisors), strict=True))
    quotients = np.int32(x / y * 2**24)
    assert (np.int32(x * (1 / y) * 2**24) != quotients).mean() > 0.3
    assert np.array_equal(flat(len(x), "int32", Encoding(step=y, gain=2**24, axis=0)).pack(x), quotients)


def hardest_beside_a_tie(divisors):
    """Those of the hardest quotients that lie beside a half, once scaled to between 2^15 and 2^16."""
    x, y = (np.concatenate(column) for column in zip(*hardest_quotients(divisors), strict=True))
    x = x * np.where(x < y, 2**16, 2**15)
    beside = abs(x / y % 1 - 0.5) < 2**-8
    return np.float32(x[beside]), np.float32(y[beside])


def two_products(x, y):
    reciprocal = 1 / y
    return np.float32(np.longdouble(x) * reciprocal + x * np.float32(1 / np.longdouble(y) - reciprocal))


@pytest.mark.parametrize("rounding", ROUNDINGS[:2])
def test_two_products_stand_in_for_a_division_only_where_the_codes_agree(isa, rounding):
    x, y = hardest_beside_a_tie(np.add.outer(np.arange(2**23, 2**24, 256), [1, 2, 3, 129, 255]).ravel())
    fails = two_products(x, y) != x / y
    assert (np.rint(two_products(x, y)) != np.rint(x / y)).sum() > 50
    safe = np.flatnonzero(~np.isin(y, y[fails]))
    for chosen in [safe, *([safe[0], one] for one in np.flatnonzero(fails))]:
        encoding = Encoding.affine(y[chosen], axis=0, rounding=rounding)
        spec = flat((len(chosen), 128), "uint16", encoding)  # many entries are split only if each has a row to serve
        codes = spec.pack(np.repeat(x[chosen, None], 128, axis=1)).reshape(spec.shape)
        assert (codes == reference.encode(flat(len(chosen), "uint16", encoding), x[chosen])[:, None]).all()


@pytest.mark.parametrize("rounding", ROUNDINGS)
@pytest.mark.parametrize("dtype", INTEGERS)
def test_one_value_that_overflows_a_lane_is_noticed(isa, dtype, rounding):
    limits = np.iinfo(dtype)
    edges = np.float32([2**15, 2**29, 2**30 - 64, 2**30, 2**31 - 128, 2**31, 2**32, 1e30, np.inf])
    for zero_point, bias in itertools.product({0, max(limits.min, -(2**29)), min(limits.max, 2**29)}, (0, 1)):
        spec = flat(119, dtype, Encoding(bias=bias, zero_point=zero_point, rounding=rounding))
        for place, value in itertools.product((0, 70, 100, 118), [*edges, *-edges, np.nan]):
            x = np.ones(119, np.float32)
            x[place] = value
            if np.isnan(value):
                with pytest.raises(tio.TensorIOError, match=f"NaN.*{place}"):
                    spec.pack(x)
            else:
                assert np.array_equal(spec.pack(x), reference.pack(spec, x))


@pytest.mark.parametrize("rounding", ROUNDINGS)
@pytest.mark.parametrize("zero_point", [0, 100, -100])
def test_an_overflow_is_clipping_too(isa, zero_point, rounding):
    spec = flat(119, "int8", Encoding.affine(0.3, zero_point, rounding=rounding))
    narrowed = spec.replace(encoding=spec.encoding.replace(code_range=(-127, 127)))
    for sign, steps in itertools.product((1, -1), (280, 2**22, 2**31 - 128, 2**31, np.inf)):
        x = np.float32([0] * 118 + [sign * steps * 0.3])
        assert np.array_equal(narrowed.pack(x), reference.pack(narrowed, x))
        with pytest.raises(tio.TensorIOError, match="118"):
            spec.pack(x, clip="raise")


@pytest.mark.parametrize("order", ["CW", "WC"])
def test_an_overflow_is_noticed_in_any_tile(isa, order):
    spec = tio.TensorSpec(tio.Layout((3, 250_000), "int8", axes="CW", order=order), Encoding.affine(0.3))
    for place in np.linspace(0, 249_999, 23, dtype=int):
        x = np.zeros(spec.shape, np.float32)
        x[1, place] = 1e12
        assert spec.view(spec.pack(x))[1, place] == 127
