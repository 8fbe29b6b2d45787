"""Each folder of src/ includes only itself and the layers before it."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LAYERS = [
    ["base"],
    ["shape"],
    ["kernels"],
    ["ir"],
    ["backend"],
    ["tensor"],
    ["ops"],
    ["structured"],
    ["io", "interop"],
    ["compiler"],
    ["onnx"],
    ["model"],
    ["c_api"],
]
LEVEL = {folder: level for level, folders in enumerate(LAYERS) for folder in folders}

# The layer that implements each public header. The others belong to ops.
PUBLIC = {
    "base": "arguments device dtype error runtime sampling size detail/array detail/shape_rules "
    "detail/small_vector detail/type_rules view",
    "tensor": "tensor detail/tensor_function",
    "io": "files",
    "interop": "dlpack arrow ownership",
    "compiler": "model analysis custom_ops",  # for their plain structs
    "model": "plait",
    "c_api": "c_api",
}
OWNER = {header: folder for folder, headers in PUBLIC.items() for header in headers.split()}


def included_folders(path):
    text = path.read_text()
    yield from re.findall(r'#include "(\w+)/', text)
    for header in re.findall(r"#include <plait/([\w/]+)\.h>", text):
        yield OWNER.get(header, "ops")


@pytest.mark.parametrize("folder", sorted(p.name for p in (ROOT / "src").iterdir() if p.is_dir()))
def test_a_layer_includes_only_those_before_it(folder):
    wrong = [
        f"{path.name} includes {other}"
        for path in (ROOT / "src" / folder).rglob("*.[hc]*")
        for other in included_folders(path)
        if other != folder and LEVEL[other] >= LEVEL[folder]
    ]
    assert not wrong


def test_public_headers_need_only_the_standard_library():
    for path in (ROOT / "include").rglob("*.h"):
        for header in re.findall(r'#include [<"](.*)[>"]', path.read_text()):
            if path.name == "c_api.h" and header in ("stddef.h", "stdint.h", "dlpack/dlpack.h"):
                continue
            assert header.startswith("plait/") or re.fullmatch(r"\w+", header), path


def test_the_interfaces_use_only_public_headers():
    for folder in ("cli", "python", "examples"):
        for path in (ROOT / folder).rglob("*.cpp"):
            assert not re.findall(r'#include "\w+/', path.read_text()), path
