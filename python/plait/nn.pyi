# Written by `make reference`.
# mypy: disable-error-code="override, misc"
from collections.abc import Sequence
from typing import Any, Literal

from plait._plait import Size, Tensor
from plait._results import GruResult, LstmResult
from plait._typing import Axes, LabelledAxes, ShapeLike, SizeLike, TensorLike

def adaptive_avg_pool2d(input: TensorLike, output_size: Any) -> Tensor:
    """The means of the windows that cut the last two axes into `output_size` parts. Windows
    overlap where the sizes do not divide."""

def avg_pool1d(
    input: TensorLike,
    kernel_size: Axes,
    stride: Axes | None = None,
    padding: Axes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Tensor:
    """The mean of each window over one axis."""

def avg_pool2d(
    input: TensorLike,
    kernel_size: Axes,
    stride: Axes | None = None,
    padding: Axes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Tensor:
    """The mean of each window over two axes, or its sum divided by `divisor_override`."""

def avg_pool3d(
    input: TensorLike,
    kernel_size: Axes,
    stride: Axes | None = None,
    padding: Axes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Tensor:
    """The mean of each window over three axes, or its sum divided by `divisor_override`."""

def batch_norm(
    input: TensorLike,
    running_mean: TensorLike,
    running_var: TensorLike,
    weight: TensorLike | None = None,
    bias: TensorLike | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-05,
) -> Tensor:
    """Normalises each channel by its stored statistics, as at inference."""

def batched_nms(
    boxes: TensorLike,
    scores: TensorLike,
    idxs: TensorLike,
    iou_threshold: float,
    *,
    score_threshold: float | None = None,
    max_output: SizeLike | None = None,
) -> Tensor:
    """`nms` in which only boxes with equal `idxs` suppress each other."""

def box_convert(
    boxes: TensorLike,
    in_fmt: Literal["xyxy", "xywh", "cxcywh"],
    out_fmt: Literal["xyxy", "xywh", "cxcywh"],
) -> Tensor:
    """Boxes [..., 4] in another format."""

def celu(input: TensorLike, alpha: float = 1.0) -> Tensor:
    """`x` where it is positive, else `alpha * (exp(x / alpha) - 1)`."""

def conv1d(
    input: TensorLike,
    weight: TensorLike,
    bias: TensorLike | None = None,
    stride: Axes = 1,
    padding: Axes | Literal["same", "valid"] = 0,
    dilation: Axes = 1,
    groups: int = 1,
) -> Tensor:
    """Convolution over one axis. `weight` is [out channels, in channels / groups,
    kernel...]."""

def conv2d(
    input: TensorLike,
    weight: TensorLike,
    bias: TensorLike | None = None,
    stride: Axes = 1,
    padding: Axes | Literal["same", "valid"] = 0,
    dilation: Axes = 1,
    groups: int = 1,
) -> Tensor:
    """Convolution over two axes. `weight` is [out channels, in channels / groups,
    kernel...]."""

def conv3d(
    input: TensorLike,
    weight: TensorLike,
    bias: TensorLike | None = None,
    stride: Axes = 1,
    padding: Axes | Literal["same", "valid"] = 0,
    dilation: Axes = 1,
    groups: int = 1,
) -> Tensor:
    """Convolution over three axes. `weight` is [out channels, in channels / groups,
    kernel...]."""

def conv_transpose1d(
    input: TensorLike,
    weight: TensorLike,
    bias: TensorLike | None = None,
    stride: Axes = 1,
    padding: Axes = 0,
    output_padding: Axes = 0,
    groups: int = 1,
    dilation: Axes = 1,
) -> Tensor:
    """The transpose of `conv1d`. `weight` is [in channels, out channels / groups,
    kernel...]."""

def conv_transpose2d(
    input: TensorLike,
    weight: TensorLike,
    bias: TensorLike | None = None,
    stride: Axes = 1,
    padding: Axes = 0,
    output_padding: Axes = 0,
    groups: int = 1,
    dilation: Axes = 1,
) -> Tensor:
    """The transpose of `conv2d`. `weight` is [in channels, out channels / groups,
    kernel...]."""

def conv_transpose3d(
    input: TensorLike,
    weight: TensorLike,
    bias: TensorLike | None = None,
    stride: Axes = 1,
    padding: Axes = 0,
    output_padding: Axes = 0,
    groups: int = 1,
    dilation: Axes = 1,
) -> Tensor:
    """The transpose of `conv3d`. `weight` is [in channels, out channels / groups,
    kernel...]."""

def elu(input: TensorLike, alpha: float = 1.0) -> Tensor:
    """`x` where it is positive, else `alpha * (exp(x) - 1)`."""

def embedding(input: TensorLike, weight: TensorLike) -> Tensor:
    """The rows of `weight` at the indices in `input`."""

def gelu(input: TensorLike, approximate: Literal["none", "tanh"] = "none") -> Tensor:
    """`x` times the normal distribution function of `x`, or its approximation by `tanh`."""

def grid_sample(
    input: TensorLike,
    grid: TensorLike,
    mode: Literal["bilinear", "nearest", "bicubic"] = "bilinear",
    padding_mode: Literal["zeros", "border", "reflection"] = "zeros",
    align_corners: bool | None = None,
) -> Tensor:
    """Samples images or volumes at the points of `grid`, whose last axis holds x, y and for
    volumes z, from -1 at one edge to 1 at the other."""

def group_norm(
    input: TensorLike,
    num_groups: SizeLike,
    weight: TensorLike | None = None,
    bias: TensorLike | None = None,
    eps: float = 1e-05,
) -> Tensor:
    """Gives each group of a sample's channels a mean of 0 and a variance of 1."""

def gru(
    input: TensorLike,
    hx: TensorLike,
    params: Sequence[TensorLike],
    has_biases: bool = True,
    num_layers: int = 1,
    dropout: float = 0.0,
    train: bool = False,
    bidirectional: bool = False,
    batch_first: bool = False,
) -> GruResult:
    """A gated recurrent unit, as `torch.gru`. `hx` is the first h, or no tensor for zeros.
    `params` are those of torch.nn.GRU in its order. The gates are reset, update and new."""

def hardsigmoid(input: TensorLike) -> Tensor:
    """`relu6(x + 3) / 6`."""

def hardswish(input: TensorLike) -> Tensor:
    """`x * hardsigmoid(x)`."""

def instance_norm(
    input: TensorLike,
    running_mean: TensorLike | None = None,
    running_var: TensorLike | None = None,
    weight: TensorLike | None = None,
    bias: TensorLike | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-05,
) -> Tensor:
    """Normalises each channel of each sample by its own statistics, or else by the stored ones.
    Those are never updated."""

def interpolate(
    input: TensorLike,
    size: ShapeLike | None = None,
    scale_factor: Any = None,
    mode: Literal[
        "nearest", "nearest-exact", "area", "linear", "bilinear", "trilinear", "bicubic"
    ] = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """Resizes the spatial axes, to a size or by a factor."""

def layer_norm(
    input: TensorLike,
    normalized_shape: ShapeLike,
    weight: TensorLike | None = None,
    bias: TensorLike | None = None,
    eps: float = 1e-05,
) -> Tensor:
    """Gives the last axes, which have `normalized_shape`, a mean of 0 and a variance of 1."""

def leaky_relu(input: TensorLike, negative_slope: float = 0.01) -> Tensor:
    """`x`, times `negative_slope` where it is negative."""

def linear(input: TensorLike, weight: TensorLike, bias: TensorLike | None = None) -> Tensor:
    """`input @ weight.T + bias`."""

def local_response_norm(
    input: TensorLike, size: int, alpha: float = 0.0001, beta: float = 0.75, k: float = 1.0
) -> Tensor:
    """`x / (k + alpha * m) ** beta`, where `m` is the mean square over `size` neighbouring
    channels."""

def log_softmax(input: TensorLike, axis: int | str = -1) -> Tensor:
    """The logarithm of `softmax`, with no underflow on the way."""

def lstm(
    input: TensorLike,
    hx: Sequence[TensorLike],
    params: Sequence[TensorLike],
    has_biases: bool = True,
    num_layers: int = 1,
    dropout: float = 0.0,
    train: bool = False,
    bidirectional: bool = False,
    batch_first: bool = False,
) -> LstmResult:
    """Long short-term memory, as `torch.lstm`. `hx` is the first h and c, each [layers *
    directions, batch, features], or nothing for zeros. `params` are those of torch.nn.LSTM in
    its order: for each layer and direction weight_ih, weight_hh, bias_ih, bias_hh and, with a
    projection, weight_hr. The gates are input, forget, cell and output."""

def max_pool1d(
    input: TensorLike,
    kernel_size: Axes,
    stride: Axes | None = None,
    padding: Axes = 0,
    dilation: Axes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """The greatest element of each window over one axis. The stride is by default the kernel
    size."""

def max_pool2d(
    input: TensorLike,
    kernel_size: Axes,
    stride: Axes | None = None,
    padding: Axes = 0,
    dilation: Axes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """The greatest element of each window over two axes. The stride is by default the kernel
    size."""

def max_pool3d(
    input: TensorLike,
    kernel_size: Axes,
    stride: Axes | None = None,
    padding: Axes = 0,
    dilation: Axes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """The greatest element of each window over three axes. The stride is by default the kernel
    size."""

def mish(input: TensorLike) -> Tensor:
    """`x * tanh(softplus(x))`."""

def nms(
    boxes: TensorLike,
    scores: TensorLike,
    iou_threshold: float,
    *,
    score_threshold: float | None = None,
    max_output: SizeLike | None = None,
) -> Tensor:
    """Non-maximum suppression of boxes [n, 4], given by their corners: the indices, from the
    best score down, of those that no better kept box overlaps by more than `iou_threshold`."""

def normalize(
    input: TensorLike, p: float = 2.0, axis: LabelledAxes = 1, eps: float = 1e-12
) -> Tensor:
    """Divides by the `p`-norm along some axes, or by `eps` if that is larger."""

def one_hot(tensor: TensorLike, num_classes: SizeLike = -1) -> Tensor:
    """int64 zeros with a new last axis, and a 1 at each index. By default there is one class
    more than the largest index."""

def pad(
    input: TensorLike, pad: ShapeLike, mode: str = "constant", value: complex | Size | None = None
) -> Tensor:
    """PyTorch's `pad`: before and after the last axis, then the one before it, and so on."""

def pixel_shuffle(input: TensorLike, upscale_factor: int) -> Tensor:
    """Spreads each run of `upscale_factor ** 2` channels over a square of pixels."""

def pixel_unshuffle(input: TensorLike, downscale_factor: int) -> Tensor:
    """Gathers each square of pixels into channels: the inverse of `pixel_shuffle`."""

def prelu(input: TensorLike, weight: TensorLike) -> Tensor:
    """`leaky_relu` with a `weight` of one slope, or one for each channel."""

def relu(input: TensorLike) -> Tensor:
    """`max(x, 0)`."""

def relu6(input: TensorLike) -> Tensor:
    """`min(max(x, 0), 6)`."""

def rms_norm(
    input: TensorLike,
    normalized_shape: ShapeLike,
    weight: TensorLike | None = None,
    eps: float | None = None,
) -> Tensor:
    """Divides the last axes by their root mean square. `eps` is by default the machine epsilon
    of float32, or of float64 for that type."""

def roi_align(
    input: TensorLike,
    boxes: Any,
    output_size: ShapeLike,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
) -> Tensor:
    """Cuts each box into `output_size` bins, and averages bilinear samples in each. A row of
    `boxes` is an image's index and two corners. The result is [boxes, channels, height,
    width]."""

def scaled_dot_product_attention(
    query: TensorLike,
    key: TensorLike,
    value: TensorLike,
    attn_mask: TensorLike | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """`softmax(query @ key.mT * scale + mask) @ value`. A query that may see no key gives
    zeros."""

def selu(input: TensorLike) -> Tensor:
    """`1.0507 * elu(x, 1.6733)`, which keeps a mean of 0 and a variance of 1."""

def sigmoid(input: TensorLike) -> Tensor:
    """`1 / (1 + exp(-x))`."""

def silu(input: TensorLike) -> Tensor:
    """`x * sigmoid(x)`."""

def softmax(input: TensorLike, axis: int | str = -1) -> Tensor:
    """`exp(x)` over its sum along an axis, with no overflow on the way."""

def softplus(input: TensorLike, beta: float = 1.0, threshold: float = 20.0) -> Tensor:
    """`log(1 + exp(beta * x)) / beta`, or `x` where `beta * x` is above `threshold`."""

def softsign(input: TensorLike) -> Tensor:
    """`x / (1 + abs(x))`."""
