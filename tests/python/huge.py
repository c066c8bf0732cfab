"""Files of 4 GiB and more, both ways with their formats' own libraries."""

import os
import subprocess
import zipfile

import h5py
import nibabel
import numpy as np
import tifffile
import zarr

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


SHAPE = 2, 512, 2, 1024, 1024
LAST = 1, 511, 1
STAGE_MEMORY = 256 << 20


def plane(t, d, c):
    rows = np.arange(1024, dtype="u2") // 64 * 3 + (t * 2000 + d * 3 + c * 5)
    return np.repeat(rows[:, None], 1024, 1) + np.arange(1024, dtype="u2") // 256


def stays_small(script):
    peak = process.peak_memory(script)
    print(peak >> 20, "MiB:", script, flush=True)
    assert peak < STAGE_MEMORY


def volume():
    """Each format is read by another stage, and written by the one before."""
    with tifffile.TiffWriter("in.ome.tif", bigtiff=True) as file:
        file.write((plane(*at) for at in np.ndindex(SHAPE[:3])), shape=SHAPE, dtype="u2",
                   metadata={"axes": "TZCYX", "PhysicalSizeX": .5, "PhysicalSizeY": .5})
    last = plane(*LAST)
    stays_small("tcast i16 in.ome.tif -o a.zarr --format zarr2 && rm in.ome.tif")
    assert np.array_equal(zarr.open("a.zarr")[LAST], last)
    stays_small("tpool max --window 1,3,3 --stride 1 --pad same a.zarr -o b.h5")
    with h5py.File("b.h5") as file:
        assert file["x"][LAST][62, 255] == last[63, 256]
    stays_small("tconv -w [[[0]],[[1]],[[0]]] --pad same a.zarr | tcast u16 -o c.nii")
    assert np.array_equal(nibabel.load("c.nii").dataobj[:, :, 511, 1, 1].T, last)
    stays_small("tinfo b.h5 c.nii >/dev/null")
    stays_small("tbatch c.nii -o d.tif && rm c.nii")
    assert np.array_equal(tifffile.memmap("d.tif", mode="r")[LAST], last)
    stays_small("tmath 'x[:, 500:, :, ::2]' d.tif -o crop.npy")
    assert np.array_equal(np.load("crop.npy", mmap_mode="r")[1, -1, 1], last[::2])
    for axis in 0, 1, 4:
        stays_small(f"tbatch d.tif | tmath 'max(x, {axis})' | tmath 'x[-1, -1]' -o top.npy")
        want = last.max(1) if axis == 4 else last
        assert np.array_equal(np.load("top.npy").reshape(-1, *want.shape)[-1], want)
    stays_small("tbatch --concat 1 d.tif d.tif | tmath 'x[:, 512:]' --format raw | "
                "tread --raw u16:2,512,2,1024,1024 | tmath 'mean(x, (0, 1))' -o mean.npy")
    assert np.array_equal(np.load("mean.npy")[1], plane(0, 0, 1) + 1000 + 511 * 1.5)
