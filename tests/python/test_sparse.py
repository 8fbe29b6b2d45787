"""Sparse tensors, against SciPy and against NumPy on the dense form."""

import gc
import pickle

import numpy as np
import pytest
import scipy.sparse

import plait

LAYOUTS = ["coo", "csr", "csc"]
each_layout = pytest.mark.parametrize("layout", LAYOUTS)
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def address(x):
    return np.asarray(x).ctypes.data


def drawn(shape, density=0.3, dtype="float32", seed=0):
    random = np.random.default_rng(seed)
    return (random.integers(-9, 10, shape) * (random.random(shape) < density)).astype(dtype)


def untidy(dense, layout, seed=0):
    """With entries out of order, repeated and zero, as SciPy allows."""
    random = np.random.default_rng(seed)
    extra = random.integers(0, dense.shape, (5, dense.ndim)).T
    coords = np.concatenate([np.nonzero(dense), extra, extra], axis=1)
    values = np.concatenate([dense[dense != 0], [4] * 5, [-4] * 5]).astype(dense.dtype)
    order = random.permutation(values.size)
    if layout == "coo":
        return plait.sparse.coo(coords[:, order], values[order], dense.shape)
    major = int(layout == "csc")
    order = order[np.argsort(coords[major, order], kind="stable")]
    indptr = np.searchsorted(coords[major, order], np.arange(dense.shape[major] + 1))
    make = plait.sparse.csc if major else plait.sparse.csr
    return make(indptr, coords[1 - major, order].astype(np.int32), values[order], dense.shape)


def assert_equal(x, expected):
    np.testing.assert_allclose(plait.to_dense(x), expected, rtol=1e-5, atol=1e-6)
    assert x.shape == np.shape(expected)


@each_layout
def test_scipy_shares_its_buffers_both_ways(layout):
    dense = drawn((30, 20))
    theirs = scipy.sparse.coo_array(dense).asformat(layout)

    def buffers(x):
        positions = x.coords if layout == "coo" else (x.indices, x.indptr)
        return [
            address(part)
            for part in (
                *positions,
                getattr(x, "values", None) if isinstance(x, plait.Tensor) else x.data,
            )
        ]

    expected = buffers(theirs)
    ours = plait.sparse.from_scipy(theirs)
    assert (ours.layout, ours.nnz, ours.shape) == (layout, theirs.nnz, (30, 20))
    assert buffers(ours) == buffers(ours.to_scipy()) == expected
    del theirs
    gc.collect()
    assert_equal(ours, dense)

    made = plait.sparse.from_dense(dense, layout)
    back = plait.sparse.to_scipy(made)
    assert buffers(back) == buffers(made)
    del made
    gc.collect()
    np.testing.assert_array_equal(back.toarray(), dense)


def test_stacked_indices_are_shared_and_read_only_stays_so():
    indices, values = np.array([[0, 1], [2, 0], [1, 1]]), np.ones(2)
    values.flags.writeable = False
    x = plait.sparse.coo(indices, values, (2, 3, 2))
    assert address(x.indices) == address(indices)
    assert x.read_only
    assert not x.to_scipy().data.flags.writeable
    assert not hasattr(x, "indptr")
    assert not hasattr(plait.ones(2), "nnz")


@each_layout
def test_a_result_does_not_change_with_its_source(layout):
    dense = drawn((6, 7))
    theirs = scipy.sparse.coo_array(dense).asformat(layout)
    ours = plait.sparse.from_scipy(theirs)
    results = [ours * 1, ours.copy(), *(ours.to_layout(to) for to in LAYOUTS if to != layout)]
    theirs.data[::2] = 0
    theirs.eliminate_zeros()
    for result in results:
        assert_equal(result, dense)


@each_layout
@pytest.mark.parametrize("dtype", ["bool", "int8", "int64", "float16", "float64", "complex64"])
@pytest.mark.parametrize("shape", [(7, 5), (1, 1), (0, 3), (3, 0)])
def test_conversion(layout, dtype, shape):
    dense = drawn(shape, dtype=dtype)
    x = plait.sparse.from_dense(dense, layout)
    assert x.nnz == np.count_nonzero(dense)
    for to in LAYOUTS:
        other = pickle.loads(pickle.dumps(plait.to_layout(x, to)))
        assert other.layout == to
        np.testing.assert_array_equal(other.to_dense(), dense, strict=True)


@each_layout
def test_indexing_and_views(layout):
    dense = drawn((9, 8))
    x = untidy(dense, layout)
    entries = [0, 4, -1, *np.s_[:, 2:7, 5:3, ::2, ::-1, 7:1:-3]]
    for first in entries:
        assert_equal(x[first], dense[first])
        for second in entries:
            assert_equal(x[first, second], dense[first, second])
    assert x[1:3, ::2].layout == layout
    assert_equal(x.T, dense.T)
    assert address(x.T.values) == address(x.values)
    assert_equal(
        x.reshape(3, 4, 6).permute_dims((2, 0, 1))[1:, 2],
        dense.reshape(3, 4, 6).transpose(2, 0, 1)[1:, 2],
    )
    with pytest.raises(IndexError):
        x[9, 0]


@each_layout
def test_elementwise(layout):
    a, b, row = drawn((9, 8)), drawn((9, 8), seed=1), drawn(8, 1, seed=2)
    x, y = untidy(a, layout), untidy(b, "csr", 1)
    for formula in [
        lambda xp, x, y: -abs(x) * 2 / 3,
        lambda xp, x, y: xp.sin(x) ** 2,
        lambda xp, x, y: x + y,
        lambda xp, x, y: x * y - x,
        lambda xp, x, y: xp.maximum(x, y),
        lambda xp, x, y: x != y,
        lambda xp, x, y: x > 2,
        lambda xp, x, y: x * row * b,
        lambda xp, x, y: xp.astype(x, xp.int8),
    ]:
        result = formula(plait, x, y)
        assert result.layout == layout
        assert_equal(result, formula(np, a, b))


@each_layout
@pytest.mark.parametrize("axis", [None, 0, 1])
@pytest.mark.parametrize(
    "name", ["sum", "prod", "mean", "max", "min", "any", "all", "var", "count_nonzero"]
)
def test_reductions(layout, axis, name):
    dense = drawn((6, 5))
    dense[2], dense[:, 3] = -np.arange(1, 6), np.arange(1, 7)
    result = getattr(plait, name)(untidy(dense, layout), axis=axis)
    assert result.layout == "dense"
    assert_equal(result, getattr(np, name)(dense, axis=axis))


def test_scipy_cannot_spoil_a_tensor_that_it_only_reads():
    dense = drawn((9, 8))
    x = untidy(dense, "csr")
    for part in (x, x[1:5], x[:4]):
        part.to_scipy().max()
    (x * 1)[:4].to_scipy().eliminate_zeros()
    assert_equal(x, dense)


def test_it_is_written_through_its_values():
    x = plait.sparse.from_dense([[0.0, 2.0]], "csr")
    x.values *= 3
    assert x.to_dense().tolist() == [[0, 6]]
    with pytest.raises(plait.UnsupportedError, match="write to its values"):
        x *= 3


@pytest.mark.parametrize("values", [[True, True], np.uint8([200, 100])])
def test_entries_add_up_in_their_own_type(values):
    x = plait.sparse.coo([[0, 0], [1, 1]], values, (2, 2))
    assert_equal(x @ plait.ones(2), x.to_dense() @ plait.ones(2))


def test_a_long_sum_keeps_its_digits():
    x = plait.sparse.coo([np.arange(3_000_000)], np.full(3_000_000, 0.1, np.float32), [10**7])
    assert x.sum().item() == pytest.approx(3e5, rel=1e-6)


@each_layout
@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "complex64"])
@pytest.mark.parametrize("width", [0, 1, 3, 8, 20, 64, 205])
def test_products(layout, dtype, width):
    a = drawn((300, 70), 0.1, dtype)
    a[17] = 3
    right, left = drawn((70, width), 1, dtype, 1), drawn((width, 300), 1, dtype, 2)
    for x in (
        untidy(a, layout),
        plait.sparse.from_scipy(scipy.sparse.coo_array(a).asformat(layout)),
    ):
        np.testing.assert_array_equal(x @ right, a @ right, strict=True)
        np.testing.assert_array_equal(left @ x, left @ a, strict=True)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("width", [16, 33, 100])
def test_a_deep_product_goes_in_strips(dtype, width):
    a, b = drawn((40, 3000), 0.4, dtype), drawn((3000, width), 1, dtype, 1)
    np.testing.assert_array_equal(plait.sparse.from_dense(a, "csr") @ b, a @ b, strict=True)


@each_layout
def test_products_of_other_ranks(layout):
    a, vector, batch = drawn((5, 6)), drawn(6, 1, seed=1), drawn((2, 3, 6, 5), 1, seed=2)
    x = untidy(a, layout)
    assert_equal(x @ vector, a @ vector)
    assert_equal(x @ batch, a @ batch)
    assert_equal(batch @ x, batch @ a)
    assert_equal(x[2] @ batch, a[2] @ batch)
    assert_equal(batch.swapaxes(2, 3) @ x[2], batch.swapaxes(2, 3) @ a[2])
    assert_equal(plait.nn.linear(x, a, vector[:5]), a @ a.T + vector[:5])


def test_a_huge_shape_costs_only_its_entries():
    side = 2**40
    x = plait.sparse.coo([[side - 1, 5, 5], [3, side - 2, side - 2]], [1.0, 2.0, 3.0], (side, side))
    assert (x * 2 + x.T)[5, side - 2].item() == 10
    assert x.sum().item() == 6
    assert x[5:].nnz == 3
    assert plait.zeros_like(x, "int8").sum().item() == 0
    assert plait.sparse.coo(np.int32([[5]]), [1], [side])[::-1].indices.item() == side - 6


@pytest.mark.parametrize(
    "use",
    [
        plait.exp,
        plait.sort,
        plait.ones_like,
        plait.tril,
        plait.from_dlpack,
        np.asarray,
        lambda x: x + 1,
        lambda x: x + np.ones(x.shape),
        lambda x: x @ x.T,
        lambda x: x[[0, 1]],
        lambda x: x.tolist(),
        lambda x: x.__setitem__((0, 0), 1),
        lambda x: plait.concat([x, x]),
        lambda x: plait.nn.softmax(x, -1),
        lambda x: plait.compile(lambda y: y * x, plait.Spec("float32", x.shape)),
        lambda x: plait.compile(lambda y: x, plait.Spec("float32", x.shape)),
        lambda x: plait.compile(plait.exp, plait.Spec("float32", x.shape))(x),
    ],
)
def test_nothing_is_made_dense_silently(use):
    with pytest.raises(plait.UnsupportedError, match=r"csr.*to_dense"):
        use(plait.sparse.from_dense(drawn((4, 5)), "csr"))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: plait.sparse.coo([[0, 2]], [1, 2], [2]), "index 2 is out of range"),
        (lambda: plait.sparse.coo([[0, -1]], [1, 2], [2]), "index -1 is out of range"),
        (lambda: plait.sparse.coo([[0.5, 1]], [1, 2], [2]), "integer indices"),
        (lambda: plait.sparse.coo([[0, 1]], [1], [2]), "an index for each"),
        (lambda: plait.sparse.coo([[0, 1]], [1, 2], [2, 2]), "each axis"),
        (lambda: plait.sparse.coo([[0]], [[1]], [2]), "vector of values"),
        (lambda: plait.sparse.coo([[]], [], [-1]), "-1"),
        (lambda: plait.sparse.coo([np.uint64([2**63])], [1], [2]), "out of range"),
        (lambda: plait.sparse.csr([1, 1], [0], [1], (1, 1)), "from 0"),
        (lambda: plait.sparse.csr([0, 2], [0], [1], (1, 1)), "number of values"),
        (lambda: plait.sparse.csr([0, 2, 1], [0], [1], (2, 1)), "never fall"),
        (lambda: plait.sparse.csr([0, 1], [0], [1], (2, 1)), "3 offsets"),
        (lambda: plait.sparse.csr([0, 1], [0], [1], (1, 1, 1)), "matrix"),
        (lambda: plait.sparse.csc([0, 1], [3], [1], (3, 1)), "index 3 is out of range"),
        (lambda: plait.sparse.from_scipy(scipy.sparse.lil_array((2, 2))), "coo, csr or csc"),
    ],
)
def test_invalid_parts_are_refused(make, cause):
    with pytest.raises((plait.Error, TypeError), match=cause):
        make()


@pytest.mark.parametrize("part", ["indices", "indptr"])
@pytest.mark.parametrize("width", [1, 40])
def test_indices_that_change_later_are_caught(part, width):
    theirs = scipy.sparse.csr_array(drawn((9, 8)))
    x = plait.sparse.from_scipy(theirs)
    getattr(theirs, part)[3] = 10**6
    for use in (lambda: x @ np.ones((8, width), np.float32), x.to_dense):
        with pytest.raises(plait.Error):
            use()
