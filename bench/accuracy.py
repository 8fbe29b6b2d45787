#!/usr/bin/env python3
"""Measure what int8 costs pretrained models, on real inputs that calibration did not see.

The sentences come from Debian's fortune files, and the photographs from scikit-image and
scikit-learn. `tools/setup models` installs them. Exported models are kept in FOLDER.
"""

import argparse
import re
import warnings
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime
import qdq
import transformers
from huggingface_hub import hf_hub_download
from PIL import Image
from real_models import PUBLISHED, TEXT_AXES, Exported, Feed, export, images, text
from sklearn.datasets import load_sample_images

import plait

FORTUNES = Path("/usr/share/games/fortunes")
PHOTOGRAPHS = ["astronaut.png", "chelsea.png", "coffee.png", "rocket.jpg", "motorcycle_left.png"]
CALIBRATION_PHOTOGRAPHS = ["camera.png", "coins.png", "hubble_deep_field.jpg", "brick.png"]
SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


def sentence_feeds(repository: str, model: plait.Model) -> tuple[list[Feed], list[Feed]]:
    """128 sentences to calibrate with, and 1,000 others."""
    texts = [
        (FORTUNES / name).read_text() for name in ("people", "wisdom", "work", "love", "literature")
    ]
    entries = {
        " ".join(entry.split()).split(" -- ")[0]
        for whole in texts
        for entry in whole.split("\n%\n")
    }
    sentences = sorted(entry for entry in entries if re.fullmatch(r"[A-Z].{30,200}[.!?]", entry))
    np.random.default_rng(0).shuffle(sentences)
    tokenizer = transformers.AutoTokenizer.from_pretrained(repository)
    batches = [
        tokenizer(sentences[i : i + 8], padding=True, return_tensors="np")
        for i in range(0, 1128, 8)
    ]
    feeds = [{spec.name: batch[spec.name] for spec in model.inputs} for batch in batches]
    return feeds[:16], feeds[16:]


def crops(photographs: list[Image.Image], count: int) -> list[Feed]:
    random, feeds = np.random.default_rng(0), []
    for i in range(count):
        photograph = photographs[i % len(photographs)].convert("RGB")
        side = min(photograph.size) * random.uniform(0.5, 1)
        left, top = random.uniform(0, np.subtract(photograph.size, side))
        crop = photograph.resize((224, 224), box=(left, top, left + side, top + side))
        pixels = (np.asarray(crop) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        feeds.append({"pixel_values": pixels.transpose(2, 0, 1)[None].astype(np.float32)})
    return feeds


def compare(
    model: plait.Model,
    feeds: tuple[list[Feed], list[Feed]],
    summarize: Callable[[np.ndarray, Feed], np.ndarray],
    score: Callable[[np.ndarray, np.ndarray], str],
    peer: onnxruntime.InferenceSession | None = None,
) -> None:
    calibration, unseen = feeds

    def results(run: Callable[[Feed], object]) -> np.ndarray:
        return np.concatenate([summarize(np.asarray(run(feed)), feed) for feed in unseen])

    def first_output(own: plait.Model) -> Callable[[Feed], object]:
        return lambda feed: own.run(feed)[own.outputs[0].name]

    expected = results(first_output(model))
    for name, given in [("calibrated", calibration), ("dynamic", None)]:
        small = plait.quantize(model, "int8", calibration=given)
        forms = Counter(layer.form for layer in plait.quantization_report(small))
        print(
            f"  {name:12} {score(results(first_output(small)), expected)}   {dict(forms)}",
            flush=True,
        )
    if peer:
        print(f"  onnxruntime  {score(results(lambda feed: peer.run(None, feed)[0]), expected)}")


def top_class(logits: np.ndarray, _: Feed) -> np.ndarray:
    return np.asarray(logits.argmax(-1))


def agreement(labels: np.ndarray, expected: np.ndarray) -> str:
    return f"keeps {np.mean(labels == expected):.1%} of {len(labels)} labels"


def exported(model: Exported, path: Path) -> plait.Model:
    if not path.exists():
        export(model, path, dynamo=False)
    return plait.load_model(path)


def minilm(_: Path) -> None:
    def embed(tokens: np.ndarray, feed: Feed) -> np.ndarray:
        sums = (tokens * feed["attention_mask"][..., None]).sum(1)
        return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True))

    def cosine(vectors: np.ndarray, expected: np.ndarray) -> str:
        return f"mean cosine {(vectors * expected).sum(1).mean():.4f} over {len(vectors)} sentences"

    model = plait.load_model(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    compare(model, sentence_feeds("sentence-transformers/all-MiniLM-L6-v2", model), embed, cosine)


def distilbert(folder: Path) -> None:
    kind = Exported("DistilBertForSequenceClassification", SENTIMENT, [text(2, 9)] * 2, TEXT_AXES)
    model = exported(kind, folder / "sst2.onnx")
    compare(model, sentence_feeds(SENTIMENT, model), top_class, agreement)


def resnet50(folder: Path) -> None:
    def opened(names: list[str]) -> list[Image.Image]:
        return [Image.open(PUBLISHED / "skimage/data" / name) for name in names]

    samples = [Image.fromarray(pixels) for pixels in load_sample_images().images]
    feeds = crops(opened(CALIBRATION_PHOTOGRAPHS) + samples, 32), crops(opened(PHOTOGRAPHS), 400)
    kind = Exported(
        "ResNetForImageClassification", "microsoft/resnet-50", images((1, 224, 224)) * 2, {}
    )
    model = exported(kind, folder / "resnet50.onnx")
    qdq.quantize(folder / "resnet50.onnx", folder / "qdq.onnx", feeds[0], only_products=False)
    compare(model, feeds, top_class, agreement, onnxruntime.InferenceSession(folder / "qdq.onnx"))


def main() -> None:
    checks = {check.__name__: check for check in (minilm, distilbert, resnet50)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--models", nargs="+", choices=checks, default=list(checks))
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore")
    for name in options.models:
        print(name, flush=True)
        checks[name](options.folder)


if __name__ == "__main__":
    main()
