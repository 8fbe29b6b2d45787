"""A first run packs weights where they lie. Nothing that reads them, then or later, may notice."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from onnx.helper import make_node as node
from onnx_models import assert_close, check, graph, load, model, normal, oracle, value

import plait

WIDTH = 192  # whole panels on every instruction set
X, WEIGHT = normal(7, WIDTH), normal(WIDTH, WIDTH) / WIDTH
Y = np.maximum(X @ WEIGHT, 0)


def layer(*more, outputs=("y",), **constants):
    nodes = [node("MatMul", ["x", "w"], ["h"]), node("Relu", ["h"], ["y"]), *more]
    return model(nodes, [value("x", ["rows", WIDTH])], outputs, w=WEIGHT, **constants)


def saved(loaded, folder):
    loaded.save(folder / "saved.onnx")
    return oracle(onnx.load(folder / "saved.onnx"), {"x": X})[0]


def verified(loaded, _):
    assert plait.verify(loaded, {"x": X}).first is None
    return loaded(X)


USES = {
    "save": saved,
    "inline": lambda loaded, _: plait.compile(lambda x: loaded(x), loaded.inputs[0])(X),
    "cut": lambda loaded, _: np.maximum(loaded.cut(outputs=["h"])(X), 0),
    "fix": lambda loaded, _: loaded.fix(rows=len(X))(X),
    "verify": verified,
}


@pytest.mark.parametrize("optimize", [True, False])
@pytest.mark.parametrize("runs_first", [True, False])
@pytest.mark.parametrize("use", USES)
def test_other_uses_of_a_model(tmp_path, use, runs_first, optimize):
    loaded = load(layer(), optimize=optimize)
    if runs_first:
        assert_close(loaded(X), Y)
    assert_close(USES[use](loaded, tmp_path), Y)
    assert_close(loaded(X), Y)
    assert_close(loaded(X[:2]), Y[:2])
    assert_close(USES[use](loaded, tmp_path), Y)


@pytest.mark.parametrize("use", ["save", "inline", "verify"])
def test_other_uses_of_a_compiled_function(tmp_path, use):
    weight = plait.asarray(WEIGHT.copy())
    compiled = plait.compile(
        lambda x: plait.maximum(x @ weight, 0), plait.Spec("float32", X.shape, "x")
    )
    assert_close(compiled(X), Y)
    assert_close(USES[use](compiled, tmp_path), Y)
    assert_close(weight, WEIGHT)


def test_a_model_made_from_another_leaves_it_whole(tmp_path):
    whole = load(layer())
    assert_close(whole.fix(rows=len(X))(X), Y)
    assert_close(saved(whole, tmp_path), Y)
    alone = load(layer()).fix(rows=len(X))
    assert_close(alone(X), Y)
    assert_close(alone.cut(outputs=["h"])(X), X @ WEIGHT)


def test_a_weight_that_a_custom_op_kept_does_not_change():
    kept = []
    proto = layer(node("Keep", ["y", "w"], ["z"], domain="own"), outputs=["z"])
    try:
        plait.register_op("own", "Keep", lambda y, weight: kept.append(weight) or y)
        loaded = load(proto)
    finally:
        plait.register_op("own", "Keep", None)
    assert_close(loaded(X), Y)
    assert_close(kept[0], WEIGHT)


BRANCH = graph([node("MatMul", ["y", "w"], ["out"])], outputs=["out"])
OTHER_READERS = {
    "the same product": [node("MatMul", ["y", "w"], ["z"])],
    "transposed": [node("Gemm", ["y", "w"], ["z"], transB=1)],
    "on the left": [node("Gemm", ["w", "y"], ["z"], transB=1)],
    "a slice": [
        node("Slice", ["w", "one", "end", "one"], ["s"]),
        node("MatMul", ["y", "s"], ["z"]),
    ],
    "a table": [node("ArgMax", ["x"], ["at"]), node("Gather", ["w", "at"], ["z"])],
    "an output": [node("Identity", ["w"], ["z"])],
    "a branch": [
        node("ReduceMax", ["x"], ["most"], keepdims=0),
        node("Cast", ["most"], ["flag"], to=onnx.TensorProto.BOOL),
        node("If", ["flag"], ["z"], then_branch=BRANCH, else_branch=BRANCH),
    ],
}


@pytest.mark.parametrize("reader", OTHER_READERS)
def test_a_weight_with_two_readers(reader):
    proto = layer(*OTHER_READERS[reader], outputs=["y", "z"], one=[1], end=[WIDTH])
    check(proto, {"x": X}, {"x": X[:1]}, {"x": X})


@pytest.mark.parametrize("sides", [(1, 24, 2), (24, 1, 23)])
def test_new_sizes_that_need_another_packing(sides):
    """Winograd's method, which only large images take, orders the taps in its own way."""
    nodes = [node("Conv", ["x", "w"], ["y"], pads=[1] * 4)]
    proto = model(nodes, [value("x", [1, 32, "side", "side"])], w=normal(WIDTH, 32, 3, 3) / 288)
    check(proto, *({"x": normal(1, 32, side, side)} for side in sides))


def test_threads_that_run_and_inline_at_once():
    with ThreadPoolExecutor(4) as pool:
        for _ in range(20):
            loaded = load(layer())
            runs = [pool.submit(loaded, X) for _ in range(3)]
            for run in [*runs, pool.submit(USES["inline"], loaded, None)]:
                assert_close(run.result(), Y)


GROWTH = """
import resource, sys, plait
model, x = plait.load_model(sys.argv[1]), plait.ones([8, 768], dtype="float32")
resident = lambda: int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize()
before = resident()
model(x)
print(resident() - before)
"""


def test_a_first_run_makes_no_second_copy(tmp_path):
    weights = {f"w{i}": normal(768, 768) for i in range(24)}
    nodes = [node("MatMul", ["x", name], [f"y{name}"]) for name in weights]
    path = tmp_path / "wide.onnx"
    onnx.save(model(nodes, [value("x", [8, 768])], [n.output[0] for n in nodes], **weights), path)
    growth = int(subprocess.check_output([sys.executable, "-c", GROWTH, path]))
    assert growth < path.stat().st_size / 2
