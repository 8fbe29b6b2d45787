"""Runs a row on a device, where it must give what it gives on the CPU."""

import numpy as np

import plait

from .elements import INEXACT, limits, to_reference
from .harness import SIZES, Trial, size_letters


def failures_on(device, row, dtype):
    trial = Trial(row, dtype, {letter: SIZES[letter] for letter in size_letters(row)})
    try:
        expected = trial.call(trial.tensors)
    except plait.Error:
        return
    if not trial.tensors or any(x.dtype == "string" for x in (*trial.tensors, *expected)):
        return
    results = trial.call([x.to_device(device) for x in trial.tensors])
    canonical = row.canonical or list
    got = canonical([to_reference(x.to_device("cpu")) for x in results])
    wanted = canonical([to_reference(x) for x in expected])
    for result, right in zip(results, expected, strict=True):
        if (result.dtype, result.shape) != (right.dtype, right.shape):
            yield f"{dtype}: {result.dtype}{result.shape}, not {right.dtype}{right.shape}"
        if result.device != device and result.size > 1:
            yield f"{dtype}: the result is on {result.device}"
    name = expected[0].dtype.name
    room = (row.ulps + 16) * limits(name).eps if name in INEXACT else 0
    for a, b in zip(got, wanted, strict=True):
        if b.dtype.kind in "fc":
            scale = np.max(np.abs(b), initial=1, where=np.isfinite(b))
            same = np.isclose(a, b, room, 1e-37 if row.pointwise else room * scale, equal_nan=True)
        else:
            same = a == b
        if not same.all():
            yield f"{dtype}: {a[~same][:3]} is not {b[~same][:3]}"
