"""Small ONNX models for the tests, built by ONNX's own library, and calls of tnet on them."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

import tu


def node(kind, inputs, outputs="y", **attributes):
    """Names are words with spaces between them; - is one that is left out."""
    ins, outs = (["" if w == "-" else w for w in names.split()] for names in (inputs, outputs))
    for name, value in attributes.items():
        if isinstance(value, np.ndarray):
            attributes[name] = numpy_helper.from_array(value)
    return helper.make_node(kind, ins, outs, **attributes)


def element_type(dtype):
    if np.dtype(dtype).kind in "SU":
        return onnx.TensorProto.STRING
    return numpy_helper.from_array(np.zeros(0, dtype)).data_type


def port(name, like=None):
    """`like` is an array, a pair of a type and a shape with names for open lengths, or None."""
    if like is None:
        return helper.make_empty_tensor_value_info(name)
    dtype, shape = like if isinstance(like, tuple) else (like.dtype, like.shape)
    return helper.make_tensor_value_info(name, element_type(dtype), shape)


def graph(nodes, inputs=None, outputs="y", weights=None):
    """Inputs and outputs are dicts of what `port` takes, or just names."""
    ins, outs = (
        list(map(port, p.split()) if isinstance(p, str) else map(port, p, p.values()))
        for p in (inputs or {}, outputs)
    )
    stored = [numpy_helper.from_array(np.asarray(a), name) for name, a in (weights or {}).items()]
    return helper.make_graph(nodes, "test", ins, outs, stored)


def model(nodes, inputs=None, outputs="y", weights=None, opset=17):
    made = helper.make_model(graph(nodes, inputs, outputs, weights))
    made.opset_import[0].version = opset
    return made


def save(path, *parts, **options):
    onnx.save(model(*parts, **options), path)
    return path


def outputs_of(path, inputs, names="y"):
    """The tensors of these names, for a dict of inputs."""
    chosen = ",".join(f"out{i}={name}" for i, name in enumerate(names.split()))
    record = tu.one(["tnet", path, "--output", chosen], inputs or {"unused": 0})
    return [record[f"out{i}"] for i in range(len(names.split()))]


def one_node(kind, inputs, outputs="y", opset=17, **attributes):
    """Saves a model of one node, for a list of arrays in which None is an input that is left out.
    Gives its path and its record, whose fields are a, b, c..."""
    record = {chr(ord("a") + i): np.asarray(a) for i, a in enumerate(inputs) if a is not None}
    names = " ".join("-" if a is None else chr(ord("a") + i) for i, a in enumerate(inputs))
    nodes = [node(kind, names, outputs, **attributes)]
    return save("node.onnx", nodes, record, outputs, opset=opset), record


def operate(kind, inputs, outputs="y", **options):
    """What one operator gives: a tensor, or a list if several outputs are named."""
    results = outputs_of(*one_node(kind, inputs, outputs, **options), outputs)
    return results if " " in outputs else results[0]


def refuses(pattern, kind, inputs, outputs="y", **options):
    path, record = one_node(kind, inputs, outputs, **options)
    tu.fails(1, rf"node y \({kind}\): .*{pattern}", ["tnet", path], record or {"unused": 0})


def check_gradient(path, record, variables, output="y"):
    """Holds an output's gradient against finite differences; f64 models can be held closest."""
    (result,) = outputs_of(path, record, output)
    np.save("dy.npy", np.random.default_rng(0).standard_normal(result.shape))
    pipeline = f"tnet {path} --output {output}"
    tu.one(["tgrad", "--check", "--wrt", variables, "--dy", "dy.npy", pipeline], record)
