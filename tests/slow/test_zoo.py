"""Each model that bench/zoo.py exported into the folder PLAIT_ZOO gives PyTorch's output."""

import os
from pathlib import Path

import numpy as np
import pytest

import plait

TOLERANCE = 1e-4  # of the largest value, as in bench/race.py
MODELS = sorted(Path(os.environ["PLAIT_ZOO"]).glob("*.onnx")) if "PLAIT_ZOO" in os.environ else []


def test_the_zoo_is_there():
    assert MODELS, "set PLAIT_ZOO to a folder that bench/zoo.py filled, or run `make test-all`"


@pytest.mark.parametrize("optimize", [True, False], ids=["optimized", "op_by_op"])
@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_model_gives_the_output_of_pytorch(path, optimize):
    feed = dict(np.load(path.with_suffix(".npz")))
    expected = np.load(path.with_suffix(".npy"))
    model = plait.load_model(path, optimize=optimize)
    result = np.asarray(model.run(feed)["output"])
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
    error = np.abs(result - expected).max() / np.abs(expected).max()
    print(f"{path.stem}, optimize={optimize}: error {error:.1e}")
    assert error <= TOLERANCE
    # The second run finds the first one's values in the arena.
    np.testing.assert_array_equal(np.asarray(model.run(feed)["output"]), result)
