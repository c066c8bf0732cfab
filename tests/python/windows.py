"""tconv and tpool on volumes: the record's layout, further batch axes, and inputs of any size."""

import numpy as np
import scipy.ndimage as ndi

import process
import tu

RNG = np.random.default_rng(3)


def kernel(*shape):
    w = RNG.integers(-2, 3, shape).astype("f4")
    np.save("w.npy", w)
    return w


def correlated(x, w, layout, mode="constant"):
    sides = iter(w.shape)
    w = w.reshape([next(sides) if letter in "dhw" else 1 for letter in layout])
    return ndi.correlate(x.astype("f4"), w, mode=mode)


def pooled(kind, x, layout, side):
    """In windows that lie side by side."""
    shape, axes = [], []
    for letter, size in zip(layout, x.shape):
        shape += [size // side, side] if letter in "dhw" else [size]
        axes += [len(shape) - 1] if letter in "dhw" else []
    return {"max": np.max, "avg": np.mean}[kind](x.reshape(shape), tuple(axes))


def further_batches():
    for layout in "tdchw tcdhw tcnhw ntchw nnhw hnwcn thw".split():
        x = RNG.integers(0, 9, [6 if a in "dhw" else RNG.integers(2, 4) for a in layout])
        x = x.astype("f4")
        w = kernel(*[3] * sum(a in "dhw" for a in layout))
        for option, record in (f"--layout {layout}", {"x": x}), ("", {"x": x, "layout": layout}):
            got = tu.one(f"tconv -w w.npy --pad same {option}", record)
            tu.assert_same(got["x"], correlated(x, w, layout), layout)
            assert list(got) == list(record)
            for kind in "max", "avg":
                got = tu.one(f"tpool {kind} --window 2 {option}", record)["x"]
                tu.assert_close(got, pooled(kind, x, layout, 2), 1e-6, layout)
        stage = f"tconv -w w.npy --pad same --layout {layout}"
        got = tu.one(["tgrad", "--wrt", "x", "--dy", "@dy", stage], {"x": x, "dy": x})["x"]
        tu.assert_close(got, correlated(x, np.flip(w), layout), 1e-6, layout)
    x, w = RNG.standard_normal((2, 3, 4, 5, 6)), kernel(7, 3, 1, 1)
    got = tu.one("tconv -w w.npy", {"x": x, "layout": "tcnhw"})["x"]
    tu.assert_close(got, np.einsum("tcnhw,oc->tonhw", x, w[..., 0, 0]), 1e-12)


def layouts_that_do_not_suit():
    for layout, shape, cure in [("dhw", (3, 3), "--layout nhw"), ("tdchw", (3,), "--layout tncnw"),
                                ("thw", (3, 3, 3), "--layout dhw"), ("tc", (3,), "--layout wc"),
                                ("hw", (3, 3, 3), "too few axes.*--layout")]:
        record = {"x": np.ones([4] * len(layout)), "layout": layout}
        kernel(*shape)
        tu.fails(1, f"{len(shape)}-D.*{layout}.*{cure}", "tconv -w w.npy", record)
        if len(shape) > 1:
            tu.fails(1, cure, f"tpool max --window {tu.commas(shape)}", record)
        if cure.startswith("--"):
            assert tu.one(f"tconv -w w.npy {cure}", record)["layout"] == layout.encode()
    tu.fails(1, "lacks d, h or w", "tpool max --global", {"x": np.ones((2, 2)), "layout": "tc"})
    tu.fails(2, "each once", "tpool max --global --layout tthw")


def axes_follow():
    """A ramp of world coordinates stays one under symmetric windows, if the affine is right."""
    affine = np.array([[2., 0, 0, 5], [0, 3, 0, 6], [0, 0, 4, 7], [0, 0, 0, 1]])

    def world(affine, shape):
        return np.einsum("j,j...", affine[:3].sum(0), [*np.indices(shape)[::-1], np.ones(shape)])

    np.save("box.npy", np.full((3, 3, 3), 1 / 27))
    np.save("square.npy", np.full((3, 3), 1 / 9))
    for shape in (12, 16, 14), (48, 160, 160):
        record = {"x": world(affine, shape), "layout": "dhw", "spacing": [4., 3, 2], "unit": "mm",
                  "affine": affine}
        for command, spacing in [("tconv -w box.npy --stride 2,1,3 --pad 1", [8, 3, 6]),
                                 ("tconv -w square.npy --layout nhw --dilation 2", [4, 3, 2]),
                                 ("tpool avg --window 2", [8, 6, 4]),
                                 ("tpool avg --window 2 --pad 5 --layout nhw", [4, 6, 4])]:
            got = tu.one(command, record)
            assert (got["layout"], got["unit"]) == (b"dhw", b"mm"), command
            assert got["spacing"].tolist() == spacing, command
            inside = (slice(1, -1),) * 3
            tu.assert_close(got["x"][inside], world(got["affine"], got["x"].shape)[inside], 1e-9)
        got = tu.one("tpool max --global --layout nhw", record)
        assert (got["layout"], got["spacing"].tolist()) == (b"d", [4])
        assert tu.one("tpool max --global", record) == record["x"].max()
        got = tu.one("tpool max --window 2 -f mask", {**record, "mask": record["x"]})
        tu.assert_same(got["mask"], pooled("max", record["x"], "dhw", 2))
    kernel(3, 3, 1, 5)
    got = tu.one("tconv -w w.npy", {"x": np.ones((4, 4)), "layout": "hw"})
    assert (got["x"].shape, got["layout"]) == ((2, 2, 5), b"hwc")


def noise(shape):
    x = np.frombuffer(RNG.bytes(int(np.prod(shape))), "u1").reshape(shape)
    np.save("x.npy", x)
    return x


def both_ways(command):
    process.shell(f"{command} -j 1 x.npy -o y.npy && cat x.npy | {command} -j 3 | cmp - y.npy")
    return np.load("y.npy", mmap_mode="r")


def cut_on_later_axes():
    """Rows too large for a slab. The reference sees only the corners, where the ends meet."""
    def corners(a):
        return np.roll(a, (9, 9), (-2, -1))[..., :18, :18]

    for layout, shape, window in [("dhw", (3, 2600, 2700), (3, 3, 3)),
                                  ("tcdhw", (1, 2, 7, 1200, 1300), (7, 3, 3))]:
        x, w = noise(shape), kernel(*window)
        y = both_ways(f"tconv -w w.npy --pad same --border wrap --layout {layout}")
        want = correlated(corners(x), w, layout, "wrap")
        tu.assert_same(corners(y)[..., 1:-1, 1:-1], want[..., 1:-1, 1:-1], layout)
        assert y.sum(dtype="f8") == x.sum(dtype="f8") * w.sum()
    x, w = noise((3, 2100, 2100)), kernel(4, 3, 1, 1)
    y = both_ways("tconv -w w.npy --layout chw")
    tu.assert_same(y[:, ::7, ::11], np.einsum("chw,oc->ohw", x[:, ::7, ::11], w[..., 0, 0]))
    x = noise((2, 6000, 6000))
    y = both_ways("tpool avg --window 2 --layout dhw")
    tu.assert_close(y[:, :, :20], pooled("avg", x[:, :, :40], "dhw", 2), 1e-6)
    for layout, axes in ("chw", (1, 2)), ("hnw", (0, 2)), ("wnn", (0,)):
        y = both_ways(f"tpool max --global --layout {layout}")
        tu.assert_same(y, x.max(axes), layout)
    tu.assert_close(both_ways("tpool avg --global --layout hwc"), x.mean((0, 1)), 1e-6)


def bounded_memory():
    for shape, commands in [
        ((3, 4096, 6144), ["tconv -w w.npy --pad same --border wrap --layout dhw",
                           "tconv -w w.npy --layout chw", "tpool avg --global --layout dhw",
                           "tpool max --window 3 --pad same --layout dhw"]),
        ((1, 18, 2, 1024, 2048), ["tconv -w w.npy --pad same --layout tdchw"]),
    ]:
        tu.save_hollow("x.npy", shape, "f4")
        kernel(3, 3, 3)
        for command in commands:
            peak = process.peak_memory(f"cat x.npy | {command} >/dev/null")
            assert peak < 200 << 20, (command, peak >> 20)
