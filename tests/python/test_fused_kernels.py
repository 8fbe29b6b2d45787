"""The formulas that run as one kernel, and their near misses, against NumPy."""

import inspect

import numpy as np
import pytest

import plait

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

SPECIAL = [0.0, -0.0, 0.5, -0.5, 1, -3, 3, np.inf, -np.inf, np.nan]


def clamp(xp, x, low, high):
    return xp.minimum(xp.maximum(x, low), high)


def sigmoid(xp, x):
    return plait.nn.sigmoid(x) if xp is plait else 1 / (1 + np.exp(-x))


def reused(xp, x, y, z):
    gap, product = x - y, x * z
    return (gap * z + product) * gap + product


FORMULAS = {
    "standardize": lambda xp, x, m, r, w, b: (x - m) * r * w + b,
    "standardize, mirrored": lambda xp, x, m, r, w, b: b + w * (r * (x - m)),
    "rescale": lambda xp, x, m, r, b: (x - m) * r + b,
    "scaled gap": lambda xp, x, m, r: (x - m) * r,
    "squared gap": lambda xp, x, m: (x - m) * (x - m),
    "product": lambda xp, x, y, z: x * y * z,
    "added product": lambda xp, x, y, z, w: w + x * y * z,
    "added quotient": lambda xp, x, y, z, w: w + x * y / z,
    "multiply and add": lambda xp, x, y, z: x * y + z,
    "weighted sum": lambda xp, x, a, y, b: x * a + y * b,
    "quotient": lambda xp, x, y, z: x * y / z,
    "clamp": clamp,
    "hard sigmoid": lambda xp, x, a, b: clamp(xp, x * a + b, 0, 1),
    "hard swish": lambda xp, x, a: x * clamp(xp, x * a + 0.5, 0, 1),
    "hard gate": lambda xp, x, y: y * clamp(xp, x * 0.25 + 0.5, 0, 1),
    "silu": lambda xp, x: x * sigmoid(xp, x),
    "gate": lambda xp, x, y: y * sigmoid(xp, x),
    "inverse root": lambda xp, x, a: a / xp.sqrt(x),
    "inverse deviation": lambda xp, x, a, n: a / xp.sqrt(x / n + 0.25),
    "exp of a gap": lambda xp, x, m: xp.exp(x - m),
    "fraction": lambda xp, x: x - xp.trunc(x),
    "not a fraction": lambda xp, x, y: x - xp.trunc(y),
    "lerp": lambda xp, x, y, t: xp.where(abs(t) < 0.5, x + t * (y - x), y - (y - x) * (1 - t)),
    "where less": lambda xp, x, y, a, b: xp.where(x < y, a, b),
    "where small": lambda xp, x, y, a, b: xp.where(abs(x) < y, a, b),
    "where large": lambda xp, x, y, a, b: xp.where(abs(x) > y, a, b),
    "where equal": lambda xp, x, y, a, b: xp.where(x == y, a, b),
    "tap": lambda xp, w, x, total: xp.where(w == 0, total, total + x * w),
    "size below": lambda xp, x, a: abs(x) < a,
    "size equal": lambda xp, x, a: abs(x) == a,
    "sign": lambda xp, x, a: xp.copysign(a, x) < 0,
    "values read twice": reused,
    "sum of squares": lambda xp, x: xp.sum(x * x, axis=-1),
    "sum of products": lambda xp, x, y: xp.sum(x * y, axis=-1),
    "sum of squared gaps": lambda xp, x, m: xp.sum((x - m) * (x - m), axis=-1),
    "sum of squares down the columns": lambda xp, x: xp.sum(x * x, axis=0),
    "sum down the columns": lambda xp, x, y: xp.sum(x * y, axis=0),
}
# The first words of those that round or reduce.
ROUNDING = ("added", "silu", "gate", "inverse", "exp", "sum")


def layouts(random, count, rows, columns):
    """Shapes for the operands: whole, one number for each row or column, or one in all."""
    whole, by_row, by_column, single = (rows, columns), (rows, 1), (columns,), (1, 1)
    kinds = [whole, by_row, by_column, single]
    yield from ([whole, *[kind] * (count - 1)] for kind in kinds)
    yield [whole, by_row, by_row, by_column, by_column][:count]
    yield [by_row] * count
    for _ in range(3):
        yield [kinds[i] for i in random.integers(0, 4, count)]


def check(name, operands):
    formula = FORMULAS[name]
    specs = [plait.Spec(x.dtype, x.shape) for x in operands]
    model = plait.compile(lambda *given: formula(plait, *given), *specs)
    got, wanted = np.asarray(model(*operands)), formula(np, *operands)
    assert got.dtype == wanted.dtype
    if got.dtype == bool:
        np.testing.assert_array_equal(got, wanted)
        return
    np.testing.assert_allclose(got, wanted, rtol=1e-6)
    # Which zero is the larger, and what zeros add up to, is left open.
    if not name.startswith(("clamp", "hard sigmoid", "sum")):
        zeros = wanted == 0
        np.testing.assert_array_equal(np.signbit(got[zeros]), np.signbit(wanted[zeros]))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", FORMULAS)
def test_formulas(name, dtype):
    random = np.random.default_rng(0)
    count = len(inspect.signature(FORMULAS[name]).parameters) - 1
    for rows, columns in [(9, 7), (5, 101), (3, 700), (2, 4500)]:
        for shapes in layouts(random, count, rows, columns):
            # Powers of two keep the arithmetic exact, so that no difference is only rounding.
            check(name, [(2.0 ** random.integers(-2, 3, s)).astype(dtype) for s in shapes])
            if columns == 101:
                check(name, [random.choice(SPECIAL, s).astype(dtype) for s in shapes])


@pytest.mark.parametrize("chosen", ["float32", "float64"])
@pytest.mark.parametrize("compared", ["int32", "int64", "float32", "float64", "complex64"])
def test_choices_by_another_type(compared, chosen):
    x, y, a, b = np.random.default_rng(0).integers(-2, 3, (4, 5, 41))
    operands = [x.astype(compared), y.astype(compared), a.astype(chosen), b.astype(chosen)]
    check("where equal", operands)
    if compared != "complex64":
        check("where less", operands)


@pytest.mark.parametrize("seed", range(40))
def test_formulas_that_feed_each_other(seed):
    random = np.random.default_rng(seed)
    exact = [name for name in FORMULAS if name.split()[0] not in ROUNDING]
    steps = [
        (FORMULAS[name], random.integers(0, 4 + i, 5))
        for i, name in enumerate(random.choice(exact, 3))
    ]

    def chain(xp, *given):
        values = list(given)
        for formula, picks in steps:
            count = len(inspect.signature(formula).parameters) - 1
            value = formula(xp, *(values[i] for i in picks[:count]))
            values.append(xp.astype(value, xp.float32))
        return values[-1], values[4], xp.sum(values[5] * values[-1], axis=-1)

    for shapes in layouts(random, 4, 6, 37):
        operands = [random.integers(-1, 2, s).astype("f4") for s in shapes]
        specs = [plait.Spec(x.dtype, x.shape) for x in operands]
        got = plait.compile(lambda *given: chain(plait, *given), *specs)(*operands)
        for ours, theirs in zip(got, chain(np, *operands), strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize("name", ["add", "subtract", "multiply", "divide"])
def test_operands_that_take_every_other_element(name):
    for width in [*range(2, 72), 9001]:
        x, y = np.random.default_rng(width).standard_normal((2, 3, width), dtype="f4")
        for a, b in [(x[:, :-1:2], y[:, 1::2]), (x[:, ::2], y[0, ::2])]:
            np.testing.assert_array_equal(getattr(plait, name)(a, b), getattr(np, name)(a, b))


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "float64"])
def test_the_end_of_a_row_is_written_and_no_more(dtype):
    for length in range(70):
        x = np.arange(length).astype(dtype)
        memory = np.full(length + 40, 7, dtype)
        plait.add(x, x, out=memory[:length])
        np.testing.assert_array_equal(memory, np.concatenate([x + x, np.full(40, 7)]))


@pytest.mark.parametrize("length", [1000, 4096, 70_001, 3_000_001])
def test_sums_of_products_are_pairwise_and_ignore_the_threads(length):
    x, y = np.random.default_rng(1).uniform(0.5, 1.5, (2, length)).astype("f4")
    results = []
    for threads in (1, 2, 5):
        plait.set_threads(threads)
        results.append([plait.dot(x, y).item(), plait.dot(x, x).item(), plait.var(x).item()])
    plait.set_threads(0)
    x, y = x.astype("f8"), y.astype("f8")
    np.testing.assert_allclose(results[0], [x @ y, x @ x, x.var()], rtol=2.5e-7)
    assert results[1:] == results[:-1]
