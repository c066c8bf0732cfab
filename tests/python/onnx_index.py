"""ONNX's operators that join, slice, index and reduce, for what ONNX's own tests leave out."""

import itertools

import numpy as np
from scipy.special import logsumexp

import models
import tu
from models import node, operate, refuses

rng = np.random.default_rng(0)
MOST = np.iinfo(np.int64).max
FOLDS = {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}


def as_it_lies():
    x = rng.uniform(0.5, 2, (2, 3, 4, 5))
    other = rng.standard_normal((2, 1, 4, 5))
    pads = [(0, 0), (1, 0), (0, 2), (3, 1)]
    cases = [
        ("Concat", [other], {"axis": -3}, np.concatenate([x, other], 1)),
        ("Slice", [[1, -1], [3, -9], [1, 3], [1, -2]], {}, x[:, 1:3, :, ::-2]),
        ("Gather", [-1], {"axis": 1}, x[:, -1]),
        ("Gather", [[[0, 3], [3, 1]]], {"axis": 2}, x[:, :, [[0, 3], [3, 1]]]),
        ("Expand", [[2, 1, 1, 1, 5]], {}, np.stack([x, x])),
        ("Tile", [[1, 2, 1, 3]], {}, np.tile(x, (1, 2, 1, 3))),
        ("Pad", [np.ravel(pads, "F")], {"mode": "reflect"}, np.pad(x, pads, "reflect")),
        ("Pad", [np.ravel(pads, "F"), 7.0], {}, np.pad(x, pads, constant_values=7)),
        ("ReduceMean", [[2, 3]], {}, x.mean((2, 3), keepdims=True)),
        ("ReduceMax", [[0, 2]], {"keepdims": 0}, x.max((0, 2))),
        ("ReduceProd", [[1]], {"keepdims": 0}, x.prod(1)),
        ("ReduceL2", [[-1]], {"keepdims": 0}, np.linalg.norm(x, axis=-1)),
        ("ReduceLogSum", [[1]], {"keepdims": 0}, np.log(x.sum(1))),
        ("ReduceLogSumExp", [[1, 3]], {"keepdims": 0}, logsumexp(x, (1, 3))),
        ("ArgMin", [], {"axis": 1, "keepdims": 0}, x.argmin(1)),
    ]
    for order in (0, 2, 3, 1), (3, 2, 1, 0):
        nodes = [node("Transpose", "stored", "x", perm=np.argsort(order).tolist())]
        nodes.append(node("Split", "x", "p q", axis=3, num_outputs=2))
        nodes += [node("Mul", "x x", "squares"), node("ReduceMean", "squares axes", "fused")]
        weights = {"axes": [1]}
        wanted = {"p": x[..., :3], "q": x[..., 3:], "fused": (x * x).mean(1, keepdims=True)}
        for i, (kind, operands, attributes, want) in enumerate(cases):
            own = {f"w{i}_{k}": operand for k, operand in enumerate(operands)}
            nodes.append(node(kind, " ".join(["x", *own]), f"y{i}", **attributes))
            weights.update(own)
            wanted[f"y{i}"] = want
        record, names = {"stored": x.transpose(order).copy()}, " ".join(wanted)
        path = models.save("lies.onnx", nodes, record, names, weights, opset=19)
        for name, got in zip(wanted, models.outputs_of(path, record, names)):
            tu.assert_close(got, wanted[name], 1e-12, name)
    for name in "q", "fused", "y0", "y1", "y2", "y3", "y6", "y8", "y11":
        models.check_gradient(path, record, "stored", name)


def forms():
    x = np.arange(12, dtype="f").reshape(3, 4)
    same = tu.assert_same
    same(operate("Slice", [x], opset=9, starts=[1], ends=[MOST], axes=[1]), x[:, 1:])
    same(operate("Slice", [x, [MOST], [-MOST - 1], [0], [-MOST - 1]]), x[2:])
    same(operate("Slice", [x, [-9], [-9], [0], [-1]]), x[:1])
    same(operate("Split", [x], "y z", opset=11, axis=1, split=[4, 0])[1], x[:, :0])
    want = np.pad(x[:, 1:], [(1, 0), (0, 0)], constant_values=2)
    same(operate("Pad", [x], opset=10, pads=[1, -1, 0, 0], value=2.0), want)
    want = np.pad(x[:, 1:], [(0, 0), (0, 4)], "wrap")
    same(operate("Pad", [x, [-1, 4], None, [-1]], opset=19, mode="wrap"), want)
    same(operate("Pad", [x, [0, -5, 0, 3]]), np.zeros((3, 2), "f"))
    same(operate("OneHot", [[-1, 1], 2, [5, 7]], opset=9), [[5, 5], [5, 7]])
    same(operate("OneHot", [[-1.5, 2], 2.5, [5, 7]], axis=0), [[5, 5], [7, 5]])
    same(operate("Trilu", [np.full((2, 2), np.nan), 1]), [[0, np.nan], [0, 0]])
    same(operate("EyeLike", [x], k=-1, dtype=6), np.eye(3, 4, -1, "i"))
    same(operate("GatherElements", [x, [[-1, 0], [1, 1]]], axis=1), np.float32([[3, 0], [5, 5]]))
    same(operate("GatherND", [x, [[-1], [0], [2]]], batch_dims=1), np.float32([3, 4, 10]))
    assert operate("Pad", [[b"a"], [1, 0], b"long"]).tolist() == [b"long", b"a"]


def reductions():
    same = tu.assert_same
    for dtype, low, high in ("f", -np.inf, np.inf), ("i1", -128, 127), ("u8", 0, 2**64 - 1):
        empty = np.zeros((2, 0), dtype)
        same(operate("ReduceMax", [empty], axes=[1]), np.full((2, 1), low, dtype))
        same(operate("ReduceMin", [empty], axes=[1]), np.full((2, 1), high, dtype))
    same(operate("ReduceMin", [[[True, False], [True, True]], [0]], opset=20), [[True, False]])
    same(operate("ReduceMean", [[[2**60, 2**60 + 2], [-3, -4]]], axes=[1]), [[2**60 + 1], [-3]])
    same(operate("ReduceSum", [np.int32([2**31 - 1, 1])]), np.int32([-(2**31)]))
    same(operate("ReduceL2", [np.float16([300, 400])]), np.float16([500]))
    same(operate("ReduceL1", [[-2.0, 3]], opset=18, noop_with_empty_axes=1), [2.0, 3])
    same(operate("ReduceSumSquare", [-3.0]), 9.0)


def determinants():
    matrices = rng.standard_normal((3, 7, 7))
    tu.assert_close(operate("Det", [matrices]), np.linalg.det(matrices), 1e-12)
    tu.assert_close(operate("Det", [np.diag([1e200, 1e-200] * 2)]), 1.0, 1e-12)
    stack = np.stack([matrices[0, :3, :3], np.arange(9.0).reshape(3, 3), np.ones((3, 3))])
    for part in stack, stack[:1]:
        models.check_gradient(*models.one_node("Det", [part]), "a")


def scattered(x, places, updates, reduction):
    y, counts = x.copy(), np.ones_like(x)
    FOLDS.get(reduction, np.add).at(y, places, updates)
    np.add.at(counts, places, 1)
    if reduction != "mean":
        return y
    return y // counts if x.dtype.kind == "i" else y / counts


def scattering():
    rows = np.array([0, -1, 0, 3, 0])
    columns = rng.integers(-3, 3, (2, 5))
    for reduction, dtype in itertools.product([*FOLDS, "mean"], "id"):
        x, updates = (rng.integers(-9, 9, (n, 3)).astype(dtype) for n in (4, 5))
        got = operate("ScatterND", [x, rows[:, None], updates], opset=29, reduction=reduction)
        tu.assert_same(got, scattered(x, rows, updates, reduction), reduction)
        updates = updates.T[:2].copy()
        options = {"opset": 29, "axis": 1, "reduction": reduction}
        got = operate("ScatterElements", [x, columns, updates], **options)
        tu.assert_same(got, scattered(x, ([[0], [1]], columns), updates, reduction), reduction)
    got = operate("Scatter", [[b"a", b"b"], [1, 1], [b"x", b"last"]], opset=9)
    assert got.tolist() == [b"a", b"last"], got
    cache, update = np.zeros((2, 3, 1), "i"), np.int32([[[1], [2]], [[3], [4]]])
    got = operate("TensorScatter", [cache, update, [5, 0]], opset=24, mode="circular")
    tu.assert_same(got[..., 0], np.int32([[2, 0, 1], [3, 4, 0]]))


def sequences():
    same = tu.assert_same
    x = rng.integers(-2000, 2000, (5, 3), "i")
    want = np.cumprod(np.vstack([np.ones((1, 3), "i"), x[:0:-1]]), 0, "i")[::-1]
    same(operate("CumProd", [x, 0], opset=26, exclusive=1, reverse=1), want)
    logs = np.array([[-np.inf, -np.inf, 900, 901], [1, np.inf, np.inf, np.nan]])
    want = np.logaddexp.accumulate(logs, 1)
    tu.assert_close(operate("LogCumSumExp", [logs], opset=29, axis=1), want, 1e-14)
    same(operate("Range", [MOST, -MOST, -MOST]), [MOST, 0])
    same(operate("Range", list(np.float32([0, 0.3, 0.1]))), np.float32([0, 0.1, 0.2]))
    same(operate("Range", [3.0, 1.0, 1.0]), np.zeros(0))
    bits = rng.integers(0, 2, (2, 20, 2)).astype("f")
    want = np.unique(bits, True, True, True, axis=1)
    for got, part in zip(operate("Unique", [bits], "y i k n", axis=1), want):
        same(got.ravel(), part.ravel())
    got = operate("Unique", [[np.nan, 2, 0.0, np.nan, -0.0]], "y i k n", sorted=0)
    for part, want in zip(got, ([np.nan, 2, 0], [0, 1, 2], [0, 1, 2, 0, 2], [2, 1, 2])):
        same(part, want)
    same(operate("NonZero", [bits]), np.array(np.nonzero(bits)))


def gradients():
    def check(variables, kind, inputs, **options):
        models.check_gradient(*models.one_node(kind, inputs, opset=29, **options), variables)

    x, updates = rng.standard_normal((2, 4, 3))
    x[0, 0] = updates[0, 0] = updates[1, 1] = 0
    for reduction in "none", "mean", *FOLDS:
        check("a,c", "ScatterND", [x, [[0], [2], [2], [2]], updates], reduction=reduction)
    check("a", "CumProd", [np.array([[2.0, 0, 3, 0, 5], [1, 2, 3, 0, 4]]), 1])
    check("a", "CumSum", [x, 0], exclusive=1, reverse=1)
    check("a", "LogCumSumExp", [x])
    check("a,c", "Range", [0.5, 3.0, 0.7])
    check("a,c", "Pad", [x, [1, -1, 0, 2], 0.5])
    check("c", "OneHot", [[0, 2], 3, [0.1, 0.9]])
    check("a,b", "TensorScatter", [x, updates[:, :1], [0, 2, 1, 1]], axis=1)
    check("a", "ReverseSequence", [x, [4, 0, 2]])
    check("a", "Compress", [x, [True, False, True]], axis=0)


def refusals():
    x = np.ones((2, 3), "f")
    refuses("one type, not f32 and f64", "Concat", [x, x.astype("d")], axis=0)
    refuses("differ in more than axis 1", "Concat", [x, x[0]], axis=1)
    refuses("do not make up axis 0", "Split", [x, [MOST, MOST]], "y z")
    refuses("no 2 equal parts", "Split", [x], "y z", axis=1)
    refuses("step cannot be 0", "Slice", [x, [0], [1], [0], [0]])
    refuses("index 2 .*out of range", "Gather", [x, [2]])
    refuses("cannot pad", "Pad", [x, [MOST, 0, MOST, 0]])
    refuses("cannot pad", "Pad", [x, [-2, 0, -1, 0]])
    refuses("1 repeats for 2 axes", "Tile", [x, [2]])
    refuses("no end", "Range", [0, 1, 0])
    refuses("no end", "Range", [0.0, np.nan, 1.0])
    refuses("not text", "ReduceSum", [[b"a"]])
    refuses("do not fit", "GatherElements", [x, np.zeros((1, 4), int)])
    refuses("differ in axis 0", "GatherND", [x, [[0]]], batch_dims=1)
    refuses(r"values of shape \(1, 3\)", "ScatterND", [x, [[0]], x])
    refuses("write indices have 1", "TensorScatter", [x, x, [0, 1]], opset=24, axis=1)
    refuses("lengths have 3", "ReverseSequence", [x, [1, 2, 3]])
    refuses("out of range", "Compress", [x, [False, False, True]], axis=0)
    refuses("square matrices", "Det", [x])
