"""The networks in data/examples."""

import json
import os

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import tu


class ResNet18:
    """The network in double precision, channels first. It makes up each weight as it needs it."""

    def __init__(self):
        self.rng = np.random.default_rng(3)
        self.weights = {}

    def weight(self, name, shape, low, high):
        self.weights[name] = low + (high - low) * self.rng.random(shape, np.float32)
        return self.weights[name].astype(float)

    def layer(self, x, conv, norm, channels, size, stride):
        limit = (4 / (x.shape[1] * size * size)) ** 0.5
        w = self.weight(conv + ".weight", (channels, x.shape[1], size, size), -limit, limit)
        x = np.tensordot(windows(x, size, stride, 0), w, ([1, 4, 5], [1, 2, 3]))
        x -= self.weight(norm + ".running_mean", channels, -0.3, 0.3)
        x /= np.sqrt(self.weight(norm + ".running_var", channels, 0.5, 1.5) + 1e-5)
        x *= self.weight(norm + ".weight", channels, 0.5, 1.5)
        x += self.weight(norm + ".bias", channels, -0.3, 0.3)
        self.weights[norm + ".num_batches_tracked"] = np.array(1)
        return x.transpose(0, 3, 1, 2)

    def block(self, x, name, channels):
        stride = channels // x.shape[1]
        y = self.layer(x, name + ".conv1", name + ".bn1", channels, 3, stride).clip(0)
        y = self.layer(y, name + ".conv2", name + ".bn2", channels, 3, 1)
        if stride > 1:
            x = self.layer(x, name + ".downsample.0", name + ".downsample.1", channels, 1, stride)
        return (x + y).clip(0)

    def __call__(self, x):
        x = self.layer(x, "conv1", "bn1", 64, 7, 2).clip(0)
        x = windows(x, 3, 2, -np.inf).max((4, 5))
        for level in range(4):
            for block in range(2):
                x = self.block(x, f"layer{level + 1}.{block}", 64 << level)
        w = self.weight("fc.weight", (1000, 512), -0.1, 0.1)
        return x.mean((2, 3)) @ w.T + self.weight("fc.bias", 1000, -1, 1)


def windows(x, size, stride, fill):
    padded = np.pad(x, [(0, 0)] * 2 + [(size // 2,) * 2] * 2, constant_values=fill)
    return sliding_window_view(padded, (size, size), (2, 3))[:, :, ::stride, ::stride]


def save_safetensors(path, tensors):
    header, offset = {}, 0
    for name, a in tensors.items():
        header[name] = {"dtype": {"f": "F32", "i": "I64"}[a.dtype.kind], "shape": a.shape,
                        "data_offsets": [offset, offset + a.nbytes]}
        offset += a.nbytes
    text = json.dumps(header).encode()
    with open(path, "wb") as out:
        out.write(len(text).to_bytes(8, "little") + text)
        out.writelines(a.tobytes() for a in tensors.values())


def resnet18():
    pictures = np.random.default_rng(4).normal(size=(2, 45, 70, 3)).astype("f4")
    network = ResNet18()
    want = network(pictures.transpose(0, 3, 1, 2))
    save_safetensors("model.safetensors", network.weights)
    with open(os.environ["DATA"] + "/examples/resnet18.pipeline") as text:
        command = ["tpipe", "-p", "model.safetensors", text.read()]
    batch, single = tu.run(command, pictures, pictures[1])
    tu.assert_close(batch, want, 1e-4)
    tu.assert_close(single, want[1], 1e-4)
