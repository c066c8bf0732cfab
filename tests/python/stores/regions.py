import contextlib
import fcntl
import itertools
import subprocess

import numpy as np
import process
import tu
import zarr

from stores.common import SPACE, files, hidden, open_3, read, unpack_peers, volume


def write_at_once(x, target, cuts, *options):
    jobs = []
    for i, spans in enumerate(itertools.product(*(zip(at, at[1:]) for at in cuts))):
        np.save(f"part{i}.npy", x[tuple(slice(*span) for span in spans)])
        start = tu.commas(span[0] for span in spans)
        jobs.append(["tbatch", f"part{i}.npy", "-o", target, "--at", start, *options])
    assert all(job.wait() == 0 for job in [subprocess.Popen(words) for words in jobs])


def at_once():
    unpack_peers()
    cuts = (1, 2, 5), (0, 1, 5), (1, 3, 6)
    inner = np.s_[1:, :5, 1:6]
    names = "zstd blosc gzip big transposed old-keys holes shards index-first turned-shards"
    for name in names.split():
        want = np.load(f"{name}.npy")
        fresh = volume(dtype=want.dtype.char, seed=1)
        write_at_once(fresh, f"{name}.zarr", cuts)
        want[inner] = fresh[inner]
        tu.assert_same(open_3(f"{name}.zarr"), want, name)
    old = zarr.open("old.zarr", shape=(5, 6, 7), chunks=4, dtype=">u2", order="F", fill_value=9)
    write_at_once(volume(), "old.zarr", cuts)
    want = np.full((5, 6, 7), 9)
    want[inner] = volume()[inner]
    assert (old[...] == want).all()

    x = volume((30, 20, 10))
    write_at_once(x, "new.zarr", [range(0, 31, 3), (0, 7, 20)], "--whole=30,20,10", "--chunks=8")
    tu.run("tbatch -o single.zarr --chunks 8", x)
    assert files("new.zarr") == files("single.zarr") and not hidden()
    tu.run("tmath x[:20] new.zarr -o new.zarr --at 5")
    x[5:25] = x[:20].copy()
    tu.assert_same(open_3("new.zarr"), x)
    tu.run("tbatch -o new.zarr --at 0", x * 0)
    assert list(files("new.zarr")) == ["zarr.json"]

    described = {"x": volume(), **SPACE, "affine": np.diag([0.25, 0.5, 2, 1])}
    tu.save("described.npys", described)
    for crop, start in ("x[3:]", 3), ("x[:3]", 0):
        tu.run(f"tmath {crop} described.npys -o a.ome.zarr --at {start} --whole 5,6,7")
    tu.assert_records([read("a.ome.zarr")], tu.load("described.npys"))


def turns():
    tu.run("tbatch -o a.zarr --chunks 4", np.arange(12))
    np.save("part.npy", np.full(4, -1))
    before = files("a.zarr")
    with open("a.zarr/zarr.json", "r+") as metadata:
        fcntl.lockf(metadata, fcntl.LOCK_EX)
        with process.start("tbatch part.npy -o a.zarr --at 2".split()) as job:
            tu.run("tbatch part.npy -o a.zarr --at 8")
            with contextlib.suppress(subprocess.TimeoutExpired):
                job.wait(0.3)
            assert job.poll() is None
    assert {**files("a.zarr"), "c/2": before["c/2"]} == before
    tu.run("tbatch part.npy -o a.zarr --at 2")
    assert list(open_3("a.zarr")) == [0, 1, -1, -1, -1, -1, 6, 7, -1, -1, -1, -1]


def refusals():
    unpack_peers()
    x = volume()
    before = files(".")
    for status, pattern, options, record in [
        (1, "holds u16, but the region is f32", "-o zstd.zarr --at 0", x.astype("f4")),
        (1, "at 1 on axis 2 ends outside", "-o zstd.zarr --at 0,0,1", x),
        (1, "needs its 3 axes", "-o zstd.zarr --at 0", x[0]),
        (1, "layout is dhw", "-o zstd.zarr --at 0", {"x": x, "layout": "hwc"}),
        (1, "ends outside", "-o new.zarr --at 1 --whole zstd.zarr", x),
        (2, "--whole says", "-o zstd.zarr --at 0 --whole 9,9,9", x),
        (2, "lower levels", "-o ome.zarr --at 0", x),
        (2, "no Zarr array; --whole", "-o new.zarr --at 0", x),
        (2, "--at takes", "-o zstd.zarr --at -1", x),
        (2, "--whole needs --at", "-o zstd.zarr --whole 5,6,7", x),
        (2, "are for Zarr", "-o zstd.npy --at 0", x),
    ]:
        tu.fails(status, pattern, f"tbatch {options}", record)
    tu.fails(2, "holds one record", "tbatch -o zstd.zarr --at 0", x, x)
    tu.fails(2, "not both", "tpipe 'tbatch -o zstd.zarr' --at 1", x[:1])
    assert files(".") == before
