"""tbatch against lists and NumPy."""

import collections

import numpy as np
import scipy.stats

import process
import tu
from sample_records import labels, samples
from tu import assert_records


def stacked(records):
    return {name: np.stack([r[name] for r in records]) for name in records[0]}


def stacking():
    s = samples()
    batches = [stacked(s[i:i + 3]) for i in (0, 3, 6)]
    assert_records(tu.run("tbatch --size 3", *s), batches)
    assert_records(tu.run("tbatch --size 3 --drop-last", *s), batches[:2])
    assert_records(tu.run("tbatch --split", *batches), s)
    assert_records(tu.run("tbatch --window 3", *s), [stacked(s[i:i + 3]) for i in range(5)])
    assert tu.run("tbatch --window 8", *s) == tu.run("tbatch --size 2") == []
    assert_records(tu.run("tbatch --size 2", np.int8(1), np.int8(2)), [np.int8([1, 2])])


def choosing():
    s = samples(10)
    for options, want in {
        "": range(10),
        "--shard 1/3": [1, 4, 7],
        "--shard 1-2/4": [1, 2, 5, 6, 9],
        "--keep 'label % 2 == 1' --shard 1/2": [3, 7],
        "--keep 'm = max(x); m > limit' -p limit=1": [r["label"] for r in s if r["x"].max() > 1],
        "--head 0": [],
        "--head 20": range(10),
        "--last 0": [],
        "--last 3": [7, 8, 9],
        "--last 2 --head 4 --shard 0/2": [4, 6],
        "--skip 8": [8, 9],
        "--skip 1 --size 3 --repeat 2 --last 2": [[9]],
    }.items():
        assert labels("tbatch " + options, *s) == list(want), options
        assert labels("tbatch --split " + options, stacked(s)) == list(want), options
    tu.save("a.npys", *s[:2])
    tu.save("b.npys", *s[2:6])
    assert labels("tbatch --interleave a.npys b.npys") == [0, 2, 1, 3, 4, 5]


def repeating():
    for passes in (1, 3):
        want = [{"x": x, "epoch": e} for e in range(passes) for x in (5, 6)]
        assert_records(tu.run(f"tbatch --split --repeat {passes}", np.array([5, 6])), want)


def shuffling():
    def order(options):
        return np.ravel(tu.run("tbatch --split " + options, np.arange(200))).tolist()

    mixed = order("--shuffle 10 --seed 1")
    assert sorted(mixed) == list(range(200)) != mixed
    assert max(value - at for at, value in enumerate(mixed)) == 9
    assert order("--shuffle 10 --seed 1 --size 20 --skip 3") == mixed[60:]
    assert order("--shuffle 10 --seed 2") != mixed != order("--shuffle 10 --seed 1 --salt a")
    some = order("--keep 'uniform([]) < .5' --seed 1")
    assert 70 < len(some) < 130
    assert order("--keep 'uniform([]) < .5' --seed 1 --skip 5") == some[5:]
    assert order("--shuffle 1") == list(range(200))
    others = [{"x": np.ones(i % 3), "label": i} for i in range(200)]
    assert labels("tbatch --shuffle 10 --seed 1", *others) == mixed


def every_order_is_as_likely():
    seen = collections.Counter(
        tuple(tu.one(f"tbatch --split --shuffle 3 --size 3 --seed {seed}", np.arange(3)))
        for seed in range(120)
    )
    assert len(seen) == 6 and scipy.stats.chisquare(list(seen.values())).pvalue > 1e-3, seen


def padding():
    rng = np.random.default_rng(2)
    shapes = [(2, 0, 3), (1, 4, 2), (3, 2, 2), (1, 1, 1)]
    s = [
        {"x": rng.integers(1, 9, shape, "i2"), "words": np.array(["a" * n] * n), "same": [1, 2]}
        for n, shape in enumerate(shapes, 1)
    ]
    first, last = tu.run("tbatch --size 3 --pad", *s)
    assert list(first) == list(last) == ["x", "x/shape", "words", "words/shape", "same"]
    want = [np.pad(r["x"], [(0, n - m) for n, m in zip((3, 4, 3), r["x"].shape)]) for r in s[:3]]
    tu.assert_same(first["x"], np.stack(want))
    tu.assert_same(first["x/shape"], shapes[:3])
    assert_records(tu.run("tbatch --split", first, last), s)
    assert "boxes/shape" in tu.one("tbatch --size 1 --pad", {"boxes": np.ones((2, 4))})


def splitting():
    sound = {"key": "a", "x": np.arange(2), "rate": 8000, "classes": ["p", "q"]}
    want = [{**sound, "x": i, "subkey": i} for i in range(2)]
    assert_records(tu.run("tbatch --split", sound), want)
    sample = {"image": np.ones((3, 3)), "boxes": np.eye(2, 4), "labels": [5, 6]}
    want = [{**sample, "boxes": np.eye(2, 4)[i], "labels": 5 + i} for i in range(2)]
    assert_records(tu.run("tbatch --split -f boxes", sample), want)
    assert tu.run("tbatch --split", np.ones((0, 3))) == []
    large = np.arange(3000 * 1000, dtype="i4").reshape(3000, 1000)
    assert_records(tu.run("tbatch --split --size 1700", large), [large[:1700], large[1700:]])
    assert_records(tu.run("tbatch", large), [large])


def head_ends_endless_input():
    tu.save("one.npy", np.arange(3))
    endless = "tbatch --repeat 1000000000000 one.npy | tbatch --head 2"
    for command in (endless, f"tpipe '{endless}'"):
        want = [{"x": np.arange(3), "epoch": epoch} for epoch in range(2)]
        assert_records(tu.decode(process.shell(command)), want)


def memory_stays_small():
    tu.save_hollow("large.npy", (10000, 30000), "u1")
    call = "tbatch --split --shuffle 300 --size 50"
    for command in (call + " large.npy", "cat large.npy | " + call):
        assert process.peak_memory(command + " >/dev/null") < 150 << 20, command
