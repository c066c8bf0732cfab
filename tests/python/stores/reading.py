import os
import shutil
from pathlib import Path

import numcodecs
import numpy as np
import tu
import zarr

from stores.common import SPACE, TYPES, edit, load, open_3, read, unpack_peers, values, volume


def version_2():
    codecs = [None, numcodecs.Zlib(), numcodecs.GZip(), numcodecs.Zstd()]
    codecs += [numcodecs.Blosc(name, shuffle=i) for i, name in enumerate(["lz4", "zstd", "zlib"])]
    for i, code in enumerate(order + name for name in TYPES for order in "<>"):
        x = volume(dtype=code[1:])
        zarr.array(
            x.astype(code), store="a.zarr", overwrite=True, chunks=(2, 4, 3),
            compressor=codecs[i % len(codecs)], order="CCF"[i % 3],
            dimension_separator="././/"[i % 5],
        )
        tu.assert_same(read("a.zarr/"), x, code)
    fills = np.nan, -np.inf, 1.5, 2**64 - 1, -128, 1 - 2j, True, None
    for code, fill in zip(">f4 f8 f2 u8 i1 c8 ? i4".split(), fills):
        array = zarr.open("a.zarr", "w", shape=(5, 4), chunks=2, dtype=code, fill_value=fill)
        array[:2, :2] = 0
        want = np.full((5, 4), fill or 0, code.strip(">"))
        want[:2, :2] = 0
        tu.assert_same(read("a.zarr"), want, code)
    for x in np.array(3.5), np.zeros((0, 3), "i2"), np.array([b"ab", b""]):
        zarr.array(x, store="a.zarr", overwrite=True)
        tu.assert_same(read("a.zarr"), x)
    zarr.array(volume(), store="nested.zarr", chunks=3, dimension_separator="/")
    edit("nested.zarr/.zarray", dimension_separator=None)
    tu.assert_same(read("nested.zarr"), volume())


def version_3():
    names = unpack_peers()
    assert len(names) == 14
    for name in names:
        want = np.load(f"{name}.npy")
        if name == "text":
            assert [word.decode() for word in read("text.zarr")] == list(want)
            continue
        tu.assert_same(values(f"{name}.zarr"), want, name)
        if name != "ome":
            tu.assert_same(open_3(f"{name}.zarr"), want, "the tests' own reader")
    assert read("zstd.zarr")["layout"] == b"dhw"
    want = {"x": np.load("ome.npy"), **SPACE, "spacing": [2, 0.5, 0.5]}
    tu.assert_records([read("ome.zarr")], tu.decode(tu.encode([want])))
    assert read("ome.zarr:1")["spacing"][1] == 1
    edit("holes.zarr/zarr.json", fill_value="0x7fc01234")
    assert read("holes.zarr").view("u4")[-1, -1, -1] == 0x7FC01234


def make_image(group, x, units=("millisecond", None, "nanometer", "micrometer", "micrometer")):
    kinds = "time channel space space space".split()
    levels = []
    for level, name in enumerate(["s0", "low/s1"]):
        group[name] = x[..., :: level + 1, :: level + 1]
        scale = {"type": "scale", "scale": [1, 1, 500, 0.25 * 2**level, 0.125 * 2**level]}
        levels.append({"path": name, "coordinateTransformations": [scale]})
    axes = [{"name": n, "type": k, "unit": u} for n, k, u in zip("tczyx", kinds, units)]
    outer = [{"type": "scale", "scale": [40, 1, 1, 1, 1]}]
    group.attrs["multiscales"] = [
        {"version": "0.4", "axes": axes, "datasets": levels, "coordinateTransformations": outer}
    ]


def groups_and_images():
    group = zarr.open_group("g.zarr")
    group["scan/raw"], group["counts"] = volume(), np.arange(3)
    group["scan/raw"].attrs["_ARRAY_DIMENSIONS"] = ["time", "lat", "lon"]
    tu.assert_records([read("g.zarr")], [{"counts": np.arange(3), "scan/raw": volume()}])
    for path in "g.zarr:scan/raw", "g.zarr/scan/raw", "g.zarr/scan/:raw":
        tu.assert_same(values(path), volume())
        assert read(path)["layout"] == b"thw"
    tu.fails(1, "no member 'nope'.*counts, scan/raw", "tinfo g.zarr:nope")
    assert tu.one("tread g.zarr")["key"] == b"g"
    group.array("names", ["a", "b"], dtype=str)
    tu.fails(1, "names.*FILE:NAME.*'\\|O'", "tinfo g.zarr")
    tu.assert_same(read("g.zarr:counts"), np.arange(3))

    x = volume((2, 3, 4, 6, 8))
    series = zarr.open_group("b.zarr")
    series.attrs["bioformats2raw.layout"] = 3
    make_image(series.create_group("0"), x)
    for level, paths in enumerate([["", "/0", ":0", ":s0"], [":1", ":0/low/s1", "/0/low/s1"]]):
        for path in paths:
            got = read("b.zarr" + path)
            tu.assert_same(got["x"], x[..., :: level + 1, :: level + 1], path)
            assert (got["layout"], got["unit"]) == (b"tcdhw", b"um")
            want = [0.04, np.nan, 0.5, 0.25 * 2**level, 0.125 * 2**level]
            np.testing.assert_allclose(got["spacing"], want, rtol=1e-12)
    make_image(series.create_group("1"), x + 1)
    tu.fails(1, "several series", "tinfo b.zarr")
    tu.assert_same(values("b.zarr:1"), x + 1)
    for axes, layout in (None, b"tcdhw"), (list("ctzyx"), b"ctdhw"):
        series["0"].attrs["multiscales"] = [{"axes": axes, "datasets": [{"path": "s0"}]}]
        assert list(read("b.zarr:0")) == ["x", "layout"] and read("b.zarr:0")["layout"] == layout


def damage():
    unpack_peers()
    zarr.array(volume(), store="zlib.zarr", chunks=(3, 4, 4), compressor=numcodecs.Zlib())
    np.save("zlib.npy", volume())
    for name in "zstd blosc gzip transposed index-first turned-shards zlib".split():
        key = "1.1.1" if name == "zlib" else "c/1/1/1"
        path = Path(f"{name}.zarr", key)
        good = path.read_bytes()
        flipped = bytes(byte ^ 1 for byte in good)
        for bad in [b"", good[:-1], good[: len(good) // 2]] + [flipped] * (name != "transposed"):
            path.write_bytes(bad)
            tu.fails(1, f"{name}.zarr.*(chunk|shard) {key}: ", f"tinfo {name}.zarr")
        crop = tu.one(f"tmath x[:3] {name}.zarr")
        tu.assert_same(crop["x"] if name == "zstd" else crop, np.load(f"{name}.npy")[:3])
    path.unlink()
    for make, cause in (os.mkfifo, "no plain"), (lambda at: os.symlink("gone", at), "link"):
        make(path)
        tu.fails(1, f"chunk 1.1.1: .*{cause}", "tinfo zlib.zarr")
        path.unlink()
    path.write_bytes(numcodecs.Zlib().encode(bytes(5000)))
    tu.fails(1, "more than the 96 bytes", "tinfo zlib.zarr")

    shard = Path("shards.zarr/c/0/0/0")
    data = bytearray(shard.read_bytes())
    data[0] ^= 0xFF  # The first inner chunk.
    shard.write_bytes(data)
    tu.fails(1, "shard c/0/0/0: its zstd", "tinfo shards.zarr")
    tu.assert_same(tu.one("tmath x[1:] shards.zarr"), np.load("shards.npy")[1:])
    data[-9] ^= 1
    shard.write_bytes(data)
    tu.fails(1, "its index: .*crc32c", "tmath x[1:] shards.zarr")


def refusals():
    unpack_peers()
    zarr.array(volume(), store="old.zarr")
    codecs = load("zstd.zarr/zarr.json")["codecs"]
    vast = {"name": "regular", "configuration": {"chunk_shape": [1 << 20] * 3}}
    for file, pattern, changes in [
        ("old.zarr/.zarray", "codec 'lzma'", {"compressor": {"id": "lzma"}}),
        ("old.zarr/.zarray", "filter 'delta'", {"filters": [{"id": "delta"}]}),
        ("old.zarr/.zarray", "type '<M8", {"dtype": "<M8[s]"}),
        ("old.zarr/.zarray", "fill_value '-1' is no u16", {"fill_value": -1}),
        ("old.zarr/.zarray", "cannot have chunks", {"chunks": [0, 1, 1]}),
        ("old.zarr/.zarray", "impossible", {"shape": [1 << 40] * 3}),
        ("old.zarr/.zarray", "limit is 16", {"shape": [1] * 17}),
        ("old.zarr/.zarray", "limit is 16 MiB", {"note": " " * (1 << 24)}),
        ("old.zarr/.zarray", "next to no chunk", {"shape": [1 << 20] * 2 + [7]}),
        ("zstd.zarr/zarr.json", "codec 'zfp'", {"codecs": codecs + [{"name": "zfp"}]}),
        ("zstd.zarr/zarr.json", "extension 'novel'", {"novel": {}}),
        ("zstd.zarr/zarr.json", "too large", {"chunk_grid": vast}),
        ("shards.zarr/zarr.json", "a shard has", {"chunk_grid": vast}),
    ]:
        before = Path(file).read_text()
        edit(file, **changes)
        tu.fails(1, pattern, ["tinfo", os.path.dirname(file)])
        Path(file).write_text(before)
    edit("old.zarr/.zarray", shape=[1 << 20] * 2 + [7])
    tu.assert_same(tu.one("tmath x[:5,:6] old.zarr"), volume())

    group = zarr.open_group("g.zarr")
    os.symlink("../zstd.zarr", "g.zarr/link")
    for path in "../zstd.zarr", os.path.abspath("zstd.zarr"), "link":
        group.attrs["multiscales"] = [{"datasets": [{"path": path}]}]
        tu.fails(1, "does not lead into the store", "tinfo g.zarr")
    shutil.rmtree("g.zarr")
    os.mkdir("g.zarr")
    tu.fails(1, "no zarr.json", "tinfo g.zarr")
