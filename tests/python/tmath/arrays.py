"""tmath's functions that pick, move and count elements, against NumPy."""

import numpy as np

import tu
from tmath.reference import agree, compute

rng = np.random.default_rng(3)


def random_subscript(length, arrays):
    kind = rng.integers(6 if arrays else 3)
    if kind == 0:
        return str(rng.integers(-length, length))
    if kind < 3:
        start, stop = (str(rng.integers(-7, 7)) if rng.random() < 0.6 else "" for _ in range(2))
        return f"{start}:{stop}:{rng.choice(['', '1', '2', '-1', '-3'])}"
    if kind == 3:
        return str([i in (0, length - 1) for i in range(length)])
    return str(rng.integers(-length, length, (2,) if kind == 4 else (3, 1)).tolist())


def subscripts():
    a = rng.normal(size=(3, 4, 5, 2))
    texts = []
    for case in range(400):
        parts = [random_subscript(n, case % 2) for n in a.shape]
        begin, end = sorted(rng.integers(5, size=2))
        parts = parts[:begin] + ["..."] + parts[end:] if case % 3 else parts[:max(end, 1)]
        if rng.random() < 0.4:
            parts.insert(rng.integers(len(parts) + 1), "None")
        texts.append(f"a[{', '.join(parts)}]")
    agree(texts, {"a": a})
    agree(
        """a[a > 0]; a[a > 9]; a[:, a[0, :, :, 0] > 0, 1]; a[True]; a[False]; a[[]]; a[1][::-1][2:]
        ; a[::9223372036854775807]; a[0, 0, 0, 0][None]; a[a[..., 0, 0] > 0, ..., [1]]""",
        {"a": a},
    )


def shapes():
    fields = {"a": rng.normal(size=(3, 4, 5)), "e": np.zeros((0, 2))}
    fields["i"] = np.array([[0, -1], [2, 2]])
    agree(
        """reshape(a, [-1, 6]); reshape(a, -1); reshape(e, (-1, 4)); transpose(a); len(a)
        ; transpose(a, [1, -1, 0]); swapaxes(a, 0, 1); squeeze(a[:1, :, :1]); squeeze(a[:1], 0)
        ; expand_dims(a, -1); expand_dims(a, (0, 2)); flip(a); flip(a, (0, 2)); tile(a, 2)
        ; tile(e, 3)
        ; tile(a, (2, 1, 0, 2)); repeat(a, 2, 1); repeat(a, 3); roll(a, 7); roll(a, (1, -6), (0, 2))
        ; broadcast_to(i, (3, 2, 2)); concatenate([a, a[:, 1:]], 1); concatenate([e, i * 1.])
        ; concatenate(a, -1); concatenate([a, i], None); stack([a, -a], -2); stack([sum(a), 1])
        ; pad(a, 1); pad(a, (1, 2), constant_values=(7, 8)); pad(e, 1); pad(i, [[0, 1], [2, 0]])
        ; pad(a, (9, 2), 'reflect'); pad(a, 7, 'symmetric'); pad(a, (0, 8), 'wrap')
        ; pad(a, 2, 'edge')
        ; sliding_window_view(a, (2, 3), (0, 2)); sliding_window_view(a[0, 0], 2)[::2]
        ; take(a, i); take(a, i, 1); take(a, 2, axis=-1); take_along_axis(a, argsort(-a, 1)[:1], 1)
        ; argwhere(a > 1); argwhere(e); zeros_like(a); ones_like(i); arange(5); arange(7, -2, -3)
        ; arange(3, 1)""",
        fields,
    )
    agree(
        """zeros((2, 3)); ones(0); full((2, 2), 1.5); arange(0, 1, .3); eye(3); eye(2, 4, 1)
        ; hanning(7); hanning(1); linspace(1, 2, 4); linspace(1, 2, 1)""",
        fields, 1e-7,
    )
    assert tu.one(["tmath", "-n", "linspace(-3, 3, 5, 'i8')"]).tolist() == [-3, -2, 0, 1, 3]
    for shape in ((2, 67, 44), (300, 3, 37), (5, 8, 4)):
        texts = "a.T; swapaxes(a, 1, 2); transpose(a, [2, 0, 1]); sliding_window_view(a, 2, 0)"
        agree(texts, {"a": rng.normal(size=shape).astype("f4")}, 0)
    long = {"a": np.arange(1 << 20, dtype="f4")}
    agree("sliding_window_view(a, 262144)[::262144, :3]", long)


def short_rows_move_whole():
    for dtype, channels in ("u1", 2), ("u1", 3), ("i2", 3), ("f4", 3), ("f8", 7):
        agree("flip(a, 1); flip(a, 2); a[::2, ::-3]; a[..., ::2]; swapaxes(a, 0, 1); a[..., 1:]"
              "; concatenate([a, a], 2); tile(a[:, :1], [1, 5, 1]); repeat(a, 2, 2)",
              {"a": rng.integers(0, 99, (190, 181, channels)).astype(dtype)}, 0)


def text_tensors():
    names = np.array([b"pear", b"apple", b"", b"apple tree of old", b"apple tree of new"])
    agree("take(s, [1, 0]); s[::-1]; sort(s); argsort(s); concatenate([s[:1], s])", {"s": names})
    got = compute(["s == 'apple'", "s != s[0]", "s < 'b'", "['a', \"b'c\"]"], {"s": names})
    for g, want in zip(got, [names == b"apple", names != b"pear", names < b"b", [b"a", b"b'c"]]):
        tu.assert_same(g, want)


def sorting():
    """Bit for bit, so zeros and NaNs must keep their order."""
    arrays = []
    for shape in [(19, n) for n in (1, 2, 3, 7, 16, 33, 1000, 2048, 2049)] + [(140001,)]:
        floats = rng.normal(size=shape) * 10.0 ** rng.integers(-3, 4, shape)
        odd = rng.choice([0, -0.0, np.nan, -np.nan, np.inf, -np.inf, 1e-44, -1], shape)
        arrays += [floats.astype("f4"), floats.astype("f2")]
        arrays += [np.where(floats > 1, odd, floats).astype(t) for t in ("f4", "f8")]
        for t in "u1", "i4", "u4", "i8", "u8":
            arrays.append(rng.integers(np.iinfo(t).min, np.iinfo(t).max, shape, t))
        arrays.append(floats > 0)
    for level in tu.cpu_levels():
        for x, got in zip(arrays, tu.each("tmath sort(x)", *arrays, env={"TU_CPU": level})):
            assert got.tobytes() == np.sort(x, kind="stable").tobytes(), (level, x.dtype, x.shape)


def scattering():
    a = np.arange(8, dtype="f4").reshape(4, 2)
    cases = {
        "gather_nd(a, [[3, 1], [0, 0]])": [7, 0],
        "gather_nd(a, [[[2]]])": [[[4, 5]]],
        "scatter_nd([[1], [1], [0], [1]], a, [3, 2])": [[4, 5], [8, 11], [0, 0]],
        "segment_sum(a, [2, -1, 0, 2], 3)": [[4, 5], [0, 0], [6, 8]],
        "segment_sum(a, [[0, 1], [0, 1], [1, 1], [0, 0]], 2)": [15, 13],
        "stitch([[3, 0], 0], [a[:2], a[3]])": [[6, 7], [0, 0], [0, 0], [0, 1]],
        "one_hot([2, 255, 0], 3, ignore=255)": [[0, 0, 1], [0, 0, 0], [1, 0, 0]],
        "multi_hot([[0, 0], [1, -1]], 2, ignore=-1)": [[1, 0], [0, 1]],
        "bincount([[0, 0], [1, 2]], 3, weights=a[2:], ignore=2)": [[9, 0, 0], [0, 6, 0]],
    }
    for (text, want), got in zip(cases.items(), compute(list(cases), {"a": a})):
        tu.assert_same(got, np.float32(want), text)


def counting_long_rows():
    for shape, dtype in ((200001,), "u1"), ((2, 3, 1500), "i8"), ((0, 2000), "i2"), ((2, 5), "i1"):
        x = rng.integers(0, 10, shape).astype(dtype)
        want = (x[..., None] == np.arange(12)).sum(-2)
        tu.assert_same(tu.one(["tmath", "bincount(x, 12)"], x), want)
        tu.assert_same(tu.one(["tmath", "bincount(x, 9, ignore=9)"], x), want[..., :9])
    big = 2**24 + 1
    for text in (
        f"bincount(zeros({big}, 'u8'), 1)",
        f"bincount([0, 0], 1, weights=[1, {big - 1}])",
        f"full(1, {big})",
    ):
        tu.assert_same(tu.one(["tmath", "-n", text]), [big], text)
    for order in 0, 1:
        assert tu.one(["tmath", "-n", f"norm(ones({big}, 'u8'), {order})"]) == big
    x = np.arange(3000)
    tu.fails(1, r"index 2999 at \[2999\] is out", ["tmath", "bincount(x, 2999)"], x)
    tu.fails(1, r"index -1 at \[0\] is out", ["tmath", "bincount(x - 1, 3000)"], x)
