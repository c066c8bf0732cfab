#!/usr/bin/env bats

load helpers

@test "tbox: convert, area, iou, encode and decode agree with NumPy" { check verbs.arithmetic; }
@test "tbox: normalize and denormalize find the image's size" { check verbs.scaling; }
@test "tbox: transform bounds the corners' images" { check verbs.transforming; }
@test "tbox: gradients agree with finite differences, for both operands" { check verbs.gradients; }
@test "tbox: clip, prune and filter take every per-box field along" { check verbs.dropping; }
@test "tbox: nms equals comparing all pairs, with every kernel" { check verbs.suppressing; }
@test "tbox: soft nms decays scores" { check verbs.softening; }
@test "tbox: fuse weighs boxes by score" { check verbs.fusing; }
@test "tbox: iou of oriented boxes agrees with convex hulls" { check oriented.overlaps; }
@test "tbox: nms of oriented boxes equals comparing all pairs" { check oriented.suppressing; }
@test "tbox: a polygon of four corners need not be an oriented box" { check oriented.telling; }
@test "tbox: detect and nms give Ultralytics' boxes, corners and keypoints" { check detecting.yolo_heads; }
@test "tbox: detect outlines Ultralytics' masks" { check detecting.masks; }
@test "tbox: detect reads end-to-end models of every task" { check detecting.finished_rows; }
@test "tbox: detect gives transformers' objects for DETR" { check detecting.detr; }
@test "tbox: detect leaves samples whose picture and objects agree" { check detecting.pictures; }
@test "tbox: detect names classes by the metadata or a file" { check detecting.names; }
@test "tbox: the names of a replaced head reach no detection" { check detecting.new_head; }
@test "tbox: detections are written as datasets of their task" { check detecting.written; }
@test "tbox: detections become labels without a warning" { check detecting.labels; }
@test "tbox: a table has the whole rows of detections" { check detecting.tables; }
@test "tbox: detect refuses outputs that are not the head's" { check detecting.refusals; }
@test "tbox: anchors lie on their grid" { check verbs.anchoring; }
@test "tbox: match follows its rule" { check verbs.matching; }
@test "tbox: sample is balanced and even" { check verbs.sampling; }
@test "tbox: eval gives COCO's measures from streams and JSON alike" { check scoring.measures; }
@test "tbox: eval takes other limits, and joins by id, position and class name" { check scoring.settings; }
@test "tbox: eval leaves out unknown classes, but not misnamed ones" { check scoring.unknown_classes; }

@test "tbox: bad boxes are refused with the cause" {
    py 'box = [[1., 2, 3, 4]]
tu.save("box.npy", box)
tu.save("three.npy", np.ones((3, 3)))
tu.save("batch.npy", np.ones((2, 3, 5)))
tu.save("nan.npy", [[1, 2, 3, 4, np.nan]])
tu.save("two.npy", {"a": box, "b": box, "scores": [1]})
tu.save("uneven.npy", {"boxes": box, "scores": [1, 2]})'
    fails 1 'N,4.*\(3, 3\)' tbox area three.npy
    fails 1 'tbatch --split' tbox nms batch.npy
    fails 1 'no scores' tbox nms box.npy
    fails 1 'no labels' tbox filter --labels 1 box.npy
    fails 1 "'cat'" tbox filter --labels cat box.npy
    fails 1 'NaN' tbox nms nan.npy
    fails 1 'scores has shape \(2,\)' tbox nms uneven.npy
    fails 1 'scores could belong to a or to b' tbox nms -f a,b two.npy
    fails 1 'give --size' tbox clip box.npy
    fails 1 '--force' tbox denormalize --size 9 box.npy
    fails 1 '--force' tbox normalize --size 9 batch.npy
    fails 1 'no inverse' tbox transform --matrix three.npy --invert box.npy
    fails 1 'infinity' tbox transform --matrix '[[1,0,0],[0,1,0],[1,0,-2]]' box.npy
    fails 1 'do not pair up' tbox encode --anchors '[[0,0,1,1],[0,0,1,1]]' batch.npy
    fails 1 'NaN' tbox match --matched .5 nan.npy
}

@test "tbox: detections that the truth cannot place are refused" {
    py 'truth = {"key": "a", "boxes": [[1, 2, 3, 4]], "labels": [0], "classes": ["cat"]}
found = {"key": "a", "boxes": [[1, 2, 3, 4]], "labels": [0], "scores": [1]}
tu.save("truth.npy", truth)
tu.save("twice.npys", truth, truth)
tu.save("stray.npys", {**found, "key": "b"}, found)
tu.save("label.npy", {**found, "labels": [1]})'
    echo '[]' >none.json
    fails 1 'b: the truth has no image' tbox eval --truth truth.npy stray.npys
    fails 3 'skipped' tbox eval --truth truth.npy stray.npys --skip-bad -o ap.npy
    py 'assert abs(np.load("ap.npy") - 1) < 1e-9'
    fails 1 'label 1 is not from 0 to 0' tbox eval --truth truth.npy label.npy
    fails 1 'need scores' tbox eval --truth truth.npy truth.npy
    fails 1 'key twice' tbox eval --truth twice.npys label.npy
    fails 1 'by id' tbox eval --truth truth.npy none.json
    fails 1 "no field 'masks'" tbox eval --kind segm --truth truth.npy label.npy
}

@test "tbox: wrong calls" {
    fails 2 'does not go with area' tbox area --indices
    fails 2 'from 0 to 1' tbox nms --iou 2
    fails 2 'needs --soft' tbox nms --sigma 1
    fails 2 'X0,Y0,X1,Y1' tbox clip --window 1,2
    fails 2 'four numbers' tbox encode --anchors 1 --weights 1,2
    fails 2 'above --matched' tbox match --matched .3 --unmatched .5
    fails 2 'positive' tbox anchors --size 9 --stride 3 --scales 0
    fails 2 'rise' tbox eval --truth t.json --max-detections 9,3
}

@test "tbox: --skip-bad passes over an impossible grid of anchors once" {
    fails 3 'impossible' timeout "$PATIENCE" tbox anchors --size 2000000000 --stride 1 --scales 1 --skip-bad
}

@test "tbox eval: -f chooses the detections" {
    py <<'END'
hit, miss = [[0, 0, 5, 5.]], [[50, 50, 55, 55.]]
mask = np.eye(4, dtype=bool)[None]
tu.save("t.npy", {"boxes": hit, "masks": mask})
call = "tbox eval --truth t.npy"
both = {"boxes": hit, "pred": miss, "scores": [.9]}
for options, record, ap in [
    ("", both, 1), ("-f boxes", both, 1), ("-f pred", both, 0),
    ("-f pred", {"pred": hit, "scores": [.9]}, 1),
    ("-f pred", {"boxes": miss * 2, "labels": [3, 4], "pred": [[0, 0, 5, 5, .9, 0]]}, 1),
    ("-f masks --kind segm", {"masks": mask, "pred": ~mask, "scores": [.9]}, 1),
    ("-f pred --kind segm", {"masks": mask, "pred": ~mask, "scores": [.9]}, 0),
]:
    for command in (f"{call} {options}", f"tpipe 'tfield | {call} {options}'"):
        assert abs(tu.one(command, record)["ap"] - ap) < 1e-9, (command, record)
tu.fails(1, "no field 'nothing'", f"{call} -f nothing", both)
tu.fails(2, "only one", f"{call} -f boxes,pred", both)
END
}

@test "tbox: each picture of a padded batch has its own size" {
    py <<'END'
box = np.array([[0, 0, 10, 10.]])
for name, channels in [("image", (3,)), ("image", ()), ("mask", ())]:
    samples = [{name: np.zeros(size + channels), "boxes": box} for size in [(10, 40), (20, 10)]]
    batch = tu.one("tbatch --size 2 --pad", *samples)
    normal = tu.one("tbox normalize", batch)
    tu.assert_same(normal["boxes"], [[[0, 0, .25, 1]], [[0, 0, 1, .5]]])
    tu.assert_same(tu.one("tbox denormalize", normal)["boxes"], batch["boxes"])
    tu.fails(1, "differ in size", "tbox clip", {**batch, "boxes": box})
    alike = {**batch, "boxes": box, f"{name}/shape": [(5, 8) + channels] * 2}
    tu.assert_same(tu.one("tbox clip", alike)["boxes"], [[0, 0, 8, 5.]])
    tu.fails(1, "side of 40", "tbox normalize", {**batch, name: batch[name][:, :, :9]})
END
}

@test "tbox: dropping rows of a box_* field drops them from all" {
    py <<'END'
boxes = np.array([[0, 0, 5, 5], [6, 6, 19, 9.]])
record = {"size": [10, 10], "boxes": boxes, "labels": [1, 2], "scores": [.8, .2]}
seen = {**record, "box_visible": [[0, 0, 0, 0], [7, 7, 12, 8.]]}
for fields, right in ("box_visible", 19), ("boxes,box_visible", 10), ("box_visible,boxes", 10):
    got = tu.one(f"tbox clip -f {fields}", seen)
    assert got["boxes"].tolist() == [[6, 6, right, 9]] and got["labels"].tolist() == [2]
    assert got["box_visible"].tolist() == [[7, 7, 10, 8]]
assert tu.one("tbox filter --top 1 -f box_visible", seen)["labels"].tolist() == [1]
scored = np.c_[boxes, [.1, .9]]
got = tu.one("tbox nms -f box_pred", {**record, "box_pred": scored})
tu.assert_same(got["box_pred"], scored[::-1])
tu.assert_same(got["boxes"], boxes[::-1])
assert got["scores"].tolist() == [.2, .8]
tu.assert_same(tu.one("tbox nms -f pred", {**record, "pred": scored})["boxes"], boxes)
END
}

@test "tbox eval: ids of any type join records, or refuse them" {
    py <<'END'
first, second = [[0, 0, 5, 5.]], [[10, 10, 20, 20.]]
call, found = "tbox eval --truth t.npys", {"boxes": second, "scores": [.9]}
for ids, names in [
    ((1, 2), [{"id": 2}, {"id": "2"}, {"id": 2.}, {"key": "2"}, {"key": "1", "id": 2}]),
    (("1", "2"), [{"id": 2}]),
    (("a", "b"), [{"id": "b"}, {"key": "b"}]),
]:
    tu.save("t.npys", {"id": ids[0], "boxes": first}, {"id": ids[1], "boxes": second})
    for name in names:
        assert abs(tu.one(call, {**name, **found})["ap"] - 51 / 101) < 1e-9, name
    for name in {"id": "c"}, {"key": "c"}, {"id": 3}:
        tu.fails(1, "no image with this key or id", call, {**name, **found})
    assert abs(tu.one(call, {**found, "boxes": first}, found)["ap"] - 1) < 1e-9
END
}

@test "tbox: area and iou of a padded batch come apart without padding" {
    py <<'END'
one, two = np.array([[0, 0, 10, 10.]]), np.array([[0, 0, 40, 20], [1, 1, 5, 5.]])
samples = {"boxes": one, "pred": two, "twin": one + 1}, {"boxes": two, "pred": one, "twin": two + 1}
batch = tu.one("tbatch --size 2 --pad", *samples)
for verb in ["area", "area -f pred", "iou --with @pred", "iou --with @twin --paired",
             "iou --with [[0,0,3,3],[0,0,4,4],[1,1,2,2]]"]:
    rows = tu.run("tbatch --split", tu.one(f"tbox {verb}", batch))
    tu.assert_records(rows, tu.run(f"tbox {verb}", *samples))
END
}

@test "tbox: one colour image is no batch, though its boxes are" {
    py <<'END'
for picture in (100, 200, 3), (2, 100, 200):
    for count in 1, 2:
        record = {"image": np.zeros(picture, "u1"), "boxes": [[[20, 10, 100, 50.]]] * count}
        tu.assert_same(tu.one("tbox normalize", record)["boxes"], [[[.1, .1, .5, .5]]] * count)
END
}

@test "tbox: fuse finds the clusters that comparing all pairs would" {
    check verbs.fusing_many
}

@test "tbox: what would give wrong numbers is refused, and areas are exact" {
    py <<'END'
sample = {"image": np.zeros((3, 48, 64), "u1"), "boxes": [[1, 1, 20, 20]]}
tu.fails(1, "looks like the width; give --size", "tbox clip", sample)
bands = {**sample, "image": np.zeros((8, 16, 16), "u1")}
assert tu.one("tbox clip", bands)["boxes"].tolist() == [[1, 1, 16, 8]]
assert tu.one("tbox area", np.int16([[0, 0, 4097, 4097]])) == 4097**2
tu.save("truth.npys", {"boxes": [[0, 0, 9, 9]]}, {"boxes": [[20, 20, 50, 50]]})
found = np.array([[20, 20, 50, 50, 1]])
tu.fails(1, "the counts must agree", "tbox eval --truth truth.npys", found)
assert tu.one("tbox eval --truth truth.npys", found[:0], found)["ar100"] == 0.5
END
}
