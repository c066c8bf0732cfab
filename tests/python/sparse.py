"""Sparse tensors, against scipy.sparse and NumPy's dense arrays."""

import json

import numpy as np
import scipy.sparse

import tu
from process import peak_memory, shell

rng = np.random.default_rng(0)
PARTS = "values", "indices", "dense_shape"


def parts(x, name="s", kept=None):
    """The fields for a dense array's elements that are not 0, or for those that are kept."""
    x = np.asarray(x)
    kept = x != 0 if kept is None else kept
    return {f"{name}/values": x[kept], f"{name}/indices": np.argwhere(kept),
            f"{name}/dense_shape": np.int64(x.shape)}


def given(values, indices, shape):
    return dict(zip((f"s/{part}" for part in PARTS), map(np.asarray, (values, indices, shape))))


def only(record, name):
    return {f"{name}/{part}": record[f"{name}/{part}"] for part in PARTS}


def scattered(shape, dtype="f4", share=0.3):
    x = rng.standard_normal(shape) * 5
    x = x + 1j * rng.standard_normal(shape) if dtype[0] == "c" else x
    x = np.where(rng.random(shape) < share, np.abs(x) if dtype[0] in "u?" else x, 0)
    return x.astype(dtype)


def tmath(text, record, *words):
    return tu.one(["tmath", text, *words], record)


def conversions():
    arrays = [scattered(shape, dtype) for dtype in ("?", "u1", "i8", "f2", "f4", "f8", "c8")
              for shape in ((), (9,), (4, 5), (2, 3, 4), (0, 3), (3, 0))]
    arrays += [np.float32(2), np.zeros((2, 2)), np.array([np.nan, 0, np.inf])]
    records = tu.run("tmath 'x = sparse(x)'", *arrays)
    tu.assert_records(records, [parts(x, "x") for x in arrays])
    tu.assert_records(tu.run("tmath 'dense(x)'", *records), arrays)
    got = tu.one(["tmath", "-n", "s = sparse([[1, 2], [0, 1]], [.5, 2], [2, 3]); t = sparse(s)"])
    want = np.float32([[0, 2, 0], [0, 0, 0.5]])
    tu.assert_records([got], [parts(want) | parts(want, "t")])
    got = tmath("n = len(s); d = s.shape; k = ndim(s); z = size(s)", parts(want))
    assert [got[name].tolist() for name in "ndkz"] == [2, [2, 3], 2, 6]
    words = given([b"cat", b"heron"], [[2], [0]], [3])
    assert tmath("y = dense(s)", words)["y"].tolist() == [b"heron", b"", b"cat"]


def names():
    x = scattered((4, 5))
    tu.assert_records([tmath("s = dense(s)", parts(x))], [{"s": x}])
    tu.assert_records([tmath("s = sparse(s); s = dense(s) * 2", {"s": x})], [{"s": x * 2}])
    tu.assert_records([tmath("x = sparse(x)", {"image": x})], [parts(x, "image")])
    tu.assert_same(tmath("`s/values` *= 2; y = dense(s)", parts(x))["y"], x * 2)
    got = tmath("x = sparse(x)", {"a": x, "b": -x}, "-f", "a,b")
    tu.assert_records([got], [parts(x, "a") | parts(-x, "b")])
    tu.fails(2, "overwrite 's'", "tmath -f a,b 's = sparse(x)'", {"a": x, "b": x})
    tu.fails(1, "both a field and a sparse", "tmath 'y = s + 1'", parts(x) | {"s": x})
    for described in {"layout": "hw", "spacing": [2.0, 3.0]}, {"rate": 8000}:
        got = tmath("x = sparse(x)", {"x": x} | described)
        tu.assert_records([only(got, "x")], [parts(x, "x")])
        assert "layout" not in got and "spacing" not in got
    np.savez("a.npz", **parts(x, "a"))
    tu.assert_close(tmath("a @ x", x.T.copy(), "-p", "a.npz"), x @ x.T, 1e-6)
    kept = tu.run("tbatch --keep 't = s; any(dense(t))'", parts(x * 0), parts(x))
    tu.assert_records(kept, [parts(x)])


def checks():
    x = scattered((7, 8, 9), share=0.5)
    good = parts(x)
    order = rng.permutation(len(good["s/values"]))
    mixed = given(good["s/values"][order], good["s/indices"][order].astype("i4"), x.shape)
    tu.assert_records([tmath("s = s", mixed)], [good])
    tu.assert_records(tu.run("tbatch --split", mixed), [parts(row) for row in x])
    for pattern, record in (
        (r"\(3,\) is outside the shape \(3,\)", given([1.0], [[3]], [3])),
        (r"\(-1,\) is outside", given([1.0], [[-1]], [3])),
        (r"\(2,\) is given twice", given([1.0, 2, 3], [[2], [0], [2]], [3])),
        (r"must have the shape \(2, 1\)", given([1.0, 2], [[1]], [3])),
        (r"must have the shape \(1, 2\)", given([1.0], [[1]], [3, 3])),
        ("one axis", given([[1.0]], [[1]], [3])),
        ("the indices", given([1.0], [[0.5]], [3])),
        ("negative", given([1.0], [[0]], [-3])),
        ("list of at most", given([1.0], [[0]], 3)),
    ):
        for command in "tmath 'y = dense(s)'", "tbatch --size 2", "tbatch --split", "tinfo":
            tu.fails(1, "sparse tensor s: .*" + pattern, command, record)
        tu.fails(1, "sparse", "tbatch --concat 0", record)
    bad = given([1.0], [[3]], [3])
    done = tu.fails(3, "skipped", "tbatch --size 2 --skip-bad", bad, parts([0.0, 1, 0]))
    tu.assert_records(tu.decode(done.stdout), [parts([[0.0, 1, 0]])])


def never_dense():
    x = np.float32([[0, 1, 0], [2, 0, 0]])
    record = parts(x) | {"label": x}
    np.savez("s.npz", **parts(x))
    for command in (
        "tcast f64", "tcast f64 -f s", "tcast f64 -f '*'", "tcast f64 -f 's/*'", "tfft",
        "tcast f64 --floats --mean 1", "tpool max --window 2", "tloss mse -f label --target @s",
        "tloss mse -f label --target s.npz", "tfield --get s", "tfield --add y=s.npz",
        "tbatch -o a.npy", "tbatch -f s -o a.npy", "tbatch -f 's*' -o a.png", "tbatch -o a.csv",
        "tbatch --header -o a.csv", "tbatch --stack -o a.npz", "tbatch --reduce mean",
        "tbatch --reduce mean -f '*'", "tmath 's = s' -o a.npy", "tmath 'x + 1'", "tshow -o a.png",
        "tmath 'y = s + 1'", "tmath 'y = sum(s)'", "tmath 'y = s[0]'", "tmath 'y = label.T @ s'",
        "tmath 'y = stack([s, s])'", "tmath 'y = s.T'", "tbatch --keep 's > 0'",
        "tfilter box --size 3 -f s/values", "tlabel -f s/values", "tresample --zoom 2 -f s/values",
    ):
        tu.fails(1, r"dense\(s\)", command, record)
    tu.fails(1, r"dense\(x\)", "tcast f64", parts(x, "x") | {"image": x})
    for command in "tcast f64 -f s/values", "tcast f64 --floats":
        tu.assert_records(tu.run(command, parts(x)), [parts(x.astype("f8"))])
    tu.assert_same(tu.one("tfield --get s/indices", record), np.argwhere(x))


def as_one():
    x = np.float32([[0, 1, 0], [3, 0, 0]])
    s, t, y = parts(x), parts(2 * x, "tok"), {"y": x}
    np.savez("s.npz", **s)
    for options, want in (
        ("--keep y,s", y | s), ("--keep '*'", s | y | t), ("--keep 't?k'", t), ("--drop s", y | t),
        ("--drop '?'", t), ("--rename s=tok,tok=s", parts(x, "tok") | y | parts(2 * x)),
        ("--keep y --rename y=s --add s.npz", s),
    ):
        tu.assert_records(tu.run("tfield " + options, s | y | t), [want])
    for options in "s=y", "y=s", "s=tok":
        tu.fails(1, "would be named", "tfield --rename " + options, s | y | t)
    (_, line) = tu.call("tinfo -f s", s | y).stdout.decode().splitlines()
    assert line.split()[:2] == ["s", "f32"] and "sparse, of 2 stored" in line, line
    fields = json.loads(tu.call("tinfo --json", y | s | t).stdout)["fields"]
    assert list(fields) == ["y", "s", "tok"]
    assert [fields["s"][key] for key in ("shape", "sparse", "max")] == [[2, 3], 2, 3]
    assert tu.call("tcmp -f s - s.npz", s | y).returncode == 0
    assert tu.call("tcmp -f s - s.npz", parts(x[::-1])).returncode == 1


def encodings():
    for shape in (7,), (5, 9), (2, 3, 100), (0, 4), (3, 0), (700, 70), (2, 20000):
        x, weights = rng.integers(-1, 12, shape), rng.integers(1, 9, shape).astype("f4")
        has = rng.random(shape) < 0.6
        record = {"x": x, "w": weights} | parts(x, "s", has) | parts(weights, "v", has)
        calls, wanted = [], []
        for name, kept, weight_names in ("x", True, "w"), ("s", has, "vw"):
            hot = (x[..., None] == np.arange(12)) & np.asarray(kept)[..., None]
            cases = [("one_hot", "", hot.astype("f4")), ("multi_hot", "", hot.any(-2).astype("f4")),
                     ("bincount", "", hot.sum(-2)), ("bincount", "2, ", 2 * hot.sum(-2))]
            cases += [("bincount", f"{w}, ", (hot * weights[..., None]).sum(-2))
                      for w in weight_names]
            calls += [f"{function}({name}, 12, {more}ignore=-1" for function, more, _ in cases]
            wanted += [want for _, _, want in cases]
        got = tmath(";".join(f"a{i} = {call}, sparse=True); b{i} = {call})"
                             for i, call in enumerate(calls)), record)
        for i, (call, want) in enumerate(zip(calls, wanted)):
            tu.assert_records([only(got, f"a{i}")], [parts(want, f"a{i}")])
            tu.assert_same(got[f"b{i}"], want, call)
    tu.assert_records([tmath("multi_hot(x, 4, sparse=True)", np.int64(2))],
                      [parts(np.float32([0, 0, 1, 0]), "x")])
    tu.fails(1, "index 5 .*out of range", "tmath 'y = multi_hot(s, 5)'", parts([0, 5]))
    tu.fails(1, "indices of x", "tmath 'y = bincount(s, 5, v)'", parts([0, 1]) | parts([1, 0], "v"))


def products():
    records, wanted = [], []
    for dtype, other in ("f4", "f4"), ("f8", "f4"), ("i8", "i8"), ("c8", "c8"), ("f4", "f2"):
        for shape in (40,), (6, 40), (2, 3, 40), (0, 40):
            for columns in (), (0,), (1,), (7,), (37,):
                x, w = scattered(shape, dtype, 0.1), scattered((40, *columns), other, 1)
                records.append(parts(x) | {"w": w})
                wanted.append(x @ w)
    for got, want in zip(tu.each("tmath 'y = s @ w'", *records), wanted):
        assert got["y"].dtype == want.dtype
        tu.assert_close(got["y"], want, 1e-6)
    for rows, dtype in (3000, "f8"), (3, "f8"), (3000, "i8"), (3, "i8"):
        x = scattered((rows, 600000 // rows), dtype, 0.2)
        record = parts(x) | {"w": scattered((x.shape[1], 5), dtype, 1)}
        one, three = (tmath("y = s @ w", record, "-j", threads)["y"] for threads in (1, 3))
        tu.assert_same(one, three)
        tu.assert_close(one, scipy.sparse.csr_matrix(x) @ record["w"], 1e-13)
    tu.assert_same(tmath("y = s @ [nan, 2]", parts(np.float32([0, 3])))["y"], np.float32(6))
    tu.fails(1, "overflows", "tmath 'y = s @ [2, 2]'", parts([2**61, 2**61]))
    tu.fails(1, r"sparse shape \(2,\) by \(3,\)", "tmath 'y = s @ [1, 2, 3]'", parts([1, 0]))


def gradients():
    for shape, columns, dtype in ((9,), (), "f8"), ((4, 9), (5,), "f8"), ((2, 2, 30), (3,), "f4"):
        x, w = scattered(shape, "f8", 0.2) / 5, rng.standard_normal((shape[-1], *columns))
        w = w.astype(dtype)
        got = tu.one(["tgrad", "--wrt", "w,s/values", "tmath 'sum(sin(s @ w))'"],
                     parts(x) | {"w": w})
        for name, array, places in ("w", w, np.ndindex(w.shape)), ("s/values", x, np.argwhere(x)):
            want = []
            for place in places:
                step = np.zeros(array.shape)
                step[tuple(place)] = 1e-6
                ends = [np.sin(x @ (w + d) if name == "w" else (x + d) @ w).sum()
                        for d in (step, -step)]
                want.append((ends[0] - ends[1]) / 2e-6)
            tu.assert_close(got[name].ravel(), want, 1e-6, name)
    np.save("w.npy", w)
    model = "tmath 'sum(s @ w)'"
    got = tu.one(["toptim", "sgd", "--lr", 1, "-p", "w.npy", "--no-state", "--minimize", model],
                 parts(x))
    assert list(got) == ["w"]
    tu.assert_close(got["w"], w - x.sum((0, 1))[:, None], 1e-6)
    tu.fails(1, "--wrt s/values", ["tgrad", "--wrt", "s", "-p", "w.npy", model], parts(x))


def stacking():
    for shape in (), (6,), (3, 4):
        x = scattered((7, *shape), share=0.5)
        x[2] = 0
        rows = [parts(row) | {"y": np.int64(i)} for i, row in enumerate(x)]
        for options, starts in ("--size 3", (0, 3, 6)), ("--window 3", range(5)):
            tu.assert_records(tu.run("tbatch " + options, *rows),
                              [parts(x[i:i + 3]) | {"y": np.arange(7)[i:i + 3]} for i in starts])
        tu.assert_records(tu.run("tbatch --split", *tu.run("tbatch --size 3", *rows)), rows)
    ragged = [parts(np.float32(row)) for row in ([1, 0], [0, 0, 0, 2, 0], [])]
    padded = np.float32([[1, 0, 0, 0, 0], [0, 0, 0, 2, 0], [0] * 5])
    tu.assert_records(tu.run("tbatch --size 3", *ragged), [parts(padded)])
    tu.assert_records(tu.run("tbatch --split", *tu.run("tbatch --size 3 --pad", *ragged)), ragged)
    # It has as many entries and axes as the other field has rows.
    other = parts(np.float32([[0, 1], [0, 0], [2, 0]]))
    tu.assert_records(tu.run("tbatch --split -f y", other | {"y": [5, 6]}),
                      [other | {"y": np.int64(y)} for y in (5, 6)])
    assert len(tu.run("tbatch --split -f s", other | {"y": [5, 6]})) == 3
    tu.fails(1, r"along with s of shape \(3, 2\)", "tbatch --split", other | {"y": [5, 6]})
    tu.fails(1, "number of axes", "tbatch --size 2", parts([1]), parts([[1]]))
    tu.fails(1, "tcast -f s/values", "tbatch --size 3", parts([0]), parts([1]), parts([1.0]))


def joining():
    for axis in 0, 1, 2, -1:
        arrays = [scattered(np.roll([n, 3, 4], axis)) for n in (2, 0, 5, 1)]
        tu.assert_records(tu.run(f"tbatch --concat {axis}", *map(parts, arrays)),
                          [parts(np.concatenate(arrays, axis))])
    records = [parts([[1, 0]]) | {"n": 7}, parts([[0, 0, 2], [3, 0, 0]]) | {"n": 8}]
    for options in "", "-f s":
        tu.assert_records(tu.run("tbatch --concat 0 " + options, *records),
                          [parts([[1, 0, 0], [0, 0, 2], [3, 0, 0]]) | {"n": [7, 8, 8]}])
    tu.fails(1, "must be joined too", "tbatch --concat 1", parts([1, 2]))
    tu.fails(1, "must be joined too", "tbatch --concat 0 -f y", parts([1]) | {"y": [1]})


def formats():
    arrays = [np.zeros((2, 3)), np.array([[0, 1.5, 0], [2.5, 0, 0]])]
    for extension in "npz", "npys", "safetensors", "json":
        for i, x in enumerate(arrays):
            tu.run(f"tbatch -o {i}.{extension}", parts(x) | {"y": x})
        batch = tu.one(f"tbatch --size 2 0.{extension}:s 1.{extension}:s")
        assert list(batch) == list(parts(x))
        np.testing.assert_array_equal(tmath("s = dense(s)", batch)["s"], arrays, extension)


def large_parts():
    """Such a field is read from a pipe on demand, and only once."""
    count = 4_500_000
    make = f"tmath -n 's = one_hot(arange({count}) % 3, 3, sparse=True)'"
    use = "tmath 'a = sum(s @ [1., 2, 3], 0); b = len(s)' | tfield --keep a,b --format json"
    got = json.loads(shell(f"{make} | tbatch --concat 0 | {use}"))
    assert got == {"a": 2 * count, "b": count}, got


def vocabulary():
    np.save("tokens.npy", rng.integers(0, 10**6, (2000, 20)))
    np.save("w.npy", rng.standard_normal(10**6).astype("f4"))
    assert peak_memory("""
        tmath 's = bincount(x, 10**6, sparse=True); t = one_hot(x, 10**15, sparse=True)
               u = multi_hot(x, 10**15, sparse=True)' tokens.npy |
            tbatch --split | tbatch --size 2000 | tmath -p w.npy 'y = s @ w' -o y.npz
    """) < peak_memory("true") + (40 << 20)
    tu.assert_close(np.load("y.npz")["y"], np.load("w.npy")[np.load("tokens.npy")].sum(1), 1e-6)
