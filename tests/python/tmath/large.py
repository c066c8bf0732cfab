"""tmath on tensors that are large enough to go in slabs."""

import numpy as np

import tu
from process import peak_memory, shell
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


def huge_volume():
    """A little above what is held in memory."""
    x = rng.integers(0, 4000, (3, 13, 2, 500, 433), "i4").astype("f4")
    np.save("x.npy", x)
    return x


def check_on_pipe(x, texts, tolerance):
    for text in texts:
        *steps, last = text.split("; ")
        names = {"x": x.astype("f8") if tolerance else x}
        for step in steps:
            exec(step, NUMPY, names)
        want = eval(last, NUMPY, names)
        got = shell(f"cat x.npy | tmath '{text}' | tfield --get x")
        (result,) = tu.decode(got)
        assert result.shape == np.shape(want), text
        assert np.abs(result - want * 1.0).max() <= tolerance * np.abs(want).max(), text
        if text in texts[::3]:
            assert shell(f"tpipe -j1 'tmath \"{text}\" | tfield --get x' x.npy") == got, text


def huge_views():
    check_on_pipe(huge_volume(), [
        "x[1, 2:9, :, 100:200, ::3]", "x[::-1, None, -1, ..., 5]", "x[:, ::5][1:, 1, 0]",
        "reshape(x, [6, -1, 433])[4, ::7]", "swapaxes(x, 1, 2)[:, 1, :, :9]",
        "flip(x, [1, 3])[..., :4]", "transpose(x)[7]", "x[[2, 0], 3]",
        "x[5:][:0].shape[0] + x[0, 0]",
    ], 0)


def huge_reductions():
    check_on_pipe(huge_volume(), [
        "max(x, 0)", "mean(x, 1)", "std(x, (0, 1), ddof=1, keepdims=True)", "sum(x, -1)", "var(x)",
        "min(x, (0, 3))", "argmax(x, 1)", "sum(x > 3990, (1, 2))", "norm(x, axis=0)[3]",
        "all(x, 1)", "std(x, 0)[2]",
    ], 2e-7)


def huge_statistics():
    x = huge_volume()
    check_on_pipe(x, [
        "percentile(x, [1, 99.8])", "median(x, 0)[4]", "nanmean(x, 0)[4]", "histogram(x, 9)[0]",
        "interp(x, [0, 4000], [1, 0])[2, 3]", "diff(x)[2, 3]", "quantile(x, [.1, .5], (0, 3))",
    ], 2e-7)
    x[x < 9] = np.nan
    np.save("x.npy", x)
    check_on_pipe(x, ["nanstd(x)", "nanmin(x)"], 2e-7)
    x = rng.integers(-999, 999, (2, 8400, 2001), "i2")
    np.save("x.npy", x)
    check_on_pipe(x, ["unique(x, return_counts=True)[1]", "nanmax(x)"], 0)


def huge_programs():
    check_on_pipe(huge_volume(), [
        "((x - mean(x)) / std(x))[2, 12]", "y = x * 2; x = y - max(y, 0); x[1, 1]",
        "x = where(x > mean(x), 1.5, 0); x[2, 3]", "max(abs(x[1:] - x[:-1]), 1)",
        "(x @ ones(433))[1:]", "cumsum(x, 1)[:, -1]", "sort(x * 1, -1)[2, 5]",
    ], 1e-6)
    tu.fails(1, r"\[0, 0, 0, 0, \d+\]", ["tmath", "cast(x - 0 * mean(x), 'u8')", "x.npy"])


def huge_memory():
    """Only what is needed twice may go to the disk."""
    tu.save_hollow("x.npy", (2, 40, 1024, 1024), "f4")
    for text in "max(x, 1)", "x[1, 5:, ::2]", "x = x[:, 1:]; std(x * 2, (0, 1))", "sum(x, -1)":
        command = f"cat x.npy | TMPDIR=/nowhere tmath '{text}' >/dev/null"
        assert peak_memory(command) < 100 << 20, text
    for text in "x - mean(x)", "argmax(x, 1)", "mean(x, 0)":
        assert peak_memory(f"TMPDIR=/nowhere tmath '{text}' x.npy >/dev/null") < 130 << 20, text
    for text in "percentile(x, [1, 99])", "x > otsu(x)", "histogram(x)[0]", "nanstd(x, (1, 2, 3))":
        assert peak_memory(f"TMPDIR=/nowhere tmath '{text}' x.npy >/dev/null") < 100 << 20, text
    assert peak_memory("cat x.npy | tmath 'm = max(x)' >/dev/null") < 100 << 20
    message = shell("cat x.npy | TMPDIR=/nowhere tmath 'x - mean(x)' 2>&1 >/dev/null || true")
    assert b"/nowhere" in message and b"TMPDIR" in message
