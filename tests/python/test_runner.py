"""Carried state, runs in steps, and cancellation."""

import threading

import numpy as np
import pytest
from onnx_models import assert_close, normal, refused

import plait
from plait import Spec


def accumulator():
    specs = Spec("float32", ["n"], "x"), Spec("float32", ["n"], "total")
    return plait.compile(lambda x, total: {"y": total * 2, "next": total + x}, *specs)


def test_state_starts_as_zeros_and_is_not_returned():
    runner = accumulator().runner(state={"total": "next"})
    for _ in range(2):
        for step in range(3):
            outputs = runner.run({"x": normal(4)})
            assert list(outputs) == ["y"]
            assert_close(outputs["y"], normal(4) * 2 * step)
        runner.reset()


def test_a_failed_run_leaves_the_state():
    initial = normal(4)
    runner = accumulator().runner(state={"total": "next"}, initial={"total": initial})
    initial[:] = 0
    refused(ValueError, "total", runner.run, {"x": normal(5)})
    refused(ValueError, "is carried", runner.run, {"x": normal(4), "total": normal(4)})
    assert_close(runner.run({"x": normal(4)})["y"], normal(4) * 2)


def test_wrong_names_are_errors():
    refused(ValueError, "nxt", lambda: accumulator().runner(state={"total": "nxt"}))
    refused(ValueError, "not a carried", lambda: accumulator().runner(initial={"x": normal(1)}))


@pytest.mark.parametrize("optimize", [True, False])
def test_a_cache_grows(optimize):
    def attend(x, past):
        keys = plait.concat([past, x], axis=2)
        return {"y": plait.nn.softmax(x @ keys.mT, -1) @ keys, "keys": keys, "old": past}

    specs = [Spec("float32", ["b", 3, steps, 8], name) for steps, name in ["nx", ("p", "past")]]
    model = plait.compile(attend, *specs, optimize=optimize)
    runner = model.runner(state={"past": "keys"})
    past, kept = np.zeros((2, 3, 0, 8), np.float32), []
    for step, length in enumerate([5, 1, 0, 30, *[1] * 40]):
        x = normal(2, 3, length, 8) + step / 40
        expected = model.run({"x": x, "past": past})
        outputs = runner.run({"x": x})
        assert_close(outputs["y"], np.asarray(expected["y"]))
        kept.append((outputs["old"], past))
        past = np.asarray(expected["keys"])
    for result, expected in kept:
        assert_close(result, expected)


def layers(x):
    y = plait.nn.relu(plait.nn.conv2d(x, plait.asarray(normal(32, 8, 3, 3)), padding=1))
    y = plait.reshape(y, (-1, 256)) @ plait.asarray(normal(256, 300))
    y = plait.while_loop(lambda y: plait.max(y) > 1, lambda y: y / 3, y)
    return plait.sort(plait.nn.softmax(y, -1))


def test_steps_give_what_a_plain_run_does():
    model = plait.compile(layers, Spec("float32", [1, 8, "side", 64], "x"))
    runner, x = model.runner(), normal(1, 8, 96, 64)
    (expected,) = model.run({"x": x}).values()
    refused(ValueError, "no run", runner.step, 1)
    runner.start({"x": x})
    x[:] = 0
    steps = 1
    while runner.step(0):
        refused(ValueError, "no outputs", lambda: runner.outputs)
        steps += 1
    assert steps > 10
    assert not runner.step(0)
    np.testing.assert_array_equal(*runner.outputs.values(), expected)


def test_another_thread_cancels_a_run_that_would_never_end():
    def forever(x):
        return plait.while_loop(lambda y: plait.all(y > 0), abs, x)

    runner = plait.compile(forever, Spec("float32", [3], "x")).runner()
    runner.start({"x": np.ones(3, np.float32)})
    threading.Timer(0.01, runner.cancel).start()
    with pytest.raises(plait.CancelledError):
        runner.step(np.inf)
    assert [y.tolist() for y in runner.run({"x": np.zeros(3, np.float32)}).values()] == [[0] * 3]
