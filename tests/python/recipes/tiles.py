"""The manual's recipes for large pictures, with models whose answers are known."""

from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

import models
import tu
from models import node
from recipes.page import recipe


def save_colour_finder(path, side=640):
    """A YOLO head with a candidate for each of red, green and blue: the box around that colour."""
    nodes = []
    for name, other in ("x", 2), ("y", 3):
        nodes += [
            node("ReduceMax", "images", f"{name}any", axes=[other], keepdims=0),
            node("Floor", f"{name}any", f"{name}set"),
            node("Mul", f"{name}set up", f"{name}up"),
            node("Mul", f"{name}set down", f"{name}down"),
            node("ReduceMax", f"{name}up", f"{name}high", axes=[2]),
            node("ReduceMax", f"{name}down", f"{name}rest", axes=[2]),
            node("Sub", f"side {name}rest", f"{name}low"),
            node("Mean", f"{name}low {name}high", f"{name}centre"),
            node("Sub", f"{name}high {name}low", f"{name}size"),
        ]
    nodes += [
        node("ReduceMax", "xset", "found", axes=[2]), node("Mul", "found eye", "scores"),
        node("Concat", "xcentre ycentre xsize ysize scores", "rows", axis=2),
        node("Transpose", "rows", "output0", perm=[0, 2, 1]),
    ]
    up = np.arange(1, side + 1, dtype="f4")
    weights = {"up": up, "down": up[::-1], "side": np.float32(side), "eye": np.eye(3, dtype="f4")}
    models.save(path, nodes, {"images": ("f4", [1, 3, side, side])}, "output0", weights)


@recipe("Find small objects in large pictures")
def small_objects(run):
    save_colour_finder("yolo.onnx")
    objects = {
        "wide": ((1100, 1700), [(0, 530, 540, 560, 570), (0, 1300, 20, 1320, 50),
                                (1, 620, 100, 660, 130), (2, 200, 600, 1500, 700)]),
        "small": ((320, 700), [(1, 30, 40, 680, 90)]),
    }
    Path("aerial").mkdir()
    for key, (size, rows) in objects.items():
        picture = np.zeros((*size, 3), np.uint8)
        for colour, x0, y0, x1, y1 in rows:
            picture[y0:y1, x0:x1, colour] = 255
        Image.fromarray(picture).save(f"aerial/{key}.png")
    run()
    for key, (size, rows) in objects.items():
        lines = np.loadtxt(next(Path("labelled/labels").rglob(f"{key}.txt")), ndmin=2)
        centres, sides = lines[:, 1:3] * size[::-1], lines[:, 3:5] * size[::-1]
        found = np.rint(np.c_[lines[:, 0], centres - sides / 2, centres + sides / 2])
        assert sorted(map(tuple, found)) == sorted(rows), found
        written = Image.open(next(Path("labelled/images").rglob(f"{key}.*")))
        tu.assert_same(np.asarray(written), np.asarray(Image.open(f"aerial/{key}.png")))
    tiles = {tile["key"].item().split(b"/")[-1]: tile for tile in tu.run("tread tiles")}
    assert len(tiles) == 2 * 3 + 2, list(tiles)
    tu.assert_close(tiles[b"small-y000-x060"]["boxes"], [[0, 40, 620, 90]], 1e-4)


@recipe("Segment a volume that is too large for its network")
def volume(run):
    rng = np.random.default_rng(1)
    scan, kernels = rng.integers(0, 9, (20, 50, 70)), rng.integers(-3, 4, (3, 1, 3, 3, 3))
    np.save("scan.npy", np.float32(scan))
    models.save("unet.onnx", [node("Conv", "x w", pads=[1] * 6)], {"x": ("f4", [1, 1, 32, 32, 32])},
                weights={"w": np.float32(kernels)})
    run()
    scores = np.array([ndimage.correlate(scan, kernel[0], mode="constant") for kernel in kernels])
    chosen = np.take_along_axis(scores, np.load("organs.npy")[None], 0)[0]
    tu.assert_same(chosen, scores.max(0))
