"""tmath's arithmetic, reductions, products and draws, against NumPy and SciPy."""

import numpy as np

import tu
from tmath.reference import agree

rng = np.random.default_rng(3)

UNARY = """abs sign sqrt square exp expm1 log log1p log2 log10 sin cos tan tanh floor ceil round
isnan isinf isfinite real imag conj angle relu leaky_relu gelu sigmoid softplus erf erfc ndtr
digamma silu""".split()
BINARY = """a + b; a - b; a * b; a / b; a // b; a % b; a ** b; a < b; a <= b; a > b; a >= b; a == b
; a != b; minimum(a, b); maximum(a, b); arctan2(a, b); clip(a, b, 1); clip(a, None, b)
; clip(a, b, None); where(a, b, 2); round(a, 1); a ** 2; a ** 3; a ** -1; a ** -2; a ** 4; a ** 1"""


def elementwise():
    odd = np.array([0, -0.0, 1, -1, 0.5, -2.5, 3, np.inf, -np.inf, np.nan])
    for level in tu.cpu_levels():
        for dtype, tolerance in ((np.float32, 1e-6), (np.float64, 1e-13)):
            env = {"TU_CPU": level}
            a = np.concatenate([rng.normal(size=67) * 2, odd]).astype(dtype)
            texts = [f"{name}(a)" for name in UNARY] + ["lgamma(a[:67])", "leaky_relu(a, .25)"]
            agree(texts, {"a": a}, tolerance, env, pointwise=True)
            pairs = {"a": odd.astype(dtype)[:, None], "b": odd.astype(dtype)}
            agree(BINARY, pairs, tolerance, env, pointwise=True)


def complex_numbers():
    names = "abs sqrt square exp expm1 log log1p log2 sin cos tan tanh round real imag conj angle"
    for dtype, tolerance in ((np.complex64, 1e-6), (np.complex128, 1e-14)):
        a, b = rng.normal(size=(2, 5, 37, 2)).view(complex)[..., 0].astype(dtype)
        fields = {"a": a, "b": b, "r": a.real[0].copy()}
        agree([f"{name}(a)" for name in names.split()], fields, tolerance)
        agree(
            """a + r; a - b; a * b; a / b; a ** b; a ** 2; -a; a == b; a != a; isfinite(a)
            ; sum(a, 0); complex(r, imag(b)); log10(a); a.real; a.imag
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
            products = tu.each(["tmath", "x = a @ b"], *records, env=env)
            for product, gradients in zip(products, tu.each(backward, *records, env=env)):
                tu.assert_close(product["x"], a @ b, 0)
                tu.assert_close(gradients["a"], dy @ b.T, 0)
                tu.assert_close(gradients["b"], a.T @ dy, 0)


def complex_products():
    """Stacks of them too, on several threads. Gradients transpose and conjugate the factors."""
    for stack, rows, depth, columns in ((1, 1, 300, 1), (1, 5, 30, 601), (1, 150, 270, 7),
                                        (1, 1, 140, 40), (40, 33, 19, 35)):
        a, b, dy = (rng.integers(-9, 9, (stack, *shape, 2)) @ [1, 1j] for shape in
                    ((rows, depth), (depth, columns), (rows, columns)))
        records = [{"a": a.astype(t), "b": b.astype(t), "dy": dy} for t in ("c8", "c16")]
        backward = ["tgrad", "--wrt", "a,b", "--dy", "@dy", "tmath 'x = a @ b'"]
        for env in ({"TU_CPU": level, "TU_THREADS": "3"} for level in tu.cpu_levels()):
            products = tu.each(["tmath", "x = a @ b"], *records, env=env)
            for product, gradients in zip(products, tu.each(backward, *records, env=env)):
                tu.assert_close(product["x"], a @ b, 0)
                tu.assert_close(gradients["a"], dy @ b.conj().swapaxes(1, 2), 0)
                tu.assert_close(gradients["b"], a.conj().swapaxes(1, 2) @ dy, 0)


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
