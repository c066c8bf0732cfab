"""tmetric against counts made with NumPy."""

import numpy as np

import tu


def batches(record, *cuts):
    parts = [np.split(value, cuts) for value in record.values()]
    return [dict(zip(record, values)) for values in zip(*parts)]


def accuracy():
    rng = np.random.default_rng(1)
    x, t, w = rng.integers(4, size=(60, 5)).astype("f4"), rng.integers(5, size=60), rng.random(60)
    place = (np.argsort(-x, kind="stable") == t[:, None]).argmax(1)
    record = {"x": x, "t": t, "w": w, "hot": np.eye(5)[t], "best": x.argmax(1)}
    record["soft"] = record["hot"] / 2 + 0.1
    samples = [{name: value[i] for name, value in record.items()} for i in range(60)]
    for options, want in {
        "--target @t": np.mean(place < 1),
        "--target @t --top 3": np.mean(place < 3),
        "--target @hot --top 2": np.mean(place < 2),
        "--target @soft": np.mean(place < 1),
        "--target @t -f best": np.mean(place < 1),
        "--target @t --weights @w": np.average(place < 1, weights=w),
        "--target @t --ignore 2": np.mean(place[t != 2] < 1),
    }.items():
        for records in samples, batches(record, 7, 7, 40):
            got = tu.one(f"tmetric accuracy {options}", *records)
            assert list(got) == ["accuracy"]
            tu.assert_close(got["accuracy"], want, 1e-14, options)
    assert tu.one("tmetric accuracy --target 1", [np.inf, np.nan, np.nan])["accuracy"] == 1
    assert np.isnan(tu.one("tmetric accuracy --target 0")["accuracy"])


def binary():
    rng = np.random.default_rng(2)
    x, t, w = rng.normal(size=(20, 3)), rng.random((20, 3)) < 0.4, rng.random((20, 1))
    for options, yes, weight in (
        ("--threshold .5", x > 0.5, 1),
        ("--logits --threshold .3", 1 / (1 + np.exp(-x)) > 0.3, 1),
        ("--logits --weights @w", x > 0, w),
    ):
        got = tu.one(f"tmetric binary --target @t {options}", *batches(dict(x=x, t=t, w=w), 9))
        tp, fp, tn, fn = ((weight * c).sum() for c in (yes & t, yes & ~t, ~yes & ~t, ~yes & t))
        want = dict(tp=tp, fp=fp, tn=tn, fn=fn, accuracy=(tp + tn) / (tp + fp + tn + fn))
        want.update(precision=tp / (tp + fp), recall=tp / (tp + fn))
        want.update(f1=2 * tp / (2 * tp + fp + fn), iou=tp / (tp + fp + fn))
        assert list(got) == list(want) and got["tp"].dtype == tp.dtype
        for name in want:
            tu.assert_close(got[name], want[name], 1e-14, name)
    got = tu.one("tmetric binary --threshold .3 --target 0,-1 --ignore -1", np.float32([0.3, 1]))
    assert (got["tn"], got["fp"], got["precision"]) == (1, 0, 0)


def confusion():
    rng = np.random.default_rng(3)
    t = np.sort(rng.integers(30, size=500))
    guess = np.where(rng.random(500) < 0.6, t, t // 2)
    want = np.bincount(30 * t + guess, minlength=900).reshape(30, 30)
    hits, actual, claimed = want.diagonal(), want.sum(1), want.sum(0)
    for x in guess, np.eye(30)[guess]:
        got = tu.one("tmetric confusion --target @t", *batches(dict(x=x, t=t), *range(0, 500, 9)))
        tu.assert_same(got["confusion"], want)
        tu.assert_same(got["support"], actual)
        tu.assert_same(got["accuracy"], hits.sum() / 500)
        tu.assert_same(got["precision"], hits / claimed)
        tu.assert_same(got["recall"], hits / actual)
        tu.assert_same(got["f1"], 2 * hits / (actual + claimed))
        tu.assert_same(got["iou"], hits / (actual + claimed - hits))
        tu.assert_close(got["miou"], np.mean(hits / (actual + claimed - hits)), 1e-12)
    w = rng.integers(9, size=500) / 4
    got = tu.one("tmetric confusion --target @t --weights @w --format npy", dict(x=guess, t=t, w=w))
    tu.assert_same(got, np.bincount(30 * t + guess, w, 900).reshape(30, 30))
    got = tu.one("tmetric confusion --target 0,255 --ignore 255 --classes 3", np.array([1, 2]))
    tu.assert_same(got["confusion"], [[0, 1, 0], [0, 0, 0], [0, 0, 0]])
    for name in "precision", "recall", "f1", "iou":
        tu.assert_same(got[name], np.zeros(3), name)
    assert tu.one("tmetric confusion --target 0")["confusion"].shape == (0, 0)


def mean_iou():
    def by_sets(t, guess, classes, w):
        both = [w[(t == k) & (guess == k)].sum() for k in classes]
        return np.mean(np.divide(both, [w[(t == k) | (guess == k)].sum() for k in classes]))

    rng = np.random.default_rng(4)
    t, guess, w = rng.choice([0, 2, 5], 99), rng.choice([0, 2, 7], 99), rng.random(99)
    for options, classes, weights in (
        ("", [0, 2, 5, 7], np.ones(99)),
        ("--classes 20", [0, 2, 5, 7], np.ones(99)),
        ("--weights @w", [0, 2, 5, 7], w),
        ("--ignore 0", [2, 5, 7], t != 0),
    ):
        got = tu.one(f"tmetric confusion --target @t {options}", dict(x=guess, t=t, w=w))
        tu.assert_close(got["miou"], by_sets(t, guess, classes, weights), 1e-12, options)
    assert np.isnan(tu.one("tmetric confusion --target 0")["miou"])


def bad_record_counts_for_nothing():
    good, bad = dict(x=np.eye(2), t=[0, 1]), dict(x=np.eye(2), t=[1, 2])
    done = tu.call("tmetric accuracy --target @t --skip-bad", bad, good)
    assert done.returncode == 3 and tu.decode(done.stdout)[0]["accuracy"] == 1


def pictures():
    mask = np.arange(48, dtype="u1").reshape(6, 8) % 3
    grey = np.dstack([mask] * 3)
    rgba = np.dstack([grey, np.full_like(mask, 255)])
    slices = mask.reshape(3, 4, 4)
    for kind in "accuracy", "confusion":
        command = f"tmetric {kind} --target @t"
        for x, t in ((grey, mask), (grey[None], mask[None]), (grey / 255, mask), (grey, grey),
                     (rgba, mask), (rgba / 255, mask), (rgba, rgba)):
            tu.fails(1, "picture.*take one|channels.*take one", command, dict(x=x, t=t))
        for x in mask, np.eye(3)[mask], np.uint8(np.eye(3))[mask], np.uint8(9 * np.eye(5))[mask]:
            assert tu.one(command, dict(x=x, t=mask))["accuracy"] == 1
        assert tu.one(command, dict(x=np.zeros(grey.shape), t=mask))["accuracy"] == 1 / 3
        assert tu.one(command, dict(x=slices % 2, t=slices))["accuracy"] == 2 / 3
    tu.fails(1, r"-2 at \[1\].*give --logits", "tmetric binary --target 1,0", [0.3, -2])
    tu.fails(1, "is 250 at .*--threshold", "tmetric binary --target 1,0", np.uint8([3, 250]))
    tu.fails(1, r"target is 0.1 at \[1\]", "tmetric binary --target .9,.1", [0.8, 0.2])
    for x in np.uint8([255, 0]), np.uint8([7, 0]), [1.2, -0.2]:
        assert tu.one("tmetric binary --target 1,0", x)["accuracy"] == 1
    assert tu.one("tmetric binary --target 1,9 --ignore 9", [0.8, -99])["accuracy"] == 1
