# Written by `make reference`.
# mypy: disable-error-code="override, misc"
from collections.abc import Sequence
from typing import Literal

from plait._plait import Tensor
from plait._results import EigResult, QRResult, SlogdetResult, SVDResult
from plait._typing import Axes, DTypeLike, LabelledAxes, TensorLike

def cholesky(x: TensorLike, /, *, upper: bool = False) -> Tensor:
    """The lower triangular `L` whose product with its adjoint is `x`, or with `upper` that
    adjoint. Only that triangle of `x` is read. A matrix that is not positive definite is an
    error."""

def cross(x1: TensorLike, x2: TensorLike, /, *, axis: int | str = -1) -> Tensor:
    """The cross product of vectors of three elements along an axis. The other axes
    broadcast."""

def det(x: TensorLike, /) -> Tensor:
    """The determinant."""

def diagonal(x: TensorLike, /, offset: int = 0) -> Tensor:
    """A view of the `offset`-th diagonal of the last two axes."""

def eig(x: TensorLike, /) -> EigResult:
    """The complex eigenvalues, in no set order, and a column of length 1 for each. NaN or an
    infinity is an error."""

def eigh(x: TensorLike, /) -> EigResult:
    """For a symmetric or Hermitian matrix, of which the lower triangle is read: the real
    eigenvalues from the least up, and orthonormal columns. NaN or an infinity is an error."""

def eigvals(x: TensorLike, /) -> Tensor:
    """The complex eigenvalues, in no set order."""

def eigvalsh(x: TensorLike, /) -> Tensor:
    """The eigenvalues that `eigh` gives."""

def inv(x: TensorLike, /) -> Tensor:
    """The inverse. A singular matrix is an error."""

def matmul(x1: TensorLike, x2: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """The matrix product over the last two axes; the others broadcast. A vector on the left
    counts as a row, and on the right as a column."""

def matrix_norm(
    x: TensorLike, /, *, keepdims: bool = False, ord: float | Literal["fro", "nuc"] = "fro"
) -> Tensor:
    """ "fro" is the norm of the elements, and "nuc" the sum of the singular values. An `ord` of
    1, 2 or infinity gives the greatest column sum, singular value or row sum, and its negative
    the least."""

def matrix_power(x: TensorLike, n: int, /) -> Tensor:
    """A square matrix multiplied by itself `n` times; for a negative `n`, its inverse is."""

def matrix_rank(x: TensorLike, /, *, rtol: TensorLike | None = None) -> Tensor:
    """How many singular values do not count as zero, with `rtol` as for `pinv`."""

def matrix_transpose(x: TensorLike, /) -> Tensor:
    """A view with the last two axes exchanged."""

def outer(x1: TensorLike, x2: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """The matrix of each element of `x1` times each of `x2`. Both are flattened."""

def pinv(x: TensorLike, /, *, rtol: TensorLike | None = None) -> Tensor:
    """The pseudo-inverse. Singular values up to `rtol` times the largest count as zero; the
    default is the type's epsilon times the longer side."""

def qr(x: TensorLike, /, mode: Literal["reduced", "complete"] = "reduced") -> QRResult:
    """Orthonormal columns `Q` and an upper triangular `R` whose product is `x`. "complete"
    makes `Q` square."""

def slogdet(x: TensorLike, /) -> SlogdetResult:
    """The determinant's sign and the logarithm of its size, which does not overflow."""

def solve(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """The solution of `x1 @ result == x2`, where `x2` is one vector or has matrices. A singular
    `x1` is an error."""

def svd(x: TensorLike, /, full_matrices: bool = True) -> SVDResult:
    """The singular values `S`, from the largest down, and their vectors: the columns of `U` and
    the rows of `Vh`, which are square with `full_matrices`. NaN or an infinity is an error."""

def svdvals(x: TensorLike, /) -> Tensor:
    """The singular values, from the largest down."""

def tensordot(x1: TensorLike, x2: TensorLike, /, axes: int | Sequence[Axes] = 2) -> Tensor:
    """Sums the products over pairs of axes. The result has the other axes of `x1`, then those
    of `x2`."""

def trace(x: TensorLike, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> Tensor:
    """The sum of the `offset`-th diagonal, in the type that `sum` would give."""

def vecdot(
    x1: TensorLike, x2: TensorLike, /, *, axis: int | str = -1, out: TensorLike | None = None
) -> Tensor:
    """The sum of `conj(x1) * x2` along an axis; the others broadcast."""

def vector_norm(
    x: TensorLike, /, *, axis: LabelledAxes | None = None, keepdims: bool = False, ord: float = 2
) -> Tensor:
    """`sum(abs(x) ** ord) ** (1 / ord)`, with no overflow on the way. An `ord` of 0 counts the
    elements that are not zero, and the infinities give the greatest and least sizes."""
