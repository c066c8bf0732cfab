""".npz, .safetensors and IDX against NumPy, zipfile and their specifications."""

import gzip
import io
import itertools
import json
import struct
import types
import zipfile

import numpy as np

import tu
from file_bytes import safetensors_file, saved, zipped
from format_io import (
    TYPES,
    assert_fields,
    feed,
    noise,
    read,
    refuses_file,
    refuses_record,
    write,
)


def every_type(types):
    fields = {f"layer.{i}/é\"": noise(dtype, (3, i % 4 + 1)) for i, dtype in enumerate(types)}
    return {**fields, "scalar": np.float32(2), "empty": np.zeros((0, 4), "i2")}


def npz_reading():
    fields = {**every_type(TYPES), "words": np.array(["a", "größe"]), "big": noise("f4", 3 << 19)}
    fields["fortran"] = np.asfortranarray(noise("f8", (3, 4)))
    for save in np.savez, np.savez_compressed:
        assert_fields(read(saved(save, **fields)), fields)
    assert_fields(read(saved(np.savez, [1, 2], 3.0)), {"arr_0": [1, 2], "arr_1": 3.0})
    table = np.array([(1, 2.5)], [("a", "i4"), ("b", "f4")])
    assert_fields(read(saved(np.savez, t=table)), {"t/a": table["a"], "t/b": table["b"]})
    assert read(saved(np.savez)) == {}
    folder = zipped({"d/": b"", "d/w.npy": saved(np.save, 1), "__MACOSX/d/._w.npy": b"?"})
    assert_fields(read(folder[:-2] + b"\4\0note"), {"d/w": 1})
    zipfile.ZIP64_LIMIT = 10  # So that small members get the headers of huge ones.
    for save in np.savez, np.savez_compressed:
        assert_fields(read(saved(save, **fields)), fields)


def npz_from_other_writers():
    fields = {"größe": noise("f4", (40, 50)), "b": noise("u1", 3)}
    methods = zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED
    for method, limit in itertools.product(methods, (1 << 31, 10)):
        zipfile.ZIP64_LIMIT = limit
        out = io.BytesIO()
        pipe = types.SimpleNamespace(write=out.write, flush=out.flush)
        with zipfile.ZipFile(pipe, "w", method) as archive:
            for name, x in fields.items():
                member = zipfile.ZipInfo(name + ".npy")
                member.extra, member.comment = b"UT\5\0\1\0\0\0\0", b"note"
                archive.writestr(member, saved(np.save, x), method)
            archive.writestr(".DS_Store", b"?")
        assert b"PK\7\10" in out.getvalue(), "sizes follow the data"
        assert_fields(read(out.getvalue()), fields)
    for stored in "größe".encode("cp437"), "größe".encode():
        data = zipped({"#" * len(stored) + ".npy": saved(np.save, 1)})
        assert_fields(read(data.replace(b"#" * len(stored), stored)), {"größe": 1})


def npz_many_members():
    """65,535 members and more need the zip64 end record."""
    for count in 3, 65535:
        header = {f"w{i}": dict(dtype="U8", shape=[0], data_offsets=[0, 0]) for i in range(count)}
        data = feed(safetensors_file(header, b""), "--format", "npz").stdout
        archive = zipfile.ZipFile(io.BytesIO(data))
        assert (b"PK\6\6" in data[-100:]) == (count > 3)
        assert archive.namelist() == [name + ".npy" for name in header]
        assert {member.extract_version for member in archive.infolist()} == {20}


def npz_damage():
    refuses_file(saved(np.savez, o=np.array([{}])), "o.npy.*pickle")
    refuses_file(zipped({"model/data.pkl": b"."}), "pickle")
    refuses_file(zipped({"notes.txt": b"1,2"}), "notes.txt.*no .npz")
    refuses_file(zipped({"x.npy": saved(np.save, 1)}, zipfile.ZIP_BZIP2), "method 12")
    for save in np.savez, np.savez_compressed:
        data = bytearray(saved(save, w=noise("u1", 1000)))
        refuses_file(bytes(data[:-30]), "cut short")
        data[600] ^= 1
        refuses_file(bytes(data), "w.npy.*damaged")


def npz_writing():
    fields = {**every_type(TYPES), "key": b"name", "big": noise("f4", 3 << 19)}
    data = write("npz", fields)
    assert_fields(np.load(io.BytesIO(data)), fields)
    assert_fields(read(data), fields)
    for member in zipfile.ZipFile(io.BytesIO(data)).infolist():
        sizes = struct.unpack_from("<HH", data, member.header_offset + 26)
        assert (member.header_offset + 30 + sum(sizes)) % 64 == 0
        assert member.date_time == (1980, 1, 1, 0, 0, 0)
    assert_fields(np.load(io.BytesIO(write("npz", np.arange(3)))), {"x": np.arange(3)})


def safetensors_name(dtype):
    return "BOOL" if dtype == bool else f"{dtype.kind.upper()}{8 * dtype.itemsize}"


def safetensors_reading():
    fields, header, data = every_type(TYPES[:-1]), {"__metadata__": {"format": "pt"}}, b""
    for name, x in fields.items():
        offsets = [len(data), len(data) + x.nbytes]
        header[name] = dict(dtype=safetensors_name(x.dtype), shape=x.shape, data_offsets=offsets)
        data += x.tobytes()
    assert_fields(read(safetensors_file(header, data)), fields)
    entry = {"dtype": "BF16", "shape": [2], "data_offsets": [0, 4]}
    data = b"\x80\x3f\x20\xc0"
    assert tu.bf16_to_f32(read(safetensors_file({"w": entry}, data))["w"]).tolist() == [1, -2.5]
    for length in 0x8B1F, 0x088B1F:  # These spell gzip's magic.
        text = json.dumps({"w": entry}).ljust(length).encode()
        assert list(read(struct.pack("<Q", length) + text + data)) == ["w"]
    refuses_file(safetensors_file({"w": entry}, data)[:20], "cut short")
    refuses_file(safetensors_file({"w": entry}, data[:3]), "'w'.*cut short")
    refuses_file(safetensors_file({"w": entry}, data + b"x"), "follow the last")
    refuses_file(safetensors_file({"w": entry, "v": entry}, data), "overlap")
    refuses_file(safetensors_file({"w": {**entry, "shape": [3]}}, data), "do not fit")
    refuses_file(safetensors_file({"w": {**entry, "shape": [-2]}}, data), "no size")
    refuses_file(safetensors_file({"w": {**entry, "dtype": "F8_E4M3"}}, data), "F8_E4M3")
    refuses_file(safetensors_file({"w": 3}, data), "dtype")


def safetensors_writing():
    fields = every_type(TYPES[:-1])
    data = write("safetensors", fields)
    start = 8 + struct.unpack_from("<Q", data)[0]
    header = json.loads(data[8:start])
    for name, x in fields.items():
        begin, end = header[name]["data_offsets"]
        assert header[name]["dtype"] == safetensors_name(x.dtype)
        assert header[name]["shape"] == list(x.shape) and (start + begin) % x.itemsize == 0
        assert data[start:][begin:end] == x.tobytes()
    assert_fields(read(data), fields)
    refuses_record("safetensors", {"x": 1.0, "key": "cat"}, "text field 'key'")
    refuses_record("safetensors", {"z": 1j}, "'z'.*tcast c64")


def idx():
    for code, dtype in (8, "u1"), (9, "i1"), (11, "i2"), (12, "i4"), (13, "f4"), (14, "f8"):
        x = noise(dtype, (2, 3, 4))
        data = struct.pack(">HBBIII", 0, code, 3, 2, 3, 4) + x.astype(">" + dtype).tobytes()
        tu.assert_same(read(gzip.compress(data)), x)
        assert write("idx", x) == data
    refuses_file(data[:-1], "cut short")
    refuses_file(data[:9], "cut short")
    refuses_file(data + b"\0", "too long")
    refuses_record("idx", noise("i8", 3), "tcast i32")
