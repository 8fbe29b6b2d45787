"""The results that have several parts."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from plait._plait import DType, Spec, Tensor


class TopK(NamedTuple):
    values: Tensor
    indices: Tensor


class UniqueAll(NamedTuple):
    values: Tensor
    indices: Tensor
    inverse_indices: Tensor
    counts: Tensor


class UniqueCounts(NamedTuple):
    values: Tensor
    counts: Tensor


class UniqueInverse(NamedTuple):
    values: Tensor
    inverse_indices: Tensor


class Maxima(NamedTuple):
    values: Tensor
    indices: Tensor


class LstmResult(NamedTuple):
    output: Tensor
    h_n: Tensor
    c_n: Tensor


class GruResult(NamedTuple):
    output: Tensor
    h_n: Tensor


class EigResult(NamedTuple):
    eigenvalues: Tensor
    eigenvectors: Tensor


class QRResult(NamedTuple):
    Q: Tensor
    R: Tensor


class SlogdetResult(NamedTuple):
    sign: Tensor
    logabsdet: Tensor


class SVDResult(NamedTuple):
    U: Tensor
    S: Tensor
    Vh: Tensor


class FloatInfo(NamedTuple):
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


class IntegerInfo(NamedTuple):
    bits: int
    max: int
    min: int
    dtype: DType


class Comparison(NamedTuple):
    count: int  # type: ignore[assignment]
    places: Tensor
    summary: str

    def __str__(self) -> str:
        return self.summary


class ModelSummary(NamedTuple):
    producer: str
    opsets: dict[str, int]
    inputs: list[Spec]
    outputs: list[Spec]
    ops: dict[str, int]
    unsupported: list[str]
    weight_count: int
    weight_bytes: int


class MissedFusion(NamedTuple):
    producer: str
    consumer: str
    reason: str


class KernelRun(NamedTuple):
    layer: int
    op: str
    value: str
    kernel: str
    start_ms: float
    duration_ms: float


class Profile(NamedTuple):
    kernels: list[KernelRun]
    arena_bytes: int


class Difference(NamedTuple):
    value: str
    layer: str
    error: float


class Verdict(NamedTuple):
    values: list[Difference]
    first: Difference | None


class Padded(NamedTuple):
    values: Tensor
    mask: Tensor


class QuantizedLayer(NamedTuple):
    name: str
    op: str
    form: str
    error: float
