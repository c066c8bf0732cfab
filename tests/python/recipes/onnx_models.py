"""The recipes for ONNX models, against the demo model in NumPy."""

import json
import pathlib

import numpy as np
import onnx
from PIL import Image
from scipy import special

import fashion
import tu
from recipes.page import recipe


def columns(path):
    rows = [json.loads(line) for line in pathlib.Path(path).read_text().splitlines()]
    return {name: [row[name] for row in rows] for name in rows[0]}


@recipe("Classify a folder")
def classify(run):
    keys, x = fashion.pictures()
    chances = special.softmax(fashion.logits(x, fashion.weights()), 1)
    run()
    got = columns("labels.jsonl")
    assert got["key"] == keys and got["name"] == [fashion.CLASSES[i] for i in chances.argmax(1)]
    tu.assert_close(np.array(got["score"]), chances.max(1), 1e-4)


@recipe("Find nearest neighbours by their embeddings")
def neighbours(run):
    keys, x = fashion.pictures()
    vectors = fashion.embeddings(x, fashion.weights())
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    order = np.argsort(-vectors @ vectors.T)[:, 1:4]
    run()
    assert columns("nearest.jsonl") == {"key": keys, "nearest": np.take(keys, order).tolist()}


@recipe("Draw a saliency map")
def saliency(run):
    """A blank background ties in the pooling, where there is no one gradient; noise parts it."""
    path = "fashion/sandal/8.png"
    noise = np.random.default_rng(0).integers(0, 32, (28, 28))
    pixels = np.uint8(np.asarray(Image.open(path)) * 0.85 + noise)
    Image.fromarray(pixels).save(path)
    x, w, steps = pixels / 255, fashion.weights(), 1e-7 * np.eye(784).reshape(-1, 28, 28)
    slopes = (fashion.logits(x + steps, w).max(1) - fashion.logits(x[None], w).max()) / 1e-7
    run()
    tu.assert_close(np.load("saliency.npy"), abs(slopes).reshape(28, 28), 1e-3)
    assert min(Image.open("saliency.png").size) > 200


@recipe("Fine-tune a new head and save it")
def new_head(run):
    run()
    onnx.checker.check_model(onnx.load("tuned.onnx"), full_check=True)
    old, new = fashion.weights(), fashion.weights("tuned.onnx")
    assert list(old) == list(new)
    assert {name for name in old if not np.array_equal(old[name], new[name])} == {
        "fc.weight", "fc.bias"}
    chances = special.softmax(fashion.logits(fashion.pictures()[1], new), 1)
    assert chances.shape == (12, 4) and (chances[range(12), np.arange(12) // 3] > 0.5).all()
