"""The demo model in data/models."""

import gzip
import json
import os
import re

import numpy as np
import onnx

import fashion
import tu


def demo_model():
    assert os.path.getsize(fashion.MODEL) < 200_000
    model = onnx.load(fashion.MODEL)
    onnx.checker.check_model(model, full_check=True)
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    assert json.loads(metadata["classes"]) == fashion.CLASSES
    x = fashion.pictures()[1].astype("f4")
    want = fashion.logits(x, fashion.weights())
    batch, single = tu.run(["tnet", fashion.MODEL], x, x[1])
    tu.assert_close(batch, want, 1e-5)
    tu.assert_close(single, want[1], 1e-5)


def read_test_set(name, header):
    with gzip.open(f"/usr/share/datasets/fashion-mnist/t10k-{name}-ubyte.gz") as file:
        return np.frombuffer(file.read(), "u1", offset=header)


def demo_on_test_set():
    x = read_test_set("images-idx3", 16).reshape(-1, 28, 28) / 255
    labels = read_test_set("labels-idx1", 8)
    for key, picture in zip(*fashion.pictures()):
        name, index = key.split("/")
        assert name == fashion.CLASSES[labels[int(index)]] and (picture == x[int(index)]).all(), key
    logits = np.concatenate(tu.each(["tnet", fashion.MODEL], *np.split(x.astype("f4"), 40)))
    stated = re.search(r"([\d.]+)%", (fashion.DATA / "models/README").read_text())[1]
    accuracy = 100 * np.mean(logits.argmax(1) == labels)
    assert abs(accuracy - float(stated)) < 0.1, accuracy


def demo_made_again():
    again, kept = onnx.load("again.onnx"), onnx.load(fashion.MODEL)
    for tensor in *again.graph.initializer, *kept.graph.initializer:
        tensor.ClearField("raw_data")
    assert again == kept
    with open("result.json") as result:
        assert json.load(result)["accuracy"] > 0.5
