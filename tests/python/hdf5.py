"""HDF5, against h5py."""

import json
import os
import pathlib
import struct

import h5py
import numpy as np

import process
import tu
from process import peak_memory, shell

CODES = "? u1 i1 u2 i2 u4 i4 u8 i8 f2 f4 f8 c8 c16".split()


def numbers(shape, code="i4"):
    values = np.random.default_rng(0).integers(0, 100, shape) * (1 + 2j if "c" in code else 1)
    return (values % 2 if "?" in code else values).astype(code)


def save(path="a.h5", attributes=(), **datasets):
    with h5py.File(path, "w") as file:
        for name, value in datasets.items():
            file[name] = value
            file[name].attrs.update(attributes)


def read(path="a.h5"):
    return tu.one(["tfield", path])


def assert_fields(got, wanted):
    assert sorted(got) == sorted(wanted), sorted(got)
    for name, value in wanted.items():
        value = tu.as_array(value)
        if value.dtype.kind == "S":
            assert got[name].tolist() == value.tolist(), name
        else:
            tu.assert_same(got[name], value.astype(value.dtype.newbyteorder("=")), name)


def types():
    wanted = {}
    with h5py.File("a.h5", "w") as file:
        for code in (order + code for order in "<>" for code in CODES):
            for shape, chunks in ((), None), ((0, 3), None), ((5, 7), None), ((5, 7), (2, 4)):
                name = f"{code}/{len(wanted)}"
                wanted[name] = np.asarray(numbers(shape, code), code)
                file.create_dataset(name, data=wanted[name], chunks=chunks)
    assert_fields(read(), wanted)


def composites():
    inner = [("u", ">u2"), ("z", "c8")]
    table = np.zeros(5, [("id", "i8"), ("name", "S3"), ("at", "2f4"), ("in", inner), ("b", "?")])
    table["id"], table["name"], table["at"], table["b"] = range(5), "ab", numbers((5, 2)), True
    table["in"]["u"], table["in"]["z"] = range(5), 1j
    words = np.array([["", "né"], ["long word", "b"]])
    wanted = {"word": "né", "words": words, "fixed": words, "kinds": np.int16([7, 1])}
    wanted.update(rows=numbers((4, 3)), unwritten=["", ""], matlab=np.complex128([0]))
    with h5py.File("a.h5", "w") as file:
        file["word"], file["fixed"] = "né", tu.as_array(words)
        file.create_dataset("words", data=words.astype(object), dtype=h5py.string_dtype())
        file.create_dataset("unwritten", (2,), h5py.string_dtype())
        file.create_dataset("kinds", data=[7, 1], dtype=h5py.enum_dtype({"a": 1, "b": 7}, "i2"))
        file.create_dataset("rows", (4,), "(3,)i4", chunks=(3,))[...] = wanted["rows"]
        file.create_dataset("filled", (2,), h5py.string_dtype(), fillvalue="?")
        notes = np.array([(i, str(i) * (i % 7)) for i in range(9999)], "i2,O")
        file["notes"] = notes.astype([("i", "i2"), ("text", h5py.string_dtype())])
        wanted.update({"filled": ["?"] * 2, "notes/i": notes["f0"], "notes/text": [*notes["f1"]]})
        file["matlab"] = np.zeros(1, [("real", "f8"), ("imag", "f8")])
        for name, packing in ("plain", None), ("lzf", "lzf"):
            rows = np.tile(table, 40)
            file.create_dataset(name, data=rows, compression=packing)
            wanted.update({f"{name}/{part}": rows[part] for part in ("id", "name", "at", "b")})
            wanted.update({f"{name}/in/{part}": rows["in"][part] for part in "uz"})
    assert_fields(read(), wanted)
    assert list(read("a.h5:lzf")) == ["id", "name", "at", "in/u", "in/z", "b"]


def filters():
    smooth = numbers((33, 21, 9), "i2").cumsum(0, "i2") // 200
    for version in "earliest", "latest":
        with h5py.File("a.h5", "w", libver=version) as file:
            for i, options in enumerate(
                [{"compression": name, "shuffle": on, "fletcher32": on}
                 for name in (None, "gzip", "lzf") for on in (False, True)]
                + [{"scaleoffset": 0}, {"compression": "szip"}]
                + [{"maxshape": most} for most in ((None, 21, 9), (None, None, 9))]
            ):
                for name, data in ("smooth", smooth), ("noise", numbers(smooth.shape, "u1")):
                    file.create_dataset(f"{name}{i}", data=data, chunks=(9, 5, 5), **options)
                sparse = file.create_dataset(
                    f"sparse{i}", smooth.shape, "i8", chunks=(9, 5, 5), fillvalue=7, **options
                )
                sparse[10:20, :7] = 3
            file.create_dataset("single", data=smooth, chunks=smooth.shape, compression="gzip")
            file.create_dataset("unwritten", (3, 4), "f4", fillvalue=2.5)
        with h5py.File("a.h5") as file:
            assert_fields(read(), {name: file[name][...] for name in file})


def plugins(path):
    values = np.arange(1200, dtype="i4").reshape(30, 40) // 7
    for name in "blosc", "zstd":
        wanted = {"plain": values, "table/a": values, "table/b": values / 2}
        assert_fields(read(f"{path}:{name}"), wanted)
    os.environ["HDF5_PLUGIN_PATH"] = os.getcwd()
    tu.fails(1, r"bzip2: it needs the HDF5 filter 307 \(bzip2\)", ["tfield", path])


def members():
    x = numbers((3, 4))
    for block, start in (0, b""), (512, b"MATLAB 7.3 MAT-file".ljust(128)), (2048, b"1,2\n" * 300):
        with h5py.File("a.h5", "w", userblock_size=block) as file:
            file["scan/raw"], file["scan/deep/er"] = x, x + 1
            file["scan/deep/up"] = file["scan"]
            file["soft"], file["type"] = h5py.SoftLink("/scan/raw"), np.dtype("f4")
            file.create_dataset("zeros", (2,), "u1")
            file["word"] = "far"
        with open("a.h5", "r+b") as file:
            file.write(start)
        wanted = {"scan/deep/er": x + 1, "scan/raw": x, "soft": x, "zeros": np.zeros(2, "u1")}
        wanted["word"] = "far"
        for command in "tfield a.h5", "cat a.h5 | tfield", "gzip <a.h5 | tfield":
            assert_fields(tu.decode(shell(command))[0], wanted)
    for name in "scan/raw", "/scan/deep/up/raw", "soft":
        tu.assert_same(read(f"a.h5:{name}"), x)
    assert_fields(read("a.h5:scan"), {"deep/er": x + 1, "raw": x})
    tu.assert_same(tu.one("tmath x a.h5:soft a.h5:soft --stack")[1], x)
    tu.fails(1, "no such dataset; scan has deep, raw$", "tfield a.h5:scan/row")
    tu.fails(1, "no such dataset; the file has scan, soft", "tfield a.h5:scam/raw")


def refusals():
    save("other.h5", secret=np.arange(3))
    other = os.path.abspath("other.h5")
    layout = h5py.VirtualLayout((3,), "i8")
    layout[:] = h5py.VirtualSource(other, "secret", (3,))

    def made(**options):
        return lambda file: file.create_dataset("odd", **options)

    def given(value):
        return lambda file: file.update(odd=value)

    for message, make in (
        ("link to .*other.h5:secret", given(h5py.ExternalLink(other, "secret"))),
        ("virtual dataset", lambda file: file.create_virtual_dataset("odd", layout)),
        ("stored externally", made(shape=(8,), dtype="u1", external=[(other, 0, 8)])),
        ("leads nowhere", given(h5py.SoftLink("/absent"))),
        ("leads nowhere", given(h5py.SoftLink("/odd"))),
        ("unequal length", made(shape=(2,), dtype=h5py.vlen_dtype("i4"))),
        ("references", made(shape=(2,), dtype=h5py.ref_dtype)),
        ("column b: .*opaque", made(shape=(2,), dtype=[("a", "i4"), ("b", "V3")])),
        ("floats of 16 bytes", made(shape=(2,), dtype=np.longdouble)),
        ("no shape", given(h5py.Empty("f4"))),
        ("17 axes", given(np.zeros((1,) * 17))),
    ):
        with h5py.File("a.h5", "w") as file:
            file["good"] = 1
            make(file)
        tu.fails(1, f"a.h5: odd: .*{message}.*; FILE:NAME reads", "tfield a.h5")
        assert tu.call("tfield a.h5:odd").returncode == 1 and read("a.h5:good") == 1
    with h5py.File("a.h5", "w") as file:
        file["far"], file["near"] = h5py.ExternalLink(other, "/"), h5py.SoftLink("/far/secret")
    for name in "near", "far/secret":
        tu.fails(1, "no other file is opened", f"tfield a.h5:{name}")


def axes():
    x, nan = numbers((2, 3, 4, 5)), np.nan
    tags = json.dumps({"axes": [{"key": key, "typeFlags": 2} for key in "zyxc"]}, indent=2)
    size = {"element_size_um": np.float32([2, 0.5, 0.25])}
    for data, attributes, layout, spacing in (
        (x, {"axes": "TZYX", **size}, "tdhw", [nan, 2, 0.5, 0.25]),
        (x, {"axistags": tags, **size}, "dhwc", [2, 0.5, 0.25, nan]),
        (x, {"DIMENSION_LABELS": ["time", "channel", "y", "x"]}, "tchw", None),
        (x[0], size, "dhw", [2, 0.5, 0.25]),
        (x, {"axes": "qzyx", "spacing": [1, 2, 3, 4], "unit": [[1]], **size}, None, None),
    ):
        save(attributes=attributes, raw=data)
        wanted = {"layout": layout} if layout else {}
        wanted.update({"spacing": spacing, "unit": "um"} if spacing else {})
        assert_fields(read(), {"raw": data, **wanted})
        got = read("a.h5:raw")
        assert_fields(got if layout else {"x": got}, {"x": data, **wanted})
    space = {"layout": "cdhw", "spacing": [nan, 2000, 500, 250], "unit": "nm", "affine": np.eye(4)}
    for record in (
        {"x": x, "spacing": [1.0, 2, 3, 4]},
        {"x": x[0, 0], "unit": ["kg", "g"], "layout": "hw"},
        {"count": 3, "raw": x, "mask": x > 9, **space},
        {"x": x, "mask": x > 9, **space},
    ):
        os.remove("a.h5")
        tu.run("tfield -o a.h5", record)
        assert_fields(read(), record)
    with h5py.File("a.h5") as file:
        assert [axis.label for axis in file["x"].dims] == list("czyx") and len(file) == 2
        assert (file["x"].attrs["layout"], file["x"].attrs["unit"]) == ("cdhw", "nm")
        tu.assert_close(file["x"].attrs["element_size_um"], [2, 0.5, 0.25], 1e-15)


def writing():
    record = {f"of/{code}": numbers((3, 4), code) for code in CODES}
    record.update({"né": ["é", ""], "one": 2.5, "none": np.zeros((0, 2)), "a/b/c": "word"})
    record.update(big=numbers((37, 301, 203), "u2"), waves=numbers((150_001,), "c16"))
    tu.save("r.npys", record)
    shell("tfield r.npys -j1 -o a.h5 && sleep 1 && cat r.npys | tfield -j3 -o b.hdf5")
    piped = shell("tfield r.npys --format h5.gz | gzip -d")
    assert pathlib.Path("a.h5").read_bytes() == pathlib.Path("b.hdf5").read_bytes() == piped
    with h5py.File("a.h5") as file:
        assert_fields({name: file[name][...] for name in record}, record)
        assert file["big"].compression == "gzip" and file["big"].chunks < file["big"].shape
    got = read()
    assert_fields(got, record)
    assert list(got) == list(record)
    tu.run("tcast bf16 -o c.h5", np.float32([1.5, 3e38]))
    with h5py.File("c.h5") as file:
        tu.assert_same(tu.bf16_to_f32(read("c.h5:x")), file["x"][...])
    for names in ("a", "a/b"), ("/a",), ("a//b",), ("a/./b",):
        tu.fails(1, "HDF5.*tfield --rename", "tfield -o bad.h5", dict.fromkeys(names, 1))


def assert_kept(script, loss):
    before = pathlib.Path("a.h5").read_bytes()
    done = process.run([*process.BASH, script])
    assert done.returncode == 2 and f"would lose {loss};".encode() in done.stderr, done
    assert pathlib.Path("a.h5").read_bytes() == before


def in_place():
    x = numbers((2, 3, 4), "i8")
    save(**{"scan/raw": x, "labels": x})
    assert_kept("tcast f32 a.h5:scan/raw -o a.h5", "the dataset /labels")
    assert_kept("tcast f32 a.h5:scan/raw | tfield -o a.h5", "the dataset /labels")
    assert_kept("tfield a.h5:scan | tfield -o a.h5", "the dataset /labels")
    shell("tmath 'labels = labels + 1' a.h5 -o a.h5 && tfield a.h5 | tfield -o a.h5")
    assert_fields(read(), {"scan/raw": x, "labels": x + 1})
    for loss, change in (
        ("the attribute who of /", lambda file: file.attrs.create("who", "me")),
        ("the attribute unit of /raw", lambda file: file["raw"].attrs.create("unit", "V")),
        ("the link /soft", lambda file: file.update(soft=h5py.SoftLink("/raw"))),
        ("/empty", lambda file: file.create_group("empty")),
        ("the type of /table", lambda file: file.create_dataset("table", (1,), "i4,f4")),
    ):
        save(raw=x)
        with h5py.File("a.h5", "a") as file:
            change(file)
        assert_kept("tfield a.h5 -o a.h5", loss)
        assert_kept("tfield a.h5 | tfield -o a.h5", loss)
    tu.save("x.npy", x)
    shell("tfield x.npy -o a.h5 && tmath 'x + 1' a.h5:x -o a.h5")
    assert_fields(read(), {"x": x + 1})
    save(attributes={"element_size_um": [3, 2, 1]}, raw=x)
    shell("tcast f32 a.h5 -o a.h5 && tcast f64 a.h5 -o a.h5")
    tu.assert_same(read()["spacing"], [3.0, 2, 1])


def damage():
    x = numbers((4, 300), "i2")
    for options in {"compression": "gzip"}, {"fletcher32": True}:
        with h5py.File("a.h5", "w") as file:
            file.create_dataset("x", data=x, chunks=(1, 300), **options)
            chunk = file["x"].id.get_chunk_info(2)
        whole = bytearray(pathlib.Path("a.h5").read_bytes())
        whole[chunk.byte_offset + 20] ^= 4
        pathlib.Path("a.h5").write_bytes(whole)
        tu.fails(1, r"x: the chunk at \(2, 0\): .*(damaged|checksum|unpack)", "tfield a.h5")
        tu.assert_same(tu.one("tmath x[:2] a.h5:x"), x[:2])
    for length in 8, 60, 900, len(whole) - 1:
        pathlib.Path("a.h5").write_bytes(whole[:length])
        tu.fails(1, "cut short|damaged", "tfield a.h5")
    pathlib.Path("a.h5").write_bytes(whole * 2)
    tu.fails(1, "joined", "tfield a.h5")
    save(x=x)
    lengths = struct.pack("<q", 300), struct.pack("<q", 301)
    pathlib.Path("a.h5").write_bytes(pathlib.Path("a.h5").read_bytes().replace(*lengths))
    tu.fails(1, "damaged", "tfield a.h5")
    save(x=["one", "two"])
    whole = pathlib.Path("a.h5").read_bytes()
    for at in range(whole.index(b"GCOL"), whole.index(b"GCOL") + 80):
        pathlib.Path(f"{at}.bad").write_bytes(whole[:at] + bytes([whole[at] ^ 32]) + whole[at + 1:])
    done = process.run([*process.BASH, "tfield --skip-bad *.bad"])
    assert done.returncode == 3 and b"its strings are damaged" in done.stderr
    save(x=np.zeros(3, [("a", "i4"), ("b", "u1", (2,))]))
    whole = pathlib.Path("a.h5").read_bytes()
    member = b"\x10\0\0\0\1\0\0\0"  # An unsigned integer of one byte.
    assert member in whole
    for size in b"\0\0\0\0", b"\0\0\0\x7f":
        pathlib.Path("a.h5").write_bytes(whole.replace(member, member[:4] + size))
        tu.fails(1, "damaged|integers of", "tfield a.h5")
    for message, shape, chunks in (
        ("too large for a file", (1 << 20, 1 << 20), None),
        ("claims 1073741824 chunks", (1 << 30,), (1,)),
        ("limit is 1024 MiB", (1 << 31,), (1 << 31,)),
    ):
        with h5py.File("a.h5", "w") as file:
            file.create_dataset("x", shape, "u1", chunks=chunks)
        tu.fails(1, message, "tinfo a.h5")
    with h5py.File("a.h5", "w") as file:
        file.create_group("/".join("a" * 70))
    tu.fails(1, "nested too deeply", "tinfo a.h5")


def full_disk():
    pathlib.Path("a.h5").write_bytes(b"old")
    for size in 3, 30_000, 600_000:
        tu.save("x.npy", numbers((size,)))
        for limit in 20, len(shell("tfield x.npy --format h5")) - 1:
            done = process.run("tfield x.npy -o a.h5".split(), file_limit=limit)
            assert done.returncode == 1 and done.stderr.endswith(b"File too large\n"), done
    assert sorted(os.listdir()) == ["a.h5", "x.npy"] and pathlib.Path("a.h5").read_bytes() == b"old"


def streaming():
    with h5py.File("a.h5", "w") as file:
        plane = np.zeros((1024, 1024), "f4")
        for name, chunks in ("whole", None), ("chunked", (1, 256, 256)):
            volume = file.create_dataset(name, (40, 1024, 1024), ">f4", chunks=chunks)
            for z in range(40) if chunks else [39]:
                volume[z] = plane + z
    for words in "a.h5:chunked -o b.h5", "a.h5:whole --format h5 >b.h5":
        assert peak_memory(f"tfield -j2 {words}") < 128 << 20, words
        with h5py.File("b.h5") as file:
            assert file["x"][39, -1, -1] == 39 and file["x"][0, 0, 0] == 0
    assert peak_memory("cat a.h5 | tfield --get chunked -j2 >/dev/null") < 128 << 20
    os.remove("a.h5")


def several_spaces():
    x = numbers((2, 3, 4))
    for name in "fine", "x":
        save(attributes={"element_size_um": [1, 1, 1]}, **{name: x, "rough": x})
        assert read()["layout"] == b"dhw"
        with h5py.File("a.h5", "a") as file:
            file["rough"].attrs["element_size_um"] = [5, 5, 5]
        assert_fields(read(), {name: x, "rough": x})
        tu.assert_same(read("a.h5:rough")["spacing"], [5.0, 5, 5])
        assert tu.call("tfield a.h5 -o a.h5").returncode == 2
    space = {"layout": "dhw", "spacing": [3.0, 2, 1], "unit": "um"}
    for other in "std", "std", "max":
        tu.run("tfield -o b.h5", {"mean": x, other: x + 1, **space})
        assert_fields(read(f"b.h5:{other}"), {"x": x + 1, **space})
    tu.fails(2, "only for reading.*tfield --add", "tfield -o b.h5:new", x)
    tu.run("tfield --add new=- b.h5 -o b.h5", x)
    assert_fields(read("b.h5"), {"mean": x, "max": x + 1, "new": x, **space})


def small_crop():
    x = numbers((4, 6, 8))
    with h5py.File("a.h5", "w") as file:
        dataset = file.create_dataset("scan/raw", data=x, chunks=(2, 6, 8), compression="gzip")
        dataset.id.write_direct_chunk((2, 0, 0), b"damaged")
    assert_fields(tu.one("tmath 'x[:2]' a.h5"), {"scan/raw": x[:2]})
    tu.fails(1, "the chunk at", "tmath 'x[:3]' a.h5")
    os.mkdir("scans")
    save("scans/one.h5", raw=x)
    assert_fields(tu.one("tread scans"), {"key": "one", "raw": x})
