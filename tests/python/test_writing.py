"""In-place forms and `out`, at once and while recording."""

import operator

import numpy as np
import pytest

import plait

VIEWS = [
    lambda x: x[:, :],
    lambda x: x.T,
    lambda x: x[::-1],
    lambda x: x[:, ::-1].T,
    lambda x: x[:1],
    lambda x: x[:, 3:4],
    lambda x: x[2, 2, ...],
]


@pytest.mark.parametrize("size", [5, 300])
@pytest.mark.parametrize(
    "name", ["iadd", "isub", "imul", "ifloordiv", "imod", "iand", "ior", "ixor"]
)
def test_operands_may_overlap(size, name):
    for target in VIEWS[:4]:
        for source in VIEWS:
            x = np.arange(1, size * size + 1).reshape(size, size)
            ours = plait.asarray(x, copy=True)
            getattr(operator, name)(target(x), source(x).copy())
            getattr(operator, name)(target(ours), source(ours))
            np.testing.assert_array_equal(ours, x)


@pytest.mark.parametrize("shift", [1, 17, 5000])
def test_shifted_overlaps(shift):
    x = np.arange(100_000.0)
    ours = plait.asarray(x, copy=True)
    for xp, y in ((np, x), (plait, ours)):
        xp.add(y[:-shift], y[shift:], out=y[shift:])
        y[:-shift] = y[shift:]
        y[np.arange(shift, 100_000)] = y[:-shift].copy() if xp is np else y[:-shift]
    np.testing.assert_array_equal(ours, x)


def test_out_is_returned_and_may_be_an_array():
    x = np.arange(6.0).reshape(2, 3)
    assert plait.exp(plait.zeros(3), out=x) is x
    assert x.tolist() == [[1] * 3] * 2
    assert plait.sum(x, 0, out=x[0]).tolist() == [2] * 3
    plait.matmul(x[:, :2], x[:, :2], out=x[:, :2])
    assert x.tolist() == [[6, 6, 2], [3, 3, 1]]


def read_only():
    array = np.zeros((2, 2), np.float32)
    array.flags.writeable = False
    return plait.asarray(array)


@pytest.mark.parametrize(
    "make",
    [
        read_only,
        lambda: read_only().T[::-1],
        lambda: plait.broadcast_to(plait.zeros(2), (2, 2)),
        lambda: plait.unfold(plait.zeros(3), 0, 2, 1),
        lambda: plait.as_strided(plait.zeros(3), (2, 2), (1, 1)),
        lambda: plait.asarray(np.lib.stride_tricks.as_strided(np.zeros(3), (2, 2), (8, 8))),
    ],
)
@pytest.mark.parametrize(
    "write",
    [
        lambda x: x.fill(1),
        lambda x: operator.iadd(x, 1),
        lambda x: operator.setitem(x, 0, 1),
        lambda x: operator.setitem(x, [0], 1),
        lambda x: operator.setitem(x, x == 0, 1),
        lambda x: plait.cos(x, out=x),
        lambda x: plait.cumulative_prod(x + 1, 0, out=x),
    ],
)
def test_a_read_only_or_repeating_view_is_never_written(make, write):
    x = make()
    with pytest.raises(ValueError, match="read-only"):
        write(x)
    assert not plait.any(x)


@pytest.mark.parametrize(
    ("write", "error"),
    [
        (lambda x: operator.itruediv(x, 2), TypeError),
        (lambda x: operator.iadd(x, 0.5), TypeError),
        (lambda x: operator.iadd(x, plait.ones((2, 2), "int8")), ValueError),
        (lambda x: operator.iadd(x, 1000), ValueError),
        (lambda x: x.fill(1j), TypeError),
        (lambda x: x.copy_from(["1", "one"]), ValueError),
        (lambda x: plait.add(x, 1, out=[0, 0]), TypeError),
    ],
)
def test_a_write_that_would_lose_something_is_refused(write, error):
    x = plait.zeros(2, "int8")
    with pytest.raises(error):
        write(x)
    assert x.tolist() == [0, 0]


def test_a_list_keeps_its_precision_beside_float64():
    x = plait.zeros(2, "float64")
    x[:] = [0.1, 0.2]
    assert (x + [0.1, 0.2]).tolist() == [0.2, 0.4]  # noqa: RUF005


def views_follow_their_base(x):
    y = x * 2
    row, column, alias = y[1], y.T[2], y
    y[1, 2] = -1
    row += 10
    column[::-2] = x[0, :2]
    plait.diagonal(y)[:] *= 3
    y.reshape(-1)[5] = 7
    return alias, row, column


def earlier_results_keep_their_values(x):
    y = x + 1
    before = y.sum(0)
    separate = y.copy()
    y[y > 4] = 0
    y[[0, 0, 2], [1, 1, 3]] += 100
    plait.negative(y[0], out=y[2])
    return before, separate, y


def a_buffer_is_filled(x):
    filled = plait.zeros_like(x)
    for i in range(3):
        filled[i] = x[2 - i] * i
    z = plait.complex(x, x)
    z.imag[0] = 0
    return filled, z


def branches_give_new_tensors(x):
    y = x + 1
    same = plait.cond(x[0, 0] >= 0, lambda: y, lambda: -y)
    last = plait.while_loop(lambda z: z[0, 0] < 0, lambda z: z + 1, y)
    y[0] = 0
    return y, same, last


@pytest.mark.parametrize(
    "function",
    [
        views_follow_their_base,
        earlier_results_keep_their_values,
        a_buffer_is_filled,
        branches_give_new_tensors,
    ],
)
@pytest.mark.parametrize("shape", [(3, 4), ("m", "n")])
def test_recorded_writes_do_what_eager_ones_do(function, shape):
    x = plait.arange(12.0).reshape(3, 4)
    got = plait.compile(function, plait.Spec("float32", shape))(x)
    assert [part.tolist() for part in got] == [part.tolist() for part in function(x)]


def reads_a_stale_reshape(x):
    y = x + 1
    flat = y.T.reshape(-1)
    y[0] = 0
    return flat


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda x: x[0].fill(1), "an input"),
        (lambda x: plait.zeros((3, 4)).copy_from(x), "a plain tensor"),
        (lambda x: (x + 1).T.reshape(-1).fill(0), "a reshaped view"),
        (reads_a_stale_reshape, "a reshaped view"),
        (lambda x: plait.cond(x[0, 0] > 0, lambda y: y.fill(0), lambda y: None, x + 1), "an input"),
    ],
)
def test_a_write_that_cannot_be_recorded_is_refused(function, cause):
    with pytest.raises(plait.Error, match=cause):
        plait.compile(function, plait.Spec("float32", (3, 4)))
