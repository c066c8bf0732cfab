"""tnet as a stage: how records meet a model. The operators have suites of their own."""

import numpy as np
import onnx
from scipy import signal

import models
import tu
from models import node

random = np.random.default_rng(0)


def noise(*shape):
    return random.standard_normal(shape, "f4")


def layer(x, w):
    """A rectified convolution of one sample, with its channels first."""
    return np.maximum([signal.correlate(x, one, "valid")[0] for one in w], 0)


def save_layer(shape, w, path="m.onnx"):
    """Its outputs are the layer's, and the mean of each channel."""
    nodes = [
        node("Conv", "in w", "c"),
        node("Relu", "c", "map"),
        node("GlobalAveragePool", "map", "pooled"),
        node("Flatten", "pooled", "means"),
    ]
    return models.save(path, nodes, {"in": ("f4", shape)}, "map means", {"w": w})


def assert_layer(given, map_wanted, means_wanted, options=""):
    got = tu.one(f"tnet m.onnx {options}", given)
    tu.assert_close(got["map"], map_wanted, 1e-5, given.shape)
    tu.assert_close(got["means"], means_wanted, 1e-5, given.shape)


def last(x, axis=0):
    return np.moveaxis(x, axis, -1)


def pictures_are_fitted():
    x, w = noise(2, 3, 8, 9), noise(5, 3, 3, 3)
    y = np.array([layer(one, w) for one in x])
    means = y.mean((2, 3))
    for declared in ["n", 3, 8, 9], ["n", 3, "h", "w"], ["n", "c", "h", "w"], [1, 3, 8, 9]:
        save_layer(declared, w)
        assert_layer(x, y, means)
        assert_layer(x[0], y[0], means[0])
        assert_layer(last(x, 1), last(y, 1), means)
        assert_layer(last(x[:1], 1), last(y[:1], 1), means[:1])
        assert_layer(last(x[0]), last(y[0]), means[0])
        assert_layer(x[0].T, y[0].T, means[0], "--layout whc")
        tu.fails(1, r"input in: \(8, 9, 4\) does not fit .*f32 \(", "tnet m.onnx", noise(8, 9, 4))
    tu.fails(2, "input of 5 axes", "tnet m.onnx --layout dhwc", x)
    tu.fails(1, "--layout names 3 axes", "tnet m.onnx --layout hwc", x)


def other_inputs_are_fitted():
    x = noise(2, 1, 8, 9)
    for w in noise(4, 1, 3, 3), noise(1, 1, 3, 3):
        save_layer(["n", 1, "h", "w"], w)
        y = np.array([layer(one, w) for one in x])
        grey = last(y, 1) if len(w) > 1 else y[:, 0]
        assert_layer(x[0, 0], grey[0], y[0].mean((1, 2)))
        assert_layer(x[:, 0], grey, y.mean((2, 3)))
        assert_layer(x[:1, 0], grey[:1], y[:1].mean((2, 3)))
        assert_layer(last(x[0]), last(y[0]), y[0].mean((1, 2)))
        tu.fails(1, "does not fit .*--channels", "tnet m.onnx", noise(8, 9, 3))
    for spatial in (5, 6, 7), (11,):
        x, w = noise(2, *spatial), noise(3, 2, *[3] * len(spatial))
        save_layer(["n", 2, *[None] * len(spatial)], w)
        y = layer(x, w)
        assert_layer(last(x), last(y), y.reshape(3, -1).mean(1))
    for declared, shape in [(["n", 4], (4,)), (["n", "h", "w", 3], (5, 6, 3)),
                            (["n", 5, 6, 1], (5, 6))]:
        models.save("m.onnx", [node("Relu", "in")], {"in": ("f4", declared)})
        x = noise(*shape)
        tu.assert_same(tu.one("tnet m.onnx", x), np.maximum(x, 0))


def two_readings():
    x, w = noise(3, 8, 3), noise(2, 3, 3, 3)
    save_layer(["n", 3, "h", "w"], w)
    tu.fails(1, "two ways; .*--layout", "tnet m.onnx", x)
    tu.fails(1, "two ways; .*--layout", "tnet m.onnx", x[None])
    y = layer(x, w)
    assert_layer(x, y, y.mean((1, 2)), "--layout chw")
    y = layer(np.moveaxis(x, -1, 0), w)
    assert_layer(x, last(y), y.mean((1, 2)), "--layout hwc")


def row_by_row():
    nodes = [node("Reshape", "a shape", "flat"), node("Add", "flat b", "y"), node("Size", "a", "n")]
    inputs = {"a": ("f4", [1, 2, 3]), "b": ("f4", [1, 6])}
    models.save("m.onnx", nodes, inputs, "y n", {"shape": [1, 6]})
    a = noise(4, 2, 3)
    for b in noise(4, 6), noise(1, 6):
        got = tu.one("tnet m.onnx", {"a": a, "b": b})
        tu.assert_same(got["y"], a.reshape(4, 6) + b)
        tu.assert_same(got["n"], [6] * 4)
        models.check_gradient("m.onnx", {"a": a, "b": b}, "a,b")
    tu.fails(1, "3 rows, but an earlier input has 4", "tnet m.onnx", {"a": a, "b": noise(3, 6)})


def ragged_outputs():
    nodes = [node("NonZero", "in", "places"), node("Transpose", "places", "y")]
    models.save("m.onnx", nodes, {"in": ("f4", ["n", 3])}, {"y": ("i8", ["found", 2])})
    for x in np.float32([[0, 5, 0], [1, 0, 1]]):
        tu.assert_same(tu.one("tnet m.onnx", x), np.argwhere(x[None]))


def sources_of_inputs():
    a, b = noise(2), noise(2)
    models.save("m.onnx", [node("Sub", "a b")], {"a": a, "b": b})
    np.save("b.npy", b)
    for options, record in [
        ("", {"b": b, "a": a}),
        ("", {"x": a, "b": b}),
        ("", {"a": a, "image": b}),
        ("-p b.npy", a),
        ("-p b=0,0", {"a": a, "b": b}),
        ("--input b=b.npy", {"a": a, "b": a}),
        ("--input b=@other -f first", {"a": b, "first": a, "other": b}),
    ]:
        got = tu.one(f"tnet m.onnx {options}", record)
        tu.assert_same(got["x"] if isinstance(record, dict) else got, a - b, options)
    tu.assert_same(tu.one("tnet m.onnx --input b=1,2", a), a - np.float32([1, 2]))
    tu.fails(1, "nothing gives the input b", "tnet m.onnx", a)
    tu.fails(1, "nothing gives the input b", "tnet m.onnx", {"a": a})
    tu.fails(2, "no input c; it has a, b", "tnet m.onnx --input c=1", a)


def types():
    models.save("f.onnx", [node("Identity", "in")], {"in": ("f4", [2])})
    tu.assert_same(tu.one("tnet f.onnx", np.float64([1.5, 2])), np.float32([1.5, 2]))
    for dtype in "u1", "i2", "i8":
        tu.fails(1, "tcast f32, with the --rescale", "tnet f.onnx", np.ones(2, dtype))
    models.save("i.onnx", [node("Identity", "in")], {"in": ("i4", [2])})
    tu.assert_same(tu.one("tnet i.onnx", np.int64([7, 2])), np.int32([7, 2]))
    tu.fails(1, "input in", "tnet i.onnx", np.float32([0.5, 2]))
    tu.fails(1, "input in", "tnet i.onnx", np.int64([1 << 40, 2]))


def outputs():
    x = noise(3)
    nodes = [node("Relu", "in", "r"), node("Mul", "r r", "square"), node("Add", "r r", "twice")]
    models.save("m.onnx", nodes, {"in": x}, "square twice")
    r = np.maximum(x, 0)
    given = {"key": "k", "image": x}
    for options, added in [
        ("", {"square": r * r, "twice": r + r}),
        ("--output r", {"x": r}),
        ("--output inner=r,twice", {"inner": r, "twice": r + r}),
        ("--output a=r --output b=in", {"a": r, "b": x}),
    ]:
        tu.assert_records(tu.run(f"tnet m.onnx {options}", given), [{**given, **added}])
    tu.assert_same(tu.one("tnet m.onnx --output twice", x), r + r)
    tu.fails(1, "no tensor nothing", "tnet m.onnx --output nothing", x)
    tu.fails(2, "field a twice", "tnet m.onnx --output a=r,a=twice", x)


def parameters():
    x, w, other = noise(2, 3), noise(3, 4), noise(3, 7)
    models.save("m.onnx", [node("MatMul", "in w")], {"in": x}, "y", {"w": w})
    tu.assert_records(tu.run("tfield m.onnx"), [{"w": w}])
    np.savez("head.npz", **{"w": other.astype("f8"), "opt/step": 3})
    tu.assert_close(tu.one("tnet m.onnx -p head.npz", x), x @ other, 1e-6)
    tu.assert_close(tu.one("tpipe -p head.npz -p spare=1 'tnet m.onnx'", x), x @ other, 1e-6)
    tu.assert_close(tu.one("tnet m.onnx", {"x": x, "w": other})["x"], x @ w, 1e-6)
    tu.fails(2, "no weight or input v;", "tnet m.onnx -p v=1", x)
    tu.fails(1, r"node y \(MatMul\): .*\(2,\)", "tnet m.onnx -p w=1.,2.", x)


def missing_operators():
    nodes = [
        node("Relu", "in", "r"),
        node("Strange", "r", "s"),
        node("Strange", "s", "t"),
        node("Odd", "t", domain="com.example"),
    ]
    models.save("m.onnx", nodes, {"in": noise(2)})
    tu.fails(1, "not supported: Strange, com.example.Odd$", "tnet m.onnx absent.npy")
    tu.assert_same(tu.one("tnet m.onnx --output r", np.float32([-1, 2])), np.float32([0, 2]))
    assert b"Strange 2 (not supported)" in tu.call("tnet m.onnx --info").stdout
    models.refuses("attribute novel", "Relu", [noise(2)], novel=1)


def steady_nodes():
    nodes = [
        node("Shape", "in", "shape"),
        node("ConstantOfShape", "shape", "threes", value=np.float32([3])),
        node("Mul", "threes w", "scale"),
        node("Mul", "in scale"),
    ]
    inputs = {"in": ("f4", ["n"]), "w": ("f4", [])}
    models.save("m.onnx", nodes, inputs, "y", {"w": np.float32(2)})
    records = [{"x": noise(random.integers(1, 4))} for _ in range(300)]
    for record in records[::7]:
        record["w"] = noise()
    for given, got in zip(records, tu.each("tnet m.onnx -j 4", *records)):
        tu.assert_same(got["x"], given["x"] * (np.float32(3) * given.get("w", np.float32(2))))


def random_shape(count):
    lengths = []
    for _ in range(random.integers(0, 5)):
        lengths.append(random.choice([n for n in range(1, count + 1) if count % n == 0]))
        count //= lengths[-1]
    return [int(n) for n in random.permutation([*lengths, count])]


def random_step(x, name, made, weights):
    """A node that makes the tensor `made`, and what it gives."""
    kind = random.choice(["Transpose", "Reshape", "Sub", "Mul"])
    if kind == "Transpose":
        order = random.permutation(x.ndim).tolist()
        return node(kind, name, made, perm=order), x.transpose(order)
    if kind == "Reshape":
        weights[f"w{made}"] = shape = random_shape(x.size)
        return node(kind, f"{name} w{made}", made), x.reshape(shape)
    shape = [n if random.random() < 0.6 else 1 for n in x.shape[random.integers(x.ndim + 1):]]
    weights[f"w{made}"] = w = noise(*shape)
    return node(kind, f"w{made} {name}", made), w - x if kind == "Sub" else w * x


def axes_in_any_order():
    for _ in range(60):
        first = x = noise(2, 3, 4, 6)
        nodes, weights, wanted = [], {}, {}
        for i in range(10):
            step, x = random_step(x, f"t{i}", f"t{i + 1}", weights)
            nodes.append(step)
            if i == 9 or random.random() < 0.3:
                wanted[f"t{i + 1}"] = x
        models.save("m.onnx", nodes, {"t0": first}, "t10", weights)
        results = models.outputs_of("m.onnx", {"t0": first}, " ".join(wanted))
        for got, want in zip(results, wanted.values()):
            tu.assert_same(got, want, nodes)


def training():
    x, target, w, b = noise(6, 3), noise(6, 2), noise(2, 3), noise(2)
    nodes = [node("Transpose", "w", "turned"), node("MatMul", "in turned", "p"), node("Add", "p b")]
    models.save("m.onnx", nodes, {"in": ("f4", ["n", 3])}, "y", {"w": w, "b": b})
    loss = "tnet m.onnx | tloss mse --target @target"
    record = {"x": x, "target": target}
    tu.one(["tgrad", "--check", "-p", "m.onnx", "--wrt", "x,w,b", loss], record)
    call = ["toptim", "sgd", "--lr", "0.1", "-p", "m.onnx", "--wrt", "w", "--minimize", loss]
    got = tu.one(call, *[record] * 5)
    for _ in range(5):
        w = w - 0.1 * 2 * (x @ w.T + b - target).T @ x / target.size
    tu.assert_close(got["w"], w, 1e-5)
    tu.assert_same(got["b"], b)
    done = tu.call(f"toptim sgd -p m.onnx -p head=1.,2. --minimize '{loss}'", record)
    assert b"no gradient reaches 1 of the parameters, such as head" in done.stderr, done.stderr


def reports():
    made = onnx.load(save_layer(["batch", 3, None, 9], noise(5, 3, 3, 3)))
    onnx.helper.set_model_props(made, {"names": "cat\n\x1b[2Jdog"})
    onnx.save(made, "m.onnx")
    lines = [" ".join(s.split()) for s in tu.call("tnet m.onnx --info").stdout.decode().split("\n")]
    for wanted in "input in f32 (batch, 3, ?, 9)", "metadata names cat??[2Jdog", "operator Conv 1":
        assert wanted in lines, (wanted, lines)
    assert any(line.startswith("weights 135 ") for line in lines), lines
    assert b"c = Conv(in, w)" in tu.call("tnet m.onnx --info -v").stdout
    x = noise(8, 9, 3)
    timed = tu.call("tnet m.onnx --profile", x)
    assert timed.stdout == tu.call("tnet m.onnx", x).stdout
    assert b"1 of Conv" in timed.stderr and b"Conv node c" in timed.stderr, timed.stderr


def validation_drops_nothing():
    x = noise(4, 50)
    nodes = [node("Dropout", "in half on", "kept"), node("Mul", "kept w")]
    weights = {"half": np.float32(0.5), "on": True, "w": np.ones(50, "f4")}
    models.save("m.onnx", nodes, {"in": ("f4", [1, 50])}, "y", weights)
    tu.save("held.npys", x)
    tu.run("toptim sgd --lr 0 -p m.onnx --wrt w --validate held.npys --log log.npys"
           " --minimize 'tnet m.onnx | tloss mse --target 0'", x)
    (entry,) = tu.load("log.npys")
    np.testing.assert_allclose(entry["validation"], np.mean(x**2), 1e-6)
    assert entry["loss"] > 1.3 * entry["validation"], entry


def layers_with_what_follows():
    """Elementwise nodes run inside the layer before them, unless --output shows what lies between.
    Far larger values and zeros make a transform mend its sums first."""
    nodes = [
        node("Conv", "in w b", "c", pads=[1] * 4),
        node("Sigmoid", "c", "s"),
        node("Mul", "c s", "silu"),
        node("Add", "silu in", "sum"),
        node("Conv", "sum each", "d", pads=[1] * 4, group=32),
        node("Relu", "d", "r"),
        node("Transpose", "r", "t", perm=[0, 2, 3, 1]),
        node("MatMul", "t matrix", "p"),
        node("Sub", "b p"),
    ]
    weights = dict(w=noise(32, 32, 3, 3), b=noise(32), each=noise(32, 1, 3, 3))
    weights["matrix"] = noise(32, 32)
    models.save("m.onnx", nodes, {"in": ("f4", [1, 32, None, None])}, "y", weights)
    pictures = [noise(1, 32, *sides) for sides in [(5, 6), *[(41, 130)] * 4]]
    pictures[2][..., 20, 20] = 1e12
    pictures[3][..., :30] = 0
    pictures[4][..., 7, 7] = np.nan
    records = [{"in": x} for x in pictures]
    apart = tu.each("tnet m.onnx --output c,s,silu,sum,d,r,p,y", *records)
    for x, fused, plain in zip(pictures, tu.each("tnet m.onnx", *records), apart):
        tu.assert_same(fused["x"], plain["y"])
        padded = np.pad(x[0].astype("f8"), [(0, 0), (1, 1), (1, 1)])
        want = signal.correlate(padded, weights["w"][0], "valid", "direct") + weights["b"][0]
        np.testing.assert_allclose(plain["c"][0, :1], want, 1e-3, 1e-3)


def kept_filters():
    """From the second record on, each method works from a filter that it has kept."""
    for channels, side, outs, stride in (384, 7, 352, 1), (160, 14, 144, 1), (5, 37, 24, 2):
        x, w = noise(1, channels, side, side), noise(outs, channels, 3, 3)
        nodes = [node("Conv", "in w", pads=[1] * 4, strides=[stride] * 2)]
        models.save("m.onnx", nodes, {"in": x}, "y", {"w": w})
        padded = np.pad(x[0], [(0, 0), (1, 1), (1, 1)])
        cells = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (1, 2))
        want = np.tensordot(w, cells[:, ::stride, ::stride], [(1, 2, 3), (0, 3, 4)])
        first, *later = tu.each("tnet m.onnx -j 1", x, x, x)
        tu.assert_close(first[0], want, 2e-5)
        for got in later + tu.each("tnet m.onnx -j 3", x, x, x, x):
            tu.assert_same(got, first)
