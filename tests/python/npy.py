"""Reading and writing .npy files and streams, against NumPy."""

import gzip
import io
import os
import struct

import numpy as np

import process
import tu

COPY = ["tfield"]  # With no options it passes records on as they are.
TYPES = "b1 u1 u2 u4 u8 i1 i2 i4 i8 f2 f4 f8 c8 c16".split()


def saved(array, version=None):
    out = io.BytesIO()
    np.lib.format.write_array(out, array, version, allow_pickle=True)
    return out.getvalue()


def framed(header, data=b""):
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header.encode("latin1") + data


def header_of(descr, shape):
    return f"{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}"


def read(data, command=COPY):
    """The records that the tools make of these bytes, from a pipe and from a file alike."""
    with open("in", "wb") as out:
        out.write(data)
    piped, named = process.run(command, data), process.run([*command, "in"])
    assert (piped.returncode, named.returncode) == (0, 0), (piped.stderr, named.stderr)
    assert piped.stdout == named.stdout
    return tu.decode(piped.stdout)


def random_array(code, shape):
    rng = np.random.default_rng(len(shape))
    values = rng.integers(0, 2 if "b" in code else 100, shape)
    return np.asarray(values * (1 - 2j) if "c" in code else values).astype(code)


def little_endian(array):
    return array.astype(array.dtype.newbyteorder("<"))


def plain_arrays():
    shapes = [(), (0,), (5,), (3, 0, 2), (2, 3, 4), (1,) * 15 + (2,)]
    arrays = [random_array(order + t, s) for t in TYPES for order in "<>" for s in shapes]
    arrays += [np.asfortranarray(a) for a in arrays if a.ndim > 1]
    for version in (1, 0), (2, 0), (3, 0):
        records = read(b"".join(saved(a, version) for a in arrays))
        assert len(records) == len(arrays)
        for got, array in zip(records, arrays):
            tu.assert_same(got, little_endian(array), array.dtype)
            assert got.flags.c_contiguous


def written_as_numpy_does():
    for code in TYPES + ["S3"]:
        array = random_array(code, (2, 3))
        tu.run([*COPY, "-o", "out.npy"], array)
        with open("out.npy", "rb") as written:
            assert written.read() == saved(array), code


def structured_arrays():
    fields = [("a", "u1"), ("b", ">f8", (2, 3)), ("c", "<c8"), ("none", "<i4", (0, 4))]
    for align in False, True:
        for shape in (), (3,), (2, 3), (0,):
            array = np.zeros(shape, np.dtype(fields, align=align))
            for name in array.dtype.names:
                array[name] = random_array(array[name].dtype.str, array[name].shape)
            for stored in array, np.array(array, order="F"):
                (got,) = read(saved(stored))
                assert list(got) == list(array.dtype.names)
                for name, value in got.items():
                    tu.assert_same(value, little_endian(array[name]), name)


def odd_structures():
    gaps = np.dtype({"names": ["p", "q"], "formats": ["u1", "<f4"], "offsets": [3, 9]})
    nested = np.dtype([("in", [("a", "<i2"), ("b", gaps)]), (("a title", "z"), "<f2")])
    (got,) = read(saved(np.array(((1, (2, 3)), 4), nested)))
    assert got == {"in/a": 1, "in/b/p": 2, "in/b/q": 3, "z": 4}, got
    names = ["é", "雪", "it's", 'a"b', "back\\slash", "two\nlines", "a b"]
    for some in names, names[:1]:
        (got,) = read(tu.encode([{name: np.int8(i) for i, name in enumerate(some)}]))
        assert got == {name: i for i, name in enumerate(some)}, got
    many = {f"layer{i}/weight": np.int16(i) for i in range(4000)}
    assert read(tu.encode([many, {}])) == [many, {}]


def fields_are_aligned():
    record = {"a": np.uint8(1), "b": np.float64([1, 2, 3]), "t": "odd", "c": np.complex128(1j)}
    data = tu.call(COPY, record, record).stdout
    array = np.load(io.BytesIO(data))
    assert array.shape == () and len(data) % 32 == 0
    assert all(array.dtype.fields[name][1] % 16 == 0 for name in record)


def text():
    words = np.array([["", "a"], ["naïve", "雪だるま😀"]])
    for stored in words, words.astype(">U7"), words.T, np.char.encode(words, "utf-8"):
        (got,) = read(saved(stored))
        wanted = stored if stored.dtype.kind == "S" else np.char.encode(stored, "utf-8")
        assert got.dtype.kind == "S" and got.tolist() == wanted.tolist()
    (got,) = read(framed(header_of("[('e', '|S0'), ('n', '|u1')]", "()"), b"\x07"))
    assert got == {"e": b"", "n": 7}


def bfloat16():
    data = framed(header_of("'<V2'", "(2,)"), b"\x80\x3f\x20\xc0")
    tu.assert_same(read(data, ["tcast", "f32"])[0], np.float32([1, -2.5]))
    assert b"'descr': '<V2'" in process.run(COPY, data).stdout


def old_headers():
    for header in (
        "{'descr': '<i2', 'fortran_order': False, 'shape': (1L, 2L), }\n",
        '{u"shape":(1,2,),u"fortran_order":False,u"descr":u"<i2"}',
    ):
        tu.assert_same(read(framed(header, b"\x01\x00\x02\x00"))[0], np.int16([[1, 2]]))


def through_gzip():
    first, second = saved(np.arange(3)), saved(np.arange(50000))
    joined = gzip.compress(first + second[:9]) + gzip.compress(second[9:]) + bytes(5)
    assert [len(record) for record in read(joined)] == [3, 50000]
    assert process.run([*COPY, "-o", "out.npys.gz"], joined).returncode == 0
    with gzip.open("out.npys.gz") as packed:
        assert packed.read() == first + second


def refusals():
    damaged = bytearray(gzip.compress(saved(np.arange(3))))
    damaged[-6] ^= 1
    for data, cause in [
        (saved(np.array([{}], object)), "pickled"),
        (saved(np.zeros((), [("a", "O")])), "pickled"),
        (framed(header_of("'<f16'", "()"), bytes(16)), "long double"),
        (framed(header_of("'<c32'", "()"), bytes(32)), "long double"),
        (saved(np.zeros(1, "M8[s]")), "dates"),
        (saved(np.zeros(1, "V3")), "V3"),
        (saved(np.zeros((1,) * 17)), "16 axes"),
        (saved(np.array(["\ud800"])), "D800"),
        (saved(np.zeros((), [("s", [("a", "u1")], (2,))])), "array of structures"),
        (saved(np.zeros(1)) + b"junk after it", "follows"),
        (b"\x93NUMPY\x04\x00" + bytes(20), "version 4"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff", "limit"),
        (framed(header_of("'<f4'", "(-1,)")), "shape"),
        (framed(header_of("'<f4'", f"({2**62}, {2**62})")), "shape"),
        (framed(header_of("'<f4'", f"({2**70},)")), "shape"),
        (framed(header_of("'<f4'", f"({2**40},)")), "cut short"),
        (framed(header_of("'|S0'", f"({2**40},)")), "limit"),
        (framed(header_of("[('a', '|u1'), ('a', '|u1')]", "()"), b"12"), "two fields"),
        (framed(header_of("[('a', " * 40, "()")), "nested"),
        (framed("{'descr': '<f4', 'shape': ()}", bytes(4)), "fortran_order"),
        (bytes(damaged), "gzip"),
    ]:
        with open("bad.npy", "wb") as out:
            out.write(data)
        tu.fails(1, f"bad.npy.*{cause}", [*COPY, "bad.npy"])


def cut_at_every_length():
    first = tu.encode([{"key": "k", "x": np.arange(3.0)}])
    stream = first + saved(np.arange(4, dtype="u1"))
    for data, whole in (stream, {len(first)}), (gzip.compress(stream), set()):
        paths = [f"cut{length:03}" for length in range(2, len(data)) if length not in whole]
        for path in paths:
            with open(path, "wb") as out:
                out.write(data[: int(path[3:])])
        done = process.run([*COPY, "--skip-bad", *paths])
        lines = done.stderr.decode().splitlines()
        assert done.returncode == 3 and len(lines) == len(paths), done.stderr
        assert all(path in line and "cut short" in line for path, line in zip(paths, lines))
        survivors = tu.decode(done.stdout)
        assert survivors, "the records before a cut are lost"
        for record in survivors:
            assert (record["x"] if isinstance(record, dict) else record[:3]).tolist() == [0, 1, 2]


def damaged_headers():
    """Whatever becomes of a header's byte, the file is read or refused, and nothing else."""
    data = tu.encode([{"key": "k", "x": np.ones((2, 3), ">f4")}])
    paths = []
    for at in range(6, data.index(b"}") + 1):
        for byte in b"\x00\xff'\\(),9[-U":
            paths.append(f"{at}-{byte}")
            with open(paths[-1], "wb") as out:
                out.write(data[:at] + bytes([byte]) + data[at:][1:])
    done = process.run([*COPY, "--skip-bad", *paths])
    assert done.returncode == 3, done.stderr[-500:]
    assert done.stdout and process.run(COPY, done.stdout).stdout == done.stdout


def first_version_records():
    return [
        np.arange(6, dtype="f4").reshape(2, 3),
        {code: np.arange(3).astype(code) for code in TYPES},
        {"key": "folder/naïve", "boxes": np.zeros((0, 4), "f4"), "classes": ["cat", "dog"]},
        {"größe": np.int64(7)},
        {},
    ]


def first_version_opens():
    folder = f"{os.environ['SOURCE']}/tests/fixtures/v1"
    wanted = tu.decode(tu.encode(first_version_records()))
    for name in "stream.npys", "stream.npys.gz":
        np.testing.assert_equal(tu.run([*COPY, f"{folder}/{name}"]), wanted)
    tu.assert_same(tu.one(["tcast", "f32", f"{folder}/bf16.npy"]), wanted[0])
