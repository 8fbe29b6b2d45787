"""The C program that reads a padded, bottom-up BGRA frame, against ONNX Runtime."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
from onnx_models import oracle

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(build_dir, model):
    return subprocess.run(
        [build_dir / "examples/plait_frame", model], capture_output=True, text=True
    )


def test_reads_the_frame(build_dir, tmp_path):
    model = tmp_path / "frame.onnx"
    subprocess.run([sys.executable, EXAMPLES / "frame/make_model.py", model], check=True)
    picture = np.full((128, 128, 3), 255, np.uint8)
    picture[4:26, 28:108] = (0, 20, 120)
    for y in range(26, 124):
        picture[y, 96 - y // 2 :][:24] = (0, 20, 120)
    (expected,) = oracle(onnx.load(model), {"picture": picture})

    scores, verdict = run(build_dir, model).stdout.splitlines()
    np.testing.assert_allclose(np.array(scores.split(), float), expected, atol=1e-3)
    assert verdict == "the frame shows a 7"


def test_reports_a_wrong_model(build_dir):
    result = run(build_dir, EXAMPLES / "digits/digits.onnx")
    assert result.returncode == 1
    assert "uint8" in result.stderr
