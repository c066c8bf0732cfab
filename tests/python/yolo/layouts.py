"""YOLO and VOC as exporters lay them out, and writing into a dataset that is there."""

import subprocess
from pathlib import Path

import numpy as np
import yaml

import process
import tu
from dataset_files import PIXELS, PNG, files, has, keys, put, says

BOX = [[10, 5, 30, 15]]
ROW = "0 .5 .5 .5 .5\n"
XML = (
    "<annotation><object><name>cat</name><bndbox><xmin>10</xmin><ymin>5</ymin>"
    "<xmax>30</xmax><ymax>15</ymax></bndbox></object></annotation>"
)


def sample(key, name="cat", classes=None, **more):
    classes = classes or [name]
    labels = [classes.index(name)]
    return dict(key=key, image=PIXELS, boxes=np.float32(BOX), labels=labels, classes=classes) | more


def described(folder):
    return yaml.safe_load(Path(folder, "data.yaml").read_text())


def names(source):
    """The class of each sample's one box, which must be BOX, by its key."""
    records = tu.decode(quiet(f"tread {source}").stdout)
    assert all(r["boxes"].tolist() == BOX for r in records), records
    return {r["key"].item().decode(): r["classes"][r["labels"][0]].decode() for r in records}


def quiet(command, *records):
    done = says(command, 0, "", *records)
    assert not done.stderr, (command, done.stderr)
    return done


def labelled(picture, row=ROW):
    put(picture + ".png", PNG)
    put(picture.replace("images", "labels") + ".txt", row)


def refused(command, text, *records):
    before = files(".")
    says(command, 1, text, *records)
    assert files(".") == before


def keypoint_shapes():
    points = [[[10, 5, 2], [20, 10, 2]]]
    pose = dict(keypoints=np.float32(points))
    put("d/data.yaml", "names: [cat]\nkpt_shape: [2, 3]\nflip_idx: [1, 0]\nauthor: me\n")
    quiet("twrite yolo d", sample("a", **pose))
    quiet("twrite yolo d", dict(key="b", image=PIXELS))
    assert [described("d")[m] for m in ("kpt_shape", "flip_idx", "author")] == [
        [2, 3], [1, 0], "me"
    ]
    has(tu.run("tread d")[0], boxes=BOX, keypoints=points)
    refused("twrite yolo d", "kpt_shape", sample("c", keypoints=np.ones((1, 3, 3))))
    quiet("twrite yolo d", sample("b"))
    assert Path("d/labels/b.txt").read_text() == "0 0.5 0.5 0.5 0.5" + " 0" * 6 + "\n"
    quiet("twrite yolo d", sample("a"), sample("b"))
    assert not {"kpt_shape", "flip_idx"} & set(described("d"))

    put("flat/data.yaml", "train: images/train\nnames: [cat]\nkpt_shape: [2, 2]\n")
    labelled("flat/images/train/a", "0 .5 .5 .5 .5 .25 .25 .5 .5\n")
    quiet("twrite yolo flat --split val", sample("a", **pose))
    assert [r["keypoints"].tolist() for r in tu.run("tread flat")] == [points] * 2
    unseen = sample("a", keypoints=np.float32([[[10, 5, 1], [20, 10, 0]]]))
    says("twrite yolo flat --split val", 0, "1 keypoints became visible", unseen)
    has(tu.one("tread flat --split val"), keypoints=[[[10, 5, 2], [0, 0, 0]]])


def class_numbers():
    quiet("twrite yolo d --split train", sample("a", "cat"))
    quiet("twrite yolo d --split val", sample("b", "dog"))
    order = ["bird", "dog", "cat"]
    want = {"train/a": "cat", "val/b": "dog"}
    says("twrite yolo d", 1, "inside", sample("train/c", "cat", order), sample("../up"))
    assert names("d") == want
    quiet("twrite yolo d --add", sample("val/d", "bird", order))
    assert names("d") == want | {"val/d": "bird"}
    assert described("d")["names"] == {0: "cat", 1: "dog", 2: "bird"}
    assert keys("tread d --split val") == ["b", "d"]


def renumbering():
    quiet("twrite yolo d", sample("a", "cat"), sample("b", "dog"))
    put("order", "dog\ncat\n")
    quiet("tpipe 'tread --no-images d --classes order | twrite yolo d'")
    assert names("d") == {"a": "cat", "b": "dog"}
    assert Path("d/labels/a.txt").read_text() == "1 0.5 0.5 0.5 0.5\n"
    for folder in "d", "fresh":
        quiet(f"twrite yolo {folder}", sample("a", "ant"), sample("b", "bee"))
    assert files("d") == files("fresh")


def racing_jobs():
    with subprocess.Popen("twrite yolo d --split val".split(), stdin=subprocess.PIPE) as slow:
        slow.stdin.write(tu.encode([sample("b", "dog")]))
        slow.stdin.flush()
        process.wait_until(lambda: list(Path("d").glob("labels/val/.tu-*")))
        quiet("twrite yolo d --split train", sample("a", "cat"))
    assert slow.returncode == 0 and names("d") == {"train/a": "cat", "val/b": "dog"}


def other_descriptions():
    dog = sample("b", "dog")
    put("u/dataset.yaml", "train: images/train\nval: images/train\nnames: [cat]\n")
    put("listed/classes.txt", "cat\n")
    put("outer/classes.txt", "cat\n")
    put("r/data.yaml", "train: ../train/images\nval: ../train/images\nnames: [cat]\n")
    for part in "u/images/train", "listed/images/train", "outer/train/images", "r/train/images":
        folder = part.split("/")[0]
        labelled(f"{part}/a")
        tu.run(f"twrite yolo {folder} --split val", dog)
        assert names(folder) == {"train/a": "cat", "val/b": "dog"}
        assert keys(f"tread {folder} --split train") == ["a"]
        assert keys(f"tread {folder} --split val") == ["b"]
    refused("twrite yolo r --split train", "../train/images", dog)
    said = tu.call(["tpipe", "tread r | twrite yolo r"])
    assert said.returncode == 0 and b"1 of the old layout stay unused" in said.stderr
    assert names("r") == {"train/a": "cat", "val/b": "dog"}
    labelled("whole/images/a")
    labelled("loose/a")
    for folder, why in ("whole", "without parts"), ("loose", "beside its pictures"):
        refused(f"twrite yolo {folder} --split val", why, dog)
    put("broken/data.yaml", "names: [cat\n")
    refused("twrite yolo broken", "data.yaml", dog)


def keys_with_images():
    quiet("twrite yolo d", *map(sample, ["images/a", "x/images/images/b", "my-images/images"]))
    assert list(names("d")) == ["a", "my-images/images", "x/b"]
    assert {"images/a.jpg", "labels/a.txt", "images/x/b.jpg", "labels/x/b.txt"} < set(files("d"))
    says("twrite yolo twins", 1, "the same key but for", sample("a"), sample("images/a"))
    says("twrite yolo d --split images", 2, "cannot be named")
    put("nested/images/images/a.png", PNG)
    put("nested/labels/images/a.txt", ROW)
    assert names("nested") == {"images/a": "0"}
    put("nested/data.yaml", "train: images\nval: images\nnames: [cat]\n")
    says("tread nested", 1, "Ultralytics would not find")
    assert len(names("nested --from yolo")) == 1


def part_names():
    both = sample("train2017/a"), sample("val2017/b")
    quiet("twrite yolo once", *both)
    for record in reversed(both):
        quiet("twrite yolo jobs", record)
        part, key = record["key"].split("/")
        quiet(f"twrite yolo split --split {part}", sample(key))
    assert files("once") == files("jobs") and described("once") == described("split")
    assert [described("once")[part] for part in ("train", "val")] == [
        "images/train2017", "images/val2017"
    ]
    quiet("twrite yolo once", sample("train2014/c"))
    assert keys("tread once --split train") == ["a", "c"]
    refused("twrite yolo once", "the records are in none", sample("loose"))
    quiet("twrite voc apart", *both)
    assert keys("tread apart --split val2017") == ["val2017/b"]
    for part in "train", "val":
        quiet(f"twrite voc v --split {part}", sample(part[0]))
    assert names("v") == {"t": "cat", "v": "cat"}
    assert names("v --split val") == {"v": "cat"}


def old_pictures():
    for kind in "yolo", "voc":
        quiet(f"twrite {kind} {kind} --image-format png", sample("a"))
        for options, extension in ("--no-images", "png"), ("", "png"), ("--quality 90", "jpg"):
            quiet(f"twrite {kind} {kind} {options}", sample("a", "dog"))
            assert names(kind) == {"a": "dog"}
            assert [path.name for path in Path(kind).glob("*mages/*.*")] == [f"a.{extension}"]


def poses_and_polygons():
    for points, count in (".4 .4 2 .6 .6 1", 2), ("0 0 0 0 0 0", 2), (".4 .4 2", 1):
        labelled("d/images/a", f"0 .5 .5 .2 .2 {points}\n")
        says("tread d", 1, f"kpt_shape: [{count}, 3]")
    for corners in "0 0 .5 0 1 0 1 1 0 1", "1 0 1 1 0 1 0 0", "1 1 .5 1 0 1 0 .5 0 0":
        labelled("d/images/a", f"0 {corners}\n")
        has(tu.one("tread d"), boxes=[[0, 0, 40, 20]])


def label_places():
    put("d/data.yaml", "names: {0: cat}\npath: .\ntrain: train.txt\n")
    put("d/train.txt", "data/images/train/a.png\n")
    labelled("d/images/train/a")
    assert names("d") == {"train/a": "cat"}
    for folder in "d/images/train", "d/images/train/":
        assert names(f"--from yolo {folder}") == {"a": "0"}
    assert names("--from yolo d/images") == {"train/a": "0"}
    put("d/images/train/a.txt", "1" + ROW[1:])
    assert names("--from yolo d/images/train") == {"a": "1"}
    labelled("d/data/images/train/a")
    assert names("d") == {"data/train/a": "cat"}


def exports():
    put("cvat/obj.names", "cat\n")
    put("cvat/train.txt", "data/obj_train_data/a.png\n")
    labelled("cvat/obj_train_data/a")
    assert names("cvat") == {"obj_train_data/a": "cat"}
    for part in "train", "valid":
        put(f"voc/{part}/a.png", PNG)
        put(f"voc/{part}/a.xml", XML)
    assert names("voc") == {"train/a": "cat", "valid/a": "cat"}
    assert names("voc --split valid") == {"a": "cat"}
    put("d/cat/a.png", PNG)
    put("d/cat/a.txt", "1 cat on 2 of 3 mats\n")
    quiet("tread d")
    Path("d/cat/a.txt").unlink()
    for name, text in ("my.names", "cat"), ("cat/a.txt", ROW):
        put(f"d/{name}", text)
        says("tread d", 1, "--from yolo")
        quiet("tread d --from files")
        Path("d", name).unlink()


def channels():
    def bands(key, count):
        return sample(key) | {"image": np.dstack([PIXELS] * 2)[..., :count]}

    for count, want in (1, None), (3, None), (4, None), (6, 6):
        quiet(f"twrite yolo d{count}{'' if want else ' --image-format png'}", bands("a", count))
        assert described(f"d{count}").get("channels") == want
    says("twrite yolo d6 --add", 1, "6 channels would stay", bands("b", 3))
    says("twrite yolo mixed", 1, "from 3 to 6 channels", bands("a", 6), bands("b", 3))
    for count in 1, 4:
        put(f"d{count}/data.yaml", f"train: images\nval: images\nchannels: {count}\nnames: [cat]")
        record = tu.one(f"tread d{count}")
        assert np.array_equal(np.atleast_3d(record["image"]), bands("a", count)["image"])
        quiet(f"twrite yolo copy{count}", record)
        assert described(f"copy{count}")["channels"] == count
        quiet(f"twrite yolo copy{count}", tu.one(f"tread d{count} --channels 3"))
        assert described(f"copy{count}")["channels"] == 3
        quiet("twrite yolo d3 --add", record | {"key": f"b{count}"})
        assert "channels" not in described("d3")
    says("twrite yolo unnamed", 1, "empty name", sample("a", classes=["", "cat"]))
