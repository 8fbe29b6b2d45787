"""Writes the model that main.c runs: the digits network, behind the preparation of a picture."""

import sys
from pathlib import Path

import plait

network = plait.load_model(Path(__file__).parents[1] / "digits" / "digits.onnx")


def read_digit(picture: plait.Tensor) -> plait.Tensor:
    luma = plait.sum(plait.astype(picture, plait.float32) * [0.299, 0.587, 0.114], axis=-1)
    ink = plait.reshape(1 - luma / 255, (1, 1, 128, 128))
    return plait.reshape(network(plait.nn.avg_pool2d(ink, 8)), (10,))


rgb = plait.Spec(plait.uint8, (128, 128, 3), name="picture")
plait.compile(read_digit, rgb, outputs=["scores"]).save(sys.argv[1])
