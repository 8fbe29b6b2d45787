import multiprocessing

import numpy as np
import pytest
import scipy.stats

import plait
from plait import random

COUNT = 200_000


def seeded(seed=1):
    return {"generator": random.Generator(seed)}


def draw_all(generator):
    return [
        random.uniform(COUNT, generator=generator),
        random.normal((COUNT // 2, 2), dtype="float64", generator=generator),
        random.integers(COUNT, -5, 2**62, generator=generator),
        random.bernoulli(0.3, COUNT, generator=generator),
        random.multinomial([1.0, 2.0, 3.0], COUNT, generator=generator),
    ]


def test_a_seed_gives_the_same_numbers_on_any_threads_and_compiled():
    expected = draw_all(random.Generator(7))
    for threads in (1, 3):
        plait.set_threads(threads)
        results = [
            draw_all(random.Generator(7)),
            plait.compile(lambda: draw_all(random.Generator(7)))(),
        ]
        plait.set_threads(0)
        for result in results:
            assert all(
                plait.compare(a, b).count == 0 for a, b in zip(result, expected, strict=True)
            )
    assert plait.compare(draw_all(random.Generator(8))[0], expected[0]).count > COUNT - 10


def noisy_model():
    inner = plait.compile(lambda: random.uniform(4))

    def outer(x):
        _, rows = plait.scan(lambda carry, _: (carry, random.normal(())), None, length=4)
        return {"plain": random.uniform(x.shape) + x, "inlined": inner(), "looped": rows}

    return plait.compile(outer, plait.Spec("float32", ("n",), name="x"))


def flat(run):
    return [value for result in run({"x": np.zeros(4, "f4")}).values() for value in result.tolist()]


def test_each_run_of_a_model_is_fresh():
    model = noisy_model()
    assert len(set(flat(model.run) + flat(model.run) + flat(model.runner().run))) == 36


def test_a_seeded_runner_repeats():
    model = noisy_model()
    runner, twin = model.runner(seed=3), model.runner(seed=3)
    first, second = flat(runner.run), flat(runner.run)
    assert first != second
    assert [flat(twin.run), flat(twin.run)] == [first, second]
    assert flat(model.runner(seed=4).run) != first
    runner.reset()
    assert flat(runner.run) == first


def draw_in_child(pipe):
    pipe.send(random.uniform(4).tolist())


def test_a_forked_child_gets_its_own_numbers():
    random.uniform(1)
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    context.Process(target=draw_in_child, args=(theirs,)).start()
    assert ours.recv() != random.uniform(4).tolist()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_continuous_distributions(dtype):
    uniform = np.asarray(random.uniform(COUNT, -2, 6, dtype=dtype, **seeded()))
    normal = np.asarray(random.normal(COUNT, 3, 2, dtype=dtype, **seeded()))
    assert uniform.dtype == normal.dtype == dtype
    assert scipy.stats.kstest(uniform, "uniform", (-2, 8)).pvalue > 1e-3
    assert scipy.stats.kstest(normal, "norm", (3, 2)).pvalue > 1e-3
    assert abs(np.corrcoef(normal[1:], normal[:-1])[0, 1]) < 0.01


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_the_high_bound_is_left_out(dtype):
    high = plait.nextafter(plait.asarray(1, dtype), 2)
    assert plait.all(random.uniform(1000, 1, high, dtype=dtype) == 1)


@pytest.mark.parametrize(
    ("low", "high", "dtype"),
    [(-128, 128, "int8"), (0, 3, "int64"), (-(2**63), 2**63, "int64"), (0, 3 * 2**62, "uint64")],
)
def test_integers_are_even(low, high, dtype):
    if high - low == 2**64:
        high -= 1
    values = random.integers(COUNT, low, high, dtype=dtype, **seeded()).tolist()
    assert low <= min(values) and max(values) < high
    bins = min(high - low, 64)
    for counts in (
        np.bincount([(v - low) * bins // (high - low) for v in values]),
        np.bincount([v % min(bins, 48 if high > 999 else bins) for v in values]),
    ):
        assert scipy.stats.chisquare(counts).pvalue > 1e-3


def test_choices_follow_their_weights():
    truths = np.asarray(random.bernoulli([0.0, 0.25, 1.0], (COUNT, 3), **seeded()))
    assert truths.mean(0) == pytest.approx([0, 0.25, 1], abs=0.005)
    weights = np.array([[0, 1, 0, 3], [2, 2, 4, 0]])
    for row, own in zip(
        np.asarray(random.multinomial(weights, COUNT, **seeded())), weights, strict=True
    ):
        shares = np.bincount(row, minlength=4) / COUNT
        assert shares == pytest.approx(own / own.sum(), abs=0.005)
        assert not shares[own == 0].any()


def test_fill_hands_over_the_generator():
    first, second = (random.fill((2, 3), lambda g: g.random(), **seeded()) for _ in range(2))
    assert first.tolist() == second.tolist()
    assert plait.unique_values(first).size == 6


@pytest.mark.parametrize(
    "call",
    [
        lambda: random.integers(3, 5, 5),
        lambda: random.integers(3, 0, 300, dtype="uint8"),
        lambda: random.uniform(3, dtype="int32"),
        lambda: random.normal((2, 3), [0.0, 1.0]),
        lambda: random.multinomial([0.0, 0.0], 1),
        lambda: random.multinomial([-1.0, 2.0], 1),
        lambda: random.multinomial([np.nan, 2.0], 1),
        lambda: plait.compile(lambda p: random.multinomial(p, 1), plait.Spec("float32", (1,)))(
            [0.0]
        ),
    ],
)
def test_wrong_parameters(call):
    with pytest.raises(plait.Error):
        call()
