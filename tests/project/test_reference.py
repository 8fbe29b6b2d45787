"""The reference pages, the stubs and the docstrings follow the headers."""

import subprocess
import sys
from pathlib import Path

import plait

ROOT = Path(__file__).parents[2]


def run(*arguments, cwd=ROOT):
    return subprocess.run([sys.executable, *arguments], cwd=cwd, capture_output=True, text=True)


def test_generated_files_are_current():
    done = run("-m", "reference", "--check", cwd=ROOT / "tools")
    assert done.returncode == 0, f"run `make reference`:\n{done.stdout}{done.stderr}"


def test_docstrings_come_from_the_headers():
    assert plait.flip.__doc__ == "A view with these axes reversed."
    assert plait.nn.relu.__doc__ == "`max(x, 0)`."
    assert plait.Tensor.flip.__doc__ == plait.flip.__doc__
    assert plait.Tensor.tolist.__doc__ == "The elements, as nested lists."


def test_a_type_checker_reads_the_stubs(tmp_path):
    (tmp_path / "user.py").write_text(
        "import numpy as np\n"
        "import plait\n"
        "x: plait.Tensor = plait.nn.relu(np.ones(3)) @ plait.linalg.inv([[1.0]]).sum(axis=0)\n"
        "best: plait.Tensor = plait.topk(x[1:] + 1, 2).indices\n"
        "model = plait.compile(plait.exp, plait.Spec(plait.float32, ('n', 3)))\n"
        "y: plait.Tensor = model.run({'input': x})['output']\n"
        "plait.sum(x, keepdims='yes')\n"
    )
    done = run("-m", "mypy", "--strict", "--cache-dir=/dev/null", "user.py", cwd=tmp_path)
    assert [line.split(":")[1] for line in done.stdout.splitlines() if "error:" in line] == ["7"]
