"""Several results, NumPy's namespaces, and tmath's functions for signals and grids."""

import numpy as np
import scipy.signal

import tu
from tmath.reference import agree, compute

rng = np.random.default_rng(13)


def trigonometry():
    names = "arcsin arccos arctan sinh cosh arcsinh arccosh arctanh".split()
    odd = [0, 1, -1, 1e-30, 1e30, np.inf, -np.inf, np.nan]
    for dtype, tolerance in ("f4", 1e-6), ("f8", 1e-14):
        a = np.concatenate([rng.normal(size=50) * 2, odd]).astype(dtype)
        c = a[:25] + 1j * a[25:50]
        texts = [f"{name}({x})" for name in names for x in "ac"] + ["sinc(a[:51])", "sinc(c)"]
        agree(texts, {"a": a, "c": c}, tolerance, pointwise=True)


def signals():
    fields = {"a": rng.normal(size=(4, 5, 6)), "i": rng.integers(0, 9, (3, 4))}
    agree("""diff(a); diff(a, 2, 0); diff(a, 9); diff(a, 0); diff(i, axis=0); diff(i > 4)
          ; diff(i, prepend=0); diff(i, 1, 0, .5, i[:2]); diff(a[:0], axis=0)
          ; np.fft.fftshift(a); np.fft.ifftshift(a); np.fft.fftshift(i, 0)
          ; np.fft.ifftshift(a, axes=(1, 2)); np.fft.fft(i); np.fft.rfft(a, 9, 1, "ortho")
          ; np.fft.irfft(a * 1j + 1, 7); np.fft.fftn(a, (3, 8)); np.fft.ifft2(a, norm='forward')
          ; np.fft.rfftn(a, axes=(2, 0))""", fields)
    agree([f"np.fft.{kind}fft{axes}(a)" for kind in ("", "i", "r", "ir") for axes in ("", 2, "n")],
          fields)
    tu.assert_same(tu.one("tmath 'diff(x)'", np.uint8([5, 3])), [-2])
    for n in 1, 3, 8:
        texts = [f"{name}({n})" for name in "hanning hamming blackman bartlett".split()]
        texts += [f"kaiser({n}, 8.6)", f"np.fft.fftfreq({n})", f"np.fft.rfftfreq({n}, .25)"]
        agree(texts, fields, 1e-7)
    (window,) = compute(["kaiser(31, 200, np.float64)"], fields)
    np.testing.assert_allclose(window, scipy.signal.windows.kaiser(31, 200), 1e-12)


def grids():
    calls = "a, b", "a, b, [5, 6], indexing='ij'", "a, b, a, sparse=True", "a"
    agree([f"meshgrid({call})[{k}]" for call in calls for k in (0, -1)]
          + ["stack(meshgrid(a, b), -1)"],
          {"a": rng.normal(size=3), "b": np.arange(4)})


def unpacking():
    record = {"a": np.arange(6.0).reshape(2, 3), "b": np.array([1, 1, 4])}
    for text, changes in {
        "v, n = unique(b, return_counts=True)": {"v": [1, 4], "n": [2, 1]},
        "_, n = unique(b, return_counts=True)": {"n": [2, 1]},
        "(*_, n) = unique(b, True, True, True)": {"n": [2, 1]},
        "v, *_, n = b": {"v": 1, "n": 4},
        "h, w = a.shape": {"h": 2, "w": 3},
        "lo, hi = percentile(a, [0, 100])": {"lo": 0.0, "hi": 5.0},
        "a, b = b, a; a, b = b + 0, a; a, b = b, a": {"a": record["b"], "b": record["a"]},
        "p, = a[:1]": {"p": [0.0, 1, 2]},
        "p, q = .1, 2; b = a[0] * p": {"p": np.float32(0.1), "q": 2, "b": [0, 0.1, 0.2]},
    }.items():
        tu.assert_records(tu.run(["tmath", text], record), [{**record, **changes}])
    for status, message, text in (
        (2, "2 results are not one tensor", "histogram([1])"),
        (2, "2 results are not one tensor", "h = histogram([1]) + 1"),
        (2, "from 0 to 1", "histogram([1])[2]"), (2, "from 0 to 1", "histogram([1])[:1]"),
        (1, "cannot unpack 2 into 3", "a, b, c = histogram([1])"), (1, "unpack", "a, b = 1"),
        (2, r"one \*_", "a, *b = [1, 2]"),
    ):
        tu.fails(status, message, ["tmath", "-n", text])
    total = "lo, hi = percentile(x, [0, 100]); s += hi; x - lo"
    tu.fails(2, "overwrite 's'", ["tmath", "-f", "a,b", total], {**record, "s": 0})
    large = tu.one(["tmath", "p, q = 1, 2; x + 1"], np.zeros((3000, 1000), "f4"))
    assert large["p"] == 1 and large["q"] == 2 and large["x"].all()


def names():
    a = np.array([1.5, 2])
    for text, want in {
        "a.astype(np.float32)": a.astype("f4"), "np.uint8(a)": a.astype("u1"),
        "a.astype(int)": a.astype("i8"), "zeros(2, float)": np.zeros(2),
        "np.ones(1, dtype=np.bool_)": [True], "a * np.e * np.pi": a * np.e * np.pi,
        "np.linalg.norm(a[np.newaxis])": 2.5, "a + np.nan": a + np.nan,
    }.items():
        tu.assert_same(compute([text], {"a": a})[0], want, text)
    fields = {name: a for name in "median fft linalg float int np e _".split()}
    (got,) = compute(["median(median) + fft.sum() + linalg + float + int + np.T + e + _"], fields)
    tu.assert_same(got, 1.75 + 3.5 + 6 * a)
    tu.fails(2, "of NumPy", ["tmath", "-n", "np.linalg"])
