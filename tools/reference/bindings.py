"""The signatures of what the extension module binds."""

import inspect
import re
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import plait


def modules() -> Iterator[tuple[str, ModuleType]]:
    """Each with the prefix of its names, such as "nn."."""
    yield "", plait._plait
    for name, value in vars(plait._plait).items():
        if inspect.ismodule(value):
            yield f"{name}.", value


def is_function(value: object) -> bool:
    return hasattr(value, "__wrapped__") or hasattr(value, "__nb_signature__")


def signature(function: Any) -> str:  # noqa: ANN401
    """The parameters in brackets and the result, with their types."""
    if hasattr(function, "__wrapped__"):
        text = str(inspect.signature(function))
        return re.sub(r"(: |-> )(['\"])(.*?)\2", r"\1\3", text)
    text, _, defaults = function.__nb_signature__[0]
    text = re.sub(r"\\=?(\d+)", lambda match: repr(defaults[int(match[1])]), text)
    text = re.sub(r"\bobject\b|plait\._plait\.", lambda match: "Any" * (match[0] == "object"), text)
    return re.sub(r"(\*\w+)(?=[,)])", r"\1: Any", text[text.index("(") :])


def parameters(function: Any) -> str:  # noqa: ANN401
    """The same without the types."""
    scope: dict[str, Any] = {}
    exec(f"from __future__ import annotations\ndef f{signature(function)}: ...", scope)
    scope["f"].__annotations__ = {}
    return str(inspect.signature(scope["f"]))


def own_doc(function: Any) -> str:  # noqa: ANN401
    """What the binding says of a function that has no comment in a header."""
    if hasattr(function, "__wrapped__"):
        return function.__wrapped__.__doc__ or ""
    return function.__nb_signature__[0][1] or ""
