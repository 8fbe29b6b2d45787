"""Trains the demo's network, and writes it and some held-out digits beside this file.

Needs torch, onnx, onnxscript, scikit-learn and pillow.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from PIL import Image
from sklearn.datasets import load_digits
from torch import nn
from torch.nn import functional

FOLDER = Path(__file__).parent
PICTURE_SIDE = 128
NETWORK_SIDE = 16
HELD_OUT = 360
PICTURES_PER_DIGIT = 2
EPOCHS = 15
BATCH = 32


def draw(digits: torch.Tensor) -> torch.Tensor:
    """Enlarges 8 x 8 counts from 0 to 16 into uint8 pictures of dark ink on white."""
    ink = functional.interpolate(digits[:, None] / 16, size=PICTURE_SIDE, mode="bicubic")
    return (255 * (1 - ink.clamp(0, 1))).round().to(torch.uint8)


def prepare(pictures: torch.Tensor) -> torch.Tensor:
    """What main.cpp does to a picture before the network sees it."""
    return functional.avg_pool2d(1 - pictures / 255, PICTURE_SIDE // NETWORK_SIDE)


def augment(ink: torch.Tensor) -> torch.Tensor:
    """Shifts, shears, scales and fades each digit a little."""
    affine = torch.eye(2, 3) + 0.24 * (torch.rand(len(ink), 2, 3) - 0.5)
    grid = functional.affine_grid(affine, list(ink.shape), align_corners=False)
    strength = 0.7 + 0.4 * torch.rand(len(ink), 1, 1, 1)
    return strength * functional.grid_sample(ink, grid, align_corners=False)


def block(inputs: int, outputs: int) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


def train(ink: torch.Tensor, labels: torch.Tensor) -> nn.Module:
    network = nn.Sequential(
        block(1, 32),
        block(32, 32),
        nn.MaxPool2d(2),
        block(32, 48),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(48 * (NETWORK_SIDE // 4) ** 2, 10),
    )
    optimizer = torch.optim.AdamW(network.parameters(), lr=2e-3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, EPOCHS)
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(ink)).split(BATCH):
            optimizer.zero_grad()
            loss = functional.cross_entropy(network(augment(ink[rows])), labels[rows])
            torch.autograd.backward(loss)
            optimizer.step()
        schedule.step()
    return network.eval()


def export(network: nn.Module, example: torch.Tensor) -> None:
    path = FOLDER / "digits.onnx"
    torch.onnx.export(
        network,
        (example,),
        path,
        input_names=["ink"],
        output_names=["scores"],
        dynamic_shapes=({0: "batch"},),
        external_data=False,
        verbose=False,
    )
    # The exporter's notes hold stack traces, with the paths of the machine that ran it.
    model = onnx.load(path)
    graph = model.graph
    values = [*graph.input, *graph.output, *graph.value_info, *graph.initializer]
    parts: list[Any] = [model, graph, *graph.node, *values]
    for part in parts:
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    onnx.save(model, path)


def main() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    data = load_digits()
    order = np.random.default_rng(0).permutation(len(data.target))
    pictures = draw(torch.tensor(data.images[order], dtype=torch.float32))
    labels = torch.tensor(data.target[order])
    ink = prepare(pictures)

    network = train(ink[HELD_OUT:], labels[HELD_OUT:])
    right = network(ink[:HELD_OUT]).argmax(1) == labels[:HELD_OUT]
    print(f"{int(right.sum())} of {HELD_OUT} held-out digits right")
    export(network, ink[:2])

    # The first of each digit, whether or not the network reads it right.
    for digit in range(10):
        chosen = pictures[:HELD_OUT][labels[:HELD_OUT] == digit][:PICTURES_PER_DIGIT]
        for letter, picture in zip("abcdefgh", chosen, strict=False):
            Image.fromarray(picture[0].numpy()).save(FOLDER / f"{digit}{letter}.png", optimize=True)


if __name__ == "__main__":
    main()
