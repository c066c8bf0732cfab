"""tbox against plain NumPy versions of each verb."""

import numpy as np

import tu


def random_boxes(rng, shape, extent=100, sides=(2, 40), dtype="f8"):
    corner = rng.uniform(0, extent, (*np.atleast_1d(shape), 2))
    return np.concatenate([corner, corner + rng.uniform(*sides, corner.shape)], -1).astype(dtype)


def sides(b):
    return b[..., 2:4] - b[..., :2]


def centre(b):
    return (b[..., :2] + b[..., 2:4]) / 2


def overlap(a, b, kind="iou"):
    common = np.minimum(a[..., 2:4], b[..., 2:4]) - np.maximum(a[..., :2], b[..., :2])
    common = common.clip(0).prod(-1)
    union = sides(a).prod(-1) + sides(b).prod(-1) - common
    with np.errstate(all="ignore"):
        iou = common / (sides(b).prod(-1) if kind == "ioa" else union)
    if kind in ("iou", "ioa"):
        return iou
    hull = np.maximum(a[..., 2:4], b[..., 2:4]) - np.minimum(a[..., :2], b[..., :2])
    if kind == "giou":
        return iou - 1 + union / hull.prod(-1)
    diou = iou - ((centre(a) - centre(b)) ** 2).sum(-1) / ((hull**2).sum(-1) + 1e-7)
    angles = [np.arctan(sides(box)[..., 0] / sides(box)[..., 1]) for box in (a, b)]
    v = 4 / np.pi**2 * (angles[0] - angles[1]) ** 2
    return diou if kind == "diou" else diou - v * v / (1 - iou + v + 1e-7)


def arithmetic():
    rng = np.random.default_rng(1)
    a, anchors = random_boxes(rng, (2, 300)), random_boxes(rng, 300)
    forms = {
        "xyxy": a,
        "yxyx": a[..., [1, 0, 3, 2]],
        "xywh": np.concatenate([a[..., :2], sides(a)], -1),
        "cxcywh": np.concatenate([centre(a), sides(a)], -1),
    }
    for source, given in forms.items():
        for to, want in forms.items():
            tu.assert_close(tu.one(f"tbox convert --from {source} --to {to}", given), want, 1e-14)
    tu.assert_close(tu.one("tbox area", a), sides(a).prod(-1), 1e-14)
    tu.save("anchors.npy", anchors)
    shift = (centre(a) - centre(anchors)) / sides(anchors)
    offsets = np.concatenate([shift, np.log(sides(a) / sides(anchors))], -1) * [10, 9, 5, 4]
    coder = "--anchors anchors.npy --weights 10,9,5,4"
    tu.assert_close(tu.one(f"tbox encode {coder}", a), offsets, 1e-14)
    tu.assert_close(tu.one(f"tbox decode {coder}", offsets), a, 1e-14)
    grown = tu.one("tbox decode --anchors [-1,-1,1,1]", np.array([0, 0, 1000.0, 0]))
    tu.assert_same(grown, [-62.5, -1, 62.5, 1])
    for kind in ("iou", "giou", "diou", "ciou", "ioa"):
        command = f"tbox iou --kind {kind} --with anchors.npy"
        tu.assert_close(tu.one(command, a), overlap(a[:, :, None], anchors, kind), 1e-13, kind)
        tu.assert_close(tu.one(command + " --paired", a), overlap(a, anchors, kind), 1e-13, kind)
        points = tu.one(f"tbox iou --kind {kind} --with [[3,3,3,3]]", [[1, 1, 1, 1]])
        tu.assert_same(points, [[0.0]])


def scaling():
    table = np.array([[10, 20, 30, 60, 0.5, 7]], "f4")
    scaled = np.array([[0.25, 0.25, 0.75, 0.75, 0.5, 7]], "f4")
    tu.assert_same(tu.one("tbox normalize --size 80,40", table), scaled)
    tu.assert_same(tu.one("tbox denormalize --size 80,40", scaled), table)
    for source in ({"image": np.zeros((80, 40, 3))}, {"size": [80, 40]}, {"mask": np.eye(80, 40)}):
        tu.assert_same(tu.one("tbox normalize", {"boxes": table, **source})["boxes"], scaled)
    batch = {"boxes": np.stack([table, table]), "size": [[80, 40], [1, 1]]}
    tu.assert_same(tu.one("tbox normalize", batch)["boxes"], np.stack([scaled, table]))
    tu.assert_same(tu.one("tbox denormalize --size 1 --force", table), table)
    for verb, taken, refused in ("normalize", 1.02, 1.01), ("denormalize", 1.1, 1.11):
        tu.assert_same(tu.one(f"tbox {verb} --size 1", [[0, 0, 1, taken]]), [[0, 0, 1, taken]])
        tu.fails(1, "--force", f"tbox {verb} --size 1", [[0, 0, 1, refused]])
    both = tu.one("tbox convert --to yxyx -f 'p*'", {"p1": [[1, 2, 3, 4]], "p2": table})
    tu.assert_same(both["p1"], [[2.0, 1, 4, 3]])
    assert both["p2"][0, 0] == 20


def transforming():
    a = random_boxes(np.random.default_rng(2), 9)
    matrix = np.array([[0.9, -0.4, 5], [0.3, 1.1, -2], [1e-3, 5e-4, 1]])
    for option, m in (("", matrix), ("--invert", np.linalg.inv(matrix))):
        corners = np.insert(a[:, [[0, 1], [2, 1], [0, 3], [2, 3]]], 2, 1, -1) @ m.T
        points = corners[..., :2] / corners[..., 2:]
        got = tu.one(f"tbox transform --matrix @m {option}", {"boxes": a, "m": matrix})
        tu.assert_close(got["boxes"], np.hstack([points.min(1), points.max(1)]), 1e-13)


def gradients():
    rng = np.random.default_rng(3)
    record = {
        "boxes": np.insert(random_boxes(rng, (2, 4), 30), 4, 0.5, -1),
        "b": random_boxes(rng, 4, 30),
        "m": np.array([[0.9, -0.4, 5], [0.3, 1.1, -2], [1e-3, 5e-4, 1]]),
        "s": np.array([50.0, 70.0]),
    }
    calls = [
        ("convert --from cxcywh --to yxyx", ""),
        ("area", ""),
        ("normalize --size @s", ",s"),
        ("denormalize --force --size @s", ",s"),
        ("transform --matrix @m", ",m"),
        ("transform --matrix @m --invert", ",m"),
        ("encode --anchors @b --weights 2,3,4,5", ",b"),
        ("decode --anchors @b --weights 20,30,9,50", ",b"),
        ("iou --with @b --paired", ",b"),
    ] + [(f"iou --with @b --kind {k}", ",b") for k in ("iou", "giou", "diou", "ciou", "ioa")]
    for call, operand in calls:
        result = call.split()[0] if call.startswith(("area", "iou")) else "boxes"
        tu.save("dy.npy", rng.normal(size=tu.one("tbox " + call, record)[result].shape))
        command = ["tgrad", "--check", "--wrt", "boxes" + operand, "--dy", "dy.npy", "tbox " + call]
        assert all(gradient.any() for gradient in tu.one(command, record).values()), call
    box = np.array([[1, 2, 5, 9]], "f4")
    at_best = tu.one(["tgrad", "--dy", "1", "tbox iou --kind giou --with [[1,2,5,9]]"], box)
    np.testing.assert_allclose(at_best, 0, atol=1e-7)


def sample(rng, count):
    return {
        "boxes": random_boxes(rng, count, sides=(-3, 40), dtype="f4").round(),
        "scores": rng.integers(0, 10, count).astype("f4") / 10,
        "labels": rng.integers(0, 3, count),
        "masks": rng.random((count, 2, 3)) > 0.5,
        "box_name": np.arange(count).astype("S3"),
        "size": np.array([90, 70]),
        "classes": np.array([b"cat", b"dog", b"eel"]),
    }


def dropping():
    for count in (200, 0):
        r = sample(np.random.default_rng(4), count)
        b, scores = r["boxes"], r["scores"]
        clipped = b.clip(0, [70, 90, 70, 90]).astype("f4")
        inner = b.clip([10, 20, 10, 20], [60, 80, 60, 80]).astype("f4")
        for command, kept, boxes in (
            ("clip", (sides(clipped) > 0).all(1), clipped),
            ("clip --window 10,20,60,80", (sides(inner) > 0).all(1), inner),
            ("prune", (clipped == b).all(1), b),
            ("prune --size 90,70", (clipped == b).all(1), b),
            ("prune --window 10,20,60,80", (inner == b).all(1), b),
            ("filter --nonempty", (sides(b) > 0).all(1), b),
            ("filter --min-size 9 --score-above .3", (sides(b) >= 9).all(1) & (scores > 0.3), b),
            ("filter --labels 0,eel", r["labels"] != 1, b),
            ("filter --top 70", np.argsort(-scores, kind="stable")[:70], b),
        ):
            rows = np.arange(count)[kept]
            got = tu.one("tbox " + command, r)
            for name, value in {**r, "boxes": boxes}.items():
                tu.assert_same(got[name], value if name in ("size", "classes") else value[rows])
            numbered = tu.one(f"tbox {command} --indices", r)
            tu.assert_same(numbered["indices"], rows, command)
            tu.assert_same(numbered["boxes"], b)
    for verb in ("nms", "nms --soft linear", "fuse"):
        nothing = sample(np.random.default_rng(4), 0)
        got = tu.one("tbox " + verb, nothing)
        for name, value in nothing.items():
            tu.assert_same(got[name], value, verb)
    tu.assert_same(tu.one("tbox clip --size 5", [[1, 1, 9, 9, 3]]), [[1, 1, 5, 5, 3]])
    tu.assert_same(tu.one("tbox clip --size 4.5", [[1, 1, 9, 9]]), [[1, 1, 4.5, 4.5]])
    per_class = {"boxes": [[9, 9, 9, 9], [1, 1, 2, 2]], "scores": np.eye(2), "labels": ["a", "b"]}
    for command in ("clip --size 5", "prune --size 5", "filter --nonempty"):
        got = tu.one("tbox " + command, per_class)
        assert got["scores"].tolist() == [[0, 1]] and got["labels"].tolist() == [b"b"]
    got = tu.one("tbox nms --any-label", {**per_class, "scores": [1, 2]})
    assert got["labels"].tolist() == [b"b", b"a"]


def greedy(boxes, scores, labels, threshold):
    left, kept = np.argsort(-scores, kind="stable"), []
    while left.size:
        best, left = left[0], left[1:]
        kept.append(best)
        with np.errstate(all="ignore"):
            above = overlap(boxes[best], boxes[left]).astype("f8") > threshold
        left = left[~(above & (labels[left] == labels[best]))]
    return np.array(kept)


def suppressing():
    rng = np.random.default_rng(5)
    scenes = [
        random_boxes(rng, 700, 300),
        random_boxes(rng, 700, 40, (-1, 9)).round(),
        random_boxes(rng, 700, 300, (1, 2)) * rng.lognormal(0, 1, (700, 1)) + [0, 0, 9, 30],
        np.vstack([random_boxes(rng, 300), [[0, 0, 1e9, 1e9], [np.nan] * 4, [0, 0, np.inf, 5]]]),
        np.tile([1, 2, 3, 4], (100, 1)),
    ]
    levels = tu.cpu_levels()
    for scene in scenes:
        for dtype, threshold in (("f4", 0.5), ("f4", 0.2), ("f8", 0.3), ("f4", 0), ("f8", 1)):
            boxes = scene.astype(dtype)
            scores = rng.normal(size=len(boxes)).round(1).astype(dtype)
            labels = rng.integers(-1, 2, len(boxes))
            table = np.column_stack([boxes, scores, labels]).astype(dtype)
            command = f"tbox nms --indices --iou {threshold}"
            want = greedy(boxes, scores, labels * 0, threshold)
            for level in levels:
                tu.assert_same(tu.one(command + " --any-label", table, env={"TU_CPU": level}), want)
            want = greedy(boxes, scores, labels, threshold)
            tu.assert_same(tu.one(command, table), want)
            best = tu.one(f"tbox nms --iou {threshold} --top 9 --score-above 0", table)
            tu.assert_same(best, table[want[scores[want] > 0][:9]])


def crowd_and_scatter(rng):
    """600 boxes: a crowd, others that are spread out, and a few that cover all."""
    large = random_boxes(rng, 4, 9, (400, 450))
    return np.vstack([random_boxes(rng, 150, 50), random_boxes(rng, 446, 400), large])


def softening():
    rng = np.random.default_rng(6)
    boxes, first = crowd_and_scatter(rng), rng.random(600)
    for options, least, decay in (
        ("linear --iou .3", 0.001, lambda iou: np.where(iou > 0.3, 1 - iou, 1)),
        ("linear", 0.001, lambda iou: np.where(iou > 0.5, 1 - iou, 1)),
        ("gaussian", 0.001, lambda iou: np.exp(-(iou**2) / 0.5)),
        ("gaussian --sigma .2 --score-above .1", 0.1, lambda iou: np.exp(-(iou**2) / 0.2)),
    ):
        scores, rows, finals = first.copy(), [], []
        while scores.max() > least:
            rows.append(scores.argmax())
            finals.append(scores.max())
            scores *= decay(overlap(boxes[rows[-1]], boxes))
            scores[rows[-1]] = 0
        got = tu.one("tbox nms --soft " + options, {"boxes": boxes, "scores": first})
        tu.assert_same(got["boxes"], boxes[rows])
        tu.assert_close(got["scores"], finals, 1e-12)
    twins = np.array([[0, 0, 4, 4, 0.9, 0], [0, 0, 4, 4, 0.8, 1]])
    tu.assert_same(tu.one("tbox nms --soft linear", twins), twins)
    tu.assert_same(tu.one("tbox nms --soft linear --any-label", twins), twins[:1])


def fusing():
    table = np.array([[0, 0, 10, 10, 0.3, 0], [2, 0, 12, 10, 0.9, 0], [1, 0, 11, 10, 0.7, 1]])
    fused = [1.5, 0, 11.5, 10, 0.6, 0]
    tu.assert_close(tu.one("tbox fuse", table), [table[2], fused], 1e-15)
    tu.assert_close(tu.one("tbox fuse --models 2", table), [fused, [1, 0, 11, 10, 0.35, 1]], 1e-15)
    tu.assert_same(tu.one("tbox fuse --any-label --indices", table), [1])
    tu.assert_same(tu.one("tbox fuse --iou .7 --top 2", table), table[[1, 2]])
    tu.assert_close(tu.one("tbox fuse --score-above .3", table), table[[1, 2]], 1e-15)


def fusing_many():
    """Against comparing all pairs. Whole numbers make ties."""
    rng = np.random.default_rng(7)
    for boxes in crowd_and_scatter(rng), crowd_and_scatter(rng) // 8 + [0, 0, 1, 1]:
        scores = rng.random(len(boxes))
        fused, members = np.zeros((0, 4)), []
        for row in np.argsort(-scores):
            ious = overlap(boxes[row], fused)
            if ious.max(initial=0) > 0.3:
                home = ious.argmax()
                members[home].append(scores[row])
                fused[home] += (boxes[row] - fused[home]) * scores[row] / sum(members[home])
            else:
                fused = np.vstack([fused, boxes[row]])
                members.append([scores[row]])
        want = np.c_[fused, [np.mean(weights) for weights in members]]
        got = tu.one("tbox fuse --iou .3", np.c_[boxes, scores])
        tu.assert_close(got, want[np.argsort(-want[:, 4])], 1e-12)


def anchoring():
    got = tu.one("tbox anchors --size 20,30 --stride 16,10 --scales 8,12 --ratios 1,4 --offset .25")
    want = [
        [x - w / 2, y - h / 2, x + w / 2, y + h / 2]
        for y in (4, 20)
        for x in (2.5, 12.5, 22.5)
        for w, h in ((8, 8), (12, 12), (4, 16), (6, 24))
    ]
    tu.assert_same(got, np.array(want, "f4"))
    got = tu.one("tbox anchors --size 8,9 --stride 8 --scales 2")
    tu.assert_same(got, np.float32([[3, 3, 5, 5], [11, 3, 13, 5]]))


def matching():
    iou = (np.random.default_rng(7).integers(0, 10, (3, 5, 40)) ** 3 // 100 / 10).astype("f4")
    iou[:, 1] = 0
    for options, low, between in (("", -1, -2), ("--ignore-low", -2, -1)):
        best = iou.max(1)
        want = np.where(best < 0.3, low, np.where(best < 0.7, between, iou.argmax(1))).astype("i4")
        command = "tbox match --matched .7 --unmatched .3 " + options
        tu.assert_same(tu.one(command, {"iou": iou})["matches"], want)
        for row in (4, 3, 2, 0):
            want[range(3), iou[:, row].argmax(1)] = row
        tu.assert_same(tu.one(command + " --force", iou), want)
        tu.assert_same(tu.one(command, np.ones((0, 2))), np.int32([-1, -1]))
    tu.assert_same(tu.one("tbox match --matched .5", [[0.49, 0.5]]), np.int32([-1, 0]))


def sampling():
    matches = np.tile(np.repeat([3, -1, -2], [40, 90, 10]), (400, 1))
    got = tu.one("tbox sample --count 100 --positive-fraction .29 --seed 1", matches)
    assert got.dtype == "i4" and (got[:, 130:] == -1).all()
    assert ((got[:, :40] == 1).sum(1) == 29).all() and ((got[:, 40:] == 0).sum(1) == 71).all()
    assert np.abs((got[:, :40] == 1).mean(0) - 29 / 40).max() < 0.1
    few = tu.one("tbox sample --count 9 --positive-fraction .5", {"matches": [0, -1, -2]})
    tu.assert_same(few["targets"], np.int32([1, 0, -1]))
