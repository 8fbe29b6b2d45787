"""Runs a row on every type, shape and layout, eagerly and compiled."""

import inspect
import math
import operator
import warnings
import zlib

import numpy as np

import plait

from .elements import (
    COMPLEX,
    EVERY,
    FLOATS,
    INEXACT,
    INTEGERS,
    limits,
    reference_type,
    rounded,
    to_reference,
    to_tensor,
)
from .row import DTYPE, Indices, Input, Sized, nested

# Some are longer than a vector, and no two are equal.
SIZES = {"n": 2, "a": 3, "b": 5, "k": 4, "d": 6, "h": 7, "w": 9, "m": 11, "c": 19, "l": 70}
# Enough for several tiles and threads.
MANY_ELEMENTS = 40_000


def leaves(value):
    found = []
    nested(found.append, value)
    return found


def spread(tensor, step):
    """The same elements, `step` apart along every axis, with the first axis the fastest."""
    if tensor.ndim == 0:
        return plait.stack([plait.zeros_like(tensor), tensor])[1]
    room = plait.zeros([size * abs(step) for size in tensor.shape], tensor.dtype, order="F")
    view = room[(slice(None, None, step),) * tensor.ndim]
    view[...] = tensor
    return view


LAYOUTS = {
    "contiguous": lambda tensor: tensor,
    "strided": lambda tensor: spread(tensor, 2),
    "reversed": lambda tensor: plait.flip(plait.copy(plait.flip(tensor))),
}


class Trial:
    """A row with its inputs drawn. `repeated` is an axis along which they are broadcast."""

    signed_zeros = True

    def __init__(self, row, dtype, sizes, *, no_axes=False, repeated=None):
        self.row, self.dtype, self.sizes = row, dtype, sizes
        self.function = operator.attrgetter(row.name)(plait)
        self.inputs = [x for x in leaves((row.arguments, row.keywords)) if isinstance(x, Input)]
        self.axes = ["" if no_axes else x.axes for x in self.inputs]
        random = np.random.default_rng(zlib.crc32(row.name.encode()))
        self.values, self.tensors = [], []
        for x, axes in zip(self.inputs, self.axes, strict=True):
            shape = self.shape(axes)
            values = rounded(self.draw(x, random, shape), x.dtype or dtype)
            broadcasts = repeated is not None and len(shape) > x.structured
            if broadcasts:
                values = values.take([0], range(len(shape) - x.structured)[repeated])
            tensor = to_tensor(values, x.dtype or dtype)
            self.values.append(np.broadcast_to(values, shape))
            self.tensors.append(plait.broadcast_to(tensor, shape) if broadcasts else tensor)
        self.expected = self.ask_oracle()

    def shape(self, axes):
        return tuple(int(self.sizes.get(axis, axis)) for axis in axes)

    def draw(self, x, random, shape):
        if not isinstance(x, Indices):
            return x.draw(random, shape, x.dtype or self.dtype)
        (size,) = self.shape(x.within)
        return random.integers(-size * x.negative, max(size, 1), shape)

    def arguments(self, tensors, sizes, dtype):
        remaining = iter(tensors)

        def fill(value):
            if isinstance(value, Sized):
                return value.function(*(sizes[letter] for letter in value.letters))
            if isinstance(value, Input):
                return next(remaining)
            return dtype if value is DTYPE else value

        return nested(fill, (self.row.arguments, self.row.keywords))

    def ask_oracle(self):
        """The list of its results, or the exception with which it refuses."""
        values = [values.copy() for values in self.values]
        arguments, keywords = self.arguments(values, self.sizes, reference_type(self.dtype))
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return [np.asarray(x) for x in leaves(self.row.oracle(*arguments, **keywords))]
        except Exception as refusal:
            return refusal

    def call(self, tensors, sizes=None, **more):
        arguments, keywords = self.arguments(tensors, sizes or self.sizes, self.dtype)
        if self.row.call:
            return leaves(self.row.call(self.function, *arguments, **keywords, **more))
        return leaves(self.function(*arguments, **keywords, **more))

    def compile(self, named, through=lambda model: model):
        """A function that runs a trial of the same row, type and ranks."""
        letters = size_letters(self.row) if named else []
        shapes = [
            [axis if named and axis.isalpha() else self.shape(axis)[0] for axis in axes]
            for axes in self.axes
        ]
        specs = [plait.Spec(x.dtype, shape) for x, shape in zip(self.tensors, shapes, strict=True)]
        # These inputs only carry a size, for the arguments that are worked out from one.
        specs += [plait.Spec("bool", [letter]) for letter in letters]

        def function(*tensors):
            carriers = zip(letters, tensors[len(shapes) :], strict=True)
            return tuple(self.call(tensors, {letter: x.shape[0] for letter, x in carriers}))

        model = through(plait.compile(function, *specs))
        return lambda trial, tensors: leaves(
            model(*tensors, *(plait.zeros(trial.sizes[letter], "bool") for letter in letters))
        )

    def into_out(self):
        (result,) = self.call(self.tensors)
        out = spread(plait.zeros_like(result), -2)
        assert self.call(self.tensors, out=out)[0] is out, "the result is not `out`"
        return [out]

    def result_type(self, expected):
        if self.row.result and (len(self.expected) == 1 or expected.dtype.kind in "fc"):
            return self.row.result(self.dtype) if callable(self.row.result) else self.row.result
        wide = self.dtype in ("float64", "complex128")
        if expected.dtype.kind == "f":
            return self.dtype if self.dtype in FLOATS else "float64" if wide else "float32"
        if expected.dtype.kind == "c":
            return "complex128" if wide else "complex64"
        return "string" if expected.dtype.kind == "U" else expected.dtype.name

    def judge(self, run):
        """Raises AssertionError unless `run` does as the oracle did."""
        refused = isinstance(self.expected, Exception)
        is_required = self.dtype in self.row.types
        try:
            results = run()
        except plait.Error as error:
            excused = not is_required or (self.row.strict and not any(self.axes))
            excused = excused or (self.row.needs_room and min(self.sizes.values()) <= 1)
            assert refused or excused, f"Plait refuses: {error}"
            return
        if refused:
            is_ordinary = is_required and any(self.axes) and min(self.sizes.values(), default=2) > 1
            assert self.row.lenient and not is_ordinary, f"only the oracle refuses: {self.expected}"
            return
        assert len(results) == len(self.expected), f"{len(results)} results"
        for result, expected in zip(results, self.expected, strict=True):
            assert result.shape == expected.shape, f"shape {result.shape}, not {expected.shape}"
            dtype = self.result_type(expected)
            assert result.dtype == dtype, f"type {result.dtype}, not {dtype}"
        canonical = self.row.canonical or list
        values = canonical([to_reference(result) for result in results])
        for i, (got, expected) in enumerate(zip(values, canonical(self.expected), strict=True)):
            self.compare(got, expected, results[min(i, len(results) - 1)].dtype.name)

    def compare(self, got, exact, dtype):
        expected = rounded(exact, dtype)
        right = got == expected
        if dtype in INEXACT:
            info, size = limits(dtype), np.abs(expected)
            if not self.row.pointwise:
                size = np.max(size, initial=1, where=np.isfinite(size))
            # 16-bit floats are worked on in float32, and rounded once.
            ulps = min(self.row.ulps, 2) if info.bits == 16 else self.row.ulps
            room = ulps * info.eps * np.maximum(size, info.tiny)
            right |= np.isfinite(expected) & (np.abs(got - expected) <= room)
            if self.row.pointwise and self.signed_zeros and dtype not in COMPLEX:
                right &= (exact != 0) | (np.signbit(got) == np.signbit(expected))
            right |= np.isnan(got) & np.isnan(expected)
        elif dtype in INTEGERS and exact.dtype.kind == "f":
            info = np.iinfo(dtype)
            right = np.abs(got - exact.clip(info.min, info.max)) <= 0.501
        if not right.all():
            place = tuple(np.argwhere(~right)[0].tolist())
            inputs = [x[place].item() for x in self.values if x.shape == got.shape]
            raise AssertionError(
                f"{np.sum(~right)} of {got.size} differ: at {place}, "
                f"{got[place]} is not {expected[place]}; the inputs there are {inputs}"
            )


def size_letters(row):
    parts = leaves((row.arguments, row.keywords))
    letters = [axis for x in parts if isinstance(x, Input) for axis in x.axes if axis.isalpha()]
    letters += [letter for x in parts if isinstance(x, Sized) for letter in x.letters]
    return list(dict.fromkeys(letters))


def enlarged(row, sizes):
    inputs = [x.axes for x in leaves((row.arguments, row.keywords)) if isinstance(x, Input)]
    growth = MANY_ELEMENTS
    for axes in inputs or ["".join(sizes)]:
        count = math.prod(int(sizes.get(axis, axis)) for axis in axes)
        if letters := sum(axis.isalpha() for axis in axes):
            growth = min(growth, (MANY_ELEMENTS / count) ** (1 / letters))
    return {letter: math.ceil(size * min(growth, 30)) for letter, size in sizes.items()}


def trials(row, dtype):
    """Each with its description. The row's first type gets the most."""
    sizes = {letter: SIZES[letter] for letter in size_letters(row)}
    yield "ordinary", Trial(row, dtype, sizes)
    if dtype not in row.types:
        return
    yield "rank 0", Trial(row, dtype, sizes, no_axes=True)
    yield "broadcast last", Trial(row, dtype, sizes, repeated=-1)
    for letter in list(sizes)[: None if dtype == row.types[0] else 1]:
        yield f"{letter} = 0", Trial(row, dtype, sizes | {letter: 0})
    if dtype == row.types[0]:
        yield "broadcast first", Trial(row, dtype, sizes, repeated=0)
        yield "sizes of 1", Trial(row, dtype, dict.fromkeys(sizes, 1))
        yield "large", Trial(row, dtype, enlarged(row, sizes))


def runs(trial, kind, models):
    """The ways to run a trial, by description. `models` keeps those that have named sizes."""
    row = trial.row

    def named(tensors):
        key = tuple(trial.axes)
        models[key] = models.get(key) or trial.compile(named=True)
        return models[key](trial, tensors)

    for layout in LAYOUTS if kind in ("ordinary", "large") else ["contiguous"]:
        tensors = [LAYOUTS[layout](tensor) for tensor in trial.tensors]
        yield f"{layout}, eager", lambda x=tensors: trial.call(x)
        if trial.dtype not in row.types:
            return
        if not row.eager_only and (layout == "contiguous" or trial.dtype == row.types[0]):
            yield f"{layout}, compiled", lambda x=tensors: trial.compile(named=False)(trial, x)
        if not row.eager_only and not row.static_only:
            yield f"{layout}, named sizes", lambda x=tensors: named(x)
    if "out" in inspect.signature(trial.function).parameters:
        yield "out=", trial.into_out


def failures(row):
    """A line for each run of the row that goes wrong."""
    for dtype in (*row.types, *(dtype for dtype in EVERY if dtype not in row.types)):
        models = {}
        for kind, trial in trials(row, dtype):
            if (kind, dtype) == ("ordinary", row.types[0]) and not isinstance(trial.expected, list):
                yield f"the row tests nothing, since its oracle refuses: {trial.expected!r}"
            for way, run in runs(trial, kind, models):
                try:
                    trial.judge(run)
                except AssertionError as failure:
                    yield f"{dtype}, {kind}, {way}: {failure}"
            for tensor, values in zip(trial.tensors, trial.values, strict=True):
                if not np.array_equal(to_reference(tensor), values, values.dtype.kind == "f"):
                    yield f"{dtype}, {kind}: an input has changed"
