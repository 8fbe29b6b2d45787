from functools import partial

import numpy as np

from ..elements import (
    ARITHMETIC,
    BOOL,
    EVERY,
    FLOATS,
    NUMBERS,
    ORDERED,
    REALS,
    ascending,
    between,
    wild,
    with_nans,
    with_ties,
    with_zeros,
)
from ..row import DTYPE, NO_AXIS, Input, in_floats, row

exact = partial(row, ulps=0)
X = Input("abc")
NANS = Input("abc", with_nans)
TIES = Input("abc", with_ties)
ZEROS = Input("abc", with_zeros)


def near_one(random, shape, dtype):
    """So that a long product neither overflows nor vanishes."""
    values = between(-2, 2)(random, shape, dtype)
    return np.exp(values / 64) if np.asarray(values).dtype.kind in "fc" else values


for options in [{}, {"axis": 0}, {"axis": -1, "keepdims": True}, {"axis": (0, 2)}]:
    options["strict"] = NO_AXIS if "axis" in options else ""
    row("sum", np.sum, X, types=ARITHMETIC, ulps=64, **options)
    row("prod", np.prod, Input("abc", near_one), types=ARITHMETIC, ulps=4096, **options)
    row("mean", np.mean, X, types=ARITHMETIC, **options)
    row("var", np.var, X, types=REALS, **options)
    row("std", np.std, X, types=REALS, correction=1, **options)
    row("logsumexp", in_floats(np.logaddexp.reduce), NANS, types=REALS, **{"axis": None} | options)
    for name in ["min", "max"]:
        exact(name, getattr(np, name), NANS, types=REALS + BOOL, **options)
    for name in ["all", "any", "count_nonzero"]:
        exact(name, getattr(np, name), ZEROS, types=ARITHMETIC, **options)
exact("sum", np.sum, Input("ac", wild), axis=(), types=ARITHMETIC)
row("sum", np.sum, Input("ac", dtype="uint8"), axis=1, dtype=DTYPE, types=NUMBERS)
for options in [{}, {"axis": 1}, {"axis": -1, "keepdims": True}]:
    for name in ["argmin", "argmax"]:
        exact(name, getattr(np, name), NANS, types=REALS + BOOL, strict=NO_AXIS, **options)
exact("allclose", np.allclose, X, Input("c"), atol=7, types=ARITHMETIC)
exact("allclose", np.allclose, TIES, Input("c", with_ties), types=ARITHMETIC)

for options in [{"axis": 0}, {"axis": -1, "include_initial": True}]:
    row("cumulative_sum", np.cumulative_sum, X, types=ARITHMETIC, **options)
    row("cumulative_prod", np.cumulative_prod, Input("abc", near_one), types=ARITHMETIC, **options)
row("cumulative_sum", np.cumulative_sum, Input("l"), types=NUMBERS)
row("diff", np.diff, X, types=ARITHMETIC)
row("diff", np.diff, X, axis=1, n=2, prepend=Input("akc"), append=Input(""), types=NUMBERS)


def argsort(x, axis=-1, descending=False):
    """Stable in both directions."""
    if not descending:
        return np.argsort(x, axis, stable=True).reshape(np.sort(x, axis).shape)
    return x.shape[axis] - 1 - np.flip(np.argsort(np.flip(x, axis), axis, stable=True), axis)


def sort(x, axis=-1, descending=False):
    return np.flip(np.sort(x, axis), axis) if descending else np.sort(x, axis)


def topk(x, k, axis=-1, largest=True):
    order = argsort(x, axis, largest).swapaxes(axis, 0)[np.arange(k)].swapaxes(axis, 0)
    return np.take_along_axis(x, order, axis), order


ONE_ELEMENT = "a tensor of no axes sorts as one element, as in PyTorch"
for x in [Input("al", with_nans), Input("al", with_ties)]:
    for options in [{}, {"axis": 0}, {"descending": True}]:
        exact("sort", sort, x, types=ORDERED, lenient=ONE_ELEMENT, **options)
        exact("argsort", argsort, x, types=ORDERED, lenient=ONE_ELEMENT, **options)
    exact("topk", topk, x, 5, types=ORDERED)
    exact("topk", topk, x, 2, axis=0, largest=False, types=ORDERED)
for side in ["left", "right"]:
    exact("searchsorted", np.searchsorted, Input("c", ascending), TIES, side=side, types=ORDERED)
exact(
    "searchsorted",
    lambda x, values: np.searchsorted(x, values, sorter=np.argsort(x)),
    Input("c", with_ties),
    Input("k", with_nans),
    call=lambda search, x, values: search(x, values, sorter=x.__array_namespace__().argsort(x)),
    types=FLOATS,
)
exact("nonzero", np.nonzero, ZEROS, types=ARITHMETIC)
exact("argwhere", np.argwhere, ZEROS, types=ARITHMETIC)


def unique(*parts):
    """NumPy's own functions of these names leave the order open."""

    def oracle(x):
        found = np.unique(x, True, True, True, equal_nan=False)
        return [found[part] for part in parts]

    return oracle


for x in [TIES, Input("ac", with_nans)]:
    exact("unique_values", unique(0), x, types=EVERY)
    exact("unique_counts", unique(0, 3), x, types=EVERY)
    exact("unique_inverse", unique(0, 2), x, types=EVERY)
    exact("unique_all", unique(0, 1, 2, 3), x, types=EVERY)
exact("isin", np.isin, TIES, Input("a", with_ties))
exact("isin", np.isin, NANS, Input("nl", with_nans), invert=True)
