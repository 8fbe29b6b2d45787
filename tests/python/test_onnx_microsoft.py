"""The ops of com.microsoft, against ONNX Runtime."""

import numpy as np
import pytest
from onnx import helper
from onnx_models import check, model, normal, value

BATCH, STEPS, PAST, HEADS, WIDTH = 2, 5, 3, 4, 16
HIDDEN = HEADS * WIDTH
X = normal(BATCH, STEPS, HIDDEN)
PADDING = np.int32([[1] * STEPS, [1] * (STEPS - 2) + [0, 0]])
ANGLES = normal(32, WIDTH // 2)


def check_op(op, *inputs, outputs=1, **attributes):
    """An input or an output that is None is left out."""
    names = ["" if x is None else f"x{i}" for i, x in enumerate(inputs)]
    feed = {name: np.asarray(x) for name, x in zip(names, inputs, strict=True) if name}
    results = [f"y{i}" for i in range(outputs)] if isinstance(outputs, int) else outputs
    domain = "" if op.startswith("Simplified") else "com.microsoft"
    node = helper.make_node(op, names, results, domain=domain, **attributes)
    declared = [value(name, x.shape, x.dtype) for name, x in feed.items()]
    check(model([node], declared, [name for name in results if name]), feed)


def test_activations():
    for op in ("Gelu", "FastGelu", "QuickGelu"):
        check_op(op, X)
    for op in ("BiasGelu", "FastGelu"):
        check_op(op, X, normal(HIDDEN))
    check_op("QuickGelu", X, alpha=1.1)


@pytest.mark.parametrize("flags", list(np.ndindex(2, 2, 2, 2)))
def test_fused_matmul(flags):
    names = ("transA", "transB", "transBatchA", "transBatchB")
    x = normal(3, 3, 3, 3)
    check_op("FusedMatMul", x, x[::-1] + 1, alpha=0.5, **dict(zip(names, flags, strict=True)))


def test_layer_normalisations():
    scale, shift, bias = normal(3, HIDDEN)
    with_sum = ["y", "", "", "sum"]
    check_op("SimplifiedLayerNormalization", X, scale, epsilon=1e-3)
    check_op("SkipLayerNormalization", X, X[::-1], scale)
    check_op("SkipLayerNormalization", X, X[:1], scale, shift, bias, outputs=with_sum)
    check_op("SkipSimplifiedLayerNormalization", X, X[::-1], scale, bias, outputs=with_sum)


@pytest.mark.parametrize("mask", [None, PADDING])
def test_embedding_with_normalisation(mask):
    words = np.arange(BATCH * STEPS, dtype=np.int32).reshape(BATCH, STEPS)
    tables = normal(20, HIDDEN), normal(9, HIDDEN), normal(2, HIDDEN)
    check_op(
        "EmbedLayerNormalization", words, words % 2, *tables, *normal(2, HIDDEN), mask, outputs=3
    )


@pytest.mark.parametrize("unidirectional", [0, 1])
@pytest.mark.parametrize(
    "mask", [None, PADDING, np.int32([5, 3]), np.int32([5, 4, 0, 0]), np.stack([PADDING] * 5, 1)]
)
def test_attention(mask, unidirectional):
    weights = normal(HIDDEN, 3 * HIDDEN) / 8, normal(3 * HIDDEN)
    check_op("Attention", X, *weights, mask, num_heads=HEADS, unidirectional=unidirectional)


def test_attention_with_a_past_or_a_bias():
    weights = normal(HIDDEN, 3 * HIDDEN) / 8, normal(3 * HIDDEN)
    past = normal(2, BATCH, HEADS, PAST, WIDTH)
    check_op("Attention", X, *weights, None, past, num_heads=HEADS, unidirectional=1, outputs=2)
    bias = normal(BATCH, HEADS, STEPS, STEPS)
    sizes = {"qkv_hidden_sizes": [48, 48, 96], "scale": 0.3}
    check_op("Attention", X, *weights, PADDING, None, bias, num_heads=HEADS, **sizes)


@pytest.mark.parametrize("unidirectional", [0, 1])
def test_multi_head_attention(unidirectional):
    options = {"num_heads": HEADS, "unidirectional": unidirectional}
    qkv, past = normal(3, *X.shape), normal(2, BATCH, HEADS, PAST, WIDTH)
    bias = normal(1, HEADS, STEPS, STEPS)
    check_op("MultiHeadAttention", *qkv, **options)
    check_op("MultiHeadAttention", *qkv, normal(3 * HIDDEN), PADDING, bias, **options)
    check_op("MultiHeadAttention", *qkv, None, None, None, *past, outputs=3, **options)
    check_op("MultiHeadAttention", X, *past, num_heads=HEADS)


@pytest.mark.parametrize(
    "options",
    [{}, {"local_window_size": 2}, {"softcap": 2.0}, {"do_rotary": 1}, {"smooth_softmax": 1}],
    ids=str,
)
@pytest.mark.parametrize(("steps", "lengths", "room"), [(5, [5, 5], 0), (1, [7, 7], 6)])
def test_group_query_attention(steps, lengths, room, options):
    query, (key, values) = X[:, :steps], normal(2, BATCH, steps, 2 * WIDTH)
    rest = [*normal(2, BATCH, 2, room, WIDTH), np.int32(lengths) - 1, np.int32(max(lengths))]
    rest += [np.cos(ANGLES), np.sin(ANGLES)] * options.get("do_rotary", 0)
    options = {"num_heads": HEADS, "kv_num_heads": 2, "outputs": 3, **options}
    check_op("GroupQueryAttention", query, key, values, *rest, **options)
    packed = np.concatenate([query, key, values], -1)
    check_op("GroupQueryAttention", packed, None, None, *rest, **options)


@pytest.mark.parametrize("interleaved", [0, 1])
@pytest.mark.parametrize("positions", [np.int64([2]), np.arange(10).reshape(2, 5)[::-1]])
def test_rotary_embedding(positions, interleaved):
    for x in (X, normal(BATCH, HEADS, STEPS, WIDTH)):
        tables = np.cos(ANGLES), np.sin(ANGLES)
        check_op("RotaryEmbedding", x, positions, *tables, interleaved=interleaved)
