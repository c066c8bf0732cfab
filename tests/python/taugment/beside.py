"""--into, and the trace that leads from the original to its result."""

import numpy as np

import tu
from taugment.fields import extent, painted

TRACE = ["transform", "source_size", "target_size"]
STEPS = "--seed 3 --rotate -20:20 --letterbox 48,56 --gain .5:1"


def without(record, *names):
    return {name: value for name, value in record.items() if name not in names}


def assert_true_trace(record, name="x"):
    """The trace takes the box to where the result shows its rectangle."""
    assert record["source_size"].tolist() == list(record["image"].shape[:2])
    assert record["target_size"].tolist() == list(record[name].shape[:2])
    corners = np.c_[record["boxes"].reshape(2, 2), [1, 1]] @ record["transform"].T
    want = np.r_[corners.min(0)[:2], corners.max(0)[:2]]
    assert abs(extent(record[name][..., 0] > 100) - want).max() <= 0.75, want


def sample_stays():
    record = {**painted([10, 20, 50, 40]), "size": np.array([60, 80])}
    record["boxes"] = np.array([[-5, 20, 50, 40]], "i4")
    usual = tu.one(f"taugment {STEPS} --trace", record)
    for name in "x", "input":
        got = tu.one(f"taugment {STEPS} --trace --into {name}", record)
        assert list(got) == [*record, name, *TRACE]
        tu.assert_records([without(got, name, *TRACE)], [record])
        tu.assert_same(got[name], usual["image"])
        tu.assert_same(got["transform"], usual["transform"])
        assert got["source_size"].tolist() == [60, 80] and got["target_size"].tolist() == [48, 56]
        again = tu.one(f"taugment --resize 9 --into {name}", got)
        tu.assert_records([again], tu.run(f"taugment --resize 9 --into {name}", record))
    tu.fails(1, "room for one", "taugment --hflip --into x -f image,y", {**record, "y": np.eye(2)})


def other_inputs():
    records = [painted([10, 20, 50, 40], key=key) for key in "ab"]
    image = records[0]["image"]
    got = tu.one("taugment --hflip --into x", image)
    assert list(got) == ["image", "x", *TRACE]
    tu.assert_same(got["image"], image)
    tu.assert_same(got["x"], image[:, ::-1])

    planes = image.transpose(2, 0, 1)
    got = tu.one("taugment --layout chw --pad 1 --into x", planes)
    got = tu.one("taugment --layout chw --pad 2", got)
    tu.assert_same(got["image"], planes)
    tu.assert_same(got["x"], np.pad(planes, ((0, 0), (3, 3), (3, 3))))
    assert got["target_size"].tolist() == [66, 86] and got["transform"][0].tolist() == [1, 0, 3]

    copies = tu.run(f"taugment {STEPS} --into x --copies 2", records[0])
    assert not np.array_equal(copies[0]["transform"], copies[1]["transform"])
    assert all(np.array_equal(copy["image"], image) for copy in copies)

    for pad, second in ("", records[1]), ("--pad", painted([1, 2, 9, 8], (30, 20), key="b")):
        want = [records[0], second]
        batch = tu.one(f"tbatch --size 2 {pad}", *want)
        for command in f"taugment {STEPS} --into x", "taugment --seed 1 --crop 40":
            batch, want = tu.one(command, batch), tu.each(command, *want)
        tu.assert_records(tu.run("tbatch --split", batch), want)


def trace_stays_true():
    record = painted([10, 20, 50, 40])
    for name, first in ("x", "--letterbox 100"), ("x", "--hflip"), ("y", "--vflip"):
        begun = tu.one(f"taugment {first} --into {name}", record)
        assert_true_trace(begun, name)
        for steps in "--rot90 1 --resize 70,90", "--pad 3,9 --trace", f"--pad 4 --into {name}":
            got = tu.one(f"taugment -f {name} {steps}", begun)
            tu.assert_records([without(got, name, *TRACE)], [record])
            assert_true_trace(got, name)
        steps = "--hflip --pad 3,9 --translate 4,-7"
        alone = tu.one(f"taugment {steps}", record)
        for fields in "image", f"image,{name}", f"{name},image":
            got = tu.one(f"taugment -f {fields} {steps}", begun)
            tu.assert_records([without(got, name, *TRACE)], [alone])
            assert_true_trace(got, name)
        for steps in "--elastic 2", "--mosaic":
            assert not set(TRACE) & set(tu.one(f"taugment -f image {steps}", begun))
            tu.fails(1, "no matrix", f"taugment -f {name} {steps}", begun)
        assert "target_size" not in tu.one("taugment -f image --pad 1 --trace", begun)

    # A network's output is neither picture, and a depth map goes with the original.
    other = {**tu.one("taugment --hflip --into x", record), "x": np.eye(4), "depth": record["mask"]}
    got = tu.one("taugment --resize 8", other)
    tu.assert_records([without(got, "x")], [without(other, "x")])
    assert tu.one("taugment -f depth --pad 1", other)["boxes"].tolist() == [[11, 21, 51, 41]]


def letterbox_geometry():
    """The sizes that LetterBox rounds either way are those with exactly half a pixel."""
    sizes = [(h, w) for h in range(1, 400) for w in range(1, 400) if 80 * h % (2 * w) == w]
    sizes = sizes[::3] + [(w, h) for h, w in sizes[1::3]] + [(480, 640), (1, 300), (33, 40)]
    pictures = [np.ones(size, "u1") for size in sizes]
    for (h, w), got in zip(sizes, tu.each("taugment --letterbox 40 --into x", *pictures)):
        scale = min(40 / h, 40 / w)
        inner = np.array([max(round(w * scale), 1), max(round(h * scale), 1)])
        corner = np.rint((40 - inner) / 2 - 0.1)
        assert extent(got["x"]).tolist() == [*corner, *(corner + inner)], (h, w)
