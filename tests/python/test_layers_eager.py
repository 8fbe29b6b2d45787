"""Products and layers against NumPy, SciPy and PyTorch: options, types, named sizes and errors."""

from itertools import product

import numpy as np
import pytest
import scipy.signal
import torch
import torch.nn.functional as F
from torchvision import ops

import plait
from plait import Spec, nn


def normal(*shape, dtype="float32", seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(dtype)


def numbers(dtype, *shape, seed=0):
    random = np.random.default_rng([seed, *shape])
    if dtype == "bool":
        return random.random(shape) < 0.1
    if "int" in dtype:
        return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype=dtype)
    values = random.standard_normal(shape)
    return (values + 1j * random.standard_normal(shape) if "complex" in dtype else values).astype(
        dtype
    )


def assert_same(result, expected):
    if isinstance(expected, tuple):
        for one, other in zip(result, expected, strict=True):
            assert_same(one, other)
        return
    result, expected = np.asarray(result), np.asarray(expected)
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind not in "fc":
        return np.testing.assert_array_equal(result, expected)
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=1)
    tolerance = {3: 2e-3, 6: 2e-5, 15: 1e-12}[np.finfo(expected.dtype).precision]
    np.testing.assert_allclose(result, expected, rtol=0, atol=tolerance * float(scale))


def check(function, expected, *arrays, named=None):
    """Eagerly, compiled, and compiled with names for the sizes of the first array's axes."""
    assert_same(function(*map(plait.asarray, arrays)), expected)
    specs = [Spec(str(x.dtype), x.shape) for x in arrays]
    assert_same(plait.compile(function, *specs)(*arrays), expected)
    axes = range(arrays[0].ndim) if named is None else named
    shape = [f"n{i}" if i in axes else size for i, size in enumerate(arrays[0].shape)]
    specs[0] = Spec(str(arrays[0].dtype), tuple(shape))
    assert_same(plait.compile(function, *specs)(*arrays), expected)


def like_torch(name, *arrays, named=None, peer=F, **options):
    expected = getattr(peer, name)(*map(torch.tensor, arrays), **options)
    ours = getattr(plait if peer is torch else nn, name)
    check(lambda *xs: ours(*xs, **options), expected, *arrays, named=named)


DTYPES = "bool int8 uint8 int16 uint16 int32 uint32 int64 uint64".split()
DTYPES += "float16 float32 float64 complex64 complex128".split()
SHAPES = [
    ((3, 4), (4, 2)),
    ((37, 70), (70, 45)),
    ((2, 1, 20, 30), (3, 30, 17)),
    ((37, 70), (70,)),
    ((2, 9, 140), (140, 3)),
    ((70,), (2, 70, 45)),
    ((70,), (70,)),
    ((3, 5, 8), (3, 8, 1)),
    ((3, 2, 0), (3, 0, 3)),
    ((5, 0), (0,)),
    ((0, 4), (4, 3)),
]


@pytest.mark.parametrize("dtype", DTYPES)
def test_matmul(dtype):
    for left, right in SHAPES:
        a, b = numbers(dtype, *left), numbers(dtype, *right, seed=1)
        check(plait.matmul, a @ b, a, b)
        for x, y in product((a, np.asfortranarray(a), a[::-1]), (b, np.asfortranarray(b))):
            assert_same(plait.matmul(x, y), x @ y)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("rows, columns", [(1, 1), (1, 50), (3, 50), (50, 1), (50, 2), (20, 50)])
def test_linear_with_what_follows_it(dtype, rows, columns):
    x, weight = normal(rows, 900, dtype=dtype), normal(columns, 900, dtype=dtype, seed=1)
    bias = normal(columns, dtype=dtype)
    expected = np.maximum(x @ weight.T + bias, 0).astype("float32")

    def layer(x, weight=weight):
        return plait.astype(nn.relu(nn.linear(x, weight, bias)), plait.float32)

    check(lambda x: layer(x), expected, x)
    check(layer, expected, x, weight)


@pytest.mark.parametrize(
    "subscripts, shapes",
    [
        ("ij,jk", [(3, 4), (4, 5)]),
        ("ba, aC", [(3, 4), (4, 5)]),
        ("ii", [(4, 4)]),
        ("iji->ji", [(4, 3, 4)]),
        ("ij->", [(3, 4)]),
        ("...ij,...jk->...ki", [(2, 1, 3, 4), (5, 4, 2)]),
        ("i...,i...", [(3, 2, 4), (3, 4)]),
        ("ij,ij->i", [(3, 4), (3, 1)]),
        ("ij,jk->ik", [(3, 1), (4, 5)]),
        ("i,j", [(3,), (4,)]),
        (",i", [(), (4,)]),
        ("ab,cd,bc,de->ea", [(2, 3), (4, 5), (3, 4), (5, 2)]),
        ("i,i,i", [(4,), (4,), (4,)]),
        ("bhqd,bhkd->bhqk", [(2, 3, 4, 5), (2, 3, 6, 5)]),
        ("ij,jk->ik", [(3, 0), (0, 5)]),
    ],
)
@pytest.mark.parametrize("dtype", ["bool", "int16", "float32", "complex128"])
def test_einsum(subscripts, shapes, dtype):
    arrays = [numbers(dtype, *shape, seed=i) for i, shape in enumerate(shapes)]
    check(lambda *xs: plait.einsum(subscripts, *xs), np.einsum(subscripts, *arrays), *arrays)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "float64", "complex64"])
def test_contractions(dtype):
    a, b, v = numbers(dtype, 2, 3, 4), numbers(dtype, 3, 4, 5), numbers(dtype, 4)
    for axes in (0, 2, (2, 1), ([-1, 1], [1, 0])):
        expected = np.tensordot(a, b, axes)
        check(lambda x, y, axes=axes: plait.tensordot(x, y, axes), expected, a, b)
    for x, y in ((a, b), (a, v), (v, b), (v, v), (a, b[0]), (a, v[0, ...])):
        check(plait.dot, np.dot(x, y), x, y)
    check(plait.outer, np.outer(a, v), a, v)
    check(plait.vecdot, np.vecdot(a, v), a, v)
    y = b[:, :, 0]
    check(lambda x, y: plait.vecdot(x, y, axis=-2), np.vecdot(a, y, axis=-2), a, y)


@pytest.mark.parametrize("beta, alpha", [(1, 1), (0, 1), (0, 2), (0.5, -2)])
def test_added_products(beta, alpha):
    start = normal(5)
    start[0] = np.nan
    for name, shapes in {
        "addmm": [(3, 4), (4, 5)],
        "addmv": [(5, 4), (4,)],
        "addr": [(3,), (5,)],
        "baddbmm": [(2, 3, 4), (2, 4, 5)],
    }.items():
        operands = [normal(*shape) for shape in shapes]
        like_torch(name, start, *operands, peer=torch, beta=beta, alpha=alpha)


@pytest.mark.parametrize("name", ["convolve2d", "correlate2d"])
@pytest.mark.parametrize("dtype", ["int64", "float32", "float64", "complex64"])
def test_signals(name, dtype):
    modes, boundaries = ("full", "same", "valid"), ("fill", "wrap", "symm")
    for mode, boundary, shape in product(modes, boundaries, [(3, 4), (2, 1), (7, 80)]):
        x, kernel = numbers(dtype, 6, 75), numbers(dtype, *shape)
        if dtype == "int64":
            x, kernel = x >> 50, kernel >> 50
        swaps = mode == "valid" and kernel.size > x.size
        expected = getattr(scipy.signal, name)(x, kernel, mode, boundary, 2)
        if swaps:  # SciPy's correlate2d then conjugates the other input than its correlate does
            expected = getattr(scipy.signal, name[:-2])(x, kernel, mode, method="direct")

        def slide(x, kernel, mode=mode, boundary=boundary):
            return getattr(plait, name)(x, kernel, mode, boundary, 2)

        check(slide, expected, x, kernel, named=[] if swaps else None)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_convolution(dtype):
    for (inputs, outputs, groups), stride in product(
        [(1, 1, 1), (6, 40, 2), (37, 37, 37), (32, 32, 1)], (1, 2, 3)
    ):
        x = normal(2, inputs, 9, 75, dtype=dtype)
        weight = normal(outputs, inputs // groups, 3, 3, dtype=dtype)
        bias = normal(outputs, dtype=dtype)
        options = {"stride": stride, "padding": (1, 2), "groups": groups}
        expected = F.conv2d(*map(torch.tensor, (x, weight, bias)), **options).relu().float()

        def layer(x, weight=weight, bias=bias, options=options):
            return plait.astype(nn.relu(nn.conv2d(x, weight, bias, **options)), plait.float32)

        check(lambda x, layer=layer: layer(x), expected, x)


@pytest.mark.parametrize("axes", [1, 2, 3])
def test_transposed_convolution(axes):
    random = np.random.default_rng(axes)
    for _ in range(25):
        size, stride, dilation = (random.integers(1, most, axes) for most in (5, 4, 3))
        groups = int(random.integers(1, 3))
        like_torch(
            f"conv_transpose{axes}d",
            normal(2, 2 * groups, *[8] * axes, dtype="float64"),
            normal(2 * groups, 3, *size, dtype="float64"),
            normal(3 * groups, dtype="float64"),
            stride=stride.tolist(),
            padding=random.integers(0, 4, axes).tolist(),
            output_padding=random.integers(0, np.maximum(stride, dilation)).tolist(),
            groups=groups,
            dilation=dilation.tolist(),
        )


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("shape", [(2, 3, 7, 6), (2, 3, 8, 150), (3, 5, 41)])
def test_pooling(dtype, shape):
    x = normal(*shape, dtype=dtype).round()
    x[..., 2, 3] = np.nan
    for stride, padding, ceil_mode in product((1, 2, 3), (0, 1), (False, True)):
        window = {"kernel_size": 3, "stride": stride, "padding": padding, "ceil_mode": ceil_mode}
        like_torch("max_pool2d", x, **window, dilation=(1, 2), return_indices=True)
        like_torch("avg_pool2d", x, **window, count_include_pad=stride == 2)
        like_torch("avg_pool2d", x, **window, divisor_override=5)
    for size in (1, (1, 3), (4, 5), (None, 2), (9, 200)):
        like_torch("adaptive_avg_pool2d", x, output_size=size)


def test_pooling_indices_in_one_and_three_axes():
    like_torch("max_pool1d", normal(2, 3, 9), kernel_size=3, padding=1, return_indices=True)
    like_torch("max_pool3d", normal(2, 4, 5, 6), kernel_size=2, padding=1, return_indices=True)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_normalisation(dtype):
    x, a, b = normal(2, 6, 4, 5, dtype=dtype), normal(6, dtype=dtype), normal(5, dtype=dtype)
    like_torch("celu", x, alpha=0.5)
    like_torch("selu", x)
    like_torch("instance_norm", x)
    like_torch("instance_norm", x, a, a * a, a, -a)
    like_torch("instance_norm", x, a, a * a, a, -a, use_input_stats=False)
    like_torch("rms_norm", x, normalized_shape=(4, 5))
    expected = F.rms_norm(torch.tensor(x), (5,), torch.tensor(b), 0.1)
    check(lambda x, b: nn.rms_norm(x, (5,), b, 0.1), expected, x, b)
    for size, beta in product((1, 2, 5, 9), (0.75, 0.3)):
        like_torch("local_response_norm", x, size=size, alpha=0.5, beta=beta, k=2.0)
    x[0, :, 0] = 0
    for p in (0, 1, 2, 2.5, np.inf, -np.inf):
        like_torch("normalize", x + (p <= 0), p=p)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_attention(dtype):
    name = "scaled_dot_product_attention"
    q, k = normal(2, 4, 5, 8, dtype=dtype), normal(2, 4, 7, 8, dtype=dtype)
    v = normal(2, 4, 7, 3, dtype=dtype)
    mask = normal(5, 7) > 0
    mask[2] = False
    like_torch(name, q, k, v)
    like_torch(name, q, k, v, mask, scale=0.2)
    like_torch(name, q, k, v, normal(4, 1, 7, dtype=dtype))
    like_torch(name, q, k, v, is_causal=True)
    like_torch(name, q, k[:, :2], v[:, :2], enable_gqa=True)
    like_torch(name, q, k[:, :, :0], v[:, :, :0])
    assert not np.asarray(getattr(nn, name)(q, k, v, mask))[:, :, 2].any()


@pytest.mark.filterwarnings("ignore:LSTM with projections")
@pytest.mark.parametrize("kind", ["lstm", "projected", "gru"])
def test_recurrent_layers(kind):
    torch.manual_seed(0)
    for layers, both, bias, first, shape in product(
        (1, 2), (False, True), (False, True), (False, True), [(5, 2, 3), (5, 3)]
    ):
        options = {"num_layers": layers, "bidirectional": both, "batch_first": first}
        extra = {"proj_size": 2} if kind == "projected" else {}
        module = (torch.nn.GRU if kind == "gru" else torch.nn.LSTM)(
            3, 4, bias=bias, **options, **extra
        ).requires_grad_(False)
        params = [p.numpy() for p in module.parameters()]
        x = normal(*shape)
        state = None
        for _ in range(2):  # from zeros, and then from where that ended
            output, last = module(torch.tensor(x), state)

            def layer(x, state=state, params=params, bias=bias, options=options):
                return (nn.gru if kind == "gru" else nn.lstm)(x, state, params, bias, **options)

            expected = (output, last) if kind == "gru" else (output, *last)
            check(lambda x, layer=layer: tuple(layer(x)), expected, x)
            state = last


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_filtered_resizing(dtype):
    x = normal(2, 3, 23, 30, dtype=dtype)
    for to in ({"size": (7, 4)}, {"size": (40, 11)}, {"scale_factor": 0.3}, {"size": (23, 2)}):
        like_torch("interpolate", x, **to, mode="area")
        for mode, corners in product(("bilinear", "bicubic"), (False, True)):
            like_torch("interpolate", x, **to, mode=mode, align_corners=corners, antialias=True)
    like_torch("interpolate", x, scale_factor=1.7, mode="bilinear", recompute_scale_factor=True)
    like_torch("interpolate", x[0], size=7, mode="area")
    like_torch("interpolate", x[None], size=2, mode="area")


@pytest.mark.parametrize("mode", ["bilinear", "nearest", "bicubic"])
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("corners", [False, True])
def test_grid_sample(mode, padding, corners):
    options = {"mode": mode, "padding_mode": padding, "align_corners": corners}
    for shape in [(2, 3, 5, 7), (2, 9, 1, 6)] + [(2, 2, 3, 4, 5)] * (mode != "bicubic"):
        grid = 1.5 * normal(2, *[4] * (len(shape) - 2), len(shape) - 2, dtype="float64")
        like_torch("grid_sample", normal(*shape, dtype="float64"), grid, **options)
    wild = np.array([[[[np.nan, 0], [np.inf, -1e30]]]], "float32")
    assert nn.grid_sample(normal(1, 1, 3, 3), wild, **options).shape == (1, 1, 1, 2)


def boxes(count, dtype="float32"):
    random = np.random.default_rng(count)
    corner = random.uniform(-4, 20, (count, 2))
    return np.hstack([corner, corner + random.uniform(0, 15, (count, 2))]).astype(dtype)


@pytest.mark.parametrize("ratio, aligned", list(product((-1, 1, 2), (False, True))))
def test_roi_align(ratio, aligned):
    x = normal(2, 5, 12, 14, dtype="float64")
    rois = np.hstack([np.arange(9)[:, None] % 2, boxes(9, "float64")])
    rois[0, 1:] = [-300, -200, 150, 400]
    options = {"output_size": (2, 3), "spatial_scale": 0.7, "sampling_ratio": ratio}
    for some in (rois, rois[:0]):
        like_torch("roi_align", x, some, peer=ops, aligned=aligned, **options)
    lists = [rois[:4, 1:], rois[4:, 1:]]
    expected = ops.roi_align(torch.tensor(x), [torch.tensor(b) for b in lists], **options)
    assert_same(nn.roi_align(x, lists, **options), expected)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("count", [0, 1, 400])
def test_suppression(dtype, count):
    b, scores = boxes(count, dtype), normal(count, dtype=dtype)
    groups = np.arange(count) % 3 - 1
    like_torch("nms", b, scores, peer=ops, iou_threshold=0.3)
    like_torch("batched_nms", b, scores, groups, peer=ops, iou_threshold=0.3)
    kept = ops.batched_nms(*map(torch.tensor, (b, scores, groups)), 0.3).numpy()
    for most in (0, 7, 1000):

        def best(*xs, most=most):
            return nn.batched_nms(*xs, 0.3, score_threshold=0.5, max_output=most)

        check(best, kept[scores[kept] > 0.5][:most], b, scores, groups)


def test_box_convert_and_one_hot():
    for source, target in product(("xyxy", "xywh", "cxcywh"), repeat=2):
        like_torch("box_convert", boxes(5), peer=ops, in_fmt=source, out_fmt=target)
    for classes in (-1, 7):
        like_torch("one_hot", np.array([[0, 3], [4, 1]]), num_classes=classes)


IMAGE, MATRIX = normal(1, 2, 4, 4), normal(3, 4)


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: plait.matmul(plait.asarray(["a"]), plait.asarray(["b"])), "matmul"),
        (lambda: plait.einsum("ij,jk", MATRIX), "is for 2 operands"),
        (lambda: plait.einsum(""), "is for 1 operands"),
        (lambda: plait.einsum("ijk", MATRIX), "do not fit"),
        (lambda: plait.einsum("i.", MATRIX), "expected letters"),
        (lambda: plait.einsum("ii", MATRIX), "equal sizes|broadcast"),
        (lambda: plait.einsum("ij->ii", MATRIX), "each output subscript once"),
        (lambda: plait.einsum("ij->k", MATRIX), "each output subscript once"),
        (lambda: plait.einsum("ij,jk", MATRIX, MATRIX), "broadcast"),
        (lambda: plait.tensordot(MATRIX, MATRIX, 3), "tensordot"),
        (lambda: plait.tensordot(MATRIX, MATRIX, ([0, 0], [0, 0])), "twice"),
        (lambda: plait.vecdot(MATRIX, MATRIX[:, :1]), "equal sizes"),
        (lambda: plait.addmm(MATRIX, MATRIX, MATRIX.T), "broadcasts to the product"),
        (lambda: plait.convolve2d(MATRIX, MATRIX.T, "valid"), "fit inside"),
        (lambda: nn.conv_transpose2d(IMAGE, normal(2, 1, 2, 2), stride=0), "above zero"),
        (lambda: nn.conv_transpose2d(IMAGE, normal(2, 1, 2, 2), padding=3), "not empty"),
        (lambda: nn.conv_transpose2d(IMAGE, normal(3, 1, 2, 2)), "input channels"),
        (lambda: nn.adaptive_avg_pool2d(IMAGE, -1), "negative"),
        (lambda: nn.batch_norm(MATRIX, MATRIX[0], MATRIX[0], None, None, True), "inference"),
        (lambda: nn.lstm(MATRIX, None, [MATRIX]), "parameters each"),
        (lambda: nn.gru(MATRIX, None, [MATRIX, MATRIX], False), "shape that the others imply"),
        (lambda: nn.grid_sample(IMAGE, IMAGE), "a coordinate for each"),
        (lambda: nn.one_hot([3], 3), "3"),
        (lambda: nn.one_hot([-1], 3), "range"),
        (lambda: nn.nms(MATRIX, MATRIX[0], 0.5), "one entry for each box"),
        (lambda: nn.roi_align(IMAGE, np.array([[1.0, 0, 0, 2, 2]]), 2), "range"),
    ],
)
def test_errors(call, message):
    with pytest.raises(plait.Error, match=message):
        call()
