"""tmath's layers, einsum and topk, against their definitions in NumPy."""

import numpy as np

import tu
from tmath.gradients import check
from tmath.reference import agree, compute

rng = np.random.default_rng(11)
PRECISIONS = ((np.float32, 2e-6), (np.float64, 1e-13))


def standardised(x, axes, eps=1e-5, centres=True):
    d = x - x.mean(axes, keepdims=True) * centres
    return d / np.sqrt((d * d).mean(axes, keepdims=True) + eps)


def along(vector, axis, rank):
    return vector.reshape([-1 if i == axis % rank else 1 for i in range(rank)])


def batch_norm(x, w, b, axis):
    others = tuple(np.delete(np.arange(x.ndim), axis))
    return standardised(x, others) * along(w, axis, x.ndim) + along(b, axis, x.ndim)


def group_norm(x, groups, w, b, axis):
    first = np.moveaxis(x, axis, 1)
    y = standardised(first.reshape(len(x), groups, -1), 2).reshape(first.shape)
    return np.moveaxis(y, 1, axis) * along(w, axis, x.ndim) + along(b, axis, x.ndim)


def norm_cases(shape, axis):
    """Texts on x, w and b, each with the same as a function."""
    channels, rank = shape[axis], len(shape)
    yield f"layer_norm(x, w, b, axis={axis})", lambda x, w, b: (
        standardised(x, axis) * along(w, axis, rank) + along(b, axis, rank)
    )
    yield f"rms_norm(x, w, .5, {axis})", lambda x, w, b: (
        standardised(x, axis, 0.5, False) * along(w, axis, rank)
    )
    yield f"batch_norm(x, w, b, axis={axis})", lambda x, w, b: batch_norm(x, w, b, axis)
    for n in sorted({1, 3, channels}):
        yield f"group_norm(x, {n}, w, b, axis={axis})", (
            lambda x, w, b, n=n: group_norm(x, n, w, b, axis)
        )


# Runs that are short, long, and longer than a tile; rows that are narrow, and wider than one.
NORM_SHAPES = (
    ((5, 21), -1), ((2, 6, 5), 1), ((3, 6, 7, 9), 1), ((2, 3, 33001), 1), ((2, 35, 6), -1),
    ((2, 11003, 3), -1), ((2, 150, 291), -1), ((3, 4, 6, 40), 2), ((2, 291, 130), 1),
)


def norm_record(shape, axis, dtype):
    w, b = rng.normal(size=(2, shape[axis])).astype(dtype)
    return {"x": (rng.normal(size=shape) * 2 + 1).astype(dtype), "w": w, "b": b}


def widened(record):
    return {name: a.astype(float) if a.dtype.kind == "f" else a for name, a in record.items()}


def norms():
    for shape, axis in NORM_SHAPES:
        texts, functions = zip(*norm_cases(shape, axis))
        for dtype, tolerance in PRECISIONS:
            record = norm_record(shape, axis, dtype)
            wanted = [function(**widened(record)) for function in functions]
            for level in tu.cpu_levels():
                results = compute(texts, record, env={"TU_CPU": level})
                for text, got, want in zip(texts, results, wanted):
                    assert got.dtype == dtype
                    tu.assert_close(got, want, 4 * tolerance, (text, shape, level))


def norms_over_any_axes():
    x = rng.normal(size=(2, 3, 1, 4, 2, 3))
    for bits in range(64):
        axes = tuple(i for i in range(6) if bits >> i & 1)
        w = rng.normal(size=[x.shape[i] for i in axes])
        spread = w.reshape([n if i in axes else 1 for i, n in enumerate(x.shape)])
        (got,) = compute([f"layer_norm(x, w, axis={list(axes)})"], {"x": x, "w": w})
        tu.assert_close(got, standardised(x, axes) * spread, 1e-13, axes)


def norms_far_from_zero():
    """Neither a large mean nor squares beyond f32 cost any digits."""
    noise = rng.normal(size=(2, 300, 300))
    for x in np.float32(noise + 1e6), np.float32(noise * 1e30), noise + 1e8:
        record = {"x": x, "w": np.ones(300, x.dtype), "b": np.zeros(300, x.dtype)}
        exact = {**widened(record), "x": x.astype(np.longdouble)}
        for axis in 1, -1:
            texts, functions = zip(*norm_cases(x.shape, axis))
            for text, got, function in zip(texts, compute(texts, record), functions):
                tu.assert_close(got, function(**exact).astype(float), 1e-6, text)


def norm_types():
    x = np.arange(12).reshape(3, 4) ** 2
    record = {"h": np.float16(x), "u": np.uint8(x), "d": np.ones(4), "e": np.ones((0, 4), "f4")}
    texts = ["layer_norm(h)", "layer_norm(u)", "layer_norm(h, d)", "layer_norm(h, [1, 1, 1, 1.])"]
    *results, empty = compute([*texts, "batch_norm(e)"], record)
    for got, dtype in zip(results, ("f2", "f4", "f8", "f2")):
        assert got.dtype == dtype
        tu.assert_close(got, standardised(x, 1), 1e-3)
    tu.assert_same(empty, record["e"])


def gradients_of(text, record, dy, names, options=()):
    np.save("dy.npy", dy)
    command = ["tgrad", *options, "--wrt", tu.commas(names), "--dy", "dy.npy"]
    return tu.one([*command, f"tmath 'x = {text}'"], record)


def check_slopes(text, function, record, names):
    """Along a random direction for each name, the gradient is what NumPy's differences give."""
    dy = rng.normal(size=function(**record).shape)
    got = gradients_of(text, record, dy, names)
    narrow = {name: a.astype("f4") if a.dtype.kind == "f" else a for name, a in record.items()}
    rounded = gradients_of(text, narrow, dy, names)
    for name in names:
        step = 1e-6 * rng.normal(size=record[name].shape)
        up, down = (function(**{**record, name: record[name] + s}) for s in (step, -step))
        error = abs(np.vdot(got[name], step) - np.vdot(dy, up - down) / 2)
        assert error < 1e-11 * (1 + np.linalg.norm(got[name])), (text, name, error)
        np.testing.assert_allclose(
            rounded[name], got[name], 0, 1e-4 * (1 + abs(got[name]).max()), err_msg=text
        )


def norm_gradients():
    for shape, axis in NORM_SHAPES:
        record = norm_record(shape, axis, float)
        for text, function in norm_cases(shape, axis):
            check_slopes(text, function, record, "xw" if "rms" in text else "xwb")
    check("layer_norm(a, b, axis=[0, 2, 4])", shapes=((2, 2, 2, 2, 2), (2, 2, 2)))
    check("group_norm(eye(4), 2, a[0], b[0]) + layer_norm(eye(4), bias=a[1])")


def attended(q, k, v, m=None, is_causal=False, scale=None):
    scores = q @ np.swapaxes(k, -1, -2) * (q.shape[-1] ** -0.5 if scale is None else scale)
    if m is not None:
        scores = np.where(m, scores, -np.inf) if m.dtype == bool else scores + m
    if is_causal:
        scores = np.where(np.tri(*scores.shape[-2:]), scores, -np.inf)
    weights = np.exp(scores - scores.max(-1, keepdims=True, initial=-1e300))
    return weights / np.maximum(weights.sum(-1, keepdims=True), 1e-300) @ v


def attention_cases():
    for q, k, v, m in (
        ((5, 3), (7, 3), (7, 2), (5, 7)),
        ((2, 3, 2, 9, 8), (2, 3, 1, 4, 8), (3, 1, 4, 5), (2, 1, 1, 1, 4)),
        ((1, 6), (2, 33, 6), (33, 70), (3, 1, 1, 1)),
        ((2, 301, 16), (2, 270, 16), (2, 270, 20), (270,)),
    ):
        record = {name: rng.normal(size=shape) for name, shape in zip("qkvm", (q, k, v, m))}
        yield "attention(q, k, v)", lambda q, k, v, m: attended(q, k, v), record, "qkv"
        yield "attention(q, k, v, m, True, .3)", (
            lambda **given: attended(**given, is_causal=True, scale=0.3)
        ), record, "qkvm"
        hiding = record["m"] > -0.5
        hiding[0] = False
        yield "attention(q, k, v, m)", attended, {**record, "m": hiding}, "qkv"


def attention():
    for text, function, record, names in attention_cases():
        for dtype, tolerance in PRECISIONS:
            given = {n: a if a.dtype == bool else a.astype(dtype) for n, a in record.items()}
            for level in tu.cpu_levels():
                (got,) = compute([text], given, env={"TU_CPU": level})
                assert got.dtype == dtype
                tu.assert_close(got, function(**widened(given)), tolerance, (text, level))
        check_slopes(text, function, record, names)
    huge, keyless, lost = compute(
        ["attention(a * 1e4, a, a)", "attention(a, a[:0], a[:0])", "attention(a * nan, a, a)"],
        {"a": np.eye(3, dtype="f4")},
    )
    tu.assert_same(huge, np.eye(3, dtype="f4"))
    tu.assert_same(keyless, np.zeros((3, 3), "f4"))
    assert np.isnan(lost).all()


def threads_change_nothing():
    x = np.float32(rng.normal(size=(3, 700, 48)))
    record = {"x": x, "w": x[0, 0], "b": x[0, 1]}
    texts = [text for text, _ in norm_cases(x.shape, -1)] + ["attention(x, x[0] * w, x + b)"]
    alone, shared = (compute(texts, record, ["-j", n]) for n in (1, 3))
    for text, a, b in zip(texts, alone, shared):
        tu.assert_same(a, b, text)
        alone, shared = (gradients_of(text, record, x, "xw", ["-j", n]) for n in (1, 3))
        tu.assert_records([alone], [shared])


def dropout():
    x = np.float32(rng.uniform(1, 2, 200000))
    texts = ["dropout(x, .2)", "dropout(x, .2)", "dropout(x, 0)", "dropout(x, training=False)"]
    first, second, *unchanged = compute(texts, {"x": x}, ["--seed", 1])
    assert abs((first == 0).mean() - 0.2) < 0.005
    assert abs(((first == 0) & (second == 0)).mean() - 0.04) < 0.003
    tu.assert_same(first, np.where(first == 0, 0, x * np.float32(1.25)))
    for same in unchanged:
        tu.assert_same(same, x)
    tu.assert_same(compute(texts, {"x": x}, ["--seed", 1, "-j", 1])[0], first)
    assert (compute(texts, {"x": x}, ["--seed", 2])[0] != first).any()
    tu.assert_same(compute(["dropout(x * inf, 1)"], {"x": x})[0], 0 * x)
    # The sum's slope along x is the sum itself only if both ways use one mask.
    got = tu.one(["tgrad", "--seed", 1, "--wrt", "x", "tmath 'sum(square(dropout(x, .2)))'"], x)
    slope = got["x"] if isinstance(got, dict) else got
    assert abs((slope == 0).mean() - 0.2) < 0.005
    tu.assert_close(slope, np.where(slope == 0, 0, 2 * 1.25**2 * x), 1e-6)


def topk():
    for shape, axis in ((3, 1000), 1), ((200, 3), 0), ((2, 5, 3), 1), ((70000,), 0):
        ties = rng.integers(-40, 40, shape)
        odd = np.where(ties == 7, np.nan, np.where(ties == 8, -np.inf, ties / 4))
        rising = np.cumsum(np.ones(shape, "i4"), axis, "i4")
        for x in np.int8(ties), np.uint64(ties + 40), np.float32(odd), odd, rising:
            keys = np.nan_to_num(x.astype(float), nan=1e9)
            for largest in True, False:
                order = np.argsort(-keys if largest else keys, axis, "stable")
                counts = sorted({min(k, shape[axis]) for k in (0, 1, 4, 90, 10**6)})
                calls = [f"topk(x, {k}, {axis}, {largest})" for k in counts]
                results = compute(calls + [f"arg{call}" for call in calls], {"x": x})
                for k, values, positions in zip(counts, results, results[len(counts):]):
                    tu.assert_same(positions, order.take(range(k), axis))
                    tu.assert_same(values, np.take_along_axis(x, positions, axis))


def random_subscripts(fields):
    """A call of einsum on new fields, with diagonals, broadcasting and empty axes."""
    lengths = dict(zip("abcdZ", rng.choice([0, 1, 2, 3, 4], 5, p=[0.03, 0.07, 0.3, 0.3, 0.3])))
    words, names = [], []
    for _ in range(rng.integers(1, 6)):
        letters = list(rng.choice(list(lengths), rng.integers(4)))
        own = {letter: 1 if rng.random() < 0.1 else n for letter, n in lengths.items()}
        shape = [own[letter] for letter in letters]
        if rng.random() < 0.3:
            at = rng.integers(len(letters) + 1)
            letters.insert(at, "...")
            shape[at:at] = [[], [3], [2, 1], [2, 3]][rng.integers(4)]
        words.append("".join(letters))
        names.append(f"t{len(fields)}")
        fields[names[-1]] = rng.integers(-9, 9, shape)
    text = ", ".join(words)
    if rng.random() < 0.7:
        kept = [letter for letter in lengths if letter in text and rng.random() < 0.5]
        text += "->" + "".join(rng.permutation(kept + ["..."]))
    return f"einsum('{text}', {', '.join(names)})"


def einsum():
    for _ in range(12):
        fields = {}
        texts = [random_subscripts(fields) for _ in range(40)]
        agree(texts, fields)
    a, b = rng.normal(size=(2, 3, 40, 50))
    fields = {"a": np.float32(a), "b": np.float32(b), "c": np.complex64(a + 1j * b)}
    agree("einsum('bik,bjk->bji', a, b); einsum('bij,bkj,ckl', a, c, b[:, :, :2])", fields, 1e-5)
    # From the left, the first product would have 10^10 elements.
    v = rng.normal(size=100000)
    tu.assert_close(compute(["einsum('i,j,i,j', v, v, v, v)"], {"v": v})[0], (v @ v) ** 2, 1e-12)
    assert check("einsum(\"iij,j...,k->k...i\", a, b, b[0])", True, ((2, 2, 3), (3, 2)))
    assert check("einsum(\"ij,ij->\", a, b)", True, ((3, 1), (3, 4)))


def mistakes():
    record = {"x": np.ones((2, 6), "f4")}
    for text, pattern in (
        ("einsum('ij,jk', x)", "for 2 tensors, but it is given 1"),
        ("einsum('i', x)", r"'i' do not fit the shape \(2, 6\)"),
        ("einsum('ij,jk', x, x)", "'j' is both 6 and 2 long"),
        ("einsum('ii', x[:1])", "'i' is both 1 and 6 long"),
        ("einsum('...,...', x, x.T)", r"'\.\.\.' is both 2 and 6"),
        ("einsum('i1', x)", "letters and one"),
        ("einsum('......', x)", "letters and one"),
        ("einsum('ij->k', x)", "'k' is in no operand"),
        ("einsum('ij->ii', x)", "'i' twice"),
        ("einsum('ij->i,j', x)", "one result"),
        ("einsum('...j->j', x)", "result needs"),
        (f"einsum('{',' * 64}'{', 1' * 65})", "at most 64"),
        ("topk(x, 7)", r"cannot choose 7 along axis 1 of \(2, 6\)"),
        ("layer_norm(x, [6])", r"weight must have the shape \(6,\)"),
        ("layer_norm(x, eps=-1)", "epsilon must be 0 or more"),
        ("layer_norm(x * 1j)", "real numbers, not c64"),
        ("batch_norm(x, bias=[1, 2])", "does not fit 6 channels"),
        ("group_norm(x, 4)", "6 channels do not make 4 equal groups"),
        ("group_norm(x[0], 2)", "is the batch"),
        ("dropout(x, 1.5)", "from 0 to 1"),
        ("attention(x, x.T, x)", r"not \(2, 6\), \(6, 2\) and \(2, 6\)"),
        ("attention(x, x, x, x)", r"does not fit scores of \(2, 2\)"),
        ("attention(x, x, x, [1, 0])", "bool or floats"),
    ):
        tu.fails(1, pattern, ["tmath", text], record)
    tu.fails(2, "'x' is missing", ["tmath", "einsum('i')"], record)
    tu.fails(2, "no keyword 'optimize'", ["tmath", "einsum('i,i', x, x, optimize=True)"], record)
