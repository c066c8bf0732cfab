#!/usr/bin/python3
"""Writes the demo model, untrained. It needs Debian's python3-onnx.

Usage: fashion-graph.py CLASSES.txt OUT.onnx
"""

import json
import sys
from pathlib import Path

import numpy as np
import onnx  # type: ignore[import]
from onnx import helper, numpy_helper


def weights_of(layer: str, shape: tuple[int, ...], rng: np.random.Generator) -> list[object]:
    """He's initial values, in PyTorch's layout."""
    weight = rng.normal(0, (2 / np.prod(shape[1:])) ** 0.5, shape)
    return [
        numpy_helper.from_array(weight.astype("f4"), f"{layer}.weight"),
        numpy_helper.from_array(np.zeros(shape[0], "f4"), f"{layer}.bias"),
    ]


def node(kind: str, inputs: list[str], output: str, **attributes: object) -> object:
    return helper.make_node(kind, inputs, [output], f"{output}/{kind}", **attributes)


def dense(layer: str, source: str, output: str) -> object:
    return node("Gemm", [source, f"{layer}.weight", f"{layer}.bias"], output, transB=1)


def block(number: int, source: str) -> list[object]:
    conv, relu, pool = (f"{name}{number}" for name in ("conv", "relu", "pool"))
    return [
        node("Conv", [source, f"{conv}.weight", f"{conv}.bias"], conv,
             kernel_shape=[3, 3], pads=[1, 1, 1, 1]),
        node("Relu", [conv], relu),
        node("MaxPool", [relu], pool, kernel_shape=[2, 2], strides=[2, 2]),
    ]


def port(name: str, *shape: int) -> object:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", *shape])


def graph(class_count: int) -> object:
    nodes = [
        *block(1, "input"), *block(2, "pool1"), *block(3, "pool2"),
        node("Flatten", ["pool3"], "flat"),
        dense("hidden", "flat", "hidden"),
        node("Relu", ["hidden"], "embedding"),
        dense("fc", "embedding", "logits"),
    ]
    shapes: dict[str, tuple[int, ...]] = {
        "conv1": (16, 1, 3, 3), "conv2": (32, 16, 3, 3), "conv3": (48, 32, 3, 3),
        "hidden": (64, 48 * 3 * 3), "fc": (class_count, 64),
    }
    rng = np.random.default_rng(0)
    weights = [w for layer, shape in shapes.items() for w in weights_of(layer, shape, rng)]
    return helper.make_graph(
        nodes, "fashion", [port("input", 1, 28, 28)], [port("logits", class_count)], weights)


def main(classes_path: str, out_path: str) -> None:
    classes = Path(classes_path).read_text().splitlines()
    model = helper.make_model(
        graph(len(classes)), producer_name="tensorutils", ir_version=8,
        opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, {
        "description": "Classifies Fashion-MNIST's pictures, scaled to 0...1",
        "classes": json.dumps(classes),
    })
    onnx.save(model, out_path)


if __name__ == "__main__":
    main(*sys.argv[1:])
