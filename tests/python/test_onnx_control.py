"""Loops, scans, sequences and values that decide a shape, against ONNX Runtime."""

import numpy as np
import pytest
from onnx import TensorProto, helper
from onnx.helper import make_node as node
from onnx_models import check, graph, load, model, normal, value

import plait

TRIPS = [{"x": normal(rows, 3), "trips": np.array(trips)} for rows, trips in [(2, 4), (5, 1)]]
INPUTS = [value("x", ["n", 3]), value("trips", [], np.int64)]


def loop(nodes, carried, results, start="x", outputs=("y",), going="true"):
    inputs = [value("i", [], np.int64), value("going", [], bool), carried]
    body = graph([node("Identity", ["going"], ["same"]), *nodes], inputs, results)
    return node("Loop", ["trips", going, start], list(outputs), body=body)


def test_a_loop_reads_outer_values_and_stacks_its_steps():
    nodes = [node("Add", ["h", "x"], ["next"]), node("Tanh", ["next"], ["step"])]
    looped = loop(nodes, value("h", ["n", 3]), ["same", "next", "step"], outputs=["y", "all"])
    check(model([looped], INPUTS, ["y", "all"], true=True), *TRIPS)


def test_a_loop_stops_on_its_condition():
    nodes = [
        node("Add", ["h", "h"], ["next"]),
        node("ReduceL1", ["next"], ["size"], keepdims=0),
        node("Less", ["size", "limit"], ["more"]),
    ]
    looped = loop(nodes, value("h", ["n", 3]), ["more", "next", "size"], outputs=["y", "all"])
    proto = model([looped], INPUTS, ["y", "all"], true=True, limit=np.float32(300))
    check(proto, *(feed | {"trips": np.array(2**62)} for feed in TRIPS))


def test_a_carried_value_may_grow():
    looped = loop(
        [node("Concat", ["h", "x"], ["next"], axis=0)], value("h", None), ["same", "next"]
    )
    check(model([looped], INPUTS, true=True), *TRIPS, TRIPS[0] | {"trips": np.array(0)})


def test_a_loop_fills_a_sequence():
    nodes = [
        node("Cast", ["i"], ["factor"], to=TensorProto.FLOAT),
        node("Mul", ["x", "factor"], ["item"]),
        node("SequenceInsert", ["items", "item"], ["more"]),
    ]
    items = helper.make_tensor_sequence_value_info("items", TensorProto.FLOAT, None)
    nodes = [
        node("SequenceEmpty", [], ["none"]),
        loop(nodes, items, ["same", "more"], start="none", outputs=["all"]),
        node("ConcatFromSequence", ["all"], ["y"], axis=1, new_axis=1),
        node("SequenceLength", ["all"], ["count"]),
    ]
    check(model(nodes, INPUTS, ["y", "count"], true=True), *TRIPS)


@pytest.mark.parametrize("direction", [0, 1])
def test_a_scan_over_a_named_size(direction):
    nodes = [node("Add", ["h", "row"], ["next"]), node("Neg", ["next"], ["step"])]
    body = graph(nodes, [value("h", [3]), value("row", [3])], ["next", "step"])
    options = {"scan_input_directions": [direction], "scan_output_axes": [1]}
    scan = node("Scan", ["h0", "x"], ["y", "all"], body=body, num_scan_inputs=1, **options)
    check(model([scan], INPUTS, ["y", "all"], h0=normal(3)), *TRIPS)


@pytest.mark.parametrize(("op", "gates"), [("RNN", 1), ("GRU", 3), ("LSTM", 4)])
@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
def test_recurrent_layers_with_lengths(op, gates, direction):
    ways = 1 + (direction == "bidirectional")
    weights = {"w": normal(ways, gates * 6, 4), "r": normal(ways, gates * 6, 6) / 3}
    layer = node(op, "x w r b lengths h".split(), ["y", "last"], hidden_size=6, direction=direction)
    inputs = [value("x", ["steps", "batch", 4]), value("lengths", ["batch"], np.int32)]
    inputs.append(value("h", [ways, "batch", 6]))
    check(
        model([layer], inputs, ["y", "last"], b=normal(ways, gates * 12), **weights),
        {"x": normal(5, 4, 4), "lengths": np.int32([5, 2, 0, 4]), "h": normal(ways, 4, 6)},
        {"x": normal(1, 1, 4), "lengths": np.int32([1]), "h": normal(ways, 1, 6)},
    )


def test_branches_of_different_ranks():
    branches = {
        "then_branch": graph([node("Flatten", ["x"], ["a"], axis=0)], outputs=["a"]),
        "else_branch": graph([node("ReduceSum", ["x"], ["b"], keepdims=0)], outputs=["b"]),
    }
    nodes = [node("Greater", ["trips", "two"], ["many"]), node("If", ["many"], ["y"], **branches)]
    check(model(nodes, INPUTS, two=2), *TRIPS, *TRIPS)


def test_axes_and_ranks_that_come_with_the_feed():
    inputs = [value("x", None), value("axes", [1], np.int64)]
    feeds = [{"x": normal(*range(2, 4 + i % 3)), "axes": np.array([i % 2])} for i in range(8)]
    check(model([node("ReduceSum", ["x", "axes"], ["y"])], inputs), *feeds)


def test_sequences_and_optionals_are_lists_and_none():
    tensor = helper.make_tensor_type_proto(TensorProto.FLOAT, ["n"])
    items = helper.make_value_info("items", helper.make_sequence_type_proto(tensor))
    maybe = helper.make_value_info("maybe", helper.make_optional_type_proto(tensor))
    nodes = [
        node("SequenceErase", ["items"], ["rest"]),
        node("OptionalHasElement", ["maybe"], ["has"]),
    ]
    loaded = load(model(nodes, [items, maybe], ["rest", "has"]))
    assert [(x.is_sequence, x.is_optional) for x in loaded.inputs] == [(True, False), (False, True)]
    rest, has = loaded([normal(2), normal(3), normal(4)], None)
    assert [x.tolist() for x in rest] == [normal(2).tolist(), normal(3).tolist()]
    assert not has
    assert loaded([normal(2)], normal(1))[0] == []
    with pytest.raises(plait.Error, match="a list of tensors"):
        loaded(1.0)


def test_a_local_function_with_an_attribute():
    scaled = node("LeakyRelu", ["a"], ["b"])
    scaled.attribute.append(helper.make_attribute_ref("alpha", helper.AttributeProto.FLOAT))
    nodes = [
        node("Leak", ["x"], ["h"], domain="own", alpha=0.5),
        node("Leak", ["h"], ["y"], domain="own", alpha=0.1),
    ]
    proto = model(nodes, INPUTS)
    opsets = proto.opset_import[:1]
    proto.functions.append(
        helper.make_function("own", "Leak", "a", "b", [scaled], opsets, ["alpha"])
    )
    check(proto, *TRIPS)


def test_a_float16_model():
    x, w = normal(7, 32).astype(np.float16), normal(32, 9).astype(np.float16)
    nodes = [node("MatMul", ["x", "w"], ["h"]), node("Softmax", ["h"], ["y"])]
    y = load(model(nodes, [value("x", ["n", 32], np.float16)], w=w))(x)
    exact = np.exp(x.astype(float) @ w.astype(float))
    assert y.dtype == "float16"
    np.testing.assert_allclose(y, exact / exact.sum(1, keepdims=True), atol=3e-3)
