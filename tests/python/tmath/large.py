"""tmath on bare tensors that are large enough to go in slabs."""

import numpy as np

import tu
from tmath.reference import NUMPY

rng = np.random.default_rng(3)


def slabs():
    """What goes by slabs, and what must not."""
    x = rng.normal(size=(2200, 1000)).astype("f4")
    params = {"row": x[0].copy(), "column": x[:, :1].copy()}
    np.savez("p.npz", **params)
    for text in ("relu(x * row[None] + 1)", "x + column", "x - mean(x, 0)", "x * [[[1]]]", "row"):
        want = eval(text, NUMPY, {"x": x, **params})
        tu.assert_close(tu.one(["tmath", "-p", "p.npz", text], x), want, 1e-6, text)
    program = ["tmath", "sum(softmax(x, 0) @ x[:1000, :50], 0) + sum(x) + var(x)"]
    tu.assert_same(tu.one(program + ["-j", "1"], x), tu.one(program + ["-j", "3"], x))
    x[2100, 7] = np.nan
    for text in "assert(isfinite(x))", "cast(x, 'i32')":
        tu.fails(1, r"\[2100, 7\]", ["tmath", text], x)


def types_of_slabs():
    """Every slab has the shape and type that the whole result has."""
    x = np.repeat(np.array([0, 1], "u1"), 4500000)
    np.save("x.npy", x)
    np.save("seven.npy", np.uint8(7))
    for text, want in {
        "assert(x < 2) + 1": np.array(2),
        "where(x > 5, x, where(x > 0, 300, 0))": x * np.array([300]),
        "x = where(x > 0, 1, 0) * -3; minimum(x, seven)": x * np.array([-3]),
    }.items():
        tu.assert_same(tu.one(["tmath", "-p", "seven.npy", text, "x.npy"]), want)


def along_an_axis():
    """Functions along an axis go by slabs only where that changes nothing."""
    w = rng.normal(size=(8, 3))
    np.save("w.npy", w)
    texts = ["softmax(x, -1) @ w", "sort(x, 1)", "cumsum(x, -2)", "cumsum(x, -3)", "cumsum(x)",
             "x - max(x, 2, keepdims=True)", "argmax(x, 0, keepdims=True)", "x @ w[:, 0]",
             "sum(x, -1) + x[..., 0]", "std(x, (0, 2), keepdims=True)"]
    for shape, some in ((2, 70000, 8), texts), ((400, 400, 8), texts[:3]):
        x = rng.normal(size=shape)
        np.save("x.npy", x)
        for text in some:
            got = tu.one(["tmath", "-p", "w.npy", text, "x.npy"])
            tu.assert_close(got, eval(text, NUMPY, {"x": x, "w": w}), 1e-12, text)
    x = rng.normal(size=(1100, 1100))
    tu.assert_close(tu.one(["tmath", "x - mean(x, 1)"], x), x - x.mean(1), 1e-12)
