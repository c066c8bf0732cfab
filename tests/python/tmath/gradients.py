"""Every function of tmath has a gradient that finite differences confirm, or is marked."""

import re

import numpy as np

import tu
from tmath.reference import ON_LAPACK, functions

rng = np.random.default_rng(5)
STEP = 1e-6

# Marked functions that give floats: their results must not move when a and b do.
FLAT = "floor(9 * a) + ceil(9 * b) + round(a, 1) + 9 * a // (b + 2) + zeros_like(a) + ones_like(b)"
CREATORS = """zeros ones arange linspace eye hanning hamming blackman bartlett kaiser fftfreq
rfftfreq uniform normal one_hot multi_hot""".split()
DISCRETE = """less less_equal greater greater_equal equal not_equal bitwise_and bitwise_or
bitwise_xor invert logical_and logical_or logical_not isnan isinf isfinite assert any all argmin
argmax argsort argtopk shape len size ndim argwhere str nanargmin nanargmax searchsorted""".split()
REFUSING = "otsu qr".split()
CONSTANT = "floor ceil round floor_divide zeros_like ones_like stop_gradient".split()


def draw(shape, is_complex):
    parts = rng.uniform(-1, 1, (2, *shape))
    return parts[0] + 1j * parts[1] if is_complex else parts[0]


def gradients(text, record, dy):
    np.save("dy.npy", dy)
    return tu.one(["tgrad", "--wrt", "a,b", "--dy", "dy.npy", f"tmath -- '{text}'"], record)


def check(text, is_complex=False, shapes=((3, 4), (3, 4))):
    """Compares the gradient with finite differences. False if complex numbers are refused."""
    record = {name: draw(shape, is_complex) for name, shape in zip("ab", shapes)}
    nudges = [
        (name, index, unit)
        for name in record
        for index in np.ndindex(record[name].shape)
        for unit in ((1, 1j) if is_complex else (1,))
    ]
    records = []
    for name, index, unit in nudges:
        for sign in (1, -1):
            records.append({**record, name: record[name].copy()})
            records[-1][name][index] += sign * unit * STEP
    done = tu.call(["tmath", "--", text], *records)
    if is_complex and done.returncode == 1 and re.search(b"c128|imaginary", done.stderr):
        return False
    assert done.returncode == 0, (text, done.stderr)
    results = np.array([r["x"] for r in tu.decode(done.stdout)])
    assert len(results) == len(records), text
    dy = draw(results.shape[1:], results.dtype.kind == "c")
    got = gradients(text, record, dy)
    for (name, index, unit), change in zip(nudges, results[::2] - results[1::2]):
        want = np.vdot(dy, change).real / (2 * STEP)
        found = (got[name][index] * np.conj(unit)).real
        assert abs(found - want) < 1e-6 * (1 + abs(want)), (text, name, index, unit, found, want)
    return True


def samples_on_lapack():
    for signature, _, sample in functions():
        if sample and signature.split("(")[0] in ON_LAPACK:
            assert check(sample) and check(sample, is_complex=True)


def every_function():
    complex_ones = set()
    for signature, _, sample in functions():
        name = signature.split("(")[0]
        assert bool(sample) != (name in CREATORS + DISCRETE + CONSTANT + REFUSING), name
        if sample and name not in ON_LAPACK:
            check(sample)
            complex_ones |= {name} if check(sample, is_complex=True) else set()
    assert complex_ones >= set("abs sign power matmul prod std take pad cumsum tanh".split())
    check(FLAT + " + a")


def combinations():
    for text in (
        "relu((a - b[0]) / sqrt(b[1] + 2) * b[2] + mean(b) + a)",
        "t = a * b; t * t + sin(t)",
        " + ".join(f"tanh(a * {k} + b)" for k in range(1, 30)),
        "a[a > 0] * sum(b[::-1, None, 1])",
        "a[[0, 2], None, [1, 1]] + b[-1, -1]",
        "where(a > b, a, 0) * (b > 0) + cast(3 * a, \"i32\") * b",
        "abs(exp(1j * a) + b) * max(a * b, 0)",
        "prod(a * [1, 0, 1, 1] + 0 * b, 1) + sum(prod(concatenate([a, b * 0]), 0))",
    ):
        check(text)
    for shapes in (((3,), (3,)), ((3,), (2, 3, 2)), ((2, 2, 3), (3,)), ((2, 3), (2, 3, 2))):
        assert check("a @ b", True, shapes)


def kinks():
    a, b = np.array([0.0, 1, 1, -1]), np.array([0.0, 1, 2, -2])
    for text, da, db in (
        ("max(a) + min(b[:2] * [1, 0])", [0, 0.5, 0.5, 0], [0.5, 0, 0, 0]),
        ("sum(maximum(a, b))", [0.5, 0.5, 0, 1], [0.5, 0.5, 1, 0]),
        ("sum(relu(a) + abs(b))", [0, 1, 1, 0], [0, 1, 1, -1]),
        ("sum(clip(a, 0, 1))", [1, 1, 1, 0], [0] * 4),
        ("prod(a) + prod(b[[0, 0, 1]])", [-1, 0, 0, 0], [0] * 4),
        ("norm(a[:1]) + std(a[1:3])", [0] * 4, [0] * 4),
        ("sum(stop_gradient(a) * b)", [0] * 4, a),
    ):
        got = gradients(text, {"a": a, "b": b}, 1.0)
        tu.assert_same(got["a"], np.float64(da), text)
        tu.assert_same(got["b"], np.float64(db), text)


def narrow_and_large():
    """Other types and the threaded paths give what f64 does."""
    a, b, dy = rng.normal(size=(300, 400)), rng.normal(size=(400, 150)), rng.normal(size=(300, 150))
    text = "softmax(gelu(a * b[:, 0] - mean(a, 0)) @ b / 20) * sum(a[:, ::2] ** 2, 1)[:, None]"
    for dtype, tolerance in (("f4", 1e-5), ("f2", 1e-2)):
        record = {"a": a.astype(dtype), "b": b.astype(dtype)}
        want = gradients(text, {name: x.astype("f8") for name, x in record.items()}, dy)
        got = gradients(text, record, dy)
        for name in "ab":
            assert got[name].dtype == dtype
            tu.assert_close(got[name], want[name], tolerance, name)
    got = gradients("a @ b", {"a": a, "b": b}, dy)
    tu.assert_close(got["a"], dy @ b.T, 1e-13)
    tu.assert_close(got["b"], a.T @ dy, 1e-13)
