"""Files above 4 GiB, both ways with NumPy."""

import os
import subprocess
import zipfile

import numpy as np

import process
import tu

SIZE = (1 << 32) + 12345
TAIL = np.arange(5.0)


def shell(script):
    """Unlike process.shell, without a time limit: the disk may be slow."""
    return subprocess.check_output([*process.BASH, script])


def marks():
    """Places on both sides of 2 and 4 GiB, and values that tell them apart."""
    near = np.arange(-2, 2)
    places = np.r_[0:SIZE:9_999_991, near + (1 << 31), near + (1 << 32), SIZE - 1]
    return places, (places % 251 + 1).astype("u1")


def marked():
    """Its zeros take no memory."""
    x = np.zeros(SIZE, "u1")
    places, values = marks()
    x[places] = values
    return x


def assert_marked(x):
    places, values = marks()
    assert x.dtype == "u1" and x.shape == (SIZE,)
    tu.assert_same(np.asarray(x[places]), values)
    assert np.count_nonzero(x) == len(set(places))


def npy():
    np.save("in.npy", marked())
    for command in "tcast u8 in.npy -o out.npy", "cat in.npy | tcast u8 | cat >out.npy":
        shell(command)
        assert_marked(np.load("out.npy", mmap_mode="r"))
        os.remove("out.npy")


def npz(save):
    """In the stored files the second member starts beyond 4 GiB."""
    save("in.npz", big=marked(), tail=TAIL)
    for command in "tbatch in.npz -o out.npz", "cat in.npz | tbatch --format npz | cat >out.npz":
        shell(command)
        assert zipfile.ZipFile("out.npz").getinfo("tail.npy").header_offset > 1 << 32
        with np.load("out.npz") as back:
            assert_marked(back["big"])
            tu.assert_same(back["tail"], TAIL)
        tu.assert_same(tu.decode(shell("tfield --get tail out.npz"))[0], TAIL)
        os.remove("out.npz")


def stored_npz():
    npz(np.savez)


def compressed_npz():
    npz(np.savez_compressed)
