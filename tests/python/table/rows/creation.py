import numpy as np

from ..elements import ARITHMETIC, EVERY, FLOATS, INEXACT, NUMBERS, REALS, SIGNED, with_zeros
from ..row import DTYPE, Input, Sized, covered_by, row

SHAPE = Sized(lambda a, c: (a, c))
X = Input("ac")


def unset(results):
    """Only the shape and the type mean anything."""
    return []


for order in "CF":
    row("empty", np.empty, SHAPE, DTYPE, order=order, canonical=unset)
    row("zeros", np.zeros, SHAPE, DTYPE, order=order)
    row("ones", np.ones, SHAPE, DTYPE, order=order, types=ARITHMETIC)
    row("full", np.full, SHAPE, 3, DTYPE, order=order, types=ARITHMETIC)
row("zeros", np.zeros, (), DTYPE)
row("full", np.full, SHAPE, Input(""))
row("empty_like", np.empty_like, X, canonical=unset)
row("zeros_like", np.zeros_like, X)
row("zeros_like", np.zeros_like, X, dtype="int16")
row("ones_like", np.ones_like, X, types=ARITHMETIC)
row("full_like", np.full_like, X, 7, types=ARITHMETIC)
row("eye", np.eye, Sized(lambda c: c), dtype=DTYPE, types=ARITHMETIC)
row("eye", np.eye, Sized(lambda a: a), Sized(lambda c: c), k=-1, dtype=DTYPE, types=ARITHMETIC)


def arange(*bounds, dtype):
    """Casts the elements, where NumPy would cast the step."""
    return np.arange(*bounds).astype(dtype)


row("arange", arange, Sized(lambda a: a), dtype=DTYPE, types=REALS)
row("arange", arange, Sized(lambda c: c), -4, -3, dtype=DTYPE, types=FLOATS + SIGNED)
row("arange", arange, 0.5, 9.25, 0.75, dtype=DTYPE, types=REALS)
for endpoint in [True, False]:
    options = {"endpoint": endpoint, "dtype": DTYPE, "types": INEXACT}
    row("linspace", np.linspace, 1, 7.5, Sized(lambda c: c), **options)
    row("logspace", np.logspace, 1, 3.5, Sized(lambda c: c), base=2.0, **options)
for indexing in ["xy", "ij"]:
    row("meshgrid", np.meshgrid, Input("a"), Input("b"), Input("c"), indexing=indexing)

row("asarray", np.asarray, X)
row("asarray", np.asarray, X, copy=True)
row("asarray", np.asarray, [[1, 2, 3], [4, 5, 0]], DTYPE, types=ARITHMETIC)
row("from_dlpack", np.from_dlpack, X, types=ARITHMETIC, eager_only="it shares memory")
row("frombuffer", np.frombuffer, bytes(range(64)), "int16", 5, 8, types=EVERY[:1])

CALLS_BACK = {"eager_only": "it calls back for each element"}
row(
    "fromfunction",
    lambda f, shape, dtype: np.fromfunction(f, shape, dtype=int).astype(dtype),
    lambda i, j: (2 * i + j) % 7,
    SHAPE,
    dtype=DTYPE,
    types=NUMBERS,
    **CALLS_BACK,
)
row(
    "map",
    lambda f, *xs, dtype: np.vectorize(f, [object])(*xs).astype(dtype),
    lambda x, y: y if x else x,
    Input("ac", with_zeros),
    Input("c"),
    dtype=DTYPE,
    **CALLS_BACK,
)
row(
    "fold",
    lambda f, x, axis: np.frompyfunc(f, 2, 1).reduce(x, axis).astype(x.dtype),
    lambda total, x: x if x else total,
    Input("abc", with_zeros),
    axis=1,
    **CALLS_BACK,
)

covered_by(
    "../devices/test_tensors.py", "devices", "device_description", "to_device", "synchronize"
)
covered_by("test_files.py", "load", "save")
covered_by("test_mapped_files.py", "create_mapped")
covered_by("test_gguf.py", "load_metadata")
covered_by("test_images.py", "image.read", "image.write")
covered_by("test_compile.py", "compile")
covered_by("test_onnx_files.py", "load_model")
covered_by(
    "table/test_inspection.py",
    *["result_type", "can_cast", "isdtype", "finfo", "iinfo", "broadcast_shapes"],
    *["may_share_memory", "shares_memory", "compare"],
    *["set_threads", "get_threads", "instruction_set"],
)
covered_by(
    "table/test_distributions.py",
    *[f"random.{name}" for name in "uniform normal integers bernoulli multinomial fill".split()],
)
covered_by("test_onnx_editing.py", "register_op")
covered_by("test_analysis.py", "summarize_model", "missed_fusions", "profile", "verify")
covered_by("test_arrow.py", "from_arrow")
covered_by("test_labels.py", "with_labels")
covered_by("test_ragged.py", "ragged.from_offsets", "ragged.from_rows", "ragged.to_padded")
covered_by("test_quantized_tensors.py", "quantize", "dequantize", "from_codes")
covered_by("test_quantized_models.py", "quantization_report")
covered_by("test_sparse.py", "to_dense", "to_layout", "sparse.coo", "sparse.csr", "sparse.csc")
covered_by("test_sparse.py", "sparse.from_dense", "sparse.from_scipy", "sparse.to_scipy")
