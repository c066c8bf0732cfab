"""Scores in YOLO's lines, and COCO's results."""

import json
from pathlib import Path

import numpy as np

import tu
from dataset_files import files, put, says

from .samples import scene, shell, write

SCORES = np.float32([.9123457, 1])
DIAMONDS = np.float64([[[1, 1], [2, 3], [1, 5], [0, 3]], [[2, 1], [3, 3], [2, 5], [1, 3]]])
TRIANGLES = np.float64([[[0, 1], [2, 1], [0, 5]], [[1, 1], [3, 1], [1, 5]]])
POINTS = np.float32([[[1, 2, .75], [2, 3, .25]]] * 2)


def yolo_lines():
    box = [[.125, .5, .25, 4 / 6], [.25, .5, .25, 4 / 6]]
    for task, more, want in [
        ("detect", {}, box),
        ("segment", {"box_polygons": TRIANGLES}, (TRIANGLES / [8, 6]).reshape(2, -1)),
        ("obb", {"box_polygons": DIAMONDS}, (DIAMONDS / [8, 6]).reshape(2, -1)),
        ("pose", {"keypoints": POINTS}, np.c_[box, (POINTS / [8, 6, 1]).reshape(2, -1)]),
    ]:
        records = [scene(0, [], scores=np.float32([])), scene(1, [3, 0], scores=SCORES, **more)]
        tu.run(f"twrite yolo {task} --task {task} --scores", *records)
        tu.assert_close(np.loadtxt(f"{task}/labels/p01.txt"), np.c_[[3, 0], want, SCORES], 1e-6)
        back = tu.run(f"tread {task}")[1]
        tu.assert_same(back["scores"], SCORES)
        for name, value in more.items():
            tu.assert_close(back[name], value, 1e-6)
        says(f"twrite yolo plain-{task} --task {task}", 0, "--scores keeps them", *records)
        assert np.loadtxt(f"plain-{task}/labels/p01.txt").shape[1] == 1 + len(want[0])
        shell(f"tbox eval --truth plain-{task} {task} -o score.json")
        assert abs(results("score.json")["ap"] - 1) < 1e-9, task
    assert np.loadtxt("plain-pose/labels/p01.txt")[0, 7::3].tolist() == [2, 0]
    tu.fails(1, "no scores", "twrite yolo none --scores", scene(0, [0]))
    tu.fails(1, "without --scores", "twrite yolo plain-detect --scores",
             scene(5, [0, 1], scores=SCORES))
    tu.fails(2, "cannot hold --scores", "twrite voc v --scores")


def make_truth(ids=(71, 40)):
    write("coco", "truth", [scene(i, [3, 0], id=own, class_ids=[3, 38, 6, 1],
                                  box_polygons=TRIANGLES) for i, own in enumerate(ids)])


def results(path="found.json"):
    return json.loads(Path(path).read_text())


def pairs():
    return [(found["image_id"], found["category_id"]) for found in results()]


def ids_of_the_truth():
    make_truth()
    want = [(71, 1), (71, 3), (40, 1), (40, 3)]
    score = "tmath 'scores = area / 10'"
    shell(f"tread truth | {score} | twrite coco-results found.json")
    assert pairs() == want
    # As after a detector, which has its own list of classes.
    put("model.txt", "bus\nkite\nperson\ncar\nzebra\n")
    shell(f"tread truth --classes model.txt | {score} | tfield --drop class_ids | "
          "twrite coco-results - >found.json")
    assert pairs() == want
    shell(f"tread truth --rename-class car=auto | {score} | twrite coco-results found.json")
    assert pairs() == want
    assert "left out: zebra" in shell(
        f"tread truth --classes model.txt | {score} |"
        "tmath 'labels = where(labels == 3, 4, labels)' | twrite coco-results found.json")
    assert pairs() == want[::2]
    foreign = [scene(i, [1, 0, 2], f"val/p0{i}", ["car", "person", "zebra"],
                     scores=np.float32([.5, .4, .3])) for i in range(2)]
    says("twrite coco-results found.json --truth truth", 0, "left out: zebra", *foreign)
    assert pairs() == want
    says("twrite coco-results found.json", 0, "--truth", {**foreign[0], "key": "000139"})
    assert pairs() == [(139, 2), (139, 1), (139, 3)]
    truth = results("truth/annotations.json")
    for item in truth["images"] + truth["annotations"]:
        name = "image_id" if "image_id" in item else "id"
        item[name] = {71: "71", 40: "forty"}[item[name]]
    put("truth/annotations.json", json.dumps(truth))
    for option in "", "--truth truth/annotations.json":
        shell(f"tread truth | {score} | twrite coco-results found.json {option}")
        assert [image for image, _ in pairs()] == ["71", "71", "forty", "forty"]


def shapes_read_back():
    make_truth([7])
    (truth,) = tu.run("tread truth --masks")
    common = dict(id=7, class_ids=[3, 38, 6, 1], scores=SCORES)
    tu.run("twrite coco-results found.json",
           scene(0, [3, 0], box_polygons=TRIANGLES, keypoints=POINTS, **common))
    first = results()[0]
    assert first["bbox"] == [0, 1, 2, 4] and first["keypoints"] == [1, 2, .75, 2, 3, .25]
    assert first["segmentation"]["size"] == [6, 8]
    back = tu.one("tread truth --detections found.json --masks")
    for name, want in ("masks", truth["masks"]), ("scores", SCORES), ("keypoints", POINTS):
        tu.assert_same(back[name], want)
    for kind in "bbox", "segm":
        shell(f"tbox eval --kind {kind} --truth truth/annotations.json found.json -o score.json")
        assert abs(results("score.json")["ap"] - 1) < 1e-9
    tu.run("twrite coco-results found.json", scene(0, [3, 0], box_polygons=DIAMONDS, **common))
    tu.assert_same(tu.one("tread truth --detections found.json")["box_polygons"], DIAMONDS)


def refusals():
    make_truth()
    old = files(".")
    found = scene(0, [0, 1], scores=SCORES)
    for status, pattern, options, *records in [
        (1, "would be lost", "truth/annotations.json", found),
        (2, "needs a .json file", "truth", found),
        (2, "one file", "found.json --split val", found),
        (1, "no scores", "found.json", scene(0, [0])),
        (1, "image_id 1 too", "found.json", {**found, "id": 1}, {**found, "id": 1, "key": "b"}),
        (1, "no picture of this key", "found.json --truth truth", {**found, "key": "b"}),
        (1, "none of the detections", "found.json --truth truth", {**found, "classes": ["0", "1"]}),
    ]:
        tu.fails(status, pattern, f"twrite coco-results {options}", *records)
    assert files(".") == old
    tu.run("twrite coco-results found.json", scene(0, [], id=1))
    assert results() == []
