"""tfield against dicts and lists."""

import numpy as np

import tu
from sample_records import labels, samples
from tu import assert_records


def moving_fields():
    r = {"a": 1, "b": 2.5, "opt/m": [3], "opt/v": [4]}
    for options, want in {
        "--keep b,a": {"b": 2.5, "a": 1},
        "--keep 'opt/*' --keep a": {"opt/m": [3], "opt/v": [4], "a": 1},
        "--drop 'opt/*,a,none*'": {"b": 2.5},
        "--keep a,b --rename a=c": {"c": 1, "b": 2.5},
        "--rename a=b,b=a --keep a": {"a": 2.5},
        "--get opt/v": np.array([4]),
    }.items():
        assert_records(tu.run("tfield " + options, r), [want])
    assert_records(tu.run("tfield --rename x=y", np.ones(2)), [{"y": np.ones(2)}])
    assert_records(tu.run("tfield --keep x", np.ones(2)), [np.ones(2)])


def joining():
    s = samples()
    left = [{"key": r["key"], "x": r["x"]} for r in s]
    right = [{"key": r["key"], "label": r["label"]} for r in s]
    tu.save("same.npys", *right)
    tu.save("reversed.npys", *right[::-1])
    tu.save("bare.npys", *range(7))
    for option in ("same.npys", "reversed.npys", "label=reversed.npys", "label=bare.npys"):
        assert_records(tu.run("tfield --add " + option, *left), s)
    assert labels("tfield --add same.npys", *({**r, "label": -1} for r in left)) == list(range(7))
    picks = [3, 3, 0, 6, 0, 3, 5]
    tu.save("picks.npys", *(left[i] for i in picks))
    assert labels("tfield --add same.npys picks.npys") == picks
    assert labels("tfield --add - picks.npys", *right) == picks
    twice = [{"key": "a", "label": 1}, {"key": "a", "label": 2}]
    tu.save("twice.npys", *twice)
    tu.save("thrice.npys", *[{"key": "a"}] * 3)
    assert labels("tfield --add twice.npys thrice.npys") == [1, 2, 2]
    assert labels("tfield --add - thrice.npys", *twice) == [1, 2, 2]
