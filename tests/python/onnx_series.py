"""Recurrent layers, Fourier transforms, draws and n-grams."""

import numpy as np
from scipy import signal, special, stats

import tu
from models import check_gradient, graph, node, one_node, operate, refuses, save

rng = np.random.default_rng(2)
GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
USUAL = {"RNN": [np.tanh], "GRU": [special.expit, np.tanh], "LSTM": [special.expit] + 2 * [np.tanh]}


def step(kind, x, h, c, w, r, b, p, f, clip=np.inf, linear_before_reset=0, input_forget=0):
    """For one item of a batch."""
    n = GATES[kind]
    xs, hs = (np.split(m @ v + bias, n) for m, v, bias in zip((w, r), (x, h), np.split(b, 2)))

    def gate(function, index, more=0):
        return f[function](np.clip(xs[index] + hs[index] + more, -clip, clip))

    if kind == "RNN":
        return gate(0, 0), c
    if kind == "GRU":
        lost = gate(0, 1) - 1
        new = gate(1, 2, lost * hs[2] if linear_before_reset else np.split(r, 3)[2] @ (lost * h))
        return new + gate(0, 0) * (h - new), c
    p = np.split(p, 3)
    opened = gate(0, 0, p[0] * c)
    c = (1 - opened if input_forget else gate(0, 2, p[2] * c)) * c + opened * gate(1, 3)
    return gate(0, 1, p[1] * c) * f[2](c), c


def layer(kind, inputs, direction, functions, **options):
    x, w, r, b, lengths, h, c, p = inputs
    y, h, c = np.zeros((len(x), *h.shape)), h.copy(), c.copy()
    for side, item in np.ndindex(h.shape[:2]):
        at, f = (side, item), functions[side]
        for t in range(lengths[item])[:: -1 if side or direction == "reverse" else 1]:
            weights = w[side], r[side], b[side], p[side]
            h[at], c[at] = step(kind, x[t, item], h[at], c[at], *weights, f, **options)
            y[t][at] = h[at]
    return y, h, c


def layer_inputs(kind, sides, steps=10):
    n = 2 * GATES[kind]
    shapes = (steps, 3, 4), (sides, n, 4), (sides, n, 2), (sides, 2 * n)
    states = [rng.normal(size=s) for s in [(sides, 3, 2), (sides, 3, 2), (sides, 6)]]
    return [rng.normal(size=s) / 2 for s in shapes] + [np.int32([steps, 1, steps - 1])] + states


def swapped(arrays, which):
    return [a.swapaxes(0, 1) if i in which else a for i, a in enumerate(arrays)]


def recurrent_layers():
    for kind, direction, layout, options in [
        ("RNN", "bidirectional", 0, {"clip": 0.75}),
        ("GRU", "reverse", 1, {}),
        ("GRU", "bidirectional", 0, {"linear_before_reset": 1}),
        ("LSTM", "bidirectional", 1, {"clip": 1.5}),
        ("LSTM", "forward", 0, {"input_forget": 1}),
    ]:
        inputs = layer_inputs(kind, 1 + (direction == "bidirectional"))
        want = layer(kind, inputs, direction, 2 * [USUAL[kind]], **options)
        if layout:
            inputs = swapped(inputs, (0, 5, 6))
            want = swapped([want[0].transpose(2, 0, 1, 3), *want[1:]], (1, 2))
        inputs, outputs = (inputs, "y h0 c0") if kind == "LSTM" else (inputs[:6], "y h0")
        options.update(direction=direction, layout=layout, hidden_size=2)
        for got, expected in zip(operate(kind, inputs, outputs, **options), want):
            tu.assert_close(got, expected, 1e-12, (kind, options))
        path, record = one_node(kind, inputs, outputs, **options)
        for output in "y", outputs.split()[-1]:
            check_gradient(path, record, ",".join(k for k in record if k != "e"), output)


def recurrent_activations():
    inputs = layer_inputs("LSTM", 2, 3)
    known = {
        "HardSigmoid": lambda a: np.clip(a / 4 + 0.5, 0, 1),
        "Softsign": lambda a: a / (1 + abs(a)),
        "ScaledTanh": lambda a: np.tanh(a * 3) / 2,
        "Elu": lambda a: np.where(a < 0, 2 * np.expm1(a), a),
        "Affine": lambda a: a * 0.75 - 1,
        "LeakyRelu": lambda a: np.maximum(a, a / 100),
    }
    numbers = dict(activation_alpha=[0.25, 0.5, 2, 0.75], activation_beta=[0.5, 3, -1])
    numbers = {name: list(map(float, values)) for name, values in numbers.items()}
    got = operate("LSTM", inputs, direction="bidirectional", activations=list(known), **numbers)
    functions = list(known.values())
    tu.assert_close(got, layer("LSTM", inputs, "", [functions[:3], functions[3:]])[0], 1e-12)
    inputs = layer_inputs("GRU", 1, 3)
    functions = [lambda a: np.logaddexp(0, a), lambda a: a * (a > 1)]
    got = operate("GRU", inputs[:6], activations=["Softplus", "ThresholdedRelu"])
    tu.assert_close(got, layer("GRU", inputs, "", [functions])[0], 1e-12)


def recurrent_edges():
    x, w, r, b, lengths, h = layer_inputs("RNN", 1)[:6]
    plain = operate("RNN", [x, w, r])
    half = operate("RNN", [a.astype("f2") for a in (x, w, r)])
    assert half.dtype == "f2"
    tu.assert_close(half, plain, 5e-3)
    y, last = operate("RNN", [x[:0], w, r, b, None, h], "y last")
    assert y.shape == (0, 1, 3, 2)
    tu.assert_same(last, h)
    refuses(r"input 1 is f64 \(1, 2, 4\), not f64 \(1, 6, 4\)", "GRU", [x, w, r])
    refuses("input 2 is f32", "RNN", [x, w, r.astype("f4")])
    refuses("a length is 11", "RNN", [x, w, r, b, lengths + 1])
    refuses("activation Swish", "RNN", [x, w, r], activations=["Swish"])


def parts(z):
    return np.stack([z.real, z.imag], -1)


def transforms():
    z = rng.normal(size=(2, 6, 5)) + 1j * rng.normal(size=(2, 6, 5))
    real = z.real[..., None]
    for inputs, options, want in [
        ([real], {"opset": 17}, parts(np.fft.fft(z.real, axis=1))),
        ([parts(z), 8], {"inverse": 1}, parts(np.fft.ifft(z, 8))),
        ([real, 4, -3], {"onesided": 1}, parts(np.fft.rfft(z.real, 4, 1))),
        ([parts(z)], {"onesided": 1, "inverse": 1}, np.fft.irfft(z)[..., None]),
    ]:
        options = {"opset": 20, **options}
        tu.assert_close(operate("DFT", inputs, **options), want, 1e-13, options)
        check_gradient(*one_node("DFT", inputs, **options), "a")
    refuses("no one-sided", "DFT", [parts(z)], onesided=1)
    refuses("cannot be the last", "DFT", [real], axis=-1)
    refuses("1 or 2 long", "DFT", [z.real])
    z, window = z.reshape(2, 30), rng.normal(size=8)
    frames = np.lib.stride_tricks.sliding_window_view(z, 8, 1)[:, ::3]
    inputs = [z.real[..., None], 3, window]
    tu.assert_close(operate("STFT", inputs), parts(np.fft.rfft(frames.real * window)), 1e-13)
    check_gradient(*one_node("STFT", inputs), "a,c")
    got = operate("STFT", [parts(z), 3, None, 8], onesided=0)
    tu.assert_close(got, parts(np.fft.fft(frames)), 1e-13)
    refuses("input 1 cannot be 0", "STFT", [inputs[0], 0, window])
    refuses("does not fit", "STFT", [inputs[0], 1, None, 31])


def windows():
    for kind, opset, like in [
        ("Hann", 17, "hann"),
        ("Blackman", 17, "blackman"),
        ("Hamming", 17, ("general_hamming", 25 / 46)),
        ("Hamming", 29, "hamming"),
    ]:
        for periodic in 0, 1:
            got = operate(kind + "Window", [9], opset=opset, periodic=periodic, output_datatype=11)
            tu.assert_close(got, signal.get_window(like, 9, bool(periodic)), 1e-14, kind)
    got = operate("MelWeightMatrix", [5, 256, 8000, np.float32(100), np.float32(4000)])
    mels = np.linspace(*(2595 * np.log10(1 + np.array([100, 4000]) / 700)), 8)[:-1]
    corners = 257 * 700 * (10 ** (mels / 2595) - 1) // 8000
    want = [np.interp(range(129), corners[i:][:3], [0, 1, 0]) for i in range(5)]
    assert got.dtype == "f4"
    tu.assert_close(got, np.transpose(want), 1e-6)
    refuses("edges", "MelWeightMatrix", [5, 256, 8000, np.nan, 1.0])


def draws():
    like = np.zeros((50, 40))
    for kind, options, law in [
        ("RandomNormal", {"mean": 3.0, "scale": 2.0}, stats.norm(3, 2)),
        ("RandomUniform", {"low": -1.0, "high": 4.0}, stats.uniform(-1, 5)),
    ]:
        for got, dtype in [
            (operate(kind, [], shape=like.shape, **options), "f4"),
            (operate(kind + "Like", [like], **options), "f8"),
        ]:
            assert (got.shape, got.dtype) == (like.shape, dtype)
            assert stats.kstest(got.ravel(), law.cdf).pvalue > 1e-6
    chances = np.array([[0, 0.25, 0.75], [1, 0, 0]])
    got = operate("Bernoulli", [np.tile(chances, (4000, 1, 1))], dtype=9)
    assert got.dtype == bool
    tu.assert_close(got.mean(0), chances, 0.04)
    with np.errstate(divide="ignore"):
        got = operate("Multinomial", [np.log(chances) + 5], sample_size=4000)
    assert got.dtype == "i4"
    tu.assert_close(np.eye(3)[got].mean(1), chances, 0.04)
    refuses("from 0 to 1", "Bernoulli", [[2.0]])
    refuses("draws floats", "RandomNormalLike", [[1]])


def seeds():
    """Each node, round and record has its own draws, and --seed repeats them."""
    pair = [node("RandomUniform", "", name, shape=[], dtype=11) for name in "pq"]
    save("m.onnx", [node("Loop", "n -", "y z", body=graph(pair, "i c", "c p q"))], "n", "y z")

    def drawn(options):
        records = tu.each("tnet m.onnx " + options, {"n": 3}, {"n": 3})
        return np.ravel([[record["y"], record["z"]] for record in records])

    first = drawn("--seed 1")
    tu.assert_same(drawn("--seed 1 -j 1"), first)
    assert len({*first, *drawn("--seed 2")}) == 24


def ngrams():
    pool = dict(pool_int64s=[7, 5, 5, 7, 7, 7], ngram_counts=[0, 2], ngram_indexes=[3, 0, 1, 2])
    pool.update(min_gram_length=1, max_gram_length=2, max_skip_count=1)
    pool["weights"] = [2.0, 3.0, 4.0, 5.0]
    x = np.int32([[5, 7, 7, 7], [7, 1, 1, 7]])
    counts, weights = np.float32([[1, 2, 3, 3], [0, 0, 0, 2]]), np.float32([3, 4, 5, 2])
    for mode, want in ("TF", counts), ("IDF", (counts > 0) * weights), ("TFIDF", counts * weights):
        tu.assert_same(operate("TfIdfVectorizer", [x], mode=mode, **pool), want)
    refuses("does not fit its pool", "TfIdfVectorizer", [x], **{**pool, "ngram_counts": [0, 3]})
