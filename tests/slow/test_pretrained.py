"""Pretrained models, downloaded from Hugging Face, agree with ONNX Runtime."""

import numpy as np
import onnxruntime
import pytest
import timm
import torch
from huggingface_hub import hf_hub_download
from sklearn.datasets import load_sample_images

import plait

TOLERANCE = 1e-4  # of the largest value


def assert_close(result, expected):
    result = np.asarray(result)
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
    error = np.abs(result - expected).max() / np.abs(expected).max()
    print(f"shape {result.shape}: error {error:.1e}")
    assert error <= TOLERANCE


@pytest.fixture(scope="module")
def minilm():
    path = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    return plait.load_model(path), onnxruntime.InferenceSession(path)


def text_sizes():
    corners = [(1, 1), (1, 256), (32, 1), (32, 256)]
    around_vectors = [(2, 15), (3, 16), (5, 17), (1, 63), (7, 65), (2, 255)]
    spread = np.random.default_rng(0).integers(1, (33, 257), (14, 2)).tolist()
    # Coming back to a size must not find what a later one left behind.
    return [*corners, *around_vectors, *spread, (1, 256), (3, 16)]


@pytest.mark.parametrize(("batch", "length"), text_sizes())
def test_one_loaded_minilm_runs_at_every_size(minilm, batch, length):
    model, oracle = minilm
    rng = np.random.default_rng([batch, length])
    real_tokens = rng.integers(1, length + 1, (batch, 1))
    real_tokens[rng.integers(batch)] = length  # a tokeniser pads to the longest text
    mask = (np.arange(length) < real_tokens).astype(np.int64)
    feed = {
        "input_ids": rng.integers(1000, 30522, (batch, length)) * mask,
        "attention_mask": mask,
        "token_type_ids": (np.arange(length) > real_tokens // 2) * mask,
    }
    (expected,) = oracle.run(None, feed)
    assert_close(model.run(feed)["last_hidden_state"], expected)


@pytest.fixture(scope="module")
def resnet(tmp_path_factory):
    """The exported file, and the mean and deviation of each channel that it was trained with."""
    network = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True).eval()
    path = tmp_path_factory.mktemp("resnet") / "resnet18.onnx"
    torch.onnx.export(
        network,
        (torch.zeros(2, 3, 224, 224),),
        path,
        input_names=["image"],
        output_names=["logits"],
        dynamic_shapes=({0: "batch"},),
        verbose=False,
    )
    mean, deviation = (np.float32(network.pretrained_cfg[key]) for key in ("mean", "std"))
    return path, mean.reshape(3, 1, 1), deviation.reshape(3, 1, 1)


@pytest.mark.parametrize("optimize", [True, False], ids=["optimized", "op_by_op"])
def test_resnet_with_its_preparation_compiled_in_classifies_photographs(resnet, optimize):
    path, mean, deviation = resnet
    network, oracle = plait.load_model(path), onnxruntime.InferenceSession(path)

    def classify(frames):
        x = plait.astype(plait.permute_dims(frames, (0, 3, 1, 2)), plait.float32) / 255
        x = plait.nn.interpolate(x, size=(224, 224), mode="bilinear")
        logits = network((x - plait.asarray(mean)) / plait.asarray(deviation))
        return logits, plait.argmax(logits, axis=-1)

    spec = plait.Spec("uint8", ("frames", "height", "width", 3))
    app = plait.compile(classify, spec, optimize=optimize)

    photos = np.stack(load_sample_images().images)
    smaller_than_the_input = photos[:, 100:301, 200:391]
    for frames in (
        photos,
        photos[1:],
        np.concatenate([smaller_than_the_input, photos[:1, :201, :191]]),
    ):
        x = torch.from_numpy(frames).permute(0, 3, 1, 2).float() / 255
        x = torch.nn.functional.interpolate(x, size=(224, 224), mode="bilinear").numpy()
        (expected,) = oracle.run(None, {"image": (x - mean) / deviation})
        logits, labels = app(frames)
        assert_close(logits, expected)
        np.testing.assert_array_equal(np.asarray(labels), expected.argmax(-1))
