"""A detector that sees what each tile shows of known objects, a little off."""

import resource

import numpy as np

import sample_outlines as outlines
import tu
from ttile.common import corner_of

SIDE, TILE = 1000, 320


def blank_tiles(overlap, side=SIDE, more=""):
    return tu.run(f"ttile --size {TILE} --overlap {overlap} {more}", {"size": [side, side]})


def detect(tiles, boxes, labels, rng, error=0.0):
    for tile in tiles:
        y, x = corner_of(tile)
        seen = np.clip(boxes - [x, y, x, y], 0, TILE)
        rows = np.flatnonzero((seen[:, 2:] - seen[:, :2] > 6 * error).all(1))
        seen = seen[rows] + rng.uniform(-error, error, (len(rows), 4))
        yield {**tile, "boxes": np.float32(seen), "labels": labels[rows], "ids": rows,
               "scores": np.float32(rng.uniform(0.3, 1, len(rows)))}


def assert_found(tiles, boxes, tolerance):
    tiles = list(tiles)
    joined = tu.one("ttile --join", *tiles)
    assert sorted(joined["ids"]) == list(range(len(boxes))), (len(joined["ids"]), len(boxes))
    np.testing.assert_allclose(joined["boxes"], boxes[joined["ids"]], atol=tolerance)
    best = np.zeros(len(boxes), np.float32)
    for tile in tiles:
        best[tile["ids"]] = np.maximum(best[tile["ids"]], tile["scores"])
    tu.assert_same(joined["scores"], best[joined["ids"]])
    assert (np.diff(joined["scores"]) <= 0).all()
    return joined


def scattered(rng, count, pitch):
    """A box in each cell of a grid that does not follow the seams."""
    cells = np.indices((count, count)).reshape(2, -1).T * pitch
    low = cells + rng.uniform(0.06, 0.3, cells.shape) * pitch
    return np.c_[low, low + rng.uniform(0.3, 0.64, cells.shape) * pitch]


def boxes():
    rng = np.random.default_rng(1)
    for overlap, error in (64, 0), (64, 1), (200, 1), (0, 0), (2, 0.5):
        true = np.r_[scattered(rng, 14, 71), [[100, 150, 900, 700], [5, 500, 995, 520]]]
        labels = np.r_[rng.integers(0, 2, 196), 2, 3]
        tiles = list(detect(blank_tiles(overlap), true, labels, rng, error))
        joined = assert_found(tiles, true, 7 * error + 1e-3)
        assert joined["size"].tolist() == [SIDE, SIDE]
        tu.assert_records([tu.one("ttile --join", *rng.permutation(tiles))], [joined])
    columns = [{**{n: t[n] for n in ("key", "tile")},
                "boxes": np.c_[t["boxes"], t["scores"], t["labels"]]} for t in tiles]
    tu.assert_close(tu.one("ttile --join", *columns)["boxes"],
                    np.c_[joined["boxes"], joined["scores"], joined["labels"]], 1e-6)
    beyond = np.array([[900.0, 10, 1100, 50], [1050, 100, 1070, 120]])
    padded = detect(blank_tiles(64, more="--pad"), beyond, np.zeros(2, int), rng)
    assert tu.one("ttile --join", *padded)["boxes"].tolist() == [[900, 10, 1000, 50]]


def neighbours():
    """In and around the overlap of 256 to 320: twins, one inside another, and a crowd."""
    rng = np.random.default_rng(2)
    true = np.array([
        [270, 10, 300, 40], [274, 12, 304, 42], [200, 60, 400, 160], [280, 90, 300, 110],
        [300, 120, 340, 150], [230, 180, 290, 220], [280, 180, 350, 220], [270, 230, 300, 250],
        [270, 230, 300, 250],
    ], float)
    labels = np.r_[np.zeros(8, int), 1]
    tiles = list(detect(blank_tiles(64), true, labels, rng, 0.5))
    assert_found(tiles, true, 0.51)
    # A small object that only one tile finds is no piece of the large one around it.
    for tile, missed in (tiles[0], 3), (tiles[1], 2):
        for name in "boxes", "labels", "scores", "ids":
            tile[name] = tile[name][tile["ids"] != missed]
    assert sorted(tu.one("ttile --join", *tiles)["ids"]) == list(range(9))


def bar(centre, length, width, degrees):
    along = np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    across = np.array([-along[1], along[0]])
    return np.array([centre + along * a * length / 2 + across * b * width / 2
                     for a, b in ((-1, -1), (1, -1), (1, 1), (-1, 1))])


def with_shapes(tile, shapes, ids):
    shapes = [shape - corner_of(tile)[::-1] for shape in shapes]
    return {**tile, "boxes": np.float32([outlines.hull([s]) for s in shapes]).reshape(-1, 4),
            "box_polygons": outlines.padded(shapes, np.nan, float, 2), "ids": np.int64(ids),
            "scores": np.full(len(ids), 0.5, np.float32)}


def oriented():
    """Ships side by side, whose upright boxes nearly coincide; and one that a seam cuts."""
    left, right = blank_tiles(64)[:2]
    ships = [bar(np.array([284.0 + 5 * i, 60 - 5 * i]), 60, 6, 45) for i in range(3)]
    along = np.array([np.cos(np.radians(20)), np.sin(np.radians(20))])
    middle = np.array([288.0, 180])
    bow, stern = (bar(middle + sign * 45 * along, 150, 12, 20) for sign in (-1, 1))
    joined = tu.one("ttile --join --fill 0", with_shapes(left, [*ships[:2], bow], [0, 1, 3]),
                    with_shapes(right, [*ships[1:], stern], [1, 2, 3]))
    assert sorted(joined["ids"]) == [0, 1, 2, 3], joined["ids"]
    for corners, number in zip(joined["box_polygons"], joined["ids"]):
        true = [*ships, bar(middle, 240, 12, 20)][number]
        np.testing.assert_allclose(np.sort(corners, 0), np.sort(true, 0), atol=1e-3)


def shapes():
    oriented()
    size = (600, 600)
    true = [bar(np.array([300.0, 280 + 90 * i]), 500, 30, 35) for i in range(2)]
    true = [np.insert(shape, 1, shape[:2].mean(0) + 3, 0) for shape in true]
    masks = np.uint8([outlines.filled([shape], size) for shape in true])
    points = np.float32([np.c_[(3 * s[:4] + s.mean(0)) / 4, [0.9] * 4] for s in true])
    picture = {"size": size, "boxes": np.float32([outlines.hull([s]) for s in true]), "ids": [0, 1],
               "masks": masks, "keypoints": points}
    for name, field in (
        ("box_polygons", np.array(true)),
        ("box_runs", outlines.padded([outlines.to_runs(mask) for mask in masks], 0, np.uint32)),
    ):
        for overlap in 0, 40:
            tiles = tu.run(f"ttile --size 200 --overlap {overlap}", {**picture, name: field})
            joined = tu.one("ttile --join", *tu.run("tfield --drop box_tile", *tiles))
            order = np.argsort(joined["ids"])
            assert joined["ids"][order].tolist() == [0, 1], (name, overlap, joined["ids"])
            np.testing.assert_allclose(joined["boxes"][order], picture["boxes"], atol=1.5)
            tu.assert_close(joined["keypoints"][order], points, 1e-6)
            tu.assert_same(joined["masks"][order], masks)
            for row, mask in zip(joined[name][order], masks):
                seen = (outlines.from_runs(row, size) if name == "box_runs"
                        else outlines.filled(outlines.pieces(row), size))
                assert (seen != mask).sum() < 0.03 * mask.sum()


def many():
    rng = np.random.default_rng(3)
    true = scattered(rng, 317, 12)
    tiles = list(detect(blank_tiles(64, 317 * 12), true, np.zeros(len(true), int), rng))
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    assert_found(tiles, true, 1e-3)
    assert resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before < 10
