"""The manual's recipe for video, with a model that finds what is bright."""

import subprocess

import numpy as np
import onnx
from onnx import helper, numpy_helper

from recipes.page import recipe

HEIGHT, WIDTH, FRAMES = 120, 160, 6


def save_model(path):
    """One box, whose score is the brightest value squared; and candidates that score 0."""
    boxes = np.zeros((1, 5, 20), "f4")
    boxes[0, :4] = np.c_[[320, 320, 320, 240]]
    scored = np.zeros_like(boxes)
    scored[0, 4, 0] = 1
    constants = {"boxes": boxes, "scored": scored}
    graph = helper.make_graph(
        [helper.make_node("ReduceMax", ["images"], ["most"], keepdims=0),
         helper.make_node("Mul", ["most", "most"], ["score"]),
         helper.make_node("Mul", ["score", "scored"], ["scores"]),
         helper.make_node("Add", ["scores", "boxes"], ["output0"])],
        "bright",
        [helper.make_tensor_value_info("images", onnx.TensorProto.FLOAT, [1, 3, 640, 640])],
        [helper.make_tensor_value_info("output0", onnx.TensorProto.FLOAT, boxes.shape)],
        [numpy_helper.from_array(value, name) for name, value in constants.items()])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)])
    helper.set_model_props(model, {"names": "{0: 'lamp'}"})
    onnx.save(model, path)


def ffmpeg(words, data=b""):
    command = ["ffmpeg", "-v", "error", *words.split()]
    return subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout


@recipe("Annotate a video")
def annotate(run):
    save_model("yolo11n.onnx")
    frames = np.zeros((FRAMES, HEIGHT, WIDTH, 3), "u1")
    frames[1::2, 50:70, 70:90] = 255
    ffmpeg(f"-f rawvideo -pix_fmt rgb24 -s {WIDTH}x{HEIGHT} -i - in.mp4", frames.tobytes())
    run()
    shown = np.frombuffer(ffmpeg("-i out.mp4 -f rawvideo -pix_fmt rgb24 -"), "u1")
    blue = shown.reshape(frames.shape)[..., 2]
    for side in blue[:, 45:85, 40], blue[:, 45:85, 119], blue[:, 89, 45:115]:
        assert (side.mean(1) > 100).tolist() == [False, True] * 3, side.mean(1)
