# Written by `make reference`.
# mypy: disable-error-code="override, misc"
from typing import Any, Literal

from plait._plait import Tensor
from plait._typing import ShapeLike, TensorLike

def coo(indices: Any, values: TensorLike, shape: ShapeLike) -> Tensor:
    """A sparse tensor over these buffers. `indices` is [ndim, nnz], or a vector for each axis.
    Entries may come in any order, and those at one position add up."""

def csc(indptr: TensorLike, indices: TensorLike, values: TensorLike, shape: ShapeLike) -> Tensor:
    """The same by columns: `indices` has the entries' rows."""

def csr(indptr: TensorLike, indices: TensorLike, values: TensorLike, shape: ShapeLike) -> Tensor:
    """A sparse matrix over these buffers. Row `i` has the entries from `indptr[i]` up to
    `indptr[i + 1]`, and `indices` has their columns."""

def from_dense(
    x: TensorLike, /, layout: Literal["dense", "coo", "csr", "csc", "ragged"] = "coo"
) -> Tensor:
    """The elements that are not zero."""

def from_scipy(matrix: Any, /) -> Tensor:
    """A sparse tensor over a SciPy array's buffers."""

def to_scipy(x: TensorLike, /) -> Any:
    """A SciPy array over a sparse tensor's buffers; or a copy, for CSR or CSC that is out of
    order."""
