"""WebP and BMP, and what tread makes of pictures and masks, against Pillow and tifffile."""

import io
import itertools
import os
import struct

import numpy as np
import tifffile
from PIL import Image, ImageOps

import tu
from dataset_files import has, put, says
from file_bytes import encoded, png_chunk, tiff_file
from format_io import TYPES, noise, opened, photo, read, refuses_file, refuses_record, write

RGBA = noise("u1", (11, 13, 4))
GREY = RGBA[..., 0]


def exif(orientation):
    tags = Image.Exif()
    tags[0x112] = orientation
    return tags


def loaded(data, options="--channels keep"):
    """The image that tread gives for a file, whose size --no-images must know too."""
    put("picture.tif", data)
    image = tu.one(f"tread picture.tif {options}")["image"]
    has(tu.one("tread picture.tif --no-images"), size=list(image.shape[:2]))
    return image


def check_writing(kind):
    for x in RGBA, RGBA[..., :3], GREY:
        data = write(kind, x)
        assert opened(data).format == kind.upper()
        want = np.dstack([x] * 3) if kind == "webp" and x.ndim == 2 else x
        tu.assert_same(np.array(opened(data)), want)
        tu.assert_same(read(data), want)
    refuses_file(data * 2, "follows the first")
    refuses_file(data[:-1], "cut short")
    refuses_record(kind, noise("u2", (4, 4)), "tcast u8")
    refuses_record(kind, RGBA[..., :2], "1, 3 or 4")


def webp():
    for image, lossless in itertools.product((photo(), RGBA), (False, True)):
        data = encoded(image, "webp", lossless=lossless)
        tu.assert_same(read(data), np.array(opened(data)))
        for channels, mode in (1, "L"), (3, "RGB"), (4, "RGBA"):
            want = np.atleast_3d(opened(data).convert(mode))
            tu.assert_same(loaded(data, f"--channels {channels}"), want)
        refuses_file(data[:-1], "cut short")
    moving = encoded(photo(), "webp", save_all=True, append_images=[photo().rotate(9)])
    refuses_file(moving, "animated WebP")
    refuses_record("webp", np.zeros((1, 16384), "u1"), "sides up to 16383")
    check_writing("webp")


def bmp_file(height, width, bits, pixels, table=b"", compression=0, size=40):
    """`table` is the palette or the masks."""
    if size == 12:
        header = struct.pack("<IHHHH", size, width, height, 1, bits)
    else:
        colours = len(table) // 4 if bits <= 8 else 0
        header = struct.pack("<IiiHHI12xI4x", size, width, height, 1, bits, compression, colours)
    header = (header + table).ljust(size, b"\0") if bits > 8 else header.ljust(size, b"\0") + table
    start = 14 + len(header)
    return b"BM" + struct.pack("<III", start + len(pixels), 0, start) + header + pixels


def bmp():
    def rows(bits):
        return noise("u1", 5 * ((7 * bits + 31) // 32 * 4)).tobytes()

    files = [encoded(photo().convert(mode), "bmp") for mode in ("1", "L", "P", "RGB", "RGBA")]
    for bits, size in itertools.product((1, 4, 8, 24), (12, 40, 64, 124)):
        palette = noise("u1", (3 if size == 12 else 4) << bits).tobytes() if bits <= 8 else b""
        files.append(bmp_file(5, 7, bits, rows(bits), palette, size=size))
    files += [bmp_file(-5, 7, bits, rows(bits)) for bits in (16, 24, 32)]
    for bits, size, *masks in ((16, 40, 0xF800, 0x7E0, 0x1F), (32, 40, 0xFF0000, 0xFF00, 0xFF),
                               (32, 108, 0xFF, 0xFF00, 0xFF0000, 0xFF000000)):
        files.append(bmp_file(5, 7, bits, rows(bits), np.array(masks, "<u4").tobytes(), 3, size))
    for i, data in enumerate(files):
        mode = {"1": "L", "P": "RGB"}.get(opened(data).mode, opened(data).mode)
        tu.assert_same(read(data), np.array(opened(data).convert(mode)), i)
    assert read("BMI,BMR\n21,1500\n22,1600\n23,1700\n").shape == (3, 2)
    check_writing("bmp")


def bmp_runs():
    greys = bytes(np.arange(16, dtype="u1").repeat(4))
    want = np.array([[0, 0, 0, 0, 0], [0, 0, 0, 9, 9], [1, 2, 3, 7, 7]], "u1")
    for bits, runs in ((8, [0, 3, 1, 2, 3, 0, 5, 7, 0, 0, 0, 2, 3, 0, 2, 9, 0, 1]),
                       (4, [2, 0x12, 0, 3, 0x37, 0x70, 0, 2, 0, 1, 0, 1])):
        data = bmp_file(3, 5, bits, bytes(runs), greys, 1 if bits == 8 else 2)
        want[1] *= bits == 8
        tu.assert_same(read(data), want, bits)
        refuses_file(data[:-2], "cut short")
    refuses_file(bmp_file(60000, 60000, 8, b"\0\1", greys, 1), "the limit is")
    refuses_file(bmp_file(60000, 60000, 24, b"abc"), "cut short")
    refuses_file(bmp_file(2, -2, 24, bytes(16)), "damaged")
    refuses_file(bmp_file(2, 2, 0, encoded(GREY), compression=5), "not supported")


def upright():
    stored = photo()
    for orientation in range(1, 9):
        tags = exif(orientation)
        png = encoded(stored, exif=tags)
        want = np.array(ImageOps.exif_transpose(opened(png)))
        plain = encoded(stored)
        late = plain[:-12] + png_chunk(b"eXIf", tags.tobytes()[6:]) + plain[-12:]
        tiff = tiff_file(np.array(stored), extratags=[(0x112, "H", 1, orientation)])
        webp_data = encoded(stored, "webp", lossless=True, exif=tags)
        for data in png, late, tiff, webp_data:
            tu.assert_same(loaded(data), want, (orientation, data[:4]))
    tu.assert_same(read(webp_data), want)
    for data in png, tiff:
        tu.assert_same(read(data), np.array(stored), "other tools give it as stored")


def tiff_colours():
    inks = Image.frombytes("CMYK", (13, 11), RGBA.tobytes())
    colour = [encoded(image, "tiff") for image in (photo().quantize(99), inks)]
    colour.append(encoded(photo().convert("YCbCr"), "tiff", compression="tiff_lzw"))
    grey = [tiff_file(x, photometric="miniswhite") for x in (GREY, GREY > 99)]
    grey.append(encoded(photo().convert("1"), "tiff", compression="group4"))
    for data in colour + grey:
        want = np.array(opened(data).convert("L" if data in grey else "RGB"))
        tu.assert_same(loaded(data), want, opened(data).mode)
        tu.assert_same(loaded(data, "--channels 4"), np.array(opened(data).convert("RGBA")))
    data = tiff_file(RGBA, extrasamples=["assocalpha"])
    tu.assert_same(loaded(data), np.array(opened(data)), "premultiplied")
    deep = noise("u2", (4, 5))
    tu.assert_same(loaded(tiff_file(deep, photometric="miniswhite")), ~deep)
    tu.assert_same(loaded(tiff_file(deep)), deep)
    tu.assert_same(loaded(tiff_file(deep), "--channels 3"), np.dstack([deep] * 3))
    tu.assert_same(read(grey[0]), GREY, "other tools give it as stored")


def pages(*planes):
    first, *others = map(Image.fromarray, planes)
    return encoded(first, "tiff", save_all=True, append_images=others)


def tiff_bands():
    bands = noise("u1", (20, 40, 6))
    planes = bands.transpose(2, 0, 1)
    put("d/data.yaml", "train: images/train\nval: images/train\nnames: [a]\n")
    put("d/labels/train/a.txt", "0 .5 .5 .5 .5\n")
    planar = dict(planarconfig="separate")
    floats = noise("f4", (20, 40))
    for data, want, plain in (
            (pages(*planes), bands, planes),
            (tiff_file(planes), bands, planes),
            (tiff_file(bands), bands, bands),
            (tiff_file(planes, metadata={"axes": "CYX"}), bands, bands),
            (tiff_file(planes, photometric="minisblack", **planar), bands, bands),
            (tiff_file(planes[:3], photometric="rgb", **planar), bands[..., :3], bands[..., :3]),
            (pages(bands[..., :3], bands[..., 3:]), bands[..., :3], np.stack(np.dsplit(bands, 2))),
            (tiff_file(floats[None]), floats, floats[None])):
        put("d/images/train/a.tif", data)
        record = tu.one("tread d --split train --channels 3")
        tu.assert_same(record["image"], want)
        has(record, boxes=[[10, 5, 30, 15]])
        has(tu.one("tread d --split train --no-images"), size=[20, 40], boxes=[[10, 5, 30, 15]])
        tu.assert_same(tu.one("tread --from files d/images/train")["image"], plain)
    put("d/images/train/a.tif", pages(planes[0], planes[1, :5]))
    tu.assert_same(tu.one("tread d --split train --channels keep")["image"], planes[0])
    says("tread --from files d/images/train", 1, "page 2 differs")


def tiff_writing():
    shapes = [(5, 3), *((5, 3, bands) for bands in (1, 2, 3, 4, 7))]
    cases = [*itertools.product(("u1", "f4", "?"), shapes), *((t, (4, 6, 3)) for t in TYPES)]
    for dtype, shape in cases:
        x = noise(dtype, shape)
        np.save("x.npy", x)
        data = tu.one([os.environ["BUILD"] + "/tests/unit/image", "x.npy", "tif"]).tobytes()
        tu.assert_same(loaded(data), x, (dtype, shape))
        with tifffile.TiffFile(io.BytesIO(data)) as tiff:
            planes = [page.asarray() for page in tiff.pages]
        tu.assert_same(np.dstack(planes), np.atleast_3d(x), (dtype, shape))


def unreadable():
    for kind in "png", "bmp", "webp", "mpo":
        put(f"d/{kind}.{kind}", encoded(photo(), kind))
    put("d/misnamed.heic", encoded(photo(), "jpeg"))
    for name, data, said in (("x.gif", encoded(photo(), "gif"), "GIF pictures"),
                             ("x.jpg", b"\0\0\0\x1cftypavif\0\0\0\0", "AVIF pictures"),
                             ("x.pgm", "P2\n1\n1\n9\n9\n", ".pgm pictures"),
                             ("x.DNG", tiff_file(GREY), ".DNG pictures")):
        put(f"d/{name}", data)
        says("tread d --no-images", 1, said)
        assert len(tu.decode(says("tread d --skip-bad", 3, f"{name}: {said}").stdout)) == 5
        os.remove(f"d/{name}")


def with_palette(indices, colours):
    image = Image.fromarray(indices).convert("P")
    image.putpalette(colours.ravel().tolist())
    return image


def mask_of(data):
    put("v/m/a.png", data)
    return tu.one("tread d --mask-dir v/m")["mask"]


def colour_masks():
    put("d/a.png", encoded(GREY))
    classes = GREY % 3
    colours = np.array([[0, 0, 0], [200, 40, 10], [128, 128, 128]], "u1")
    put("v/m/a.png", encoded(colours[classes]))
    put("v/labelmap.txt", "a plain\nlist\n")
    says("tread d --mask-dir v/m", 1, "no labelmap.txt")
    text = "# label:color_rgb:parts:actions\n"
    text += "ground:0,0,0::\na: b:200, 40,10:x,y:\n\né:128,128,128\n"
    put("v/labelmap.txt", text.replace("\n", "\r\n").encode("utf-8-sig"))
    has(tu.one("tread d --mask-dir v/m/"), classes=[b"ground", b"a: b", "é".encode()])
    images = [colours[classes], classes, with_palette(2 - classes, colours[::-1])]
    images.append(with_palette(classes, colours // 2))
    for image, kind in itertools.product(images, ("png", "bmp", "tiff")):
        tu.assert_same(mask_of(encoded(image, kind)), classes, kind)
    colours[1, 2] += 1
    for image in colours[classes], with_palette(2 - classes, colours[::-1]):
        put("v/m/a.png", encoded(image))
        says("tread d --mask-dir v/m", 1, "the colour 200,40,11 at")
    put("v/labelmap.txt", text + "more:200,40,11::\ntwin:0,0,0::\n")
    says("tread d --mask-dir v/m", 1, "several classes")
    put("v/labelmap.txt", text + "odd:1,2::\n")
    says("tread d --mask-dir v/m", 1, "'odd' has no colour")


def other_masks():
    put("d/a.png", encoded(GREY))
    put("v/m/a.gif", "stray")
    put("v/m/b.png", "stray")
    classes = GREY % 3
    alpha = (classes > 0).astype("u1") * 255
    for grey, want in (0 * alpha, alpha), (~alpha, alpha), (alpha | 255, alpha), (classes, classes):
        for copies in 1, 3:
            tu.assert_same(mask_of(encoded(np.dstack([grey] * copies + [alpha]))), want)
    for kind in "bmp", "tiff":
        tu.assert_same(mask_of(encoded(with_palette(classes, RGBA[0, :3, :3]), kind)), classes)
    put("d/a.png", encoded(GREY, exif=exif(6)))
    turned = np.rot90(classes, -1)
    for data in encoded(classes, exif=exif(6)), encoded(classes), encoded(turned):
        tu.assert_same(mask_of(data), turned)
    put("v/m/a.png", encoded(classes[1:]))
    says("tread d --mask-dir v/m", 1, "its picture is (13, 11)")
    volume = noise("u1", (6, 7, 8))
    put("d/a.png", tiff_file(volume))
    tu.assert_same(mask_of(tiff_file(volume % 2)), volume % 2)
