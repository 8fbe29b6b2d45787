"""`plait run`, against NumPy, Pillow and ONNX Runtime."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import safetensors.numpy
from onnx import helper
from PIL import Image
from test_gguf import writing

import plait

DIGITS = Path(__file__).parents[2] / "examples" / "digits"
A = np.arange(6, dtype=np.float32).reshape(2, 3)
B = A[::-1] * 10


def save_model(path, nodes, inputs, outputs, shape, dtype=np.float32):
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    values = [
        [helper.make_tensor_value_info(name, element, shape) for name in names]
        for names in (inputs, outputs)
    ]
    graph = helper.make_graph(nodes, "test", *values)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)


def identity(shape, dtype=np.float32):
    """A model that shows what the command fed it."""
    save_model("same.onnx", [helper.make_node("Identity", "x", "y")], "x", "y", shape, dtype)
    return "same.onnx"


def picture(path, width=10, height=6, seed=0):
    pixels = np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)
    Image.fromarray(pixels).save(path)
    return np.asarray(Image.open(path))


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nodes = [helper.make_node("Add", "ab", ["sum"]), helper.make_node("Sub", "ab", ["difference"])]
    save_model("pair.onnx", nodes, "ab", ["sum", "difference"], ["n", 3])
    np.save("a.npy", A)
    np.save("b.npy", B)
    np.savez("both.npz", b=B, a=A)


class Command:
    def __init__(self, program):
        self.program = program

    def call(self, line):
        return subprocess.run([self.program, *line.split()], capture_output=True, text=True)

    def run(self, arguments):
        result = self.call(f"run {arguments}")
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout

    def output(self, arguments):
        self.run(f"{arguments} -o out.npy")
        return np.load("out.npy")

    def fails(self, line, cause, status=1):
        result = self.call(line)
        assert (result.returncode, result.stdout) == (status, "")
        assert re.fullmatch(f"plait: .*{cause}.*\n", result.stderr), result.stderr


@pytest.fixture
def command(build_dir):
    return Command(build_dir / "cli" / "plait")


def test_safetensors_and_gguf(command):
    safetensors.numpy.save_file({"a": A}, "a.safetensors")
    with writing("b.gguf") as writer:
        writer.add_tensor("b", B)
    command.run("pair.onnx b.gguf a.safetensors -o out.safetensors")
    outputs = safetensors.numpy.load_file("out.safetensors")
    np.testing.assert_equal(outputs, {"sum": A + B, "difference": A - B})


@pytest.mark.parametrize(
    "inputs",
    [
        "a.npy b.npy",
        "both.npz",
        "b=b.npy a=a.npy",
        "b.npy a=a.npy",
        "a=both.npz b.npy",
        "a.npy only_b.npz",
        "positional.npz",
        "a.npy lr=0.1.npy",
        "a.npy b=lr=0.1.npy",
        "--no-optimize both.npz --threads 1",
    ],
)
def test_ways_to_give_inputs(command, inputs):
    np.savez_compressed("only_b.npz", b=B)
    np.savez("positional.npz", A, B)
    np.save("lr=0.1.npy", B)
    assert 'wrote 2 outputs to "out.npz"' in command.run(f"pair.onnx {inputs} -o out.npz")
    outputs = np.load("out.npz")
    assert list(outputs) == ["sum", "difference"]
    np.testing.assert_array_equal(outputs["sum"], A + B, strict=True)
    np.testing.assert_array_equal(outputs["difference"], A - B, strict=True)


def test_one_array_suits_one_input_whatever_its_name(command):
    np.savez("lone.npz", frames=A)
    np.testing.assert_array_equal(command.output(f"{identity([2, 3])} lone.npz"), A)


@pytest.mark.parametrize("option", ["", "--no-optimize"])
def test_a_network_agrees_with_onnx_runtime(command, option):
    shutil.copytree(DIGITS, "digits")
    names = [f"digits/{digit}a.png" for digit in range(10)]
    small = [Image.open(name).resize((16, 16), Image.Resampling.BILINEAR) for name in names]
    ink = 1 - np.stack(small)[:, None].astype(np.float32) / 255
    np.save("ink.npy", ink)
    (expected,) = onnxruntime.InferenceSession("digits/digits.onnx").run(None, {"ink": ink})
    scores = command.output(f"digits/digits.onnx ink.npy {option}")
    np.testing.assert_allclose(scores, expected, atol=1e-4)
    scores = command.output(f"digits/digits.onnx --mean 1 --std -1 {' '.join(names)} {option}")
    assert scores.argmax(1).tolist() == list(range(10))


def test_summary(command):
    *lines, last = command.run("pair.onnx both.npz --threads 1").splitlines()
    assert lines == [
        '"sum": float32[2, 3]',
        "  min 3, mean 27.5, max 52",
        "  values: 30, 41, 52, 3, 14, 25",
        '"difference": float32[2, 3]',
        "  min -48, mean -22.5, max 3",
        "  values: -30, -39, -48, 3, -6, -15",
    ]
    assert re.fullmatch(rf".* [\d.]+ ms \({plait.instruction_set()}, threads: 1\)", last)


@pytest.mark.parametrize(
    ("array", "ending"),
    [
        (np.float16(1.5), "values: 1.5"),
        (np.zeros((0, 3), np.float32), '"y": float32[0, 3]'),
        (np.array([True, False]), "min false, mean 0.5, max true\n  values: true, false"),
        (np.array([2**64 - 1], np.uint64), "values: 18446744073709551615"),
        (np.array([-(2**63)]), "values: -9223372036854775808"),
        (np.arange(100), "min 0, mean 49.5, max 99"),
        (
            np.arange(20.0).reshape(1, 20, 1, 1),
            "top 5: 19 (19), 18 (18), 17 (17), 16 (16), 15 (15)",
        ),
        (np.array([1, np.nan, 3, 3, 0, -1]), "top 5: 1 (nan), 2 (3), 3 (3), 0 (1), 4 (0)"),
        (np.eye(10), "row 7: 7 (1), 0 (0), 1 (0), 2 (0), 3 (0)\n  and 2 more"),
    ],
)
def test_summary_of_each_kind_of_output(command, array, ending):
    np.save("x.npy", array)
    assert f"{ending}\nprepared" in command.run(f"{identity(array.shape, array.dtype)} x.npy")


def test_explain(command):
    plan = plait.load_model("pair.onnx").explain({"n": 2})
    assert command.run("pair.onnx both.npz --explain").startswith(plan)


@pytest.mark.parametrize("name", ["x.png", "x.JPG", "no_extension"])
def test_uint8_image(command, name):
    source = "source.png" if name == "no_extension" else name
    pixels = picture(source)
    Path(source).rename(name)
    fed = command.output(f"{identity(['height', 'width', 3], np.uint8)} {name}")
    np.testing.assert_allclose(fed.astype(int), pixels, atol=0 if "png" in source else 2)


@pytest.mark.parametrize(
    ("shape", "mode", "axes"),
    [
        ([1, 3, 6, 10], "RGB", (0, 3, 1, 2)),
        (["n", 1, None, None], "L", (0, 3, 1, 2)),
        (["batch_size", "num_channels", "height", "width"], "RGB", (0, 3, 1, 2)),
        (["n", 6, 10, 4], "RGBA", (0, 1, 2, 3)),
    ],
)
def test_image_layouts(command, shape, mode, axes):
    picture("x.png")
    expected = np.atleast_3d(Image.open("x.png").convert(mode))[None].transpose(axes) / 255
    np.testing.assert_allclose(command.output(f"{identity(shape)} x.png"), expected, atol=1e-6)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_a_normalised_batch(command, dtype):
    batch = np.stack([picture("x.png"), picture("y.png", seed=1)]) / 255
    model = identity(["n", 3, 6, 10], dtype)
    fed = command.output(f"{model} --mean 0.5,0.25,0 --std 0.5 x.png y.png")
    assert fed.dtype == dtype
    expected = ((batch - [0.5, 0.25, 0]) / 0.5).transpose(0, 3, 1, 2)
    np.testing.assert_allclose(fed, expected, atol=4 * np.finfo(dtype).eps)


@pytest.mark.parametrize("size", [(200, 150), (5, 7), (16, 40), (1, 1)])
def test_resize_is_pillows_bilinear(command, size):
    picture("x.png", *size)
    text = command.run(f"{identity([12, 16, 3], np.uint8)} x.png -o out.npy")
    assert f'resized "x.png" from {size[0]}x{size[1]} to 16x12' in text
    expected = Image.open("x.png").resize((16, 12), Image.Resampling.BILINEAR)
    np.testing.assert_allclose(np.load("out.npy").astype(int), expected, atol=1)


@pytest.mark.parametrize("shape", [[1, 3, "h", "w"], ["h", "w", 3]])
def test_an_image_comes_back_unchanged(command, shape):
    pixels = picture("x.png")
    command.run(f"{identity(shape)} x.png -o out.png")
    np.testing.assert_array_equal(Image.open("out.png"), pixels)


@pytest.mark.parametrize(
    ("values", "pixels"),
    [([-0.5, 0.2, 1.5, np.nan], [0, 51, 255, 0]), ([True, False], [255, 0]), ([0, 255], [0, 255])],
)
def test_values_of_a_written_image(command, values, pixels):
    array = np.array([values])
    np.save("x.npy", array)
    command.run(f"{identity(array.shape, array.dtype)} x.npy -o out.png")
    assert np.asarray(Image.open("out.png")).tolist() == [pixels]


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ("absent.onnx", "No such file"),
        ("cut.onnx", "cut short"),
        ("empty.onnx", "(empty|not an ONNX)"),
        ("a.npy", "not an ONNX"),
        ("page.onnx", "not an ONNX"),
        ("odd.onnx", "Frobnicate"),
        (".", "Is a directory"),
    ],
)
def test_wrong_model(command, model, cause):
    Path("cut.onnx").write_bytes((DIGITS / "digits.onnx").read_bytes()[:5000])
    Path("empty.onnx").touch()
    Path("page.onnx").write_text("<!DOCTYPE html><html>Not found</html>")
    save_model("odd.onnx", [helper.make_node("Frobnicate", "x", "y")], "x", "y", [2, 3])
    command.fails(f"run {model} a.npy", f'"{model}".*{cause}')


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ("", 'input "a" is missing'),
        ("a.npy", 'input "b" is missing'),
        ("a.npy absent.npy", '"absent.npy": No such file'),
        ("a.npy absent.npz", '"absent.npz": No such file'),
        ("a.npy absent", '"absent": No such file'),
        ("a.npy cut.npy", '"cut.npy".*cut short'),
        ("a.npy table.csv", '"table.csv": expected a PNG or JPEG.*npy'),
        ("a.npy c=b.npy", r'no input named "c".*"a": float32\[n, 3\], "b"'),
        ("misnamed.npz", '"misnamed.npz" holds "c", which is no input'),
        ("a.npy b=misnamed.npz", 'no array named "b"'),
        ("a.npy b.npy b.npy", 'no input is left for "b.npy"'),
        ("both.npz a=a.npy", 'input "a" is given twice'),
        ("a.npy doubles.npy", 'input "b" must be float32, but is float64'),
        ("a.npy turned.npy", r'"b" must have shape \[n, 3\], but has shape \[3, 2\]'),
        ("a.npy row.npy", "n is already 2"),
        ("both.npz --mean 1", "only to images"),
    ],
)
def test_wrong_inputs(command, inputs, cause):
    Path("cut.npy").write_bytes(Path("b.npy").read_bytes()[:-1])
    Path("table.csv").write_text("1,2,3\n")
    np.savez("misnamed.npz", a=A, c=B)
    np.save("doubles.npy", B.astype(np.float64))
    np.save("turned.npy", B.T)
    np.save("row.npy", B[:1])
    Path("out.npz").write_bytes(b"old")
    command.fails(f"run pair.onnx {inputs} -o out.npz", cause)
    assert Path("out.npz").read_bytes() == b"old"


@pytest.mark.parametrize(
    ("shape", "dtype", "inputs", "cause"),
    [
        ([1, 60], "f4", "x.png", "expected channels, height and width"),
        (["n", "a", "b", "c"], "f4", "x.png", "channels are ambiguous"),
        ([1, 3, 6, 3], "f4", "x.png", "channels are ambiguous"),
        ([6, 10, 3], "i8", "x.png", "expected uint8 or a float type"),
        ([6, 10, 3], "u1", "x.png --mean 1", "need a float input"),
        ([6, 10, 3], "f4", "x.png --mean 1,2", "2 values, but the model takes 3 channels"),
        ([6, 10, 3], "f4", "x.png --std 0", "must not be zero"),
        ([6, 10, 3], "f4", "x.png --std nan", "must be finite"),
        ([6, 10, 3], "f4", "cut.png", '"cut.png".*cut short'),
        ([1, 6, 10, 3], "f4", "x.png x.png", "takes 1 image, but got 2"),
        (["n", "h", "w", 3], "f4", "x.png big.png", "must have one size"),
    ],
)
def test_wrong_images(command, shape, dtype, inputs, cause):
    picture("x.png")
    picture("big.png", 20, 20)
    Path("cut.png").write_bytes(Path("x.png").read_bytes()[:100])
    command.fails(f"run {identity(shape, dtype)} {inputs}", cause)


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("out.txt", "expected the extension"),
        ("out.npy", "the model has 2; use .npz"),
        ("absent/out.npz", 'no folder "absent"'),
        ("folder.npz", "it is a folder"),
        ("./both.npz", 'would overwrite "both.npz"'),
        ("link.npz", 'would overwrite "pair.onnx"'),
    ],
)
def test_wrong_output_file(command, output, cause):
    Path("folder.npz").mkdir()
    Path("link.npz").symlink_to("pair.onnx")
    command.fails(f"run pair.onnx both.npz -o {output}", cause)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.zeros(5), "expected channels"),
        (np.zeros((2, 3, 5, 5)), "not a batch"),
        (np.array([[0, 256]]), "outside 0 to 255"),
        (np.array([[-1, 0]], np.int8), "outside 0 to 255"),
    ],
)
def test_an_output_that_is_no_image(command, array, cause):
    np.save("x.npy", array)
    command.fails(f"run {identity(array.shape, array.dtype)} x.npy -o out.png", cause)
    assert not Path("out.png").exists()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "subcommand"),
        ("walk", "walk"),
        ("run", "model"),
        ("run pair.onnx --fast", "--fast"),
        ("run pair.onnx --threads 0", "--threads"),
        ("run pair.onnx --mean grey", "--mean"),
        ("run pair.onnx -o", "--output"),
    ],
)
def test_wrong_usage(command, line, cause):
    command.fails(line, f"{cause}.*see --help", status=2)


def test_help_and_version(command):
    assert "--output" in command.run("--help")
    assert command.call("--version").stdout == f"plait {plait.__version__}\n"


def test_the_wheels_launcher_passes_on_arguments_and_status(command):
    shutil.copy(Path(plait.__file__).with_name("_command.py"), ".")
    Path("plait").symlink_to(command.program)
    launcher = [sys.executable, "-c", "import _command; _command.main()"]
    result = subprocess.run([*launcher, "run", "no such.onnx"], capture_output=True, text=True)
    assert result.returncode == 1
    assert '"no such.onnx"' in result.stderr


@pytest.mark.parametrize(
    ("arguments", "form"),
    [("a.npy b.npy", "int8 "), ("", "int8 dynamic"), ("--dtype int4", "int4 weights")],
)
def test_quantize(command, arguments, form):
    weights = np.random.default_rng(0).standard_normal((3, 20), np.float32)
    plait.compile(lambda x: x @ weights, plait.Spec("float32", ("n", 3))).save("layer.onnx")
    result = command.call(f"quantize layer.onnx {arguments} -o small.onnx")
    assert result.returncode == 0
    assert re.match(f"matmul +{form}.*%.*\nquantised 1 of 1 layer, and wrote", result.stdout)
    assert ("100%" in result.stderr) == ("npy" in arguments)
    error = np.linalg.norm(command.output("small.onnx a.npy") - A @ weights)
    assert 0 < error < 0.1 * np.linalg.norm(A @ weights)


def test_quantize_refuses_before_it_writes(command):
    np.savez("nan.npz", a=A, b=A * np.nan)
    command.fails("quantize pair.onnx both.npz nan.npz -o small.onnx", "feed 1: .*NaN")
    command.fails("quantize pair.onnx -o pair.onnx", "would overwrite")
    assert not Path("small.onnx").exists()
