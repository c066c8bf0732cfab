"""The demo model by NumPy in double precision, and the pictures that come with it."""

import os
import pathlib

import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view
from onnx import numpy_helper
from PIL import Image

DATA = pathlib.Path(os.environ["DATA"])
MODEL = str(DATA / "models/fashion.onnx")
CLASSES = (DATA / "models/fashion.txt").read_text().splitlines()


def pictures():
    """The keys, and the pictures as N,H,W from 0 to 1."""
    keys = sorted(f"{path.parent.name}/{path.stem}" for path in DATA.glob("fashion/*/*.png"))
    assert len(keys) == 12, keys
    return keys, np.stack([Image.open(DATA / f"fashion/{key}.png") for key in keys]) / 255


def weights(path=MODEL):
    return {t.name: numpy_helper.to_array(t) for t in onnx.load(path).graph.initializer}


def embeddings(x, w):
    x = x[:, None].astype(float)
    for conv in "conv1", "conv2", "conv3":
        windows = sliding_window_view(np.pad(x, [(0, 0)] * 2 + [(1, 1)] * 2), (3, 3), (2, 3))
        x = np.tensordot(windows, w[f"{conv}.weight"], ([1, 4, 5], [1, 2, 3])) + w[f"{conv}.bias"]
        x = x.clip(0).transpose(0, 3, 1, 2)
        x = sliding_window_view(x, (2, 2), (2, 3))[:, :, ::2, ::2].max((4, 5))
    return (x.reshape(len(x), -1) @ w["hidden.weight"].T + w["hidden.bias"]).clip(0)


def logits(x, w):
    return embeddings(x, w) @ w["fc.weight"].T + w["fc.bias"]
