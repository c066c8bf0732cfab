"""Bare numbers, named columns, FILE:NAME, foreign formats, and what a terminal shows."""

import bz2
import csv
import gzip
import io
import json
import lzma
import pickle
import re
from pathlib import Path

import numpy as np
import scipy.io

import file_bytes
import format_io
import models
import process
import tu

W, V = np.arange(6).reshape(2, 3), np.array([0.5, 1.5])


def piped(command, data):
    return process.run(command.split(), data.encode() if isinstance(data, str) else data)


def refused(command, data, pattern):
    done = piped(command, data)
    assert done.returncode == 1 and re.search(pattern, done.stderr.decode()), (data, done.stderr)


def raw_blocks():
    for name, code in ("u8", "u1"), ("i16le", "<i2"), ("f32be", ">f4"), ("c128be", ">c16"):
        x = (np.arange(60).reshape(5, 3, 4) * (1 + 2j if "c" in code else 1)).astype(code)
        want = list(x.astype(code[1:] if code[0] in "<>" else code))
        Path("a.bin").write_bytes(b"abc" + x.tobytes())
        command = f"tread --raw {name}:3,4 --offset 3"
        tu.assert_records(tu.run(command + " a.bin a.bin"), want + want)
        tu.assert_records(tu.decode(piped(command, b"abc" + x.tobytes()).stdout), want)
        tu.assert_same(tu.one(f"tread --raw {name}:-1,3,4 --offset 3 a.bin"), want)
        assert format_io.write("raw", *x) == np.array(want).tobytes()
    packed = gzip.compress(b"numbers")
    Path("b.bin").write_bytes(packed)
    assert tu.one("tread --raw u8:-1 b.bin").tobytes() == packed
    assert piped("tread --raw u8:1 --format raw", packed).stdout == packed
    tu.run("tfield -o c.raw.gz", W, W)
    tu.assert_records(tu.run("tread --raw i64:2,3 c.raw.gz"), [W, W])
    format_io.refuses_record("raw", np.array([b"a"]), "not text")


def raw_left_over():
    Path("a.bin").write_bytes(bytes(53))
    pattern = "a.bin: 5 bytes are left over after 2 blocks of 24"
    done = tu.fails(1, pattern, "tread --raw i16:3,4 a.bin")
    assert len(done.stdout) <= 1, "no record comes of a file that does not fit"
    refused("tread --raw i16:3,4 --skip-bad", bytes(53), "5 bytes are left over after 2")
    refused("tread --raw u8:3000,3000", bytes(17_999_999), "8999999 bytes are left over after 1 b")
    refused("tread --raw u8:4", b"", "it is empty")
    tu.fails(1, "leaves nothing of its 53", "tread --raw u8:1 --offset 99 a.bin")


def raw_failed_writer():
    tu.save("a.npy", W)
    for files in ["absent"], ["a.npy", "absent"], ["--no-such"]:
        sent = process.run(["tfield", "--format", "raw", *files]).stdout
        refused("tread --raw i64:2,3", sent, "an earlier stage failed")
    sent = process.run(["tfield", "--format", "csv", "--header", "a.npy", "absent"]).stdout
    refused("tread --from table", sent, "an earlier stage failed")


def raw_streams():
    size = 200 * 1000 * 1000
    script = f"""head -c {size} /dev/zero | tread --raw u16be:100,1000,1000 |
        tcast i16 --format raw | wc -c >count"""
    assert process.peak_memory(script) < 80 << 20
    assert int(Path("count").read_text()) == size


def table(text, options=""):
    done = piped("tread --from table " + options, text)
    assert done.returncode == 0, (text, done.stderr)
    return tu.decode(done.stdout)


def is_table(text, options="", **want):
    tu.assert_records(table(text, options), [want])


def column_types():
    big = 2**53 + 1
    for cells, want in (
        (("1", "-2"), [1, -2]),
        (("1", ""), [1, np.nan]),
        (("NA", "2.5"), [np.nan, 2.5]),
        (("1", str(2**63)), np.array([1, 2**63], "u8")),
        ((str(big), "0"), [big, 0]),
        ((str(big), ""), [str(big), ""]),
        (("1" * 25, "2"), ["1" * 25, "2"]),
        (("007", "12"), ["007", "12"]),
        (("0.5", "01"), [0.5, 1]),
        (("True", "FALSE"), [True, False]),
        (("NA", "DE"), ["NA", "DE"]),
        (("1", "<0.1"), ["1", "<0.1"]),
        (("192.168.100.200", "10.100.100.100"), ["192.168.100.200", "10.100.100.100"]),
        (("", ""), [np.nan, np.nan]),
    ):
        is_table(f"k,v\na,{cells[0]}\nb,{cells[1]}\n", k=["a", "b"], v=want)
    assert np.signbit(table("v\n-0\n0.5\n")[0]["v"]).tolist() == [True, False]
    is_table("a,b\n", a=np.zeros(0), b=np.zeros(0))


def dialects():
    want = {"well": ['say "hi"', "a,b;c\td", "two\nlines", "größe"], "n": [1, 2, 3, 4]}
    want["y"] = [0.25, 1e-9, -3.5, 1234.5]
    for delimiter in ",;\t|":
        for quoting in csv.QUOTE_MINIMAL, csv.QUOTE_ALL:
            text = io.StringIO()
            writer = csv.writer(text, delimiter=delimiter, quoting=quoting)
            writer.writerows([want, *zip(*want.values())])
            for encoding in "utf-8", "utf-8-sig", "utf-16":
                is_table(text.getvalue().encode(encoding), **want)
    is_table("a;b\nx;1,5\ny;1.234,5\n", a=["x", "y"], b=[1.5, 1234.5])
    is_table("b\n1,5\n2\n", "--decimal ,", b=[1.5, 2])
    is_table("t   y\n0   1.5\n10  2\n", t=[0, 10], y=[1.5, 2])
    ours = {"name": ["=1+1", " padded ", "#1", "'", ""], "y": np.arange(5.0)}
    is_table(format_io.feed(tu.encode([ours]), "--format=csv", "--header").stdout, **ours)


def headers():
    for top in "Plate 3\n", "Plate 3,,\n,,\n", "# note, more\n\n", "Exported:,today\n\n":
        is_table(top + "k,n,y\na,1,2\n\n# b,2,3\n#c,4,5\n", k=["a", "#c"], n=[1, 4], y=[2, 5])
    np.savetxt("a.csv", [[1, 2], [3, 4]], delimiter=",", header="t,y")
    is_table(Path("a.csv").read_text(), t=[1.0, 3], y=[2.0, 4])
    is_table(",a,a,a_0,\n0,1,2,3,\n", column_0=[0], a_1=[1], a_2=[2], a_0=[3])
    is_table("well,400\nA1,0.5\n", "--skip-lines 0", **{"well": ["A1"], "400": [0.5]})
    is_table("full name\nAda King\n", **{"full name": ["Ada King"]})


def table_refusals():
    for text, pattern in (
        ("A1,1,0.5\nB2,2,0.7\n", "looks like data.*--skip-lines 0"),
        ("a,b\n1,2\n3\n", "line 3 has 1 cell, but the header on line 1 has 2"),
        ("name\nKing, Ada\nBabbage, Charles\n", "line 2 has 2 cells"),
        ("t,y\ns,mV\n0,1\n1,2\n", "line 2 has 's' above numbers"),
        ("b\n1,5\n2,5\n", "--decimal ,"),
        ('a,b\nx,"1,234"\n', "decimals or thousands"),
        ('a,b\n1,"cut\n', "never closed"),
        (b"a,b\n1,gr\xf6\xdfe\n", "--encoding"),
        ("<html><body>404, not found", "HTML"),
        ("", "no header"),
    ):
        refused("tread --from table", text, pattern)


def members():
    for form in "npz", "safetensors", "npys", "json":
        tu.run(f"tfield -o a.{form}", {"v": V, "w": W})
    models.save("a.onnx", [models.node("Identity", "w")], weights={"v": V, "w": W})
    for path in "a.npz", "a.safetensors", "a.npys", "a.json", "a.onnx":
        tu.assert_same(tu.one(f"tbatch {path}:w"), W)
        tu.fails(1, "no member 'u'; the file has v, w$", f"tbatch {path}:u")
    Path("t.csv").write_text("well,my signal\nA1,0.5\nB2,1.5\n")
    tu.assert_same(tu.one("tbatch 't.csv:my signal'"), V)
    tu.fails(1, "the file has well, my signal", "tbatch t.csv:signal")
    tu.save("s.npys", {"w": W, "k": "a"}, {"w": W + 1, "k": "b"})
    tu.assert_records(tu.run("tbatch s.npys:w"), [W, W + 1])
    tu.assert_same(tu.one("tmath -n 'w + k' -p a.npz:w -p k=a.json:w"), 2 * W)
    tu.assert_records(tu.run("tread a.npz:w"), [{"key": "a", "x": W}])
    tu.run("tfield -o a.zarr", W)
    tu.assert_records(tu.run("tread a.zarr"), [{"key": "a", "x": W}])
    tu.run("tcmp a.npz:w a.onnx:w")
    tu.assert_same(tu.one("tconv -w a.npz:v", np.ones(2)), tu.one("tconv -w .5,1.5", np.ones(2)))
    tu.run("tmath 'x + 1' a.json:w -o '{key}-new.npy'")
    tu.assert_same(np.load("a-new.npy"), W + 1)
    tu.assert_same(tu.one("tfield --add v=a.npz:v", {"k": 1})["v"], V)
    tu.save("a.npz:w", V)
    tu.assert_same(tu.one("tbatch a.npz:w"), V)
    tu.fails(1, "one tensor, and no members", "tbatch a.npz:w:x")


def others_unread():
    np.savez("a.npz", w=W, objects=np.array([{}]), rec=np.array([(1, 2)], "i8,i8"))
    header = {
        "v": {"dtype": "F8_E4M3", "shape": [1], "data_offsets": [0, 1]},
        "w": {"dtype": "I64", "shape": [2, 3], "data_offsets": [1, 49]},
    }
    Path("a.safetensors").write_bytes(file_bytes.safetensors_file(header, b"v" + W.tobytes()))
    Path("a.json").write_text(json.dumps({"images": [{"id": 1}], "w": W.tolist(), "r": [[1], 2]}))
    for path in "a.npz", "a.safetensors", "a.json":
        assert tu.call(f"tbatch {path}").returncode == 1
        tu.assert_same(tu.one(f"tbatch {path}:w"), W)
    tu.assert_same(tu.one("tbatch a.npz:rec/f1"), [2])


def others_kept():
    np.savez("a.npz", v=V, w=W)
    Path("link.npz").symlink_to("a.npz")
    before = Path("a.npz").read_bytes()
    for command in (
        "tmath x a.npz:w -o a.npz",
        "tmath x link.npz:w -o ./a.npz",
        "tmath x a.npz:w -o '{key}.npz'",
        "tread a.npz:w -o '{key}.npz'",
        "tmath -n w -p a.npz:w -o a.npz",
        "tpipe 'tmath k -p k=a.npz:w | tcast f32' -o a.npz",
    ):
        tu.fails(2, "would lose its other members", command, W)
        assert Path("a.npz").read_bytes() == before
    tu.run("tmath 'v = k' -p k=a.npz:w a.npz -o a.npz")
    tu.assert_records([dict(np.load("a.npz"))], [{"v": W, "w": W}])


def foreign():
    scipy.io.savemat("a.mat", {"w": W})
    with scipy.io.netcdf_file("a.nc", "w") as netcdf:
        netcdf.createDimension("n", 2)
    for name, data in (
        ("DICOM", bytes(128) + b"DICM" + bytes(400)),
        ("MRC", np.int32([64, 64, 8, 2]).tobytes().ljust(208, b"\0") + b"MAP DD" + bytes(810)),
        ("FITS", b"SIMPLE  =                    T".ljust(80) + b"BITPIX  =     16".ljust(2800)),
        ("NRRD", b"NRRD0004\ntype: short\nsizes: 2 2\nencoding: text\n\n1 2\n3 4\n"),
        ("HTML", b"\xef\xbb\xbf\n  <!DOCTYPE html>\n<title>\n404\n"),
        ("XML", b'<?xml version="1.0"?><Error><Code>AccessDenied</Code></Error>'),
        ("Git LFS", b"version https://git-lfs.github.com/spec/v1\noid sha256:4d\nsize 12\n"),
        ("MP4", b"\0\0\0\x18ftypisom" + bytes(40)),
        ("PDF", b"%PDF-1.4\n1 0 obj\n"),
        ("Excel", file_bytes.zipped({"[Content_Types].xml": b"<a/>"})),
        ("MATLAB", Path("a.mat").read_bytes()),
        ("NetCDF", Path("a.nc").read_bytes()),
        ("pickle", pickle.dumps(W)),
        ("xz", lzma.compress(b"1,2")),
        ("bzip2", bz2.compress(b"1,2")),
    ):
        for sent in data, gzip.compress(data):
            format_io.refuses_file(sent, name + ".* files are not read; .")
    for header in "PAR1,PAR2", "ID3,BZh", "a" * 208 + "MAP ,b":
        tu.assert_same(format_io.read(header + "\n1,2\n"), [1, 2])


def corners():
    def numbers(text):
        return re.findall(r"\d+|\.\.\.", text)

    for shape in (1000,), (40, 50), (6, 700), (1500, 2000):
        x = np.arange(np.prod(shape), dtype="i4").reshape(shape)
        np.save("x.npy", x)
        for script in "tfield x.npy", "cat x.npy | tfield":
            figures, values = process.on_terminal(["sh", "-c", script]).decode().split("\n", 1)
            assert f"max {x.size - 1} " in figures
            assert numbers(values) == numbers(np.array2string(x, threshold=100)), values
    x = np.arange(9 * 8 * 7).reshape(9, 8, 7)
    np.save("x.npy", x)
    shown = numbers(process.on_terminal(["tfield", "x.npy"]).decode().split("\n", 1)[1])
    first, last = (numbers(np.array2string(plane, threshold=1)) for plane in x[[0, -1]])
    assert shown == first + ["..."] + last
