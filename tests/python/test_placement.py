"""Where a plan keeps its values: inside concats, and a slice of a batch at a time."""

import re

import pytest
import torch
import torch.nn.functional as F
from test_fused_layers import Dice, assert_close, compiled, exact

import plait
from plait import Spec, nn


class RandomNetwork:
    """The same branching convolutional network for a seed, in Plait or in PyTorch."""

    def __init__(self, seed, stem=(8, 32, 67)):
        self.seed, self.stem = seed, stem

    def __call__(self, x):
        self.dice = Dice(self.seed)
        self.is_torch = isinstance(x, torch.Tensor)
        self.nn, self.lib = (F, torch) if self.is_torch else (nn, plait)
        steps = [getattr(self, name) for name in dir(self) if name.startswith("step_")]
        values = [self.conv(x, self.dice.pick(*self.stem), 1)]
        for _ in range(self.dice.pick(1, 2, 4)):
            values.append(self.dice.pick(*steps)(values[-1]))
        return self.conv(values[-1], 3, 1), self.dice.pick(*values).mean((2, 3))

    def constant(self, array):
        return exact(array)[0] if self.is_torch else array

    def conv(self, x, outputs=None, size=None, groups=1):
        outputs = outputs or self.dice.pick(1, 17, 32, 37)
        size = size or self.dice.pick(1, 3)
        weight = self.constant(self.dice.weights(outputs, x.shape[1] // groups, size, size))
        bias = self.constant(self.dice.normal(outputs))
        y = self.nn.conv2d(x, weight, bias, 1, size // 2, 1, groups)
        if outputs == x.shape[1] and self.dice.pick(True, False):
            y = y + x
        return self.dice.activation()[self.is_torch](y)

    def branch(self, x):
        return self.dice.pick(
            self.conv,
            self.conv,
            lambda x: self.conv(x, x.shape[1]),
            lambda x: self.conv(x, x.shape[1], 3, x.shape[1]),
            lambda x: self.conv(self.conv(x, 32, 1), 32, 3, 32),
            lambda x: self.conv(self.conv(x, 16, 1), 40, 3, 2),
            lambda x: self.dice.pick(self.nn.max_pool2d, self.nn.avg_pool2d)(x, 3, 1, 1),
            self.lib.tanh,
            lambda x: x,
        )(x)

    def step_branches(self, x):
        return self.lib.concat([self.branch(x) for _ in range(self.dice.pick(1, 2, 3))], 1)

    def step_chain(self, x):
        parts = [self.branch(x)]
        parts.append(self.branch(parts[0]))
        return self.lib.concat([self.dice.pick(*parts), self.lib.concat(parts, 1)], 1)

    def step_growth(self, x):
        parts = [x]
        for _ in range(3):
            parts.append(self.conv(self.lib.tanh(self.lib.concat(parts, 1)), 33))
        return self.lib.concat(parts, 1)

    def step_shuffle(self, x):
        half = (x.shape[1] + 1) // 2
        y = self.lib.concat([x[:, :half], self.conv(x[:, -half:], half)], 1)
        pairs = y.reshape((y.shape[0], 2, half, *y.shape[2:]))
        return self.lib.swapaxes(pairs, 1, 2).reshape(y.shape)

    def step_update(self, x):
        """The tensor that is updated may be read before the update, by it, or after it."""
        y = self.conv(x, 70, 1)
        middle = self.conv(self.dice.pick(x, x, y, self.lib.tanh(y)), 35)
        ends = self.dice.pick((y[:, :3], y[:, 38:]), (y[:, :3], y[:, :32]), (y[:, 1:4], y[:, 38:]))
        joined = self.lib.concat([ends[0], middle, ends[1]], 1)
        return self.dice.pick(joined, joined, joined - y, joined * y[:, 5:6])

    def step_side_by_side(self, x):
        parts = [self.conv(x, 8), self.conv(x, 8)]
        return self.lib.concat(parts, self.dice.pick(2, 3))

    def step_gate(self, x):
        return x * self.conv(x.mean((2, 3))[..., None, None], x.shape[1], 1)

    def step_across_images(self, x):
        return self.dice.pick(x - x.mean(0), self.lib.flip(x, (0,)))


def check(network, model, x):
    for result, wanted in zip(model(x), network(*exact(x)), strict=True):
        assert_close(result, wanted, f"seed {network.seed}")


@pytest.mark.parametrize("first_seed", [0, 100])
def test_concats_in_place_match_pytorch(first_seed):
    for seed in range(first_seed, first_seed + 100):
        dice, network = Dice(seed), RandomNetwork(seed)
        model = plait.compile(network, Spec("float32", ("batch", 5, "height", "width")))
        for _ in range(2):
            shape = dice.pick(1, 3), 5, dice.pick(1, 6, 21), dice.pick(1, 7, 20)
            check(network, model, dice.normal(*shape))


def test_producers_write_into_nested_and_growing_concats():
    dice = Dice(0)
    x = dice.normal(2, 32, 24, 24)
    weights = [dice.weights(32, 32 * count, size, size) for count, size in [(1, 1), (1, 3), (2, 1)]]

    def function(x, lib=plait, nn=nn, weights=weights):
        first = nn.relu(nn.conv2d(x, weights[0]))
        second = nn.conv2d(x, weights[1], None, 1, 1)
        third = nn.conv2d(lib.concat([first, second], 1), weights[2])
        inner = lib.concat([nn.max_pool2d(third, 3, 1, 1), nn.conv2d(x, weights[0])], 1)
        return nn.avg_pool2d(lib.concat([first, second, third, inner], 1), 2)

    model = compiled(function, x)
    assert_close(model(x), function(*exact(x), torch, F, exact(*weights)))
    concats = re.findall(r"= concat.*", model.explain())
    assert len(concats) == 3
    assert not any("#" in line for line in concats)


def test_a_batch_in_slices_matches_pytorch():
    sliced = 0
    for seed in range(16):
        dice, network = Dice(seed), RandomNetwork(seed, stem=(32,))
        x = dice.normal(dice.pick(5, 32, 37), 5, 1, 1)
        x = x + dice.normal(len(x), 5, 67, 1000 // len(x) + 1)
        model = plait.compile(network, Spec("float32", ("batch", *x.shape[1:])))
        check(network, model, x)
        sliced += " runs" in model.explain(batch=len(x)).splitlines()[1]
    assert sliced > 12
