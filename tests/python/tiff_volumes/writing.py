"""What tifffile, and we, make of what we write."""

import gzip
import os
from pathlib import Path

import numpy as np
import tifffile

import tu
from format_io import NAN, TYPES, noise, read, refuses_record, write

from .spaces import assert_as_tifffile, assert_volume, ome_set, tiff_of, volume

SIZES = {"n": 6, "t": 2, "d": 4, "c": 3, "h": 5, "w": 7}
STEPS = {"t": 0.1, "d": 1.5, "h": 0.25, "w": 0.325}


def sample(dtype, layout):
    x = noise(dtype, [SIZES[letter] for letter in layout])
    return x, layout, [STEPS.get(letter, NAN) for letter in layout], "um"


def assert_kept(kind, dtype, layout, stored, make):
    """The file has the axes `stored`, and is of this make."""
    given = sample(dtype, layout)
    data = write(kind, volume(*given))
    x = given[0] if stored == layout else np.einsum(f"{layout}->{stored}", given[0])
    assert_volume(read(data), x, *sample(dtype, stored)[1:])
    assert_as_tifffile(read(data), data)
    tiff = tiff_of(data)
    assert tiff.series[0].kind.lower() == make, (dtype, layout, tiff.series[0].kind)
    return tiff


def imagej():
    for dtype in "u1", "u2", "i2", "f4":
        tiff = assert_kept("tif", dtype, "tdchw", "tdchw", "imagej")
    told = {"images": 24, "spacing": 1.5, "unit": "um", "finterval": 0.1, "hyperstack": True}
    assert told.items() <= tiff.imagej_metadata.items() and len(tiff.pages) == 24
    tags = tiff.pages[0].tags
    assert (tags["XResolution"].value, tags["YResolution"].value) == ((40, 13), (4, 1))
    for layout, stored in ("cdhw", "dchw"), ("dhwc", "dchw"), ("wh", "hw"), ("nhw", "nhw"):
        assert_kept("tif", "u2", layout, stored, "imagej")
    for layout in "hwc", "nhwc", "dnhwc":
        assert assert_kept("tif", "u1", layout, layout, "imagej").pages[0].samplesperpixel == 3
    x = noise("u1", (2, 5, 7))
    for space in [], [[2, NAN, NAN], "Å°"], [[NAN, 1, 1]], [[NAN, NAN, 3], "mm"]:
        assert_volume(read(write("tif", volume(x, "dhw", *space))), x, "dhw", *space)


def other_kinds():
    for dtype in set(TYPES) - {"u1", "u2", "i2", "f4"}:
        make = "shaped" if dtype in ("u8", "i8", "f2") else "ome"
        assert_kept("tif", dtype, "cdhw", "cdhw", make)
    assert_kept("tif", "f4", "nchw", "nchw", "ome")
    for layout in "ntdchw", "tdw", "w":
        assert_kept("tif", "u2", layout, layout, "shaped")
    assert_kept("tif", "i8", "dhwc", "dhwc", "shaped")
    record = {"x": noise("u1", (5, 7)), "spacing": np.array([0.5, NAN]), "unit": "mm"}
    tu.assert_records([read(write("tif", record))], [record])


def ome():
    for layout in "tdchw", "cdthw", "dhw", "hw", "dhwc", "nhwc", "ndhw", "tndchw":
        tiff = assert_kept("ome.tif", "u2", layout, layout, "ome")
    pixels = tifffile.xml2dict(tiff.ome_metadata)["OME"]["Image"]["Pixels"]
    told = {"PhysicalSizeX": 0.325, "PhysicalSizeZ": 1.5, "TimeIncrement": 0.1}
    assert told.items() <= pixels.items() and pixels["PhysicalSizeZUnit"] == "µm", pixels
    assert_kept("ome.tif", "u1", "hwd", "dhw", "ome")
    record = volume(*sample("u2", "dhw"))
    data = write("ome.tif", record)
    os.mkdir("b.ome.tif.d")
    for name in "a.ome.tif", "a.b.OME.TIFF", "a.ome.tif.gz", "home.tif", "b.ome.tif.d/ome.tif":
        tu.run(["tbatch", "-o", name], record)
        written = (gzip.decompress if name.endswith("gz") else bytes)(Path(name).read_bytes())
        assert written == (data if name.startswith("a.") else write("tif", record)), name
    for x, layout in (noise("u2", (5, 7)), "hw"), (noise("u1", (5, 7, 3)), "hwc"):
        assert_volume(read(write("ome.tif", x)), x, layout)
    refuses_record("ome.tif", record["x"], 'in doubt.*layout = "dhw"')
    tu.run(["tmath", 'layout = "dhw"; x = x', "-o", "told.ome.tif"], record["x"])
    assert_volume(tu.one("tbatch told.ome.tif"), record["x"], "dhw")
    refuses_record("ome.tif", volume(*sample("i8", "dhw")), "cannot hold i64")
    refuses_record("ome.tif", volume(*sample("u1", "dw")), "needs the axes h and w")
    refuses_record("ome.tif", volume(*sample("u1", "ntdchw")), "no room for the axis n")
    refuses_record("ome.tif", {**record, "unit": "<furlong>"}, "no unit")


def spacings():
    random = np.random.default_rng(5)
    x = noise("u1", (2, 2))
    for step in 0.325, 0.1625, 1 / 3, 6.5 / 60, 3.25e-7, 1e-12, 1e12, 1234.5678:
        assert read(write("tif", volume(x, "hw", [step, step], "m")))["spacing"][1] == step
    for steps in 10 ** random.uniform(-11, 11, (20, 2)):
        got = read(write("tif", volume(x, "hw", list(steps), "m")))["spacing"]
        np.testing.assert_allclose(got, steps, rtol=1e-12)


def ome_in_place():
    x = noise("u2", (2, 4, 9, 11))
    metadata = {
        "axes": "CZYX",
        "Name": "embryo",
        "PhysicalSizeX": 0.2,
        "Channel": {"Name": ["DAPI", "GFP"]},
        "Plane": {"ExposureTime": [0.5] * 8},
    }
    tifffile.imwrite("a.tif", x, ome=True, metadata=metadata, photometric="minisblack")
    steps = [
        ("x", x, "cdhw", "embryo GFP ExposureTime"),
        ("x[:, :2, 1:]", x[:, :2, 1:], "cdhw", "embryo GFP"),
        ("x[1]", x[1, :2, 1:], "dhw", "embryo"),
    ]
    for formula, want, layout, kept in steps:
        tu.run(["tmath", formula, "a.tif", "-o", "a.tif"])
        got = tu.one("tbatch a.tif")
        assert_volume(got, want, layout, [NAN] * (len(layout) - 1) + [0.2], "um")
        assert_as_tifffile(got, "a.tif")
        xml = tifffile.tiffcomment("a.tif")
        assert [word for word in ("embryo", "GFP", "ExposureTime") if word in xml] == kept.split()
    tu.fails(1, "cannot hold i64", "tcast i64 a.tif -o a.tif")
    tifffile.imwrite("a.tif", x, metadata={"axes": "CZYX"}, photometric="minisblack")
    tu.run("tmath x a.tif -o a.tif")
    assert_volume(tu.one("tbatch a.tif"), x, "cdhw")


def series_in_place():
    x = noise("u1", (2, 3, 5, 7))
    with tifffile.TiffWriter("a.ome.tif") as writer:
        for part in x:
            writer.write(part, metadata={"axes": "ZYX"}, photometric="minisblack")
    before = Path("a.ome.tif").read_bytes()
    tu.fails(1, "several; FILE:NAME reads one series", "tread a.ome.tif")
    for name in "a.ome.tif", "a.ome.tif:0":
        tu.fails(2, "would lose its other (series|members)", f"tmath x {name} -o a.ome.tif")
    tu.fails(2, "would lose its other series.*remove it", "tbatch -o a.ome.tif", x[0, 0])
    assert Path("a.ome.tif").read_bytes() == before
    ome_set(x)
    tu.fails(2, "one file of an OME set", "tmath x c0.ome.tif -o c0.ome.tif")
    for metadata, loss in ({"Overlays": [b"Iout"]}, "overlay"), ({"cf": 0}, "calibration"):
        tifffile.imwrite("a.tif", x, imagej=True, metadata={"Info": "over", **metadata})
        tu.fails(2, f"would lose .*{loss}", "tmath x a.tif -o a.tif")
    tifffile.imwrite("a.tif", x, imagej=True, metadata={"Info": "over", "Ranges": (0, 9) * 3})
    tu.run("tmath x a.tif -o a.tif")
    assert_volume(tu.one("tbatch a.tif"), x, "dchw")


def notes_in(path):
    with tiff_of(path) as tiff:
        return tiff.pages[0].tags["IJMetadata"].value


def notes_in_place():
    x = noise("u2", (3, 2, 5, 7))
    texts = {"Info": "Laser = 488 nm, 0.3 µW", "Properties": {"stage": "B2"}}
    notes = {**texts, "Labels": list("abcdef"), "LUTs": list(noise("u1", (2, 3, 256)))}
    for order in "<>":
        for change, kept in (
            ("tmath 'x[..., 1:]'", notes),
            ("tcast i64", notes),
            ("tmath 'max(x, 0)'", [*texts, "LUTs"]),
            ("tmath 'x[:, 0]'", texts),
        ):
            metadata = {"axes": "ZCYX", "Ranges": (0, 9) * 2, **notes}
            tifffile.imwrite("a.tif", x, imagej=True, byteorder=order, metadata=metadata)
            want = tu.one(f"{change} a.tif")
            tu.run(f"{change} a.tif -o a.tif")
            tu.run("tfield a.tif -o a.tif")
            tu.assert_records(tu.run("tfield a.tif"), [want])
            got = notes_in("a.tif")
            assert sorted(got) == sorted(kept), (change, got)
            assert all(np.array_equal(got[name], notes[name]) for name in kept), (change, got)


def piped_over_metadata():
    x = noise("u2", (5, 7))
    for name, options, loss in (
        ("a.tif", {"imagej": True, "metadata": {"Info": "488 nm"}}, b"ImageJ's info"),
        ("a.ome.tif", {"metadata": {"Channel": {"Name": "DAPI"}}}, b"OME metadata"),
    ):
        tifffile.imwrite(name, x, **options)
        before = Path(name).read_bytes()
        tu.fails(2, f"would lose.*{loss.decode()}", f"tfield -o {name}", x)
        assert Path(name).read_bytes() == before
        Path(name).unlink()
        first, second = (tu.call(f"tfield -o {name}", x) for _ in range(2))
        assert (first.returncode, first.stderr) == (0, b""), first
        assert (second.returncode, second.stderr) == (0, b""), second
    tifffile.imwrite("a.tif", x, imagej=True, metadata={"Overlays": [b"Iout"]})
    tu.fails(2, "would lose .*overlay.*remove it", "tfield -o a.tif", x)


def everyday_stack():
    x = noise("u2", (6, 8, 10))
    os.mkdir("stacks")
    tifffile.imwrite("stacks/a.tif", x, imagej=True, resolution=(2, 2), metadata={"unit": "um"})
    tu.fails(1, "layout is chw; --layout dhw would", "tpool max --window 2,2,2 stacks/a.tif")
    sample = tu.one("tread stacks")
    del sample["key"]
    assert_volume({"x": sample.pop("image"), **sample}, x, "chw", [NAN, 0.5, 0.5], "um")
    Path("cut.tif").write_bytes(Path("stacks/a.tif").read_bytes()[:900])
    tu.fails(1, "cut short", "tinfo cut.tif")
