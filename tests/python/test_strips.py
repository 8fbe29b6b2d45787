"""Layers that a plan joins: chains over strips of lines, and siblings."""

import re

import numpy as np
import pytest
import torch.nn.functional as F
from test_fused_layers import Dice, assert_close, compiled, exact
from test_placement import RandomNetwork

import plait
from plait import Spec, nn


class RandomChain(RandomNetwork):
    """It adds the windows, normalisations and shuffles whose lines do not match their inputs'."""

    def step_window(self, x):
        size, stride = self.dice.pick(1, 2, 3, 5), self.dice.pick(1, 1, 2, 3)
        groups = self.dice.pick(1, x.shape[1])
        outputs = self.dice.pick(16, 24) if groups == 1 else groups
        weight = self.constant(self.dice.weights(outputs, x.shape[1] // groups, size, size))
        dilation = self.dice.pick(1, 1, 2)
        padding = self.dice.pick(size // 2 * dilation, size * dilation + 1)
        return self.nn.conv2d(x, weight, None, stride, padding, dilation, groups)

    def step_inverted_block(self, x):
        wide = self.dice.pick(48, 72, 144)
        return self.conv(self.step_window(self.conv(x, wide, 1)), x.shape[1], 1)

    def step_pool(self, x):
        pool = self.dice.pick(self.nn.max_pool2d, self.nn.avg_pool2d)
        return pool(self.conv(x, 32), 3, self.dice.pick(1, 2), 1)

    def step_feed_forward(self, x):
        rows = self.lib.moveaxis(x, 1, 3)
        width = x.shape[1]
        up, down = (self.constant(self.dice.weights(*s)).T for s in [(80, width), (width, 80)])
        normal = self.nn.layer_norm(rows, (width,), eps=0.1)
        return self.lib.moveaxis(rows + self.nn.gelu(normal @ up) @ down, 3, 1)

    def step_pixel_shuffle(self, x):
        return self.nn.pixel_shuffle(self.conv(x, 20), 2)

    def step_enlarge(self, x):
        return self.nn.interpolate(self.conv(x, 16, 1), scale_factor=1.5, mode="bilinear")

    def step_pad(self, x):
        mode = self.dice.pick("constant", "replicate")
        return self.conv(self.nn.pad(x, (2, 0, 1, 3), mode), 24, 3)


@pytest.mark.parametrize("first_seed", [0, 100])
def test_random_chains_match_pytorch_on_any_threads(first_seed):
    stages = []
    for seed in range(first_seed, first_seed + 20):
        dice, network = Dice(seed), RandomChain(seed, stem=(32, 37))
        x = dice.normal(
            *dice.pick((1, 5, 101, 90), (1, 5, 301, 31), (3, 5, 54, 59), (40, 5, 9, 23))
        )
        models = [compiled(network, x, threads=threads) for threads in (1, 2)]
        for one, two, wanted in zip(*(m(x) for m in models), network(*exact(x)), strict=True):
            assert_close(one, wanted, f"seed {seed}\n{models[0].explain()}")
            np.testing.assert_array_equal(one, two, f"seed {seed}")
        chains = re.findall("strips through.*", models[0].explain())
        stages += [chain.count(", then ") + 1 for chain in chains]
    assert sum(count > 1 for count in stages) > 15
    assert max(stages) > 2


def arena_bytes(model):
    return int(re.search(r"arena of (\d+)", model.explain())[1])


def test_the_wide_tensor_of_a_feed_forward_pair_never_exists():
    dice = Dice(0)
    x, up, down = dice.normal(5001, 40), dice.weights(160, 40).T, dice.weights(40, 160).T
    model = compiled(lambda x: x + nn.relu(x @ up) @ down, x, threads=2)
    assert_close(model(x), x + np.maximum(x.astype(float) @ up, 0) @ down)
    assert arena_bytes(model) == 0
    [kernel] = plait.profile(model, {model.inputs[0].name: x}).kernels
    assert kernel.op == "matmul+relu, matmul+add"


def test_a_squeeze_and_excite_block_pools_by_strips():
    dice = Dice(0)
    x = dice.normal(1, 8, 90, 91)
    weights = [dice.weights(*s) for s in [(64, 8, 1, 1), (64, 1, 3, 3), (64, 64, 1, 1)]]

    def function(x, nn=nn, weights=weights):
        y = nn.conv2d(nn.relu(nn.conv2d(x, weights[0])), weights[1], None, 1, 1, 1, 64)
        return y * nn.sigmoid(nn.conv2d(nn.adaptive_avg_pool2d(y, 1), weights[2]))

    model = compiled(function, x, threads=2)
    assert_close(model(x), function(*exact(x), F, exact(*weights)))
    assert re.search("= mean.*strips through.*window of 9 taps", model.explain())


@pytest.mark.parametrize("rows", [7, 50])
def test_siblings_are_one_step_unless_one_reads_the_other(rows):
    dice = Dice(rows)
    x, weights = dice.normal(rows, 256), [dice.weights(n, 256).T for n in (256, 300, 700, 700)]

    def function(x, weights=weights):
        first, second, gate = (x @ weight for weight in weights[:3])
        return first, second, gate, (x @ weights[3]) * gate

    model = compiled(function, x, threads=2)
    for result, wanted in zip(model(x), function(x.astype(float)), strict=True):
        assert_close(result, wanted)
    kernels = plait.profile(model, {model.inputs[0].name: x}).kernels
    assert [kernel.kernel.count("product") for kernel in kernels] == [3, 1]


@pytest.mark.parametrize(
    ("widths", "value", "folds"),
    [
        ((2, 0, 1, 3), 0, True),
        ((0, 7), 0, True),
        ((2, 0, 1, 3), 0.5, False),
        ((2, -1), 0, False),
        ((1, 1, 1, 1, 1, -1), 0, False),
    ],
)
@pytest.mark.parametrize("groups", [1, 20])
def test_a_border_of_zeros_joins_the_convolution(widths, value, folds, groups):
    dice = Dice(0)
    x, weight = dice.normal(2, 20, 9, 11), dice.weights(20, 20 // groups, 3, 3)

    def function(x, nn=nn, weight=weight):
        return nn.conv2d(nn.pad(x, widths, value=value), weight, None, (1, 2), 1, 1, groups)

    model = plait.compile(function, Spec("float32", (2, 20, "height", "width")))
    assert_close(model(x), function(*exact(x), F, *exact(weight)))
    assert ("= pad" not in model.explain()) == folds
