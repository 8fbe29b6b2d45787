"""Every function, given a sparse, ragged or labelled tensor, is right or raises plait.Error."""

import numpy as np
import pytest

import plait

from .harness import SIZES, Trial
from .test_table import ROWS

# Their results have nothing to do with the elements.
UNSET = ("empty", "random.", "shares_memory")


def sparse(layout):
    def convert(x):
        return plait.sparse.from_dense(x, layout if x.ndim == 2 else "coo")

    return convert


def even_rows(x):
    """A ragged tensor whose rows happen to have one length."""
    return plait.ragged.from_rows(list(x))


def labelled(x):
    return x.with_labels([f"axis {i}" for i in range(x.ndim)])


def plain(x):
    if not isinstance(x, plait.Tensor):
        return np.asarray(x)
    x = x.to_padded().values if x.layout == "ragged" else x.to_dense()
    return np.asarray(x.astype("float32") if x.dtype == "bfloat16" else x)


def with_zeros(x):
    if x.dtype != "float32" or x.ndim == 0:
        return x
    return plait.where(np.random.default_rng(0).random(x.shape) < 0.4, 0, x)


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.name)
def test_other_layouts(row):
    if "float32" not in row.types or row.name.startswith(UNSET):
        return
    with np.errstate(all="ignore"):
        trial = Trial(row, "float32", SIZES)
    dense = [with_zeros(x) for x in trial.tensors]
    try:
        expected = [plain(x) for x in trial.call([x.copy() for x in dense])]
    except plait.Error:
        return
    for convert in (sparse("csr"), sparse("csc"), even_rows, labelled):
        for chosen in [*([i] for i in range(len(dense))), range(len(dense))]:
            try:
                given = [
                    convert(x.copy()) if i in chosen and x.ndim > 0 else x.copy()
                    for i, x in enumerate(dense)
                ]
                results = trial.call(given)
            except plait.Error:
                assert convert is not labelled
                continue
            for result, wanted in zip(map(plain, results), expected, strict=True):
                if convert is even_rows and wanted.size == 0:
                    assert result.size == 0  # with no rows, none is the longest
                elif wanted.dtype.kind in "fc":
                    np.testing.assert_allclose(result, wanted, rtol=1e-4, atol=1e-5, strict=True)
                else:
                    np.testing.assert_array_equal(result, wanted, strict=True)
