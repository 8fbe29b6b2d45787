"""Cutting, fixing and saving models, and ops of one's own."""

import numpy as np
import onnx
import pytest
from onnx.helper import make_node as node
from onnx_models import assert_close, load, model, normal, oracle, refused, value

import plait

X, WEIGHT, SHIFT = normal(2, 3), normal(3, 4), normal(4)
PRODUCT = X @ WEIGHT


def network(middle="Relu", **attributes):
    nodes = [
        node("MatMul", ["x", "w"], ["product"]),
        node(middle, ["product"], ["active"], **attributes),
        node("Add", ["active", "shift"], ["y"]),
    ]
    return model(nodes, [value("x", ["batch", 3]), value("shift", [4])], w=WEIGHT)


def names(specs):
    return [spec.name for spec in specs]


def test_any_inner_value_is_an_output():
    whole = load(network())
    assert whole.values == ["product", "active", "y"]
    product, y = whole.cut(outputs=["product", "y"])(X, SHIFT)
    assert_close(product, PRODUCT)
    assert_close(y, np.maximum(PRODUCT, 0) + SHIFT)
    refused(ValueError, 'no value named "prodct"', lambda: whole.cut(outputs="prodct"))


def test_a_cut_takes_inner_values_as_inputs():
    tail = load(network()).cut(inputs="product")
    assert [(x.name, x.shape) for x in tail.inputs] == [("product", ("batch", 4)), ("shift", (4,))]
    assert_close(tail(normal(5, 4), SHIFT), np.maximum(normal(5, 4), 0) + SHIFT)
    assert names(tail.cut(inputs="product", outputs="active").inputs) == ["product"]


def test_an_unsupported_op_can_be_cut_away():
    proto = network("Mystery", domain="own")
    refused(NotImplementedError, "own.Mystery", load, proto)
    assert_close(load(proto, outputs="product")(X, SHIFT), PRODUCT)
    proto.graph.value_info.append(value("active", ["batch", 4]))
    assert_close(load(proto, inputs="active")(PRODUCT, SHIFT), PRODUCT + SHIFT)


@pytest.mark.parametrize("is_compiled", [False, True])
def test_sizes_and_inputs_can_be_fixed(is_compiled):
    whole = load(network())
    if is_compiled:
        whole = plait.compile(whole, *whole.inputs)
    shift = SHIFT.copy()
    fixed = whole.fix(batch=2, inputs={"shift": shift})
    shift[:] = 0
    assert [(x.name, x.shape) for x in fixed.inputs] == [("x", (2, 3))]
    assert_close(fixed(X), np.maximum(PRODUCT, 0) + SHIFT)
    refused(ValueError, "length", lambda: whole.fix(length=2))
    refused(ValueError, "shift", lambda: whole.fix(inputs={"shift": X}))


def test_an_op_of_ones_own():
    def scaled(x, factor, label, sizes):
        assert (label, sizes) == ("a", [1, 2])
        return x * factor

    proto = network("Scaled", domain="own", factor=0.5, label="a", sizes=[1, 2])
    try:
        plait.register_op("own", "Scaled", scaled)
        loaded = load(proto)
        plait.register_op("own", "Scaled", lambda x, **_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            load(proto)
    finally:
        plait.register_op("own", "Scaled", None)
    assert_close(loaded(X, SHIFT), PRODUCT / 2 + SHIFT)
    refused(NotImplementedError, "own.Scaled", load, proto)


def test_a_function_is_saved_with_its_models_branches_loops_and_names(tmp_path):
    inner = load(network())

    def function(x):
        y = inner(x, plait.asarray(SHIFT))
        y = plait.cond(plait.sum(y) > 10, lambda y: y * 2, lambda y: -y, y)
        y = plait.while_loop(lambda y: plait.max(abs(y)) < 100, lambda y: y * 3, y)
        return {'a "name"\n': y, "rows": plait.asarray(x.shape[0] * 2)}

    compiled = plait.compile(function, plait.Spec("float32", ["batch", 3], "x"))
    path = tmp_path / "saved.onnx"
    compiled.save(path)
    onnx.checker.check_model(path, full_check=True)
    again = plait.load_model(path)
    assert again.inputs[0].shape == ("batch", 3)
    assert names(again.outputs) == names(compiled.outputs)
    for x in (X, normal(50, 3)):
        expected = [np.asarray(y) for y in compiled(x)]
        assert_close(again(x), expected)
        assert_close(oracle(onnx.load(path), {"x": x}), expected)


def test_a_save_that_is_refused_leaves_the_file(tmp_path):
    path = tmp_path / "saved.onnx"
    path.write_text("precious")
    compiled = plait.compile(plait.lgamma, plait.Spec("float32", [3]))
    refused(NotImplementedError, "lgamma", compiled.save, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["precious"]
