"""GGUF files, against the gguf package."""

import contextlib
import struct

import gguf
import numpy as np
import pytest
from gguf import GGMLQuantizationType as Type
from test_files import assert_same, replace, sample

import plait

PLAIN = "F32 F16 F64 I8 I16 I32 I64".split()
BLOCKS = "Q4_0 Q4_1 Q5_0 Q5_1 Q8_0 Q2_K Q3_K Q4_K Q5_K Q6_K".split()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "x.gguf"


@contextlib.contextmanager
def writing(path, **options):
    writer = gguf.GGUFWriter(path, "test", **options)
    yield writer
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def random_blocks(kind, rows):
    size = gguf.GGML_QUANT_SIZES[kind][1]
    return np.random.default_rng(0).integers(0, 256, (rows, 3 * size), np.uint8)


@pytest.mark.parametrize("mmap", [False, True])
@pytest.mark.parametrize("alignment", [None, 256])
def test_plain_types(path, alignment, mmap):
    types = "f4 f2 f8 i1 i2 i4 i8".split()
    arrays = {name: sample((2, 3, 5), dtype) for name, dtype in zip(PLAIN, types, strict=True)}
    arrays["empty"] = sample((0, 4))
    with writing(path) as writer:
        if alignment:
            writer.add_custom_alignment(alignment)
        for name, array in arrays.items():
            writer.add_tensor(name, array)
        writer.add_tensor("BF16", gguf.quantize(sample((2, 3)), Type.BF16), raw_dtype=Type.BF16)
    loaded = plait.load(path, mmap)
    assert list(loaded) == [*arrays, "BF16"]
    for name, array in arrays.items():
        assert_same(loaded[name], array)
    assert loaded["BF16"].dtype == plait.bfloat16
    assert_same(plait.astype(loaded["BF16"], plait.float32), sample((2, 3)))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # some random scales are not finite
@pytest.mark.parametrize("name", BLOCKS)
def test_block_types(path, name):
    kind = Type[name]
    blocks = random_blocks(kind, 200_000 // gguf.GGML_QUANT_SIZES[kind][0])  # several tasks
    with writing(path) as writer:
        writer.add_tensor("before", sample((3,)))
        writer.add_tensor("x", blocks, raw_dtype=kind)
        writer.add_tensor("after", sample((5,)))
    loaded = plait.load(path)
    assert_same(loaded["x"], gguf.dequantize(blocks, kind))
    assert_same(loaded["after"], sample((5,)))


@pytest.mark.parametrize("name", sorted({kind.name for kind in Type} - {*PLAIN, *BLOCKS, "BF16"}))
def test_other_types_are_refused_by_name(path, name):
    with writing(path) as writer:
        writer.add_tensor("x", random_blocks(Type[name], 1), raw_dtype=Type[name])
    with pytest.raises(TypeError, match=f'"x".*type ({name}|{Type[name].value}),'):
        plait.load(path)
    assert plait.load_metadata(path) == {"general.architecture": "test"}


def test_metadata(path):
    with writing(path) as writer:
        for bits in 8, 16, 32, 64:
            getattr(writer, f"add_uint{bits}")(f"u{bits}", 2**bits - 1)
            getattr(writer, f"add_int{bits}")(f"i{bits}", -(2 ** (bits - 1)))
        writer.add_float32("f32", 0.1)
        writer.add_float64("f64", 0.1)
        writer.add_bool("flag", True)
        writer.add_string("long", "größe" * 30_000)
        writer.add_array("tokens", [f"Ġ{index}" for index in range(9000)])
        writer.add_array("scores", [0.5, -1.0])
        writer.add_tensor("x", sample((3,)))
    fields = gguf.GGUFReader(path).fields
    expected = {key: field.contents() for key, field in fields.items() if "GGUF." not in key}
    assert plait.load_metadata(path) == expected
    assert_same(plait.load(path)["x"], sample((3,)))


def test_other_forms_are_refused_by_name(path):
    with writing(path, endianess=gguf.GGUFEndian.BIG):
        pass
    with pytest.raises(plait.UnsupportedError, match="big-endian"):
        plait.load(path)
    with writing(path) as writer:
        writer.add_array("nested", [[1], [2]])
    with pytest.raises(plait.UnsupportedError, match="list of lists"):
        plait.load(path)
    with pytest.raises(ValueError, match=r'\.safetensors, but got "\.gguf"'):
        plait.save(path, sample((3,)))


def listing(*tensors):
    header = b"GGUF" + struct.pack("<IQQ", 3, len(tensors), 0)
    for name, size, kind, offset in tensors:
        header += struct.pack("<QcIQIQ", 1, name, 1, size, kind, offset)
    return header + bytes(-len(header) % 32 + 64)


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        (b"GGML" + bytes(20), "not a GGUF file"),
        (b"GGUF" + struct.pack("<IQQ", 1, 0, 0), "has version 1"),
        (b"GGUF" + struct.pack("<IQQ", 3, 2**63, 0), "limit"),
        (b"GGUF" + struct.pack("<IQQQ", 3, 0, 1, 2**64 - 1), "cut short"),
        (listing((b"a", 1, 0, 0), (b"a", 1, 0, 32)), "two tensors"),
        (listing((b"a", 16, 0, 0), (b"b", 16, 0, 0)), "overlap"),
        (listing((b"a", 33, Type.Q8_0, 0)), "not whole blocks of Q8_0"),
        (listing((b"a", 2**50, 0, 0)), "cut short"),
        (listing((b"a", 1, 0, 2**64 - 8)), "offset .* too large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_wrong_files(path, wrong, cause):
    path.write_bytes(wrong)
    with pytest.raises(ValueError, match=f"x.gguf.*{cause}"):
        plait.load(path)


@pytest.mark.parametrize("mmap", [False, True])
def test_cut_or_damaged_anywhere(path, mmap):
    with writing(path) as writer:
        writer.add_array("tokens", ["a", "b"])
        writer.add_tensor("q", random_blocks(Type.Q4_0, 1), raw_dtype=Type.Q4_0)
        writer.add_tensor("x", sample((2, 4)))
    whole = path.read_bytes()
    for position in range(len(whole)):
        replace(path, whole[:position])
        with pytest.raises(ValueError, match="cut short"):
            plait.load(path, mmap)
        replace(path, whole[:position] + b"\x9f" + whole[position + 1 :])
        with contextlib.suppress(plait.Error):
            plait.load_metadata(path)
        with contextlib.suppress(plait.Error):
            plait.load(path, mmap)
