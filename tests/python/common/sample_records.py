"""Small labelled records, for the tools that only rearrange them."""

import numpy as np

import tu


def samples(count=7):
    rng = np.random.default_rng(1)
    return [
        {"key": "k" * (i % 3) + str(i), "x": rng.normal(size=(2, 3)).astype("f4"), "label": i}
        for i in range(count)
    ]


def labels(command, *records):
    return [r["label"].tolist() for r in tu.run(command, *records)]
