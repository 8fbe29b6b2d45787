#!/usr/bin/env python3
"""The models of zoo.py at a batch of 32: `zoo32.py FOLDER [NAME ...]`.

Set ZOO_MODULE=zoo32 to race PyTorch on them.
"""

from collections.abc import Callable

import torchvision.models as vision
import zoo
from zoo import build as build

BATCH = 32
MODELS: dict[str, Callable[[], zoo.Case]] = {
    "resnet18": lambda: zoo.classifier(vision.resnet18, batch=BATCH),
    "resnet50": lambda: zoo.classifier(vision.resnet50, batch=BATCH),
    "mobilenet_v2": lambda: zoo.classifier(vision.mobilenet_v2, batch=BATCH),
    "efficientnet_b0": lambda: zoo.classifier(vision.efficientnet_b0, batch=BATCH),
    "vit_small": lambda: zoo.vit_small(BATCH),
    "minilm_query": lambda: zoo.text_encoder([16] * BATCH),
    "minilm_batch": lambda: zoo.text_encoder(zoo.SENTENCE_LENGTHS * 4),
    "upscaler": lambda: zoo.upscaler(BATCH),
    "policy": lambda: zoo.policy(BATCH),
    "camera_prepare": lambda: zoo.camera_prepare(BATCH),
    "particles": lambda: zoo.particles(BATCH),
}

if __name__ == "__main__":
    zoo.main(MODELS)
