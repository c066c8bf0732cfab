"""Datasets as the truth and as detections. The files are written here, and not by twrite."""

import json
import shutil
from pathlib import Path

import numpy as np
from PIL import Image

import process
import tu

CLASSES = ["bee", "cat", "dog"]
SIZES = [(200, 400), (500, 250)]


def scene(part, number, name=None):
    """A true record, and one of detections. Every sixth picture has none."""
    rng = np.random.default_rng([len(part), number])
    size = SIZES[number % 2]
    corners = rng.integers(10, 120, (3, 2))
    boxes = np.c_[corners, corners + rng.integers(30, 60, (3, 2))].astype("f8")
    truth = {"key": name or f"{part}{number}", "size": size, "boxes": boxes, "classes": CLASSES,
             "labels": rng.integers(0, 3, 3)}
    picks = rng.integers(0, 3, 4 * (number % 6 > 0))
    return truth, {"key": truth["key"], "boxes": boxes[picks] + rng.uniform(-5, 5, (len(picks), 4)),
                   "labels": truth["labels"][picks], "scores": rng.uniform(0.1, 1, len(picks))}


def scenes(part, is_numbered=False):
    return [scene(part, number, f"{number:04}" if is_numbered else None) for number in range(8)]


def put(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def put_picture(path, size):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size[::-1], "teal").save(path)


def yolo_lines(record, size, shape=lambda box, centred: centred):
    lines = ""
    for i, box in enumerate(record["boxes"] / (size[::-1] * 2)):
        centred = [*(box[:2] + box[2:]) / 2, *box[2:] - box[:2]]
        score = [record["scores"][i]] if "scores" in record else []
        lines += " ".join(map(str, [record["labels"][i], *shape(box, centred), *score])) + "\n"
    return lines


def write_yolo(parts, more="", **shape):
    put("yolo/data.yaml", f"train: images/train\nval: images/val\nnames: {CLASSES}\n{more}")
    for part, pairs in parts.items():
        for truth, _ in pairs:
            put_picture(f"yolo/images/{part}/{truth['key']}.png", truth["size"])
            put(f"yolo/labels/{part}/{truth['key']}.txt", yolo_lines(truth, truth["size"], **shape))


def write_predictions(pairs, folder="predict/labels", **shape):
    for truth, found in pairs:
        if len(found["boxes"]):
            put(f"{folder}/{found['key']}.txt", yolo_lines(found, truth["size"], **shape))


def write_coco(part, pairs):
    """Without pictures, and with ids that start again in each part."""
    images = [{"id": i, "file_name": t["key"] + ".png", "height": t["size"][0],
               "width": t["size"][1]} for i, (t, _) in enumerate(pairs)]
    lists = [[{"image_id": i, "category_id": int(label) + 1, "bbox": [*b[:2], *b[2:] - b[:2]],
               **({"score": record["scores"][k]} if "scores" in record else {})}
              for i, record in enumerate(side)
              for k, (b, label) in enumerate(zip(record["boxes"], record["labels"]))]
             for side in zip(*pairs)]
    categories = [{"id": i + 1, "name": name} for i, name in enumerate(CLASSES)]
    put(f"coco/annotations/instances_{part}.json",
        json.dumps({"images": images, "annotations": lists[0], "categories": categories}))
    put(f"{part}.json", json.dumps(lists[1]))


def expected(pairs):
    tu.save("plain.npys", *(truth for truth, _ in pairs))
    want = tu.one("tbox eval --truth plain.npys", *(found for _, found in pairs))
    assert 0.1 < want["ap"] < 0.9
    return want


def scores_as(want, call, *records, warning=""):
    done = tu.call(f"tbox eval {call}", *records)
    assert done.returncode == 0 and warning in done.stderr.decode(), (call, done.stderr)
    assert bool(warning) == bool(done.stderr), (call, done.stderr)
    (got,) = tu.decode(done.stdout)
    for name in "ap", "class_ap", "class_count", "ar100":
        np.testing.assert_allclose(got[name], want[name], atol=1e-9, err_msg=call)
    assert got["classes"].tolist() == want["classes"].tolist()


def every_kind():
    pairs = scenes("val")
    want, found = expected(pairs), [found for _, found in pairs]
    write_predictions(pairs)
    pictured = [{**t, "image": np.zeros((*t["size"], 3), "u1")} for t, _ in pairs]
    scored = [{**t, **f} for t, (_, f) in zip(pictured, pairs)]
    kinds = {"coco": "c", "yolo": "y", "voc": "v", "tar": "t.tar", "tfrecord": "r.tfrecord"}
    for kind, path in kinds.items():
        tu.run(f"twrite {kind} {path}", *pictured)
        scores_as(want, f"--truth {path}", *found)
        scores_as(want, f"--truth {path} predict")
    for kind, path in ("coco", "scored"), ("tar", "scored.tar"):
        tu.run(f"twrite {kind} {path}", *scored)
        scores_as(want, f"--truth y/data.yaml {path}")
    rows = [f"{f['key']}.png,{CLASSES[label]},{tu.commas(box)},{score}\n"
            for f in found for box, label, score in zip(f["boxes"], f["labels"], f["scores"])]
    put("found.csv", "filename,class,xmin,ymin,xmax,ymax,score\n" + "".join(rows))
    scores_as(want, "--truth v found.csv")
    scores_as(want, "--truth c/annotations.json predict/labels")
    # What is damaged beyond its header shows only in decoding.
    for picture in Path("y/images").rglob("*.jpg"):
        picture.write_bytes(picture.read_bytes()[:-30])
    tu.fails(1, "jpg", "tread y")
    scores_as(want, "--truth y predict")


def parts():
    train, val = scenes("train"), scenes("val")
    write_yolo({"train": train, "val": val})
    write_predictions(val)
    write_predictions(train + val, "everything/labels")
    only_val, both = expected(val), expected(train + val)
    assert both["ap"] != only_val["ap"]
    bare = [found for _, found in val]
    prefixed = [{**f, "key": f"{part}/{f['key']}"}
                for part, pairs in (("train", train), ("val", val)) for _, f in pairs]
    tu.run("tread --no-images yolo -o whole.npys")
    tu.run("tread --no-images yolo --split val -o val.npys")
    for truth in "--truth yolo", "--truth whole.npys":
        left_out = "scored only val, as the detections have no picture of train"
        scores_as(only_val, f"{truth} predict", warning=left_out)
        scores_as(only_val, truth, *bare, warning=left_out)
        scores_as(only_val, truth, *prefixed[8:], warning=left_out)
        scores_as(only_val, f"{truth} --split val predict")
        scores_as(only_val, f"{truth} --split val", *prefixed)
        scores_as(both, truth, *prefixed)
        scores_as(only_val, f"{truth} --split val", *(found for _, found in train + val))
        scores_as(only_val, f"{truth} --split val everything")
        tu.fails(1, "no image", f"tbox eval {truth} --split val", {**bare[1], "key": "stray"})
        tu.fails(1, "all the detections are of other parts", f"tbox eval {truth} --split val",
                 *(found for _, found in train))
        tu.fails(1, "part.*'test'", f"tbox eval {truth} --split test")
    scores_as(only_val, "--truth val.npys", *prefixed[8:])
    scores_as(only_val, "--truth val.npys --split val", *prefixed)
    tu.fails(1, "neither.*part named 'val'", "tbox eval --truth plain.npys --split val", *bare)
    assert tu.one("tbox eval --truth yolo")["count"] == 48


def classes_spelt_otherwise():
    def save(path, names, **more):
        ids = {name: i + 7 * len(more) for i, name in enumerate(names, 1)}
        boxes = [dict(id=i, image_id=1, category_id=i, bbox=[i % 7, 1, 20, 20], area=400, **more)
                 for i in ids.values()]
        with open(path, "w") as out:
            json.dump(dict(images=[dict(id=1, file_name="a.png", width=99, height=99)],
                           categories=[dict(id=i, name=name) for name, i in ids.items()],
                           annotations=boxes), out)

    for truth, found in (["dog"], ["Dog"]), (["cat", "dog"], ["cat", "Dog"]):
        save("truth.json", truth)
        save("found.json", found, score=0.9)
        tu.fails(1, "'Dog'.*'dog'", "tbox eval --truth truth.json found.json")
    save("found.json", ["cat", "dog", "kite"], score=0.9)
    assert tu.one("tbox eval -q --truth truth.json found.json")["ap"] > 0.999


def parts_with_the_same_names():
    train, val = scenes("train", True), scenes("val", True)
    write_yolo({"train": train, "val": val})
    write_predictions(val)
    write_coco("train", train)
    write_coco("val", val)
    want = expected(val)
    for truth in "yolo", "coco":
        tu.fails(1, "0001.txt: several.*--split", f"tbox eval --truth {truth} predict")
        scores_as(want, f"--truth {truth} --split val predict")
        told = [{**found, "split": "val"} for _, found in val]
        scores_as(want, f"--truth {truth}", *told, warning="scored only val")
    tu.fails(1, "by id.*--split", "tbox eval --truth coco val.json")
    scores_as(want, "--truth coco --split val val.json")
    mixed = [{**f, "key": f"{part}/{f['key']}"} for part in ("train", "val") for _, f in val]
    tu.fails(1, "parts train and val.*--split", "tbox eval --truth plain.npys", *mixed)


def saved_predictions():
    pairs = scenes("val")
    want = expected(pairs)
    write_predictions(pairs)
    put_picture("predict/val1.jpg", (9, 9))
    call = "tbox eval --truth plain.npys"
    scores_as(want, "--truth plain.npys predict")
    write_predictions([(t, {**f, "labels": 2 - f["labels"]}) for t, f in pairs], "named")
    put("named/classes.txt", "\n".join(CLASSES[::-1]))
    scores_as(want, "--truth plain.npys named")
    write_predictions([(t, {**t, "scores": [1] * 3}) for t, _ in pairs], "perfect")
    assert abs(tu.one(f"{call} perfect")["ap"] - 1) < 1e-9
    write_predictions([(t, t) for t, _ in pairs], "unscored")
    tu.fails(1, "save_conf", f"{call} unscored")
    Path("nothing/labels").mkdir(parents=True)
    assert tu.one(f"{call} nothing")["ap"] == 0
    tu.run("tfield --drop size plain.npys -o sizeless.npys")
    tu.fails(1, "does not tell the picture's size", "tbox eval --truth sizeless.npys predict")
    put("predict/labels/stray.txt", "0 .5 .5 .1 .1 .9\n")
    tu.fails(1, "stray.txt: the truth has no image", f"{call} predict")
    skipped = tu.fails(3, "stray", f"{call} predict --skip-bad")
    assert tu.decode(skipped.stdout)[0]["ap"] == want["ap"]
    put("predict/labels/val1.txt", "3 .5 .5 .1 .1 .9\n")
    Path("predict/labels/stray.txt").unlink()
    tu.fails(1, "val1.txt.*no class 3", f"{call} predict")


def results_without_ids():
    """As Ultralytics writes them for a dataset of its own."""
    train, val = scenes("train", True), scenes("val", True)
    write_yolo({"train": train, "val": val})
    write_coco("val", val)
    scores_as(expected(val), "--truth yolo --split val val.json", warning="counted from 1")
    tu.fails(1, "by id.*--split", "tbox eval --truth yolo val.json")
    found = json.loads(Path("val.json").read_text())
    for shift in -1, 1:
        moved = [{**one, "category_id": one["category_id"] + shift} for one in found]
        put("moved.json", json.dumps(moved))
        tu.fails(1, "count from 1 to 3", "tbox eval --truth yolo --split val moved.json")


def results_with_their_own_ids():
    """An annotation file with scores, whose pictures and classes are numbered backwards."""
    val = scenes("val")
    want = expected(val)
    write_yolo({"train": scenes("train"), "val": val})
    write_coco("val", val)
    truth = "coco/annotations/instances_val.json"
    same = {**json.loads(Path(truth).read_text()),
            "annotations": json.loads(Path("val.json").read_text())}
    own = {"annotations": [{**one, "image_id": 7 - one["image_id"],
                            "category_id": 4 - one["category_id"]} for one in same["annotations"]],
           "images": [{**one, "id": 7 - one["id"]} for one in same["images"]],
           "categories": [{**one, "id": 4 - one["id"]} for one in same["categories"]]}
    put("own.json", json.dumps(own))
    for side in truth, "coco", "yolo --split val":
        scores_as(want, f"--truth {side} own.json")
    scores_as(want, f"--truth {truth}", *tu.run(f"tread --no-images {truth} --detections own.json"))

    # Where the names tell nothing, the ids count.
    same["categories"] = [{"id": i + 1, "name": f"class {i}"} for i in range(3)]
    same["images"] = [{**one, "file_name": f"{one['id']}.jpg"} for one in same["images"]]
    put("same.json", json.dumps(same))
    scores_as(want, f"--truth {truth} same.json")

    own["categories"].append({"id": 0, "name": "yak"})
    own["annotations"].append({**own["annotations"][0], "category_id": 0})
    put("own.json", json.dumps(own))
    scores_as(want, f"--truth {truth} own.json", warning="left out 1 detections")
    own["images"][1]["file_name"] = "stray.png"
    put("own.json", json.dumps(own))
    tu.fails(1, "'stray.png', which the truth lacks", f"tbox eval --truth {truth} own.json")
    put("named.json", json.dumps([{**same["annotations"][0], "image_id": "a b"}]))
    tu.fails(1, "in the image 'a b'", f"tbox eval --truth {truth} named.json")
    boxes = tu.call(f"tbox eval --kind segm --truth {truth} val.json")
    assert boxes.returncode == 0 and b"no outlines in the detections" in boxes.stderr


def other_tasks():
    """Shapes that are the boxes score as those do. Keypoints are held against a stream."""
    val = scenes("val")
    want = expected(val)

    def outline(box, _):
        return box[[0, 1, 2, 1, 2, 3, 0, 3]]

    write_yolo({"train": scenes("train"), "val": val}, shape=outline)
    write_predictions(val, shape=outline)
    scores_as(want, "--truth yolo --split val --kind obb predict")
    masks = tu.one("tbox eval --truth yolo --split val --kind segm predict")
    assert abs(masks["ap"] - want["ap"]) < 0.05
    scores_as(want, "--truth plain.npys --kind obb predict", warning="no outlines in the truth")
    shutil.rmtree("predict")

    def pose(box, centred):
        return [*centred, *box[:2], 2, *box[2:], 2]

    write_yolo({"train": scenes("train"), "val": val}, "kpt_shape: [2, 3]\n", shape=pose)
    write_predictions(val, shape=pose)
    scores_as(want, "--truth yolo --split val predict")
    pointed = [[{**r, "keypoints": r["boxes"].reshape(-1, 2, 2)} for r in pair] for pair in val]
    tu.save("pointed.npys", *(truth for truth, _ in pointed))
    options = "--kind keypoints --sigmas .07"
    want = tu.one(f"tbox eval --truth pointed.npys {options}", *(found for _, found in pointed))
    got = tu.one(f"tbox eval --truth yolo --split val {options} predict")
    assert 0.1 < got["ap"] < 0.9 and got["ap"] == want["ap"]
    outputs = {process.shell(f"tbox eval --truth yolo --split val predict -j{j}") for j in (1, 3)}
    assert len(outputs) == 1
