"""What ONNX files may hold, what is wrong with broken ones, and cases that engines got wrong."""

import contextlib
import io
import re

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.helper import make_node as node
from onnx_models import assert_close, check, graph, load, model, normal, refused, value

import plait

X, WEIGHT, BIAS = normal(2, 3), normal(3, 4), normal(4)
Y = np.maximum(X @ WEIGHT + BIAS, 0)


def layer():
    nodes = [node("Gemm", ["x", "w", "b"], ["h"], alpha=1.0), node("Relu", ["h"], ["y"])]
    return model(nodes, [value("x", ["batch", 3])], w=WEIGHT, b=BIAS)


# Files


def test_a_missing_file(tmp_path):
    refused(FileNotFoundError, "absent.onnx", plait.load_model, tmp_path / "absent.onnx")


def test_a_folder(tmp_path):
    refused(OSError, f"{tmp_path.name}.*directory", plait.load_model, tmp_path)


def npy_bytes():
    stream = io.BytesIO()
    np.save(stream, X)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        (b"", "it is empty"),
        (b"<!DOCTYPE html><title>404</title>", "not an ONNX model"),
        (b'{"architectures": ["BertModel"]}', "not an ONNX model"),
        (b"PK\x03\x04" + bytes(60), "not an ONNX model"),
        (bytes(100), "not an ONNX model"),
        (npy_bytes(), "not an ONNX model"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
    ids=["empty", "html", "json", "zip", "zeros", "npy", "lfs"],
)
def test_a_file_that_is_not_onnx(tmp_path, contents, words):
    path = tmp_path / "other.onnx"
    path.write_bytes(contents)
    refused(ValueError, f"other.onnx.*{words}", plait.load_model, path)
    refused(ValueError, words, plait.load_model, contents)


def test_a_file_cut_short_at_any_length():
    whole = layer().SerializeToString()
    for length in range(1, len(whole)):
        refused(ValueError, f"cut short.* {length} bytes", plait.load_model, whole[:length])


def small_network():
    branch = graph([node("Softmax", ["rows"], ["out"], axis=1)], outputs=["out"])
    nodes = [
        node("Conv", ["x", "w"], ["c"], pads=[1, 1, 1, 1], strides=[1, 1], auto_pad="NOTSET"),
        node("MaxPool", ["c"], ["p"], kernel_shape=[2, 2], strides=[2, 2], auto_pad="SAME_UPPER"),
        node("Slice", ["p", "zero", "two", "one", "one"], ["s"]),
        node("Transpose", ["s"], ["t"], perm=[0, 2, 3, 1]),
        node("Reshape", ["t", "shape"], ["rows"]),
        node("If", ["flag"], ["y"], then_branch=branch, else_branch=branch),
    ]
    inputs = [value("x", ["n", 1, 4, 4]), value("flag", [], bool)]
    return model(nodes, inputs, w=normal(2, 1, 3, 3), zero=[0], one=[1], two=[2], shape=[0, -1])


def test_a_damaged_byte_gives_an_error_or_a_model():
    whole, feed = small_network().SerializeToString(), (normal(1, 1, 4, 4), np.array(True))
    plait.load_model(whole)(*feed)
    for position, byte in enumerate(whole):
        for other in (0, 0x7F, 0xFF, byte ^ 1, byte ^ 2, byte ^ 8):
            with contextlib.suppress(plait.Error):
                plait.load_model(whole[:position] + bytes([other]) + whole[position + 1 :])(*feed)


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview])
def test_loading_from_bytes(kind):
    assert_close(plait.load_model(kind(layer().SerializeToString()))(X), Y)


def test_a_model_does_not_depend_on_its_bytes():
    source = bytearray(layer().SerializeToString())
    loaded = plait.load_model(source)
    source[:] = bytes(len(source))
    assert_close(loaded(X), Y)


@pytest.mark.parametrize("external", [False, True])
def test_a_model_does_not_depend_on_its_files(tmp_path, external):
    path = tmp_path / "layer.onnx"
    onnx.save(layer(), path, save_as_external_data=external, location="weights", size_threshold=0)
    loaded = plait.load_model(str(path))
    files = list(tmp_path.iterdir())
    assert len(files) == 1 + external
    for file in files:
        file.write_bytes(bytes(file.stat().st_size))
        file.unlink()
    assert_close(loaded(X), Y)


# Large tensors, which are read apart from the rest of the file


def with_large_tensors(count):
    """In initialisers, in an attribute and in a branch, and each of another size."""
    tables = [normal(4097 + 3 * i) for i in range(count)] + [normal(700_001)]
    tables += [normal(5000) > 0, np.arange(5000), normal(9001).astype(np.float16)]
    inner = graph([node("Identity", ["inner"], ["out"])], outputs=["out"], inner=normal(6000))
    nodes = [
        node("Constant", [], ["y0"], value=numpy_helper.from_array(normal(5001))),
        node("If", ["flag"], ["y1"], then_branch=inner, else_branch=inner),
        *(node("Identity", [f"w{i}"], [f"y{i + 2}"]) for i in range(len(tables))),
    ]
    constants = {f"w{i}": table for i, table in enumerate(tables)}
    proto = model(nodes, [value("flag", [], bool)], [n.output[0] for n in nodes], **constants)
    return proto, [normal(5001), normal(6000), *tables]


@pytest.mark.parametrize("storage", ["bytes", "inside", "one file", "a file each"])
def test_large_tensors(tmp_path, storage):
    (proto, expected), path = with_large_tensors(70), tmp_path / "large.onnx"
    onnx.save(
        proto,
        path,
        save_as_external_data="file" in storage,
        all_tensors_to_one_file=storage == "one file",
    )
    loaded = plait.load_model(path.read_bytes() if storage == "bytes" else path)
    for file in tmp_path.iterdir():
        file.write_bytes(b"")
    assert_close(list(loaded(np.array(True))), expected)


def outcome(source):
    try:
        return np.asarray(plait.load_model(source)(np.ones((1, 64), np.float32))).tobytes()
    except plait.Error as error:
        return str(error).removeprefix(f'"{source}": ')


def test_a_damaged_file_of_large_tensors_is_read_as_its_bytes_are(tmp_path):
    weights = {"w": normal(64, 65), "v": normal(65, 66)}
    nodes = [node("MatMul", ["x", "w"], ["h"]), node("MatMul", ["h", "v"], ["y"])]
    whole = model(nodes, [value("x", [1, 64])], **weights).SerializeToString()
    headers = set(range(len(whole)))
    for weight in weights.values():
        first = whole.index(weight.tobytes())
        headers -= set(range(first + 1, first + weight.nbytes))
    path = tmp_path / "damaged.onnx"
    for at in headers:
        changed = (
            whole[:at] + bytes([byte]) + whole[at + 1 :] for byte in (0, 0xFF, whole[at] ^ 1)
        )
        for contents in (whole[:at], *changed):
            path.write_bytes(contents)
            assert outcome(path) == outcome(contents)


# External data


def with_external_weight(folder, **entries):
    proto = layer()
    weight = proto.graph.initializer[0]
    weight.ClearField("raw_data")
    weight.data_location = TensorProto.EXTERNAL
    for key, text in entries.items():
        weight.external_data.add(key=key, value=str(text))
    folder.mkdir(exist_ok=True)
    (folder / "layer.onnx").write_bytes(proto.SerializeToString())
    return folder / "layer.onnx"


def test_external_data_in_a_subfolder_at_any_offset(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/weights").write_bytes(b"abc" + WEIGHT.tobytes() + b"more")
    path = with_external_weight(tmp_path, location="data/weights", offset=3, length=WEIGHT.nbytes)
    assert_close(plait.load_model(path)(X), Y)


def test_external_data_behind_links_as_in_a_hugging_face_cache(tmp_path):
    blob = with_external_weight(tmp_path / "blobs", location="weights")
    (tmp_path / "blobs/0123").write_bytes(WEIGHT.tobytes())
    (tmp_path / "snapshot").mkdir()
    (tmp_path / "snapshot/model.onnx").symlink_to(blob)
    (tmp_path / "snapshot/weights").symlink_to("../blobs/0123")
    assert_close(plait.load_model(tmp_path / "snapshot/model.onnx")(X), Y)


@pytest.mark.parametrize("location", ["{}/weights", "../weights", "data/../../weights", ""])
def test_external_data_outside_the_folder_is_refused(tmp_path, location):
    (tmp_path / "weights").write_bytes(WEIGHT.tobytes())
    (tmp_path / "model/data").mkdir(parents=True)
    path = with_external_weight(tmp_path / "model", location=location.format(tmp_path))
    refused(ValueError, "not inside the model's folder", plait.load_model, path)


@pytest.mark.parametrize(
    ("entries", "kind", "words"),
    [
        ({"location": "absent"}, FileNotFoundError, "absent"),
        ({"offset": 1}, ValueError, "cut short"),
        ({"offset": 2**63 - 1}, ValueError, "cut short"),
        ({"offset": -4}, ValueError, "no count of bytes"),
        ({"offset": 2**64}, ValueError, "no count of bytes"),
        ({"length": 44}, ValueError, "needs 48 bytes, but it has 44"),
    ],
)
def test_external_data_that_is_not_where_it_is_said_to_be(tmp_path, entries, kind, words):
    (tmp_path / "weights").write_bytes(WEIGHT.tobytes())
    path = with_external_weight(tmp_path, **{"location": "weights", **entries})
    refused(kind, words, plait.load_model, path)


def test_external_data_needs_a_path(tmp_path):
    source = with_external_weight(tmp_path, location="weights").read_bytes()
    refused(ValueError, "load the model by its path", plait.load_model, source)


# Graphs that are refused


def test_every_unsupported_op_is_named_once_in_one_message():
    branch = graph([node("Inner", ["x"], ["out"])], outputs=["out"])
    nodes = [
        node("Outer", ["x"], ["a"]),
        node("Outer", ["a"], ["b"]),
        node("Relu", ["b"], ["c"], domain="com.example"),
        node("If", ["c"], ["y"], then_branch=branch, else_branch=branch),
    ]
    message = refused(NotImplementedError, "ops", load, model(nodes, [value("x", [1])]))
    names = re.findall(r"[\w.]+", message.rpartition(":")[2])
    assert names == ["Inner", "Outer", "com.example.Relu"]


@pytest.mark.parametrize(
    ("bad", "kind", "words"),
    [
        (node("Relu", ["x"], ["y"], slope=0.5), NotImplementedError, "attribute .slope. is not"),
        (node("Softmax", ["x"], ["y"], axis=1.0), ValueError, ".axis. has the wrong type"),
        (node("Softmax", ["x"], ["y"], axis=2), IndexError, "axis"),
        (node("Concat", ["x"], ["y"]), ValueError, "attribute .axis. is missing"),
        (node("Gelu", ["x"], ["y"], approximate="fast"), NotImplementedError, ".fast. is not"),
        (node("Add", ["x"], ["y"]), ValueError, "input 1 is missing"),
        (node("Add", ["x", ""], ["y"]), ValueError, "input 1 is missing"),
        (node("Add", ["x", "x", "x"], ["y"]), NotImplementedError, "input 2 is not supported"),
        (node("Add", ["x", "y"], ["y"]), ValueError, ".y. is read before any node makes it"),
        (node("Relu", ["x"], ["y", "z"]), NotImplementedError, "output 1 is not supported"),
        (node("MatMul", ["x", "x"], ["y"]), ValueError, r"\[2, 3\]"),
    ],
)
def test_a_node_that_cannot_be_read_is_named(bad, kind, words):
    bad.name = "culprit"
    proto = model([bad], [value("x", [2, 3]), value("axes", [1], np.int64)])
    refused(kind, f"{bad.op_type} node .culprit.: .*{words}", load, proto)


@pytest.mark.parametrize("opset", [6, 1000])
def test_an_opset_out_of_range(opset):
    proto = model([node("Relu", ["x"], ["y"])], [value("x", [1])], opset=opset)
    refused(NotImplementedError, f"opset {opset}, but Plait reads 7 to", load, proto)


def test_an_input_that_cannot_be_declared():
    tensor = helper.make_tensor_type_proto(TensorProto.FLOAT, [1])
    declared = helper.make_value_info("x", helper.make_map_type_proto(TensorProto.INT64, tensor))
    refused(
        NotImplementedError, ".x. is not", load, model([node("Identity", ["x"], ["y"])], [declared])
    )


@pytest.mark.parametrize("dims", [[3, 5], [3, -4], [2**40, 2**40], [2**40], []])
def test_a_tensor_whose_shape_does_not_fit_its_data(dims):
    proto = layer()
    proto.graph.initializer[0].dims[:] = dims
    refused(Exception, "tensor .w.: ", load, proto)


# Inputs


def test_inputs_and_outputs_are_described():
    loaded = load(layer())
    assert [(each.name, each.dtype, each.shape) for each in (*loaded.inputs, *loaded.outputs)] == [
        ("x", plait.float32, ("batch", 3)),
        ("y", plait.float32, ("batch", 4)),
    ]


@pytest.mark.parametrize(
    ("feed", "kind", "words"),
    [
        ({"image": X}, ValueError, "no input named .image.*Its inputs are .x."),
        ({}, ValueError, "input .x. is missing"),
        ({"x": X.astype(np.float64)}, TypeError, "input .x. must be float32, but is float64"),
        ({"x": X.T}, ValueError, r"input .x. must have shape \[batch, 3\], but has shape \[3, 2\]"),
        ({"x": X[0]}, ValueError, r"input .x. must have shape \[batch, 3\], but has shape \[3\]"),
    ],
)
def test_a_wrong_input(feed, kind, words):
    loaded = load(layer())
    refused(kind, words, loaded.run, feed)
    assert_close(loaded(X), Y)


def test_sizes_with_one_name_must_agree():
    loaded = load(model([node("Add", ["a", "b"], ["y"])], [value("a", ["n"]), value("b", ["n"])]))
    refused(ValueError, "n is already 2", loaded, normal(2), normal(3))


@pytest.mark.parametrize("unknown", [None, "?", -1])
def test_sizes_with_no_name_may_differ(unknown):
    check(model([node("Relu", ["x"], ["y"])], [value("x", [unknown] * 2)]), {"x": X})


def test_declared_inner_and_output_shapes_are_only_hints():
    proto = layer()
    proto.graph.value_info.append(value("h", [1, 4]))
    proto.graph.output[0].CopyFrom(value("y", [1, 4]))
    check(proto, {"x": X}, expected=Y)


# What ordinary files do


@pytest.mark.parametrize("op", ["Softmax", "LogSoftmax"])
@pytest.mark.parametrize("opset", [7, 12, 13])
@pytest.mark.parametrize("axis", [None, 0, 1, 2, -2])
def test_softmax_flattens_before_opset_13(op, opset, axis):
    proto = model([node(op, ["x"], ["y"], axis=axis)], [value("x", ["n", 3, 4])], opset=opset)
    check(proto, {"x": normal(2, 3, 4)})


@pytest.mark.parametrize(
    ("op", "opset", "attributes"),
    [
        ("Clip", 10, {"min": -0.5}),
        ("Slice", 9, {"starts": [1, -3], "ends": [2**62, -1], "axes": [2, 3]}),
        ("Pad", 10, {"pads": [0, 0, 1, 2, 0, 0, 0, -1], "value": 2.5}),
        ("Squeeze", 12, {"axes": [1]}),
        ("Unsqueeze", 12, {"axes": [-1, 0]}),
        ("ReduceSum", 12, {"axes": [2], "keepdims": 0}),
        ("ReduceMean", 17, {"axes": [-1, 2]}),
        ("Split", 12, {"axis": 2, "split": [3]}),
        ("Upsample", 7, {"scales": [1.0, 1.0, 2.0, 3.0]}),
        ("Upsample", 7, {"scales": [1.0, 1.0, 2.0, 3.0], "mode": "linear"}),
        ("Dropout", 7, {"ratio": 0.3}),
    ],
)
def test_old_opsets_have_attributes_in_place_of_inputs(op, opset, attributes):
    proto = model([node(op, ["x"], ["y"], **attributes)], [value("x", ["n", 1, 3, 5])], opset=opset)
    check(proto, {"x": normal(2, 1, 3, 5)})


@pytest.mark.parametrize("mode", ["nearest", "linear"])
@pytest.mark.parametrize("scales", [(2, 1.5), (0.6, 0.75), (0.6, 2.5)])
def test_resize_of_opset_10(mode, scales):
    nodes = [node("Resize", ["x", "scales"], ["y"], mode=mode)]
    proto = model(nodes, [value("x", [1, 2, 7, 9])], opset=10, scales=np.float32([1, 1, *scales]))
    check(proto, {"x": normal(1, 2, 7, 9)})


@pytest.mark.parametrize("start", [-(2**63), -(2**31), -6, -5, -1, 0, 3, 2**63 - 1])
@pytest.mark.parametrize("length", [5, "n"])
def test_a_backward_slice_clamps_its_start(start, length):
    nodes = [node("Slice", ["x", "start", "end", "", "step"], ["y"])]
    inputs = [value("x", [length]), value("start", [1], np.int64)]
    rest = {"end": [-(2**63)], "step": [-1]}
    check(model(nodes, inputs[:1], start=[start], **rest), {"x": normal(5)})
    check(model(nodes, inputs, **rest), {"x": normal(5), "start": np.int64([start])})


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "wrap"])
def test_negative_pads_crop_before_the_others_fill(mode):
    nodes = [node("Pad", ["x", "pads"], ["y"], mode=mode)]
    x, pads = normal(4, 5), np.int64([-2, 3, 3, -2])
    expected = np.pad(x[2:, :-2], [(0, 3), (3, 0)], mode)
    inputs = [value("x", ["h", "w"]), value("pads", [4], np.int64)]
    check(model(nodes, inputs[:1], opset=19, pads=pads), {"x": x}, expected=expected)
    check(model(nodes, inputs, opset=19), {"x": x, "pads": pads}, expected=expected)


def test_initialisers_that_are_also_listed_as_inputs_are_constants():
    proto = layer()
    proto.graph.input.insert(0, value("w", WEIGHT.shape))
    proto.graph.input.append(value("b", BIAS.shape))
    assert [each.name for each in load(proto).inputs] == ["x"]
    check(proto, {"x": X}, expected=Y)


def test_an_empty_name_leaves_an_optional_input_or_output_out():
    nodes = [
        node("Clip", ["x", "", "high"], ["clipped"]),
        node("Gemm", ["clipped", "w", ""], ["product"]),
        node("LayerNormalization", ["product", "b", ""], ["y", "", "scale"]),
    ]
    inputs = [value("x", [2, 3])]
    check(model(nodes, inputs, ["y", "scale"], high=np.float32(0.1), w=WEIGHT, b=BIAS), {"x": X})


def test_the_standard_domain_by_its_long_name():
    proto = layer()
    proto.opset_import[0].domain = proto.graph.node[1].domain = "ai.onnx"
    proto.opset_import.append(helper.make_opsetid("ai.onnx.ml", 3))
    check(proto, {"x": X}, expected=Y)


def test_an_output_may_be_an_input_a_constant_or_read_again():
    nodes = [node("Exp", ["x"], ["y"]), node("Neg", ["y"], ["z"])]
    check(model(nodes, [value("x", [2, 3])], ["z", "x", "w", "y"], w=WEIGHT), {"x": X})


INTEGERS = [f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)]


@pytest.mark.parametrize("dtype", ["bool", "float16", "float32", "float64", *INTEGERS])
def test_typed_fields_in_place_of_raw_data(dtype):
    if dtype == "bool":
        array = np.array([True, False, True])
    else:
        limits = np.iinfo(dtype) if dtype in INTEGERS else np.finfo(dtype)
        array = np.array([limits.min, 1, limits.max], dtype)
    tensor = helper.make_tensor("w", helper.np_dtype_to_tensor_dtype(array.dtype), [3], array)
    assert not tensor.raw_data
    proto = model([node("Identity", ["w"], ["y"]), node("Constant", [], ["z"], value=tensor)])
    proto.graph.initializer.append(tensor)
    proto.graph.output.add(name="z")
    for result in load(proto)():
        np.testing.assert_array_equal(np.asarray(result), array, strict=True)


def test_branches_read_outer_values_at_any_depth():
    inner = node(
        "If",
        ["second"],
        ["chosen"],
        then_branch=graph([node("MatMul", ["e", "w"], ["p"])], outputs=["p"]),
        else_branch=graph([node("Add", ["local", "own"], ["q"])], outputs=["q"], own=normal(3)),
    )
    outer = node(
        "If",
        ["first"],
        ["picked"],
        then_branch=graph([node("Mul", ["x", "e"], ["local"]), inner], outputs=["chosen"]),
        else_branch=graph([node("Identity", ["x"], ["same"])], outputs=["same"]),
    )
    nodes = [node("Exp", ["x"], ["e"]), outer, node("Tanh", ["picked"], ["y"])]
    inputs = [value("x", ["n", 3]), value("first", [], bool), value("second", [1], bool)]
    feeds = [
        {"x": normal(rows, 3), "first": np.array(first), "second": np.array([second])}
        for rows in (2, 5)
        for first in (True, False)
        for second in (True, False)
    ]
    check(model(nodes, inputs, w=WEIGHT), *feeds)


def test_the_branch_that_is_not_taken_may_not_fit_the_input():
    nodes = [
        node("Size", ["x"], ["count"]),
        node("Equal", ["count", "six"], ["fits"]),
        node(
            "If",
            ["fits"],
            ["y"],
            then_branch=graph([node("Reshape", ["x", "grid"], ["a"])], outputs=["a"], grid=[2, 3]),
            else_branch=graph([node("Reshape", ["x", "row"], ["b"])], outputs=["b"], row=[1, -1]),
        ),
    ]
    check(model(nodes, [value("x", ["n"])], six=6), {"x": normal(5)}, {"x": normal(6)})
    check(model(nodes, [value("x", [5])], six=6), {"x": normal(5)})


# Cases that other engines got wrong


def test_windows_at_the_edge():
    pool = node(
        "AveragePool", ["x"], ["y"], kernel_shape=[2], strides=[2], ceil_mode=1, count_include_pad=1
    )
    feed = {"x": np.float32([[[1, 2, 3, 4, 5]]])}
    check(model([pool], [value("x", [1, 1, 5])]), feed, expected=np.float32([[[1.5, 3.5, 5]]]))


@pytest.mark.parametrize(
    ("op", "attributes"),
    [("MaxPool", {}), ("AveragePool", {}), ("AveragePool", {"count_include_pad": 1})],
)
@pytest.mark.parametrize(("size", "stride", "pad"), [(3, 2, 0), (7, 7, 0), (7, 3, 1)])
def test_a_pool_over_an_input_smaller_than_its_window(op, attributes, size, stride, pad):
    window = {"kernel_shape": [size] * 2, "strides": [stride] * 2, "pads": [pad] * 4}
    nodes = [node(op, ["x"], ["y"], **window, **attributes)]
    least = size - 2 * pad - stride + 1
    feeds = [{"x": normal(1, 2, least, width)} for width in range(least, 16)]
    named = model(nodes, [value("x", [1, 2, "h", "w"])])
    check(named, *feeds)
    check(model(nodes, [value("x", [1, 2, least, least])]), feeds[0])
    refused(ValueError, "short of the window", load(named), normal(1, 2, least - 1, 9))


def test_the_size_after_many_pools_stays_short():
    nodes = [
        node("MaxPool", [a], [b], kernel_shape=[2], strides=[2])
        for a, b in zip("xabc", "abcy", strict=True)
    ]
    loaded = load(model(nodes, [value("x", [1, 1, "n"])]))
    assert loaded.outputs[0].shape[2] == "max((n // 16) - 1, 0) + 1"


def test_computed_pads_of_an_empty_input():
    inputs = [value("x", ["m", "n"]), value("pads", [4], np.int64)]
    proto = model([node("Pad", ["x", "pads"], ["y"])], inputs)
    pads = np.int64([0, 1, 0, 2])
    check(proto, {"x": normal(2, 0), "pads": pads}, expected=np.zeros((2, 3), np.float32))
    check(proto, {"x": normal(0, 2), "pads": pads}, expected=np.zeros((0, 5), np.float32))


def test_computed_sizes_keep_nan_out_of_other_images():
    inputs = [value("x", ["batch", 1, 1, 2]), value("sizes", [4], np.int64)]
    proto = model([node("Resize", ["x", "", "", "sizes"], ["y"], mode="linear")], inputs)
    x = np.float32([0, 1, np.nan, np.nan]).reshape(2, 1, 1, 2)
    check(proto, {"x": x, "sizes": np.int64([2, 1, 1, 3])})


@pytest.mark.parametrize("length", [5, "n"])
def test_resize_by_a_fraction_follows_the_scale(length):
    nodes = [node("Resize", ["x", "", "scales"], ["y"], mode="linear")]
    proto = model(nodes, [value("x", [1, length])], scales=np.float32([1, 1.5]))
    expected = np.float32([np.clip((np.arange(7) + 0.5) / 1.5 - 0.5, 0, 4)])
    check(proto, {"x": np.float32([range(5)])}, expected=expected)


def test_zero_padding_then_max_pool():
    nodes = [node("Pad", ["x", "pads"], ["p"]), node("MaxPool", ["p"], ["y"], kernel_shape=[2, 2])]
    proto = model(nodes, [value("x", [1, 1, 3, 3])], pads=[0, 0, 1, 1] * 2)
    expected = np.pad(np.full((2, 2), -1, np.float32), 1)[None, None]
    check(proto, {"x": np.full((1, 1, 3, 3), -1, np.float32)}, expected=expected)


def test_a_cast_that_matters():
    nodes = [
        node("Cast", ["x"], ["half"], to=TensorProto.FLOAT16),
        node("Cast", ["half"], ["y"], to=TensorProto.FLOAT),
    ]
    feed = {"x": np.float32([1e-12, 123456.7])}
    check(model(nodes, [value("x", [2])]), feed, expected=np.float32([0, np.inf]))


def test_one_value_two_uses():
    nodes = [node("Exp", ["x"], ["e"]), node("Concat", ["e", "e"], ["y"], axis=1)]
    check(model(nodes, [value("x", [2, 3])]), {"x": X}, expected=np.tile(np.exp(X), 2))


def test_a_size_is_not_frozen():
    nodes = [
        node("Shape", ["x"], ["shape"]),
        node("Gather", ["shape", "zero"], ["rows"]),
        node("Range", ["zero", "rows", "one"], ["y"]),
    ]
    proto = model(nodes, [value("x", ["n", 3])], zero=0, one=1)
    check(proto, *({"x": normal(rows, 3)} for rows in (4, 1, 0, 9, 4)))
