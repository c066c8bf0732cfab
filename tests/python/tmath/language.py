"""tmath's syntax, statements and rules for types."""

import numpy as np

import tu
from tmath.reference import ON_LAPACK, agree, compute, functions

rng = np.random.default_rng(3)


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
    tu.fails(2, "numbers alone", "tmath 'x.reshape(2, order=1)'", np.ones(2))


def operators_by_name():
    names = """add subtract multiply divide floor_divide mod power less less_equal greater
    greater_equal equal not_equal bitwise_and bitwise_or bitwise_xor logical_and logical_or"""
    texts = [f"{name}(i, j)" for name in names.split()]
    texts += [f"{name}(i)" for name in ("negative", "invert", "logical_not", "size", "ndim")]
    agree(texts, {"i": np.arange(-3, 4)[:, None], "j": np.array([1, 2, 3])})
    for operator in "+ - * / // % ** & | ^".split():
        assert tu.one(["tmath", f"x {operator}= 4"], 14) == eval(f"14 {operator} 4"), operator


def types():
    fields = {name: np.ones(2, name) for name in "u1 i2 i4 i8 f2 f4 f8 c8 c16".split()}
    fields["b"] = np.ones(2, bool)
    table = {
        "i8": "u1 + u1; u1 * 2; b + b; -u1; abs(i2); sum(u1); sum(b); cumsum(b); u1 @ u1; 1 + 1"
        "; where(b, u1, -1); where(b, 1, 0); argmax(f4); arange(3); shape(f4); maximum(u1, i2)"
        "; bincount(i8, 2); bincount(i8, 2, weights=u1)",
        "f4": "u1 * .5; i2 / 2; b / 2; sqrt(u1); f4 + i8; f4 * 1e300; f4 + f2; mean(u1); abs(c8)"
        "; f4 / sqrt(shape(f8)[0]); f4 * [.1, .2]; f4 * take([.1, .2], i8); where(b, .1, .2); 1 / 3"
        "; zeros(2); ones(2); full(2, 3); eye(2); hanning(4); arange(1.5); uniform(2); normal(2)"
        "; one_hot(i8, 2); multi_hot(i8, 2); softmax(u1); var(c8); u1 @ [.5, 1]"
        "; stack([f4, [1, 2]]); concatenate([f4, i8]); linspace(0, 1)",
        "f8": "i4 * .5; i8 / 2; (u1 + 1) / 2; f4 + f8; mean(i4); f8 + 1; real(c16)"
        "; cast(.1, 'f64'); bincount(i8, 2, weights=f8); ones(2, 'f64'); full(2, 3, 'f64')"
        "; ones_like(u1, 'f64'); zeros_like(u1, 'f64'); arange(2, dtype='f64')"
        "; eye(2, dtype='f64'); hanning(3, 'f64')",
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
    bf16 = "cast(f4 * 1.5, 'bf16')"
    mixed, same = compute([f"f2 + {bf16}", f"{bf16} * 3"], fields)
    tu.assert_same(mixed, np.float32([2.5, 2.5]))
    tu.assert_same(tu.bf16_to_f32(same), np.float32([4.5, 4.5]))
    exact = {"h": np.float16(0.1), "f": np.float32(2**24), "i": np.int32(2**24 + 1)}
    assert all(compute(["h == .1", "f != i", "cast(h * 1e6 / 1e6, 'f16') == h"], exact))
    got = tu.one(["tmath", "s = .1; x * s"], np.ones(1))
    tu.assert_same(got["x"], [0.1])
    tu.assert_same(got["s"], np.float32(0.1))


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


SEVERAL = "histogram meshgrid lstsq slogdet qr eigh svd".split()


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
        chosen = "[-1]" * (name in SEVERAL)
        for count in range(most - parameters.count("="), min(most, 5) + 1):
            if tu.has_lapack() or name not in ON_LAPACK:
                texts.append(f"{name}({', '.join('abcda'[:count])}){chosen}")
    for text in texts:
        done = tu.call(["tmath", "--skip-bad", "--", text, "odd.npys"])
        assert done.returncode in (0, 2, 3), (text, done.returncode, done.stderr[-999:])
        assert b"internal" not in done.stderr and b": \n" not in done.stderr, text
