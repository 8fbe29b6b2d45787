"""Comparing a device with the CPU, whose results the other tests check."""

import numpy as np

import plait

rng = np.random.default_rng(0)
TOLERANCES = {"float16": 2e-3, "bfloat16": 2e-2, "float32": 1e-5, "float64": 1e-12}
TOLERANCES |= {"complex64": 1e-5, "complex128": 1e-12}


def normal(*shape, dtype="float32"):
    return plait.asarray(rng.standard_normal(shape)).astype(dtype)


def integers(low, high, *shape, dtype="int64"):
    return plait.asarray(rng.integers(low, high, shape)).astype(dtype)


def listed(results):
    return list(results) if isinstance(results, tuple | list) else [results]


def assert_same(result, expected, pointwise=False, tolerance=None):
    """Floats may differ by a part of each element if `pointwise`, and else of the largest."""
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
    name = expected.dtype.name
    result = result.to_device("cpu")
    if name not in TOLERANCES:
        np.testing.assert_array_equal(result.numpy(), expected.numpy())
        return
    wide = "complex128" if "complex" in name else "float64"
    got, wanted = result.astype(wide).numpy(), expected.astype(wide).numpy()
    room = tolerance or TOLERANCES[name]
    largest = np.abs(wanted).max(initial=0, where=np.isfinite(wanted))
    np.testing.assert_allclose(got, wanted, room, 1e-37 if pointwise else room * largest)


def compiled(function, inputs, device, **options):
    specs = [plait.Spec(x.dtype, x.shape) for x in inputs]
    return plait.compile(function, *specs, device=device, **options)


def check(device, function, *inputs, on_cpu=False, **closeness):
    """Runs it eagerly and as a model. `on_cpu` says whether a step of it has no kernel."""
    expected = listed(function(*inputs))
    there = [x.to_device(device) for x in inputs]
    model = compiled(function, inputs, device)
    assert ("on the CPU" in model.explain()) == on_cpu, model.explain()
    # A model's first run, its second and its later ones take different paths.
    for results in (function(*there), *(model(*there) for _ in range(3))):
        for result, wanted in zip(listed(results), expected, strict=True):
            assert result.device == device
            assert_same(result, wanted, **closeness)
    return model
