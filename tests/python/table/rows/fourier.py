from functools import partial

import numpy as np
import torch

from ..elements import COMPLEX, EVERY, WIDE_FLOATS
from ..row import DTYPE, Input, Sized, by_torch, in_floats, row


def like_numpy(name, *arguments, types=WIDE_FLOATS + COMPLEX, **keywords):
    def result(dtype):
        is_wide = dtype in ("float64", "complex128")
        kinds = WIDE_FLOATS if name in ("irfft", "irfftn", "hfft") else COMPLEX
        return kinds[is_wide]

    oracle = in_floats(getattr(np.fft, name))
    row(f"fft.{name}", oracle, *arguments, types=types, result=result, ulps=32, **keywords)


for name in "fft ifft rfft irfft hfft ihfft".split():
    types = WIDE_FLOATS if name in ("rfft", "ihfft") else COMPLEX + WIDE_FLOATS
    like_numpy(name, Input("al"), types=types)
    like_numpy(name, Input("acb"), n=12, axis=1, norm="ortho", types=types)
for name in "fftn ifftn rfftn irfftn".split():
    types = WIDE_FLOATS if name == "rfftn" else COMPLEX + WIDE_FLOATS
    like_numpy(name, Input("akd"), types=types)
    like_numpy(name, Input("acb"), s=(7, 4), axes=(2, 1), norm="forward", types=types)

for name in ["fftfreq", "rfftfreq"]:
    oracle = getattr(np.fft, name)
    for length in [Sized(lambda c: c + 1), Sized(lambda l: l + 1)]:  # noqa: E741
        row(
            f"fft.{name}",
            lambda n, d, dtype, oracle=oracle: oracle(n, d).astype(dtype, casting="same_kind"),
            length,
            d=0.25,
            dtype=DTYPE,
            types=WIDE_FLOATS,
        )
for name in ["fftshift", "ifftshift"]:
    row(
        f"fft.{name}",
        getattr(np.fft, name),
        Input("akc"),
        types=EVERY,
        lenient="it has no axes to roll",
    )
    row(f"fft.{name}", getattr(np.fft, name), Input("akc"), axes=(-1,), types=EVERY)

stft = partial(row, "stft", by_torch(torch.stft), ulps=32, lenient="PyTorch lacks some types")
stft(Input("al"), 16, return_complex=True, types=WIDE_FLOATS + COMPLEX)
stft(
    Input("l"), 12, 5, 9, Input("9"), False, normalized=True, return_complex=True, types=WIDE_FLOATS
)
