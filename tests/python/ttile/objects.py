"""Annotations that ttile cuts, and gets back."""

import numpy as np

import sample_outlines as outlines
import tu
from ttile.common import corner_of, piped, through

SIZE = (50, 67)
CUT = "ttile --size 24 --overlap 6"


def sample(rng, count=7):
    """Objects with a polygon, with two, with runs, and without an outline."""
    shapes = [[outlines.star(rng, SIZE) + rng.random() / 7 for _ in range(1 + (i % 4 == 1))]
              for i in range(count)]
    masks = np.uint8([outlines.filled(shape, SIZE) for shape in shapes]).reshape(-1, *SIZE)
    boxes = np.float32([outlines.hull(shape) for shape in shapes]).reshape(-1, 4)
    polygons = [np.concatenate([shape[0], outlines.GAP, shape[-1]]) if i % 4 == 1
                else shape[0] if i % 4 == 0 else [] for i, shape in enumerate(shapes)]
    runs = [outlines.to_runs(mask) if i % 4 == 2 else [] for i, mask in enumerate(masks)]
    points = rng.uniform(boxes[:, None, :2], boxes[:, None, 2:], (count, 3, 2))
    return {
        "key": "a/b", "image": rng.integers(0, 256, (*SIZE, 3), np.uint8), "id": 9, "boxes": boxes,
        "labels": rng.integers(0, 2, count), "ids": rng.permutation(count) + 100,
        "area": np.float32(masks.sum((1, 2))), "masks": masks,
        "mask": rng.integers(0, 5, SIZE, np.uint8),
        "keypoints": np.float32(np.dstack([points, np.full((count, 3), 2)])),
        "box_polygons": outlines.padded(polygons, np.nan, float, 2),
        "box_runs": outlines.padded(runs, 0, np.uint32),
        "box_parts": (boxes[:, None] + np.float32([1, 1, -1, -1])),
        "box_attributes": np.array([f'{{"n":{7**i}}}' for i in range(count)], "S"),
        "classes": np.array(["x", "y"]),
    }


def cut_as_crops():
    rng = np.random.default_rng(1)
    for least in 0, 0.4:
        record = sample(rng)
        for tile in tu.some(f"{CUT} --min-visible {least}", record):
            y, x = corner_of(tile)
            crop = tu.one(f"taugment --crop-at {y},{x},24,24 --min-visible {least}", record)
            names = [name for name in crop if name not in ("key", "id")]
            for one in tile, crop:  # Objects that are gone may leave their padding.
                one["box_runs"] = one["box_runs"][:, one["box_runs"].any(0)]
                points = one["box_polygons"]
                one["box_polygons"] = points[:, ~np.isnan(points).all((0, 2))]
            tu.assert_records([{n: tile[n] for n in names}], [{n: crop[n] for n in names}])


def round_trips():
    rng = np.random.default_rng(2)
    records = [sample(rng, count) for count in (7, 0, 1, 12, 7, 7, 7, 7)]
    records[0]["boxes"][3] = 5, 5, 5, 30
    records[3]["boxes"][[3, 7, 11]] = (-9, -9, -2, -2), (60, 40, 90, 70), (30, 30, 20, 20)
    records[4]["box_polygons"][0] -= 500
    records[4]["boxes"] = records[4]["boxes"].astype(np.int16)
    records[5]["masks"] = rng.random((7, *SIZE), np.float32)
    records[6] = {name: records[6][name] for name in ("image", "keypoints", "labels")}
    records[7] = {"image": records[7]["image"], "boxes": np.array([]), "labels": np.array([])}
    for cut in CUT, "ttile --size 16", "ttile --size 30 --overlap 22", "ttile --size 60 --pad":
        tu.assert_records(piped(f"{cut} | ttile --join", *records), records)
    for between in (
        "tbatch --size 4 --pad | tbatch --split", "tbatch --shuffle 99",
        "ttile --size 10 --overlap 2 | ttile --join",
    ):
        tu.assert_records(piped(f"{CUT} | {between} | ttile --join", records[3]), records[3:4])
    kept = through(f"{CUT} | tfield --keep key,image,boxes | ttile --join", records[0])
    tu.assert_same(kept["boxes"], records[0]["boxes"])
    noise = {"boxes": np.float32([[0, 0, 200, 200]]), "masks": rng.random((1, 200, 200)),
             "image": np.zeros((200, 200))}
    tu.assert_records(piped("ttile --size 64 --overlap 9 | ttile --join", noise), [noise])


def without_origins():
    """Concave objects in a heap, which only their shapes tell apart."""
    record = sample(np.random.default_rng(0))
    record["labels"][3] = 2  # It has no outline.
    joined = through(f"{CUT} | tfield --drop box_tile | ttile --join", record)
    tu.assert_same(np.sort(joined["ids"]), np.sort(record["ids"]))
    tu.assert_same(joined["masks"][np.argsort(joined["ids"])],
                   record["masks"][np.argsort(record["ids"])])


def changed():
    record = sample(np.random.default_rng(3))
    relabelled = through(f"{CUT} | tmath 'labels = labels + 5' | ttile --join", record)
    tu.assert_records([relabelled], [{**record, "labels": record["labels"] + 5}])
    some = through(f"{CUT} | tbox filter --labels 1 | ttile --join", record)
    for name in "boxes", "ids", "masks":
        tu.assert_same(some[name], record[name][record["labels"] == 1])
    text = through(f"{CUT} --format jsonl | ttile --join", record)
    tu.assert_same(text["ids"], record["ids"])
    tu.assert_close(text["boxes"], record["boxes"], 0.02)
    tu.assert_same(outlines.from_runs(text["box_runs"][2], SIZE), record["masks"][2] > 0)
    pooled = through("ttile --size 24 | tpool max --window 2 | ttile --join", record)
    tu.assert_same(pooled["boxes"], record["boxes"])
    doubled = through(f"{CUT} | taugment --resize 48 | ttile --join", record)
    wanted = tu.one("taugment --resize 100,134", record)
    tu.assert_same(doubled["ids"], record["ids"])
    tu.assert_same(doubled["masks"], wanted["masks"])
    tu.assert_close(doubled["boxes"], wanted["boxes"], 0.02)
    tu.assert_close(doubled["area"], wanted["area"], 0.05)
    seen = outlines.filled(outlines.pieces(doubled["box_polygons"][0]), (100, 134))
    true = outlines.filled([record["box_polygons"][0, :14] * 2], (100, 134))
    assert (seen & true).sum() > 0.95 * (seen | true).sum()
    tu.assert_same(outlines.from_runs(doubled["box_runs"][2], (100, 134)), wanted["masks"][2] > 0)
