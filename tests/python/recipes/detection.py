"""The manual's detection recipes, against the sample's own XML, Pillow and NumPy."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import yaml
from PIL import Image

import detectors
import tu
from recipes.page import recipe

KEYS = ["camera", "cat", "rocket"]


def picture(key):
    return np.asarray(Image.open(f"detection/JPEGImages/{key}.jpg").convert("RGB"))


def objects(key):
    """The names and boxes of one picture."""
    found = ElementTree.parse(f"detection/Annotations/{key}.xml").findall("object")
    sides = ["xmin", "ymin", "xmax", "ymax"]
    boxes = [[float(o.findtext(f"bndbox/{side}")) for side in sides] for o in found]
    return [o.findtext("name") for o in found], np.array(boxes)


def letterboxed(key, side):
    size = np.array(picture(key).shape[1::-1])
    inner = np.rint(size * side / size.max())
    return objects(key)[1] * np.tile(inner / size, 2) + np.tile((side - inner) // 2, 2)


def centred(boxes):
    return np.c_[(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]]


@recipe("Convert VOC to YOLO, with a train and val split")
def voc_to_yolo(run):
    run()
    dataset = yaml.safe_load(Path("yolo/data.yaml").read_text())
    (held_out,) = [path.stem for path in Path("yolo", dataset["val"]).iterdir()]
    for split, keys in {"val": [held_out], "train": sorted(set(KEYS) - {held_out})}.items():
        folder = Path("yolo", dataset[split])
        assert sorted(path.stem for path in folder.iterdir()) == keys
        for key in keys:
            original = Path(f"detection/JPEGImages/{key}.jpg")
            assert (folder / original.name).read_bytes() == original.read_bytes()
            rows = np.loadtxt(f"yolo/labels/{split}/{key}.txt")
            names, boxes = objects(key)
            assert [dataset["names"][int(label)] for label in rows[:, 0]] == names
            tu.assert_close(rows[:, 1:], centred(boxes) / (picture(key).shape[1::-1] * 2), 1e-5)


@recipe("Label a folder with a detector")
def label_folder(run):
    detectors.colour_finder("yolo11n.onnx", 640, 64)
    for path in Path("photos").iterdir():
        path.unlink()
    # Each patch fills one cell, and less of the next, whose box is a duplicate.
    Image.fromarray(detectors.patch(192, 320, [64, 64, 112, 96], 1)).save("photos/wide.png")
    Image.fromarray(detectors.patch(1280, 768, [0, 256, 192, 384], 0)).save("photos/tall.png")
    run()
    names = yaml.safe_load(Path("labelled/data.yaml").read_text())["names"]
    for key, size, found in [("wide", (320, 192), [("green", 16, 16, 144, 144)]),
                             ("tall", (768, 1280), [("red", 0, 64, 320, 576)])]:
        original, copy = (Image.open(f"{at}/{key}.png") for at in ("photos", "labelled/images"))
        tu.assert_same(np.asarray(copy), original)
        rows = np.loadtxt(f"labelled/labels/{key}.txt", ndmin=2)
        assert [names[int(label)] for label in rows[:, 0]] == [name for name, *_ in found]
        boxes = np.array([box for _, *box in found])
        tu.assert_close(rows[:, 1:5], centred(boxes) / (size * 2), 1e-5)


@recipe("Edit and split a dataset, and crop it for a classifier")
def edit_and_split(run):
    run()
    wanted, sizes = set(), {}
    for part in "train", "val":
        coco = json.loads(Path(f"edited/annotations/instances_{part}.json").read_text())
        names = {category["id"]: category["name"] for category in coco["categories"]}
        assert sorted(names.values()) == ["cat", "gear", "person", "rocket", "tower"]
        sizes[part] = len(coco["images"])
        for image in coco["images"]:
            key = Path(image["file_name"]).stem
            kept = ["gear" if name in ("camera", "tripod") else name
                    for name in objects(key)[0] if name != "eye"]
            assert kept == [names[a["category_id"]] for a in coco["annotations"]
                            if a["image_id"] == image["id"]]
            wanted |= {Path("crops", part, name, f"{key}-{i}.jpg") for i, name in enumerate(kept)}
    assert sizes == {"train": 2, "val": 1} and len(wanted) == 10
    assert set(Path("crops").rglob("*.jpg")) == wanted
    assert {Image.open(path).size for path in wanted} == {(64, 64)}


@recipe("Write five augmented copies")
def five_copies(run):
    run()
    coco = json.loads(Path("augmented/annotations.json").read_text())
    files = [Path("augmented/images", image["file_name"]) for image in coco["images"]]
    assert [path.stem for path in files] == [f"{key}-{i}" for key in KEYS for i in range(5)]
    assert len({path.read_bytes() for path in files}) == 15
    for image, path in zip(coco["images"], files):
        boxes = np.array([a["bbox"] for a in coco["annotations"] if a["image_id"] == image["id"]])
        assert len(boxes) >= 3 and boxes.min() >= 0
        assert (boxes[:, :2] + boxes[:, 2:] < np.add(Image.open(path).size, 0.01)).all()
    assert np.asarray(Image.open("sheet.png")).std() > 20


@recipe("Find the mean and deviation of each channel")
def channel_statistics(run):
    printed = re.findall(r"[\d.]+,[\d.]+,[\d.]+", run())
    pixels = np.concatenate([picture(key).reshape(-1, 3) for key in KEYS]) / 255
    figures = np.array([text.split(",") for text in printed], float)
    tu.assert_close(figures, [pixels.mean(0), pixels.std(0)], 1e-3)


@recipe("Score a detector's raw output")
def score_raw_output(run):
    """The detector finds every object, but also a near copy of it and a faint stray box."""
    classes = sorted({name for key in KEYS for name in objects(key)[0]})
    Path("raw").mkdir()
    for key in KEYS:
        boxes = centred(letterboxed(key, 320))
        scores = np.eye(len(classes))[[classes.index(name) for name in objects(key)[0]]]
        rows = [[boxes + 1, scores * 0.8], [boxes, scores * 0.9], [boxes / 2, scores / 99]]
        np.save(f"raw/{key}.npy", np.block(rows).astype("f4"))
    run()
    assert np.load("inputs/cat.npy").shape == (320, 320, 3)
    found = tu.load("found.npys")
    assert len(found) == len(KEYS)
    for key, record in zip(KEYS, found):
        tu.assert_close(record["boxes"], objects(key)[1], 1e-5)
    assert abs(json.loads(Path("score.json").read_text())["ap"] - 1) < 1e-9


def iou(a, b):
    sides = np.minimum(a[:, None, 2:], b[:, 2:]) - np.maximum(a[:, None, :2], b[:, :2])
    shared = sides.clip(0).prod(-1)
    return shared / (centred(a)[:, None, 2:].prod(-1) + centred(b)[:, 2:].prod(-1) - shared)


@recipe("Make the targets and box loss of a region proposal network")
def region_proposals(run):
    Path("offsets").mkdir()
    offsets = np.random.default_rng(1).normal(size=(len(KEYS), 2304, 4)).astype("f4")
    for key, values in zip(KEYS, offsets):
        np.save(f"offsets/{key}.npy", values)
    run()
    anchors = np.load("anchors.npy")
    losses = [json.loads(line) for line in Path("losses.jsonl").read_text().splitlines()]
    assert [loss["key"] for loss in losses] == KEYS
    records = tu.load("targets.npys")
    assert len(records) == len(KEYS)
    for key, record, predicted, loss in zip(KEYS, records, offsets, losses):
        truth, targets = letterboxed(key, 256), record["targets"]
        best = iou(truth, anchors).max(0)
        assert (targets >= 0).sum() == 256 and len(truth) <= (targets == 1).sum() <= 128
        assert (best[targets == 0] < 0.3).all() and (record["matches"][best > 0.701] >= 0).all()
        box = centred(truth[record["matches"][targets == 1]])
        anchor = centred(anchors[targets == 1])
        goals = np.c_[(box - anchor)[:, :2] / anchor[:, 2:], np.log(box[:, 2:] / anchor[:, 2:])]
        error = abs(predicted[targets == 1] - goals)
        assert abs(np.where(error < 1, error**2 / 2, error - 0.5).sum() / 256 - loss["loss"]) < 1e-5
