"""toptim --validate and --keep-best, against gradient descent in NumPy."""

import pathlib
import re

import numpy as np

import tu
from toptim.resuming import assert_unbroken, break_off, command, refused

MODEL = "tmath 'x @ w + b' | tloss mse --target @y"
TRAIN = ["toptim", "sgd", "--lr", ".05", "-p", "p.npz"]


def batches(sizes, slope, seed):
    xs = [np.random.default_rng([seed, i]).normal(size=(size, 2)) for i, size in enumerate(sizes)]
    return [{"x": x, "y": x @ [slope, -slope]} for x in xs]


# The held-out slope is passed on the way to the training's, so the best step is not the last.
DATA = batches([8] * 23, 2, 1)
HELD = batches([7, 7, 1], 1, 2)


def save_files():
    np.savez("p.npz", w=np.zeros(2), b=0., count=7)
    tu.save("data.npys", *DATA)
    tu.save("held.npys", *HELD)


def descend():
    """The weights and the held-out loss after each number of steps."""
    x, y = (np.concatenate([batch[name] for batch in HELD]) for name in "xy")
    path = [(np.zeros(2), 0.)]
    for batch in DATA:
        w, b = path[-1]
        error = batch["x"] @ w + b - batch["y"]
        path.append((w - .1 * error @ batch["x"] / len(error), b - .1 * error.mean()))
    return [w for w, _ in path], np.array([np.mean((x @ w + b - y) ** 2) for w, b in path])


def shown(words, *records):
    done = tu.call(words, *records)
    assert done.returncode == 0, done.stderr
    found = re.findall(r"step (\d+): validation loss ([^\s,]+)", done.stderr.decode())
    return {int(step): float(loss) for step, loss in found}


def rows_of(records):
    return [{"x": x, "y": y} for batch in records for x, y in zip(batch["x"], batch["y"])]


def logged():
    save_files()
    _, losses = descend()
    steps = [5, 10, 15, 20, 23]
    want = [losses[step] if step in steps else np.nan for step in range(1, 24)]
    plain = [*TRAIN, "--minimize", MODEL, "data.npys"]
    words = [*plain, "--validate", "held.npys", "--every", 5]
    for log in "log.csv", "log.jsonl", "log.npys":
        assert tu.encode(tu.run([*words, "--log", log])) == tu.encode(tu.run(plain))
    tables = [np.loadtxt("log.csv", delimiter=",", skiprows=1)]
    for log in tu.load("log.npys"), tu.run("tbatch log.jsonl"):
        tables.append(np.array([[r["step"], r["lr"], r["loss"], r["validation"]] for r in log]))
    for table in tables:
        np.testing.assert_array_equal(table[:, 0], range(1, 24))
        np.testing.assert_allclose(table[:, 3], want, rtol=1e-12)
    lines = shown(words)
    assert list(lines) == [0, *steps] and list(shown(words[:-2])) == [0, 23]
    np.testing.assert_allclose(list(lines.values()), losses[list(lines)], rtol=1e-4)
    assert not tu.call([*words, "-q"]).stderr
    progress = tu.call([*words, "--progress"]).stderr.decode().splitlines()[-1]
    assert re.search(f"23 records.*step 23, loss .*, validation {losses[-1]:.5g}$", progress)

    tu.save("keyed.npys", *[{"key": str(i), **batch} for i, batch in enumerate(HELD)])
    want = np.mean([np.mean(batch["y"] ** 2) for batch in HELD])
    np.testing.assert_allclose(shown([*plain, "--validate", "keyed.npys"])[0], want, rtol=1e-4)


def stages_ahead():
    save_files()
    rows = rows_of(HELD)
    tu.save("rows.npys", *rows)
    ahead = "tmath 'y = 3 * y' | tbatch --shard 1/2 --repeat 2 --shuffle 9 --size 4 --drop-last"
    plain = [*TRAIN, "--seed", 1, "--minimize", f"{ahead} | {MODEL}"]
    words = [*plain, "--validate", "rows.npys", "--every", 7, "--log", "log.npys"]
    got = tu.one(words, *rows_of(DATA))
    assert tu.encode([got]) == tu.encode(tu.run(plain, *rows_of(DATA)))
    want = np.mean([(r["x"] @ got["w"] + got["b"] - 3 * r["y"]) ** 2 for r in rows])
    np.testing.assert_allclose(tu.load("log.npys")[-1]["validation"], want, rtol=1e-12)

    source = "tmath -n 'x = ones([4, 2]); y = ones([4])' | tbatch --repeat 3"
    lines = shown([*TRAIN, "--minimize", f"{source} | {MODEL}", "--validate", "held.npys"])
    assert list(lines) == [0, 3]
    np.testing.assert_allclose(lines[0], descend()[1][0], rtol=1e-4)


def draws():
    save_files()
    noise = "tmath 'x + normal(shape(x))'"
    model = f"{noise} | tbatch --head 20 | {noise} | {MODEL}"
    words = ["--validate", "held.npys", "--every", 4]
    plain = [*TRAIN, "--seed", 1, "--minimize", model, "data.npys"]
    assert tu.encode(tu.run(plain + words)) == tu.encode(tu.run(plain))
    lines = shown(["toptim", "sgd", "--lr", 0, "-p", "w=[1.,2.]", "-p", "b=0.", "--minimize", model,
                   "data.npys", *words])
    assert len(lines) == 6 and len(set(lines.values())) == 1

    drop = "tmath 'dropout(x)'"
    model = f"{drop} | tbatch --head 20 | {drop} | {MODEL}"
    got = tu.one([*TRAIN, "--minimize", model, "data.npys", *words, "--log", "log.npys"])
    want = np.mean([(r["x"] @ got["w"] + got["b"] - r["y"]) ** 2 for r in rows_of(HELD)])
    np.testing.assert_allclose(tu.load("log.npys")[-1]["validation"], want, rtol=1e-12)


def checked():
    save_files()
    words = [*TRAIN, "--minimize", MODEL, "--log", "log.csv", "--validate"]
    pathlib.Path("log.csv").write_text("untouched")
    for model in MODEL, f"tbatch --size 1 | {MODEL}":
        tu.fails(1, "^toptim: --validate: [^-]*missing.npys",
                 [*words, "missing.npys", "--minimize", model], *DATA)
    for pattern, records in [
        ("no records", []),
        ("bad.npys.*3.*@y is neither", [*HELD, {"x": HELD[0]["x"]}]),
        ("its loss is nan", [{**HELD[0], "y": np.full(7, np.nan)}, *HELD]),
        ("field w hides", [{**HELD[0], "w": np.ones(2)}]),
    ]:
        tu.save("bad.npys", *records)
        tu.fails(1, pattern, [*words, "bad.npys"], *DATA)
    tu.fails(2, "standard input cannot be both", [*words, "-"], *DATA)
    tu.fails(2, "would destroy", [*words, "held.npys", "--log", "held.npys"], *DATA)
    assert pathlib.Path("log.csv").read_text() == "untouched"
    tu.fails(2, "--validate needs --minimize", [*TRAIN, "--validate", "held.npys"])
    tu.fails(2, "--every needs --validate", [*words[:-1], "--every", 2])
    tu.fails(2, "--keep-best needs --validate", [*words[:-1], "--keep-best"])
    joined = f"tfield --add z=held.npys | {MODEL}"
    tu.fails(2, "no second stream", [*TRAIN, "--minimize", joined, "--validate", "held.npys"])

    tu.save("bad.npys", {"x": HELD[0]["x"]}, *HELD)
    done = tu.call([*words, "bad.npys", "--skip-bad"], *DATA)
    assert done.returncode == 3 and f"loss {descend()[1][-1]:.5g}" in done.stderr.decode()


def best():
    save_files()
    path, losses = descend()
    words = [*TRAIN, "--minimize", MODEL, "--validate", "held.npys", "--every", 2, "--keep-best"]
    step = 2 * losses[::2].argmin()
    assert 0 < step < 20
    got = tu.one(words, *DATA)
    assert got["opt/best"][0] == step and got["opt/step"] == 23 and "opt/last/count" not in got
    tu.assert_close(got["w"], path[step], 1e-12)
    tu.assert_close(got["opt/last/w"], path[-1], 1e-12)
    bare = tu.one([*words, "--no-state"], *DATA)
    tu.assert_records([bare], [{name: got[name] for name in ("w", "b", "count")}])
    got = tu.one(words, *DATA[:3])
    tu.assert_close(got["w"], path[3], 1e-12)
    assert "opt/last/w" not in got
    done = tu.call([*words, "--lr", 5], *DATA)
    assert b"not trained at all" in done.stderr and not tu.decode(done.stdout)[0]["w"].any()


def resumed():
    save_files()
    np.savez("p.npz", w=np.zeros(2, "f2"), b=np.float32(0), count=7)
    more = "--validate held.npys --every 3 --keep-best"
    tu.run(command(MODEL, "p.npz", "whole", more), *DATA)
    assert 4 < np.load("whole.npz")["opt/best"][0] < 17
    for cut in 1, 3, 4, 17, 18, 23:
        break_off(command(MODEL, "p.npz", more=more), DATA[:cut])
        tu.run(command(MODEL, "run.npz", more=f"{more} --skip {cut}"), *DATA)
        if cut == 23:
            assert pathlib.Path("run.npz").read_bytes() == pathlib.Path("whole.npz").read_bytes()
        else:
            assert_unbroken()

    refused("--keep-best on, which", command(MODEL, "run.npz", more="--validate held.npys"), DATA)
    refused("--every 3, which", command(MODEL, "run.npz", more=more.replace("--every 3", "")), DATA)
    refused("have been changed", command(MODEL, "run.npz", more=f"{more} -p b=1."), DATA)

    # Other held-out records measure the old best anew.
    tu.run(command(MODEL, "run.npz", more=more.replace("held", "data")), *DATA)
    assert np.load("run.npz")["opt/best"][0] > 23

    for log in "csv", "jsonl", "npys":
        words = [*TRAIN, "-p", "opt/step=0", "--minimize", MODEL, "--log", f"old.{log}", "-q"]
        tu.run([*words, "-o", "old.npz"], *DATA)
        tu.fails(2, "log of a run without --validate",
                 [*words, "-p", "old.npz", "--validate", "held.npys"], *DATA)
