"""Where YOLO's pictures and label files are found, and what parts they are in."""

import shutil
from pathlib import Path

import tu
from dataset_files import PNG, has, keys, put, says
from yolo.layouts import ROW, XML, labelled, names

OTHER_ROW = "0 .25 .25 .5 .5\n"


def parts(source):
    records = tu.run(f"tread {source}")
    return {r["key"].item().decode(): r["split"].item().decode() if "split" in r else None
            for r in records}


def part_names():
    for folder in "images/train2017", "images/test", "valid/images", "images/x", "images/y":
        labelled(f"d/{folder}/a")
    for members, want in (
        ("train: images/train2017\nval: ../valid/images", ["train2017", "valid"]),
        ("val: images/x\ntrain: [images/y, images/test]", ["train", "val", "train"]),
        ("train: [images/x, images/y]\nval: images/y", ["train", "val"]),
        ("train: images\nval: images/x\ntest: images/test", ["test", "train2017", "val", "train"]),
        ("train: [images/x, images/y]\nval: [images/y, images/x]", ["train", "train"]),
        ("val: images/train2017\ntrain: images/train2017", ["train2017"]),
        ("train: images/test\nval: images/x\ntest: images/test", ["test", "val"]),
        ("train: images/x\nvalidation: /content/set/images/y", ["train", "validation"]),
        ("train: images\nval: images", [None] * 4),
    ):
        put("d/data.yaml", f"names: [cat]\n{members}\n")
        assert list(parts("d").values()) == want, (members, parts("d"))
    put("d/data.yaml", "names: [cat]\ntrain: images/train2017\nval: ../valid/images\ntest: gone\n")
    for name in "train", "train2017", "val", "valid":
        assert keys(f"tread d --split {name}") == ["a"]
    says("tread d", 0, "there is no gone")
    says("tread d --split other", 1, "'other'")
    shutil.rmtree("d/valid")
    says("tread d", 1, "line 3: there is no ../valid/images")


def darknet():
    for key in "ab":
        put(f"voc/JPEGImages/{key}.png", PNG)
        put(f"voc/labels/{key}.txt", ROW)
        labelled(f"data/obj/{key}")
        labelled(f"roboflow/{'train' if key == 'a' else 'valid'}/{key}")
    assert names("voc") == {"JPEGImages/a": "0", "JPEGImages/b": "0"}
    put("data/obj.data", "classes= 1\ntrain = data/one.txt\nvalid=data/two.txt\nnames=data/my.list")
    put("data/one.txt", "data/obj/a.png\n")
    put("data/two.txt", f"{Path.cwd()}/data/obj/b.png\n")
    put("data/my.list", "cat\n")
    assert parts("data") == {"obj/a": "train", "obj/b": "valid"}
    assert names("data --split val") == {"obj/b": "cat"}
    put("chart.png", PNG)
    for source in ".", "data/obj.data":
        assert parts(source) == {"data/obj/a": "train", "data/obj/b": "valid"}
        assert names(f"{source} --split val") == {"data/obj/b": "cat"}
    put("data/one.txt", "data/obj/a.png\ndata/obj/b.png\n")
    assert parts(".") == {"data/obj/a": "train", "data/obj/b": "valid"}
    put("data/other.data", "train = data/gone.txt\n")
    says("tread .", 1, "make one the SOURCE")
    says("tread data/other.data", 1, "there is no data/gone.txt")
    put("roboflow/train/_darknet.labels", "cat\n")
    assert names("roboflow") == {"train/a": "cat", "valid/b": "cat"}
    assert parts("roboflow") == {"train/a": "train", "valid/b": "valid"}


def lists():
    put("d/data.yaml", "names: [cat]\ntrain: lists/t.txt\n")
    labelled("d/images/train/a")
    for line in "images/train/a.png", "d/images/train/a.png", r"C:\set\images\train\a.png":
        put("d/lists/t.txt", line)
        assert names("d") == {"train/a": "cat"}
    put("d/lists/t.txt", "images/train/a.png\nimages/train/gone.png\n")
    says("tread d --no-images", 1, "gone.png is missing")
    labelled("images/train/a", OTHER_ROW)
    says("tread d", 1, "start the list's lines with ./")
    put("d/data.yaml", "names: [cat]\npath: .\ntrain: images/train\n")
    says("tread d", 1, "make path absolute")


def as_ultralytics():
    labelled("images/set/train/a")
    put("d.yaml", f"path: {Path.cwd()}/images/set\ntrain: train\nnames: [cat]\n")
    assert names("d.yaml") == {"train/a": "cat"}
    put("linked/data.yaml", "train: images/train\nnames: [cat]\n")
    put("linked/labels/train/a.txt", ROW)
    Path("linked/images").mkdir()
    Path("linked/images/train").symlink_to(Path("images/set/train").resolve())
    assert names("linked") == {"train/a": "cat"}
    put("labels/set/train/a.txt", OTHER_ROW)
    says("tread linked", 1, "but Ultralytics reads")
    put("linked/one.yaml", "names: [cat]\n")
    Path("linked/data.yaml").rename("linked/two.yaml")
    says("tread linked", 1, "make one the SOURCE")


def missing_labels():
    put("d/data.yaml", "train: images/train\nval: images/val\nnames: [cat]\n")
    put("d/images/train/a.png", PNG)
    put("d/images/val/b.png", PNG)
    put("d/Labelled/train/a.txt", ROW)
    says("tread d", 1, "--from")
    says("tread d --split val", 1, "--from")
    assert keys("tread d --from yolo") == ["train/a", "val/b"]
    Path("d/Labelled").rename("d/labels")
    has(tu.one("tread d --split val"), boxes=[])
    put("d/labels/val/deleted.txt", ROW)
    says("tread d", 0, "deleted.txt")
    put("d/labels/val/B.png.txt", ROW)
    says("tread d", 1, "B.png.txt has no picture")


def label_studio():
    put("d/classes.txt", "ant\ncat\n")
    put("d/notes.json", '{"categories": [{"id": 0, "name": "ant"}, {"id": 1, "name": "cat"}], '
        '"info": {"year": 2025, "version": "1.0", "contributor": "Label Studio"}}')
    labelled("d/images/0a1b-a", "1" + ROW[1:])
    assert names("d") == {"0a1b-a": "cat"}


def unread_labels():
    put("d/data.yaml", "train: images/train\nval: images/val\nnames: [cat]\n")
    for key in "train/a", "train/c":
        labelled(f"d/images/{key}")
    for key in "train/b", "val/c":
        put(f"d/images/{key}.png", PNG)
    put("d/images/train/b.txt", "A caption.")
    put("d/labels/train/a.xml", XML)
    put("d/runs/predict/labels/c.txt", ROW)
    whole = ["train/a", "train/b", "train/c", "val/c"]
    assert keys("tread d") == whole and keys("tread d --split val") == ["c"]
    for path, text in (
        ("labels/valid/c.txt", ROW),
        ("images/val/c.txt", ROW),
        ("images/val/all.json", '{"annotations": []}'),
        ("images/train/b.json", '{"shapes": []}'),
        ("labels/train/b.xml", XML),
    ):
        put(f"d/{path}", text)
        for part in "", "--split " + ("train" if "train" in path else "val"):
            tu.fails(1, f"d/{path}.*--from yolo", f"tread d {part}")
        assert keys("tread d --from yolo") == whole
        Path("d", path).unlink()
    put("v/a.xml", XML)
    for key in "ab":
        put(f"v/{key}.png", PNG)
    put("v/a.txt", ROW)
    assert keys("tread v") == ["a", "b"]
    put("v/b.txt", ROW)
    tu.fails(1, "v/b.txt.*--from voc", "tread v")
    assert keys("tread v --from voc") == ["a", "b"]
