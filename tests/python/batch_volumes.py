"""tbatch on volumes: their axes, inputs of any size, and --reduce."""

import numpy as np

import process
import tu
from tu import assert_records

RNG = np.random.default_rng(7)
AFFINE = np.array([[0, 3., 0, 5], [2, 0, 0, 6], [0, 0, 4, 7], [0, 0, 0, 1]])


def volume(x, layout="dhw", spacing=(4., 3, 2), affine=AFFINE):
    record = {"x": x, "layout": layout, "spacing": np.array(spacing), "unit": "mm"}
    return record if affine is None else {**record, "affine": affine}


def moved(column, steps):
    affine = AFFINE.copy()
    affine[:, 3] += steps * affine[:, column]
    return affine


def noise(*shape):
    return np.frombuffer(RNG.bytes(int(np.prod(shape))), "u1").reshape(shape)


def axes():
    # Three or four rows are as many as the spacing or the affine has.
    for x in noise(3, 4, 5), noise(4, 4, 4):
        a, both = volume(x), np.stack([x, x])
        batch = volume(both, "ndhw", (np.nan, 4, 3, 2))
        assert_records(tu.run("tbatch --size 2", a, a), [batch])
        assert_records(tu.run("tbatch --split", batch), [a, a])
        planes = [volume(plane, "hw", (3., 2), moved(2, i)) for i, plane in enumerate(x)]
        assert_records(tu.run("tbatch --split", a), planes)
        assert_records(tu.run("tbatch --size 2", a, volume(x, spacing=(5., 3, 2), affine=None)),
                       [volume(both, "ndhw", (np.nan, np.nan, 3, 2), None)])
        assert_records(tu.run("tbatch --size 2", a, volume(x, "hwd")), [both])
        assert_records(tu.run("tbatch --concat 0", a, x), [np.concatenate([x, x])])
        for axis in 0, 1, -1:
            next_one = volume(x, affine=moved(2 - axis % 3, x.shape[axis]))
            joined = np.concatenate([x, x], axis)
            assert_records(tu.run(f"tbatch --concat {axis}", a, next_one), [volume(joined)])
            assert_records(tu.run(f"tbatch --concat {axis}", a, a), [volume(joined, affine=None)])
        tu.fails(1, "layout thw differs", "tbatch --concat 0", a, volume(x, "thw"))
    row = {"x": np.array([1.]), "spacing": np.array([2.])}
    assert_records(tu.run("tbatch --split", row), [{"x": 1., "spacing": 2.}])


def both_ways(options, files):
    """The result, which must be the same from the files and from a pipe."""
    process.shell(f"tbatch {options} {files} -o out.npys && "
                  f"tbatch -j 3 {options} < <(cat {files}) | cmp - out.npys")
    return tu.load("out.npys")


def large_joins():
    parts = [noise(n, n + 1, 2900) for n in (98, 98, 98)]
    for i, part in enumerate(parts):
        np.save(f"{i}.npy", part)
    for axis in range(3):
        (got,) = both_ways(f"--concat {axis}", "[012].npy")
        assert np.array_equal(got, np.concatenate(parts, axis)), axis
    got = both_ways("--window 2", "[012].npy")
    assert np.array_equal(got, [parts[:2], parts[1:]])
    # More files than may be open, and small records that pass the limit on memory.
    process.shell("tbatch 0.npy -o 0.npz && ulimit -n 16 && "
                  "tbatch --concat 0 0.npz 0.npz 0.npz 0.npz 0.npz 0.npz -o out.npy")
    assert np.array_equal(np.load("out.npy", mmap_mode="r")[-98:], parts[0])
    rows = np.concatenate(parts).reshape(-1, 3, 2900)
    tu.save("rows.npys", *rows)
    assert np.array_equal(both_ways("--concat 1", "rows.npys")[0], np.concatenate(rows, 1))
    tu.save("keyed.npys", *[{"x": part, "key": str(i)} for i, part in enumerate(parts)])
    (got,) = both_ways("--concat 0", "keyed.npys")
    assert np.array_equal(got["x"], np.concatenate(parts))
    assert got["key"].tolist() == [b"0"] * 98 + [b"1"] * 98 + [b"2"] * 98


def large_records_pass_every_step():
    x, y, n = noise(3, 2900, 2900), noise(3, 2900, 2900), np.array([5, 3, 4])
    tu.save("batch.npy", {"x": x, "n": n, "y": y})
    rows = [{"x": x[i], "n": n[i], "y": y[i]} for i in range(3)]
    tu.save("rows.npys", *rows)
    for options, order in [("", [0, 1, 2]), ("--shard 1/2", [1]), ("--skip 2", [2]),
                           ("--head 1", [0]), ("--keep 'n > 3'", [0, 2]), ("--last 2", [1, 2]),
                           ("--keep 'max(x) > 9 and n < 5'", [1, 2]), ("--sort n", [1, 2, 0])]:
        for words, name in ("--split", "batch.npy"), ("--salt a", "rows.npys"):
            got = both_ways(f"{words} {options}", name)
            assert [row["n"] for row in got] == n[order].tolist(), (words, options)
            for row, i in zip(got, order):
                assert np.array_equal(row["x"], x[i]) and np.array_equal(row["y"], y[i])
    got = both_ways("--head 1 --repeat 2", "rows.npys")
    assert np.array_equal([row["y"] for row in got], [y[0], y[0]])
    tu.save("thin.npy", {"x": x[0], "y": y[0], "whole": y[1].ravel()})
    (got,) = both_ways("--split -f x --shard 2000/2900", "thin.npy")
    assert_records([got], [{"x": x[0, 2000], "y": y[0, 2000], "whole": y[1].ravel()}])


def reducing():
    names = "mean", "std", "min", "max", "sum"
    call = "tbatch --reduce " + ",".join(names)
    frames = [noise(2500, 3, 2), 1e9 + RNG.standard_normal((1100, 4)), noise(9, 2100, 2100),
              RNG.standard_normal(5).astype("f4"), np.array([[1, np.nan, np.inf], [2, 3, 4]]),
              noise(3, 4) > 99, np.full((3, 2), 2**61, "i8"), np.ones((2, 0))]
    for x in frames:
        got = tu.one(call, *x)
        types = tu.one(["tmath", ";".join(f"a_{name} = {name}(x, 0)" for name in names)],
                       {"x": x[:2]})
        assert list(got) == list(names)
        for name in names:
            assert got[name].dtype == types["a_" + name].dtype, (name, x.dtype)
            with np.errstate(invalid="ignore"):
                want = getattr(np, name)(x.astype("f8"), 0)
            tolerance = 2e-7 if got[name].dtype == "f4" or name == "std" else 1e-14
            tu.assert_close(got[name].astype("f8"), want, tolerance, (name, x.dtype))
    x = noise(7, 3, 4, 5)
    for options, groups in [("--size 3", [x[:3], x[3:6], x[6:]]), ("--head 2", [x[:2]]),
                            ("--size 3 --drop-last --skip 1", [x[3:6]]),
                            ("--window 6", [x[:6], x[1:]]), ("--head 0", [])]:
        assert_records(tu.run(f"tbatch --split --reduce max {options}", x),
                       [{"max": group.max(0)} for group in groups])
    got = tu.one("tbatch --reduce min -f a,b", {"a": 1, "b": [4, 5]}, {"a": 2, "b": [3, 6]})
    assert_records([got], [{"a/min": 1, "b/min": [3, 5]}])
    tu.save("in.npys", *[{**volume(one), "key": "k"} for one in x])
    process.shell("tbatch --reduce max in.npys -o max.npy; tbatch --reduce max in.npys | "
                  "tpool max --window 1 -o max.npys")
    tu.assert_same(np.load("max.npy"), x.max(0))
    (got,) = tu.load("max.npys")
    assert list(got) == ["max", "layout", "spacing", "unit", "affine"]
    tu.assert_same(got["affine"], AFFINE)
    tu.fails(1, r"record 1.*\(3,\).*\(2,\)", call, np.ones(2), np.ones(3))
    tu.fails(1, "f32 on f64", call, np.ones(2), np.ones(2, "f4"))
    tu.fails(1, "min of x.*c128", call, np.ones(2, complex))
    tu.fails(2, "not 'median'", "tbatch --reduce median")
    tu.fails(2, "twice", "tbatch --reduce sum,sum")
    tu.fails(2, "exclude", "tbatch --reduce sum --concat 0")


def bounded_memory():
    tu.save_hollow("a.npy", (2, 300, 512, 512), "u1")
    tu.save_hollow("rows.npy", (200000, 1000), "u1")
    for command in ["tbatch --concat 2 a.npy a.npy", "cat a.npy a.npy | tbatch --concat 0",
                    "tbatch --size 2 a.npy a.npy", "cat a.npy | tbatch --split",
                    "cat a.npy a.npy | tbatch --shard 1/2", "tbatch --split --concat 0 rows.npy",
                    "tbatch --split a.npy | tbatch --split | tbatch --concat 1",
                    "tbatch --split a.npy | tbatch --split --reduce mean,std"]:
        peak = process.peak_memory(command + " >/dev/null")
        assert peak < 140 << 20, (command, peak >> 20)
