"""How boxes, masks and keypoints follow taugment; batches, copies and mixing."""

import numpy as np
from scipy import ndimage

import tu

rng = np.random.default_rng(4)


def painted(box, size=(60, 80), value=200, key="a"):
    """A rectangle in the image, both masks and the box, with keypoints inside it."""
    x0, y0, x1, y1 = box
    mask = np.zeros(size, "u1")
    mask[y0:y1, x0:x1] = 1
    points = [[x0 + (x1 - x0) * u, y0 + (y1 - y0) * v, 2] for u, v in [(0.3, 0.3), (0.7, 0.6)]]
    return {
        "key": key,
        "image": (mask * value)[..., None].repeat(3, -1),
        "mask": mask * 7,
        "boxes": np.array([box], "f4"),
        "labels": np.array([value]),
        "area": np.array([mask.sum()], "f4"),
        "masks": mask[None] > 0,
        "keypoints": np.array([points], "f4"),
    }


def extent(mask):
    rows, columns = np.nonzero(mask)
    return np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])


GEOMETRY = [
    "--resize 50:90,50:90",
    "--resize-short 50:80",
    "--letterbox 60:90,60:90",
    "--crop 36:40",
    "--center-crop 40:70,40:70",
    "--crop-at 0:4,0:4,36,36",
    "--resized-crop 64",
    "--pad 0:9,0:9,0:9,0:9",
    "--hflip",
    "--vflip",
    "--rot90 0:3",
    "--rotate -180:180",
    "--zoom .7:1.4",
    "--translate -15:15",
    "--shear -15:15",
    "--perspective .3",
    "--elastic 3",
]


def assert_agree(r):
    mask = r["mask"] == 7
    assert np.isin(r["mask"], [0, 7]).all() and mask.shape == r["image"].shape[:2]
    bright = r["image"][..., 0] > 100
    inner = ndimage.binary_erosion(mask, iterations=2)
    assert bright[inner].all() and not bright[~ndimage.binary_dilation(mask, iterations=2)].any()
    if len(r["boxes"]) == 0:
        assert not mask.any() and len(r["labels"]) == len(r["masks"]) == len(r["keypoints"]) == 0
        return 0
    tu.assert_same(r["masks"][0], mask)
    box = r["boxes"][0]
    assert abs(mask.sum() - r["area"][0]) < 1 + (box[2:] - box[:2]).sum() * 1.1
    if mask.any():
        slack = (extent(mask) - box) * [1, 1, -1, -1]
        # The tip of a sharp corner may miss the centres of a few pixels.
        assert slack.min() > -0.501 and (slack.max() < 4 or not inner.any()), slack
    for x, y, flag in r["keypoints"][0]:
        if flag == 0:
            assert x == y == 0
        else:
            assert box[0] - 1e-3 <= x <= box[2] + 1e-3 and box[1] - 1e-3 <= y <= box[3] + 1e-3
    return 1


def random_chains_agree():
    seen = 0
    for seed in range(120):
        steps = " ".join(rng.choice(GEOMETRY, rng.integers(1, 6)))
        steps += " --area .5:1 --method " + rng.choice(["bilinear", "nearest", "bicubic", "area"])
        x, y = rng.integers(5, 30, 2)
        record = painted([x, y, x + rng.integers(20, 45), y + rng.integers(15, 30)])
        done = tu.call(f"taugment --seed {seed} --copies 3 {steps}", record)
        assert done.returncode == 0 or b"do not fit" in done.stderr, done.stderr
        for result in tu.decode(done.stdout) if done.returncode == 0 else []:
            try:
                seen += assert_agree(result)
            except AssertionError as error:
                raise AssertionError(f"--seed {seed} {steps}") from error
    assert seen > 300


def keypoints_stay_on_their_pixels():
    """The image holds its own coordinates, so a keypoint must land where they are its own."""
    rows, columns = np.mgrid[:60, :80] + 0.5
    points = np.c_[rng.uniform([25, 20], [55, 40], (20, 2)), np.ones(20)]
    record = {"image": np.stack([columns, rows], -1), "keypoints": points[None]}
    for step in GEOMETRY:
        got = tu.one(f"taugment --seed 3 --no-antialias --area .5:1 --rotate 5 {step}", record)
        x, y, flag = got["keypoints"][0].T
        height, width, _ = got["image"].shape
        clear = (flag == 1) & (x > 1) & (y > 1) & (x < width - 1) & (y < height - 1)
        assert clear.any(), step
        for c in range(2):
            found = ndimage.map_coordinates(got["image"][..., c], [y - 0.5, x - 0.5], order=1)
            assert abs(found - points[:, c])[clear].max() < 0.02, step


def boxes_are_clipped_and_dropped():
    boxes = [[0, 0, 4, 4], [8, 2, 12, 6], [2, 2, 11, 3], [12, 5, 12, 9], [11, 1, 14, 4]]
    record = {
        "image": np.zeros((20, 30), "u1"),
        "boxes": np.array(boxes),
        "area": np.array([16, 10, 9, 0, 9], "f4"),
        "box_name": np.array(["a", "b", "c", "d", "e"]),
        "size": np.array([20, 30]),
        "other": np.arange(5),
    }
    got = tu.one("taugment --crop-at 0,10,10,10 --resize 20,20", record)
    assert list(got) == list(record) and got["box_name"].tolist() == [b"b", b"c", b"e"]
    tu.assert_same(got["boxes"], np.array([[0, 4, 4, 12], [0, 4, 2, 6], [2, 2, 8, 8]], "f8"))
    tu.assert_close(got["area"], [20, 4, 36], 1e-6)
    assert got["size"].tolist() == [20, 20] and len(got["other"]) == 5
    got = tu.one("taugment --crop-at 0,10,10,10 --gain 2 --pad 30 --min-visible .5", record)
    assert got["boxes"].tolist() == [[30, 32, 32, 36], [31, 31, 34, 34]]
    tu.assert_same(tu.one("taugment --gain 2", record)["boxes"], record["boxes"])


def no_objects():
    for rest in [(), (4,)]:
        record = {"image": np.zeros((4, 6)), "boxes": np.zeros((0, *rest)), "labels": []}
        got = tu.one("taugment --rotate 9 --cutmix 1 --tight", record)
        tu.assert_same(got["boxes"], record["boxes"])
    record = {"image": np.zeros((2, 2000000), "u1"), "mask": np.zeros(0)}
    assert tu.one("taugment --mosaic", record)["mask"].shape == (0,)


def tight_boxes():
    record = painted([30, 25, 50, 35])
    sine, cosine = np.sin(np.pi / 6), np.cos(np.pi / 6)

    def half_size(options):
        box = tu.one(f"taugment {options}", record)["boxes"][0]
        return (box[2:] - box[:2]) / 2

    want = [10 * cosine + 5 * sine, 10 * sine + 5 * cosine]
    tu.assert_close(half_size("--rotate 30"), want, 1e-5)
    record["masks"][0, :, 40:] = False
    got = tu.one("taugment --rotate 30 --tight", record)
    tu.assert_same(got["boxes"][0], extent(got["masks"][0]).astype("f4"))
    tu.assert_close(half_size("--hflip --tight"), [10, 5], 0)
    del record["masks"]
    want = [np.hypot(10 * cosine, 5 * sine), np.hypot(10 * sine, 5 * cosine)]
    tu.assert_close(half_size("--rotate 30 --tight"), want, 1e-4)


def keypoints_and_masks():
    points = np.array([[[1, 1, 2], [3, 2, 1], [0, 0, 0], [9, 1, 2]]], "f4")
    record = {"image": np.zeros((4, 10)), "mask": np.ones((4, 10), "i2"), "keypoints": points}
    steps = "--crop-at 0,0,4,5 --hflip --pad 0,1"
    got = tu.one(f"taugment {steps} --flip-pairs 0:1 --mask-fill -1", record)
    assert got["keypoints"].tolist() == [[[3, 2, 1], [5, 1, 2], [0, 0, 0], [0, 0, 0]]]
    assert got["mask"][0].tolist() == [-1, 1, 1, 1, 1, 1, -1]
    got = tu.one("taugment --hflip --vflip --flip-pairs 0:1", record)
    assert got["keypoints"][0, :2].tolist() == [[9, 3, 2], [7, 2, 1]]
    record["keypoints"] = np.ones((1, 17, 3)) * np.arange(17)[:, None] / 5
    got = tu.one("taugment --hflip --flip-pairs coco", record)
    assert (got["keypoints"][0, :5, 2] * 5).tolist() == [0, 2, 1, 4, 3]


def trace_describes_the_steps():
    record = painted([30, 25, 50, 35])
    steps = "--rotate 20 --gain 2 --perspective .2 --letterbox 99"
    got = tu.one(f"taugment --seed 1 {steps} --trace", record)
    moved = np.c_[record["keypoints"][0, :, :2], np.ones(2)] @ got["transform"].T
    tu.assert_close(got["keypoints"][0, :, :2], moved[:, :2] / moved[:, 2:], 1e-6)
    assert got["source_size"].tolist() == [60, 80]


def warps_follow_their_definitions():
    image, centre = np.zeros((60, 80), "u1"), np.array([40, 30])
    tan_y, tan_x = np.tan(np.radians([10, -20]))
    for steps, linear in {
        "--shear 10,-20": np.array([[1, 0], [tan_y, 1]]) @ [[1, tan_x], [0, 1]],
        "--zoom 2,.5": np.diag([0.5, 2]),
    }.items():
        want = np.r_[np.c_[linear, centre - linear @ centre], [[0, 0, 1]]]
        tu.assert_close(tu.one(f"taugment {steps} --trace", image)["transform"], want, 1e-12, steps)

    corners = np.array([[0, 0, 1], [80, 0, 1], [0, 60, 1], [80, 60, 1]])
    results = tu.each("taugment --seed 1 --perspective .4 --trace", *[image] * 100)
    moved = np.array([corners @ r["transform"].T for r in results])
    inward = (moved[..., :2] / moved[..., 2:] - corners[:, :2]) / (centre - corners[:, :2])
    assert inward.min() > -1e-9 and 0.35 < inward.max(0).min() and inward.max() < 0.4 + 1e-9

    grid = np.moveaxis(np.indices((60, 80), float), 0, -1)
    shifts = np.array(tu.each("taugment --seed 1 --elastic 3,24", *[grid] * 20)) - grid
    assert 1.5 < abs(shifts[:, 4:-4, 4:-4]).max() <= 3


def several_fields():
    record = painted([30, 25, 50, 35])
    record["right"] = record["image"]
    steps = "--seed 1 --rotate 10:50 --crop 50 --brightness 0:9"
    got = tu.one(f"taugment {steps} -f image,right", record)
    tu.assert_same(got["right"], got["image"])
    assert assert_agree(got)
    steps = "--seed 1 --rotate 20 --resize 45,47 --mask-fill 3"
    want = tu.one(f"taugment {steps} --gain 2", record)["mask"]
    assert set(want.flat) == {0, 3, 7}
    for fields in ("image,mask", "mask,masks,image"):
        tu.assert_same(tu.one(f"taugment {steps} --gain 2 -f {fields}", record)["mask"], want)
    tu.assert_same(tu.one(f"taugment {steps}", {"key": "a", "mask": record["mask"]})["mask"], want)


def draws_go_by_key():
    records = [painted([30, 25, 50, 35], key=key) for key in "abc"]
    command = "taugment --seed 1 --rotate -90:90 --copies 2"
    got = tu.run(command, *records)
    assert [r["key"] for r in got] == [b"a-0", b"a-1", b"b-0", b"b-1", b"c-0", b"c-1"]
    assert len({r["image"].tobytes() for r in got}) == 6
    tu.assert_same(tu.run(command, records[2])[1]["image"], got[5]["image"])


def batches():
    got = tu.one("taugment --seed 1 --brightness 0:100 --resize 2,3", np.zeros((9, 4, 4, 3), "f4"))
    assert got.shape == (9, 2, 3, 3) and len(np.unique(got[:, 0, 0, 0])) == 9
    records = [painted([2 + 9 * i, 5, 12 + 9 * i, 15], (30, 70 + i), key=str(i)) for i in range(6)]
    command = "taugment --seed 1 --crop 25 --prob .5 --hflip --contrast .5:1 --trace"
    batch = tu.one(command, tu.one("tbatch --size 6 --pad", *records))
    alone = tu.run(command, *records)
    assert {len(r["boxes"]) for r in alone} == {0, 1}
    tu.assert_records(tu.run("tbatch --split", batch), alone)
    boxes = np.array([[[0, 0, 2, 2]], [[6, 6, 8, 8]]], "f4")
    got = tu.one("taugment --crop-at 0,0,4,4", {"x": np.zeros((2, 8, 8, 1)), "boxes": boxes})
    assert got["boxes/shape"].tolist() == [[1, 4], [0, 4]]


def flat_records(count):
    return [{"image": np.full((8, 10), i, "f4"), "label": i, "key": str(i)} for i in range(count)]


def labels_mix_as_pixels_do():
    for steps in ["--mixup 1", "--cutmix 1", "--prob .5 --cutmix 2 --hflip --mixup .4"]:
        command = f"taugment --seed 1 {steps} --classes 40"
        results = tu.run(command, *flat_records(40))
        assert [int(r["key"]) for r in results] == list(range(40))
        assert sum(r["label"].max() < 1 for r in results) > 30
        for r in results:
            assert abs(r["label"].sum() - 1) < 1e-6
            assert abs(r["label"] @ np.arange(40) - r["image"].mean()) < 1e-4
    batch = {"x": np.arange(4.0).reshape(4, 1, 1, 1), "label": np.arange(4)}
    got = tu.one("taugment --seed 1 --mixup 1", {**batch, "key": "batch", "classes": list("abcd")})
    assert got["label"].max(1).min() < 1, "nothing was mixed"
    tu.assert_close(got["label"] @ np.arange(4), got["x"].ravel(), 1e-6)
    for alpha in [0.2, 4]:
        pair = np.zeros((1, 1)), np.ones((1, 1))
        shares = np.ravel(tu.run(f"taugment --seed 1 --mixup {alpha} --copies 500", *pair)[:500])
        assert abs(((shares - 0.5) ** 2).mean() * 4 * (2 * alpha + 1) - 1) < 0.15


def mixup_favours_the_own_image():
    records = [
        {"image": np.full((2, 2), i, "f4"), "mask": np.full((2, 2), i), "label": np.eye(9)[i] * 2}
        for i in range(9)
    ]
    for i, got in enumerate(tu.each("taugment --seed 1 --mixup 5", *records)):
        assert 1 <= got["label"][i] < 2 and (got["mask"] == i).all()
        tu.assert_close(got["image"], np.full((2, 2), got["label"] @ np.arange(9) / 2), 1e-6)


def boxes_mix_as_pixels_do():
    records = [
        painted([5 + i, 5, 40, 35 - i], (40, 50), value=10 + i, key=str(i)) for i in range(6)
    ]
    for steps in ["--prob .5 --hflip --mosaic", "--cutmix 1", "--mosaic --center-crop 50"]:
        results = tu.run(f"taugment --seed 1 {steps}", *records)
        assert len(results) == 6 and max(len(r["boxes"]) for r in results) > 1
        for r in results:
            tu.assert_same(r["mask"] > 0, r["image"][..., 0] > 0)
            assert set(r["labels"]) == set(r["image"].ravel()) - {0}
            for i, label in enumerate(r["labels"]):
                shown = r["image"][..., 0] == label
                tu.assert_same(r["masks"][i], shown)
                tu.assert_same(r["boxes"][i], extent(shown).astype("f4"))
                assert abs(r["area"][i] - shown.sum()) < 0.01
                assert all(shown[int(y), int(x)] for x, y, flag in r["keypoints"][i] if flag)
    got = tu.run("taugment --mosaic", *records)[0]
    assert got["image"].shape == (80, 100, 3)
    assert [len(r["boxes"]) for r in tu.run("taugment --seed 1 --mixup 1", *records)] == [2] * 6
    assert tu.one("taugment --mosaic", np.ones((4, 5), "u1")).shape == (8, 10)
