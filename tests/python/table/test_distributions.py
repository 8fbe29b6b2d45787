"""The distributions, against SciPy's. The seeds are fixed, so a test that passes always does."""

import numpy as np
import pytest
from scipy import stats

import plait

from .elements import FLOATS, INTEGERS, to_reference

COUNT = 20_000
LEAST_P = 1e-4


def eager(draw):
    return draw(COUNT, plait.random.Generator(1))


def compiled(draw):
    model = plait.compile(lambda: draw(COUNT, None))
    (result,) = model.runner(seed=1).run({}).values()
    return result


def named(draw):
    model = plait.compile(lambda x: draw(x.shape[0], None), plait.Spec("bool", ["n"], "x"))
    (result,) = model.runner(seed=1).run({"x": plait.zeros(COUNT, "bool")}).values()
    return result


@pytest.fixture(params=[eager, compiled, named])
def sample(request):
    def sample(draw, dtype, shape=(COUNT,)):
        result = request.param(draw)
        assert (result.dtype, result.shape) == (dtype, shape)
        return to_reference(result)

    return sample


@pytest.mark.parametrize("dtype", FLOATS)
def test_uniform(sample, dtype):
    x = sample(lambda n, g: plait.random.uniform(n, -1, 1, dtype=dtype, generator=g), dtype)
    assert x.min() >= -1 and x.max() < 1
    assert stats.kstest(x, stats.uniform(-1, 2).cdf).pvalue > LEAST_P


@pytest.mark.parametrize("dtype", FLOATS)
def test_normal(sample, dtype):
    x = sample(lambda n, g: plait.random.normal(n, 1, 3, dtype=dtype, generator=g), dtype)
    assert stats.kstest(x, stats.norm(1, 3).cdf).pvalue > LEAST_P
    for lag in (1, 2, 4, 16):
        assert stats.pearsonr(x[lag:], x[:-lag]).pvalue > LEAST_P


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers(sample, dtype):
    x = sample(lambda n, g: plait.random.integers(n, 3, 100, dtype=dtype, generator=g), dtype)
    assert (x.min(), x.max()) == (3, 99)
    assert stats.chisquare(np.bincount(x.astype(int))[3:]).pvalue > LEAST_P


def test_bernoulli(sample):
    p = np.array([0, 0.3, 1], np.float32)
    x = sample(lambda n, g: plait.random.bernoulli(p, (n, 3), generator=g), "bool", (COUNT, 3))
    never, sometimes, always = x.sum(0)
    assert (never, always) == (0, COUNT)
    assert stats.binomtest(sometimes, COUNT, 0.3).pvalue > LEAST_P


def test_multinomial(sample):
    p = np.array([[0, 1, 2, 5], [4, 4, 0, 1]], np.float32)[:, ::-1]
    x = sample(lambda n, g: plait.random.multinomial(p, n, generator=g), "int64", (2, COUNT))
    for weights, drawn in zip(p.astype(float), x, strict=True):
        counts = np.bincount(drawn, minlength=4)
        assert not counts[weights == 0].any()
        expected = weights[weights > 0] / weights.sum() * COUNT
        assert stats.chisquare(counts[weights > 0], expected).pvalue > LEAST_P


def test_fill():
    x = plait.random.fill((50, 40), lambda g: g.random(), generator=plait.random.Generator(1))
    assert (x.dtype, x.shape) == ("float32", (50, 40))
    assert stats.kstest(x.numpy().ravel(), stats.uniform.cdf).pvalue > LEAST_P


@pytest.mark.parametrize("shape", [(), (0,), (3, 0)])
def test_no_axes_and_no_elements(shape):
    assert plait.random.uniform(shape).shape == shape
    assert plait.random.normal(shape).shape == shape
    assert plait.random.integers(shape, 0, 5).shape == shape
    assert plait.random.bernoulli(0.5, shape).shape == shape
    assert plait.random.fill(shape, lambda g: g.random()).shape == shape
