"""The models that bench/zoo.py exported into the folder PLAIT_ZOO, on each device."""

import os
from pathlib import Path

import numpy as np
import pytest

import plait

TOLERANCE = 1e-4  # of the largest value, as in bench/race.py
MODELS = sorted(Path(os.environ["PLAIT_ZOO"]).glob("*.onnx"))


def test_the_zoo_is_whole():
    assert len(MODELS) == 11


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_model_gives_the_output_of_pytorch(device, path):
    feed = dict(np.load(path.with_suffix(".npz")))
    expected = np.load(path.with_suffix(".npy"))
    model = plait.load_model(path, device=device)
    assert "on the CPU" not in model.explain()
    result = np.asarray(model.run(feed)["output"])
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
    error = np.abs(result - expected).max() / np.abs(expected).max()
    print(f"{path.stem} on {device}: error {error:.1e}")
    assert error <= TOLERANCE
    # CUDA's later runs are a graph, whose kernels overlap.
    for _ in range(20 if device.startswith("cuda") else 0):
        np.testing.assert_array_equal(np.asarray(model.run(feed)["output"]), result)
