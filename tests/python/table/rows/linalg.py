from functools import partial

import numpy as np
import torch

from ..elements import COMPLEX, INEXACT, NUMBERS, WIDE_FLOATS, ordinary
from ..row import Input, by_torch, in_floats, row


def adjoint(x):
    return np.swapaxes(x, -1, -2).conj()


def regular(random, shape, dtype):
    """With a condition number of a few, so that results are as accurate as their type."""
    values = ordinary(random, shape, dtype)
    if len(shape) < 2 or dtype == "string":
        return values
    if dtype not in INEXACT:
        return np.triu(values.astype(bool), 1) + np.eye(*shape[-2:]) * range(1, shape[-1] + 1)
    return values / (8 * max(*shape[-2:], 1) ** 0.5) + np.eye(*shape[-2:])


def definite(random, shape, dtype):
    values = regular(random, shape, dtype)
    return (values + adjoint(values)) / 2 if len(shape) > 1 and dtype in INEXACT else values


def like_numpy(name, *arguments, **keywords):
    options = {"types": WIDE_FLOATS + COMPLEX, "ulps": 256} | keywords
    row(f"linalg.{name}", in_floats(getattr(np.linalg, name)), *arguments, **options)


def rebuilt(left, values, right):
    """Vectors are right up to their signs, so compare the matrix that they make."""
    count = values.shape[-1]
    return [left[..., :count] * values[..., None, :] @ right[..., :count, :]]


def in_order(values):
    """Conjugates differ in their real parts only by rounding."""
    order = np.argsort(values.real + 1e-2 * values.imag, axis=-1)
    return np.take_along_axis(values, order, -1)


NO_ELEMENTS = "NumPy refuses some inputs with no elements"
SQUARE = Input("nbb", regular, structured=2)
DEFINITE = Input("nbb", definite, structured=2)
TALL, WIDE = Input("nhb", regular, structured=2), Input("nbh", regular, structured=2)
exact = partial(row, types=NUMBERS)

exact("linalg.diagonal", np.linalg.diagonal, Input("nbh"), offset=1)
exact("linalg.matrix_transpose", np.linalg.matrix_transpose, Input("nbh"))
exact("linalg.trace", np.linalg.trace, Input("nbh"), offset=-1)
exact("linalg.cross", np.linalg.cross, Input("ac3"), Input("c3"))
exact("linalg.cross", np.linalg.cross, Input("3c"), Input("31"), axis=-2)
for power in [0, 5, -2]:
    row("linalg.matrix_power", np.linalg.matrix_power, SQUARE, power, types=WIDE_FLOATS, ulps=256)

like_numpy("solve", SQUARE, Input("b"))
like_numpy("solve", SQUARE, Input("bk"))
for name in ["inv", "det", "slogdet"]:
    like_numpy(name, SQUARE)
for upper in [False, True]:
    like_numpy("cholesky", DEFINITE, upper=upper)
for x in [TALL, WIDE]:
    like_numpy("pinv", x)
    like_numpy("svdvals", x)
    like_numpy("matrix_rank", x, lenient=NO_ELEMENTS, strict="NumPy takes a number as a matrix")
    for complete in [False, True]:
        like_numpy("svd", x, full_matrices=complete, canonical=lambda r: [*rebuilt(*r), r[1]])
        mode = "complete" if complete else "reduced"
        like_numpy("qr", x, mode=mode, canonical=lambda r: [r[0] @ r[1], abs(r[1])])
like_numpy("eigvalsh", DEFINITE)
like_numpy("eigh", DEFINITE, canonical=lambda r: [r[0], *rebuilt(r[1], r[0], adjoint(r[1]))])


def complex_type(dtype):
    return "complex128" if dtype in ("float64", "complex128") else "complex64"


def eig(x):
    return [part.astype(complex) for part in np.linalg.eig(x)]


def eig_parts(results):
    values, vectors = results
    if np.all(values == 1):  # as for bools, whose vectors are then not independent
        return [values]
    return [in_order(values), *rebuilt(vectors, values, np.linalg.inv(vectors))]


spectral = partial(row, types=WIDE_FLOATS + COMPLEX, result=complex_type, ulps=4096)
spectral("linalg.eig", in_floats(eig), SQUARE, canonical=eig_parts)
spectral(
    "linalg.eigvals", in_floats(lambda x: eig(x)[0]), SQUARE, canonical=lambda r: [in_order(r[0])]
)

INTEGERS = "PyTorch takes no integers"
for order in [2, 1, 0, 3.5, np.inf]:
    like_numpy("vector_norm", Input("abc"), axis=(0, 2), ord=order, lenient=NO_ELEMENTS)
like_numpy("vector_norm", Input("ac"), keepdims=True)
for order in ["fro", "nuc", 1, 2, np.inf]:
    like_numpy("matrix_norm", WIDE, ord=order, lenient=NO_ELEMENTS)
for order in [2, 1]:
    row(
        "dist",
        by_torch(torch.dist),
        Input("ac"),
        Input("c"),
        order,
        types=INEXACT,
        lenient=INTEGERS,
    )
