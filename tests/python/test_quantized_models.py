"""`quantize` of a model, and the precision bfloat16."""

import types

import ml_dtypes
import numpy as np
import onnx
import onnx_models
import onnxruntime
import pytest
import torch
import torch.nn.functional as F
from onnx_models import normal
from onnxruntime import quantization

import plait
from plait import nn


def weights(*shape):
    return normal(*shape) / np.float32(np.sqrt(np.prod(shape[1:])))


def convolutions(x):
    x = nn.max_pool2d(nn.relu(nn.conv2d(x, weights(32, 3, 3, 3), normal(32), padding=1)), 2)
    wide = nn.relu6(nn.conv2d(x, weights(96, 32, 1, 1), normal(96)))
    wide = nn.silu(nn.conv2d(wide, weights(96, 1, 3, 3), padding=1, groups=96))
    change = nn.conv2d(wide, weights(32, 96, 1, 1))
    x = x + nn.batch_norm(change, normal(32), 1 + normal(32) ** 2, 1 + normal(32) / 9, normal(32))
    x = nn.relu(nn.conv2d(x, weights(40, 32, 3, 3), stride=2))
    return nn.linear(plait.mean(x, axis=(2, 3)), weights(10, 40), normal(10))


def transformer(ids):
    table = plait.asarray(normal(600, 64))
    x = nn.layer_norm(nn.embedding(ids, table), (64,))
    parts = [nn.linear(x, np.roll(weights(64, 64), i, 0), normal(64)) for i in range(3)]
    x = nn.layer_norm(x + nn.scaled_dot_product_attention(*parts), (64,))
    x = x + nn.linear(nn.gelu(nn.linear(x, weights(130, 64), normal(130))), weights(64, 130))
    return nn.linear(x, table)


def images(seed, batch=2):
    return np.random.default_rng(seed).standard_normal((batch, 3, 20, 24), np.float32)


def tokens(seed, batch=2):
    return np.random.default_rng(seed).integers(0, 600, (batch, 30))


NETWORKS = {
    "convolutions": (convolutions, plait.Spec("float32", ("batch", 3, 20, 24)), images),
    "transformer": (transformer, plait.Spec("int64", ("batch", 30)), tokens),
}


def error_of(result, expected):
    return np.linalg.norm(np.asarray(result) - np.asarray(expected)) / np.linalg.norm(expected)


@pytest.mark.parametrize("network", NETWORKS)
@pytest.mark.parametrize(
    ("dtype", "calibrates", "form", "kernel", "bound"),
    [
        ("int8", True, "int8", "int8 product", 0.04),
        ("int8", False, "int8 dynamic", "int8 product", 0.04),
        ("int4", False, "int4 weights", " weights", 0.2),
        ("int4", True, "int4 weights", " weights", 0.2),
    ],
)
def test_it_stays_near_and_saves_as_standard_onnx(
    network, dtype, calibrates, form, kernel, bound, tmp_path
):
    function, spec, make = NETWORKS[network]
    model, path, x = plait.compile(function, spec), tmp_path / "small.onnx", make(99, 3)
    feeds = [{"input": make(seed)} for seed in range(8)] if calibrates else None
    small = plait.quantize(model, dtype, calibration=feeds)
    assert 0 < error_of(small(x), model(x)) < bound
    assert error_of(small(x[:1]), small(x)[:1]) < 1e-5
    assert kernel in small.explain(batch=3)
    layers = plait.quantization_report(small)
    assert {layer.form for layer in layers if layer.op == "matmul"} == {form}

    small.save(path)
    onnx.checker.check_model(path, full_check=True)
    nodes = onnx.load(path).graph.node
    assert {node.domain for node in nodes} == {""}
    assert "DequantizeLinear" in {node.op_type for node in nodes}
    again = plait.load_model(path)
    assert again.explain(batch=3).count(kernel) == small.explain(batch=3).count(kernel)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    (theirs,) = onnxruntime.InferenceSession(path, options).run(None, {"input": x})
    inlined = plait.compile(small, spec)
    for result in (again(x), plait.load_model(path, optimize=False)(x), theirs, inlined(x)):
        assert error_of(result, small(x)) < 0.005


def test_activations_stay_in_bytes_between_convolutions():
    function, spec, make = NETWORKS["convolutions"]
    small = plait.quantize(plait.compile(function, spec), calibration=[{"input": make(0)}])
    plan = small.explain(batch=1)
    assert plan.count("int8 product") == 5
    assert "into a window" in plan
    assert all("uint8" in line for line in plan.splitlines() if "= max_pool" in line)


def test_threads_change_no_bit():
    results = []
    for threads in (1, 2):
        model = plait.compile(convolutions, NETWORKS["convolutions"][1], threads=threads)
        results.append(plait.quantize(model, calibration=[{"input": images(0)}])(images(1, 9)))
    np.testing.assert_array_equal(*results)


def test_a_sensitive_layer_stays_in_float():
    """One input is huge and unused, so no grid has room for the others."""
    first = weights(16, 16) * (np.arange(16) > 0).astype(np.float32)
    x = normal(50, 16) + np.float32([1e4] + [0] * 15)
    spec = plait.Spec("float32", ("n", 16))
    model = plait.compile(lambda x: nn.linear(nn.linear(x, first), weights(8, 16)), spec)
    small = plait.quantize(model, calibration=[{"input": x}])
    layers = plait.quantization_report(small)
    assert [layer.form for layer in layers] == ["float32", "int8"]
    assert layers[0].error > 0.05 > layers[1].error
    assert error_of(small(x), model(x)) == pytest.approx(layers[1].error, rel=0.01)
    untouched = plait.quantize(model, calibration=[{"input": x}], tolerance=0)
    np.testing.assert_array_equal(untouched(x), model(x))


@pytest.mark.parametrize("rows", [0, 4])
def test_a_first_state_says_nothing_of_later_ones(rows):
    def step(x, state):
        return plait.concat([nn.linear(x, weights(8, 16)), nn.linear(state, weights(8, 20))])

    specs = plait.Spec("float32", (4, 16), name="x"), plait.Spec("float32", ("n", 20), name="state")
    model, feed = plait.compile(step, *specs), {"x": normal(4, 16), "state": normal(3, 20)}
    small = plait.quantize(model, calibration=[feed | {"state": np.zeros((rows, 20), np.float32)}])
    assert [layer.form for layer in plait.quantization_report(small)] == ["int8", "int8 dynamic"]
    assert error_of(small(**feed), model(**feed)) < 0.02


def test_a_few_large_channels_leave_room_for_the_rest():
    x, w = normal(400, 64), weights(30, 64)
    x[:, 0], w[:, 0] = 300 + 20 * x[:, 0], w[:, 0] / 20
    model = plait.compile(lambda x: nn.linear(x, w), plait.Spec("float32", ("n", 64)))
    small = plait.quantize(model, calibration=[{"input": x[:300]}])
    assert [layer.form for layer in plait.quantization_report(small)] == ["int8"]
    assert error_of(small(x[300:]), model(x[300:])) < 0.03
    assert error_of(plait.quantize(model)(x), model(x)) > 0.2


@pytest.mark.parametrize("form", ["QDQ", "QOperator", "dynamic"])
@pytest.mark.parametrize("codes", ["QUInt8", "QInt8"])
def test_files_from_onnxruntime_run_on_integer_kernels(form, codes, tmp_path):
    node = onnx.helper.make_node
    nodes = [
        node("Conv", "xw", "a", pads=[1] * 4),
        node("Sigmoid", "a", "b"),
        node("Mul", "ab", "c"),
        node("LeakyRelu", "a", "d", alpha=0.2),
        node("Add", "cd", "e"),
        node("Concat", "ec", "f", axis=1),
        node("AveragePool", "f", "g", kernel_shape=[2, 2], strides=[2, 2]),
        node("GlobalAveragePool", "g", "h"),
        node("Flatten", "h", "i"),
        node("Gemm", "iuv", "j", transB=1),
        node("Softmax", "j", "y"),
    ]
    arrays = {"w": weights(16, 3, 3, 3), "u": weights(5, 32) * 4, "v": normal(5)}
    proto = onnx_models.model(nodes, [onnx_models.value("x", (2, 3, 20, 24))], **arrays)
    proto.graph.output[0].CopyFrom(onnx_models.value("y", (2, 5)))
    path, feed = tmp_path / "small.onnx", {"x": images(0)}
    (expected,) = onnx_models.oracle(proto, feed)
    if form == "dynamic":
        quantization.quantize_dynamic(proto, path, weight_type=quantization.QuantType[codes])
    else:
        feeds = iter([feed])
        reader = types.SimpleNamespace(get_next=lambda: next(feeds, None))
        options = {"per_channel": True, "activation_type": quantization.QuantType[codes]}
        quantization.quantize_static(proto, path, reader, quantization.QuantFormat[form], **options)
    model = plait.load_model(path)
    assert model.explain().count("int8 product") >= 2
    assert error_of(model(**feed), expected) < 0.03


def test_layers_in_a_branch_get_scales_at_run_time():
    def choose(x):
        return plait.cond(plait.sum(x) > 0, lambda: nn.linear(x, weights(8, 16)), lambda: x[:, :8])

    model, x = plait.compile(choose, plait.Spec("float32", (4, 16))), np.abs(normal(4, 16))
    small = plait.quantize(model, calibration=[{"input": x}])
    assert [layer.form for layer in plait.quantization_report(small)] == ["int8 dynamic"]
    assert 0 < error_of(small(x), model(x)) < 0.02
    np.testing.assert_array_equal(small(-x), -x[:, :8])


@pytest.mark.parametrize(
    ("calibration", "message"),
    [
        ([], "calibration set is empty"),
        ([{"input": images(0)}, {"input": images(0)[:, :2]}], r"feed 1: .*\[2, 2, 20, 24\]"),
        ([{"input": images(0) * np.float32("nan")}], "feed 0: .*NaN"),
        ([{"input": images(0, 0)}], "feed 0: .*empty"),
        ([{"image": images(0)}], "image"),
        ([images(0)], "each calibration feed"),
        ({"input": images(0)}, "list of feeds"),
    ],
)
def test_a_bad_calibration_set_is_refused(calibration, message):
    model = plait.compile(convolutions, NETWORKS["convolutions"][1])
    with pytest.raises(plait.Error, match=message):
        plait.quantize(model, "int8", calibration=calibration)


def rounded(x):
    return torch.tensor(x.astype(ml_dtypes.bfloat16).astype(np.float64))


@pytest.mark.parametrize("optimize", [True, False])
@pytest.mark.parametrize(("rows", "depth", "columns"), [(1, 1, 2), (2, 33, 70), (50, 2000, 64)])
def test_bfloat16_rounds_operands_and_sums_in_float32(optimize, rows, depth, columns):
    x, w, bias = normal(rows, depth), weights(columns, depth), normal(columns)
    spec = plait.Spec("float32", x.shape)
    model = plait.compile(
        lambda x: nn.relu(nn.linear(x, w, bias)), spec, precision="bfloat16", optimize=optimize
    )
    expected = F.relu(rounded(x) @ rounded(w).T + torch.tensor(bias))
    np.testing.assert_allclose(model(x), expected, atol=1e-5)


@pytest.mark.parametrize("channels", [3, 32])
def test_bfloat16_convolution(channels):
    x, w = normal(2, channels, 9, 11), weights(20, channels, 3, 3)
    model = plait.compile(
        lambda x: nn.conv2d(x, w, padding=1), plait.Spec("float32", x.shape), precision="bfloat16"
    )
    np.testing.assert_allclose(model(x), F.conv2d(rounded(x), rounded(w), padding=1), atol=1e-5)


@pytest.mark.parametrize("network", NETWORKS)
def test_bfloat16_networks(network):
    function, spec, make = NETWORKS[network]
    model = plait.compile(function, spec, precision="bfloat16")
    assert "bfloat16 product" in model.explain(batch=2)
    assert 0 < error_of(model(make(0)), plait.compile(function, spec)(make(0))) < 0.01
