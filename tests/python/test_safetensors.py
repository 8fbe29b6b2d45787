"""safetensors files, against the format's own library."""

import json
import struct

import numpy as np
import pytest
import safetensors.numpy
import safetensors.torch
import torch
from test_files import assert_same, replace, sample

import plait

TYPES = """bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 float64
complex64 float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz float8_e8m0fnu""".split()
either_way = pytest.mark.parametrize("mmap", [False, True])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "x.safetensors"


def contents(header, data=b"", spaces=0):
    text = (header if isinstance(header, str) else json.dumps(header)).encode() + b" " * spaces
    return struct.pack("<Q", len(text)) + text + data


def entry(begin, end, shape=None, dtype="U8"):
    shape = [end - begin] if shape is None else shape
    return {"dtype": dtype, "shape": shape, "data_offsets": [begin, end]}


@either_way
@pytest.mark.parametrize("name", TYPES)
def test_every_type_both_ways(path, name, mmap):
    expected = torch.tensor([[1.0, 2, 4], [8, 16, 64]]).to(getattr(torch, name))
    safetensors.torch.save_file({"x": expected}, path)
    original = dict(safetensors.deserialize(path.read_bytes()))
    (x,) = plait.load(path, mmap).values()
    assert x.dtype == plait.astype(x, name).dtype
    wide = plait.astype(x, plait.complex64 if name == "complex64" else plait.float32)
    assert wide.tolist() == expected.to(torch.complex64 if name == "complex64" else float).tolist()
    plait.save(path, {"x": x})
    assert dict(safetensors.deserialize(path.read_bytes())) == original


@either_way
def test_shapes_views_names_and_metadata(path, mmap):
    arrays = {
        "odd bytes": sample((3,), "u1"),
        'größe "1"\n': sample(()),
        "empty": sample((2, 0, 3), "f8"),
        "view": sample((4, 6), "i8").T[::-1],
        "shared between threads": sample((300, 100)),
        "large": sample((3 << 20,)),
        "": sample((5,), "f2"),
    }
    metadata = {"format": "np", "größe": '"a"\n', "": ""}
    plait.save(path, arrays, metadata=metadata)
    assert safetensors.safe_open(path, "np").metadata() == metadata
    theirs = safetensors.numpy.load_file(path)
    safetensors.numpy.save_file(theirs, path, metadata)
    assert plait.load_metadata(path) == metadata
    ours = plait.load(path, mmap)
    assert ours.keys() == theirs.keys() == arrays.keys()
    for name, array in arrays.items():
        assert_same(theirs[name], array)
        assert_same(ours[name], array)


def test_no_tensors(path):
    plait.save(path, {})
    assert safetensors.numpy.load_file(path) == plait.load(path) == plait.load_metadata(path) == {}


@either_way
@pytest.mark.parametrize("spaces", range(8))
def test_any_alignment(path, spaces, mmap):
    x = sample((3,), "f8")
    header = {"flags": entry(0, 3, dtype="BOOL"), "x": entry(3, 27, [3], "F64")}
    path.write_bytes(contents(header, b"\0\1\7" + x.tobytes(), spaces))
    loaded = plait.load(path, mmap)
    assert_same(loaded["x"] + 0, x)
    assert np.asarray(loaded["flags"]).tobytes() == b"\0\1\1"
    assert np.asarray(loaded["x"]).flags.writeable != mmap


def test_the_longest_header(path):
    path.write_bytes(contents("{}", spaces=100_000_000 - 2))
    assert plait.load(path) == safetensors.numpy.load_file(path) == {}


@either_way
@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        (struct.pack("<Q", 100_000_001), "limit is 100000000"),
        (contents("[]"), "not a JSON object"),
        (contents('{"a":' + "[" * 100_000 + "]" * 100_000 + "}"), "no dtype"),
        (contents({"a": entry(0, 2), "b": entry(1, 3)}, bytes(3)), '"b" overlaps'),
        (contents({"a": entry(0, 1), "b": entry(2, 3)}, bytes(3)), '"b" has a hole'),
        (contents({"a": entry(0, 1)}, bytes(3)), "last 2 bytes"),
        (contents({"a": entry(0, 2**60)}), "cut short"),
        (contents({"a": entry(2, 0, [2])}, bytes(2)), "do not match"),
        (contents({"a": entry(0, 0, [2**32, 2**32])}), "do not match"),
        (contents({"a": entry(0, 1, [-1])}, bytes(1)), "whole numbers"),
        (contents({"a": entry(0, 1, [1.5])}, bytes(1)), "whole numbers"),
        (contents({"a": {"dtype": "U8", "shape": []}}), "no list data_offsets"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_the_library_refuses(path, wrong, cause, mmap):
    path.write_bytes(wrong)
    with pytest.raises(safetensors.SafetensorError):
        safetensors.deserialize(wrong)
    with pytest.raises(ValueError, match=f"x.safetensors.*{cause}"):
        plait.load(path, mmap)


def test_packed_types_and_odd_metadata_are_refused(path):
    path.write_bytes(contents({"__metadata__": {"n": 1}, "a": entry(0, 1, [2], "F4")}, b"\0"))
    with pytest.raises(TypeError, match=r'"a".*"F4"'):
        plait.load(path)
    with pytest.raises(ValueError, match="names to strings"):
        plait.load_metadata(path)


@either_way
def test_cut_anywhere(path, mmap):
    whole = safetensors.numpy.save({"x": sample((2, 3))})
    for length in range(len(whole)):
        replace(path, whole[:length])
        with pytest.raises(ValueError, match="cut short"):
            plait.load(path, mmap)


def test_a_refused_save_keeps_the_old_file(path):
    path.write_bytes(b"old")
    for tensors, metadata, cause in [
        ({"a": np.zeros(1, complex)}, None, '"a".*complex128'),
        ({"a": plait.astype(sample((1,)), "int4")}, None, "int4"),
        ({"__metadata__": sample(())}, None, "keeps that name"),
        ({}, {"epoch": 3}, "str"),
    ]:
        with pytest.raises(plait.Error, match=cause):
            plait.save(path, tensors, metadata=metadata)
    assert path.read_bytes() == b"old"
    assert list(path.parent.iterdir()) == [path]
