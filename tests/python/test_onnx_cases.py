"""ONNX's own node cases: each one matches, or is refused for a reason that is listed here."""

import re
import warnings
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases

import plait

# The inputs that must be known when a model loads, by position. The cases feed them at run time.
CONSTANT_INPUTS = {
    "Dropout": [2],
    "Pad": [3],
    "Reduce.*": [1],
    "Resize": [2],
    "Slice": [3, 4],
    "Squeeze|Unsqueeze|Upsample": [1],
}

# Each case runs in these forms, which take different paths through the importer and the compiler.
FORMS = [
    "fed",  # as it is written
    "named",  # as in a real model: the first input has named sizes, and the others are weights
    "folded",  # every input is a constant
]

# Where "case-form" matches on the left, Plait must refuse in the words on the right.
REFUSALS = {
    "batchnorm.*training_mode": "only inference",
    "training_dropout": "training mode is not supported",
    "maxpool_with_argmax": "its output 1 is not supported",
    "resize.*antialias": "antialiasing is not supported",
    "resize_tf_crop_and_resize": "tf_crop_and_resize. is not supported",
    "resize.*not_(larger|smaller)": "keep_aspect_ratio_policy .* is not supported",
    "affine_grid_3d_align_corners_expanded-fed": "must have one type and rank",
    "constantofshape.*-named": "a list of sizes must be .* of a fixed length",
    "reduce_(max|min)_empty_set.*-named": "expected no empty axis",
}

# These expect the part of a window that hangs over the padding to count in its average. ONNX
# Runtime and PyTorch do not count it, so the first of them gives the expected output instead.
DISPUTED = "averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"
# These ask for log(1 + tiny) to the precision of tiny. Plait gives it to the precision of 1.
ROUNDED_AT_ONE = "logsoftmax_small_log_probability"

INTEGERS = [f"{kind}{bits}" for kind in ("INT", "UINT") for bits in (8, 16, 32, 64)]
ELEMENT_TYPES = {
    getattr(onnx.TensorProto, name)
    for name in ("BOOL", "FLOAT16", "BFLOAT16", "FLOAT", "DOUBLE", *INTEGERS)
}
NEWEST_OPSET = 29


def imported_ops():
    """All of ONNX's ops, but for those that the importer names as unsupported.

    One that it drops loses its cases silently, which is why the manual's list is checked below.
    """
    ops = {schema.name for schema in onnx.defs.get_all_schemas_with_history() if not schema.domain}
    graph = helper.make_graph([helper.make_node(op, [], []) for op in ops], "all", [], [])
    with pytest.raises(plait.Error, match="ops that Plait does not support") as refusal:
        plait.load_model(helper.make_model(graph).SerializeToString())
    return ops - set(re.findall(r"\w+", str(refusal.value).rpartition(":")[2]))


def all_nodes(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from all_nodes(attribute.g)


def collect():
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        cases = collect_testcases()
    return [
        case
        for case in cases
        if all(node.op_type in OPS and not node.domain for node in all_nodes(case.model.graph))
    ]


OPS = imported_ops()
CASES = collect()


def expected_refusal(case, form):
    """The words that the case must be refused in, or None if it must run."""
    graph = case.model.graph
    types = [value.type for value in (*graph.input, *graph.output)]
    if not all(each.HasField("tensor_type") for each in types):
        return "only tensors are supported"
    if not ELEMENT_TYPES.issuperset(each.tensor_type.elem_type for each in types):
        return "the element type .* is not supported"
    if not 7 <= case.model.opset_import[0].version <= NEWEST_OPSET:
        return "Plait reads 7 to"
    name = f"{case.name}-{form}"
    return next((words for pattern, words in REFUSALS.items() if re.search(pattern, name)), None)


def to_array(value):
    return (
        numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)
    )


def to_tensor(array):
    """NumPy has no bfloat16 of its own to exchange, so that goes by way of float32."""
    if array.dtype.name != "bfloat16":
        return array
    return plait.astype(plait.asarray(array.astype(np.float32)), plait.bfloat16)


def prepare(case, form):
    """The case's model, as bytes, and what is left to feed it."""
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    graph = model.graph
    constants = {
        name
        for node in all_nodes(graph)
        for op, positions in CONSTANT_INPUTS.items()
        if re.fullmatch(op, node.op_type)
        for position, name in enumerate(node.input)
        if position in positions
    }
    feed = {}
    for index, (declared, value) in enumerate(zip(graph.input, case.data_sets[0][0], strict=True)):
        if not declared.type.HasField("tensor_type"):
            continue
        if declared.name in constants or form == "folded" or (form == "named" and index > 0):
            graph.initializer.append(numpy_helper.from_array(to_array(value), declared.name))
            continue
        feed[declared.name] = to_array(value)
        if form == "named":
            for axis, size in enumerate(declared.type.tensor_type.shape.dim):
                size.dim_param = f"{declared.name}_{axis}"
    return model.SerializeToString(), feed


def assert_matches(result, expected, case):
    assert result.dtype == getattr(plait, expected.dtype.name)
    rtol, atol = case.rtol, case.atol
    if ROUNDED_AT_ONE in case.name:
        atol = np.finfo(expected.dtype).eps
    # Each step of a chain in 16 bits rounds, in the reference too.
    if expected.dtype.name == "float16":
        rtol = max(rtol, 2**-9)
    if expected.dtype.name == "bfloat16":
        result, expected = plait.astype(result, plait.float32), expected.astype(np.float32)
        rtol = 2**-6
    if expected.dtype.kind == "f":
        np.testing.assert_allclose(np.asarray(result), expected, rtol, atol, strict=True)
    else:
        np.testing.assert_array_equal(np.asarray(result), expected, strict=True)


def expected_outputs(case, source, feed):
    if DISPUTED in case.name:
        return onnxruntime.InferenceSession(source).run(None, feed)
    return [to_array(value) for value in case.data_sets[0][1]]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(case, form):
    source, feed = prepare(case, form)

    def run(optimize):
        model = plait.load_model(source, optimize=optimize)
        return model.run({name: to_tensor(value) for name, value in feed.items()}).values()

    if words := expected_refusal(case, form):
        with pytest.raises(plait.Error, match=words):
            run(optimize=True)
        return
    outputs = expected_outputs(case, source, feed)
    for optimize in (True, False):
        for result, expected in zip(run(optimize), outputs, strict=True):
            assert_matches(result, expected, case)


def test_the_manual_lists_the_ops_that_are_imported():
    page = (Path(__file__).parents[2] / "docs/onnx.md").read_text()
    section = page.split("\n## Ops\n")[1].split("\n#")[0]
    rows = [line for line in section.splitlines() if line.startswith("|")]
    assert sorted(re.findall(r"`(\w+)`", "".join(rows))) == sorted(OPS)
