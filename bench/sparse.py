#!/usr/bin/env python3
"""Time a sparse matrix times a dense one, in float32, beside SciPy and PyTorch.

Skewed rows have lengths that fall as 1 / rank. The last line times import by DLPack.
"""

import argparse
import itertools
import statistics
import time
import warnings
from collections.abc import Callable
from types import ModuleType

import numpy as np
import scipy.sparse
import torch
from race import median_seconds

import plait


def matrix(side: int, density: float, is_skewed: bool) -> scipy.sparse.csr_array:
    random = np.random.default_rng(0)
    shares = 1 / random.permutation(np.arange(1, side + 1)) if is_skewed else np.ones(side)
    wanted = density * side * side
    for _ in range(20):  # a row cannot be fuller than full
        shares = np.minimum(shares * wanted / shares.sum(), side)
    is_stored = random.random((side, side), np.float32) < shares[:, None] / side
    return scipy.sparse.csr_array(is_stored * random.standard_normal((side, side), np.float32))


def microseconds(runs: list[Callable[[], object]], rounds: int) -> list[float]:
    def once(run: Callable[[], object]) -> float:
        time.sleep(0.02)  # the last library's threads stop spinning
        return median_seconds(run, 0.02) * 1e6

    return list(np.median([[once(run) for run in runs] for _ in range(rounds)], axis=0))


def race(theirs: scipy.sparse.csr_array, width: int, layout: str, rounds: int) -> list[float]:
    dense = np.random.default_rng(1).standard_normal((theirs.shape[1], width), np.float32)
    dense = dense[:, 0].copy() if width == 1 else dense
    theirs = theirs.asformat(layout)
    ours, our_dense = plait.sparse.from_scipy(theirs), plait.asarray(dense)
    if layout == "coo":
        torchs = torch.sparse_coo_tensor(
            np.stack(theirs.coords), theirs.data, theirs.shape
        ).coalesce()
    else:
        make = torch.sparse_csr_tensor if layout == "csr" else torch.sparse_csc_tensor
        torchs = make(
            *map(torch.from_numpy, (theirs.indptr, theirs.indices, theirs.data)), theirs.shape
        )
    torch_dense = torch.from_numpy(dense)
    np.testing.assert_allclose(ours @ our_dense, theirs @ dense, atol=2e-3)
    return microseconds(
        [lambda: ours @ our_dense, lambda: theirs @ dense, lambda: torchs @ torch_dense], rounds
    )


def importing(module: ModuleType, source: object) -> Callable[[], object]:
    """A hundred times, since one takes about as long as reading the clock."""
    take = module.from_dlpack
    return lambda: [take(source) for _ in range(100)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=4000)
    parser.add_argument("--layout", choices=["csr", "csc", "coo"], default="csr")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    plait.set_threads(options.threads)
    torch.set_num_threads(options.threads)
    print("density  rows    columns   Plait us   SciPy us PyTorch us   lead")
    leads = []
    for density, rows in itertools.product([0.001, 0.01, 0.1], ["even", "skewed"]):
        theirs = matrix(options.side, density, rows == "skewed")
        for width in (1, 16, 128):
            times = race(theirs, width, options.layout, options.rounds)
            leads.append(min(times[1:]) / times[0])
            figures = "".join(f"{each:11.1f}" for each in times)
            print(f"{density:7.1%}  {rows:8}{width:7}{figures}{leads[-1]:6.2f}x")
    print(f"geometric mean {statistics.geometric_mean(leads):.2f}x, worst {min(leads):.2f}x")
    for source in (np.ones((6, 8), np.float32), torch.ones(6, 8)):
        ours, numpys = microseconds(
            [importing(module, source) for module in (plait, np)], options.rounds
        )
        kind = type(source).__name__
        print(f"from_dlpack of {kind}: {ours * 10:.0f} ns, NumPy {numpys * 10:.0f} ns")


if __name__ == "__main__":
    main()
