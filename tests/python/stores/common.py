"""Debian's zarr has only version 2, so version 3 is read here as its specification says."""

import json
import os
import zipfile
from pathlib import Path

import numcodecs
import numpy as np
import tu
from tfrecord_bytes import crc32c

SPACE = {"layout": "dhw", "spacing": [2, 0.5, 0.25], "unit": "um"}
TYPES = "? u1 u2 u4 u8 i1 i2 i4 i8 f2 f4 f8 c8 c16".split()


def volume(shape=(5, 6, 7), dtype="u2", seed=0):
    values = np.random.default_rng(seed).integers(0, 2 if dtype == "?" else 120, shape)
    return (values * (1 - 2j) if np.dtype(dtype).kind == "c" else values).astype(dtype)


def read(path):
    return tu.one(["tbatch", path])


def values(path):
    record = read(path)
    return record["x"] if isinstance(record, dict) else record


def unpack_peers():
    with zipfile.ZipFile(Path(os.environ["SOURCE"], "tests/fixtures/zarr/peers.zip")) as peers:
        peers.extractall()
    return sorted(path.stem for path in Path().glob("*.zarr"))


def load(path):
    return json.loads(Path(path).read_text())


def edit(path, **changes):
    Path(path).write_text(json.dumps({**load(path), **changes}))


def files(folder):
    found = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in found}


def hidden():
    return list(Path().rglob(".tu-*"))


def unpack(data, codecs):
    for codec in reversed(codecs):
        if codec["name"] == "crc32c":
            assert crc32c(data[:-4]) == int.from_bytes(data[-4:], "little")
            data = data[:-4]
        else:
            data = bytes(numcodecs.get_codec({"id": codec["name"]}).decode(data))
    return data


def decode(data, shape, dtype, codecs, fill):
    settings = codecs[0].get("configuration", {})
    if data is None:
        return np.full(shape, fill, dtype)
    if codecs[0]["name"] == "transpose":
        order = settings["order"]
        turned = decode(data, [shape[axis] for axis in order], dtype, codecs[1:], fill)
        return turned.transpose(np.argsort(order))
    if codecs[0]["name"] == "bytes":
        stored = np.dtype(dtype).newbyteorder(settings.get("endian", "little"))
        return np.frombuffer(unpack(data, codecs[1:]), stored).reshape(shape).astype(dtype)
    inner = settings["chunk_shape"]
    grid = [whole // part for whole, part in zip(shape, inner)]
    size = 16 * int(np.prod(grid)) + 4
    index = data[:size] if settings["index_location"] == "start" else data[-size:]
    index = decode(index, [*grid, 2], "u8", settings["index_codecs"], 0)
    shard = np.empty(shape, dtype)
    for place in np.ndindex(*grid):
        start, length = map(int, index[place])
        packed = None if start == 2**64 - 1 else data[start:start + length]
        shard[box(place, inner)] = decode(packed, inner, dtype, settings["codecs"], fill)
    return shard


def box(place, chunk):
    return tuple(slice(at * length, (at + 1) * length) for at, length in zip(place, chunk))


def open_3(folder):
    meta = load(f"{folder}/zarr.json")
    chunk = meta["chunk_grid"]["configuration"]["chunk_shape"]
    grid = [-(-whole // part) for whole, part in zip(meta["shape"], chunk)]
    keys = meta["chunk_key_encoding"]
    fill = meta["fill_value"]
    fill = complex(*fill) if isinstance(fill, list) else float(fill)
    padded = np.empty([count * length for count, length in zip(grid, chunk)], meta["data_type"])
    for place in np.ndindex(*grid):
        parts = ["c"] * (keys["name"] == "default") + [str(at) for at in place]
        path = Path(folder, keys["configuration"]["separator"].join(parts))
        data = path.read_bytes() if path.exists() else None
        padded[box(place, chunk)] = decode(data, chunk, padded.dtype, meta["codecs"], fill)
    return np.asarray(padded[tuple(map(slice, meta["shape"]))])
