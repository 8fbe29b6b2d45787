"""The oracles are the definitions in JAX's manual. The functions work on either kind of array."""

import numpy as np

from ..elements import NUMBERS
from ..row import Input, row


def cond(predicate, if_true, if_false, *operands):
    return (if_true if predicate else if_false)(*operands)


def while_loop(condition, body, carried):
    while condition(carried):
        carried = body(carried)
    return carried


def scan(function, carried, xs, reverse=False):
    example = function(carried, np.zeros(xs.shape[1:], xs.dtype))[1]
    ys = np.empty((len(xs), *example.shape), example.dtype)
    for i in range(len(xs))[:: -1 if reverse else 1]:
        carried, ys[i] = function(carried, xs[i])
    return carried, ys


branches = lambda x, y: (x + y, y), lambda x, y: (x * y, y + y)
row(
    "cond", cond, Input("", lambda *_: 0, "bool"), *branches, Input("ac"), Input("c"), types=NUMBERS
)
row(
    "cond", cond, Input("", lambda *_: 1, "bool"), *branches, Input("ac"), Input("c"), types=NUMBERS
)
row(
    "while_loop",
    while_loop,
    lambda carried: carried[0] < 4,
    lambda carried: (carried[0] + 1, carried[1] + carried[1]),
    (Input("", dtype="int64"), Input("ac")),
    types=NUMBERS,
)
for reverse in [False, True]:
    step = lambda total, x: (total + x, total * x)  # noqa: E731
    row("scan", scan, step, Input("c"), Input("ac"), reverse=reverse, types=NUMBERS, ulps=32)
