"""The four pipelines that the package is for, with whichever tools are on the PATH."""

import os
import pathlib

import numpy as np
import PIL.Image
import scipy.signal

import tu
from process import shell


def blur(random):
    stack, psf = random.random((9, 40, 50), "f4"), random.random((3, 5, 4), "f4")
    np.save("stack.npy", stack)
    np.save("psf.npy", psf)
    shell("tconv -w psf.npy --flip --pad same stack.npy -o blurred.npy")
    tu.assert_close(np.load("blurred.npy"), scipy.signal.convolve(stack, psf, "same"), 1e-5)


def convert_dataset():
    shell('tread --no-images "$DATA/detection" | twrite -q coco set')
    os.rename("set/annotations.json", "instances.json")
    os.rename("set/images", "photos")
    shell(
        "tread instances.json --images photos/ | taugment --prob .5 --hflip --letterbox 640,640 |"
        "twrite yolo out/"
    )
    sizes = [PIL.Image.open(path).size for path in pathlib.Path("out/images").rglob("*.jpg")]
    labels = [np.loadtxt(path, ndmin=2) for path in pathlib.Path("out/labels").rglob("*.txt")]
    boxes = np.concatenate(labels)[:, 1:]
    assert sizes == [(640, 640)] * 3 and len(boxes) >= 3 and ((boxes > 0) & (boxes <= 1)).all()


def make_batches():
    shell(
        "tread photos/ | taugment --resized-crop 224,224 | tcast f32 --rescale |"
        "tbatch --size 256 -o 'batch-{n}.npz'"
    )
    images = np.load("batch-0.npz")["image"]
    assert images.shape == (3, 224, 224, 3) and 0 <= images.min() < images.max() <= 1


def train(random):
    x, y, w = (random.random(shape) for shape in ((12, 12), (10, 10), (3, 3)))
    for name, array in dict(x=x, y=y, w=w).items():
        np.save(f"{name}.npy", array)
    shell(
        "tgrad -p w=w.npy 'tconv -w @w | tloss mse --target y.npy' x.npy |"
        "toptim sgd -p w=w.npy --lr .1 -o w.npy"
    )
    error = scipy.signal.correlate(x, w, "valid") - y
    gradient = scipy.signal.correlate(x, 2 * error / error.size, "valid")
    tu.assert_close(np.load("w.npy"), w - 0.1 * gradient, 1e-12)


def run():
    random = np.random.default_rng(0)
    blur(random)
    convert_dataset()
    make_batches()
    train(random)
