"""Wrong programs do not compile, and say why; the right twin of each compiles and runs."""

import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PRELUDE = """
#include <plait/typed.h>
using namespace plait;
template <Axis... axes, class T = float>
Typed<T, axes...> make(T = {}) {
  Shape shape;
  for (const Axis& axis : Typed<T, axes...>::form.axes)
    shape.push_back(axis.has_size() ? axis.size : 4);
  return Typed<T, axes...>(zeros(shape, dtype_of<T>));
}
"""
SHORT_NAMES = {
    "IMAGE": 'make<"batch", Axis{"channel", 3}, Axis{"height", 8}, Axis{"width", 6}>()',
    "ROWS": 'make<"batch", 3>()',
}
IMAGE = "float32[batch, channel=3, height=8, width=6]"

# An expression in which «wrong|right» is the one difference, and what the error must hold.
MISTAKES = [
    ("matmul(make<2, 3>(), make<«4|3», 5>())", "equal inner sizes", "[2, 3]", "[4, 5]"),
    ("matmul(ROWS, make<«5, 3|3, 5»>())", "equal inner sizes", "[batch, 3]", "[5, 3]"),
    ("matmul(make<3>(), make<«2|3»>())", "equal inner sizes", "[3]", "[2]"),
    ("matmul(make<2, 4, 3>(), make<«5|1», 3, 4>())", "leading axes", "[2, 4, 3]", "[5, 3, 4]"),
    ('matmul(make<2, "in">(), make<«"out"|"in"», 2>())', "names agree", "[2, in]", "[out, 2]"),
    ("matmul(make<«|3»>(), make<3>())", "at least one axis", "[]", "[3]"),
    ("add(make<2, 3>(), make<«2|3»>())", "broadcast together", "[2, 3]", "[2]"),
    ('add(ROWS, make<«"time"|"batch"», 3>())', "names agree", "[batch, 3]", "[time, 3]"),
    ('add(make<"x", "y">(), make<«"y", "x"|"x", "y"»>())', "names agree", "[x, y]", "[y, x]"),
    (
        "add(make<2>(std::int64_t()), make<2>(«std::uint64_t|int»()))",
        "types",
        "int64[2]",
        "uint64[2]",
    ),
    (
        'add(make<Meaning{"image"}, 2>(), make<Meaning{«"audio"|"image"»}, 2>())',
        "one meaning",
        "image float32[2]",
        "audio float32[2]",
    ),
    ("multiply: IMAGE * make<3«|, 1, 1»>()", "broadcast together", IMAGE, "[3]"),
    ("less: make<2, 3>() < make<«3, 2|2, 1»>()", "broadcast together", "[2, 3]", "[3, 2]"),
    ("add: make<«|2, »3>() += make<2, 3>()", "takes the result", "[3]", "[2, 3]"),
    ("divide: make<3>(«0|0.0») /= 2", "can hold", "int32[3]", "a number"),
    ("bitwise_and: make<3>(«0.f|0») & make<3>(0)", "element type", "float32[3]", "int32[3]"),
    ("where(make<«2|3»>(true), ROWS, 0)", "broadcast together", "bool[2]", "[batch, 3]"),
    (
        "astype<«float|std::complex<double>»>(make<3>(std::complex<float>()))",
        "imaginary",
        "complex64[3]",
    ),
    ("concat<«0|1»>(make<2, 3>(), make<2, 4>())", "all but the joined axis", "[2, 3]", "[2, 4]"),
    ("concat<0>(make<2, 3>(), make<«|1, »3>())", "all but the joined axis", "[2, 3]", "[3]"),
    ("concat<0>(ROWS, ROWS, make<1, «2|3»>())", "all but the joined axis", "[batch, 3]", "[1, 2]"),
    ('concat<1>(ROWS, make<«"time"|"batch"», 2>())', "names agree", "[batch, 3]", "[time, 2]"),
    ("concat<«2|-1»>(ROWS, make<4, 1>())", "in range", "[batch, 3]", "[4, 1]"),
    ("stack<0>(make<2, 3>(), make<«3, 2|2, 3»>())", "one shape", "[2, 3]", "[3, 2]"),
    ("stack<«3|2»>(ROWS, ROWS)", "in range", "[batch, 3]"),
    ("slice<1, 2, «9|3»>(ROWS)", "within the axis", "[batch, 3]", "[2, 9]"),
    ('slice<"width", «-7|-6»>(IMAGE)', "within the axis", IMAGE, "[-7]"),
    ("slice<1, «3|2», 0, -1>(ROWS)", "within the axis", "[batch, 3]", "[3, 0]"),
    ("slice<1, 0, 2, «0|2»>(ROWS)", "not zero", "[batch, 3]"),
    ("reshape<«5|6»>(make<2, 3>())", "same number of elements", "[2, 3]", "[5]"),
    ('reshape<"batch", «140|144»>(IMAGE)', "same number of elements", IMAGE, "[batch, 140]"),
    ("reshape<«4|3», -1>(make<2, 3>())", "same number of elements", "[2, 3]", "[4, ?]"),
    ("reshape<«-1|1», -1>(make<2, 3>())", "at most one", "[2, 3]", "[?, ?]"),
    ("flatten<«2, 1|1, 2»>(IMAGE)", "not after the end", IMAGE, "[2, 1]"),
    ("flatten_at<«5|4»>(IMAGE)", "in range", IMAGE, "5"),
    ("permute_dims<0, 2, 3«|, 1»>(IMAGE)", "one entry for each axis", IMAGE, "[0, 2, 3]"),
    ('permute_dims<"batch", «0|1»>(ROWS)', "named twice", "[batch, 3]", '["batch", 0]'),
    ("matrix_transpose(make<3«|, 2»>())", "in range", "[3]"),
    ('sum<«"chanel"|"channel"»>(IMAGE)', "the name of one", IMAGE, '"chanel"'),
    ("mean<«4|-4»>(IMAGE, keepdims)", "in range", IMAGE, "[4]"),
    ('max<"n">(make<"n", «"n"|"m"»>())', "only one axis has", "[n, n]"),
    ('argmax<«"class"|1»>(ROWS)', "the name of one", "[batch, 3]", '"class"'),
    ("squeeze<1>(make<2, «3|1»>())", "a size of 1", "[2, 3]", "[1]"),
    ("expand_dims<«3|2»>(ROWS)", "in range", "[batch, 3]", "3"),
    ("tile<«-2|2»>(ROWS)", "no negative size", "[batch, 3]", "[-2]"),
    ("pad<1, -2, «-2|-1»>(ROWS)", "no negative size", "[batch, 3]", "[-2]"),
    ("take<0>(ROWS, make<2>(«0.f|0»))", "integers", "[batch, 3]", "float32[2]"),
    ("gather<0>(ROWS, make<2, «4|3»>(0))", "no longer than x", "[batch, 3]", "[2, 4]"),
    ("gather<0>(ROWS, make<2«|, 1»>(0))", "as many axes", "[batch, 3]", "[2]"),
    ('nn::softmax<«"time"|"batch"»>(ROWS)', "the name of one", "[batch, 3]", '"time"'),
    ("nn::linear(ROWS, make<«3, 5|5, 3»>())", "equal inner sizes", "[batch, 3]", "[3, 5]"),
    ("nn::conv2d(IMAGE, make<4, «4|3», 3, 3>())", "input channels", IMAGE, "[4, 4, 3, 3]"),
    ("nn::conv2d(IMAGE, make<4, 3, 7, «7|6»>())", "as large as the window", IMAGE, "[4, 3, 7, 7]"),
    (
        "nn::conv2d<{.dilation = «3|2»}>(IMAGE, make<4, 3, 3, 3>())",
        "as large as the window",
        IMAGE,
        "[4, 3, 3, 3]",
    ),
    (
        "nn::conv2d<{.groups = 3}>(IMAGE, make<«4|6», 1, 3, 3>())",
        "divide into",
        IMAGE,
        "[4, 1, 3, 3]",
    ),
    (
        "nn::conv2d(IMAGE, make<4, 3, 1, 1>(), make<«3|4»>())",
        "one bias",
        IMAGE,
        "[4, 3, 1, 1]",
        "[3]",
    ),
    ("nn::conv2d(IMAGE, make<4, 3, 1«|, 1»>())", "a weight of", IMAGE, "[4, 3, 1]"),
    (
        'nn::conv1d(make<1, «"time", "channel"|"channel", "time"»>(), make<2, "channel", 1>())',
        "names agree",
        "[1, time, channel]",
        "[2, channel, 1]",
    ),
    ("nn::batch_norm(ROWS, make<«5|3»>(), make<3>())", "each channel", "[batch, 3]", "[5]"),
    ("clip(ROWS, make<«5|3»>(), 1)", "broadcast together", "[batch, 3]", "[5]"),
    ('expand_dims<0, Axis{"pair"«, 2|»}>(ROWS)', "a name alone", "[batch, 3]"),
    ("nn::max_pool2d<«7|6»>(IMAGE)", "as large as the window", IMAGE, "[7, 7]"),
    ("nn::avg_pool2d<2, {.stride = «0|1»}>(IMAGE)", "above zero", IMAGE, "[2, 2]"),
    ("nn::avg_pool2d<2>(«ROWS|IMAGE»)", "spatial axes", "[batch, 3]"),
    ("nn::layer_norm(ROWS, make<«4|3»>(), make<3>())", "ends with", "[batch, 3]", "[4]"),
    ('Typed<float, "batch", «4|3»>(ROWS)', "same sizes", "[batch, 3]", "[batch, 4]"),
    ('Typed<float, «"time"|"batch"», 3>(ROWS)', "names agree", "[batch, 3]", "[time, 3]"),
    (
        'Typed<«double|float», "batch", 3>(ROWS)',
        "element type",
        "float32[batch, 3]",
        "float64[batch, 3]",
    ),
]


def twin(mistake, side):
    """The op's name and the expression. An operator's name comes first, before a colon."""
    text = re.sub("«(.*?)\\|(.*?)»", lambda choice: choice[side], mistake[0])
    for name, meaning in SHORT_NAMES.items():
        text = text.replace(name, meaning)
    op = re.match(r"(?:nn::)?(\w+)", text)[1]
    return op, text.removeprefix(f"{op}: ")


def gcc_folder():
    return Path(subprocess.check_output(["g++", "-print-libgcc-file-name"], text=True)).parent


@pytest.fixture(scope="module", params=["g++", "clang++-22"])
def compiler(request, tmp_path_factory):
    """The command, with the prelude compiled once."""
    command = [request.param, "-std=c++23", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    command += [f"-I{ROOT}/include"]
    header = tmp_path_factory.mktemp("typed") / "prelude.h"
    header.write_text(PRELUDE)
    is_gcc = request.param == "g++"
    if not is_gcc:
        command += [f"--gcc-install-dir={gcc_folder()}", "-fpch-instantiate-templates"]
    compiled = f"{header}.{'gch' if is_gcc else 'pch'}"
    subprocess.run([*command, "-x", "c++-header", header, "-o", compiled], check=True)
    return [*command, "-include", header]


def errors(compiler, mistakes):
    """The compiler's errors for a program with these mistakes, in order."""
    program = "".join(
        f"void case_{i}() {{ (void)({twin(mistake, 1)[1]}); }}\n"
        for i, mistake in enumerate(mistakes)
    )
    command = [*compiler, "-fsyntax-only", "-x", "c++", "-"]
    done = subprocess.run(command, input=program, capture_output=True, text=True)
    assert done.returncode != 0
    return [line for line in done.stderr.splitlines() if " error: " in line]


def explains(error, mistake):
    reason, *shapes = mistake[1:]
    parts = [f"{twin(mistake, 1)[0]}: expected ", reason, ", but got ", *shapes]
    return re.search(".*".join(map(re.escape, parts)), error)


def test_the_first_error_names_the_op_and_the_shapes(compiler):
    """Each is compiled alone by GCC. Clang, to save time, gets them all at once."""
    if compiler[0] == "g++":
        for mistake in MISTAKES:
            first = errors(compiler, [mistake])[0]
            assert explains(first, mistake), first
    else:
        found = errors([*compiler, "-ferror-limit=0"], MISTAKES)
        assert [m for m in MISTAKES if not any(explains(error, m) for error in found)] == []


def test_every_right_twin_compiles_and_has_the_shape_of_its_type(compiler, build_dir, tmp_path):
    lines = "".join(f"  check({twin(mistake, 2)[1]});\n" for mistake in MISTAKES)
    (tmp_path / "main.cpp").write_text(
        "template <TypedTensor X> void check(const X& x) { detail::require_form(x, X::form); }\n"
        f"int main() {{\n{lines}}}\n"
    )
    library = next((build_dir / "src").glob("libplait.so"))
    link = [library, f"-Wl,-rpath,{library.parent}"]
    subprocess.run([*compiler, "main.cpp", *link], cwd=tmp_path, check=True)
    subprocess.run([tmp_path / "a.out"], check=True)
