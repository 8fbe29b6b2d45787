# Written by `make reference`.
# mypy: disable-error-code="override, misc"
import builtins
from collections.abc import Sequence
from typing import Any, Literal

from plait import fft as fft
from plait import image as image
from plait import linalg as linalg
from plait import nn as nn
from plait import ragged as ragged
from plait import random as random
from plait import sparse as sparse
from plait._results import (
    MissedFusion,
    ModelSummary,
    Padded,
    Profile,
    QuantizedLayer,
    TopK,
    UniqueAll,
    UniqueCounts,
    UniqueInverse,
    Verdict,
)
from plait._typing import Axes, DTypeLike, LabelledAxes, PathLike, ShapeLike, SizeLike, TensorLike

class DType:
    """An element type, such as plait.float32."""
    @property
    def name(self) -> str:
        """Such as 'float32'."""
    @property
    def itemsize(self) -> int:
        """The bytes that one element takes."""
    def __str__(self) -> str: ...
    def __repr__(self) -> Any: ...
    def __eq__(self, arg: Any | None, /) -> Any: ...
    def __hash__(self) -> int: ...
    def __reduce__(self) -> str: ...

class Model:
    """An immutable model, which any number of threads may run at once."""
    @property
    def inputs(self) -> list[Spec]:
        """What it takes."""
    @property
    def outputs(self) -> list[Spec]:
        """What it gives."""
    def run(self, feed: Any, out: Any | None = None) -> Any:
        """Runs on a dict of inputs, and gives a dict of outputs. With `out`, it writes them
        there."""
    def runner(
        self, *, state: Any | None = None, initial: Any | None = None, seed: Any | None = None
    ) -> Any:
        """A stream of runs. `state` maps an input to the output that feeds it on the next run, and
        `initial` gives it a first value. A seed makes the random numbers repeatable."""
    def save(self, path: Any) -> None:
        """Writes a standard ONNX file."""
    @property
    def values(self) -> list[str]:
        """The names of a loaded model's inner values."""
    def cut(self, *, inputs: Any | None = None, outputs: Any | None = None) -> Model:
        """The part of a loaded model that gives the values `outputs` from the values `inputs`."""
    def fix(self, sizes: Any | None = None, inputs: Any | None = None, **named_sizes: Any) -> Model:
        """The model with numbers for these named sizes, and constants for a dict of inputs."""
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Runs on inputs in order, and gives one tensor or a tuple of them."""
    def prepare(self, sizes: Any | None = None, **named_sizes: Any) -> None:
        """Does now what the first run at these sizes would do."""
    def explain(self, sizes: Any | None = None, **named_sizes: Any) -> Any:
        """The plan as text."""

class Readback:
    """A copy to the CPU that does not block, of the elements as all earlier work leaves
    them."""
    def __init__(self, x: Any) -> None: ...
    @property
    def is_ready(self) -> builtins.bool:
        """Whether `get` would return at once."""
    def get(self) -> Any:
        """Waits for the copy."""

class Runner:
    """One stream of runs of a model, for one thread at a time."""
    def run(self, feed: Any) -> Any:
        """Runs on a dict of inputs, and gives a dict of outputs."""
    def start(self, feed: Any, *, borrow: builtins.bool = False) -> None:
        """Begins a run in steps. Borrowed inputs must not change until it ends."""
    def step(self, budget_ms: float) -> builtins.bool:
        """Works for about this long, and says whether there is more to do."""
    @property
    def outputs(self) -> dict[str, Any]:
        """Those of the run that has just ended."""
    def cancel(self) -> None:
        """Makes the run that is under way raise CancelledError. Any thread may call this."""
    def reset(self) -> None:
        """Goes back to before the first run."""

class Size:
    """A size that has a name while a function is recorded. It is never a number then."""
    def __index__(self) -> int: ...
    def __int__(self) -> int: ...
    def __float__(self) -> int: ...
    def __bool__(self) -> builtins.bool: ...
    def __neg__(self) -> Any: ...
    def __repr__(self) -> Any: ...
    def __truediv__(self, arg: Any, /) -> Any: ...
    def __rtruediv__(self, arg: Any, /) -> Any: ...
    def __pow__(self, arg: Any, /) -> Any: ...
    def __add__(self, arg: Any | None, /) -> Any: ...
    def __radd__(self, arg: Any | None, /) -> Any: ...
    def __sub__(self, arg: Any | None, /) -> Any: ...
    def __rsub__(self, arg: Any | None, /) -> Any: ...
    def __mul__(self, arg: Any | None, /) -> Any: ...
    def __rmul__(self, arg: Any | None, /) -> Any: ...
    def __floordiv__(self, arg: Any | None, /) -> Any: ...
    def __rfloordiv__(self, arg: Any | None, /) -> Any: ...
    def __mod__(self, arg: Any | None, /) -> Any: ...
    def __rmod__(self, arg: Any | None, /) -> Any: ...
    def __eq__(self, arg: Any | None, /) -> Any: ...
    def __ne__(self, arg: Any | None, /) -> Any: ...
    def __lt__(self, arg: Any | None, /) -> Any: ...
    def __le__(self, arg: Any | None, /) -> Any: ...
    def __gt__(self, arg: Any | None, /) -> Any: ...
    def __ge__(self, arg: Any | None, /) -> Any: ...

class Spec:
    """The type and shape of a model's input or output. A size may be a name."""
    def __init__(self, dtype: Any, shape: Any, name: Any | None = None) -> None: ...
    @property
    def dtype(self) -> DType:
        """The element type."""
    @property
    def shape(self) -> tuple[int | str, ...]:
        """Each size, or its name. It is None where a file does not give the rank."""
    @property
    def is_sequence(self) -> builtins.bool:
        """Whether it is a list of tensors."""
    @property
    def is_optional(self) -> builtins.bool:
        """Whether it may be None."""
    @property
    def name(self) -> str:
        """Its name in the model."""
    def __repr__(self) -> Any: ...

class Tensor:
    """An n-dimensional array. Make one with asarray, from_dlpack or an op."""
    def __lt__(self, other: TensorLike, /) -> Tensor: ...
    def __le__(self, other: TensorLike, /) -> Tensor: ...
    def __eq__(self, other: TensorLike, /) -> Tensor: ...
    def __ne__(self, other: TensorLike, /) -> Tensor: ...
    def __gt__(self, other: TensorLike, /) -> Tensor: ...
    def __ge__(self, other: TensorLike, /) -> Tensor: ...
    def __add__(self, other: TensorLike, /) -> Tensor: ...
    def __radd__(self, other: TensorLike, /) -> Tensor: ...
    def __sub__(self, other: TensorLike, /) -> Tensor: ...
    def __rsub__(self, other: TensorLike, /) -> Tensor: ...
    def __mul__(self, other: TensorLike, /) -> Tensor: ...
    def __rmul__(self, other: TensorLike, /) -> Tensor: ...
    def __mod__(self, other: TensorLike, /) -> Tensor: ...
    def __rmod__(self, other: TensorLike, /) -> Tensor: ...
    def __pow__(self, other: TensorLike, /) -> Tensor: ...
    def __rpow__(self, other: TensorLike, /) -> Tensor: ...
    def __neg__(self, /) -> Tensor: ...
    def __pos__(self, /) -> Tensor: ...
    def __abs__(self, /) -> Tensor: ...
    def __invert__(self, /) -> Tensor: ...
    def __lshift__(self, other: TensorLike, /) -> Tensor: ...
    def __rlshift__(self, other: TensorLike, /) -> Tensor: ...
    def __rshift__(self, other: TensorLike, /) -> Tensor: ...
    def __rrshift__(self, other: TensorLike, /) -> Tensor: ...
    def __and__(self, other: TensorLike, /) -> Tensor: ...
    def __rand__(self, other: TensorLike, /) -> Tensor: ...
    def __xor__(self, other: TensorLike, /) -> Tensor: ...
    def __rxor__(self, other: TensorLike, /) -> Tensor: ...
    def __or__(self, other: TensorLike, /) -> Tensor: ...
    def __ror__(self, other: TensorLike, /) -> Tensor: ...
    def __iadd__(self, other: TensorLike, /) -> Tensor: ...
    def __isub__(self, other: TensorLike, /) -> Tensor: ...
    def __imul__(self, other: TensorLike, /) -> Tensor: ...
    def __imod__(self, other: TensorLike, /) -> Tensor: ...
    def __ipow__(self, other: TensorLike, /) -> Tensor: ...
    def __ilshift__(self, other: TensorLike, /) -> Tensor: ...
    def __irshift__(self, other: TensorLike, /) -> Tensor: ...
    def __iand__(self, other: TensorLike, /) -> Tensor: ...
    def __ixor__(self, other: TensorLike, /) -> Tensor: ...
    def __ior__(self, other: TensorLike, /) -> Tensor: ...
    def __floordiv__(self, other: TensorLike, /) -> Tensor: ...
    def __rfloordiv__(self, other: TensorLike, /) -> Tensor: ...
    def __truediv__(self, other: TensorLike, /) -> Tensor: ...
    def __rtruediv__(self, other: TensorLike, /) -> Tensor: ...
    def __ifloordiv__(self, other: TensorLike, /) -> Tensor: ...
    def __itruediv__(self, other: TensorLike, /) -> Tensor: ...
    def __matmul__(self, other: TensorLike, /) -> Tensor: ...
    def __rmatmul__(self, other: TensorLike, /) -> Tensor: ...
    def __imatmul__(self, other: TensorLike, /) -> Tensor: ...
    def __getitem__(self, index: Any, /) -> Tensor: ...
    def __setitem__(self, index: Any, value: TensorLike, /) -> None: ...
    @property
    def dtype(self) -> DType:
        """The element type."""
    @property
    def shape(self) -> tuple[int, ...]:
        """The size of each axis."""
    @property
    def ndim(self) -> int:
        """The number of axes."""
    @property
    def size(self) -> int:
        """The number of elements."""
    @property
    def strides(self) -> tuple[int, ...]:
        """The steps between elements, in elements."""
    @property
    def storage(self) -> Tensor:
        """All the memory that this is a view of, as a vector."""
    @property
    def storage_offset(self) -> int:
        """How many elements into its storage it starts."""
    @property
    def device(self) -> str:
        """Where the elements live."""
    @property
    def read_only(self) -> builtins.bool:
        """Whether a write is an error."""
    @property
    def labels(self) -> tuple[str | None, ...]:
        """The label of each axis."""
    @property
    def layout(self) -> str:
        """'dense', 'coo', 'csr', 'csc' or 'ragged'."""
    @property
    def values(self) -> Tensor:
        """What a sparse or ragged tensor stores, or a quantised one's codes; else itself."""
    @values.setter
    def values(self, value: TensorLike) -> None: ...
    @property
    def is_quantized(self) -> builtins.bool:
        """Whether it keeps its elements as codes."""
    @property
    def scales(self) -> Tensor:
        """A quantised tensor's scales."""
    @property
    def zero_points(self) -> Tensor:
        """The codes that stand for 0, as float32."""
    @property
    def nnz(self) -> int:
        """How many values a sparse tensor stores."""
    @property
    def indices(self) -> Tensor:
        """Their columns in CSR, their rows in CSC, and [ndim, nnz] in COO."""
    @property
    def coords(self) -> tuple[Tensor, ...]:
        """Their positions, as a vector for each axis."""
    @property
    def offsets(self) -> Tensor:
        """Where each row's values start, or in CSC each column's; and their end."""
    @property
    def indptr(self) -> Tensor:
        """The offsets, by SciPy's name."""
    @property
    def T(self) -> Tensor:
        """A view of a matrix with its axes exchanged."""
    @property
    def mT(self) -> Tensor:
        """A view with the last two axes exchanged."""
    @property
    def real(self) -> Tensor:
        """A view of the real parts."""
    @property
    def imag(self) -> Tensor:
        """A view of the imaginary parts."""
    def __len__(self, /) -> int: ...
    def __iter__(self, /) -> Any: ...
    def __contains__(self, value: TensorLike, /) -> builtins.bool: ...
    def __bool__(self, /) -> builtins.bool: ...
    def __int__(self, /) -> Any: ...
    def __float__(self, /) -> Any: ...
    def __complex__(self, /) -> builtins.complex: ...
    def __index__(self, /) -> Any: ...
    def __str__(self, /) -> str: ...
    def __repr__(self, /) -> str: ...
    def __format__(self, format: Any, /) -> Any: ...
    def __reduce__(self, /) -> Any: ...
    def __array__(self, /, dtype: Any = None, copy: builtins.bool | None = None) -> Any: ...
    def __dlpack__(
        self,
        /,
        *,
        stream: Any = None,
        max_version: Any = None,
        dl_device: Any = None,
        copy: builtins.bool | None = None,
    ) -> Any: ...
    def __arrow_c_array__(self, /, requested_schema: Any = None) -> Any: ...
    def __dlpack_device__(self, /) -> tuple[int, ...]: ...
    def __array_namespace__(self, /, *, api_version: Any = None) -> Any: ...
    def astype(
        self, dtype: DTypeLike, /, *, copy: builtins.bool = True, device: str | None = None
    ) -> Tensor:
        """The elements in another type; in C++, `x` itself if it has that type. From float to
        integer the cast saturates, and NaN gives 0. Strings are parsed and written as Python's
        numbers are."""
    def copy(self, /, order: Literal["C", "F"] = "C") -> Tensor:
        """A writable copy."""
    def reshape(self, /, *shape: Any) -> Tensor:
        """`plait.reshape`, which also takes the sizes one by one."""
    def with_labels(self, /, labels: Sequence[str | None]) -> Tensor:
        """A view whose axes have these labels, which must differ. An empty one, or None, is no
        label. Views, copies, elementwise ops and reductions keep them."""
    def ravel(self, /) -> Tensor:
        """The elements as a contiguous vector: a view if `x` is contiguous."""
    def flatten(self, /, start: int = 0, end: int = -1) -> Tensor:
        """Merges the axes from `start` to `end`, both included."""
    def expand_dims(self, /, axis: LabelledAxes = 0) -> Tensor:
        """A view with new axes of size 1, at these positions of the result."""
    def squeeze(self, /, axis: LabelledAxes | None = None) -> Tensor:
        """A view without these axes of size 1; by default, without any."""
    def permute_dims(self, /, axes: LabelledAxes) -> Tensor:
        """A view with the axes in this order."""
    def swapaxes(self, /, axis1: int | str, axis2: int | str) -> Tensor:
        """A view with two axes exchanged."""
    def moveaxis(self, /, source: Axes, destination: Axes) -> Tensor:
        """A view with some axes in new places, and the others in their old order."""
    def matrix_transpose(self, /) -> Tensor:
        """A view with the last two axes exchanged."""
    def broadcast_to(self, /, shape: ShapeLike) -> Tensor:
        """A read-only view that repeats `x`."""
    def flip(self, /, axis: LabelledAxes | None = None) -> Tensor:
        """A view with these axes reversed."""
    def tile(self, /, repetitions: ShapeLike) -> Tensor:
        """`x` laid side by side this many times along each of its last axes."""
    def unfold(self, /, axis: int | str, size: SizeLike, step: int) -> Tensor:
        """A view of the windows of `size` elements, `step` apart, along an axis. They run along a
        new last axis."""
    def select(self, axis: int | str, index: TensorLike) -> Tensor:
        """One position along an axis, without that axis. It is a view unless `index` is a recorded
        tensor."""
    def narrow(self, axis: int | str, start: TensorLike, length: SizeLike) -> Tensor:
        """`length` positions from `start`. It is a view unless `start` is a recorded tensor."""
    def argmax(
        self,
        /,
        axis: int | str | None = None,
        keepdims: builtins.bool = False,
        *,
        out: TensorLike | None = None,
    ) -> Tensor:
        """The position of the first greatest element or NaN; with no axis, in the flattened
        tensor."""
    def argmin(
        self,
        /,
        axis: int | str | None = None,
        keepdims: builtins.bool = False,
        *,
        out: TensorLike | None = None,
    ) -> Tensor:
        """The position of the first least element or NaN; with no axis, in the flattened tensor."""
    def var(
        self,
        /,
        axis: LabelledAxes | None = None,
        *,
        correction: float = 0.0,
        keepdims: builtins.bool = False,
        out: TensorLike | None = None,
    ) -> Tensor:
        """The variance, from the centred values, so that nothing cancels."""
    def std(
        self,
        /,
        axis: LabelledAxes | None = None,
        *,
        correction: float = 0.0,
        keepdims: builtins.bool = False,
        out: TensorLike | None = None,
    ) -> Tensor:
        """The standard deviation."""
    def sum(
        self,
        /,
        axis: LabelledAxes | None = None,
        keepdims: builtins.bool = False,
        *,
        dtype: DTypeLike | None = None,
        out: TensorLike | None = None,
    ) -> Tensor:
        """The sum, after a cast to `dtype` if that is given. Integers give 64-bit integers."""
    def prod(
        self,
        /,
        axis: LabelledAxes | None = None,
        keepdims: builtins.bool = False,
        *,
        dtype: DTypeLike | None = None,
        out: TensorLike | None = None,
    ) -> Tensor:
        """The product, in the type that `sum` would give."""
    def mean(
        self,
        /,
        axis: LabelledAxes | None = None,
        keepdims: builtins.bool = False,
        *,
        out: TensorLike | None = None,
    ) -> Tensor:
        """The arithmetic mean."""
    def min(
        self,
        /,
        axis: LabelledAxes | None = None,
        keepdims: builtins.bool = False,
        *,
        out: TensorLike | None = None,
    ) -> Tensor:
        """The least element, or NaN if there is one."""
    def max(
        self,
        /,
        axis: LabelledAxes | None = None,
        keepdims: builtins.bool = False,
        *,
        out: TensorLike | None = None,
    ) -> Tensor:
        """The greatest element, or NaN if there is one."""
    def all(
        self,
        /,
        axis: LabelledAxes | None = None,
        keepdims: builtins.bool = False,
        *,
        out: TensorLike | None = None,
    ) -> Tensor:
        """Whether no element is zero."""
    def any(
        self,
        /,
        axis: LabelledAxes | None = None,
        keepdims: builtins.bool = False,
        *,
        out: TensorLike | None = None,
    ) -> Tensor:
        """Whether some element is not zero."""
    def logsumexp(
        self,
        /,
        axis: LabelledAxes | None = None,
        keepdims: builtins.bool = False,
        *,
        out: TensorLike | None = None,
    ) -> Tensor:
        """`log(sum(exp(x)))`, with no overflow on the way."""
    def count_nonzero(
        self,
        /,
        axis: LabelledAxes | None = None,
        keepdims: builtins.bool = False,
        *,
        out: TensorLike | None = None,
    ) -> Tensor:
        """How many elements are not zero."""
    def to_dense(self, /) -> Tensor:
        """The elements of a sparse tensor, with its zeros. A dense one is returned as it is."""
    def to_layout(self, /, layout: Literal["dense", "coo", "csr", "csc", "ragged"]) -> Tensor:
        """The same elements in a dense or a sparse layout: `x` itself, if it has that one."""
    def to_scipy(self, /) -> Any:
        """A SciPy array over a sparse tensor's buffers; or a copy, for CSR or CSC that is out of
        order."""
    def to_padded(self, /, fill: builtins.complex | Size = 0, length: int | None = None) -> Padded:
        """The rows, each made up with `fill` to `length` or to the longest, and a mask of their
        elements."""
    def axis(self, label: str, /) -> int:
        """The number of the axis that has this label."""
    def is_contiguous(self, /, order: Literal["C", "F"] = "C") -> builtins.bool:
        """Whether the elements lie in this order with no gaps."""
    def item(self, /) -> Any:
        """The only element, as a Python value."""
    def tolist(self, /) -> Any:
        """The elements, as nested lists."""
    def numpy(self, /) -> Any:
        """The same memory as a NumPy array. Strings are copied."""
    def fill(self, value: TensorLike, /) -> None:
        """Writes it, cast and broadcast, over the elements. The two may overlap."""
    def copy_from(self, source: TensorLike, /) -> None:
        """Writes it, cast and broadcast, over the elements. The two may overlap."""
    def to_device(self, device: str, /, *, stream: Any = None) -> Tensor:
        """The tensor on this device."""

bfloat16: DType
bool: DType
bool_: DType
complex128: DType
complex64: DType
float16: DType
float32: DType
float4_e2m1fn: DType
float64: DType
float6_e2m3fn: DType
float6_e3m2fn: DType
float8_e4m3fn: DType
float8_e4m3fnuz: DType
float8_e5m2: DType
float8_e5m2fnuz: DType
float8_e8m0fnu: DType
int16: DType
int2: DType
int32: DType
int4: DType
int64: DType
int8: DType
string: DType
uint16: DType
uint2: DType
uint32: DType
uint4: DType
uint64: DType
uint8: DType

def abs(x: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """The absolute value; of a complex number, its magnitude."""

def acos(x: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """The inverse cosine."""

def acosh(x: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """The inverse hyperbolic cosine."""

def add(x1: TensorLike, x2: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """`x1 + x2`. On bools it is "or"."""

def addcdiv(
    x: TensorLike,
    tensor1: TensorLike,
    tensor2: TensorLike,
    *,
    value: builtins.complex | Size = 1,
    out: TensorLike | None = None,
) -> Tensor:
    """`x + value * tensor1 / tensor2`."""

def addcmul(
    x: TensorLike,
    tensor1: TensorLike,
    tensor2: TensorLike,
    *,
    value: builtins.complex | Size = 1,
    out: TensorLike | None = None,
) -> Tensor:
    """`x + value * tensor1 * tensor2`."""

def addmm(
    input: TensorLike,
    mat1: TensorLike,
    mat2: TensorLike,
    *,
    beta: builtins.complex | Size = 1,
    alpha: builtins.complex | Size = 1,
    out: TensorLike | None = None,
) -> Tensor:
    """`beta * input + alpha * (mat1 @ mat2)`. Where `beta` is 0, not even a NaN in `input`
    counts."""

def addmv(
    input: TensorLike,
    mat: TensorLike,
    vec: TensorLike,
    *,
    beta: builtins.complex | Size = 1,
    alpha: builtins.complex | Size = 1,
    out: TensorLike | None = None,
) -> Tensor:
    """`beta * input + alpha * (mat @ vec)`."""

def addr(
    input: TensorLike,
    vec1: TensorLike,
    vec2: TensorLike,
    *,
    beta: builtins.complex | Size = 1,
    alpha: builtins.complex | Size = 1,
    out: TensorLike | None = None,
) -> Tensor:
    """`beta * input + alpha * outer(vec1, vec2)`."""

def all(
    x: TensorLike,
    /,
    axis: LabelledAxes | None = None,
    keepdims: builtins.bool = False,
    *,
    out: TensorLike | None = None,
) -> Tensor:
    """Whether no element is zero."""

def allclose(
    a: TensorLike,
    b: TensorLike,
    rtol: float = 1e-05,
    atol: float = 1e-08,
    equal_nan: builtins.bool = False,
) -> Tensor:
    """Whether `isclose` holds everywhere, as a tensor of no axes."""

def any(
    x: TensorLike,
    /,
    axis: LabelledAxes | None = None,
    keepdims: builtins.bool = False,
    *,
    out: TensorLike | None = None,
) -> Tensor:
    """Whether some element is not zero."""

def arange(
    start: builtins.complex | Size,
    /,
    stop: builtins.complex | Size | None = None,
    step: builtins.complex | Size = 1,
    dtype: DTypeLike | None = None,
    *,
    device: str | None = None,
) -> Tensor:
    """`start`, `start + step`, and so on, short of `stop`. Integers may be named sizes."""

def argmax(
    x: TensorLike,
    /,
    axis: int | str | None = None,
    keepdims: builtins.bool = False,
    *,
    out: TensorLike | None = None,
) -> Tensor:
    """The position of the first greatest element or NaN; with no axis, in the flattened
    tensor."""

def argmin(
    x: TensorLike,
    /,
    axis: int | str | None = None,
    keepdims: builtins.bool = False,
    *,
    out: TensorLike | None = None,
) -> Tensor:
    """The position of the first least element or NaN; with no axis, in the flattened tensor."""

def argsort(
    x: TensorLike,
    /,
    axis: int | str = -1,
    *,
    descending: builtins.bool = False,
    stable: builtins.bool = True,
) -> Tensor:
    """The indices that would sort an axis. Equal elements keep their order."""

def argwhere(x: TensorLike, /) -> Tensor:
    """One row of indices for each element that is not zero."""

def as_strided(
    x: TensorLike, /, shape: ShapeLike, strides: Axes, storage_offset: int | None = None
) -> Tensor:
    """Any view of `x`'s storage that stays inside it, in elements. It starts where `x` does
    unless `storage_offset` is given. A recorded tensor's storage is its own elements in
    row-major order."""

def asarray(
    obj: Any,
    /,
    dtype: DTypeLike | None = None,
    *,
    copy: builtins.bool | None = None,
    device: str | None = None,
) -> Tensor:
    """A tensor of a number, a string, or lists of them. In Python, an array or a buffer is
    shared unless `copy` or `dtype` needs a copy."""

def ascontiguousarray(x: TensorLike, /) -> Tensor:
    """`x` itself if it is row-major, else a copy."""

def asin(x: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """The inverse sine."""

def asinh(x: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """The inverse hyperbolic sine."""

def astype(
    x: TensorLike, dtype: DTypeLike, /, *, copy: builtins.bool = True, device: str | None = None
) -> Tensor:
    """The elements in another type; in C++, `x` itself if it has that type. From float to
    integer the cast saturates, and NaN gives 0. Strings are parsed and written as Python's
    numbers are."""

def atan(x: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """The inverse tangent."""

def atan2(x1: TensorLike, x2: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """The angle of the point whose y is `x1` and whose x is `x2`."""

def atanh(x: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """The inverse hyperbolic tangent."""

def atleast_1d(x: TensorLike, /) -> Tensor:
    """A view with at least one axis."""

def atleast_2d(x: TensorLike, /) -> Tensor:
    """A view with at least two axes: a vector becomes a row."""

def atleast_3d(x: TensorLike, /) -> Tensor:
    """A view with at least three axes: [n] becomes [1, n, 1], and [m, n] becomes [m, n, 1]."""

def baddbmm(
    input: TensorLike,
    batch1: TensorLike,
    batch2: TensorLike,
    *,
    beta: builtins.complex | Size = 1,
    alpha: builtins.complex | Size = 1,
    out: TensorLike | None = None,
) -> Tensor:
    """`beta * input + alpha * (batch1 @ batch2)`, for two stacks of as many matrices."""

def bitcast(x: TensorLike, dtype: DTypeLike, /) -> Tensor:
    """A read-only view of the same bits as another type of the same width."""

def bitwise_and(x1: TensorLike, x2: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """`x1 & x2`."""

def bitwise_invert(x: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """`~x`."""

def bitwise_left_shift(x1: TensorLike, x2: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """`x1 << x2`. A count that is negative, or the width or more, shifts every bit out."""

def bitwise_or(x1: TensorLike, x2: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """`x1 | x2`."""

def bitwise_right_shift(x1: TensorLike, x2: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """`x1 >> x2`, which keeps the sign."""

def bitwise_xor(x1: TensorLike, x2: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """`x1 ^ x2`."""

def broadcast_arrays(*arrays: Any) -> tuple[Tensor, ...]:
    """Views of the tensors, all with the shape to which they broadcast."""

def broadcast_shapes(*shapes: Any) -> tuple[int, ...]:
    """The shape to which these broadcast."""

def broadcast_to(x: TensorLike, /, shape: ShapeLike) -> Tensor:
    """A read-only view that repeats `x`."""

def can_cast(from_: Any, to: DTypeLike, /) -> builtins.bool:
    """Whether promotion within one kind of number leads from the first type to the second."""

def ceil(x: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """Rounds up."""

def clip(
    x: TensorLike,
    /,
    min: TensorLike | None = None,
    max: TensorLike | None = None,
    out: TensorLike | None = None,
) -> Tensor:
    """`x` kept within the bounds that are given, in its own type."""

def compare(a: TensorLike, b: TensorLike, /, rtol: float = 0.0, atol: float = 0.0) -> Any:
    """Where two tensors of one shape differ by more than `atol + rtol * abs(b)`. NaN equals
    NaN."""

def compile(
    fn: Any,
    *specs: Any,
    outputs: Any | None = None,
    optimize: builtins.bool = True,
    threads: int = 0,
    device: Any = "cpu",
    precision: Any = "float32",
) -> Model:
    """Calls `fn` once on recorded tensors, and makes a model of the ops that it used."""

def complex(x1: TensorLike, x2: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """The complex number with these real and imaginary parts."""

def concat(
    arrays: Sequence[TensorLike], /, axis: int | str = 0, out: TensorLike | None = None
) -> Tensor:
    """Joins tensors along an axis; with none, their flattened elements."""

def cond(predicate: TensorLike, if_true: Any, if_false: Any, *operands: Any) -> Any:
    """`if_true(operands)` where the one element of `predicate` is true, else
    `if_false(operands)`.  With a recorded predicate both functions are recorded, and each run
    takes one. They must give the same number of tensors, with the same types and ranks; sizes
    may differ."""

def conj(x: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """The complex conjugate."""

def convolve2d(
    in1: TensorLike,
    in2: TensorLike,
    mode: Literal["full", "same", "valid"] = "full",
    boundary: Literal["fill", "wrap", "symm"] = "fill",
    fillvalue: builtins.complex | Size = 0,
) -> Tensor:
    """The convolution of two matrices, as in SciPy: `in2` is flipped, and slides over `in1`."""

def copy(x: TensorLike, /, order: Literal["C", "F"] = "C") -> Tensor:
    """A writable copy."""

def copysign(x1: TensorLike, x2: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """`x1` with the sign of `x2`."""

def correlate2d(
    in1: TensorLike,
    in2: TensorLike,
    mode: Literal["full", "same", "valid"] = "full",
    boundary: Literal["fill", "wrap", "symm"] = "fill",
    fillvalue: builtins.complex | Size = 0,
) -> Tensor:
    """The cross-correlation of two matrices, as in SciPy: the conjugate of `in2` slides over
    `in1`."""

def cos(x: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """The cosine."""

def cosh(x: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """The hyperbolic cosine."""

def count_nonzero(
    x: TensorLike,
    /,
    axis: LabelledAxes | None = None,
    keepdims: builtins.bool = False,
    *,
    out: TensorLike | None = None,
) -> Tensor:
    """How many elements are not zero."""

def create_mapped(
    path: PathLike,
    shape: ShapeLike,
    dtype: DTypeLike | None = None,
    *,
    overwrite: builtins.bool = True,
) -> Tensor:
    """Makes a .npy file of zeros, which may be larger than memory, and gives a writable view of
    it."""

def cumulative_prod(
    x: TensorLike,
    /,
    axis: int | str | None = None,
    *,
    dtype: DTypeLike | None = None,
    include_initial: builtins.bool = False,
    out: TensorLike | None = None,
) -> Tensor:
    """The running product."""

def cumulative_sum(
    x: TensorLike,
    /,
    axis: int | str | None = None,
    *,
    dtype: DTypeLike | None = None,
    include_initial: builtins.bool = False,
    out: TensorLike | None = None,
) -> Tensor:
    """The running sum, in order, kept in 64 bits. Only a vector may leave out the axis."""

def deg2rad(x: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """Degrees as radians."""

def dequantize(x: TensorLike, /) -> Tensor:
    """The float32 elements of a quantised tensor. Any other is returned as it is."""

def device_description(device: str, /) -> str:
    """What its maker calls it, such as "NVIDIA H100". One that cannot be used is an error that
    says why."""

def devices() -> Any:
    """The CPU, and then each device that a driver on this machine offers."""

def diagonal(x: TensorLike, /, offset: int = 0) -> Tensor:
    """A view of the `offset`-th diagonal of the last two axes."""

def diff(
    x: TensorLike,
    /,
    *,
    axis: int | str = -1,
    n: int = 1,
    prepend: TensorLike | None = None,
    append: TensorLike | None = None,
) -> Tensor:
    """Each element less the one before it, `n` times over, after joining on `prepend` and
    `append`."""

def digamma(x: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """The derivative of `lgamma`."""

def dist(input: TensorLike, other: TensorLike, p: float = 2) -> Tensor:
    """The `p`-norm of `input - other`, over all elements."""

def divide(x1: TensorLike, x2: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """`x1 / x2`, as floats."""

def dot(a: TensorLike, b: TensorLike, out: TensorLike | None = None) -> Tensor:
    """NumPy's `dot`: sums over the last axis of `a` and the last but one, or the only one, of
    `b`. An operand of no axes scales the other."""

def einsum(subscripts: str, /, *operands: Any, out: TensorLike | None = None) -> Tensor:
    """A sum of products in Einstein's notation, such as "bij,bjk->bik", as in NumPy. Operands
    are contracted two at a time, the cheapest pair first. With nothing to multiply or sum, the
    result is a view."""

def empty(
    shape: ShapeLike,
    dtype: DTypeLike | None = None,
    order: Literal["C", "F"] = "C",
    *,
    device: str | None = None,
) -> Tensor:
    """A tensor whose elements are not set."""

def empty_like(
    x: TensorLike,
    /,
    dtype: DTypeLike | None = None,
    order: Literal["C", "F"] = "C",
    *,
    device: str | None = None,
) -> Tensor:
    """`empty` with the shape of `x`, and by default its type."""

def equal(x1: TensorLike, x2: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """`x1 == x2`."""

def erf(x: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """The error function."""

def erfc(x: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """`1 - erf(x)`, accurate where that is small."""

def exp(x: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """e to the power of `x`."""

def expand_dims(x: TensorLike, /, axis: LabelledAxes = 0) -> Tensor:
    """A view with new axes of size 1, at these positions of the result."""

def expm1(x: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """`exp(x) - 1`, accurate near 0."""

def eye(
    n_rows: SizeLike,
    n_cols: SizeLike | None = None,
    /,
    k: SizeLike = 0,
    dtype: DTypeLike | None = None,
    order: Literal["C", "F"] = "C",
    *,
    device: str | None = None,
) -> Tensor:
    """A matrix with ones on its `k`-th diagonal. It is square unless `n_cols` is given."""

def finfo(type: Any, /) -> Any:
    """The limits of a floating type, or of a complex type's parts."""

def flatten(x: TensorLike, /, start: int = 0, end: int = -1) -> Tensor:
    """Merges the axes from `start` to `end`, both included."""

def flip(x: TensorLike, /, axis: LabelledAxes | None = None) -> Tensor:
    """A view with these axes reversed."""

def fliplr(x: TensorLike, /) -> Tensor:
    """A view with axis 1 reversed."""

def flipud(x: TensorLike, /) -> Tensor:
    """A view with axis 0 reversed."""

def float_power(x1: TensorLike, x2: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """The power in float64 or complex128."""

def floor(x: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """Rounds down."""

def floor_divide(x1: TensorLike, x2: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """The quotient rounded down. An integer over 0 gives 0."""

def fmod(x1: TensorLike, x2: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """The remainder with the sign of `x1`."""

def fold(
    function: Any,
    x: TensorLike,
    /,
    axis: int | str = 0,
    initial: Any = None,
    *,
    dtype: DTypeLike | None = None,
) -> Tensor:
    """Replaces an axis by `function(total, element)` applied along it, from `initial` or else
    from the first element."""

def frac(x: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """`x - trunc(x)`."""

def from_arrow(x: Any, /, *, copy: builtins.bool | None = None) -> Tensor:
    """A read-only tensor over an array's memory. Lists give a ragged tensor; fixed-size lists
    and the two tensor extensions give more axes. Bools, strings and several chunks are copied,
    or without `may_copy` refused. Nulls are an error. It takes the structs over, even if it
    fails."""

def from_codes(
    codes: TensorLike,
    scales: TensorLike,
    zero_points: TensorLike | None = None,
    axis: int | str = -1,
    block: int = 0,
) -> Tensor:
    """A quantised tensor with a copy of these codes, which are int8 or uint8; or int4 or uint4,
    in blocks. Without blocks, the scales and the zero points broadcast against the codes, and
    each zero point is a code. With blocks, each has a scale, and has its own zero point or all
    have one."""

def from_dlpack(
    x: Any, /, *, copy: builtins.bool | None = None, device: str | None = None
) -> Tensor:
    """A tensor over the memory of anything that has `__dlpack__`."""

def frombuffer(
    buffer: TensorLike, dtype: DTypeLike = "float32", count: int = -1, offset: int = 0
) -> Tensor:
    """A vector of `count` elements, or of all that there are, from `offset` bytes into a
    contiguous buffer. Nothing is copied."""

def fromfunction(function: Any, /, shape: ShapeLike, *, dtype: DTypeLike | None = None) -> Tensor:
    """A tensor of `function(i, j, ...)`, called once for each index. In C++ it may take one
    `Ints` instead."""

def full(
    shape: ShapeLike,
    fill_value: TensorLike,
    dtype: DTypeLike | None = None,
    order: Literal["C", "F"] = "C",
    *,
    device: str | None = None,
) -> Tensor:
    """A tensor with one value everywhere."""

def full_like(
    x: TensorLike,
    /,
    fill_value: TensorLike,
    dtype: DTypeLike | None = None,
    order: Literal["C", "F"] = "C",
    *,
    device: str | None = None,
) -> Tensor:
    """`full` with the shape of `x`, and by default its type."""

def gather(
    x: TensorLike, axis: int | str, index: TensorLike, *, out: TensorLike | None = None
) -> Tensor:
    """One element of `x` for each index. On the other axes, `index` may be shorter than `x`."""

def get_threads() -> int:
    """How many threads an op or a model may use."""

def greater(x1: TensorLike, x2: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """`x1 > x2`."""

def greater_equal(x1: TensorLike, x2: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """`x1 >= x2`."""

def hypot(x1: TensorLike, x2: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """`sqrt(x1 * x1 + x2 * x2)`, with no overflow on the way."""

def iinfo(type: Any, /) -> Any:
    """The limits of an integer type."""

def imag(x: TensorLike, /) -> Tensor:
    """A view of the imaginary parts; for real numbers, zeros."""

def index_add(
    x: TensorLike,
    axis: int | str,
    index: TensorLike,
    source: TensorLike,
    *,
    alpha: builtins.complex | Size = 1,
    out: TensorLike | None = None,
) -> Tensor:
    """`x` with `alpha` times the slices of `source` added at a vector of indices, in order."""

def instruction_set() -> str:
    """The kernels in use: "avx512", "avx2", "neon" or "portable". PLAIT_ISA caps the choice."""

def isclose(
    a: TensorLike,
    b: TensorLike,
    rtol: float = 1e-05,
    atol: float = 1e-08,
    equal_nan: builtins.bool = False,
) -> Tensor:
    """Whether `abs(a - b) <= atol + rtol * abs(b)`. Equal infinities are close."""

def isdtype(dtype: DTypeLike, kind: Any) -> builtins.bool:
    """Whether the type is of this kind: "bool", "signed integer", "unsigned integer",
    "integral", "real floating", "complex floating", "numeric" or "string"."""

def isfinite(x: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """Whether it is neither infinite nor NaN."""

def isin(x1: TensorLike, x2: TensorLike, /, *, invert: builtins.bool = False) -> Tensor:
    """Whether each element of `x1` is among those of `x2`."""

def isinf(x: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """Whether it, or either of its parts, is infinite."""

def isnan(x: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """Whether it, or either of its parts, is NaN."""

def lerp(
    start: TensorLike, end: TensorLike, weight: TensorLike, *, out: TensorLike | None = None
) -> Tensor:
    """`start + weight * (end - start)`, exact at both ends."""

def less(x1: TensorLike, x2: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """`x1 < x2`. Strings compare by code point."""

def less_equal(x1: TensorLike, x2: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """`x1 <= x2`."""

def lgamma(x: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """The logarithm of the absolute value of the gamma function."""

def linspace(
    start: builtins.complex | Size,
    stop: builtins.complex | Size,
    /,
    num: SizeLike,
    endpoint: builtins.bool = True,
    *,
    dtype: DTypeLike | None = None,
    device: str | None = None,
) -> Tensor:
    """`num` evenly spaced numbers from `start` to `stop`, or short of it without `endpoint`."""

def load(path: PathLike, mmap: builtins.bool = False, *, writable: builtins.bool = False) -> Any:
    """Reads a .npy file, which gives one tensor named after the file, or a .npz, .safetensors
    or .gguf file. GGUF's Q8_0 and Q4_0 stay quantised, and its other blocks become float32."""

def load_metadata(path: PathLike) -> Any:
    """The metadata of a .safetensors or .gguf file. In C++ each value is a tensor of rank 0 or
    1, and in Python a string, a number or a list."""

def load_model(
    source: Any,
    *,
    optimize: builtins.bool = True,
    threads: int = 0,
    inputs: Any | None = None,
    outputs: Any | None = None,
    device: Any = "cpu",
    precision: Any = "float32",
) -> Model:
    """Reads an ONNX model from a path or from bytes. `inputs` and `outputs` are as for
    `Model.cut`."""

def log(x: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """The natural logarithm."""

def log10(x: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """The logarithm to base 10."""

def log1p(x: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """`log(1 + x)`, accurate near 0."""

def log2(x: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """The logarithm to base 2."""

def logaddexp(x1: TensorLike, x2: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """`log(exp(x1) + exp(x2))`, with no overflow on the way."""

def logical_and(x1: TensorLike, x2: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """Whether neither is zero."""

def logical_not(x: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """Whether it is zero."""

def logical_or(x1: TensorLike, x2: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """Whether either is not zero."""

def logical_xor(x1: TensorLike, x2: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """Whether just one is not zero."""

def logspace(
    start: builtins.complex | Size,
    stop: builtins.complex | Size,
    /,
    num: SizeLike = 50,
    endpoint: builtins.bool = True,
    base: float = 10.0,
    dtype: DTypeLike | None = None,
    *,
    device: str | None = None,
) -> Tensor:
    """`base` to the powers that `linspace` gives."""

def logsumexp(
    x: TensorLike,
    /,
    axis: LabelledAxes | None = None,
    keepdims: builtins.bool = False,
    *,
    out: TensorLike | None = None,
) -> Tensor:
    """`log(sum(exp(x)))`, with no overflow on the way."""

def map(function: Any, /, *tensors: Any, dtype: DTypeLike | None = None) -> Tensor:
    """A tensor of `function(elements...)`, for tensors that broadcast together."""

def masked_fill(
    x: TensorLike, mask: TensorLike, value: TensorLike, *, out: TensorLike | None = None
) -> Tensor:
    """`x` with `value` where the mask is true."""

def masked_scatter(
    x: TensorLike, mask: TensorLike, source: TensorLike, *, out: TensorLike | None = None
) -> Tensor:
    """`x` with the elements of `source`, one after another, where the mask is true."""

def masked_select(x: TensorLike, mask: TensorLike) -> Tensor:
    """A vector of the elements where the mask is true. The two broadcast together."""

def matmul(x1: TensorLike, x2: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """The matrix product over the last two axes; the others broadcast. A vector on the left
    counts as a row, and on the right as a column."""

def matrix_transpose(x: TensorLike, /) -> Tensor:
    """A view with the last two axes exchanged."""

def max(
    x: TensorLike,
    /,
    axis: LabelledAxes | None = None,
    keepdims: builtins.bool = False,
    *,
    out: TensorLike | None = None,
) -> Tensor:
    """The greatest element, or NaN if there is one."""

def maximum(x1: TensorLike, x2: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """The larger, or NaN if either is."""

def may_share_memory(a: TensorLike, b: TensorLike, /) -> builtins.bool:
    """Whether the ranges of memory that the two span overlap."""

def mean(
    x: TensorLike,
    /,
    axis: LabelledAxes | None = None,
    keepdims: builtins.bool = False,
    *,
    out: TensorLike | None = None,
) -> Tensor:
    """The arithmetic mean."""

def meshgrid(*arrays: Any, indexing: Literal["xy", "ij"] = "xy") -> tuple[Tensor, ...]:
    """For each vector, its elements spread over the grid of all of them. "xy" swaps the first
    two axes."""

def min(
    x: TensorLike,
    /,
    axis: LabelledAxes | None = None,
    keepdims: builtins.bool = False,
    *,
    out: TensorLike | None = None,
) -> Tensor:
    """The least element, or NaN if there is one."""

def minimum(x1: TensorLike, x2: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """The smaller, or NaN if either is."""

def missed_fusions(model: Model) -> list[MissedFusion]:
    """Each layer that writes a value to memory for an elementwise or reducing one to read, and
    why the two are not one."""

def moveaxis(x: TensorLike, /, source: Axes, destination: Axes) -> Tensor:
    """A view with some axes in new places, and the others in their old order."""

def multiply(x1: TensorLike, x2: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """`x1 * x2`. On bools it is "and"."""

def narrow(x: TensorLike, axis: int | str, start: TensorLike, length: SizeLike) -> Tensor:
    """`length` positions from `start`. It is a view unless `start` is a recorded tensor."""

def negative(x: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """`-x`."""

def nextafter(x1: TensorLike, x2: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """The float next to `x1` in the direction of `x2`."""

def nonzero(x: TensorLike, /) -> tuple[Tensor, ...]:
    """For each axis, the indices of the elements that are not zero."""

def not_equal(x1: TensorLike, x2: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """`x1 != x2`."""

def ones(
    shape: ShapeLike,
    dtype: DTypeLike | None = None,
    order: Literal["C", "F"] = "C",
    *,
    device: str | None = None,
) -> Tensor:
    """A tensor of ones."""

def ones_like(
    x: TensorLike,
    /,
    dtype: DTypeLike | None = None,
    order: Literal["C", "F"] = "C",
    *,
    device: str | None = None,
) -> Tensor:
    """`ones` with the shape of `x`, and by default its type."""

def outer(x1: TensorLike, x2: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """The matrix of each element of `x1` times each of `x2`. Both are flattened."""

def pad(
    x: TensorLike, /, pad_width: Any, mode: str = "constant", constant_values: TensorLike = 0
) -> Tensor:
    """NumPy's `pad`, with widths for each axis."""

def permute_dims(x: TensorLike, /, axes: LabelledAxes) -> Tensor:
    """A view with the axes in this order."""

def positive(x: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """A copy of `x`."""

def pow(x1: TensorLike, x2: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """`x1` to the power of `x2`. A negative power of an integer is truncated."""

def prod(
    x: TensorLike,
    /,
    axis: LabelledAxes | None = None,
    keepdims: builtins.bool = False,
    *,
    dtype: DTypeLike | None = None,
    out: TensorLike | None = None,
) -> Tensor:
    """The product, in the type that `sum` would give."""

def profile(model: Model, feed: Any) -> Profile:
    """Runs the model once, and times each kernel."""

def quantization_report(model: Model) -> list[QuantizedLayer]:
    """What `quantize` did with each layer that has weights. It is empty for any other model."""

def quantize(
    x: Any,
    /,
    dtype: DTypeLike = "int8",
    calibration: Any = None,
    *,
    tolerance: float | None = None,
    axis: int | str | None = None,
    block: int | None = None,
) -> Any:
    """A tensor or a Model with codes of 'int8' or 'int4'. For a model, `calibration` is a list
    of typical feeds, and a layer whose relative error is above `tolerance` stays in float32.
    For a tensor, each slice along `axis` has a scale in int8, and int4 has blocks along it."""

def rad2deg(x: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """Radians as degrees."""

def ravel(x: TensorLike, /) -> Tensor:
    """The elements as a contiguous vector: a view if `x` is contiguous."""

def real(x: TensorLike, /) -> Tensor:
    """A view of the real parts."""

def reciprocal(x: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """`1 / x`."""

def register_op(domain: str, op_type: str, function: Any) -> None:
    """Defines an op for the models that are loaded from now on, in place of any other of its
    name. The function is called on recorded tensors, as by `compile`; in Python, as
    `function(*inputs, **attributes)`. With no function, the definition is taken back."""

def remainder(x1: TensorLike, x2: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """`x1 % x2`, with the sign of `x2`. An integer modulo 0 gives 0."""

def repeat(x: TensorLike, /, repeats: TensorLike, axis: int | str | None = None) -> Tensor:
    """Each position along an axis, as often as one count or its own says. No axis means the
    flattened `x`."""

def reshape(x: TensorLike, /, shape: ShapeLike, *, copy: builtins.bool | None = None) -> Tensor:
    """A view where the strides allow, else a copy. One size may be -1."""

def resize(x: TensorLike, /, shape: ShapeLike) -> Tensor:
    """A new tensor of this shape with the elements in row-major order, cut short or followed by
    zeros."""

def result_type(*arrays_and_dtypes: Any) -> DType:
    """The type in which arithmetic on the two is done: the array API's rule, else PyTorch's."""

def roll(x: TensorLike, /, shift: ShapeLike, axis: LabelledAxes | None = None) -> Tensor:
    """Moves the elements along these axes, around the end. No axis means in row-major order."""

def round(x: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """Rounds to the nearest whole number, and ties to the even one."""

def rsqrt(x: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """`1 / sqrt(x)`."""

def save(
    path: PathLike, tensors: Any, overwrite: builtins.bool = True, *, metadata: Any = None
) -> None:
    """Writes a .npy file, which holds one tensor, or a .npz or .safetensors file. Only the last
    can hold bfloat16 and float8."""

def scan(
    function: Any,
    init: Any,
    xs: Any = None,
    length: SizeLike | None = None,
    reverse: builtins.bool = False,
) -> Any:
    """Calls `function` on the carried tensors and one row of each of `xs`, row after row. It
    gives the new carried tensors and then any others, which are stacked. So does `scan`."""

def scatter(
    x: TensorLike,
    axis: int | str,
    index: TensorLike,
    src: TensorLike,
    *,
    out: TensorLike | None = None,
) -> Tensor:
    """`x` with `src` written where `gather` would read. Where an index repeats, its last value
    stays."""

def scatter_add(
    x: TensorLike,
    axis: int | str,
    index: TensorLike,
    src: TensorLike,
    *,
    out: TensorLike | None = None,
) -> Tensor:
    """`x` with `src` added where `gather` would read, in order."""

def scatter_reduce(
    x: TensorLike,
    axis: int | str,
    index: TensorLike,
    src: TensorLike,
    reduce: Literal["sum", "prod", "amax", "amin"],
) -> Tensor:
    """`x` with `src` combined into it where `gather` would read, in order."""

def searchsorted(
    x1: TensorLike,
    x2: TensorLike,
    /,
    side: Literal["left", "right"] = "left",
    sorter: TensorLike | None = None,
) -> Tensor:
    """Where each of `x2` would go in the sorted vector `x1`: on this side of its equals.
    `sorter`, if given, holds the indices that sort `x1`."""

def select(x: TensorLike, axis: int | str, index: TensorLike) -> Tensor:
    """One position along an axis, without that axis. It is a view unless `index` is a recorded
    tensor."""

def select_scatter(x: TensorLike, src: TensorLike, axis: int | str, index: TensorLike) -> Tensor:
    """`x` with `src` at one position along an axis."""

def set_threads(count: int) -> None:
    """Sets how many threads an op or a model may use, the caller's included. 0 restores the
    default: PLAIT_THREADS, else the cores that the process's affinity and CPU quota allow."""

def shares_memory(a: TensorLike, b: TensorLike, /) -> builtins.bool:
    """Whether some element of one is, or is part of, an element of the other."""

def sign(x: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """-1, 0 or 1; for a complex number, `x / abs(x)`."""

def signbit(x: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """Whether the sign is negative, as it is for -0."""

def sin(x: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """The sine."""

def sinh(x: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """The hyperbolic sine."""

def slice_scatter(
    x: TensorLike,
    src: TensorLike,
    axis: int | str = 0,
    start: SizeLike | None = None,
    end: SizeLike | None = None,
    step: int = 1,
) -> Tensor:
    """`x` with `src` in a slice along an axis."""

def sort(
    x: TensorLike,
    /,
    axis: int | str = -1,
    *,
    descending: builtins.bool = False,
    stable: builtins.bool = True,
    out: TensorLike | None = None,
) -> Tensor:
    """The elements in order along an axis."""

def split(
    x: TensorLike, /, indices_or_sections: ShapeLike, axis: int | str = 0
) -> tuple[Tensor, ...]:
    """Views of this many equal parts, or of the parts between these cut points."""

def split_sizes(x: TensorLike, /, lengths: ShapeLike, axis: int | str = 0) -> tuple[Tensor, ...]:
    """Views of consecutive parts: of one size, but for a shorter last one, or of these
    lengths."""

def sqrt(x: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """The square root."""

def square(x: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """`x * x`."""

def squeeze(x: TensorLike, /, axis: LabelledAxes | None = None) -> Tensor:
    """A view without these axes of size 1; by default, without any."""

def stack(
    arrays: Sequence[TensorLike], /, axis: int | str = 0, out: TensorLike | None = None
) -> Tensor:
    """Joins tensors of one shape along a new axis."""

def std(
    x: TensorLike,
    /,
    axis: LabelledAxes | None = None,
    *,
    correction: float = 0.0,
    keepdims: builtins.bool = False,
    out: TensorLike | None = None,
) -> Tensor:
    """The standard deviation."""

def stft(
    input: TensorLike,
    n_fft: SizeLike,
    hop_length: int | None = None,
    win_length: SizeLike | None = None,
    window: TensorLike | None = None,
    center: builtins.bool = True,
    pad_mode: str = "reflect",
    normalized: builtins.bool = False,
    onesided: builtins.bool | None = None,
    return_complex: builtins.bool = True,
) -> Tensor:
    """The short-time Fourier transform, as in PyTorch: [..., time] gives [..., frequencies,
    frames]."""

def subtract(x1: TensorLike, x2: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """`x1 - x2`."""

def sum(
    x: TensorLike,
    /,
    axis: LabelledAxes | None = None,
    keepdims: builtins.bool = False,
    *,
    dtype: DTypeLike | None = None,
    out: TensorLike | None = None,
) -> Tensor:
    """The sum, after a cast to `dtype` if that is given. Integers give 64-bit integers."""

def summarize_model(path: PathLike) -> ModelSummary:
    """What an ONNX file holds, whether or not it would load."""

def swapaxes(x: TensorLike, /, axis1: int | str, axis2: int | str) -> Tensor:
    """A view with two axes exchanged."""

def synchronize(device: str, /) -> None:
    """Waits until the device has done all the work that it was given."""

def take(
    x: TensorLike,
    indices: TensorLike,
    /,
    axis: int | str | None = None,
    out: TensorLike | None = None,
) -> Tensor:
    """The slices at `indices`, whose axes take the place of `axis`. No axis means the flattened
    `x`."""

def take_along_axis(x: TensorLike, indices: TensorLike, /, axis: int | str = -1) -> Tensor:
    """One element of `x` for each index. On the other axes, the two broadcast together."""

def tan(x: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """The tangent."""

def tanh(x: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """The hyperbolic tangent."""

def tensordot(x1: TensorLike, x2: TensorLike, /, axes: int | Sequence[Axes] = 2) -> Tensor:
    """Sums the products over pairs of axes. The result has the other axes of `x1`, then those
    of `x2`."""

def tile(x: TensorLike, /, repetitions: ShapeLike) -> Tensor:
    """`x` laid side by side this many times along each of its last axes."""

def to_dense(x: TensorLike, /) -> Tensor:
    """The elements of a sparse tensor, with its zeros. A dense one is returned as it is."""

def to_device(x: TensorLike, device: str, /) -> Tensor:
    """The tensor itself if it is on that device, and else a copy there."""

def to_layout(x: TensorLike, /, layout: Literal["dense", "coo", "csr", "csc", "ragged"]) -> Tensor:
    """The same elements in a dense or a sparse layout: `x` itself, if it has that one."""

def topk(
    x: TensorLike, /, k: SizeLike, axis: int | str = -1, largest: builtins.bool = True
) -> TopK:
    """The `k` largest or smallest elements along an axis, the most extreme first, and their
    indices."""

def tril(x: TensorLike, /, k: TensorLike = 0, *, out: TensorLike | None = None) -> Tensor:
    """The matrices with zeros above their `k`-th diagonal."""

def triu(x: TensorLike, /, k: TensorLike = 0, *, out: TensorLike | None = None) -> Tensor:
    """The matrices with zeros below their `k`-th diagonal."""

def trunc(x: TensorLike, /, out: TensorLike | None = None) -> Tensor:
    """Rounds towards zero."""

def unfold(x: TensorLike, /, axis: int | str, size: SizeLike, step: int) -> Tensor:
    """A view of the windows of `size` elements, `step` apart, along an axis. They run along a
    new last axis."""

def unique_all(x: TensorLike, /) -> UniqueAll:
    """All of those, and where in the flattened `x` each first occurs."""

def unique_counts(x: TensorLike, /) -> UniqueCounts:
    """The distinct elements, and how often each occurs."""

def unique_inverse(x: TensorLike, /) -> UniqueInverse:
    """The distinct elements, and which of them each element of `x` is."""

def unique_values(x: TensorLike, /) -> Tensor:
    """The distinct elements, sorted. No NaN equals another."""

def unstack(x: TensorLike, /, axis: int | str = 0) -> tuple[Tensor, ...]:
    """A view of each position along an axis."""

def var(
    x: TensorLike,
    /,
    axis: LabelledAxes | None = None,
    *,
    correction: float = 0.0,
    keepdims: builtins.bool = False,
    out: TensorLike | None = None,
) -> Tensor:
    """The variance, from the centred values, so that nothing cancels."""

def vecdot(
    x1: TensorLike, x2: TensorLike, /, *, axis: int | str = -1, out: TensorLike | None = None
) -> Tensor:
    """The sum of `conj(x1) * x2` along an axis; the others broadcast."""

def verify(model: Model, feed: Any, expected: Any = None, *, tolerance: float = 0.0001) -> Verdict:
    """Compares the model with itself run op by op, or with `expected`, which may name inner
    values too."""

def where(
    condition: TensorLike, x1: TensorLike, x2: TensorLike, /, *, out: TensorLike | None = None
) -> Tensor:
    """`x1` where the condition holds, else `x2`."""

def while_loop(condition: Any, body: Any, init: Any) -> Any:
    """Replaces the carried tensors by `body(carried)` for as long as `condition(carried)` is
    true, and gives the last ones. Each must keep its type and shape."""

def with_labels(x: TensorLike, /, labels: Sequence[str | None]) -> Tensor:
    """A view whose axes have these labels, which must differ. An empty one, or None, is no
    label. Views, copies, elementwise ops and reductions keep them."""

def zeros(
    shape: ShapeLike,
    dtype: DTypeLike | None = None,
    order: Literal["C", "F"] = "C",
    *,
    device: str | None = None,
) -> Tensor:
    """A tensor of zeros, or of empty strings."""

def zeros_like(
    x: TensorLike,
    /,
    dtype: DTypeLike | None = None,
    order: Literal["C", "F"] = "C",
    *,
    device: str | None = None,
) -> Tensor:
    """`zeros` with the shape of `x`, and by default its type."""

__version__: str
