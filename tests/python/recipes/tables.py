"""The manual's recipes for tables, against the sample's own XML and SciPy."""

import csv
import json
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.optimize import curve_fit

import tu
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


@recipe("Fit a line to named columns")
def least_squares(run):
    rng = np.random.default_rng(0)
    dose, temperature = rng.integers(0, 50, 40), rng.uniform(20, 37, 40)
    signal = 3 + 0.5 * dose - 0.2 * temperature + rng.normal(size=40)
    with open("plate.csv", "w", newline="") as table:
        csv.writer(table).writerows([
            ["well", "signal", "dose", "temperature"],
            *zip(["A1"] * 40, ["NA", *signal[1:]], dose, temperature),
        ])
    if not tu.has_lapack():
        assert "--with-openblas" in run(1)
        return
    run()
    got = json.loads(Path("fit.json").read_text())
    x, y = np.stack([np.ones(40), dose, temperature])[:, 1:], signal[1:]
    fit, covariance = curve_fit(lambda x, *c: np.dot(c, x), x, y, [1, 1, 1])
    np.testing.assert_allclose(got["fit"], fit, 1e-5)
    np.testing.assert_allclose(got["error"], np.sqrt(np.diag(covariance)), 1e-5)
    np.testing.assert_allclose(got["r2"], np.corrcoef(fit @ x, y)[0, 1] ** 2)
