"""COCO: all that a file says reaches the records, and a copy."""

import json
import math
from pathlib import Path

import numpy as np

import tu
from dataset_files import PNG, has, keys, put, says
from process import shell

TRIANGLE = [1.25, 2, 30.1, 2, 10, 15.07]
STRIPE = {"size": [20, 40], "counts": [40, 60, 700]}
STRIPE_TEXT = {"size": [20, 40], "counts": "X1l1le0"}


def image(number, **members):
    return {"id": number, "file_name": f"{number}.png", "height": 20, "width": 40, **members}


def annotation(number, **members):
    usual = {"image_id": 1, "category_id": 1, "bbox": [2, 3, 10, 5], "area": 50, "iscrowd": 0}
    return {"id": number, **usual, **members}


def category(number, name, **members):
    return {"id": number, "name": name, "supercategory": "", **members}


def dataset(folder, annotations, images=None, categories=None, **members):
    document = {
        "info": {},
        "licenses": [],
        "images": images or [image(1)],
        "categories": categories or [category(1, "cat")],
        "annotations": annotations,
        **members,
    }
    put(f"{folder}/annotations.json", json.dumps(document))
    for entry in document["images"]:
        put(f"{folder}/images/{entry['file_name']}", PNG)
    return document


def without_twins(pairs):
    assert len(dict(pairs)) == len(pairs), pairs
    return dict(pairs)


def written(folder):
    return json.loads(Path(folder, "annotations.json").read_text(), object_pairs_hook=without_twins)


def copy(source, stage="cat", options="--no-images"):
    shell(f"rm -rf out; tread {options} {source} | {stage} | twrite coco out")
    return written("out")


def outlines():
    fine = [math.pi, 1 / 3, 20, 1e-9, 3e6, 18, -0.001, 7]
    source = dataset("d", [
        annotation(1, segmentation=[TRIANGLE, fine]),
        annotation(2, segmentation=STRIPE, iscrowd=1),
        annotation(3, segmentation=STRIPE),
        annotation(4, segmentation=STRIPE_TEXT, iscrowd=1),
        annotation(5, segmentation=STRIPE_TEXT),
        annotation(6, segmentation=[]),
    ], [image(1), image(2)])
    full, empty = tu.run("tread d")
    want = np.reshape(TRIANGLE + [np.nan] * 2 + fine, (8, 2))
    tu.assert_same(full["box_polygons"][0], want)
    assert np.isnan(full["box_polygons"][1:]).all() and "masks" not in full
    has(full, box_runs=[[0] * 3, *[STRIPE["counts"]] * 4, [0] * 3])
    assert list(empty) == list(full)
    assert copy("d") == source
    source = dataset("e", [annotation(1, segmentation=[TRIANGLE])])
    assert copy("e", options="--no-images --masks") == source


def members():
    source = dataset(
        "d",
        [
            annotation("a-1", image_id="x y", category_id="pet", attributes={"hidden": True}),
            annotation("007", image_id=2, extra=[1.5, None, {"é": 'a"\n'}], track=2 ** 70),
            annotation(2 ** 70, image_id=2, ignore=0),
        ],
        [image("x y", license=3, tags=[]), image(2, date_captured=None)],
        [category(1, "cat", supercategory="animal"), category(2, "cat", colour=[1, 2]),
         category("pet", "dog")],
        info={"year": 2020}, licenses=[{"id": 3, "name": "CC"}], type="instances",
        videos=[{"id": 1}], empty=[],
    )
    first, second = tu.run("tread d")
    assert json.loads(first["box_attributes"][0]) == {"id": "a-1", "attributes": {"hidden": True}}
    assert json.loads(second["image_attributes"].item()) == {"date_captured": None}
    carried = json.loads(first["dataset_attributes"].item())
    assert carried["classes"]["cat"] == {"supercategory": "animal"}
    assert carried["coco"]["info"] == {"year": 2020}
    assert copy("d") == source
    dataset("plain", [annotation(1, segmentation=[], keypoints=[], num_keypoints=0)])
    assert not [name for name in tu.one("tread plain") if "attributes" in name or "box_" in name]
    clash = {"box_attributes": ['{"bbox":1,"area":2,"id":"x"}'], "image_attributes": '{"width":1}'}
    tu.run("twrite coco clash", {**tu.one("tread plain"), **clash})
    assert written("clash")["annotations"] == [annotation(1)]
    assert written("clash")["images"][0]["width"] == 40


def loose_coordinates():
    source = dataset("d", [annotation(1, face_box=[3, 4, 2, 2], colour=[1, 2, 3], bbox_mode=1)])
    assert copy("d") == source
    (mirrored,) = copy("d", "taugment --hflip", "")["annotations"]
    assert mirrored == annotation(1, bbox=[28, 3, 10, 5], colour=[1, 2, 3], bbox_mode=1)


def licences():
    sources = {"a": [(1, "BY"), (2, "NC")], "b": [(1, "NC"), (2, "NC"), (3, "SA")]}
    for name, listed in sources.items():
        images = [image(n, file_name=f"{name}{n}.png", license=n) for n in (1, 2, 3)]
        dataset(name, [], images, licenses=[{"id": n, "name": text} for n, text in listed])
    joined = copy("a b")
    names = {entry["id"]: entry["name"] for entry in joined["licenses"]}
    assert len(names) == len(joined["licenses"])
    got = [names.get(entry["license"]) for entry in joined["images"]]
    assert got == ["BY", "NC", None, "NC", "NC", "SA"], got


def keypoints():
    names = ["nose", "left_eye", "right_eye", "l_ear", "r_ear", "RightArm", "LeftArm", "paw_right",
             "paw_left", "LHip", "RHip", "left_only"]
    points = [value for i in range(12) for value in (i + 1, 5, 2)]
    source = dataset("d", [
        annotation(1, keypoints=points, num_keypoints=12),
        annotation(2, category_id=2, keypoints=[4, 5, 2, 0, 0, 0], num_keypoints=2),
        annotation(3, category_id=3),
    ], categories=[
        category(1, "cat", keypoints=names, skeleton=[[1, 2]]),
        category(2, "door", keypoints=["top right", "top left"]),
        category(3, "ball"),
    ])
    same = list(range(12))
    pairs = [0, 2, 1, 4, 3, 6, 5, 8, 7, 10, 9, 11]
    has(tu.one("tread d"), box_flip_idx=[pairs, [1, 0] + same[2:], same])
    assert copy("d") == source
    nameless = {"boxes": [[1, 1, 9, 9]], "keypoints": np.ones((1, 3, 3)), "size": [20, 40]}
    tu.run("twrite coco pairs --no-images", {**nameless, "box_flip_idx": [[2, 1, 0]]})
    has(tu.one("tread --no-images pairs"), box_flip_idx=[[2, 1, 0]])
    dataset("e", [annotation(1, bbox=None, keypoints=[20, 10, 2, 0, 0, 0, 30, 15, 1])])
    has(tu.one("tread e"), boxes=[[20, 10, 30, 15]])


def rotation():
    turned = annotation(1, bbox=[10, 8, 16, 4], area=64, segmentation=[],
                        attributes={"rotation": 30.5, "occluded": False})
    straight = annotation(2, segmentation=[], attributes={"rotation": 0})
    source = dataset("d", [turned, straight])
    corners = 18 + 10j + np.array([-8 - 2j, 8 - 2j, 8 + 2j, -8 + 2j]) * np.exp(30.5j * np.pi / 180)
    corners = np.stack([corners.real, corners.imag], 1)
    record = tu.one("tread d")
    tu.assert_close(record["box_polygons"][0], corners, 1e-9)
    tu.assert_close(record["boxes"][0], [*corners.min(0), *corners.max(0)], 1e-6)
    assert copy("d") == source
    mirrored = copy("d", "taugment --hflip", "")["annotations"][0]
    assert (mirrored["bbox"], mirrored["attributes"]["rotation"]) == ([14, 8, 16, 4], 329.5)
    skewed = copy("d", "taugment --resize 20,80", "")["annotations"][0]
    assert skewed["attributes"]["rotation"] == 0
    tu.assert_close(np.array(skewed["segmentation"]), [(corners * [2, 1]).ravel()], 1e-5)


def bad_annotations():
    images = [image(1), image(2)]
    for members, message in (
        ({"bbox": [1, 2, 3]}, "annotation number 2: bbox has 3 numbers"),
        ({"category_id": 9}, "category_id 9, which is not listed"),
        ({"segmentation": [[1, 2, 3]]}, "odd"),
        ({"segmentation": {"size": [2, 2], "counts": [4]}}, "its mask is 2 by 2"),
        ({"bbox": None, "points": [1, 2]}, "it has points, but no bbox"),
    ):
        dataset("d", [annotation(1), annotation(2, image_id=2, **members)], images)
        says("tread d", 1, message)
        (good,) = tu.decode(says("tread d --skip-bad", 3, message).stdout)
        has(good, key=b"1", boxes=[[2, 3, 12, 8]])
    dataset("d", [annotation(1), annotation(2, image_id=5)], images)
    says("tread d", 1, "images that are not listed")
    assert len(tu.decode(says("tread d --skip-bad", 3, "the first in 5").stdout)) == 2
    for blank in {"bbox": []}, {"bbox": None, "segmentation": [[]], "category_id": None}:
        dataset("d", [annotation(1), annotation(2, image_id=2, **blank)], images)
        assert [len(r["boxes"]) for r in tu.run("tread d")] == [1, 0]
    dataset("d", [annotation(n, bbox=None, category_id=n) for n in (1, 2)], images)
    says("tread d", 1, "no annotation has a bbox")


def exports():
    for n, (file, name, picture, key, part) in enumerate((
        ("result.json", "images/a.png", "images/a.png", "images/a", None),
        ("result.json", "images\\1/a.png", "images/a.png", "images/1/a", None),
        ("result.json", "..\\..\\media\\upload\\4\\a.png", "images/a.png", "a", None),
        ("result.json", "/data/local-files/?d=x/a%20b.png", "images/a b.png", "a%20b", None),
        ("labels.json", "a.png", "data/a.png", "a", None),
        ("validation/labels.json", "a.png", "validation/data/a.png", "validation/a", "validation"),
        ("annotations/instances_default.json", "a.png", "images/a.png", "default/a", None),
        ("annotations/instances_Train.json", "a.png", "images/Train/a.png", "Train/a", "Train"),
        ("annotations/person_keypoints_val.json", "a.png", "images/val/a.png", "val/a", "val"),
        ("valid/_annotations.coco.json", "a.png", "valid/a.png", "valid/a", "valid"),
    )):
        put(f"d{n}/{file}", json.dumps({"images": [image(1, file_name=name)],
                                        "annotations": [annotation(1)]}))
        put(f"d{n}/{picture}", PNG)
        record = tu.one(f"tread d{n}")
        has(record, key=key.encode(), boxes=[[2, 3, 12, 8]])
        assert (record["split"].item().decode() if "split" in record else None) == part, file
    put("d7/annotations/person_keypoints_Train.json", "{}")
    assert keys("tread d7") == ["Train/a"]


def names():
    record = {"image": np.zeros((4, 4, 3), np.uint8)}
    for key, why in ("a\\b", "backslash"), ("c:/a", "would be read back as"):
        says("twrite coco refused", 1, why, {**record, "key": key})
    for n, part in enumerate(("images", "annotations", "a.json", "x y", "instances_b")):
        tu.run(["twrite", "coco", f"d{n}", "--split", part], {**record, "key": "k.png/é.jpg"})
        assert keys(f"tread d{n} --split '{part}'") == ["k.png/é.jpg"]


def other_files():
    def describe(path, name):
        put(path, json.dumps({"images": [image(1, file_name=name)], "annotations": [annotation(1)],
                              "categories": [category(1, "cat")]}))

    for path in "d/images/train/a.png", "d/images/val/b.png", "r/train/a.png", "r/valid/b.png":
        put(path, PNG)
    for name in "instances_train", "person_keypoints_train", "stuff_train", "train", "tiny":
        describe(f"d/annotations/{name}.json", "a.png")
    describe("d/annotations/captions_val.json", "b.png")
    assert keys("tread d") == ["train/a"]
    for name in "val", "person_keypoints_val", "lvis_val", "more":
        describe(f"d/annotations/{name}.json", "b.png")
        if name in ("val", "person_keypoints_val"):
            assert keys("tread d") == ["train/a", "val/b"]
        else:
            tu.fails(1, f"{name}.json.*--from coco", "tread d")
            assert keys("tread d --from coco") == ["train/a"]
        Path(f"d/annotations/{name}.json").unlink()
    describe("d/annotations/escaped.json", "é.png")
    tu.fails(1, "escaped.json.*--from coco", "tread d")
    put("line.json", '{"folder": "images"}')
    assert tu.one("tread line.json")["folder"].item() == b"images"
    describe("r/train/_annotations.coco.json", "a.png")
    describe("r/valid/valid.json", "b.png")
    tu.fails(1, "valid.json.*--from coco", "tread r")
    assert keys("tread r --from coco") == ["train/a"]


def served_pictures():
    address = "/data/local-files/?d=set/b/a.png"
    put("d/result.json", json.dumps({"images": [image(1, file_name=address)], "annotations": []}))
    put("d/own.json", json.dumps([{"data": {"image": address}, "annotations": [{"result": []}]}]))
    for path in "d/a.png", "d/b/a.png":
        put(path, PNG)
        for source in "d/result.json", "d/own.json":
            has(tu.one(f"tread --no-images {source}"), path=path.encode())


def extents():
    boxes = np.random.default_rng(0).integers(0, 64000, (200, 4)) / 100
    boxes = [[473.07, 395.93, 9.19, 100]] + boxes.tolist()
    dataset("d", [annotation(n + 1, bbox=box) for n, box in enumerate(boxes)])
    shell("tread d --no-images | twrite coco copy")
    copy = json.loads(Path("copy/annotations.json").read_text())
    assert [each["bbox"] for each in copy["annotations"]] == boxes
