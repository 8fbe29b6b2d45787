"""The digits demo."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from PIL import Image

import plait

DIGITS = Path(__file__).parents[2] / "examples" / "digits"


@pytest.fixture
def demo(build_dir):
    def demo(*arguments):
        command = [build_dir / "examples" / "plait_demo", *arguments]
        return subprocess.run(command, capture_output=True, text=True)

    return demo


def test_reads_every_digit(demo):
    result = demo(DIGITS)
    assert (result.returncode, result.stderr) == (0, "")
    *lines, last = result.stdout.splitlines()
    assert lines == [
        f"{digit}{letter}.png reads as {digit}" for digit in range(10) for letter in "ab"
    ]
    pattern = rf"20 of 20 right, in [\d.]+ ms \({plait.instruction_set()}, threads: \d+\)"
    assert re.fullmatch(pattern, last)


def test_the_answer_comes_from_the_pixels(demo, tmp_path):
    shutil.copy(DIGITS / "digits.onnx", tmp_path)
    shutil.copy(DIGITS / "7a.png", tmp_path / "3.png")
    result = demo(tmp_path)
    assert result.returncode == 1
    assert result.stdout.startswith("3.png reads as 7 (wrong)\n0 of 1 right")


def test_errors(demo, tmp_path):
    def assert_fails(cause):
        result = demo(tmp_path)
        assert result.returncode == 1
        assert cause in result.stderr

    assert demo().returncode == 2
    assert_fails("no PNG files")
    shutil.copy(DIGITS / "7a.png", tmp_path)
    assert_fails("digits.onnx")
    Image.new("L", (28, 28)).save(tmp_path / "small.png")
    assert_fails("small.png")


def test_the_network_is_small():
    assert (DIGITS / "digits.onnx").stat().st_size < 200_000
