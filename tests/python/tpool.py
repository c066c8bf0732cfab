"""tpool against a window-by-window definition."""

import itertools

import numpy as np

import tu


def spans(size, window, stride, pad, rounding):
    """The slices that windows cover along one axis."""
    if pad == "same":
        count = -(-size // stride)
        before = max((count - 1) * stride + window - size, 0) // 2
    else:
        before, after = {"valid": (0, 0), "full": (window - 1,) * 2}.get(pad, pad)
        lift = {"floor": 0, "round": stride // 2, "ceil": stride - 1}[rounding]
        count = (size + before + after - window + lift) // stride + 1
    ends = [(i * stride - before, i * stride - before + window) for i in range(count)]
    return [slice(max(a, 0), b) for a, b in ends if a < size and b > 0]


def reference(kind, x, spatial, windows):
    """The result, and its gradient when dy is the result itself."""
    x = np.moveaxis(x, spatial, range(len(spatial)))
    y = np.zeros([len(w) for w in windows] + list(x.shape[len(spatial):]))
    dx = np.zeros_like(x)
    for at in itertools.product(*(range(len(w)) for w in windows)):
        under = tuple(w[i] for w, i in zip(windows, at))
        flat = x[under].reshape(-1, *y.shape[len(at):])
        y[at] = flat.max(0) if kind == "max" else flat.mean(0)
        places = np.arange(len(flat)).reshape(-1, *[1] * (flat.ndim - 1))
        share = places == flat.argmax(0) if kind == "max" else np.ones_like(flat) / len(flat)
        dx[under] += (share * y[at]).reshape(x[under].shape)
    return [np.moveaxis(a, range(len(spatial)), spatial) for a in (y, dx)]


def compare(kind, options, x, spatial, windows, levels):
    y, dx = reference(kind, x, spatial, windows)
    command = f"tpool {kind} {options}"
    records = [{"x": x.astype(dtype), "dy": y} for dtype in ("f4", "f8")]
    for level in levels:
        results = tu.each(command, *records, env={"TU_CPU": level})
        backward = ["tgrad", "--wrt", "x", "--dy", "@dy", command]
        results += tu.each(backward, *records, env={"TU_CPU": level})
        for got, want, tolerance in zip(results, (y, y, dx, dx), (3e-6, 1e-14) * 2):
            tu.assert_close(got["x"], want, tolerance, command)


def random_calls():
    rng = np.random.default_rng(1)
    layouts = "w wc ncw hw hwc nhwc nchw hcw chwn dhw ndhwc ncdhw dnhcw".split()
    levels = tu.cpu_levels()
    for case in range(104):
        layout = layouts[case % len(layouts)]
        spatial = [i for i, letter in enumerate(layout) if letter in "dhw"]
        count = len(spatial)
        most = {1: 90, 2: 22, 3: 8}[count]
        shape = [rng.integers(4, most) if a in "dhw" else rng.choice([1, 3, 19]) for a in layout]
        window = [rng.integers(1, shape[a] + 1 if case % 3 == 0 else 5) for a in spatial]
        stride, rounding = rng.integers(1, 4, count), rng.choice(["floor", "round", "ceil"])
        pad = rng.choice(["valid", "same", "full", "", ""])
        pads = [pad or tuple(rng.integers(0, 4, 2)) for _ in spatial]
        options = f"--layout {layout} --window {tu.commas(window)} --stride {tu.commas(stride)}"
        options += f" --round {rounding} --pad {pad or tu.commas(f'{a}:{b}' for a, b in pads)}"
        windows = [spans(shape[a], *p, rounding) for a, *p in zip(spatial, window, stride, pads)]
        x = rng.integers(1, 9, shape).astype("f8")
        compare(("max", "avg")[case % 2], options, x, spatial, windows, [rng.choice(levels)])


def tiles():
    """Windows side by side, over channels that fill vectors."""
    rng = np.random.default_rng(4)
    for shape, window in (((3, 4, 6, 16), (2, 2)), ((2, 7, 5, 19), (3, 2)), ((9, 33), (4,)),
                          ((2, 5, 4, 6, 40), (2, 1, 3))):
        spatial = list(range(len(shape) - 1 - len(window), len(shape) - 1))
        windows = [spans(shape[a], w, w, "valid", "floor") for a, w in zip(spatial, window)]
        layout = "ndhwc" if len(window) == 3 else "nhwc" if len(window) == 2 else "wc"
        x = rng.integers(1, 4, shape).astype("f8")
        for kind in "max", "avg":
            options = f"--layout {layout} --window {tu.commas(window)}"
            compare(kind, options, x, spatial, windows, tu.cpu_levels())
    x = np.repeat([[1], [np.nan], [np.nan], [5]], 16, 1)
    tu.assert_same(tu.one("tpool max --window 4 --layout wc", x), x[1:2])
    tu.assert_same(tu.one("tgrad --dy 1 'tpool max --window 4 --layout wc'", x),
                   np.repeat([[0.0], [1], [0], [0]], 16, 1))


def rectified_in_a_model():
    """A model may swap a lone relu with the max pooling after it. A tcast between prevents that,
    and must change no gradient."""
    rng = np.random.default_rng(5)
    record = {name: rng.integers(-3, 2, (4, 6, 16)).astype("f4") for name in "xy"}

    def gradients(first, second):
        return tu.one(["tgrad", "--wrt", "x,y", f"tmath {first} | tpool {second} --window 2 |"
                       " tmath 'sum(x * x + x) + sum(y)'"], record)

    for first in "'relu(x)'", "'abs(x)'", "'relu(y)'", "'y = relu(x)'", "-f y 'relu(x)'":
        for second in "max", "avg", "max -f y":
            want = gradients(f"{first} | tcast f32", second)
            for name, got in gradients(first, second).items():
                tu.assert_same(got, want[name], (first, second))
    for first, inputs in ("-n 'relu(x)'", []), ("'relu(x)'", [{"a": 1, "b": 2}]):
        got = tu.one(["tgrad", "-p", "x=[[1.,-2],[3,4]]", "--dy", "1",
                      f"tmath {first} | tpool max --window 2"], *inputs)
        tu.assert_same(got["x"], [[0.0, 0], [0, 1]], first)


def large_images_in_bands():
    x = np.random.default_rng(2).integers(1, 5, (90, 40, 100)).astype("f8")
    windows = [spans(size, 3, 2, (1, 1), "floor") for size in x.shape[:2]]
    for kind in "max", "avg":
        options = "--window 3 --stride 2 --pad 1"
        compare(kind, options, x, [0, 1], windows, tu.cpu_levels())
        command = ["tgrad", "--dy", ".1", f"tpool {kind} {options}", "-j"]
        tu.assert_same(tu.one(command + [1], x), tu.one(command + [4], x))


def global_and_guessed_axes():
    x = np.random.default_rng(3).normal(size=(2, 6, 8, 300))
    for options, axes in ("", (1, 2)), ("--layout nchw", (2, 3)), ("--layout hnwc", (0, 2)):
        tu.assert_same(tu.one(f"tpool max --global {options}", x), x.max(axes))
        tu.assert_close(tu.one(f"tpool avg --global {options}", x), x.mean(axes), 1e-14)
        tu.one(["tgrad", "--check", "--dy", "2", f"tpool max --global {options}"], x[..., :3])
    want = x.reshape(2, 3, 2, 4, 2, 300).max((2, 4))
    for index in np.s_[:], 0, np.s_[0, :, :, 0]:
        tu.assert_same(tu.one("tpool max --window 2", x[index]), want[index])
    tu.assert_same(tu.one("tpool max --window 1,2,2", x), want)
    flat = np.full((1000, 1000, 3), 0.1, "f4")
    tu.assert_same(tu.one("tpool avg --global", flat), flat[0, 0])


def types_and_extremes():
    for dtype in "u1 u2 u4 u8 i1 i2 i4 i8".split():
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        x = np.array([low, high - 1, high, low + 1, low], dtype)
        tu.assert_same(tu.one("tpool max --window 2 --pad 1 --layout w", x), x[[0, 2, 3]])
    for dtype, mean in ("?", "f4"), ("u1", "f4"), ("i4", "f8"), ("f2", "f2"):
        x = np.eye(2, dtype=dtype)
        tu.assert_same(tu.one("tpool max --global", x), x[0, 0])
        tu.assert_same(tu.one("tpool avg --global", x), np.array(0.5, mean))
    z = np.arange(24).reshape(2, 4, 3) * (1 - 2j)
    tu.assert_same(tu.one("tpool avg --window 2", z), z.reshape(1, 2, 2, 2, 3).mean((1, 3)))
    tu.assert_same(tu.one("tpool avg --global --layout chw", z), z.mean((1, 2)))
    np.save("dy.npy", 4 + 8j)
    tu.assert_same(tu.one("tgrad --dy dy.npy 'tpool avg --window 2'", z), np.full(z.shape, 1 + 2j))
    x = np.array([[1, np.nan, -np.inf, -np.inf], [2, 3, -np.inf, -np.inf]])
    for kind in "max", "avg":
        tu.assert_same(tu.one(f"tpool {kind} --window 2", x), [[np.nan, -np.inf]])
    tu.assert_same(tu.one("tgrad --dy 1 'tpool max --window 2'", x), [[0.0, 1, 1, 0], [0] * 4])
    assert tu.one("tpool max --window 2", np.zeros((0, 4, 4, 3))).shape == (0, 2, 2, 3)
    assert tu.one("tpool avg --window 2 --pad same", np.zeros((0, 4))).shape == (0, 2)
