"""What the functions accept, for the stubs."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol, SupportsIndex, TypeAlias

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from numpy.typing import DTypeLike as NumpyType

    from plait._plait import DType, Size

__all__ = ["Axes", "DTypeLike", "LabelledAxes", "PathLike", "ShapeLike", "SizeLike", "TensorLike"]


class SupportsDLPack(Protocol):
    def __dlpack_device__(self) -> tuple[Any, ...]: ...


TensorLike: TypeAlias = "SupportsDLPack | ArrayLike | Size | Sequence[TensorLike]"
DTypeLike: TypeAlias = "DType | NumpyType"
SizeLike: TypeAlias = "SupportsIndex | str"
ShapeLike: TypeAlias = "SizeLike | Sequence[SizeLike]"
Axes: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
LabelledAxes: TypeAlias = SupportsIndex | str | Sequence[SupportsIndex | str]
PathLike: TypeAlias = "str | os.PathLike[str]"
