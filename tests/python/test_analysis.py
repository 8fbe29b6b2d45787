"""Looking into a model, from Python and with `plait inspect`, `bench` and `verify`."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx.helper import make_node as node
from onnx_models import model, normal, value

import plait

X, WEIGHT = normal(5, 3), normal(3, 4)
NAME = 'a "name"\x1b\n'


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for path, middle in [("model.onnx", "Relu"), ("other.onnx", "Mystery")]:
        nodes = [
            node("MatMul", ["x", "w"], ["product"]),
            node(middle, ["product"], [NAME], name="middle"),
            node("Exp", [NAME], ["y"]),
        ]
        onnx.save(model(nodes, [value("x", ["n", 3])], ["y", "product"], w=WEIGHT), path)
    np.save("x.npy", X)


def command(*arguments, status=0):
    program = Path(os.environ["PLAIT_BUILD_DIR"]) / "cli/plait"
    result = subprocess.run([program, *arguments], capture_output=True, text=True, check=False)
    assert result.returncode == status, result.stderr
    assert "\x1b" not in result.stdout + result.stderr
    return json.loads(result.stdout) if "--json" in arguments else result.stdout + result.stderr


def test_a_summary_names_what_is_unsupported():
    summary = plait.summarize_model("other.onnx")
    assert summary.ops == {"MatMul": 1, "Mystery": 1, "Exp": 1}
    assert (summary.unsupported, summary.weight_count) == (["Mystery"], 12)
    report = command("inspect", "other.onnx", "--json")
    assert (report["unsupported"], report["plan"], report["weight_bytes"]) == (
        ["Mystery"],
        None,
        48,
    )
    assert report["inputs"][0]["shape"] == ["n", 3]
    assert "unsupported: Mystery" in command("inspect", "other.onnx")


def test_a_fusion_that_did_not_fire_has_its_reason():
    loaded = plait.load_model("model.onnx")
    (missed,) = plait.missed_fusions(loaded)
    assert "product" in missed.producer
    assert missed.reason in command("inspect", "model.onnx")
    assert plait.missed_fusions(loaded.cut(outputs="y")) == []
    assert command("inspect", "model.onnx", "--size", "n=7", "--json")["plan"] == loaded.explain(
        n=7
    )


def test_bench_times_runs_and_layers():
    kernels = plait.profile(plait.load_model("model.onnx"), {"x": X}).kernels
    report = command("bench", "model.onnx", "x.npy", "--runs=9", "--trace=trace.json", "--json")
    assert report["runs"] == 9
    times = [report["ms"][key] for key in ("min", "p50", "p90", "p99", "max")]
    assert times == sorted(times)
    assert {layer["value"] for layer in report["layers"]} == {run.value for run in kernels}
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    assert [event["name"] for event in events] == [run.op for run in kernels]
    assert "[7, 3]" in command("bench", "model.onnx", "--size", "n=7", "--runs=1")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [("--size=m=1", '"m"'), ("--size=n=x", "batch=4"), ("--trace=model.onnx", "overwrite")],
)
def test_bench_refuses(arguments, words):
    assert words in command("bench", "model.onnx", arguments, status=1)


def test_verify_against_given_values_names_the_earliest():
    active = np.maximum(X @ WEIGHT, 0)
    np.savez("right.npz", y=np.exp(active), product=X @ WEIGHT)
    assert command("verify", "model.onnx", "x.npy", "--expected=right.npz", "--json")["passed"]
    np.savez("wrong.npz", y=active, **{NAME: active + 1}, product=X @ WEIGHT)
    arguments = "verify", "model.onnx", "x.npy", "--expected=wrong.npz"
    assert command(*arguments, "--json", status=1)["first"]["value"] == NAME
    assert 'Relu node "middle"' in command(*arguments, status=1)


def test_verify_finds_the_layer_at_which_two_runs_part():
    assert "all within" in command("verify", "model.onnx")
    calls = iter(range(1000))
    try:
        plait.register_op("", "Mystery", lambda x: x + next(calls))
        verdict = plait.verify(plait.load_model("other.onnx"), {"x": X})
    finally:
        plait.register_op("", "Mystery", None)
    assert (verdict.first.value, verdict.first.layer) == (NAME, 'Mystery node "middle"')
