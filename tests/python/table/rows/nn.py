from functools import partial

import torch
import torch.nn.functional as F
import torchvision.ops

from ..elements import FLOATS, REALS, WIDE_FLOATS, between, positive, unit, wild
from ..row import NO_AXIS, Input, Sized, by_torch, converting, in_floats, indices, mask, row, same

X = Input("abc")
IMAGE = Input("nkhw")
PARTIAL = "PyTorch lacks some types and degenerate shapes that have a plain answer"


def like_torch(name, *arguments, **keywords):
    oracle = by_torch(getattr(F, name))
    row(f"nn.{name}", oracle, *arguments, **{"types": FLOATS, "lenient": PARTIAL} | keywords)


for name in "relu relu6 selu sigmoid silu mish hardsigmoid hardswish softsign".split():
    like_torch(name, X)
for name in "relu relu6 sigmoid hardsigmoid".split():
    like_torch(name, Input("ac", wild))
like_torch("leaky_relu", X, 0.2)
like_torch("prelu", X, Input("b"))
like_torch("prelu", X, Input("1"))
like_torch("elu", X, alpha=0.7)
like_torch("celu", X, alpha=0.7)
like_torch("gelu", X)
like_torch("gelu", X, approximate="tanh")
like_torch("softplus", Input("ac", wild))
like_torch("softplus", X, beta=2.0, threshold=3.0)
for axis in [0, -1]:
    like_torch("softmax", X, axis=axis)
    like_torch("log_softmax", X, axis=axis)

CHANNELS = Input("k")
like_torch("batch_norm", IMAGE, CHANNELS, Input("k", positive))
like_torch("batch_norm", Input("nk"), CHANNELS, Input("k", positive), CHANNELS, CHANNELS, eps=0.1)
like_torch("layer_norm", X, Sized(lambda c: (c,)), Input("c"), Input("c"), eps=0.1)
like_torch("layer_norm", X, Sized(lambda b, c: (b, c)), eps=0.1)
like_torch("group_norm", Input("n6hw"), 3, Input("6"), Input("6"), eps=0.1)
like_torch("instance_norm", IMAGE, weight=CHANNELS, bias=CHANNELS, eps=0.1)
like_torch("rms_norm", X, Sized(lambda c: (c,)), Input("c"), eps=0.1)
response = partial(row, "nn.local_response_norm", in_floats(by_torch(F.local_response_norm)))
response(IMAGE, 3, alpha=0.5, types=FLOATS)
response(X, 2, alpha=0.5, beta=0.5, k=2.0, types=FLOATS)
like_torch("normalize", X)
like_torch("normalize", X, p=1.0, axis=-1, strict=NO_AXIS)

layer = partial(like_torch, ulps=32)
layer("linear", X, Input("mc"), Input("m"))
layer("linear", Input("c"), Input("mc"))
like_torch("embedding", indices("ab", "m", negative=False), Input("mc"))
for rank, space in enumerate(["c", "hw", "dhw"], 1):
    x = Input(f"n4{space}")
    conv = partial(layer, f"conv{rank}d")
    kernel = "332"[:rank]
    conv(x, Input(f"64{kernel}"), Input("6"), padding=1)
    conv(x, Input(f"62{kernel}"), stride=2, dilation=2, groups=2)
    conv(Input(f"4{space}"), Input(f"41{kernel}"), padding="same", groups=4)
    transposed = partial(layer, f"conv_transpose{rank}d")
    transposed(x, Input(f"46{kernel}"), Input("6"), stride=2, padding=1, output_padding=1)
    transposed(x, Input(f"43{kernel}"), groups=2, dilation=2)
    like_torch(f"max_pool{rank}d", x, 3, 2, 1, return_indices=True)
    for pool, options in [("max", {"dilation": 2}), ("avg", {"count_include_pad": False})]:
        like_torch(f"{pool}_pool{rank}d", x, 2)
        like_torch(f"{pool}_pool{rank}d", x, 3, 2, 1, ceil_mode=True, **options)
like_torch("adaptive_avg_pool2d", IMAGE, 1)
like_torch("adaptive_avg_pool2d", IMAGE, (3, 4))

HEADS = Input("nkhd"), Input("nkwd"), Input("nkwb")
attention = partial(layer, "scaled_dot_product_attention")
attention(*HEADS)
attention(*HEADS, attn_mask=mask("hw"), scale=0.1)
attention(*HEADS, attn_mask=Input("n1hw"))
attention(Input("n4hd"), Input("n2wd"), Input("n2wb"), is_causal=True, enable_gqa=True)


def recurrent(name, gates, state):
    """Two directions of one layer, with two features of state."""
    weights = [Input(f"{gates}{width}", unit) for width in ["3", "2", "", ""]] * 2
    options = True, 1, 0.0, False, True, False
    oracle = by_torch(getattr(torch, name))
    arguments = Input("bn3"), state, weights, *options
    row(f"nn.{name}", oracle, *arguments, types=WIDE_FLOATS, ulps=64, lenient=PARTIAL)


recurrent("lstm", 8, (Input("2n2"), Input("2n2")))
recurrent("gru", 6, Input("2n2"))


def bytes_as_floats(x):
    """PyTorch would round after each axis, and Plait rounds once."""
    return x.astype(float) if x.dtype == "uint8" else x


for mode, x in [
    ("linear", X),
    ("bilinear", IMAGE),
    ("bicubic", IMAGE),
    ("trilinear", Input("n2bhw")),
]:
    # Coordinates are worked out in float32, so their error grows with the size.
    options = {"mode": mode, "ulps": 256, "types": (*FLOATS, "uint8"), "lenient": PARTIAL}
    oracle = converting(bytes_as_floats, by_torch(F.interpolate))
    row("nn.interpolate", oracle, x, scale_factor=1.5, result=same, **options)
    row("nn.interpolate", oracle, x, size=8, align_corners=True, result=same, **options)
for mode in ["nearest", "nearest-exact"]:
    like_torch("interpolate", IMAGE, scale_factor=2.0, mode=mode)
    like_torch("interpolate", IMAGE, size=(4, 16), mode=mode)
like_torch("pad", X, (1, 2, -1, 3), value=2.0)
for mode in ["reflect", "replicate", "circular"]:
    like_torch("pad", IMAGE, (1, 2, 3, 0), mode=mode)
like_torch("pad", IMAGE, (2, -1, -2, 3), mode="circular")
like_torch("pixel_shuffle", Input("n8hw"), 2)


def pixel_unshuffle(x, factor):
    """PyTorch leaves the shape of an empty input as it is."""
    *batch, channels, height, width = x.shape
    shape = *batch, channels * factor**2, height // factor, width // factor
    return F.pixel_unshuffle(x, factor).reshape(shape)


row(
    "nn.pixel_unshuffle", by_torch(pixel_unshuffle), Input("nk64"), 2, types=FLOATS, lenient=PARTIAL
)

for mode, padding in [("bilinear", "zeros"), ("nearest", "border"), ("bicubic", "reflection")]:
    grid = Input("nab2", between(-1.3, 1.3))
    like_torch("grid_sample", IMAGE, grid, mode, padding, False, types=WIDE_FLOATS, ulps=256)
like_torch("grid_sample", Input("n2dhw"), Input("n2ab3", unit), align_corners=True, ulps=256)
like_torch("one_hot", indices("ab", "6", negative=False), 6)


def corners(random, shape, dtype):
    points = between(0, 4)(random, shape, dtype)
    if shape and dtype in REALS:
        points[..., -2:] += points[..., -4:-2] + 1
        points[..., :-4] = 0
    return points


def like_torchvision(name, *arguments, **keywords):
    oracle = by_torch(getattr(torchvision.ops, name))
    row(f"nn.{name}", oracle, *arguments, types=WIDE_FLOATS, lenient=PARTIAL, **keywords)


BOXES, SCORES = Input("c4", corners, structured=1), Input("c", structured=1)
like_torchvision("box_convert", BOXES, "xyxy", "cxcywh")
like_torchvision("box_convert", BOXES, "xywh", "xyxy")
like_torchvision("nms", BOXES, SCORES, 0.3)
like_torchvision("batched_nms", BOXES, SCORES, indices("c", "3", negative=False), 0.3)
for options in [{}, {"spatial_scale": 0.5, "sampling_ratio": 2, "aligned": True}]:
    regions = Input("a5", corners, structured=1)
    options |= {"ulps": 64, "needs_room": "an image with no pixels cannot be sampled"}
    like_torchvision("roi_align", Input("2khw"), regions, (2, 3), **options)
