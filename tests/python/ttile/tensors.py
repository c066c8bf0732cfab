"""Cutting and joining tensors, against NumPy and against the same stage on the whole picture."""

import numpy as np

import models
import tu
from ttile.common import corner_of, corners, piped, through

LAYOUTS = "w hw hwc chw nhwc nchw dhw cdhw dhwc hcw".split()


def random_cut(rng, layout):
    shape = [rng.integers(1, 14 if letter in "dhw" else 4) for letter in layout]
    size = int(rng.integers(2, 8))
    overlap, pads = int(rng.integers(0, size)), rng.random() < 0.3
    call = f"ttile --size {size} --overlap {overlap} --layout {layout}" + " --pad" * pads
    return shape, size, overlap, pads, call


def slices():
    rng = np.random.default_rng(1)
    for layout in LAYOUTS * 3:
        shape, size, overlap, pads, call = random_cut(rng, layout)
        x = rng.random(shape)
        axes = [i for i, letter in enumerate(layout) if letter in "dhw"]
        wide = np.pad(x, [(0, size * pads * (i in axes)) for i in range(x.ndim)], constant_values=7)
        tiles = tu.run(call + " --fill 7" * pads, x)
        assert [corner_of(t) for t in tiles] == corners(np.take(shape, axes), size, overlap, pads)
        for tile in tiles:
            where = [slice(None)] * x.ndim
            for axis, start in zip(axes, corner_of(tile)):
                where[axis] = slice(start, start + size)
            tu.assert_same(tile["x"], wide[tuple(where)], call)
    for options, shape, first in [
        ("--size 4", (9,), (4,)), ("--size 4", (9, 9, 3), (4, 4, 3)),
        ("--size 4,2 --overlap 1,0", (2, 9, 9, 3), (2, 4, 2, 3)),
        ("--size 2,3,4", (9, 9, 9), (2, 3, 4)),
    ]:
        assert tu.run("ttile " + options, np.ones(shape))[0]["x"].shape == first


def round_trips():
    """Random bytes have every kind of NaN, infinities, and both zeros."""
    rng = np.random.default_rng(2)
    types = "? u1 i2 u4 i8 u8 f2 V2 f4 f8 c8 c16 S3".split()
    for layout, dtype in zip(LAYOUTS * 4, types * 3):
        shape, *_, call = random_cut(rng, layout)
        raw = rng.integers(0, 256, (*shape, np.dtype(dtype).itemsize), np.uint8)
        raw = {"?": raw % 2, "S3": raw % 26 + 97}.get(dtype, raw)
        x = raw.view(dtype)[..., 0]
        back = through(call + " | ttile --join", x)
        assert (back.dtype, back.shape, back.tobytes()) == (x.dtype, x.shape, x.tobytes()), call
    record = {
        "key": "a", "image": rng.random((20, 9, 8)), "depth": rng.random((8, 20, 9)),
        "masks": rng.integers(0, 2, (8, 20, 9)), "kernel": rng.random((8, 8)),
        "scores": rng.random(5), "label": 3, "size": np.int32([20, 9]), "tile": "mine",
    }
    for command in (
        "ttile --size 8 --overlap 3 | ttile --join",
        "tpipe 'ttile --size 8 --overlap 3 --pad | ttile --join'",
        "ttile --size 12 --overlap 5 | ttile --size 5 --overlap 1 | ttile --join | ttile --join",
    ):
        pictures = [record, np.zeros((0, 5)), np.ones((3, 3)), {"x": np.ones((9, 30))}, record]
        tu.assert_records(piped(command, *pictures), pictures)
    tile = tu.run("ttile --size 8", record)[0]
    assert tile["depth"].shape == tile["masks"].shape == (8, 8, 8), tile
    assert tile["size"].tolist() == [8, 8]


def blending():
    rng = np.random.default_rng(3)
    tiles = tu.run("ttile --size 24 --overlap 8", np.zeros((40, 40), np.float32))
    values = [10, 20, 40, 80]
    later = np.clip((np.arange(40) + 0.5 - 18) / 4, 0, 1)
    shares = [np.outer(a, b) for a in (1 - later, later) for b in (1 - later, later)]
    nearest = np.kron(np.reshape(values, (2, 2)), np.ones((20, 20)))
    for tile, value in zip(tiles, values):
        for name, dtype in dict(x="f4", half="f2", wave="c16", label="u1", mask="f4").items():
            tile[name] = np.full((24, 24), value, dtype)
    for _ in range(4):
        joined = tu.one("ttile --join", *rng.permutation(tiles))
        for name, tolerance in dict(x=1e-6, half=2e-3, wave=1e-12).items():
            tu.assert_close(joined[name], np.tensordot(values, shares, 1), tolerance, name)
        tu.assert_same(joined["label"], nearest.astype("u1"))
        tu.assert_same(joined["mask"], nearest.astype("f4"))
    tiles[0]["x"][0, [19, 23]] = np.nan
    tiles[0]["x"][1, 20] = np.inf
    x = tu.one("ttile --join", *tiles)["x"]
    assert np.argwhere(np.isnan(x)).tolist() == [[0, 19]] and x[1, 20] == np.inf
    volume = rng.random((20, 21, 22), np.float32)
    noisy = "ttile --size 9 --overlap 5 --layout dhw | tmath --seed 1 'x + normal([])'"
    noisy += " | ttile --join"
    tu.assert_same(through(noisy + " -j 1", volume), through(noisy + " -j 3", volume))


def filters():
    rng = np.random.default_rng(4)
    picture = rng.random((70, 93, 3), np.float32)
    np.save("k.npy", rng.random((5, 5)))
    np.save("k3.npy", rng.random((3, 3, 3)))
    for stage, cut, join, x in [
        ("tconv -w k.npy --pad same", "--size 32 --overlap 8", "", picture),
        ("tconv -w k.npy --pad same", "--size 23 --overlap 15", "", picture),
        ("tconv -w k.npy", "--size 32 --overlap 4", "--fit trim", picture),
        ("tconv -w k.npy", "--size 32 --overlap 4 --pad", "--fit trim", picture),
        ("tconv -w k3.npy --pad same", "--size 9 --overlap 4 --layout dhw", "",
         rng.random((20, 9, 17))),
    ]:
        tu.assert_close(through(f"ttile {cut} | {stage} | ttile --join {join}", x),
                        tu.one(stage, x), 1e-5, (stage, cut))
    piped("ttile --size 32 | tconv -w k.npy | ttile --join", picture, status=1, says="--fit trim")
    piped("ttile --size 32 | tconv -w k.npy | ttile --join --fit trim", picture, status=1,
          says="--overlap of at least 4")


def other_shapes():
    rng = np.random.default_rng(5)
    picture = rng.random((72, 104, 3), np.float32)
    weights = {"w": rng.random((5, 3, 1, 1), np.float32)}
    models.save("net.onnx", [models.node("Conv", "x w")], {"x": ("f4", ["n", 3, "h", "w"])},
                weights=weights)
    for stage in [
        "tnet net.onnx", "tbatch --size 8 | tnet net.onnx | tbatch --split",
        "tmath 'argmax(x, -1)'", "tmath 'transpose(x, [2, 0, 1])'", "tmath 'x[None]'",
        "tmath 'repeat(repeat(x, 2, 0), 2, 1)'", "tmath 'repeat(x, 3, 1)'", "tpool avg --window 8",
    ]:
        tu.assert_close(through(f"ttile --size 32 --overlap 8 | {stage} | ttile --join", picture),
                        through(stage, picture), 1e-6, stage)
    odd = picture[:67, :99]
    pooled = through("ttile --size 32 --overlap 8 --pad | tpool max --window 8 | ttile --join", odd)
    tu.assert_same(pooled, tu.one("tpool max --window 8 --round ceil", odd))
    assert through("ttile --size 32 | tpool max --window 8 | ttile --join", odd).min() > 0.5
    flat = np.ones((64, 96), np.float32)
    for size, options in (48, ""), (24, "--fit scale"):
        command = f"ttile --size 32 | taugment --resize {size} | ttile --join {options}"
        tu.assert_close(through(command, flat), np.ones((2 * size, 3 * size)), 1e-6)
    means = through("ttile --size 8 | tmath 'mean(x, [0, 1])' | ttile --join", picture)
    tu.assert_close(means, picture.reshape(9, 8, 13, 8, 3).mean((1, 3)), 1e-6)
    assert through("ttile --size 32 | tmath 'max(x)' | ttile --join", flat).shape == (2, 3)
    both = through("ttile --size 8 | tmath 'top = max(x); two = 2' | ttile --join", picture)
    tu.assert_same(both["top"], picture.reshape(9, 8, 13, 8, 3).max((1, 3, 4)))
    assert both["two"] == 2 and both["two"].shape == ()
    sample = {"image": picture[:20]}
    letterbox = "taugment --letterbox 64 --into x | ttile --join"
    piped(f"ttile --size 32 | {letterbox}", sample, status=1, says="--pad")
    joined = through(f"ttile --size 32 --pad | {letterbox}", sample)
    assert list(joined) == ["image", "x"] and joined["x"].shape == (40, 208, 3), list(joined)
