"""YOLO's four tasks, its saved predictions, and the other members of its YAML file."""

import json
from pathlib import Path

import numpy as np
import yaml
from scipy.spatial import ConvexHull

import tu
from dataset_files import PIXELS, PNG, files, has, put, says
from sample_outlines import filled, padded, to_runs
from yolo.layouts import BOX, described, labelled, quiet, refused, sample

SIZE = [40, 20]
TRIANGLE = "0.25 0.25 0.75 0.25 0.5 0.75"
PENTAGON = "0.25 0.25 0.5 0.1 0.75 0.25 0.7 0.75 0.3 0.75"
DIAMOND = "0.5 0.1 0.9 0.5 0.5 0.9 0.1 0.5"
RECTANGLE = "0.25 0.25 0.75 0.25 0.75 0.75 0.25 0.75"


def label(folder, key="a"):
    return Path(folder, "labels", f"{key}.txt").read_text()


def numbers(text):
    return np.loadtxt(text.splitlines())


def corners(line):
    return np.array(line.split()[1:], float).reshape(-1, 2) * SIZE


def task_of(record):
    return json.loads(record["dataset_attributes"].item())["yolo"]["task"]


def outlined(key, *polygons):
    rows = np.concatenate([np.vstack([p, [np.nan] * 2]) for p in polygons])[None, :-1]
    box = np.float32([[*np.nanmin(rows[0], 0), *np.nanmax(rows[0], 0)]])
    return sample(key, box_polygons=rows, boxes=box)


def copies():
    for task, lines in dict(
        segment=f"0 {TRIANGLE}\n0 {DIAMOND}\n",
        obb=f"0 {DIAMOND}\n0 0.1 -0.1 0.3 0.1 0.1 0.3 -0.1 0.1\n",
    ).items():
        labelled(f"{task}/images/a", lines)
        labelled(f"{task}/images/b", "")
        a, b = tu.run(f"tread {task}")
        assert task_of(a) == task_of(b) == task and len(b["box_polygons"]) == 0
        tu.assert_close(a["box_polygons"][1], corners(lines.splitlines()[1]), 1e-9)
        for target in f"{task}-copy", task:
            quiet(f"tpipe 'tread --no-images {task} | twrite yolo {target}'")
            assert label(target) == lines and described(target)["task"] == task
    tu.run("tpipe 'tread segment | tfield --drop box_polygons | twrite yolo segment --task detect'")
    assert described("segment")["task"] == "detect" and len(label("segment").split()) == 10
    for declared, line, task in (
        ("", "0.1 0.1 0.9 0.1 0.6 0.9 0.4 0.9", "segment"),
        ("task: segment", DIAMOND, "segment"),
        ("task: detect", DIAMOND, "obb"),
        ("task: obb", TRIANGLE, "segment"),
    ):
        put("d/data.yaml", f"names: [cat]\n{declared}")
        labelled("d/images/a", f"0 {line}\n0 .5 .5 .5 .5\n")
        assert task_of(tu.one("tread d")) == task
    labelled("plain/images/a")
    assert list(tu.one("tread plain")) == ["key", "image", "boxes", "labels", "classes"]


def traced_masks():
    rng = np.random.default_rng(3)
    masks = np.array([rng.random(PIXELS.shape[:2]) < share for share in (0.05, 0.5, 0.9, 1)])
    many = dict(boxes=np.float32(BOX * 4), labels=[0] * 4)
    runs = padded([to_runs(mask) for mask in masks], 0, np.uint32)
    dense = sample("a", masks=masks.astype(np.uint8), **many)
    quiet("twrite yolo d --task segment", dense, sample("b", box_runs=runs, **many))
    assert label("d", "a") == label("d", "b")
    for line, mask in zip(label("d").splitlines(), masks, strict=True):
        assert np.array_equal(filled([corners(line)], mask.shape), mask)
    assert np.array_equal(tu.run("tread d --masks")[0]["masks"], masks)


def joined_polygons():
    left = np.array([[2, 2], [12.2, 3], [7, 15.1]])
    for shift in 20, 4, 33:
        pieces = [left, left + [shift, 1]]
        tu.run("twrite yolo d --task segment", outlined("a", *pieces))
        got = corners(label("d"))
        differing = filled([got], (20, 40)) != filled(pieces, (20, 40))
        assert differing.sum() <= (6 if shift == 4 else 0) and (got <= SIZE).all()
    says("twrite yolo d --task segment", 0, "1 objects have no outline", sample("a"))
    assert label("d") == f"0 {RECTANGLE}\n"


def least_area(points):
    hull = points[ConvexHull(points).vertices]
    edges = np.roll(hull, -1, 0) - hull
    along = edges / np.linalg.norm(edges, axis=1, keepdims=True)
    return (np.ptp(hull @ along.T, 0) * np.ptp(hull @ (along[:, ::-1] * [1, -1]).T, 0)).min()


def smallest_rectangles():
    rng = np.random.default_rng(4)
    clouds = [rng.uniform(-4, 4, (count, 2)) + [20, 10] for count in [3, *range(5, 30)]]
    clouds += [cloud.round() for cloud in clouds[3:]]
    quiet("twrite yolo d --task obb", *(outlined(str(i), c) for i, c in enumerate(clouds)))
    for i, cloud in enumerate(clouds):
        a, b, c, d = corners(label("d", i))
        assert np.allclose(a + c, b + d) and abs((b - a) @ (d - a)) < 1e-6
        tu.assert_close(abs(np.linalg.det([b - a, d - a])), least_area(cloud), 1e-6)
        places = np.linalg.solve(np.transpose([b - a, d - a]), (cloud - a).T)
        assert np.abs(places - 0.5).max() < 0.5 + 1e-6
    huge = np.array([[-30, 5], [20, -20], [70, 15], [20, 40]], float)
    tu.run("twrite yolo huge --task obb", outlined("a", huge))
    assert (np.ptp(corners(label("huge")), 0) <= SIZE).all()


def poses():
    names = "kpt_names: {1: [nose, left_eye, right_eye]}"
    put("d/data.yaml", f"names: [cat, dog]\nkpt_shape: [3, 2]\nflip_idx: [0, 2, 1]\n{names}")
    labelled("d/images/a", "1 .5 .5 .5 .5 .25 .5 -1 -1 0 0\n")
    record = tu.one("tread d")
    has(record, keypoints=[[[10, 10, 2], [0, 0, 0], [0, 0, 0]]], box_flip_idx=[[0, 2, 1]])
    classes = json.loads(record["dataset_attributes"].item())["classes"]
    assert classes == {"dog": {"keypoints": ["nose", "left_eye", "right_eye"]}}
    put("order", "dog\n")
    quiet("tpipe 'tread d --classes order | twrite yolo copy'")
    got = described("copy")
    assert got["kpt_shape"] == [3, 2] and got["flip_idx"] == [0, 2, 1]
    assert got["kpt_names"] == {0: classes["dog"]["keypoints"]}
    missing = np.array(label("copy").split()[7:], float)
    assert len(missing) == 4 and (missing < 0).all() and (missing > -0.01).all()
    put("d/data.yaml", "names: [cat, dog]\nkpt_shape: [3, 2]\nflip_idx: [1, 0]\n")
    says("tread d", 1, "line 3: flip_idx")
    put("d/data.yaml", f"names: [cat, dog]\nkpt_shape: [3, 2]\n{names}")
    has(tu.one("tread d"), box_flip_idx=[[0, 2, 1]])

    posed = sample("b", keypoints=np.float32([[[10, 5, 1]]]))
    quiet("twrite yolo late", sample("a"), posed, sample("c"))
    assert label("late", "a") == label("late", "c") == "0 0.5 0.5 0.5 0.5 0 0 0\n"
    says("twrite yolo none --task pose", 1, "no record has any", sample("a"))


def one_form():
    triangle = outlined("a", corners(f"0 {TRIANGLE}"))
    posed = sample("a", keypoints=np.float32([[[10, 5, 2]]]))
    quiet("twrite yolo boxes --split train", sample("a"))
    refused("twrite yolo boxes --split val --task segment", "--task detect", triangle)
    refused("twrite yolo boxes --split val", "--task detect", posed)
    labelled("d/images/train/a", f"0 {PENTAGON}\n")
    put("d/data.yaml", "train: images/train\nnames: [cat]\n")
    refused("twrite yolo d --split val --task detect", "--task segment", triangle)
    refused("twrite yolo d --split val", "--task segment", posed)
    quiet("twrite yolo d --split val", triangle)
    quiet("twrite yolo d --split test", sample("a"))
    assert [label("d", f"{part}/a") for part in ("val", "test")] == [
        f"0 {TRIANGLE}\n", f"0 {RECTANGLE}\n"
    ]


def predictions():
    rng = np.random.default_rng(5)
    points = np.column_stack([rng.uniform(0.3, 0.7, (17, 2)), rng.uniform(0.1, 1, 17)]).round(3)
    box = "0.5 0.5 0.5 0.5"
    pose = " ".join([box, *(f"{value:g}" for value in points.flat)])
    for task, shape in dict(detect=box, segment=PENTAGON, obb=DIAMOND, pose=pose).items():
        for scores, tracks in ([0.875, 0.25], None), (None, [1, 12]), ([0.875, 0.25], [1, 12]):
            columns = [column for column in (scores, tracks) if column]
            lines = "".join(f"0 {shape} {' '.join(map(str, end))}\n" for end in zip(*columns))
            folder = f"{task}-{bool(scores)}-{bool(tracks)}"
            put(f"{folder}/a.png", PNG)
            put(f"{folder}/labels/a.txt", lines)
            record = tu.one(f"tread {folder}")
            got = [record[f].tolist() if f in record else None for f in ("scores", "box_track")]
            assert got == [scores, tracks] and task_of(record) == task, (folder, got)
            quiet(f"twrite yolo copy-{folder}", record)
            tu.assert_close(numbers(label(f"copy-{folder}")), numbers(lines), 1e-6)
    says("twrite yolo clean --task pose", 0, "left out: box_track", record)
    # Training takes a confidence for a label, so that becomes a visibility.
    points[:, 2] = np.where(points[:, 2] < 0.5, 0, 2)
    to_train_on = " ".join([box, *(f"{value:g}" for value in points.flat)])
    tu.assert_close(numbers(label("clean")), numbers(f"0 {to_train_on}\n" * 2), 1e-6)
    Path(f"{folder}/a.png").unlink()
    has(tu.one(f"tread {folder} --images clean/images"), key=b"a", box_track=[1, 12])


def two_readings():
    for line, cure, field in (
        ("0 .5 .5 .5 .5 1", "extra_columns: [track]", "box_track"),
        ("0 .5 .5 .5 .5 .9 1", "extra_columns: [score, track]", "scores"),
        ("0 .5 .5 .4 .4 .4 .6 .9 .6 .4 .8 .5 .6 .7 .4 .4 .95", "kpt_shape: [4, 3]", "keypoints"),
    ):
        put("d/data.yaml", "names: [cat]\n")
        labelled("d/images/a", line)
        says("tread d", 1, cure.split(": ")[1])
        put("d/data.yaml", f"names: [cat]\n{cure}\n")
        assert field in tu.one("tread d")
    labelled("damaged/images/a", f"0 {TRIANGLE}\n0 {PENTAGON} .5\n")
    says("tread damaged", 1, "line 2: it has 12 numbers")


def other_members():
    others = """
version: 1.10
quoted: "1.10"
tagged: !!str 5
public: yes
answer: 'no'
day: 2024-01-31
nothing:
"7": seven
8: eight
"on": [1, "2", 3.5e+3, 12:30, {a: ~}, [], 'é: #']
roboflow: &shared {version: 3, url: "https://example.org/a?b=c"}
again: *shared
download: |
  import os
    print("\\t")
"""
    put("d/data.yaml", f"path: /elsewhere\ntrain: images/train\nnames: ['no', '1']{others}")
    labelled("d/images/train/a")
    assert b"elsewhere" not in tu.one("tread d")["dataset_attributes"].item()
    quiet("tpipe 'tread d | twrite yolo copy'")
    before = files("copy")
    quiet("tpipe 'tread --no-images copy | twrite yolo copy'")
    assert files("copy") == before
    quiet("twrite yolo copy --split val", sample("b", "no"))
    own = dict(train="images/train", val="images/val", nc=2, names={0: "no", 1: "1"})
    assert described("copy") == yaml.safe_load(others) | own


def odd_names():
    names = ["yes", "no", "on", "1e3", "010", "null", "~", "é中", "a\nb", "a\n\x85\x1b\x7f\x9b\t\r"]
    quiet("twrite yolo d", sample("a", "yes", names))
    assert described("d")["names"] == dict(enumerate(names))
    assert [name.decode() for name in tu.one("tread d")["classes"]] == names
    text = Path("d/data.yaml").read_bytes().decode()
    assert "é中" in text and '"1e3"' in text and text.replace("\n", "").isprintable()
