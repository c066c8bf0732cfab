"""What other stages do to the stream of tiles."""

import json
import os
from pathlib import Path

import numpy as np
from PIL import Image

import tu
from process import peak_memory
from ttile.common import corner_of, piped

CUT = "ttile --size 8 --overlap 2"


def pictures(count=3):
    rng = np.random.default_rng(1)
    return [{"key": f"p{i}", "image": rng.random((20 + i, 14, 3))} for i in range(count)]


def orders():
    given = pictures()
    for between in "tbatch --size 5 | tbatch --split", "tfield --keep key,image":
        tu.assert_records(piped(f"{CUT} | {between} | ttile --join", *given), given)
    bare = [picture["image"] for picture in given[:1] * 2]
    for between in "tbatch --size 5 | tbatch --split", "tfield --keep x,tile":
        tu.assert_records(piped(f"{CUT} | {between} | ttile --join", *bare), bare)
    tu.assert_records(piped(f"{CUT} | tbatch --shuffle 99 | ttile --join", given[0]), given[:1])
    assert len(piped(f"{CUT} | tbatch --repeat 2 | ttile --join", *given)) == 6
    tiles = tu.run(CUT, *given)
    kept = [tile for tile in tiles if corner_of(tile) != (6, 6)]
    for options, fill, says in ("", 0, "3 tiles of 3 pictures"), ("--fill nan", np.nan, ""):
        for got, picture in zip(piped(f"ttile --join {options}", *kept, says=says), given):
            wanted = picture["image"].copy()
            wanted[8:12, 8:] = fill
            tu.assert_same(got["image"], wanted)
    for more in "", " --skip-bad":
        tu.fails(1, "two pictures are mixed", "ttile --join" + more, tiles[0], tiles[-1], tiles[1])
        tu.fails(1, "come twice", "ttile --join" + more, tiles[0], tiles[0])
    apart = [tu.run(CUT, {**given[0], "key": key}) for key in "ab"]
    joined = tu.run("ttile --join --fill 0", *apart[0][:2], *apart[1][2:])
    assert [picture["key"] for picture in joined] == [b"a", b"b"]


def names():
    x = np.zeros((12, 100), np.uint8)
    tiles = tu.run("ttile --size 12,60", x, {"key": 7, "x": x})
    keys = [tile["key"].item().decode() for tile in tiles]
    assert keys == ["000000-y00-x000", "000000-y00-x040", "7-y00-x000", "7-y00-x040"], keys
    np.save("scan.npy", np.zeros((2, 3, 4)))
    assert tu.run("ttile --size 2 --layout dhw scan.npy")[-1]["key"] == b"scan-z0-y1-x2"
    record = {"id": 5, "key": 7, "x": x, "path": "whole.png", "transform": np.eye(3) * 2,
              "source_size": [6, 50], "split": "val"}
    tile = tu.run("ttile --size 8", record)[0]
    assert not {"id", "path", "transform", "source_size"} & set(tile) and tile["split"] == b"val"
    tu.assert_records(piped("ttile --size 8 | ttile --join", record), [record])
    assert list(tu.one("tfield --keep key", {"key": "a", "tile": "mine"})) == ["key"]
    np.save("a-1.npy", x + 1)
    np.save("b.npy", x + 2)
    piped("ttile --size 8 a-1.npy b.npy | tmath 'x * 2' | ttile --join -o 'out/{key}.npy'")
    for name, value in ("a-1", 2), ("b", 4):
        assert np.array_equal(np.load(f"out/{name}.npy"), x + value)


def drawn_between():
    image = np.random.default_rng(0).integers(0, 256, (300, 600, 3), np.uint8)
    for record in image, {"key": "a", "image": image, "boxes": np.zeros((0, 4))}:
        (joined,) = piped("ttile --size 256 | tshow --each | ttile --join", record)
        tu.assert_same(joined["image"], image)


def refusals():
    x = np.ones((9, 9))
    for pattern, options in [
        ("--size S or --join", ""), ("--size must be", "--size 0"),
        ("less than --size", "--size 4 --overlap 4"), ("--overlap must", "--size 4 --overlap -1"),
        ("--size has 2", "--size 4,4 --layout dhw"), ("--size has 4", "--size 4,4,4,4"),
        ("layout 'xy'", "--size 4 --layout xy"), ("does not go with --join", "--join --size 4"),
        ("goes with --join", "--size 4 --iou .3"), ("--iou must", "--join --iou 0"),
        ("with --pad or --join", "--size 4 --fill 1"), ("takes a number", "--join --fill red"),
        ("from 0 to 1", "--size 4 --min-visible 2"), ("no -f", "--join -f x"),
    ]:
        tu.fails(2, pattern, "ttile " + options, x)
    boxes = np.float32([[1, 1, 3, 3]])
    for pattern, options, record in [
        ("9 channels.*--layout.*dhw", "", np.ones((9, 9, 9))),
        ("names 3 axes", "--layout dhw", x), ("need 2 to 4 axes", "", np.float32(1)),
        ("mask has shape", "", {"x": x, "mask": x[:3]}),
        ("one picture of h and w", "--layout dhw", {"x": np.ones((9, 9, 9)), "boxes": boxes}),
        ("labels has shape", "", {"x": x, "boxes": boxes, "labels": [1, 2]}),
        ("not finite", "", {"x": x, "boxes": boxes * np.nan}),
        ("--fill 300 does not fit in u8", "--pad --fill 300", x.astype("u1")),
    ]:
        tu.fails(1, pattern, "ttile --size 4 " + options, record)
    first, second, *_ = tu.run("ttile --size 4", {"x": x, "boxes": boxes})
    place = json.loads(first["tile"].item())
    tu.fails(1, "lacks the field tile", "ttile --join", x)
    tu.fails(1, "tbatch --split", "ttile --join", tu.one("tbatch --size 1", first))
    tu.fails(1, "earlier tile", "ttile --join", first, {**second, "x": np.ones((4, 4), "f4")})
    tu.fails(1, "only some tiles", "ttile --join", first, {**second, "more": 1})
    for change in {"at": [1, 0]}, {"at": [0, 99]}, {"step": [0, 4]}, {"size": [4]}, {"layout": "q"}:
        damaged = json.dumps({**place, **change}, separators=",:")
        tu.fails(1, "not as ttile wrote", "ttile --join", {**first, "tile": damaged})
    text = first["box_tile"].item()
    for damaged in b"?", text[:-3]:
        tu.fails(1, "not as ttile wrote", "ttile --join", {**first, "box_tile": [damaged]})


def skipping():
    given = pictures()
    bad = {**given[1], "boxes": np.float32([[0, 0, 1, np.inf]])}
    got = piped(f"{CUT} --skip-bad | ttile --join", given[0], bad, given[2], status=3, says="p1")
    tu.assert_records(got, given[::2])
    tiles = tu.run(CUT, *given)
    mixed = [tiles[0], np.ones(3), {**tiles[1], "image": np.ones((8, 8))}, *tiles[1:]]
    tu.assert_records(piped("ttile --join --skip-bad", *mixed, status=3, says="skipped"), given)


def training_set():
    data = Path(os.environ["DATA"], "detection")
    piped(f"tread {data} | twrite coco big --split val")
    for kind in "yolo", "coco", "voc", "tar":
        piped(f"tread big | ttile --size 128 --overlap 16 | twrite {kind} {kind}")
    ids = np.concatenate([tile["ids"] for tile in tu.run("tread coco")])
    assert len(set(ids)) == len(ids)
    wholes = {s["key"].item(): s for s in tu.run("tread big")}
    tiles = tu.run("tread yolo")
    assert len(tiles) == len(tu.run("tread coco")) == len(list(Path("yolo/images/val").iterdir()))
    assert len(tiles) > 12
    for tile in tiles:
        key, y, x = tile["key"].item().rsplit(b"-", 2)
        y, x, whole = int(y[1:]), int(x[1:]), wholes[key]
        assert np.abs(tile["image"] - whole["image"][y:y + 128, x:x + 128].astype(int)).mean() < 3
        boxes = np.clip(whole["boxes"] - [x, y, x, y], 0, 128)
        tu.assert_close(tile["boxes"], boxes[(boxes[:, 2:] > boxes[:, :2]).all(1)], 1e-4)
    piped("tread big --no-images | ttile --size 128 | twrite yolo none", status=1, says="twrite")
    labels = tu.run("tread big --no-images")
    tu.assert_records(piped("ttile --size 128 | ttile --join", *labels), labels)
    piped("tread big | ttile --size 128 | ttile --join | twrite yolo again")
    original = (data / "JPEGImages/cat.jpg").read_bytes()
    assert Path("again/images/val/cat.jpg").read_bytes() == original
    piped("tread big | ttile --size 128 | tmath '255 - x' | tcast u8 | ttile --join |"
          "twrite yolo dark")
    dark = np.asarray(Image.open(next(Path("dark/images/val").glob("cat.*"))))
    tu.assert_same(dark, 255 - wholes[b"val/cat"]["image"])


def memory():
    """Four pictures of 36 MB, whose tiles hold four times as much."""
    tu.save_hollow("big.npy", (3000, 3000), np.float32)
    peak = peak_memory("ttile --size 256 --overlap 128 big.npy big.npy big.npy big.npy |"
                       "ttile --join -j 1 | wc -c >count")
    assert int(Path("count").read_text()) > 4 * 36e6 and peak < 100e6, peak
