"""What a format cannot hold is a warning for a copy, and an error where it replaces its source."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
from PIL import Image

import tu
from dataset_files import PIXELS, PNG, files, put
from dataset_writers import names, sample
from file_bytes import encoded

JSON_LINES = "tfield --format jsonl"


def pipe(script, status=0, text=""):
    done = subprocess.run(["bash", "-o", "pipefail", "-c", script], capture_output=True, text=True)
    assert done.returncode == status and text in done.stderr, (script, done.returncode, done.stderr)
    return done.stderr


def refused(script, text):
    before = files("d")
    pipe(script, 1, text)
    assert files("d") == before, script


def yolo(line, members=""):
    shutil.rmtree("d", ignore_errors=True)
    put("d/data.yaml", f"train: images/train\nval: images/train\nnames: [cat]\n{members}")
    put("d/images/train/a.png", PNG)
    put("d/labels/train/a.txt", f"0 {line}\n")


def coco(folder, key, info, orphans=(), **members):
    shutil.rmtree(folder, ignore_errors=True)
    notes = [dict(id=7 + i, image_id=image, category_id=1, bbox=[2, 2, 8, 8], **members)
             for i, image in enumerate((5, *orphans))]
    put(f"{folder}/images/train/{key}.png", PNG)
    put(f"{folder}/annotations/instances_train.json", json.dumps(dict(
        info={"description": info}, images=[dict(id=5, file_name=f"{key}.png")], annotations=notes,
        categories=[dict(id=1, name="cat", supercategory=info)])))


def warns_or_refuses(stages, kind, text, cure=None, reader="tread d"):
    """A copy may be made again and again."""
    for _ in range(2):
        pipe(f"{reader} | {stages} | twrite {kind} copy", 0, text)
    shutil.rmtree("copy")
    for path in "d", '"$PWD/d/"':
        refused(f"{reader} | {stages} | twrite {kind} {path}", text)
    if cure:
        assert not pipe(f"{reader} | {stages} | {cure} | twrite {kind} d")


def every_kind_of_loss():
    triangle = ".25 .25 .75 .25 .5 .75"
    for stages, reader in (("tfield", "tread d"), ("taugment --hflip --copies 2", "tread d"),
                           ("tbatch --size 1 | tbatch --split", "tread d/data.yaml"),
                           (JSON_LINES, "tread --no-images d")):
        yolo(triangle)
        warns_or_refuses(stages, "yolo --task detect", "box_polygons",
                         "tfield --drop box_polygons", reader)
    yolo(triangle)
    warns_or_refuses("tfield", "yolo --task obb", "1 polygons became rectangles")
    for line, text in (".9 .5 .4 .5", "1 boxes were clipped"), ("1.5 .5 .2 .2", "were left out"):
        yolo(line)
        warns_or_refuses("tfield", "yolo", text, "tbox clip")
    yolo(".5 .5 .4 .5 1.2 .5 2", "kpt_shape: [1, 3]")
    warns_or_refuses("tfield", "yolo", "1 keypoints outside")
    coco("d", "a", "own", face_box=[3, 4, 2, 2])
    warns_or_refuses("taugment --hflip", "coco", "face_box", "tfield --drop box_attributes")
    shutil.rmtree("d")
    tu.run("twrite voc d", sample("a"))
    warns_or_refuses("""tmath 'image_attributes = "{\\"a b\\":1}"'""", "voc", "a b")
    warns_or_refuses("tmath 'crowd = labels == 0'", "voc", "marked difficult")


def sources_that_survive():
    coco("d", "a", "own", face_box=[3, 4, 2, 2], iscrowd=1)
    for _ in range(2):
        pipe("tread --from coco d | twrite yolo d", 0, "cannot hold crowds")
    yolo(".25 .25 .75 .25 .5 .75")
    shutil.copytree("d", "twin")
    pipe("tread d | twrite yolo twin --task detect", 0, "box_polygons")
    for line, members in (("0.7 0.5 0.6 1", ""), (".25 .25 1 .25 .5 1", "task: segment"),
                          (".5 .1 .9 .5 .5 .9 .1 .5", "task: obb"),
                          (".5 .5 1 1 .02 .02 2", "kpt_shape: [1, 3]")):
        yolo(line, members)
        pipe("tread d | taugment --rotate 25 --resize 23,37 --copies 3 | twrite yolo d")


def alpha():
    for least, status in (255, 0), (254, 1):
        yolo(".5 .5 .5 .5")
        pixels = np.dstack([PIXELS, np.full((20, 40), 255, "u1")])
        pixels[-1, -1, 3] = least
        put("d/images/train/a.png", encoded(pixels))
        pipe("tread d | taugment --hflip | twrite yolo d", status, "--channels keep" * status)
    pipe("tread d --channels keep | taugment --hflip | twrite yolo d")
    assert np.array_equal(Image.open("d/images/train/a.png"), pixels[:, ::-1])


def annotations_without_pictures():
    yolo(".5 .5 .5 .5")
    put("d/labels/train/gone.txt", "0 .5 .5 .5 .5\n")
    refused("tread d | twrite yolo d", "gone.txt has no picture")
    pipe("tread d | twrite yolo d --replace")
    assert not Path("d/labels/train/gone.txt").exists()
    for option in "", "--no-images":
        coco("d", "a", "own", orphans=[6])
        refused(f"tread d --skip-bad {option} | twrite coco d {option}", "only --replace removes")
    for kind, folder in ("coco", "images/val"), ("voc", "JPEGImages"):
        shutil.rmtree("d")
        tu.run(f"twrite {kind} d --split val --image-format png", *map(sample, "ab"))
        Path(f"d/{folder}/b.png").unlink()
        refused(f"tread d --skip-bad | twrite {kind} d", "only --replace removes")
        pipe(f"tread d --no-images | tbatch --head 1 | twrite {kind} d --no-images")
        assert names("tread d") == ["a"]


def coco_keeps_its_own():
    coco("new", "b", "other")
    for script in "tread new | twrite coco d --add", "tread new d | twrite coco d":
        coco("d", "a", "own")
        pipe(script, 0, "differ in info")
        written = json.loads(Path("d/annotations/instances_train.json").read_text())
        assert {i["file_name"]: i["id"] for i in written["images"]} == {"a.png": 5, "b.png": 1}
        assert {a["image_id"]: a["id"] for a in written["annotations"]} == {5: 7, 1: 1}
        assert written["info"]["description"] == written["categories"][0]["supercategory"] == "own"
    coco("d", "a", "own")
    pipe("tread new | twrite coco d --split val")
    refused("tread d --split val | twrite coco d --split train --add", "differ in info")


def shards_that_do_not_say_so():
    tu.run("twrite voc all --split val", *map(sample, "abcd"))
    for kind in "coco", "yolo", "voc":
        shutil.rmtree("d", ignore_errors=True)
        job = f"tread --no-images {{}} --shard {{}}/2 | {JSON_LINES} | twrite {kind} d"
        pipe(job.format("all", 0))
        if kind == "coco":
            refused(job.format("all", 1), "--add keeps")
        pipe(job.format("all", 1) + " --add")
        for source in "all", "d":
            refused(job.format(source, 0), "--add keeps")
            pipe(job.format(source, 0) + " --add")
        assert names("tread d") == list("abcd")
    for kind, part in ("coco", ""), ("tfrecord", "--split train"), ("tar", "--split train"):
        shutil.rmtree("d")
        tu.run(f"twrite {kind} d {part}", *map(sample, "abc"))
        refused(f"tread d --shard 0/3 | taugment --hflip | twrite {kind} d --split val",
                "divided in place")
