"""Plait as its users get it: installed by CMake, and by pip."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import torch
import torchvision

ROOT = Path(__file__).parents[2]

CLASSIFY = """
#include <plait/plait.h>
#include <iostream>
namespace pl = plait;

int main() {
  pl::Model net = pl::load_model("resnet18.onnx");
  pl::Model app = pl::compile(
      [&](pl::Tensor frames) {
        auto x = pl::astype(pl::permute_dims(frames, {0, 3, 1, 2}), pl::float32) / 255;
        x = pl::nn::interpolate(x, {.size = {224, 224}, .mode = pl::nn::Mode::bilinear});
        return pl::argmax(net(x), -1);
      },
      pl::Spec{pl::uint8, {"batch", 720, 1280, 3}});

  const pl::Tensor stored = pl::load("frames.npy");
  for (int i = 0; i < stored.shape(0); ++i) {
    const std::uint8_t* pixels = stored(i).data<const std::uint8_t>();
    pl::Tensor label = app(pl::wrap(pixels, {1, 720, 1280, 3}));
    std::cout << label.item<int>() << '\\n';
  }
}
"""


def test_a_program_classifies_frames_with_the_installed_library(build_program, tmp_path):
    torch.manual_seed(0)
    torch.onnx.export(
        torchvision.models.resnet18().eval(),
        (torch.zeros(2, 3, 224, 224),),
        tmp_path / "resnet18.onnx",
        input_names=["image"],
        dynamic_shapes=[{0: "batch"}],
    )
    # Each frame has one colour channel lit, so that the labels differ.
    noise = np.random.default_rng(0).integers(0, 256, (3, 720, 1280, 3), dtype=np.uint8)
    frames = noise * np.eye(3, dtype=np.uint8)[:, None, None]
    np.save(tmp_path / "frames.npy", frames)
    images = torch.from_numpy(frames).permute(0, 3, 1, 2) / 255
    images = torch.nn.functional.interpolate(images, (224, 224), mode="bilinear")
    session = onnxruntime.InferenceSession(tmp_path / "resnet18.onnx")
    expected = session.run(None, {"image": images.numpy()})[0].argmax(-1)

    printed = subprocess.check_output([build_program(CLASSIFY)], cwd=tmp_path)
    assert [int(label) for label in printed.split()] == expected.tolist()


def test_pip_gives_the_module_and_the_command(tmp_path):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def run(*command):
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    # The system's Python, whose libraries are the ones that the compiler links against.
    run(Path(sys.prefix).with_name("venv") / "bin/python", "-m", "venv", "env")
    run("env/bin/pip", "install", "-q", ROOT)
    assert run("env/bin/python", "-c", "import plait; print(plait.arange(3) + 1)") == "[1 2 3]\n"
    digits = ROOT / "examples/digits"
    assert "float32" in run("env/bin/plait", "run", digits / "digits.onnx", digits / "7a.png")
