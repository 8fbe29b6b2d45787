# Written by `make reference`.
# mypy: disable-error-code="override, misc"
from typing import Literal

from plait._plait import Tensor
from plait._typing import DTypeLike, LabelledAxes, ShapeLike, SizeLike, TensorLike

def fft(
    x: TensorLike,
    /,
    n: SizeLike | None = None,
    axis: int | str = -1,
    norm: Literal["backward", "ortho", "forward"] = "backward",
    *,
    out: TensorLike | None = None,
) -> Tensor:
    """The spectrum of a signal, which is first cut or padded with zeros to `n` points."""

def fftfreq(
    n: SizeLike, /, d: float = 1.0, *, dtype: DTypeLike | None = None, device: str | None = None
) -> Tensor:
    """The frequency of each point of `fft`, for `n` samples that are `d` apart."""

def fftn(
    x: TensorLike,
    /,
    s: ShapeLike | None = None,
    axes: LabelledAxes | None = None,
    norm: Literal["backward", "ortho", "forward"] = "backward",
    *,
    out: TensorLike | None = None,
) -> Tensor:
    """`fft` along each of `axes`, with the lengths `s`, where -1 keeps an axis as it is. The
    default axes are the last ones, as many as `s` has lengths, or else all."""

def fftshift(x: TensorLike, /, axes: LabelledAxes | None = None) -> Tensor:
    """Rolls these axes, by default all, so that frequency zero is in the middle."""

def hfft(
    x: TensorLike,
    /,
    n: SizeLike | None = None,
    axis: int | str = -1,
    norm: Literal["backward", "ortho", "forward"] = "backward",
    *,
    out: TensorLike | None = None,
) -> Tensor:
    """The real spectrum of a Hermitian signal, from its first half. `n` is as for `irfft`."""

def ifft(
    x: TensorLike,
    /,
    n: SizeLike | None = None,
    axis: int | str = -1,
    norm: Literal["backward", "ortho", "forward"] = "backward",
    *,
    out: TensorLike | None = None,
) -> Tensor:
    """The inverse of `fft`."""

def ifftn(
    x: TensorLike,
    /,
    s: ShapeLike | None = None,
    axes: LabelledAxes | None = None,
    norm: Literal["backward", "ortho", "forward"] = "backward",
    *,
    out: TensorLike | None = None,
) -> Tensor:
    """The inverse of `fftn`."""

def ifftshift(x: TensorLike, /, axes: LabelledAxes | None = None) -> Tensor:
    """The inverse of `fftshift`."""

def ihfft(
    x: TensorLike,
    /,
    n: SizeLike | None = None,
    axis: int | str = -1,
    norm: Literal["backward", "ortho", "forward"] = "backward",
    *,
    out: TensorLike | None = None,
) -> Tensor:
    """The inverse of `hfft`."""

def irfft(
    x: TensorLike,
    /,
    n: SizeLike | None = None,
    axis: int | str = -1,
    norm: Literal["backward", "ortho", "forward"] = "backward",
    *,
    out: TensorLike | None = None,
) -> Tensor:
    """The inverse of `rfft`: a real signal of `n` points, by default `2 * (m - 1)` for `m`
    given."""

def irfftn(
    x: TensorLike,
    /,
    s: ShapeLike | None = None,
    axes: LabelledAxes | None = None,
    norm: Literal["backward", "ortho", "forward"] = "backward",
    *,
    out: TensorLike | None = None,
) -> Tensor:
    """The inverse of `rfftn`. `s` has the lengths of the result."""

def rfft(
    x: TensorLike,
    /,
    n: SizeLike | None = None,
    axis: int | str = -1,
    norm: Literal["backward", "ortho", "forward"] = "backward",
    *,
    out: TensorLike | None = None,
) -> Tensor:
    """The first `n / 2 + 1` points of a real signal's spectrum. The others mirror them."""

def rfftfreq(
    n: SizeLike, /, d: float = 1.0, *, dtype: DTypeLike | None = None, device: str | None = None
) -> Tensor:
    """The frequency of each point of `rfft`, for `n` samples that are `d` apart."""

def rfftn(
    x: TensorLike,
    /,
    s: ShapeLike | None = None,
    axes: LabelledAxes | None = None,
    norm: Literal["backward", "ortho", "forward"] = "backward",
    *,
    out: TensorLike | None = None,
) -> Tensor:
    """`rfft` along the last of `axes`, and `fft` along the others."""
