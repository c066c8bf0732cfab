"""TIFF against tifffile and Pillow."""

import io
import itertools

import numpy as np
import tifffile
from PIL import TiffImagePlugin

import tu
from file_bytes import encoded, retagged, tiff_file
from format_io import TYPES, noise, opened, photo, read, refuses_file, refuses_record, write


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
        tu.assert_same(read(data)["x"] if imagej else read(data), x, (imagej, truncate))
    stale = tiff_file(x[0], metadata=None, description='{"shape": [9, 8]}')
    tu.assert_same(read(stale), x[0])


def tiff_odd_depths():
    """Bytes are written as a u8 picture, whose width and depth are then changed."""
    for bits, dtype in (4, "u1"), (12, "u2"):
        x = noise(dtype, (3, 5)) >> 4
        packed = np.packbits((x[..., None] >> np.arange(bits)[::-1] & 1).reshape(3, -1), axis=1)
        data = retagged(tiff_file(packed, metadata=None), ImageWidth=5, BitsPerSample=bits)
        tu.assert_same(read(data), x, bits)


def tiff_from_pillow():
    cases = ("1", "group4"), ("P", "packbits"), ("RGB", "tiff_lzw"), ("RGB", "jpeg")
    for mode, compression in cases:
        data = encoded(photo().convert(mode), "tiff", compression=compression)
        tu.assert_same(read(data), np.array(opened(data)) != 0 if mode == "1" else opened(data))
    for compression in "jpeg", "tiff_lzw":
        data = encoded(photo().convert("YCbCr"), "tiff", compression=compression)
        tu.assert_same(read(data), opened(data).convert("RGB"), compression)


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


def tiff_misleading():
    for kind in 0, 1:
        out = io.BytesIO()
        with tifffile.TiffWriter(out) as writer:
            writer.write(np.ones((4, 4), "u1"), subfiletype=kind, subifds=1, metadata=None)
            writer.write(np.ones((8, 8) if kind else (2, 2)), subfiletype=1 - kind, metadata=None)
        if kind == 1:
            refuses_file(out.getvalue(), "only a thumbnail")
        else:
            tu.assert_same(read(out.getvalue()), np.ones((4, 4), "u1"), "a pyramid")
    TiffImagePlugin.WRITE_LIBTIFF = True  # It puts the directory after the pixels.
    for side in 8, 64:
        x = noise("u1", (side, side))
        tu.assert_same(read(encoded(x, "tiff", description="ImageJ=1.53\nimages=2\n")), x)
    x[0, :2] = list(b'{"')
    tu.assert_same(read(encoded(x, "tiff")), x, "pixels like the header of a .safetensors file")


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
    data = encoded(photo(), "tiff", compression="jpeg")
    for larger in {"ImageLength": 48}, {"ImageWidth": 90}:
        refuses_file(retagged(data, RowsPerStrip=48, **larger), "JPEG strip")


def tiff_damaged_fax():
    x = np.random.default_rng(0).random((16, 64)) > 0.7
    for compression in "tiff_ccitt", "group3":
        data = bytearray(encoded(x, "tiff", compression=compression))
        tu.assert_same(read(data), x, compression)
        page = tifffile.TiffFile(io.BytesIO(data)).pages[0]
        data[page.dataoffsets[0] + page.databytecounts[0] // 2] ^= 0x55
        refuses_file(data, "unreadable TIFF")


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
