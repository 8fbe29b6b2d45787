"""plait.linalg against NumPy, and factorisations against what defines them."""

import numpy as np
import pytest

import plait
from plait import linalg

# The sizes lie on both sides of those at which the solvers start to work in blocks.
SIDES = [1, 2, 3, 4, 7, 9, 17, 33, 50, 131]
SHAPES = [(n, n) for n in SIDES] + [(1, 5), (5, 1), (6, 3), (3, 6), (140, 60), (60, 140)]
FACTORISATIONS = ["det", "slogdet", "inv", "cholesky", "qr", "svd", "svdvals", "pinv"]
FACTORISATIONS += ["matrix_rank", "eig", "eigvals", "eigh", "eigvalsh"]
each_type = pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64, np.complex128])


def random(shape, dtype=np.float64):
    real, imag = np.random.default_rng(shape).standard_normal((2, *shape))
    return (real + 1j * imag if np.dtype(dtype).kind == "c" else real).astype(dtype)


def parts(result):
    return [np.asarray(part) for part in (result if isinstance(result, tuple) else [result])]


def adjoint(x):
    return x.conj().swapaxes(-1, -2)


def close(got, wanted, slack=300):
    got, wanted = np.asarray(got), np.asarray(wanted)
    assert got.shape == wanted.shape
    slack = max(slack, 30 * max(got.shape, default=0))  # the bound of LAPACK's own tests
    limit = slack * np.finfo(got.dtype).eps * np.abs(wanted).max(initial=0)
    np.testing.assert_allclose(got, wanted, rtol=0, atol=limit, equal_nan=False)


def orthonormal(columns):
    gram = adjoint(columns) @ columns
    close(gram, np.broadcast_to(np.eye(gram.shape[-1]), gram.shape))


def check_qr(x):
    for mode in ("reduced", "complete"):
        q, r = parts(linalg.qr(x, mode=mode))
        assert [q.shape, r.shape] == [part.shape for part in np.linalg.qr(x, mode)]
        assert (np.triu(r) == r).all()
        orthonormal(q)
        close(q @ r, x)


def check_svd(x):
    close(linalg.svdvals(x), np.linalg.svdvals(x))
    for full in (False, True):
        u, s, vh = parts(linalg.svd(x, full_matrices=full))
        assert [u.shape, s.shape, vh.shape] == [part.shape for part in np.linalg.svd(x, full)]
        close(s, np.linalg.svdvals(x))
        orthonormal(u)
        orthonormal(adjoint(vh))
        k = s.shape[-1]
        close(u[..., :k] * s[..., None, :] @ vh[..., :k, :], x)


def check_eigh(x):
    values, vectors = parts(linalg.eigh(x))
    close(values, np.linalg.eigvalsh(x))
    close(linalg.eigvalsh(x), values)
    orthonormal(vectors)
    whole = np.tril(x, -1) + adjoint(np.tril(x, -1)) + np.triu(np.tril(x.real))
    close(vectors * values[..., None, :] @ adjoint(vectors), whole)


def check_eig(x):
    values, vectors = parts(linalg.eig(x))
    close(linalg.eigvals(x), values)
    close(np.linalg.norm(vectors, axis=-2), np.ones(values.shape))
    close(x @ vectors - vectors * values[..., None, :] + x, x, 1000)


@each_type
@pytest.mark.parametrize("shape", SHAPES)
def test_rectangular_factorisations(shape, dtype):
    x = random((2, *shape), dtype)
    check_qr(x)
    check_svd(x)
    close(linalg.pinv(x, rtol=1e-9), np.linalg.pinv(x, rtol=1e-9), 1e4)


@each_type
@pytest.mark.parametrize("n", SIDES)
def test_square_factorisations(n, dtype):
    x = random((2, n, n), dtype)
    check_eigh(x)
    check_eig(x)
    close(np.sort(np.abs(linalg.eigvals(x))), np.sort(np.abs(np.linalg.eigvals(x))), 1000)
    close(linalg.inv(x), np.linalg.inv(x), 1e4)
    close(linalg.det(x / n**0.4), np.linalg.det(x / n**0.4), 1e4)
    for got, wanted in zip(linalg.slogdet(x), np.linalg.slogdet(x), strict=True):
        close(got, wanted, 1e4)
    for shape in [(n,), (n, 1), (3, 1, n, 29)]:
        close(linalg.solve(x, random(shape, dtype)), np.linalg.solve(x, random(shape, dtype)), 1e4)
    positive = x @ adjoint(x) + n * np.eye(n, dtype=dtype)
    close(linalg.cholesky(np.tril(positive)), np.linalg.cholesky(positive))
    close(linalg.cholesky(np.triu(positive), upper=True), np.linalg.cholesky(positive, upper=True))


@pytest.mark.parametrize("unit", [1, 1 + 1j, 1e-200, 1e200j, 1e200])
@pytest.mark.parametrize("n", [2, 5, 24, 70])
def test_awkward_matrices(n, unit):
    steps = np.arange(n)
    for x in [
        np.zeros((n, n)),
        np.ones((n, n)),
        np.eye(n),
        np.eye(n, k=1),
        np.eye(n) + np.eye(n, k=-1),
        np.roll(np.eye(n), 1, 0),
        np.diag(steps % 3) + np.eye(n, k=1),
        np.outer(steps, steps % 4),
        1 / (1 + steps + steps[:, None]),
        random((n, n)) * 0.1**steps,
        np.sign(random((n, n))) * (random((n, n)) > 1),
    ]:
        for check in (check_qr, check_svd, check_eigh, check_eig):
            check(x * 1.0 * unit)


def test_determinants_and_inverses_of_extreme_sizes():
    for unit in (1, 1j):
        x = np.diag([1e200, 1e200, 1e-200, 1e-200]) * unit + np.eye(4, k=-3)
        close(linalg.det(x), 1)
        close(linalg.inv(x), np.linalg.inv(x))
    close(linalg.slogdet(np.eye(9) * 1e300).logabsdet, 9 * np.log(1e300))
    assert [part.item() for part in linalg.slogdet(np.ones((3, 3)))] == [0, -np.inf]


@pytest.mark.parametrize("name", FACTORISATIONS)
def test_empty_matrices_and_batches(name):
    rectangles = [(2, 0, 3), (2, 3, 0)] if name in ("qr", "svd", "svdvals", "pinv") else []
    for shape in [(0, 3, 3), (2, 0, 0), *rectangles]:
        x = np.zeros(shape)
        got = parts(getattr(linalg, name)(x))
        wanted = [np.zeros(shape[0])] if name == "matrix_rank" else getattr(np.linalg, name)(x)
        for a, b in zip(got, wanted if name == "matrix_rank" else parts(wanted), strict=True):
            assert a.shape == b.shape
            np.testing.assert_array_equal(a, b)


@pytest.mark.parametrize("bad", [np.nan, np.inf, complex(0, np.nan)])
@pytest.mark.parametrize("n", [2, 60])
def test_elements_that_are_not_finite(n, bad):
    x = np.eye(n, dtype=type(bad)) + 0.01
    x[-1, 0] = bad
    for name in ("svd", "svdvals", "eig", "eigvals", "eigh", "eigvalsh"):
        with pytest.raises(plait.Error, match=f"{name}: .*NaN or an infinity"):
            getattr(linalg, name)(x)
    assert not np.isfinite(linalg.det(x))
    assert not np.isfinite(linalg.qr(x).R).all()


def test_rank_and_tolerances():
    x = np.stack([np.diag([1, 1e-3, 1e-9, 0])] * 2)
    assert linalg.matrix_rank(x).tolist() == [3, 3]
    assert linalg.matrix_rank(x.astype(np.float32)).tolist() == [2, 2]
    rtol = np.array([1e-2, 1e-5])
    assert linalg.matrix_rank(x, rtol=rtol).tolist() == [1, 2]
    close(linalg.pinv(x, rtol=rtol), np.linalg.pinv(x, rtol=rtol))


def test_integers_and_halves():
    x = plait.asarray([[2, 1], [1, 1]])
    assert linalg.inv(x).dtype == plait.float32
    assert linalg.eigvals(x).dtype == plait.complex64
    assert linalg.svdvals(x.astype(plait.float16)).dtype == plait.float16
    assert linalg.vector_norm(x.astype(plait.bfloat16)).dtype == plait.bfloat16
    assert linalg.matrix_power(x, 20).tolist() == np.linalg.matrix_power(x, 20).tolist()
    assert plait.dist(np.uint8([1, 1]), np.uint8([4, 5])).item() == 5


@each_type
def test_products(dtype):
    x = random((2, 3, 3), dtype)
    for n in (-3, -1, 0, 1, 2, 7):
        close(linalg.matrix_power(x, n), np.linalg.matrix_power(x, n))
    for axis in (-1, -2):
        close(linalg.cross(x, x[0] + 1, axis=axis), np.linalg.cross(x, x[0] + 1, axis=axis))
    for offset in (-4, -1, 0, 2):
        close(linalg.trace(x, offset=offset), np.linalg.trace(x, offset=offset))


@each_type
def test_norms(dtype):
    x = random((3, 4, 50), dtype)
    x[0, 0, 0] = 0
    for order in (2, 1, 0, np.inf, -np.inf, 3, 0.5, -1, -2):
        for axis, keepdims in [(None, False), (1, True), ((0, -1), False)]:
            options = {"axis": axis, "keepdims": keepdims, "ord": order}
            with np.errstate(divide="ignore"):
                wanted = np.linalg.vector_norm(x, **options)
            got = np.asarray(linalg.vector_norm(x, **options))
            assert got.dtype == x.real.dtype
            close(got, wanted)
        close(plait.dist(x, x[1, 1] + 1, order), np.linalg.vector_norm(x - x[1, 1] - 1, ord=order))
    for order in ("fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf):
        for keepdims in (False, True):
            options = {"keepdims": keepdims, "ord": order}
            close(linalg.matrix_norm(x, **options), np.linalg.matrix_norm(x, **options))


@each_type
def test_norms_do_not_overflow_on_the_way(dtype):
    x = random((20,), dtype)
    for unit in (np.finfo(dtype).max / 1000, np.finfo(dtype).tiny * 1000):
        for order in (2, 5, -3):
            close(linalg.vector_norm(x * unit, ord=order), np.linalg.norm(x, order) * unit)
    for order in (2, 3, np.inf):
        assert linalg.vector_norm(x[:0], ord=order).item() == 0
        assert linalg.vector_norm(np.array([1, np.inf], dtype), ord=order).item() == np.inf
        assert np.isnan(linalg.vector_norm(np.array([1, np.nan], dtype), ord=order))


@pytest.mark.parametrize(
    "function",
    [
        *(getattr(linalg, name) for name in [*FACTORISATIONS, "trace", "vector_norm"]),
        lambda x: linalg.solve(x, x[0]),
        lambda x: linalg.matrix_power(x, 0),
        lambda x: linalg.matrix_norm(x, ord=-2),
        lambda x: linalg.svd(x[:, 1:], full_matrices=False),
    ],
)
def test_named_sizes(function):
    model = plait.compile(lambda x: function(x), plait.Spec(plait.float64, ("batch", "n", "n")))
    for shape in [(1, 2, 2), (5, 9, 9)]:
        x = plait.asarray(random(shape) + 9 * np.eye(shape[1]))
        for got, wanted in zip(parts(model(x)), parts(function(x)), strict=True):
            np.testing.assert_allclose(got, wanted, atol=1e-12)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (linalg.inv, "inv: .*singular"),
        (lambda x: linalg.inv(plait.broadcast_to(x, (5000, 3, 3))), "inv: .*singular"),
        (lambda x: linalg.solve(x, x[0]), "solve: .*singular"),
        (lambda x: linalg.solve(x, x[:2]), "solve: .*rows"),
        (lambda x: linalg.cholesky(-x), "cholesky: .*not positive definite"),
        (lambda x: linalg.det(x[:2]), "det: .*square"),
        (lambda x: linalg.svd(x[0]), "svd: .*axes"),
        (lambda x: linalg.qr(x, mode="r"), "reduced"),
        (lambda x: linalg.eig(x.astype(plait.string)), "eig.*string"),
        (lambda x: linalg.cross(x[:, :2], x), "cross: .*3 elements"),
        (lambda x: linalg.matrix_norm(x, ord=3), "matrix_norm: .*ord"),
        (lambda x: linalg.matrix_norm(x, ord="max"), "matrix_norm: .*ord"),
        (lambda x: linalg.vector_norm(x[:0], ord=-np.inf), "vector_norm: .*least"),
    ],
)
def test_errors(call, message):
    with pytest.raises(plait.Error, match=message):
        call(plait.ones((3, 3)))


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_threads_share_a_large_matrix_and_change_nothing(dtype):
    x = random((203, 203), dtype)
    positive = x @ adjoint(x) + np.eye(203)
    for check in (check_qr, check_svd, check_eigh):
        check(x)
    close(linalg.inv(positive), np.linalg.inv(positive), 1e4)
    close(linalg.cholesky(positive), np.linalg.cholesky(positive))
    for name in ("inv", "cholesky", "qr", "svd", "eigh"):
        results = []
        for threads in (1, 2, 5):
            plait.set_threads(threads)
            results.append(np.concatenate(parts(getattr(linalg, name)(positive)), axis=None))
        plait.set_threads(0)
        np.testing.assert_array_equal(results[1:], results[:-1])


def test_eig_gives_eigenvectors_where_an_eigenvalue_repeats():
    pairs = [
        [[c + a, b], [-a * a / b, c - a]]
        for a in range(1, 7)
        for b in (-5, -2, 1, 2, 3, 7)
        for c in range(-4, 5)
    ]
    for matrices in (np.array(pairs), np.array([[[-1.0, 0, 0], [3, 1, -1], [3, 1, 3]]])):
        values, vectors = map(np.asarray, plait.linalg.eig(matrices))
        np.testing.assert_allclose(matrices @ vectors, vectors * values[:, None], atol=1e-9)
        np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1)
