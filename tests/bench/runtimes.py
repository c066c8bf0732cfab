"""ONNX Runtime and OpenVINO as peers: each with its model loaded, in f32, on our cores."""

import os

import numpy as np
import onnxruntime
import openvino
from onnx import TensorProto, helper, numpy_helper

CORES = len(os.sched_getaffinity(0))


def onnx_runtime(model):
    """Each of these gives a function from a dict of inputs to the first output."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = CORES
    session = onnxruntime.InferenceSession(model, options)
    return lambda inputs: session.run(None, inputs)[0]


def open_vino(model):
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": CORES}
    request = openvino.Core().compile_model(str(model), "CPU", settings).create_infer_request()
    return lambda inputs: request.infer(inputs, share_inputs=True, share_outputs=True)[0]


RUNTIMES = {"ONNX Runtime": onnx_runtime, "OpenVINO": open_vino}


def save_layers(path, shape, filters, groups):
    """A chain of padded convolutions from x to y, both with their channels last, as ours are."""
    nodes = [helper.make_node("Transpose", ["x"], ["t0"], perm=[0, 3, 1, 2])]
    for i, w in enumerate(filters):
        nodes.append(helper.make_node("Conv", [f"t{i}", f"w{i}"], [f"t{i + 1}"], group=groups,
                                      pads=[len(w) // 2] * 4))
    nodes.append(helper.make_node("Transpose", [f"t{len(filters)}"], ["y"], perm=[0, 2, 3, 1]))
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name in "xy")
    weights = [numpy_helper.from_array(np.ascontiguousarray(w.transpose(3, 2, 0, 1)), f"w{i}")
               for i, w in enumerate(filters)]
    model = helper.make_model(helper.make_graph(nodes, "layers", [x], [y], weights), ir_version=8,
                              opset_imports=[helper.make_opsetid("", 17)])
    with open(path, "wb") as out:
        out.write(model.SerializeToString())
