"""Boxes, scores and augmentation. Each function makes its files and returns a Race."""

import contextlib
import importlib
import io
import json
import math
import os
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import torch
import torchvision

from harness import Race, rng

MEASURES = "ap ap50 ap75 ap_small ap_medium ap_large ar1 ar10 ar100 ar_small ar_medium ar_large"


def nms():
    corners, sizes = rng.uniform(0, 1000, (30000, 2)), rng.uniform(20, 200, (30000, 2))
    scores = rng.permutation(30000)[:, None] / 30000
    np.save("x.npy", np.hstack([corners, corners + sizes, scores]).astype(np.float32))

    def peer():
        x = torch.from_numpy(np.load("x.npy"))
        np.save("peer.npy", x[torchvision.ops.nms(x[:, :4], x[:, 4], 0.5)].numpy())

    return Race("NMS of 30,000 boxes", "tbox nms x.npy -o ours.npy", {"torchvision": peer},
                lambda _: np.testing.assert_array_equal(np.load("ours.npy"), np.load("peer.npy")))


def write_coco():
    images = [{"id": i, "file_name": f"{i}.jpg", "height": 480, "width": 640} for i in range(1000)]
    truth, detections = [], []
    for image in range(1000):
        for _ in range(7):
            box = np.r_[rng.uniform(0, 300, 2), rng.uniform(8, 180, 2)].round(2)
            label = int(rng.integers(1, 81))
            truth.append({"id": len(truth) + 1, "image_id": image, "category_id": label,
                          "bbox": box.tolist(), "area": box[2] * box[3], "iscrowd": 0})
            for _ in range(12):
                guess = label if rng.random() < 0.5 else int(rng.integers(1, 81))
                near = (box * rng.normal(1, 0.1, 4)).round(2).tolist()
                detections.append({"image_id": image, "category_id": guess, "bbox": near,
                                   "score": round(rng.random(), 5)})
    categories = [{"id": i, "name": f"class {i}"} for i in range(1, 81)]
    dataset = {"info": {}, "images": images, "annotations": truth, "categories": categories}
    Path("truth.json").write_text(json.dumps(dataset))
    Path("detections.json").write_text(json.dumps(detections))


def coco_scorer(loader, evaluator):
    def find(path):
        module, name = path.rsplit(".", 1)
        return getattr(importlib.import_module(module), name)

    def score():
        with contextlib.redirect_stdout(io.StringIO()):
            truth = find(loader)("truth.json")
            load = getattr(truth, "loadRes", None) or truth.load_res
            scoring = find(evaluator)(truth, load("detections.json"), "bbox")
            scoring.evaluate()
            scoring.accumulate()
            scoring.summarize()
        return np.array(scoring.stats[:12])

    return score


def coco():
    write_coco()

    def agree(stats):
        ours = np.load("ours.npz")
        np.testing.assert_allclose([ours[name] for name in MEASURES.split()], stats, atol=1e-6)

    peers = {
        "pycocotools": coco_scorer("pycocotools.coco.COCO", "pycocotools.cocoeval.COCOeval"),
        "faster-coco-eval": coco_scorer("faster_coco_eval.COCO",
                                        "faster_coco_eval.COCOeval_faster"),
        "hotcoco": coco_scorer("hotcoco.COCO", "hotcoco.COCOeval"),
    }
    return Race("COCO scores, 1,000 images, 84,000 detections",
                "tbox eval --truth truth.json detections.json -o ours.npz", peers, agree)


def random_crop(height, width):
    """torchvision's RandomResizedCrop."""
    for _ in range(10):
        area = height * width * random.uniform(0.08, 1)
        aspect = math.exp(random.uniform(math.log(3 / 4), math.log(4 / 3)))
        h, w = round(math.sqrt(area / aspect)), round(math.sqrt(area * aspect))
        if h <= height and w <= width:
            y, x = random.randint(0, height - h), random.randint(0, width - w)
            return slice(y, y + h), slice(x, x + w)
    return slice(None), slice(None)


def augment_one(path):
    picture = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
    picture = cv2.resize(picture[random_crop(*picture.shape[:2])], (224, 224))
    if random.random() < 0.5:
        picture = cv2.flip(picture, 1)
    contrast = random.uniform(0.8, 1.2)
    shifts = np.array(cv2.mean(picture)[:3]) * (1 - contrast) + random.uniform(-20, 20)
    table = np.arange(256)[:, None] * contrast + shifts
    return cv2.LUT(picture, table.round().clip(0, 255).astype(np.uint8)[None])


def augment():
    os.mkdir("photos")
    photos = Path(os.environ["SOURCE"], "data/photos")
    sources = [cv2.imread(str(photos / name)) for name in ("cat.png", "rocket.jpg")]
    for i in range(1080):
        picture = np.roll(cv2.resize(sources[i % 2], (500, 375)), i, 1)
        cv2.imwrite(f"photos/{i:04}.jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 90])

    def peer():
        threads = cv2.getNumThreads()
        cv2.setNumThreads(1)
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            np.save("peer.npy", np.stack(list(pool.map(augment_one, Path("photos").iterdir()))))
        cv2.setNumThreads(threads)

    def agree(_):
        """The draws differ, so only the shape and the colours' statistics can."""
        ours, theirs = np.load("ours.npy"), np.load("peer.npy")
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        for measure in (np.mean, np.std):
            got, want = (measure(a[:, ::8, ::8], (0, 1, 2)) for a in (ours, theirs))
            np.testing.assert_allclose(got, want, atol=3)

    return Race(
        "1,080 JPEGs: decode, crop, flip, colour, stack",
        "tpipe 'tread photos | taugment --resized-crop 224,224 --no-antialias --prob .5 --hflip"
        " --brightness -20:20 --contrast .8:1.2' --stack -o ours.npy",
        {"OpenCV, threads": peer},
        agree,
    )


JOBS = [nms, coco, augment]
