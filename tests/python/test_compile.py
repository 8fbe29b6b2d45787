"""Recording, named sizes, control flow and running models."""

import itertools
import multiprocessing
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import plait
from plait import Spec, nn


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, dtype=np.float32)


def check(result, expected):
    np.testing.assert_allclose(np.asarray(result), expected, rtol=1e-5, atol=1e-5, strict=True)


@pytest.fixture(params=[True, False], ids=["optimized", "op_by_op"])
def compile_(request):
    return lambda *args, **options: plait.compile(*args, optimize=request.param, **options)


def test_names_and_specs(compile_):
    model = compile_(
        lambda x, y: (x + y, plait.concat([x, y])),
        Spec("float32", ("batch", 3), name="x"),
        Spec("float32", (1, 3), name="y"),
        outputs=["sum", "joined"],
    )
    assert [(s.name, s.shape) for s in model.outputs] == [
        ("sum", ("batch", 3)),
        ("joined", ("batch + 1", 3)),
    ]
    x, y = normal(4, 3), normal(1, 3)
    results = model.run({"y": y, "x": x})
    check(results["sum"], x + y)
    check(results["joined"], np.concatenate([x, y]))
    check(model(x, y=y)[0], x + y)


def test_no_inputs_and_no_outputs(compile_):
    check(compile_(lambda: plait.arange(3))(), np.arange(3))
    assert compile_(lambda x: None, Spec("float32", (2,)))(normal(2)) == ()


@pytest.mark.parametrize(
    "function",
    [
        lambda xp, x: xp.arange(x.shape[0]),
        lambda xp, x: x[1:-1, ::-2],
        lambda xp, x: x[-2:, : x.shape[0] // 2],
        lambda xp, x: x.reshape(-1, 2) * 2,
        lambda xp, x: x.T.reshape(x.shape[0] * 3, 2),
        lambda xp, x: xp.sum(x, axis=0) / x.shape[0],
        lambda xp, x: xp.concat([x, x[:1], x]),
        lambda xp, x: xp.tile(x, (x.shape[0] % 3, 1)),
        lambda xp, x: xp.triu(x @ x.T),
        lambda xp, x: xp.ones((x.shape[0] + 1, 2), dtype=xp.int32),
    ],
)
def test_a_named_size_follows_each_call(compile_, function):
    model = compile_(lambda x: function(plait, x), Spec("float32", ("n", 6)))
    for rows in (5, 1, 2, 70, 5):
        x = normal(rows, 6)
        check(model(x), function(np, x))


def test_named_sizes_broadcast_when_one_turns_out_to_be_1(compile_):
    model = compile_(lambda a, b: (a + b) * a, Spec("float32", ("n",)), Spec("float32", ("m",)))
    for n, m in [(4, 4), (4, 1), (1, 4), (0, 1)]:
        a, b = normal(n), normal(m, seed=1)
        check(model(a, b), (a + b) * a)
    with pytest.raises(ValueError, match=r"add: .*broadcast.*\[3\] and \[4\].*n = 3, m = 4"):
        model(normal(3), normal(4))


@pytest.mark.parametrize(
    "read", [lambda x: int(x.shape[0]), lambda x: x.shape[0] == 2, lambda x: float(x[0]), len]
)
def test_reading_what_is_not_known_yet_is_an_error(read):
    with pytest.raises(plait.Error, match="record"):
        plait.compile(lambda x: x * read(x), Spec("float32", ("n",)))


def test_sizes_that_depend_on_data(compile_):
    model = compile_(
        lambda x, count: plait.exp(x[:count]) + plait.arange(x[:count].shape[0]),
        Spec("float32", (9,)),
        Spec("int64", ()),
    )
    x = normal(9)
    for count in (3, 0, -2, 20):
        expected = np.exp(x[:count]) + np.arange(len(x[:count]), dtype=np.float32)
        check(model(x, np.int64(count)), expected)


def test_captured_tensors_are_snapshots(compile_):
    weight = np.ones(3, np.float32)

    def function(x):
        first = x * weight
        weight[:] = 2
        return first + x * weight

    model = compile_(function, Spec("float32", (3,)))
    weight[:] = 100
    check(model(normal(3)), normal(3) * 3)


def test_a_write_while_recording_is_refused():
    def function(x):
        x[0] = 1
        return x

    with pytest.raises(plait.Error, match="in place"):
        plait.compile(function, Spec("float32", (3,)))


def test_a_recorded_tensor_cannot_leave_its_function():
    kept = []
    plait.compile(kept.append, Spec("float32", (3,)))
    with pytest.raises(plait.Error, match="recorded"):
        kept[0] + 1
    with pytest.raises(plait.Error, match="outside the function"):
        plait.compile(lambda x: x + kept[0], Spec("float32", (3,)))


def branching(x, y):
    def positive(x):
        return plait.cond(y[0] > 0, lambda: (x * y, x[1:]), lambda: (x + 1, x))

    scaled, part = plait.cond(plait.sum(x) > 0, positive, lambda x: (-x, x[:1]), x)
    return scaled, plait.concat([part, y]) * 2


@pytest.mark.parametrize("inlined", [False, True])
def test_cond_nests_captures_and_may_change_sizes(compile_, inlined):
    model = compile_(branching, Spec("float32", ("n",)), Spec("float32", ("n",)))
    if inlined:
        model = compile_(model, Spec("float32", ("m",)), Spec("float32", ("m",)))
    assert model.explain().count("cond(") == 2
    for size in (3, 6):
        ramp = np.arange(1, size + 1, dtype=np.float32)
        for x, y, scaled, part in [
            (ramp, ramp, ramp * ramp, ramp[1:]),
            (ramp, -ramp, ramp + 1, ramp),
            (-ramp, ramp, ramp, -ramp[:1]),
        ]:
            for results in (model(x, y), branching(plait.asarray(x), plait.asarray(y))):
                check(results[0], scaled)
                check(results[1], np.concatenate([part, y]) * 2)


def test_only_the_branch_that_runs_is_checked(compile_):
    model = compile_(
        lambda x, pairs: plait.cond(pairs, lambda: x.reshape(-1, 2).sum(1), lambda: x),
        Spec("float32", ("n",)),
        Spec("bool", ()),
    )
    check(model(normal(3), False), normal(3))
    with pytest.raises(ValueError, match="reshape"):
        model(normal(3), True)


def test_branches_must_agree():
    with pytest.raises(TypeError, match="one type and rank"):
        plait.compile(lambda x: plait.cond(x > 0, lambda: x, lambda: x > 1), Spec("float32", ()))


def test_a_model_is_inlined_with_its_checks(compile_):
    weight = normal(4, 6)
    inner = plait.compile(lambda x: nn.linear(x.reshape(-1, 6), weight), Spec("float32", ("n",)))
    outer = compile_(lambda x: nn.relu(inner(x[2:])), Spec("float32", ("n",)))
    x = normal(14)
    check(outer(x), np.maximum(x[2:].reshape(2, 6) @ weight.T, 0))
    with pytest.raises(ValueError, match="reshape"):
        outer(normal(13))
    with pytest.raises(TypeError, match="must be float32, but is int32"):
        compile_(inner, Spec("int32", (6,)))


def test_results_belong_to_the_caller(compile_):
    constant = normal(3, seed=1)

    def function(x):
        doubled = x * 2
        return x, doubled, doubled, doubled[1:], constant

    model = compile_(function, Spec("float32", (3,)))
    x = normal(3)
    first = [np.asarray(result) for result in model(x)]
    for i, result in enumerate(first):
        assert not any(np.shares_memory(result, other) for other in [x, *first[:i]])
    first[4][:] = 0
    check(model(x + 1)[4], constant)
    check(first[1], x * 2)


@pytest.mark.parametrize("target", ["apart", "the input", "strided"])
def test_out(compile_, target):
    model = compile_(lambda x: x.T + x, Spec("float32", (90, 90)))
    x = normal(90, 90)
    expected = x.T + x
    out = {"apart": normal(90, 90), "the input": x, "strided": normal(90, 180)[:, ::2]}[target]
    model.run({"input": x}, out={"output": out})
    check(out, expected)


def test_wrong_out_is_refused_untouched():
    model = plait.compile(lambda x: x + 1, Spec("float32", (3,)))
    out = np.zeros(4, np.float32)
    with pytest.raises(ValueError, match=r"must be float32\[3\], but is float32\[4\]"):
        model.run({"input": normal(3)}, out={"output": out})
    assert not out.any()
    with pytest.raises(TypeError, match="for out"):
        model.run({"input": normal(3)}, out={"output": [0.0, 0.0, 0.0]})


def test_strided_inputs_get_their_own_plans(compile_):
    model = compile_(lambda x: nn.softmax(x @ x, 0), Spec("float32", (20, 20)))
    base = normal(40, 40)
    for x in (
        base[:20, :20],
        base[::2, ::-2],
        base[:20, :20].T,
        np.broadcast_to(base[0, 0], (20, 20)),
    ):
        weights = np.exp(x @ x - (x @ x).max(0))
        check(model(x), weights / weights.sum(0))


def test_names_stay_text():
    name = 'x"\n{0}%s'
    model = plait.compile(lambda x: x + 1, Spec("float32", (2,), name=name), outputs=[name])
    check(model.run({name: normal(2)})[name], normal(2) + 1)
    assert r'"x\"\n{0}%s"' in model.explain()


def network(x):
    y = nn.conv2d(x, normal(24, 8, 3, 3), padding=1)
    return nn.softmax(plait.mean(y, (2, 3)) @ normal(24, 50)), plait.sum(y)


def test_results_do_not_depend_on_threads():
    x = normal(2, 8, 70, 70)
    spec = Spec("float32", x.shape)
    expected = [np.asarray(y).tobytes() for y in plait.compile(network, spec, threads=1)(x)]
    plait.set_threads(5)
    try:
        model = plait.compile(network, spec)
        with ThreadPoolExecutor(6) as pool:
            for results in pool.map(model, [x] * 40):
                assert [np.asarray(y).tobytes() for y in results] == expected
    finally:
        plait.set_threads(0)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_run():
    x = normal(2, 8, 70, 70)
    model = plait.compile(network, Spec("float32", x.shape))
    expected = model(x)[1].item()
    child = os.fork()
    if child == 0:
        os._exit(0 if model(x)[1].item() == expected else 1)
    assert os.waitpid(child, 0)[1] == 0


def test_a_long_chain_of_slices(compile_):
    def function(x):
        for _ in range(300):
            x = x[1:]
        return x

    model = compile_(function, Spec("float32", ("n",)))
    assert model.outputs[0].shape == ("max(n - 300, 0)",)
    for x in (normal(305), normal(7)):
        check(model(x), x[300:])


def test_many_layers_that_crop_their_residual(compile_):
    weight = normal(2, 2, 2) / 50

    def function(x):
        for _ in range(300):
            y = plait.tanh(nn.conv1d(x, weight))
            x = y + x[:, :, -y.shape[2] :]
        return x

    model = compile_(function, Spec("float32", (1, 2, "n")))
    outer = compile_(lambda x: model(x[:, :, 1:]), Spec("float32", (1, 2, "m")))
    x = normal(1, 2, 310)
    expected = np.asarray(function(plait.asarray(x)))
    np.testing.assert_allclose(model(x), expected, atol=1e-4 * abs(expected).max())
    np.testing.assert_allclose(outer(x), expected[:, :, 1:], atol=1e-4 * abs(expected).max())
    with pytest.raises(ValueError, match="at least as large as the window"):
        model(normal(1, 2, 200))


@pytest.mark.parametrize("mode", ["linear", "bilinear", "bicubic"])
def test_a_resize_to_the_same_size_keeps_nan_in_place(compile_, mode):
    shape = (1, 1, 5) if mode == "linear" else (1, 1, 1, 5)
    x = np.float32([0, np.nan, 2, np.inf, 4]).reshape(shape)
    model = compile_(
        lambda x: nn.interpolate(x, shape[2:], mode=mode), Spec("float32", (*shape[:-1], "n"))
    )
    check(model(x), x)


def test_a_resize_keeps_nan_out_of_other_rows(compile_):
    model = compile_(
        lambda x: nn.interpolate(x, (2, 4), mode="bilinear"), Spec("float32", (1, 1, "h", "w"))
    )
    result = model(np.float32([[[[0, 4], [np.nan, np.nan]]]]))
    check(result, np.float32([[[[0, 1, 3, 4], [np.nan] * 4]]]))


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (2, 0), (2, 3), (0, 5000)])
def test_a_constant_pad_fills_an_empty_axis(compile_, shape):
    def function(x):
        y = nn.pad(x + 1, (1, 2, 0, 4 - x.shape[0]), value=7)
        return y, plait.sum(nn.pad(nn.pad(x, (1, 1), value=2), (1, 0), "replicate"), 0)

    x = normal(*shape)
    padded, sums = compile_(function, Spec("float32", ("m", "n")))(x)
    check(padded, np.pad(x + 1, [(0, 4 - len(x)), (1, 2)], constant_values=7))
    check(sums, np.pad(x, [(0, 0), (2, 1)], constant_values=2).sum(0))


@pytest.mark.parametrize("mode", ["replicate", "reflect", "circular"])
def test_other_pads_need_elements_only_to_extend_an_axis(compile_, mode):
    model = compile_(
        lambda x, y: nn.pad(x, (0, y.shape[0]), mode),
        Spec("float32", ("n",)),
        Spec("float32", ("m",)),
    )
    assert model(normal(0), normal(0)).shape == (0,)
    with pytest.raises(ValueError, match="no empty axis"):
        model(normal(0), normal(1))


def test_prepare_checks_its_sizes():
    model = plait.compile(lambda x: x.reshape(-1, 2), Spec("float32", ("n",)))
    model.prepare(n=4)
    assert "arena" in model.explain(n=4)
    assert "arena" not in model.explain()
    with pytest.raises(ValueError, match="reshape"):
        model.prepare(n=3)
    with pytest.raises(ValueError, match='no size named "m"'):
        model.prepare(m=4)


def test_a_child_forked_during_a_run_can_run():
    model = plait.compile(
        lambda x: plait.nn.softmax(x @ np.ones((8, 8), "f4")), Spec("float32", ("n", 8))
    )
    done = threading.Event()

    def plan_new_sizes():
        for rows in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
            model(np.ones((rows % 200, 8), "f4"))

    with ThreadPoolExecutor(1) as pool:
        pool.submit(plan_new_sizes)
        children = [
            multiprocessing.get_context("fork").Process(
                target=model, args=(np.ones((3, 8), "f4"),), daemon=True
            )
            for _ in range(8)
        ]
        for child in children:
            child.start()
            child.join(60)
        done.set()
    assert [child.exitcode for child in children] == [0] * 8


def test_int32_made_from_a_size_wraps_around(compile_):
    model = compile_(
        lambda x: plait.asarray(x.shape[0], "int32") * 1103515245 % 7, Spec("float32", ("n",))
    )
    assert model(np.zeros(5, "f4")).item() == (np.array([5], "i4") * 1103515245 % 7).item()
