"""The layers that only an optimised plan has, against PyTorch in float64."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import plait
from plait import Spec, nn


def assert_close(result, expected, context=""):
    expected = np.asarray(expected, np.float32)
    scale = float(np.abs(expected).max(initial=1e-3))
    np.testing.assert_allclose(
        np.asarray(result), expected, rtol=0, atol=2e-5 * scale, strict=True, err_msg=context
    )


def exact(*arrays):
    return [torch.from_numpy(np.array(x, np.float64)) for x in arrays]


def compiled(function, *inputs, **options):
    return plait.compile(function, *(Spec(x.dtype, x.shape) for x in inputs), **options)


class Dice:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)

    def pick(self, *options):
        return options[self.random.integers(len(options))]

    def normal(self, *shape):
        return self.random.standard_normal(shape, dtype=np.float32)

    def weights(self, *shape):
        return self.normal(*shape) / np.float32(np.prod(shape[1:]) ** 0.5)

    def activation(self):
        name = self.pick("relu", "relu6", "silu", "gelu", "leaky_relu", "hardswish")
        return getattr(nn, name), getattr(F, name)


def check_winograd(dice):
    inputs, outputs = dice.pick(16, 19, 40, 130, 300), dice.pick(7, 16, 33, 70, 130)
    x = dice.normal(dice.pick(1, 1, 3), inputs, dice.pick(4, 7, 12, 30), dice.pick(7, 8, 18, 45))
    weight, bias = dice.weights(outputs, inputs, 3, 3), dice.normal(outputs)
    padding = (dice.pick(0, 1, 1, 2), dice.pick(0, 1, 1, 5))
    sums = F.conv2d(*exact(x, weight, bias), 1, padding)
    residual = dice.normal(*sums.shape) * dice.pick(0, 1)
    ours, theirs = dice.activation()
    is_constant = dice.pick(True, True, False)

    def function(x, given, residual):
        y = nn.conv2d(x, weight if is_constant else given, bias, 1, padding)
        return ours(y + residual)

    model = compiled(function, x, weight, residual)
    result = model(x, weight, residual)
    assert_close(result, theirs(sums + exact(residual)[0]), model.explain())
    alone = compiled(function, x, weight, residual, threads=1)
    np.testing.assert_array_equal(alone(x, weight, residual), result)
    return model.explain()


def test_winograd_matches_the_direct_sums():
    plans = "".join(check_winograd(Dice(seed)) for seed in range(60))
    assert plans.count("plain weights") > 5
    assert plans.count("transformed weights") > 5


@pytest.mark.parametrize("channels", [(32, 21), (130, 70)])
@pytest.mark.parametrize("outlier", [30, 1e2, 300, 1e3, 1e6, np.inf, np.nan])
def test_winograd_keeps_an_outlier_within_its_windows(channels, outlier):
    dice = Dice(0)
    x, weight = dice.normal(2, channels[0], 13, 24), dice.weights(channels[1], channels[0], 3, 3)
    bias, residual = dice.normal(channels[1]), dice.normal(2, channels[1], 13, 24)
    clean = F.relu(F.conv2d(*exact(x, weight, bias), 1, 1) + exact(residual)[0]).numpy()
    x[..., 15:] = x[..., 5, 6] = outlier
    is_far = np.ones((13, 24), bool)
    is_far[:, 14:] = is_far[4:7, 5:8] = False
    model = compiled(lambda x: nn.relu(nn.conv2d(x, weight, bias, 1, 1) + residual), x)
    assert "Winograd" in model.explain()
    error = np.abs(np.asarray(model(x)) - clean)[..., is_far]
    assert error.max() < 5e-5 * clean.max()


def test_winograd_is_only_for_optimised_plans():
    x, weight = Dice(0).normal(1, 32, 16, 16), Dice(1).weights(32, 32, 3, 3)
    assert "Winograd" not in compiled(lambda x: nn.conv2d(x, weight), x, optimize=False).explain()


def check_depthwise(dice):
    inputs, channels = dice.pick(3, 8, 21), dice.pick(5, 16, 20, 68, 144, 203)
    x = dice.normal(dice.pick(1, 2), inputs, dice.pick(5, 14, 61), dice.pick(7, 16, 29, 70))
    lead, size = dice.pick(1, 1, 3), (dice.pick(1, 3, 5), dice.pick(3, 3, 5, 7))
    first = [dice.weights(channels, inputs, lead, lead), dice.normal(channels)]
    second = [dice.weights(channels, 1, *size), dice.normal(channels)]
    leading = dice.pick(1, 2) if lead > 1 else 1, lead // 2
    dilation = dice.pick(1, 1, 2)
    padding = (size[0] // 2 * dilation + dice.pick(0, 0, 3), size[1] // 2 + dice.pick(0, 0, 1))
    sliding = dice.pick(1, 2, (3, 1)), padding, (dilation, 1), channels
    (ours, theirs), (our_last, their_last) = dice.activation(), dice.activation()
    is_read_twice = dice.pick(False, False, True)
    sums = F.conv2d(*exact(x, *first), *leading)
    residual = dice.normal(*sums.shape)
    between = theirs(sums + exact(residual)[0])

    def function(x, residual):
        y = ours(nn.conv2d(x, *first, *leading) + residual)
        return our_last(nn.conv2d(y, *second, *sliding)), y if is_read_twice else x

    model = compiled(function, x, residual)
    expected = their_last(F.conv2d(between, *exact(*second), *sliding))
    assert_close(model(x, residual)[0], expected, model.explain())
    return model.explain()


def test_a_convolution_fused_with_a_depthwise_one_matches_the_two():
    plans = "".join(check_depthwise(Dice(seed)) for seed in range(120))
    assert plans.count("lines at a time") > 20
    assert plans.count("depthwise lines") > 10


def check_dilated_depthwise(dice):
    size, dilation, channels = dice.pick(3, 5), dice.pick(2, 3, 4), dice.pick(16, 37)
    x = dice.normal(2, channels, dice.pick(17, 20), dice.pick(33, 46, 47, 64))
    weight, bias = dice.weights(channels, 1, size, size), dice.normal(channels)
    reach = (size - 1) * dilation
    sliding = 1, dice.pick(0, 1, reach // 2, reach - 1, reach, reach + 1), dilation, channels
    sums = F.conv2d(*exact(x, weight, bias), *sliding)
    residual = dice.normal(*sums.shape)

    def function(x, residual):
        return nn.relu(nn.conv2d(x, weight, bias, *sliding) + nn.avg_pool2d(residual, 1))

    model = compiled(function, x, residual)
    assert_close(model(x, residual), F.relu(sums + exact(residual)[0]), model.explain())
    return model.explain()


def check_narrow_groups(dice):
    width, groups = dice.pick(2, 3, 4, 8, 16), dice.pick(2, 5, 13, 32)
    x = dice.normal(dice.pick(1, 2), width * groups, dice.pick(3, 9), dice.pick(9, 16, 29))
    weight = dice.weights(width * groups * dice.pick(1, 1, 1, 2), width, dice.pick(1, 3), 3)
    bias, sliding = dice.normal(len(weight)), (dice.pick(1, 2), dice.pick(0, 1, 2), 1, groups)
    x[0, -1, 0, 0] = np.inf  # which must stay within its group
    expected = F.conv2d(*exact(x, weight, bias), *sliding).numpy()
    model = compiled(lambda x: nn.conv2d(x, weight, bias, *sliding), x)
    for result in (model(x), nn.conv2d(x, weight, bias, *sliding)):
        assert_close(
            np.nan_to_num(result, posinf=9, neginf=-9), np.nan_to_num(expected, posinf=9, neginf=-9)
        )
    return model.explain()


def test_narrow_groups_go_by_lines():
    plans = "".join(check_narrow_groups(Dice(seed)) for seed in range(120))
    assert plans.count("depthwise lines") > 5


def test_a_dilated_depthwise_convolution_goes_by_lines():
    plans = "".join(check_dilated_depthwise(Dice(seed)) for seed in range(60))
    assert plans.count("depthwise lines") > 30


@pytest.mark.parametrize("rows", [1, 2, 3, 16])
@pytest.mark.parametrize("depth", [5, 1000])
@pytest.mark.parametrize("columns", [16, 64, 100, 131, 256, 1000])
def test_a_few_rows_times_packed_weights(rows, depth, columns):
    dice = Dice(0)
    x, residual = dice.normal(rows, depth), dice.normal(rows, columns)
    weight, bias = dice.weights(columns, depth), dice.normal(columns)

    def run(threads):
        def function(x, residual):
            return nn.relu(nn.linear(x, weight, bias) + residual)

        return compiled(function, x, residual, threads=threads)(x, residual)

    assert_close(run(2), F.relu(F.linear(*exact(x, weight, bias)) + exact(residual)[0]))
    np.testing.assert_array_equal(run(1), run(2))


def test_a_window_that_lies_in_the_padding_of_the_depth_reads_nothing():
    x, weight = np.ones((1, 16, 1, 8, 20), np.float32), np.ones((16, 1, 1, 3, 3), np.float32)
    assert not np.asarray(nn.conv3d(x, weight, None, (3, 1, 1), 1, 1, 16)).any()


def test_a_gate_moves_to_the_weights():
    dice = Dice(0)
    x, gate, weight = (
        dice.normal(1, 20, 30, 30),
        dice.normal(1, 20, 1, 1),
        dice.weights(9, 20, 1, 1),
    )
    model = compiled(lambda x, gate: nn.conv2d(gate * x, weight), x, gate)
    assert "float32[9, 20, 1, 1] = multiply" in model.explain()
    assert_close(model(x, gate), F.conv2d(*exact(x * gate, weight)))


@pytest.mark.parametrize(
    ("spelled", "is_gelu"),
    [
        (lambda x, erf: x * 0.5 * (1 + erf(x / 2**0.5)), True),
        (lambda x, erf: x * (erf(x * 0.5**0.5) + 1) * 0.5, True),
        (lambda x, erf: x * (0.5 * (erf(x / 2**0.5) + 1)), True),
        (lambda x, erf: x * 0.5 * (1 + erf(x / 1.41)), False),
        (lambda x, erf: -x * 0.5 * (1 + erf(x / 2**0.5)), False),
    ],
)
def test_gelu_is_known_however_it_is_spelled(spelled, is_gelu):
    x = Dice(0).normal(500) * 3
    model = compiled(lambda x: spelled(x, plait.erf), x)
    assert ("= gelu(" in model.explain()) == is_gelu
    assert_close(model(x), spelled(*exact(x), torch.erf))


@pytest.mark.parametrize(
    ("cubic", "is_gelu"),
    [
        (lambda x: x + 0.044715 * x**3, True),
        (lambda x: x * x * x * 0.05 + x, True),
        (lambda x: x + 0.044715 * x**2, False),
        (lambda x: x - 0.044715 * x**3, False),
    ],
)
def test_gelu_with_tanh_keeps_its_constants(cubic, is_gelu):
    def spelled(x, tanh):
        return 0.5 * x * (1 + tanh(0.7978845608 * cubic(x)))

    x = Dice(0).normal(500) * 3
    model = compiled(lambda x: spelled(x, plait.tanh), x)
    assert ("= gelu(" in model.explain()) == is_gelu
    assert_close(model(x), spelled(*exact(x), torch.tanh))


@pytest.mark.parametrize("sizes", [(3, 7), ("batch", "length")])
@pytest.mark.parametrize(
    ("view", "rows"),
    [
        (lambda y: y, 21),
        (lambda y: y[:, -1], 3),
        (lambda y: y[1:, ::2], 8),
        (lambda y: y[..., 2:], None),
        (lambda y: y.reshape((*y.shape[:2], 2, 10)), None),
    ],
)
def test_views_of_rows_move_before_their_product(sizes, view, rows):
    dice = Dice(0)
    x, weight, bias = dice.normal(3, 7, 9), dice.weights(20, 9), dice.normal(20)

    def function(x, nn=nn, weights=(weight, bias)):
        y = nn.linear(x.reshape((-1, 9)), *weights)
        return nn.silu(view(y.reshape((*x.shape[:2], 20))))

    model = plait.compile(function, Spec("float32", (*sizes, 9)))
    assert_close(model(x), function(*exact(x), F, exact(weight, bias)))
    text = model.explain(**({"batch": 3, "length": 7} if "batch" in sizes else {}))
    assert ("matmul+bias+silu" in text) == (rows is not None)
    assert f"product {rows or 21}x9x20" in text


@pytest.mark.parametrize(
    ("layer", "moves"),
    [
        (lambda nn, x: nn.avg_pool2d(x, 2), True),
        (lambda nn, x: nn.avg_pool2d(x, 3, 2, ceil_mode=True), True),
        (lambda nn, x: nn.avg_pool2d(x, 3, 2, 1), False),
        (lambda nn, x: nn.max_pool2d(x, 2), False),
    ],
)
@pytest.mark.parametrize("is_shared", [False, True])
def test_a_pixelwise_convolution_moves_after_an_average(layer, moves, is_shared):
    dice = Dice(0)
    x, weights = dice.normal(2, 18, 10, 13), (dice.weights(6, 9, 1, 1), dice.normal(6) + 3)

    def function(x, nn=nn, weights=weights):
        y = nn.conv2d(x, *weights, 1, 0, 1, 2)
        return layer(nn, y) + (y[:, :, :1, :1] if is_shared else 0)

    model = plait.compile(function, Spec("float32", ("batch", 18, "height", 13)))
    assert_close(model(x), function(*exact(x), F, exact(*weights)))
    assert ("product 260x" not in model.explain(batch=2, height=10)) == (moves and not is_shared)


@pytest.mark.parametrize("mode", ["nearest", "bilinear", "bicubic"])
@pytest.mark.parametrize(("size", "window"), [((11, 20), 1), ((11, 3), 1), ((11, 20), 2)])
def test_a_pixelwise_convolution_moves_before_an_enlargement(mode, size, window):
    dice = Dice(0)
    x, weights = dice.normal(2, 18, 5, 7), (dice.weights(9, 18, window, window), dice.normal(9))

    def function(x, nn=nn, weights=weights):
        return nn.relu(nn.conv2d(nn.interpolate(x, size, mode=mode), *weights))

    model = plait.compile(function, Spec("float32", ("batch", 18, 5, 7)))
    assert_close(model(x), function(*exact(x), F, exact(*weights)))
    assert ("product 70x" in model.explain(batch=2)) == (size[1] > 7 and window == 1)


@pytest.mark.parametrize("stride", [(3,), (2, 2), (1, 3), (2, 3, 2)])
@pytest.mark.parametrize("has_bias", [False, True])
def test_a_transposed_convolution_whose_windows_tile_is_a_product(stride, has_bias):
    dice, name = Dice(0), f"conv_transpose{len(stride)}d"
    x = dice.normal(2, 7, *(3, 5, 17)[-len(stride) :])
    weights = [dice.weights(7, 11, *stride), dice.normal(11)][: 1 + has_bias]
    model = plait.compile(
        lambda x: getattr(nn, name)(x, *weights, stride=stride),
        Spec("float32", ("batch", *x.shape[1:-1], "width")),
    )
    assert_close(model(x), getattr(F, name)(*exact(x, *weights), stride=stride))
    assert "= matmul" in model.explain()


LOWEST = float(np.finfo(np.float32).min)


def guarded(weights):
    return plait.where(plait.isnan(weights), 0, weights)


def swapped_by_merging(k):
    merged = plait.reshape(k, (-1, *k.shape[-2:])).mT
    return plait.reshape(merged, (*k.shape[:-2], *merged.shape[1:]))


# Each takes queries, keys, values, which keys are allowed, and a scale.
SPELLINGS = [
    lambda q, k, v, ok, s: nn.softmax(q @ k.mT * s + plait.where(ok, 0.0, LOWEST)) @ v,
    lambda q, k, v, ok, s: nn.softmax(plait.where(ok, q @ k.mT / (1 / s), -np.inf)) @ v,
    lambda q, k, v, ok, s: nn.softmax(plait.where(~ok, LOWEST, q @ k.mT) * s) @ v,
    lambda q, k, v, ok, s: nn.softmax((q * s) @ k.mT - (1 - ok.astype("float32")) * 1e9) @ v,
    lambda q, k, v, ok, s: nn.scaled_dot_product_attention(q, k, v, ok, scale=s),
    lambda q, k, v, ok, s: (
        guarded(
            nn.softmax(
                (q * s**0.5) @ (swapped_by_merging(k) * s**0.5) + plait.where(ok, 0.0, -np.inf)
            )
        )
        @ v
    ),
]


@pytest.mark.parametrize("spelling", range(len(SPELLINGS)))
def test_attention_is_known_however_it_is_spelled(spelling):
    for seed in range(40):
        dice = Dice(seed)
        heads, shared = dice.pick(((), ()), ((3,), (3,)), ((2, 3), (2, 3)), ((2, 2, 3), (2, 2, 1)))
        queries, keys = dice.pick(1, 2, 5, 31, 150), dice.pick(2, 9, 16, 70, 400)
        depth, columns = dice.pick(3, 16, 40), dice.pick(2, 16, 21, 80)
        q = dice.normal(*heads, queries, depth)
        k, v = dice.normal(*shared, keys, depth), dice.normal(*shared, keys, columns)
        by_batch = (*heads[:1], *[1] * len(heads[1:]))
        ok = (
            dice.random.random((*dice.pick((), by_batch, heads), dice.pick(1, queries), keys)) < 0.5
        )
        if dice.pick(True, False):
            ok = ok | (np.arange(keys) > 0)
        ok[..., -1] = True

        model = compiled(lambda *x: SPELLINGS[spelling](*x, 0.25), q, k, v, ok)
        assert "= attention(" in model.explain()
        scores = np.where(ok, q.astype(float) @ k.swapaxes(-1, -2) * 0.25, -np.inf)
        assert_close(model(q, k, v, ok), torch.softmax(*exact(scores), -1).numpy() @ v, f"{seed}")


@pytest.mark.parametrize("spelling", range(len(SPELLINGS)))
def test_a_query_with_no_key_gets_what_the_ops_give(spelling):
    dice = Dice(0)
    inputs = dice.normal(2, 3, 9, 8), dice.normal(2, 3, 20, 8), dice.normal(2, 3, 20, 5)
    ok = np.arange(20) < np.array([0, 7]).reshape(2, 1, 1, 1)
    expected = SPELLINGS[spelling](*map(plait.asarray, (*inputs, ok)), 0.25)
    result = compiled(lambda *x: SPELLINGS[spelling](*x, 0.25), *inputs, ok)(*inputs, ok)
    np.testing.assert_allclose(result, expected, atol=1e-5)


@pytest.mark.parametrize(
    "scores",
    [
        lambda s, mask: (s + (mask + 1e5)) * 0.3,
        lambda s, mask: (s + mask * 1e6) * 0.25,
        lambda s, mask: s * 1e10 + mask * 1e9,
    ],
)
def test_attention_rounds_large_terms_as_the_ops_do(scores):
    q, k, v = (np.round(Dice(seed).normal(2, 30, 8) * 8) / 8 for seed in range(3))
    mask = -np.float32(np.arange(30) >= np.array([0, 9]).reshape(2, 1, 1))

    def function(q, k, v, mask):
        return nn.softmax(scores(q @ k.mT, mask)) @ v

    expected = function(*map(plait.asarray, (q, k, v, mask)))
    assert_close(compiled(function, q, k, v, mask)(q, k, v, mask), expected)


@pytest.mark.parametrize(
    ("first", "fill", "is_fused"),
    [((1, 3), -100, True), ((1, 3), -1e9, False), ((8, 3), -100, False)],
)
@pytest.mark.parametrize("batch", [8, "n"])
def test_attention_in_windows_takes_a_bias_and_a_mask_for_each(first, fill, is_fused, batch):
    dice = Dice(0)
    q, k, v = (np.round(dice.normal(8, 3, 9, 8) * 8) / 8 for _ in range(3))
    bias, mask = dice.normal(*first, 9, 9), np.float32(dice.normal(1, 4, 1, 9, 9) > 0) * fill

    def function(q, k, v):
        windows = (q @ k.mT + bias).reshape(-1, 4, 3, 9, 9) + mask
        return nn.softmax(windows.reshape(q.shape[0], 3, 9, 9)) @ v

    model = plait.compile(function, *[Spec("float32", (batch, 3, 9, 8))] * 3)
    assert_close(model(q, k, v), function(*map(plait.asarray, (q, k, v))))
    assert ("attention" in model.explain()) == is_fused


def test_the_flags_of_rows_round_as_the_mask_does():
    x, weight, level = Dice(0).normal(4, 8), Dice(1).weights(8, 8), np.full((4, 1), 3, np.float32)
    shift = -(level * np.float32(0.1))

    def function(x, level, shift):
        tenth = level * 0.1
        rows = nn.layer_norm(x @ weight, (8,))
        return plait.sum(plait.where(tenth + shift >= 0, rows, 0.0), 0), tenth

    model = compiled(function, x, level, shift)
    model(x * np.nan, level, shift + 1)
    assert_close(model(x, level, shift)[0], function(*map(plait.asarray, (x, level, shift)))[0])


class RandomEncoder:
    """Layers over [batch, length, width] tokens with a mask, and then some way to read them."""

    def __init__(self, seed):
        self.seed = seed

    def __call__(self, x, mask):
        dice = self.dice = Dice(self.seed)
        self.mask = mask
        steps = [self.attend, self.attend, self.feed_forward, self.feed_forward, self.unit_length]
        values = [self.linear(x)]
        for _ in range(dice.pick(1, 2, 4)):
            step = self.mix_rows if dice.random.random() < 0.1 else dice.pick(*steps)
            values.append(step(values[-1]))
        return self.read(values[-1]), self.read(dice.pick(values[-1], *values))

    def linear(self, x, width=24):
        weight, bias = self.dice.weights(width, x.shape[-1]), self.dice.normal(width)
        if self.dice.pick(True, False):
            return nn.linear(x, weight, bias)
        rows = nn.linear(plait.reshape(x, (-1, x.shape[-1])), weight, bias)
        return plait.reshape(rows, (*x.shape[:-1], width))

    def attend(self, x):
        def heads(y):
            return plait.permute_dims(plait.reshape(y, (*x.shape[:2], 3, 8)), (0, 2, 1, 3))

        if self.dice.pick(True, False):
            parts = [self.linear(x) for _ in range(3)]
        else:
            whole = self.linear(x, 72)
            parts = [whole[..., i : i + 24] for i in (0, 24, 48)]
        ok = (self.mask != 0)[:, None, None]
        if self.dice.pick(True, False, False):
            positions = plait.arange(x.shape[1])
            ok = ok & (positions <= positions[:, None])
        y = self.dice.pick(SPELLINGS[0], *SPELLINGS[2:])(*map(heads, parts), ok, 0.25)
        return x + self.linear(plait.reshape(plait.permute_dims(y, (0, 2, 1, 3)), x.shape))

    def feed_forward(self, x):
        return nn.layer_norm(x + self.linear(nn.gelu(self.linear(x, 50))), (24,))

    def unit_length(self, x):
        return x / plait.sqrt(plait.sum(x * x, -1, True))

    def mix_rows(self, x):
        return self.dice.pick(
            x - plait.mean(x, 1, True), x[:, ::-1], plait.cumulative_sum(x, axis=1)
        )

    def read(self, x):
        weight = self.mask[..., None].astype("float32")
        spread = plait.broadcast_to(self.mask[..., None], x.shape).astype("float32")
        return self.dice.pick(
            plait.sum(x * weight, 1),
            plait.sum(x * spread, 1) / plait.maximum(plait.sum(spread, 1), 1),
            plait.max(plait.where(weight == 0, -9.0, x), 1),
            plait.sum(plait.where(weight > 0, x, 0.0), 1),
            weight * (x - plait.mean(x, 1, True)),
            x * weight,
            x[:, 0],
            self.linear(x[:, -1]),
            x,
        )


def test_skipping_rows_changes_no_output():
    skipping = 0
    for seed in range(150):
        dice, encoder = Dice(seed), RandomEncoder(seed)
        shape = (dice.pick(1, 3), dice.pick(1, 7, 40))
        sizes = dice.pick(shape, ("batch", "length"))
        model = plait.compile(encoder, Spec("float32", (*sizes, 24)), Spec("int64", sizes))
        lengths = dice.random.integers(0, shape[1] + 1, (shape[0], 1))
        right = np.arange(shape[1]) < lengths
        for mask in (right, right[:, ::-1], dice.random.random(shape) < 0.3):
            x, mask = dice.normal(*shape, 24), mask.astype(np.int64)
            # What a run leaves in the skipped rows must not reach the next one's results.
            model(np.full_like(x, np.nan), np.ones_like(mask))
            expected = encoder(plait.asarray(x), plait.asarray(mask))
            for result, wanted in zip(model(x, mask), expected, strict=True):
                assert np.isfinite(np.asarray(wanted)).all()
                assert_close(result, wanted, f"seed {seed}")
        named = dict(zip(sizes, shape, strict=True)) if sizes != shape else {}
        skipping += "live rows only" in model.explain(**named)
    assert skipping > 50


def test_silu_is_right_over_its_whole_range():
    x = np.concatenate([np.linspace(-120, 120, 99_999), [1e-30, -1e30, 1e30, np.inf, np.nan]])
    x = x.astype(np.float32)
    np.testing.assert_allclose(nn.silu(x), F.silu(*exact(x)), rtol=1e-5, atol=1e-36)
