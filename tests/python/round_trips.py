"""Random datasets, sent round each format, and compared with what Python wrote at first."""

import json
from pathlib import Path

import numpy as np
import yaml

import tu
from dataset_files import KINDS, files, put
from file_bytes import encoded
from process import shell

SEEDS = range(6)
POINTS = ["nose", "left_eye", "right_eye"]
WORDS = ["plain", 'a "b" <c> & d', "é 中", "no", "1.0", "x\\y"]


def random_value(rng, depth=0):
    kind = rng.integers(7 if depth < 2 else 5)
    if kind < 5:
        return [None, bool(rng.integers(2)), int(rng.integers(-9, 9)), rng.integers(99) / 8 + 0.5,
                str(rng.choice(WORDS))][kind]
    items = [random_value(rng, depth + 1) for _ in range(rng.integers(3))]
    return items if kind == 5 else {f"m{i}": item for i, item in enumerate(items)}


def random_polygon(rng, width, height):
    """Its corners go round a centre, so it does not cross itself."""
    angles = np.sort(rng.permutation(12)[:rng.integers(5, 9)]) * np.pi / 6
    radii = rng.uniform(0.2, 0.45, angles.size)[:, None]
    corners = (0.5 + radii * np.stack([np.cos(angles), np.sin(angles)], 1)) * [width, height]
    return corners.round(2)


def runs_of(mask):
    flat = np.r_[0, mask.ravel("F"), 2]
    return np.diff(np.r_[0, np.flatnonzero(np.diff(flat))]).tolist()


def random_object(rng, image, has_points):
    width, height = image["width"], image["height"]
    row = dict(image_id=image["id"], category_id=int(rng.choice([3, 7])), iscrowd=0, area=12.5)
    corners = random_polygon(rng, width, height)
    low, high = corners.min(0), corners.max(0)
    row["bbox"] = [*low, *(high - low).round(2)]
    row["segmentation"] = [corners.ravel().tolist()]
    if rng.random() < 0.25:
        mask = (rng.random((height, width)) < 0.6).astype(int)
        row |= dict(iscrowd=1, segmentation=dict(size=[height, width], counts=runs_of(mask)))
    if has_points:
        flags = rng.integers(3, size=(3, 1))
        points = np.hstack([(rng.uniform(0.1, 0.9, (3, 2)) * [width, height]).round(1), flags])
        row["keypoints"] = (points * (flags > 0)).ravel().tolist()
        row["num_keypoints"] = int((flags > 0).sum())
    if rng.random() < 0.7:
        row["attributes"] = dict(occluded=bool(rng.integers(2)), note=random_value(rng))
    return row


def random_dataset(seed, folder):
    """A COCO dataset, as the JSON of each part."""
    rng = np.random.default_rng(seed)
    has_points = seed % 2 == 1
    pose = dict(keypoints=POINTS, skeleton=[[1, 2], [1, 3]]) if has_points else {}
    categories = [dict(id=id, name=str(name), supercategory="animal", **pose)
                  for id, name in zip((3, 7), rng.choice(WORDS, 2, replace=False))]
    parts = {}
    for part in ["train", "val", "test"][:rng.integers(2, 4)]:
        images, rows = [], []
        for number in range(rng.integers(1, 4)):
            height, width = rng.integers(12, 30, 2).tolist()
            images.append(dict(id=number + 1, file_name=f"{number}.png", height=height, width=width,
                               license=1, weather=random_value(rng)))
            pixels = rng.integers(0, 256, (height, width, 3), np.uint8)
            put(f"{folder}/images/{part}/{number}.png", encoded(pixels))
            count = rng.integers(number == 0, 4)
            rows += [random_object(rng, images[-1], has_points) for _ in range(count)]
        parts[part] = dict(info=dict(part=part, more=random_value(rng)), images=images,
                           licenses=[dict(id=1, name="CC-BY")], categories=categories,
                           annotations=[dict(id=i + 1, **row) for i, row in enumerate(rows)])
        put(f"{folder}/annotations/instances_{part}.json", json.dumps(parts[part]))
    return parts


def assert_alike(got, want, where):
    """Equal JSON, but for the last bits of numbers."""
    if isinstance(want, dict):
        assert isinstance(got, dict) and set(got) == set(want), (where, got, want)
        for name in want:
            assert_alike(got[name], want[name], (*where, name))
    elif isinstance(want, list):
        assert isinstance(got, list) and len(got) == len(want), (where, got, want)
        for i, item in enumerate(want):
            assert_alike(got[i], item, (*where, i))
    elif isinstance(want, float):
        assert not isinstance(got, (bool, str)) and abs(got - want) < 1e-4, (where, got, want)
    else:
        assert got == want and type(got) is type(want), (where, got, want)


def by_way_of(kind, source, options=""):
    """The JSON of each part after a trip through the kind, of which a copy is the same again."""
    way = f"{source}-{kind}{options[-4:].strip()}"
    shell(f"tread {source} | twrite -q {kind} {way} {options}")
    shell(f"tread {way} | twrite -q {kind} {way}-copy")
    shell(f"tread {way}-copy | tcmp - <(tread {way})")
    if kind != "tfrecord":  # Its features have no order.
        assert files(f"{way}-copy") == files(way), way
    shell(f"tread {way} | twrite -q coco {way}-back")
    tu.assert_records(*([r["image"] for r in sorted(tu.run(f"tread {d}"), key=place)]
                        for d in (f"{way}-back", source)))
    paths = Path(f"{way}-back/annotations").iterdir()
    return way, {path.stem[len("instances_"):]: json.loads(path.read_text()) for path in paths}


def place(record):
    return record["split"].item(), record["key"].item().split(b"/")[-1]


def objects(parts, members, crowds=True):
    """Each picture's objects, by its part and its name."""
    found = {}
    for part, coco in parts.items():
        names = {category["id"]: category["name"] for category in coco["categories"]}
        for image in coco["images"]:
            found[f"{part}/{Path(image['file_name']).name}"] = [
                dict(name=names[row["category_id"]], **{m: row.get(m) for m in members(row)})
                for row in coco["annotations"]
                if row["image_id"] == image["id"] and (crowds or not row["iscrowd"])]
    return found


def lossless_kinds():
    for seed in SEEDS:
        parts = random_dataset(seed, f"d{seed}")
        for kind in "coco", "tar", "tfrecord":
            assert_alike(by_way_of(kind, f"d{seed}")[1], parts, (seed, kind))


def yolo():
    for seed in SEEDS:
        parts = random_dataset(seed, f"d{seed}")
        tasks = [("segment", ["bbox", "segmentation"]), ("detect", ["bbox"])]
        for task, members in tasks + [("pose", ["bbox", "keypoints"])] * (seed % 2):
            way, back = by_way_of("yolo", f"d{seed}", f"--task {task}")
            assert_alike(objects(back, lambda row: members),
                         objects(parts, lambda row: members, crowds=False), (seed, task))
            described = yaml.safe_load(Path(way, "data.yaml").read_text())
            assert [described[part] for part in parts] == [f"images/{part}" for part in parts]
            assert described.get("flip_idx") == ([0, 2, 1] if task == "pose" else None)


def voc():
    def members(row):
        return ["bbox"] + ["segmentation"] * isinstance(row.get("segmentation") or None, list)

    for seed in SEEDS:
        parts = random_dataset(seed, f"d{seed}")
        assert_alike(objects(by_way_of("voc", f"d{seed}")[1], members), objects(parts, members),
                     (seed,))


def parts_between_all_kinds():
    random_dataset(0, "d")
    want = sorted(map(place, tu.run("tread --no-images d")))
    for first in KINDS:
        shell(f"tread d | twrite -q {first} {first}")
        for second in KINDS:
            shell(f"tread {first} | twrite -q {second} {first}-{second}")
            assert sorted(map(place, tu.run(f"tread {first}-{second}"))) == want, (first, second)
    for kind in "tar", "tfrecord":
        shell(f"tread d | twrite {kind} - | tread - --classes voc/classes.txt -o piped.npys")
        assert sorted(map(place, tu.load("piped.npys"))) == want, kind
