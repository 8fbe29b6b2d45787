"""PNG and JPEG files, against Pillow."""

import contextlib
import io
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image, ImageOps

import plait

MODES = {1: "L", 3: "RGB", 4: "RGBA"}
# JPEG's standard leaves the rounding to the decoder.
TOLERANCE = {"png": 0, "jpeg": 2}
ORIENTATION = 0x0112


def pixels(channels=3):
    """Odd sizes, so that rows end within a byte and within a JPEG block."""
    return np.random.default_rng(0).integers(0, 256, (21, 35, channels), np.uint8)


def picture(mode="RGB"):
    return Image.fromarray(pixels(4 if "A" in mode else 3)).convert(mode)


def encode(image, kind, **options):
    stream = io.BytesIO()
    image.save(stream, kind, **options)
    return stream.getvalue()


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png(width, height, depth, colour, rows, interlace=0):
    """For the kinds of PNG that Pillow cannot write."""
    header = struct.pack(">IIBBBBB", width, height, depth, colour, 0, 0, interlace)
    data = zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows))
    return (
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", data) + chunk(b"IEND", b"")
    )


def assert_close(actual, expected, tolerance=0):
    actual, expected = np.asarray(actual), np.atleast_3d(expected)
    assert (actual.dtype, actual.shape) == (np.uint8, expected.shape)
    np.testing.assert_allclose(actual.astype(int), expected, rtol=0, atol=tolerance)


@pytest.fixture
def read(tmp_path):
    def read(contents, channels=3):
        # Some file systems flush a file that is rewritten in place, which is slow.
        (tmp_path / "picture").unlink(missing_ok=True)
        (tmp_path / "picture").write_bytes(contents)
        return plait.image.read(tmp_path / "picture", channels)

    return read


def assert_reads_as_pillow(read, contents):
    image = Image.open(io.BytesIO(contents))
    upright = ImageOps.exif_transpose(image).convert("RGBA")
    tolerance = TOLERANCE["png" if image.format == "PNG" else "jpeg"]
    for channels, mode in MODES.items():
        assert_close(read(contents, channels), upright.convert(mode), tolerance)


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA"])
def test_png_modes(read, mode):
    assert_reads_as_pillow(read, encode(picture(mode), "png"))


@pytest.mark.parametrize("bits", [1, 2, 4])
def test_png_with_a_small_palette(read, bits):
    assert_reads_as_pillow(read, encode(picture().quantize(1 << bits), "png", bits=bits))


@pytest.mark.parametrize("mode", ["L", "P", "RGB"])
def test_png_with_a_transparent_colour(read, mode):
    contents = encode(picture(mode), "png", transparency=picture(mode).getpixel((0, 0)))
    assert np.asarray(read(contents, 4))[0, 0, 3] == 0
    assert_reads_as_pillow(read, contents)


@pytest.mark.parametrize(("channels", "colour"), [(1, 0), (3, 2), (4, 6)])
def test_16_bit_png_is_scaled(read, channels, colour):
    wide = np.random.default_rng(0).integers(0, 1 << 16, (21, 35, channels))
    assert_close(read(png(35, 21, 16, colour, wide.astype(">u2")), channels), np.round(wide / 257))


def test_interlaced_png(read):
    passes = ["0088", "0488", "4084", "0244", "2042", "0122", "1021"]
    steps = [map(int, digits) for digits in passes]
    rows = [row for y, x, down, across in steps for row in pixels()[y::down, x::across]]
    contents = png(35, 21, 8, 2, rows, interlace=1)
    assert_close(read(contents), pixels())
    assert_reads_as_pillow(read, contents)


def test_png_gamma_is_not_applied(read):
    plain = encode(picture(), "png")
    assert_close(
        read(plain[:33] + chunk(b"gAMA", struct.pack(">I", 100000)) + plain[33:]), pixels()
    )


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize(
    ("mode", "subsampling"), [("L", 0), ("RGB", 0), ("RGB", 1), ("RGB", 2), ("CMYK", 0)]
)
def test_jpeg_modes(read, mode, subsampling, progressive):
    image = Image.frombytes(mode, (35, 21), pixels(len(mode)).tobytes())
    contents = encode(image, "jpeg", subsampling=subsampling, progressive=progressive)
    assert_reads_as_pillow(read, contents)


def test_jpeg_with_further_pictures_and_a_profile(read):
    options = {"save_all": True, "append_images": [picture("L")], "icc_profile": bytes(100_000)}
    assert_reads_as_pillow(read, encode(picture(), "mpo", **options))


@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("orientation", range(10))
@pytest.mark.parametrize("kind", TOLERANCE)
def test_exif_orientation(read, kind, orientation, byte_order):
    exif = Image.Exif()
    exif.endian = byte_order
    exif[ORIENTATION] = orientation
    assert_reads_as_pillow(read, encode(picture(), kind, exif=exif))


def test_exif_after_other_metadata(read):
    exif = Image.Exif()
    exif[ORIENTATION] = 6
    plain = encode(picture(), "jpeg", exif=exif)
    xmp = b"http://ns.adobe.com/xap/1.0/\0<x/>"
    for marker, data in [(b"\xff\xe1", xmp), (b"\xff\xfe", b"a comment"), (b"\xff\xed", bytes(9))]:
        segment = marker + struct.pack(">H", len(data) + 2) + data
        assert_reads_as_pillow(read, plain[:2] + segment + plain[2:])


@pytest.mark.parametrize(
    ("kind", "options"), [("png", {}), ("jpeg", {}), ("jpeg", {"progressive": True})]
)
def test_image_cut_anywhere(read, kind, options):
    whole = encode(picture().crop((0, 0, 9, 9)), kind, **options)
    with pytest.raises(ValueError, match="the file is empty"):
        read(b"")
    for length in range(4, len(whole)):
        with pytest.raises(ValueError, match=r"picture.*cut short"):
            read(whole[:length])


def with_odd_scan_header(jpeg):
    end = jpeg.index(b"\xff\xda") + 14
    return jpeg[: end - 3] + bytes(3) + jpeg[end:]


FLAWS = [
    lambda jpeg: jpeg[:-2] + bytes(40) + jpeg[-2:],
    lambda jpeg: jpeg + bytes(40),
    lambda jpeg: jpeg.replace(b"\xff\xdb", b"\0\0\xff\xff\xdb", 1),
    lambda jpeg: jpeg.replace(b"JFIF\0\1", b"JFIF\0\2"),
    with_odd_scan_header,
]


@pytest.mark.parametrize("flaw", FLAWS)
def test_harmless_flaws_of_a_jpeg(read, flaw):
    contents = flaw(encode(picture(), "jpeg"))
    assert_reads_as_pillow(read, contents)
    with pytest.raises(ValueError, match="cut short"):
        read(contents[:-100])


def test_a_damaged_jpeg_gives_pixels_or_an_error(read):
    whole = encode(picture().crop((0, 0, 9, 9)), "jpeg", optimize=True)
    for position in range(len(whole)):
        with contextlib.suppress(plait.Error):
            assert read(whole[:position] + b"\xff" + whole[position + 1 :]).shape[2] == 3


def test_threads_read_side_by_side(tmp_path):
    paths = [tmp_path / f"{index}.png" for index in range(16)]
    arrays = [pixels() + index for index in range(16)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(plait.image.write, paths, arrays))
        for actual, expected in zip(pool.map(plait.image.read, paths), arrays, strict=True):
            assert_close(actual, expected)


def test_an_image_read_while_recording_is_a_constant(read):
    exif = Image.Exif()
    exif[ORIENTATION] = 3
    contents = encode(picture(), "png", exif=exif)
    model = plait.compile(lambda x: x + read(contents), plait.Spec("uint8", ()))
    assert_close(model(np.array(1, np.uint8)), pixels()[::-1, ::-1] + 1)


def test_a_damaged_png_never_gives_wrong_pixels(read):
    image = picture().crop((0, 0, 5, 5))
    whole = encode(image, "png")
    for position in range(len(whole)):
        damaged = bytearray(whole)
        damaged[position] ^= 0x21
        with contextlib.suppress(plait.Error):
            assert_close(read(damaged), image)


@pytest.mark.parametrize("flaw", [bytes, *FLAWS[1:]])
@pytest.mark.parametrize(
    "damage",
    [
        lambda jpeg: jpeg[:-500] + jpeg[-2:],
        lambda jpeg: jpeg[:-700] + bytes(300) + jpeg[-400:],
        lambda jpeg: jpeg[:-700] + bytes(698) + jpeg[-2:],
        lambda jpeg: jpeg[:-400] + jpeg[-700:],
    ],
    ids=["lost", "zeroed", "zeroed to the end", "repeated"],
)
def test_jpeg_with_a_damaged_middle(read, damage, flaw):
    with pytest.raises(ValueError, match="cannot decode the JPEG image"):
        read(flaw(damage(encode(picture(), "jpeg", quality=95))))


@pytest.mark.parametrize(("kind", "start"), [("gif", "GIF8"), ("bmp", "BM"), ("tiff", "II")])
def test_other_formats(read, kind, start):
    with pytest.raises(ValueError, match=f'expected a PNG or JPEG image.*starts with "{start}'):
        read(encode(picture(), kind))


def test_too_many_pixels(read):
    with pytest.raises(ValueError, match="100000 wide and 50000 high"):
        read(png(100_000, 50_000, 8, 0, []))


def test_wrong_arguments_of_read(read, tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.png"):
        plait.image.read(tmp_path / "absent.png")
    with pytest.raises(ValueError, match="1, 3 or 4 channels, but got 2"):
        read(encode(picture(), "png"), 2)


@pytest.mark.parametrize(
    "array", [pixels(1), pixels(3), pixels(4), pixels()[..., 0], pixels().swapaxes(0, 1)[::-1]]
)
def test_write_png(tmp_path, array):
    plait.image.write(tmp_path / "x.png", array)
    assert_close(np.atleast_3d(Image.open(tmp_path / "x.png")), array)


@pytest.mark.parametrize(("name", "mode"), [("x.jpg", "RGB"), ("x.JPEG", "L")])
def test_write_jpeg(tmp_path, name, mode):
    plait.image.write(tmp_path / name, np.asarray(picture(mode)))
    expected = Image.open(io.BytesIO(encode(picture(mode), "jpeg", quality=95, subsampling=0)))
    assert_close(np.atleast_3d(Image.open(tmp_path / name)), expected, TOLERANCE["jpeg"])


@pytest.mark.parametrize(
    ("name", "array", "cause"),
    [
        ("x.png", pixels().astype(np.float32), "expected uint8 pixels, but got float32"),
        ("x.png", pixels().transpose(2, 0, 1), r"but got \[3, 21, 35\]"),
        ("x.png", pixels()[:0], "35 wide and 0 high"),
        ("x.jpg", pixels(4), "no alpha"),
        ("x.jpg", np.zeros((1, 70_000), np.uint8), "65500"),
        ("x.gif", pixels(), r'but got "\.gif"'),
    ],
)
def test_a_refused_write_keeps_the_old_file(tmp_path, name, array, cause):
    (tmp_path / name).write_bytes(b"old")
    with pytest.raises(plait.Error, match=cause):
        plait.image.write(tmp_path / name, array)
    assert (tmp_path / name).read_bytes() == b"old"
