#!/usr/bin/env python3
"""Quantise the zoo's networks with ONNX Runtime's own tool, for race.py: `qdq.py ZOO FOLDER`.

The files are QDQ, with uint8 activations and int8 weights by channel. Batch norms are folded first,
since ONNX Runtime stays in float behind one. It fails unless both peers then run every layer that
has weights on an integer kernel.

Rounding differs from engine to engine, so race.py compares each with the float model.
NAME.tolerance allows twice the error that ONNX Runtime has.
"""

import argparse
import collections
import logging
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import openvino
from onnxruntime import quantization

Feed = dict[str, np.ndarray]
TRANSFORMERS = ["vit_small", "minilm_query", "minilm_batch"]
NETWORKS = ["resnet18", "resnet50", "mobilenet_v2", "efficientnet_b0", "upscaler", *TRANSFORMERS]


class Feeds(quantization.CalibrationDataReader):
    def __init__(self, feeds: list[Feed]) -> None:
        self.feeds = iter(feeds)

    def get_next(self) -> Feed | None:
        return next(self.feeds, None)


def quantize(source: Path, target: Path, feeds: list[Feed], only_products: bool) -> None:
    """A transformer keeps floats for its masks, scores and norms, as is usual."""
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        folded = Path(folder, "folded.onnx")
        quantization.quant_pre_process(source, folded, skip_symbolic_shape=True)
        quantization.quantize_static(
            folded,
            target,
            Feeds(feeds),
            quant_format=quantization.QuantFormat.QDQ,
            op_types_to_quantize=["Conv", "Gemm", "MatMul"] if only_products else None,
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
            nodes_to_exclude=products_without_weights(onnx.load(folded).graph),
        )


def products_without_weights(graph: onnx.GraphProto) -> list[str]:
    weights = {tensor.name for tensor in graph.initializer}
    return [n.name for n in graph.node if n.op_type == "MatMul" and n.input[1] not in weights]


def layers_with_weights(path: Path) -> int:
    graph = onnx.load(path).graph
    products = sum(node.op_type in ("Conv", "Gemm", "MatMul") for node in graph.node)
    return products - len(products_without_weights(graph))


def integer_layers_in_onnxruntime(path: Path) -> int:
    with tempfile.TemporaryDirectory() as folder:
        options = onnxruntime.SessionOptions()
        options.optimized_model_filepath = f"{folder}/optimized.onnx"
        options.log_severity_level = 3
        onnxruntime.InferenceSession(path, options)
        nodes = onnx.load(options.optimized_model_filepath).graph.node
    ops = collections.Counter(node.op_type for node in nodes)
    return sum(ops[op] for op in ("QLinearConv", "QLinearMatMul", "QGemm", "MatMulIntegerToFloat"))


def integer_layers_in_openvino(path: Path) -> int:
    model = openvino.Core().compile_model(path, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    layers = [op.get_rt_info() for op in model.get_runtime_model().get_ops()]
    return sum(
        layer["layerType"].astype(str) in ("Convolution", "GroupConvolution", "FullyConnected")
        and layer["runtimePrecision"].astype(str) in ("u8", "i8")
        for layer in layers
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("zoo", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--models", nargs="+", default=NETWORKS)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    in_float = []
    for name in options.models:
        source, target = options.zoo / f"{name}.onnx", options.folder / f"{name}.onnx"
        feed, expected = (
            dict(np.load(source.with_suffix(".npz"))),
            np.load(source.with_suffix(".npy")),
        )
        quantize(source, target, [feed], name in TRANSFORMERS)
        for suffix in (".npz", ".npy"):
            shutil.copy(source.with_suffix(suffix), options.folder)
        (output,) = onnxruntime.InferenceSession(target).run(None, feed)
        error = np.abs(output - expected).max() / np.abs(expected).max()
        target.with_suffix(".tolerance").write_text(f"{2 * error:.3g}\n")
        layers = layers_with_weights(source)
        counts = integer_layers_in_onnxruntime(target), integer_layers_in_openvino(target)
        print(
            f"{name}: error {error:.3f}; of {layers} layers, {counts} on integer kernels",
            flush=True,
        )
        in_float += [name] * (min(counts) < layers)
    if in_float:
        sys.exit(f"a peer runs layers of {', '.join(in_float)} in float")


if __name__ == "__main__":
    main()
