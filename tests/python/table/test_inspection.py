"""The functions that describe types, tensors and the process."""

import itertools

import numpy as np
import pytest
import torch

import plait

from .elements import ARITHMETIC, COMPLEX, FLOATS, INEXACT, INTEGERS

STANDARD = [dtype for dtype in ARITHMETIC if dtype not in ("float16", "bfloat16")]


def test_promotion_is_numpys_within_a_kind_and_pytorchs_across():
    for a, b in itertools.product(ARITHMETIC, repeat=2):
        if a in INTEGERS and b in INTEGERS and np.result_type(a, b).kind == "f":
            with pytest.raises(plait.Error, match="uint64"):
                plait.result_type(a, b)
        elif a in INTEGERS and b in INTEGERS:
            assert plait.result_type(a, b) == np.result_type(a, b).name
        else:
            # PyTorch promotes no unsigned type but uint8.
            x, y = (getattr(torch, "uint8" if t.startswith("uint") else t) for t in (a, b))
            expected = str(torch.promote_types(x, y)).removeprefix("torch.")
            assert plait.result_type(a, b) == {"uint8": max(a, b)}.get(expected, expected)


def test_can_cast():
    for a, b in itertools.product(STANDARD, repeat=2):
        related = a == b or any(a in kind and b in kind for kind in (INTEGERS, INEXACT))
        assert plait.can_cast(a, b) == (related and np.can_cast(a, b)), (a, b)


def test_isdtype():
    kinds = ["bool", "signed integer", "unsigned integer", "integral", "real floating"]
    kinds += ["complex floating", "numeric", ("bool", "real floating")]
    for dtype, kind in itertools.product(STANDARD, kinds):
        assert plait.isdtype(getattr(plait, dtype), kind) == np.isdtype(np.dtype(dtype), kind)


def test_limits():
    for dtype in FLOATS + COMPLEX:
        ours, theirs = plait.finfo(dtype), torch.finfo(getattr(torch, dtype))
        for field in ["eps", "max", "min", "smallest_normal"]:
            assert getattr(ours, field) == getattr(theirs, field)
        assert ours.dtype == theirs.dtype
        assert ours.bits == 8 * ours.dtype.itemsize
    for dtype in INTEGERS:
        theirs = np.iinfo(dtype)
        assert plait.iinfo(dtype) == (theirs.bits, theirs.max, theirs.min, dtype)


def test_broadcast_shapes():
    for shapes in itertools.product([(), (0,), (1,), (3,), (2, 1), (2, 3), (4, 1, 0)], repeat=3):
        try:
            expected = np.broadcast_shapes(*shapes)
        except ValueError:
            with pytest.raises(plait.Error):
                plait.broadcast_shapes(*shapes)
        else:
            assert plait.broadcast_shapes(*shapes) == expected


def test_shared_memory():
    array = np.zeros((6, 8), np.float32)
    keys = np.s_[:, ::2, 1::2, ::-1, :0, 3:], np.s_[:, ::2, 1::2, 7:2:-3, :3]
    views = [array[key] for key in itertools.product(*keys)] + [array.T, array.copy()]
    for a, b in itertools.product(views, repeat=2):
        assert plait.shares_memory(a, b) == np.shares_memory(a, b)
        assert plait.may_share_memory(a, b) == np.may_share_memory(a, b)


def test_compare():
    random = np.random.default_rng(0)
    a, b = random.integers(0, 4, (2, 5, 7)).astype(np.float32)
    a[0, :2] = b[0, 1:3] = np.nan
    expected = np.argwhere(~np.isclose(a, b, rtol=0, atol=1, equal_nan=True))
    comparison = plait.compare(a, b, atol=1)
    assert comparison.count == len(expected)
    assert comparison.places.tolist() == expected.tolist()
    assert str(len(expected)) in comparison.summary


def test_threads():
    before = plait.get_threads()
    try:
        plait.set_threads(3)
        assert plait.get_threads() == 3
    finally:
        plait.set_threads(before)


def test_instruction_set():
    assert plait.instruction_set() in ("avx512", "avx2", "neon", "portable")
