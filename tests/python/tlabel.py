"""tlabel, and tfilter's distance and fill-holes, against SciPy and scikit-image."""

import csv
import json
import pathlib

import numpy as np
import tifffile
from scipy import ndimage
from skimage import measure

import tu
from process import peak_memory, shell

rng = np.random.default_rng(0)
LAYOUTS = {1: "w", 2: "hw", 3: "dhw"}


def blobs(shape, sigma=1.5, share=0.4):
    smooth = ndimage.gaussian_filter(rng.standard_normal(shape), sigma)
    return smooth > np.quantile(smooth, 1 - share)


def masks(rank):
    """With rows that end before, at and after the end of a word or a vector."""
    for width in 1, 2, 7, 8, 33, 63, 64, 65, 128, 150:
        shape = (*rng.integers(1, 9, rank - 1), width)
        yield from (rng.random(shape) < share for share in (0, 0.15, 0.35, 0.6, 0.9, 1))
        yield blobs(shape)


def labels_of(x, connectivity=1):
    structure = ndimage.generate_binary_structure(x.ndim, connectivity)
    return ndimage.label(x, structure, np.int32)[0]


def each_frame(function, x, layout):
    others = [i for i, letter in enumerate(layout) if letter not in "dhw"]
    moved = np.moveaxis(x, others, range(len(others)))
    frames = [function(moved[at]) for at in np.ndindex(moved.shape[:len(others)])]
    return np.moveaxis(np.reshape(frames, moved.shape), range(len(others)), others)


def in_space(x, layout, spacing):
    return {"x": x, "layout": layout, "spacing": np.float64(spacing), "unit": "um"}


def rows_of(path):
    with open(path, newline="") as table:
        return list(csv.DictReader(table))


def components():
    for rank, layout in LAYOUTS.items():
        inputs = list(masks(rank))
        for connectivity in range(1, rank + 1):
            for level in tu.cpu_levels():
                call = f"tlabel --layout {layout} --connectivity {connectivity}"
                for x, got in zip(inputs, tu.each(call, *inputs, env={"TU_CPU": level})):
                    tu.assert_same(got, labels_of(x, connectivity), (call, level))


def seams():
    for shape, share in ((70, 130, 250), 0.3), ((70, 130, 250), 0.1), ((1500, 1500), 0.55):
        x = rng.random(shape) < share
        for connectivity in range(1, x.ndim + 1):
            want = labels_of(x, connectivity)
            for threads in 1, 3:
                call = f"tlabel --layout {LAYOUTS[x.ndim]} --connectivity {connectivity}"
                tu.assert_same(tu.one(f"{call} -j {threads}", x), want, call)


def types():
    x = blobs((9, 70))
    inputs = [np.where(x, value, zero).astype(dtype) for dtype, value, zero in [
        ("u1", 128, 0), ("i1", -128, 0), ("u2", 256, 0), ("i2", -32768, 0), ("i4", -2**31, 0),
        ("i8", -2**63, 0), ("f2", 6e-8, -0.0), ("f4", np.nan, -0.0), ("f8", -5e-324, -0.0)]]
    for level in tu.cpu_levels():
        for got in tu.each("tlabel", *inputs, env={"TU_CPU": level}):
            tu.assert_same(got, labels_of(x))
    for call in "tlabel", "tlabel --split", "tlabel --labelled --min-size 2":
        for shape in (0,), (0, 4), (4, 0), (3, 3, 0):
            tu.assert_same(tu.one(call, np.zeros(shape)), np.zeros(shape, np.int32))


def layouts():
    for layout in "nw", "wc", "hwc", "thw", "tdchw", "ndhwc", "nnhw", "cwh":
        x = rng.random(rng.integers(2, 7, len(layout))) < 0.5
        want = each_frame(labels_of, x, layout)
        tu.assert_same(tu.one(f"tlabel --layout {layout}", x), want, layout)
        spacing = [0.5 if letter in "dhw" else np.nan for letter in layout]
        tu.assert_records(tu.run("tlabel", in_space(x, layout, spacing)),
                          [in_space(want, layout, spacing)])
    x = rng.random((30, 2)) < 0.5
    tu.assert_same(tu.one("tlabel", {"x": x, "rate": 8000})["x"], each_frame(labels_of, x, "wc"))
    tu.fails(1, "tcast u16 for labels", "tlabel -o labels.png", x)


def series_in_slabs():
    x = np.float32(blobs((9, 500, 500)))
    record = in_space(x, "thw", [2, 0.5, 0.5])
    tu.assert_records(tu.run("tlabel", record), [{**record, "x": each_frame(labels_of, x, "thw")}])


def long_series():
    tu.save_hollow("x.npy", (256, 1024, 1024), "u1")
    assert peak_memory("tlabel --layout thw x.npy >/dev/null") < 150 << 20


def without_small(labels, least):
    is_kept = np.bincount(labels.ravel()) >= least
    is_kept[0] = False
    return np.int32(np.cumsum(is_kept) * is_kept)[labels]


def min_size():
    x = rng.random((3, 40, 70)) < 0.5
    want = each_frame(lambda frame: without_small(labels_of(frame), 6), x, "thw")
    tu.assert_same(tu.one("tlabel --layout thw --min-size 6", x), want)
    for size in "6", "5.5", "6px", ".18um2", ".18um^2", ".18µm²", "180000nm2":
        got = tu.one(f"tlabel --min-size {size}", in_space(x, "thw", [9, 0.1, 0.3]))
        tu.assert_same(got["x"], want, size)
    got = tu.one("tlabel --min-size 1.5um3", in_space(x, "dhw", [2, 0.5, 0.5]))
    tu.assert_same(got["x"], without_small(labels_of(x), 3))
    tu.fails(1, "give it in um3", "tlabel --min-size 2um2", in_space(x, "dhw", [2, 1, 1]))
    tu.fails(1, "give it in um2", "tlabel --min-size 2um", in_space(x, "thw", [2, 1, 1]))
    tu.fails(1, "needs a spacing", "tlabel --min-size 2um2", x[0])


def assert_measures(got, labels, values, spacing):
    regions = measure.regionprops(labels, values)
    assert regions, "the case has no object"
    want = {
        "label": [region.label for region in regions],
        "area": [region.area * np.prod(spacing) for region in regions],
        "centroid": [np.multiply(region.centroid, spacing) for region in regions],
        "bounds": [region.bbox for region in regions],
        "mean": [region.intensity_mean for region in regions],
        "min": [region.intensity_min for region in regions],
        "max": [region.intensity_max for region in regions],
        "sum": [values[labels == region.label].sum(0, float) for region in regions],
    }
    for name, column in want.items():
        tu.assert_close(got[name], column, 1e-12, name)


def measures():
    for shape, spacing in ((40, 600), [0.5, 0.25]), ((9, 20, 64), [2, 0.5, 0.3]):
        x = blobs(shape, (*[1.5] * (len(shape) - 1), shape[-1] / 30))
        layout = LAYOUTS[x.ndim]
        for values in rng.integers(0, 60000, shape, "u2"), rng.standard_normal((*shape, 3)):
            np.save("values.npy", values)
            got = tu.one(f"tlabel --measure --intensity values.npy --layout {layout}", x)
            assert_measures(got, labels_of(x), values, np.ones(x.ndim))
            got = tu.one("tlabel --measure --min-size 30 --intensity @raw",
                         {**in_space(x, layout, spacing), "raw": values})
            assert_measures(got, without_small(labels_of(x), 30), values, spacing)
    got = tu.one("tlabel --measure --intensity [1,nan,2,0,inf,-inf,0,-3]",
                 np.array([1, 1, 1, 0, 1, 1, 0, 1]))
    tu.assert_same(got["bounds"], [[0, 3], [4, 6], [7, 8]])
    tu.assert_same(got["min"], [np.nan, -np.inf, -3])
    tu.assert_same(got["max"], [np.nan, np.inf, -3])


def measures_of_frames():
    x = blobs((3, 12, 2, 30), (0, 1, 0, 1))
    x[1, :, 0] = False
    values = rng.random((3, 4, 12, 2, 30))
    got = tu.one("tlabel --measure --layout thcw --intensity @raw", {"x": x, "raw": values})
    assert not np.any((got["t"] == 1) & (got["c"] == 0))
    for t, c in (0, 0), (0, 1), (1, 1), (2, 0), (2, 1):
        own = (got["t"] == t) & (got["c"] == c)
        assert_measures({name: column[own] for name, column in got.items() if column.ndim},
                        labels_of(x[t, :, c]), np.moveaxis(values[t, :, :, c], 0, -1), [1, 1])
    got = tu.one("tlabel --measure --layout nnw", np.ones((2, 3, 4)))
    tu.assert_same(got["n"], list(np.ndindex(2, 3)))


def given_labels():
    numbers = np.array([0, 7, 3, 2**31 - 1, 100, 9])
    index = rng.integers(0, 5, (20, 130))
    index[3, 60:66] = 5
    x, values = numbers[index], rng.random(index.shape)
    for level in tu.cpu_levels():
        tu.assert_same(tu.one("tlabel --labelled", x, env={"TU_CPU": level}), np.int32(x))
    tu.assert_same(tu.one("tlabel --labelled --min-size 7", x), np.int32(x * (x != 9)))
    got = tu.one("tlabel --labelled --measure --intensity @raw", {"x": x, "raw": values})
    tu.assert_same(got["label"], np.sort(numbers)[1:])
    assert_measures({**got, "label": np.arange(1, 6)}, np.argsort(np.argsort(numbers))[index],
                    values, [1, 1])
    tu.fails(1, "negative", "tlabel --labelled", -x)
    tu.fails(1, "whole numbers", "tlabel --labelled", values)


def labels_never_merge():
    for code in "u1", "u2", "i4", "i8":
        apart = np.array([[3, 3, 0, 0], [0, 0, 7, 7]], code)
        tu.assert_same(tu.one("tlabel --measure", apart)["area"], [2.0, 2.0])
        tu.fails(1, "--labelled", "tlabel --measure --connectivity 2", apart)
        for x in [[3, 3, 3, 7]], [[3, 3], [7, 7]]:
            x = np.array(x, code)
            for option in "--measure", "--boxes", "--outlines":
                tu.fails(1, "--labelled", f"tlabel {option}", x)
            tu.assert_same(tu.one("tlabel", x), labels_of(x))


def intensity_on_the_same_grid():
    x, values = blobs((2, 12, 12)), rng.random((2, 2, 12, 12))
    mask = {**in_space(x, "dhw", [1, 1, 1]), "affine": np.eye(4)}
    call = "tlabel --measure --intensity raw.npz"
    for layout in "cdhw", "dchw":
        np.savez("raw.npz", x=values, layout=layout)
        assert_measures(tu.one(call, mask), labels_of(x),
                        np.moveaxis(values, layout.index("c"), -1), [1, 1, 1])
    np.savez("raw.npz", x=values[0], layout="dwh")
    tu.fails(1, "layout dwh, and the mask dhw", call, mask)
    for affine in np.diag([-1.0, 1, 1, 1]), np.eye(4) + np.eye(4, k=3):
        np.savez("raw.npz", **{**mask, "x": values[0], "affine": affine})
        tu.fails(1, "different places", call, mask)
    np.savez("raw.npz", **{**mask, "x": values[0], "affine": np.eye(4) + np.eye(4, k=3) / 1000})
    for options in "", " --layout nhw":
        assert np.isclose(tu.one(call + options, mask)["sum"].sum(), values[0][x].sum())


def tables():
    x = blobs((30, 40))
    count = labels_of(x).max()
    raw = rng.integers(0, 999, x.shape, "u2")
    tifffile.imwrite("raw.tif", raw, imagej=True, resolution=(2, 2), metadata={"unit": "um"})
    records = [in_space(mask, "hw", [0.5, 0.5]) for mask in (x & False, x, x & False, x)]
    tu.run("tlabel --measure --intensity raw.tif --header -o cells.csv", *records)
    names = ("record label area centroid_0 centroid_1 bounds_0 bounds_1 bounds_2 bounds_3 "
             "mean min max sum unit").split()
    rows = rows_of("cells.csv")
    assert list(rows[0]) == names, rows[0]
    assert [(int(row["record"]), int(row["label"])) for row in rows] == [
        (record, label + 1) for record in (1, 3) for label in range(count)]
    assert sum(float(row["area"]) for row in rows) == x.sum() / 2 and rows[0]["unit"] == "um"
    assert sum(float(row["sum"]) for row in rows) == raw[x].sum() * 2
    tu.run("tlabel --measure --intensity raw.tif -o none.csv", records[0])
    assert pathlib.Path("none.csv").read_text() == ",".join(names) + "\n"

    np.save("a.npy", np.eye(1))
    np.save("b.npy", np.eye(2))
    tu.run("tlabel --measure a.npy b.npy -o files.csv")
    assert [row["file"] for row in rows_of("files.csv")] == ["a.npy", "b.npy", "b.npy"]
    got = tu.one("tlabel --measure", {"key": "well", "image": x, "label": 7, "size": [30, 40]})
    assert list(got) == "key image_label label area centroid bounds unit".split(), list(got)
    assert got["image_label"] == 7


def into():
    x = blobs((30, 40))
    got = tu.one("tlabel --measure --into x", in_space(x, "hw", [2, 2]))
    tu.assert_same(got["x"], labels_of(x))
    assert got["layout"] == b"hw" and got["area"].sum() == 4 * x.sum()
    tu.assert_records(tu.run("tlabel --into mask", x), [{"x": x, "mask": labels_of(x)}])


def boxes_and_outlines():
    x = blobs((40, 50), 1, 0.5)
    x[5:12, 5:12] = True
    x[7:10, 7:10] = np.eye(3)
    labels = labels_of(x, 2)
    want = np.float32([[w.start, h.start, w.stop, h.stop] for h, w in ndimage.find_objects(labels)])
    sample = {"key": "a", "image": np.uint8(x) * 200, "fg": x, "scores": [0.5], "labels": [3]}
    tu.save("in.npy", sample)
    got = tu.one("tlabel -f fg --connectivity 2 --boxes", sample)
    assert list(got) == "key image fg boxes area".split(), list(got)
    tu.assert_same(got["boxes"], want)
    outlined = "tlabel -f fg --connectivity 2 --outlines in.npy | tfield --drop fg"
    shell(f"{outlined} | twrite coco coco && {outlined} | twrite -q yolo yolo --task segment")
    assert len(json.loads(pathlib.Path("coco/annotations.json").read_text())["annotations"]) > 1
    for kind in "coco", "yolo":
        back = tu.one(f"tread --masks {kind}")
        tu.assert_close(back["boxes"], want, 1e-5, kind)
        tu.assert_same(back["masks"], np.uint8(labels == np.arange(len(want))[:, None, None] + 1))

    got = tu.one("tlabel --measure --boxes --connectivity 2", in_space(x, "hw", [2, 2]))
    assert got["unit"] == b"um"
    kept = tu.one("tbox prune --window 0,0,25,40", got)
    assert 0 < len(kept["boxes"]) < len(want)
    tu.assert_same(kept["box_area"], np.float64(kept["area"]) * 4)
    nothing = tu.one("tlabel --outlines", x & False)
    assert nothing["boxes"].shape == (0, 4) and nothing["size"].tolist() == [40, 50]
    tu.fails(1, "one flat picture", "tlabel --boxes --layout thw", np.ones((2, 3, 3)))
    tu.fails(1, "would not fit", "tlabel --boxes -f fg", {**sample, "fg": x[1:]})


def points(side, spacing):
    """Each pixel's place, from a random point near the middle."""
    axes = [np.arange(-side / 2, side / 2, step) + step * rng.random() for step in spacing]
    return np.stack(np.meshgrid(*axes, indexing="ij"), -1)


def direction(rank):
    way = rng.standard_normal(rank)
    return way / np.linalg.norm(way)


def split_each(inputs, spacing):
    records = [in_space(x, LAYOUTS[x.ndim], spacing) for x in inputs]
    results = [record["x"] for record in tu.each("tlabel --split", *records)]
    for x, got in zip(inputs, results):
        numbers, firsts = np.unique(got[x], return_index=True)
        assert not got[~x].any() and np.all(np.diff(firsts) > 0)
        assert numbers.tolist() == list(range(1, len(numbers) + 1))
    return results


SPACINGS = [([1, 1], 40), ([0.5, 1], 10), ([1, 1, 1], 4), ([2.5, 1, 1], 6)]


def split_parts_balls():
    for spacing, count in SPACINGS:
        inputs, sides = [], []
        for _ in range(count):
            radii = rng.uniform(10, 13, 2)
            at = points(50, spacing)
            way = direction(len(spacing)) * radii.mean() * rng.uniform(0.75, 0.9)
            powers = [np.sum((at - centre) ** 2, -1) - radius**2
                      for centre, radius in zip([way, -way], radii)]
            inputs.append(np.minimum(*powers) < 0)
            sides.append(powers[0] < powers[1])
        for x, side, got in zip(inputs, sides, split_each(inputs, spacing)):
            assert got.max() == 2, (spacing, got.max())
            assert abs(np.mean((got[x] == 1) == side[x]) - 0.5) > 0.47, spacing
    assert tu.one("tlabel --split --neck .2", in_space(x, "dhw", spacing))["x"].max() == 1


def split_spares_single_objects():
    for spacing, count in SPACINGS:
        inputs = []
        for _ in range(count):
            at = points(56, spacing)
            along = at @ direction(len(spacing))
            across = np.sqrt(np.abs(np.sum(at**2, -1) - along**2))
            rough = ndimage.gaussian_filter(rng.standard_normal(along.shape), 1.5)
            radius = rng.uniform(3, 10)
            inputs += [np.hypot(along / 25, across / radius) < 1,
                       np.hypot(np.maximum(np.abs(along) - 16, 0), across) < radius,
                       np.hypot(along, across * 1.3) + 0.6 * rough / rough.std() < 2 * radius]
        for x, got in zip(inputs, split_each(inputs, spacing)):
            tu.assert_same(got, labels_of(x), spacing)
    tu.assert_same(tu.one("tlabel --split", np.ones((5, 6))), np.ones((5, 6), np.int32))


def split_is_repeatable():
    x = blobs((3, 150, 150), (0, 4, 4))
    got = tu.one("tlabel --split --layout thw -j 3", x)
    tu.assert_same(got, np.stack(tu.each("tlabel --split -j 1", *x)))
    assert got[0].max() > labels_of(x[0]).max()
    tu.assert_same(tu.one("tlabel --split --min-size 90", x[0]), without_small(got[0], 90))


def distances_of(x, spacing=None):
    if x.all():
        return np.full(x.shape, np.inf, np.float32)
    return np.float32(ndimage.distance_transform_edt(x, spacing))


def distances():
    for rank, layout in LAYOUTS.items():
        inputs = list(masks(rank))
        spacing = [2.5e-7, 3e-7, 1e-7][-rank:]
        for level in tu.cpu_levels():
            env = {"TU_CPU": level}
            for x, got in zip(inputs, tu.each(f"tfilter distance --layout {layout}", *inputs,
                                              env=env)):
                tu.assert_same(got, distances_of(x), (layout, level))
            records = [in_space(x, layout, spacing) for x in inputs]
            for x, got in zip(inputs, tu.each("tfilter distance", *records, env=env)):
                np.testing.assert_allclose(got["x"], distances_of(x, spacing), 5e-7)
                tu.assert_same(got["spacing"], spacing)
    x = rng.random((2, 5, 3, 6, 7)) < 0.9
    tu.assert_same(tu.one("tfilter distance --layout tdchw", x),
                   each_frame(distances_of, x, "tdchw"))
    tu.fails(1, "axis d has no spacing", "tfilter distance",
             in_space(x[0, 0], "dhw", [np.nan, 1, 1]))


def far_distances():
    """Beyond what searching finds soon, and with lines that have no zero."""
    for shape, zeros in ((900, 700), 1), ((900, 700), 9), ((700, 5, 45), 3), ((2, 600, 500), 40):
        x = np.ones(shape, bool)
        x.flat[rng.integers(0, x.size, zeros)] = False
        layout, spacing = LAYOUTS[x.ndim], [0.7, 1.1, 1.3][-x.ndim:]
        want, scaled = distances_of(x), distances_of(x, spacing)
        for threads, level in enumerate(tu.cpu_levels(), 1):
            got = tu.each(f"tfilter distance -j {threads}", {"x": x, "layout": layout},
                          in_space(x, layout, spacing), env={"TU_CPU": level})
            tu.assert_same(got[0]["x"], want, shape)
            np.testing.assert_allclose(got[1]["x"], scaled, 5e-7)


def holes():
    for rank, layout in LAYOUTS.items():
        inputs = list(masks(rank))
        for x, got in zip(inputs, tu.each(f"tfilter fill-holes --layout {layout}", *inputs)):
            tu.assert_same(got, ndimage.binary_fill_holes(x), layout)
    x = np.float32(blobs((9, 500, 500), share=0.6))
    tu.assert_same(tu.one("tfilter fill-holes --layout thw", x),
                   each_frame(ndimage.binary_fill_holes, x, "thw"))
