"""The manual's recipe for tables, against the sample's own XML."""

import csv
from pathlib import Path

import numpy as np
from PIL import Image

from recipes.detection import KEYS, objects, picture
from recipes.page import recipe


def rows(path):
    with open(path, newline="") as table:
        return [
            (row["key"], row["classes"], float(row["boxes_0"]), float(row["area"]))
            for row in csv.DictReader(table)
        ]


@recipe("Put boxes in a spreadsheet, and pick out the smallest")
def spreadsheet(run):
    run()
    want = [
        (key, name, box[0], np.prod(box[2:] - box[:2]))
        for key in KEYS
        for name, box in zip(*objects(key))
    ]
    assert rows("boxes.csv") == want
    assert rows("smallest.csv") == sorted(want, key=lambda row: row[3])[:5]
    counts = {key: len(objects(key)[0]) for key in KEYS}
    most = sorted(KEYS, key=counts.get, reverse=True)[:2]
    assert len(list(Path("crowded").rglob("*.png"))) == 2
    for key in most:
        assert np.array_equal(Image.open(f"crowded/{counts[key]:03}/seen-{key}.png"), picture(key))
