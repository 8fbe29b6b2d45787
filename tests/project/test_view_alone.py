"""Two libraries that are built separately, with view.h and nothing else of Plait, share tensors."""

import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
EXCHANGE = """
import ctypes
first, second = ctypes.CDLL("./first.so"), ctypes.CDLL("./second.so")
print(first.lend_tensors(second.read_tensor), second.lend_tensors(first.read_tensor))
"""


def test_two_libraries_pass_each_other_tensors(tmp_path):
    (tmp_path / "plait").mkdir()
    shutil.copy(HERE.parents[1] / "include/plait/view.h", tmp_path / "plait")
    strict = "-fno-exceptions -fno-rtti -fvisibility=hidden -Wall -Wextra -Werror -Wl,-z,defs"
    for name, options in [("first", "-std=c++20 -O0"), ("second", "-std=c++23 -O2")]:
        command = ["c++", "-shared", "-fPIC", "-I.", *strict.split(), *options.split()]
        source = HERE / "libraries/library.cpp"
        subprocess.run([*command, source, "-o", f"{name}.so"], cwd=tmp_path, check=True)
    counts = subprocess.check_output([sys.executable, "-c", EXCHANGE], cwd=tmp_path, text=True)
    assert counts.split() == ["5", "5"]
