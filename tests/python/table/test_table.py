import importlib
import inspect
import pkgutil
from pathlib import Path

import numpy as np
import pytest

import plait

from .harness import failures
from .row import ELSEWHERE, ROWS

HERE = Path(__file__).parent
for module in pkgutil.iter_modules([str(HERE / "rows")]):
    importlib.import_module(f"{__package__}.rows.{module.name}")


def public_functions(module=plait, prefix=""):
    for name, value in vars(module).items():
        if name.startswith("_"):
            continue
        if inspect.ismodule(value):
            yield from public_functions(value, f"{name}.")
        elif callable(value) and not inspect.isclass(value):
            yield prefix + name


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.name)
def test_row(row):
    with np.errstate(all="ignore"):
        found = list(failures(row))
    if found:
        pytest.fail("\n".join([f"{len(found)} runs went wrong", *found[:20]]), pytrace=False)


def test_every_public_function_has_a_row():
    assert set(public_functions()) - {row.name for row in ROWS} - set(ELSEWHERE) == set()


@pytest.mark.parametrize("name", ELSEWHERE)
def test_a_function_covered_elsewhere_is_used_there(name):
    assert f"plait.{name}" in (HERE.parent / ELSEWHERE[name]).read_text()
