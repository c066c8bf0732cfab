"""The checks of tests/onnx_resample.bats, against NumPy, SciPy and Pillow."""

import itertools

import numpy as np
from PIL import Image
from scipy.ndimage import map_coordinates

import tu
from common.models import check_gradient, node, one_node, operate, outputs_of, refuses, save

rng = np.random.default_rng(8)


def normal(*shape):
    return rng.normal(size=shape)


def agrees(want, kind, inputs, tolerance=1e-12, opset=19, **attributes):
    """Both for a plain first input, and for one that lies with its channels last."""
    path, record = one_node(kind, inputs, opset=opset, **attributes)
    rank = inputs[0].ndim
    turned = {**record, "a": np.moveaxis(record["a"], 1, -1).copy()}
    names = " ".join("-" if a is None else name for name, a in zip("tbcde", inputs))
    nodes = [node("Transpose", "a", "t", perm=[0, rank - 1, *range(1, rank - 1)]),
             node(kind, names, **attributes)]
    for model, given in (path, record), (save("turned.onnx", nodes, turned, opset=opset), turned):
        (got,) = outputs_of(model, given)
        assert got.dtype == inputs[0].dtype, (kind, got.dtype)
        tu.assert_close(got, want, tolerance, (kind, attributes))


def at(planes, places, mode="nearest"):
    """Linear samples of each plane, at coordinates along the first axis of `places`."""
    return np.stack([map_coordinates(plane, places, order=1, mode=mode) for plane in planes])


def on_lattice(x, *places):
    return np.stack([at(item, np.meshgrid(*places, indexing="ij")) for item in x])


def early_resizing():
    x, scales = normal(2, 3, 4, 5), np.float32([1, 1, 2.5, 2])
    linear = on_lattice(x, np.arange(10) / 2.5, np.arange(10) / 2)
    nearest = x[:, :, np.arange(10) * 2 // 5].repeat(2, 3)
    for mode, want in ("linear", linear), ("nearest", nearest):
        agrees(want, "Upsample", [x], opset=7, mode=mode, scales=scales.tolist())
        agrees(want, "Upsample", [x, scales], opset=9, mode=mode)
        agrees(want, "Resize", [x, scales], opset=10, mode=mode)
    agrees(x.repeat(2, 2)[..., [0, 2, 4]], "Resize", [x, np.float32([1, 1, 2, 0.6])], opset=10)
    nothing = np.float32([])
    agrees(x[:, :, 1::2], "Resize", [x, nothing, nothing, np.array([2, 3, 2, 5])], opset=11,
           coordinate_transformation_mode="tf_half_pixel_for_nn")


def late_resizing():
    x = normal(2, 3, 6, 10)

    def linear(want, roi, scales, sizes, mode="half_pixel", **more):
        inputs = [x, roi and np.float32(roi), scales and np.float32(scales), sizes]
        agrees(want, "Resize", inputs, mode="linear", axes=[-1, 2],
               coordinate_transformation_mode=mode, **more)

    def centres(count, scale):
        return (np.arange(count) + 0.5) / scale - 0.5

    for policy, scale in ("not_larger", 0.5), ("not_smaller", 1.5):
        want = on_lattice(x, centres(6 * scale, scale), centres(10 * scale, scale))
        linear(want, None, None, [5, 9], keep_aspect_ratio_policy=policy)
    want = on_lattice(x, centres(4, 0.75) + 1 / 3, centres(12, 1.25) + 0.2)
    linear(want, None, [1.25, 0.75], None, "half_pixel_symmetric")
    linear(on_lattice(x, [0], centres(7, 0.7)), None, None, [7, 1], "pytorch_half_pixel")
    want = on_lattice(x, np.linspace(0, 5, 4), np.linspace(0, 9, 12))
    linear(want, None, [1.25, 0.75], None, "align_corners")
    want = on_lattice(x, np.linspace(5, 1.25, 6), np.linspace(-2.25, 9, 6))
    want[..., 0] = 7
    linear(want, [-0.25, 1, 1, 0.25], None, [6, 6], "tf_crop_and_resize", extrapolation_value=7.0)

    # 0.6 in f32 is a little more, which must not move the cell that 3 / 0.6 falls on.
    agrees(x[..., [0, 1, 3, 5, 6, 8]], "Resize", [x, None, np.float32([0.6])], axes=[3],
           coordinate_transformation_mode="asymmetric", nearest_mode="floor")
    picture = x[:1, :1].astype("f4")
    want = np.array(Image.fromarray(picture[0, 0]).resize((3, 4), Image.BICUBIC))[None, None]
    agrees(want, "Resize", [picture, None, None, [1, 1, 4, 3]], 1e-5, mode="cubic", antialias=1,
           exclude_outside=1, cubic_coeff_a=-0.5)
    step = np.uint8([[[0, 0, 255, 255]]])
    exact = operate("Resize", [step * 1.0, None, None, [1, 1, 9]], mode="cubic")
    assert exact.min() < -1 and exact.max() > 256
    agrees(np.rint(exact).clip(0, 255), "Resize", [step, None, None, [1, 1, 9]], mode="cubic")


def grids():
    x, theta, size = normal(2, 3, 4, 5, 6), normal(2, 3, 4) / 2, [2, 3, 2, 3, 4]
    for corners in 0, 1:
        ticks = [np.linspace(-1, 1, n) * (1 if corners else 1 - 1 / n) for n in size[2:]]
        cells = np.stack([*np.meshgrid(*ticks, indexing="ij")[::-1], np.ones(size[2:])], -1)
        grid = np.einsum("nij,dhwj->ndhwi", theta, cells)
        agrees(grid, "AffineGrid", [theta, size], opset=20, align_corners=corners)
        lengths = np.array(x.shape[2:])
        places = np.moveaxis((grid[..., ::-1] * (lengths - corners) + lengths - 1) / 2, -1, 1)
        want = np.stack([at(item, own, "grid-constant") for item, own in zip(x, places)])
        agrees(want, "GridSample", [x, grid], opset=20, align_corners=corners)


def regions():
    x, items = normal(2, 3, 9, 11), np.array([1, 0, 1])
    boxes = np.array([[1.3, 2.1, 17.2, 15], [-5, -3, 8, 9], [4, 4, 4.5, 30]])
    for opset, ratio in itertools.product((10, 16), (0, 3)):
        want = []
        for item, box in zip(items, boxes / 2 - (opset == 16) / 2):
            sides = np.maximum(box[2:] - box[:2], opset == 10)
            counts = [ratio or int(np.ceil(side / bins)) for side, bins in zip(sides, (3, 2))]
            xs, ys = (start + side * (np.arange(bins * n) + 0.5) / (bins * n)
                      for start, side, bins, n in zip(box, sides, (3, 2), counts))
            inside = np.outer((ys >= -1) & (ys <= 9), (xs >= -1) & (xs <= 11))
            samples = on_lattice(x[[item]], ys, xs) * inside
            want.append(samples.reshape(3, 2, counts[1], 3, counts[0]).mean((2, 4)))
        agrees(np.array(want), "RoiAlign", [x, boxes, items], opset=opset, output_height=2,
               output_width=3, sampling_ratio=ratio, spatial_scale=0.5)
    # One sample, a quarter of the way to the next cell along both axes.
    weighted = x[:1, :, 2:4, 1:3] * np.outer([0.75, 0.25], [0.75, 0.25])
    agrees(weighted.max((2, 3), keepdims=True), "RoiAlign",
           [x, np.array([[1.25, 2.25, 2.25, 3.25]]), [0]], mode="max")
    rows = np.array([[1, 2, 4, 10.4, 11], [0, 18, 0, 24, 2]])
    want = np.zeros((2, 3, 2, 2))
    for i, j in np.ndindex(2, 2):
        want[0, :, i, j] = x[1, :, 2 + 2 * i:5 + 2 * i, 1 + 2 * j:4 + 2 * j].max((1, 2))
    want[1, :, :, 0] = x[0, :, :2, 9:].max(2)
    agrees(want, "MaxRoiPool", [x, rows], pooled_shape=[2, 2], spatial_scale=0.5)


def patches():
    for image, kernel, strides, dilations, pads in (
        ([5, 6], [2, 3], [2, 1], [1, 2], [1, 0, 0, 2]),
        ([4, 3, 5], [2, 2, 1], [1, 1, 2], [2, 1, 1], [0, 1, 1, 1, 0, 0]),
    ):
        axes, how = len(image), {"strides": strides, "dilations": dilations, "pads": pads}
        room = np.add(image, pads[:axes]) + pads[axes:]
        windows = (room - 1 - np.subtract(kernel, 1) * dilations) // strides + 1
        taps, starts = (np.array(list(np.ndindex(*shape))) for shape in (kernel, windows))
        places = (taps * dilations)[:, None] + starts * strides

        columns, padded = normal(2, 3, len(taps), len(starts)), np.zeros((2, 3, *room))
        np.add.at(padded, (..., *np.moveaxis(places, -1, 0)), columns)
        want = padded[(..., *(slice(pad, pad + n) for pad, n in zip(pads, image)))]
        agrees(want, "Col2Im", [columns.reshape(2, -1, len(starts)), image, kernel], **how)

        x, weights, bias = normal(2, 6, *image), normal(4, 3, *kernel), normal(4)
        offsets = normal(2, 3, len(taps), axes, len(starts))
        mask = normal(2, 3, len(taps), len(starts))
        points = offsets.swapaxes(2, 3) + np.moveaxis(places - pads[:axes], -1, 0)
        samples = np.array([
            at(x[n, 2 * g:2 * g + 2], points[n, g], "grid-constant") * mask[n, g]
            for n, g in np.ndindex(2, 3)])
        want = weights.reshape(2, 2, -1) @ samples.reshape(2, 2, -1, len(starts))
        want = (want.reshape(2, 4, -1) + bias[:, None]).reshape(2, 4, *windows)
        inputs = [x, weights, offsets.reshape(2, -1, *windows), bias, mask.reshape(2, -1, *windows)]
        agrees(want, "DeformConv", inputs, group=2, offset_group=3, **how)


def blocks():
    x = rng.integers(99, size=(2, 12, 3, 5), dtype="i2")
    for mode in "DCR", "CRD":
        spread = np.zeros((2, 3, 6, 10), x.dtype)
        for c, i, j in np.ndindex(3, 2, 2):
            channel = (2 * i + j) * 3 + c if mode == "DCR" else 4 * c + 2 * i + j
            spread[:, c, i::2, j::2] = x[:, channel]
        agrees(spread, "DepthToSpace", [x], blocksize=2, mode=mode)
        agrees(x, "SpaceToDepth", [spread], opset=28, blocksize=2, mode=mode)
    want = np.pad(x[:, 3:8], [(0, 0), (0, 0), (0, 0), (1, 2)])
    agrees(want, "CenterCropPad", [x, [8, 5]], axes=[-1, 1])


def greedy(low, high, scores, limit):
    kept, areas = [], np.prod(high - low, 1)
    for i in np.argsort(-scores, kind="stable"):
        both = np.prod((np.minimum(high[i], high[kept]) - np.maximum(low[i], low[kept])).clip(0), 1)
        if np.all(both <= limit * (areas[i] + areas[kept] - both)):
            kept.append(i)
    return kept


def suppression():
    corners = rng.integers(30, size=(2, 200, 2, 2)).astype("f4")
    scores = rng.integers(50, size=(2, 3, 200)).astype("f4")
    low, high = corners.min(2), corners.max(2)
    forms = corners.reshape(2, -1, 4), np.concatenate([(low + high) / 2, high - low], 2)
    for limit, most, least in (0, 500, -1), (0.5, 500, 20), (0.25, 4, 0):
        want = [
            (n, c, i) for n, c in np.ndindex(2, 3)
            for i in greedy(low[n], high[n], scores[n, c], limit)[:most] if scores[n, c, i] > least]
        for centred, boxes in enumerate(forms):
            inputs = [boxes, scores, [most], np.float32([limit]), np.float32([least])]
            tu.assert_same(operate("NonMaxSuppression", inputs, center_point_box=centred), want)
    assert operate("NonMaxSuppression", [forms[0], scores]).shape == (0, 3)


def gradients():
    x, box = normal(1, 4, 4, 4), np.array([[0.3, 0.6, 3.1, 3.7]])
    crop = {"coordinate_transformation_mode": "tf_crop_and_resize", "axes": [2]}
    deformed = [x, normal(2, 4, 2, 2), normal(1, 8, 3, 3), normal(2), normal(1, 4, 3, 3)]
    for kind, inputs, variables, attributes in (
        ("Resize", [x, np.float32([-0.2, 0.9]), None, [5]], "a", {"mode": "cubic", **crop}),
        ("Resize", [x, None, None, [1, 4, 7, 3]], "a", {}),
        ("GridSample", [x, normal(1, 2, 3, 2)], "a,b", {"padding_mode": "reflection"}),
        ("AffineGrid", [normal(1, 2, 3), [1, 1, 2, 3]], "a", {}),
        ("RoiAlign", [x, box, [0]], "a", {"output_width": 2}),
        ("RoiAlign", [x, box, [0]], "a", {"mode": "max"}),
        ("MaxRoiPool", [x, np.c_[0, box]], "a", {"pooled_shape": [2, 2]}),
        ("Col2Im", [normal(1, 4, 6), [3, 4], [2, 2]], "a", {}),
        ("DeformConv", deformed, "a,b,c,d,e", {}),
        ("DepthToSpace", [x], "a", {"blocksize": 2}),
        ("CenterCropPad", [x, [1, 2, 5, 4]], "a", {}),
    ):
        check_gradient(*one_node(kind, inputs, opset=20, **attributes), variables)


def refusals():
    x, box, huge = normal(1, 4, 4, 4), np.ones((1, 4)), 2 ** 62
    deformed = [x, normal(2, 4, 2, 2), normal(1, 8, 3, 3)]
    for pattern, kind, inputs, attributes in (
        ("either scales or sizes", "Resize", [x], {}),
        ("must be 4 floats", "Resize", [x, None, [2.0]], {}),
        ("scale cannot be nan", "Resize", [x, None, [1, 1, 1, np.nan]], {}),
        ("impossible", "Resize", [x, None, None, [1, 4, huge, 4]], {}),
        ("is empty", "Resize", [x[:0], None, None, [1, 4, 4, 4]], {}),
        ("lacks its roi", "Resize", [x, None, [1.0] * 4],
         {"coordinate_transformation_mode": "tf_crop_and_resize"}),
        ("a coordinate for each axis", "GridSample", [x, normal(1, 2, 2, 3)], {}),
        ("do not suit", "AffineGrid", [normal(1, 2, 3), [2, 1, 2, 2]], {}),
        ("out of", "RoiAlign", [x, box, [1]], {}),
        ("runs from", "RoiAlign", [x, box * np.inf, [0]], {}),
        ("limit is", "RoiAlign", [x, box * [0, 0, 1e9, 1e9], [0]], {}),
        ("at most 64 samples", "RoiAlign", [x, box, [0]], {"sampling_ratio": huge}),
        ("5 columns", "MaxRoiPool", [x, box], {"pooled_shape": [1, 1]}),
        ("does not hold", "Col2Im", [normal(1, 4, 5), [3, 4], [2, 2]], {}),
        ("pads cannot be", "Col2Im", [normal(1, 4, 6), [3, 4], [2, 2]], {"pads": [huge] * 4}),
        ("groups of offsets", "DeformConv", deformed, {"offset_group": 3}),
        ("its input 2 is", "DeformConv", deformed, {"strides": [2, 2]}),
        ("do not fill", "DepthToSpace", [x], {"blocksize": 3}),
        ("blocksize cannot be", "SpaceToDepth", [x], {"blocksize": huge}),
        ("impossible", "CenterCropPad", [x, [-1]], {"axes": [0]}),
        ("do not suit", "NonMaxSuppression", [box[None], normal(1, 1, 2)], {}),
    ):
        refuses(pattern, kind, inputs, opset=20, **attributes)
