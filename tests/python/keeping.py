"""What a file holds is kept or refused, and never dropped: against NumPy, tifffile and Pillow."""

import gzip
import io
import itertools
import json
import os
import struct
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import tifffile

import tu
from file_bytes import encoded, safetensors_file, saved, tiff_file
from format_io import feed, noise, opened, photo, read, read_all, refuses_file


def shell(line):
    done = subprocess.run(["bash", "-o", "pipefail", "-c", line], capture_output=True)
    assert done.returncode == 0, (line, done.stderr)
    return done


def empty_files():
    np.save("a.npy", [1, 2])
    for name in "b.png", "b.npy", "b.npz", "b.csv", "b.json", "b.wav", "b", "b.npy.gz":
        Path(name).write_bytes(gzip.compress(b"") if name.endswith(".gz") else b"")
        stacking = ["tcast", "f32", "a.npy", name, "a.npy", "--stack", "-o", "out.npy"]
        tu.fails(1, f"{name}: the file is empty", stacking)
        assert not os.path.exists("out.npy")
    tu.fails(2, "b.png: the file is empty", "tcmp b.png b.npy")
    tu.fails(1, "b.npz: the file is empty", "tfield --add b.npz")
    assert len(tu.decode(tu.fails(3, "b.png.*empty", "tfield --skip-bad b.png a.npy").stdout)) == 1
    for name in "none.npys", "none.jsonl", "none.npys.gz":
        assert tu.run(["tfield", "-o", name]) == []
        assert len(tu.run(["tfield", name, "/dev/null", "-", "a.npy"])) == 1


def tiffs_of_all_layouts():
    x = noise("u2", (5, 19, 21))
    yield tiff_file(x), x
    yield tiff_file(x, bigtiff=True, byteorder=">", tile=(16, 16), compression="zlib"), x
    yield tiff_file(x, imagej=True, truncate=True), {"x": x, "layout": "chw"}
    yield encoded(photo(), "tiff", compression="tiff_lzw"), np.array(photo())
    out = io.BytesIO()
    with tifffile.TiffWriter(out) as writer:
        writer.write(x[0], subifds=1)
        writer.write(x[0, ::2, ::2], subfiletype=1)
    yield out.getvalue(), x[0]


def joined_tiffs():
    files = list(tiffs_of_all_layouts())
    for (first, a), (second, b) in itertools.product(files, repeat=2):
        tu.assert_records(read_all(first + second + first), [a, b, a])
    notes = b"a microscope's own " * 100 + b"II*\0\x08\0\0\0 MM\0*"
    for data, x in files:
        tu.assert_records(read_all(data + notes + data), [x, x])
        tu.assert_records(read_all(data + notes), [x])
        refuses_file(data + data[:20], "record 1: .*TIFF")
    # A TIFF among the pixels or in a tag is no second file.
    inner = files[0][0]
    pixels = np.resize(np.frombuffer(inner, "u1"), (3, 2, len(inner)))
    for options in {}, {"imagej": True, "truncate": True}:
        data = tiff_file(pixels, photometric="minisblack", **options)
        tu.assert_same(read(data)["x"] if options else read(data), pixels)
    tagged = encoded(photo(), "tiff", compression="tiff_lzw", icc_profile=inner)
    tu.assert_same(read(tagged), np.array(photo()))
    os.mkdir("pictures")
    Path("pictures/a.tif").write_bytes(tagged * 2)
    tu.fails(1, "another TIFF follows", "tread pictures")


def joined_formats():
    files = [encoded(photo(), kind) for kind in ("png", "tiff", "bmp", "webp")]
    for first, second in itertools.permutations(files, 2):
        refuses_file(first + second, "another file follows")
    for first in *files, saved(np.savez, x=[1]):
        refuses_file(first + tu.encode([[1]]), "another file follows")


def animated_png():
    data = encoded(photo(), save_all=True, append_images=[photo().rotate(180)])
    assert opened(data).n_frames == 2
    refuses_file(data, "animated PNG")


def table(shape):
    rows = np.zeros(shape, [("x", "f4"), ("y", "i8"), ("name", "S3"), ("box", "u2", (2, 2))])
    for name in "x", "y", "box":
        rows[name] = np.arange(rows[name].size).reshape(rows[name].shape) + 7
    rows["name"] = b"cat"
    return rows


def fields_in_place():
    lines = (
        "tmath 'x / 2' t.npy -o t.npy",
        "tmath 'x / 2' t.npy -o '{key}.npy'",
        "tmath 'x / 2' -o t.npy <t.npy",
        "tfield t.npy | tmath 'x / 2' -o t.npy",
    )
    for line, shape in itertools.product(lines, [(3,), (2, 3), (0,), ()]):
        want = table(shape)
        np.save("t.npy", want)
        shell(line)
        want["x"] /= 2
        got = np.load("t.npy")
        assert (got.shape, got.dtype.names) == (shape, want.dtype.names), line
        for name in want.dtype.names:
            tu.assert_same(got[name], want[name], line)
    np.save("t.npy", table((2, 3)))
    shell("tmath 'sum(x, axis=1)' t.npy -o t.npy")
    assert np.load("t.npy")["x"].tolist() == [24, 33]
    tu.assert_same(np.load("t.npy")["box"], table((2, 3))["box"])
    shell("tfield --get x t.npy -o t.npy")
    assert np.load("t.npy").tolist() == [24, 33]


def fields_in_place_refused():
    np.save("t.npy", table(3))
    np.savez("t.npz", x=[1], y=[2])
    cases = ("t.npy", "--stack"), ("t.npy", "--format=csv"), ("t.npz", "--format=npy")
    for name, option in cases:
        before = Path(name).read_bytes()
        tu.fails(2, "would lose all its fields", ["tcast", "f64", name, option, "-o", name])
        assert Path(name).read_bytes() == before
    tu.run("tcast f64 -o t.npy", {"image": [1], "label": 2})
    assert np.load("t.npy").tolist() == [1.0]


def save_model(name, field, metadata):
    entry = {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]}
    Path(name).write_bytes(safetensors_file({field: entry, "__metadata__": metadata}, bytes(8)))


def metadata_after(line):
    shell(line + " -o out.safetensors")
    data = Path("out.safetensors").read_bytes()
    return json.loads(data[8:][: struct.unpack_from("<Q", data)[0]])["__metadata__"]


def metadata():
    own = {"format": "flax", 'a "b"': "é\n\0"}
    save_model("in.safetensors", "w", own)
    for line in (
        "tcast bf16 --floats in.safetensors",
        "tfield --rename w=v in.safetensors",
        "tmath 'w + 1' in.safetensors --stack",
        "tcast f16 in.safetensors | tfield --rename w=v | tfield",
        "tpipe 'tcast f16 | tfield --rename w=v' in.safetensors",
        "tbatch --split in.safetensors | tbatch --size 2",
        "tmath -n 'w = ones(2)' | toptim sgd -p in.safetensors",
        "tmath -n 'w = ones(2)' | toptim adam -p in.safetensors -o m.npz; tfield --keep w m.npz",
        "tfield in.safetensors -o m.npz; tfield m.npz",
    ):
        assert metadata_after(line) == own, line
    assert list(np.load("m.npz")) == ["w"]
    assert json.loads(zipfile.ZipFile("m.npz").comment.partition(b": ")[2]) == own
    save_model("more.safetensors", "v", {"format": "tf", "c": "d"})
    joined = metadata_after("tfield --add more.safetensors in.safetensors")
    assert joined == {**own, "format": "tf", "c": "d"}
    assert metadata_after("tmath -n 'w = 1'") == {"format": "pt"}
    assert b"metadata" in shell("tfield in.safetensors -o m.json").stderr
    save_model("long.safetensors", "w", {"tags": "a" * 70000})
    assert b"metadata" in shell("tfield long.safetensors -o m.npz").stderr
    assert feed(Path("m.npz").read_bytes()).returncode == 0


def header_in_place():
    for heading in "a,b\n", "# a b\n", "\nTitle\n\nx,y\n":
        Path("t.csv").write_text(heading + "1,2\n3,4\n")
        tu.fails(2, "would lose its header", "tmath 'x * 2' t.csv -o t.csv")
        assert Path("t.csv").read_text().startswith(heading)
    Path("t.csv").write_text("\n1,2\n3,4\n")
    tu.run("tmath 'x * 2' t.csv -o t.csv")
    assert Path("t.csv").read_text() == "2,4\n6,8\n"


def metamorph_stack():
    """One directory, all planes end to end, and a tag with six numbers for each."""
    x = noise("<u2", (3, 4, 5))
    planes_at, directory = 8 + x.nbytes, 8 + x.nbytes + 3 * 24 + 8
    tags = {256: 5, 257: 4, 258: 16, 259: 1, 262: 1, 273: 8, 277: 1, 278: 4, 279: x[0].nbytes}
    entries = [struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items()]
    entries.append(struct.pack("<HHII", 33628, 5, 1, directory - 8))
    entries.append(struct.pack("<HHII", 33629, 5, 3, planes_at))
    data = b"II*\0" + struct.pack("<I", directory) + x.tobytes()
    data += struct.pack("<6I", 1, 1, 2450000, 0, 2450000, 0) * 3 + struct.pack("<2I", 1, 1)
    data += struct.pack("<H", len(entries)) + b"".join(entries) + bytes(4)
    tu.assert_same(tifffile.imread(io.BytesIO(data)), x)
    tu.assert_same(read(data), x)
