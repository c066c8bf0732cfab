"""iou and nms on oriented boxes, against SciPy's convex hulls and plain loops."""

import json

import numpy as np
from scipy.spatial import ConvexHull

import tu


def turned(random, count, reach=60):
    centre, angle = random.uniform(0, reach, (count, 1, 2)), random.uniform(0, 7, count)
    half = random.uniform(2, (25, 8), (count, 2))[:, None] * [[-1, -1], [1, -1], [1, 1], [-1, 1]]
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    corners = centre + half @ turn.transpose(2, 0, 1)
    corners[::2] = corners[::2, ::-1].copy()
    return corners


def bounds(corners):
    return np.c_[corners.min(1), corners.max(1)]


def common_area(a, b):
    """The hull of the points where two sides' lines meet inside both."""
    lines = np.vstack([ConvexHull(a).equations, ConvexHull(b).equations])
    meets = np.cross(lines[:, None], lines[None])[np.triu_indices(len(lines), 1)]
    meets = meets[np.abs(meets[:, 2]) > 1e-9]
    meets = meets / meets[:, 2:]
    inside = meets[(meets @ lines.T < 1e-9).all(1), :2]
    return ConvexHull(inside).volume if len(inside) > 2 else 0


def exact(a, b):
    common = np.array([[common_area(p, q) for q in b] for p in a])
    own, other = (np.array([ConvexHull(p).volume for p in side]) for side in (a, b))
    return common / (own[:, None] + other - common), common / other


def probable(a, b):
    def one(p, q):
        s, t = np.cov(p.T, bias=True) / 3, np.cov(q.T, bias=True) / 3
        gap, mean, det = p.mean(0) - q.mean(0), (s + t) / 2, np.linalg.det
        far = gap @ np.linalg.solve(mean, gap) / 8 + np.log(det(mean) / det(s @ t) ** 0.5) / 2
        return 1 - max(1 - np.exp(-far), 0) ** 0.5

    return np.array([[one(p, q) for q in b] for p in a])


def task(name):
    return {"dataset_attributes": json.dumps({"yolo": {"task": name}})}


def overlaps():
    random = np.random.default_rng(1)
    a, b = turned(random, 14), turned(random, 9)
    tu.save("b.npy", b)
    iou, ioa = exact(a, b)
    assert (iou > 0).sum() > 15
    sample = {"boxes": bounds(a), "box_polygons": a}
    for kind, want in {"iou": iou, "ioa": ioa, "probiou": probable(a, b)}.items():
        command = f"tbox iou --kind {kind} --with b.npy"
        for got in *tu.each(command, a, a.reshape(-1, 8)), tu.one(command, sample)["iou"]:
            tu.assert_close(got, want, 1e-9, kind)
    tu.assert_close(tu.one("tbox iou --paired --with b.npy", a[:9]), np.diag(iou), 1e-9)
    tu.assert_close(tu.one("tbox iou --with @boxes", sample)["iou"], exact(a, a)[0], 1e-9)
    batch = {name: value.reshape(2, 7, *value.shape[1:]) for name, value in sample.items()}
    tu.assert_close(tu.one("tbox iou --with b.npy", batch)["iou"], iou.reshape(2, 7, 9), 1e-9)
    assert tu.one("tbox iou --with b.npy", np.float32(a)).dtype == np.float32

    square = np.array([[[0, 0], [40, 0], [40, 40], [0, 40]]])
    got = tu.one("tbox iou --with [[0,0,40,40]]", sample)["iou"]
    tu.assert_close(got, exact(a, square)[0], 1e-9)
    tu.save("far.npy", b + 1e9)
    tu.assert_close(tu.one("tbox iou --with far.npy", a + 1e9), iou, 1e-6)

    dart, line = [0, 0, 4, 2, 0, 4, 2, 2], [0, 0, 1, 1, 2, 2, 3, 3]
    odd = np.array([dart, [0, 0, 2, 0, 2, 4, 0, 4], line, [np.nan] * 8])
    tu.save("odd.npy", odd)
    want = np.zeros((4, 4))
    want[:2, :2] = [[1, 0.2], [0.2, 1]]
    tu.assert_close(tu.one("tbox iou --with odd.npy", odd), want, 1e-12)
    tu.fails(1, "--upright", "tbox iou --kind giou --with b.npy", sample)
    tu.fails(1, "--upright needs boxes", "tbox iou --upright --with b.npy", sample)
    tu.fails(2, "exclude", "tbox nms --fast --soft linear")


def suppressing():
    random = np.random.default_rng(2)
    corners = turned(random, 60, 35)
    scores, labels = np.sort(random.random(60))[::-1], random.integers(0, 2, 60)
    order = random.permutation(60)
    sample = {"boxes": bounds(corners), "box_polygons": corners, "scores": scores, "labels": labels}
    shuffled = {name: value[order] for name, value in sample.items()}
    upright = tu.one("tbox iou --upright --with @boxes", sample)["iou"]
    measures = {"": exact(corners, corners)[0], "--kind probiou": probable(corners, corners),
                "--upright": upright}
    for option, overlap in measures.items():
        overlap = np.triu(overlap * (labels[:, None] == labels), 1)
        for least in 0.01, 0.3:
            kept = []
            for row in range(60):
                if not (overlap[kept, row] > least).any():
                    kept.append(row)
            fast = np.flatnonzero(~(overlap > least).any(0))
            for more, want in {"": kept, "--top 2": kept[:2], "--fast": fast}.items():
                got = tu.one(f"tbox nms --iou {least} {option} {more}", shuffled)
                tu.assert_same(got["box_polygons"], corners[want], (option, least, more))
        assert len(fast) < len(kept) < 60

        left, decayed = dict(enumerate(scores)), []
        while left:
            best = max(left, key=left.get)
            decayed.append(left.pop(best))
            near = overlap[best] + overlap[:, best]
            left = {row: score * np.exp(-near[row] ** 2 / 0.5) for row, score in left.items()}
        got = tu.one(f"tbox nms --soft gaussian --score-above 0 {option}", shuffled)
        tu.assert_close(got["scores"], decayed, 1e-7, option)


def telling():
    """Two thin shapes that cross have the same box, and hardly overlap."""
    def count(corners, **more):
        pair = np.array([corners, [(20 - x, y) for x, y in corners]], float)
        sample = {"boxes": [[0, 0, 20, 20]] * 2, "scores": [0.9, 0.8], "box_polygons": pair}
        return len(tu.one("tbox nms", {**sample, **more})["scores"])

    plank, wedge = [(1, 0), (20, 19), (19, 20), (0, 1)], [(0, 0), (4, 2), (20, 20), (2, 4)]
    assert count(plank) == count(wedge, **task("obb")) == 2
    assert count(wedge) == count(plank, **task("segment")) == 1
    assert count([(0, 0), *plank]) == 1 and count([(0, 0), *plank], **task("obb")) == 2

    # Outlines stay in pixels, and then say nothing of boxes that are fractions.
    sample = {"boxes": [[0, 0, 0.5, 0.5]], "box_polygons": np.array([plank], float)}
    assert tu.one("tbox iou --with [[0,0,1,1]]", sample)["iou"] == 0.25
