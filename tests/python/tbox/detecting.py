"""tbox detect, against what its peers gave for small outputs, and through tiny models."""

import csv
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
import yaml
from PIL import Image

import detectors
import models
import process
import tu

PEERS = dict(np.load(Path(os.environ["SOURCE"], "tests/fixtures/detect/peers.npz")))
TRACE = {"transform": np.array([[0.5, 0, 0], [0, 0.5, 8], [0, 0, 1]]), "source_size": [96, 192]}
BESIDE = {"image": np.zeros((96, 192, 3), np.uint8), **TRACE, "target_size": [64, 96]}
PREPARE = "taugment --letterbox 64 --into x | tcast f32 --rescale"


def piped(text, *records):
    """The shell and tpipe must agree."""
    done = subprocess.run([*process.BASH, text], input=tu.encode(records), capture_output=True)
    assert done.returncode == 0, (text, done.stderr)
    got = tu.decode(done.stdout)
    tu.assert_records(tu.run(["tpipe", text], *records), got)
    return got


def assert_as_peer(got, head, *more):
    tu.assert_same(got["labels"], PEERS[f"{head}/labels"], head)
    assert len(got["labels"]) > 5
    for name in "scores", *more:
        tu.assert_close(got[name], PEERS[f"{head}/{name}"], 1e-6, (head, name))


def filled(polygon, height, width):
    """The pixels whose centres an odd number of sides lie to the right of."""
    a = polygon[~np.isnan(polygon[:, 0])]
    b, (y, x) = np.roll(a, 1, 0), np.mgrid[:height, :width][..., None] + 0.5
    x = x + 1e-6  # Off the bridges between a mask's pieces.
    return (((a[:, 1] > y) != (b[:, 1] > y))
            & (((b[:, 0] - a[:, 0]) * (y - a[:, 1]) > (x - a[:, 0]) * (b[:, 1] - a[:, 1]))
               == (b[:, 1] > a[:, 1]))).sum(-1) % 2


def yolo_heads():
    for head, option, fields in [
        ("yolo", "", ["boxes"]),
        ("yolo-pose", "", ["boxes", "keypoints"]),
        ("yolo-obb", "--kind probiou --fast", ["box_polygons"]),
    ]:
        raw = PEERS[f"{head}/raw"]
        text = f"tbox detect --head {head} | tbox nms {option}"
        for got in piped(text, {**BESIDE, "x": raw}, {**BESIDE, "x": raw[None]}):
            assert_as_peer(got, head, *fields)
            assert set(got) - {"dataset_attributes"} == {"image", "boxes", "scores", "labels",
                                                         *fields}
    corners = got["box_polygons"]
    tu.assert_close(got["boxes"], np.c_[corners.min(1), corners.max(1)], 1e-6)

    # The clipped boxes alone would suppress others, and so they must once they have moved.
    found = tu.one("tbox detect --head yolo", {**BESIDE, "x": PEERS["yolo/raw"]})
    plain = tu.one("tbox nms", {k: v for k, v in found.items() if k != "box_unclipped"})
    assert plain["scores"].tolist() != PEERS["yolo/scores"].tolist()
    moved = tu.one("tbox nms", {**found, "boxes": found["boxes"] + 512})
    tu.assert_same(moved["scores"], plain["scores"])

    for dtype in np.float16, np.float64:
        raw = PEERS["yolo/raw"].astype(dtype)
        got = tu.one("tbox detect --head yolo --score-above .5", raw)
        best = raw[4:].max(0)
        order = np.argsort(-best, kind="stable")[:(best > 0.5).sum()]
        centres, sides = np.float64(raw[:2, order].T), np.float64(raw[2:4, order].T)
        tu.assert_records([got], [{
            "boxes": np.float32(np.c_[centres - sides / 2, centres + sides / 2]),
            "scores": np.float32(best[order]), "labels": raw[4:, order].argmax(0)}])

    pairs = np.delete(PEERS["yolo-pose/raw"], [8, 11, 14], 0)
    (got,) = piped("tbox detect --head yolo-pose | tbox nms", {**BESIDE, "x": pairs})
    tu.assert_close(got["keypoints"], PEERS["yolo-pose/keypoints"] * [1, 1, 0] + [0, 0, 2], 1e-6)


def masks():
    raw, first = PEERS["yolo-seg/raw"], PEERS["yolo-seg/prototypes"]
    want = PEERS["yolo-seg/masks"]
    forms = [{"output0": raw, "output1": first.transpose(1, 2, 0)}, {"b": first, "x": raw},
             {"x": np.zeros((3, 64, 96)), "b": first[None], "a": raw[None]}]
    text = "tbox detect --head yolo-seg | tbox nms"
    for got in piped(text, *({**BESIDE, **form} for form in forms)):
        assert_as_peer(got, "yolo-seg", "boxes")
        assert np.nanmin(got["box_polygons"]) >= 0 and np.nanmax(got["box_polygons"][..., 1]) <= 96
        for polygon, mask in zip(got["box_polygons"], want[:, 8:56]):
            assert (filled(polygon / 2, 48, 96) == mask).all()
    (got,) = piped(text, forms[0])
    assert all((filled(p, 64, 96) == mask).all() for p, mask in zip(got["box_polygons"], want))
    alone, shared = (tu.call(f"tbox detect --head yolo-seg -j {n}", forms[0]) for n in (1, 3))
    assert alone.stdout == shared.stdout

    # Enough prototypes for the sums in lanes; the second object's mask is empty.
    cube = np.zeros((11, 11, 11), np.float32)
    cube[:4, :, 2], cube[:, :, 9] = 2, -1
    table = np.float32([[22, 22, 44, 44, 0.9, *np.ones(11)], [22, 22, 44, 44, 1, *np.eye(11)[9]]]).T
    record = {"output0": table, "output1": cube}
    tu.fails(1, "two ways; --layout", "tbox detect --head yolo-seg", record)
    for got in (tu.one("tbox detect --head yolo-seg --layout hwc", record),
                tu.one("tbox detect --head yolo-seg", {**record, "x": np.zeros((44, 44, 3))})):
        assert got["scores"].tolist() == [np.float32(0.9)]
        assert sorted(got["box_polygons"][0].tolist()) == [[0, 0], [0, 16], [44, 0], [44, 16]]


def finished_rows():
    """An end-to-end model gives the rows that the other heads are thinned out to."""
    for head in "yolo", "yolo-pose", "yolo-obb", "yolo-seg":
        raw = PEERS[f"{head}/raw"].T
        corners = np.c_[raw[:, :2] - raw[:, 2:4] / 2, raw[:, :2] + raw[:, 2:4] / 2]
        boxes = raw[:, :4] if head == "yolo-obb" else corners
        rows = np.c_[boxes, raw[:, 4:6].max(1), raw[:, 4:6].argmax(1), raw[:, 6:]]
        rows = np.float32(np.vstack([rows, 0 * rows[:2]]))
        more = {"output1": PEERS["yolo-seg/prototypes"]} if head == "yolo-seg" else {}
        got = tu.one("tbox detect --head end2end", {**BESIDE, "output0": rows, **more})
        want = tu.one(f"tbox detect --head {head}", {**BESIDE, "output0": raw.T, **more})
        want.pop("box_unclipped", None)
        tu.assert_close(got.pop("boxes"), want.pop("boxes"), 1e-6)
        tu.assert_records([got], [want])


def detr():
    logits, boxes = PEERS["detr/logits"], PEERS["detr/pred_boxes"]
    stretched = {**BESIDE, "transform": np.diag([0.5, 2 / 3, 1])}
    for got in piped("tbox detect --head detr",
                     {**stretched, "pred_boxes": boxes, "logits": logits, "hidden": 1},
                     {"size": [96, 192], "7": boxes[None], "8": logits[None]},
                     {"x": np.zeros((96, 192, 3)), "a": logits, "b": boxes}):
        assert_as_peer(got, "detr", "boxes")
        assert not {"x", "logits", "pred_boxes", "a", "b", "7", "8"} & set(got)
    outputs = {"logits": logits, "pred_boxes": boxes}
    assert_as_peer(tu.one("tbox detect --head detr --size 96,192", outputs), "detr", "boxes")
    got = tu.one("tbox detect --head detr", outputs)
    tu.assert_close(got["boxes"] * [192, 96, 192, 96], PEERS["detr/boxes"], 1e-6)
    tu.fails(1, "--size", "tbox detect --head detr", {**TRACE, **outputs})

    # Only tnet's note tells these outputs from another table.
    nodes = [models.node("Identity", "l", "17"), models.node("Identity", "b", "5")]
    models.save("detr.onnx", nodes, {"x": (np.float32, [1, 3, 64, 96])}, "17 5",
                {"l": logits[None], "b": boxes[None]})
    Path("config.json").write_text(json.dumps({"id2label": {"1": "N/A", "0": "N/A"}}))
    (got,) = piped("tnet detr.onnx | tbox detect --head detr --classes config.json",
                   {**stretched, "x": np.zeros((64, 96, 3), np.float32), "mine": np.eye(4)})
    assert_as_peer(got, "detr", "boxes")
    assert got["classes"].tolist() == [b"N/A"] * 2 and "mine" in got and "17" not in got
    Path("config.json").write_text("{}")
    tu.fails(1, "no id2label", "tbox detect --head detr --classes config.json", outputs)


def samples():
    """The first has its patch in one cell of the model's 4 by 4, and the second has none."""
    return [{"key": "a", "image": detectors.patch(64, 128, [64, 0, 96, 32], 2)},
            {"key": "b", "image": np.zeros((20, 10, 3), np.uint8)}]


def pictures():
    detectors.colour_finder("m.onnx", 64, 16)
    find = "tnet m.onnx | tbox detect --head yolo | tbox nms"
    want = piped(f"{PREPARE} | {find}", *samples())
    assert list(want[0]) == ["key", "image", "boxes", "scores", "labels", "classes"]
    assert want[0]["boxes"].tolist() == [[16, 0, 128, 64]] and want[0]["labels"] == 2
    assert want[1]["boxes"].shape == (0, 4)
    tu.assert_same(want[0]["image"], samples()[0]["image"])
    tu.assert_records(piped(f"{PREPARE} | tbatch --size 2 --pad | {find}", *samples()), want)

    # With --trace, the picture is another, even if it has the same size.
    square = {"image": detectors.patch(64, 64, [0, 16, 16, 32], 0)}
    for steps in "--hflip", "--rotate 90":
        (got,) = piped(f"taugment {steps} --trace | tcast f32 --rescale | {find}", square)
        assert "image" not in got and got["size"].tolist() == [64, 64]
        tu.assert_close(got["boxes"], [[0, 0, 40, 56]], 1e-6)
    (got,) = piped(f"tcast f32 --rescale | {find}", square)
    assert got["boxes"].tolist() == [[0, 0, 40, 56]] and "image" in got

    truth = {"id": 9, "label": 0, "boxes": [[1.0, 2, 3, 4]], "labels": [1], "area": [4.0],
             "box_difficult": [True], "mask": np.zeros((64, 128), np.uint8),
             "classes": ["blue", "dog", "red"], "class_ids": [7, 18, 3],
             "dataset_attributes": '{"yolo":{"task":"obb"}}'}
    (got,) = piped(f"{PREPARE} | {find}", {**samples()[0], **truth})
    assert got.pop("id") == 9 and got.pop("class_ids").tolist() == [3, 19, 7]
    tu.assert_records([got], want[:1])
    got = tu.one("tbox detect --head yolo", {**truth, "x": PEERS["yolo/raw"]})
    assert not {"classes", "class_ids", "label"} & set(got)


def names():
    odd = ["it's", 'a "b", {c}: \\ \'', "é\t☃ #(1)"]
    find = f"{PREPARE} | tnet m.onnx | tbox detect --head yolo"
    for spelling in dict(enumerate(odd)), odd, json.dumps(dict(enumerate(odd)), separators=",:"):
        detectors.colour_finder("m.onnx", 64, 16, names=spelling)
        (got,) = piped(find, samples()[0])
        assert [name.decode() for name in got["classes"]] == odd
    Path("three.txt").write_text("a\nb\nc\n")
    Path("two.yaml").write_text("names: [a, b]\n")
    for broken, cause in [("{0: 'a", "give --classes"), ("['a']", "3 classes.*1 names.*--classes")]:
        detectors.colour_finder("m.onnx", 64, 16, names=broken)
        tu.fails(1, cause, ["tpipe", find], samples()[0])
        (got,) = piped(f"{find} --classes three.txt", samples()[0])
        assert got["classes"].tolist() == [b"a", b"b", b"c"]
    tu.fails(1, "3 classes.*2 names in two.yaml", ["tpipe", f"{find} --classes two.yaml"],
             samples()[0])
    tu.fails(1, "class 2.*2 names", "tbox detect --head end2end --classes two.yaml",
             [[0, 0, 1, 1, 0.5, 2]])
    for metadata, cause in [({"task": "obb"}, "--head yolo-obb"),
                            ({"end2end": True}, "--head end2end"),
                            ({"kpt_shape": [1, 5]}, "kpt_shape")]:
        detectors.colour_finder("m.onnx", 64, 16, **metadata)
        tu.fails(1, cause, ["tpipe", find], samples()[0])


def new_head():
    detectors.colour_finder("m.onnx", 64, 16)
    np.savez("two.npz", head=np.eye(3, dtype=np.float32)[1:, :, None, None])
    np.savez("same.npz", head=np.eye(3, dtype=np.float32)[:, :, None, None])
    for params, kept in ("two.npz", ["task"]), ("same.npz", ["task", "names"]):
        done = tu.call(f"tnet m.onnx -p {params} --save new.onnx")
        assert done.returncode == 0 and (b"names" in done.stderr) == ("names" not in kept)
        assert [entry.key for entry in onnx.load("new.onnx").metadata_props] == kept
        for model in "new.onnx", f"m.onnx -p {params}":
            (got,) = piped(f"{PREPARE} | tnet {model} | tbox detect --head yolo", samples()[0])
            assert ("classes" in got) == ("names" in kept) and got["labels"] == len(kept)


def written():
    """twrite needs no --task."""
    Image.new("RGB", (192, 96)).save("a.png")
    for head, task in ("yolo-obb", "obb"), ("yolo-seg", "segment"), ("yolo-pose", None):
        outputs = {"t": PEERS[f"{head}/raw"][None]}
        if head == "yolo-seg":
            outputs["p"] = PEERS["yolo-seg/prototypes"][None]
        nodes = [models.node("Identity", name, f"out_{name}") for name in outputs]
        model = models.model(nodes, {"x": (np.float32, [1, 3, 64, 96])},
                             " ".join(f"out_{name}" for name in outputs), outputs)
        points = {} if task else {"kpt_shape": [3, 3], "kpt_names": {1: ["a", "b", "c"]}}
        detectors.with_metadata(model, "m.onnx", names={0: "x", 1: "y"}, **points)
        (found,) = piped("tread a.png | taugment --letterbox 64,96 --into x | tcast f32 | "
                         f"tnet m.onnx | tbox detect --head {head} | tbox nms | "
                         "tbox filter --top 3 | tfield --drop scores")
        tu.run(f"twrite yolo {head}", found)
        described = yaml.safe_load(Path(head, "data.yaml").read_text())
        assert described.get("task") == task and points.items() <= described.items()
        tu.assert_same(tu.one(f"tread {head}")["labels"], found["labels"])


def labels():
    Path("photos").mkdir()
    Image.fromarray(samples()[0]["image"]).save("photos/a.png")
    detectors.colour_finder("m.onnx", 64, 16)
    find = f"{PREPARE} | tnet m.onnx | tbox detect --head yolo"
    for text in (f"tread photos | {find} | tbox nms | twrite yolo out",
                 f"tread out | {find} | tmath 'boxes = boxes - 40' | twrite yolo out",
                 f"tread photos | ttile --size 64 | {find} | ttile --join | twrite yolo out"):
        for words in [*process.BASH, text], ["tpipe", text]:
            done = process.run(words)
            assert (done.returncode, done.stderr) == (0, b""), (words, done.stderr)
            assert np.loadtxt("out/labels/a.txt", ndmin=2).shape[1] == 5
    # Scores that a dataset keeps are still missed.
    process.shell(f"tread photos | {find} | twrite coco kept")
    assert b"--scores keeps them" in process.run(["tpipe", "tread kept | twrite yolo y"]).stderr


def tables():
    Path("names.txt").write_text("cat\ndog\n")
    raw = np.float32([[30, 31, 9], [30, 30, 9], [40, 38, 4], [20, 20, 4], [.75, .5, 0], [0, 0, .5]])
    find = "tbox detect --head yolo --classes names.txt raw.npys"
    for more in {}, {"image": np.zeros((64, 64, 3), np.uint8)}:
        tu.save("raw.npys", {"key": "a", "x": raw, **more})
        for text in (f"{find} --score-above .6", f"{find} | tbox nms --top 1",
                     f"{find} | tbox nms --top 1 | tfield"):
            for call in f"{text} --format csv", f"tpipe '{text}' --format csv":
                (row,) = csv.DictReader(process.shell(call).decode().splitlines())
                assert [row[name] for name in ("key", "boxes_2", "scores", "classes")] == [
                    "a", "50.0", "0.75", "cat"], call
        boxes = b"10.0,20.0,50.0,40.0\n"
        assert process.shell(f"{find} | tbox nms --top 1 -f boxes --format csv") == boxes
        process.shell(f"{find} | tbox nms --top 1 -o boxes.npy")
        assert np.load("boxes.npy").tolist() == [[10, 20, 50, 40]]
        # Boxes from elsewhere are a result like any other.
        tu.save("other.npys", tu.one(find))
        assert process.shell("tbox nms --top 1 other.npys --format csv") == boxes


def refusals():
    plain, pose, seg = (PEERS[f"{head}/raw"] for head in ("yolo", "yolo-pose", "yolo-seg"))
    with_masks = {"output0": seg, "output1": PEERS["yolo-seg/prototypes"]}
    endless = plain.copy()
    endless[2] = np.inf
    for head, record, cause in [
        ("yolo", pose, r"row 6 of \(15, 150\) would be a class's scores.*another --head"),
        ("yolo", plain.T, "end2end.*transpose"),
        ("yolo", plain[:4], "cannot have 4 rows"),
        ("yolo", plain[0], "one table"),
        ("yolo", plain * np.nan, "NaN"),
        ("yolo", endless, "not finite"),
        ("yolo", {"key": "a", "x": np.zeros((64, 64, 3))}, "tnet"),
        ("yolo", {"key": "a"}, "no outputs"),
        ("yolo", {**TRACE, "transform": np.ones((3, 3)), "x": plain}, "no inverse"),
        ("yolo", {**TRACE, "source_size": [0, 3], "x": plain}, "source_size"),
        ("yolo-pose", plain, "keypoint"),
        ("yolo-pose", with_masks, "another --head"),
        ("yolo-seg", seg, "prototypes"),
        ("end2end", plain, "not a box, a score and a class"),
        ("end2end", plain.T, "not a box, a score and a class"),
        ("end2end", np.zeros((3, 5)), "not a box, a score and a class"),
        ("detr", with_masks, "logits"),
        ("detr", {"logits": np.ones((2, 3)), "pred_boxes": np.full((2, 4), 9.0)}, "fractions"),
    ]:
        tu.fails(1, cause, f"tbox detect --head {head}", record)
    done = tu.call("tbox detect --head yolo --skip-bad", plain[:4], plain, {"key": "a"})
    assert done.returncode == 3 and len(tu.decode(done.stdout)) == 1
    assert tu.one("tbox detect --head end2end", np.zeros((0, 6)))["boxes"].shape == (0, 4)
    tu.fails(2, "--head", "tbox detect")
