"""The short cuts that a network's layers take, held against sums in f64."""

import numpy as np
import onnx

import models
import process
import tu
from models import node

random = np.random.default_rng(0)


def noise(*shape, dtype="f4"):
    return random.standard_normal(shape).astype(dtype)


def windows(x, side, stride):
    """Of one padded sample: channel, row, column, and the two axes of the window."""
    padded = np.pad(x[0].astype("f8"), [(0, 0), *[(side // 2, side // 2)] * 2])
    cells = np.lib.stride_tricks.sliding_window_view(padded, (side, side), (1, 2))
    return cells[:, ::stride, ::stride]


def convolved(x, w, stride=1):
    cells = windows(x, w.shape[-1], stride)
    if w.shape[1] == len(cells):
        return np.tensordot(w, cells, [(1, 2, 3), (0, 3, 4)])[None]
    return np.einsum("chwij,cij->chw", cells, w[:, 0])[None]


def conv(inputs, output, w, groups=1, stride=1):
    return node("Conv", inputs, output, pads=[w.shape[-1] // 2] * 4, group=groups,
                strides=[stride] * 2)


def depthwise_in_place():
    """Each width and window takes another form of block."""
    for channels, width, side, stride in [
        (8, 3, 3, 1), (17, 6, 5, 1), (40, 7, 3, 1), (24, 8, 3, 1), (19, 28, 3, 2), (72, 31, 5, 2),
        (16, 14, 5, 1), (33, 70, 7, 1), (20, 16, 11, 3), (16, 9, 1, 1),
    ]:
        x, w, b = noise(1, channels, 9, width), noise(channels, 1, side, side), noise(channels)
        models.save("m.onnx", [conv("in w b", "y", w, channels, stride)], {"in": x}, "y",
                    {"w": w, "b": b})
        for level in tu.cpu_levels():
            got = tu.one("tnet m.onnx", x, env={"TU_CPU": level})
            tu.assert_close(got, convolved(x, w, stride) + b[:, None, None], 1e-5, (level, width))


ACTIVATIONS = {
    "Identity": ("", lambda y: y),
    "Relu": ("", lambda y: np.maximum(y, 0)),
    "Clip": (" low high", lambda y: np.clip(y, -0.5, 6)),
    "HardSwish": ("", lambda y: y * np.clip(y + 3, 0, 6) / 6),
}


def check_epilogue(x, w, kind, adds):
    bounds, function = ACTIVATIONS[kind]
    nodes = [conv("in w", "c", w, len(w) // w.shape[1]), node("Add", "in c", "sum"),
             node(kind, ("sum" if adds else "c") + bounds)]
    weights = dict(w=w, low=x.dtype.type(-0.5), high=x.dtype.type(6))
    models.save("m.onnx", nodes, {"in": x}, "y", weights)
    want = function(convolved(x, w) + (x if adds else 0))
    for level in tu.cpu_levels():
        fused = tu.one("tnet m.onnx", x, env={"TU_CPU": level})
        np.testing.assert_allclose(fused, want, 1e-4, 1e-4, err_msg=f"{kind} {level}")
        tu.assert_same(fused, tu.one("tnet m.onnx --output c,y", x, env={"TU_CPU": level})["y"])


def epilogues():
    for channels, side, dtype in (48, 23, "f4"), (21, 5, "f4"), (16, 9, "f8"):
        x = 3 * noise(1, channels, side, side, dtype=dtype)
        x[0, 1, 2, 3] = np.nan
        for shape in (channels, 1, 1), (1, 3, 3):
            w = noise(channels, *shape, dtype=dtype) / 3
            for kind in ACTIVATIONS:
                for adds in False, True:
                    check_epilogue(x, w, kind, adds)


def biases_of_products():
    """Exporters write a linear layer as a product and a sum."""
    for rows, width in (50, 32), (1, 48), (32, 32), (7, 21):
        x, w = noise(1, rows, width), noise(width, width)
        for b in noise(width), noise(rows, 1):
            nodes = [node("MatMul", "in w", "p"), node("Add", "b p", "q"), node("Add", "q in", "r"),
                     node("Relu", "r")]
            models.save("m.onnx", nodes, {"in": x}, "y", {"w": w, "b": b})
            fused = tu.one("tnet m.onnx", x)
            tu.assert_close(fused, np.maximum(x.astype("f8") @ w + b + x, 0), 1e-5)
            tu.assert_same(fused, tu.one("tnet m.onnx --output p,q,r,y", x)["y"])


def save_shifted(made, shift, path="m.onnx"):
    """Every weight lies so many bytes after an aligned place of a second file."""
    shifted = onnx.ModelProto.FromString(made.SerializeToString())
    with open(f"{path}.data", "wb") as out:
        for weight in shifted.graph.initializer:
            out.write(bytes(-out.tell() % 64 + shift))
            onnx.external_data_helper.set_external_data(weight, out.name, out.tell(),
                                                        len(weight.raw_data))
            out.write(weight.raw_data)
            weight.ClearField("raw_data")
    with open(path, "wb") as out:
        out.write(shifted.SerializeToString())


def unaligned_weights():
    """By each method, in a gradient, and where a weight has other readers too."""
    shapes = dict(stem=(40, 3, 3, 3), square=(40, 40, 3, 3), wide=(40, 1, 15, 15),
                  each=(40, 1, 3, 3), point=(5, 40, 1, 1), matrix=(48, 33), shared=(33, 33),
                  stack=(5, 33, 7))
    weights = {name: noise(*shape) / 8 for name, shape in shapes.items()}
    nodes = [conv("in stem", "a", weights["stem"]), conv("a square", "b", weights["square"]),
             conv("b wide", "c", weights["wide"], 40), conv("c each", "d", weights["each"], 40),
             conv("d point", "e", weights["point"]), node("MatMul", "e matrix", "f"),
             node("MatMul", "f shared", "g"), node("ReduceSum", "shared", "total"),
             node("Add", "g total", "h"), node("MatMul", "h stack")]
    x = want = noise(1, 3, 48, 48)
    for name in "stem", "square", "wide", "each", "point":
        want = convolved(want, weights[name])
    want = want @ weights["matrix"] @ weights["shared"] + weights["shared"].sum()
    made = models.model(nodes, {"in": x}, "y", weights)
    results = []
    for shift in 0, 1, 2:
        save_shifted(made, shift)
        results.append([*tu.each("tnet m.onnx", x, x, x),
                        *(g["x"] for g in tu.each("tgrad --dy 1 'tnet m.onnx'", *[{"x": x}] * 3))])
    tu.assert_close(results[0][0], want @ weights["stack"], 1e-4)
    for shifted in results[1:]:
        for got, aligned in zip(shifted, results[0]):
            tu.assert_same(got, aligned)


def save_large_models():
    weights = {f"w{i}": noise(1024, 1024) for i in range(16)}
    nodes = [node("MatMul", f"x{i} w{i}", f"x{i + 1}") for i in range(16)]
    made = models.model(nodes, {"x0": ("f4", [1, 1024])}, "x16", weights)
    tu.save("x.npys", *[noise(1, 1024)] * 3)
    for shift in 0, 1:
        save_shifted(made, shift, f"m{shift}.onnx")


def unaligned_weights_take_no_more_memory():
    """In a new Python, since a child's peak starts at its parent's."""
    aligned, shifted = (process.peak_memory(f"tnet -j 1 m{i}.onnx x.npys -o y.npys") for i in "01")
    assert shifted < aligned + 24e6, (aligned, shifted)


def gradients_of_large_filters():
    for channels, outs, side, stride in (70, 150, 3, 1), (37, 64, 3, 2), (300, 70, 1, 1):
        x, w = noise(1, channels, 5, 6), noise(outs, channels, side, side)
        models.save("m.onnx", [conv("in w", "y", w, 1, stride)], {"in": x}, "y", {"w": w})
        cells = windows(x, side, stride)
        dy = noise(1, outs, *cells.shape[1:3])
        tu.save("dy.npy", dy)
        got = tu.one("tgrad -p m.onnx --dy dy.npy 'tnet m.onnx'", x)["w"]
        tu.assert_close(got, np.tensordot(dy[0], cells, [(1, 2), (1, 2)]), 1e-5)
