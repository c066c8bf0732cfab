"""A resumed run of toptim equals the unbroken one, or is refused with its files untouched."""

import json
import pathlib
import re
import shlex
import subprocess

import numpy as np

import tu

X = list(np.arange(1., 9))
LOSS = "tmath 'sum((x * w - 1) ** 2)'"
JOIN = "tfield --add y=y.npys | tmath 'sum((x * w - y) ** 2)'"
NOISY = f"tmath 'x + normal([])' | tbatch --size 1 | {LOSS}"
SHUFFLED = f"tbatch --shuffle 2 | {LOSS}"
FILES = pathlib.Path("run.npz"), pathlib.Path("run.csv")


def command(model, start, name="run", more=""):
    words = f"toptim adam --lr .1 --seed 1 --checkpoint 2 -p {start} -o {name}.npz --log {name}.csv"
    return [*words.split(), *more.split(), "--minimize", model]


def break_off(words, records):
    done = subprocess.run(words, input=tu.encode(records) + b"\x93", capture_output=True)
    assert done.returncode == 1, done.stderr


def refused(pattern, words, records):
    before = [path.read_bytes() for path in FILES]
    done = tu.fails(2, pattern, words, *records)
    assert before == [path.read_bytes() for path in FILES]
    return done.stderr.decode()


def assert_unbroken():
    for path in FILES:
        assert path.read_bytes() == path.with_stem("whole").read_bytes(), path


def by_position():
    tu.save("y.npys", *[3 * x for x in X])
    pictures = [np.full((2, 2), x) for x in X * 3]
    for model, records in [
        (JOIN, X),
        (f"tmath 'x + normal([])' | {JOIN}", X),
        (JOIN.replace("|", "| tbatch --size 1 |"), X),
        (NOISY, X),
        (SHUFFLED, X),
        (f"tbatch --repeat 2 | {LOSS}", X),
        (f"taugment --mixup | {LOSS}", pictures),
    ]:
        tu.run(command(model, "w=0.", "whole"), *records)
        break_off(command(model, "w=0."), records[:-4])
        step = np.load("run.npz")["opt/step"]
        message = refused("whole input", command(model, "run.npz"), records[step:])
        skip = re.search(r"--skip \d+", message)[0]
        if model == NOISY:
            refused("only 1 ", command(model, "run.npz", more=skip), records[:1])
        tu.run(command(model, "run.npz", more=skip), *records)
        assert_unbroken()


def with_the_rest():
    keyed = [{"key": str(x), "x": x} for x in X]
    tu.save("y.npys", *[{"key": str(x), "x": 3 * x} for x in X])
    for model in JOIN, NOISY, f"tbatch --size 2 | {LOSS}":
        tu.run(command(model, "w=0.", "whole"), *keyed)
        break_off(command(model, "w=0."), keyed[:4])
        tu.run(command(model, "run.npz"), *keyed[4:])
        assert_unbroken()
    tu.run(command(SHUFFLED, "w=0.", "whole"), *X)
    break_off(command(SHUFFLED, "w=0."), X[:4])
    tu.run(command(SHUFFLED.replace("2 |", "2 --skip 3 |"), "run.npz"), *X)
    assert_unbroken()


def after(text, words):
    return ["bash", "-o", "pipefail", "-c", f"{text} | {shlex.join(words)}"]


def misplaced():
    records = [{"x": x} for x in X]
    noise = "tmath --seed 1 'x + normal([])'"
    noisy = tu.run(noise, *records)
    resume = command(LOSS, "run.npz")
    tu.run(command(LOSS, "w=0.", "whole"), *noisy)
    break_off(command(LOSS, "w=0."), noisy[:3])
    refused("starts again.*--skip 3,", resume, noisy)
    for skip in "2", "4":
        refused("give --skip 3$", [*resume, "--skip", skip], noisy)
        refused("had taken 3;", after(f"tbatch --skip {skip} | {noise}", resume), records)
    refused("give --skip 0$", after("tbatch --skip 3", [*resume, "--skip", "3"]), noisy)
    refused("not the record", [*resume, "--skip", "3"], noisy[::-1])
    # The count goes on through a run on the rest.
    break_off(resume, noisy[3:5])
    refused("starts again.*--skip 5,", resume, noisy)
    tu.run(after(f"tbatch --skip 5 | {noise}", resume), *records)
    assert_unbroken()
    # In a second pass, it is not that of the steps.
    tu.run(command(LOSS, "whole.npz", "whole"), *noisy)
    break_off(resume, noisy[:2])
    refused("had taken 2;", after("tbatch --skip 1", resume), noisy)
    tu.run([*resume, "--skip", "2"], *noisy)
    assert_unbroken()


def regrouped():
    """What tbatch --skip counts need not be what reaches the steps."""
    records = [{"key": str(x), "x": np.full((2, 2), x)} for x in X]
    for stage, skip in ("tbatch --size 2", 4), ("taugment --copies 2 --hflip", 1):
        steps = tu.run(stage, *records)
        tu.run(command(LOSS, "w=0.", "whole"), *steps)
        break_off(command(LOSS, "w=0."), steps[:2])
        tu.run(after(f"tbatch --skip {skip} | {stage}", command(LOSS, "run.npz")), *records)
        assert_unbroken()


def frozen():
    model = "tmath 'sum((x * w - b) ** 2)'"
    break_off(command(model, "w=0.", more="-p b=1. --wrt w"), X[:3])
    refused("--wrt w, which", command(model, "run.npz"), X[3:])
    tu.run(command(model, "run.npz", more="-f w"), *X[3:])
    assert np.load("run.npz")["b"] == 1
    tu.run(command(model, "run.npz"), *X)
    assert np.load("run.npz")["b"] != 1


def newly_frozen():
    model = "tmath 'sum((x * w - b) ** 2)'"
    break_off(command(model, "w=0.", more="-p b=1."), X[:3])
    for option in "--freeze b", "--wrt w":
        refused(f"had no {option}", command(model, "run.npz", more=option), X[3:])
    break_off(command(model, "w=0.", more="-p b=1. --freeze b"), X[:3])
    refused("--freeze b, which", command(model, "run.npz"), X[3:])


def new_passes():
    tu.save("y.npys", *[3 * x for x in X * 2])
    tu.run(command(JOIN, "w=0.", "whole"), *X * 2)
    tu.save("y.npys", *[3 * x for x in X])
    for start in "w=0.", "run.npz":
        tu.run(command(JOIN, start), *X)
    assert_unbroken()
    for model in NOISY, SHUFFLED:
        tu.run(command(model, "w=0."), *X)
        refused("ahead of the steps", command(model, "run.npz"), X)
        tu.run(command(model, "run.npz", more="--skip 0"), *X)
        tu.run(command(model, "run.npz", more="--seed 2"), *X)
        for start in "w=0.", "run.npz":
            tu.run(["toptim", "adam", "-p", start, "-o", "run.npz", "--minimize", model], *X)


def logs():
    def read(path):
        if path.suffix == ".npys":
            return [(r["step"], r["loss"]) for r in tu.load(path)]
        if path.suffix == ".jsonl":
            return [(r["step"], r["loss"]) for r in map(json.loads, open(path))]
        return [(row[0], row[2]) for row in np.loadtxt(path, delimiter=",", skiprows=1)]

    gradients = [{"w": 1.0, "loss": float(i)} for i in range(1, 13)]
    for log in map(pathlib.Path, ["log.csv", "log.jsonl", "log.npys"]):
        for rest, torn in (gradients[8:], 0), (gradients[8:], 3), ([], 0):
            # What a kill leaves: the checkpoint of step 8, and a log that has gone further.
            call = f"toptim sgd --checkpoint 8 --log {log}"
            tu.run(f"{call} -p w=0. -o run.npz", *gradients[:8])
            tu.run(f"{call} -p run.npz -o lost.npz", *gradients[:3])
            log.write_bytes(log.read_bytes()[: -torn or None])
            tu.run(f"{call} -p run.npz -o run.npz", *rest)
            assert read(log) == [(i, i) for i in range(1, 9 + len(rest))], (log, torn)
    other = pathlib.Path("other.csv")
    other.write_text("50,1,1\n60,1,1\n")
    tu.run(f"toptim sgd -p run.npz --log {other}", gradients[0])
    assert [line.split(",")[0] for line in open(other)] == ["50", "60", "9"]
