"""How close the functions come to the exact values, in units in the last place."""

import math
import os

import numpy as np
import pytest
import scipy.special

import plait

# One float32 in this many, across the whole range. PLAIT_ULP_STEP=1 tries every one.
STEP = int(os.environ.get("PLAIT_ULP_STEP", "4099"))

EXACT = {
    name: getattr(np, name)
    for name in [
        "exp",
        "log",
        "sin",
        "cos",
        "tanh",
        "expm1",
        "log1p",
        "log2",
        "log10",
        "tan",
        "asin",
        "acos",
        "atan",
        "sinh",
        "cosh",
        "asinh",
        "acosh",
        "atanh",
        "sqrt",
    ]
} | {"erf": scipy.special.erf, "erfc": scipy.special.erfc, "lgamma": scipy.special.gammaln}

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def worst_ulps(got, exact):
    """Infinities, NaN and the signs of zeros must be just right."""
    got = np.asarray(got)
    rounded = exact.astype(got.dtype)
    np.testing.assert_array_equal(np.isnan(got), np.isnan(rounded))
    both_zero = (got == 0) & (exact == 0)
    np.testing.assert_array_equal(np.signbit(got[both_zero]), np.signbit(exact[both_zero]))
    np.testing.assert_array_equal(got[np.isinf(rounded)], rounded[np.isinf(rounded)])
    finite = np.isfinite(rounded)
    spacing = np.spacing(np.minimum(np.abs(rounded[finite]), np.finfo(got.dtype).max / 1.5))
    return np.max(np.abs(got[finite] - exact[finite]) / spacing, initial=0)


def edges(dtype):
    info = np.finfo(dtype)
    values = np.array(
        [0, 0.5, 1, 2, 3, info.max, info.tiny, info.smallest_subnormal, np.inf, np.nan], dtype
    )
    return np.concatenate([values, -values])


def float32_samples():
    # Sines and cosines are hardest near the multiples of a quarter turn.
    yield np.concatenate([edges("f4"), (np.arange(700_000) * (np.pi / 2)).astype("f4")])
    for start in range(0, 2**32, STEP << 22):
        bits = np.arange(start, min(start + (STEP << 22), 2**32), STEP)
        yield bits.astype(np.uint32).view(np.float32)


def float64_samples():
    random = np.random.default_rng(0)
    anywhere = random.integers(0, 2**64, 20_000, dtype=np.uint64).view(np.float64)
    moderate = [random.uniform(-size, size, 20_000) for size in (1e-3, 1, 6, 30, 750, 1e9)]
    return np.concatenate([edges("f8"), anywhere, *moderate])


@pytest.mark.parametrize("name", EXACT)
def test_float32_over_the_whole_range(name):
    worst = 0
    for x in float32_samples():
        if name == "lgamma":
            x = x[x != -np.inf]  # where SciPy differs from C
        worst = max(worst, worst_ulps(getattr(plait, name)(x), EXACT[name](x.astype("f8"))))
    print(f"{name}: {worst:.2f} ULP")
    assert worst <= (5 if name == "erfc" else 4)


@pytest.mark.parametrize("name", [name for name in EXACT if hasattr(np, name)])
def test_float64(name):
    x = float64_samples()
    assert worst_ulps(getattr(plait, name)(x), EXACT[name](x.astype(np.longdouble))) <= 4


@pytest.mark.parametrize("name", ["erf", "erfc", "lgamma"])
def test_float64_against_the_c_library(name):
    x = float64_samples()
    x = x[(np.abs(x) < 1e300) & (x != np.floor(x))]
    exact = np.array([getattr(math, name)(value) for value in x])
    if name == "lgamma":
        np.testing.assert_allclose(plait.lgamma(x), exact, rtol=1e-14, atol=1e-13)
    else:
        assert worst_ulps(getattr(plait, name)(x), exact) <= 6


def pairs(dtype):
    random = np.random.default_rng(1)
    bits = np.dtype(f"u{np.dtype(dtype).itemsize}")
    anywhere = random.integers(0, np.iinfo(bits).max, (2, 200_000), bits).view(dtype)
    near_one = 1 + random.normal(size=200_000) * 10.0 ** random.uniform(-7, 0, 200_000)
    bases = np.concatenate([np.abs(anywhere[0]), near_one.astype(dtype)])
    # Exponents for which the powers span the whole range of the type.
    reach = 1.2 * np.log(np.finfo(dtype).max)
    exponents = (random.uniform(-reach, reach, bases.size) / np.log(bases)).astype(dtype)
    grid = np.meshgrid(edges(dtype), edges(dtype))
    usual = (random.normal(size=(2, 100_000)) * 5).astype(dtype)
    return (
        np.concatenate([grid[0].ravel(), anywhere[0], bases, -bases, usual[0]]),
        np.concatenate([grid[1].ravel(), anywhere[1], exponents, np.round(exponents), usual[1]]),
    )


@pytest.mark.parametrize("name", ["pow", "atan2", "hypot"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_two_operands(name, dtype):
    x, y = pairs(dtype)
    wide = np.longdouble if dtype == "float64" else np.float64
    # Libraries differ on signalling NaNs, so make them quiet.
    x, y = np.where(np.isnan(x), np.nan, x), np.where(np.isnan(y), np.nan, y)
    worst = worst_ulps(
        getattr(plait, name)(x, y), getattr(np, name)(x.astype(wide), y.astype(wide))
    )
    print(f"{name} {dtype}: {worst:.2f} ULP")
    assert worst <= 4


@pytest.mark.parametrize("name", ["fmod", "remainder", "nextafter", "copysign"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_exact_functions(name, dtype):
    x, y = pairs(dtype)
    assert worst_ulps(getattr(plait, name)(x, y), getattr(np, name)(x, y)) == 0


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_whole_answers_are_whole(dtype):
    bases, exponents = np.meshgrid(np.arange(1, 40), np.arange(54))
    powers = bases.astype(object) ** exponents.astype(object)
    held = powers < 2 ** (np.finfo(dtype).nmant + 1)
    got = plait.pow(bases[held].astype(dtype), exponents[held].astype(dtype))
    np.testing.assert_array_equal(got, powers[held].astype(dtype))
    counts = np.arange(11)
    np.testing.assert_array_equal(plait.log2((2.0**counts).astype(dtype)), counts)
    np.testing.assert_array_equal(plait.log10((10.0**counts).astype(dtype)), counts)


@pytest.mark.parametrize(
    "shape", [(3_000_001,), (1_000_003, 3), (3, 1_000_003), (40_001, 70), (301, 5, 1003)]
)
def test_sums_are_pairwise_and_ignore_the_threads(shape):
    x = np.random.default_rng(2).uniform(0.5, 1.5, shape).astype("f4")
    for axis in [None, *range(x.ndim)]:
        exact = x.sum(axis, dtype="f8")
        # NumPy is pairwise only along adjacent elements.
        lines = x.ravel() if axis is None else np.ascontiguousarray(np.moveaxis(x, axis, -1))
        sums = []
        for threads in (1, 2, 5):
            plait.set_threads(threads)
            sums.append(np.asarray(plait.sum(x, axis)))
        plait.set_threads(0)
        assert worst_ulps(sums[0], exact) <= max(worst_ulps(lines.sum(-1), exact) + 1, 2)
        np.testing.assert_array_equal(sums[1:], sums[:-1])


@pytest.mark.parametrize("depth", [768, 3000])
def test_a_long_product_loses_no_more_than_a_short_one(depth):
    """One running sum of 768 terms would be off by 5e-7."""
    a, b = np.random.default_rng(0).standard_normal((2, 37, depth), dtype=np.float32)
    exact = a.astype(np.float64) @ b.T
    assert (np.asarray(plait.asarray(a) @ plait.asarray(b.T)) - exact).std() < 3.5e-7 * exact.std()


def test_a_large_bias_rounds_a_convolution_only_once():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((1, 64, 50), dtype=np.float32)
    weights = rng.standard_normal((24, 64, 1), dtype=np.float32)
    bias = np.full(24, 1500, np.float32)
    exact = weights[..., 0].astype(np.float64) @ x[0] + 1500
    result = np.asarray(plait.nn.conv1d(*map(plait.asarray, (x, weights, bias))))[0]
    assert np.abs(result - exact).max() < 0.75 * np.spacing(bias[0])
