"""The type stubs, which also hold the docstrings."""

import inspect
import re
import subprocess
import sys
import textwrap
from pathlib import Path
from types import ModuleType
from typing import Any

import plait
from plait import _results, _typing
from reference import bindings
from reference.headers import Family

Docs = dict[str, str]

ARITHMETIC = "add sub mul truediv floordiv mod pow matmul and or xor lshift rshift".split()
BINARY = "(self, other: TensorLike, /) -> Tensor"
# The tensor's type slots, which have no signatures of their own.
SLOTS = {
    **{f"__{form}{name}__": BINARY for name in ARITHMETIC for form in ("", "r", "i")},
    **{f"__{name}__": BINARY for name in "lt le gt ge eq ne".split()},
    **{f"__{name}__": "(self, /) -> Tensor" for name in "neg pos abs invert".split()},
    "__getitem__": "(self, index: Any, /) -> Tensor",
    "__setitem__": "(self, index: Any, value: TensorLike, /) -> None",
}


def definition(head: str, doc: str) -> str:
    if not doc:
        return f"{head}: ..."
    lines = textwrap.fill(f'"""{doc}"""', 92, break_long_words=False, break_on_hyphens=False)
    return f"{head}:\n{textwrap.indent(lines, '    ')}"


def doc_of(function: Any, docs: Docs) -> str:  # noqa: ANN401
    module = (getattr(function, "__module__", "") or "").replace("._plait", "")
    name = f"{module}.{function.__qualname__}".removeprefix("plait.")
    return bindings.own_doc(function) or docs.get(name, "")


def member(name: str, value: object, docs: Docs) -> str | None:
    if inspect.isdatadescriptor(value) and not name.startswith("_"):
        kind, doc = (value.__doc__ or "").split(": ", 1)
        getter = definition(f"@property\ndef {name}(self) -> {kind}", doc[0].upper() + doc[1:])
        setter = f"\n@{name}.setter\ndef {name}(self, value: TensorLike) -> None: ..."
        return getter + setter * (value is vars(plait.Tensor)["values"])
    if bindings.is_function(value):
        parameters = re.sub(r"^\(\w+(: \w+)?", "(self", bindings.signature(value))
        return definition(f"def {name}{parameters}", doc_of(value, docs))
    return f"def {name}{SLOTS[name]}: ..." if name in SLOTS and value else None


def declare(name: str, value: object, docs: Docs) -> str | None:
    if inspect.ismodule(value):
        return f"from plait import {name} as {name}"
    if inspect.isclass(value):
        members = [member(*entry, docs) for entry in vars(value).items()]
        body = textwrap.indent("\n".join(filter(None, members)), "    ")
        return definition(f"class {name}", value.__doc__ or "") + "\n" + body
    if bindings.is_function(value):
        doc = doc_of(value, docs)
        if not doc:
            sys.exit(f"{name} has no comment in a header, and no docstring in its binding")
        return definition(f"def {name}{bindings.signature(value)}", doc)
    return f"{name}: DType" if isinstance(value, plait.DType) else None


def ruff(text: str, name: str, *command: str) -> str:
    path = Path(__file__).parents[2] / "python/plait" / name  # by which ruff finds its settings
    arguments = [sys.executable, "-m", "ruff", *command, f"--stdin-filename={path}"]
    return subprocess.run(arguments, input=text, capture_output=True, text=True, check=True).stdout


def stub(file: str, module: ModuleType, docs: Docs) -> str:
    public = [entry for entry in vars(module).items() if not entry[0].startswith("_")]
    parts = sorted(filter(None, (declare(*entry, docs) for entry in public)), key=order)
    imports = [
        "import builtins",
        "from collections.abc import Callable, Iterator, Mapping, Sequence",
        "from typing import Any, Literal",
        f"from plait._results import {', '.join(name for name in vars(_results) if is_type(name))}",
        f"from plait._typing import {', '.join(_typing.__all__)}",
    ]
    if module is plait._plait:
        # The module has its own `bool` and `complex`.
        hidden = re.compile(r"(: |\| |-> )(bool|complex)\b(?=[,:)]| [=|])")
        parts = [hidden.sub(r"\1builtins.\2", part) for part in [*parts, "__version__: str"]]
    else:
        imports.append("from plait._plait import DType, Size, Tensor")
    head = ["# Written by `make reference`.", '# mypy: disable-error-code="override, misc"']
    text = "\n".join([*head, *imports, *parts])
    return ruff(ruff(text, file, "check", "--fix-only", "--select=F401,I", "-q"), file, "format")


def is_type(name: str) -> bool:
    return getattr(getattr(_results, name), "__module__", "") == _results.__name__


def order(declaration: str) -> tuple[int, str]:
    kinds = {"from": 0, "class": 1, "def": 3}
    return kinds.get(declaration.split()[0], 2), declaration


def write(families: list[Family]) -> dict[str, str]:
    """The text of each file, by name."""
    entries = [entry for family in families for entry in family.entries.values()]
    docs = {entry.name: entry.docs[0] for entry in entries if entry.docs}
    files = {f"{prefix or '_plait.'}pyi": module for prefix, module in bindings.modules()}
    return {file: stub(file, module, docs) for file, module in files.items()}
