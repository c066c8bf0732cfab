"""ONNX's convolutions, poolings and products, against NumPy."""

import itertools

import numpy as np

import models
import tu
from models import node

random = np.random.default_rng(0)
noise = random.standard_normal


def random_windows():
    count = random.integers(1, 4)
    kernel = random.integers(1, 4, count).tolist()
    return dict(
        kernel_shape=kernel,
        strides=random.integers(1, 4, count).tolist(),
        dilations=random.integers(1, random.choice([2, 3]), count).tolist(),
        pads=[int(random.integers(k)) for k in kernel * 2],
    ), random.integers(5, 8, count)


def windows(x, padding, kernel_shape, strides, dilations, pads, ceil_mode=0):
    """Each window's cells on a new last axis. Those that rounding adds are NaN."""
    count = len(strides)
    spans = [(k - 1) * d + 1 for k, d in zip(kernel_shape, dilations)]
    padded = np.pad(x, [(0, 0)] * 2 + list(zip(pads, pads[count:])), constant_values=padding)
    if ceil_mode:
        padded = np.pad(padded, [(0, 0)] * 2 + [(0, s - 1) for s in strides],
                        constant_values=np.nan)
    cells = np.lib.stride_tricks.sliding_window_view(padded, spans, range(2, 2 + count))
    ends = [n + p if ceil_mode else None for n, p in zip(x.shape[2:], pads)]
    starts = [slice(0, end, s) for end, s in zip(ends, strides)]
    cells = cells[(..., *starts, *(slice(None, None, d) for d in dilations))]
    return cells.reshape(*cells.shape[: 2 + count], -1)


def convolutions():
    for groups in [1, 2] * 10:
        how, sizes = random_windows()
        x, w = noise((2, 2 * groups, *sizes)), noise((3 * groups, 2, *how["kernel_shape"]))
        parts = zip(np.split(windows(x, 0, **how), groups, 1), np.split(w, groups))
        y = np.concatenate(
            [np.einsum("ni...k,oik->no...", a, b.reshape(3, 2, -1)) for a, b in parts], 1
        )
        tu.assert_close(models.operate("Conv", [x, w], group=groups, **how), y, 1e-12, how)
        count = len(sizes)
        reach = [(k - 1) * d + 1 for k, d in zip(how["kernel_shape"], how["dilations"])]
        slack = sizes + how["pads"][:count] + how["pads"][count:] - reach
        how.update(group=groups, output_padding=(slack % how["strides"]).tolist())
        dy = noise(y.shape)
        dx = models.operate("ConvTranspose", [dy, w], **how)
        np.testing.assert_allclose(np.sum(dx * x), np.sum(dy * y), 1e-10)
    call = models.one_node("ConvTranspose", [dy, w, noise(2 * groups)], **how)
    models.check_gradient(*call, "a,b,c")


def poolings():
    for trial in range(24):
        how, sizes = random_windows()
        how["ceil_mode"] = trial % 2
        x = noise((2, 3, *sizes))
        inside, padded = windows(x, np.nan, **how), windows(x, 0, **how)
        for kind, own, want in [
            ("MaxPool", {}, np.nanmax(inside, -1)),
            ("AveragePool", {}, np.nanmean(inside, -1)),
            ("AveragePool", {"count_include_pad": 1}, np.nanmean(padded, -1)),
            ("LpPool", {"p": 3}, np.nansum(abs(inside) ** 3, -1) ** (1 / 3)),
        ]:
            call = models.one_node(kind, [x], **how, **own)
            tu.assert_close(models.outputs_of(*call)[0], want, 1e-12, (kind, how))
            if trial < 5:
                models.check_gradient(*call, "a")
        y, places = models.operate("MaxPool", [x], "y i", **how)
        tu.assert_same(x.ravel()[places], y)
        back = models.operate("MaxUnpool", [y, places, x.shape], kernel_shape=how["kernel_shape"])
        tu.assert_same(back.ravel(), np.where(np.isin(range(x.size), places), x.ravel(), 0))
    want = np.sqrt(np.sum(x**2, tuple(range(2, x.ndim)), keepdims=True))
    tu.assert_close(models.operate("GlobalLpPool", [x]), want, 1e-12)


def causal():
    x, w, b = noise((2, 3, 9)), noise((3, 1, 3)), noise(3)
    z = np.einsum("nctk,ck->nct", windows(x, 0, [3], [1], [2], [4, 0]), w[:, 0]) + b[:, None]
    state = None
    for piece in slice(0, 2), slice(2, 2), slice(2, 9):
        y, state = models.operate("CausalConvWithState", [x[..., piece], w, b, state], "y s",
                                  opset=29, dilation=2, activation="silu")
        tu.assert_close(y, (z / (1 + np.exp(-z)))[..., piece], 1e-12)


def products():
    shapes = [((2, 3, 4), (2, 4, 5)), ((2, 3, 4), (4, 5)), ((3, 4), (2, 4, 5)), ((2, 3, 4), (4,)),
              ((4,), (2, 4, 5))]
    for pair, turns in itertools.product(shapes, itertools.product([False, True], repeat=2)):
        factors, nodes, record = [noise(shape) for shape in pair], [], {}
        for name, factor, is_turned in zip("ab", factors, turns):
            order = list(range(factor.ndim))
            order[-2:] = order[-2:][::-1] if is_turned else order[-2:]
            record[name] = factor.transpose(order)
            nodes.append(node("Transpose", name, name * 2, perm=order))
        models.save("m.onnx", [*nodes, node("MatMul", "aa bb")], record)
        tu.assert_close(models.outputs_of("m.onnx", record)[0], factors[0] @ factors[1], 1e-12)
        models.check_gradient("m.onnx", record, "a,b")
    a, b = random.integers(-9, 9, (2, 3, 3), "i4")
    tu.assert_same(models.operate("Gemm", [a, b, b[0]], transB=1), a @ b.T + b[0])


def refusals():
    x, w = noise((1, 2, 5, 5)), noise((4, 2, 3, 3))
    models.refuses("in 2 groups does not fit", "Conv", [x, w], group=2)
    models.refuses("length of 2, too small for its window of 3$", "Conv", [x[..., :2], w])
    models.refuses("strides has 0", "Conv", [x, w], strides=[1, 0])
    models.refuses("pads has 2 values", "Conv", [x, w], pads=[1, 1])
    models.refuses("must be floats", "Conv", [x.astype("i4"), w])
    models.refuses("cannot give an output of 70", "ConvTranspose", [x, w[:2]], output_shape=[70, 7])
    models.refuses("nothing but padding", "MaxPool", [x], kernel_shape=[2, 2], pads=[2] * 4)
    models.refuses("lacks its kernel_shape", "AveragePool", [x])
    models.refuses("cannot multiply f64 by f32", "MatMul", [x, x.astype("f4")])
    models.refuses("does not broadcast", "Gemm", [x[0, 0], x[0, 0], x[0]])
