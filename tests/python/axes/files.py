"""Files whose tensor has axes: as operands, as outputs, and rewritten in place."""

from pathlib import Path

import numpy as np

import tu
from axes import volume
from axes.volume import assert_in_place, assert_space, has_space


def picture():
    given = volume.record("hw", (5, 7))
    return {**given, "x": np.arange(35, dtype="u1").reshape(5, 7)}


def as_bare():
    given = picture()
    for folder, record in ("with", given), ("without", given["x"]):
        Path(folder).mkdir()
        tu.save(f"{folder}/dark.npy", record)
    for commands in (
        "tmath -p dark.npy 'x - dark' ../without/dark.npy",
        "tconv -w dark.npy ../without/dark.npy",
        "tfield --add y=dark.npy ../without/dark.npy",
        "tcast f32 --floats dark.npy | tfield --keep x",
        "tmath 'mean(x)' dark.npy",
        "tcast f32 -f '*' dark.npy --format csv",
        "tbatch dark.npy --format csv --header",
        "tbatch dark.npy --format png",
        "tbatch dark.npy --format safetensors",
        "tbatch dark.npy dark.npy --stack --format npy",
        "tcast f32 dark.npy -o f.npy && cat f.npy",
        "tcast f32 dark.npy > g.npy && toptim sgd --lr .1 -p g.npy --minimize 'tmath sum(g*x)' "
        "-q g.npy",
        "twrite tar set.tar dark.npy && cat set.tar",
        "tcmp dark.npy ../without/dark.npy && echo same",
    ):
        done = [tu.call(["sh", "-c", f"cd {at} && {commands}"]) for at in ("with", "without")]
        assert done[0].returncode == done[1].returncode == 0, done
        assert done[0].stdout == done[1].stdout != b"", commands
    for spacing, status in ([0.325, 0.75 + 1e-8], 0), ([0.325, 0.8], 1):
        assert tu.call("tcmp - with/dark.npy", {**given, "spacing": spacing}).returncode == status
    assert tu.call("tcmp -f spacing with/dark.npy without/dark.npy").returncode == 1


def outputs():
    given = volume.record()
    for name in "a.npz", "a.npys", "a.json":
        tu.run(f"tbatch -o {name}", given)
        tu.assert_records(tu.run(f"tbatch {name}"), [given])
    tu.run("tbatch -f spacing -o spacing.csv", given)
    tu.assert_same(np.loadtxt("spacing.csv", delimiter=","), given["spacing"])
    got = tu.one("tbatch --stack", given, given)
    assert_space(got, "ndhw")
    assert_in_place(got)
    assert_space(tu.one("tbatch --stack", given, volume.record(seed=1)), "ndhw", None, False)
    for other in given["x"], volume.record("thw"):
        assert not has_space(tu.one("tbatch --stack", given, other))


def in_place():
    given = volume.record()
    tu.save("a.npy", given)
    for name in "a.npz", "a.nii", "a.zarr":
        tu.run(f"tbatch -o {name}", given)
    for name in "a.npy", "a.npz", "a.nii", "a.zarr":
        tu.run(f"tmath 'x[1:, ::-2]' {name} -o {name}")
        assert_in_place(tu.one(f"tbatch {name}"), name)
        before = tu.run(f"tbatch {name}")
        tu.fails(2, "would lose its affine", f"tmath 'roll(x, 1, 0)' {name} -o {name}")
        tu.fails(2, "would lose its layout", f"tmath 'x.reshape([4, 5, 10])' {name} -o {name}")
        tu.assert_records(tu.run(f"tbatch {name}"), before)
    before = tu.run("tbatch a.nii")
    tu.fails(2, "a.nii would lose its layout.*remove it", "tbatch -o a.nii", given["x"])
    tu.assert_records(tu.run("tbatch a.nii"), before)
