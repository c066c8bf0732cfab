"""tshow on measurements, by the pixels that it draws."""

import itertools

import numpy as np

import process
import tu
from tshow import HOTTEST, patches, show, where, words_on_screen

RNG = np.random.default_rng(0)
WHITE = 255, 255, 255


def measured(x, layout, spacing=None, **more):
    units = {"spacing": np.array(spacing, "f8"), "unit": "um"} if spacing else {}
    return {"x": x, "layout": layout, **units, **more}


def contrast():
    x = RNG.integers(1000, 2000, (256, 256)).astype("u2")
    x[0, :9] = 65535
    low, high = np.sort(x.ravel())[[131, -132]].astype(float)
    for same in x, x.astype("f4") / 65535:
        got = show("--as image", same)[..., 0]
        np.testing.assert_allclose(got, np.clip((x - low) / (high - low), 0, 1) * 255, atol=0.51)
    assert np.median(show("--clip 0", x)) < 3
    stack = np.zeros((2, 256, 256), "u2")
    stack[:, 99:199, 99:199] = [[[1000]], [[5000]]]
    for records in [stack], list(stack):
        assert len(patches(show("", *records), (51, 51, 51), 9000)) == 1
        assert not patches(show("--own-scales", *records), (51, 51, 51), 9000)
    heat = stack.astype("f4")
    assert [len(patches(show(o, heat), HOTTEST, 9000)) for o in ("", "--own-scales")] == [1, 2]


def channels():
    x = np.zeros((3, 256, 256), "u2")
    x[0, :100], x[1, 50:150], x[2, 200:] = 300, 40000, 7
    picture = show("--no-labels", measured(x, "chw"))
    want = [[0, 255, 0], [255, 255, 255], [255, 0, 255], [0, 0, 0], [0, 0x90, 255]]
    assert picture[[0, 70, 120, 170, 220], 0].tolist() == want
    tu.assert_same(show("--no-labels --as channels", x.transpose(1, 2, 0)), picture)
    key = " ".join(words_on_screen("--names dna,actin,c", measured(x, "chw")))
    assert "actin: 0 to 40000" in key
    rgb = RNG.integers(0, 256, (256, 256, 3), "u1")
    tu.assert_same(show("", measured(rgb, "hwc")), rgb)
    tu.assert_same(show("", measured(rgb.transpose(2, 0, 1), "chw")), rgb)


def any_order():
    x = RNG.integers(0, 4000, (3, 2, 20, 30)).astype("u2")
    spacing = np.array([2, np.nan, 0.5, 0.25])
    want = show("", measured(x, "dchw", list(spacing)))
    for order in map(list, itertools.permutations(range(4))):
        layout = "".join("dchw"[i] for i in order)
        record = measured(x.transpose(order), layout, list(spacing[order]))
        tu.assert_same(show("", record), want, order)
    tu.assert_same(show("-f '*'", measured(x, "dchw", list(spacing))), want)
    deep = measured(np.zeros((100, 8, 8), "u1"), "dhw")
    titles = [word for word in words_on_screen("--most 4", deep) if word.startswith("d=")]
    assert titles == ["d=12", "d=37", "d=62", "d=87"]
    assert b"4 of 100 slices" in tu.call("tshow --most 4", deep).stderr


def spacing():
    record = measured(np.zeros((100, 400), "u1"), "dw", [1, 0.25])
    picture = show("", record)
    assert picture.shape == (400, 400, 3)
    x0, _, x1, _ = patches(picture, WHITE)[-1]
    assert x1 - x0 == 20 / 0.25 and words_on_screen("", record) == ["20", "um"]
    assert not show("--no-labels", record).any()
    profile = words_on_screen("", measured(np.arange(11.0), "w", [500]))
    assert "um" in profile and "5000" in profile


def upright():
    x = RNG.integers(0, 256, (256, 300), "u1")
    mask = x > 250
    want = show("--no-labels", {"x": x[::-1], "mask": mask[::-1]})
    for turn, affine in (
        (lambda a: a, np.eye(4)),
        (lambda a: a[:, ::-1], np.diag([-1, 1, 1, 1])),
        (np.transpose, np.eye(4)[[1, 0, 2, 3]]),
    ):
        record = measured(turn(x)[None], "dhw", affine=affine, mask=turn(mask)[None])
        tu.assert_same(show("--no-labels", record), want)
    del record["mask"]
    assert words_on_screen("", record) == list("ALRP")


def labels():
    x = np.zeros((256, 256), "i4")
    for label in range(1, 26):
        x[10 * label:10 * label + 5, 20:60] = label
    picture = show("", x)
    assert not picture[x == 0].any()
    pairs = np.unique(np.dstack([x, picture]).reshape(-1, 4), axis=0)
    assert len(pairs) == len(np.unique(pairs[:, 1:], axis=0)) == 26
    tu.assert_same(show("--as labels", x.astype("u1")), picture)
    assert not show("", x * 0).any()
    assert len(patches(show("", measured(np.stack([x, x]), "chw")), picture[10, 20])) == 2
    smaller = np.unique(show("--size 77", x).reshape(-1, 3), axis=0)
    assert set(map(tuple, smaller)) <= set(map(tuple, pairs[:, 1:])), "no colours are mixed"
    for options, other in ("--as heat", x), ("", RNG.integers(0, 99, (64, 64), "i4")):
        assert where(show(options, other), HOTTEST).any()


def spectra():
    words = words_on_screen("", {"x": np.ones(101, "c8"), "bin_hz": 80.0})
    assert "Hz" in words and "8000" in words
    x = np.ones((200, 65), "f4")
    x[150:, 48:] = 100
    record = {"x": x, "rate": 50.0, "bin_hz": 125.0}
    words = words_on_screen("", record)
    assert "seconds" in words and "8000" in words and "3.0" in words
    picture = show("", record)
    x0, y0, x1, y1 = patches(picture, HOTTEST, 5000)[0]
    assert x0 > picture.shape[1] / 2 and y1 < picture.shape[0] / 2, "late and high"


def large():
    tu.save_hollow("v.npy", (1500, 1024, 128), "u2")
    fields = np.dtype([("layout", "S3"), ("x", "u2", (1500, 1024, 128))], align=True)
    np.lib.format.open_memmap("w.npy", "w+", fields, ())["layout"] = b"dhw"
    for script in (
        "tshow -q v.npy -o a.png",
        "tshow -q --each v.npy -o a.png",
        "cat w.npy | tshow -q -o a.png",
    ):
        assert process.peak_memory(script) < 120 << 20, script
