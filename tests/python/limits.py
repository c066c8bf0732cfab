"""Small files that ask for much, given to tools that have little memory."""

import bz2
import gzip
import json
import os
import re
import struct
import tarfile
import zipfile
import zlib

import numpy as np
import tifffile

import process
import tu
from dataset_files import PNG, put
from file_bytes import (
    encoded,
    png_chunk,
    png_file,
    retagged,
    safetensors_file,
    saved,
    tiff_file,
    zipped,
)
from tfrecord_bytes import field, framed, framed_example, masked_crc

MIB = 1 << 20


def limited(command, stdin=b"", memory=200):
    words = [*command.split(), "-j1"]
    if os.environ.get("IS_SANITIZED"):
        return process.run(words, stdin)
    return process.run(words, stdin, memory_limit=memory * MIB)


def assert_ended(done, status, pattern):
    lines = done.stderr.decode(errors="replace").splitlines()
    assert done.returncode == status and re.search(pattern, lines[0]), (done.args, pattern, lines)


def refuses(data, pattern, command="tbatch f", path="f"):
    """As bad data, which can be skipped; a lack of memory cannot."""
    put(path, data)
    assert_ended(limited(command + " --skip-bad"), 3, pattern)


def refuses_dataset(path, data, pattern, command=None, memory=200):
    put(path, data)
    assert_ended(limited(command or "tread " + path, memory=memory), 1, pattern)


def npy_file(descr, shape=(), data=b""):
    text = repr(dict(descr=descr, fortran_order=False, shape=shape)).encode()
    return b"\x93NUMPY\2\0" + struct.pack("<I", len(text)) + text + data


def entry(shape, size=0):
    return dict(dtype="U8", shape=shape, data_offsets=[0, size])


def rank():
    for count, status in (16, 0), (17, 1):
        shape = (1,) * count
        for data in (
            npy_file("|u1", shape, b"\7"),
            npy_file([("a", "|u1", shape[8:])], shape[:8], b"\7"),
            safetensors_file({"a": entry(shape, 1)}, b"\7"),
            b"\0\0\x08" + bytes([count]) + b"\0\0\0\1" * count + b"\7",
            b"[" * count + b"7" + b"]" * count,
        ):
            done = limited("tbatch", data)
            assert done.returncode == status and (b"16" in done.stderr) == status, (data, done)


def fields():
    names = [f"f{i}" for i in range(65537)]
    refuses(npy_file([(name, "|u1") for name in names]), "at most 65536 fields")
    refuses(json.dumps(dict.fromkeys(names, 0)), "at most 65536 fields")
    refuses(safetensors_file(dict.fromkeys(names, entry([0], 0)), b""), "at most 65536 fields")


def many_fields():
    """Past a thousand, fields are found through an index, which must follow every change."""
    want = {f"f{i}": i for i in range(3000)}
    text = json.dumps(want)
    refuses(text[:-1] + ', "f7": 0}', "two fields are named 'f7'")
    put("many.json", text)
    stages = "tfield --drop 'f1?' | tmath 'f10 = f2999; f20 = f21 + f10' | tfield --rename f5=g"
    got = tu.one(["tpipe", stages, "many.json"])
    want = {"g" if i == 5 else name: i for name, i in want.items() if not 10 <= i < 20}
    want.update(f10=2999, f20=3020)
    assert [(name, int(value)) for name, value in got.items()] == list(want.items())


def headers():
    refuses(b"\x93NUMPY\2\0" + struct.pack("<I", 17 * MIB), "limit is 16777216")
    refuses(struct.pack("<Q", 100_000_001) + b'{"a"', "limit is 100000000")
    length = struct.pack("<Q", 1 << 31)
    refuses(length + masked_crc(length), "limit .* is 2 GiB", "tread f")


def names():
    long = "n" * 1025
    refuses(npy_file([(long, [("a", "|u1")])], data=b"\7"), "limit for its name is 1024")
    refuses(zipped({long: tu.encode([{"a": 1}])}), "limit for its name is 1024")
    refuses(json.dumps({long: {"a": 1}}), "limit for its name is 1024")
    assert limited("tbatch", npy_file([(long, "|u1")], data=b"\7")).returncode == 0


def nesting():
    descr = "|u1"
    for _ in range(18):
        descr = [("a", descr)]
    refuses(npy_file(descr), "more than 16 deep")
    deep = 100_000
    refuses('{"a":' * deep + "1" + "}" * deep, "more than 32 deep")
    text = b'{"__metadata__":' + b"[" * deep + b"]" * deep + b"}"
    refuses(struct.pack("<Q", len(text)) + text, "512 deep")
    refuses_dataset("c.json", '{"images": [' + "[" * deep + "]" * deep + "]}", "200 deep")
    refuses_dataset("d.yaml", "names: " + "[" * 10 * deep, "200 deep")
    put("v/a.png", PNG)
    refuses_dataset("v/a.xml", "<a>" * deep + "</a>" * deep, "200 deep", "tread --from voc v")
    refuses_dataset("m.pbtxt", "item {" * deep, "20 deep", "tread v/a.png --classes m.pbtxt")


def yaml_aliases():
    def doubled(word):
        return f"- &a0 {word}\n" + "".join(f"- &a{i + 1} [*a{i}, *a{i}]\n" for i in range(40))

    refuses_dataset("d.yaml", doubled("x" * 5000), "aliases.*limit")
    refuses_dataset("d.yaml", doubled("x"), "aliases.*limit", memory=500)
    refuses_dataset("d.yaml", "".join(f"- &a{i} 1\n" for i in range(10001)), "10000 anchors")


def plain_claims():
    huge = npy_file([("a", "<f4", (1 << 40,))], data=bytes(1000))
    for data in huge, gzip.compress(huge), zipped({"a.npy": huge}):
        refuses(data, "cut short")
    assert_ended(limited("tbatch", huge), 1, "cut short")
    refuses(safetensors_file({"a": entry([1 << 40], 1 << 40)}, b""), "cut short")
    refuses(b"\0\0\x08\2" + b"\0\x10\0\0" * 2, "cut short")
    for shape in (1 << 32, 1 << 32), (1 << 62, 0, 4), (-1,):
        refuses(npy_file("<f4", shape), "impossible")
    refuses(npy_file("|S0", (1 << 40,)), "limit")
    length = struct.pack("<Q", 1 << 30)
    refuses(zlib.compress(length + masked_crc(length)), "cut short", "tread f")


def zip_claims():
    data = zipped({"a.npy": saved(np.save, np.arange(500))}, zipfile.ZIP_DEFLATED)
    start = data.index(b"PK\1\2")
    refuses(data[: start + 24] + b"\0\0\0\xf0" + data[start + 28:], "too short for the size")
    listing = data[start:-22] * 3
    end = b"PK\5\6" + struct.pack("<IHHIIH", 0, 3, 3, len(listing), start, 0)
    refuses(data[:start] + listing + end, "overlap")


def resized_tiff(side, compression):
    data = tiff_file(np.zeros((20, 20), "u1"), metadata=None)
    sizes = dict.fromkeys(("ImageWidth", "ImageLength", "RowsPerStrip"), side)
    return retagged(data, **sizes, Compression=compression)


def pixels():
    refuses(png_file(30000, 30000, 8, 2, [b"abc"]), "too short for the size")
    ballast = png_chunk(b"tEXt", bytes(MIB))
    refuses(png_file(65537, 65536, 1, 0, [], ballast), "limit is 4294967296")
    for compression in "NONE", "PACKBITS", "LZW", "JPEG", "ADOBE_DEFLATE":
        refuses(resized_tiff(15000, tifffile.COMPRESSION[compression]), "does not fit the file")
    refuses(resized_tiff(30000, tifffile.COMPRESSION.ZSTD), "limit is 256 MiB plus 32768 times")


def jpeg():
    data = encoded(np.zeros((8, 8), "u1"), "jpeg", progressive=True)
    size = data.index(b"\xff\xc2") + 5
    refuses(data[:size] + struct.pack(">HH", 8000, 8000) + data[size + 4:], "too short for")
    first_scan = data[data.index(b"\xff\xda"):].split(b"\xff\xc4")[0]
    exact = first_scan[:9] + b"\0" + first_scan[10:]  # With all its bits, so that it may repeat.
    refuses(data[: data.index(first_scan)] + exact * 501 + b"\xff\xd9", "limit of 500 scans")


def annotations():
    image = dict(id=1, file_name="a.png", height=60000, width=60000)
    rows = [dict(image_id=1, category_id=1, bbox=[0, 0, 1, 1])] * 5
    coco = json.dumps(dict(images=[image], annotations=rows))
    refuses(coco, "masks.*limit is 16 GiB", "tread --no-images --masks f")
    refuses_dataset("d.yaml", "nc: 1048577", "limit is 1048576")
    objects = {f"image/object/bbox/{edge}": [0.5] for edge in ("xmin", "ymin", "xmax", "ymax")}
    objects.update({"image/height": [60000], "image/width": [60000]})
    mask = encoded(np.zeros((2, 2), "u1"))
    objects["image/object/mask"] = [mask]
    refuses(framed_example(objects), "unlike its picture", "tread f")


def padded_strings():
    strings = field(1, b"x" * 50000) + field(1, b"") * 50000
    example = field(1, field(1, field(1, b"s") + field(2, field(1, strings))))
    refuses(framed(example), "padded.*limit", "tread f")
    refuses(json.dumps({"s": ["x" * 50000] + [""] * 50000}), "padded.*limit")
    put("d/a.png", PNG)
    put("d/a.txt", "0 .5 .5 .5 .5")
    names = "x" * 50000 + "".join(f"\n{i}" for i in range(50000))
    refuses_dataset("d/classes.txt", names, "padded.*limit", "tread d")


def tar_expansion():
    """Streams of bzip2 may follow each other, so that the test need not pack a gibibyte."""
    member = tarfile.TarInfo("a.bin")
    member.size = 1024 * MIB
    data = bz2.compress(member.tobuf()) + bz2.compress(bytes(4 * MIB)) * 257
    refuses(data, "limit is 256 MiB plus 32768 times", "tread f.tar.bz2", "f.tar.bz2")
    assert_ended(limited("tread - --from tar", data, memory=900), 1, "limit is 256 MiB")


def thumbnails():
    with tifffile.TiffWriter("f") as writer:
        writer.write(np.zeros((2000, 2000), "u1"), metadata=None, compression="zlib")
        for _ in range(100):
            writer.write(np.zeros((2, 2), "u1"), metadata=None, subfiletype=1)
    assert tu.decode(limited("tbatch f").stdout)[0].shape == (2000, 2000)


def good_file_without_memory():
    """What does not fit is the library's own: libpng's rows, libjpeg's coefficients."""
    sizes = {b"PLTE": 3, b"tRNS": 1, b"tEXt": 9000}
    more = b"".join(png_chunk(name, bytes(size)) for name, size in sizes.items())
    put("f", png_file(1, 60_000_000, 1, 3, [bytes(7_500_000)], more))
    assert_ended(limited("tbatch f --skip-bad"), 1, "out of memory")
    put("f", encoded(np.zeros((5000, 5000), "u1"), "jpeg", progressive=True))
    assert_ended(limited("tbatch f --skip-bad", memory=45), 1, "out of memory")


def whole_or_refused(command, limits):
    """Returns the exit statuses that occurred."""
    wanted, statuses = process.run(command).stdout, set()
    for limit in limits:
        done = process.run(command, memory_limit=limit * MIB)
        statuses.add(done.returncode)
        if done.returncode == 0:
            assert done.stdout == wanted, limit
        else:
            assert_ended(done, 1, "out of memory|cannot be loaded")
    return statuses


def fftw():
    np.save("x.npy", np.ones(400_009, "c8"))
    assert whole_or_refused(["tfft", "x.npy", "-j1"], range(30, 120, 10)) == {0, 1}
