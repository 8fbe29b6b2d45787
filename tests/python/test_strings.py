import gc
import pickle

import numpy as np
import pytest

import plait

WORDS = np.array([["pear", "", "æble"], ["fig", "pear", "a much longer name than the rest"]])


@pytest.mark.parametrize("dtype", [str, object, np.dtypes.StringDType()])
def test_numpy_both_ways(dtype):
    x = plait.asarray(WORDS.astype(dtype))
    assert x.dtype == plait.string
    np.testing.assert_array_equal(np.asarray(x), WORDS, strict=True)


@pytest.mark.parametrize(
    "function",
    [
        lambda xp, x: xp.concat([x.T[::-1], x.T]),
        lambda xp, x: x[[1, 0], [2, 2]],
        lambda xp, x: x[x != "pear"],
        lambda xp, x: xp.where(x < "g", x, "late"),
        lambda xp, x: xp.sort(x, axis=1),
        lambda xp, x: xp.unique_counts(x).counts,
        lambda xp, x: xp.isin(x, x[0]),
        lambda xp, x: xp.tile(x, (2, 40)),
    ],
)
def test_moving_and_comparing(function):
    expected = function(np, WORDS).tolist()
    model = plait.compile(lambda x: function(plait, x), plait.Spec("string", ("m", "n")))
    for call in (lambda x: function(plait, x), model):
        result = call(plait.asarray(WORDS))
        # The input is gone, and its memory has been used again.
        gc.collect()
        plait.asarray(np.char.upper(WORDS))
        assert result.tolist() == expected


def test_writing():
    x = plait.asarray(WORDS)
    x[:] = x[::-1, ::-1]
    x[[0, 0], [1, 1]] = ["first", "second"]
    x[x == ""] = 1.5
    x[1, 0] = "with\0null\0"
    expected = [[WORDS[1, 2], "second", "fig"], ["with\0null\0", "1.5", "pear"]]
    assert x.tolist() == pickle.loads(pickle.dumps(x)).tolist() == expected
    assert plait.zeros(2, "string").tolist() == plait.empty(2, "string").tolist() == ["", ""]


@pytest.mark.parametrize(
    "dtype", ["bool", "int8", "uint64", "float16", "float32", "float64", "complex64"]
)
def test_numbers_read_back(dtype):
    x = np.random.default_rng(0).integers(0, 2 if dtype == "bool" else 256, 800, "u1").view(dtype)
    there_and_back = plait.compile(
        lambda x: x.astype("string").astype(dtype), plait.Spec(dtype, ("n",))
    )
    np.testing.assert_array_equal(there_and_back(x), x, strict=True)


def test_numbers_are_spelled_as_in_python():
    for values in ([0.1, 1e22, -3.0, 1e-7, np.inf], [True, False], [1j, -2.5 + 1e30j], [-7]):
        assert plait.astype(np.array(values), "string").tolist() == [str(v) for v in values]
    assert plait.astype(plait.asarray([" +1.5\n", "1e999", "-1e-999"]), "float64").tolist() == [
        1.5,
        np.inf,
        0,
    ]


@pytest.mark.parametrize(
    ("text", "dtype"),
    [("1.5", "int32"), ("300", "uint8"), ("", "float32"), ("1x", "float64"), ("no", "bool")],
)
def test_what_is_no_number_is_named(text, dtype):
    with pytest.raises(ValueError, match=f'"{text}" is not a number that {dtype} holds'):
        plait.astype(plait.asarray([text]), dtype)


@pytest.mark.parametrize(
    "call",
    [
        plait.exp,
        plait.sum,
        plait.max,
        plait.nn.softmax,
        lambda x: x + x,
        lambda x: x == 1,
        lambda x: x.__dlpack__(),
    ],
)
def test_arithmetic_is_refused(call):
    with pytest.raises(TypeError, match="string"):
        call(plait.asarray(WORDS))
