"""What taugment does to pixels, against Pillow, SciPy, colorsys and NumPy."""

import colorsys
import itertools

import numpy as np
from PIL import Image
from scipy import ndimage

import tu

rng = np.random.default_rng(4)
PILLOW = {"bilinear": Image.BILINEAR, "bicubic": Image.BICUBIC, "lanczos": Image.LANCZOS}


def picture(*shape, dtype="f4"):
    return rng.uniform(0, 255, shape).astype(dtype)


def augment(steps, x):
    return tu.one(f"taugment {steps}", x)


def by_channel(function, x):
    if x.ndim == 2:
        return function(x)
    return np.stack([function(x[..., c]) for c in range(x.shape[2])], -1)


def pillow(x, height, width, method="bilinear"):
    def resize(plane):
        image = Image.fromarray(plane.astype("f4"))
        return np.asarray(image.resize((width, height), PILLOW[method]))

    return by_channel(resize, x)


def resizing_is_pillows():
    images = [picture(*rng.integers(1, 90, 2), *c) for c in [(), (1,), (2,), (3,), (4,), (7,)]]
    images += [x.astype(t) for x in images[::3] for t in ("u1", "u2", "i4", "f8")]
    for level in tu.cpu_levels():
        for method in PILLOW:
            for height, width in [(1, 1), (13, 101), (64, 29)]:
                command = f"taugment --resize {height},{width} --method {method}"
                results = tu.each(command, *[{"image": x} for x in images], env={"TU_CPU": level})
                for x, result in zip(images, results):
                    got, want = result["image"], pillow(x, height, width, method)
                    assert (got.dtype, got.shape) == (x.dtype, want.shape)
                    if x.dtype.kind == "u":
                        want = want.clip(0, np.iinfo(x.dtype).max)
                    assert abs(got - want).max() < 0.001 + 0.5 * (x.dtype.kind != "f"), command


def other_methods():
    x = picture(12, 18, 3, dtype="f8")
    tu.assert_close(
        augment("--resize 4,9 --method area", x), x.reshape(4, 3, 9, 2, 3).mean((1, 3)), 1e-6
    )
    fine = x.repeat(5, 0).repeat(7, 1)
    want = fine.reshape(5, 12, 7, 18, 3).mean((1, 3))
    tu.assert_close(augment("--resize 5,7 --method area", x), want, 1e-6)
    rows, columns = (np.arange(5) + 0.5) * 12 / 5, (np.arange(40) + 0.5) * 18 / 40
    want = x[rows.astype(int)][:, columns.astype(int)]
    tu.assert_same(augment("--resize 5,40 --method nearest --no-antialias", x), want)
    tu.assert_same(augment("--hflip --resize 6,9 --method nearest", x), x[:, ::-1][1::2, 1::2])
    grid = np.meshgrid(rows - 0.5, columns - 0.5, indexing="ij")
    want = by_channel(lambda p: ndimage.map_coordinates(p, grid, order=1, mode="nearest"), x)
    tu.assert_close(augment("--resize 5,40 --no-antialias", x), want, 1e-6)


def nearest_ties_as_pillow():
    def resized(x, height, width):
        return np.asarray(Image.fromarray(x).resize((width, height), Image.NEAREST))

    images = [np.arange(h * (70 - h), dtype="i4").reshape(h, -1) for h in range(8, 62, 2)]
    for steps, want in {
        "--resize 15,21": lambda x: resized(x, 15, 21),
        "--resize 90,7": lambda x: resized(x, 90, 7),
        "--rot90 1 --crop-at 1,2,6,6 --resize 45,33 --vflip --crop-at 3,4,40,20":
            lambda x: resized(np.rot90(x)[1:7, 2:8], 45, 33)[::-1][3:43, 4:24],
        "--hflip --resize 27,35 --rot90 1": lambda x: np.rot90(resized(x[:, ::-1], 27, 35)),
    }.items():
        records = [{"image": x, "mask": x} for x in images]
        for x, got in zip(images, tu.each(f"taugment --method nearest {steps}", *records)):
            tu.assert_same(got["image"], want(x), (steps, x.shape))
            tu.assert_same(got["mask"], want(x), (steps, x.shape))


def copies_are_exact():
    steps = {
        "--hflip": lambda x: x[:, ::-1],
        "--vflip": lambda x: x[::-1],
        "--rot90 1": np.rot90,
        "--rot90 -5": lambda x: np.rot90(x, -5),
        "--rotate 180": lambda x: x[::-1, ::-1],
        "--crop-at 1,2,70,66": lambda x: x[1:71, 2:68],
        "--center-crop 72,70": lambda x: x[2:74, 10:80],
        "--pad 1,2,3,0": lambda x: np.pad(x, [(1, 2), (3, 0), (0, 0)]),
        "--pad 2,1": lambda x: np.pad(x, [(2, 2), (1, 1), (0, 0)]),
        "--translate 2,-3": lambda x: np.pad(x[:-2, 3:], [(2, 0), (0, 3), (0, 0)]),
        "--crop-at 5,5,9,9 --rot90 1 --pad 4": lambda x: np.pad(
            np.rot90(x[5:14, 5:14]), [(4, 4), (4, 4), (0, 0)]
        ),
        "--center-crop 78,90": lambda x: np.pad(x, [(1, 2), (0, 0), (0, 0)]),
    }
    images = [rng.integers(2**62, size=(75, 90, 2)), picture(75, 90, 3, dtype="u1")]
    images += [picture(75, 90, 3), picture(75, 90, 1, dtype="f2"), picture(75, 90, 1) > 99]
    images[2][8, 8] = np.nan, np.inf, -0.0
    for step, function in steps.items():
        for x, got in zip(images, tu.each(f"taugment --method lanczos {step}", *images)):
            tu.assert_same(got, function(x), step)


def runs_equal_their_steps():
    """Where only one step interpolates, nothing may differ from one call for each."""
    x = picture(31, 44, 3)
    for chain in [
        "--crop-at 3,4,20,25|--resize 9,40",
        "--resize 50,20|--crop-at 3,4,20,15|--pad 2",
        "--pad 3|--hflip|--resize 15,15|--vflip",
        "--rot90 1|--letterbox 30,30",
        "--crop-at 3,4,20,25|--rotate 33|--rot90 3",
        "--pad 2|--zoom .7|--center-crop 21,30",
        "--crop-at 9,9,12,12|--pad 9|--shear 10,20",
    ]:
        settings = " --method bicubic --fill 1,2,3"
        want = x
        for step in chain.split("|"):
            want = augment(step + settings, want)
        tu.assert_close(augment(chain.replace("|", " ") + settings, x), want, 1e-5, chain)


def interpolates_once():
    x = picture(24, 30, 3)
    tu.assert_close(augment("--resize 5,7 --resize 12,20", x), pillow(x, 12, 20), 1e-5)
    tu.assert_close(augment("--rotate 20 --rotate -20", x)[8:-8, 8:-8], x[8:-8, 8:-8], 1e-6)
    for method in [*PILLOW, "area"]:
        want = augment(f"--resize 9,11 --method {method}", x)
        got = augment(f"--rotate 1e-7 --resize 9,11 --method {method}", x)
        tu.assert_close(got, want, 1e-5, method)


def cropped_pixels_stay_away():
    x = np.full((40, 40), 1000, "f4")
    x[10:30, 10:30] = 1
    for rest in ["--pad 9", "--rotate 45", "--zoom .4", "--resize 7", "--elastic 3", "--shear 30"]:
        for crop in ["--center-crop 20", "--resize 80 --center-crop 40"]:
            got = augment(f"{crop} {rest} --method {'area' if '80' in crop else 'lanczos'}", x)
            assert 0.9 < got.max() < 1.3, (crop, rest, got.max())


def warps_are_scipys():
    x = picture(60, 110, 3, dtype="f8")
    for steps in ["--rotate 25", "--shear 10,-20", "--perspective .5", "--zoom 1.3,.8 --rotate 9"]:
        got = augment(f"{steps} --trace --no-antialias --fill -1 --seed 1", x)
        rows, columns = np.mgrid[:60, :110] + 0.5
        u, v, w = np.tensordot(np.linalg.inv(got["transform"]), [columns, rows, rows * 0 + 1], 1)
        u, v = u / w, v / w
        want = by_channel(
            lambda p: ndimage.map_coordinates(p, [v - 0.5, u - 0.5], order=1, mode="nearest"), x
        )
        want[(u < 0) | (u >= 110) | (v < 0) | (v >= 60)] = -1
        inner = np.s_[15:-15] if "zoom" in steps else np.s_[:]
        tu.assert_close(got["x"][inner], want[inner], 1e-9, steps)
    want = ndimage.rotate(x, 25, reshape=False, order=1)
    tu.assert_close(augment("--rotate 25", x)[20:-20, 30:-30], want[20:-20, 30:-30], 1e-9)
    want = ndimage.shift(x, (1.25, -2.5, 0), order=1)
    tu.assert_close(augment("--translate 1.25,-2.5", x)[2:, :-3], want[2:, :-3], 1e-9)
    tu.assert_close(augment("--zoom 2", x)[2:-2, 3:-3], pillow(x, 120, 220)[32:88, 58:162], 1e-6)


def few_channels_warp_as_many_do():
    """Up to four finite channels take a faster way."""
    images = [picture(70, 101, 5, dtype="u1"), picture(2, 3, 5, dtype="u1")]
    warps = ["--rotate 7", "--perspective .6", "--elastic 5", "--rotate 50 --zoom 3"]
    warps += [f"--rotate -20 --resize {size}" for size in (80, 55, 45, 35, 22, 12)]
    warps += [f"--method bicubic --rotate 9 --zoom {zoom}" for zoom in (1, 0.85, 0.55)]
    levels = tu.cpu_levels()
    for steps in warps:
        command = f"taugment --seed 1 --layout hwc {steps}"
        wanted = [x.clip(0, 255) for x in tu.each(command, *[x.astype("f8") for x in images])]
        for level, channels in itertools.product(levels, range(1, 5)):
            few = [x[..., :channels] for x in images]
            for got, want in zip(tu.each(command, *few, env={"TU_CPU": level}), wanted):
                assert abs(got - want[..., :channels]).max() < 0.501, (steps, level, channels)


def warps_are_antialiased():
    board = (np.indices((200, 200)).sum(0) % 2 * 255).astype("u1")
    middle = augment("--rotate 17 --resize 37", board)[10:-10, 10:-10]
    assert abs(middle - 127.5).max() < 3
    assert augment("--rotate 17 --resize 37 --no-antialias", board)[10:-10, 10:-10].std() > 20


def nan_stays_near():
    x = picture(20, 20, 3)
    x[7, 9, 1] = np.nan
    assert 1 <= np.isnan(augment("--rotate 3 --resize 19", x)).sum() <= 6
    tu.assert_same(np.isnan(augment("--resize 13,31", x)), np.isnan(pillow(x, 13, 31)))
    got = augment("--resize 20,9 --method bicubic", x)
    tu.assert_same(np.isnan(got), np.isnan(pillow(x, 20, 9, "bicubic")))


def in_hsv(x, change):
    pixels = [colorsys.hsv_to_rgb(*change(*colorsys.rgb_to_hsv(*p))) for p in x.reshape(-1, 3)]
    return np.reshape(pixels, x.shape)


def colours():
    x = picture(9, 23, 3, dtype="f8")
    x[0, :3] = [[0, 0, 0], [9, 9, 9], [7, 7, 0]]
    mean = x.mean((0, 1))
    for steps, want in {
        "--brightness -300": x - 300,
        "--gain 1.5 --clip 50,inf": np.maximum(x * 1.5, 50),
        "--brightness 5 --contrast 1.7": (x - mean) * 1.7 + mean + 5,
        "--saturation 1.4": in_hsv(x, lambda h, s, v: (h, min(s * 1.4, 1), v)),
        "--saturation 0": in_hsv(x, lambda h, s, v: (h, 0, v)),
        "--hue -.3": in_hsv(x, lambda h, s, v: ((h - 0.3) % 1, s, v)),
        "--hue .95": in_hsv(x, lambda h, s, v: ((h + 0.95) % 1, s, v)),
        "--gamma .8": x**0.8,
        "--gray": (x @ [0.299, 0.587, 0.114])[..., None].repeat(3, -1),
        "--blur 1.3": ndimage.gaussian_filter(x, (1.3, 1.3, 0), mode="mirror"),
        "--blur 7": ndimage.gaussian_filter(x, (7, 7, 0), mode="mirror"),
    }.items():
        double, single = tu.run(f"taugment {steps}", x, x.astype("f4"))
        tu.assert_close(double, want, 1e-12, steps)
        tu.assert_close(single, want, 1e-5, steps)
    tu.assert_close(augment("--gamma .8", -x), -(x**0.8), 1e-12, "signs stay")
    images = x, np.dstack([x, x[..., 0]]), x[..., 0]
    rgb, rgba, grey = tu.run("taugment --hue .3 --saturation 2 --gray", *images)
    tu.assert_close(rgba, np.dstack([rgb, x[..., 0]]), 1e-12)
    tu.assert_same(grey, x[..., 0])


def integers_round_once():
    x = np.arange(256, dtype="u1").reshape(16, 16)
    steps = "--gain .01 --hflip --brightness 300 --brightness -300 --gain 100"
    tu.assert_same(augment(steps, x), x[:, ::-1])
    tu.assert_same(augment("--gain .5", x), np.rint(x / 2).astype("u1"))
    tu.assert_same(augment("--gamma 2", x), np.rint((x / 255) ** 2 * 255).astype("u1"))
    for dtype in ["i1", "u2", "i2", "u4", "i4", "i8"]:
        limits = np.iinfo(dtype)
        got = augment("--brightness -1 --gain 1e30", np.array([[0, 1, 2]], dtype))
        assert got.dtype == dtype and got[0, :2].tolist() == [limits.min, 0]
        assert got[0, 2] >= limits.max - (1024 if dtype == "i8" else 0)


def random_colours():
    noise = augment("--noise 3 --seed 1", np.zeros((200, 101, 3), "f4"))
    assert abs(noise.mean()) < 0.05 and abs(noise.std() - 3) < 0.05
    assert abs((abs(noise) > 6).mean() - 0.0455) < 0.005 and len(np.unique(noise)) > 60000
    tu.assert_close(augment("--noise 3 --seed 1", np.zeros(noise.shape)), noise, 1e-6)
    blank = np.zeros((40, 60), "u1")
    for got in tu.each("taugment --erase .25 --fill 5 --seed 1", *[blank] * 20):
        rows, columns = np.nonzero(got == 5)
        assert len(rows) == (np.ptp(rows) + 1) * (np.ptp(columns) + 1) and abs(len(rows) - 600) < 40
    for variant, most in [(0, 20), (1, 30)]:
        command = f"taugment --distort-color {variant} --seed 1 --copies 300"
        got = np.array(tu.run(command, np.array([[90, 110]], "f4")))[:, 0]
        shift, factor = got.mean(1) - 100, (got[:, 1] - got[:, 0]) / 20
        assert -55.01 < shift.min() < -52 and most - 3 < shift.max() < most + 0.01
        assert 0.449 < factor.min() < 0.5 and 1.45 < factor.max() < 1.501
        assert np.min(tu.run(command, np.zeros((1, 2), "f4"))) == 0


def draws():
    def copies(steps, x=np.zeros((30, 40), "f4"), count=400):
        return tu.run(f"taugment --seed 1 --copies {count} {steps}", x)

    got = np.array(copies("--prob .25 --brightness 1 --brightness 10:12"))[:, 0, 0]
    assert 10 <= got.min() < 10.1 and 12.5 < got.max() <= 13 and abs(got.mean() - 11.25) < 0.12
    assert {x.shape for x in copies("--resize 3:5")} == {(3, 3), (4, 4), (5, 5)}
    corners = {tuple(-r["transform"][:2, 2]) for r in copies("--crop 28,39 --trace")}
    assert corners == {(x, y) for x in range(2) for y in range(3)}
    shifts = np.array([r["transform"][:2, 2] for r in copies("--translate -5:5 --trace")])
    assert abs(np.corrcoef(shifts.T)[0, 1]) < 0.2
    command = "--resized-crop 1 --area .2:.4 --aspect .5:2 --trace"
    results = copies(command, np.zeros((300, 300), "u1"))
    sizes = 1 / np.array([np.diag(r["transform"])[:2] for r in results])
    area, aspect = sizes.prod(1) / 300**2, np.log2(sizes[:, 0] / sizes[:, 1])
    assert 0.19 < area.min() < 0.21 and 0.39 < area.max() < 0.41
    assert 0.95 < abs(aspect).max() < 1.02 and abs(aspect.mean()) < 0.1
    (strip,) = copies("--resized-crop 3,4 --area 1 --trace", np.zeros((3, 100)), 1)
    tu.assert_close(strip["transform"], [[1, 0, -48], [0, 1, 0], [0, 0, 1]], 1e-12)


def sizes():
    tall, wide = tu.run("taugment --resize-short 10", picture(29, 15), picture(15, 29))
    assert (tall.shape, wide.shape) == ((19, 10), (10, 19))
    x = picture(10, 20, 3)
    want = np.pad(pillow(x, 4, 8), [(1, 2), (0, 0), (0, 0)], constant_values=114)
    tu.assert_close(augment("--letterbox 7,8 --fill 114", x), want, 1e-5)
    for shape, want in {(0, 5): (7, 2), (4, 5, 0): (7, 6, 0), (0, 4, 5, 3): (0, 7, 6, 3)}.items():
        got = augment("--rotate 9 --contrast 2 --blur 1 --rot90 1 --pad 1", np.zeros(shape, "u1"))
        assert got.shape == want and not got.any()


def threads_change_nothing():
    x = picture(700, 600, 3, dtype="u1")
    steps = "--seed 2 --resize 500 --noise 2 --contrast 1.2 --rotate 5 --blur 1 --rot90 1"
    tu.assert_same(augment(f"-j 1 {steps}", x), augment(f"-j 3 {steps}", x))
