"""tresample against taugment, Pillow, SciPy, and the tones that a sound was made of."""

import itertools
import math

import numpy as np
from PIL import Image
from scipy import ndimage

import tu
from process import peak_memory

METHODS = "bilinear", "nearest", "bicubic", "lanczos", "area"
rng = np.random.default_rng(0)


def as_taugment():
    pictures = [rng.random(shape, "f4") for shape in ((14, 30), (6, 10, 3), (1, 7), (42, 2))]
    pictures.append(rng.integers(0, 256, (20, 12, 3), "u1"))
    for method, flag, size in itertools.product(METHODS, ("", "--no-antialias"), ("21,15", "7,35")):
        options = f"{size} --method {method} {flag}"
        for got, want in zip(tu.each(f"tresample --size {options}", *pictures),
                             tu.each(f"taugment --resize {options}", *pictures)):
            assert (got.dtype, got.shape) == (want.dtype, want.shape)
            slack = 0 if method == "nearest" else 1 if got.dtype == "u1" else 2e-6
            np.testing.assert_allclose(got * 1.0, want, 0, slack, err_msg=options)


def as_pillow():
    x = rng.random((9, 2, 14, 6), "f4")
    for method, layout in itertools.product(METHODS[:4], ("dchw", "whtd")):
        want, sizes = x, iter((4, 21, 5))
        for axis in (i for i, letter in enumerate(layout) if letter in "dhw"):
            lines, size = np.moveaxis(want, axis, -1), next(sizes)
            image = Image.fromarray(lines.reshape(-1, lines.shape[-1]))
            image = image.resize((size, image.height), Image.Resampling[method.upper()])
            want = np.moveaxis(np.reshape(image, (*lines.shape[:-1], size)), -1, axis)
        got = tu.one(f"tresample --size 4,21,5 --method {method} --layout {layout}", x)
        tu.assert_close(got, want, 1e-6, method)


def as_scipy():
    x = rng.normal(size=(2, 5, 9, 12))
    for zoom in (2, 0.5, 1), (0.3, 1.7, 0.25):
        got = tu.one(f"tresample --zoom {tu.commas(zoom)} --no-antialias --layout tdhw", x)
        want = ndimage.zoom(x, (1, *zoom), order=1, mode="nearest", grid_mode=True)
        tu.assert_close(got, want, 1e-13)
    tu.assert_same(tu.one("tresample --size -1,2", np.ones((0, 4))), np.ones((0, 2)))
    tu.assert_close(tu.one("tresample --zoom .01 --method area", x[0, 0, 0]), [x[0, 0, 0].mean()],
                    1e-13)


def types_and_labels():
    step = np.repeat([0, 126], 4)
    for code in "u1 i1 u2 i2 i4 i8 f2 f4 c8".split():
        exact, got = tu.each("tresample --size 19 --method lanczos", step * 1.0, step.astype(code))
        assert got.dtype == code and exact.min() < -1 and exact.max() > 128
        if got.dtype.kind in "iu":
            limits = np.iinfo(code)
            tu.assert_same(got, exact.round().clip(limits.min, limits.max).astype(code))
        else:
            tu.assert_close(got, exact, 1e-3)
    labels = rng.choice(np.int32([0, 5, 2 ** 31 - 1]), (4, 5))
    for x in labels, labels > 0:
        tu.assert_same(tu.one("tresample --zoom 3", x), x.repeat(3, 0).repeat(3, 1))
    got = tu.one("tresample --zoom 2 --method bicubic -f x,mask", {"x": step, "mask": step})
    tu.assert_same(got["mask"], step.repeat(2))
    assert len(set(got["x"])) > 2
    tu.assert_same(tu.one("tresample --size 2 --method area", np.bool_([1, 0, 1, 0, 1, 0])),
                   [True, False])
    tu.assert_same(tu.one("tresample --zoom 1", np.int64([2 ** 62 + 1])), [2 ** 62 + 1])


def world_stays():
    """Each voxel holds its own place in the world."""
    affine = np.array([[0, 0.7, 0, 5], [-0.3, 0, 0, -9], [0, 0, 2.5, 1], [0, 0, 0, 1]])

    def places(matrix, shape):
        return np.moveaxis(np.indices(shape)[::-1], 0, -1) @ matrix[:3, :3].T + matrix[:3, 3]

    record = {"x": places(affine, (7, 20, 31)), "layout": "dhwc", "unit": "mm", "affine": affine,
              "spacing": [2.5, 0.7, 0.3, np.nan]}
    for options, shape, spacing in (
        ("--spacing 1.1", (16, 13, 8), [1.1] * 3),
        ("--spacing 0,900um,.1mm", (7, 16, 93), [2.5, 0.9, 0.1]),
        ("--size 10,-1,62", (10, 20, 62), [1.75, 0.7, 0.15]),
        ("--zoom 2", (14, 40, 62), [1.25, 0.35, 0.15]),
    ):
        got = tu.one(f"tresample {options} --no-antialias", record)
        assert got["x"].shape == (*shape, 3) and (got["layout"], got["unit"]) == (b"dhwc", b"mm")
        np.testing.assert_allclose(got["spacing"], [*spacing, np.nan], 3e-16 * ("size" in options))
        inner = (slice(2, -2),) * 3
        tu.assert_close(got["x"][inner], places(got["affine"], shape)[inner], 1e-13, options)


def tones():
    levels = itertools.cycle(tu.cpu_levels())
    for old, new in ((44100, 16000), (48000, 16000), (8000, 44100), (48000, 44100), (8000, 8001),
                     (44101, 16000), (3500, 3300), (250.5, 100), (1000, 1234.5)):
        limit = min(old, new) / 2
        kept = np.linspace(0, 0.9 * limit, 24)
        gone = limit + (old / 2 - limit) * np.linspace(0, 1, 24) ** 4 if new < old else []

        def sampled(hertz, rate, count):
            return np.cos(2 * np.pi * np.outer(np.arange(count) / rate, hertz) + 0.3)

        x = sampled([*kept, *gone], old, 3001)
        length = math.ceil(3001 * new / old)
        want = np.pad(sampled(kept, new, length), [(0, 0), (0, len(gone))])
        edge = math.ceil(81 * max(new / old, 1))
        for got in tu.each(f"tresample --rate {new}", {"x": x, "rate": old},
                           {"x": x.astype("f4"), "rate": old}, env={"TU_CPU": next(levels)}):
            tu.assert_same(got["rate"], new)
            assert got["x"].shape == want.shape
            error = abs(got["x"] - want)[edge:-edge].max()
            assert error < 10 ** (-110 / 20), (old, new, 20 * np.log10(error))


def sounds():
    def changed(x, options="", rate=44100):
        return tu.one(f"tresample --rate 16000 {options}", {"x": x, "rate": rate})["x"]

    x = rng.normal(size=(50000, 2)).astype("f4")
    y = changed(x)
    tu.assert_same(changed(x[:, 1], "-j1"), y[:, 1])
    tu.assert_same(changed(x.T), y.T)
    tu.assert_same(changed(np.stack([x, -x]), rate=[44100] * 2), np.stack([y, -y]))
    tu.assert_same(changed(x.view("c8")), y.view("c8"))
    tu.assert_same(changed(x[:5].repeat(9, 1), "--axis 0"), changed(x[:5]).repeat(9, 1))
    tu.assert_same(changed(x, rate=16000), x)
    tu.assert_close(changed(np.pad(x, [(441, 441), (0, 0)]))[160:-160], y, 1e-6)
    whole = (x * 1000).astype("i2")
    tu.assert_same(changed(whole), changed(whole.astype("f4")).round().astype("i2"))
    clips = [{"x": x[:length, 0], "rate": 44100} for length in (0, 1, 441, 442)]
    alone = tu.each("tresample --rate 16000", *clips)
    assert [len(clip["x"]) for clip in alone] == [0, 1, 160, 161]
    line = "tbatch --size 4 --pad | tresample --rate 16000 | tbatch --split"
    for got, want in zip(tu.each(["tpipe", line], *clips), alone):
        tu.assert_same(got["x"], want["x"])


def adjoint():
    record = {"x": rng.normal(size=900), "rate": 44101}
    y = tu.one("tresample --rate 16000", record)["x"]
    np.save("dy.npy", y)
    got = tu.one(["tgrad", "--wrt", "x", "--dy", "dy.npy", "tresample --rate 16000"], record)
    np.testing.assert_allclose(got["x"] @ record["x"], y @ y, 1e-5)


def slabs_equal_the_whole():
    """With two fields to resample, a record is not cut."""
    space = {"layout": "tdhw", "spacing": [1, 2, 0.5, 0.5], "affine": np.diag([0.5, 0.5, 2, 1])}
    for shape, code, fields, calls in (
        ((2, 70, 200, 201), "u2", space,
         ["--spacing 1.3", "--size 105,-1,50 --method nearest", "--zoom .3 --method lanczos"]),
        ((3, 3000, 3000), "u1", {"layout": "dhw"}, ["--size 1,700,100 --method area"]),
        ((1100001, 2), "f4", {"rate": 9000}, ["--rate 4000", "--rate 1000.1"]),
        ((2, 1100001), "f4", {"rate": [9000, 9000]}, ["--rate 3000"]),
    ):
        record = {"x": rng.integers(0, 256, shape, "u1").astype(code), **fields}
        for call in calls:
            want = tu.one(f"tresample {call} -f x,y", {**record, "y": record["x"]})
            del want["y"]
            tu.assert_records([tu.one(f"tresample {call} -j3", record)], [want])


def bounded_memory():
    tu.save_hollow("x.npy", (300, 512, 512), "f4")
    tu.save_hollow("half.npy", (150, 256, 256), "f4")
    tu.save_hollow("sound.npy", (20000000, 2), "f4")
    for line in (
        "tresample --zoom .5 --layout dhw x.npy | cmp - half.npy",
        "cat x.npy | tresample --zoom .5 --layout dhw | cmp - half.npy",
        "tmath 'rate = 8000' sound.npy | tresample --rate 1000 -o low.npz",
    ):
        assert peak_memory(line) < 100 << 20, line
