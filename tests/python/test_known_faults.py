"""Results that other libraries have got wrong, each eagerly and compiled."""

import numpy as np
import pytest

import plait
from plait import nn


@pytest.fixture(params=["eager", "compiled", "op by op"])
def run(request):
    def call(function, *arrays):
        if request.param != "eager":
            specs = [
                plait.Spec(array.dtype, [f"n{i}_{axis}" for axis in range(array.ndim)])
                for i, array in enumerate(arrays)
            ]
            function = plait.compile(function, *specs, optimize=request.param == "compiled")
        return function(*map(plait.asarray, arrays)).tolist()

    return call


def floats(*values):
    return np.array(values, np.float32)


def test_the_output_overlaps_an_input(run):
    def add_transpose(x):
        a = x.copy()
        a += a.T
        return a

    assert run(add_transpose, np.array([[0, 1], [2, 3]])) == [[0, 3], [3, 6]]


def test_long_sums(run):
    assert run(lambda x: plait.std(x, axis=0), np.tile(floats(100, -100), (1_000_000, 1))) == [0, 0]


def test_narrow_accumulators(run):
    ones = np.ones(3000, np.float16)
    assert run(plait.sum, ones) == 3000
    assert run(plait.cumulative_sum, ones)[-1] == 3000
    assert run(plait.matmul, ones, ones) == 3000


def test_cancellation(run):
    assert run(lambda x: nn.layer_norm(x, x.shape), np.full(256, 1234, np.float32)) == [0] * 256


def test_overflow_on_the_way(run):
    assert run(nn.softplus, floats(100)) == [100]
    assert run(nn.sigmoid, floats(89, -89)) == [1, pytest.approx(2.2274e-39, rel=1e-4)]
    assert run(plait.logaddexp, floats(1000), floats(-1000)) == [1000]
    assert run(plait.hypot, floats(3e30), floats(4e30)) == [pytest.approx(5e30)]


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("axis", [0, 1])
def test_nan_in_a_reduction(run, dtype, axis):
    x = np.where(np.eye(150), np.nan, 1).astype(dtype)
    assert np.isnan(run(lambda x: plait.max(x, axis), x)).all()
    assert np.isnan(run(lambda x: plait.min(x, axis), x)).all()
    assert run(lambda x: plait.argmax(x, axis), x) == list(range(150))


@pytest.mark.parametrize("dtype", ["int8", "int64", "float32"])
def test_the_largest_of_negative_numbers(run, dtype):
    assert run(plait.max, np.array([-7, -3, -5], dtype)) == -3


def test_nothing_to_attend_to(run):
    x = np.ones((1, 2, 3), np.float32)
    mask = np.array([[True, False], [False, False]])
    rows = run(lambda x, mask: nn.scaled_dot_product_attention(x, x, x, mask), x, mask)
    assert rows == [[[1, 1, 1], [0, 0, 0]]]


@pytest.mark.parametrize("dtype", ["int32", "float32", "float64", "complex64"])
def test_empty_axes(run, dtype):
    product = run(plait.matmul, np.ones((3, 2, 0), dtype), np.ones((3, 0, 3), dtype))
    assert product == np.zeros((3, 2, 3)).tolist()


@pytest.mark.parametrize("dtype", ["int8", "int16", "int32", "int64"])
def test_integer_traps(run, dtype):
    lowest = np.iinfo(dtype).min
    a, b = np.array([lowest, 7], dtype), np.array([-1, 0], dtype)
    assert run(plait.remainder, a, b) == [0, 0]
    assert run(plait.fmod, a, b) == [0, 0]
    assert run(plait.floor_divide, a, b) == [lowest, 0]


def test_a_slice_that_selects_nothing(run):
    assert run(lambda x: x[3:0], np.arange(5)) == []


def test_strided_input(run):
    x = np.arange(600 * 70).reshape(600, 70)
    assert run(lambda x: plait.sum(x.T, 1), x) == x.T.copy().sum(1).tolist()


def test_windows_at_the_edge(run):
    pooled = run(lambda x: nn.avg_pool1d(x, 2, 2, ceil_mode=True), floats(1, 2, 3, 4, 5)[None])
    assert pooled == [[1.5, 3.5, 5]]


def test_resize_by_a_fraction(run):
    ramp = floats(0, 1, 2, 3, 4)[None, None]
    resized = run(lambda x: nn.interpolate(x, scale_factor=1.5, mode="linear")[0, 0], ramp)
    assert resized == pytest.approx(np.clip((np.arange(7) + 0.5) / 1.5 - 0.5, 0, 4))


def test_zero_padding_before_a_max_pool(run):
    pooled = run(lambda x: nn.max_pool1d(nn.pad(x, (1, 1)), 2), floats(-1, -2, -3, -4)[None])
    assert pooled == [[0, -2, 0]]


def test_a_cast_that_matters(run):
    assert run(lambda x: x.astype("float16").astype("float32"), floats(1e-12, 123456.7)) == [
        0,
        np.inf,
    ]


def test_one_value_two_uses(run):
    assert run(lambda x: plait.concat([x + 1] * 2), np.arange(2)) == [1, 2, 1, 2]


def test_a_size_is_not_frozen(run):
    assert run(lambda x: plait.arange(x.shape[0]), np.zeros(3)) == [0, 1, 2]


def test_bytes_do_not_saturate(run):
    a, b = np.full(2, 255, np.uint8), np.full(2, 127, np.int8)
    assert run(lambda a, b: plait.matmul(a.astype("int32"), b), a, b) == 64770


def test_ties_go_to_even(run):
    assert run(lambda x: plait.round(x / 0.5), floats(0.25, 0.75, 1.25, 1.75)) == [0, 2, 2, 4]


@pytest.mark.parametrize("columns", [1, 3, 2000])
def test_repeated_indices(run, columns):
    random = np.random.default_rng(0)
    indices = random.integers(0, 5, 300)
    terms = random.normal(size=(300, columns)).astype(np.float32)
    expected = np.zeros((5, columns), np.float32)
    np.add.at(expected, indices, terms)
    plait.set_threads(4)
    start = np.zeros_like(expected)
    by_rows = run(lambda x, i, v: plait.index_add(x, 0, i, v), start, indices, terms)
    spread = np.broadcast_to(indices[:, None], terms.shape)
    by_elements = run(lambda x, i, v: plait.scatter_add(x, 0, i, v), start, spread, terms)
    plait.set_threads(0)
    assert by_rows == by_elements == expected.tolist()


def test_negative_strides_through_dlpack():
    assert np.from_dlpack(plait.arange(4)[::-1]).tolist() == [3, 2, 1, 0]
    assert plait.from_dlpack(np.arange(4)[::-1]).tolist() == [3, 2, 1, 0]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("length", [15, 16, 17, 33, 64, 65, 127, 1100])
@pytest.mark.parametrize("value", [np.nan, 9, -9])
def test_an_extreme_is_found_at_every_place_in_a_row(dtype, length, value):
    rows = np.random.default_rng(0).random((length, length)).astype(dtype)
    np.fill_diagonal(rows, value)
    for name in ("max", "min", "argmax", "argmin"):
        expected = getattr(np, name)(rows, axis=1)
        np.testing.assert_array_equal(getattr(plait, name)(rows, axis=1), expected)
