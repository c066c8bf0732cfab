"""--crop-boxes."""

import numpy as np

import tu

BOXES = np.array([[10, 20, 50, 40], [60.5, 2.2, 79.9, 11], [-4, 49.999, 10.001, 70]], "f4")


def sample(**fields):
    rng = np.random.default_rng(0)
    return {
        "key": "train/a",
        "image": rng.integers(0, 256, (60, 80, 3), "u1"),
        "boxes": BOXES,
        "labels": np.array([2, 0, 1]),
        "classes": np.array([b"cat", b"dog", b"owl"]),
        **fields,
    }


def keys(records):
    return [record["key"].item().decode() for record in records]


def one_record_per_box():
    masks = np.random.default_rng(1).integers(0, 2, (3, 60, 80), "u1")
    centres = (BOXES[:, :2] + BOXES[:, 2:]) / 2 - 1
    triangles = centres[:, None] + np.array([[0, 0], [1, 0], [0, 1.0]])
    record = sample(
        label=7,
        size=[60, 80],
        scores=[0.9, 0.8, 0.7],
        masks=masks,
        mask=masks[0],
        keypoints=np.c_[centres, [2, 2, 2]][:, None],
        box_polygons=triangles,
    )
    for margin, windows in [
        ("", [[10, 20, 50, 40], [60, 2, 80, 11], [0, 50, 10, 60]]),
        (".1", [[6, 18, 54, 42], [58, 1, 80, 12], [0, 48, 12, 60]]),
    ]:
        crops = tu.run(f"taugment --crop-boxes {margin}", record)
        assert keys(crops) == ["train/a-0", "train/a-1", "train/a-2"]
        for row, (crop, (x0, y0, x1, y1)) in enumerate(zip(crops, windows)):
            tu.assert_same(crop["image"], record["image"][y0:y1, x0:x1])
            tu.assert_same(crop["mask"], masks[0, y0:y1, x0:x1])
            tu.assert_same(crop["masks"], masks[[row], y0:y1, x0:x1])
            tu.assert_same(crop["label"], record["labels"][row])
            tu.assert_same(crop["classes"], record["classes"])
            assert crop["scores"].tolist() == [record["scores"][row]]
            assert crop["size"].tolist() == [y1 - y0, x1 - x0]
            tu.assert_close(crop["keypoints"][0, 0, :2], centres[row] - [x0, y0], 1e-5)
            tu.assert_close(crop["box_polygons"][0], triangles[row] - [x0, y0], 1e-4)
    tu.assert_close(crops[0]["boxes"], [[4, 2, 44, 22]], 1e-6)

    bird = {"image": record["image"], "boxes": [[3.2, 4, 3.201, 9]], "label": 7}
    crops = tu.run("taugment --crop-boxes", bird, bird)
    assert keys(crops) == ["0-0", "1-0"]
    assert crops[0]["label"] == 7 and crops[0]["image"].shape == (5, 1, 3)


def boxes_left_out():
    boxes = [[0, 0, 9, 9], [5, 5, 5, 9], [80, 0, 90, 9], [9, 9, 1, 1], [-9, 0, 3, 9], [1, 1, 2, 2]]
    record = sample(boxes=boxes, labels=[0] * 6, crowd=[True] + [False] * 5)
    done = tu.call("taugment --crop-boxes", record, sample(boxes=[], labels=[]))
    assert keys(tu.decode(done.stdout)) == ["train/a-4", "train/a-5"]
    assert b"left out 4 boxes" in done.stderr and done.returncode == 0
    assert keys(tu.run("taugment -q --crop-boxes --min-visible .3", record)) == ["train/a-5"]


def among_other_steps():
    record = sample()
    crops = tu.run("taugment --crop-boxes .1", record)
    resized = tu.each("taugment --resize 16", *crops)
    tu.assert_records(tu.run("taugment --crop-boxes .1 --resize 16", record), resized)

    before = "taugment --rot90 1 --resize 120,100"
    got = tu.run(f"{before} --crop-boxes --hflip", record)
    tu.assert_records(got, tu.run("taugment --crop-boxes --hflip", tu.one(before, record)))
    traced = tu.run(f"{before} --crop-boxes --trace", record)[0]
    assert traced["source_size"].tolist() == [60, 80]
    tu.assert_close(traced["transform"] @ [50, 20, 1], [1 / 3, 0, 1], 1e-9)

    varied = "taugment --seed 1 --crop-boxes 0:.5 --copies 4"
    got = tu.run(f"{varied} -j 1", record)
    assert len(set(keys(got))) == 12 and len({r["image"].shape for r in got[:4]}) > 1
    tu.assert_records(tu.run(f"{varied} -j 3", record), got)
    for mixed in tu.some("taugment --seed 1 --crop-boxes --resize 8 --mixup 9", record):
        assert np.flatnonzero(mixed["label"]).tolist() == sorted(mixed["labels"])

    both = tu.run("taugment -f image,depth --crop-boxes .1", sample(depth=record["image"]))
    beside = tu.run("taugment --crop-boxes .1 --into x", record)
    for row, crop in enumerate(crops):
        tu.assert_same(both[row]["depth"], crop["image"])
        tu.assert_same(beside[row]["x"], crop["image"])
        tu.assert_same(beside[row]["image"], record["image"])
        tu.assert_same(beside[row]["boxes"], BOXES[[row]])
    assert beside[0]["transform"][:2, 2].tolist() == [-6, -18]

    detected = tu.one("taugment --letterbox 32 --into x", record)
    tu.assert_records(tu.run("taugment --crop-boxes .1", detected), crops)
    tu.fails(1, "not of x", "taugment -f x --crop-boxes", detected)
