"""The recipe for sparse tokens, against SciPy."""

import numpy as np
from scipy import sparse

from recipes.page import recipe


@recipe("Train a linear model on sparse tokens")
def linear_model(run):
    rng = np.random.default_rng(3)
    words = rng.choice(10**6, 200, replace=False)
    meaning = rng.standard_normal(200)
    for name, count in ("train", 2048), ("test", 500):
        chosen = rng.integers(0, 200, (count, 12))
        is_there = np.arange(12) < rng.integers(6, 13, (count, 1))
        tokens = np.where(is_there, words[chosen], -1)
        label = (meaning[chosen] * is_there).sum(1) > 0
        np.savez(name, tokens=tokens, label=label.astype("f4"))
    accuracy = float(run())
    model = np.load("linear.npz")
    counts = sparse.csr_matrix((np.ones(is_there.sum()), (is_there.nonzero()[0], tokens[is_there])),
                               (count, 10**6))
    assert abs(accuracy - np.mean((counts @ model["w"] + model["b"] > 0) == label)) < 0.003
    assert accuracy > 0.85, accuracy
    assert set(model["w"].nonzero()[0]) == set(words)
