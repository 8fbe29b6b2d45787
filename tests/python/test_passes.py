"""Each rewrite fires where it should, and none changes a result."""

import re

import numpy as np
import pytest

import plait
from plait import Spec, nn

rng = np.random.default_rng(0)


def normal(*shape):
    return rng.standard_normal(shape, dtype=np.float32)


def assert_close(result, expected):
    result, expected = np.asarray(result), np.asarray(expected)
    scale = float(np.abs(expected).max(initial=1))
    np.testing.assert_allclose(result, expected, rtol=0, atol=1e-4 * scale, strict=True)


def layers(function, *inputs):
    """The optimised plan's layers, once it has been checked against the eager ops."""
    model = plait.compile(function, *(Spec(x.dtype, x.shape) for x in inputs))
    results, expected = model(*inputs), function(*map(plait.asarray, inputs))
    if not isinstance(results, tuple):
        results, expected = [results], [expected]
    for result, wanted in zip(results, expected, strict=True):
        assert_close(result, wanted)
    names = re.findall(r"= ([\w+]+)\(", model.explain())
    return [name for name in names if name not in ("reshape", "permute_dims", "slice")]


def test_constants_fold_and_dead_code_goes():
    table = plait.asarray(normal(5))

    def function(x):
        plait.exp(x)
        return x + plait.tanh(table * 2)

    assert layers(function, normal(5)) == ["add"]


def test_batch_norm_residual_and_activation_join_the_convolution():
    weight, stats = normal(20, 20, 3, 3), [normal(20), normal(20) ** 2, normal(20), normal(20)]

    def function(x):
        return nn.relu(nn.batch_norm(nn.conv2d(x, weight, padding=1), *stats) + x)

    assert layers(function, normal(2, 20, 9, 7)) == ["conv+bias+add+relu"]


def test_a_product_that_is_read_twice_keeps_its_value():
    weight = normal(9, 4, 1, 1)

    def function(x):
        y = nn.conv2d(x, weight)
        return y, y * 2

    assert layers(function, normal(1, 4, 5, 5)) == ["conv", "multiply"]


def test_any_activation_becomes_an_epilogue():
    weight, bias = normal(33, 70), normal(70)
    assert layers(lambda x: nn.gelu(x @ weight + bias), normal(3, 11, 33)) == ["matmul+bias+gelu"]


def test_reductions_fuse_with_what_surrounds_them():
    def function(x, y):
        centred = x + y - plait.mean(x + y, -1, True)
        return centred / plait.sqrt(plait.mean(centred**2, -1, True) + 1e-5)

    for shape in [(7, 33), (3, 20_000), (1, 300_000)]:
        assert len(layers(function, normal(*shape), normal(*shape))) == 1


def test_image_preparation_is_one_pass():
    mean = normal(3, 1, 1)

    def function(frame):
        x = plait.permute_dims(frame, (0, 3, 1, 2)).astype("float32") / 255
        return nn.pad(nn.interpolate(x, (31, 45), mode="bilinear") - mean, (1, 2, 3, 4), value=9)

    assert len(layers(function, rng.integers(0, 256, (2, 50, 70, 3), np.uint8))) == 1


@pytest.mark.parametrize("rows", [1, 3])
def test_a_reduction_of_one_element_reads_through_its_map(rows):
    x = np.arange(4 * rows, dtype=np.float32).reshape(1, rows, 4)
    for function, expected in [
        (lambda x: plait.sum(nn.interpolate(x, 1, mode="linear"), -1), x.mean(-1)),
        (lambda x: plait.max(nn.pad(x, (-3, 0)), -1), x[..., 3]),
        (lambda x: plait.max(nn.pad(x, (-3, 0, 1 - rows, 0)), (1, 2)), x[:, -1, 3]),
    ]:
        for size in (4, "n"):
            assert_close(plait.compile(function, Spec("float32", (1, rows, size)))(x), expected)


def test_rounding_by_a_large_shift_survives():
    weight, x = normal(9, 20), normal(5, 9)
    model = plait.compile(lambda x: (x @ weight + 12582912.0) - 12582912.0, Spec(x.dtype, x.shape))
    assert_close(model(x), np.round(x @ weight))


@pytest.mark.parametrize(
    ("centre", "spread", "after"),
    [
        (1e4, 0.1, lambda y: nn.batch_norm(y, np.float32([7e3]), np.float32([1e-2]))),
        (1e4, 0.1, lambda y: (y - 7e3) * 3.3),
        (1e4, 0.1, lambda y: y * 3.3 - 23100),
        (1e4, 0.1, lambda y: y * 1e-4 - 0.7),
        (1, 1e-5, lambda y: (y - 0.7) * 3.3e4),
    ],
)
def test_a_shift_that_cancels_stays_out_of_the_convolution(centre, spread, after):
    weight = np.float32([[[0.3, 0.4]]])
    layers(lambda x: after(nn.conv1d(x, weight)) * 1e4, normal(1, 1, 50) * spread + centre)


def test_a_shift_that_cancels_keeps_its_side_of_a_blend():
    x = normal(1, 1, 40) + 101325
    layers(lambda x: nn.interpolate((x - 101325) / 10, 70, mode="linear"), x)
    layers(lambda x: nn.interpolate(x * 3.3, 70, mode="linear") - 334372.5, x)
    assert len(layers(lambda x: nn.interpolate((x - 101325) / 10, 70), x)) == 1
    assert len(layers(lambda x: nn.interpolate((x - 127.5) / 58, 70, mode="linear"), x)) == 1


def test_a_curve_does_not_move_past_a_blend():
    def function(x):
        return nn.interpolate(plait.exp(x), scale_factor=2.0, mode="bilinear")

    assert layers(function, normal(1, 2, 5, 5)) == ["exp", "resize"]


def test_zero_padding_before_a_max_pool_counts():
    model = plait.compile(
        lambda x: nn.max_pool2d(nn.pad(x, (1, 1, 1, 1)), 2), Spec("float32", (1, 1, 2, 2))
    )
    assert model(-np.ones((1, 1, 2, 2), np.float32)).tolist() == [[[[0, 0], [0, 0]]]]


def test_a_cast_that_rounds_is_kept():
    model = plait.compile(lambda x: x.astype("float16").astype("float32"), Spec("float32", (2,)))
    assert model(np.array([1e-12, 123456.7], np.float32)).tolist() == [0, np.inf]


def test_layers_between_convolutions_stay_channels_last():
    first, second = normal(16, 16, 3, 3), normal(32, 1, 3, 3)

    def function(x):
        y = nn.max_pool2d(nn.conv2d(x, first), 2)
        y = nn.interpolate(plait.concat([y, -y], 1), scale_factor=2.0)
        return plait.mean(nn.conv2d(y, second, groups=32), (2, 3))

    lines = plait.compile(function, Spec("float32", (1, 16, 20, 20))).explain().splitlines()
    copying = [line for line in lines if re.search(r"= (conv|max_pool).*tiles of", line)]
    assert copying == [lines[1]]


def test_the_arena_is_reused():
    weight = normal(64, 64) / 8

    def function(x):
        for _ in range(20):
            x = plait.tanh(x @ weight)
        return x

    text = plait.compile(function, Spec("float32", (100, 64))).explain()
    assert f"arena of {2 * 100 * 64 * 4} bytes" in text


class RandomGraph:
    """The same chain of random ops for a seed, on [batch, channels, height, width] tensors."""

    def __init__(self, seed):
        self.seed = seed

    def __call__(self, x):
        self.random = np.random.default_rng(self.seed)
        values = [x]
        steps = [getattr(self, name) for name in dir(self) if name.startswith("step_")]
        for _ in range(self.random.integers(3, 14)):
            x = values[-1] if self.random.random() < 0.7 else self.pick(values)
            peers = [y for y in values if y.shape[1:] == x.shape[1:]]
            values.append(self.pick(steps)(x, self.pick(peers)))
        return values[-1], self.pick(values)

    def pick(self, options):
        return options[self.random.integers(len(options))]

    def normal(self, *shape):
        return self.random.standard_normal(shape, dtype=np.float32)

    def step_unary(self, x, _):
        return self.pick([nn.relu, nn.relu6, nn.gelu, nn.silu, plait.tanh, nn.leaky_relu, abs])(x)

    def step_binary(self, x, y):
        return self.pick(
            [plait.add, plait.subtract, plait.maximum, lambda a, b: a * nn.sigmoid(b)]
        )(x, y)

    def step_residual(self, x, y):
        channels = x.shape[1]
        z = nn.conv2d(x, self.normal(channels, channels, 1, 1) / channels**0.5) + y
        return self.pick([nn.relu, nn.silu, lambda z: nn.prelu(z, self.normal(channels))])(z)

    def step_affine(self, x, _):
        shape = self.pick([(), (x.shape[1], 1, 1), (x.shape[3],)])
        return self.pick([plait.add, plait.multiply, plait.subtract])(x, self.normal(*shape))

    def step_reduce(self, x, y):
        axes = self.pick([1, 3, (2, 3), 0, (1, 2, 3), (0, 2)])
        return y - plait.tanh(self.pick([plait.mean, plait.max])(x, axes, True))

    def step_softmax(self, x, _):
        return nn.softmax(x, self.pick([1, 2, 3]))

    def step_conv(self, x, _):
        size, outputs = self.pick([1, 3]), self.pick([1, 5, 16, 37, 70])
        weight = self.normal(outputs, x.shape[1], size, size) / (size * x.shape[1] ** 0.5)
        return nn.conv2d(x, weight, self.normal(outputs), self.pick([1, 1, 2]), size // 2)

    def step_depthwise(self, x, _):
        return nn.conv2d(x, self.normal(x.shape[1], 1, 3, 3) / 3, None, 1, 1, 1, x.shape[1])

    def step_pool(self, x, _):
        return self.pick([nn.max_pool2d, nn.avg_pool2d])(x, 3, self.pick([1, 2]), 1)

    def step_matmul(self, x, y):
        if self.random.random() < 0.5:
            return x @ (self.normal(x.shape[3], self.pick([1, 7, 20])) / x.shape[3] ** 0.5)
        return nn.softmax(x @ y.mT / x.shape[3]) @ y

    def step_resize(self, x, _):
        size = (self.pick([3, 8, 21]), self.pick([2, 9, 40]))
        return nn.interpolate(x, size, mode=self.pick(["nearest", "bilinear", "bicubic"]))

    def step_pad(self, x, _):
        widths = self.random.integers(0, 3, 4).tolist()
        return nn.pad(x, widths, self.pick(["constant", "replicate", "reflect", "circular"]))

    def step_view(self, x, _):
        return self.pick([x.mT, x[:, ::-1], x[..., ::2], plait.permute_dims(x, (0, 3, 1, 2))])

    def step_concat(self, x, y):
        return plait.concat([x, y], self.pick([1, 3]))

    def step_join_results(self, x, y):
        parts = [plait.tanh(x), self.step_residual(x, y), x[:, :1], nn.max_pool2d(y, 3, 1, 1)]
        if self.random.random() < 0.5:
            return plait.concat(parts[:2], self.pick([1, 2, 3]))
        return plait.concat([plait.concat(parts[:2], 1), *parts[2:]], 1)

    def step_update(self, x, y):
        half = x.shape[2] // 2
        return plait.concat([x[:, :, :half], nn.relu(y[:, :, half:])], 2)

    def step_take(self, x, _):
        return plait.take(x, self.random.integers(-x.shape[1], x.shape[1], 11), 1)


@pytest.mark.parametrize("first_seed", range(0, 600, 100))
def test_random_graphs_match_the_eager_ops(first_seed):
    for seed in range(first_seed, first_seed + 100):
        graph = RandomGraph(seed)
        shape = np.random.default_rng(seed).choice([1, 3, 8, 17, 33], 3).tolist()
        spec = Spec("float32", ("batch", *shape))
        models = [plait.compile(graph, spec, optimize=optimize) for optimize in (True, False)]
        for batch in (1, 3):
            x = np.random.default_rng(seed).standard_normal((batch, *shape), dtype=np.float32)
            expected = graph(plait.asarray(x))
            for model in models:
                for result, wanted in zip(model(x), expected, strict=True):
                    try:
                        assert_close(result, wanted)
                    except AssertionError as error:
                        pytest.fail(f"seed {seed}\n{model.explain(batch=batch)}{error}")
