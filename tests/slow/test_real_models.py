"""The models of bench/real_models.py agree with ONNX Runtime, at several sizes from one load."""

import os
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from huggingface_hub import hf_hub_download

import plait

FOLDER = Path(os.environ["PLAIT_REAL_MODELS"])
TOLERANCE = 1e-4  # of the largest value


def feeds_of(path):
    return [dict(np.load(file)) for file in sorted(FOLDER.glob(f"{path.stem}.*npz"))]


def error_of(result, expected):
    result = np.asarray(result)
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
    return np.abs(result - expected).max() / max(np.abs(expected).max(), 1)


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.onnx")), ids=lambda path: path.stem)
def test_model(path):
    model, oracle = plait.load_model(path), onnxruntime.InferenceSession(path)
    errors = [
        max(map(error_of, model.run(feed).values(), oracle.run(None, feed)))
        for feed in feeds_of(path)
    ]
    print(path.stem, *(f"{error:.1e}" for error in errors))
    assert len(errors) >= 3
    assert max(errors) <= TOLERANCE


@pytest.mark.parametrize("exporter", ["script", "dynamo"])
def test_a_runner_carries_the_cache_of_a_language_model(exporter):
    path = FOLDER / f"distilgpt2-{exporter}.onnx"
    model, oracle = plait.load_model(path), onnxruntime.InferenceSession(path)
    state = {x.name: x.name.replace("past", "present") for x in model.inputs[1:]}
    runner = model.runner(state=state)
    ids, cache = np.array([[464, 3139, 286]]), [np.zeros((1, 12, 0, 64), np.float32)] * len(state)
    for _ in range(30):
        logits, *cache = oracle.run(
            None, {"input_ids": ids, **dict(zip(state, cache, strict=True))}
        )
        assert error_of(runner.run({"input_ids": ids})["logits"], logits) <= TOLERANCE
        ids = logits[:, -1:].argmax(-1)


def test_kokoro_as_published_has_a_phase_for_every_bin():
    """Its samples depend on rounding, but a bin that rounds to nothing would make them all NaN."""
    path = hf_hub_download("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx")
    model, oracle = plait.load_model(path), onnxruntime.InferenceSession(path)
    for feed in feeds_of(Path("kokoro")):
        sound = np.asarray(model(**feed))
        assert sound.shape == oracle.run(None, feed)[0].shape
        assert np.isfinite(sound).all()
