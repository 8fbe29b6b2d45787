from functools import partial

import numpy as np
import torch

from ..elements import ARITHMETIC, COMPLEX, INTEGERS, NUMBERS, REALS, between, rounded, wild
from ..row import NO_AXIS, Input, Sized, by_torch, covered_by, row

moves = partial(row, pointwise=True, ulps=0)
X = Input("abc", wild)
MATRIX = Input("bc")


def like_numpy(name, *arguments, **keywords):
    moves(name, getattr(np, name), *arguments, **keywords)


def by_position(function):
    """A function that only moves the elements of its first argument, for any type of them."""

    def oracle(x, *arguments, **keywords):
        positions = np.arange(x.size).reshape(x.shape)
        moved = by_torch(function)(positions, *arguments, **keywords)
        return [x.ravel()[part] for part in moved] if isinstance(moved, tuple) else x.ravel()[moved]

    return oracle


def cast(x, dtype):
    """NumPy's, but that a float saturates an integer type, and NaN gives 0."""
    if dtype in INTEGERS and x.dtype.kind == "f":
        info = np.iinfo(dtype)
        finite = np.nan_to_num(x).flat
        return np.array([min(max(int(v), info.min), info.max) for v in finite], dtype).reshape(
            x.shape
        )
    return rounded(x, dtype)


for dtype in ARITHMETIC:
    types = ARITHMETIC if dtype in (*COMPLEX, "bool") else (*REALS, "bool")
    moves("astype", cast, Input("c", wild), dtype, types=types, result=dtype)
for dtype in [*INTEGERS, "float64"]:
    source = Input("c", wild, dtype)
    moves("astype", lambda x, _: x.astype(str), source, "string", types=(dtype,))
for order in "CF":
    like_numpy("copy", X, order=order)
moves("ascontiguousarray", lambda x: np.asarray(x, order="C"), X)
like_numpy("real", X, types=ARITHMETIC)
like_numpy("imag", X, types=ARITHMETIC)

like_numpy("reshape", X, Sized(lambda a, b, c: (c, a * b)))
like_numpy("reshape", X, (-1,))
like_numpy(
    "reshape", X, Sized(lambda a: (a, 1, -1)), lenient="a named size cancels, even if it is 0"
)
like_numpy("ravel", X)
moves("flatten", by_position(torch.flatten), X)
moves("flatten", by_position(torch.flatten), X, 1, -1)
for axis in [0, -1, (0, 2)]:
    like_numpy("expand_dims", X, axis=axis)
like_numpy("squeeze", Input("1a1c"), axis=(0, -2))
like_numpy("squeeze", Input("1a1c"), static_only="the result's rank depends on the sizes")
for name in ["atleast_1d", "atleast_2d", "atleast_3d"]:
    like_numpy(name, Input("c"))
    like_numpy(name, MATRIX)


def resized(x, shape):
    x = x.copy()
    x.resize(shape, refcheck=False)
    return x


moves("resize", resized, MATRIX, Sized(lambda b, c: (c + 1, b)))
moves("resize", resized, MATRIX, (2, 3))

like_numpy("permute_dims", X, (2, 0, -2))
like_numpy("swapaxes", X, 0, -1)
like_numpy("moveaxis", X, 0, -1)
like_numpy("moveaxis", X, (0, 1), (2, 0))
like_numpy("matrix_transpose", X)
for axis in [None, 1, (0, -1)]:
    like_numpy("flip", X, axis=axis)
like_numpy("fliplr", X)
like_numpy("flipud", X)

like_numpy("broadcast_to", Input("a1c"), Sized(lambda a, b, c: (2, a, b, c)))
like_numpy("broadcast_arrays", Input("a1c"), Input("b1"), Input("c"))
moves("unfold", by_position(torch.Tensor.unfold), X, -1, 4, 3)
moves("unfold", by_position(torch.Tensor.unfold), X, 1, 2, 1)
for offset in [0, 2, -1]:
    moves("diagonal", np.linalg.diagonal, X, offset=offset)
moves(
    "as_strided",
    by_position(torch.as_strided),
    MATRIX,
    (3, 4),
    (2, 5),
    1,
    call=lambda as_strided, x, *view: as_strided(x.copy(), *view),
)

for axis in [0, None]:
    like_numpy("concat", [X, Input("kbc"), Input("1bc")], axis=axis)
like_numpy("concat", [X, Input("abk")], axis=-1)
for axis in [0, 1, -1]:
    like_numpy("stack", [MATRIX, MATRIX, MATRIX], axis=axis)
like_numpy("unstack", Input("a3c"), axis=1)
like_numpy("split", Input("a6c"), 3, axis=1)
like_numpy("split", X, [2, 7], axis=-1)
moves("split_sizes", by_position(torch.split), Input("a7c"), 3, axis=1)
moves("split_sizes", by_position(torch.split), Input("a7"), [2, 0, 5], axis=-1)

for repetitions in [(2,), (2, 1, 3), (0, 2)]:
    like_numpy("tile", MATRIX, repetitions)
for axis in [None, 0, -1]:
    like_numpy("repeat", MATRIX, 3, axis=axis, strict=NO_AXIS)
    like_numpy("roll", MATRIX, -7, axis=axis)
like_numpy("repeat", MATRIX, Input("c", between(0, 3), "int64"), axis=1)
like_numpy("roll", X, (1, 40), axis=(0, 2))
for mode in ["edge", "reflect", "wrap"]:
    like_numpy("pad", MATRIX, ((1, 7), (3, 0)), mode=mode)
like_numpy("pad", MATRIX, 2, types=ARITHMETIC)
like_numpy("pad", X, (1, 2), constant_values=3, types=NUMBERS)
covered_by("test_storage_types.py", "bitcast")
