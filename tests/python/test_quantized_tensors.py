"""Quantised tensors, against NumPy."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from onnx_models import normal

import plait

KINDS = {
    "int8": {"dtype": "int8"},
    "int8 by row": {"dtype": "int8", "axis": 0},
    "int8 by column": {"dtype": "int8", "axis": -1},
    "int4": {"dtype": "int4"},
    "int4 down": {"dtype": "int4", "axis": 0, "block": 16},
}
each_kind = pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)


def spread(q, part):
    """A scale or a zero point for each element."""
    part = np.asarray(part)
    for axis, (own, size) in enumerate(zip(part.shape, q.shape, strict=False)):
        if 1 < own < size:
            block = 1 << int(np.ceil(np.log2(size / own)))
            part = np.repeat(part, block, axis).take(range(size), axis)
    return part


def values_of(q):
    codes = np.asarray(q.values).astype(np.float32)
    return (codes - spread(q, q.zero_points)) * spread(q, q.scales)


def assert_near(result, expected):
    result = np.asarray(result)
    assert (result.dtype, result.shape) == (np.float32, expected.shape)
    assert np.abs(result - expected).max(initial=0) <= 1e-5 * np.abs(expected).max(initial=0)


@each_kind
@pytest.mark.parametrize("shape", [(64, 96), (37, 50), (1, 1), (33, 2, 70)])
def test_each_element_is_within_half_a_step(kind, shape):
    x = normal(*shape) * np.linspace(0.01, 3, shape[-1], dtype=np.float32)
    q = plait.quantize(x, **kind)
    assert q.is_quantized
    assert (q.dtype, q.shape) == (plait.float32, shape)
    np.testing.assert_array_equal(plait.dequantize(q), values_of(q), strict=True)
    assert (np.abs(values_of(q) - x) <= 0.5001 * np.abs(spread(q, q.scales))).all()
    assert np.abs(q.scales).max() <= 1.0001 * np.abs(x).max() / (
        127 if q.values.dtype == plait.int8 else 7.5
    )


@each_kind
def test_zeros_and_nothing(kind):
    for shape in [(3, 40), (0, 40), (3, 0)]:
        x = np.zeros(shape, np.float32)
        np.testing.assert_array_equal(plait.dequantize(plait.quantize(x, **kind)), x, strict=True)


@each_kind
def test_the_largest_floats_stay_finite(kind):
    x = np.float32([[1, -1, 0.5]]) * np.finfo(np.float32).max
    np.testing.assert_allclose(plait.quantize(x, **kind), x, rtol=0.13)


def test_ties_go_to_the_even_code():
    q = plait.quantize(np.float32([0.25, 0.75, 1.25, 1.75, 63.5]))
    assert q.values.tolist() == [0, 2, 2, 4, 127]


VIEWS = {
    "rows": lambda x: x[16:48],
    "columns": lambda x: x[:, 32:90],
    "transposed": lambda x: x.T,
    "new axis": lambda x: x[None],
}


@each_kind
@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_views_keep_the_codes(kind, view):
    q = plait.quantize(normal(64, 96), **kind)
    assert view(q).is_quantized
    np.testing.assert_array_equal(view(q), view(values_of(q)))


OPS = {
    "add": lambda xp, x: x + 1,
    "both sides": lambda xp, x: x * x,
    "odd slice": lambda xp, x: x[3:40:2, ::-3],
    "row": lambda xp, x: x[5],
    "element": lambda xp, x: x[5, 7],
    "reshape": lambda xp, x: xp.reshape(x, (8, -1)),
    "mask": lambda xp, x: x[x > 0],
    "pairs": lambda xp, x: x[[1, 2], [3, 4]],
    "take rows": lambda xp, x: xp.take(x, np.array([[3, -1], [0, 3]]), axis=0),
    "take columns": lambda xp, x: xp.take(x, np.array(7), axis=1),
    "sum": lambda xp, x: xp.sum(x, axis=0),
    "sort": lambda xp, x: xp.sort(x, axis=1),
    "concat": lambda xp, x: xp.concat([x, x]),
    "cast": lambda xp, x: xp.astype(x, xp.float64),
    "broadcast": lambda xp, x: xp.broadcast_to(x, (2, 64, 96)),
    "zeros_like": lambda xp, x: xp.zeros_like(x),
    "copy": lambda xp, x: xp.asarray(x, copy=True),
    "triangle": lambda xp, x: xp.tril(x),
    "cumulative": lambda xp, x: xp.cumulative_sum(x, axis=1),
    "fft": lambda xp, x: xp.fft.rfft(x),
    "norm": lambda xp, x: xp.linalg.vector_norm(x),
}


@each_kind
@pytest.mark.parametrize("op", OPS.values(), ids=OPS)
def test_other_ops_see_the_dequantised_values(kind, op):
    q = plait.quantize(normal(64, 96), **kind)
    np.testing.assert_allclose(op(plait, q), op(np, values_of(q)), rtol=1e-5, atol=1e-4)


@each_kind
def test_printing_exchange_and_pickling(kind):
    q = plait.quantize(normal(20, 40), **kind)
    assert str(q) == str(plait.asarray(values_of(q)))
    assert "codes=" in repr(q)
    assert q.tolist() == values_of(q).tolist()
    np.testing.assert_array_equal(np.from_dlpack(q), values_of(q))
    again = pickle.loads(pickle.dumps(q))
    assert again.is_quantized
    np.testing.assert_array_equal(again, q)


def test_reading_it_keeps_no_floats():
    def resident_bytes():
        return int(Path("/proc/self/statm").read_text().split()[1]) * 4096

    x = normal(1024, 1024)
    total = plait.compile(plait.sum, plait.Spec("float32", x.shape))
    tensors = [plait.quantize(x) for _ in range(30)]
    before = resident_bytes()
    for q in tensors:
        np.asarray(q), np.from_dlpack(q), q[[1, 2], [1, 2]], total(q), str(q)
    assert resident_bytes() - before < 15 * x.nbytes


def test_nothing_can_change_it():
    x, codes = normal(4, 4), np.ones((4, 4), np.int8)
    q, made = plait.quantize(x), plait.from_codes(codes, np.float32(2))
    before = values_of(q)
    x[:], codes[:] = 0, 0
    for target in (q, q.values, q.scales):
        with pytest.raises(ValueError, match="read-only"):
            target[0] = 1
    np.testing.assert_array_equal(q, before)
    np.testing.assert_array_equal(made, np.full((4, 4), 2))


@each_kind
@pytest.mark.parametrize("suffix", [".npz", ".safetensors"])
@pytest.mark.parametrize("mmap", [False, True])
def test_files_keep_the_codes(kind, suffix, mmap, tmp_path):
    q, path = plait.quantize(normal(128, 200), **kind), tmp_path / f"weights{suffix}"
    plait.save(path, {"before": normal(2), "q": q, "view": q.T, "after": normal(3)})
    loaded = plait.load(path, mmap=mmap)
    assert sorted(loaded) == ["after", "before", "q", "view"]
    assert loaded["q"].is_quantized
    assert path.stat().st_size < 2.2 * q.size
    np.testing.assert_array_equal(loaded["q"], q)
    np.testing.assert_array_equal(loaded["view"], q.T)


def test_npy_gets_the_values(tmp_path):
    q = plait.quantize(normal(3, 5))
    plait.save(tmp_path / "q.npy", q)
    np.testing.assert_array_equal(np.load(tmp_path / "q.npy"), values_of(q), strict=True)


@pytest.mark.parametrize(
    ("entry", "value", "message"),
    [
        ("form", np.array([4, 32, 1, 4, 4000]), "a scale for each block"),
        ("form", np.array([4, 24, 1, 4, 64]), "power of two"),
        ("form", np.array([4, 32, 7, 4, 64]), "along an axis"),
        ("form", np.array([4.0]), "did not write"),
        ("codes", np.zeros((4, 5), np.uint8), "codes that fill"),
        ("scales", np.zeros((4, 2)), "float64"),
        ("scales", None, "lacks"),
    ],
)
def test_parts_that_do_not_fit_are_refused(entry, value, message, tmp_path):
    path = tmp_path / "q.npz"
    plait.save(path, {"q": plait.quantize(normal(4, 64), "int4")})
    entries = dict(np.load(path)) | {f"q.plait_{entry}": value}
    np.savez(path, **{name: x for name, x in entries.items() if x is not None})
    with pytest.raises(plait.Error, match=message):
        plait.load(path)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plait.quantize(np.float32([1, np.nan])), "finite"),
        (lambda: plait.quantize(np.array([1e300])), "finite"),
        (lambda: plait.quantize(np.arange(3)), "int64"),
        (lambda: plait.quantize(normal(3), "int16"), "int8 or int4"),
        (lambda: plait.quantize(normal(3), axis=1), "axis"),
        (lambda: plait.quantize(normal(3), "int4", block=24), "power of two"),
        (lambda: plait.quantize(normal(3), calibration=[]), "for a model"),
        (lambda: plait.from_codes(np.zeros(3, np.int8), normal(2)), "broadcast"),
        (lambda: plait.from_codes(np.zeros(3, np.int8), normal(3), np.float32(7.5)), "int8 holds"),
        (lambda: plait.from_codes(np.zeros(3, np.int32), normal(3)), "int8 or uint8"),
    ],
)
def test_mistakes(call, message):
    with pytest.raises(plait.Error, match=message):
        call()


@each_kind
@pytest.mark.parametrize("seed", range(12))
def test_products_with_floats(kind, seed):
    random = np.random.default_rng(seed)
    rows = random.choice([1, 2, 6, 7, 50])
    depth, columns = random.choice([1, 17, 128, 333, 1000]), random.choice([1, 5, 64, 131])
    x, bias, q = (
        normal(rows, depth),
        normal(columns),
        plait.quantize(normal(columns, depth), **kind),
    )
    w = values_of(q).astype(np.float64)
    assert_near(plait.nn.linear(x, q, bias), x @ w.T + bias)
    assert_near(q @ x.T, w @ x.T)
    assert_near(q @ x[0], w @ x[0])
    layer = plait.compile(
        lambda x: plait.nn.relu(plait.nn.linear(x, q, bias)) + 1,
        plait.Spec("float32", ("n", depth)),
    )
    assert_near(layer(x), np.maximum(x @ w.T + bias, 0) + 1)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
@pytest.mark.parametrize("rows", [1, 20])
def test_blocks_of_bytes_with_zero_points(dtype, rows):
    random = np.random.default_rng(0)
    codes, zeros = (random.integers(0, 256, shape).astype(dtype) for shape in [(9, 100), (9, 7)])
    q = plait.from_codes(codes, normal(9, 7), zeros, block=16)
    expected = (codes - np.repeat(zeros, 16, 1)[:, :100].astype(np.float32)) * np.repeat(
        normal(9, 7), 16, 1
    )[:, :100]
    np.testing.assert_array_equal(q, expected)
    assert_near(plait.nn.linear(normal(rows, 100), q), normal(rows, 100) @ expected.T)


@pytest.mark.parametrize("axes", [(None, None), (0, 1), (1, 0)])
@pytest.mark.parametrize("sizes", [(1, 3, 1), (13, 70, 35), (64, 256, 130)])
def test_products_of_two(axes, sizes):
    a, b = (
        plait.quantize(normal(*sizes[:2]), axis=axes[0]),
        plait.quantize(normal(*sizes[1:]), axis=axes[1]),
    )
    assert_near(a @ b, values_of(a).astype(np.float64) @ values_of(b))


@pytest.mark.parametrize("groups", [1, 2, 24])
@pytest.mark.parametrize("input_is_quantized", [False, True])
def test_convolution(groups, input_is_quantized):
    x, bias = plait.quantize(normal(2, 24, 9, 11), axis=0), normal(48)
    w = plait.quantize(normal(48, 24 // groups, 3, 3), axis=0)
    expected = F.conv2d(
        *(torch.tensor(part) for part in (values_of(x), values_of(w), bias)),
        padding=1,
        groups=groups,
    )
    given = x if input_is_quantized else values_of(x)
    assert_near(plait.nn.conv2d(given, w, bias, padding=1, groups=groups), expected.numpy())


@each_kind
def test_embedding_now_and_in_a_model(kind):
    q, ids = plait.quantize(normal(50, 40), **kind), np.array([[3, 49, 0]])
    model = plait.compile(lambda ids: plait.nn.embedding(ids, q), plait.Spec("int64", (1, "n")))
    for result in (plait.nn.embedding(ids, q), model(ids)):
        np.testing.assert_array_equal(result, values_of(q)[ids])
    with pytest.raises(IndexError):
        model(ids + 1)


def test_a_model_takes_and_gives_them_as_floats():
    q = plait.quantize(normal(3, 4))
    double, same = plait.compile(lambda x: (x * 2, q), plait.Spec("float32", (3, 4)))(q)
    np.testing.assert_array_equal(double, values_of(q) * 2)
    np.testing.assert_array_equal(same, values_of(q))
