"""Making small ONNX models, and checking them against ONNX Runtime."""

import numpy as np
import onnxruntime
import pytest
from onnx import helper, numpy_helper

import plait


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, dtype=np.float32)


def value(name, shape, dtype=np.float32):
    code = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return helper.make_tensor_value_info(name, code, shape)


def graph(nodes, inputs=(), outputs=("y",), **constants):
    return helper.make_graph(
        nodes,
        "graph",
        inputs,
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [numpy_helper.from_array(np.asarray(array), name) for name, array in constants.items()],
    )


def model(nodes, inputs=(), outputs=("y",), opset=18, **constants):
    domains = {node.domain for node in nodes if node.domain}
    return helper.make_model(
        graph(nodes, inputs, outputs, **constants),
        opset_imports=[
            helper.make_opsetid("", opset),
            *(helper.make_opsetid(d, 1) for d in domains),
        ],
        ir_version=10,
    )


def load(proto, **options):
    return plait.load_model(proto.SerializeToString(), **options)


def oracle(proto, feed):
    options = onnxruntime.SessionOptions()
    # Its own rewrites are among those that changed answers.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(proto.SerializeToString(), options).run(None, feed)


def assert_close(result, expected):
    if isinstance(expected, list):
        for pair in zip(result, expected, strict=True):
            assert_close(*pair)
        return
    np.testing.assert_allclose(np.asarray(result), expected, rtol=1e-5, atol=1e-5, strict=True)


def check(proto, *feeds, expected=None):
    """One loaded model gives `expected`, or else ONNX Runtime's outputs, for each feed."""
    models = [load(proto, optimize=optimize) for optimize in (True, False)]
    for feed in feeds:
        wanted = oracle(proto, feed) if expected is None else [expected]
        for loaded in models:
            for result, each in zip(loaded.run(feed).values(), wanted, strict=True):
                assert_close(result, each)


def refused(kind, words, function, *arguments):
    with pytest.raises(plait.Error, match=words) as caught:
        function(*arguments)
    assert isinstance(caught.value, kind)
    return str(caught.value)
