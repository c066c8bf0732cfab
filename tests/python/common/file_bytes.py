"""The bytes of files, made without the tools: by the formats' own libraries, or piece by piece."""

import io
import json
import struct
import tarfile
import zipfile
import zlib

import numpy as np
import tifffile
from PIL import Image


def saved(save, *arrays, **named):
    """What a function such as np.save writes to the file that is its first argument."""
    out = io.BytesIO()
    save(out, *arrays, **named)
    return out.getvalue()


def encoded(image, kind="png", **options):
    """An array or a picture, as Pillow saves it."""
    picture = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    return saved(picture.save, kind, **options)


def oriented_jpeg(image, orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    return encoded(image, "jpeg", exif=exif)


def tiff_file(x, **options):
    return saved(tifffile.imwrite, x, **options)


def retagged(tiff_data, **tags):
    """The TIFF with other values in these tags of its first page."""
    file = io.BytesIO(tiff_data)
    with tifffile.TiffFile(file) as tiff:
        for name, value in tags.items():
            tiff.pages[0].tags[name].overwrite(value)
    return file.getvalue()


def png_chunk(name, data):
    body = name + data
    return struct.pack(">I", len(data)) + body + struct.pack(">I", zlib.crc32(body))


def png_file(height, width, depth, colour, rows, more=b"", interlaced=False):
    header = struct.pack(">IIBBBBB", width, height, depth, colour, 0, 0, interlaced)
    pixels = zlib.compress(b"".join(b"\0" + row for row in rows))
    start = b"\x89PNG\r\n\x1a\n" + png_chunk(b"IHDR", header)
    return start + more + png_chunk(b"IDAT", pixels) + png_chunk(b"IEND", b"")


def zipped(members, method=zipfile.ZIP_STORED):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return out.getvalue()


def tar_file(members, mode="w"):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode=mode) as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return out.getvalue()


def safetensors_file(header, data):
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data
