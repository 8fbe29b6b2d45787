"""plait.fft against NumPy, and stft against its definition."""

import numpy as np
import pytest

import plait

ALONG = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]
OVER = ["fftn", "ifftn", "rfftn", "irfftn"]
NORMS = ["backward", "ortho", "forward"]
PRECISIONS = [np.float32, np.float64]


def signal(name, shape, precision=np.float64):
    real, imag = np.random.default_rng(shape).standard_normal((2, *shape)).astype(precision)
    return real if name in ("rfft", "ihfft", "rfftn") else real + 1j * imag


def check(name, x, **options):
    got = np.asarray(getattr(plait.fft, name)(x, **options))
    wanted = getattr(np.fft, name)(x.astype(np.result_type(x, np.float64)), **options)
    where = (name, x.shape, options)
    assert (got.shape, got.dtype.kind) == (wanted.shape, wanted.dtype.kind), where
    assert got.real.dtype == x.real.dtype
    limit = 8 * np.finfo(x.dtype).eps * np.linalg.norm(wanted.ravel())
    assert np.linalg.norm((got - wanted).ravel()) <= limit, where


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("name", ALONG)
def test_every_short_length(name, precision):
    for n in range(1, 301):
        for rows in (1, 19):
            check(name, signal(name, (rows, n), precision), n=n)


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize(
    "n", [1009, 2048, 4096, 4099, 2 * 4099, 127 * 127, 3**9, 44100, 65537, 100003, 1 << 17]
)
def test_long_signals(n, precision):
    for name in ALONG[:4]:
        check(name, signal(name, (2, n), precision), n=n)


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("name", ALONG)
def test_any_axis_length_and_norm(name, precision):
    for shape in [(6, 5, 3), (2, 12, 9), (131, 2, 37)]:
        x = signal(name, shape, precision)
        for axis in (0, 1, -1):
            for n, norm in zip((None, 3, 40), NORMS, strict=True):
                check(name, x, n=n, axis=axis, norm=norm)
                check(name, x[::-1].T, n=n, axis=axis, norm=norm)


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("name", OVER)
def test_several_axes(name, norm):
    x = signal(name, (5, 12, 18))
    check(name, x, norm=norm)
    for s, axes in [(None, (2, 0)), ((7, 4), (0, 1)), ((-1, 21), (-1, 1)), ((3,), (1,))]:
        check(name, x, s=s, axes=axes, norm=norm)
    function = getattr(plait.fft, name)
    np.testing.assert_array_equal(function(x, s=(4, 6)), function(x, s=(4, 6), axes=(1, 2)))


def test_other_types_are_transformed_in_32_bits():
    for dtype in (plait.bool, plait.uint8, plait.int64, plait.float16, plait.bfloat16):
        x = plait.ones(4, dtype=dtype)
        assert plait.fft.rfft(x).dtype == plait.complex64
        assert plait.fft.irfft(x).dtype == plait.float32
        assert plait.fft.fft(x).tolist() == [4, 0, 0, 0]


def test_empty_inputs():
    assert plait.fft.rfft(plait.zeros((0, 8))).shape == (0, 5)
    assert plait.fft.fft(plait.zeros((2, 0)), n=3).tolist() == [[0, 0, 0]] * 2


def test_a_nan_stays_in_its_own_signal():
    for n in (16, 131):
        x = signal("rfft", (20, n))
        x[3, 1] = np.nan
        assert np.isnan(plait.fft.rfft(x)).any(axis=1).nonzero()[0].tolist() == [3]


def test_frequencies_and_shifts():
    for n in range(1, 10):
        for name in ("fftfreq", "rfftfreq"):
            got = getattr(plait.fft, name)(n, d=0.3, dtype=plait.float64)
            np.testing.assert_allclose(got, getattr(np.fft, name)(n, 0.3), rtol=1e-15)
    x = np.arange(60).reshape(3, 4, 5)
    for name in ("fftshift", "ifftshift"):
        for axes in (None, 1, (0, -1)):
            got = getattr(plait.fft, name)(x, axes=axes)
            np.testing.assert_array_equal(got, getattr(np.fft, name)(x, axes))


@pytest.mark.parametrize("center", [True, False])
@pytest.mark.parametrize(("n_fft", "hop", "width"), [(16, None, 16), (15, 4, 10), (32, 40, 7)])
@pytest.mark.parametrize("name", ["rfft", "fft"])
def test_stft(name, n_fft, hop, width, center):
    x, window = signal(name, (2, 100)), np.hanning(width)
    padded = np.pad(x, [(0, 0), (n_fft // 2,) * 2], "reflect") if center else x
    frames = np.lib.stride_tricks.sliding_window_view(padded, n_fft, 1)[:, :: hop or n_fft // 4]
    spare = n_fft - width
    frames = frames * np.pad(window, (spare // 2, spare - spare // 2))
    wanted = getattr(np.fft, name)(frames, norm="ortho").swapaxes(1, 2)
    arguments = (x, n_fft, hop, width, window, center, "reflect", True)
    np.testing.assert_allclose(plait.stft(*arguments), wanted, atol=1e-13)
    parts = np.stack([wanted.real, wanted.imag], -1)
    np.testing.assert_allclose(plait.stft(*arguments, return_complex=False), parts, atol=1e-13)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: plait.fft.irfft(plait.fft.rfft(x), n=x.shape[1]),
        lambda x: plait.fft.fft(x, n=16),
        lambda x: plait.fft.ifft(x, n=2 * x.shape[1]),
        lambda x: plait.fft.fftshift(plait.fft.fftn(x)),
        lambda x: x * plait.fft.fftfreq(x.shape[1]),
        lambda x: plait.stft(x, 8),
    ],
)
def test_named_sizes(function):
    model = plait.compile(function, plait.Spec(plait.float64, ("rows", "n")))
    for shape in [(1, 9), (3, 32), (20, 131)]:
        x = plait.asarray(signal("rfft", shape))
        np.testing.assert_allclose(model(x), function(x), atol=1e-12)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: plait.fft.fft(x, n=0), "fft: .*at least 1"),
        (lambda x: plait.fft.fft(x, n=1 << 60), "too large|memory"),
        (lambda x: plait.fft.fft(x[0, 0]), "fft: .*axes"),
        (lambda x: plait.fft.ifft(x, axis=2), "ifft: .*axis"),
        (lambda x: plait.fft.fft(x, norm="none"), "ortho"),
        (lambda x: plait.fft.rfft(x * 1j), "rfft.*complex"),
        (lambda x: plait.fft.irfft(x[:, :1]), "irfft: .*at least 1"),
        (lambda x: plait.fft.fftn(x, s=(2,), axes=(0, 1)), "fftn: .*each of the axes"),
        (lambda x: plait.fft.rfftn(x, axes=()), "rfftn: .*one axis"),
        (lambda x: plait.fft.fftfreq(0), "fftfreq: .*one sample"),
        (lambda x: plait.stft(x, 16, center=False), "stft: .*at least n_fft"),
        (lambda x: plait.stft(x, 4, window=x[0]), "stft: .*window"),
        (lambda x: plait.stft(x, 4, 0), "stft: .*hop_length"),
        (lambda x: plait.stft(x * 1j, 4, onesided=True), "stft: .*real"),
    ],
)
def test_errors(call, message):
    with pytest.raises(plait.Error, match=message):
        call(plait.ones((2, 8)))
