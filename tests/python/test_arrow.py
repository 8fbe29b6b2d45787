"""Exchange with PyArrow. Addresses prove that nothing is copied."""

import gc
import json

import numpy as np
import pyarrow as pa
import pytest

import plait

NUMBERS = [f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)]
NUMBERS += ["float16", "float32", "float64"]


def address(x):
    return np.asarray(x).ctypes.data


def exported(x):
    array = pa.array(x)
    array.validate(full=True)
    return array


class Extension:
    """An array of an extension type, written by the specification alone."""

    def __init__(self, name, storage, settings):
        metadata = {"ARROW:extension:name": name, "ARROW:extension:metadata": settings}
        self.field, self.storage = pa.field("", storage.type, metadata=metadata), storage

    def __arrow_c_array__(self, requested_schema=None):
        return self.field.__arrow_c_schema__(), self.storage.__arrow_c_array__()[1]


def variable(tensors, **settings):
    data = pa.array([x.ravel() for x in tensors])
    shapes = pa.array([x.shape for x in tensors], pa.list_(pa.int32(), tensors[0].ndim))
    storage = pa.StructArray.from_arrays([data, shapes], ["data", "shape"])
    return Extension("arrow.variable_shape_tensor", storage, json.dumps(settings) * bool(settings))


@pytest.mark.parametrize("dtype", NUMBERS)
def test_vectors_are_shared_both_ways(dtype):
    numbers = np.arange(9).astype(dtype)
    x = plait.from_arrow(pa.array(numbers)[2:7], copy=False)
    assert (address(x), x.dtype, x.shape) == (address(numbers[2:]), dtype, (5,))
    assert x.read_only
    assert not np.asarray(x).flags.writeable
    assert exported(x).buffers()[1].address == address(x)
    assert not plait.from_arrow(pa.array(numbers), copy=True).read_only


def test_either_side_may_go_first():
    gc.collect()
    before = pa.total_allocated_bytes()
    x = plait.from_arrow(pa.array([[1, 2], [3]] * 1000))[1]
    assert pa.total_allocated_bytes() > before
    assert x.tolist() == [3]
    del x
    assert pa.total_allocated_bytes() == before

    inner = exported(plait.arange(6).reshape(3, 2)).storage.values
    gc.collect()
    assert inner.to_pylist() == list(range(6))


@pytest.mark.parametrize("items", [[True, False, True] * 7, ["é", "", "a\0b"] * 7])
def test_bools_and_strings_are_copied(items):
    assert plait.from_arrow(pa.array(items)[5:]).tolist() == items[5:]
    assert plait.from_arrow(exported(plait.asarray(items))).tolist() == items
    assert exported(plait.asarray(items)[::2]).to_pylist() == items[::2]
    with pytest.raises(ValueError, match="copy is False"):
        plait.from_arrow(pa.array(items), copy=False)


@pytest.mark.parametrize("kind", [pa.list_, pa.large_list])
def test_lists_are_ragged(kind):
    rows = [[[1, 2]], [], [[3, 4], [5, 6]], [[7, 8]]]
    array = pa.array(rows, kind(pa.list_(pa.int32(), 2)))
    x = plait.from_arrow(array)
    assert (x.layout, x.shape, x.tolist()) == ("ragged", (4, 2, 2), rows)
    assert address(x.offsets) == array.buffers()[1].address
    assert address(x.values) == array.buffers()[-1].address
    back = exported(x)
    assert back.equals(array)
    assert [back.buffers()[i].address for i in (1, -1)] == [address(x.offsets), address(x.values)]
    for part in np.s_[1:3, 2:, 1:2, 4:]:
        assert plait.from_arrow(array[part]).tolist() == exported(x[part]).to_pylist() == rows[part]
    assert address(plait.from_arrow(array[2:]).values) == address(x[2])


def test_a_requested_type_is_given():
    x, wanted = plait.ragged.from_rows([[1.5], [2, 3]]), pa.list_(pa.float64())
    assert pa.array(x, wanted).equals(pa.array([[1.5], [2, 3]], wanted))
    assert pa.array(plait.asarray([1], "int8"), pa.int32()).type == pa.int32()


def test_fixed_size_lists_are_axes():
    numbers = np.arange(26)
    lists = pa.FixedSizeListArray.from_arrays(
        pa.FixedSizeListArray.from_arrays(pa.array(numbers)[2:], 2), 3
    )
    x = plait.from_arrow(lists[1:])
    np.testing.assert_array_equal(x, numbers[2:].reshape(4, 3, 2)[1:], strict=True)
    assert address(x) == address(numbers[8:])


@pytest.mark.parametrize("permutation", [[0, 1, 2], [2, 0, 1], [1, 2, 0], [0, 2, 1]])
def test_fixed_shape_tensors(permutation):
    physical = np.arange(120.0).reshape(5, 2, 3, 4)
    kind = pa.fixed_shape_tensor(
        pa.float64(), (2, 3, 4), dim_names=list("abc"), permutation=permutation
    )
    array = pa.ExtensionArray.from_storage(
        kind, pa.FixedSizeListArray.from_arrays(physical.ravel(), 24)
    )
    x = plait.from_arrow(array[1:])
    np.testing.assert_array_equal(
        x, physical.transpose(0, *(np.add(permutation, 1)))[1:], strict=True
    )
    assert x.labels == (None, *("abc"[i] for i in permutation))
    back = exported(x)
    np.testing.assert_array_equal(back.to_numpy_ndarray(), x, strict=True)
    assert plait.from_arrow(back).labels == x.labels
    assert address(x) == address(physical[1])
    if permutation[0] == 0:
        assert back.buffers()[-1].address == address(x)
    assert plait.from_arrow(exported(x[::2, :, ::-1])).tolist() == x[::2, :, ::-1].tolist()


def test_variable_shape_tensors():
    tensors = [np.arange(rows * 6.0).reshape(rows, 2, 3) for rows in (2, 0, 1)]
    theirs = variable(tensors)
    x = plait.from_arrow(theirs)
    assert x.tolist() == [own.tolist() for own in tensors]
    assert address(x.values) == theirs.storage.field(0).buffers()[-1].address
    turned = plait.from_arrow(variable(tensors, permutation=[0, 2, 1]))
    assert turned.tolist() == [own.transpose(0, 2, 1).tolist() for own in tensors]


@pytest.mark.parametrize("rows", [[1, 2, 3], [[1], [], [2, 3]]])
def test_chunks(rows):
    array = pa.array(rows)
    assert plait.from_arrow(pa.chunked_array([array[:1], array[:0], array[1:]])).tolist() == rows
    assert plait.from_arrow(pa.chunked_array([], array.type)).tolist() == []
    one = plait.from_arrow(pa.chunked_array([array[:0], array]), copy=False)
    assert address(one.values) == array.buffers()[-1].address
    with pytest.raises(ValueError, match="chunks"):
        plait.from_arrow(pa.chunked_array([array, array]), copy=False)


def test_nulls_outside_a_slice_do_not_matter():
    assert plait.from_arrow(pa.array([None, 1, 2, None])[1:3]).tolist() == [1, 2]
    assert plait.from_arrow(pa.array([[None], [1], None])[1:2]).tolist() == [[1]]


def fixed(settings):
    return Extension(
        "arrow.fixed_shape_tensor", pa.array([[1, 2]], pa.list_(pa.int8(), 2)), settings
    )


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (pa.array([1, None]), "nulls"),
        (pa.array([[1], None]), "nulls"),
        (pa.array([[1, None]]), "nulls"),
        (pa.array([None]), "nulls"),
        (pa.array([1], pa.timestamp("s")), "dates and times"),
        (pa.array([b"a"]), "binary"),
        (pa.array(["a"]).dictionary_encode(), "dictionary"),
        (pa.array([[[1], [2, 3]]]), "inside other lists"),
        (pa.table({"a": [1]}), "one column"),
        (variable([np.ones((1, 2)), np.ones((1, 3))]), "other than their first"),
        (variable([np.ones((1, 2))], permutation=[1, 0]), "other than their first"),
        (fixed("{"), "malformed"),
        (fixed('{"shape": [3]}'), "shape"),
        (fixed('{"shape": [2], "permutation": [1]}'), "axis"),
    ],
)
def test_what_a_tensor_cannot_hold_is_refused_by_name(array, cause):
    with pytest.raises(plait.Error, match=cause):
        plait.from_arrow(array)


@pytest.mark.parametrize(
    "x",
    [
        plait.ones(2, "complex64"),
        plait.ones(2, "bfloat16"),
        plait.ones(()),
        plait.sparse.from_dense([1]),
    ],
)
def test_what_arrow_cannot_hold_is_refused(x):
    with pytest.raises(plait.Error, match="to_arrow"):
        x.__arrow_c_array__()
