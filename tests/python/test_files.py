"""npy and npz files, against NumPy."""

import contextlib
import io
import resource
import struct
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import plait

DTYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c16"]
SHAPES = [(), (1,), (5,), (0,), (2, 0, 3), (2, 3, 4), (1, 2) * 4]
SAVERS = [np.savez, np.savez_compressed]


def sample(shape, dtype="f4"):
    return np.asarray(np.random.default_rng(0).uniform(0, 100, shape) // 30 * 37).astype(dtype)


def assert_same(actual, expected):
    native = expected.astype(expected.dtype.newbyteorder("="))
    np.testing.assert_array_equal(np.asarray(actual), native, strict=True)


def npy_bytes(array, **options):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, **options)
    return stream.getvalue()


def replace(path, contents):
    """Some file systems flush a file that is rewritten in place, which is slow."""
    path.unlink(missing_ok=True)
    path.write_bytes(contents)


def with_header(text, data=b""):
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(text)) + text.encode() + data


@pytest.fixture
def npy(tmp_path):
    return tmp_path / "array.npy"


@pytest.fixture
def npz(tmp_path):
    return tmp_path / "arrays.npz"


@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("dtype", DTYPES)
def test_load_every_type(npy, dtype, byte_order):
    array = sample((3, 5), byte_order + dtype)
    np.save(npy, array)
    assert_same(plait.load(npy), array)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shape", SHAPES)
def test_load_every_shape(npy, shape, order):
    array = np.array(sample(shape), order=order)
    np.save(npy, array)
    assert_same(plait.load(npy), array)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_load_every_version(npy, version):
    array = np.asfortranarray(sample((2, 3), ">i4"))
    npy.write_bytes(npy_bytes(array, version=(version, 0)))
    assert_same(plait.load(npy), array)


@pytest.mark.filterwarnings("ignore:Reading `.npy`")
@pytest.mark.parametrize(
    "header",
    [
        "{'descr': '<i2', 'fortran_order': False, 'shape': (2L, 3L), }\n",
        '{"shape":(2,3),"fortran_order":True,"descr":"i2"}',
        "{ 'descr' : '=i2' , 'fortran_order' : False , 'shape' : ( 2 , 3 , ) }",
    ],
)
def test_load_headers_of_other_writers(npy, header):
    npy.write_bytes(with_header(header, bytes(range(12))))
    assert_same(plait.load(npy), np.load(npy))


def test_any_nonzero_byte_is_true(npy):
    np.save(npy, np.array([0, 1, 2, 255], np.uint8).view(bool))
    assert np.asarray(plait.load(npy)).tobytes() == bytes([0, 1, 1, 1])


def test_what_was_loaded_does_not_depend_on_its_file(npy):
    np.save(npy, sample((5000,)))
    tensor = plait.load(npy)
    npy.write_bytes(b"")
    assert_same(tensor, sample((5000,)))


@pytest.mark.parametrize("dtype", DTYPES)
def test_save_every_type(npy, dtype):
    for shape in SHAPES:
        plait.save(npy, sample(shape, dtype))
        assert_same(np.load(npy), sample(shape, dtype))
        assert (npy.stat().st_size - sample(shape, dtype).nbytes) % 64 == 0


def test_special_floats_keep_their_bits(npy):
    bits = np.array([0x80000000, 0x7FC01234, 0xFF800000, 1], np.uint32).repeat(2)
    plait.save(npy, bits.view(np.float32)[::2])
    assert np.asarray(plait.load(npy)).tobytes() == bits[::2].tobytes()


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x.T,
        lambda x: x[::-1, 1::2],
        lambda x: x[2],
        lambda x: x[:, 3],
        lambda x: x[3:0],
        lambda x: np.broadcast_to(x[0], (3, 6)),
    ],
)
def test_save_views(npy, npz, view):
    array = np.arange(24, dtype=np.float32).reshape(4, 6)
    plait.save(npy, view(array))
    assert_same(np.load(npy), view(array))
    plait.save(npz, {"view": view(plait.asarray(array))})
    assert_same(np.load(npz)["view"], view(array))


ARRAYS = {
    "z": sample((300, 70)),
    "encoder/layer.0": np.asfortranarray(sample((2, 3), ">i8")),
    "größe": sample((), "?"),
    "empty": sample((0, 4), "u1"),
    "zeros.npy": np.zeros(1 << 20, np.uint8),
}


def assert_same_arrays(actual, expected):
    assert list(actual) == list(expected)
    for name, array in expected.items():
        assert_same(actual[name], array)


@pytest.mark.parametrize("save", SAVERS)
def test_load_npz(npz, save):
    save(npz, **ARRAYS)
    assert_same_arrays(plait.load(npz), ARRAYS)


@pytest.mark.parametrize("save", SAVERS)
def test_load_npz_with_a_zip64_directory(npz, save, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    save(npz, **ARRAYS)
    assert b"PK\6\6" in npz.read_bytes()
    assert_same_arrays(plait.load(npz), ARRAYS)


@pytest.mark.parametrize("save", SAVERS)
def test_load_npz_that_was_written_to_a_pipe(npz, save):
    class Pipe(io.BytesIO):
        def seek(self, *_):
            raise OSError

    pipe = Pipe()
    save(pipe, **ARRAYS)
    npz.write_bytes(pipe.getvalue())
    assert_same_arrays(plait.load(npz), ARRAYS)


def test_save_npz(npz):
    arrays = {name: np.array(x, x.dtype.newbyteorder("=")) for name, x in ARRAYS.items()}
    plait.save(npz, arrays)
    assert zipfile.ZipFile(npz).testzip() is None
    assert_same_arrays(np.load(npz), arrays)
    first = npz.read_bytes()
    plait.save(npz, plait.load(npz))
    assert npz.read_bytes() == first


def test_empty_npz(npz):
    np.savez(npz)
    assert plait.load(npz) == {}
    plait.save(npz, {})
    assert list(np.load(npz)) == []


def test_a_lone_tensor_has_numpys_name(npz):
    plait.save(npz, sample((3,)))
    assert_same_arrays(np.load(npz), {"arr_0": sample((3,))})


@pytest.mark.parametrize("name", ["A.NPY", "größe 1.v2.npy"])
def test_file_names(tmp_path, name):
    plait.save(str(tmp_path / name), sample((3,)))
    assert_same(plait.load(str(tmp_path / name)), sample((3,)))


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.array([{}, None]), "pickled objects"),
        (np.array(["one", "two"]), "strings"),
        (np.array([b"one"]), "strings"),
        (np.array(["2020-01-01"], "M8[D]"), "dates"),
        (np.zeros(2, [("x", "f4"), ("y", "i4")]), "structured type"),
    ],
)
def test_types_that_are_refused(npy, npz, array, cause):
    np.save(npy, array)
    with pytest.raises(TypeError, match=f"array.npy.*{cause}"):
        plait.load(npy)
    np.savez(npz, fine=sample((2,)), odd=array)
    with pytest.raises(TypeError, match=f"arrays.npz.*odd.*{cause}"):
        plait.load(npz)


def header_with_shape(shape):
    return with_header(f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}")


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"1,2,3\n4,5,6\n", "not an npy file"),
        (b"\x93NUMPY\4\0\0\0\0\0", "has version 4"),
        (b"\x93NUMPY\2\0\xff\xff\xff\xff", "header claims 4294967295 bytes"),
        (with_header("{'descr': '<f4'}"), "lacks one of"),
        (with_header("{'colour': 'red'}"), 'unknown key "colour"'),
        (with_header("{'descr': '<f4"), "expected a string"),
        (header_with_shape((-1,)), "expected a size"),
        (header_with_shape((2**64,)), "expected a size"),
        (header_with_shape((2**32, 2**32)), "cut short"),
        (header_with_shape((1,) * 100), "axes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_wrong_npy(npy, contents, cause):
    npy.write_bytes(contents)
    with pytest.raises(ValueError, match=f"array.npy.*{cause}"):
        plait.load(npy)


def test_an_empty_array_whose_other_sizes_overflow(npy):
    npy.write_bytes(header_with_shape((2**62, 0, 2**62)))
    with pytest.raises(plait.Error, match=r"array\.npy"):
        plait.load(npy)


def test_npy_cut_anywhere(npy):
    whole = npy_bytes(sample((2, 3)))
    for length in range(len(whole)):
        replace(npy, whole[:length])
        with pytest.raises(ValueError, match=r"array\.npy.*cut short"):
            plait.load(npy)


@pytest.mark.parametrize("mmap", [False, True])
@pytest.mark.parametrize("save", SAVERS)
def test_npz_cut_anywhere(npz, save, mmap):
    save(npz, x=sample((2, 3)))
    whole = npz.read_bytes()
    for length in range(len(whole)):
        replace(npz, whole[:length])
        with pytest.raises(ValueError, match=r"arrays\.npz.*cut short"):
            plait.load(npz, mmap)


@pytest.mark.parametrize("save", SAVERS)
def test_a_damaged_npz_never_gives_wrong_values(npz, save):
    save(npz, x=sample((2, 3)))
    whole = npz.read_bytes()
    for position in range(len(whole)):
        damaged = bytearray(whole)
        damaged[position] ^= 0x21
        replace(npz, damaged)
        with contextlib.suppress(plait.Error):
            (tensor,) = plait.load(npz).values()
            assert_same(tensor, sample((2, 3)))


def test_wrong_npz(npz):
    npz.write_bytes(npy_bytes(sample((3,))))
    with pytest.raises(ValueError, match="not an npz file"):
        plait.load(npz)
    with zipfile.ZipFile(npz, "w") as archive:
        archive.writestr("notes.txt", "some notes")
    with pytest.raises(ValueError, match=r"notes\.txt.*not an npy file"):
        plait.load(npz)
    with zipfile.ZipFile(npz, "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("x.npy", npy_bytes(sample((3,))))
    with pytest.raises(NotImplementedError, match="zip method is 12"):
        plait.load(npz)


@pytest.mark.parametrize("name", ["x.npy", "x.npz", "x.safetensors"])
def test_wrong_paths(tmp_path, name):
    with pytest.raises(FileNotFoundError, match=name):
        plait.load(tmp_path / name)
    with pytest.raises(FileNotFoundError, match=name):
        plait.save(tmp_path / "absent" / name, sample((3,)))
    (tmp_path / name).mkdir()
    with pytest.raises(OSError, match="Is a directory"):
        plait.load(tmp_path / name)
    with pytest.raises(OSError, match="Is a directory"):
        plait.save(tmp_path / name, sample((3,)))
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_wrong_extension(tmp_path):
    with pytest.raises(ValueError, match=r'\.safetensors or \.gguf, but got "\.csv"'):
        plait.load(tmp_path / "x.csv")
    with pytest.raises(ValueError, match=r'\.npz or \.safetensors, but got ""'):
        plait.save(tmp_path / "x", sample((3,)))


def test_a_refused_save_keeps_the_old_file(npy, npz):
    narrow = plait.astype(sample((3,)), plait.bfloat16)
    for path, tensors, cause in [
        (npy, narrow, "bfloat16"),
        (npy, {"a": sample(()), "b": sample(())}, "holds one tensor"),
        (npz, {"a": sample(()), "b": narrow}, '"b".*bfloat16'),
        (npz, {"a\0b": sample(())}, "null character"),
    ]:
        path.write_bytes(b"old")
        with pytest.raises(plait.Error, match=cause):
            plait.save(path, tensors)
        assert path.read_bytes() == b"old"


every_writer = pytest.mark.parametrize(
    ("name", "write"),
    [
        ("x.npy", plait.save),
        ("x.npz", plait.save),
        ("x.safetensors", plait.save),
        ("x.png", plait.image.write),
        ("x.npy", lambda path, x, **options: plait.create_mapped(path, x.shape, **options)),
    ],
)


@every_writer
def test_only_one_of_many_writers_makes_a_new_file(tmp_path, name, write):
    path, pixels = tmp_path / name, sample((500, 500), "u1")
    with ThreadPoolExecutor(8) as pool:
        writes = [pool.submit(write, path, pixels, overwrite=False) for _ in range(8)]
    errors = [done.exception() for done in writes if done.exception()]
    assert len(errors) == 7
    for error in errors:
        assert isinstance(error, FileExistsError) and isinstance(error, plait.Error)
    first = path.read_bytes()
    with pytest.raises(FileExistsError, match=name):
        write(path, pixels[:1], overwrite=False)
    assert path.read_bytes() == first
    assert list(tmp_path.iterdir()) == [path]


def test_metadata_is_never_dropped(npz):
    with pytest.raises(ValueError, match=r"only a \.safetensors"):
        plait.save(npz, sample((3,)), metadata={"a": "b"})


@every_writer
def test_a_write_that_runs_out_of_room_keeps_the_old_file(tmp_path, name, write):
    path = tmp_path / name
    path.write_bytes(b"old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(OSError, match=f"{name}.*File too large"):
        try:
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
            write(path, sample((200, 200), "u1"))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == b"old"


def test_save_follows_a_link_to_a_new_file_but_not_round_a_loop(tmp_path):
    link, loop = tmp_path / "link.npy", tmp_path / "loop.npy"
    link.symlink_to("new.npy")
    plait.save(link, sample((3,)))
    assert link.is_symlink()
    assert_same(np.load(tmp_path / "new.npy"), sample((3,)))
    loop.symlink_to(loop.name)
    with pytest.raises(OSError, match="links"):
        plait.save(loop, sample((3,)))


def test_save_follows_a_link_and_keeps_permissions(tmp_path, npy):
    npy.write_bytes(b"old")
    npy.chmod(0o600)
    link = tmp_path / "link.npy"
    link.symlink_to(npy.name)
    plait.save(link, sample((3,)))
    assert link.is_symlink()
    assert npy.stat().st_mode & 0o777 == 0o600
    assert_same(np.load(npy), sample((3,)))
