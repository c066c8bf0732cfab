"""tshow, by the pixels that it draws."""

import itertools
import json
import re
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

import process
import tu

BLUE, ORANGE, GREEN = (0x1E, 0x78, 0xF0), (0xFF, 0x82, 0x14), (0x1E, 0xBE, 0x46)
COLDEST, HOTTEST, MAGENTA = (0x1E, 0x0A, 0x3C), (0xFF, 0xFA, 0xB4), (255, 0, 255)
BLACK = np.zeros((300, 400, 3), "u1")


def show(options, *records):
    return tu.one("tshow " + options, *records)


def where(picture, colour):
    return (picture == colour).all(-1)


def patches(picture, colour, least=200):
    """The boxes x0, y0, x1, y1 around large connected areas of a colour, in reading order."""
    labels, _ = ndimage.label(where(picture, colour))
    spans = [s for s in ndimage.find_objects(labels) if labels[s].size >= least]
    return [(x.start, y.start, x.stop, y.stop) for y, x in spans]


def on_screen(options, *records):
    """The lines of characters, and the pixels of the half blocks among them."""
    done = tu.call("tshow --terminal " + options, *records)
    assert done.returncode == 0, done.stderr
    lines, pixels = [], []
    for line in done.stdout.decode().splitlines():
        assert line.endswith("\x1b[0m")
        colours, cells = {}, []
        for layer, *rgb, letter in re.findall(r"\x1b\[(.)8;2;(\d+);(\d+);(\d+)m|(.)", line[:-4]):
            if layer:
                colours[layer] = [int(value) for value in rgb]
            else:
                cells.append((letter, colours["3"], colours["4"]))
        letters, upper, lower = zip(*cells)
        lines.append("".join(letters).replace("▀", " "))
        pixels += [upper, lower]
    return lines, np.array(pixels, "u1")


def words_on_screen(options, *records):
    return " ".join(on_screen("--size 40,120 " + options, *records)[0]).split()


def images():
    x = np.random.default_rng(0).integers(0, 256, (300, 400, 3), "u1")
    for same in x, x / 255, x.astype("f4"), x * np.uint16(257), x / 255 * 7 - 3, x[None]:
        tu.assert_same(show("", same), x, same.dtype)
    tu.assert_same(show("", x[..., 0]), x[..., [0, 0, 0]])
    tu.assert_same(show("", x[:50, :64]), x[:50, :64].repeat(8, 0).repeat(8, 1))
    halved = x.reshape(150, 2, 200, 2, 3).mean((1, 3))
    np.testing.assert_allclose(show("--size 150,900", x), halved, atol=0.51)
    np.testing.assert_allclose(show("--range 0,510", x), x / 2, atol=0.51)
    assert where(show("--as image", np.full((4, 4), np.nan)), MAGENTA).all()
    clear = np.dstack([x, np.full((300, 400), 255, "u1")])
    clear[:100, :, 3] = 0
    picture = show("", clear)
    assert set(picture[:100].flat) == {0x99, 0xCC} and (picture[100:] == x[100:]).all()


def boxes():
    sample = {"image": BLACK, "boxes": [[50, 60, 150, 200], [200, 100, 390, 280]], "labels": [2, 0]}
    want = BLACK.copy()
    for (x0, y0, x1, y1), colour in zip(sample["boxes"], (GREEN, BLUE)):
        want[y0:y1, x0:x1] = colour
        want[y0 + 2:y1 - 2, x0 + 2:x1 - 2] = 0
    tu.assert_same(show("--no-labels", sample), want)
    assert patches(show("--no-labels --size 150,200", sample), GREEN) == [(25, 30, 75, 100)]
    sample.update(classes=["cat", "dog", "größe"], scores=[0.5, 0.254])
    changed = np.argwhere((show("", sample) != want).any(-1))
    assert changed[:, 0].max() < 100 and changed[:, 1].min() == 50, "tags stand above the boxes"
    assert words_on_screen("", sample) == ["größe", "0.50", "cat", "0.25"]
    sample["classes"] = ["\x1b[2J", "dog", "猫"]
    assert words_on_screen("", sample) == ["2", "0.50", "0", "0.25"]
    del sample["image"]
    grey = show("--no-labels", {**sample, "size": [300, 400]})
    tu.assert_same(grey, np.where(want.any(-1, keepdims=True), want, 96).astype("u1"))
    tu.assert_same(show("", {"image": BLACK, "boxes": np.zeros((0, 4))}), BLACK)


def distinct_colours_and_letters():
    corners = np.array([(40 * (i % 10), 30 * (i // 10)) for i in range(80)])
    sample = {"image": BLACK, "boxes": np.hstack([corners, corners + 20]), "labels": np.arange(80)}
    colours = show("--no-labels", sample)[corners[:, 1], corners[:, 0]].astype(float)
    distances = np.linalg.norm(colours[:, None] - colours, axis=-1) + 999 * np.eye(80)
    assert distances[:12, :12].min() > 60 and distances.min() > 5
    letters = [chr(code) for code in range(32, 127)]
    one = {"image": BLACK[:256, :20], "boxes": [[0, 50, 20, 90]], "classes": letters}
    pictures = tu.run("tshow --each", *({**one, "labels": [i]} for i in range(95)))
    assert len({picture.tobytes() for picture in pictures}) == 95


def masks_and_keypoints():
    mask = np.zeros((300, 400), "u1")
    mask[20:80, 30:90], mask[100:150, 100:150], mask[200:] = 1, 2, 255
    picture = show("--no-labels", {"image": BLACK, "mask": mask})
    assert (picture.any(-1) == np.isin(mask, (1, 2))).all()
    assert patches(picture, ORANGE) == [(30, 20, 90, 80)]
    np.testing.assert_allclose(picture[120, 120], 0.45 * np.array(GREEN), atol=0.51)
    named = {"image": BLACK, "mask": mask, "classes": ["sky", "cow", "hen"]}
    assert sorted(words_on_screen("", named)) == ["cow", "hen"]
    instances = show("", {"image": BLACK, "masks": [mask == 1, mask == 2]})
    assert patches(instances, BLUE) + patches(instances, ORANGE) == [
        (30, 20, 90, 80),
        (100, 100, 150, 150),
    ]
    soft = np.select([mask == 1, mask == 2], [0.5, 0.49])
    assert (show("", {"image": BLACK, "masks": [soft]}).any(-1) == (mask == 1)).all()
    picture = show("", {"image": BLACK, "keypoints": [[[50, 70, 2], [300, 20, 1], [9, 9, 0]]]})
    np.testing.assert_allclose(ndimage.center_of_mass(where(picture, BLUE)), (69.5, 49.5))
    assert where(picture, ORANGE)[20, 300] and not picture[:20, :20].any()


def contact_sheets():
    colours = [(200, 10 * i, 0) for i in range(5)]
    images = np.array([np.full((30, 40, 3), colour, "u1") for colour in colours])
    keys = [f"train/{i}" for i in range(5)]
    records = [{"key": key, "image": image} for key, image in zip(keys, images)]
    picture = show("", *records)
    tu.assert_same(show("", {"key": keys, "image": images}), picture, "a batch")
    tiles = [patches(picture, colour)[0] for colour in colours]
    assert tiles == sorted(tiles, key=lambda tile: (tile[1], tile[0]))
    assert [len({tile[axis] for tile in tiles}) for axis in (0, 1)] == [3, 2]
    assert all((x1 - x0) * 3 == (y1 - y0) * 4 for x0, y0, x1, y1 in tiles)
    assert len({patches(show("--columns 5", *records), c)[0][1] for c in colours}) == 1
    assert words_on_screen("", *records) == keys
    labelled = {"image": images[:2], "label": [1, 0], "classes": ["cat", "dog"]}
    assert words_on_screen("", labelled) == ["[0]:", "dog", "[1]:", "cat"]
    done = tu.call("tshow --most 3", *records)
    assert b"first 3" in done.stderr
    tu.assert_same(tu.decode(done.stdout)[0], show("", *records[:3]))
    assert tu.call("tshow --most 5", *records).stderr == b""
    assert b"first 64" in tu.call("tshow --size 99", *records * 13).stderr
    alone = show("", images[3])
    tu.assert_records(tu.run("tshow --each", records[3]), [{"key": keys[3], "image": alone}])
    tu.run("tshow -o {key}.png", *records)
    tu.assert_same(np.array(Image.open("train/3.png")), alone)
    ragged = [{"image": BLACK[: 100 * n], "boxes": np.full((n, 4), 9.0)} for n in (1, 2)]
    ragged = [{"key": key, **record} for key, record in zip(keys, ragged)]
    tu.assert_same(show("", tu.one("tbatch --size 2 --pad", *ragged)), show("", *ragged))


def heat_maps():
    x = np.array([[-3, 1, 1], [1, np.nan, 5.0]])
    picture = show("--no-labels", x)
    (low,), (gap,), (high,) = (patches(picture, c) for c in (COLDEST, MAGENTA, HOTTEST))
    assert low[2] == gap[0] and low[3] == gap[1] and gap[2] == high[0] and gap[1] == high[1]
    assert abs((low[2] - low[0]) - (low[3] - low[1])) <= 1, "cells are square"
    bar = picture[low[1]:high[3], high[2] + 25].astype(float)
    assert tuple(bar[0]) == HOTTEST and tuple(bar[-1]) == COLDEST
    assert (np.diff(bar[::8] @ (0.3, 0.6, 0.1)) < 0).all(), "higher is lighter"
    middle = picture[low[1] + 5, gap[0] + 5]
    np.testing.assert_allclose(middle, bar[len(bar) // 2], atol=2)
    assert {"-3", "nan", "5", "-2", "4"} <= set(words_on_screen("", x))
    assert patches(show("--range -30,50", x), HOTTEST) == []
    logarithmic = show("--log --no-labels", np.array([[1, 10, 10], [10, np.nan, 100.0]]))
    assert any(patches(logarithmic, middle + step) for step in np.eye(4, 3, dtype=int))
    tu.assert_same(show("", np.abs(x) * -1j), show("", np.abs(x)))
    tu.assert_same(show("--as heat", np.uint8([[0, 200]])), show("", np.int64([[0, 200]])))


def traced(picture, colour=BLUE):
    """For each column that a line crosses, its height; both scaled to run from 0 to 1."""
    near = np.abs(picture - np.array(colour)).sum(-1) < 120
    columns = np.flatnonzero(near.any(0))
    heights = -np.array([np.flatnonzero(near[:, column]).mean() for column in columns])
    return (columns - columns[0]) / np.ptp(columns), (heights - heights.min()) / np.ptp(heights)


def plots():
    t = np.linspace(0, 1, 300)
    across, up = traced(show("", t**2))
    np.testing.assert_allclose(up, across**2, atol=0.01)
    across, up = traced(show("--log", 10 ** (5 * t)))
    np.testing.assert_allclose(up, across, atol=0.01)
    across, up = traced(show("--as plot --no-labels", np.stack([t, 3 - t**2], 1)), ORANGE)
    np.testing.assert_allclose(up, 1 - across**2, atol=0.03)
    across, _ = traced(show("", np.where(abs(t - 0.5) < 0.1, np.nan, t)))
    assert 0.19 < np.diff(across).max() < 0.22
    spike = np.zeros(200000, "f4")
    spike[50000] = 1
    across, up = traced(show("", spike))
    assert abs(across[up.argmax()] - 0.25) < 0.01
    assert {"0.2", "1.0", "50", "300"} <= set(words_on_screen("", t))
    assert {"1", "100", "100000"} <= set(words_on_screen("--log", 10 ** (5 * t)))
    assert {"-2.0", "2.0"} <= set(words_on_screen("--range -2,2", t))
    assert {"w", "b"} <= set(words_on_screen("-f '*'", {"key": "a", "w": [1, 2], "b": [3, 4]}))
    assert {"seconds", "3.0"} <= set(words_on_screen("", {"x": t, "rate": 100}))


def logs():
    steps = np.arange(101, 301)
    columns = {"step": steps, "lr": steps / 1e4, "loss": 1e3 / steps}
    log = [dict(zip(columns, row)) for row in zip(*columns.values())]
    picture = show("", *log)
    across, up = traced(picture[: len(picture) // 2])
    want = (1 / (101 + 199 * across) - 1 / 300) / (1 / 101 - 1 / 300)
    np.testing.assert_allclose(up, want, atol=0.02)
    across, up = traced(picture[len(picture) // 2:])
    np.testing.assert_allclose(up, across, atol=0.02)
    tu.assert_same(show("", columns), picture, "stacked")
    words = words_on_screen("", *log)
    assert [word for word in words if word.isalpha()] == ["loss", "step", "lr", "step"]
    assert "300" in words and "loss" not in words_on_screen("-f lr", *log)
    table = words_on_screen("--as table", np.stack(list(columns.values()), 1))
    assert table.count("column") == 4 and table.count("300") == 2


def terminal():
    x = np.random.default_rng(0).integers(0, 256, (20, 30, 3), "u1")
    tu.assert_same(on_screen("--size 10,30", x)[1], x)
    tu.save("x.npy", x)
    shown = process.on_terminal(["env", "LINES=11", "COLUMNS=99", "tshow", "-q", "x.npy"])
    assert shown.replace(b"\r", b"") == tu.call("tshow --terminal --size 10,30", x).stdout


def extremes():
    """Whatever the values and however little the room, there is a picture that fits."""
    huge = np.finfo(float).max
    vectors = [0], [5, 5], [np.nan], [-huge, huge], [5e-324, 0], [1, 1 + 2e-16], [np.inf, 1, 1e300]
    records = [np.array(v, float).reshape(shape) for v in vectors for shape in (-1, (1, -1))]
    wild = [[np.nan, 0, 1, 1], [-np.inf, -1e30, 1e30, np.inf], [9, 9, 2, 2]]
    sample = {"image": BLACK[:9, :1], "boxes": wild, "labels": [-1, 2**62, 7], "classes": ["a"]}
    records.append({**sample, "keypoints": np.reshape(wild, (3, 2, 2)), "mask": wild})
    for options in "", "--log", "--range 1e-300,2e-300":
        for height, width in (1, 1), (30, 200), (400, 600):
            sized = f"{options} --size {height},{width}"
            for picture in show(sized, *records), *tu.each(f"tshow --each {sized}", *records):
                assert 1 <= picture.shape[0] <= height and 1 <= picture.shape[1] <= width
            lines, _ = on_screen(f"{options} --size {height // 9 + 1},{width // 4 + 1}", *records)
            assert len(lines) <= height // 9 + 1 and len(lines[0]) <= width // 4 + 1


def image_beside_sound():
    x = np.random.default_rng(0).integers(0, 256, (300, 400, 3), "u1")
    for options in "", "-f image":
        tu.assert_same(show(options, {"image": x, "audio": [0.0, 1, 0], "rate": 16000}), x)


def opacity():
    for dtype, full in ("u1", 255), ("u2", 65535), ("f4", 1), ("f4", 255), ("i8", 255):
        pixels = np.array([[[0, 0, 0, full], [200, 200, 200, full], [9, 9, 9, 0]]], dtype)
        row = show("--range 0,1000", pixels)[0]
        assert row[0, 0] == 0 and row[len(row) // 2, 0] == 51 and row[-1, 0] in (0x99, 0xCC)
    assert show("", np.array([[[0, 1], [200, 1]]], "f4"))[0, [0, -1], 0].tolist() == [0, 200]
    half = show("--log", np.array([[[1, 128], [200, 255]]], "u1"))[0, 0, 0]
    assert half == round(0xCC * 127 / 255)


def counted(options, *records):
    """The edges and counts that -v lists."""
    done = tu.call(f"tshow --as hist -v --size 9 {options}", *records)
    rows = np.array(re.findall(r"from (\S+) to (\S+): (\d+)", done.stderr.decode()), float)
    assert done.returncode == 0 and len(rows), done.stderr
    return np.r_[rows[:, 0], rows[-1, 1]], rows[:, 2]


def histogram_counts():
    random = np.random.default_rng(0)
    tenths = np.arange(-30, 71) / 10
    samples = [random.normal(size=(50, 40)), tenths, tenths.astype("f4"), np.full(3, 2.5)]
    samples += [random.integers(-99, 99, 999).astype(dtype) for dtype in ("i1", "u2", "i8")]
    samples.append(10 ** random.uniform(-300, 300, 99))
    for x, bins in itertools.product(samples, (1, 10, 37, 100)):
        counts, edges = np.histogram(x, bins)
        got = counted(f"--bins {bins}", x[:2], x[2:])
        np.testing.assert_array_equal(got[1], counts, str((x.dtype, bins)))
        np.testing.assert_allclose(got[0], edges, 1e-6, 1e-6)
        edges, counts = counted("", x)
        np.testing.assert_array_equal(counts, np.histogram(x, edges)[0])
        assert counts.sum() == x.size
    x = np.r_[tenths, np.nan, np.inf]
    assert (counted("--bins 20 --range 0,2", x)[1] == np.histogram(x, 20, (0, 2))[0]).all()
    assert "2 of 103 values not shown" in " ".join(words_on_screen("--as hist", x))
    assert counted("--log-x --bins 3", [0, 1, 2, 20, 200, 999, 1000])[1].tolist() == [2, 1, 3]
    edges, counts = counted("", np.uint8([1, 3, 3]), [2.0], np.int8([3]))
    assert edges.tolist() == [0.5, 1.5, 2.5, 3.5] and counts.tolist() == [1, 1, 3]
    for step in 16, 257:  # Evenly spread bytes that were widened make no comb.
        counts = counted("", np.arange(256, dtype="u2").repeat(999) * np.uint16(step))[1]
        assert len(counts) > 50 and len(set(counts[:-1])) == 1, counts


def sizes(picture, colour=BLUE):
    """The widths and heights of bars, from left to right and from the top down."""
    boxes = np.array(sorted(patches(picture, colour), key=lambda box: box[:2]))
    return (boxes[:, 2:] - boxes[:, :2]).T


def histogram_bars():
    x = np.repeat([0.5, 1.5, 2.5, 3.5], [10, 1000, 300, 100])
    _, heights = sizes(show("--as hist --bins 4 --range 0,4", x))
    np.testing.assert_allclose(heights / heights.max(), [0.01, 1, 0.3, 0.1], atol=0.004)
    _, heights = sizes(show("--as hist --bins 4 --log", x))
    assert abs(heights[0] + heights[1] - 2 * heights[3]) <= 2
    samples = [{"labels": labels, "classes": ["cat", "dog", "hen"]} for labels in ([2, 0], [2])]
    lines, _ = on_screen("--as hist -f labels --size 20,60", *samples)
    named = [line.split() for line in lines if re.search("cat|dog|hen", line)]
    assert named == [["cat", "1"], ["dog", "0"], ["hen", "2"]], lines


def centres(picture, colour):
    labels, count = ndimage.label(where(picture, colour))
    return np.array(ndimage.center_of_mass(labels > 0, labels, range(1, count + 1)))[:, ::-1]


def points():
    xy = np.array([[0, 9], [10, 5], [3, 2.5], [7, 0], [np.nan, 1]])
    picture = show("--as scatter", xy)
    found = centres(picture, BLUE)
    np.testing.assert_allclose(
        (found - found.min(0)) / np.ptp(found, axis=0), abs(xy[:4] - (0, 9)) / (10, 9), atol=0.003)
    named = "--as scatter --x-label 'column 0' --y-label 'column 1'"
    tu.assert_same(show(named, *({"a": a, "b": b} for a, b in xy)), picture, "scalars")
    tu.assert_same(show(named, {"x": xy[:, 0], "y": xy[:, 1]}), picture, "vectors")
    uneven = {"x": [1, 2], "y": [3]}, {"x": xy[:, 0], "y": xy[:, 1]}
    tu.assert_same(tu.decode(tu.call(f"tshow {named} --skip-bad", *uneven).stdout)[0], picture)
    labelled = {"x": xy, "labels": [1, 2, 1, 1, 1], "classes": ["cat", "dog", "hen"]}
    picture = show("--as scatter --no-labels", labelled)
    assert [len(centres(picture, colour)) for colour in (ORANGE, GREEN)] == [3, 1]
    assert {"dog", "hen", "cat"} & set(words_on_screen("--as scatter", labelled)) == {"dog", "hen"}
    many = np.random.default_rng(0).normal(size=(1000000, 2)).astype("f4")
    many[0] = 20, 20
    picture = show("--as scatter", many).astype(int)
    tinted = np.argwhere(picture[..., 2] - picture[..., 0] > 30)
    assert tinted[:, 0].min() < 60 and (tinted[:, 0] < 300).sum() == 4, "a lone point is seen"


def bars():
    values = [4, 1, 2.5]
    _, heights = sizes(show("--as bar", values))
    np.testing.assert_allclose(heights / heights[0] * 4, values, atol=0.02)
    figures = {"a": values, "b": values[::-1], "classes": ["cat", "dog", "hen"]}
    picture = show("--as bar -f a,b", figures)
    for colour, want in (BLUE, values), (ORANGE, values[::-1]):
        widths, _ = sizes(picture, colour)
        np.testing.assert_allclose(widths / widths.max() * 4, want, atol=0.02)
    rising, falling = patches(show("--as bar", [2, -1]), BLUE)
    assert rising[3] == falling[1]
    assert words_on_screen("--as bar", {"ap": 0.5, "ar": np.nan})[:4] == ["ap", "0.5", "ar", "nan"]
    runs = [{"key": key, "ap": ap} for key, ap in (("old", 0.25), ("new", 0.75))]
    assert words_on_screen("--as bar", *runs)[:4] == ["old", "0.25", "new", "0.75"]
    many = {"x": np.arange(1, 151), "classes": [f"class {i}" for i in range(150)]}
    assert len(patches(show("--as bar", many), BLUE, 10)) == 150


def names():
    samples = [{"x": x, "label": label, "classes": ["cat", "dog", "hen"]}
               for x, label in ((0, 0), (1, 2), (2, 2))]
    figures = tu.one("tmetric confusion -f x --target @label", *samples)
    words = words_on_screen("", figures)
    assert [w for w in words if w in ("cat", "dog", "hen")] == ["cat", "dog", "hen"] * 2
    assert "predicted" in words and "t r u e" in " ".join(w for w in words if w in "true")
    Path("names.txt").write_text("ant\nbee\n" + "long" * 20 + "7\n")
    words = words_on_screen("--classes names.txt --title Insects --x-label guess", figures)
    assert {"ant", "bee", "Insects", "guess"} <= set(words) and "cat" not in words
    assert any(re.fullmatch(r"long\w*\.\.\w*7", word) for word in words)
    assert words_on_screen("--as plot --names p,\x1b[2J,r", np.eye(3))[:3] == ["p", "1", "r"]
    assert {"t", "loss"} <= set(words_on_screen("--as table --names t,loss", np.eye(2)))
    assert "width" in words_on_screen("--as hist -f width", {"width": [1.5, 2]})
    assert b"2 names are given for 3 classes" in tu.call("tshow --names a,b", figures).stderr
    cornered = {"image": BLACK, "boxes": [[0, 0, 300, 200]], "labels": [0], "classes": ["lorry"]}
    assert words_on_screen("--title Gate", cornered) == ["Gate", "lorry"]
    level = (show("--x-label Loss", [1, 2])[-24:] < 128).all(-1)
    upright = (show("--y-label Loss", [1, 2])[:, :26] < 128).all(-1)
    level, upright = (ink[ndimage.find_objects(ink.astype(int))[0]] for ink in (level, upright))
    tu.assert_same(upright, np.rot90(level))


def skeletons():
    angles = np.arange(17) * 2 * np.pi / 17 + np.random.default_rng(1).uniform(0, 0.1, 17)
    places = 500 + 480 * np.c_[np.cos(angles), np.sin(angles)]

    def joined(visible=2, count=17, **more):
        """The pairs, from 1, with a line all the way between them."""
        keypoints = np.c_[places, np.broadcast_to(visible, 17)][None, :count]
        drawn = show("", {"image": np.zeros((1000, 1000), "u1"), "keypoints": keypoints, **more})
        return {(a + 1, b + 1) for a, b in itertools.combinations(range(17), 2)
                if drawn[tuple(np.linspace(places[a], places[b]).astype(int).T[::-1])].any(1).all()}

    coco = {(14, 16), (12, 14), (15, 17), (13, 15), (12, 13), (6, 12), (7, 13), (6, 7), (6, 8),
            (7, 9), (8, 10), (9, 11), (2, 3), (1, 2), (1, 3), (2, 4), (3, 5), (4, 6), (5, 7)}
    assert joined() == coco and joined(count=16) == set()
    assert joined(np.r_[0.4, 0, [0.6] * 15]) == {pair for pair in coco if pair[0] > 2}
    for skeleton in [[1, 9], [9, 4], [2, 99], ["a"]], [[0, 8], [8, 3]]:
        attributes = json.dumps({"classes": {"ant": {}, "bee": {"skeleton": skeleton}}})
        sample = dict(classes=["ant", "bee"], dataset_attributes=attributes)
        assert joined(labels=[1], **sample) == {(1, 9), (4, 9)}
    assert joined(labels=[0], **sample) == coco


def extreme_charts():
    huge = np.finfo(float).max
    vectors = [0], [np.nan], [-huge, huge], [huge], [5e-324, 0], [1, 1 + 2e-16], [-np.inf, -1, 1e30]
    records = [np.array(v, float) for v in vectors] + [np.array([v, v], float).T for v in vectors]
    records += [{"x": x, "classes": ["n" * 300] * len(x), "label": 2**62} for x in records]
    for view, options in itertools.product(("hist", "scatter", "bar", "heat"), ("", "--log")):
        for size in "1,1", "30,200", "200,300", "9,30 --terminal":
            call = f"tshow --each --as {view} {options} --y-label y --title t --size {size}"
            done = tu.call(call + (" --log-x" if options and view != "bar" else ""), *records)
            assert done.returncode == 0 and done.stdout, (call, done.stderr)
