from functools import partial

import torch.nn.functional as F

from ..elements import FLOATS, positive, wild
from ..row import Input, Sized, by_torch, converting, indices, row, same

X = Input("abc")
IMAGE = Input("nkhw")
PARTIAL = "PyTorch lacks some types and degenerate shapes that have a plain answer"


def like_torch(name, *arguments, **keywords):
    oracle = by_torch(getattr(F, name))
    row(f"nn.{name}", oracle, *arguments, **{"types": FLOATS, "lenient": PARTIAL} | keywords)


for name in "relu relu6 sigmoid silu mish hardsigmoid hardswish softsign".split():
    like_torch(name, X)
for name in "relu relu6 sigmoid hardsigmoid".split():
    like_torch(name, Input("ac", wild))
like_torch("leaky_relu", X, 0.2)
like_torch("prelu", X, Input("b"))
like_torch("prelu", X, Input("1"))
like_torch("elu", X, alpha=0.7)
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

layer = partial(like_torch, ulps=32)
layer("linear", X, Input("mc"), Input("m"))
layer("linear", Input("c"), Input("mc"))
like_torch("embedding", indices("ab", "m", negative=False), Input("mc"))
WINDOWED = ("float32", "float16", "bfloat16")
for rank, space in enumerate(["c", "hw", "dhw"], 1):
    x = Input(f"n4{space}")
    conv = partial(layer, f"conv{rank}d", types=WINDOWED)
    kernel = "332"[:rank]
    conv(x, Input(f"64{kernel}"), Input("6"), padding=1)
    conv(x, Input(f"62{kernel}"), stride=2, dilation=2, groups=2)
    conv(Input(f"4{space}"), Input(f"41{kernel}"), padding="same", groups=4)
    for pool, options in [("max", {"dilation": 2}), ("avg", {"count_include_pad": False})]:
        like_torch(f"{pool}_pool{rank}d", x, 2, types=WINDOWED)
        like_torch(f"{pool}_pool{rank}d", x, 3, 2, 1, ceil_mode=True, types=WINDOWED, **options)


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
like_torch("pixel_shuffle", Input("n8hw"), 2)


def pixel_unshuffle(x, factor):
    """PyTorch leaves the shape of an empty input as it is."""
    *batch, channels, height, width = x.shape
    shape = *batch, channels * factor**2, height // factor, width // factor
    return F.pixel_unshuffle(x, factor).reshape(shape)


row(
    "nn.pixel_unshuffle", by_torch(pixel_unshuffle), Input("nk64"), 2, types=FLOATS, lenient=PARTIAL
)
