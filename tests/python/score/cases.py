"""COCO's truth and results, made up from a seed. tests/fixtures/score has their measures."""

import math
import random

SIDE = 2000


def document(annotations, images=40, classes=3):
    listed = [{"id": 900 - i, "file_name": f"{i}.jpg", "height": SIDE, "width": SIDE}
              for i in range(images)]
    return {"info": {}, "images": listed,
            "annotations": [{"id": i + 1, "iscrowd": 0, **a} for i, a in enumerate(annotations)],
            "categories": [{"id": 2 * i + 1, "name": f"kind {i}"} for i in range(classes)]}


def objects(rng, count):
    for _ in range(count):
        yield {"image_id": 900 - rng.randrange(40), "category_id": 2 * rng.randrange(3) + 1}


def guess(rng, one, **members):
    return {**one, "score": rng.randrange(1, 50) / 50, **members}


def ties(decimals):
    """Each detection's IoU is exactly on a threshold, in decimal arithmetic."""
    rng, scale, truth, found = random.Random(decimals), 10**decimals, [], []
    for one in objects(rng, 400):
        x, y = (rng.randrange(400 * scale) / scale for _ in "xy")
        twentieth, height = rng.randrange(scale, 8 * scale), rng.randrange(9 * scale, 150 * scale)
        box = [x, y, 20 * twentieth / scale, height / scale]
        truth.append({**one, "bbox": box, "area": round(box[2] * box[3])})
        narrower = rng.randrange(10, 20) * twentieth / scale
        found.append(guess(rng, one, bbox=[x, y, narrower, box[3]]))
    return document(truth), found


def people(count, has_boxes):
    """With crowds, unlabelled people, a num_keypoints that disagrees, and over 20 detections."""
    rng, truth, found = random.Random(count), [], []
    for number, one in enumerate(objects(rng, 150)):
        x, y, side = rng.uniform(300, 900), rng.uniform(300, 900), rng.uniform(20, 200)
        points = [(x + rng.random() * side, y + rng.random() * side) for _ in range(count)]
        flags = [0 if number % 9 == 0 else rng.choice([0, 1, 2, 2]) for _ in points]
        listed = [round(v, 2) if f else 0 for p, f in zip(points, flags) for v in (*p, f)]
        truth.append({**one, "bbox": [x, y, side, side], "area": round(side * side * 0.7, 2),
                      "keypoints": listed, "iscrowd": int(number % 13 == 0),
                      "num_keypoints": 0 if number % 17 == 5 else sum(map(bool, flags))})
        for _ in range(25 if number % 50 == 1 else rng.randrange(3)):
            spread, flag = side * rng.uniform(0.005, 0.09), rng.choice([0, 0.8, 1])
            near = [v for p in points for v in (*(round(rng.gauss(c, spread), 2) for c in p), flag)]
            box = {"bbox": [round(v, 2) for v in (x, y, side, side / 2)]} if has_boxes else {}
            found.append(guess(rng, one, keypoints=near, **box))
    return document(truth), found


def turned(x, y, width, height, angle):
    c, s = math.cos(angle), math.sin(angle)
    signs = (-1, -1), (1, -1), (1, 1), (-1, 1)
    corners = [(x + (u * width * c - v * height * s) / 2, y + (u * width * s + v * height * c) / 2)
               for u, v in signs]
    xs, ys = zip(*corners)
    return {"bbox": [min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)],
            "segmentation": [[v for corner in corners for v in corner]], "area": width * height}


def ships():
    rng, truth, found = random.Random(1), [], []
    for number, one in enumerate(objects(rng, 200)):
        length = rng.uniform(30, 260)
        shape = [rng.uniform(300, 700), rng.uniform(300, 700), length, length / 3, rng.random() * 7]
        truth.append({**one, **turned(*shape), "iscrowd": int(number % 15 == 0)})
        for _ in range(rng.randrange(3)):
            spreads = [length / 40] * 4 + [0.1]
            found.append(guess(rng, one, **turned(*map(rng.gauss, shape, spreads))))
    return document(truth), found


FIVE_SIGMAS = [0.03, 0.05, 0.08, 0.1, 0.06]

# The kind, the sigmas, and the truth with its results.
CASES = {
    **{f"ties{decimals}": ("bbox", None, ties(decimals)) for decimals in range(5)},
    "people": ("keypoints", None, people(17, False)),
    "boxed people": ("keypoints", None, people(17, True)),
    "five points": ("keypoints", FIVE_SIGMAS, people(5, False)),
    "ships": ("obb", None, ships()),
}
