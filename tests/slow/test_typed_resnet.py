"""The typed ResNet-18 example gives the scores of the ONNX one."""

import os
import subprocess
import sys
from pathlib import Path

import plait

sys.path.insert(0, str(Path(__file__).parents[2] / "bench"))


def test_it_matches_the_onnx_model_with_the_same_weights_only(build_dir, tmp_path):
    import zoo

    weights = zoo.build(zoo.MODELS["resnet18"])[0].state_dict()
    onnx = Path(os.environ["PLAIT_ZOO"]) / "resnet18.onnx"

    def run():
        plait.save(tmp_path / "weights.safetensors", weights)
        command = [
            build_dir / "examples/plait_typed_resnet",
            tmp_path / "weights.safetensors",
            onnx,
        ]
        return subprocess.run(command, capture_output=True, text=True)

    assert run().returncode == 0
    weights["layer3.1.bn2.bias"] += 0.1
    assert run().returncode == 1
    weights["fc.weight"] = weights["fc.weight"].T
    assert "expected float32[class=1000, 512], but got float32[512, 1000]" in run().stderr
