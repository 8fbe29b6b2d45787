# Written by `make reference`.
# mypy: disable-error-code="override, misc"
from collections.abc import Sequence

from plait._plait import Size, Tensor
from plait._results import Padded
from plait._typing import TensorLike

def from_offsets(values: TensorLike, offsets: TensorLike) -> Tensor:
    """Rows of different lengths, over these buffers. Row `i` is `values[offsets[i]:offsets[i +
    1]]`. The shape is [rows, the longest row, further axes of the values...]."""

def from_rows(rows: Sequence[TensorLike]) -> Tensor:
    """A copy of rows that differ only in their first axis."""

def to_padded(x: TensorLike, /, fill: complex | Size = 0, length: int | None = None) -> Padded:
    """The rows, each made up with `fill` to `length` or to the longest, and a mask of their
    elements."""
