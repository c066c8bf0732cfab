"""tmath's quantiles, reductions without NaN, histograms and searches, against NumPy."""

import warnings

import numpy as np
from skimage.filters import threshold_otsu

import tu
from tmath.reference import agree, compute

rng = np.random.default_rng(11)
warnings.simplefilter("ignore", RuntimeWarning)


def quantiles():
    """Rows on either side of the length at which sorting gives way to selection."""
    for shape in (3, 4, 5), (2, 2049, 2), (41, 67, 90):
        fields = {
            "a": rng.normal(size=shape).astype("f4"), "d": 1e6 + rng.normal(size=shape) / 1e3,
            "u": rng.integers(0, 60000, shape, "u2"), "i": rng.integers(-3, 3, shape, "i1"),
        }
        for axis in None, 0, 1, (0, 2), (1, 2):
            agree([f"median({x}, {axis})" for x in "aui"]
                  + [f"percentile({x}, [0, 1, 37.5, 99.8, 100], {axis}, keepdims=True)"
                     for x in "au"],
                  fields, 2e-7)
            agree([f"quantile(d, [[.9, .1], [.5, .5]], {axis}) - 1e6"], fields, 1e-6)
    for length in 6, 5000:
        x = {"a": rng.normal(size=length), "i": rng.integers(-2**62, 2**62, length)}
        for method in "lower", "higher", "nearest", "midpoint":
            agree([f"quantile({name}, [0, .1, .3, .5, 1], method='{method}')" for name in "ai"], x)


def selection_in_every_type():
    """With many ties, the passes go on to the last digit."""
    shares = np.linspace(0, 1, 65)
    for dtype in "? u1 i1 u2 i2 u4 i4 u8 i8 f2 f4 f8".split():
        spread = rng.integers(0, 256, (70001, np.dtype(dtype).itemsize), "u1").view(dtype)[:, 0]
        spread = spread[spread == spread] if dtype != "?" else rng.random(70001) < 0.3
        for x in spread, rng.choice(spread[:5], 9001):
            (got,) = compute(["quantile(x, q, method='lower')"], {"x": x, "q": shares})
            tu.assert_same(got, np.sort(x)[np.int64(shares * (len(x) - 1))], dtype)
    x = rng.normal(size=5_000_001).astype("f4")
    for jobs in "-j1", "-j3":
        tu.assert_same(tu.one(["tmath", jobs, "median(x)"], x), np.median(x))


def without_nan():
    names = "nansum nanmean nanstd nanvar nanmin nanmax nanmedian median".split()
    for shape in (4, 5), (3, 3000):
        a = rng.normal(size=shape)
        a[rng.random(shape) < 0.2] = np.nan
        a[1], a[2, 1:], a[2, 0] = np.nan, np.nan, 1
        fields = {"a": a, "f": a.astype("f4"), "i": rng.integers(-9, 9, shape), "c": a * (1 + 2j)}
        for axis in None, 0, 1:
            texts = [f"{f}({x}, {axis})" for f in names for x in "afi"]
            texts += [f"nanprod(1 + a / 99, {axis})", f"nanvar(a, {axis}, ddof=1, keepdims=True)"]
            texts += [f"nanpercentile(a, [10, 75], {axis})", f"nanquantile(a, .3, {axis})"]
            texts += [f"nanstd(c, {axis})", f"nanargmin(a[::2], {axis or None})"]
            agree(texts, fields, 1e-6)
    odd = np.array([np.nan, np.inf, -np.inf, 2])
    agree("""nan_to_num(a); nan_to_num(a, nan=7, posinf=8, neginf=-9); nanmin(a[:2]); nanargmax(a)
          ; nanmedian(a); median(a[1::2]); median(e); median(e, 1); nanmean(e, 0); nansum(e, 0)""",
          {"a": odd, "e": np.zeros((0, 3))}, pointwise=True)
    for dtype in "f2", "f4", "c8":
        x = odd.astype(dtype)
        tu.assert_same(tu.one("tmath 'nan_to_num(x)'", x), np.nan_to_num(x))
    tu.assert_same(tu.one("tmath 'nanargmin(x[:2])'", odd), 1)


def histograms():
    for dtype in "f8", "f4", "u1", "i4":
        x = (np.round(rng.normal(size=(300, 700)), 1) * 20 + 100).astype(dtype)
        fields = {"x": x, "w": rng.random(x.shape), "n": rng.integers(0, 9, x.shape)}
        agree([f"histogram({call})[{part}]" for part in (0, 1) for call in (
            "x", "x, 7, (90, 118)", "x, [0, 80, 80, 100, 102]", "x, 5, (80, 120), weights=w",
            "x, [90, 100, 110], weights=n", "x, 9, (0, 99), density=True", "x[:0]", "x[:1, :1], 3",
        )], fields, 1e-6)
    for dtype in "f4", "f8":
        x = np.linspace(-0.7, 1.3, 1001).astype(dtype)
        for bins in 10, 100, 1000:
            counts, edges = compute([f"histogram(x, {bins})[{i}]" for i in (0, 1)], {"x": x})
            assert edges.dtype == dtype
            np.testing.assert_allclose(edges, np.linspace(-0.7, 1.3, bins + 1), 0, 3e-7)
            tu.assert_same(counts, np.histogram(x, edges)[0])
    agree("histogram(x, 100, (-.7, 1.3))[0]; histogram(x, 1)[0]", {"x": x})
    agree("histogram(x, 2, (0, 2))[0]; histogram(x, [-inf, 1, 2])[0]; histogram(t, t[::2])[0]",
          {"x": np.array([np.nan, 0, 1, 2, np.inf, -np.inf]), "t": 2**62 + np.arange(5)})


def otsu():
    for dtype, scale in ("u1", 1), ("i2", -70), ("u2", 200), ("i4", 9e3), ("f4", 0.01), ("f8", 3):
        x = np.where(rng.random((200, 300)) < 0.3, 170, 60) + rng.normal(0, 20, (200, 300))
        x = (x.clip(0, 255) * scale).astype(dtype)
        got = tu.one("tmath 'otsu(x)'", x)
        assert got.dtype == dtype and got.shape == ()
        np.testing.assert_allclose(got, threshold_otsu(x), 1e-6 * (x.dtype.kind == "f"))
    tu.assert_close(tu.one("tmath 'otsu(x, 16)'", x), threshold_otsu(x, 16), 1e-14)
    for x in np.full(3, 7, "u1"), np.full(3, 0.1), np.array([False, True]), np.array([0, 2**62]):
        tu.assert_same(tu.one("tmath 'otsu(x)'", x), x[0])


def unique():
    fields = {
        "i": rng.integers(-40, 40, 5000, "i1"), "m": rng.integers(0, 2, (30, 3)),
        "f": np.array([2, np.nan, 0.0, -1, 2, np.nan, -0.0]), "e": np.zeros(0),
        "t": np.array(["b", "", "ab", "b", "a"]),
    }
    agree([f"unique({x})" for x in (*"imfet", "m, axis=0", "m.T > 0, axis=1")], fields)
    for x in "i", "f", "t", "m, axis=0":
        flags = "return_index=True, return_inverse=True, return_counts=True"
        agree([f"unique({x}, {flags})[{k}]" for k in range(4)]
              + [f"unique({x}, return_counts=True)[1]"], fields)
    got = tu.one("tmath 'v, k = unique(x, return_inverse=True); v[k]'", fields["m"])
    tu.assert_same(got["x"], fields["m"])


def searches():
    fields = {
        "a": np.array([-np.inf, 0, 1, 1, 2.5, np.nan]), "t": np.array(["a", "ab", "b"]),
        "v": np.array([[1, np.nan, -1], [np.inf, 2.5, -np.inf]]), "i": 2**62 + np.arange(9),
        "x": rng.normal(size=20000), "p": np.sort(rng.normal(size=37)), "h": rng.normal(size=37),
    }
    agree([f"searchsorted({pair}, '{side}')" for side in ("left", "right") for pair in (
        "a, v", "p, x", "i, i[::-1]", "t, ['', 'ab', 'abc', 'c']", "p[:0], 1", "[1, 2], 1.5",
    )], fields)
    agree("""interp(x, p, h); interp(p, p, h); interp(x, p, h, -9, 9); interp(v, [0, 1], [3, 4])
          ; interp(x, p, h + 1j * p); interp(x, [0], [2], right=5)
          ; interp(1, [0, 1, 1, 2], h[:4])""",
          fields)


def refusals():
    for status, message, text in (
        (1, "from 0 to 100, not 101", "percentile([1], 101)"),
        (2, "method is one of", "quantile([1], .5, method='hazen')"),
        (1, "real numbers", "median([1j])"), (1, "only NaN", "nanargmax([[1], [nan]], 1)"),
        (1, "isfinite", "otsu([1, nan])"), (1, "isfinite", "histogram([inf, 1])[0]"),
        (1, "empty", "otsu([])"), (1, "0 bins", "histogram([1], 0)[0]"),
        (1, "must rise", "histogram([1], 2, (3, 2))[0]"), (1, "falls", "histogram([1], [2, 1])[0]"),
        (1, "weights", "histogram([1], weights=[1, 2])[0]"), (2, "nan=", "nan_to_num([1.], 5)"),
        (1, r"falls at \[2\]", "interp(0, [0, 2, 1], [0, 0, 0])"),
        (1, "as many", "interp(0, [0, 1], [0])"), (1, "falls", "searchsorted([1, 0], 1)"),
    ):
        tu.fails(status, message, ["tmath", "-n", text])
