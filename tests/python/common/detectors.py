"""A detector small enough to follow by hand, with the output and metadata of YOLO's exports."""

import numpy as np
import onnx

import models
from models import node


def with_metadata(model, path, **metadata):
    onnx.helper.set_model_props(model, {key: str(value) for key, value in metadata.items()})
    onnx.save(model, path)
    return path


def colour_finder(path, side, cell, **metadata):
    """Each cell is an anchor with a box of four cells each way. Its classes are red, green and
    blue, and its scores how far that colour is above the mean of the other two."""
    count = side // cell
    y, x = (np.mgrid[:count, :count].reshape(2, 1, -1) + 0.5) * cell
    boxes = np.float32([np.vstack([x, y, 4 * cell + 0 * x, 4 * cell + 0 * y])])
    weights = {"head": np.float32(1.5 * np.eye(3) - 0.5).reshape(3, 3, 1, 1), "anchors": boxes,
               "flat": np.int64([1, -1, count * count])}
    nodes = [
        node("AveragePool", "images", "cells", kernel_shape=[cell] * 2, strides=[cell] * 2),
        node("Conv", "cells head", "lead"),
        node("Relu", "lead", "planes"),
        node("Reshape", "planes flat", "scores"),
        node("Concat", "anchors scores", "output0", axis=1),
    ]
    model = models.model(nodes, {"images": (np.float32, [1, 3, side, side])}, "output0", weights)
    names = {0: "red", 1: "green", 2: "blue"}
    return with_metadata(model, path, **{"task": "detect", "names": names, **metadata})


def patch(height, width, box, colour):
    """A black picture with a box in one of the three colours."""
    picture = np.zeros((height, width, 3), np.uint8)
    picture[box[1]:box[3], box[0]:box[2], colour] = 255
    return picture
