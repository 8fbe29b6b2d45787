# Written by `make reference`.
# mypy: disable-error-code="override, misc"
from typing import Any

from plait._plait import Size, Tensor
from plait._typing import DTypeLike, ShapeLike, SizeLike, TensorLike

class Generator:
    """A source of random tensors. With no seed, it is the process's own."""
    def __init__(self, seed: Any | None = None) -> None: ...
    def random(self) -> float:
        """One float from 0 up to 1."""

def bernoulli(
    p: TensorLike,
    shape: ShapeLike | None = None,
    *,
    dtype: DTypeLike | None = None,
    generator: Generator | None = None,
) -> Tensor:
    """Bools that are true with probability `p`. The shape is by default that of `p`."""

def fill(
    shape: ShapeLike,
    function: Any,
    *,
    dtype: DTypeLike | None = None,
    generator: Generator | None = None,
) -> Tensor:
    """A tensor of `function(generator)`, called once for each element in row-major order."""

def integers(
    shape: ShapeLike,
    low: complex | Size,
    high: complex | Size,
    *,
    dtype: DTypeLike | None = None,
    generator: Generator | None = None,
) -> Tensor:
    """Integers from `low` up to but not including `high`."""

def multinomial(
    p: TensorLike,
    count: SizeLike,
    *,
    dtype: DTypeLike | None = None,
    generator: Generator | None = None,
) -> Tensor:
    """For each row of weights, `count` indices drawn with replacement. A row must have a
    positive, finite sum, and no negative weight."""

def normal(
    shape: ShapeLike,
    mean: TensorLike = 0.0,
    std: TensorLike = 1.0,
    *,
    dtype: DTypeLike | None = None,
    generator: Generator | None = None,
) -> Tensor:
    """Floats from a normal distribution."""

def uniform(
    shape: ShapeLike,
    low: TensorLike = 0.0,
    high: TensorLike = 1.0,
    *,
    dtype: DTypeLike | None = None,
    generator: Generator | None = None,
) -> Tensor:
    """Floats from `low` up to but not including `high`."""
