"""What ONNX's own tests leave out of the elementwise operators."""

import numpy as np

import tu
from models import check_gradient, node, operate, outputs_of, refuses, save

RNG = np.random.default_rng(5)


def together(calls, record, opset=29):
    """Saves one model of several nodes, each a kind, its inputs and perhaps its attributes."""
    names = [f"y{i}" for i in range(len(calls))]
    nodes = [node(c[0], c[1], name, **dict(*c[2:])) for c, name in zip(calls, names)]
    return save("all.onnx", nodes, record, " ".join(names), opset=opset), " ".join(names)


def results(calls, record):
    path, names = together(calls, record)
    return outputs_of(path, record, names)


def toward_zero(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def integers():
    cases = [
        (("Add", "a b"), lambda a, b, n: a + b),
        (("Sub", "a b"), lambda a, b, n: a - b),
        (("Mul", "a b"), lambda a, b, n: a * b),
        (("Div", "a b"), lambda a, b, n: toward_zero(a, b)),
        (("Mod", "a b"), lambda a, b, n: a % b),
        (("Mod", "a b", {"fmod": 1}), lambda a, b, n: a - b * toward_zero(a, b)),
        (("Pow", "a n"), lambda a, b, n: a**n),
        (("Abs", "a"), lambda a, b, n: abs(a)),
        (("Neg", "a"), lambda a, b, n: -a),
        (("BitwiseNot", "a"), lambda a, b, n: ~a),
        (("BitwiseXor", "a b"), lambda a, b, n: a ^ b),
        (("BitShift", "a n", {"direction": "LEFT"}), lambda a, b, n: a << n),
        (("BitShift", "a n", {"direction": "RIGHT"}), lambda a, b, n: a >> n),
        (("Where", "odd a b"), lambda a, b, n: a if n % 2 else b),
    ]
    for dtype in "u1 i1 i2 u4 i4 u8 i8".split():
        limits = np.iinfo(dtype)
        a, b = RNG.integers(limits.min, limits.max, (2, 70), dtype)
        b = b >> RNG.integers(0, limits.bits, 70).astype(dtype) | np.ones(1, dtype)
        a[0], b[0] = limits.min, np.array(-1).astype(dtype)
        n = np.arange(70).astype(dtype)
        record = {"a": a, "b": b, "n": n, "odd": np.arange(70) % 2 == 1}
        for (call, exact), got in zip(cases, results([c for c, _ in cases], record)):
            want = [exact(*values) % 2**64 for values in zip(a.tolist(), b.tolist(), n.tolist())]
            tu.assert_same(got, np.array(want, "u8").astype(dtype), (call, dtype))
    tu.assert_same(operate("Pow", [[1, -1, -1, 2], [-2, -3, -2, -1]]), [1, -1, 1, 0])
    tu.assert_same(operate("Clip", [[2**62 + 1, -5], 0]), [2**62 + 1, 0])


def accuracy():
    functions = {"Asin": np.arcsin, "Acos": np.arccos, "Atan": np.arctan, "Sinh": np.sinh,
                 "Cosh": np.cosh, "Asinh": np.arcsinh, "Acosh": np.arccosh, "Atanh": np.arctanh,
                 "Expm1": np.expm1, "Log1p": np.log1p, "Tanh": np.tanh,
                 "Elu": lambda x: np.where(x > 0, x, np.expm1(x)),
                 "Mish": lambda x: x * np.tanh(np.logaddexp(0, x))}
    x = np.float32([0, 1e-20, 1e-6, 0.3, 0.999999, 1, 1.000001, 20, 89, 1e30])
    x = np.concatenate([x, -x])
    answers = results([(name, "x") for name in functions], {"x": x})
    for (name, exact), got in zip(functions.items(), answers):
        with np.errstate(all="ignore"):
            want = exact(x.astype("f8")).astype("f4")
        assert got.dtype == want.dtype, name
        np.testing.assert_allclose(got, want, 1e-6, 1e-35, err_msg=name)


def slopes(call, x):
    path, name = together([call], {"x": x})
    np.save("dy.npy", np.ones_like(x))
    command = ["tgrad", "--wrt", "x", "--dy", "dy.npy", f"tnet {path} --output {name}"]
    return tu.one(command, {"x": x})["x"]


def gradients():
    record = {"x": RNG.uniform(-0.9, 0.9, 9), "w": RNG.uniform(1.1, 2, (2, 1))}
    calls = [(kind, "x") for kind in "Expm1 Log1p Mish HardSwish Asin Acos Atanh Sinh".split()]
    calls += [("Acosh", "w"), ("Swish", "x", {"alpha": 1.5}), ("Celu", "x", {"alpha": 2.0}),
              ("Gelu", "x", {"approximate": "tanh"}), ("Mod", "x w", {"fmod": 1}), ("Mod", "x w"),
              ("PRelu", "x w"), ("Pow", "w x"), ("Mean", "x w x")]
    nodes = [node(c[0], c[1], f"y{i}", **dict(*c[2:])) for i, c in enumerate(calls)]
    nodes.append(node("Sum", " ".join(n.output[0] for n in nodes)))
    check_gradient(save("sum.onnx", nodes, record, opset=29), record, "x,w")
    far = np.float32([-200, 0, 200])
    tu.assert_same(slopes(("Elu", "x", {"alpha": 2.0}), far), np.float32([0, 2, 1]))
    tu.assert_same(slopes(("Celu", "x", {"alpha": 0.5}), far), np.float32([0, 1, 1]))
    tu.assert_same(slopes(("Gelu", "x", {"approximate": "tanh"}), far), np.float32([0, 0.5, 1]))
    tu.assert_same(slopes(("HardSwish", "x"), np.float32([-3, 0, 3])), np.float32([0, 0.5, 1]))


def layouts():
    x, row = RNG.standard_normal((2, 3, 4)), RNG.standard_normal((4, 1, 1))
    record = {"x": x, "row": row, "same": RNG.standard_normal((4, 2, 3))}
    record.update(s=["a", "bcd", ""], t="ef")
    nodes = [node("Transpose", "x", "u", perm=[2, 0, 1]), node("Max", "row u same", "most"),
             node("Less", "same u", "less"), node("Where", "less s t", "text"),
             node("Atan", "most")]
    path = save("m.onnx", nodes, "x row same s t", "y text")
    y, text = outputs_of(path, record, "y text")
    u = x.transpose(2, 0, 1)
    tu.assert_close(y, np.arctan(np.maximum(np.maximum(row, u), record["same"])), 1e-15)
    assert text.tolist() == np.where(record["same"] < u, [b"a", b"bcd", b""], b"ef").tolist()
    tu.assert_same(operate("Equal", [[b"a", b"ab"], b"a"], opset=19), [True, False])


def through(x, to, **attributes):
    nodes = [node("Cast", "x", "narrow", to=to, **attributes), node("CastLike", "narrow x")]
    return outputs_of(save("m.onnx", nodes, {"x": x}, opset=25), {"x": x})[0]


def casts():
    words = [b"1e-2", b"-INF", b"nan", b"7"]
    tu.assert_same(operate("Cast", [words], to=11), [0.01, -np.inf, np.nan, 7])
    tu.assert_same(through(np.array([[2**62 + 1, -3]]), 8), [[2**62 + 1, -3]])
    tu.assert_same(operate("Cast", [[-np.inf, -2.7, 2.7]], to=7), [-(2**63), -2, 2])
    tu.assert_same(through(np.array([7, 8, -9, 17]), 22), [7, -8, 7, 1])
    tu.assert_same(through(np.float32([0.25, 0.75, 2.5, 5, -9]), 23), np.float32([0, 1, 2, 4, -6]))
    x = np.float32([17, 19, 2**-10, 3 * 2**-10, 464, 465, -np.inf])
    near = [16, 20, 0, 2**-8, 448]
    tu.assert_same(through(x, 17), np.float32(near + [448, -448]))
    tu.assert_same(through(x, 17, saturate=0), np.float32(near + [np.nan, np.nan]))
    x = np.float32([61439, -61440])
    tu.assert_same(through(x, 19, saturate=0), np.float32([57344, -np.inf]))


def refusals():
    refuses("f32 and f64, but must have one type", "Add", [np.float32(1), 1.0])
    refuses("does not take i64", "Sqrt", [4])
    refuses("does not take f64", "BitwiseAnd", [1.0, 1.0], opset=18)
    refuses("condition must be bool", "Where", [1, 2, 3])
    refuses("divided by zero", "Mod", [[1, 2], [1, 0]])
    refuses("'1x' is not a number", "Cast", [np.array(b"1x")], to=1)
    refuses("cannot read f64 as i32", "BitCast", [1.0], to=6, opset=26)
