"""Who draws alike and who does not: records, stages and the tests of tbatch --keep."""

import os

import numpy as np

import tu

NOISE = "tmath --seed 1 'x + uniform(shape(x))'"
DROP = "tmath 'x * (uniform(shape(x)) < .5)'"


def through(commands, *records, env=None):
    """As in a shell: the stream's notes pass too."""
    return tu.run(["bash", "-o", "pipefail", "-c", commands], *records, env=env)


def count_different(records):
    return len({record["x"].tobytes() for record in records})


def rows():
    clip = {"key": "a", "x": np.zeros((3, 4, 5))}
    got = through(f"tbatch --split | {NOISE}", clip, {**clip, "key": "b"})
    assert count_different(got) == 6 and [r["subkey"] for r in got] == [0, 1, 2] * 2
    assert count_different(through(f"tbatch --split | tbatch --split | {NOISE}", clip)) == 12
    nested = through("tbatch --split | tbatch --split", clip)
    want = tu.run(NOISE, *nested)
    assert tu.encode(tu.run(NOISE, *nested[::-1])[::-1]) == tu.encode(want)
    stored = through(f"tfield --format jsonl | {NOISE}", *nested)
    assert [r["x"].tolist() for r in stored] == [r["x"].tolist() for r in want]
    assert count_different(through(f"tfield --keep key,x | {NOISE}", *nested)) == 12
    assert list(tu.run("tfield --keep x", *nested)[0]) == ["x"]
    # Rows with keys of their own, or with none, need nothing more.
    assert list(tu.run("tbatch --split", {"key": ["a", "b"], "x": [1, 2]})[0]) == ["key", "x"]
    assert list(tu.run("tbatch --split", {"x": [1, 2]})[0]) == ["x"]
    assert through("tbatch --split | tmath 'x + 1'", {"key": "a", "y": [5]})[0]["y"] == 6


def rows_in_batches():
    frames = np.zeros((6, 4, 4, 1), "f4")
    clip = {"key": "a", "x": frames, "y": frames}
    augment = "taugment --seed 1 --noise 1 -f x,y"
    alone = through(f"tbatch --split | {augment}", clip)
    assert count_different(alone) == 6 and all((r["x"] == r["y"]).all() for r in alone)
    tu.assert_records(through(f"tbatch --split --size 4 | {augment} | tbatch --split", clip), alone)


def rows_join():
    tu.run("tbatch --split -o y.npys", {"key": "a", "x": np.arange(9) * 2})
    joined = "tbatch --split --repeat 2 --shuffle 9 --seed 1 | tfield --add y=y.npys"
    got = through(joined, {"key": "a", "x": np.arange(9)})
    assert len(got) == 18 and all(r["y"] == 2 * r["x"] for r in got)


def repeats():
    sample = {"key": "a", "x": np.zeros((2, 3))}
    got = through(f"tbatch --repeat 2 | tbatch --repeat 3 | {NOISE}", sample)
    assert count_different(got) == 6 and [r["epoch"] for r in got] == [0, 0, 1, 1, 2, 2]
    batched = "tbatch --split --repeat 2 --size 4 | tbatch --repeat 3 | tbatch --split"
    assert count_different(through(f"{batched} | {NOISE}", sample)) == 12


def twins():
    ones = np.ones(40000)
    seed = {"TU_SEED": "1"}

    def share(*command, env=None):
        return round(tu.one(command, ones, env=env).mean() * 16)

    assert share("tpipe", "--seed", 1, f"{DROP} | {DROP}") == 4
    assert share("tpipe", f'{DROP} | tpipe "{DROP} | {DROP}" | {DROP}', env=seed) == 1
    assert share("tgrad", "--dy", 1, f"{DROP} | {DROP}", env=seed) == 4
    assert share("tpipe", f"{DROP} --seed 2 | {DROP} --seed 2") == 8
    loss = f"tmath 'x * w' | {DROP} | {DROP} | tmath 'mean(x)'"
    trained = tu.one(["toptim", "sgd", "--lr", 1, "-p", "w=0.", "--minimize", loss], ones, env=seed)
    assert abs(trained["w"] + .25) < .02
    first = tu.one(DROP, ones, env=seed)
    assert (tu.one(["tpipe", f"{DROP} | {DROP}"], ones, env=seed) <= first).all()
    picture = np.arange(900.).reshape(30, 30)
    pair = "taugment --rotate 0:90 -f a | taugment --rotate 0:90 -f b"
    got = tu.one(["tpipe", f"{pair} | {pair}"], {"a": picture, "b": picture}, env=seed)
    tu.assert_same(got["a"], got["b"])


def sieves():
    keyed = [{"key": f"k{i}", "x": i} for i in range(1000)]

    def kept(records, *tests, is_joined=False):
        text = " | ".join(f"tbatch --keep '{test}'" for test in tests)
        got = through(f'tpipe "{text}"' if is_joined else text, *records, env={"TU_SEED": "1"})
        return [int(r["x"] if isinstance(r, dict) else r) for r in got]

    ranges = "uniform([]) < .6", "u = uniform([]); (u >= .6) & (u < .8)", ".8 <= uniform([]) < 1"
    for records in keyed, np.arange(1000):
        parts = [kept(records, test) for test in ranges]
        assert sorted(sum(parts, [])) == list(range(1000))
        np.testing.assert_allclose([len(part) for part in parts], [600, 200, 200], atol=60)
        chains = [("uniform([]) >= .6", f"uniform([]) {test}") for test in ("< .5", ">= .5")]
        halves = [kept(records, *chain) for chain in chains]
        assert sorted(sum(halves, [])) == sorted(parts[1] + parts[2])
        assert abs(len(halves[0]) - 200) < 60
        assert kept(records, *chains[0], is_joined=True) == halves[0]
    assert abs(len(kept(keyed, "(uniform([]) < .5) & (uniform([]) < .5)")) - 250) < 60
    assert kept(keyed, "x >= 0", ranges[0], is_joined=True) == kept(keyed, ranges[0])
    assert kept(keyed[::-1], ranges[0]) == kept(keyed, ranges[0])[::-1]


def stored_parts():
    keyed = [{"key": f"k{i}", "x": i} for i in range(6000)]
    half = "tbatch --keep 'uniform([]) < .5' -o half.npys --seed"
    for test, count in (">= .8", 200), ("< .8", 200), ("< .9", 6000), ("% .5 < .1", 200):
        tu.run(f"tbatch --seed 1 --keep 'uniform([]) {test}' -o part.jsonl", *keyed[:count])
        tu.fails(2, "same draws.*--seed", f"{half} 1 --skip-bad part.jsonl")
        assert not os.path.exists("half.npys")
    tu.run(f"{half} 2 part.jsonl")
    assert 8 < len(tu.load("half.npys")) < 32
    # Many records of few keys are parted by key.
    got = tu.run("tbatch --seed 1 --keep 'uniform([]) < .5'", *keyed[:6] * 100)
    assert len(got) == 100 * len({record["x"].item() for record in got})


def after_skip():
    records = [{"x": np.zeros(2)}] * 9
    want = tu.each(NOISE, *records)[5:]
    assert count_different(want) == 4
    for rest in "--skip 5", "--skip 2 | tbatch --skip 3":
        tu.assert_records(through(f"tbatch {rest} | {NOISE}", *records), want)
        tu.assert_records(tu.run(["tpipe", f"tbatch {rest} | {NOISE}"], *records), want)
