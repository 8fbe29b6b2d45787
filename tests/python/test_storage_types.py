"""The types of 8 bits and fewer, against the package ml_dtypes."""

import ml_dtypes
import numpy as np
import pytest

import plait

FLOATS = """float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz float6_e2m3fn float6_e3m2fn
            float4_e2m1fn""".split()
INTEGERS = "int4 uint4 int2 uint2".split()


def every_value(name):
    dtype = getattr(ml_dtypes, name)
    bits = (ml_dtypes.iinfo if name in INTEGERS else ml_dtypes.finfo)(dtype).bits
    return np.arange(2**bits).astype(np.uint8).view(dtype)


@pytest.mark.parametrize("name", [*FLOATS, *INTEGERS, "float8_e8m0fnu"])
def test_every_code_reads_as_its_value(name):
    values = every_value(name)
    x = plait.asarray(values)
    assert x.dtype == name
    assert np.shares_memory(x.numpy(), values)
    np.testing.assert_array_equal(x.astype("float64"), values.astype(float))
    moved = plait.compile(lambda y: plait.concat([y[::-1], y[[1]]]), plait.Spec(name, x.shape))(x)
    assert moved.numpy().tobytes() == np.r_[values[::-1], values[1:2]].tobytes()


@pytest.mark.parametrize("name", FLOATS)
def test_floats_round_to_the_nearest_even_code(name):
    values = np.unique(every_value(name).astype(np.float32))
    values = values[np.isfinite(values)]
    ties = (values[1:] + values[:-1]) / 2
    beyond = np.outer([-1, 1], [*values[-1] * np.linspace(1, 1.3, 40), np.inf]).ravel()
    x = np.r_[values, ties, np.nextafter(ties, 1e9), np.nextafter(ties, -1e9), beyond].astype("f")
    expected = x.astype(getattr(ml_dtypes, name)).astype(float)
    np.testing.assert_array_equal(plait.astype(x, name).astype("float64"), expected)


def test_integers_truncate_and_saturate():
    x = plait.asarray([-20.0, -1.5, 2.7, 20.0, np.nan])
    assert x.astype(plait.int4).tolist() == [-8, -1, 2, 7, 0]
    assert x.astype(plait.uint2).tolist() == [0, 0, 2, 3, 0]


@pytest.mark.parametrize(
    "use", [plait.exp, plait.sum, plait.sort, lambda x: x + 1, lambda x: x @ x, np.from_dlpack]
)
def test_arithmetic_is_refused(use):
    with pytest.raises((plait.Error, BufferError), match="int4"):
        use(plait.ones(3).astype(plait.int4))


def test_bitcast_shares_the_bits():
    values = np.float32([[1.5, -0.0], [np.inf, 3e-40]]).T
    compiled = plait.compile(
        lambda x: plait.bitcast(x + 0 * x[0, 0], "int32"), plait.Spec("float32", (2, 2))
    )
    assert plait.bitcast(values, "uint32").tolist() == values.view("u4").tolist()
    assert compiled(abs(values)).tolist() == abs(values).view("i4").tolist()
    with pytest.raises(TypeError, match="one width"):
        plait.bitcast(values, "int64")
