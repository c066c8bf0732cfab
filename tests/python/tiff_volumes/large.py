"""Files that are read on demand, and tensors that are written as they come."""

import os
from pathlib import Path

import numpy as np
import tifffile

import process
import tu
from file_bytes import retagged, tiff_file

from .spaces import assert_as_tifffile, assert_volume, described, tiff_of, volume

MIB = 1 << 20
PACKED = {"compression": "zlib", "compressionargs": {"level": 1}}


def ramp(shape, dtype="u2"):
    """It packs quickly, and no two rows or pages are alike."""
    rows = np.arange(np.prod(shape[:-1]), dtype="u4").reshape(*shape[:-1], 1)
    return (rows * 7 + rows // 251).astype(dtype) + (np.arange(shape[-1]) // 61).astype(dtype)


def assert_read(name, x):
    assert np.array_equal(tu.one(f"tfield --get x {name}"), x), name
    for crop in "x[1, 500:530, 3:900:7]", "x[:, -1]", "x[::-1, 77:80]":
        tu.assert_same(tu.one(["tmath", crop, name, "--format", "npy"]), eval(crop), (name, crop))


def any_make():
    x = ramp((5, 1001, 903))
    makes = {
        "swapped": {"imagej": True, "byteorder": ">"},
        "strips": {"rowsperstrip": 7, "predictor": 2, **PACKED},
        "tiles": {"tile": (64, 208), "ome": True, "bigtiff": True, **PACKED},
    }
    for name, options in makes.items():
        tifffile.imwrite(name, x, **options)
        assert_read(name, x)
    mixed = {"tile": (32, 48)}, {}, PACKED, {"tile": (16, 80)}, {"rowsperstrip": 3}
    with tifffile.TiffWriter("mixed") as writer:
        for page, options in zip(x, mixed):
            writer.write(page, metadata=None, **options)
    assert_read("mixed", x)
    planar = {"planarconfig": "separate", "photometric": "minisblack", "metadata": None}
    for options in {}, PACKED:
        tifffile.imwrite("planes", x, **planar, **options)
        tu.assert_same(tu.one("tbatch planes"), x.transpose(1, 2, 0))
    bits = ramp((3, 2000, 1501), "u1") % 3 == 0
    tifffile.imwrite("bits", bits, photometric="minisblack", tile=(256, 256))
    assert_read("bits", bits)
    x = ramp((2, 4100, 4101))
    tifffile.imwrite("one-strip", x, rowsperstrip=4100, predictor=2, **PACKED)
    assert_read("one-strip", x)


def only_its_tiles():
    x = ramp((3, 512, 512))
    data = bytearray(tiff_file(x, tile=(64, 64), photometric="minisblack", **PACKED))
    at = tiff_of(bytes(data)).pages[1].dataoffsets[9]
    data[at:at + 20] = bytes(20)
    Path("a.tif").write_bytes(data)
    tu.assert_same(tu.one("tmath 'x[:, :64, 60:200]' a.tif"), x[:, :64, 60:200])
    tu.fails(1, "a.tif.*unreadable TIFF", "tmath 'x[:, :65, 60:200]' a.tif")


def streamed_out():
    x = ramp((2, 3, 1001, 903))
    tu.save("a.npys", volume(x, "cdhw"))
    process.shell("cat a.npys | tbatch --format tif | cat >a.tif; tbatch a.tif -o a.ome.tif")
    for name in "a.tif", "a.ome.tif":
        got = tu.one(["tbatch", name])
        assert_volume(got, x.transpose(1, 0, 2, 3), "dchw")
        assert_as_tifffile(got, name)
    bits = ramp((3, 2000, 1501), "u1") % 3 == 0
    tu.run("tbatch -o bits.tif", bits)
    tu.assert_same(tifffile.imread("bits.tif"), bits)


def hollow_stack(name, slices, side):
    """One directory, and zeros that take no room on the disk; the last row is ones."""
    text = f"ImageJ=1.53t\nimages={slices}\nslices={slices}\n"
    data = described(np.zeros((1, 1), "u2"), text, byteorder=">")
    start = tiff_of(data).pages[0].dataoffsets[0]
    sizes = dict.fromkeys(("ImageWidth", "ImageLength", "RowsPerStrip"), side)
    with open(name, "wb") as out:
        out.write(retagged(data, **sizes, StripByteCounts=2 * side * side))
        out.seek(start + 2 * side * (slices * side - 1))
        out.write(np.ones(side, ">u2").tobytes())


def above_4_gib():
    hollow_stack("a.tif", 2100, 1024)
    assert tu.one("tmath 'x[-1, -2:, :3]' a.tif --format npy").tolist() == [[0] * 3, [1] * 3]
    os.truncate("a.tif", 1 << 32)
    tu.fails(1, "cut short: it describes 2100 pages", "tinfo a.tif")


def bounded_memory():
    hollow_stack("stack.tif", 80, 1024)
    pages = (np.full((1024, 1024), i, "u2") for i in range(80))
    with tifffile.TiffWriter("pages.tif") as writer:
        for page in pages:
            writer.write(page, metadata=None)
    for script in [
        "tcast u8 --saturate stack.tif --format ome.tif >/dev/null",
        "cat stack.tif | tbatch --format tif >/dev/null",
        "tinfo pages.tif >/dev/null",
    ]:
        assert process.peak_memory(script) < 128 * MIB, script


def small_crops():
    x = ramp((3, 32, 48))
    for options in {"tile": (16, 16)}, {}:
        data = bytearray(tiff_file(x, photometric="minisblack", **options, **PACKED))
        at = tiff_of(bytes(data)).pages[2].dataoffsets[-1]
        data[at:at + 20] = bytes(20)
        Path("a.tif").write_bytes(data)
        tu.assert_same(tu.one("tmath 'x[:2]' a.tif"), x[:2])
        tu.fails(1, "a.tif.*unreadable TIFF", "tmath 'x[2]' a.tif")
