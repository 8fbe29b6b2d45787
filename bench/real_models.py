#!/usr/bin/env python3
"""Export and download pretrained models into a folder, for race.py and the slow tests.

Beside each NAME.onnx lie NAME.npz, the inputs to time; NAME.npy, ONNX Runtime's first output for
them; and NAME.1.npz and so on, inputs of other sizes. A name that ends in -script comes from
PyTorch's TorchScript exporter, and one in -dynamo from its newer one.
"""

import argparse
import os
import shutil
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
import transformers
from huggingface_hub import hf_hub_download

Feed = dict[str, np.ndarray]
PUBLISHED = Path(os.environ.get("PLAIT_HOME", Path.home() / ".cache/plait")) / "published"
RANDOM = np.random.default_rng(0)
CACHE = [f"{kind}{layer}" for layer in range(6) for kind in ("key", "value")]


def floats(*shape: int) -> np.ndarray:
    return RANDOM.standard_normal(shape, np.float32)


def tokens(*shape: int, below: int = 20000) -> np.ndarray:
    return RANDOM.integers(3, below, shape)


def padded(batch: int, length: int) -> np.ndarray:
    return (np.arange(length) < length - np.arange(batch)[:, None]).astype(np.int64)


def text(batch: int, length: int) -> Feed:
    return {"input_ids": tokens(batch, length), "attention_mask": padded(batch, length)}


def images(*sizes: tuple[int, int, int], name: str = "pixel_values") -> list[Feed]:
    return [{name: floats(batch, 3, height, width)} for batch, height, width in sizes]


def with_cache(batch: int, length: int, past: int) -> Feed:
    cache = {f"past_{name}": floats(batch, 12, past, 64) for name in CACHE}
    return {"input_ids": tokens(batch, length), **cache}


def step_with_cache(network: Any, feed: dict[str, Any]) -> tuple[Any, ...]:  # noqa: ANN401
    ids, *past = feed.values()
    cache = transformers.DynamicCache()
    for layer in range(len(past) // 2):
        cache.update(past[2 * layer], past[2 * layer + 1], layer)
    logits = network(input_ids=ids, past_key_values=cache, use_cache=True).logits
    return logits, *(part for layer in cache.layers for part in (layer.keys, layer.values))


def transcribe(network: Any, feed: dict[str, Any]) -> tuple[Any, ...]:  # noqa: ANN401
    """Without a mask, the decoder uses an op that the older exporter lacks."""
    mask = torch.ones_like(feed["decoder_input_ids"])
    return (network(**feed, decoder_attention_mask=mask).logits,)


@dataclass
class Exported:
    """`feeds[0]` is timed, and `feeds[1]` traced."""

    kind: str
    repository: str
    feeds: list[Feed]
    axes: dict[str, dict[int, str]]
    outputs: tuple[str, ...] = ("logits",)
    call: Callable[..., tuple[Any, ...]] | None = None


IMAGE_AXES = {"pixel_values": {0: "batch", 2: "height", 3: "width"}}
TEXT_AXES = {name: {0: "batch", 1: "length"} for name in ("input_ids", "attention_mask")}
TARGET_AXES = {"decoder_input_ids": {0: "batch", 1: "target"}}
EXPORTED = {
    "detr": Exported(
        "DetrForObjectDetection",
        "facebook/detr-resnet-50",
        images((1, 480, 640), (2, 160, 224), (1, 203, 117)),
        IMAGE_AXES,
        ("logits", "pred_boxes"),
    ),
    "dinov2": Exported(
        "Dinov2Model",
        "facebook/dinov2-small",
        images((1, 224, 224), (2, 112, 168), (3, 70, 42)),
        IMAGE_AXES,
        ("last_hidden_state",),
    ),
    "distilbert": Exported(
        "DistilBertModel",
        "distilbert/distilbert-base-uncased",
        [text(1, 128), text(2, 9), text(5, 33), text(1, 1)],
        TEXT_AXES,
        ("last_hidden_state",),
    ),
    "t5": Exported(
        "T5ForConditionalGeneration",
        "google-t5/t5-small",
        [
            text(batch, length) | {"decoder_input_ids": tokens(batch, target)}
            for batch, length, target in [(1, 64, 16), (2, 9, 5), (3, 150, 1)]
        ],
        TEXT_AXES | TARGET_AXES,
    ),
    "whisper": Exported(
        "WhisperForConditionalGeneration",
        "openai/whisper-tiny",
        [
            {"input_features": floats(batch, 80, 3000), "decoder_input_ids": tokens(batch, target)}
            for batch, target in [(1, 16), (2, 5), (1, 1)]
        ],
        {"input_features": {0: "batch"}} | TARGET_AXES,
        call=transcribe,
    ),
    "wav2vec2": Exported(
        "Wav2Vec2ForCTC",
        "facebook/wav2vec2-base-960h",
        [{"input_values": floats(*shape)} for shape in [(1, 48000), (2, 8000), (1, 12345)]],
        {"input_values": {0: "batch", 1: "samples"}},
    ),
    "distilgpt2": Exported(
        "GPT2LMHeadModel",
        "distilbert/distilgpt2",
        [with_cache(1, 1, 64), with_cache(2, 3, 5), with_cache(1, 20, 0), with_cache(3, 1, 200)],
        {"input_ids": {0: "batch", 1: "length"}}
        | {f"past_{name}": {0: "batch", 2: "past"} for name in CACHE},
        ("logits", *(f"present_{name}" for name in CACHE)),
        step_with_cache,
    ),
}


class Wrapped(torch.nn.Module):
    def __init__(self, model: Exported) -> None:
        super().__init__()
        self.model = model
        self.network = getattr(transformers, model.kind).from_pretrained(model.repository).float()
        self.network.config.use_cache = False

    def forward(self, *inputs: torch.Tensor) -> tuple[Any, ...]:
        feed = dict(zip(self.model.feeds[0], inputs, strict=True))
        if self.model.call:
            return self.model.call(self.network, feed)
        results = self.network(**feed)
        return tuple(results[name] for name in self.model.outputs)


def export(model: Exported, path: Path, dynamo: bool) -> None:
    names = list(model.feeds[0])
    sizes: dict[str, Any] = {"dynamic_axes": model.axes, "opset_version": 17}
    if dynamo:
        sizes = {"dynamic_shapes": (tuple(model.axes[name] for name in names),), "verbose": False}
    with torch.no_grad():
        torch.onnx.export(
            Wrapped(model).eval(),
            tuple(map(torch.from_numpy, model.feeds[1].values())),
            path,
            input_names=names,
            output_names=list(model.outputs),
            dynamo=dynamo,
            **sizes,
        )


def hold_noise(source: str, path: Path) -> None:
    """Kokoro's noise is rounding: the sine of a large sum, and the phase of empty bins.

    It makes ONNX Runtime differ from itself. This puts a steady tone and a smooth function there.
    """
    model = onnx.load(source)
    make = onnx.helper.make_node
    for position, node in reversed(list(enumerate(model.graph.node))):
        if node.name.endswith("l_sin_gen/Sin"):
            step = onnx.numpy_helper.from_array(np.array([0.25], np.float32))
            ramp = [
                make("Shape", node.input, ["held/shape"]),
                make("ConstantOfShape", ["held/shape"], ["held/steps"], value=step),
                make("Constant", [], ["held/axis"], value_int=1),
                make("CumSum", ["held/steps", "held/axis"], ["held/phase"]),
            ]
            node.input[0] = "held/phase"
            for added in reversed(ramp):
                model.graph.node.insert(position, added)
        if node.name.endswith("generator/Div"):
            node.op_type = "Mul"
        if node.name.endswith("generator/Where_1"):
            node.input[1] = node.input[2]
    onnx.save(model, path)


def voice_activity(batch: int, samples: int, rate: int) -> Feed:
    state = floats(2, batch, 128) / 4
    return {"input": floats(batch, samples) / 8, "state": state, "sr": np.array(rate)}


def piper(length: int) -> Feed:
    """The first and the last of the scales are those of the noise."""
    ids = tokens(1, length, below=60)
    return {
        "input": ids,
        "input_lengths": np.array([length]),
        "scales": np.array([0, 1, 0], np.float32),
    }


def kokoro(length: int) -> Feed:
    ids = np.pad(tokens(1, length, below=100), [(0, 0), (1, 1)])
    return {"input_ids": ids, "style": floats(1, 256) / 10, "speed": np.array([1], np.float32)}


def copy_of(pattern: str) -> Callable[[Path], object]:
    return lambda path: shutil.copy(next(PUBLISHED.glob(pattern)), path)


PIPER = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
KOKORO = "onnx-community/Kokoro-82M-v1.0-ONNX"
MODELS: dict[str, tuple[Callable[[Path], object], list[Feed]]] = {
    "silero": (
        copy_of("silero_vad/data/silero_vad.onnx"),
        [voice_activity(*sizes) for sizes in [(1, 576, 16000), (3, 576, 16000), (2, 288, 8000)]],
    ),
    "ocr-detect": (
        copy_of("rapidocr*/models/*det*.onnx"),
        images((1, 640, 640), (2, 96, 160), (1, 32, 32), name="x"),
    ),
    "ocr-classify": (
        copy_of("rapidocr*/models/*cls*.onnx"),
        images((6, 48, 192), (1, 48, 192), (2, 48, 100), name="x"),
    ),
    "ocr-read": (
        copy_of("rapidocr*/models/*rec*.onnx"),
        images((1, 48, 320), (3, 48, 100), (1, 48, 777), name="x"),
    ),
    "piper": (
        lambda path: shutil.copy(hf_hub_download("rhasspy/piper-voices", PIPER), path),
        [piper(80), piper(7), piper(151)],
    ),
    "kokoro": (
        lambda path: hold_noise(hf_hub_download(KOKORO, "onnx/model.onnx"), path),
        [kokoro(20), kokoro(3), kokoro(37)],
    ),
} | {
    f"{name}-{exporter}": (
        lambda path, model=model, dynamo=exporter == "dynamo": export(model, path, dynamo),
        model.feeds,
    )
    for name, model in EXPORTED.items()
    for exporter in ("script", "dynamo")
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore")
    for name in options.models:
        make, feeds = MODELS[name]
        path = options.folder / f"{name}.onnx"
        if path.with_suffix(".npy").exists():
            continue
        make(path)
        for index, feed in enumerate(feeds):
            np.savez(path.with_suffix(f".{index}.npz" if index else ".npz"), **feed)  # type: ignore[arg-type]
        np.save(path.with_suffix(".npy"), onnxruntime.InferenceSession(path).run(None, feeds[0])[0])
        print("wrote", path.name, flush=True)


if __name__ == "__main__":
    main()
