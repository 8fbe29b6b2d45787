"""The quicker ways that some sizes, strides and values take, against NumPy."""

import numpy as np
import pytest

import plait

rng = np.random.default_rng(0)
WIDTHS = ["uint8", "int16", "float32", "float64", "complex128"]


def same(got, wanted):
    np.testing.assert_array_equal(np.asarray(got), wanted, strict=True)


def numbers(dtype, *shape):
    return rng.integers(0, 100, shape).astype(dtype)


@pytest.mark.parametrize("dtype", WIDTHS)
def test_copies_that_reverse_interleave_and_transpose(dtype):
    for rows in (1, 2, 3, 4, 7, 37, 131):
        for columns in (1, 2, 3, 4, 9, 70):
            x = numbers(dtype, rows, columns)
            for view in (x.T, x[:, ::-1], x[::-1, ::-1].T, x[::2], x[:, 1:]):
                same(plait.copy(view), view)
            same(plait.repeat(x, 2, 1), np.repeat(x, 2, 1))
    wide = numbers(dtype, 70, 1100)
    for view in (wide[:, 3:4], wide[:, 5:21], wide[::-1, :31]):
        same(plait.copy(view), view)


@pytest.mark.parametrize("mode", ["reflect", "edge", "wrap"])
@pytest.mark.parametrize("dtype", ["uint8", "float32", "complex128"])
def test_pads_of_many_rows_and_of_a_long_axis(mode, dtype):
    for shape, widths in [
        ((3, 21, 90), [(1, 0), (5, 30), (2, 19)]),
        ((40, 7), [(3, 3), (0, 0)]),
        ((2, 5000), [(0, 0), (33, 2)]),
        ((2, 5000), [(0, 0), (0, 2000)]),
        ((5000, 2), [(0, 7), (0, 0)]),
    ]:
        x = numbers(dtype, *shape)
        same(plait.pad(x, widths, mode), np.pad(x, widths, mode))


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int32", "int64"])
def test_distinct_integers_that_lie_close_together(dtype):
    limits = np.iinfo(dtype)
    for low in (limits.min, 0, limits.max - 120):
        x = (low + rng.integers(0, 41, (70, 90)) * 3).astype(dtype)
        for name in ("unique_all", "unique_counts", "unique_inverse"):
            for got, wanted in zip(getattr(plait, name)(x), getattr(np, name)(x), strict=True):
                same(got, wanted)


def test_repeats_by_few_and_by_many_counts():
    for counts in ([0, 0, 0], [2, 0, 1], [1, 2000, 0], rng.integers(0, 3, 1500)):
        x = numbers("float32", len(counts))
        same(plait.repeat(x, np.array(counts)), np.repeat(x, counts))
    with pytest.raises(plait.Error, match="negative"):
        plait.repeat(np.ones(2), np.array([3, -1]))


def test_rows_of_a_scatter_keep_their_order():
    x, updates = rng.standard_normal((2, 64, 900)).astype("f4")
    columns = rng.integers(-900, 900, x.shape)
    rising = np.arange(64)[:, None]
    wanted = x.copy()
    np.add.at(wanted, (rising, columns), updates)
    same(plait.scatter_add(x, 1, columns, updates), wanted)
    # Rows that repeat, or that meet by counting from the end, may not be shared among threads.
    for rows in (rising, rising // 40, 2 * rising - 64):
        got, wanted = plait.copy(x), x.copy()
        got[rows, columns] = wanted[rows, columns] = updates
        same(got, wanted)


def test_casts_among_narrow_integers():
    types = ["bool", "int8", "uint8", "int16", "uint16"]
    for source in types:
        x = np.arange(-300, 70_000, 4).astype(source)
        for target in types:
            same(plait.astype(x, target), x.astype(target))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(("dtype", "infinity"), [("float16", 0x7C00), ("bfloat16", 0x7F80)])
def test_doubles_round_once_to_sixteen_bits(dtype, infinity):
    bits = np.arange(infinity + 1, dtype="u2")
    held = bits.view("f2") if dtype == "float16" else (bits.astype("u4") << 16).view("f4")
    low, high = held[:-1].astype("f8"), held[1:].astype("f8")
    ties = low + np.append(np.diff(low), low[-1] - low[-2]) / 2
    far = np.array([1e-320, 1e-60, 1e60, np.inf, np.nan])
    for x, wanted in [
        (np.nextafter(ties, 0), low),
        (np.nextafter(ties, np.inf), high),
        (ties, np.where(bits[:-1] % 2 == 0, low, high)),
        (far, np.array([0, 0, np.inf, np.inf, np.nan])),
    ]:
        for sign in (1, -1):
            same(plait.astype(sign * x, dtype).astype("float64"), sign * wanted)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_products_and_conjugates(dtype):
    for shape in [(1, 1), (5, 63), (3, 64), (70, 203)]:
        z = np.exp(1j * rng.uniform(0, 7, shape) + rng.uniform(-0.1, 0.1, shape)).astype(dtype)
        for view in (z, z.T, z[:, :1], np.broadcast_to(z[:, :1], shape)):
            same(plait.conj(view), view.conj())
        for axis in (0, 1):
            exact = z.astype(np.clongdouble).prod(axis).astype(dtype)
            np.testing.assert_allclose(plait.prod(z, axis), exact, rtol=50 * np.finfo(dtype).eps)
