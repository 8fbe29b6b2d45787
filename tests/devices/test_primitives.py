"""Every primitive, on every device that this machine has, against the CPU."""

import re
from pathlib import Path

import numpy as np
import pytest
from checks import assert_same, check, compiled, integers, normal, rng

import plait
from plait import nn

SOURCE = Path(__file__).parents[2] / "src"
SPECIAL = [0.0, -0.0, 1, -1, 0.5, -0.5, 2.5, -3, 1e-20, 30, -30, 1e20, np.inf, -np.inf, np.nan]
FLOAT_OPS = {
    1: "abs negative sign floor ceil round trunc sqrt exp expm1 log log1p log2 log10 sin cos tan "
    "asin acos atan sinh cosh tanh asinh acosh atanh erf erfc lgamma digamma nn.sigmoid nn.gelu",
    2: "add subtract multiply divide floor_divide remainder fmod pow atan2 hypot copysign "
    "nextafter maximum minimum equal not_equal less less_equal",
}
INTEGER_OPS = {
    1: "abs negative sign bitwise_invert",
    2: "add subtract multiply floor_divide remainder fmod pow maximum minimum equal less "
    "bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift",
}
# The opcodes that have other names, or that other tests here reach.
ELSEWHERE = "shift_left shift_right real imag complex prelu wrap_index where random_bits"


def function_named(name):
    return getattr(nn if name.startswith("nn.") else plait, name.removeprefix("nn."))


def edge_values(dtype):
    if dtype == "bool":
        return plait.asarray([True, False])
    if "float" in dtype:
        return plait.asarray(np.array([*SPECIAL, *rng.standard_normal(9)])).astype(dtype)
    limits = np.iinfo(dtype)
    small = np.array([0, 1, 2, 3, 7, 8, 31, 32, 63, 64, 100, -1, -2, -7]).astype(dtype)
    return plait.asarray(np.array([*small, limits.min, limits.max], dtype))


def as_one_kernel(device, functions, *inputs):
    """Row i of the result is that of function i, so that one compilation checks them all."""

    def select(which, *operands):
        result = functions[0](*operands).astype(operands[0].dtype)
        for i, function in enumerate(functions[1:], 1):
            result = plait.where(which == i, function(*operands).astype(result.dtype), result)
        return result

    which = plait.arange(len(functions)).reshape(-1, 1, 1)
    shape = np.broadcast_shapes(which.shape, *(x.shape for x in inputs))
    spread = [plait.broadcast_to(x, shape) for x in (which, *inputs)]
    model = compiled(select, spread, device)
    assert "on the CPU" not in model.explain()
    return zip(model(*spread), select(*spread), strict=True)


def test_no_opcode_is_left_out():
    declared = re.findall(r"^  X\((\w+),", (SOURCE / "kernels/opcodes.h").read_text(), re.M)
    tested = " ".join([*FLOAT_OPS.values(), *INTEGER_OPS.values(), ELSEWHERE])
    assert set(declared) <= set(tested.replace("nn.", "").split())


@pytest.mark.parametrize("operands", [1, 2])
@pytest.mark.parametrize("dtype", "float32 float64 float16 int8 int32 int64 uint8 uint64".split())
def test_opcodes(device, dtype, operands):
    names = (FLOAT_OPS if "float" in dtype else INTEGER_OPS)[operands].split()
    values = edge_values(dtype)
    inputs = [values, values[:, None]][:operands]
    rows = as_one_kernel(device, [function_named(name) for name in names], *inputs)
    for name, (result, expected) in zip(names, rows, strict=True):
        print(name)
        assert_same(result, expected, pointwise=name not in ("lgamma", "digamma", "nn.gelu"))


TYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 float64"


@pytest.mark.parametrize("dtype", TYPES.split())
def test_casts(device, dtype):
    values = edge_values(dtype)
    functions = [lambda _, x, to=to: x.astype(to).astype("float64") for to in TYPES.split()]
    for result, expected in as_one_kernel(device, functions, normal(1, dtype="float64"), values):
        assert_same(result, expected, pointwise=True, tolerance=1e-300)


def test_a_double_is_rounded_once_on_its_way_to_16_bits(device):
    just_over_a_tie = plait.asarray(np.array([1 + 2**-11 + 2**-40, 1 + 2**-8 + 2**-40]))
    there = just_over_a_tie.to_device(device)
    assert there.astype("float16")[0].item() == 1 + 2**-10
    assert there.astype("bfloat16")[1].item() == 1 + 2**-7


MOVEMENT = {
    "transpose": lambda x: plait.copy(x.permute_dims((2, 0, 1))),
    "slices": lambda x: x[1:, ::-2, 1::3] * 2,
    "off_a_boundary": lambda x: x[..., 1:] + x[..., :-1],
    "broadcast": lambda x: x[0] + x[:, :1, :1],
    "reshape": lambda x: x.mT.reshape(-1, 4) + 1,
    "windows": lambda x: plait.copy(x.unfold(2, 3, 2)),
    "bitcast": lambda x: plait.bitcast(x, "int32") >> 3,
    "concat": lambda x: plait.concat([x, x[:, :0], -x[:, :3]], axis=1),
    "constant_pad": lambda x: plait.pad(x, [(0, 0), (2, 1), (3, 5)], constant_values=7),
    "reflect_pad": lambda x: plait.pad(x, [(1, 0), (2, 1), (3, 5)], mode="reflect"),
    "positions": lambda x: plait.tril(x, 1),
    "prelu": lambda x: nn.prelu(x, x[0, :, 0]),
    "empty": lambda x: x[:, :0] + 1,
}


@pytest.mark.parametrize("name", MOVEMENT)
def test_data_movement(device, name):
    check(device, MOVEMENT[name], normal(3, 10, 16))


@pytest.mark.parametrize("dtype", ["float32", "uint8", "float16", "float64"])
def test_large_elementwise_work(device, dtype):
    x, row = integers(0, 9, 700, 400, dtype=dtype), integers(0, 9, 400, dtype=dtype)
    check(device, lambda x, row: plait.maximum(x + row, x[:, :1]), x, row)


@pytest.mark.parametrize(
    "options",
    [
        {"mode": "nearest", "scale_factor": 1.7},
        {"mode": "bilinear", "size": (5, 23)},
        {"mode": "bicubic", "size": (14, 6), "align_corners": True},
        {"mode": "bilinear", "size": (4, 4), "antialias": True},
    ],
    ids=lambda options: options["mode"],
)
def test_resize(device, options):
    image = integers(0, 256, 2, 9, 11, 3, dtype="uint8")
    check(device, lambda x: nn.interpolate(x.permute_dims((0, 3, 1, 2)) / 255, **options), image)


def test_gathers(device):
    table, rows, columns = normal(50, 24), integers(-50, 50, 3, 7), integers(-24, 24, 7)
    check(device, lambda x, i, j: (x[i], x[i, j]), table, rows, columns)


@pytest.mark.parametrize("index", [50, -51])
def test_an_index_out_of_range_is_an_error(device, index):
    table, good, bad = (normal(50, 24), plait.asarray([1, 2, 3]), plait.asarray([1, index, 3]))
    model = compiled(lambda x, i: x[i], [table, good], device)
    for run in (model, lambda x, i: x[i], lambda x, i: x[i, i * 0]):
        with pytest.raises(IndexError, match=f"index {index} is out of range .* size 50"):
            run(table.to_device(device), bad.to_device(device))
    assert_same(model(table, good), table[good])


REDUCTIONS = {
    "last": ((70, 37), lambda x: x.sum(-1)),
    "first": ((70, 37), lambda x: x.max(0)),
    "apart": ((5, 6, 7, 8), lambda x: x.min((0, 2))),
    "short": ((3, 5000), lambda x: x / (x * x).sum(0, keepdims=True)),
    "everything": ((1000, 700), lambda x: plait.abs(x).mean()),
    "long_columns": ((40_000, 6), lambda x: x.var(0)),
    "long_softmax": ((2, 100_000), lambda x: nn.softmax(x, -1)),
    "softmax": ((6, 33, 197), lambda x: nn.softmax(x, -1)),
    "layer_norm": ((50, 384), lambda x: nn.layer_norm(x + 100, (384,), x[0], x[1])),
    "group_norm": ((2, 12, 9, 9), lambda x: nn.group_norm(x, 3)),
    "of_nothing": ((4, 0), lambda x: x.sum(1)),
    "of_one": ((4, 1), lambda x: x.prod(1)),
    "truths": ((9, 300), lambda x: ((x > 2).any(1), (x > -3).all(1), (x > 0).sum())),
    "halves": ((9, 3000), lambda x: x.astype("float16").sum(1)),
    "extreme": ((9, 300), lambda x: (plait.round(x).argmax(1), plait.sqrt(x + 2.7).argmin(1))),
    "nan": ((9, 300), lambda x: plait.sqrt(x + 2.7).max(1)),
}


@pytest.mark.parametrize("name", REDUCTIONS)
def test_reductions(device, name):
    shape, function = REDUCTIONS[name]
    check(device, function, normal(*shape), tolerance=1e-4 if name == "layer_norm" else None)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ((1, 32), (32, 8)),
        ((1, 1300), (1300, 37)),
        ((16, 384), (384, 100)),
        ((197, 66), (66, 131)),
        ((2, 3, 40, 24), (3, 24, 52)),
        ((3, 50, 20), (20, 64)),
        ((600, 128), (128, 520)),
        ((5, 0), (0, 7)),
        ((3000,), (3000,)),
    ],
    ids=str,
)
def test_products(device, a, b):
    check(device, plait.matmul, normal(*a), normal(*b))


def test_products_of_transposes_and_of_doubles(device):
    check(device, lambda a, b: a.mT @ b.mT, normal(2, 36, 44), normal(2, 28, 36))
    check(device, plait.matmul, normal(33, 70, dtype="float64"), normal(70, 20, dtype="float64"))


def with_weights(device, function, x, *weights, **options):
    """The weights are constants of the model, which packs them and fuses around them."""
    model = compiled(lambda x: function(x, *weights), [x], device, **options)
    assert "on the CPU" not in model.explain()
    return model, function(x, *weights)


@pytest.mark.parametrize("rows", [4, 70])
def test_a_product_with_a_bias_and_an_epilogue(device, rows):
    x = normal(rows, 2048)

    def layer(x, weight, bias):
        return nn.gelu(nn.linear(x, weight, bias)) + x[:, :40]

    model, expected = with_weights(device, layer, x, normal(40, 2048) / 40, normal(40))
    assert "matmul+bias+gelu+add" in model.explain()
    assert_same(model(x), expected)


def test_attention_with_one_product_for_its_three_operands(device):
    x = normal(2, 19, 48)

    def attend(x, *weights):
        heads = [(x @ w).reshape(2, 19, 3, 16).swapaxes(1, 2) for w in weights]
        return nn.scaled_dot_product_attention(*heads, is_causal=True)

    model, expected = with_weights(device, attend, x, *(normal(48, 48) / 7 for _ in range(3)))
    assert model.explain().count("matmul") == 1
    assert_same(model(x), expected)


@pytest.mark.parametrize(
    ("queries", "keys", "depth", "width", "is_fused"),
    [
        (8, 2, 4, 4, True),
        (37, 64, 32, 64, True),
        (70, 201, 40, 7, True),
        (33, 130, 96, 100, True),
        (1, 70, 16, 16, False),
        (9, 20, 16, 130, False),
    ],
)
def test_attention_in_one_kernel_or_three(device, queries, keys, depth, width, is_fused):
    q, k, v = normal(23, 3, queries, depth), normal(23, 1, keys, depth), normal(3, keys, width)
    # The first query sees no key, and the second none of the first tile's.
    mask = np.where(rng.random((23, 1, queries, keys)) < 0.3, -np.inf, 0).astype("float32")
    mask[0, :, :1] = mask[0, :, 1:2, :64] = -np.inf
    for function in [
        lambda q, k, v, mask: nn.scaled_dot_product_attention(q * 3, k, v, mask),
        lambda q, k, v, mask: nn.softmax(q @ k.mT / 5 + mask, -1) @ v,
    ]:
        model = check(device, function, q, k, v, plait.asarray(mask))
        assert ("queries on" in model.explain()) == is_fused


def test_the_largest_products_and_convolutions_which_cuda_gives_to_its_libraries(device):
    if "cuda" not in str(device):
        pytest.skip("only CUDA has such libraries")
    x, bias = normal(1300, 1304), normal(1300)
    assert "cuBLASLt" in check(device, lambda x, b: nn.relu(x @ x.mT + b), x, bias).explain()
    x, weight = normal(8, 96, 56, 57), normal(104, 96, 3, 3)
    model = check(
        device, lambda x, w: nn.relu(nn.conv2d(x, w, padding=1)), x, weight, tolerance=1e-4
    )
    assert "cuDNN" in model.explain()


def test_bfloat16_rounds_the_operands_and_nothing_else(device):
    x, weight = normal(300, 520), normal(520, 260)
    model, exact = with_weights(device, plait.matmul, x, weight, precision="bfloat16")
    rounded = [operand.astype("bfloat16").astype("float32") for operand in (x, weight)]
    assert_same(model(x), plait.matmul(*rounded))
    assert plait.abs(model(x) - exact).max() > 0.01
    assert ("tensor cores" in model.explain()) == device.startswith("cuda")


CONVOLUTIONS = {
    "colours": ((2, 3, 21, 18), (20, 3, 7, 7), {"stride": 2, "padding": 3}),
    "plain": ((1, 32, 14, 15), (48, 32, 3, 3), {"padding": 1}),
    "points": ((2, 24, 9, 9), (30, 24, 1, 1), {"stride": 2}),
    "two_channels": ((1, 2, 9, 12), (8, 2, 2, 2), {"padding": 1}),
    "deep": ((1, 256, 4, 4), (16, 256, 3, 3), {"padding": 1}),
    "groups": ((2, 12, 10, 9), (18, 4, 3, 2), {"groups": 3, "dilation": 2, "padding": (2, 0)}),
    "depthwise": ((2, 40, 33, 31), (40, 1, 5, 5), {"groups": 40, "padding": 2}),
    "odd_depthwise": ((1, 7, 9, 9), (7, 1, 3, 3), {"groups": 7, "stride": 2}),
    "one_axis": ((2, 8, 50), (12, 8, 5), {"padding": 2}),
    "three_axes": ((1, 4, 6, 7, 8), (8, 4, 3, 3, 3), {"padding": 1}),
}


@pytest.mark.parametrize("name", CONVOLUTIONS)
def test_convolutions(device, name):
    shape, kernel, options = CONVOLUTIONS[name]
    conv = getattr(nn, f"conv{len(shape) - 2}d")

    def layer(x, weight, bias):
        return nn.relu(conv(x, weight, bias, **options))

    x, weight, bias = normal(*shape), normal(*kernel), normal(kernel[0])
    model, expected = with_weights(device, layer, x, weight, bias)
    assert_same(model(x), expected)
    assert_same(layer(*(tensor.to_device(device) for tensor in (x, weight, bias))), expected)


def test_layers_whose_channels_come_last(device):
    def layers(x, expand, mix, project):
        wide = nn.silu(nn.conv2d(x, expand))
        mixed = nn.max_pool2d(nn.conv2d(wide, mix, padding=1, groups=32), 3, 1, 1)
        return nn.conv2d(mixed, project, padding=1) + x

    x = normal(4, 8, 40, 40)
    weights = normal(32, 8, 1, 1), normal(32, 1, 3, 3), normal(8, 32, 3, 3)
    model, expected = with_weights(device, layers, x, *weights)
    assert_same(model(x), expected)


POOLS = {
    "max": lambda x: nn.max_pool2d(x, 3, 2, 1, ceil_mode=True),
    "dilated": lambda x: nn.max_pool2d(x, 2, 1, dilation=3),
    "average": lambda x: nn.avg_pool2d(x, 3, 2, 1, ceil_mode=True, count_include_pad=False),
    "with_padding": lambda x: nn.avg_pool2d(x, 3, 2, 1, ceil_mode=True),
}


@pytest.mark.parametrize("name", POOLS)
def test_pooling(device, name):
    check(device, POOLS[name], normal(2, 6, 12, 9))


def scattered(x):
    return plait.scatter_add(x, 1, (plait.abs(x) % 8).astype("int64"), x)


# By the name of each routine, and then what else has no kernel.
ON_THE_CPU = {
    "accumulate": lambda x: plait.cumulative_sum(x, axis=1),
    "sort": lambda x: plait.argsort(x[:, ::2]),
    "searchsorted": lambda x: plait.searchsorted(plait.sort(x[0]), x[1]),
    "scatter": scattered,
    "fft": plait.fft.rfft,
    "decompose": plait.linalg.inv,
    "complex": lambda x: plait.real(plait.exp(plait.complex(x, x))) + 1,
}


def test_no_routine_is_left_out():
    declared = re.findall(r'name = "(\w+)"', (SOURCE / "ir/routines.h").read_text())
    with_tests_of_their_own = {"compress", "nms", "draw", "extreme", "dequantize"}
    assert set(declared) == set(ON_THE_CPU) - {"complex"} | with_tests_of_their_own


@pytest.mark.parametrize("name", ON_THE_CPU)
def test_what_has_no_kernel_runs_on_the_cpu(device, name):
    model = check(device, ON_THE_CPU[name], normal(8, 8), on_cpu=True, tolerance=1e-4)
    assert re.search(rf"on the CPU, with \d+ bytes from {device} and \d+ back", model.explain())


@pytest.mark.parametrize("dtype", ["int8", "int4"])
def test_quantized_weights(device, dtype):
    table, ids = plait.quantize(normal(20, 48), dtype, axis=-1), integers(0, 20, 5)

    def layers(ids):
        return nn.linear(nn.embedding(ids, table), table)

    model = compiled(layers, [ids], device)
    assert ("on the CPU" in model.explain()) == (dtype == "int4")
    assert_same(model(ids), layers(ids))


def test_sizes_that_depend_on_data(device):
    check(device, lambda x: x[x > 0] * 2, normal(9, 7))


def test_suppression(device):
    corners = plait.abs(normal(30, 2))
    boxes = plait.concat([corners, corners + 1], axis=1)
    check(device, lambda boxes, scores: nn.nms(boxes, scores, 0.4), boxes, normal(30), on_cpu=True)


def test_random_numbers_are_those_of_the_cpu(device):
    def draw(where):
        model = compiled(lambda x: x + plait.random.uniform(x.shape), [normal(500)], where)
        return model.runner(seed=5).run({"input": plait.zeros(500)})["output"]

    assert_same(draw(device), draw("cpu"))


def test_branches_and_loops(device):
    def function(x, rows):
        x = plait.cond(x.sum() > 0, lambda x: x * 2, lambda x: x - 1, x)
        return plait.scan(lambda total, row: (total + row, total * row), x, rows)

    check(device, function, normal(8), normal(5, 8))
