"""resize and grid_sample, against SciPy, Pillow and dense matrices."""

import itertools

import numpy as np
import scipy.ndimage
from PIL import Image

import tu
from tmath.gradients import check
from tmath.reference import compute

rng = np.random.default_rng(11)
WIDTHS = 1, 2, 3, 5, 9, 17, 37, 70  # Of rows, on both sides of every length of vector.


def keys(distance, a=-0.75):
    x = np.abs(distance)
    near, far = np.polyval([a + 2, -a - 3, 0, 1], x), a * np.polyval([1, -5, 8, -4], x)
    return np.where(x < 1, near, np.where(x < 2, far, 0))


def matrix(old, new, mode, corners=False, scale=None):
    """What resizing does to one axis."""
    i = np.arange(new)
    if mode.startswith("nearest"):
        return np.eye(old)[(2 * i + (mode != "nearest")) * old // (2 * new)]
    if mode == "area":
        j = np.arange(old)
        meets = ((j + 1) * new > i[:, None] * old) & (j * new < (i[:, None] + 1) * old)
        return meets / meets.sum(1, keepdims=True)
    places = np.linspace(0, old - 1, new) if corners else (i + 0.5) / (scale or new / old) - 0.5
    if mode == "linear":
        return np.stack([np.interp(places, np.arange(old), unit) for unit in np.eye(old)], 1)
    padded = np.pad(np.eye(old), [(3, 3), (0, 0)], "edge")
    return keys(places[:, None] - np.arange(-3, old + 3)) @ padded


def resized(x, axes, sizes, *how):
    for axis, size in zip(axes, sizes):
        x = np.moveaxis(np.tensordot(matrix(x.shape[axis], size, *how), x, (1, axis)), 0, axis)
    return x


def resize_values():
    modes = [(mode, False) for mode in ("nearest", "nearest-exact", "area", "linear", "cubic")]
    modes += ("linear", True), ("cubic", True)
    for width, level in itertools.product(WIDTHS, tu.cpu_levels()):
        x = rng.normal(size=(2, 5, 6, 7, width))
        calls = []
        for (mode, corners), _ in itertools.product(modes, range(5)):
            axes = rng.permutation(5)[:rng.integers(1, 4)].tolist()
            calls.append((axes, rng.integers(1, 15, len(axes)).tolist(), mode, corners))
        texts = [f'resize(a, {s}, None, "{m}", {c}, axis={a})' for a, s, m, c in calls]
        for a, tolerance in (x, 1e-13), (x.astype("f4"), 1e-6), (x + 1j * x[::-1], 1e-13):
            results = compute(texts, {"a": a}, env={"TU_CPU": level})
            for text, call, got in zip(texts, calls, results):
                assert got.dtype == a.dtype, text
                tu.assert_close(got, resized(a, *call), tolerance, text)


def resize_axes_and_types():
    a = rng.normal(size=(2, 5, 6, 3))
    cases = {
        'resize(a, [9, 4], mode="linear")': resized(a, [1, 2], [9, 4], "linear"),
        'resize(a[0], 8, mode="bicubic")': resized(a[0], [0, 1], [8, 8], "cubic"),
        'resize(a, 4, mode="trilinear")': resized(a, [0, 1, 2], [4, 4, 4], "linear"),
        "resize(a[0, ..., 0], [7, 9])": resized(a[0, ..., 0], [0, 1], [7, 9], "nearest"),
        "resize(a[0], [11])": resized(a[0], [1], [11], "nearest"),
        "resize(a[0, 0, 0], scale_factor=2)": a[0, 0, 0].repeat(2),
        "resize(a, scale_factor=3, axis=[0, -1])": a.repeat(3, 0).repeat(3, -1),
        'resize(a, None, [1.7], "linear")': resized(a, [2], [10], "linear", False, 1.7),
        'resize(a[:0], [2, 2], mode="linear")': np.zeros((0, 2, 2, 3)),
    }
    for (text, want), got in zip(cases.items(), compute(list(cases), {"a": a})):
        assert got.shape == want.shape, text
        tu.assert_close(got, want, 1e-13, text)
    for given, made in ("u1", "f4"), ("?", "f4"), ("i8", "f8"), ("f2", "f2"):
        x = np.abs(a * 9).astype(given)
        near, mixed = compute(["resize(a, [7, 7])", 'resize(a, 7, mode="bilinear")'], {"a": x})
        tu.assert_same(near, resized(x, [1, 2], [7, 7], "nearest").astype(given))
        assert mixed.dtype == made
        tu.assert_close(mixed, resized(x, [1, 2], [7, 7], "linear"), 1e-3)


def antialiasing():
    a = rng.normal(size=(41, 30)).astype("f4")
    filters = {"linear": Image.BILINEAR, "cubic": Image.BICUBIC}
    for mode, size in itertools.product(filters, ([9, 7], [1, 45], [20, 10], [60, 29])):
        got, = compute([f'resize(a, {size}, mode="{mode}", antialias=True)'], {"a": a})
        tu.assert_close(got, np.array(Image.fromarray(a).resize(size[::-1], filters[mode])), 1e-5)


def sampled(x, grid, mode, padding, corners):
    """Of one item, with channels."""
    lengths = np.array(x.shape[:-1])
    places = (grid[..., ::-1] * (lengths - corners) + lengths - 1) / 2
    margin = 40
    mirror = "reflect" if corners else "symmetric"
    how = {"zeros": "constant", "border": "edge", "reflection": mirror}[padding]
    padded = np.pad(x, [(margin, margin)] * len(lengths) + [(0, 0)], how)
    points = places.reshape(-1, len(lengths)) + margin
    if mode == "cubic":
        rows = []
        for point in points:
            block = padded[tuple(slice(int(p) - 1, int(p) + 3) for p in point)]
            for p in point:
                block = np.tensordot(keys(p % 1 - np.arange(-1, 3)), block, 1)
            rows.append(block)
    else:
        rows = np.stack([
            scipy.ndimage.map_coordinates(channel, points.T, order=int(mode == "linear"))
            for channel in np.moveaxis(padded, -1, 0)], -1)
    return np.reshape(rows, (*grid.shape[:-1], -1))


GRID_OPTIONS = list(itertools.product(
    ["nearest", "linear", "cubic"], ["zeros", "border", "reflection"], [False, True]))


def grid_sample_values():
    texts = [f'grid_sample(a, g, "{m}", "{p}", {c})' for m, p, c in GRID_OPTIONS]
    for shape in (7, 9), (5, 6, 3), (1, 2, 37), (3, 4, 5, 1):
        a = rng.normal(size=(2, *shape))
        g = rng.uniform(-1, 1, (2, 4, 6, len(shape) - 1)) * [[[1.2]], [[1.2]], [[2]], [[7]]]
        single = compute(texts, {"a": a.astype("f4"), "g": g.astype("f4")})
        for how, got, narrow in zip(GRID_OPTIONS, compute(texts, {"a": a, "g": g}), single):
            want = np.stack([sampled(*item, *how) for item in zip(a, g)])
            tu.assert_close(got, want, 1e-12, (shape, how))
            tu.assert_close(narrow, want, 1e-5, (shape, how))
    a, g = rng.normal(size=(5, 6, 3)), rng.uniform(-1, 1, (4, 2))
    want = sampled(a, g, "linear", "zeros", False)
    texts = "grid_sample(a, g)", "grid_sample(a[..., 1], g)", "grid_sample(a, g[2])"
    for got, part in zip(compute(texts, {"a": a, "g": g}), (want, want[:, 1], want[2])):
        assert got.shape == part.shape
        tu.assert_close(got, part, 1e-13)


def gradients():
    for mode in "nearest-exact", "area", "linear", "cubic":
        text = f'resize(a, [7, 2], mode="{mode}") + resize(b, [2, 7, 2], mode="{mode}")'
        assert check(text, True, ((2, 3, 5, 2), (3, 2, 3, 2)))
    check('resize(a * b, [2, 3], mode="cubic", antialias=True)', False, ((7, 8), (8,)))
    for mode, padding, corners in GRID_OPTIONS:
        text = f'grid_sample(a, 2 * b, "{mode}", "{padding}", {corners})'
        check(text, False, ((2, 3, 4, 2), (2, 5, 2)))
    check('grid_sample(a, b, "cubic")', False, ((2, 3, 2, 2), (4, 3)))


def wild_values():
    """NaN and infinity reach the results that weigh them, and no others."""
    for wild, mode, corners in itertools.product((np.nan, np.inf), ("linear", "cubic"), (0, 1)):
        a, unit = rng.normal(size=(7, 7, 1)), np.zeros((7, 7, 1))
        a[3, 4], unit[3, 4] = wild, 1
        for size in [21, 19], [7, 13], [3, 21]:
            got, = compute([f'resize(a, {size}, None, "{mode}", {corners})'], {"a": a})
            weighs = np.abs(resized(unit, [0, 1], size, mode, corners)) > 1e-12
            tu.assert_same(~np.isfinite(got), weighs, (wild, mode, corners, size))
    a = np.array([np.nan, 1, 2, np.inf, 4])
    g = np.array([-0.5, -0.25, 0, 0.25, 1, 3, 1e300, np.inf, np.nan])[:, None]
    texts = [f'grid_sample(a, g, "linear", "{p}", True)' for p in ("zeros", "border")]
    for got, beyond in zip(compute(texts, {"a": a, "g": g}), (0, 4)):
        tu.assert_same(got, np.array([1, 1.5, 2, np.inf, 4, beyond, beyond, beyond, np.nan]))
    got = tu.one(["tgrad", "--wrt", "a", "tmath 'sum(grid_sample(a, g, align_corners=True))'"],
                 {"a": np.ones(3), "g": np.array([[np.nan], [0.5]])})
    tu.assert_same(got["a"], np.array([0, 0.5, 0.5]))


def large():
    """Many tasks give the right values, and the same bytes on any number of threads."""
    record = {"a": rng.normal(size=(3, 40, 50, 40)).astype("f4"),
              "g": rng.uniform(-1.1, 1.1, (3, 80, 70, 2)).astype("f4")}
    texts = "resize(a, [80, 70])", 'resize(a, [80, 70], mode="linear")', "grid_sample(a, g)"
    near, mixed, points = compute(texts, record)
    tu.assert_close(near, resized(record["a"], [1, 2], [80, 70], "nearest"), 0)
    tu.assert_close(mixed, resized(record["a"], [1, 2], [80, 70], "linear"), 1e-6)
    tu.assert_close(points[2], sampled(record["a"][2], record["g"][2], "linear", "zeros", 0), 1e-5)
    for text, y in zip(texts, (near, mixed, points)):
        one, many = (
            tu.one(["tgrad", "-j", j, "--wrt", "a,g", f"tmath 'sum({text} ** 2) + 0 * sum(g)'"],
                   record) for j in "15")
        for name in "ag":
            tu.assert_same(one[name], many[name], text)
        # For a linear map, a . gradient is twice the sum of squares.
        product = np.sum(one["a"] * record["a"], dtype="f8")
        tu.assert_close(product, 2 * np.sum(y ** 2, dtype="f8"), 1e-5)


def rate_follows():
    sound = {"x": np.ones((1000, 2)), "rate": 8000}
    got = tu.one(["tmath", 'resize(x, [500], mode="linear")'], sound)
    assert got["rate"] == 4000


def refusals():
    record = {"x": np.ones((2, 3, 4))}
    for status, message, text in (
        (2, "either size or scale_factor", "resize(x)"),
        (2, "either size or scale_factor", "resize(x, [2], [2])"),
        (2, "mode is one of", 'resize(x, [2], mode="sinc")'),
        (2, "linear or cubic", "resize(x, [2], antialias=True)"),
        (1, "which axes", "resize(x, 2)"),
        (1, "4 axes", "resize(x, [2, 2, 2, 2])"),
        (1, "2 numbers for 1 axes", "resize(x, [2, 2], axis=0)"),
        (1, "above 0", "resize(x, [2.5])"),
        (1, "above 0", "resize(x, None, [nan])"),
        (1, "cannot be", "resize(x, None, [1e30])"),
        (1, "is empty", "resize(x[:, :0], [2])"),
        (1, "text", 'resize(["a"], 2, mode="linear")'),
        (1, "text", 'resize(["a"], 2, mode="area")'),
        (2, "padding_mode is one of", 'grid_sample(x, [0, 0], padding_mode="wrap")'),
        (1, "does not suit", "grid_sample(x, [0, 0, 0, 0])"),
        (1, "3 grids for a batch of 2", "grid_sample(x, zeros([3, 1]))"),
        (1, "nothing to sample", "grid_sample(x[:0], [0, 0])"),
        (1, "real numbers", "grid_sample(x * 1j, [0, 0])"),
    ):
        tu.fails(status, message, ["tmath", text], record)
