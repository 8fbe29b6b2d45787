#!/usr/bin/env python3
"""Time loading and saving against each format's own library, with the files in the page cache."""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import safetensors.numpy

import plait

Arrays = dict[str, np.ndarray]
Work = Callable[[], Any]
# A name, Plait's way and the library's.
Race = tuple[str, Work, Work]
# How many float32 tensors, and the elements of each.
CASES = {"1 x 1 KB": (1, 1 << 8), "2000 x 1 KB": (2000, 1 << 8)}
CASES |= {"128 x 1 MB": (128, 1 << 18), "1 x 128 MB": (1, 1 << 25)}


def best_ms(works: list[Work], seconds: float, before: Work) -> list[float]:
    """The works take turns, at least three each."""
    rounds: list[list[float]] = []
    end = time.perf_counter() + seconds
    while len(rounds) < 3 or time.perf_counter() < end:
        rounds.append([])
        for work in works:
            before()
            begin = time.perf_counter()
            work()
            rounds[-1].append(time.perf_counter() - begin)
    return list(np.min(rounds, axis=0) * 1e3)


def write_gguf(path: Path, arrays: Arrays, kind: gguf.GGMLQuantizationType) -> None:
    """The package cannot quantise to most types, and any small bytes decode to finite numbers."""
    elements, size = gguf.GGML_QUANT_SIZES[kind]
    writer = gguf.GGUFWriter(path, "bench")
    for name, array in arrays.items():
        blocks = np.random.default_rng(0).integers(0, 64, array.size // elements * size, np.uint8)
        writer.add_tensor(name, blocks.reshape(-1, 256 // elements * size), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def read_gguf(path: Path) -> Arrays:
    return {x.name: gguf.dequantize(x.data, x.tensor_type) for x in gguf.GGUFReader(path).tensors}


def races(folder: Path, arrays: Arrays) -> Iterator[Race]:
    formats: dict[str, tuple[Callable[[Path], Any], Callable[[Path], Any]]] = {
        "npy": (lambda path: np.save(path, arrays["t0"]), np.load),
        "npz": (
            lambda path: np.savez(path, allow_pickle=False, **arrays),
            lambda path: dict(np.load(path)),
        ),
        "safetensors": (partial(safetensors.numpy.save_file, arrays), safetensors.numpy.load_file),
    }
    for name, (save, load) in formats.items():
        if name == "npy" and len(arrays) > 1:
            continue
        old, new = folder / f"old.{name}", folder / f"new.{name}"
        plait.save(old, arrays)
        np.testing.assert_equal(load(old), arrays["t0"] if name == "npy" else arrays)
        yield f"save {name}", partial(plait.save, new, arrays), partial(save, new)
        yield f"load {name}", partial(plait.load, old), partial(load, old)
    for name in "Q8_0", "Q4_K":
        old = folder / "old.gguf"
        write_gguf(old, arrays, gguf.GGMLQuantizationType[name])
        np.testing.assert_array_equal(plait.load(old)["t0"], read_gguf(old)["t0"])
        yield f"load gguf {name}", partial(plait.load, old), partial(read_gguf, old)


def remove_saved(folder: Path) -> None:
    """Replacing a file would time the disk."""
    for path in folder.glob("new.*"):
        path.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=0.5, help="for each row")
    seconds = parser.parse_args().seconds
    for case, (count, size) in CASES.items():
        random = np.random.default_rng(0)
        arrays = {f"t{index}": random.random(size, np.float32) for index in range(count)}
        with tempfile.TemporaryDirectory() as folder:
            for name, *works in races(Path(folder), arrays):
                ours, theirs = best_ms(works, seconds, partial(remove_saved, Path(folder)))
                print(f"{case:12} {name:17} {ours:9.3f} ms {theirs:9.3f} ms {theirs / ours:6.2f}x")


if __name__ == "__main__":
    main()
