"""Element types, and the values that inputs are drawn from.

An oracle works on floats in 64 bits, so a reference array holds them at that width, rounded to
the type that it stands for.
"""

import functools

import numpy as np
import torch

import plait

torch.set_num_threads(1)

BOOL = ("bool",)
SIGNED = ("int32", "int8", "int16", "int64")
UNSIGNED = ("uint8", "uint16", "uint32", "uint64")
INTEGERS = SIGNED + UNSIGNED
WIDE_FLOATS = ("float32", "float64")
FLOATS = (*WIDE_FLOATS, "float16", "bfloat16")
COMPLEX = ("complex64", "complex128")
STRING = ("string",)
INEXACT = FLOATS + COMPLEX
REALS = FLOATS + INTEGERS
NUMBERS = REALS + COMPLEX
ARITHMETIC = NUMBERS + BOOL
ORDERED = REALS + BOOL + STRING
EVERY = ARITHMETIC + STRING

WORDS = np.array(["", "a", "ab", "b", "Z", "é", "日本", "a string too long to be stored inline"])


@functools.cache
def reference_type(dtype):
    special = {"string": str} | dict.fromkeys(FLOATS, float) | dict.fromkeys(COMPLEX, complex)
    return np.dtype(special.get(dtype, dtype))


@functools.cache
def limits(dtype):
    return torch.finfo(getattr(torch, dtype))


def rounded(values, dtype):
    """A reference array of the nearest values that the type holds."""
    values = np.asarray(values)
    if dtype == "bfloat16":
        return torch.tensor(values.astype(float).copy()).bfloat16().double().numpy()
    return values.astype(str if dtype == "string" else dtype).astype(reference_type(dtype))


def to_tensor(values, dtype):
    """A contiguous tensor with its own memory."""
    if dtype == "bfloat16":
        return plait.from_dlpack(torch.tensor(values.copy()).bfloat16())
    return plait.asarray(np.array(values, str if dtype == "string" else dtype, order="C"))


def to_reference(tensor):
    if tensor.dtype == plait.bfloat16:
        return torch.from_dlpack(plait.copy(tensor)).double().numpy()
    return tensor.numpy().astype(reference_type(tensor.dtype.name))


# Each of these, called with a generator, a shape and a type, draws an array.


def between(low, high):
    def draw(random, shape, dtype):
        if dtype == "string":
            return random.choice(WORDS, shape)
        if dtype == "bool":
            return random.random(shape) < 0.5 if low <= 0 else np.ones(shape)
        if dtype in INTEGERS:
            least = max(np.ceil(low), 0) if dtype in UNSIGNED else np.ceil(low)
            return random.integers(least, np.floor(high), shape, endpoint=True)
        real, imaginary = random.uniform(low, high, (2, *shape))
        return real + 1j * imaginary if dtype in COMPLEX else real

    return draw


ordinary = between(-3, 3)
positive = between(0.5, 3)
unit = between(-1, 1)


def mixed_with(extremes, draw=ordinary, share=0.3):
    def mixed(random, shape, dtype):
        values = rounded(draw(random, shape, dtype), dtype)
        if not (special := extremes(dtype)):
            return values
        chosen = random.choice(np.array(special, values.dtype), shape)
        return np.where(random.random(shape) < share, chosen, values)

    return mixed


def extremes(dtype):
    if dtype in INTEGERS:
        info = np.iinfo(dtype)
        return [info.min, info.max, info.max - 1, info.max // 3, info.bits]
    if dtype in FLOATS:
        sizes = [0.0, 1.0, 0.5, 2.5, 1e-3, 11.25, 90.5, 3e4, np.inf]
        return [np.nan, *sizes, *(-size for size in sizes)]
    return []


wild = mixed_with(extremes)
with_nans = mixed_with(lambda dtype: [np.nan, np.inf, -np.inf] * (dtype in FLOATS), share=0.03)
with_zeros = mixed_with(lambda dtype: [0] * (dtype != "string"))


def with_ties(random, shape, dtype):
    values = ordinary(random, shape, dtype)
    return np.round(values) + 0.0 if dtype in INEXACT else values


def ascending(random, shape, dtype):
    return np.sort(with_ties(random, shape, dtype), None).reshape(shape)
