"""Plait as a backend of the onnx package, which this module needs: see `onnx.backend.base`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx.backend.base import Backend, BackendRep, namedtupledict

import plait


def _to_numpy(value: Any) -> Any:  # noqa: ANN401
    if isinstance(value, list):
        return [_to_numpy(item) for item in value]
    if value is None:
        return None
    # ONNX keeps strings in arrays of objects.
    return value.numpy().astype(object) if value.dtype == plait.string else value.numpy()


def _device_name(device: str) -> str:
    """ONNX has such names as "CPU" and "CUDA:0"."""
    return device.lower().removesuffix(":0")


class PlaitRep(BackendRep):
    """A loaded model, which takes and gives NumPy's arrays."""

    def __init__(self, model: plait.Model) -> None:
        self.model = model

    def run(self, inputs: Any, **_: object) -> tuple[Any, ...]:  # noqa: ANN401
        if isinstance(inputs, np.ndarray):
            inputs = [inputs]
        if not isinstance(inputs, Mapping):
            inputs = dict(zip((spec.name for spec in self.model.inputs), inputs, strict=True))
        outputs = self.model.run(inputs)
        return namedtupledict("Outputs", list(outputs))(*map(_to_numpy, outputs.values()))


class PlaitBackend(Backend):
    @classmethod
    def supports_device(cls, device: str) -> bool:
        return _device_name(device) == "cpu" or _device_name(device) in plait.devices()

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **options: Any) -> PlaitRep:  # noqa: ANN401
        """`optimize` and `threads` are as for `load_model`."""
        own = {name: options[name] for name in ("optimize", "threads") if name in options}
        return PlaitRep(
            plait.load_model(model.SerializeToString(), device=_device_name(device), **own)
        )

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Sequence[Any],
        device: str = "CPU",
        outputs_info: object = None,
        **options: Any,  # noqa: ANN401
    ) -> tuple[Any, ...]:
        """Runs one node, of the opset `opset_version` or the newest."""
        helper = onnx.helper
        feed = dict(zip(filter(None, node.input), map(np.asarray, inputs), strict=True))
        declared = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in feed.items()
        ]
        results = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        opsets = {node.domain: 1, "": options.get("opset_version", onnx.defs.onnx_opset_version())}
        model = helper.make_model(
            helper.make_graph([node], "node", declared, results),
            opset_imports=[helper.make_opsetid(*opset) for opset in opsets.items()],
        )
        return cls.prepare(model, device, **options).run(feed)


prepare = PlaitBackend.prepare
run_model = PlaitBackend.run_model
run_node = PlaitBackend.run_node
supports_device = PlaitBackend.supports_device
