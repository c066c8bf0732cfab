"""The numbers of tbox eval: against pycocotools, between spellings, and on a terminal."""

import csv
import json
import os
import random
import unicodedata
from pathlib import Path

import numpy as np

import process
import tu
from score.cases import CASES, SIDE, document

NAMES = "ap ap50 ap75 ap_small ap_medium ap_large ar1 ar10 ar100 ar_small ar_medium ar_large"
KEYPOINT_NAMES = "ap ap50 ap75 ap_medium ap_large ar ar50 ar75 ar_medium ar_large"


def save_all(truth, found):
    Path("truth.json").write_text(json.dumps(truth))
    Path("found.json").write_text(json.dumps(found))
    tu.run("tread --no-images truth.json -o truth.npys")
    tu.run("tread --no-images truth.json --detections found.json -o found.npys")


def in_every_spelling(call):
    """The record, which JSON and streams must give alike."""
    first, *others = [tu.one(f"{call} --truth truth.{a} found.{b}")
                      for a in ("json", "npys") for b in ("json", "npys")]
    tu.assert_records(others, [first] * 3)
    return first


def as_pycocotools(wanted):
    fixture = Path(os.environ["SOURCE"], "tests/fixtures/score/measures.json")
    stored = json.loads(fixture.read_text())
    chosen = {name: case for name, case in CASES.items() if case[0] == wanted}
    assert chosen
    for name, (kind, sigmas, files) in chosen.items():
        save_all(*files)
        options = f" --sigmas {tu.commas(sigmas)}" if sigmas else ""
        got = in_every_spelling(f"tbox eval --kind {kind}{options}")
        names = (KEYPOINT_NAMES if kind == "keypoints" else NAMES).split()
        assert list(got)[:len(names)] == names and 0.1 < got["ap"] < 0.9, (name, got["ap"])
        np.testing.assert_allclose([got[n] for n in names], stored[name], 0, 1e-12, err_msg=name)


def corners_that_are_sums():
    """Other programs add the sides to the corner in their own precision."""
    truth, found = CASES["ties2"][2]
    save_all(truth, found)
    want = tu.one("tbox eval --truth truth.json found.json")
    for dtype in "f4", "f8":
        records = []
        for image in truth["images"]:
            own = [one for one in found if one["image_id"] == image["id"]]
            boxes = np.array([one["bbox"] for one in own], dtype).reshape(-1, 4)
            records.append({"id": image["id"], "scores": [one["score"] for one in own],
                            "labels": [one["category_id"] // 2 for one in own],
                            "boxes": np.c_[boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]})
        tu.assert_records([tu.one("tbox eval --truth truth.json", *records)], [want])


def other_differences():
    """Ids that are text order the ties, and an object without an outline is its box."""
    truth, found = json.loads(json.dumps(CASES["ships"][2]))
    for one in truth["annotations"] + found:
        one["image_id"] = f"n{one['image_id'] % 97}"
    for image in truth["images"]:
        image["id"] = f"n{image['id'] % 97}"
    for one in truth["annotations"][::5] + found[::4]:
        del one["segmentation"]
    save_all(truth, found)
    assert 0.1 < in_every_spelling("tbox eval --kind segm")["ap"] < 0.9
    by_text = in_every_spelling("tbox eval")
    ranks = {name: i for i, name in enumerate(sorted(image["id"] for image in truth["images"]))}
    for one in truth["annotations"] + found:
        one["image_id"] = ranks[one["image_id"]]
    for image in truth["images"]:
        image["id"] = ranks[image["id"]]
    save_all(truth, found)
    tu.assert_records([in_every_spelling("tbox eval")], [by_text])


def keypoint_refusals():
    save_all(*CASES["five points"][2])
    call = "tbox eval --kind keypoints --truth truth.json"
    tu.fails(2, "5 keypoints.*--sigmas", f"{call} found.json")
    tu.fails(2, "--sigmas has 2 numbers", f"{call} found.json --sigmas .1,.2")
    tu.fails(2, "positive", f"{call} found.json --sigmas 0")
    tu.fails(2, "one number", f"{call} found.json --max-detections 1,20")
    tu.fails(2, "needs --kind keypoints", "tbox eval --truth truth.json --sigmas 1")
    one = {"id": 900, "boxes": [[1, 2, 3, 4]], "scores": [1], "labels": [0]}
    tu.fails(1, "no keypoints", call, one)
    tu.fails(1, "4 keypoints here, but 5", call, {**one, "keypoints": np.ones((1, 4, 3))})
    alike = tu.one(f"{call} found.json --sigmas .07")
    pairs = tu.run("tmath 'keypoints = keypoints[:, :, :2]' found.npys")
    tu.assert_records([tu.one(f"{call} --sigmas .07,.07,.07,.07,.07", *pairs)], [alike])


def best_cut(hits, objects):
    """Precision, recall and score at the best F1, by trying every score."""
    def cut(least):
        kept = [is_right for score, is_right in hits if score >= least]
        return sum(kept) / (len(kept) + objects), least, sum(kept) / len(kept), sum(kept) / objects

    f1, score, precision, recall = max((cut(score) for score, _ in hits), default=(0,) * 4)
    return (precision, recall, np.float32(score)) if f1 else (0, 0, -1)


def best_scores():
    """Class 3 is never found, and class 4 has only detections."""
    rng, truth, found, hits = random.Random(2), [], [], [[] for _ in range(5)]
    for place in range(180):
        label, box = rng.randrange(5), [place * SIDE / 200, 0, 9, 9]
        one = {"image_id": 900 - place % 7, "category_id": 2 * label + 1, "bbox": box}
        truth += [{**one, "area": 81}] * (label < 4)
        scores = sorted((rng.randrange(1, 20) / 20 for _ in range(rng.randrange(3))), reverse=True)
        for rank, score in enumerate(scores * (label != 3)):
            found.append({**one, "score": score})
            hits[label].append((score, rank == 0 and label < 4))
    save_all(document(truth, 7, 5), found)
    got = in_every_spelling("tbox eval")
    counts = [sum(one["category_id"] == 2 * label + 1 for one in truth) for label in range(5)]
    assert got["class_count"].tolist() == counts and got["count"] == sum(counts)
    want = [*(best_cut(hits[label], counts[label]) for label in range(4)), (-1, -1, -1)]
    np.testing.assert_allclose(
        np.c_[got["class_precision"], got["class_recall"], got["class_score"]], want)
    np.testing.assert_allclose([got["best_precision"], got["best_recall"], got["best_score"]],
                               best_cut(sum(hits, []), sum(counts)))
    np.testing.assert_allclose(got["class_ap50"], got["precision"][0].mean(0))
    assert got["best_score"] > 0.05 and want[3] == (0, 0, -1)
    strict = tu.one("tbox eval --truth truth.json found.json --thresholds .9,.7")
    assert (strict["class_ap50"] == -1).all() and strict["best_recall"] == got["best_recall"]


def columns(text):
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF")
               for c in text)


def table():
    truth, found = json.loads(json.dumps(CASES["ties1"][2]))
    names = ["行人と自転車", "e\u0301te\u0301", "a\x1b[2J\n\x9b\u202eb", "長" * 99]
    truth["categories"] = [{"id": 2 * i + 1, "name": name} for i, name in enumerate(names)]
    save_all(truth, found)
    call = "tbox eval --truth truth.json found.json"
    got = tu.one(call)
    lines = process.on_terminal(call.split()).decode().split("\r\n")
    assert lines[0].split() == "class count AP AP50 precision recall score".split()
    assert len({columns(line) for line in lines[:6]}) == 1 and max(map(columns, lines)) <= 80
    rows = [line.split() for line in lines[1:6]]
    assert [row[0] for row in rows] == [*names[:2], "a?[2J???b", "長" * 15 + "…", "all"]
    # A score that was rounded up would not keep its own detection.
    for name in "class_score", "best_score":
        got[name] = np.floor(got[name].astype("f8") * 1000 + 1e-4) / 1000
    each = [got[f"class_{name}"] for name in "ap ap50 precision recall score".split()]
    for label in range(3):
        count = str(got["class_count"][label])
        assert rows[label][1:] == [count, *(f"{values[label]:.3f}" for values in each)]
    assert rows[3][1:] == ["0"] + ["-"] * 5
    overall = "ap ap50 best_precision best_recall best_score".split()
    assert rows[4][1:] == ["400", *(f"{got[name]:.3f}" for name in overall)]
    assert f"AR100 {got['ar100']:.3f}" in lines[-2]
    assert b'"class_ap50"' in process.on_terminal([*call.split(), "--format", "jsonl"])


def shown_score():
    tu.save("truth.npys", {"boxes": [[0, 0, 9, 9]]})
    for score, shown in (0.6617, "0.661"), (0.7, "0.700"), (0.9996, "0.999"):
        tu.save("found.npys", {"boxes": [[0, 0, 9, 9]], "scores": np.float32([score])})
        table = process.on_terminal("tbox eval --truth truth.npys found.npys".split()).decode()
        assert [line.split()[-1] for line in table.splitlines()[1:3]] == [shown] * 2, table


def rows_of_classes():
    truth, found = json.loads(json.dumps(CASES["ties1"][2]))
    known = {category["id"] for category in truth["categories"]}
    truth["categories"] += [{"id": max(known) + i, "name": f"c{i}"} for i in range(1, 90)]
    save_all(truth, found)
    call = "tbox eval --truth truth.json found.json"
    want = tu.one(call)
    text = process.shell(f"{call} --header --format csv").decode()
    rows = list(csv.DictReader(text.splitlines()))
    assert [row["classes"].encode() for row in rows] == want["classes"].tolist()
    assert set(rows[0]) == set(want) - {"precision", "thresholds"}
    for name in set(rows[0]) - {"classes"}:
        tu.assert_close(np.array([float(row[name]) for row in rows]),
                        np.broadcast_to(want[name], len(rows)), 0, name)
    assert float(process.shell(f"{call} --format csv")) == want["ap"]
    tu.save("bare.npys", {"boxes": [[0, 0, 9, 9]], "labels": [1], "scores": [1.0]})
    table = process.shell("tbox eval --truth bare.npys bare.npys --header --format csv")
    assert [line.split(b",")[0] for line in table.splitlines()] == [b"classes", b"0", b"1"]
