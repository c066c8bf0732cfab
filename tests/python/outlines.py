"""Outlines, parts and the other carried fields through every tool."""

import filecmp
import json

import numpy as np
from scipy import ndimage

import process
import tu
from dataset_files import put, says
from file_bytes import encoded, oriented_jpeg
from sample_outlines import (
    GAP,
    area,
    covers,
    filled,
    from_runs,
    hull,
    mask_hull,
    padded,
    pieces,
    rectangle,
    sample,
    star,
    to_runs,
)

SIZE = 120, 160
PATHS = [
    "--hflip",
    "--rot90 1 --resize 61,45",
    "--pad 7,3 --resize 67,83 --vflip",
    "--resize 60,80 --no-antialias",
    "--resized-crop 200,190 --rot90 3",
    "--crop 50,70 --letterbox 99,140",
    "--rotate 45",
    "--rotate -40:40 --zoom 1.6 --crop 100,90 --shear 10,-15",
    "--perspective .8 --translate 30,-45",
    "--elastic 6 --crop 90,90",
    "--mosaic --rotate 20 --zoom 1.4",
    "--cutmix --cutmix --rotate 10",
    "--mixup --hflip",
]
U_SHAPE = [[10, 10], [20, 10], [20, 40], [40, 40], [40, 10], [50, 10], [50, 50], [10, 50.0]]
NAN4 = [np.nan] * 4


def close(got, want, tolerance=1e-4):
    assert np.shape(got) == np.shape(want), (got, want)
    np.testing.assert_allclose(got, want, rtol=0, atol=tolerance)


def runs_equal_masks():
    rng = np.random.default_rng(1)
    records = []
    for _ in range(3):
        masks = [filled([star(rng, SIZE)], SIZE) for _ in range(3)]
        masks += [np.ones(SIZE, bool), rng.random(SIZE) < 0.5, ~masks[0]]
        records.append(sample(masks, SIZE, masks=np.array(masks, "u1")))
    for path in PATHS:
        for got in tu.each(f"taugment --seed 1 {path}", *records):
            assert len(got["boxes"]) >= 2
            for runs, mask, box in zip(got["box_runs"], got["masks"], got["boxes"]):
                tu.assert_same(from_runs(runs, mask.shape), mask > 0, path)
                if "--rotate" in path:
                    close(box, mask_hull(mask))


def polygons_follow_masks():
    """They differ only at the edge of the masks that went the same way."""
    rng = np.random.default_rng(2)
    records = []
    for count in 3, 4, 5:
        shapes = [star(rng, SIZE) for _ in range(count)]
        shapes.append(np.r_[rectangle(0, 0, 70, 120), GAP, rectangle(90, 20, 160, 90)])
        masks = np.array([filled(pieces(s), SIZE) for s in shapes], "u1")
        records.append(sample(shapes, SIZE, masks=masks))
    for path in PATHS:
        for got in tu.each(f"taugment --seed 2 {path}", *records):
            size = got["image"].shape[:2]
            close(got["box_polygons"], got["box_polygons"].round(4), 1e-9)
            for row, mask, box, measure in zip(
                got["box_polygons"], got["masks"] > 0, got["boxes"], got["area"]
            ):
                ours = filled(pieces(row), size)
                assert not ndimage.binary_erosion(ours ^ mask, np.ones((4, 4))).any(), path
                assert abs(ours.sum() - mask.sum()) < 25 + 0.06 * mask.sum(), path
                close(box, hull(pieces(row)), 1e-3)
                close(measure, area(pieces(row)), 0.1)


def cuts_are_exact():
    """On a coarse grid, corners and edges often lie on the line of a cut."""
    rng = np.random.default_rng(3)
    shapes = [np.round(star(rng, (60, 60), 9, 0.5) / 5) * 5 for _ in range(150)]
    shapes += [np.array(U_SHAPE), np.array(U_SHAPE)[::-1], rectangle(1, 1, 59, 59)]
    shapes = [s for s in shapes if is_simple(s)]
    record = sample(shapes, (60, 60))
    x, y = rng.uniform(0, 60, (2, 3000))
    for x0, y0, x1, y1 in (20, 15, 40, 45), (0, 0, 60, 40), (25, 25, 30, 30), (10, 10, 40, 60):
        got = tu.one(f"tbox clip --window {x0},{y0},{x1},{y1}", record)
        left = dict(zip(got["ids"], got["box_polygons"]))
        for i, shape in enumerate(shapes):
            want = covers([shape], x, y) & (x > x0) & (x < x1) & (y > y0) & (y < y1)
            parts = pieces(left[i]) if i in left else []
            tu.assert_same(covers(parts, x, y), want, shape)
            assert (i not in left) or area(parts) > 0
    # A white partner shows where the cover lies.
    partner = sample([rectangle(0, 0, 1, 1)], (60, 60), ids=[-1])
    partner["image"] += 255
    for got in tu.some("taugment --seed 3 --copies 12 --cutmix", record, partner)[:12]:
        is_covered = got["image"][y.astype(int), x.astype(int), 0] > 0
        left = dict(zip(got["ids"], got["box_polygons"]))
        for i, shape in enumerate(shapes):
            parts = pieces(left[i]) if i in left else []
            tu.assert_same(covers(parts, x, y), covers([shape], x, y) & ~is_covered, shape)


def is_simple(shape):
    """Whether the even-odd rule gives it its signed area, as it does unless edges cross."""
    return area([shape]) > 0 and abs(filled([shape * 2], (120, 120)).sum() / 4 - area([shape])) < 6


def boxes_go_by_outlines():
    loose = np.array([[8, 7, 53, 52]], "f4")
    record = sample([U_SHAPE], (60, 60), boxes=loose)
    got = tu.one("taugment --hflip --resize 120,30", record)
    close(got["boxes"], [[3.5, 14, 26, 104]])
    close(got["area"], [1000])
    for height in 30, 40:
        got = tu.one(f"taugment --crop-at 0,0,{height},60", record)
        arms = sorted(hull([p]).tolist() for p in pieces(got["box_polygons"][0]))
        close(arms, [[10, 10, 20, height], [40, 10, 50, height]])
        close(got["boxes"], [[10, 10, 50, height]])
        close(got["area"], [20 * (height - 10)])
    for least, count in (0.39, 1), (0.41, 0):
        got = tu.one(f"taugment --crop-at 0,0,30,60 --min-visible {least}", record)
        assert len(got["boxes"]) == count
    for shape in U_SHAPE, filled([np.array(U_SHAPE)], (60, 60)):
        got = tu.one("taugment --crop-at 5,22,30,15", sample([shape], (60, 60)))
        assert got["boxes"].shape == (0, 4) and got["ids"].shape == (0,)
    turned = sample([[[30, 0], [60, 30], [30, 60], [0, 30.0]]], (60, 60))
    for path in "--hflip --resize 77,91 --vflip", "--rotate 33", "--perspective":
        assert tu.one(f"taugment {path}", turned)["box_polygons"].shape == (1, 4, 2)
    close(tu.one("taugment --rotate 45", turned)["boxes"], [30 + 450**0.5 * np.r_[-1, -1, 1, 1]])


def parts_and_sides():
    poses = ['{"pose":"Left","note":"\\"pose\\":\\"Left\\""}', '{"a": 1, "pose": "Right"}', ""]
    parts = [[[10, 10, 20, 20], [40, 10, 50, 30]], [NAN4, [25, 0, 35, 5]], [[9] * 4, [31] * 4]]
    points = np.tile(np.array([[1, 2, 2], [3, 4, 2], [5, 6, 1]], "f4"), (3, 1, 1))
    record = sample(
        [U_SHAPE] * 3,
        (60, 60),
        box_parts=np.array(parts, "f4"),
        box_attributes=poses,
        keypoints=points,
        box_flip_idx=[[0, 2, 1], [1, 0, 2], [0, 1, 2]],
    )
    got = tu.one("taugment --crop-at 0,0,60,30 --hflip", record)
    close(got["box_parts"], [[[10, 10, 20, 20], NAN4], [NAN4, [0, 0, 5, 5]], [[21, 9] * 2, NAN4]])
    close(tu.one("tbox clip --window 0,0,30,60", record)["box_parts"][2], [[9] * 4, NAN4])
    assert [json.loads(t or "0") for t in got["box_attributes"]] == [
        {"pose": "Right", "note": '"pose":"Left"'},
        {"a": 1, "pose": "Left"},
        0,
    ]
    close(got["keypoints"][..., 0], [[29, 25, 27], [27, 29, 25], [29, 27, 25]])
    got = tu.one("taugment --hflip --flip-pairs 0:2", record)
    close(got["keypoints"][..., 0], [[55, 57, 59]] * 3)
    got = tu.one("taugment --hflip --vflip", record)
    close(got["keypoints"][..., 0], [[59, 57, 55]] * 3)
    assert got["box_attributes"].tolist() == [p.encode() for p in poses]
    for index, text in ([[0, 1, 3]] * 3, "names keypoint 3"), ([[0, 1]] * 3, "--flip-pairs"):
        tu.fails(1, text, "taugment --hflip", {**record, "box_flip_idx": index})


def unlike_samples():
    """Two objects each, but no carried field in common."""
    mask = filled([np.array(U_SHAPE)], (60, 60))
    parts = padded([[[12, 12, 18, 18]], []], np.nan, "f4", 4)
    plain = sample([U_SHAPE] * 2, (60, 60))
    del plain["box_polygons"]
    return [
        plain,
        sample([rectangle(1, 2, 30, 40)] * 2, (60, 60), split="val", box_flip_idx=[[1, 0]] * 2),
        sample([U_SHAPE, mask], (60, 60), box_parts=parts, box_attributes=["", '{"a":1}']),
    ]


def is_blank(name, value):
    if value.dtype.kind == "S":
        return (value == b"").all()
    if name == "box_flip_idx":
        return (value == np.arange(value.shape[1])).all()
    return value.size == 0


def assert_same_meaning(got, want):
    assert len(got) == len(want)
    for a, b in zip(got, want):
        tu.assert_records([{name: a[name] for name in b}], [b])
        assert all(is_blank(name, a[name]) for name in a.keys() - b.keys()), a


def batches_need_no_likeness():
    for records in unlike_samples(), unlike_samples()[::-1]:
        for stacking in "tbatch --size 3", "tbatch --size 3 --pad", "tbatch --stack":
            batch = tu.one(stacking, *records)
            assert batch["box_polygons"].shape == (3, 2, 8, 2)
            assert np.isnan(batch["box_polygons"][1, :, 4:]).all()
            assert batch["split"].tolist() == [b"", b"val", b""]
            assert_same_meaning(tu.run("tbatch --split", batch), records)
        twice = tu.one("tbatch --size 3", *tu.run("tbatch --size 1", *records))
        assert_same_meaning(tu.run("tbatch --split", *tu.run("tbatch --split", twice)), records)
    # A batch is augmented as its samples are, also where some lose boxes.
    records = [{"key": str(i), **r} for i, r in enumerate(unlike_samples())]
    for pad in "", "--pad":
        for steps in "taugment --seed 1 --rotate 30", "taugment --crop-at 0,35,30,25":
            batch = tu.one(steps, tu.one(f"tbatch --size 3 {pad}", *records))
            assert_same_meaning(tu.run("tbatch --split", batch), tu.run(steps, *records))
    for got in tu.each("taugment --mixup", *records[::2]):
        own = slice(0, 2) if got["key"] == b"2" else slice(2, 4)
        close(got["box_polygons"][own], records[2]["box_polygons"])
        close(got["box_runs"][own], records[2]["box_runs"])
        assert sorted(got["box_attributes"]) == [b"", b"", b"", b'{"a":1}']
        assert np.isnan(got["box_parts"]).sum() == 12
    numbered = {**records[0], "split": 1}
    tu.fails(1, "only some records .* split", "tbatch --size 2", records[0], numbered)


def text_and_other_tools():
    records = unlike_samples()
    records.append({**records[2], "box_polygons": np.zeros((2, 0, 2))})
    tu.save("a.npys", *records)
    process.shell("tbatch a.npys -o a.jsonl; tcmp a.npys a.npys; tinfo --total a.npys")
    cast = {**records[2], "image": np.zeros((60, 60, 3), "f4")}
    tu.assert_records(tu.run("tcast f32", records[2]), [cast])
    steps = "taugment --rotate 20"
    for got, want in zip(tu.some(f"{steps} a.jsonl"), tu.run(f"{steps} a.npys"), strict=True):
        for name in {"boxes", "box_polygons", "box_runs", "box_parts"} & want.keys():
            close(got[name].ravel(), want[name].ravel())
    got = tu.one("tbatch --size 4", *tu.run("tfield --drop boxes,area a.jsonl"))
    want = tu.one("tbatch --size 4 a.npys")
    for name in "box_polygons", "box_runs", "box_parts", "box_flip_idx":
        close(got[name], want[name])


def tbox_moves_and_clips():
    mask = filled([np.array(U_SHAPE)], (60, 60))
    mask[44:46, 12:30] = False
    parts = padded([[[12, 12, 18, 38], [42, 42, 48, 48]], []], np.nan, "f4", 4)
    record = sample([U_SHAPE, mask], (60, 60), box_parts=parts)
    fractions = tu.one("tbox normalize", record)
    for got in (
        tu.one("tbox transform --matrix [[2,0,0],[0,3,0],[0,0,1]]", record),
        tu.one("tbox denormalize --size 180,120", fractions),
    ):
        close(pieces(got["box_polygons"][0]), [np.multiply(U_SHAPE, [2, 3])])
        close(got["box_parts"], parts * [2, 3, 2, 3])
        traced = filled(pieces(got["box_polygons"][1]), (180, 120))
        tu.assert_same(traced, mask.repeat(3, 0).repeat(2, 1))
        assert got["box_runs"].size == 0
    same = tu.one("tbox denormalize --size 60,60", tu.one("tbox clip --window 0,0,1,1", fractions))
    for name in record:
        close(same[name], record[name])
    batch = tu.one("tbatch --size 2", *[sample([U_SHAPE], (60, 60))] * 2)
    batch["m"] = np.array([np.eye(3), [[0, 1, 5], [1, 0, 0], [0, 0, 1]]])
    got = tu.one("tbox transform --matrix @m", batch)["box_polygons"]
    close(got[:, 0], [U_SHAPE, np.array(U_SHAPE)[:, ::-1] + [5, 0]])
    got = tu.one("tbox clip --window 0,0,60,30", record)
    assert area(pieces(got["box_polygons"][0])) == 400
    tu.assert_same(from_runs(got["box_runs"][1], (60, 60)), mask & (np.arange(60) < 30)[:, None])
    close(got["box_parts"][0], [[12, 12, 18, 30], NAN4])
    assert tu.one("tbox clip --indices --window 22,0,38,30", record)["indices"].size == 0
    got = tu.one("tbox nms --iou 1", {**record, "scores": [0.1, 0.9]})
    for name in "box_polygons", "box_runs", "box_parts":
        close(got[name], record[name][::-1])


def eval_takes_outlines():
    rng = np.random.default_rng(4)
    corners = rng.integers(0, 30, (6, 2))
    scores = []
    for form in "masks", "outlines":
        for name, shift in ("truth", 0), ("found", np.c_[0:6]):
            shapes = [rectangle(*c, *(c + 25)) for c in corners + shift]
            masks = [filled([s], (60, 60)) for s in shapes]
            record = sample(shapes[:3] + masks[3:], (60, 60), scores=np.linspace(1, 0, 6))
            if form == "masks":
                record.update(masks=masks, box_polygons=np.zeros((6, 0, 2)))
            elif name == "found":
                del record["image"], record["boxes"]
            tu.save(name + ".npys", record)
        scores.append(tu.one("tbox eval --kind segm --truth truth.npys found.npys"))
    assert 0.2 < scores[0]["ap"] < 0.9
    tu.assert_records(scores[:1], scores[1:])


def eval_tells_json_by_structure():
    box = {"image_id": 1, "category_id": 1, "bbox": [1, 2, 10, 20]}
    put("found.json", json.dumps([{**box, "score": 1}]))
    coco = {
        "categories": [{"id": 1, "name": "masks", "boxes": [[1]]}],
        "images": [{"id": 1, "file_name": "a.png", "key": "boxes"}],
        "annotations": [{**box, "id": 1}],
    }
    record = {"boxes": [[1, 2, 11, 22]], "id": 1, "labels": [1]}
    long = "x" * 9000
    for truth in (
        coco,
        {"key": "masks", "info": {"boxes": [[1]], "text": long}, **coco},
        {"note": long, "images": 2, "categories": ["a"], **record},
    ):
        put("truth.json", json.dumps(truth))
        assert tu.one("tbox eval --truth truth.json found.json")["ap"] > 0.999


def drawn_as_masks_are():
    mask = filled([star(np.random.default_rng(5), SIZE)], SIZE)
    shapes = [mask, np.r_[rectangle(0, 5, 40, 30), GAP, rectangle(100, 90, 160, 120)]]
    record = sample(shapes, SIZE)
    both = {**record, "masks": np.array([mask, filled(pieces(shapes[1]), SIZE)], "u1")}
    dense = {name: both[name] for name in ("image", "boxes", "masks")}
    for options in "", "--terminal":
        drawn = [tu.call(f"tshow {options}", r).stdout for r in (record, both, dense)]
        assert drawn[0] == drawn[1] == drawn[2] != b""
    parts = padded([[], [[10, 10, 30, 20]]], np.nan, "f4", 4)
    changed = tu.one("tshow", {**record, "box_parts": parts}) != tu.one("tshow", record)
    close(mask_hull(changed.any(-1)), np.multiply([10, 10, 30, 20], changed.shape[0] // SIZE[0]))


def large_pictures_stay_small():
    size = 4000, 4000
    rng = np.random.default_rng(6)
    record = sample([star(rng, size, reach=0.05) for _ in range(100)], size)
    stripes = [[4000 * (30 * i) + 500, *[300, 3700] * 299, 300] for i in range(50)]
    runs = [[*r, 4000 * 4000 - sum(r)] for r in stripes]
    record["box_polygons"][:50] = np.nan
    tu.save("with.npys", {**record, "box_runs": padded(runs + [[]] * 50, 0, "u4")})
    tu.save("without.npys", {name: record[name] for name in ("image", "boxes")})
    del record
    for command in "taugment --rotate 20 --method nearest", "tshow --terminal":
        peaks = [process.peak_memory(f"{command} {n}.npys >{n}") for n in ("with", "without")]
        assert not filecmp.cmp("with", "without", shallow=False), f"{command} ignored the outlines"
        assert peaks[0] - peaks[1] < 32 << 20, (command, peaks)


def described(picture, size, **fields):
    put("a.jpg" if picture[0] == 0xFF else "a.png", picture)
    line = {"file_name": "a.jpg" if picture[0] == 0xFF else "a.png", "size": size, **fields}
    put("a.jsonl", json.dumps(line, default=np.ndarray.tolist) + "\n")


def annotations_fit_their_pictures():
    mask = np.zeros((20, 30), bool)
    mask[2:9, 4:7] = mask[5, 4:20] = True
    fields = {
        "boxes": [[20, 9, 4, 2], [-2, 0, 40, 10]],
        "area": [-112, 10],
        "keypoints": [[[4, 2, 2], [0, 0, 0]]] * 2,
        "masks": np.array([mask, mask], "u1"),
        "box_polygons": padded([[], [[-2, 0], [40, 0], [7, 10]]], np.nan, "f8", 2),
        "box_runs": padded([to_runs(mask), []], 0, "u4"),
        "box_parts": [[[6, 3, 5, 4]], [NAN4]],
    }
    for orientation, point, turn in (
        (1, lambda x, y: (x, y), lambda m: m),
        (5, lambda x, y: (y, x), lambda m: m.T),
        (6, lambda x, y: (20 - y, x), lambda m: m.T[:, ::-1]),
        (7, lambda x, y: (20 - y, 30 - x), lambda m: m.T[::-1, ::-1]),
        (8, lambda x, y: (y, 30 - x), lambda m: m.T[::-1]),
    ):
        for scale in 1, 2:

            def moved(*corners):
                return np.array([point(*corner) for corner in corners]) * scale

            pixels = np.zeros((20 * scale, 30 * scale, 3), "u1")
            described(oriented_jpeg(pixels, orientation), [20, 30], **fields)
            got = tu.one("tread a.jsonl")
            close(got["boxes"], [hull([moved((20, 9), (4, 2))]), hull([moved((-2, 0), (40, 10))])])
            close(got["area"], np.multiply([112, 10], scale**2))
            close(got["keypoints"][0], [[*moved((4, 2))[0], 2], [0, 0, 0]])
            close(got["box_polygons"][1], moved((-2, 0), (40, 0), (7, 10)))
            close(got["box_parts"], [[hull([moved((6, 3), (5, 4))])], [NAN4]])
            want = turn(mask).repeat(scale, 0).repeat(scale, 1)
            tu.assert_same(got["masks"][0] > 0, want)
            tu.assert_same(from_runs(got["box_runs"][0], want.shape), want)
    picture = encoded(np.zeros((33, 50, 3), "u1"))
    described(picture, [667, 1000], boxes=[[0, 0, 500, 667]])
    put("masks/a.png", encoded(np.ones((33, 50), "u1")))
    got = tu.one("tread --mask-dir masks a.jsonl")
    close(got["boxes"], [[0, 0, 25, 33]])
    assert got["mask"].shape == (33, 50)
    for size in [1000, 667], [700, 1000], [1, 1]:
        described(picture, size, boxes=[[0, 0, 1, 1]])
        says("tread a.jsonl", 1, f"33 high and 50 wide, but its annotation says {size[0]} and")
    described(picture, [50, 33], label=0)
    assert tu.one("tread a.jsonl")["image"].shape == (33, 50, 3)
