"""tbox eval against a slow, direct statement of COCO's measures."""

import json

import numpy as np

import tu
from tbox.verbs import overlap, sides

SIZE = 160
AREAS = {"": (0, 1e10), "_small": (0, 32**2), "_medium": (32**2, 96**2), "_large": (96**2, 1e10)}
CLASSES, CLASS_IDS = ["cat", "dog", "eel"], [3, 8, 11]


def paint(boxes):
    """Triangles in the boxes, so that masks score differently."""
    y, x = np.mgrid[:SIZE, :SIZE]
    x0, y0, x1, y1 = boxes.T[:, :, None, None]
    return (x >= x0) & (y >= y0) & ((x - x0) / (x1 - x0) + (y - y0) / (y1 - y0) < 1)


def scene(rng, number):
    count = rng.integers(0, 7)
    corner = rng.integers(0, 30, (count, 2))
    boxes = np.hstack([corner, corner + rng.integers(12, 125, (count, 1))]).astype("f8")
    truth = {"key": f"set/{number}", "id": 90 - number, "boxes": boxes, "masks": paint(boxes)}
    truth.update(labels=rng.integers(0, 2, count), crowd=rng.random(count) < 0.2)
    truth.update(area=sides(boxes).prod(1) * 0.9, classes=CLASSES, class_ids=CLASS_IDS)
    picks = rng.integers(0, max(count, 1), count * 4)
    boxes = boxes[picks] + rng.integers(-4, 5, (len(picks), 4))
    labels = np.where(rng.random(len(picks)) < 0.2, 2, truth["labels"][picks])
    found = {"key": truth["key"], "boxes": boxes, "masks": paint(boxes), "labels": labels}
    return truth, {**found, "scores": rng.integers(1, 20, len(picks)) / 20}


def similarity(found, d, truth, g, kind):
    if kind == "bbox":
        return overlap(truth["boxes"][g], found["boxes"][d], "ioa" if truth["crowd"][g] else "iou")
    a, b = found["masks"][d], truth["masks"][g]
    return (a & b).sum() / (a if truth["crowd"][g] else a | b).sum()


def judge(truth, found, label, kind, threshold, low, high, limit):
    """The number to find, and (score, is right) for each detection that is not ignored."""
    counts = ~truth["crowd"] & (truth["area"] >= low) & (truth["area"] <= high)
    free, verdicts = list(np.flatnonzero(truth["labels"] == label)), []
    wanted = counts[free].sum()
    order = np.argsort(-found["scores"], kind="stable")
    for d in order[found["labels"][order] == label][:limit]:
        ranked = [(counts[g], found["ious"][d, g], g) for g in free]
        best = max((entry for entry in ranked if entry[1] >= threshold), default=None)
        area = sides(found["boxes"][d]).prod() if kind == "bbox" else found["masks"][d].sum()
        if best and not truth["crowd"][best[2]]:
            free.remove(best[2])
        if best[0] if best else low <= area <= high:
            verdicts.append((found["scores"][d], bool(best)))
    return wanted, verdicts


def curve(pairs, *rules):
    """Precision at 101 recalls, and then the last recall."""
    results = [judge(truth, found, *rules) for truth, found in pairs]
    wanted = sum(count for count, _ in results)
    if wanted == 0:
        return np.full(102, -1.0)
    verdicts = sorted((v for _, some in results for v in some), key=lambda v: -v[0])
    hits = np.cumsum([right for _, right in verdicts])
    precision, recall = hits / np.arange(1, len(hits) + 1), hits / wanted
    steps = [precision[recall >= step].max(initial=0) for step in np.linspace(0, 1, 101)]
    return np.array([*steps, recall.max(initial=0)])


def reference(pairs, kind, thresholds, limits):
    def table(area, limit):
        rows = [[curve(pairs, c, kind, t, *area, limit) for c in range(3)] for t in thresholds]
        return np.transpose(rows, (0, 2, 1))

    def mean(values):
        return values[values >= 0].mean() if (values >= 0).any() else -1

    pairs = [(t, dict(f)) for t, f in sorted(pairs, key=lambda pair: pair[0]["id"])]
    for t, f in pairs:
        shape = len(f["boxes"]), len(t["boxes"])
        f["ious"] = np.reshape([similarity(f, d, t, g, kind) for d, g in np.ndindex(shape)], shape)
    want = {f"ar{limit}": mean(table(AREAS[""], limit)[:, 101]) for limit in limits}
    for suffix, area in reversed(AREAS.items()):
        values = table(area, limits[-1])
        want["ap" + suffix], want["ar" + suffix] = mean(values[:, :101]), mean(values[:, 101])
    del want["ar"]
    want["precision"] = values = values[:, :101]
    want["class_ap"] = [mean(values[..., c]) for c in range(3)]
    for name, at in (("ap50", 0.5), ("ap75", 0.75)):
        want[name] = mean(values[np.isclose(thresholds, at)])
    return want


def annotations(records, ids, kind):
    for record, image_id in zip(records, ids):
        for i, box in enumerate(record["boxes"]):
            entry = {"image_id": image_id, "category_id": CLASS_IDS[record["labels"][i]]}
            if kind == "bbox":
                entry["bbox"] = [*box[:2], *sides(box)]
            else:
                edges = np.flatnonzero(np.diff(record["masks"][i].ravel("F"), prepend=False))
                runs = np.diff([0, *edges, SIZE * SIZE]).tolist()
                entry["segmentation"] = {"size": [SIZE, SIZE], "counts": runs}
            if "scores" in record:
                yield {**entry, "score": record["scores"][i]}
            else:
                yield {**entry, "iscrowd": int(record["crowd"][i]), "area": record["area"][i]}


def save_all(pairs, kind):
    truth, found = zip(*pairs)
    ids = [t["id"] for t in truth]
    tu.save("truth.npys", *truth)
    tu.save("found.npys", *[f for f in found[::-1] if len(f["boxes"])])
    size = {"height": SIZE, "width": SIZE}
    images = [{"id": t["id"], "file_name": t["key"] + ".jpg", **size} for t in truth]
    categories = [{"id": i, "name": name} for i, name in zip(CLASS_IDS, CLASSES)][::-1]
    listed = list(annotations(truth, ids, kind))
    with open("truth.json", "w") as out:
        json.dump({"images": images, "annotations": listed, "categories": categories}, out)
    with open("found.json", "w") as out:
        json.dump(list(annotations(found, ids, kind)), out)


def assert_measures(got, want):
    for name, value in want.items():
        np.testing.assert_allclose(got[name], value, rtol=0, atol=1e-12, err_msg=name)


def scenes():
    rng = np.random.default_rng(8)
    return [scene(rng, number) for number in range(14)]


def measures():
    pairs = scenes()
    for kind in ("bbox", "segm"):
        save_all(pairs, kind)
        want = reference(pairs, kind, np.linspace(0.5, 0.95, 10), (1, 10, 100))
        assert 0.1 < want["ap"] < 0.9 and min(want["ap_small"], want["ap_large"]) > 0
        for truth in ("truth.npys", "truth.json"):
            for found in ("found.npys", "found.json"):
                got = tu.one(f"tbox eval --kind {kind} --truth {truth} {found}")
                assert_measures(got, want)
                assert got["class_ids"].tolist() == CLASS_IDS


def without(record, *names):
    return {name: value for name, value in record.items() if name not in names}


def settings():
    pairs = scenes()
    save_all(pairs, "bbox")
    want = reference(pairs, "bbox", [0.3, 0.75], (2, 3))
    call = "tbox eval --truth truth.json --thresholds .3,.75 --max-detections 2,3"
    renamed = [{**f, "classes": CLASSES[::-1], "labels": 2 - f["labels"]} for _, f in pairs]
    assert_measures(tu.one(call, *renamed), want)
    by_id = [{"id": t["id"], **without(f, "key")} for t, f in pairs]
    assert_measures(tu.one(["tpipe", "tbatch | " + call], *by_id), want)
    assert tu.one(call)["ap"] == 0
    in_order = sorted(pairs, key=lambda pair: pair[0]["id"])
    truth, found = ([without(r, "key", "id") for r in side] for side in zip(*in_order))
    tu.save("nameless.npys", *truth)
    assert_measures(tu.one(call.replace("truth.json", "nameless.npys"), *found), want)


def unknown_classes():
    """A class that the truth lacks changes no measure, unless it is its own misnamed."""
    pairs = scenes()
    save_all(pairs, "bbox")
    want = reference(pairs, "bbox", np.linspace(0.5, 0.95, 10), (1, 10, 100))
    call = "tbox eval --truth truth.json"
    wider = [{**f, "classes": ["cat", "dog", "owl"]} for _, f in pairs]
    assert_measures(tu.one(call, *wider), want)
    renamed = [{**f, "classes": ["cat", "Dog", "eel"]} for _, f in pairs]
    tu.fails(1, "no class 'Dog'.* none named 'dog'", call, *renamed)
    with open("found.json") as source:
        found = json.load(source)
    for ids, error in ([0, 1, 2], True), ([1, 2, 3], True), ([3, 8, 2], False):
        moved = [{**f, "category_id": ids[CLASS_IDS.index(f["category_id"])]} for f in found]
        with open("moved.json", "w") as out:
            json.dump(moved, out)
        if error:
            tu.fails(1, "seem to count the classes", f"{call} moved.json")
        else:
            assert_measures(tu.one(f"{call} moved.json"), want)
