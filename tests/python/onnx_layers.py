"""ONNX's norms, softmax, attention, gates and losses, against their definitions in NumPy."""

import numpy as np
import scipy.special

import models
import tu

rng = np.random.default_rng(2)


def normal(*shape):
    return rng.normal(size=shape)


def holds(kind, inputs, wanted, variables="a", opset=29, lies=(), **attributes):
    """The node gives the outputs in this list, with the right gradients. It also gives them if its
    first input is stored with the axes in each order of `lies`."""
    names = " ".join(f"y{i}" for i in range(len(wanted)))
    path, record = models.one_node(kind, inputs, names, opset, **attributes)
    runs = [models.outputs_of(path, record, names)]
    for name, want in zip(names.split(), wanted):
        if variables and want.dtype == float:
            models.check_gradient(path, record, variables, name)
    for order in lies:
        given = {**record, "a": record["a"].transpose(order)}
        nodes = [
            models.node("Transpose", "a", "t", perm=np.argsort(order).tolist()),
            models.node(kind, " ".join(["t", *list(record)[1:]]), names, **attributes),
        ]
        path = models.save("lying.onnx", nodes, given, names, opset=opset)
        runs.append(models.outputs_of(path, given, names))
    for results in runs:
        for got, want in zip(results, wanted):
            assert got.dtype == want.dtype, (kind, got.dtype, want.dtype)
            tu.assert_close(got, want, 2e-3 if want.dtype == "f2" else 1e-6, (kind, attributes))


LIES = ((0, 2, 3, 1), (3, 1, 0, 2))


def standardised(x, axes):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5)


def norms():
    x, (w, b) = normal(2, 4, 3, 2), normal(2, 4, 1, 1)
    scale = (x.var((1, 2, 3), keepdims=True) + 1e-5) ** -0.5
    wanted = [standardised(x, (1, 2, 3)) * w + b, x.mean((1, 2, 3), keepdims=True), scale]
    holds("LayerNormalization", [x, w, b], wanted, "a,b,c", lies=LIES, axis=1, stash_type=11)
    rms = np.sqrt(np.mean(x * x, (2, 3), keepdims=True) + 0.5)
    options = {"axis": 2, "epsilon": 0.5}
    holds("RMSNormalization", [x, x[0, 0]], [x / rms * x[0, 0]], "a,b", lies=LIES, **options)
    holds("RMSNormalization", [x, np.float16(w)], [np.float16(x / rms * w)], **options)
    vectors = [w.ravel(), b.ravel()]
    holds("InstanceNormalization", [x, *vectors], [standardised(x, (2, 3)) * w + b], lies=LIES)
    groups = standardised(x.reshape(2, 2, -1), 2).reshape(x.shape)
    holds("GroupNormalization", [x, *vectors], [groups * w + b], "a,b,c", 21, LIES, num_groups=2)
    wanted = [groups * w[[0, 0, 1, 1]] + b[[0, 0, 1, 1]]]
    holds("GroupNormalization", [x, *(v[:2] for v in vectors)], wanted, "b,c", 18, num_groups=2)


def batch_norms():
    x = normal(3, 4, 2, 2)
    for shape, axes, options in (
        ((4,), (0, 2, 3), {"opset": 9}), ((4, 2, 2), 0, {"opset": 7, "spatial": 0})
    ):
        given = _, _, mean, var = rng.uniform(0.5, 2, (4, *shape))
        scale, bias, centre, square = given.reshape(4, *(shape + (1, 1))[:3])
        wanted = [(x - centre) / np.sqrt(square + 1e-5) * scale + bias]
        holds("BatchNormalization", [x, *given], wanted, "a,b,c,d,e", lies=LIES, **options)
        running = [mean * 0.75 + x.mean(axes) / 4, var * 0.75 + x.var(axes) / 4]
        wanted = [standardised(x, axes) * scale + bias, *running, x.mean(axes), x.var(axes)]
        holds("BatchNormalization", [x, *given], wanted, lies=LIES, momentum=0.75, **options)
    line, one = np.float16([1, 2, 6]), np.float32([1])
    inputs = [line, 2 * one, one, one, 4 * one]
    holds("BatchNormalization", inputs, [line], None, 15)
    wanted = [np.float16(standardised(np.float32(line), 0) * 2 + 1), 1.2 * one]
    holds("BatchNormalization", inputs, wanted, None, 15, training_mode=1)


def rescaling():
    x = normal(2, 7, 2, 3)
    for kind, function in (
        ("Softmax", scipy.special.softmax),
        ("LogSoftmax", scipy.special.log_softmax),
        ("Hardmax", lambda a, axis: 1.0 * (a == a.max(axis, keepdims=True))),
    ):
        holds(kind, [x], [function(x, 1)], lies=LIES, axis=1)
        holds(kind, [x], [function(x, (1, 2, 3))], None, 11, LIES)
    for size in 1, 4, 7, 2**62:
        distances = np.arange(7) - np.arange(7)[:, None]
        near = (distances >= -((size - 1) // 2)) & (distances <= size // 2)
        sums = np.einsum("cd,ndhw->nchw", near, x * x)
        wanted = [x / (2 + sums) ** 0.75]
        holds("LRN", [x], wanted, lies=LIES[:1], size=size, alpha=float(size), bias=2.0)
    for axes in (0, 2, 3), (-1,):
        wanted = [(x - x.mean(axes, keepdims=True)) / (x.std(axes, keepdims=True) + 0.5)]
        holds("MeanVarianceNormalization", [x], wanted, lies=LIES, axes=axes, epsilon=0.5)
    for p in 1, 2:
        holds("LpNormalization", [x], [x / np.linalg.norm(x, p, 1, True)], lies=LIES, p=p, axis=1)
    extreme = np.float32([[3e30, 4e30], [0, 0], [3e-30, -4e-30]])
    holds("LpNormalization", [extreme], [np.float32([[0.6, 0.8], [0, 0], [0.6, -0.8]])])


def gates():
    a, b = normal(2, 2, 3, 2, 2)
    inner = np.sqrt(2 / np.pi) * (a + 0.044715 * a**3)
    for kind, gate, attributes in (
        ("SwiGLU", scipy.special.expit(a), {}),
        ("SwiGLU", scipy.special.expit(a / 2), {"alpha": 0.5}),
        ("GeGLU", scipy.special.ndtr(a), {}),
        ("GeGLU", (1 + np.tanh(inner)) / 2, {"approximate": "tanh"}),
    ):
        holds(kind, [a, b], [a * gate * b], "a,b", lies=LIES[:1], **attributes)


def dropout():
    x = normal(2, 3, 2, 2)
    holds("Dropout", [x], [x, np.ones_like(x)], None, 7, LIES, ratio=0.5)
    holds("Dropout", [x, 0.5, False], [x, np.ones(x.shape, bool)])
    x = normal(50000)
    y, mask = models.operate("Dropout", [x, 0.75, True], "y z")
    assert abs(mask.mean() - 0.25) < 0.015
    tu.assert_same(y, np.where(mask, 4 * x, 0))


def choosing_and_summing():
    x = normal(2, 5, 2, 3)
    order = np.argsort(-x, 1)[:, :2]
    wanted = [np.take_along_axis(x, order, 1), order]
    holds("TopK", [x], wanted, "a", 9, LIES, axis=1, k=2)
    holds("TopK", [-x, [2]], [-wanted[0], order], lies=LIES, axis=1, largest=0, sorted=0)
    a, b = rng.integers(0, 255, (2, 3, 3), "u1")
    holds("Einsum", [a, b], [a @ b], equation="ij,jk")
    holds("Einsum", [x, x[0, 0]], [np.einsum("...ij,ij", x, x[0, 0])], "a,b", equation="...ij,ij")


def attended(q, k, v, bias, cap=None):
    """The result, and the weights."""
    k, v = (a.repeat(q.shape[1] // a.shape[1], 1) for a in (k, v))
    scores = q @ k.swapaxes(2, 3) / np.sqrt(q.shape[3])
    weights = np.exp((cap * np.tanh(scores / cap) if cap else scores) + bias)
    weights /= np.maximum(weights.sum(3, keepdims=True), 1e-300)
    return weights @ v, weights


def packed(a):
    return a.swapaxes(1, 2).reshape(len(a), a.shape[2], -1)


def attention():
    q, k, v, mask = normal(2, 4, 3, 2), normal(2, 2, 5, 2), normal(2, 2, 5, 3), normal(4, 3, 5)
    ahead = np.arange(5) - np.arange(3)[:, None]

    def hiding(seen):
        return np.where(seen, 0, -np.inf)

    y, _ = attended(q, k, v, mask + hiding(ahead <= 0))
    heads = {"q_num_heads": 4, "kv_num_heads": 2}
    inputs = [*map(packed, (q, k, v)), mask]
    holds("Attention", inputs, [packed(y)], "a,b,c,d", is_causal=1, **heads)
    y, _ = attended(q, k, v, hiding((ahead >= 1) & (ahead <= 2)))
    inputs = [q, k[:, :, 2:], v[:, :, 2:], None, k[:, :, :2], v[:, :, :2]]
    holds("Attention", inputs, [y, k, v], "b,e,f", is_causal=1, left_window_size=1)
    # The first query of the first sample sees nothing, and the mask is short.
    counts = np.array([2, 5])
    seen = (ahead <= counts[:, None, None, None] - 3) & (mask > -1) & (np.arange(5) < 4)
    inputs = [q, k, v, mask[..., :4] > -1, None, None, counts]
    holds("Attention", inputs, [attended(q, k, v, hiding(seen))[0]], "a,b,c", is_causal=1)
    y, weights = attended(q, k, v, hiding(seen), 2)
    options = {"is_causal": 1, "softcap": 2.0, "qk_matmul_output_mode": 3}
    holds("Attention", inputs, [y, k, v, weights], "a,b,c", **options)


def rotary():
    x, angles, positions = normal(2, 3, 2, 6), normal(5, 2), np.array([[4, 0], [1, 1]])
    for interleaved, first, second in (0, [0, 1], [2, 3]), (1, [0, 2], [1, 3]):
        turned = (x[..., first] + 1j * x[..., second]) * np.exp(1j * angles[positions][:, None])
        y = x.copy()
        y[..., first], y[..., second] = turned.real, turned.imag
        options = {"interleaved": interleaved, "rotary_embedding_dim": 4}
        tables = [np.cos(angles), np.sin(angles)]
        holds("RotaryEmbedding", [x, *tables, positions], [y], "a,b,c", **options)
        inputs = [packed(x), *(table[positions] for table in tables)]
        holds("RotaryEmbedding", inputs, [packed(y)], None, num_heads=3, **options)


def linear_attention():
    for queries, keys, values, rows in (4, 2, 0, 3), (1, 1, 2, 1):
        heads = values or keys
        q, k, v = normal(2, 3, queries, 3), normal(2, 3, keys, 3), normal(2, 3, heads, 2)
        past, decay, beta = normal(2, heads, 3, 2), -abs(normal(2, 3, heads, rows)), normal(2, 3, 1)
        states = [past]
        for t in range(3):
            key = k[:, t].repeat(heads // keys, 1)
            kept = states[-1] * np.exp(decay[:, t, :, :, None])
            update = beta[:, t, None] * (v[:, t] - np.einsum("bhk,bhkv->bhv", key, kept))
            states.append(kept + np.einsum("bhk,bhv->bhkv", key, update))
        states, most = np.stack(states[1:], 1), max(queries, heads)
        read = states.repeat(most // heads, 2)
        y = np.einsum("bthk,bthkv->bthv", q.repeat(most // queries, 2), read)
        q, k, v, decay, y = (a.reshape(2, 3, -1) for a in (q, k, v, decay, y / np.sqrt(3)))
        options = {"q_num_heads": queries, "kv_num_heads": keys, "v_num_heads": values}
        inputs = [q, k, v, past, decay, beta]
        holds("LinearAttention", inputs, [y, states[:, -1], states], "a,b,c,d,e,f", **options)
        inputs = [a if a is past else a[:, :0] for a in inputs]
        holds("LinearAttention", inputs, [y[:, :0], past, states[:, :0]], None, **options)


def losses():
    x, weights, target = normal(2, 3, 2), rng.uniform(1, 2, 3), np.int32([[0, -100], [2, 1]])
    logs = scipy.special.log_softmax(x, 1)
    counted = np.where(target < 0, 0, weights[target % 3])
    terms = -np.take_along_axis(logs, target[:, None] % 3, 1)[:, 0] * counted
    total = terms.sum()
    for reduction, y in ("none", terms), ("sum", total), ("mean", total / counted.sum()):
        options = {"reduction": reduction, "ignore_index": -100}
        holds("SoftmaxCrossEntropyLoss", [x, target, weights], [y, logs], "a,c", **options)
    logs[0, :, 1] = -np.inf
    holds("NegativeLogLikelihoodLoss", [logs, target, weights], [y], None, **options)


def refusals():
    x, four, heads = normal(2, 4, 6), normal(4), {"q_num_heads": 2, "kv_num_heads": 2}
    for pattern, kind, inputs, attributes in (
        ("does not broadcast", "LayerNormalization", [x, four], {}),
        ("must be floats", "LayerNormalization", [x > 0, x], {}),
        ("4 channels do not make 3", "GroupNormalization", [x, four, four], {"num_groups": 3}),
        ("does not fit 4 channels", "InstanceNormalization", [x, four, four[:3]], {}),
        (r"must be \(4,\)", "BatchNormalization", [x, four, four, four, x], {}),
        ("not 1 or 2", "LpNormalization", [x], {"p": 3}),
        ("1 or more", "LRN", [x], {"size": 0}),
        ("axis", "Softmax", [x], {"axis": 3}),
        ("from 0 to 1", "Dropout", [x, 2.0, True], {}),
        ("one shape", "SwiGLU", [x, x[0]], {}),
        ("cannot choose 7", "TopK", [x, [7]], {}),
        ("f64 and f32", "Einsum", [four, np.float32(four)], {"equation": "i,i"}),
        ("with 0 heads", "Attention", [x, x, x], {}),
        ("do not fit together", "Attention", [x, x, x[:1]], heads),
        ("does not broadcast", "Attention", [x, x, x, x], heads),
        ("go together", "Attention", [x, x, x, None, x], heads),
        ("cannot turn 3", "RotaryEmbedding", [x, x, x], {"num_heads": 2}),
        ("needs angles", "RotaryEmbedding", [x, x, x], {"num_heads": 1}),
        ("decay must be given", "LinearAttention", [x, x, x], heads),
        ("class 4", "SoftmaxCrossEntropyLoss", [x[..., 0], [0, 4]], {}),
        ("integers of shape", "NegativeLogLikelihoodLoss", [x, [0, 1]], {}),
    ):
        models.refuses(pattern, kind, inputs, opset=29, **attributes)
