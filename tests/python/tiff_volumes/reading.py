"""What files declare."""

import itertools
import os
from pathlib import Path

import numpy as np
import tifffile

import tu
from file_bytes import tiff_file
from format_io import NAN, noise, read, read_all, refuses_file

from .spaces import assert_as_tifffile, assert_volume, described, ome_image, ome_set, ome_xml

PAGES = noise("u1", (6, 5, 7))


def imagej_axes():
    sizes = {"T": 2, "Z": 4, "C": 5, "Y": 6, "X": 7, "S": 3}
    for axes in "TZCYX", "ZCYX", "TYX", "CYX", "YX", "ZYXS", "TZCYXS":
        x = noise("u1" if "S" in axes else "u2", [sizes[axis] for axis in axes])
        for options in {}, {"byteorder": ">", "truncate": True}, {"compression": "zlib"}:
            data = tiff_file(x, imagej=True, metadata={"axes": axes}, **options)
            assert_as_tifffile(read(data), data)
    data = tiff_file(noise("f4", (1, 3, 1, 1, 7)), imagej=True, metadata={"axes": "TZCYX"})
    assert_as_tifffile(read(data), data)
    for lines in "images=6", "images=6\nchannels=2\nslices=3\norder=zct":
        data = described(PAGES, f"ImageJ=1.53t\n{lines}\n")
        assert_as_tifffile(read(data), data)
    tu.assert_same(read(described(PAGES[0], "ImageJ=1.53t\nmin=0\nmax=9\n")), PAGES[0])


def imagej_spacing():
    def spaced(lines, version=b"1.53t", resolution=((40, 13), (2, 1)), unit="NONE"):
        text = b"ImageJ=" + version + b"\nimages=6\nslices=3\nframes=2\n" + lines
        return read(described(PAGES, text, resolution=resolution, resolutionunit=unit))

    x = PAGES.reshape(2, 3, 5, 7)
    for unit in rb"\u00B5m", b"micron", b"um", b"\xb5m", "µm".encode():
        got = spaced(b"unit=" + unit + b"\nspacing=1.5\nfinterval=0.25\nfps=7\n")
        assert_volume(got, x, "tdhw", [0.25, 1.5, 0.5, 0.325], "um")
    got = spaced(b"unit=um\nzunit=nm\nyunit=mm\nspacing=-325\nfinterval=2\ntunit=min\n")
    assert_volume(got, x, "tdhw", [120, 0.325, 500, 0.325], "um")
    # ImageJ leaves out a spacing of 1, and tifffile one that it was not told.
    assert_volume(spaced(b"unit=furlong\n"), x, "tdhw", [NAN, 1, 0.5, 0.325], "furlong")
    assert_volume(spaced(b"unit=nm\n", b"1.11a"), x, "tdhw", [NAN, NAN, 0.5, 0.325], "nm")
    assert_volume(spaced(b""), x, "tdhw", [NAN, NAN, 0.5, 0.325])
    assert_volume(spaced(b"", resolution=(1, 1)), x, "tdhw")
    assert_volume(spaced(b"", resolution=(72, 72), unit="INCH"), x, "tdhw")


def ome_axes():
    for order in itertools.permutations("TZC"):
        metadata = {"axes": "".join(order) + "YX"}
        data = tiff_file(noise("i2", (2, 5, 6, 7, 8)), ome=True, metadata=metadata)
        assert_as_tifffile(read(data), data)
    cases = [
        ("TZCYX", (1, 5, 1, 17, 19), {"bigtiff": True, "tile": (16, 16), "compression": "zlib"}),
        ("ZYXS", (2, 8, 9, 3), {"photometric": "rgb", "byteorder": ">"}),
        ("CYXS", (2, 8, 9, 3), {"photometric": "rgb"}),
        ("ZSYX", (2, 3, 8, 9), {"photometric": "rgb", "planarconfig": "separate"}),
        ("THYX", (2, 5, 8, 9), {}),
    ]
    for axes, shape, options in cases:
        data = tiff_file(noise("u2", shape), ome=True, metadata={"axes": axes}, **options)
        assert_as_tifffile(read(data), data)
    x = noise("u2", (2, 64, 64))
    with tifffile.TiffWriter("a.ome.tif") as writer:
        writer.write(x, subifds=1, tile=(16, 16), metadata={"axes": "CYX"})
        writer.write(x[:, ::2, ::2], subfiletype=1, tile=(16, 16))
    assert_volume(tu.one("tbatch a.ome.tif"), x, "chw")
    with tifffile.TiffWriter("slide.tif") as writer:
        for step in 1, 8, 2:
            writer.write(x[0, ::step, ::step], tile=(16, 16), metadata=None)
    tu.assert_same(tu.one("tbatch slide.tif"), x[0])


def ome_mappings():
    directories = np.random.default_rng(3).permutation(6)
    shuffled = "".join(
        f'<TiffData IFD="{at}" FirstZ="{i % 3}" FirstC="{i // 3}"/>'
        for i, at in enumerate(directories)
    )
    halves = '<TiffData IFD="3" PlaneCount="3"/><TiffData FirstC="1" IFD="0" NumPlanes="3"/>'
    for inside, order in (shuffled, directories), (halves, [3, 4, 5, 0, 1, 2]):
        data = described(PAGES, ome_xml(ome_image([7, 5, 3, 2, 1], inside)))
        assert_volume(read(data), PAGES[order].reshape(2, 3, 5, 7), "cdhw")
    text = ome_xml(ome_image([7, 5, 6, 1, 1])).replace(b"xmlns", b"xmlns:ome")
    for name in b"OME", b"Image", b"Pixels", b"TiffData":
        text = text.replace(b"<" + name, b"<ome:" + name).replace(b"</" + name, b"</ome:" + name)
    assert_volume(read(described(PAGES, text)), PAGES, "dhw")


def ome_spacing():
    def spaced(more, encoding="utf-8"):
        text = ome_xml(ome_image([7, 5, 3, 1, 2], more=more)).decode().encode(encoding)
        return read(described(PAGES, text))

    x = PAGES.reshape(2, 3, 5, 7)
    got = spaced('PhysicalSizeX=".325" PhysicalSizeY=".5" TimeIncrement="3"')
    assert_volume(got, x, "tdhw", [3, NAN, 0.5, 0.325], "um")
    mixed = (
        'PhysicalSizeX="325" PhysicalSizeXUnit="nm" PhysicalSizeY=".3" PhysicalSizeYUnit="µm" '
        'PhysicalSizeZ="2" TimeIncrement="33" TimeIncrementUnit="ms"'
    )
    for encoding in "utf-8", "latin-1":
        assert_volume(spaced(mixed, encoding), x, "tdhw", [0.033, 2000, 300, 325], "nm")
    assert_volume(spaced('PhysicalSizeX="0" PhysicalSizeZ="nan"'), x, "tdhw")


def shaped_axes():
    for axes, shape in ("ZYX", (1, 8, 9)), ("QTYXS", (2, 5, 8, 9, 3)), ("YXC", (8, 9, 5)):
        data = tiff_file(noise("f4", shape), metadata={"axes": axes})
        assert_as_tifffile(read(data), data)
    for metadata in None, {}, {"axes": "QQQ"}:
        tu.assert_same(read(tiff_file(PAGES, metadata=metadata, resolution=(300, 300))), PAGES)


def series():
    arrays = [PAGES, PAGES[::-1], noise("f4", (2, 9, 8))]
    for ome, key in (True, "Name"), (False, "name"):
        with tifffile.TiffWriter("a.tif", ome=ome) as writer:
            for x, name in zip(arrays, ["left", "right", "0"]):
                writer.write(x, metadata={"axes": "ZYX", key: name})
        for number, got in enumerate(records := tu.run("tbatch a.tif")):
            assert_as_tifffile(got, "a.tif", number)
        assert len(records) == len(read_all(Path("a.tif").read_bytes())) == 3
        for member, number in ("left", 0), ("1", 1), ("0", 2):
            assert_volume(tu.one(f"tbatch a.tif:{member}"), arrays[number], "dhw")
        tu.fails(1, r"no series '3'; the file has 3: 0 \(left\), 1 \(right\)", "tbatch a.tif:3")
    with tifffile.TiffWriter("truncated.tif") as writer:
        writer.write(PAGES[:2], truncate=True)
        writer.write(PAGES[5])
    tu.assert_records(tu.run("tbatch truncated.tif"), [PAGES[:2], PAGES[5]])
    with tifffile.TiffWriter("plain.tif") as writer:
        for x in arrays:
            writer.write(x, metadata=None)
    tu.fails(1, "page 13 differs.*FILE:0", "tbatch plain.tif")
    tu.assert_same(tu.one("tbatch plain.tif:1"), arrays[2])


def ome_sets():
    x = noise("u1", (2, 3, 5, 7))
    for companion in True, False:
        ome_set(x, companion)
        for name in "c0.ome.tif", os.path.abspath("c1.ome.tif"):
            assert_volume(tu.one(["tbatch", name]), x, "cdhw")
    refuses_file(Path("c0.ome.tif").read_bytes(), "c1.ome.tif: a pipe has no folder")
    os.rename("c0.ome.tif", "renamed.tif")
    assert_volume(tu.one("tbatch renamed.tif"), x, "cdhw")
    tu.fails(1, "some planes are in c0.ome.tif: it is missing.*FILE:pages", "tbatch c1.ome.tif")
    tu.assert_same(tu.one("tbatch c1.ome.tif:pages"), x[1])
    tifffile.imwrite("c0.ome.tif", x[0], ome=False, photometric="minisblack")
    assert_volume(tu.one("tbatch c1.ome.tif"), x, "cdhw")
    tifffile.imwrite("c0.ome.tif", x[0, :2], ome=False)
    tu.fails(1, "6 planes, but only 5", "tbatch c1.ome.tif")
    Path("c0.ome.tif").write_bytes(described(x[0], ome_xml("", "01")))
    tu.fails(1, "c0.ome.tif: it belongs to another set", "tbatch c1.ome.tif")


def stale():
    texts = [
        "ImageJ=1.53\nimages=8\nchannels=2\nslices=4\nunit=um\n",
        "ImageJ=1.53\nimages=6\nchannels=-2\nslices=-3\n",
        ome_xml(ome_image([7, 5, 4, 2, 1])),
        ome_xml(ome_image([7, 5, 2, 2, 1])),
        ome_xml(ome_image([5, 7, 3, 2, 1])),
        ome_xml(ome_image([7, 5, 2**31 - 1, 2**31 - 1, 2**31 - 1])),
        ome_xml(ome_image([7, 5, 3, 2, 1], order="XYZZT")),
    ]
    for text in texts:
        with open("stale.tif", "wb") as file:
            file.write(described(PAGES, text, compression="zlib"))
        tu.fails(1, "description.*FILE:pages", "tfield stale.tif")
        tu.assert_records(tu.run("tfield stale.tif:pages"), [PAGES])
        tu.assert_same(read(described(PAGES[0], text, compression="zlib")), PAGES[0])
    tu.assert_same(read(described(PAGES, '{"shape": [2, 2, 5, 7], "axes": "ZCYX"}')), PAGES)


def damaged():
    image = ome_image([7, 5, 3, 1, 1], '<TiffData PlaneCount="3"/>')
    for inside, cause in [
        (image + "<Image", "bad XML"),
        (image + ome_image([7, 5, 3, 1, 1], '<TiffData IFD="4" PlaneCount="3"/>'), "only 2"),
        (image + ome_image([7, 5, 1, 1, 1], '<TiffData IFD="-1"/>'), "IFD is '-1'"),
        (image * 2, "page 4 is in none"),
        (image * 100, "only 0"),
        (ome_image([7, 5, 6, 1, 1], '<TiffData><UUID FileName="a"/></TiffData><TiffData>'
                   '<UUID FileName="b"/></TiffData>'), "planes are in a"),
    ]:
        assert refuses_file(described(PAGES, ome_xml(inside)), cause).stdout == b"\x93"
    data = tiff_file(noise("u2", (600, 600)), tile=(64, 64), compression="zlib")
    assert refuses_file(data[:-99], "cut short").stdout == b"\x93"
