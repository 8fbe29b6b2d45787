#!/usr/bin/env python3
"""Time the steps of runs under a budget, and a text model whose length changes on every call."""

import argparse
import resource
import time
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download

import plait

BUDGET_MS = 2
Feed = dict[str, np.ndarray]


def time_steps(name: str, model: plait.Model, feed: Feed) -> None:
    expected = model.run(feed)
    runner = model.runner()
    times: list[float] = []
    runs = 0
    while len(times) < 2000:
        runner.start(feed, borrow=True)
        is_running, runs = True, runs + 1
        while is_running:
            begin = time.perf_counter()
            is_running = runner.step(BUDGET_MS)
            times.append((time.perf_counter() - begin) * 1e3)
        assert all(plait.all(runner.outputs[key] == expected[key]) for key in expected)
    begin = time.perf_counter()
    model.run(feed)
    plain_ms = (time.perf_counter() - begin) * 1e3
    print(
        f"{name:10} steps under 3 ms: {np.mean(np.less(times, 3)):.1%}"
        f"   p99 {np.percentile(times, 99):.2f} ms   longest {max(times):.2f} ms"
        f"   a run {sum(times) / runs:.1f} ms, or {plain_ms:.1f} ms at one go"
    )


def time_lengths(rounds: int) -> None:
    """Each round is a model's first sight of each length, and then its third."""
    path = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    names = "input_ids", "attention_mask", "token_type_ids"

    def seconds(model: plait.Model, length: int) -> float:
        feed = dict.fromkeys(names, np.ones((1, length), np.int64))
        begin = time.perf_counter()
        model.run(feed)
        return time.perf_counter() - begin

    lengths = np.random.default_rng(0).permutation(range(1, 257))
    times = np.zeros((rounds, len(lengths), 3))
    for each in times:
        model = plait.load_model(path)
        seconds(model, 257)
        each[:] = [[seconds(model, length) for _ in range(3)] for length in lengths]
    fresh, _, repeated = np.median(times, axis=0).mean(axis=0) * 1e3
    print(f"MiniLM     new length {fresh:.3f} ms, repeated {repeated:.3f} ms", end="")
    print(f": {fresh / repeated - 1:+.1%}")
    for _ in range(4):
        for length in np.random.default_rng().permutation(range(1, 513)):
            seconds(model, length)
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        print(f"           after 512 more lengths: {pages * resource.getpagesize() / 1e6:.1f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("zoo", type=Path, help="the folder that zoo.py wrote")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    for name in ("resnet50", "upscaler"):
        path = options.zoo / f"{name}.onnx"
        time_steps(name, plait.load_model(path), dict(np.load(path.with_suffix(".npz"))))
    a, b = np.random.default_rng(0).standard_normal((2, 4096, 4096), np.float32)
    specs = [plait.Spec("float32", a.shape, name) for name in "ab"]
    time_steps("product", plait.compile(plait.matmul, *specs), {"a": a, "b": b})
    time_lengths(options.rounds)


if __name__ == "__main__":
    main()
