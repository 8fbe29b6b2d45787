"""ONNX's ops on codes. The oracle is exact, so every instruction set must give the same bits."""

import numpy as np
import onnx
import pytest
import torch
import torch.nn.functional as F
from onnx import helper
from onnx_models import load, model, normal, oracle, value

import plait

node = helper.make_node


def codes(random, shape, dtype=None):
    dtype = dtype or random.choice([np.int8, np.uint8])
    return random.integers(0, 256, shape).astype(dtype)


def run_each_way(nodes, arrays, fed, kernel):
    """With the arrays that are not `fed` as constants. It gives what all the ways agree on."""
    inputs = [value(name, arrays[name].shape, arrays[name].dtype) for name in fed]
    proto = model(nodes, inputs, opset=21, **{k: x for k, x in arrays.items() if k not in fed})
    feed = {name: arrays[name] for name in fed}
    assert kernel in load(proto).explain()
    results = [np.asarray(load(proto, threads=threads).run(feed)["y"]) for threads in (1, 2)]
    np.testing.assert_array_equal(*results, strict=True)
    return results[0], np.asarray(load(proto, optimize=False).run(feed)["y"])


def test_sums_do_not_saturate():
    arrays = {"a": np.uint8([[255, 255]]), "b": np.int8([[127], [127]])}
    for result in run_each_way([node("MatMulInteger", "ab", "y")], arrays, "a", "int8 product"):
        assert result.tolist() == [[64770]]


@pytest.mark.parametrize("seed", range(40))
def test_matmul_integer(seed):
    random = np.random.default_rng(seed)
    rows, depth, columns = (
        random.choice(sizes) for sizes in ([1, 2, 7, 61], [1, 6, 64, 3301], [1, 16, 49, 200])
    )
    a = codes(random, (2, rows, depth)[seed % 2 :])
    b = codes(random, (2, depth, columns)[seed % 4 > 0 :])
    p, q = codes(random, (), a.dtype), codes(random, (columns,) * (seed % 3 > 0), b.dtype)
    fed = ["a", "ap", "abpq"][seed % 5 % 3]
    expected = (a.astype(np.int32) - p) @ (b.astype(np.int32) - q)
    arrays = {"a": a, "b": b, "p": p, "q": q}
    for result in run_each_way([node("MatMulInteger", "abpq", "y")], arrays, fed, "int8 product"):
        np.testing.assert_array_equal(result, expected, strict=True)


def random_conv(random):
    groups, inputs, outputs = [
        (1, 3, 20),
        (1, 32, 70),
        (1, 130, 16),
        (2, 10, 3),
        (32, 1, 1),
        (5, 1, 1),
        (8, 4, 4),
    ][random.integers(7)]
    size, stride, dilation, pad = (
        int(random.choice(options)) for options in ([1, 3, 5], [1, 2], [1, 1, 2], [0, 1])
    )
    x = codes(random, (random.integers(1, 3), groups * inputs, *random.integers(9, 20, 2)))
    w = codes(random, (groups * outputs, inputs, size, size))
    attributes = {
        "group": groups,
        "strides": [stride] * 2,
        "dilations": [dilation] * 2,
        "pads": [pad] * 4,
    }

    def sums(x_zero, w_zero):
        centred = (
            torch.tensor(x - np.float64(x_zero)),
            torch.tensor(w - np.float64(w_zero).reshape(-1, 1, 1, 1)),
        )
        return F.conv2d(*centred, None, stride, pad, dilation, groups).numpy().astype(np.int32)

    return x, w, attributes, sums, "int8 product" if groups < 3 else "conv"


@pytest.mark.parametrize("seed", range(40))
def test_conv_integer(seed):
    random = np.random.default_rng(seed)
    x, w, attributes, sums, kernel = random_conv(random)
    p, q = codes(random, (), x.dtype), codes(random, (len(w),) * (seed % 2), w.dtype)
    nodes, arrays = (
        [node("ConvInteger", "xwpq", "y", **attributes)],
        {"x": x, "w": w, "p": p, "q": q},
    )
    for result in run_each_way(nodes, arrays, ["x", "xp", "xwpq"][seed % 3], kernel):
        np.testing.assert_array_equal(result, sums(p, q), strict=True)


def saturated(x, zero):
    limits = np.iinfo(zero.dtype)
    return np.clip(np.rint(x) + zero, limits.min, limits.max).astype(zero.dtype)


@pytest.mark.parametrize("seed", range(30))
def test_qlinear_conv(seed):
    random = np.random.default_rng(seed)
    x, w, attributes, sums, kernel = random_conv(random)
    p, q, r = codes(random, (), x.dtype), codes(random, (), w.dtype), codes(random, (), x.dtype)
    s, t, u = np.float32(0.02), random.uniform(0.5, 1, len(w)).astype(np.float32), np.float32(20)
    bias = random.integers(-9000, 9000, len(w), np.int32)
    arrays = dict(zip("xspwtqurb", (x, s, p, w, t, q, u, r, bias), strict=True))
    scaled = (sums(p, q) + bias[:, None, None]).astype(np.float32) * (s * t / u)[:, None, None]
    for result in run_each_way(
        [node("QLinearConv", list(arrays), "y", **attributes)], arrays, "x", kernel
    ):
        np.testing.assert_array_equal(result, saturated(scaled, r), strict=True)


@pytest.mark.parametrize("seed", range(60))
def test_a_qdq_block(seed):
    """With powers of two for scales, floats are exact too, so any order of steps gives the same."""
    random = np.random.default_rng(seed)
    x, w, attributes, sums, kernel = random_conv(random)
    zero, w_zero = (
        codes(random, (), x.dtype),
        np.zeros(len(w), w.dtype) + (128 if w.dtype == np.uint8 else 0),
    )
    w_scale = (2.0 ** random.integers(-9, -7, len(w))).astype(np.float32)
    bias = random.integers(-99, 99, len(w)).astype(np.float32)
    expected = sums(zero, w_zero) * (0.5 * w_scale[:, None, None]) + bias[:, None, None]
    arrays = {"x": x, "s": np.float32(0.5), "z": zero, "w": w, "t": w_scale, "q": w_zero, "b": bias}
    nodes = [
        node("DequantizeLinear", "xsz", "X"),
        node("DequantizeLinear", "wtq", "W", axis=0),
        node("Conv", "XWb", "0", **attributes),
    ]

    def then(op, *others, **more):
        nodes.append(node(op, [nodes[-1].output[0], *others], [f"{op}{len(nodes)}"], **more))

    arrays |= {
        "u": np.float32(2),
        "v": codes(random, ()),
        "r": codes(random, expected.shape, x.dtype),
    }
    if random.random() < 0.5:
        then("QuantizeLinear", "u", "v")
        then("DequantizeLinear", "u", "v")
        expected = (saturated(expected / 2, arrays["v"]) - np.float32(arrays["v"])) * 2
    if random.random() < 0.5:
        nodes.insert(0, node("DequantizeLinear", "rsz", "R"))
        then("Add", "R")
        expected = expected + (arrays["r"] - np.float32(zero)) * 0.5
    if activation := random.choice(["", "Relu", "Abs"]):
        then(activation)
        expected = np.maximum(expected, 0) if activation == "Relu" else np.abs(expected)
    if random.random() < 0.7:
        then("QuantizeLinear", "u", "z")
        expected = saturated(expected / 2, zero)
        if random.random() < 0.3:
            then("DequantizeLinear", "u", "z")
            then("MaxPool", kernel_shape=[1, 1], strides=[2, 2])
            then("QuantizeLinear", "u", "z")
            expected = expected[..., ::2, ::2]
    nodes[-1].output[0] = "y"
    for result in run_each_way(nodes, arrays, "xr", kernel):
        np.testing.assert_array_equal(result, expected)


def test_quantizing_an_input_divides():
    """A reciprocal would move some of these across a tie."""
    scale = np.float32(0.3)
    x = np.nextafter((np.arange(255, dtype=np.float32) + 0.5) * scale, np.float32([[0], [999]]))
    arrays = {"x": x, "s": scale, "w": np.eye(255, dtype=np.int8)}
    nodes = [node("QuantizeLinear", "xs", "q"), node("MatMulInteger", "qw", "y")]
    for result in run_each_way(nodes, arrays, "x", "int8 product"):
        np.testing.assert_array_equal(result, np.rint(x / scale))


@pytest.mark.parametrize("bits", [2, 4, 8])
@pytest.mark.parametrize("zeros", [None, "packed", "floats"])
@pytest.mark.parametrize(("rows", "depth", "block"), [(1, 576, 32), (3, 100, 16), (40, 900, 128)])
def test_matmul_nbits(bits, zeros, rows, depth, block, tmp_path):
    random, columns, blocks = np.random.default_rng(0), 70, -(-depth // block)
    arrays = {
        "w": codes(random, (columns, blocks, block * bits // 8), np.uint8),
        "s": normal(columns, blocks),
    }
    if zeros == "floats":
        arrays["z"] = normal(columns, blocks) + 2
    elif zeros:
        arrays["z"] = codes(random, (columns, -(-blocks * bits // 8)), np.uint8)
    sizes = {"K": depth, "N": columns, "bits": bits, "block_size": block}
    product = node("MatMulNBits", ["x", *arrays], "y", domain="com.microsoft", **sizes)
    proto, x = model([product], [value("x", (1, rows, depth))], **arrays), normal(1, rows, depth)

    def fields(packed):
        digits = packed[..., None] >> np.arange(0, 8, bits) & (1 << bits) - 1
        return digits.reshape(columns, -1)

    centre = arrays.get("z", np.full((columns, blocks), 1 << bits - 1))
    centre = fields(centre)[:, :blocks] if zeros == "packed" else centre
    weights = (fields(arrays["w"]) - np.repeat(centre, block, 1)) * np.repeat(arrays["s"], block, 1)
    expected = x @ weights[:, :depth].T
    assert "weights" in load(proto).explain()
    load(proto).save(tmp_path / "again.onnx")
    results = [
        load(proto)(x),
        load(proto, optimize=False)(x),
        plait.load_model(tmp_path / "again.onnx")(x),
    ]
    for result in results + oracle(onnx.load(tmp_path / "again.onnx"), {"x": x}):
        assert np.abs(result - expected).max() <= 1e-5 * np.abs(expected).max()
