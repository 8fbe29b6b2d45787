"""Tensors and models on a device, as a user meets them."""

import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from checks import assert_same, compiled, normal
from onnx import helper

import plait
from plait import Spec


def test_the_list_of_devices():
    assert plait.devices()[0] == "cpu"
    assert plait.__array_namespace_info__().devices() == tuple(plait.devices())
    assert all(plait.device_description(name) for name in plait.devices())


@pytest.mark.parametrize("name", ["gpu", "cuda:", "cuda:-1", "cuda:999", "cpu:0", "CUDA", ""])
def test_a_name_that_is_no_device(name):
    with pytest.raises(ValueError, match="expected a device such as"):
        plait.zeros(3, device=name)


@pytest.mark.parametrize("name", ["cuda:200", "opencl:200"])
def test_a_missing_device_says_so_and_the_cpu_goes_on(name):
    for use in (lambda: plait.ones(3, device=name), lambda: compiled(abs, [normal(1)], name)):
        with pytest.raises(plait.UnsupportedError, match=f"the device '{name}' cannot be used"):
            use()
    assert plait.ones(3).sum() == 3


def test_opencl_with_no_vendor(tmp_path):
    program = "import plait; assert 'opencl' not in plait.devices(); plait.ones(3, device='opencl')"
    environment = os.environ | {"OCL_ICD_VENDORS": str(tmp_path), "OCL_ICD_FILENAMES": ""}
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True)
    assert b"the device 'opencl' cannot be used" in done.stderr


def test_memory_that_runs_out(device):
    one = plait.ones((), device=device)
    with pytest.raises(MemoryError, match=f"{device} is out of memory"):
        plait.empty_like(plait.broadcast_to(one, (1 << 20, 1 << 20)))
    assert (one + 1).item() == 2


def test_there_and_back(device):
    x = normal(5, 7, 3)
    for view in (x, x.mT[::-2], plait.broadcast_to(x[0, 0], (4, 3)), x[:0], x[1, 2, 0]):
        there = plait.to_device(view, device)
        assert (there.device, there.read_only, there.is_contiguous()) == (device, False, True)
        assert_same(there, view, tolerance=1e-30)
    assert_same(x.to_device(device)[::-1, 2], x[::-1, 2], tolerance=1e-30)
    large = plait.arange(3_000_000)
    assert_same(large.to_device(device), large)


def test_reading_elements(device):
    x = plait.asarray([[1, 2], [3, 4]], device=device)
    assert (x[1, 0].item(), x.tolist(), str(x[0])) == (3, [[1, 2], [3, 4]], "[1 2]")
    assert repr(x[0]) == f"Tensor([1 2], dtype=int64, device='{device}')"
    again = pickle.loads(pickle.dumps(x))
    assert (again.device, again.tolist()) == (device, x.tolist())
    for share in (memoryview, np.asarray, plait.frombuffer):
        with pytest.raises((BufferError, ValueError), match="to_device"):
            share(x)


@pytest.mark.skipif(not hasattr(plait, "save"), reason="built without files")
def test_saving(device, tmp_path):
    x = plait.asarray([[1, 2], [3, 4]], "uint8", device=device)
    plait.save(tmp_path / "x.npy", x.T)
    assert np.load(tmp_path / "x.npy").tolist() == x.T.tolist()
    plait.image.write(tmp_path / "x.png", x)
    assert plait.image.read(tmp_path / "x.png")[..., 0].tolist() == x.tolist()


def test_operands_on_different_devices_are_an_error(device):
    here, there = plait.ones(4), plait.ones(4, device=device)
    mixed = [
        lambda: here + there,
        lambda: plait.concat([there, here]),
        lambda: plait.add(there, there, out=here),
        lambda: plait.add(here, here, out=there),
        lambda: there[plait.asarray([0, 1])],
        lambda: plait.asarray(here, copy=False, device=device),
    ]
    for attempt in mixed:
        with pytest.raises(ValueError, match="device"):
            attempt()
    assert (there * 2 + here[0]).tolist() == [3] * 4
    with pytest.raises(TypeError, match="strings live only on the CPU"):
        plait.asarray(["a"], device=device)


def test_writing_in_place(device):
    def write(x):
        x[1:] += x[:-1]
        x[::2, 1] = 5
        x[x > 2] = -1
        x[plait.asarray([0, 3], device=x.device)] = plait.zeros_like(x[0])
        x[2].copy_from(plait.arange(8))
        return x

    x = normal(5, 8)
    assert_same(write(x.to_device(device)), write(x))


def test_a_readback_has_the_elements_of_its_moment(device):
    x = plait.ones((300, 300), device=device)
    pending = plait.Readback(x.mT[1:])
    x += 1
    plait.synchronize(device)
    assert pending.is_ready
    assert_same(pending.get(), plait.ones((299, 300)))
    assert pending.get().device == "cpu"


@pytest.fixture
def layer(device):
    weight = normal(12, 12)

    def function(x):
        return plait.tanh(x @ weight).sum(1, keepdims=True) * x

    return function, plait.compile(function, Spec("float32", ["n", 12]), device=device)


def test_results_go_where_the_inputs_came_from(device, layer):
    function, model = layer
    x = normal(9, 12)
    assert (model(x).device, model(x.numpy()).device) == ("cpu", "cpu")
    assert model(x.to_device(device)).device == device
    assert plait.device_description(device) in model.explain(n=9)
    with pytest.raises(ValueError, match=f"is on {device}, but the model runs on cpu"):
        compiled(function, [x], "cpu")(x.to_device(device))


def test_any_input_and_any_out(device, layer):
    function, model = layer
    x = normal(8, 13)
    for home in ("cpu", device):
        room = plait.zeros(1 + 8 * 12, device=home)
        for out in (room[:-1].reshape(8, 12), room[1:].reshape(8, 12), room[1:].reshape(12, 8).T):
            for part in (slice(0, 12), slice(1, 13)):
                model.run({"input": x.to_device(device)[:, part]}, out={"output": out})
                assert_same(out, function(x[:, part]))


def test_sizes_that_keep_changing(layer):
    function, model = layer
    for rows in [*range(8), 3, 7, 7, 7]:
        x = normal(rows, 12)
        assert_same(model(x), function(x))


def test_threads_share_a_model_and_keep_their_results(device, layer):
    function, model = layer
    inputs = [normal(6, 12) for _ in range(64)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda x: model(x.to_device(device)), inputs))
    for x, result in zip(inputs, results, strict=True):
        assert_same(result, function(x))


def test_a_function_may_capture_tensors_of_a_device(device):
    weight = normal(4, 4)
    there = weight.to_device(device)
    model = compiled(lambda x: x @ (there * 2), [weight], device)
    there.fill(0)
    assert_same(model(weight), weight @ (weight * 2))


def test_a_cache_grows_on_the_device_in_steps(device):
    def step(x, past):
        present = plait.concat([past, x])
        return {"total": present.sum(0), "present": present}

    specs = Spec("float32", [1, 8], "x"), Spec("float32", ["n", 8], "past")
    runner = plait.compile(step, *specs, device=device).runner(state={"past": "present"})
    rows = normal(20, 8)
    for i in range(20):
        runner.start({"x": rows[i : i + 1]})
        while runner.step(0.01):
            pass
        assert runner.outputs["total"].device == "cpu"
        assert_same(runner.outputs["total"], rows[: i + 1].sum(0))


def test_a_model_whose_form_depends_on_an_input(device):
    node = helper.make_node("ReduceSum", ["x", "axes"], ["y"], keepdims=0)
    types = [("x", 1, [2, 3]), ("axes", 7, [1]), ("y", 1, None)]
    *inputs, output = (helper.make_tensor_value_info(*entry) for entry in types)
    proto = helper.make_model(helper.make_graph([node], "sum", inputs, [output]))
    model = plait.load_model(proto.SerializeToString(), device=device)
    x = plait.ones((2, 3), device=device)
    assert [model(x, np.array([axis])).tolist() for axis in (0, 1)] == [[2, 2, 2], [3, 3]]


def test_isin_with_a_number_and_with_a_table(device):
    x = plait.arange(5000, device=device)
    assert (plait.isin(x, 2).sum().item(), plait.isin(x, x[3:90:3]).sum().item()) == (1, 29)


def test_two_devices_keep_their_memory_apart():
    program = """
import plait
model = plait.compile(lambda x: x + 1, plait.Spec("float32", [64]), device="opencl")
outs = [plait.zeros(64, device="opencl:1") for _ in range(8)]
for out in outs:
    model.run({"input": plait.ones(64)}, out={"output": out})
    assert out.tolist() == [2] * 64
"""
    if "pthread" not in "".join(map(plait.device_description, plait.devices())):
        pytest.skip("needs PoCL")
    environment = os.environ | {"POCL_DEVICES": "pthread pthread"}
    subprocess.run([sys.executable, "-c", program], env=environment, check=True)


def test_a_profile_has_each_kernel(layer):
    assert len(plait.profile(layer[1], {"input": normal(9, 12)}).kernels) == 2
