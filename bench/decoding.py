#!/usr/bin/env python3
"""Time a small language model with 4-bit weights and its cache, beside ONNX Runtime.

ONNX Runtime's tool quantises the products to MatMulNBits, and both engines decode the same tokens
from that file. ONNX Runtime also gets one that lets it round its activations to int8. The files are
kept in FOLDER.
"""

import argparse
import logging
import statistics
import time
import timeit
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import transformers
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from real_models import Exported, export, floats, step_with_cache, tokens

import plait

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT = "The history of the printing press begins in the fifteenth century, when"
STEPS = 64
# It takes tokens, and gives the scores of the next.
Step = Callable[[np.ndarray], np.ndarray]


def write_models(folder: Path, repository: str) -> None:
    config = transformers.AutoConfig.from_pretrained(repository)
    heads = getattr(config, "num_key_value_heads", config.num_attention_heads)
    shape = 1, heads, 5, config.hidden_size // config.num_attention_heads
    names = [f"{kind}{i}" for i in range(config.num_hidden_layers) for kind in ("key", "value")]
    feed = {"input_ids": tokens(1, 3)} | {f"past_{name}": floats(*shape) for name in names}
    axes = {"input_ids": {1: "length"}} | {f"past_{name}": {2: "past"} for name in names}
    outputs = "logits", *(f"present_{name}" for name in names)
    model = Exported("AutoModelForCausalLM", repository, [feed] * 2, axes, outputs, step_with_cache)
    export(model, folder / "float32.onnx", dynamo=False)
    for name, level in [("int4.onnx", 0), ("int4-int8.onnx", 4)]:
        source = onnx.load(folder / "float32.onnx")
        quantizer = MatMulNBitsQuantizer(
            source, block_size=32, is_symmetric=True, accuracy_level=level
        )
        quantizer.process()
        quantizer.model.save_model_to_file(str(folder / name))


def plait_stream(model: plait.Model) -> Callable[[], Step]:
    runner = model.runner(
        state={x.name: x.name.replace("past", "present") for x in model.inputs[1:]}
    )

    def start() -> Step:
        runner.reset()
        return lambda ids: np.asarray(runner.run({"input_ids": ids})["logits"])[0, -1]

    return start


def onnxruntime_stream(path: Path, threads: int) -> Callable[[], Step]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(path, options)

    def start() -> Step:
        past = session.get_inputs()[1:]
        cache = {x.name: np.zeros((*x.shape[:2], 0, x.shape[3]), np.float32) for x in past}

        def step(ids: np.ndarray) -> np.ndarray:
            logits, *present = session.run(None, {"input_ids": ids, **cache})
            cache.update(zip(cache, present, strict=True))
            return np.asarray(logits[0, -1])

        return step

    return start


def decode(step: Step, prompt: list[int]) -> tuple[float, list[int]]:
    """The median seconds for a token, and the tokens."""
    chosen, times = [int(step(np.array([prompt])).argmax())], []
    for _ in range(STEPS):
        begin = time.perf_counter()
        chosen.append(int(step(np.array([chosen[-1:]])).argmax()))
        times.append(time.perf_counter() - begin)
    return statistics.median(times), chosen


def product_bytes(path: Path) -> int:
    graph = onnx.load(path).graph
    read = {name for node in graph.node if "MatMul" in node.op_type for name in node.input}
    return sum(tensor.ByteSize() for tensor in graph.initializer if tensor.name in read)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--repository", default=REPOSITORY)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    folder = options.folder
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    if not (folder / "int4-int8.onnx").exists():
        folder.mkdir(parents=True, exist_ok=True)
        write_models(folder, options.repository)
    plait.set_threads(options.threads)
    streams = {
        "plait": plait_stream(plait.load_model(folder / "int4.onnx")),
        "onnxruntime": onnxruntime_stream(folder / "int4.onnx", options.threads),
        "onnxruntime, int8 activations": onnxruntime_stream(
            folder / "int4-int8.onnx", options.threads
        ),
    }
    prompt = transformers.AutoTokenizer.from_pretrained(options.repository).encode(PROMPT)
    times: dict[str, list[float]] = {name: [] for name in streams}
    texts = {}
    for _ in range(options.rounds):
        for name, start in streams.items():
            time.sleep(0.25)  # the last engine's threads stop spinning
            seconds, texts[name] = decode(start(), prompt)
            times[name].append(seconds)
    ours, size = statistics.median(times["plait"]), product_bytes(folder / "int4.onnx")
    for name, own in times.items():
        seconds = statistics.median(own)
        first = f"first stream {own[0] * 1e3:.2f} ms"
        print(f"{name:30} {seconds * 1e3:6.2f} ms a token   {seconds / ours:.2f}x   {first}")
    print("the same tokens:", texts["plait"] == texts["onnxruntime"])
    memory = plait.ones(size // 4, dtype="float32")
    reading = min(timeit.repeat(lambda: plait.sum(memory), number=1, repeat=30))
    print(
        f"{size / 1e6:.0f} MB of weights: reading them takes {reading / ours:.0%} of Plait's time"
    )


if __name__ == "__main__":
    main()
