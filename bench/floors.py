#!/usr/bin/env python3
"""Print the least time that each model needs for all its work: `floors.py [NAME ...]`.

A floor is the larger of two times: the model's direct multiplications at the rate of the fastest
matrix product, and reading its weights at the rate of the fastest sum. Both rates are measured
here, on 2 threads. ZOO_MODULE names another zoo.
"""

import importlib
import os
import sys
import timeit
from collections.abc import Callable
from functools import partial

import torch
from torch.utils.flop_counter import FlopCounterMode

import plait


def least_seconds(*runs: Callable[[], object]) -> float:
    return min(min(timeit.repeat(run, number=1, repeat=100)) for run in runs)


def main() -> None:
    torch.set_num_threads(2)
    plait.set_threads(2)
    torch.backends.mkldnn.enabled = False  # its recurrent layers are not counted
    size = 768
    a, b = torch.randn(2, size, size)
    product = plait.compile(lambda x: x @ plait.asarray(b), plait.Spec("float32", (size, size)))
    rate = 2 * size**3 / least_seconds(lambda: product(a), lambda: a @ b)
    print(f"products at {rate / 1e9:.0f} GFLOP/s")

    zoo = importlib.import_module(os.environ.get("ZOO_MODULE", "zoo"))
    for name in sys.argv[1:] or zoo.MODELS:
        model, inputs = zoo.build(zoo.MODELS[name])
        with torch.no_grad(), FlopCounterMode(display=False) as counter:
            model(*inputs.values())
        layers = [layer for layer in model.modules() if not isinstance(layer, torch.nn.Embedding)]
        weights = torch.ones(sum(p.numel() for x in layers for p in x.parameters(recurse=False)))
        computing = counter.get_total_flops() / rate
        reading = least_seconds(weights.sum, partial(plait.sum, weights))
        print(f"{name:18} computing {computing * 1e3:7.2f} ms   reading {reading * 1e3:5.2f} ms")


if __name__ == "__main__":
    main()
