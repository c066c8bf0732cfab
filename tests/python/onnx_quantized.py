"""The operators of quantised models, against NumPy's integers."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import tu
from models import check_gradient, node, one_node, operate, outputs_of, refuses, save

RNG = np.random.default_rng(6)
F = np.float32


def codes(shape, dtype="u1"):
    return RNG.integers(0, 256, shape, "u1").view(dtype)


def there_and_back():
    x = RNG.normal(0, 9, (2, 3, 5)).astype(F)
    u = x.transpose(0, 2, 1)
    for shape, spread, attributes in [
        ((), lambda s: s, {}),
        ((5,), lambda s: s[:, None], {}),
        ((2, 3, 3), lambda s: s.repeat(2, 1)[:, :5], {"axis": -2, "block_size": 2}),
    ]:
        for to, most in (3, 127), (22, 7):
            scale, zero = np.array(RNG.uniform(0.05, 2, shape), F), RNG.integers(-3, 4, shape)
            nodes = [node("Transpose", "x", "u", perm=[0, 2, 1]), node("Cast", "zero", "z", to=to),
                     node("QuantizeLinear", "u s z", "q", **attributes),
                     node("DequantizeLinear", "q s z", **attributes)]
            path = save("m.onnx", nodes, "x", weights={"s": scale, "zero": zero}, opset=21)
            s, z = spread(scale), spread(zero).astype(F)
            want = (np.clip(np.rint(u / s) + z, -most - 1, most) - z) * s
            tu.assert_same(outputs_of(path, {"x": x})[0], want, (shape, to))


def requantized(sums, factor, zero):
    return np.clip(np.rint(sums.astype(F) * factor) + int(zero), 0, 255).astype("u1")


def products():
    for depth in 7, 3001:
        a, b = codes((2, 4, depth)) | 128, codes((depth, 5), "i1") & 127
        row, column = codes(4) % 9, codes(5, "i1") % 9
        sums = (a.astype("i4") - row[:, None]) @ (b.astype("i4") - column)
        tu.assert_same(operate("MatMulInteger", [a, b, row, column]), sums)
        rows, columns, last = RNG.random(4, F), RNG.random(5, F), F(depth * 20)
        got = operate("QLinearMatMul", [a, rows, row, b, columns, column, last, np.uint8(3)])
        tu.assert_same(got, requantized(sums, rows[:, None] * columns / last, 3))
    assert sums.max() > 2**24
    path, record = one_node("MatMulInteger", [a, b])
    for got, sign in zip(tu.each(["tnet", path], record, {"a": a, "b": -b}), (1, -1)):
        tu.assert_same(got["x"], a.astype("i4") @ b * sign)


def convolutions():
    x, w, zero = codes((1, 256, 12, 12)) | 128, codes((32, 256, 3, 3)) | 128, codes(32) % 9
    padded = np.pad(x.astype("i4") - 5, [(0, 0), (0, 0), (1, 1), (1, 1)])
    windows = sliding_window_view(padded, (3, 3), (2, 3))
    sums = np.einsum("nchwij,ocij->nohw", windows, w.astype("i4") - zero[:, None, None, None])
    assert sums.max() > 2**24
    tu.assert_same(operate("ConvInteger", [x, w, np.uint8(5), zero], pads=[1] * 4), sums)
    scales, bias = RNG.random(32, F), RNG.integers(-(10**7), 10**7, 32, "i4")
    inputs = [x, F(0.5), np.uint8(5), w, scales, zero, F(1e5), np.uint8(9), bias]
    want = requantized(sums + bias[:, None, None], (F(0.5) * scales / F(1e5))[:, None, None], 9)
    tu.assert_same(operate("QLinearConv", inputs, pads=[1] * 4), want)


def packed(values, bits):
    """Along the last axis."""
    each = np.unpackbits(values[..., None], -1, bits, "little")
    return np.packbits(each.reshape(*values.shape[:-1], -1), -1, "little")


def few_bits(x, bits=4):
    """A model with weights of so many bits, for the input x; and the matrix that they stand for."""
    values, zero = codes((6, 3, 16)) >> 8 - bits, codes((6, 3)) >> 8 - bits
    weights = {"b": packed(values, bits), "s": RNG.random((6, 3), F), "z": packed(zero, bits)}
    product = node("MatMulNBits", "x b s z", K=40, N=6, bits=bits, block_size=16)
    product.domain = "com.microsoft"
    matrix = (values.astype(F) - zero[..., None]) * weights["s"][..., None]
    return save("m.onnx", [product], {"x": x}, weights=weights), matrix.reshape(6, 48)[:, :40].T


def packing():
    values = codes((11, 2)) >> 3
    words = operate("Pack", [values], bits=5, axis=0, opset=29)
    tu.assert_same(words, packed(values.T, 5).T)
    tu.assert_same(operate("Unpack", [words, 11], bits=5, axis=0, opset=29), values)
    digits = codes(45) % 3
    number = sum(int(d) * 3 ** (i % 39) << 62 * (i // 39) for i, d in enumerate(digits))
    words = operate("Pack", [digits], radix=3, group_size=39, output_type=12, opset=29)
    tu.assert_same(words, np.frombuffer(number.to_bytes(16, "little"), "u4"))
    tu.assert_same(operate("Unpack", [words, 45], radix=3, group_size=39, opset=29), digits)
    x = RNG.standard_normal((2, 3, 40), F)
    for bits in 2, 4, 8:
        path, matrix = few_bits(x, bits)
        tu.assert_close(outputs_of(path, {"x": x})[0], x @ matrix, 1e-6)


def gradients():
    record = {"x": RNG.standard_normal((2, 40), F)}
    check_gradient(few_bits(record["x"])[0], record, "x")
    nodes = [node("QuantizeLinear", "x s", "q"), node("Transpose", "q", "t"),
             node("DequantizeLinear", "t s")]
    path = save("m.onnx", nodes, record, weights={"s": F(0.1)})
    command = ["tgrad", "--wrt", "x", f"tnet {path} | tmath 'sum(x)'"]
    tu.fails(2, ": QuantizeLinear has no gradient", command, record)


def refusals():
    x, three = codes((2, 4)), np.ones(3, F)
    refuses(r"axis 1 of .* cannot have a scale", "DequantizeLinear", [x, three])
    refuses("blocks of 2 need", "DequantizeLinear", [x, three], block_size=2, opset=21)
    refuses("cannot quantise to f32", "QuantizeLinear", [three, F(1), F(0)])
    refuses("does not fit", "MatMulInteger", [x, x.T, x])
    refuses("must be u8 or i8", "MatMulInteger", [three, three])
    refuses("do not hold 9 codes", "Unpack", [x, 9], bits=4, opset=29)
