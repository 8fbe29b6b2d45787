"""A model whose weights are too large for one protobuf message."""

import numpy as np
import onnx
import onnxruntime

import plait


def test_more_than_2_gb_are_saved_beside_the_file_and_loaded(tmp_path):
    tables = [plait.arange(i, i + 300_000_000, dtype="int32") for i in (0, 7)]
    spec = plait.Spec("int64", ["n"], "at")
    path = tmp_path / "large.onnx"
    plait.compile(lambda at: tables[0][at] + tables[1][at], spec).save(path)
    tables.clear()
    assert path.with_suffix(".onnx.data").stat().st_size > 2**31
    onnx.checker.check_model(path)
    at = np.array([0, 299_999_999, 12345])
    np.testing.assert_array_equal(plait.load_model(path)(at), 2 * at + 7)
    np.testing.assert_array_equal(
        onnxruntime.InferenceSession(path).run(None, {"at": at})[0], 2 * at + 7
    )
    path.with_suffix(".onnx.data").unlink()
