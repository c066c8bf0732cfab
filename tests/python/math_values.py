"""tmath against NumPy and SciPy: the same text is given to both."""

import numpy as np
import scipy.special

import tu
from math_table import functions

rng = np.random.default_rng(3)

NUMPY = {
    **vars(np),
    **{
        name: getattr(scipy.special, name)
        for name in "softmax log_softmax logsumexp erf erfc ndtr digamma".split()
    },
    "abs": np.abs, "min": np.min, "max": np.max, "round": np.round,
    "np": np,
    "norm": np.linalg.norm,
    "sliding_window_view": np.lib.stride_tricks.sliding_window_view,
    "lgamma": scipy.special.gammaln,
    "sigmoid": scipy.special.expit,
    "softplus": lambda x: np.logaddexp(x, 0),
    "gelu": lambda x: np.where(x == -np.inf, 0, x * scipy.special.ndtr(x)),
    "relu": lambda x: np.maximum(x, 0),
    "leaky_relu": lambda x, negative_slope=0.01: np.where(x > 0, x, x * negative_slope),
    "argsort": lambda x, axis=-1: np.argsort(x, axis, kind="stable"),
}


def compute(texts, fields, options=(), env=None):
    program = "\n".join(f"r{i} = {text}" for i, text in enumerate(texts))
    record = tu.one(["tmath", *options, "--", program], fields, env=env)
    return [record[f"r{i}"] for i in range(len(texts))]


def agree(texts, fields, tolerance=1e-12, env=None):
    """Texts are a list, or one string with semicolons. NumPy works in double precision."""
    texts = [t.strip() for t in texts.split(";")] if isinstance(texts, str) else texts
    wide = {
        name: a.astype(np.result_type(a, float)) if a.dtype.kind in "fc" else a
        for name, a in fields.items()
    }
    for text, got in zip(texts, compute(texts, fields, env=env)):
        with np.errstate(all="ignore"):
            want = np.asarray(eval(text, NUMPY, wide))
        assert got.dtype.kind == want.dtype.kind.replace("U", "S"), (text, got.dtype, want.dtype)
        if want.dtype.kind in "fc":
            tu.assert_close(got, want, tolerance, text)
        else:
            tu.assert_same(got, tu.as_array(want).astype(got.dtype), text)


def precedence():
    agree(
        """-a ** 2; 2 ** -a; 2 ** 3 ** 2; a - b - 1; a / b / 2; a - b * 2 + 1; - - a; +a; -i // 2
        ; i % 3 * 2; i | 1 ^ 2 & 3; ~i + 1; i + 1 & 6; (a > 0) | (b > 0) & (i > 0); 1 + a @ b * 2
        ; i & 3 == 1; -a[0]; a + 1e-3 + .5 + 5. + 0x10; a[(0,)]; a * (1, 2, 3, 4); a * 2j; a.sum(0)
        ; a[None].T; a.shape; a.size; a * pi * True""",
        {"a": rng.normal(size=4), "b": rng.normal(size=4), "i": np.array([-7, 0, 2, 5])},
    )
    i = np.arange(6)
    texts = ["1 < i <= 3", "not i > 1 or i == 4 and i", "np.abs(-i)"]
    for got, want in zip(compute(texts, {"i": i}), [(1 < i) & (i <= 3), (i < 2) | (i == 4), i]):
        tu.assert_same(got, want)


def numpy_spellings():
    agree(
        """a.reshape(4, -1); a.reshape(-1); a.reshape((6, 2)); a.transpose(1, 0); a.transpose()
        ; reshape(a, newshape=[12]); clip(a, a_min=0, a_max=1); sum(a=a, axis=0); flip(m=a)
        ; a.ravel(); a.flatten(); a.ndim; a.astype('int64'); sort(a, kind='stable'); a[:, newaxis]
        ; np.pi * a[np.newaxis]; a * 10 ** -3; 2 ** 3""",
        {"a": rng.normal(size=(3, 4))},
    )
    halved, small = compute(["2 ** -(n // 2)", "2 ** -1"], {"n": np.arange(4)})
    tu.assert_same(halved, [1, 1, 0.5, 0.5])
    tu.assert_same(small, np.float32(0.5))
    field, constant = compute(["pi * 2", "np.pi"], {"pi": np.float64([0.25])})
    tu.assert_same(field, [0.5])
    tu.assert_same(constant, np.float32(np.pi))
    assert tu.one("tmath -n 'inf = 3; x = inf + 1'")["x"] == 4
    assert tu.call("tmath 'x.reshape(2, order=1)'", np.ones(2)).returncode == 2


UNARY = """abs sign sqrt square exp expm1 log log1p log2 log10 sin cos tan tanh floor ceil round
isnan isinf isfinite real imag conj angle relu leaky_relu gelu sigmoid softplus erf erfc ndtr
digamma""".split()
BINARY = """a + b; a - b; a * b; a / b; a // b; a % b; a ** b; a < b; a <= b; a > b; a >= b; a == b
; a != b; minimum(a, b); maximum(a, b); arctan2(a, b); clip(a, b, 1); clip(a, None, b)
; clip(a, b, None); where(a, b, 2); round(a, 1); a ** 2; a ** 3; a ** -1; a ** -2; a ** 4; a ** 1"""


def elementwise():
    odd = np.array([0, -0.0, 1, -1, 0.5, -2.5, 3, np.inf, -np.inf, np.nan])
    for level in tu.cpu_levels():
        for dtype, tolerance in ((np.float32, 1e-6), (np.float64, 1e-13)):
            env = {"TU_CPU": level}
            a = np.concatenate([rng.normal(size=67) * 2, odd]).astype(dtype)
            agree([f"{name}(a)" for name in UNARY] + ["lgamma(a[:67])"], {"a": a}, tolerance, env)
            agree(BINARY, {"a": odd.astype(dtype)[:, None], "b": odd.astype(dtype)}, tolerance, env)


def complex_numbers():
    names = "abs sqrt square exp expm1 log log1p log2 sin cos tan tanh round real imag conj angle"
    for dtype, tolerance in ((np.complex64, 1e-6), (np.complex128, 1e-14)):
        a, b = rng.normal(size=(2, 5, 37, 2)).view(complex)[..., 0].astype(dtype)
        fields = {"a": a, "b": b, "r": a.real[0].copy()}
        agree([f"{name}(a)" for name in names.split()], fields, tolerance)
        agree(
            """a + r; a - b; a * b; a / b; a ** b; a ** 2; -a; a == b; a != a; isfinite(a)
            ; sum(a, 0)
            ; where(r > 0, a, r); mean(a); prod(a, 0); var(a, 1); norm(a); cumsum(a, 1); a @ b.T""",
            fields, tolerance,
        )


def integers():
    i = rng.integers(-99, 99, (7, 1))
    j = np.array([-7, -2, -1, 1, 3, 100])
    agree(
        """i + j; i - j; i * j; i // j; i % j; i / j; i ** 3; -i; abs(i); sign(i); square(i)
        ; relu(i)
        ; i & j; i | j; i ^ j; ~i; minimum(i, j); clip(i, -5, 5); round(i, -1); i < j; i == 2.5
        ; big + 1; big - 1 > big - 2; sum(big + i - big); matmul([big, 1], [1, 1])""",
        {"i": i, "j": j, "big": np.array(2**62 + 1)},
    )
    u = np.array([0, 200, 255], np.uint8)
    agree("~u; u & 15; maximum(u, 100); ~(u > 0); (u > 0) ^ (u > 200); max(u); sort(u)", {"u": u})


def types():
    fields = {name: np.ones(2, name) for name in "u1 i2 i4 i8 f2 f4 f8 c8 c16".split()}
    fields["b"] = np.ones(2, bool)
    table = {
        "i8": "u1 + u1; u1 * 2; b + b; -u1; abs(i2); sum(u1); sum(b); cumsum(b); u1 @ u1; 1 + 1"
        "; where(b, u1, -1); where(b, 1, 0); argmax(f4); arange(3); shape(f4); maximum(u1, i2)",
        "f4": "u1 * .5; i2 / 2; b / 2; sqrt(u1); f4 + i8; f4 * 1e300; f4 + f2; mean(u1); abs(c8)"
        "; f4 / sqrt(shape(f8)[0]); f4 * [.1, .2]; f4 * take([.1, .2], i8); where(b, .1, .2); 1 / 3"
        "; zeros(2); ones(2); full(2, 3); eye(2); hanning(4); arange(1.5); uniform(2); normal(2)"
        "; one_hot(i8, 2); multi_hot(i8, 2); bincount(i8, 2); softmax(u1); var(c8); u1 @ [.5, 1]"
        "; stack([f4, [1, 2]]); concatenate([f4, i8]); linspace(0, 1)",
        "f8": "i4 * .5; i8 / 2; (u1 + 1) / 2; f4 + f8; mean(i4); f8 + 1; real(c16)"
        "; cast(.1, 'f64')",
        "f2": "f2 * .5; f2 + i8; exp(f2); sum(f2); mean(f2); f2 @ f2; softmax(f2); std(f2)",
        "c8": "f4 * 1j; c8 + f4; c8 * .5; complex(f4, 1); u1 + 1j; c8 + i8",
        "c16": "c8 + f8; f8 * 1j; complex(f4, f8)",
        "u1": "u1[::-1]; max(u1); where(b, u1, 0); clip(u1, 0, 9); pad(u1, 1); ~u1; zeros(2, 'u8')",
        "?": "b & b; ~b; u1 > 0; any(f4); isnan(i4); cast(f4, 'bool'); max(b); where(b, b, False)",
    }
    for dtype, texts in table.items():
        texts = texts.split(";")
        for text, got in zip(texts, compute(texts, fields)):
            assert got.dtype == dtype, (text, got.dtype)
    exact = {"h": np.float16(0.1), "f": np.float32(2**24), "i": np.int32(2**24 + 1)}
    assert all(compute(["h == .1", "f != i", "cast(h * 1e6 / 1e6, 'f16') == h"], exact))
    got = tu.one(["tmath", "s = .1; x * s"], np.ones(1))
    tu.assert_same(got["x"], [0.1])
    tu.assert_same(got["s"], np.float32(0.1))


def broadcasting():
    """Shapes whose rows end inside blocks, and operands that repeat in every way."""
    for shape in ((3, 700, 5), (2, 3, 20011), (70, 33, 31), (0, 2, 3), (2, 0, 3)):
        texts, fields = [], {"a": rng.normal(size=shape)}
        for kept in range(8):
            part = [n if kept >> axis & 1 else 1 for axis, n in enumerate(shape)]
            fields[f"b{kept}"] = rng.integers(1, 9, part).astype("u1" if kept % 2 else "f4")
            texts.append(f"relu(a * b{kept} + b{kept} ** 2)[..., ::7]")
        agree(texts, fields)
    agree([" + ".join(f"a * {k}" for k in range(200))], {"a": rng.normal(size=2000)})


def reductions():
    for shape in ((3, 4, 5), (41, 67, 90), (2, 70001, 2), (700, 11, 3), (1, 1, 1)):
        fields = {"a": rng.normal(size=shape).astype("f4"), "i": rng.integers(-2, 3, shape, "i1")}
        for axis in (None, 0, 1, -1, (0, 2), (1, 2), (0, 1)):
            texts = [f"{f}(a, {axis})" for f in "sum mean min max var logsumexp".split()]
            texts += [f"{f}(i, {axis}, keepdims=True)" for f in "sum mean max any all".split()]
            texts += [f"prod(1 + a / 1024, {axis})", f"sum(a > 0, {axis})"]
            if not isinstance(axis, tuple):
                names = "argmin argmax cumsum sort argsort".split()
                texts += [f"{f}({x}, {axis})" for f in names for x in "ai"]
                texts += [f"{f}(a, axis={axis})" for f in ("softmax", "log_softmax", "norm")]
            agree(texts, fields, 2e-5)
    a = rng.normal(size=(4, 5))
    agree([f"norm(a, {o}, 1)" for o in "0 1 2 3 -1 inf -inf".split()], {"a": a})
    agree([f"norm(a, {o})" for o in "1 -1 inf -inf 'fro'".split()], {"a": a})
    agree("std(a, 0, ddof=1); argmax(a, keepdims=True); sum(a, ()); std(a * 0)", {"a": a})
    a[1, 2], a[3, 0], a[0] = np.nan, np.inf, -np.inf
    agree("max(a, 1); min(a, 0); argmax(a, 1); argmin(a); sort(a); logsumexp(a, 1)", {"a": a})
    agree("sum(e, 0); sum(e, 1); prod(e); all(e); any(e, 0); max(e, 1); sort(e); cumsum(e, 0)",
          {"e": np.zeros((0, 3))})
    tenths = {"a": np.full((1 << 20, 2), 0.1, "f4")}
    agree("sum(a); sum(a, 0); mean(a, 0); cumsum(a)[-1]", tenths, 1e-7)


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


def text():
    names = np.array([b"pear", b"apple", b"", b"apple tree of old", b"apple tree of new"])
    agree("take(s, [1, 0]); s[::-1]; sort(s); argsort(s); concatenate([s[:1], s])", {"s": names})
    got = compute(["s == 'apple'", "s != s[0]", "s < 'b'", "['a', \"b'c\"]"], {"s": names})
    for g, want in zip(got, [names == b"apple", names != b"pear", names < b"b", [b"a", b"b'c"]]):
        tu.assert_same(g, want)


def matrices():
    pairs = [
        ((5,), (5,)), ((5,), (5, 3)), ((4, 5), (5,)), ((5,), (2, 5, 3)), ((2, 3, 4, 5), (5, 6)),
        ((2, 1, 4, 5), (3, 5, 6)), ((30, 50), (7, 50, 20)), ((301, 130), (130, 270)),
        ((0, 3), (3, 2)), ((2, 70, 400), (2, 400, 333)), ((999, 2, 2), (999, 2, 2)),
        ((3, 0), (0, 2)),
    ]
    for dtype, tolerance in (("i2", 0), ("f4", 1e-5), ("f8", 1e-13), ("c8", 1e-5)):
        fields = {}
        for k, pair in enumerate(pairs):
            for name, shape in zip("ab", pair):
                values = rng.normal(size=shape) * (3 + 2j) + rng.normal(size=shape) * 1j
                fields[f"{name}{k}"] = (values if dtype == "c8" else values.real).astype(dtype)
        agree([f"a{k} @ b{k}" for k in range(len(pairs))], fields, tolerance)


def products_in_blocks():
    """Each way of reading the factors, with short last blocks. Gradients transpose them."""
    for rows, depth, columns in ((1, 700, 1), (5, 30, 1101), (12, 300, 260), (150, 530, 7),
                                 (301, 19, 1030), (2, 9000, 3), (5000, 3, 3)):
        a, b, dy = (rng.integers(-9, 9, shape).astype("f8") for shape in
                    ((rows, depth), (depth, columns), (rows, columns)))
        records = [{"a": a.astype(t), "b": b.astype(t), "dy": dy} for t in ("f4", "f8")]
        backward = ["tgrad", "--wrt", "a,b", "--dy", "@dy", "tmath 'x = a @ b'"]
        for env in ({"TU_CPU": level} for level in tu.cpu_levels()):
            products = tu.run(["tmath", "x = a @ b"], *records, env=env)
            for product, gradients in zip(products, tu.run(backward, *records, env=env)):
                tu.assert_close(product["x"], a @ b, 0)
                tu.assert_close(gradients["a"], dy @ b.T, 0)
                tu.assert_close(gradients["b"], a.T @ dy, 0)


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
        for x, got in zip(arrays, tu.run("tmath sort(x)", *arrays, env={"TU_CPU": level})):
            assert got.tobytes() == np.sort(x, kind="stable").tobytes(), (level, x.dtype, x.shape)


def short_rows_move_whole():
    for dtype, channels in ("u1", 2), ("u1", 3), ("i2", 3), ("f4", 3), ("f8", 7):
        agree("flip(a, 1); flip(a, 2); a[::2, ::-3]; a[..., ::2]; swapaxes(a, 0, 1); a[..., 1:]"
              "; concatenate([a, a], 2); tile(a[:, :1], [1, 5, 1]); repeat(a, 2, 2)",
              {"a": rng.integers(0, 99, (190, 181, channels)).astype(dtype)}, 0)


def counting_long_rows():
    for shape, dtype in ((200001,), "u1"), ((2, 3, 1500), "i8"), ((0, 2000), "i2"):
        x = rng.integers(0, 10, shape).astype(dtype)
        want = (x[..., None] == np.arange(12)).sum(-2).astype("f4")
        tu.assert_same(tu.one(["tmath", "bincount(x, 12)"], x), want)
        tu.assert_same(tu.one(["tmath", "bincount(x, 9, ignore=9)"], x), want[..., :9])
    x = np.arange(3000)
    assert b"index 2999 at [2999] is out" in tu.call(["tmath", "bincount(x, 2999)"], x).stderr
    assert b"index -1 at [0] is out" in tu.call(["tmath", "bincount(x - 1, 3000)"], x).stderr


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
        "bincount([[0, 0], [1, 2]], 3)": [[2, 0, 0], [0, 1, 1]],
        "bincount([[0, 0], [1, 2]], 3, weights=a[2:], ignore=2)": [[9, 0, 0], [0, 6, 0]],
    }
    for (text, want), got in zip(cases.items(), compute(list(cases), {"a": a})):
        tu.assert_same(got, np.float32(want), text)


def statements():
    for newline in "\n", "\r\n":
        assert tu.one(["tmath", "-n", f"1 + \\{newline} 2"]) == 3
    one, two = np.float32([1]), np.float32([2])

    def same(command, record, want):
        got = tu.one(command, record)
        assert list(got) == list(want), (command, got)
        for name in want:
            tu.assert_same(got[name], want[name], command)

    same(["tmath", "h = x; x += 1"], {"image": one}, {"image": two, "h": one})
    same(["tmath", "h = x # saved\n\n(h +\n 1) \\\n * 1;"], one, {"x": two, "h": one})
    same(["tmath", "a + b"], {"a": one, "b": one}, {"a": one, "b": one, "x": two})
    same(["tmath", "`b.c/d` = x * 2; x = `b.c/d`"], {"a": one}, {"a": two, "b.c/d": two})
    same(["tmath", "-f", "a,b", "x + a"], {"a": one, "b": one}, {"a": two, "b": two})
    same(["tmath", "-p", "a=5", "-p", "k=1", "a + k"], {"a": one}, {"a": two})
    same(["tmath", "k = 1; k = a; k + 1"], {"a": one}, {"a": two, "k": one})
    tu.assert_same(tu.one(["tmath", "assert(x > 0)"], one), one)
    tu.assert_same(tu.one(["tmath", "-n", "[1, 2]"]), [1, 2])
    tu.run(["tmath", "t = x + 1; t * 1", "-o", "x.npy"], one)
    tu.run(["tmath", "t = x + 1", "-o", "t.npy"], one)
    assert np.load("x.npy") == np.load("t.npy") == 2


def draws():
    program = "u = uniform(100001); v = uniform(100001); g = normal([100001])"
    first, second = tu.run(["tmath", "--seed", "1", "-j", "1", program], np.ones(1), np.ones(1))
    again = tu.one(["tmath", "--seed", "1", "-j", "3", program], np.ones(1))
    tu.assert_same(again["g"], first["g"])
    other = tu.one(["tmath", "--seed", "2", program], np.ones(1))
    u, g = first["u"], first["g"]
    assert 0 <= u.min() and u.max() < 1 and abs(u.mean() - 0.5) < 0.005
    assert abs(g.mean()) < 0.02 and abs(g.std() - 1) < 0.02 and abs((g**4).mean() - 3) < 0.2
    for unrelated in (first["v"], second["u"], other["u"], np.roll(u, 1), np.roll(u, 16384)):
        assert abs(np.corrcoef(u, unrelated)[0, 1]) < 0.02


def large():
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
    assert b"[2100, 7]" in tu.call(["tmath", "assert(isfinite(x))"], x).stderr
    assert b"[2100, 7]" in tu.call(["tmath", "cast(x, 'i32')"], x).stderr


def large_types():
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


def large_rows():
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


def odd_arguments():
    """Every function either answers or refuses, whatever it is given."""
    odd = [
        np.array(0), np.array(-1), np.array(2), np.array(2**62), np.array(-(2**63)), np.array(True),
        np.array(np.nan), np.array(b"f32"), np.array([b"a", b"bc"]), np.array([1, 0], "u8"),
        np.zeros(0, int), np.zeros((2, 0), "f2"), np.ones((2, 2), "c8"), np.ones((1, 1), bool),
        np.array([[0, 1], [1, 0]], "i1"), np.ones((2, 1, 2), "f4"),
    ]
    picks = [(i, j, *rng.integers(len(odd), size=2)) for i, j in np.ndindex(len(odd), len(odd))]
    tu.save("odd.npys", *({name: odd[k] for name, k in zip("abcd", pick)} for pick in picks))
    texts = ["a[b]", "a[b:c:d]", "a[b, ..., c]", "a[None, b, None]", "[a, b]"]
    for signature, _, _ in functions():
        name, parameters = signature.split("(")
        most = parameters.count(",") + 1
        for count in range(most - parameters.count("="), most + 1):
            texts.append(f"{name}({', '.join('abcd'[:count])})")
    for text in texts:
        done = tu.call(["tmath", "--skip-bad", "--", text, "odd.npys"])
        assert done.returncode in (0, 2, 3), (text, done.returncode, done.stderr[-999:])
        assert b"internal" not in done.stderr and b": \n" not in done.stderr, text
