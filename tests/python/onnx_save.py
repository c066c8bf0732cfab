"""tnet --save, held against ONNX's own library and checker."""

import gzip
import os
import pathlib

import numpy as np
import onnx
from onnx import helper, numpy_helper

import models
import process
import tu
from models import node

RNG = np.random.default_rng(0)


def reals(*shape):
    return RNG.standard_normal(shape).astype("f4")


def saved(params, path="m.onnx"):
    np.savez("p.npz", **params)
    assert tu.run(["tnet", path, *(["-p", "p.npz"] if params else []), "--save", "out.onnx"]) == []
    return onnx.load("out.onnx", load_external_data=False)


def weights_of(model):
    return {w.name: numpy_helper.to_array(w) for w in model.graph.initializer}


def head():
    """Its weight w is also an input, and every tensor has a declared shape."""
    nodes = [node("MatMul", "x w", "h"), node("Add", "h b")]
    weights = {"w": reals(40, 5), "b": reals(5)}
    inputs = {"x": ("f4", ["n", 40]), "w": weights["w"]}
    made = models.model(nodes, inputs, {"y": ("f4", ["n", 5])}, weights)
    return onnx.shape_inference.infer_shapes(made)


def replaces_weights():
    made = head()
    others = {"half": reals(3).astype("f2"), "n": np.int8([1, 2]), "s": np.array(["a", "b"], "O")}
    made.graph.initializer.extend(numpy_helper.from_array(a, name) for name, a in others.items())
    made.graph.initializer[0].doc_string = "the head"
    made.graph.node.append(node("Unheard", "y", "z", domain="else"))
    made.functions.append(helper.make_function("else", "F", "a", "b", [node("Neg", "a", "b")], []))
    helper.set_model_props(made, {"author": "us"})
    made.graph.MergeFromString(b"\xfa\x07\x03new")  # Field 127.
    onnx.save(made, "m.onnx")
    assert saved({}) == made
    new = {"w": reals(40, 5).astype("f8"), "half": reals(3), "n": [3, -4], "s": [b"", b"long"]}
    got = saved({**new, "opt/step": 7})
    for weight, old in zip(made.graph.initializer, weights_of(made).values()):
        if weight.name in new:
            wanted = numpy_helper.from_array(np.array(new[weight.name], old.dtype), weight.name)
            for field in "raw_data", "string_data":
                weight.ClearField(field)
            wanted.ClearField("dims")
            weight.MergeFrom(wanted)
    assert got == made and b"\xfa\x07\x03new" in got.SerializeToString()


def lengths(port):
    return [axis.dim_param or axis.dim_value or None for axis in port.type.tensor_type.shape.dim]


def mends_shapes():
    onnx.save(head(), "m.onnx")
    got = saved({"w": reals(40, 7), "b": reals(7)})
    onnx.checker.check_model(got, full_check=True)
    assert [lengths(p) for p in (*got.graph.input, *got.graph.output)] == [
        ["n", 40], [40, 7], ["n", None]
    ]

    def branch(name):
        return models.graph([node("Neg", "w", name)], outputs={name: ("f4", [2])})

    nodes = [node("If", "c", then_branch=branch("t"), else_branch=branch("e"))]
    models.save("m.onnx", nodes, {"c": ("?", [])}, {"y": ("f4", [2])}, {"w": reals(2)})
    onnx.checker.check_model(saved({"w": reals(3)}), full_check=True)

    nodes = [node("Identity", "s", "t"), node("Reshape", "x t")]
    models.save("m.onnx", nodes, {"x": reals(6)}, {"y": reals(2, 3)}, {"s": [2, 3]})
    assert lengths(saved({"s": [2, 3]}).graph.output[0]) == [2, 3]
    assert lengths(saved({"s": [3, 2]}).graph.output[0]) == [None, None]
    tu.fails(1, "parameter s: .* how many axes", "tnet m.onnx -p s=[1,2,3] --save out.onnx")


def narrow_and_sparse():
    made = models.model([node("Identity", "x")], "x")
    made.graph.initializer.add(name="i4", data_type=22, dims=[3], int32_data=[0x7F, 0x08])
    made.graph.initializer.add(name="f8", data_type=17, dims=[2], raw_data=b"\x38\xff")
    values = numpy_helper.from_array(np.float32([5]), "sparse")
    made.graph.sparse_initializer.append(
        helper.make_sparse_tensor(values, numpy_helper.from_array(np.int64([1])), [3])
    )
    onnx.save(made, "m.onnx")
    assert saved(tu.one("tfield m.onnx")) == made
    got = saved({"i4": [1, -2, 3], "f8": [-0.0, 448], "sparse": [1.0, 2, 3]})
    assert [w.raw_data for w in got.graph.initializer[:2]] == [b"\xe1\x03", b"\x80\x7e"]
    tu.assert_same(numpy_helper.to_array(got.graph.initializer[2]), np.float32([1, 2, 3]))
    assert not got.graph.sparse_initializer
    tu.fails(1, "parameter i4: .* cannot hold 8", "tnet m.onnx -p i4=[1,8,3] --save no.onnx")
    tu.fails(1, "f8e4m3fn, which cannot hold 0.3", "tnet m.onnx -p f8=[1,.3] --save no.onnx")
    assert not os.path.exists("no.onnx")


def save_scattered():
    """Gives the model with its data inside, and those tensors."""
    arrays = [reals(64 + i) for i in range(70)]
    body = models.graph([node("Neg", "v", "t")], outputs="t", weights={"v": arrays[0]})
    nodes = [node("Constant", "", "k", value=arrays[1]), node("If", "c", then_branch=body)]
    made = models.model(nodes, "c", weights={"w" * i: a for i, a in enumerate(arrays[2:], 1)})
    whole = made.SerializeToString()
    graph = made.graph
    inner = graph.node[0].attribute[0].t, graph.node[1].attribute[0].g.initializer[0]
    with open("data", "wb") as data:
        for tensor in *inner, *graph.initializer:
            onnx.external_data_helper.set_external_data(tensor, "data", data.tell())
            data.write(tensor.raw_data + b"?")
            tensor.ClearField("raw_data")
    pathlib.Path("m.onnx").write_bytes(made.SerializeToString())
    return onnx.load_from_string(whole), arrays


def gathers_data():
    whole, arrays = save_scattered()
    assert saved({}) == whole
    data = pathlib.Path("out.onnx").read_bytes()
    assert [data.index(a.tobytes()) % 64 for a in arrays] == [0] * len(arrays)
    saved({}, "out.onnx")
    assert pathlib.Path("out.onnx").read_bytes() == data


def destinations():
    whole, _ = save_scattered()
    tu.fails(2, "data holds the weights of m.onnx", "tnet m.onnx --save data")
    assert onnx.load_from_string(process.shell("tnet m.onnx --save - | cat")) == whole
    tu.run("tnet m.onnx --save m.onnx.gz")
    assert onnx.load_from_string(gzip.open("m.onnx.gz").read()) == whole
    before = {path: path.read_bytes() for path in pathlib.Path().iterdir()}
    done = process.run("tnet m.onnx --save m.onnx".split(), file_limit=9000)
    assert done.returncode == 1 and b"cannot write" in done.stderr, done
    assert {path: path.read_bytes() for path in pathlib.Path().iterdir()} == before
    for _ in range(2):
        tu.run("tnet m.onnx --save m.onnx")
        assert onnx.load("m.onnx", load_external_data=False) == whole


def refusals():
    onnx.save(head(), "m.onnx")
    for status, pattern, words in [
        (2, "not go with --output", "--output y"),
        (2, "not go with --info", "--info"),
        (2, "none of -o", "-o y.npy"),
        (2, "reads no records", "m.onnx"),
        (2, "no weight or input bias", "-p bias=1."),
        (1, "parameter x: it is an input", "-p x=[[1.]]"),
        (1, "parameter b: .* how many axes", "-p b=[[1.]]"),
        (1, "parameter b: it is i64", "-p b=[1]"),
    ]:
        tu.fails(status, pattern, f"tnet m.onnx --save out.onnx {words}")
    for words in "-o out.onnx", "-o OUT.ONNX.gz", "--format onnx":
        tu.fails(2, "tnet MODEL .* --save", f"tfield m.onnx {words}")
    assert os.listdir() == ["m.onnx"]


def huge():
    made = head()
    large = made.graph.initializer.add(name="large", data_type=2, dims=[1 << 31], data_location=1)
    large.external_data.add(key="location", value="m.onnx.data")
    pathlib.Path("m.onnx").write_bytes(made.SerializeToString())
    with open("m.onnx.data", "wb") as data:
        data.seek((1 << 31) - 1)
        data.write(b"\x07")
    os.rename("m.onnx", "old.onnx")
    tu.fails(2, "m.onnx.data holds the weights of old.onnx", "tnet old.onnx --save m.onnx")
    os.rename("old.onnx", "m.onnx")
    np.savez("p.npz", w=reals(40, 50), b=reals(50))
    tu.run("tnet m.onnx -p p.npz --save m.onnx")
    onnx.checker.check_model("m.onnx")
    got = tu.one(["tmath", "large = large[-2:]", "m.onnx"])
    tu.assert_records([got], [{**np.load("p.npz"), "large": np.uint8([0, 7])}])
    os.remove("m.onnx.data")
