import os
import signal
import time
from pathlib import Path

import numpy as np
import process
import tu
import zarr

from stores.common import SPACE, TYPES, files, hidden, load, open_3, read, values, volume
from stores.reading import make_image


def assert_reads_back(path, record):
    tu.assert_records([read(path)], tu.decode(tu.encode([record])))


def arrays_and_groups():
    shapes = [(), (0, 3), (9,), (5, 6, 7), (2, 1, 3, 4, 5, 2)]
    for i, code in enumerate(TYPES):
        x = volume(shapes[i % len(shapes)], code, i)
        tu.run("tbatch -o new.zarr/ --chunks 4", x)
        tu.run("tbatch -o old.zarr --chunks 4 --format zarr2", x)
        for got in open_3("new.zarr"), zarr.open("old.zarr")[...], read("new.zarr"):
            tu.assert_same(np.asarray(got), x, code)
    tu.run("tbatch -o zeros.zarr", np.zeros(9))
    assert list(files("zeros.zarr")) == ["zarr.json"]

    described = {"x": volume(), **SPACE, "affine": np.diag([-0.25, 0.5, 2, 1])}
    for path in "new.zarr", "old.zarr":
        tu.run(["tbatch", "-o", path], described)
        assert_reads_back(path, described)
    assert load("new.zarr/zarr.json")["dimension_names"] == ["z", "y", "x"]
    attributes = zarr.open("old.zarr").attrs
    assert attributes["_ARRAY_DIMENSIONS"] == ["z", "y", "x"]
    assert all(attributes[name] == value for name, value in SPACE.items())

    several = {"key": "cat", "x": volume(), "deep/er/y": np.arange(3.0), **SPACE}
    for form in "zarr2", "zarr3":
        tu.run(f"tbatch -o {form} --format {form}", several)
        assert_reads_back(form, several)
    tu.assert_same(zarr.open("zarr2")["deep/er/y"][...], np.arange(3.0))
    assert zarr.open("zarr2")["key"][...] == b"cat"
    tu.run("tbatch -o zarr2/more", volume())
    tu.assert_same(zarr.open("zarr2")["more"][...], volume())
    tu.fails(1, "cannot name", "tbatch -o bad.zarr", {"a": 1, "../b": 2})
    tu.fails(1, "both a and a/b", "tbatch -o bad.zarr", {"a": 1, "a/b": 2})
    tu.fails(1, "no bf16", "tcast bf16 -o bad.zarr", volume())
    tu.fails(2, "needs -o", "tbatch --format zarr", volume())
    assert not os.path.exists("bad.zarr") and not hidden()


def images():
    x = volume((4, 5, 3, 2))
    record = {"x": x, "layout": "hwct", "spacing": [0.5, 0.25, np.nan, 3], "unit": "nm"}
    tu.run("tbatch -o a.ome.zarr", record)
    tu.run("tbatch -o b.ome.zarr --format zarr2", record)
    turned = x.transpose(3, 2, 0, 1)
    new = load("a.ome.zarr/zarr.json")["attributes"]["ome"]
    old = zarr.open("b.ome.zarr").attrs["multiscales"][0]
    assert (new["version"], old["version"]) == ("0.5", "0.4")
    assert load("a.ome.zarr/0/zarr.json")["dimension_names"] == list("tcyx")
    for image in new["multiscales"][0], old:
        assert [tuple(axis.values()) for axis in image["axes"]] == [
            ("t", "time", "second"), ("c", "channel"),
            ("y", "space", "nanometer"), ("x", "space", "nanometer"),
        ]
        scale = {"type": "scale", "scale": [3, 1, 0.5, 0.25]}
        assert image["datasets"] == [{"path": "0", "coordinateTransformations": [scale]}]
    tu.assert_same(open_3("a.ome.zarr/0"), turned)
    tu.assert_same(zarr.open("b.ome.zarr")["0"][...], turned)
    want = {**record, "x": turned, "layout": "tchw", "spacing": [3, np.nan, 0.5, 0.25]}
    assert_reads_back("a.ome.zarr", want)
    tu.fails(1, "set the field layout", "tbatch -o c.ome.zarr", volume())
    tu.fails(1, "cannot hold the layout nchw", "tbatch -o c.ome.zarr", {"x": x, "layout": "nchw"})


def replacing():
    zarr.array(volume(), store="a.zarr", chunks=2).attrs["note"] = "kept"
    os.chmod("a.zarr", 0o700)
    os.symlink("a.zarr", "link.zarr")
    tu.run("tmath x[::-1,1:] a.zarr -o link.zarr")
    tu.assert_same(zarr.open("a.zarr")[...], volume()[::-1, 1:])
    assert zarr.open("a.zarr").attrs["note"] == "kept" and len(files("a.zarr")) == 3
    assert os.stat("a.zarr").st_mode & 0o777 == 0o700 and os.path.islink("link.zarr")

    x = volume((2, 3, 4, 6, 8))
    image = zarr.open_group("image.zarr")
    make_image(image, x)
    group = zarr.open_group("group.zarr")
    group["x"], group["labels/cells"] = volume(), volume()
    zarr.consolidate_metadata("group.zarr")
    os.mkdir("papers.zarr")
    for path in "papers.zarr/thesis", "a.zarr/thesis", "file.zarr":
        Path(path).write_text("mine")
    before = files(".")
    for pattern, command in [
        ("lose its array low/s1", "tmath x+1 image.zarr -o image.zarr"),
        ("a level of an OME image", "tmath x+1 image.zarr -o image.zarr/s0"),
        ("lose its array labels/cells", "tmath x+1 group.zarr:x -o group.zarr"),
        ("consolidated", "tmath x+1 group.zarr:x -o group.zarr/x"),
        ("lose thesis", "tmath x+1 a.zarr -o a.zarr"),
        ("no Zarr store", "tbatch a.zarr -o papers.zarr"),
        ("no Zarr store", "tbatch a.zarr -o file.zarr"),
    ]:
        tu.fails(2, pattern, command)
    assert files(".") == before and not hidden()

    tu.run("tmath x=x[::-1] group.zarr -o group.zarr")
    tu.assert_same(zarr.open("group.zarr")["x"][...], volume()[::-1])
    tu.assert_same(zarr.open("group.zarr")["labels/cells"][...], volume())
    del image["low"]
    (scales,) = image.attrs["multiscales"]
    del scales["datasets"][1]
    image.attrs.update(multiscales=[scales], omero={"channels": [{"label": c} for c in "abc"]})
    attributes = image.attrs.asdict()
    tu.run("tcast f32 image.zarr -o image.zarr")
    assert zarr.open("image.zarr").attrs.asdict() == attributes
    tu.run("tmath x[...,::2] image.zarr -o image.zarr")
    assert zarr.open("image.zarr").attrs["omero"] == attributes["omero"]
    tu.assert_same(values("image.zarr"), x[..., ::2].astype("f4"))
    assert read("image.zarr")["spacing"][-1] == 0.25


def interrupted():
    tu.run("tbatch -o a.zarr", volume())
    before = files("a.zarr")
    stream = tu.encode([np.ones((40, 1 << 20), "u1")])
    for stop in signal.SIGTERM, None, signal.SIGKILL:
        with process.start(["tbatch", "-o", "a.zarr", "--chunks", "1,500000"]) as child:
            child.stdin.write(stream[: 30 << 20])
            deadline = time.monotonic() + process.PATIENCE
            while not list(Path().glob(".tu-*/new/c")):
                assert time.monotonic() < deadline
                time.sleep(0.01)
            child.send_signal(stop) if stop else child.stdin.close()
            assert child.wait() != 0
        assert files("a.zarr") == before and bool(hidden()) == (stop == signal.SIGKILL)
    tu.run("tbatch -o a.zarr", volume(seed=1))
    tu.assert_same(read("a.zarr"), volume(seed=1))
    assert not hidden()


def many_records():
    records = [volume(seed=i) for i in range(3)]
    tu.run("tbatch -o out/{n}.zarr", *records)
    tu.run("tmath x[::-1] out/0.zarr/ out/1.zarr out/2.zarr -o out/{key}.zarr")
    for i, x in enumerate(records):
        tu.assert_same(open_3(f"out/{i}.zarr"), x[::-1])
    before = files("out")
    tu.fails(1, "nope", "tmath x*2 out/0.zarr nope -o out/{key}.zarr")
    assert files("out") == before
    for _ in range(2):
        tu.run("tbatch --stack -o all.zarr", *records)
        tu.assert_same(open_3("all.zarr"), np.stack(records))
    tu.fails(2, "holds one record", "tbatch -o two.zarr", *records)
    assert not os.path.exists("two.zarr") and not hidden()


def memory():
    tu.save_hollow("x.npy", (160, 1024, 1024), "u2")
    script = """tmath 'x + 1' x.npy -o a.zarr; tcast u8 a.zarr | tbatch -o b.zarr --at 1 \
        --whole 161,1024,1024; tmath 'sum(x, 0)' b.zarr -o sum.npy"""
    assert process.peak_memory(script) < 200 << 20
    assert (np.load("sum.npy") == 160).all()
    tu.save("x.npy", volume((12, 500, 500), "f4"))
    process.shell("tbatch -j 1 x.npy -o one.zarr; cat x.npy | tbatch -j 5 -o five.zarr")
    assert files("one.zarr") == files("five.zarr") and len(files("one.zarr")) > 5


def shared_axes():
    x = volume()
    space = {"layout": "dhw", "spacing": np.array([3.0, 2, 1]), "unit": "um"}
    tu.run("tfield -o a.zarr", {"mean": x, "std": x + 1, **space})
    tu.assert_records([read("a.zarr:std")], [{"x": x + 1, **space}])
    tu.run("tmath -f mean,std 'x[::2]' a.zarr -o a.zarr")
    tu.assert_same(read("a.zarr:std")["spacing"], [6.0, 2, 1])
    tu.run("tfield -o a.zarr/other", {"x": x[::2], **space})
    tu.run("tfield a.zarr -o a.zarr")
    assert sorted(read("a.zarr")) == ["mean", "other", "std"]
    for name, step in ("mean", 6), ("std", 6), ("other", 3):
        assert read(f"a.zarr:{name}")["spacing"][0] == step, name
    Path("a.zarr/std/c/0/0/0").write_bytes(b"damaged")
    tu.fails(1, "^tinfo: a.zarr/std: chunk", "tinfo a.zarr/std")
