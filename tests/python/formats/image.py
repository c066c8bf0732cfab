"""PNG and JPEG against Pillow."""

import itertools
import os
import struct

import numpy as np
from PIL import Image, ImageOps

import tu
from file_bytes import encoded, oriented_jpeg, png_chunk, png_file
from format_io import (feed, noise, opened, photo, read, read_all, refuses_file, refuses_record,
                       write)


def png_reading():
    for mode in "L", "LA", "RGB", "RGBA":
        image = photo().convert(mode)
        tu.assert_same(read(encoded(image, "png")), np.array(image), mode)
    palette = photo().quantize(13)
    tu.assert_same(read(encoded(palette, "png")), np.array(palette.convert("RGB")))
    clear = encoded(palette, "png", transparency=3)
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
        more = png_chunk(b"gAMA", struct.pack(">I", 250000)) + png_chunk(b"sBIT", b"\5" * 4)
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
        data = encoded(photo().convert(mode), "jpeg", **options)
        tu.assert_same(read(data), np.array(opened(data)), mode)
    inks = Image.merge("CMYK", photo().split() + (photo().convert("L"),))
    data = encoded(inks, "jpeg")
    ycck = data.replace(b"Adobe\0d\0\0\0\0\0", b"Adobe\0d\0\0\0\0\2")
    assert ycck != data
    for file in data, ycck:
        c = 255 - np.array(opened(file)).astype(float)
        tu.assert_same(read(file), np.round(c[..., :3] * c[..., 3:] / 255).astype("u1"))


def jpeg_orientation():
    for orientation, order, mode in itertools.product(range(1, 9), "<>", ("L", "RGB")):
        exif = b"Exif\0\0" + (b"II" if order == "<" else b"MM")
        exif += struct.pack(order + "HIHHHIHHI", 42, 8, 1, 0x112, 3, 1, orientation, 0, 0)
        data = encoded(photo().convert(mode), "jpeg", exif=exif)
        tu.assert_same(read(data), np.array(ImageOps.exif_transpose(opened(data))), orientation)


def jpeg_writing():
    for image in photo(), photo().convert("L"):
        want = np.array(opened(encoded(image, "jpeg", quality=95)))
        tu.assert_same(np.array(opened(write("jpg", np.array(image)))), want)
    refuses_record("jpg", noise("u2", (4, 4)), "tcast u8")
    refuses_record("jpg", noise("u1", (4, 4, 4)), "1 or 3")
    refuses_record("jpg", noise("u1", (1, 70000)), "65500")


def damaged_pictures():
    for kind in "png", "jpeg":
        data = encoded(photo(), kind)
        for size in 20, len(data) // 2, len(data) - 3:
            refuses_file(data[:size], "cut short")
        middle = len(data) * 3 // 4
        refuses_file(data[:middle] + data[middle + 200:], kind.upper())
    refuses_file(png_file(1 << 20, 1 << 20, 8, 2, [b"abc"]), "too short for the size")
    data = encoded(photo(), "jpeg")
    tu.assert_same(read(data[:-2] + bytes(40) + data[-2:]), np.array(opened(data)), "padding")
    size = data.index(b"\xff\xc0") + 5
    refuses_file(data[:size] + b"\xf0\0\xf0\0" + data[size + 4:], "too short for the size")


def joined_pictures():
    for kind in "png", "jpeg":
        data = encoded(photo(), kind)
        assert len(read_all(data + encoded(photo().reduce(4), kind))) == 2
        tu.assert_same(read(data + b"\0\0\0\x18ftypmp42"), np.array(opened(data)), kind)
    data = encoded(photo(), "mpo", save_all=True, append_images=[photo().rotate(180)])
    tu.assert_same(read(data), np.array(opened(data)), "MPO")
    data = oriented_jpeg(photo(), 1)
    assert len(read_all(data * 2)) == 2
    smaller = encoded(photo().reduce(4), "jpeg")
    data += smaller[:2] + smaller[smaller.index(b"\xff\xdb"):]
    tu.assert_same(read(data), np.array(opened(data)), "preview")
    assert b"preview" in feed(data).stderr


def image_interface():
    """tests/unit/image.c decodes with the options that the dataset tools use."""

    def decode(data, channels, indices=0):
        with open("picture", "wb") as out:
            out.write(data)
        return tu.one([os.environ["BUILD"] + "/tests/unit/image", "picture", channels, indices])

    palette = photo().quantize(4)
    files = [encoded(photo().convert(mode), "png") for mode in ("1", "L", "LA", "RGB", "RGBA")]
    files += [encoded(palette, "png", transparency=1), encoded(photo().convert("L"), "jpeg")]
    files.append(oriented_jpeg(photo(), 6))
    for data, (channels, mode) in itertools.product(files, ((1, "L"), (3, "RGB"), (4, "RGBA"))):
        want = np.atleast_3d(ImageOps.exif_transpose(opened(data)).convert(mode))
        tu.assert_same(decode(data, channels), want, (opened(data).mode, mode))
    tu.assert_same(decode(files[5], 0, 1), np.array(palette))
