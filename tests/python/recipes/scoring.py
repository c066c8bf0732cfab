"""The manual's recipe for scores and their report."""

import json
from pathlib import Path

import numpy as np

from recipes.detection import KEYS, centred, objects, picture
from recipes.page import recipe


@recipe("Score saved predictions, and send the report to a colleague")
def saved_predictions(run):
    """All is found, but for one of the cat's eyes."""
    classes = sorted({name for key in KEYS for name in objects(key)[0]})
    Path("predict/labels").mkdir(parents=True)
    for key in KEYS:
        names, boxes = objects(key)
        rows = np.c_[[classes.index(name) for name in names],
                     centred(boxes) / (picture(key).shape[1::-1] * 2), [0.8] * len(names)]
        np.savetxt(f"predict/labels/{key}.txt", rows[:-1] if key == "cat" else rows, "%g")
    run()
    got = json.loads(Path("classes.json").read_text())
    assert got["classes"] == classes
    assert got["class_recall"] == [0.5 if name == "eye" else 1 for name in classes]
    np.testing.assert_allclose(got["class_ap50"], [51 / 101 if n == "eye" else 1 for n in classes])
    page = Path("report/index.html").read_text()
    assert page.count("data:image/jpeg") == 1 and "1 missed · 2 right" in page
