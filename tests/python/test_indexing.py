"""Index expressions and writes, against NumPy on seeded random cases."""

import numpy as np
import pytest

import plait


def random_array(random):
    shape = random.choice(
        [0, 1, 2, 3, 4, 9], random.integers(5), p=[0.04, 0.16, 0.2, 0.2, 0.2, 0.2]
    )
    dtype = random.choice(["uint8", "int16", "float32", "int64", "complex128"])
    whole = np.arange(np.prod(shape * 2)).astype(dtype).reshape(shape * 2)
    steps = [random.choice([1, 2, -1, -2]) for _ in shape]
    view = whole[(*(slice(None, None, step) for step in steps), ...)]
    return view[(*(slice(size) for size in shape), ...)].transpose(random.permutation(len(shape)))


def random_key(random, shape, arrays=True):
    key, axis = [], 0
    count = random.integers(4)
    while axis < len(shape) and random.random() < 0.9:
        size = shape[axis]
        kind = random.integers(9 if arrays else 5)
        covered = 1
        if kind == 0:
            entry = int(random.integers(-size - (random.random() < 0.1), max(size, 1)))
        elif kind <= 2:
            start, stop = (random.choice([None, *range(-6, 7)]) for _ in range(2))
            entry = slice(start, stop, random.choice([None, 1, 2, -1, -3]))
        elif kind == 3:
            entry, covered = None, 0
        elif kind == 4:
            entry, covered = ..., random.integers(len(shape) - axis + 1)
        elif kind <= 6:
            sizes = [(), (count,), (2, 1), (1,)][random.integers(4)]
            entry = np.asarray(
                random.integers(-size, size + (random.random() < 0.1 or not size), sizes)
            )
        elif kind == 7:
            covered = random.integers(1, min(len(shape) - axis, 3) + 1)
            entry = random.random(shape[axis : axis + covered]) < 0.5
        else:
            entry, covered = bool(random.random() < 0.8), 0
        key.append(entry)
        axis += covered
    return tuple(key)


def compiled(function, x, key):
    """The function, with named sizes, and with the key's arrays as inputs."""
    arrays = [entry for entry in key if isinstance(entry, np.ndarray)]

    def recorded(x, *given):
        rest = iter(given)
        return function(x, tuple(next(rest) if isinstance(e, np.ndarray) else e for e in key))

    specs = [plait.Spec(x.dtype, [f"n{axis}" for axis in range(x.ndim)])]
    specs += [plait.Spec(array.dtype, array.shape) for array in arrays]
    return plait.compile(recorded, *specs)(x, *arrays)


def cases(seed):
    random = np.random.default_rng(seed)
    for _ in range(400):
        x = random_array(random)
        key = random_key(random, x.shape)
        try:
            selected = np.asarray(x[key])
        except IndexError:
            selected = None
        # NumPy lets some mistakes pass where nothing is selected.
        if x.size > 0 or selected is None or not any(isinstance(e, np.ndarray) for e in key):
            yield random, x, key, selected


def check(got, expected, key):
    np.testing.assert_array_equal(np.asarray(got), expected, str(key), strict=True)


@pytest.mark.filterwarnings("ignore:Out of bound index")
@pytest.mark.parametrize("seed", range(4))
def test_reading(seed):
    for _, x, key, expected in cases(seed):
        if expected is None:
            with pytest.raises(plait.Error):
                assert plait.asarray(x)[key].size == 0
                raise plait.Error("an index that selects nothing need not be in range")
        elif expected.size > 0 or not any(isinstance(e, np.ndarray) for e in key):
            check(plait.asarray(x)[key], expected, key)
            check(compiled(lambda x, key: x[key], x, key), expected, key)


@pytest.mark.filterwarnings("ignore:Out of bound index")
@pytest.mark.parametrize("seed", range(4, 8))
def test_writing(seed):
    for random, x, key, selected in cases(seed):
        if selected is None or selected.size == 0:
            continue
        shape = selected.shape[random.integers(selected.ndim + 1) :]
        value = np.asarray(random.integers(100, 200, shape)).astype(x.dtype)
        expected = x.copy()
        expected[key] = value

        def write(x, key, value=value):
            y = x.copy()
            y[key] = value
            return y

        check(compiled(write, x, key), expected, key)
        plait.asarray(x)[key] = value
        check(x, expected, key)


def test_basic_indexing_gives_views():
    random = np.random.default_rng(0)
    x = np.arange(120).reshape(4, 5, 6)
    for _ in range(500):
        keys = [random_key(random, x.shape, arrays=False) for _ in range(2)]
        try:
            a, b = (x[key if ... in key else (*key, ...)] for key in keys)
        except IndexError:
            continue
        views = [plait.asarray(x)[key] for key in keys]
        assert plait.shares_memory(views[0], x) == (a.size > 0)
        assert plait.shares_memory(*views) == np.shares_memory(a, b)


@pytest.mark.parametrize(
    "key",
    [
        3,
        -4,
        (0, 0, 0),
        (..., ...),
        [3],
        1.0,
        "a",
        [0.5],
        np.ones(2, bool),
        2**70,
        np.array([2**64 - 1], "u8"),
    ],
)
def test_a_wrong_index_writes_nothing(key):
    x = plait.zeros((3, 2))
    with pytest.raises(IndexError):
        x[key]
    with pytest.raises(IndexError):
        x[key] = 1
    assert not plait.any(x)


@pytest.mark.parametrize("shape", [(0,), (3, 0), (0, 2)])
def test_an_empty_axis_of_a_mask_matches_any(shape):
    x, mask = plait.zeros((3, 2)), np.ones(shape, bool)
    assert x[mask].shape == np.zeros((3, 2))[mask].shape
    x[mask] = 1
    assert not plait.any(x)


def test_a_late_wrong_index_writes_nothing():
    x = plait.zeros(5)
    with pytest.raises(IndexError, match="index 5 is out of range"):
        x[[0] * 100_000 + [5]] = 1
    assert not plait.any(x)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "uint32", "int64", "uint64"])
def test_many_integers_are_found_among_near_and_far_members(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    x = np.arange(-3000, 3000).astype(dtype)
    x[:4] = [low, low + 1, high - 1, high]
    for members in ([3, 100, 7], [low, low + 2], [high], [low, high], []):
        members = np.array(members, dtype)
        np.testing.assert_array_equal(plait.isin(x, members), np.isin(x, members))
