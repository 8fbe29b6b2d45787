"""The functions' docstrings, which are read from the stubs when one is first asked for."""

import ast
import functools
from pathlib import Path


@functools.cache
def of_module(module: str) -> dict[str, str | None]:
    name = module.partition(".")[2] or "_plait"
    tree = ast.parse(Path(__file__).with_name(f"{name}.pyi").read_text("utf-8"))
    return {
        node.name: ast.get_docstring(node)
        for node in tree.body
        if isinstance(node, ast.FunctionDef)
    }


def find(module: str, name: str) -> str | None:
    return of_module(module).get(name)
