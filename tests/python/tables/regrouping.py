"""tbatch --sort and --concat, against Python's sorted and NumPy."""

import numpy as np

import process
import tu


def order(options, records):
    return [int(record["i"]) for record in tu.run(f"tbatch {options}", *records)]


def sorting():
    rng = np.random.default_rng(1)
    numbers = rng.choice([-np.inf, -1, -0.0, 0, 0.5, 2, np.inf, np.nan], 60)
    texts = rng.choice(["", "a", "ab", "B", "é", "z"], 60)
    records = [dict(i=i, v=numbers[i], t=str(texts[i])) for i in range(60)]
    rising, falling = (np.argsort(v, kind="stable").tolist() for v in (numbers, -numbers))
    for fields, want in {
        "v": rising,
        "-v": falling,
        "t": sorted(range(60), key=lambda i: texts[i]),
        "-t": sorted(range(60), key=lambda i: texts[i], reverse=True),
        "t,-v": sorted(falling, key=lambda i: texts[i]),
    }.items():
        assert order(f"--sort {fields}", records) == want, fields
        for n in 0, 1, 7, 99:
            assert order(f"--sort {fields} --head {n}", records) == want[:n]
            assert order(f"--sort {fields} --last {n}", records) == want[max(60 - n, 0):]
        assert order(f"--sort {fields} --head 9 --last 4", records) == want[5:9]
    assert order("--sort v --keep 'i < 30' --repeat 2", records) == 2 * [
        i for i in rising if i < 30
    ]
    close = [np.uint64(2**63 + 1), 2.0**63, np.int64(2**63 - 1), np.float16(3), True]
    assert order("--sort v", [dict(i=i, v=v) for i, v in enumerate(close)]) == [4, 3, 2, 1, 0]
    tu.assert_same(tu.one("tbatch --split --sort -x --head 2 --size 2", [3, 9, 1, 5]), [9, 5])
    for pattern, bad in (("no field 'v'", {}), ("not one real", dict(v=[1, 2])),
                         ("not one real", dict(v=1j)), ("text in some", dict(v="a"))):
        tu.fails(1, pattern, "tbatch --sort v", records[0], dict(i=1, **bad))
        done = tu.call("tbatch --sort v --skip-bad", records[0], dict(i=1, **bad), records[2])
        assert done.returncode == 3 and len(tu.decode(done.stdout)) == 2
    tu.fails(2, "names of fields", "tbatch --sort -")


def sorting_memory():
    tu.save("one.npys", dict(x=np.zeros(1 << 20, "u1")))
    script = """tbatch --repeat 400 one.npys | tbatch --sort -epoch --head 5 |
        tfield --get epoch --stack -o best.npy"""
    assert process.peak_memory(script) < 150 << 20
    tu.assert_same(np.load("best.npy"), [399, 398, 397, 396, 395])


def joining():
    rng = np.random.default_rng(2)
    for axis in range(-3, 3):
        shapes = [np.where(np.arange(3) == axis % 3, n, [2, 3, 4]) for n in (2, 0, 1, 3, 2)]
        parts = [rng.integers(99, size=shape, dtype="u1") for shape in shapes]
        for options, groups in {
            "": [parts],
            "--size 2": [parts[:2], parts[2:4], parts[4:]],
            "--size 2 --drop-last --skip 1": [parts[2:4]],
            "--window 4": [parts[:4], parts[1:]],
        }.items():
            got = tu.run(f"tbatch --concat {axis} {options}", *parts)
            tu.assert_records(got, [np.concatenate(group, axis) for group in groups])
    assert tu.run("tbatch --concat 0") == []
    a = dict(x=[[1, 2]], t=["a"], same=5, other=1)
    b = dict(x=[[3, 4], [5, 6]], t=["bb", "ccc"], same=5, other=2)
    want = dict(x=[[1, 2], [3, 4], [5, 6]], t=["a", "bb", "ccc"], same=5, other=[1, 2, 2])
    tu.assert_records(tu.run("tbatch --concat 0", a, b), [want])
    want = dict(a, x=[[1, 2, 1, 2]], other=[1, 7])
    for options in "1", "-1 -f x":
        tu.assert_records(tu.run(f"tbatch --concat {options}", a, dict(a, other=7)), [want])
    for pattern, bad in (
        (r"x of shape \(1, 3\) to \(1, 2\)", dict(a, x=[[1, 2, 3]])),
        ("type f64", dict(a, x=[[1.0, 2]])),
        ("only some records", dict(a, new=1)),
    ):
        tu.fails(1, pattern, "tbatch --concat 0", a, bad)
        done = tu.call("tbatch --concat 0 --skip-bad", a, bad, b)
        assert done.returncode == 3 and len(tu.decode(done.stdout)[0]["x"]) == 3
    tu.fails(1, "type", "tbatch --concat 0", np.zeros(0), np.uint8([1]), np.int64([1]))
    uneven = [dict(a=a, b=[1, 2]) for a in (np.zeros(0), np.uint8([1]), np.int64([1]))]
    tu.fails(1, "type", "tbatch --concat 0", *uneven)
    tu.fails(1, "no field has an axis 2", "tbatch --concat 2", a)
    tu.fails(1, "t of shape .* no axis 1", "tbatch --concat 1 -f t", a)
    tu.fails(2, "exclude", "tbatch --concat 0 --size 2 --pad", a)


def joining_samples():
    def sample(key, count, corners):
        record = dict(key=key, size=[9, count], classes=["p", "q"], boxes=rng.random((count, 4)))
        record["labels"] = rng.integers(2, size=count)
        return dict(record, box_polygons=rng.random((count, corners, 2))) if corners else record

    rng = np.random.default_rng(3)
    records = [sample("none", 0, 0), sample("a", 2, 0), sample("bb", 1, 5), sample("c", 2, 3)]
    got = tu.one("tbatch --concat 0", *records)
    assert got["key"].tolist() == [b"a", b"a", b"bb", b"c", b"c"]
    assert got["classes"].tolist() == [b"p", b"q"] and got["size"][:, 1].tolist() == [2, 2, 1, 2, 2]
    for name in "boxes", "labels":
        tu.assert_same(got[name], np.concatenate([record[name] for record in records]))
    outlines = np.full((5, 5, 2), np.nan)
    outlines[2], outlines[3:, :3] = records[2]["box_polygons"], records[3]["box_polygons"]
    tu.assert_same(got["box_polygons"], outlines)
    first = records[1]
    got = tu.one("tbatch --concat 0", first, dict(first, split="val"))
    assert got["key"] == b"a" and got["split"].tolist() == [b"", b"", b"val", b"val"]
    tu.fails(1, "differ in classes", "tbatch --concat 0", first, dict(first, classes=["q", "p"]))
    tu.fails(1, "along axis 0", "tbatch --concat 1", first, first)
    shown = dict(first, image=np.zeros((2, 2, 3), "u1"))
    for options in "0", "1", "1 -f image":
        tu.fails(1, "would not move", f"tbatch --concat {options}", shown, shown)
    got = tu.one("tbatch --concat 0 -f boxes", shown, shown)
    assert (got["image"].shape, got["labels"].shape) == ((2, 2, 3), (4,))
    got = tu.one("tbatch --concat 2 -f image", shown, shown)
    assert (got["image"].shape, got["boxes"].shape) == ((2, 2, 6), (2, 4))

    one, two = dict(key="a", x=np.float32([1, 2]), rate=8000), dict(key="b", x=[3.0], rate=8000)
    want = dict(key=["a", "b"], x=[1.0, 2, 3], rate=8000)
    tu.assert_records(tu.run("tbatch --concat 0", one, two), [want])
    tu.fails(1, "differ in rate", "tbatch --concat 0", one, dict(two, rate=9000))
    batch = dict(x=np.ones((2, 9)), rate=[8000, 8000])
    assert tu.one("tbatch --concat -1", batch, batch)["rate"].shape == (2,)
    assert tu.one("tbatch --concat 0", batch, batch)["rate"].shape == (4,)
