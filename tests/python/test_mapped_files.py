"""Mapped tensors. The system's list of mappings proves which are not copies."""

import gc
import os
import re
from pathlib import Path

import numpy as np
import pytest
from test_files import DTYPES, SHAPES, assert_same, sample
from test_gguf import writing
from test_safetensors import contents, entry

import plait


def mappings_of(path):
    lines = Path("/proc/self/maps").read_text().splitlines()
    spans = [line.split()[0].split("-") for line in lines if str(path) in line]
    return [range(int(begin, 16), int(end, 16)) for begin, end in spans]


def lies_in(path, tensor):
    return any(np.asarray(tensor).ctypes.data in span for span in mappings_of(path))


def resident_bytes():
    return int(re.search(r"VmRSS:\s*(\d+)", Path("/proc/self/status").read_text())[1]) << 10


def write(path, arrays):
    if path.suffix != ".gguf":
        return plait.save(path, arrays)
    with writing(path) as writer:
        for name, array in arrays.items():
            writer.add_tensor(name, array)


@pytest.mark.parametrize("name", ["x.npz", "x.safetensors", "x.gguf"])
def test_views_are_read_only_and_outlive_the_dict_and_the_file(tmp_path, name):
    path = tmp_path / name
    arrays = {"a": sample((3,), "i1"), "größe": sample((70, 9), "f8"), "abc": sample((5,))}
    write(path, arrays)
    assert not any(lies_in(path, tensor) for tensor in plait.load(path).values())
    loaded = plait.load(path, mmap=True)
    assert all(lies_in(path, tensor) for tensor in loaded.values())
    row = loaded["größe"][69]
    with pytest.raises(ValueError, match="read-only"):
        row[0] = 1
    del loaded
    path.unlink()
    gc.collect()
    assert lies_in(path, row)
    assert_same(row, arrays["größe"][69])
    del row
    gc.collect()
    assert not mappings_of(path)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [*DTYPES, "c8", ">f4"])
def test_npy(tmp_path, dtype, order):
    for index, shape in enumerate(SHAPES):
        path, array = tmp_path / f"{index}.npy", np.array(sample(shape, dtype), order=order)
        np.save(path, array)
        tensor = plait.load(path, mmap=True)
        assert_same(tensor, array)
        assert array.size == 0 or lies_in(path, tensor) == array.dtype.isnative
        assert not np.asarray(tensor).flags.writeable


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_numpys_npz_is_mapped_where_it_is_aligned(tmp_path, save):
    path = tmp_path / "x.npz"
    arrays = {"x" * length: sample((9,), "f8") + length for length in range(1, 17)}
    save(path, **arrays)
    whole = path.read_bytes()
    for name, tensor in plait.load(path, mmap=True).items():
        assert_same(tensor, arrays[name])
        is_aligned = save is np.savez and whole.index(arrays[name].tobytes()) % 8 == 0
        assert lies_in(path, tensor) == is_aligned


@pytest.mark.parametrize("name", ["x.npz", "x.safetensors"])
def test_saving_over_a_mapped_file(tmp_path, name):
    path, array = tmp_path / name, sample((5000,))
    plait.save(path, {"x": array})
    mapped = plait.load(path, mmap=True)["x"]
    plait.save(path, {"x": mapped[:2]})
    assert_same(mapped, array)
    assert_same(plait.load(path)["x"], array[:2])


def test_one_row_of_4_gb_takes_little_memory(tmp_path):
    path, row = tmp_path / "x.safetensors", sample((4096,))
    header = contents({"x": entry(0, 2**32, [2**18, 4096], "F32")})
    header = contents(header[8:].decode(), spaces=-len(header) % 8)
    with path.open("wb") as file:
        file.write(header)
        file.seek(len(header) + 200_000 * row.nbytes)
        file.write(row)
        file.truncate(len(header) + 2**32)
    before = resident_bytes()
    x = plait.load(path, mmap=True)["x"]
    assert_same(x[200_000], row)
    assert resident_bytes() - before < 20e6


def test_create_and_reopen_for_writing(tmp_path):
    path, expected = tmp_path / "x.npy", np.zeros((40, 3), np.int16)
    x = plait.create_mapped(path, (40, 3), plait.int16)
    assert lies_in(path, x)
    x[1] = expected[1] = 7
    assert_same(np.load(path), expected)
    plait.load(path, writable=True)[:, 2] += 1
    expected[:, 2] += 1
    assert_same(np.load(path), expected)
    assert_same(x, expected)
    assert plait.create_mapped(path, (0, 3)).shape == np.load(path).shape == (0, 3)


def test_writing_a_file_larger_than_memory(tmp_path):
    path = tmp_path / "x.npy"
    rows = 2 * os.sysconf("SC_PHYS_PAGES")
    np.lib.format.open_memmap(path, "w+", np.uint8, (rows, os.sysconf("SC_PAGE_SIZE")))
    plait.load(path, writable=True)[-1] = 3
    assert set(np.load(path, mmap_mode="r")[-1]) == {3}
    path.unlink()


def test_what_cannot_be_written_through(tmp_path):
    path = tmp_path / "x.npy"
    np.save(path, sample((3,), ">f4"))
    with pytest.raises(plait.UnsupportedError, match="big-endian"):
        plait.load(path, writable=True)
    with pytest.raises(ValueError, match=r"only a \.npy"):
        plait.load(tmp_path / "x.npz", writable=True)
    for shape, dtype, cause in [
        ((2**40, 2**40), "int8", "too large"),
        ((-1,), "int8", "negative"),
        ((3,), "bfloat16", "bfloat16"),
    ]:
        with pytest.raises(plait.Error, match=cause):
            plait.create_mapped(path, shape, dtype)
    assert_same(np.load(path).astype("f4"), sample((3,)))
    assert list(tmp_path.iterdir()) == [path]
