import operator
from functools import partial

import numpy as np
import torch

from ..elements import ARITHMETIC, NUMBERS, REALS, wild
from ..row import NO_AXIS, Input, Sized, indices, mask, row

moves = partial(row, pointwise=True, ulps=0)
X = Input("abc", wild)
MATRIX = Input("bc")


def assigned(x, key, value):
    x = x.copy()
    x[key] = value
    return x


for key in [
    1,
    -1,
    np.s_[1:, ::-2, 3:-4:3],
    np.s_[..., None, 2],
    np.s_[3:0],
    np.s_[()],
    mask("abc"),
    (slice(None), mask("b")),
    indices("k", "a"),
    (Ellipsis, indices("nk", "c", dtype="int32")),
    (indices("k", "a"), slice(None), indices("n1", "c")),
    (0, slice(1, None), indices("k", "c")),
]:
    moves("Tensor.__getitem__", operator.getitem, X, key)
    moves("Tensor.__setitem__", assigned, X, key, Input(""), call=lambda _, *all: assigned(*all))
for key, value in [((0, slice(None, None, -1)), "c"), (indices("k", "a"), "kbc")]:
    moves("Tensor.__setitem__", assigned, X, key, Input(value), call=lambda _, *all: assigned(*all))


def along(axis, entry):
    return (slice(None),) * axis + (entry,)


def narrowed(x, axis, start, length):
    torch.empty(x.shape).narrow(axis, int(start), length)
    return x[along(axis, slice(start, start + length))]


moves("select", lambda x, axis, index: x[along(axis, index)], X, 1, -2)
moves("select", lambda x, axis, index: x[along(axis, index)], X, 2, indices("", "c"))
moves("narrow", narrowed, X, 2, 3, 5)
moves("narrow", narrowed, X, 2, indices("", "9", negative=False), 5)
for axis, within in [(None, "c"), (0, "a"), (-1, "c")]:
    moves("take", np.take, X, indices("nk", within), axis=axis, strict=NO_AXIS)
moves("take_along_axis", np.take_along_axis, X, indices("abk", "c"), axis=-1)
moves("take_along_axis", np.take_along_axis, X, indices("1kc", "b"), axis=1)


def places(x, axis, index):
    """Where PyTorch's gather reads, in the flattened `x`."""
    return torch.arange(x.size).view(x.shape).gather(axis, torch.tensor(index)).numpy()


def scattered(x, axis, index, src, write=np.put):
    flat = x.ravel()
    write(flat, places(x, axis, index), src)
    return flat.reshape(x.shape)


for axis, index in [(2, indices("abk", "c", False)), (1, indices("akc", "b", False))]:
    moves("gather", lambda x, axis, index: x.ravel()[places(x, axis, index)], X, axis, index)
    moves("scatter", scattered, X, axis, index, Input(index.axes))
    adding = partial(scattered, write=np.add.at)
    row("scatter_add", adding, Input("abc"), axis, index, Input(index.axes), types=NUMBERS)
for reduce, types in {"sum": NUMBERS, "prod": NUMBERS, "amax": REALS, "amin": REALS}.items():
    combine = {"sum": np.add, "prod": np.multiply, "amax": np.maximum, "amin": np.minimum}[reduce]
    row(
        "scatter_reduce",
        lambda *arguments, write=combine.at: scattered(*arguments[:4], write),
        *(Input("abc"), 1, indices("akc", "b", False), Input("akc"), reduce),
        types=types,
    )
moves("scatter", scattered, X, 0, indices("kbc", "a", False), 2, types=NUMBERS)


def index_add(x, axis, index, source, alpha):
    np.add.at(x, along(axis, index), alpha * source)
    return x


for axis, within, source in [(0, "b", "kc"), (1, "c", "bk")]:
    index = indices("k", within)
    row("index_add", index_add, MATRIX, axis, index, Input(source), alpha=2, types=NUMBERS)
moves(
    "select_scatter",
    lambda x, src, axis, index: assigned(x, along(axis, index), src),
    *(X, Input("ac"), 1, -2),
)
moves(
    "slice_scatter",
    lambda x, src, axis, *bounds: assigned(x, along(axis, slice(*bounds)), src),
    *(Input("a9c"), Input("a3c"), 1, 1, 8, 3),
)


def masked_fill(x, mask, value):
    return assigned(x, np.broadcast_to(mask, x.shape), value)


def masked_scatter(x, mask, source):
    mask = np.broadcast_to(mask, x.shape)
    return assigned(x, mask, source.ravel()[: mask.sum()])


moves("masked_select", lambda x, mask: np.extract(*np.broadcast_arrays(mask, x)), X, mask("b1"))
for value in [Input(""), 3]:
    moves("masked_fill", masked_fill, X, mask("bc"), value)
moves("masked_scatter", masked_scatter, X, mask("bc"), Input("cab"))
for name in ["tril", "triu"]:
    for k in [0, -2, Sized(lambda b: b)]:
        moves(name, getattr(np, name), X, k=k, types=ARITHMETIC)
