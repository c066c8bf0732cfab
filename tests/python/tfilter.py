"""tfilter's local verbs against SciPy, and against sorting each window of a padded array."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

import tu
from process import peak_memory, shell

MODES = {"symmetric": "reflect", "reflect": "mirror", "edge": "nearest", "wrap": "wrap",
         "zero": "constant"}
LAYOUTS = "w nw wc hw hwc chw wh dhw dchw tdhw dhwc whd nhcwt".split()
TYPES = "? u1 i1 u2 i2 u4 i4 u8 i8 f2 f4 f8".split()
IN_SCIPY = {"median": ndimage.median_filter, "min": ndimage.minimum_filter,
            "max": ndimage.maximum_filter, "open": ndimage.grey_opening,
            "close": ndimage.grey_closing, "tophat": ndimage.white_tophat}
rng = np.random.default_rng(0)


def pick(items):
    return items[rng.integers(len(items))]


def values(shape, code):
    """Of the type's whole range, or a few that come often."""
    dtype = np.dtype(code)
    if dtype.kind == "b" or rng.random() < 0.25:
        return rng.integers(0, 2 if dtype.kind == "b" else 5, shape).astype(dtype)
    if dtype.kind == "f":
        return (100 * rng.standard_normal(shape)).astype(dtype)
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def ball(radii):
    offsets = np.ix_(*(np.arange(-int(r), int(r) + 1) / max(r, 1) for r in radii))
    return sum(offset ** 2 for offset in offsets) <= 1 + 1e-9


def spread(layout, per_axis, other):
    given = iter(per_axis)
    return [next(given) if letter in "dhw" else other for letter in layout]


def padded(x, window, border):
    return np.pad(x, [(side // 2, (side - 1) // 2) for side in window],
                  "constant" if border == "zero" else border)


def ranked(x, footprint, rank, border):
    cells = sliding_window_view(padded(x, footprint.shape, border), footprint.shape)[..., footprint]
    cells = np.sort(cells)
    return np.where(cells[..., -1] != cells[..., -1], cells[..., -1], cells[..., rank])


def by_definition(verb, x, footprint, border, percent):
    def erode(a):
        return ranked(a, footprint, 0, border)

    def dilate(a):
        return np.flip(ranked(np.flip(a), footprint, -1, border))

    if verb == "close":
        return erode(dilate(x))
    if verb in ("open", "tophat"):
        opened = dilate(erode(x))
        return opened if verb == "open" else x ^ opened if x.dtype == bool else x - opened
    count = footprint.sum()
    ranks = {"median": count // 2, "min": 0, "max": -1}
    return ranked(x, footprint, ranks.get(verb, min(int(count * percent / 100), count - 1)), border)


def random_shape(layout, count):
    longest = {1: 600, 2: 45, 3: 11}[count]
    return spread(layout, [pick([1, 2, *rng.integers(3, longest, 8)]) for _ in range(count)], 2)


def random_window(layout, count):
    """The option, and the footprint over all axes."""
    longest = {1: 300, 2: 15, 3: 8}[count]
    sides = [pick([1, 3, 5, *rng.integers(2, longest, 4)]) for _ in range(count)]
    sides = sides[:1] * count if rng.random() < 0.4 else sides
    if rng.random() < 0.5:
        return f"--size {tu.commas(sides)}", np.ones(spread(layout, sides, 1), bool)
    radii = [side / 2 for side in sides]
    return f"--radius {tu.commas(radii)}", ball(spread(layout, radii, 0))


def random_orders(*verbs):
    levels = tu.cpu_levels()
    for _ in range(150):
        verb, layout, border = pick(verbs), pick(LAYOUTS), pick(list(MODES))
        count, percent = sum(letter in "dhw" for letter in layout), pick([0, 10, 33.3, 75, 100])
        window, footprint = random_window(layout, count)
        inputs = [values(random_shape(layout, count), pick(TYPES)) for _ in range(3)]
        if verb == "tophat":
            inputs = [x // 4 if x.dtype.kind == "i" else x for x in inputs]
            border = "edge" if border == "reflect" and "size" in window else border
        for x in inputs:
            if x.dtype.kind == "f" and rng.random() < 0.4:
                x.flat[rng.integers(x.size, size=4)] = np.nan, -np.nan, np.inf, -np.inf
        command = f"tfilter {verb} {window} --layout {layout} --border {border}"
        command += f" --percent {percent}" * (verb == "percentile")
        for x, got in zip(inputs, tu.each(command, *inputs, env={"TU_CPU": pick(levels)})):
            with np.errstate(invalid="ignore"):
                want = by_definition(verb, x, footprint, border, percent)
            tu.assert_same(got, want, (command, x.shape))


def orders_in_scipy():
    x = rng.integers(0, 4000, (23, 37)).astype("i2")
    for border, mode in MODES.items():
        for window, footprint in ("--size 4,7", np.ones((4, 7))), ("--radius 5", ball([5, 5])):
            options = f"{window} --border {border}"
            for verb, function in IN_SCIPY.items():
                tu.assert_same(tu.one(f"tfilter {verb} {options}", x),
                               function(x, footprint=footprint, mode=mode), (verb, options))
            tu.assert_same(tu.one(f"tfilter percentile --percent 35 {options}", x),
                           ndimage.percentile_filter(x, 35, footprint=footprint, mode=mode))


def many_tiles():
    """Slopes and steps make the answer jump among a tile's sorted cells."""
    for shape, layout, code, windows in (
        ((70, 1100), "hw", "f4", (3, 5, 9)),
        ((40, 750, 3), "hwc", "u1", (3, 5, 13)),
        ((140, 270), "hw", "i1", (15,)),
        ((9, 20, 30), "dhw", "u1", (5,)),
        ((20, 35, 140), "dhw", "f8", (3,)),
        ((25, 27, 38), "dhw", "u2", (7,)),
        ((18000,), "w", "i4", (5, 101)),
    ):
        x = (np.indices(shape).sum(0) % 97 + 40 * rng.random(shape)).astype(code)
        count = len(layout.rstrip("c"))
        for side in windows:
            border = pick(list(MODES))
            for window, footprint in (
                (f"--size {side}", np.ones(spread(layout, [side] * count, 1))),
                (f"--radius {side // 2}", ball(spread(layout, [side // 2] * count, 0))),
            ):
                for verb in "median", "close":
                    command = f"tfilter {verb} {window} --layout {layout} --border {border}"
                    want = IN_SCIPY[verb](x, footprint=footprint, mode=MODES[border])
                    tu.assert_same(tu.one(command, x), want, command)


def awkward_balls():
    """Flat ones, and those whose surface passes within rounding of a cell."""
    x = rng.standard_normal((12, 13, 20))
    for radii in (5, 5, 0), (5, 0, 5), (0, 5, 5), (3.5, 2.5, 2.999998), (3.5, 2.999998, 2.5):
        tu.assert_same(tu.one(f"tfilter median --layout dhw --radius {tu.commas(radii)}", x),
                       ndimage.median_filter(x, footprint=ball(radii)), radii)


def linear_in_scipy(x, layout, options, mode):
    x = x.astype("c16" if x.dtype.kind == "c" else "f8")
    if "size" in options:
        return ndimage.uniform_filter(x, spread(layout, options["size"], 1), mode=mode)
    return ndimage.gaussian_filter(x, spread(layout, options["sigma"], 0),
                                   spread(layout, options["order"], 0), mode=mode)


def random_linear():
    levels = tu.cpu_levels()
    for _ in range(200):
        layout, border = pick(LAYOUTS), pick(list(MODES))
        count = sum(letter in "dhw" for letter in layout)
        verb, options = pick([
            ("box", {"size": [pick([1, 2, 3, 8, *rng.integers(1, 140, 2)]) for _ in range(count)]}),
            ("gaussian", {"sigma": [pick([0, 0.1, 0.7, 1.7, 9]) for _ in range(count)],
                          "order": [0] * count}),
            ("gaussian", {"sigma": [pick([0, 0.9, 2]) for _ in range(count)],
                          "order": rng.integers(0, 4, count)}),
        ])
        command = f"tfilter {verb} --layout {layout} --border {border} " + " ".join(
            f"--{name} {tu.commas(items)}" for name, items in options.items())
        inputs = [values(random_shape(layout, count), pick(TYPES)) for _ in range(3)]
        inputs[0] = (inputs[0] + 1j * np.flip(inputs[0])).astype(pick(["c8", "c16"]))
        inputs += [values(pick([(5000,), (70, 1100), (9, 40, 70)][count - 1:count]), "f4")] * (
            count == len(layout))
        for x, got in zip(inputs, tu.each(command, *inputs, env={"TU_CPU": pick(levels)})):
            assert got.dtype == (x.dtype if x.dtype.kind in "fc" else np.result_type(x, "f4"))
            error = np.abs(got - linear_in_scipy(x, layout, options, MODES[border])).max()
            scale = np.abs(x.astype("c16")).max()
            assert error <= 20 * np.finfo(got.dtype).eps * scale, (command, x.shape, x.dtype, error)


def linear_stays_local():
    x = np.zeros((9, 60, 70), "f4")
    x[4, 30, 20], x[2, 10, 60] = np.nan, 1e30
    for call, window in ("gaussian --sigma .5,1,2", (5, 9, 17)), ("box --size 3,9,21", (3, 9, 21)):
        got = tu.one(f"tfilter {call} --layout dhw", x)
        tu.assert_same(np.isnan(got), ndimage.maximum_filter(np.isnan(x), window))
        tu.assert_same(got != 0, ndimage.maximum_filter(x != 0, window))
    tu.assert_same(tu.one("tfilter box --size 31", np.full((40, 50), 255, "u1")),
                   np.full((40, 50), 255, "f4"))


def lengths_in_units():
    x = values((7, 20, 22), "f4")
    space = {"layout": "dhw", "spacing": np.array([0.3, 0.1, 0.1]), "unit": "um"}
    for call, want in (
        ("max --radius .3um", ndimage.maximum_filter(x, footprint=ball([1, 3, 3]))),
        ("median --radius 600nm", ndimage.median_filter(x, footprint=ball([2, 6, 6]))),
        ("min --size .1um,.52um,4", ndimage.minimum_filter(x, (1, 5, 4))),
        ("gaussian --sigma .15um", ndimage.gaussian_filter(x, (0.5, 1.5, 1.5))),
    ):
        got = tu.one(f"tfilter {call}", {"x": x, **space})
        tu.assert_close(got["x"], want, 1e-6 * call.startswith("gaussian"), call)
        tu.assert_records([{**got, "x": x}], [{"x": x, **space}])
    tu.fails(1, "needs a spacing", "tfilter max --radius 1um --layout dhw", x)
    del space["unit"]
    tu.fails(1, 'unit = "mm"', "tfilter max --radius 1mm", {"x": x, **space})


def sounds():
    for shape, fields, size in (
        ((50, 2), {"rate": 8000}, (3, 1)),
        ((26, 2), {"bin_hz": 160.0}, (3, 1)),
        ((4, 50), {"rate": np.full(4, 8000)}, (1, 3)),
        ((4, 50, 2), {"rate": np.full(4, 8000)}, (1, 3, 1)),
        ((20, 17), {"rate": 1000, "bin_hz": 250.0}, (3, 3)),
    ):
        x = rng.random(shape)
        tu.assert_records(tu.run("tfilter median --size 3", {"x": x, **fields}),
                          [{"x": ndimage.median_filter(x, size), **fields}])
    tu.fails(1, "in doubt.*--layout", "tfilter max --size 3", {"x": np.ones((50, 16)), "rate": 99})


def empty_inputs():
    for shape in (0, 5), (5, 0), (4, 4, 0):
        x = np.ones(shape, "u1")
        tu.assert_same(tu.one("tfilter median --size 3", x), x)
        tu.assert_same(tu.one("tfilter box --size 3", x), x.astype("f4"))


def slabs_equal_the_whole():
    """With two fields to filter, a record is not cut."""
    for shape, layout, code, calls in (
        ((1500, 1501), "hw", "f4", ["gaussian --sigma 2 --border wrap", "box --size 12,9",
                                    "tophat --size 4 --border wrap", "median --size 3"]),
        ((24, 512, 512), "dhw", "f4", ["gaussian --sigma 1 --border wrap"]),
        ((2, 150, 2, 128, 129), "tdchw", "u2", ["gaussian --sigma 1 --border reflect",
                                                "close --radius 2 --border zero"]),
    ):
        x = values(shape, code)
        tu.save("x.npy", x)
        tu.save("twice.npys", {"x": x, "y": x})
        for call in calls:
            command = f"tfilter {call} --layout {layout}"
            (whole,) = tu.decode(shell(f"{command} -f x,y twice.npys"))
            for way in f"{command} -j3 x.npy", f"cat x.npy | {command} -j1":
                assert shell(way) == tu.encode([whole["x"]]), way


def bounded_memory():
    for shape, code, call in (
        ((1, 150, 2, 512, 512), "f4", "gaussian --sigma 1 --layout tdchw"),
        ((3, 6000, 8000), "u2", "tophat --size 3 --layout dhw"),
    ):
        tu.save_hollow("x.npy", shape, code)
        for way in f"tfilter {call} x.npy", f"cat x.npy | tfilter {call}":
            assert peak_memory(f"{way} | cmp - x.npy") < 200 << 20, way
