from functools import partial

import numpy as np
import scipy.signal
import torch

from ..elements import INEXACT, NUMBERS, SIGNED, WIDE_FLOATS
from ..row import Input, by_torch, row

product = partial(row, types=NUMBERS, ulps=32)

for left, right in [("ac", "cm"), ("n1ac", "bcm"), ("c", "ncm"), ("nac", "c"), ("l", "l")]:
    product("matmul", np.matmul, Input(left), Input(right))
for left, right in [("ac", "cm"), ("nac", "bcm"), ("ac", "c"), ("l", "l")]:
    product("dot", np.dot, Input(left), Input(right))
for module in ["", "linalg."]:
    product(f"{module}vecdot", np.vecdot, Input("abc"), Input("bc"))
    product(f"{module}vecdot", np.vecdot, Input("abc"), Input("b1"), axis=-2)
    product(f"{module}outer", np.outer, Input("a"), Input("c"))
    product(f"{module}tensordot", np.tensordot, Input("abc"), Input("bcm"))
    product(f"{module}tensordot", np.tensordot, Input("abc"), Input("cma"), axes=([0, 2], [2, 0]))
product("linalg.matmul", np.matmul, Input("ac"), Input("cm"))

for subscripts, *operands in [
    ("ij,jk", "ac", "cm"),
    ("...ij,...jk->...ki", "nac", "cm"),
    ("ij,jk,kl->li", "ab", "bc", "cm"),
    ("iij->ji", "aac"),
    ("bi,bj,bk->b", "na", "nc", "nk"),
]:
    product("einsum", np.einsum, subscripts, *map(Input, operands), types=(*INEXACT, "int32"))

PARTIAL = "the oracle lacks some types"
TORCH_TYPES = (*INEXACT, *SIGNED, "uint8")
for name, *operands in [
    ("addmm", "m", "ac", "cm"),
    ("addmv", "a", "ac", "c"),
    ("addr", "ac", "a", "c"),
    ("baddbmm", "n1m", "nac", "ncm"),
]:
    for options in [{}, {"beta": 2, "alpha": 3}]:
        oracle = by_torch(getattr(torch, name))
        product(name, oracle, *map(Input, operands), lenient=PARTIAL, types=TORCH_TYPES, **options)

for name in ["convolve2d", "correlate2d"]:
    slide = partial(product, name, getattr(scipy.signal, name), types=(*WIDE_FLOATS, "complex64"))
    slide = partial(
        slide, lenient=PARTIAL, needs_room="it takes no empty input, and no named one swaps"
    )
    slide(Input("hw"), Input("32"), fillvalue=2)
    slide(Input("hw"), Input("23"), mode="same", boundary="symm")
    slide(Input("hw"), Input("33"), mode="same", boundary="wrap")
    slide(Input("hw"), Input("23"), mode="valid")
