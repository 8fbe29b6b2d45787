#!/usr/bin/env python3
"""Time every function as ops.py does, on small and large inputs, and list the worst gaps.

NumPy's column uses SciPy where NumPy lacks a function. A case that ends in `.shape` has no one
right value, so only its shape is checked.
"""

import importlib
import math
from types import EllipsisType

import numpy as np
import ops
from ops import Case

SIZES = {"small": (16, 24), "large": (1000, 1200)}
WORST_SHOWN = 40


def each(names: str, *case: str | EllipsisType | None) -> dict[str, Case]:
    """A case for each name, with `$` for the name. "ours:theirs" gives PyTorch's too."""
    cases: dict[str, Case] = {}
    for entry in names.split():
        ours, _, theirs = entry.partition(":")
        texts = (ops.expression(case, library) for library in ops.LIBRARIES)
        cases[ours] = tuple(
            text and text.replace("$", name)
            for text, name in zip(texts, (ours, ours, theirs or ours), strict=True)
        )
    return cases


# The keys are the functions' names. See `operands` here and in ops.py for the variables.
ELEMENTWISE: dict[str, Case] = {
    **each("abs negative sign square floor ceil trunc round exp expm1", "xp.$(a)"),
    **each("sin cos tan atan sinh cosh tanh asinh deg2rad rad2deg", "xp.$(a)"),
    **each("isnan isinf isfinite signbit", "xp.$(a)"),
    **each("reciprocal sqrt log log1p log2 log10", "xp.$(positive)"),
    **each("asin acos atanh", "xp.$(unit)"),
    **each("erf erfc digamma", "xp.$(positive)", "special.$(positive)", ...),
    **each("frac rsqrt", "xp.$(positive)", None, ...),
    "positive": ("xp.positive(a)", ..., "a.clone()"),
    "acosh": ("xp.acosh(above_one)",),
    "lgamma": ("xp.lgamma(positive)", "special.gammaln(positive)", ...),
    "logical_not": ("xp.logical_not(mask)",),
    **each("bitwise_invert:bitwise_not", "xp.$(n)"),
    **each("conj:conj_physical", "xp.$(z)"),
    **each("add subtract multiply maximum minimum atan2 hypot logaddexp", "xp.$(a, b)"),
    **each("copysign nextafter isclose", "xp.$(a, b)"),
    **each("equal:eq not_equal less less_equal greater greater_equal", "xp.$(a, b)"),
    **each("divide floor_divide remainder fmod", "xp.$(a, positive)"),
    **each("pow float_power", "xp.$(positive, a)"),
    **each("logical_and logical_or logical_xor", "xp.$(mask, other_mask)"),
    **each("bitwise_and bitwise_or bitwise_xor", "xp.$(n, counts)"),
    **each("bitwise_left_shift bitwise_right_shift", "xp.$(n, counts)"),
    **each("lerp addcmul addcdiv", "xp.$(a, b, positive)", None, ...),
    "complex": ("xp.complex(a, b)", None, ...),
    "where": ("xp.where(mask, a, 0.0)",),
    "clip": ("xp.clip(a, -0.5, 0.5)",),
}
OTHER_TYPES: dict[str, Case] = {
    f"{name}:{dtype}": case
    for dtype, cases in {
        "complex64": each("abs exp log sqrt sin sum", "xp.$(z)")
        | each("multiply divide", "xp.$(z, z)"),
        "float64": each("exp tanh atan sum", "xp.$(d)") | each("multiply", "xp.$(d, d)"),
        "float16": each("exp", "xp.$(half)") | each("add", "xp.$(half, half)"),
        "int32": each("sum max", "xp.$(n)") | each("multiply floor_divide", "xp.$(n, counts)"),
        "uint8": each("max argmax", "xp.$(u)") | each("add", "xp.$(u, u)"),
    }.items()
    for name, case in cases.items()
}
CREATION: dict[str, Case] = {
    **each("zeros ones", "xp.$(shape, dtype=xp.float32)"),
    **each("zeros_like ones_like", "xp.$(a)"),
    "empty": ("xp.empty(shape, dtype=xp.float32).shape",),
    "empty_like": ("xp.empty_like(a).shape",),
    "full": ("xp.full(shape, 2.5, dtype=xp.float32)",),
    "full_like": ("xp.full_like(a, 2.5)",),
    "eye": ("xp.eye(R, C, dtype=xp.float32)",),
    "arange": ("xp.arange(R * C)",),
    **each("linspace logspace", "xp.$(0, 2, R * C, dtype=xp.float32)"),
    "meshgrid": ("xp.meshgrid(column, row, indexing='ij')",),
    "asarray": ("xp.asarray(numbers, dtype=xp.float32)",),
    "from_dlpack": ("xp.from_dlpack(foreign)",),
    "frombuffer": ("xp.frombuffer(buffer, dtype=xp.float32)",),
    "random.uniform": (
        "xp.random.uniform(shape).shape",
        "random.random(shape, 'f').shape",
        "xp.rand(shape).shape",
    ),
    "random.normal": (
        "xp.random.normal(shape).shape",
        "random.standard_normal(shape, 'f').shape",
        "xp.randn(shape).shape",
    ),
    "random.integers": (
        "xp.random.integers(shape, 0, 100).shape",
        "random.integers(0, 100, shape).shape",
        "xp.randint(0, 100, shape).shape",
    ),
    "random.bernoulli": ("xp.random.bernoulli(chance).shape", None, "xp.bernoulli(chance).shape"),
    "random.multinomial": (
        "xp.random.multinomial(chance, 16).shape",
        None,
        "xp.multinomial(chance, 16, True).shape",
    ),
}
MANIPULATION: dict[str, Case] = {
    "astype": ("xp.astype(a, xp.int32)", ..., "a.int()"),
    "astype:float16": ("xp.astype(a, xp.float16)", ..., "a.half()"),
    **each("copy:clone ravel squeeze atleast_1d atleast_2d atleast_3d", "xp.$(a)"),
    **each("fliplr flipud tril triu diagonal", "xp.$(a)"),
    **each("real imag", "xp.$(z)"),
    **each("swapaxes moveaxis", "xp.$(a, 0, 1)"),
    "ascontiguousarray": ("xp.ascontiguousarray(stepped)", ..., "stepped.contiguous()"),
    "reshape": ("xp.reshape(a, (C, R))",),
    "flatten": ("xp.flatten(a)", None, ...),
    **each("expand_dims:unsqueeze", "xp.$(a, 1)"),
    **each("permute_dims:permute", "xp.$(a, (1, 0))"),
    "resize": ("xp.resize(a, (R - 1, C))", ..., "a.clone().resize_(R - 1, C)"),
    "matrix_transpose": ("xp.matrix_transpose(a)", ..., "a.mT"),
    "flip": ("xp.flip(a, (0, 1))",),
    "broadcast_to": ("xp.broadcast_to(row, shape)",),
    **each("broadcast_arrays:broadcast_tensors", "xp.$(a, row)"),
    "unfold": ("a.unfold(1, 4, 4)", None, ...),
    "as_strided": ("xp.as_strided(a, (4, 4), (2, 3))", None, ...),
    "concat": ("xp.concat([a, b])",),
    "stack": ("xp.stack([a, b], axis=-1)",),
    **each("unstack:unbind", "xp.$(a)"),
    **each("split:chunk", "xp.$(a, 4, 1)"),
    "split_sizes": ("xp.split_sizes(a, C // 4, 1)", None, "xp.split(a, C // 4, 1)"),
    "tile": ("xp.tile(a, (2, 2))",),
    **each("repeat:repeat_interleave", "xp.$(a, 2, 1)"),
    "repeat:counts": ("xp.repeat(a, times, 0)", ..., "xp.repeat_interleave(a, times, 0)"),
    "roll": ("xp.roll(a, 5, 1)",),
    "pad": ("xp.pad(a, 2)", ..., "nn.pad(a, (2, 2, 2, 2))"),
}
INDEXING: dict[str, Case] = {
    "select": ("xp.select(a, 1, 3)", "a[:, 3]", ...),
    "narrow": ("xp.narrow(a, 1, 3, 5)", "a[:, 3:8]", ...),
    "take": ("xp.take(a, columns, 1)", ..., "xp.index_select(a, 1, columns)"),
    **each("take_along_axis:take_along_dim", "xp.$(a, places, 1)"),
    "index:pairs": ("a[rows[:, None], places]",),
    **each("gather", "xp.$(a, 1, places)", None, ...),
    **each("scatter scatter_add", "xp.$(a, 1, places, b)", None, ...),
    "index_add": ("xp.index_add(a, 0, rows, b)", None, ...),
    "select_scatter": ("xp.select_scatter(a, row, 0, 3)", None, ...),
    "slice_scatter": ("xp.slice_scatter(a, stepped, 1, 0, C, 2)", None, ...),
    "masked_select": ("xp.masked_select(a, mask)", "a[mask]", ...),
    "masked_fill": ("xp.masked_fill(a, mask, 2.0)", None, ...),
    "masked_scatter": ("xp.masked_scatter(a, mask, b)", None, ...),
    "assign:mask": ("scratch.__setitem__(mask, 2.0) or scratch.shape",),
    "assign:rows": ("scratch.__setitem__(rows, b) or scratch.shape",),
}
REDUCTIONS: dict[str, Case] = {
    **each("sum mean min:amin max:amax", "xp.$(a, 1)"),
    **each("argmin argmax", "xp.$(a, 0)"),
    **each("var std", "xp.$(a, 1, correction=1)"),
    **each("all any", "xp.$(mask, 1)"),
    "prod": ("xp.prod(near_one, 1)",),
    "count_nonzero": ("xp.count_nonzero(mask, 1)",),
    "logsumexp": ("xp.logsumexp(a, 1)", "special.logsumexp(a, 1)", ...),
    "allclose": ("xp.allclose(a, a)",),
    "dist": ("xp.dist(a, b)", None, ...),
    **each("cumulative_sum:cumsum", "xp.$(a, axis=0)"),
    **each("cumulative_prod:cumprod", "xp.$(near_one, axis=1)"),
    "diff": ("xp.diff(a)",),
    "sort": ("xp.sort(flat)", ..., "xp.sort(flat)[0]"),
    "argsort": ("xp.argsort(a, stable=True)",),
    "topk": ("xp.topk(flat, 100)[0]", None, ...),
    "searchsorted": ("xp.searchsorted(ordered, a)",),
    "nonzero": ("xp.nonzero(mask)", ..., "xp.nonzero(mask, as_tuple=True)"),
    "argwhere": ("xp.argwhere(mask)",),
    "unique_values": ("xp.unique_values(n)", "xp.unique(n)", "xp.unique(n)"),
    "unique_counts": ("xp.unique_counts(n)[1]", ..., "xp.unique(n, return_counts=True)[1]"),
    "unique_inverse": ("xp.unique_inverse(n)[1]", ..., "xp.unique(n, return_inverse=True)[1]"),
    "unique_all": ("xp.unique_all(n)[3]", ..., "xp.unique(n, True, True, True)[2]"),
    "isin": ("xp.isin(n, n[0])",),
}
PRODUCTS: dict[str, Case] = {
    "matmul": ("xp.matmul(matrices, matrices)",),
    "matmul:float64": ("d @ d.T",),
    "matmul:complex64": ("z @ z.T",),
    "vecdot": ("xp.vecdot(a, b)", ..., "xp.linalg.vecdot(a, b)"),
    "dot": ("xp.dot(flat, flat)",),
    "outer": ("xp.outer(column, row)",),
    "tensordot": ("xp.tensordot(a, b, ([1], [1]))",),
    "einsum": ("xp.einsum('bij,bkj->bik', matrices, matrices)",),
    "addmm": ("xp.addmm(column, a, t)", "column + a @ t", ...),
    "addmv": ("xp.addmv(column, a, row)", "column + a @ row", ...),
    "addr": ("xp.addr(a, column, row)", None, ...),
    "baddbmm": ("xp.baddbmm(matrices, matrices, matrices)", None, ...),
    "convolve2d": (
        "xp.convolve2d(a, taps, 'valid')",
        "signal.convolve2d(a, taps, 'valid')",
        "nn.conv2d(a[None], taps.flip(0, 1)[None, None])[0]",
    ),
    "correlate2d": (
        "xp.correlate2d(a, taps, 'valid')",
        "signal.correlate2d(a, taps, 'valid')",
        "nn.conv2d(a[None], taps[None, None])[0]",
    ),
}
LINALG: dict[str, Case] = {
    **each("inv pinv cholesky svdvals eigvalsh matrix_rank det", "xp.linalg.$(definite)"),
    **each("qr svd eig eigh", "xp.linalg.$(definite)[1].shape"),
    **each("vector_norm matrix_norm", "xp.linalg.$(a)"),
    "eigvals": ("xp.linalg.eigvals(square).shape",),
    "slogdet": ("xp.linalg.slogdet(square)[1]",),
    "solve": ("xp.linalg.solve(definite, square)",),
    "matrix_power": ("xp.linalg.matrix_power(definite, 5)",),
    "trace": ("xp.linalg.trace(a)", ..., "xp.trace(a)"),
    "cross": ("xp.linalg.cross(points, other_points)",),
}
FFT: dict[str, Case] = {
    **each("fft ifft irfft hfft fftn ifftn irfftn", "xp.fft.$(z)"),
    **each("rfft rfftn fftshift ifftshift", "xp.fft.$(a)"),
    **each("fftfreq rfftfreq", "xp.fft.$(R * C).shape"),
    "ihfft": ("xp.fft.ihfft(a)", ..., "xp.fft.ihfft(a).resolve_conj()"),
}
BOTH_NN = """
    prelu(image, channels)
    softmax(a, 0)
    log_softmax(a, -1)
    batch_norm(image, channels, spreads, channels, channels)
    instance_norm(image)
    layer_norm(a, (C,))
    group_norm(image, 8, channels, channels)
    rms_norm(a, (C,), row)
    local_response_norm(image, 5)
    normalize(a)
    linear(a, b, column)
    embedding(rows, a)
    scaled_dot_product_attention(heads, heads, heads, is_causal=True)
    conv1d(sound, kernel[:, :, 0])
    conv2d(image, kernel, stride=2, padding=1)
    conv3d(volume, cube)
    conv_transpose1d(sound, kernel[:, :, 0], stride=2)
    conv_transpose2d(image, kernel, stride=2)
    conv_transpose3d(volume, cube, stride=2)
    max_pool1d(sound, 2)
    max_pool2d(image, 3, 2, 1)
    max_pool3d(volume, 2)
    avg_pool1d(sound, 2)
    avg_pool2d(image, 2)
    avg_pool3d(volume, 2)
    adaptive_avg_pool2d(image, 3)
    interpolate(image, scale_factor=2.0)
    grid_sample(image, grid, align_corners=False)
    pad(image, (2, 2, 2, 2), 'reflect')
    pixel_shuffle(image, 2)
    pixel_unshuffle(even_image, 2)
    one_hot(columns, C)
"""
NN: dict[str, Case] = {
    **each("relu relu6 leaky_relu elu celu selu gelu silu mish sigmoid", "nn.$(a)", None, ...),
    **each("hardsigmoid hardswish softplus softsign", "nn.$(a)", None, ...),
    **{
        call.strip().split("(")[0]: (f"nn.{call.strip()}", None, ...)
        for call in BOTH_NN.strip().splitlines()
    },
    "lstm": (
        "nn.lstm(steps, (state, state), lstm)[0]",
        None,
        "xp.lstm(steps, (state, state), lstm, True, 1, 0.0, False, False, False)[0]",
    ),
    "gru": (
        "nn.gru(steps, state, gru)[0]",
        None,
        "xp.gru(steps, state, gru, True, 1, 0.0, False, False, False)[0]",
    ),
    "box_convert": ("vision.box_convert(boxes, 'xyxy', 'cxcywh')", None, ...),
    "nms": ("vision.nms(boxes, column, 0.5)", None, ...),
    "batched_nms": ("vision.batched_nms(boxes, column, times, 0.5)", None, ...),
    "roi_align": ("vision.roi_align(image, [boxes], 7)", None, ...),
}
CASES: dict[str, Case] = {
    **ELEMENTWISE,
    **OTHER_TYPES,
    **CREATION,
    **MANIPULATION,
    **INDEXING,
    **REDUCTIONS,
    **PRODUCTS,
    **{
        f"{module}.{name}": case
        for module, cases in {"linalg": LINALG, "fft": FFT, "nn": NN}.items()
        for name, case in cases.items()
    },
    "stft": ("xp.stft(flat, 64, window=flat[:64], return_complex=True)", None, ...),
}


def operands(rows: int, columns: int) -> dict[str, np.ndarray]:
    random = np.random.default_rng(1)
    shape, side, image = (rows, columns), max(8, rows // 4), (4 + rows // 8, 4 + columns // 8)

    def normal(*shape: int) -> np.ndarray:
        return random.standard_normal(shape, dtype=np.float32)

    def uniform(low: float, high: float, *shape: int) -> np.ndarray:
        return random.uniform(low, high, shape).astype(np.float32)

    root = normal(side, side) / np.float32(math.sqrt(side))
    corners = uniform(0, image[0] / 2, rows, 2)
    return {
        "unit": uniform(-0.99, 0.99, *shape),
        "above_one": uniform(1, 9, *shape),
        "near_one": uniform(0.99, 1.01, *shape),
        "chance": uniform(0, 1, *shape),
        "half": normal(*shape).astype(np.float16),
        "z": normal(*shape) + 1j * normal(*shape),
        "counts": random.integers(1, 9, shape, dtype=np.int32),
        "other_mask": random.random(shape) < 0.5,
        "scratch": normal(*shape),
        "flat": normal(rows * columns),
        "column": normal(rows),
        "ordered": np.sort(normal(columns)),
        "times": random.integers(0, 4, rows),
        "columns": random.integers(0, columns, columns),
        "places": np.argsort(random.random(shape)),
        "square": root,
        "definite": 0.2 * root @ root.T + 0.8 * np.eye(side, dtype=np.float32),
        "matrices": normal(rows, 32, 32) if rows > 100 else normal(4, 8, 8),
        "points": normal(rows * columns // 3, 3),
        "other_points": normal(rows * columns // 3, 3),
        "taps": normal(5, 5),
        "channels": normal(32),
        "spreads": uniform(0.5, 2, 32),
        "sound": normal(1, 32, rows * columns // 64),
        "volume": normal(1, 8, *[4 + rows // 32] * 3),
        "cube": normal(8, 8, 3, 3, 3),
        "even_image": normal(1, 32, *(size // 2 * 2 for size in image)),
        "grid": uniform(-1, 1, 1, *image, 2),
        "heads": normal(1, 8, rows // 2, 64),
        "steps": normal(rows // 8, 8, 64),
        "state": normal(1, 8, 64),
        "boxes": np.hstack([corners, corners + uniform(1, image[0] / 4, rows, 2)]),
    }


def namespace(library: str, shape: tuple[int, int], threads: int) -> dict[str, object]:
    xp = importlib.import_module(library)
    random = np.random.default_rng(2)
    names = ops.namespace(library, shape, threads)
    names |= {name: xp.asarray(value) for name, value in operands(*shape).items()}
    for name, gates in (("lstm", 4 * 64), ("gru", 3 * 64)):
        sizes = [(gates, 64), (gates, 64), (gates,), (gates,)]
        names[name] = [xp.asarray(random.standard_normal(size, np.float32) / 8) for size in sizes]
    modules = {
        "plait": {"vision": "plait.nn"},
        "numpy": {"special": "scipy.special", "signal": "scipy.signal"},
        "torch": {"vision": "torchvision.ops"},
    }
    names |= {name: importlib.import_module(path) for name, path in modules[library].items()}
    return names | {
        "R": shape[0],
        "C": shape[1],
        "shape": shape,
        "random": random,
        "stepped": eval("b[:, ::2]", names),
        "numbers": random.random(shape[0] * 16).tolist(),
        "foreign": np.ones(shape),
        "buffer": bytearray(np.ones(shape, np.float32).tobytes()),
    }


if __name__ == "__main__":
    table = ops.main(CASES, SIZES, namespace)
    print("the worst gaps, where 0 is a failure:")
    for case in sorted(table, key=lambda case: ops.lead(table[case]))[:WORST_SHOWN]:
        print(f"{ops.lead(table[case]):5.2f}x  {case}")
