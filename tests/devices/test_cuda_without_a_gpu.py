"""The CUDA driver and the real NVRTC, over stand-ins for the NVIDIA driver and its libraries."""

import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import plait

pytestmark = pytest.mark.skipif("cuda" in plait.devices(), reason="the real driver is tested")
MODELS = sorted(Path(os.environ["PLAIT_ZOO"]).glob("*.onnx"))
PREAMBLE = """
import plait, sys
def normal(shape):
    import numpy
    return plait.asarray(numpy.random.default_rng(0).standard_normal(shape, dtype="float32"))
"""
SMALL_MODEL = """
spec = plait.Spec("float32", [4, 4])
model = plait.compile(lambda x: plait.nn.softmax(x @ x, -1), spec, device="cuda")
for _ in range(5):
    model(plait.ones((4, 4)))
"""


@pytest.fixture
def run(build_dir, tmp_path):
    """Runs a program, and counts what it had the driver do."""
    headers = re.search(
        r"PLAIT_cuda_INCLUDE_DIR:PATH=(.*)", (build_dir / "CMakeCache.txt").read_text()
    )
    libraries = f"{build_dir}/tests/stand_in:{headers[1]}/../lib"
    environment = os.environ | {"LD_LIBRARY_PATH": libraries, "PLAIT_CACHE": str(tmp_path)}

    def run_program(program, *arguments):
        command = [sys.executable, "-c", PREAMBLE + program, *arguments]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return Counter(done.stdout.split())

    return run_program


def test_a_missing_driver_is_named():
    with pytest.raises(plait.UnsupportedError, match="the NVIDIA driver is not installed"):
        plait.ones(1, device="cuda")


def test_nvrtc_compiles_every_kernel_of_the_zoo(run, tmp_path):
    program = """
for path in sys.argv[1:]:
    assert "on the CPU" not in plait.load_model(path, device="cuda").explain(), path
"""
    assert len(MODELS) == 11
    assert run(program, *MODELS)["module"] == len(list(tmp_path.glob("kernels/*"))) > 100


def test_nvrtc_compiles_the_kernels_for_tensor_cores_and_for_changing_sizes(run):
    program = """
spec = plait.Spec("float32", [512, 512])
model = plait.compile(plait.matmul, spec, spec, device="cuda", precision="bfloat16")
assert "tensor cores" in model.explain()
x = plait.ones((70, 70), "float16", device="cuda")
plait.nn.softmax(x @ x, -1)
"""
    assert run(program)["module"] > 2


def test_a_plan_is_one_graph_from_its_second_run(run):
    assert run(SMALL_MODEL) == {"module": 2, "kernel": 2, "graph": 4}


def test_large_products_are_described_rightly_to_cublas(run):
    run("""
x, y = normal((2, 2, 1404, 1408))
for function in [
    lambda x, y: x[0, :, 4:] @ y[0, :, :1100],
    lambda x, y: x[..., :1404].mT @ y,
    lambda x, y: x[1] @ y.mT,
    lambda x, y: x[:, :1343] @ y.mT,
]:
    spec = plait.Spec("float32", x.shape)
    model = plait.compile(function, spec, spec, device="cuda")
    assert "cuBLASLt" in model.explain()
    assert plait.allclose(model(x, y)[..., ::61, :], function(x, y)[..., ::61, :], atol=1e-3)
""")


def test_large_convolutions_are_described_rightly_to_cudnn(run):
    run("""
x = normal((4, 90, 101, 96))
weights = normal((104, 96, 3, 5))
def function(x):
    y = plait.nn.conv2d(plait.moveaxis(x, 3, 1), weights, None, (2, 1), (1, 3), (1, 2))
    return plait.moveaxis(y, 1, 3).reshape(-1, 104)
model = plait.compile(function, plait.Spec("float32", x.shape), device="cuda")
assert "cuDNN" in model.explain()
assert plait.allclose(model(x)[::61], function(x)[::61], atol=1e-3)
""")


def test_a_library_call_joins_the_graph_between_its_casts_and_its_epilogue(run):
    counts = run("""
spec = plait.Spec("float32", [1300, 1300])
function = lambda x: plait.tanh(x @ x.mT)
model = plait.compile(function, spec, device="cuda", precision="bfloat16")
for _ in range(3):
    model(plait.ones(spec.shape))
""")
    assert [counts[event] for event in ("kernel", "child", "graph")] == [3, 1, 2]


def test_the_cache_on_disk_is_used_and_mends_itself(run, tmp_path):
    run(SMALL_MODEL)
    intact, damaged = sorted(tmp_path.glob("kernels/*"))
    written, contents = intact.stat().st_mtime_ns, damaged.read_bytes()
    for wrong in (b"", contents[:-100], contents.replace(b"ELF", b"elf")):
        damaged.write_bytes(wrong)
        run(SMALL_MODEL)
        assert (intact.stat().st_mtime_ns, damaged.read_bytes()) == (written, contents)


def test_staging_and_running_out_of_memory(run):
    run("""
for count in (1, 70_000, 1_500_001, 17_000_000):
    x = plait.arange(count)
    assert plait.all(x.to_device("cuda").to_device("cpu") == x)
try:
    plait.empty_like(plait.broadcast_to(plait.ones((), device="cuda"), (1 << 40,)))
except MemoryError as error:
    sys.exit("cuda is out of memory" not in str(error))
sys.exit("it was allocated")
""")
