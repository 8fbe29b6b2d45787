import importlib
import inspect
import pkgutil
from pathlib import Path

import numpy as np
import pytest

import plait

from .harness import failures
from .row import ELSEWHERE, ROWS
from .saving import failures_once_saved

HERE = Path(__file__).parent
for module in pkgutil.iter_modules([str(HERE / "rows")]):
    importlib.import_module(f"{__package__}.rows.{module.name}")


def public_functions(module=plait, prefix=""):
    for name, value in vars(module).items():
        if name.startswith("_"):
            continue
        if name == "onnx_backend":
            continue
        if inspect.ismodule(value):
            yield from public_functions(value, f"{name}.")
        elif callable(value) and not inspect.isclass(value):
            yield prefix + name


def require_none(lines):
    with np.errstate(all="ignore"):
        found = list(lines)
    if found:
        pytest.fail("\n".join([f"{len(found)} runs went wrong", *found[:20]]), pytrace=False)


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.name)
def test_row(row):
    require_none(failures(row))


@pytest.mark.parametrize("row", [r for r in ROWS if not r.eager_only], ids=lambda row: row.name)
def test_row_once_saved(row, tmp_path):
    require_none(failures_once_saved(row, tmp_path / "row.onnx"))


def test_every_public_function_has_a_row():
    assert set(public_functions()) - {row.name for row in ROWS} - set(ELSEWHERE) == set()


@pytest.mark.parametrize("name", ELSEWHERE)
def test_a_function_covered_elsewhere_is_used_there(name):
    assert f"plait.{name}" in (HERE.parent / ELSEWHERE[name]).read_text()
