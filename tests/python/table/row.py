"""A row: one call of one function, and the oracle that gives the right answer to the same call.

    row("sum", np.sum, Input("abc"), axis=1, types=NUMBERS)

An argument is a constant or a placeholder, alone or in a list.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from .elements import EVERY, INEXACT, ordinary


@dataclass(frozen=True)
class Input:
    """A tensor. Each character of `axes` is a size: a digit, or a letter of harness.SIZES."""

    axes: str
    draw: Callable = ordinary
    # By default, the type under test.
    dtype: str | None = None
    # How many of the last axes have a structure that repeating elements would destroy.
    structured: int = 0


@dataclass(frozen=True)
class Indices(Input):
    """Positions along an axis of the size `within`."""

    within: str = "1"
    negative: bool = True


def indices(axes, within, negative=True, dtype="int64"):
    return Indices(axes, dtype=dtype, within=within, negative=negative)


def mask(axes):
    return Input(axes, dtype="bool")


@dataclass(frozen=True)
class Sized:
    """A value worked out from the sizes that its function's parameters name."""

    function: Callable

    @property
    def letters(self):
        return list(inspect.signature(self.function).parameters)


# Stands for the type under test.
DTYPE = object()


@dataclass
class Row:
    name: str
    oracle: Callable
    arguments: tuple
    keywords: dict
    # The types that must work. Any other must raise plait.Error, or agree with the oracle.
    types: tuple = EVERY
    # The result's type, or a function from the type under test to it. By default it is the
    # oracle's, with floats as wide as the inputs.
    result: str | Callable | None = None
    # The error allowed, in units of the last place: of each element if `pointwise`, else of the
    # largest.
    ulps: float = 8
    pointwise: bool = False
    # Makes results that have several right forms comparable. It takes the list of results.
    canonical: Callable | None = None
    # Stands in for the function, which it is given first.
    call: Callable | None = None
    # Each of these is a reason: why the call cannot be recorded; why it needs sizes that are
    # numbers; why Plait answers where the oracle refuses a degenerate shape or an optional type;
    # why it refuses an input of no axes where the oracle answers; why it refuses one that is too
    # small.
    eager_only: str = ""
    static_only: str = ""
    lenient: str = ""
    strict: str = ""
    needs_room: str = ""


NO_AXIS = "NumPy lets a tensor of no axes have an axis 0, and the standard does not"
ROWS: list[Row] = []
# Functions that another test covers, and that test.
ELSEWHERE: dict[str, str] = {}


def row(name, oracle, /, *arguments, **keywords):
    options = {key: keywords.pop(key) for key in list(keywords) if key in Row.__annotations__}
    ROWS.append(Row(name, oracle, arguments, keywords, **options))


def covered_by(test, *names):
    ELSEWHERE.update(dict.fromkeys(names, test))


def nested(function, value):
    """Applies the function to a value, or to each one in a list, a tuple or a dict."""
    if isinstance(value, dict):
        return {key: nested(function, part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        parts = [nested(function, part) for part in value]
        return parts if isinstance(value, list) else tuple(parts)
    return function(value)


def converting(convert, oracle):
    """The oracle, with each array converted on its way in."""

    def converted(*arguments, **keywords):
        arguments, keywords = nested(
            lambda value: convert(value) if isinstance(value, np.ndarray) else value,
            (arguments, keywords),
        )
        return oracle(*arguments, **keywords)

    return converted


def in_floats(oracle):
    """For a function that takes integers as floats."""
    return converting(lambda x: x.astype(float) if x.dtype.kind in "biu" else x, oracle)


def by_torch(function, **renamed):
    """A function of PyTorch, under Plait's names for its parameters."""
    names = {"axis": "dim", "keepdims": "keepdim"} | renamed

    def call(*arguments, **keywords):
        result = function(*arguments, **{names.get(k, k): v for k, v in keywords.items()})
        return nested(lambda tensor: tensor.resolve_conj().numpy(), result)

    return converting(lambda x: torch.from_numpy(x.copy()), call)


def same(dtype):
    return dtype


def floating(dtype):
    return dtype if dtype in INEXACT else "float32"
