"""Datasets that are written or read in several pieces, which must agree."""

import gzip
import io
import json
import os
import signal
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

import process
import tu
from dataset_files import PIXELS, PNG, files, has, keys, put, says
from dataset_writers import start
from file_bytes import oriented_jpeg
from process import shell
from tfrecord_bytes import framed_example


def animal(name, **more):
    return dict(key=name, image=PIXELS, boxes=[[1, 2, 5, 6]], labels=[0], classes=[name], **more)


def names_in(command):
    return [r["classes"][r["labels"]].item().decode() for r in tu.run(command)]


def resharding():
    """The first shard is more than a pipe holds, and the new ones are more than may be open."""
    records = [dict(key=f"{i:03}", x=np.full(40000 * (i < 100), 0.5, "f4")) for i in range(140)]
    for kind in "tfrecord", "tar":
        tu.run(f"twrite {kind} {kind} --per-file 100", *records)
        second = Path(f"{kind}/data-00001.{kind}")
        second.rename(f"linked.{kind}")
        second.symlink_to(f"../linked.{kind}")
        second.chmod(0o600)
        shell(f"ulimit -n 40; tread -j1 {kind} | twrite -j1 {kind} {kind} --per-file 1")
        assert keys(f"tread {kind}") == [r["key"] for r in records]
        assert len(os.listdir(kind)) == 140
        assert second.is_symlink() and second.stat().st_mode & 0o777 == 0o600


def failed_rewrite():
    records = [dict(key=f"{i:03}", x=[i]) for i in range(80)]
    for kind in "tfrecord", "tar":
        command = f"twrite -j1 {kind} {kind} --per-file 1"
        tu.run(command, *records[-3:])
        before = files(kind)
        says(command, 1, "gone.jpg", *records, dict(key="k", path="gone.jpg"))
        assert files(kind) == before
        job = start(command, *records)
        process.wait_until(lambda: len(os.listdir(kind)) > 70)
        job.terminate()
        job.communicate()
        assert job.returncode == -signal.SIGTERM and files(kind) == before


def shared_label_maps():
    for folder, first, second in (
        ("a", "a/train.record", "a/val.record"),
        ("b", "b/part-0.tfrecord", "b/part-1.tfrecord"),
        ("c", "c --split a", "c"),
    ):
        tu.run(f"twrite tfrecord {first}", animal("cat"))
        tu.run(f"twrite tfrecord {second}", animal("dog"))
        cat, dog = tu.run(f"tread {folder}")
        has(cat, labels=[0], classes=[b"cat", b"dog"])
        has(dog, labels=[1], classes=[b"cat", b"dog"])
    for name in "cat", "dog":
        tu.run("twrite tfrecord alone", animal(name))
        has(tu.one("tread alone"), classes=[name.encode()], class_ids=[1])


def label_map_written_meanwhile():
    for folder, ids, status in ("clash", {}, 1), ("apart", dict(class_ids=[2]), 0):
        command = f"twrite -j1 tfrecord {folder} --split val --per-file 1"
        job = start(command, *[animal("dog", **ids)] * 2)
        process.wait_until(lambda: list(Path(folder).glob(".tu-*.new")))
        tu.run(f"twrite tfrecord {folder} --split train", animal("cat"))
        message = job.communicate()[1]
        assert job.returncode == status, message
        if status:
            assert b"another job" in message
            assert names_in(f"tread {folder}") == ["cat"]
            tu.run(command, *[animal("dog")] * 2)
        assert names_in(f"tread {folder}") == ["cat", "dog", "dog"]


def ids_and_names():
    def example(**text):
        return framed_example({"image/class/label": [1], **text})

    for name in "cat", "dog":
        put(f"d/{name}.record", example())
        put(f"d/{name}.pbtxt", f"item {{ id: 1 name: '/m/{name}' display_name: '{name}' }}")
    assert [r["classes"][r["label"]] for r in tu.run("tread d")] == [b"cat", b"dog"]
    put("cat.txt", "cat\n")
    for text in b"dog", b"/m/dog":
        data = example(**{"image/class/text": [text]})
        put("d/dog.record", data)
        has(tu.one("tread d/dog.record"), label=0, classes=[b"dog"])
        for classes in "cat.txt", "d/cat.pbtxt":
            done = process.run(["tread", "-", "--classes", classes], data)
            assert done.returncode == 1 and b"not among those of --classes" in done.stderr


def tar_classes():
    for name in "cat", "dog":
        tu.run(f"twrite tar d --split {name}", animal(name))
    for sources in "d", "d/cat-00000.tar d/dog-00000.tar":
        cat, dog = tu.run(f"tread {sources}")
        has(cat, labels=[0], classes=[b"cat", b"dog"])
        has(dog, labels=[1], classes=[b"cat", b"dog"])
    tu.run("twrite tar mixed.tar", animal("cat"), animal("dog"))
    assert names_in("tread mixed.tar") == ["cat", "dog"]
    tu.run("twrite tar soft.tar", dict(label=[0.25, 0.75], classes=np.array(["a", "b"], "S9")))
    has(tu.one("tread soft.tar"), label=[0.25, 0.75])


def joined_tars():
    for name in "cat", "dog":
        tu.run(f"twrite tar {name}.tar", dict(key=name, x=np.zeros(300_000, "u1")))
    cat, dog = Path("cat.tar").read_bytes(), Path("dog.tar").read_bytes()
    for data in cat + dog, gzip.compress(cat) + gzip.compress(dog):
        put("both.tar", data)
        assert keys("tread both.tar") == ["cat", "dog"]
        assert len(tu.decode(shell("cat both.tar | tread -"))) == 2
    put("tail.tar", cat + b"x" * 512)
    assert len(tu.decode(says("tread --skip-bad tail.tar", 3, "follows the end").stdout)) == 1
    damaged = bytearray(gzip.compress(cat + dog + bytes(3 << 20), 0))
    damaged[5000] ^= 77
    put("damaged.tar.gz", bytes(damaged))
    for option in "", "--skip-bad":
        says(f"tread {option} damaged.tar.gz", 1, "may be wrong")


def part_names():
    ours = ["train-00000-of-00010", "train-7.tfrecord", "train.3.record", "train.record",
            "train.record-00001-of-00004"]
    others = ["train-extra-00000.tfrecord", "train-2017-00000.tfrecord", "train.v2-00000.tfrecord",
              "train-extra-00000-of-00001", "train2.record"]
    for name in ours + others:
        put(f"d/{name}", framed_example({"key": [name.encode()]}))
    assert keys("tread d --split train") == ours
    assert keys("tread d --split train-2017") == ["train-2017-00000.tfrecord"]
    put("d/val-job1-0.record", framed_example({"key": [b"loose"]}))
    assert keys("tread d --split val") == ["loose"]


def coco_categories():
    def categories(part):
        coco = json.loads(Path(f"d/annotations/instances_{part}.json").read_text())
        names = {c["id"]: c["name"] for c in coco["categories"]}
        return names, coco["annotations"][0]["category_id"]

    tu.run("twrite coco d --split train", animal("cat"))
    tu.run("twrite coco d --split val", animal("dog"))
    assert categories("train") == ({1: "cat"}, 1)
    assert categories("val") == ({1: "cat", 2: "dog"}, 2)
    says("twrite coco d --split test", 0, "unlike another part", animal("owl", class_ids=[1]))
    assert categories("test") == ({1: "cat", 2: "dog", 3: "owl"}, 3)


def first_rows_of_tables():
    for name in "a.png", "b.png", "a":
        put(name, PNG)
    put("t.csv", "My boxes\na.png,1,2,1O,12,cat\nb.png,1,2,11,12,dog\n")
    says("tread t.csv", 1, "line 2: column 4 is '1O'")
    for first in "a.png,1,2,11,12,cat,", "a,1,2,11,12,cat":
        put("t.csv", f"0,1,2,3,4,5\n{first}\nb.png,1,2,11,12,dog\n")
        assert keys("tread t.csv") == ["a", "b"]
    table = "filename,width,height,class,x,y,{}\na.png,40,20,cat,1,2,5,5\n"
    put("t.csv", table.format("box_w,box_h"))
    has(tu.one("tread t.csv"), boxes=[[1, 2, 6, 7]])
    put("t.csv", table.format("dx,dy"))
    says("tread t.csv", 1, "box_width")


def turned_pictures():
    for orientation in 1, 3, 6:
        jpeg = oriented_jpeg(PIXELS, orientation)
        put("p.jpg", jpeg)
        tu.run("twrite tfrecord d.record --image-format png", dict(path="p.jpg"))
        data = Path("d.record").read_bytes()
        assert (jpeg in data) == (orientation == 1)
        if orientation > 1:
            stored = Image.open(io.BytesIO(data[data.index(b"\x89PNG"):]))
            upright = ImageOps.exif_transpose(Image.open("p.jpg"))
            tu.assert_same(np.asarray(stored), np.asarray(upright))
