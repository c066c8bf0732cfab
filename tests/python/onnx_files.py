"""The .onnx format, and models that are damaged or hostile."""

import os
import pathlib
import resource

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

import models
import process
import tu
from models import node

X = np.float32([1, 2, 3])
LISTS = {"f4": "float", "c8": "float", "f8": "double", "c16": "double", "i8": "int64"}
LISTS.update(u4="uint64", u8="uint64")


def write(made, path="m.onnx"):
    """Unlike onnx.save, it leaves external data alone."""
    pathlib.Path(path).write_bytes(made if isinstance(made, bytes) else made.SerializeToString())
    return path


def holding(*weights):
    made = models.model([node("Identity", "w")])
    for weight in weights:
        is_dense = isinstance(weight, TensorProto)
        (made.graph.initializer if is_dense else made.graph.sparse_initializer).append(weight)
    return made


def external(like=X, name="w", **entries):
    tensor = numpy_helper.from_array(like, name)
    tensor.ClearField("raw_data")
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in entries.items():
        tensor.external_data.add(key=key, value=str(value))
    return tensor


def sparse(values, indices, shape, name="w"):
    parts = numpy_helper.from_array(values, name), numpy_helper.from_array(np.asarray(indices))
    return helper.make_sparse_tensor(*parts, shape)


def stored_types():
    rng, data, tensors, wanted = np.random.default_rng(0), b"", [], {}
    for code in "? u1 i1 u2 i2 u4 i4 u8 i8 f2 f4 f8 c8 c16".split():
        for shape in (), (2, 0), (2, 3):
            a = np.asarray(rng.integers(-100, 100, shape) * (1 + 2j if "c" in code else 1))
            a = a > 0 if code == "?" else a.astype(code)
            a, name = np.asarray(a), f"{code}{shape}"
            listed = numpy_helper.from_array(a, f"listed {name}")
            listed.ClearField("raw_data")
            flat = a.ravel().view({"c8": "f4", "c16": "f8", "f2": "u2", "?": "u1"}.get(code, code))
            getattr(listed, LISTS.get(code, "int32") + "_data").extend(flat.tolist())
            outside = external(a, f"external {name}", location="data", offset=len(data))
            data += a.tobytes()
            tensors += [numpy_helper.from_array(a, f"raw {name}"), listed, outside]
            wanted.update({tensor.name: a for tensor in tensors[-3:]})
    tensors.append(numpy_helper.from_array(np.array([["", "é"], ["three", "b"]], "O"), "text"))
    wanted["text"] = [["", "é"], ["three", "b"]]
    pathlib.Path("data").write_bytes(data)
    tu.assert_records(tu.run(["tfield", write(holding(*tensors))]), [wanted])
    write(holding(TensorProto(name="w", data_type=16, dims=[2], int32_data=[0x3F80, 0xC020])))
    tu.assert_same(tu.one("tcast f32 m.onnx")["w"], np.float32([1, -2.5]))


def narrow_and_sparse():
    nan, inf = np.nan, np.inf
    for number, raw, wanted in [
        (17, [0x01, 0x38, 0xFE, 0x7F], np.float32([2**-9, 1, -448, nan])),
        (18, [0x01, 0x40, 0xFF, 0x80], np.float32([2**-10, 1, -240, nan])),
        (19, [0x01, 0x3C, 0x7B, 0xFC, 0x7D], np.float32([2**-16, 1, 57344, -inf, nan])),
        (20, [0x01, 0x40, 0x7F, 0x80], np.float32([2**-17, 1, 57344, nan])),
        (21, [0xF1, 0x08], np.uint8([1, 15, 8])),
        (22, [0xF1, 0x08], np.int8([1, -1, -8])),
        (23, [0xF1, 0x05], np.float32([0.5, -6, 3])),
        (24, [0x00, 0x7F, 0xFE, 0xFF], np.float32([2.0**-127, 1, 2.0**127, nan])),
        (25, [0xE4, 0x02], np.uint8([0, 1, 2, 3, 2])),
        (26, [0xE4, 0x02], np.int8([0, 1, -2, -1, -2])),
    ]:
        ways = {"raw_data": bytes(raw)}, {"int32_data": raw}
        head = {"data_type": number, "dims": wanted.shape}
        write(holding(*(TensorProto(name=list(way)[0], **head, **way) for way in ways)))
        tu.assert_records(tu.run("tfield m.onnx"), [{"raw_data": wanted, "int32_data": wanted}])
    dense = np.float32([[0, 1, 0], [2, 0, 3]])
    write(holding(sparse(X, [1, 3, 5], [2, 3]), sparse(X, np.argwhere(dense), [2, 3], "v")))
    tu.assert_records(tu.run("tfield m.onnx"), [{"w": dense, "v": dense}])


def pipes():
    models.save("m.onnx", [node("Mul", "x w")], "x", weights={"w": X})
    tu.save("x.npy", X)
    process.shell("gzip -k m.onnx")
    for script in "cat m.onnx | tfield", "tfield m.onnx.gz", "cat m.onnx.gz | tfield":
        tu.assert_records(tu.decode(process.shell(script)), [{"w": X}])
    for model in "m.onnx.gz", "<(cat m.onnx)", "- <m.onnx":
        tu.assert_records(tu.decode(process.shell(f"tnet {model} x.npy")), [X * X])


def external_data():
    for folder in "model/sub", "model2", "cache/blobs", "cache/snapshots/1":
        os.makedirs(folder)
    for path in "model/sub/data", "model2/data", "cache/blobs/b":
        pathlib.Path(path).write_bytes(b"?" + X.tobytes())
    os.symlink("sub/data", "model/inner")
    os.symlink("../model2", "model/outer")
    os.mkfifo("model/fifo")
    for location in "sub/data", "./sub/../sub/data", "inner":
        write(holding(external(location=location, offset=1, length=12)), "model/m.onnx")
        tu.assert_same(tu.one("tfield model/m.onnx")["w"], X)
    write(holding(external(location="data", offset=1)), "cache/blobs/a")
    os.symlink("../../blobs/a", "cache/snapshots/1/m.onnx")
    os.symlink("../../blobs/b", "cache/snapshots/1/data")
    tu.assert_same(tu.one("tnet cache/snapshots/1/m.onnx", X), X)
    for script in "tfield <", "tfield /dev/stdin <":
        done = process.run([*process.BASH, script + "model/m.onnx"])
        assert done.returncode == 1 and b"read from a file" in done.stderr, done
    for pattern, entries in [
        ("below the model's folder", {"location": "../model2/data"}),
        ("below the model's folder", {"location": "outer/data"}),
        ("below the model's folder", {"location": os.path.abspath("model/sub/data")}),
        ("No such file", {"location": "absent"}),
        ("no plain file", {"location": "fifo"}),
        ("no plain file", {"location": "sub"}),
        ("cut short", {"location": "inner", "offset": 2}),
        ("cut short", {"location": "inner", "offset": 2**63 - 1}),
        ("does not fit", {"location": "inner", "offset": -1}),
        ("does not fit", {"location": "inner", "length": 8}),
    ]:
        write(holding(external(**entries)), "model/m.onnx")
        for tool in "tfield", "tnet", "tnet --save out.onnx":
            tu.fails(1, f"weight w: the external data .*{pattern}", f"{tool} model/m.onnx")


def bad_weights():
    def dense(*dims, data_type=1, **data):
        return TensorProto(name="w", data_type=data_type, dims=dims, **data)

    for pattern, weight in [
        ("does not fit", dense(4, raw_data=X.tobytes())),
        ("does not fit", dense(2, float_data=X)),
        ("does not fit", dense(1 << 40)),
        ("does not fit", dense(2, data_type=8, string_data=[b"a"])),
        ("does not fit", dense(3, data_type=22, raw_data=b"a")),
        ("impossible", dense(-1)),
        ("impossible", dense(1 << 40, 1 << 40)),
        ("16", dense(*[1] * 17)),
        ("type 99", dense(data_type=99)),
        ("outside", sparse(X, [0, 1, 6], [2, 3])),
        ("outside", sparse(X, [[0, 0], [0, 1], [0, -1]], [2, 3])),
        ("do not fit", sparse(X, [0, 1], [2, 3])),
        ("do not fit", sparse(X, X, [2, 3])),
        ("the limit", sparse(X, [0, 1, 2], [1 << 40])),
    ]:
        for tool in "tfield", "tnet":
            tu.fails(1, f"weight w: .*{pattern}", [tool, write(holding(weight))])
    write(holding(*(sparse(X, [0, 1, 2], [40 << 20], f"w{i}") for i in range(9))))
    tu.fails(1, "weight w1: .*the limit", "tfield m.onnx")
    tu.fails(1, "two fields are named 'w'", ["tfield", write(holding(*[dense(0)] * 2))])


def branch(*nodes):
    return models.graph(nodes, outputs=nodes[-1].output[0])


def cut_short():
    nodes = [node("If", "c", then_branch=branch(node("Neg", "w", "t")))]
    whole = models.model(nodes, {"c": ("?", [])}, weights={"w": X}).SerializeToString()
    paths = [write(whole[:length], str(length)) for length in range(1, len(whole))]
    done = process.run(["tfield", "--skip-bad", write(whole), *paths])
    assert done.returncode == 3 and len(tu.decode(done.stdout)) == 1
    assert all(f": {path}: ".encode() in done.stderr for path in paths)
    for path in write(b"", "0"), *paths:
        tu.fails(1, f"{path}: .*cut short", ["tnet", path])


def bad_graphs():
    inner = branch(node("Neg", "y", "t"))
    for pattern, nodes in [
        (r"y \(Neg\): it depends on its own output", [node("Neg", "y")]),
        (r"[ay] \(...\): it depends on its own", [node("Add", "x a"), node("Neg", "y", "a")]),
        (r"y \(If\): it depends on its own", [node("If", "x", then_branch=inner)]),
        (r"y \(Add\): the model has no tensor a", [node("Add", "x a")]),
        (r"y \(Abs\): the tensor y is defined twice", [node("Neg", "x"), node("Abs", "x")]),
        (r"y \(Add\): it lacks its input 1", [node("Add", "x -")]),
        (r"y \(Neg\): it has 2 inputs", [node("Neg", "x x")]),
        (r"y \(Neg\): it has no output 1", [node("Neg", "x", "a y", name="y")]),
        (r"y \(Neg\): its attribute axis", [node("Neg", "x", axis=1)]),
        (r"sum \(Add\): .*\(3,\).*\(2,\)", [node("Add", "x w", name="sum")]),
        (r"y \(MatMul\): ", [node("MatMul", "x w")]),
        (r"a\?b \(Add\): ", [node("Add", "x w", name="a\nb")]),
    ]:
        models.save("m.onnx", nodes, "x", weights={"w": X[:2]})
        tu.fails(1, f"node {pattern}", "tnet m.onnx", X)
    tu.fails(1, "opset 999", ["tnet", models.save("m.onnx", [node("Neg", "x")], "x", opset=999)])


def attribute_without_kind():
    made = models.model([node("LeakyRelu", "x", alpha=0.5)], "x")
    made.graph.node[0].attribute[0].ClearField("type")
    tu.assert_same(tu.one(["tnet", write(made)], -X), -X / 2)


def field(number, contents):
    size = len(contents)
    length = [size >> shift & 127 | 128 for shift in (0, 7, 14)] + [size >> 21]
    return bytes([number << 3 | 2, *length]) + contents


def quickly(action, *words):
    """Time that grows with the square would take minutes."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    result = action(*words)
    spent = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before
    assert spent < process.PATIENCE / 8, (words, spent)
    return result


def calling(bodies):
    """F0 is called, and each function is from a to b."""
    made = models.model([node("F0", "x", domain="own")], "x")
    for i, nodes in enumerate(bodies):
        made.functions.append(helper.make_function("own", f"F{i}", "a", "b", nodes, []))
    return write(made)


def doubling(levels, leaf):
    pairs = ("a", "c"), ("c", "b")
    calls = [[node(f"F{i + 1}", *pair, domain="own") for pair in pairs] for i in range(levels)]
    return calling([*calls, leaf])


def bombs():
    graph = b""
    for _ in range(3000):
        graph = field(1, field(3, b"n") + field(4, b"If") + field(5, field(6, graph)))
    write(b"\x08\x08" + field(7, graph) + field(8, b"\x10\x11"))
    for tool in "tnet", "tfield":
        tu.fails(1, r"node n \(If\): graphs are nested more than 32", [tool, "m.onnx"])
    for bodies in [["F0"], ["F1", "F0"]]:
        calling([node(name, "a", "b", domain="own")] for name in bodies)
        tu.fails(1, r"node b \(F.\): .*call themselves", "tnet m.onnx")
    negate = [node("Neg", "a", "b")]
    tu.assert_same(tu.one(["tnet", doubling(5, negate)], X), X)
    long = "n" * (1 << 20)
    for leaf in negate, [node("Neg", "a", long), node("Neg", long, "b")], [node(long, "a", "b")]:
        quickly(tu.fails, 1, "node .*more than 2000000 parts", ["tnet", doubling(30, leaf)])
    write(b"\x08\x08" + field(7, b"\x0a\x00" * 2000001) + field(8, b"\x10\x11"))
    quickly(tu.fails, 1, "more than 2000000 parts", "tnet m.onnx")


def many_parts():
    count = 60000
    made = models.model([], "s0", f"s{count}")
    graph, one = made.graph, np.float32(1).tobytes()
    for i in reversed(range(count)):
        graph.node.add(op_type="Add", input=[f"s{i}", f"w{i}"], output=[f"s{i + 1}"])
        graph.initializer.add(name=f"w{i}", data_type=1, raw_data=one)
    write(made)
    tu.assert_same(quickly(tu.one, "tnet m.onnx -p m.onnx", X), X + count)
    tu.assert_same(quickly(tu.one, "tgrad --dy 2 'tnet m.onnx'", X), np.float32([2, 2, 2]))
    quickly(tu.run, "tnet m.onnx -p m.onnx --save out.onnx")
    assert onnx.load("out.onnx") == made
    assert quickly(process.shell, "tnet m.onnx --info -v").count(b"\n") > 2 * count
    made = models.model([], "x", "")
    for i in range(count):
        made.graph.node.add(op_type="NonZero", input=["x"], output=[f"y{i}"])
        made.graph.output.add(name=f"y{i}")
    write(made)
    tu.save("x.npy", X)
    assert quickly(process.shell, "tnet m.onnx x.npy --format json").count(b'"y') == count
