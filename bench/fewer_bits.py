#!/usr/bin/env python3
"""Time Plait's int8 and bfloat16 beside its own float32, and compare the files' sizes."""

import argparse
import statistics
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from race import median_seconds

import plait


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("zoo", type=Path)
    parser.add_argument("--models", nargs="+", default=["resnet50", "vit_small", "minilm_batch"])
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    plait.set_threads(options.threads)
    for name in options.models:
        path = options.zoo / f"{name}.onnx"
        feed = dict(np.load(path.with_suffix(".npz")))
        models = {
            "float32": plait.load_model(path),
            "int8": plait.quantize(plait.load_model(path), "int8", calibration=[feed]),
            "int8 dynamic": plait.quantize(plait.load_model(path), "int8"),
            "bfloat16": plait.load_model(path, precision="bfloat16"),
        }
        rounds = [
            [median_seconds(partial(model.run, feed)) for model in models.values()]
            for _ in range(options.rounds)
        ]
        times = [statistics.median(column) for column in zip(*rounds, strict=True)]
        print(name)
        for (kind, model), seconds in zip(models.items(), times, strict=True):
            line = f"  {kind:13} {seconds * 1e3:8.2f} ms  {times[0] / seconds:5.2f}x"
            if layers := plait.quantization_report(model):
                with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
                    model.save(file.name)
                    ratio = path.stat().st_size / Path(file.name).stat().st_size
                left = sum(layer.form == "float32" for layer in layers)
                line += f"   file {ratio:.2f}x smaller, {left} of {len(layers)} layers in float32"
            print(line, flush=True)


if __name__ == "__main__":
    main()
