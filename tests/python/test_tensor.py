"""The Tensor object: conversions, printing, exchange, and what it does with bad input."""

import inspect
import pickle
import sys

import numpy as np
import pytest
import torch

import plait

NUMPY_TYPES = [
    "bool",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "float16",
    "float32",
    "float64",
    "complex64",
    "complex128",
]


@pytest.mark.parametrize("dtype", NUMPY_TYPES)
def test_memory_is_shared_both_ways(dtype):
    array = np.arange(24).astype(dtype).reshape(4, 6)[::2, 1:].T
    references = sys.getrefcount(array)
    for there in (plait.asarray, plait.from_dlpack):
        for back in (np.asarray, np.from_dlpack):
            same = back(there(array))
            assert (same.ctypes.data, same.strides, same.dtype) == (
                array.ctypes.data,
                array.strides,
                array.dtype,
            )
    del same
    assert sys.getrefcount(array) == references


def test_torch_both_ways():
    theirs = torch.arange(6, dtype=torch.bfloat16).reshape(2, 3).T
    ours = plait.asarray(theirs)
    ours += 1
    assert torch.from_dlpack(ours).data_ptr() == theirs.data_ptr()
    assert theirs.tolist() == [[1, 4], [2, 5], [3, 6]]


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        (True, "bool"),
        (1, "int64"),
        (1.0, "float32"),
        (1j, "complex64"),
        ("a", "string"),
        ([], "float32"),
        ([[1, 2.5]], "float32"),
        ([2**63], "uint64"),
        (range(2), "int64"),
        (np.float64(1), "float64"),
        ([np.zeros(2)], "float64"),
        ([plait.asarray(0.1, "float64")], "float64"),
    ],
)
def test_default_types(value, dtype):
    assert plait.asarray(value).dtype == dtype


@pytest.mark.parametrize("dtype", [*NUMPY_TYPES, "bfloat16"])
def test_pickling(dtype):
    x = plait.arange(6).astype(dtype).reshape(2, 3).T
    back = pickle.loads(pickle.dumps(x))
    assert (back.dtype, back.tolist()) == (x.dtype, x.tolist())


@pytest.mark.parametrize("dtype", ["bool", "int16", "float16", "float32", "float64", "complex64"])
def test_printing_is_numpys(dtype):
    random = np.random.default_rng(0)
    for shape in [(), (0, 2), (3,), (40,), (2, 17), (2, 2, 3), (2000,), (40, 40), (11, 10, 12)]:
        for scale, decimals in [(1, 1), (1, 12), (500, 0), (1e-6, 12), (1e4, 2), (1e9, 0)]:
            values = np.round(random.normal(size=(2, *shape)) * scale, decimals)
            with np.errstate(all="ignore"):
                x = np.asarray(
                    values[0] + 1j * values[1] if "complex" in dtype else values[0]
                ).astype(dtype)
            if x.size > 2 and "float" in dtype and decimals == 1:
                x.flat[:2] = np.nan, -np.inf
            if x.ndim > 0 or scale == 1:
                assert str(plait.asarray(x)) == str(x)


def test_storage():
    x = plait.arange(12).reshape(3, 4)
    view = x[1:, ::2]
    assert (view.strides, view.storage_offset, view.storage.tolist()) == (
        (4, 2),
        4,
        list(range(12)),
    )
    assert x.is_contiguous() and x.T.is_contiguous("F") and not view.is_contiguous()
    assert plait.zeros((2, 3), order="F").strides == x[:2, :3].copy(order="F").strides == (1, 2)


def test_compare_reports_places():
    result = plait.compare([[1.0, np.nan], [3.0, 4.0]], [[1.0, np.nan], [3.5, 4.01]], atol=0.1)
    assert (result.count, result.places.tolist()) == (1, [[1, 0]])
    assert str(result) == "1 of 4 elements differ: at [1, 0], 3.0 and 3.5"


def test_integers_out_of_range_still_compare():
    x = plait.asarray([0, 255], "uint8")
    assert [(x < 256).tolist(), (x == -1).tolist(), (x.astype("uint64") > -1).tolist()] == [
        [True] * 2,
        [False] * 2,
        [True] * 2,
    ]


def test_a_wrong_call_gets_pythons_error():
    with pytest.raises(TypeError, match="unexpected keyword argument 'dim'"):
        plait.sum([1], dim=0)
    with pytest.raises(TypeError, match="missing 1 required"):
        plait.reshape([1])
    assert list(inspect.signature(plait.flip).parameters) == ["x", "axis"]


HUGE = 2**62


@pytest.mark.parametrize(
    "call",
    [
        lambda: plait.zeros(HUGE),
        lambda: plait.ones((2**25, 2**25)),
        lambda: plait.arange(HUGE),
        lambda: plait.eye(2**40),
        lambda: plait.repeat(plait.ones(1), 2**50),
        lambda: plait.tile(plait.ones(8), (2**50,)),
        lambda: plait.broadcast_to(plait.ones(1), (2**50,)) + 1,
        lambda: plait.random.normal(2**50),
        lambda: plait.empty(2**50, "string"),
        lambda: plait.unstack(plait.empty((2**55, 0))),
    ],
)
def test_too_large_is_an_error(call):
    with pytest.raises(MemoryError):
        call()


def test_no_argument_kills_the_process():
    """Every function, on seeded mixes of odd arguments, gives a result or an ordinary exception."""
    random = np.random.default_rng(0)
    tensors = [
        np.ones(shape, dtype)
        for dtype in ("?", "i1", "i8", "u8", "f2", "f4", "f8", "c8", "U1")
        for shape in ((), (0,), (3,), (2, 2), (2, 0), (1, 2, 2), (1, 1, 2, 2))
    ]
    numbers = [
        None,
        True,
        -1,
        0,
        1,
        2,
        -3,
        HUGE,
        -(2**63),
        2**64,
        0.5,
        np.nan,
        1j,
        "x",
        (),
        (0, 1),
        (-1,),
        (HUGE, 0),
        plait.int8,
    ]
    skipped = {"set_threads", "load", "save", "load_model"}
    for module in (plait, plait.nn, plait.linalg, plait.fft, plait.random):
        for name, function in vars(module).items():
            if type(function) is not type(plait.sum) or name in skipped:
                continue
            parameters = inspect.signature(function).parameters.values()
            for _ in range(150):
                first = tensors[random.integers(len(tensors))]
                positional, named = [], {}
                for parameter in parameters:
                    wants_tensor = "Tensor" in parameter.annotation and random.random() < 0.9
                    pool = (
                        numbers
                        if not wants_tensor
                        else tensors
                        if random.random() < 0.5
                        else [first]
                    )
                    value = pool[random.integers(len(pool))]
                    value = value.copy() if isinstance(value, np.ndarray) else value
                    value = [value, first] if "Sequence" in parameter.annotation else value
                    if parameter.default is parameter.empty:
                        positional.append(value)
                    elif random.random() < 0.3:
                        named[parameter.name] = value
                try:
                    function(*positional, **named)
                except (plait.Error, TypeError, ValueError, OverflowError, MemoryError) as error:
                    assert str(error)
