from functools import partial

import numpy as np
import torch
from scipy import special

from ..elements import (
    ARITHMETIC,
    BOOL,
    COMPLEX,
    EVERY,
    FLOATS,
    INEXACT,
    INTEGERS,
    NUMBERS,
    ORDERED,
    REALS,
    WIDE_FLOATS,
    between,
    mixed_with,
    positive,
    wild,
    with_ties,
)
from ..row import Input, by_torch, in_floats, mask, row

exact = partial(row, pointwise=True, ulps=0)
close = partial(row, pointwise=True, ulps=4)
X, Y, Z = Input("ac", wild), Input("c", wild), Input("a1", wild)
BITS = INTEGERS + BOOL

for name in ["negative", "positive", "floor", "ceil", "trunc"]:
    exact(name, getattr(np, name), X, types=NUMBERS if name.endswith("ive") else REALS)
close("abs", np.abs, X, types=ARITHMETIC)
row("sign", np.sign, X, types=NUMBERS)
close("square", np.square, X, types=NUMBERS)
exact("round", lambda x: x if x.dtype == bool else np.round(x), X, types=NUMBERS)
exact("conj", lambda x: x if x.dtype == bool else np.conj(x), X, types=NUMBERS)
exact("frac", in_floats(by_torch(torch.frac)), X, types=REALS)
for name in ["isnan", "isinf", "isfinite"]:
    exact(name, getattr(np, name), X, types=ARITHMETIC)
exact("signbit", np.signbit, Input("ac"), types=REALS)
exact("logical_not", np.logical_not, X, types=ARITHMETIC)
exact("bitwise_invert", np.invert, X, types=BITS)


def wild_floats(random, shape, dtype):
    """A large integer is rounded on its way to float32, which some functions would magnify."""
    return (wild if dtype in FLOATS else between(-3, 3))(random, shape, dtype)


def widest(dtype):
    return "complex128" if dtype in COMPLEX else "float64"


def floor_divide(x, y):
    """With an infinity on either side the standard gives the plain quotient, unlike NumPy."""
    return np.where(np.isinf(x) | np.isinf(y), x / y, x // y) if x.dtype.kind == "f" else x // y


W = Input("ac", wild_floats)
for name in """reciprocal sqrt exp expm1 log log1p log2 log10 sin cos tan asin acos atan sinh cosh
               tanh asinh acosh atanh""".split():
    close(name, in_floats(getattr(np, name)), W, types=REALS, ulps=8)
    row(name, in_floats(getattr(np, name)), Input("ac"), types=("complex64", "complex128"))
close("rsqrt", in_floats(lambda x: 1 / np.sqrt(x)), W, types=NUMBERS)
close("deg2rad", in_floats(np.deg2rad), W, types=REALS)
close("rad2deg", in_floats(np.rad2deg), W, types=REALS)
close("erf", in_floats(special.erf), W, types=REALS)
close("erfc", in_floats(special.erfc), W, types=REALS, ulps=64)
for draw in [wild_floats, between(-6, 6)]:
    row("lgamma", in_floats(by_torch(torch.lgamma)), Input("ac", draw), types=REALS)
    row("digamma", in_floats(special.digamma), Input("ac", draw), types=REALS, ulps=32)

close("add", np.add, X, Y, types=ARITHMETIC)
close("subtract", np.subtract, X, Y, types=NUMBERS)
close("multiply", np.multiply, X, Y, types=ARITHMETIC)
close("divide", in_floats(np.divide), X, Y, types=NUMBERS)
for name in ["add", "subtract", "multiply"]:
    row(name, getattr(np, name), Input("ac"), 3, types=NUMBERS)
row("subtract", in_floats(np.subtract), 0.5, Input("ac"), types=NUMBERS)
row("add", np.add, Input("ac"), Input("c", dtype="float64"), types=NUMBERS, result=widest)
row("multiply", np.multiply, Input("ac"), Input("c", dtype="int8"), types=INEXACT)
close("floor_divide", floor_divide, X, Y, types=REALS)
for name in ["remainder", "fmod"]:
    close(name, getattr(np, name), X, Y, types=REALS)
    close(name, getattr(np, name), X, 7, types=REALS)
close("floor_divide", floor_divide, X, 7, types=REALS)


def power(x, y):
    """NumPy takes a root for an exponent of one half, which differs at -0 and -infinity."""
    return np.power(
        *(part.copy() for part in np.broadcast_arrays(x, np.asarray(y, np.result_type(x, y))))
    )


TRUNCATES = "a negative power of an integer is truncated, as in PyTorch"
close("pow", power, X, Y, types=FLOATS, lenient=TRUNCATES)
row("pow", power, Input("ac", positive), Input("c", between(0, 3)), types=NUMBERS, ulps=32)
for exponent in [2, 3]:
    close("pow", power, X, exponent, types=REALS)
for exponent in [-1.0, 0.5, 1.75]:
    close("pow", in_floats(power), W, exponent, types=REALS)
row(
    "float_power",
    np.float_power,
    Input("ac", positive),
    Input("c"),
    types=NUMBERS,
    result=widest,
    ulps=32,
)
for name in ["maximum", "minimum"]:
    row(name, getattr(np, name), X, Y, types=REALS + BOOL, ulps=0)
for name in ["atan2", "hypot", "copysign"]:
    close(name, in_floats(getattr(np, name)), X, Y, types=REALS)
row("logaddexp", in_floats(np.logaddexp), W, Input("c", wild_floats), types=REALS)
for dtype in FLOATS:

    def next_after(x, y, dtype=dtype):
        return torch.nextafter(*(part.to(getattr(torch, dtype)) for part in (x, y))).double()

    both = Input("ac", wild, dtype), Input("c", wild, dtype)
    exact("nextafter", by_torch(next_after), *both, types=(dtype,), result=dtype)
exact("complex", in_floats(by_torch(torch.complex)), X, Y, types=WIDE_FLOATS)

TIES = Input("ac", with_ties), Input("c", with_ties)
for name in ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]:
    types = EVERY if name in ("equal", "not_equal") else ORDERED
    exact(name, getattr(np, name), X, Y, types=types)
    exact(name, getattr(np, name), *TIES, types=types)
    exact(name, getattr(np, name), X, -300, types=REALS)
for name in ["logical_and", "logical_or", "logical_xor"]:
    exact(name, getattr(np, name), *TIES, types=ARITHMETIC)
for name in ["bitwise_and", "bitwise_or", "bitwise_xor"]:
    exact(name, getattr(np, name), X, Y, types=BITS)
for name in ["bitwise_left_shift", "bitwise_right_shift"]:
    exact(name, getattr(np, name), X, Input("c", between(-2, 70)), types=INTEGERS)

exact("where", np.where, mask("a1"), X, Y)
exact("where", np.where, mask("ac"), X, 0, types=NUMBERS)
row("clip", np.clip, X, Y, Z, types=REALS, ulps=0)
row("clip", lambda x, **bounds: np.clip(x, **bounds).astype(x.dtype), X, min=1, types=REALS, ulps=0)
row("clip", lambda x, **bounds: np.clip(x, **bounds).astype(x.dtype), X, max=2, types=REALS, ulps=0)
THREE = Input("ac"), Input("c"), Input("a1", positive)
row("lerp", in_floats(by_torch(torch.lerp)), *THREE, types=INEXACT)
row("addcmul", lambda x, y, z, value: x + value * y * z, *THREE, value=2, types=NUMBERS)
row("addcdiv", in_floats(by_torch(torch.addcdiv)), *THREE, value=0.5, types=NUMBERS)
NEAR = mixed_with(lambda dtype: [np.nan, np.inf] * (dtype in FLOATS), with_ties)
for options in [{}, {"rtol": 0.3, "atol": 0.55, "equal_nan": True}]:
    exact("isclose", np.isclose, Input("ac", NEAR), Input("c", NEAR), types=ARITHMETIC, **options)
