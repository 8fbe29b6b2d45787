"""ONNX's own node cases, through plait.onnx_backend: each one matches, or is refused by name.

Run as a program, this counts the cases that Plait and ONNX Runtime pass.
"""

import re
import warnings
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx.backend.test.runner import Runner

import plait
from plait import onnx_backend

# Each case runs in these forms, which take different paths through the importer and the compiler.
FORMS = [
    "fed",  # as it is written
    "named",  # as in a real model: the first input has named sizes, and the others are weights
    "folded",  # every input is a constant
]

REFUSED_OPS = {"ImageDecoder", "DequantizePacked", "FlexAttention"}
# These expect one particular random draw.
DRAWN = "bernoulli|training_dropout(?!_zero_ratio)"
# These expect the part of a window that hangs over the padding to count in its average. ONNX
# Runtime and PyTorch do not count it, so the first of them gives the expected output instead.
DISPUTED = "averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"
# The first expect NumPy's own rounding in place of a zero. The others spell log(1 + tiny) out op by
# op, and expect it to the precision of tiny.
ROUNDED_AT_ONE = "dft_inverse(_opset19)?$|logsoftmax_small_log_probability.*_expanded"

with warnings.catch_warnings(), np.errstate(all="ignore"):
    warnings.simplefilter("ignore")
    CASES = collect_testcases()


def expected_refusal(case, form):
    """The words that the case must be refused in, or None if it must run."""
    if form == "named" and re.search("reduce_(max|min)_empty|exp_empty_set_expanded_", case.name):
        return "expected no empty axis"
    for opset in case.model.opset_import:
        if not opset.domain and opset.version < 7:
            return "Plait reads 7 to"
    for node in case.model.graph.node:
        if node.op_type in REFUSED_OPS or node.domain.startswith(("ai.onnx.ml", "ai.onnx.preview")):
            return f"does not support: .*{node.op_type}"
    return None


def to_array(value):
    if isinstance(value, onnx.TensorProto):
        return numpy_helper.to_array(value)
    if isinstance(value, list):
        return [to_array(item) for item in value]
    return None if value is None else np.asarray(value)


def prepare(case, form):
    """The case's model, and what is left to feed it."""
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    graph = model.graph
    feed = {}
    for index, (declared, value) in enumerate(zip(graph.input, case.data_sets[0][0], strict=True)):
        is_tensor = declared.type.HasField("tensor_type")
        if is_tensor and (form == "folded" or (form == "named" and index > 0)):
            graph.initializer.append(numpy_helper.from_array(to_array(value), declared.name))
            continue
        feed[declared.name] = to_array(value)
        if is_tensor and form == "named":
            for axis, size in enumerate(declared.type.tensor_type.shape.dim):
                size.dim_param = f"{declared.name}_{axis}"
    return model, feed


def assert_matches(result, expected, case):
    if isinstance(expected, list):
        for pair in zip(result, expected, strict=True):
            assert_matches(*pair, case)
        return
    if expected is None:
        assert result is None
        return
    assert result.shape == expected.shape
    if expected.dtype.kind in "OU":
        assert result.tolist() == expected.tolist()
        return
    assert result.dtype == expected.dtype
    if re.search(DRAWN, case.name):
        return
    if expected.dtype.kind in "biu":
        np.testing.assert_array_equal(result, expected)
        return
    atol = 2 * np.finfo(expected.dtype).eps if re.search(ROUNDED_AT_ONE, case.name) else case.atol
    # Each step of a chain in 16 bits rounds, in the reference too.
    rtol = max(case.rtol, {"float16": 2**-9, "bfloat16": 2**-6}.get(expected.dtype.name, 0))
    np.testing.assert_allclose(result.astype(float), expected.astype(float), rtol, atol)


def expected_outputs(case):
    return to_array(list(case.data_sets[0][1]))


def by_onnxruntime(model, feed):
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, feed)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(case, form):
    model, feed = prepare(case, form)
    if words := expected_refusal(case, form):
        with pytest.raises(plait.Error, match=words):
            onnx_backend.run_model(model, feed)
        return
    outputs = by_onnxruntime(model, feed) if DISPUTED in case.name else expected_outputs(case)
    for optimize in (True, False):
        assert_matches(onnx_backend.run_model(model, feed, optimize=optimize), outputs, case)


def count_passes(run):
    """By the onnx package's own comparison, with none of the allowances above."""
    passes = 0
    for case in CASES:
        try:
            results = run(*prepare(case, "fed"))
            Runner.assert_similar_outputs(expected_outputs(case), results, case.rtol, case.atol)
        except Exception:
            continue
        passes += 1
    return passes


def test_at_least_95_percent_pass_as_onnx_counts_them():
    assert count_passes(onnx_backend.run_model) >= 0.95 * len(CASES)


def test_one_node_runs_alone():
    x = np.arange(6.0).reshape(2, 3)
    (y,) = onnx_backend.run_node(helper.make_node("Transpose", ["x"], ["y"]), [x])
    np.testing.assert_array_equal(y, x.T)
    assert onnx_backend.supports_device("CUDA") == ("cuda" in plait.devices())


def test_the_manual_lists_the_ops_that_are_refused():
    ops = {schema.name for schema in onnx.defs.get_all_schemas_with_history() if not schema.domain}
    nodes = [helper.make_node(op, [], [op]) for op in ops]
    graph = helper.make_graph(nodes, "all", [], list(map(helper.make_empty_tensor_value_info, ops)))
    with pytest.raises(plait.Error, match="ops that Plait does not support") as refusal:
        plait.load_model(helper.make_model(graph).SerializeToString())
    page = (Path(__file__).parents[2] / "docs/onnx.md").read_text()
    for op in re.findall(r"\w+", str(refusal.value).rpartition(":")[2]):
        assert f"`{op}`" in page


if __name__ == "__main__":
    onnxruntime.set_default_logger_severity(4)
    print(f"of the {len(CASES)} cases of onnx {onnx.__version__}")
    print("Plait passes", count_passes(onnx_backend.run_model))
    print(f"ONNX Runtime {onnxruntime.__version__} passes", count_passes(by_onnxruntime))
