"""PNG, JPEG and TIFF against Pillow and tifffile."""

import io
import itertools
import os
import struct
import zlib

import numpy as np
import tifffile
import tu
from formats_common import TYPES, noise, read, refuses_file, refuses_record, write
from PIL import Image, ImageOps


def photo():
    with Image.open(os.environ["DATA"] + "/photos/cat.png") as image:
        return image.convert("RGB").crop((100, 80, 167, 125))


def saved(image, kind, **options):
    out = io.BytesIO()
    image.save(out, kind, **options)
    return out.getvalue()


def opened(data):
    return Image.open(io.BytesIO(data))


def chunk(name, data):
    body = name + data
    return struct.pack(">I", len(data)) + body + struct.pack(">I", zlib.crc32(body))


def png_file(height, width, depth, colour, rows, more=b"", interlaced=False):
    header = struct.pack(">IIBBBBB", width, height, depth, colour, 0, 0, interlaced)
    pixels = zlib.compress(b"".join(b"\0" + row for row in rows))
    chunks = chunk(b"IHDR", header) + more + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + chunks


def png_reading():
    for mode in "L", "LA", "RGB", "RGBA":
        image = photo().convert(mode)
        tu.assert_same(read(saved(image, "png")), np.array(image), mode)
    palette = photo().quantize(13)
    tu.assert_same(read(saved(palette, "png")), np.array(palette.convert("RGB")))
    clear = saved(palette, "png", transparency=3)
    tu.assert_same(read(clear), np.array(opened(clear).convert("RGBA")))
    tu.assert_same(read(png_file(1, 4, 2, 0, [b"\x1b"])), np.uint8([[0, 85, 170, 255]]))
    deep = noise("u2", (3, 5, 3))
    tu.assert_same(read(png_file(3, 5, 16, 2, [row.astype(">u2").tobytes() for row in deep])), deep)


def png_interlaced():
    passes = (0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)
    for shape, dtype in itertools.product(((1, 1, 4), (3, 2, 4), (11, 13, 4)), ("u1", "u2")):
        x = noise(dtype, shape)
        parts = [x[top::down, left::across] for top, left, down, across in (*passes, (1, 0, 2, 1))]
        rows = [row.astype(">" + dtype).tobytes() for part in parts if part.size for row in part]
        more = chunk(b"gAMA", struct.pack(">I", 250000)) + chunk(b"sBIT", bytes([5] * 4))
        tu.assert_same(read(png_file(*shape[:2], 8 * x.itemsize, 6, rows, more, True)), x)


def png_writing():
    for shape in (7, 5), (7, 5, 2), (1, 1, 3), (70, 500, 4):
        x = noise("u1", shape)
        tu.assert_same(np.array(opened(write("png", x))), x)
        x = noise("u2", shape)
        tu.assert_same(read(write("png", x)), x)
    x = noise("u2", (4, 6))
    np.testing.assert_array_equal(np.array(opened(write("png", x))), x)
    refuses_record("png", noise("f4", (4, 4)), "tcast u8 --rescale")
    refuses_record("png", noise("i8", (4, 4)), "tcast u8")
    refuses_record("png", noise("u1", (4, 4, 5)), r"\(4, 4, 5\)")
    refuses_record("png", noise("u1", (0, 4)), "empty")


def jpeg_reading():
    for mode, options in ("L", {}), ("RGB", {}), ("RGB", {"progressive": True, "subsampling": 0}):
        data = saved(photo().convert(mode), "jpeg", **options)
        tu.assert_same(read(data), np.array(opened(data)), mode)
    inks = Image.merge("CMYK", photo().split() + (photo().convert("L"),))
    data = saved(inks, "jpeg")
    ycck = data.replace(b"Adobe\0d\0\0\0\0\0", b"Adobe\0d\0\0\0\0\2")
    assert ycck != data
    for file in data, ycck:
        c = 255 - np.array(opened(file)).astype(float)
        tu.assert_same(read(file), np.round(c[..., :3] * c[..., 3:] / 255).astype("u1"))


def jpeg_orientation():
    for orientation, order, mode in itertools.product(range(1, 9), "<>", ("L", "RGB")):
        exif = b"Exif\0\0" + (b"II" if order == "<" else b"MM")
        exif += struct.pack(order + "HIHHHIHHI", 42, 8, 1, 0x112, 3, 1, orientation, 0, 0)
        data = saved(photo().convert(mode), "jpeg", exif=exif)
        tu.assert_same(read(data), np.array(ImageOps.exif_transpose(opened(data))), orientation)


def jpeg_writing():
    for image in photo(), photo().convert("L"):
        want = np.array(opened(saved(image, "jpeg", quality=95)))
        tu.assert_same(np.array(opened(write("jpg", np.array(image)))), want)
    refuses_record("jpg", noise("u2", (4, 4)), "tcast u8")
    refuses_record("jpg", noise("u1", (4, 4, 4)), "1 or 3")
    refuses_record("jpg", noise("u1", (1, 70000)), "65500")


def damaged_pictures():
    for kind in "png", "jpeg":
        data = saved(photo(), kind)
        for size in 20, len(data) // 2, len(data) - 2:
            refuses_file(data[:size], "cut short")
        middle = len(data) * 3 // 4
        refuses_file(data[:middle] + data[middle + 200:], kind.upper())
    refuses_file(png_file(1 << 20, 1 << 20, 8, 2, [b"abc"]), "too short for the size")
    data = saved(photo(), "jpeg")
    tu.assert_same(read(data[:-2] + bytes(40) + data[-2:]), np.array(opened(data)), "padding")
    size = data.index(b"\xff\xc0") + 5
    refuses_file(data[:size] + b"\xf0\0\xf0\0" + data[size + 4:], "too short for the size")


def tiff_file(x, **options):
    out = io.BytesIO()
    tifffile.imwrite(out, x, **options)
    return out.getvalue()


def tiff_reading():
    for dtype in TYPES:
        x = noise(dtype, (5, 19, 21))
        tu.assert_same(read(tiff_file(x, metadata=None, byteorder=">", rowsperstrip=4)), x, dtype)
    x = noise("u2", (2, 37, 41, 3))
    for options in {"tile": (16, 32)}, {"compression": "zlib", "predictor": 2}, {"bigtiff": True}:
        options.update(metadata=None, photometric="rgb")
        tu.assert_same(read(tiff_file(x, **options)), x, options)
        planes = tiff_file(x.transpose(0, 3, 1, 2), planarconfig="separate", **options)
        tu.assert_same(read(planes), x, options)
    for shape in (3, 8, 9), (1, 8, 9), (2, 5, 8, 9):
        x = noise("f4", shape)
        tu.assert_same(read(tiff_file(x)), x, shape)
    x = noise("f4", (6, 8, 9))
    for imagej, truncate in itertools.product((False, True), repeat=2):
        data = tiff_file(x, imagej=imagej, truncate=truncate, byteorder=">")
        tu.assert_same(read(data), x, (imagej, truncate))
    stale = tiff_file(x[0], metadata=None, description='{"shape": [9, 8]}')
    tu.assert_same(read(stale), x[0])


def tiff_odd_depths():
    """Bytes are written as a u8 picture, whose width and depth are then changed."""
    for bits, dtype in (4, "u1"), (12, "u2"):
        x = noise(dtype, (3, 5)) >> 4
        packed = np.packbits((x[..., None] >> np.arange(bits)[::-1] & 1).reshape(3, -1), axis=1)
        file = io.BytesIO(tiff_file(packed, metadata=None))
        with tifffile.TiffFile(file) as tiff:
            tiff.pages[0].tags["ImageWidth"].overwrite(5)
            tiff.pages[0].tags["BitsPerSample"].overwrite(bits)
        tu.assert_same(read(file.getvalue()), x, bits)


def tiff_from_pillow():
    cases = ("1", "group4"), ("P", "packbits"), ("RGB", "tiff_lzw"), ("RGB", "jpeg")
    for mode, compression in cases:
        data = saved(photo().convert(mode), "tiff", compression=compression)
        tu.assert_same(read(data), np.array(opened(data)) != 0 if mode == "1" else opened(data))
    for compression in "jpeg", "tiff_lzw":
        got = read(saved(photo().convert("YCbCr"), "tiff", compression=compression))
        assert got.dtype == "u1" and np.abs(got - np.array(photo(), float)).mean() < 5


def tiff_pages():
    x = noise("u1", (16, 16))
    for kind, second in (1, x[::2, ::2]), (0, x[::2, ::2]), (0, x.astype("i1")):
        out = io.BytesIO()
        with tifffile.TiffWriter(out) as writer:
            writer.write(x, metadata=None)
            writer.write(second, metadata=None, subfiletype=kind)
        if kind == 1:
            tu.assert_same(read(out.getvalue()), x, "a thumbnail is no page")
        else:
            refuses_file(out.getvalue(), "page 2 differs")
    for data in write("tif", noise("f4", (5, 20, 20))), tiff_file(noise("u1", (90, 90))):
        for size in 10, len(data) // 3, len(data) - 200, len(data) - 1:
            refuses_file(data[:size], "TIFF")


def tiff_log_luv():
    """One white pixel of luminance 2. Each of its four bytes is a run of its own."""
    file = io.BytesIO(tiff_file(np.zeros((1, 1, 3), "i4"), metadata=None, photometric="rgb"))
    with tifffile.TiffFile(file) as tiff:
        page = tiff.pages[0]
        page.tags["Compression"].overwrite(tifffile.COMPRESSION.SGILOG)
        page.tags["PhotometricInterpretation"].overwrite(tifffile.PHOTOMETRIC.LOGLUV)
        page.tags["BitsPerSample"].overwrite((16, 16, 16))
        file.seek(page.dataoffsets[0])
        file.write(bytes([1, 65, 1, 0, 1, int(0.1978 * 410), 1, int(0.4683 * 410)]))
    got = read(file.getvalue())
    assert got.dtype == "f4"
    tu.assert_close(got, np.full((1, 1, 3), 2), 0.02)


def tiff_sparse():
    for compression in None, "zlib":
        tiles = iter([np.ones((16, 16), "u1"), None])
        data = tiff_file(tiles, shape=(16, 32), dtype="u1", tile=(16, 16), compression=compression)
        refuses_file(data, "sparse")


def tiff_short_jpeg():
    """libtiff only warns of a strip whose JPEG is too small, and leaves the rest unwritten."""
    for tag, size in ("ImageLength", 48), ("ImageWidth", 90):
        file = io.BytesIO(saved(photo(), "tiff", compression="jpeg"))
        with tifffile.TiffFile(file) as tiff:
            tiff.pages[0].tags[tag].overwrite(size)
            tiff.pages[0].tags["RowsPerStrip"].overwrite(48)
        refuses_file(file.getvalue(), "JPEG strip")


def tiff_writing():
    shapes = (3, 4, 5), (1, 6, 7), (6, 7, 1), (6, 7, 2), (2, 6, 7, 3), (2, 3, 6, 7), (9,), (60, 50)
    cases = [(dtype, (5, 6, 11)) for dtype in TYPES] + [("f4", shape) for shape in shapes]
    for dtype, shape in cases:
        x = noise(dtype, shape)
        data = write("tif", x)
        tu.assert_same(tifffile.imread(io.BytesIO(data)), x, (dtype, shape))
        tu.assert_same(read(data), x, (dtype, shape))
    tu.assert_same(np.array(opened(write("tif", np.array(photo())))), photo())
    tags = tifffile.TiffFile(io.BytesIO(data)).pages[0].tags  # Baseline TIFF requires these.
    assert tags["XResolution"].value == tags["YResolution"].value == (1, 1)
    refuses_record("tif", np.zeros((2, 2), "V2"), "tcast f32")
    refuses_record("tif", np.zeros((2, 0)), "shape")


def image_interface():
    """tests/unit/image.c decodes with the options that the dataset tools use."""

    def decode(data, channels, indices=0):
        with open("picture", "wb") as out:
            out.write(data)
        return tu.one([os.environ["BUILD"] + "/tests/unit/image", "picture", channels, indices])

    palette = photo().quantize(4)
    files = [saved(photo().convert(mode), "png") for mode in ("1", "L", "LA", "RGB", "RGBA")]
    files += [saved(palette, "png", transparency=1), saved(photo().convert("L"), "jpeg")]
    exif = Image.Exif()
    exif[0x112] = 6
    files.append(saved(photo(), "jpeg", exif=exif))
    for data, (channels, mode) in itertools.product(files, ((1, "L"), (3, "RGB"), (4, "RGBA"))):
        want = np.atleast_3d(ImageOps.exif_transpose(opened(data)).convert(mode))
        tu.assert_same(decode(data, channels), want, (opened(data).mode, mode))
    tu.assert_same(decode(files[5], 0, 1), np.array(palette))
