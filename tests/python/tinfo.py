"""tinfo and the terminal's view against NumPy."""

import json

import numpy as np

import process
import tu


def info(options, *records, env=None):
    done = tu.call("tinfo --json " + options, *records, env=env)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def assert_figures(got, a):
    a = np.abs(a.astype("c16")) if a.dtype.kind == "c" else a
    finite = a[np.isfinite(a)]
    wide = finite.astype(np.longdouble)
    assert (got["nan"], got["inf"]) == (np.isnan(a).sum(), np.isinf(a).sum()), got
    if a.dtype.kind in "iu":
        assert (got["min"], got["max"]) == (int(a.min()), int(a.max())), got
    want = np.array([wide.min(), wide.max(), wide.mean(), wide.std()], "f8")
    np.testing.assert_allclose([got[k] for k in ("min", "max", "mean", "std")], want, rtol=1e-9)


def figures():
    rng = np.random.default_rng(3)
    record = {t: (rng.random(4099) * 120).astype(t) for t in "? u1 i2 u4 i8 f2 f4 f8".split()}
    record["holes"] = rng.choice([np.nan, np.inf, -np.inf, 1, 2.5], 5000)
    record["offset"] = 1e6 + rng.normal(size=200001)
    record["huge"] = rng.random(100) * 1.7e308
    record["tiny"] = rng.random(100) * 1e-300
    record["ids"] = np.array([2**64 - 1, 2**63 + 1], "u8")
    record["complex"] = (rng.normal(size=9) + 1j * rng.normal(size=9)).astype("c8")
    for level in tu.cpu_levels():
        (got,) = info("", record, env={"TU_CPU": level})
        for name, a in record.items():
            assert got["fields"][name]["shape"] == list(a.shape)
            assert_figures(got["fields"][name], a)
    tu.save("two.npys", np.ones(1, "f2"), np.ones(1, "u2"))
    found = [(r["file"], r["record"], r["fields"]["x"]["type"]) for r in info("two.npys")]
    assert found == [("two.npys", 0, "f16"), ("two.npys", 1, "u16")]
    constant, empty = info("", np.full(5000, 0.1), np.ones((0, 3)))
    assert constant["fields"]["x"]["std"] == 0 and empty["fields"]["x"]["mean"] is None


def slabs():
    a = np.random.default_rng(4).normal(1, 2, size=(900, 1000, 3)).astype("f4")
    first, second = info("-j 1", a, a + 1)
    assert first["fields"]["x"]["shape"] == list(a.shape) and second["record"] == 1
    assert_figures(first["fields"]["x"], a)
    assert_figures(second["fields"]["x"], a + 1)
    assert info("-j 3", a) == [first]
    (total,) = info("--total", a)
    assert total["records"] == 1
    np.testing.assert_allclose(total["fields"]["x"]["channel_std"], a.std((0, 1), "f8"))


def values():
    record = {"key": 'a"\n\\é', "m": [[1.5, np.nan], [3, -np.inf]], "ok": [True], "z": 1j}
    (got,) = info("--values", record)
    assert got["key"] == record["key"]
    assert [f["values"] for f in got["fields"].values()] == [
        record["key"], [[1.5, "nan"], [3, "-inf"]], [True], "0+1j"
    ]
    many = np.arange(40000).reshape(4, 100, 100)
    assert info("--values", many)[0]["fields"]["x"]["values"] == many.tolist()
    assert tu.call("tinfo --values -f m", {"m": [[1, 20], [3, 4]], "n": 1}).stdout.decode() == (
        "record 0:\n  m  i64   (2, 2)  min 1  max 20  mean 7  std 7.58288  nan 0  inf 0\n"
        "    [[ 1, 20],\n     [ 3,  4]]\n"
    )


def totals():
    rng = np.random.default_rng(5)
    samples = [
        {
            "image": rng.integers(0, 256, (h, 20, 3), "u1"),
            "boxes": np.ones((len(labels), 4)),
            "labels": np.array(labels, "i8"),
            "label": 1,
            "classes": ["cat", "dog", "eel"],
        }
        for h, labels in ((5, [2, 0, 2]), (9, []), (7, [2]))
    ]
    pixels = np.concatenate([s["image"].reshape(-1, 3) for s in samples])
    (total,) = info("--total", *samples)
    image = total["fields"]["image"]
    assert (total["records"], total["boxes"], image["shape"]) == (3, 4, [None, 20, 3])
    assert_figures(image, pixels)
    np.testing.assert_allclose(image["channel_mean"], pixels.mean(0))
    np.testing.assert_allclose(image["channel_std"], pixels.std(0))
    for got in (total, *info("--total", tu.one("tbatch --size 3 --pad", *samples))):
        assert got["boxes_per_class"] == {"cat": 1, "dog": 0, "eel": 3}
        assert got["samples_per_class"] == {"cat": 0, "dog": 3, "eel": 0}
    shown = tu.call("tinfo --total", *samples).stdout.decode()
    assert "        3  eel\n" in shown and "(?, 20, 3)" in shown, shown
    for channels in 16, 17:
        (total,) = info("--total", np.ones((2, channels)))
        assert ("channel_mean" in total["fields"]["x"]) == (channels == 16)
    rows = rng.normal(size=(4, 30))
    (total,) = info("--total --channels", *rows)
    np.testing.assert_allclose(total["fields"]["x"]["channel_mean"], rows.mean(0))
    (total,) = info("--total", np.ones((2, 3)), np.zeros((3, 2)), np.int8(1))
    assert total["fields"]["x"]["mean"] == 0.5 and "channel_mean" not in total["fields"]["x"]
    assert list(total["fields"]) == ["x", "x:i8"] and info("--total")[0]["records"] == 0


def terminal():
    tu.save("r.npy", {"few": [1, 2], "many": np.arange(101), "loss": 0.5})
    shown = process.on_terminal(["tbatch", "r.npy"])
    lines = shown.decode().splitlines()
    assert lines[1] == "    [1, 2]" and "max 100" in lines[2]
    assert lines[3] == "    [0, 1, 2, ..., 98, 99, 100]" and lines[4].endswith("()  0.5")
