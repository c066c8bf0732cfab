"""Bodies, sequences and local functions."""

import numpy as np
import onnx
from onnx import helper

import process
import tu
from models import check_gradient, graph, model, node, operate, outputs_of, refuses, save

rng = np.random.default_rng(1)
YES, NO = np.array(True), np.array(False)


def expect(path, record, **wanted):
    for got, (name, want) in zip(outputs_of(path, record, " ".join(wanted)), wanted.items()):
        assert got.dtype == np.asarray(want).dtype, (name, got.dtype)
        tu.assert_close(got, want, 1e-12, name)


def fails(pattern, nodes, record):
    tu.fails(1, pattern, ["tnet", save("bad.onnx", nodes, " ".join(record))], record)


def choice(condition, output, then, otherwise):
    return node("If", condition, output, then_branch=then, else_branch=otherwise)


def branches():
    """They read a tensor and a weight from two levels out, and hold weights of their own."""
    w, own = rng.normal(size=(2, 3, 2))
    inner = choice(
        "d",
        "deep",
        graph([node("Mul", "t w", "p"), node("Add", "p near", "q")], outputs="q"),
        graph([node("Mul", "t own", "p")], outputs="p", weights={"own": own}),
    )
    then = graph([inner, node("Add", "t t", "near")], "", "deep")
    nodes = [choice("c", "y", then, graph([], "", "t")), node("Transpose", "x", "t")]
    x = rng.normal(size=(2, 3))
    save("m.onnx", nodes, {"x": x, "c": YES, "d": YES}, weights={"w": w})
    for c, d, y in (YES, YES, x.T * w + 2 * x.T), (YES, NO, x.T * own), (NO, YES, x.T):
        expect("m.onnx", {"x": x, "c": c, "d": d}, y=y)
        check_gradient("m.onnx", {"x": x, "c": c, "d": d}, "x")
    np.savez("w.npz", w=-w)
    record = {"x": x, "c": YES, "d": YES}
    tu.assert_close(tu.one("tnet m.onnx -p w.npz", record)["x"], x.T * (2 - w), 1e-12)


def loops():
    """The body's condition is the item of a sequence that its counter names."""
    x, w = rng.normal(size=(2, 3))
    steps = [node("Mul", "s w", "p"), node("Sigmoid", "p", "t"), node("SequenceAt", "flags i", "d")]
    body = graph(steps, "i c s", {"d": None, "t": None, "p": ("f8", [3])})
    record = {"x": x, "w": w, "f": np.arange(9) < 4}
    flags = node("SplitToSequence", "f", "flags", keepdims=0)
    for most, first, count in (3, YES, 3), (8, YES, 5), (None, YES, 5), (5, None, 5), (8, NO, 0):
        given = {k: v for k, v in {"n": most, "b": first}.items() if v is not None}
        names = " ".join(name if name in given else "-" for name in "nb")
        nodes = [flags, node("Loop", names + " x", "y all", body=body)]
        save("m.onnx", nodes, record, "y all", given)
        state, products = x, np.zeros((count, 3))
        for i in range(count):
            products[i] = state * w
            state = 1 / (1 + np.exp(-products[i]))
        expect("m.onnx", record, y=state, all=products)
        for output in ("y", "all") if most == 3 else ():
            check_gradient("m.onnx", record, "x,w", output)
    counted = node("Loop", "n - x", "y all", body=body)
    fails("asks to stop early", [flags, counted], {**record, "n": 6})


def shapes_that_change():
    """What a body has made of one round's shape, or one record's, must not serve the next."""
    ones = node("ConstantOfShape", "size", "ones", value=np.ones(1))
    steps = [node("Shape", "item", "size"), ones, node("Add", "ones item", "more")]
    nodes = [
        node("SplitToSequence", "x parts", "items"),
        node("SequenceMap", "items", "mapped", body=graph(steps, "item", "more")),
        node("ConcatFromSequence", "mapped", axis=0),
    ]
    save("m.onnx", nodes, "x parts")
    records = [{"x": rng.normal(size=sum(p)), "parts": p} for p in ([1, 3, 2], [2, 0, 5])]
    for got, record in zip(tu.each("tnet m.onnx", *records), records):
        tu.assert_same(got["x"], record["x"] + 1)


def defaults_of_bodies():
    """Early models list a body's weights among its inputs."""
    body = graph([node("Add", "s step", "t")], "i c s step", "c t", {"step": 2.0})
    save("m.onnx", [node("Loop", "n - x", body=body)], "x", weights={"n": 4})
    expect("m.onnx", {"x": 1.0}, y=9.0)


def save_counter():
    body = graph([node("Add", "s x", "t")], "i c s", "c t t")
    save("m.onnx", [node("Loop", "n - x", "y all", body=body)], "x n", "y all")


def long_loops_stay_small():
    save_counter()
    peaks = []
    for n in 10, 300_000:
        tu.save("in.npy", {"x": 0.5, "n": n})
        peaks.append(process.peak_memory("tnet m.onnx in.npy > out.npy"))
    tu.assert_same(tu.load("out.npy")[0]["all"], np.arange(2, n + 2) / 2)
    assert peaks[1] - peaks[0] < 16 << 20, peaks


def long_tapes():
    """One that was freed by recursion would overflow this stack."""
    save_counter()
    tu.save("in.npy", {"x": 0.5, "n": 50_000})
    process.shell("ulimit -s 512; tgrad --wrt x 'tnet m.onnx --output y' < in.npy > out.npy")
    assert tu.load("out.npy")[0]["x"] == 50_001


def endless_loops():
    """Each inner loop is far from the limit."""
    inner = node("Loop", "n - s", "t", body=graph([], "k d u", "d u"))
    outer = node("Loop", "- - x", body=graph([inner], "i c s", "c t"))
    fails("loops have not ended after 4000000 steps", [outer], {"x": 1.0, "n": 10_000})


def scans():
    x, u, s = rng.normal(size=(2, 70, 3)), rng.normal(size=(3, 70)), rng.normal(size=(2, 3))
    steps = [node("Mul", "a b", "p"), node("Add", "s p", "t")]
    body = graph(steps, "s a b", {"t": None, "p": ("f8", [2, 3])})
    axes = dict(scan_input_axes=[1, -1], scan_input_directions=[1, 0], scan_output_axes=[-1])
    scan = node(
        "Scan", "s x u", "y all", body=body, num_scan_inputs=2, scan_output_directions=[1], **axes
    )
    save("m.onnx", [scan], "s x u", "y all")
    for n in 70, 0, 9:
        record = {"s": s, "x": x[:, :n], "u": u[:, :n]}
        products = record["x"][:, ::-1].transpose(0, 2, 1) * record["u"]
        expect("m.onnx", record, y=s + products.sum(-1), all=products[..., ::-1])
        if n:
            check_gradient("m.onnx", record, "s,x,u", "all")
    check_gradient("m.onnx", record, "s,x,u")


def scans_of_batches():
    x, s, lengths = rng.normal(size=(3, 4, 2)), rng.normal(size=(3, 2)), np.array([4, 1, 2])
    body = graph([node("Add", "s a", "t")], "s a", "t t")
    scan = node("Scan", "n s x", "y all", body=body, num_scan_inputs=1, directions=[1])
    record = {"n": lengths, "s": s, "x": x}
    sums = np.zeros_like(x)
    for i, n in enumerate(lengths):
        sums[i, :n] = s[i] + x[i, :n][::-1].cumsum(0)
    save("m.onnx", [scan], record, "y all", opset=8)
    expect("m.onnx", record, y=sums[range(3), lengths - 1], all=sums)
    check_gradient("m.onnx", record, "s,x", "all")
    tu.fails(1, "a length is 5", "tnet m.onnx", {**record, "n": lengths + 1})


def bad_bodies():
    record = {"x": np.ones((2, 3)), "n": np.array(2), "c": YES}
    one, same = graph([], "", "x"), graph([], "i d s", "d s")
    nothing = graph([node("Optional", "", "none")], "i d", "d none")
    flat = graph([node("Unsqueeze", "s zero", "t")], "i d s", "d t t", {"zero": [0]})
    for pattern, bad in [
        ("lacks the graph else_branch", node("If", "c", then_branch=one)),
        ("outputs of its else_branch number 2, not 1", choice("c", "y", one, graph([], "", "x x"))),
        ("condition must be one bool", choice("x", "y", one, one)),
        ("no tensor absent", choice("c", "y", one, graph([], "", "absent"))),
        ("depends on its own output", choice("c", "y", one, graph([], "", "y"))),
        ("inputs of its body number 3, not 2", node("Loop", "n c", body=same)),
        ("fewer outputs than the 2", node("Loop", "n c x x", body=same)),
        ("output 1 of its body is no tensor", node("Loop", "n c", body=nothing)),
        ("cannot be stacked", node("Loop", "n c x", "z y", body=flat)),
        ("num_scan_inputs", node("Scan", "x", body=same, num_scan_inputs=-1)),
        ("2 numbers, not 1", node("Scan", "x", num_scan_inputs=1, scan_input_axes=[0, 1])),
        ("axis", node("Scan", "n", body=graph([], "a", "a"), num_scan_inputs=1)),
    ]:
        fails(pattern, [bad], record)


def sequences():
    x, extra = rng.normal(size=(2, 7)), rng.normal(size=(1, 2))
    nodes = [
        node("Transpose", "extra", "column"),
        node("SplitToSequence", "x three", "a", axis=-1),
        node("SequenceInsert", "a column back", "b"),
        node("SequenceErase", "b zero", "c"),
        node("SequenceMap", "c three", "d", body=graph([node("Mul", "p p", "q")], "p k", "q")),
        node("ConcatFromSequence", "d", axis=1),
        node("SequenceLength", "b", "count"),
        node("SequenceAt", "a back", "last"),
        node("SequenceErase", "a", "even"),
        node("ConcatFromSequence", "even", "stack", axis=-1, new_axis=1),
    ]
    record = {"x": x, "extra": extra}
    save("m.onnx", nodes, record, weights={"three": 3, "back": -1, "zero": 0})
    y = np.hstack([x[:, 3:6], extra.T, x[:, 6:]]) ** 2
    expect("m.onnx", record, y=y, count=4, last=x[:, 6:], stack=np.dstack([x[:, :3], x[:, 3:6]]))
    check_gradient("m.onnx", record, "x,extra")
    body = graph([node("SequenceInsert", "s i", "t")], "i c s", "c t")
    nodes = [node("SequenceEmpty", "", "e", dtype=7), node("Loop", "n - e", "all", body=body)]
    save("m.onnx", nodes + [node("ConcatFromSequence", "all", axis=0, new_axis=1)], "n")
    expect("m.onnx", {"n": 5}, y=np.arange(5))
    tu.fails(1, "the sequence is empty", "tnet m.onnx", {"n": 0})
    pair = node("SequenceConstruct", "x x", "s")
    fails("of 2 has no position -3", [pair, node("SequenceAt", "s n")], {"x": x, "n": -3})
    fails("both f64 and i64", [pair, node("SequenceInsert", "s n")], {"x": x, "n": 1})
    refuses("no sequence", "SequenceLength", [x])
    refuses("do not fill", "SplitToSequence", [x, [1]])
    refuses("a part of 0", "SplitToSequence", [x, 0])


def optionals():
    empty = node("Optional", "", "o", type=helper.make_tensor_type_proto(11, [2]))
    full = node("Optional", "x", "o")
    nodes = [choice("c", "maybe", graph([full], "", "o"), graph([empty], "", "o"))]
    nodes += [node("OptionalHasElement", "maybe", "has"), node("OptionalGetElement", "maybe")]
    save("m.onnx", nodes, "c x")
    x = rng.normal(size=2)
    expect("m.onnx", {"c": YES, "x": x}, y=x)
    assert [outputs_of("m.onnx", {"c": c, "x": x}, "has")[0] for c in (YES, NO)] == [True, False]
    tu.fails(1, "the optional is empty", "tnet m.onnx", {"c": NO, "x": x})
    assert not operate("OptionalHasElement", [], opset=18)


def with_field(message, number, payload):
    """Adds a short field that ONNX's library may be too old to know."""
    message.MergeFromString(bytes([number << 3 | 2, len(payload)]) + payload)
    return message


def call(name, inputs, outputs="y", overload=b"", **attributes):
    return with_field(node(name, inputs, outputs, domain="own", **attributes), 8, overload)


def function(name, inputs, outputs, nodes, overload=b"", **defaults):
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("own", 1)]
    made = helper.make_function("own", name, inputs.split(), outputs.split(), nodes, opsets)
    for pair in defaults.items():
        with_field(made, 11, helper.make_attribute(*pair).SerializeToString())
    return with_field(made, 13, overload)


def referring(made, **references):
    for name, reference in references.items():
        made.attribute.add(name=name, ref_attr_name=reference)
    return made


def save_with(functions, *parts, **options):
    made = model(*parts, **options)
    made.functions.extend(functions)
    made.opset_import.add(domain="own", version=1)
    onnx.save(made, "m.onnx")


def functions():
    """Their names for tensors are their own, and here the same as their callers'."""
    factor = referring(node("Constant", "", "k"), value_float="by")
    scale = [node("Mul", "x k"), factor]
    twice = [referring(call("Scale", "x", "k"), by="first"), call("Scale", "k", "y", by=10.0)]
    turn = [referring(node("Transpose", "x"), perm="order"), node("Squeeze", "x axes", "z")]
    library = [
        function("Twice", "x", "y k", twice),
        function("Scale", "x", "y", scale, by=2.0),
        function("Scale", "x", "y", [node("Sub", "k x"), factor], b"other", by=1.0),
        function("Turn", "x axes", "y z", turn),
    ]
    nodes = [
        call("Twice", "x", "a k", first=3.0),
        call("Twice", "x", "b"),
        call("Scale", "k", "c", b"other"),
        call("Turn", "x", "d e"),
        call("Turn", "x zero", "- f"),
        call("Turn", "x -", "g", order=[0, 2, 1]),
    ]
    x = np.arange(3, dtype="f4").reshape(1, 3, 1)
    save_with(library, nodes, "x", "a", {"zero": [0]})
    turned = dict(d=x.T, e=x.squeeze(), f=x[0], g=x.transpose(0, 2, 1))
    expect("m.onnx", {"x": x}, a=30 * x, k=3 * x, b=20 * x, c=1 - 3 * x, **turned)


def bodies_and_functions():
    """A function's loop reads its inputs and attributes and calls another. A branch calls it."""
    steps = [referring(node("Constant", "", "k"), value="add"), call("Step", "s x k", "t")]
    loop = node("Loop", "n go x", body=graph(steps, "i c s", "c t"))
    given = graph([node("OptionalHasElement", "maybe", "h")], "", "h")
    library = [
        function("Step", "a b c", "y", [node("Mul", "a b", "p"), node("Add", "p c")]),
        function("Horner", "x n go", "y", [loop]),
        function("Has", "c maybe", "y", [choice("c", "y", given, given)]),
    ]
    then = graph([call("Horner", "x n", "z", add=np.array(0.5))], "", "z")
    nodes = [choice("c", "y", then, graph([], "", "x")), call("Has", "c", "no")]
    record = {"x": rng.normal(size=3), "c": YES}
    save_with(library, nodes + [call("Has", "c x", "yes")], record, weights={"n": 2})
    expect("m.onnx", record, y=np.polyval([1, 0, 0.5, 0.5], record["x"]))
    assert outputs_of("m.onnx", record, "no yes") == [False, True]
    check_gradient("m.onnx", record, "x")


def bad_functions():
    for pattern, nodes, caller in [
        ("call themselves", [call("F", "a", "b")], call("F", "x")),
        ("no tensor x", [node("Relu", "x", "b")], call("F", "x")),
        ("more inputs or outputs", [node("Relu", "a", "b")], call("F", "x x")),
        ("lacks its input 0", [node("Relu", "a", "b")], call("F", "")),
        ("not supported: own.F", [node("Relu", "a", "b")], call("F", "x", overload=b"other")),
    ]:
        save_with([function("F", "a", "b", nodes)], [caller], "x")
        tu.fails(1, pattern, "tnet m.onnx", {"x": 1.0})
