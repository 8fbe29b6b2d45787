"""Ragged tensors, against NumPy on each row."""

import pickle

import numpy as np
import pytest

import plait

LENGTHS = [3, 0, 1, 5, 2]
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def drawn(inner=(), lengths=LENGTHS):
    random = np.random.default_rng(0)
    rows = [random.standard_normal((length, *inner), np.float32) for length in lengths]
    return plait.ragged.from_rows(rows), rows


def assert_rows(x, expected):
    assert len(x) == len(expected)
    for ours, theirs in zip(x, expected, strict=True):
        assert ours.shape == np.shape(theirs)
        np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-6)


def test_it_lies_over_the_buffers():
    values, offsets = np.arange(5.0), np.int32([0, 2, 2, 5])
    x = plait.ragged.from_offsets(values, offsets)
    assert (x.layout, x.shape) == ("ragged", (3, 3))
    assert np.shares_memory(x.offsets, offsets)
    assert np.shares_memory(x[1:].values, values)
    x[2] = 7
    assert values.tolist() == [0, 1, 7, 7, 7]
    assert pickle.loads(pickle.dumps(x)).tolist() == [[0, 1], [], [7, 7, 7]]


def test_rows_from_lists():
    x = plait.ragged.from_rows([[1, 2], [], [3]])
    assert (x.dtype, x.tolist()) == (plait.int64, [[1, 2], [], [3]])
    assert plait.ragged.from_rows([]).shape == (0, 0)
    assert plait.ragged.from_rows([["a"], ["b", "c"]]).to_padded().values.tolist() == [
        ["a", ""],
        ["b", "c"],
    ]


def test_indexing():
    x, rows = drawn((4,))
    for entry in np.s_[:, 1:4, 4:1, ::2, ::-1]:
        assert_rows(x[entry], rows[entry])
        assert_rows(x[entry, :, 1], [row[:, 1] for row in rows[entry]])
    assert_rows(x[[3, 0, -1]], [rows[3], rows[0], rows[4]])
    assert_rows(x[np.array(LENGTHS) > 2], [rows[0], rows[3]])
    assert_rows(x[..., 1:3], [row[:, 1:3] for row in rows])
    np.testing.assert_array_equal(x[0, -1], rows[0][-1])
    np.testing.assert_array_equal(x[plait.asarray(3)], rows[3])
    np.testing.assert_array_equal(x.select(0, 2), rows[2])
    for entry in [5, (0, 3)]:
        with pytest.raises(IndexError):
            x[entry]


def test_elementwise():
    x, rows = drawn((4,))
    by_row, by_column = np.arange(5, dtype=np.float32), np.arange(4, dtype=np.float32)
    result = plait.exp(x) * x + by_row[:, None, None] - by_column
    assert_rows(result, [np.exp(row) * row + i - by_column for i, row in enumerate(rows)])
    assert_rows(plait.ones_like(x), [np.ones_like(row) for row in rows])
    assert_rows(x @ np.eye(4, 2, dtype=np.float32), [row[:, :2] for row in rows])
    with pytest.raises(ValueError, match="same lengths"):
        x + x[::-1]


@pytest.mark.parametrize(
    "name", ["sum", "prod", "mean", "max", "min", "var", "any", "count_nonzero"]
)
@pytest.mark.parametrize(("inner", "axis"), [((), 1), ((3,), 1), ((3,), 2), ((3, 2), (1, 3))])
def test_reductions_by_row(name, inner, axis):
    x, rows = drawn(inner, [3, 1, 5, 2] if name in ("max", "min") else LENGTHS)
    own = tuple(np.atleast_1d(axis) - 1)
    assert_rows(getattr(plait, name)(x, axis=axis), [getattr(np, name)(row, own) for row in rows])
    np.testing.assert_allclose(
        getattr(plait, name)(x), getattr(np, name)(np.concatenate(rows)), rtol=1e-5
    )


def test_an_empty_row_has_the_identity_as_its_extreme():
    x = plait.ragged.from_rows([[1.0], []])
    assert (x.max(1).tolist(), x.min(1).tolist()) == ([1, -np.inf], [1, np.inf])
    assert x[1:].max(1).tolist() == [-np.inf]


def test_softmax_by_row():
    x, rows = drawn()
    assert_rows(plait.nn.softmax(x, 1), [np.exp(row) / np.exp(row).sum() for row in rows])


def test_padding():
    x, rows = drawn((2,))
    values, mask = plait.ragged.to_padded(x, -1, 6)
    assert mask.tolist() == [[i < length for i in range(6)] for length in LENGTHS]
    assert_rows(
        values, [np.pad(row, [(0, 6 - len(row)), (0, 0)], constant_values=-1) for row in rows]
    )
    assert x.to_padded().values.shape == x.shape
    with pytest.raises(ValueError, match="longest"):
        x.to_padded(length=4)


@pytest.mark.parametrize(
    "use",
    [
        np.asarray,
        plait.flip,
        plait.sort,
        plait.ravel,
        lambda x: x.T,
        lambda x: x[:, 0],
        lambda x: x[..., -1],
        lambda x: x.sum(0),
        lambda x: x + np.ones(5),
        lambda x: x @ np.ones(5),
    ],
)
def test_nothing_is_padded_silently(use):
    with pytest.raises(plait.UnsupportedError, match=r"ragged.*to_padded"):
        use(drawn()[0])


@pytest.mark.parametrize(
    ("offsets", "cause"),
    [
        ([], "start with 0"),
        ([1, 3], "from 0"),
        ([0, 2], "number of values"),
        ([0, 4], "number of values"),
        ([0, 2, 1, 3], "never fall"),
        ([0, -1, 3], "never fall"),
        ([0.0, 3.0], "integer"),
        ([[0, 3]], "vector"),
    ],
)
def test_invalid_offsets_are_refused(offsets, cause):
    with pytest.raises(plait.Error, match=cause):
        plait.ragged.from_offsets([1, 2, 3], offsets)
