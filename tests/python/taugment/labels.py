"""What taugment must not get wrong about classes, masks and the measures of objects."""

import numpy as np
from PIL import Image

import tu
from taugment.fields import extent, painted


def class_numbers_are_not_averaged():
    batch = {"image": np.array([3.0, 9]).reshape(2, 1, 1, 1), "label": np.array([[3], [9]], "u1")}
    got = tu.one("taugment --seed 1 --mixup --classes 10", batch)
    assert np.flatnonzero(got["label"].all(0)).tolist() == [3, 9]
    tu.assert_close(got["label"] @ np.arange(10), got["image"].ravel(), 1e-6)
    tu.fails(1, "holds .*--classes N", "taugment --mixup", batch)
    tu.fails(1, "holds 2", "taugment --mixup --classes 3", {**batch, "label": [[0, 2], [1, 0]]})
    for flags in [[0], [1]], [[0, 1], [1, 1]]:
        got = tu.one("taugment --seed 1 --mixup", {**batch, "label": flags})
        tu.assert_close(3 + 6 * got["label"][:, 0], got["image"].ravel(), 1e-6)


def mixup_keeps_a_lone_mask():
    records = [{"mask": np.array([[0, 2], [2, 8]], "u1")}, {"mask": np.full((2, 2), 20, "u1")}]
    tu.assert_records(tu.run("taugment --seed 3 --mixup", *records), records)


def parts_stay_apart():
    parts = np.array([b"train", b"val", b"", b"train", b"train", b"val", b""] * 3 + [b"test"])
    values = np.eye(len(parts), dtype="f4")
    images = np.tile(values[:, None, None], (1, 8, 8, 1))
    batch = dict(image=images, depth=images, split=parts)
    records = [{name: rows[i] for name, rows in batch.items()} for i in range(len(parts))]
    for step in "--mosaic", "--mixup", "--cutmix 9":
        command = f"taugment --seed 1 --fields image,depth {step}"
        whole, single = tu.one(command, batch), tu.run(command, *records)
        for name in "image", "depth":
            for got in whole[name], np.stack([r[name] for r in single]):
                has_share = got.any((1, 2))
                assert not (has_share & (parts[:, None] != parts)).any(), (step, name)
                assert (has_share.sum(1) > 1).sum() > 15


def classes_must_agree():
    image = np.zeros((4, 4))
    for rest in {"label": 0}, {"boxes": [[0, 0, 4, 4]], "labels": [0]}, {"mask": image}:
        pets = {"image": image, "classes": ["cat", "dog"], **rest}
        for names in ["car", "bus"], ["dog", "cat"], ["cat"], [1, 2]:
            tu.fails(1, "classes differ", "taugment --cutmix", pets, {**pets, "classes": names})
        tu.each("taugment --mosaic", pets, {**pets, "classes": np.array(["cat", "dog"], "S9")})
    tu.each("taugment --mixup", pets, {**pets, "classes": ["car", "bus"]})


def empty_lists_mix():
    full = {"image": np.zeros((4, 4)), "boxes": np.array([[0, 0, 4, 4]], "f4"), "labels": [5]}
    empty = {**full, "boxes": [], "labels": []}
    for got in tu.each("taugment --mixup --min-visible .1", full, empty):
        tu.assert_records([got], [full])
    got = tu.each("taugment --seed 1 --mosaic", full, empty)
    assert [r["labels"].tolist() for r in got] == [[5], [5, 5, 5]]


def mask_fill_must_fit():
    for rest in {}, {"image": np.zeros((1, 1))}:
        for dtype, fill in ("u1", -100), ("i1", 255), ("u1", 0.5), ("?", 2), ("f2", 2049):
            record = {**rest, "mask": np.ones((1, 1), dtype)}
            tu.fails(1, f"cannot hold .* {fill};", f"taugment --pad 1 --mask-fill {fill}", record)
        for dtype, fill in ("i1", -100), ("u1", 255), ("?", 1), ("f4", 0.1):
            mask = np.zeros((1, 1), dtype)
            got = tu.one(f"taugment --pad 1 --mask-fill {fill}", {**rest, "mask": mask})
            tu.assert_same(got["mask"], np.pad(mask, 1, constant_values=fill))


def soft_masks_give_tight_boxes():
    record = painted([30, 25, 50, 35])
    want = tu.one("taugment --rotate 10 --tight", record)["boxes"]
    record["masks"] = np.where(record["masks"], 0.5, 0.49).astype("f4")
    tu.assert_same(tu.one("taugment --rotate 10 --tight", record)["boxes"], want)


def visible_parts_multiply():
    record = {"image": np.zeros((10, 10)), "boxes": [[0.0, 0, 10, 10]]}
    steps = "taugment --crop-at 0,0,10,6 --mixup --crop-at 0,0,6,6 --min-visible"
    assert len(tu.one(f"{steps} .37", record)["boxes"]) == 0
    got = tu.one(f"{steps} .36", record)
    assert list(got) == list(record) and got["boxes"].tolist() == [[0, 0, 6, 6]] * 2
    results = tu.run("taugment --seed 1 --copies 50 --mosaic --crop 14 --min-visible .4", record)
    boxes = np.vstack([r["boxes"] for r in results])
    assert (boxes[:, 2:] - boxes[:, :2]).prod(1).min() == 40


def cut_edges_bend():
    record = painted([20, 20, 180, 180], (200, 200))
    steps = "--seed 1 --copies 6 --crop-at 50,50,100,100 --pad 30 --elastic 10,25"
    for got in tu.some(f"taugment {steps}", record):
        assert abs(got["boxes"][0] - extent(got["masks"][0])).max() < 0.6


def measures_follow():
    record = painted([10, 10, 30, 20])
    del record["boxes"]
    record["size"] = np.array([60, 80], "f4")
    got = tu.one("taugment --crop-at 0,0,60,20 --resize 120,60", record)
    assert got["area"].tolist() == [600]
    tu.assert_same(got["size"], np.array([120, 60], "f4"))
    for got in tu.some("taugment --seed 1 --copies 9 --cutmix", record):
        tu.assert_close(got["area"], got["masks"].sum((1, 2)), 1e-6)
    del record["masks"]
    got = tu.one("taugment --hflip --resize 120,240", {**record, "size": [1.5, 2]})
    assert got["area"].tolist() == [1200] and got["size"].tolist() == [1.5, 2]

    first = tu.one("taugment --trace --resize 20", record)
    got = tu.one("taugment --pad 5", first)
    tu.assert_close(got["transform"], [[1 / 4, 0, 5], [0, 1 / 3, 5], [0, 0, 1]], 1e-15)
    assert got["source_size"].tolist() == [60, 80]
    got = tu.one("taugment --pad 5 --trace", first)
    assert got["transform"][0].tolist() == [1, 0, 5] and got["source_size"].tolist() == [20, 20]


def padding_ties_as_pillow():
    masks = [np.ones((h, w), "u1") for h in range(1, 9) for w in range(1, 9)]
    records = [{"image": mask, "mask": mask} for mask in masks]
    turns = {"": np.asarray, "--vflip": np.flipud, "--rot90 1": np.rot90}
    for before, after in [("", ""), ("--vflip", ""), ("", "--vflip"), ("--rot90 1", "--rot90 1")]:
        steps = f"taugment --pad 2,2,1,3 {before} --resize 22,15 {after} --method nearest"
        for mask, got in zip(masks, tu.each(steps, *records)):
            padded = Image.fromarray(turns[before](np.pad(mask, [(2, 2), (1, 3)])).copy())
            want = turns[after](np.array(padded.resize((15, 22), Image.NEAREST)))
            tu.assert_same(got["mask"], want, steps)
            tu.assert_same(got["image"], want, steps)


def batches_share_their_lists():
    for count in 2, 3:
        batch = {"image": np.zeros((count, 4, 5, 3)), "size": [4, 5], "label": [0] * count}
        got = tu.one("taugment --resize 8,9 --mixup", {**batch, "classes": ["a", "b"]})
        assert got["size"].tolist() == [[8, 9]] * count
        tu.assert_close(got["label"], [[1, 0]] * count, 1e-6)
