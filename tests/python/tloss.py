"""tloss against its formulas in NumPy, and its gradients against finite differences."""

import numpy as np
from scipy.special import expit, log_softmax

import tu


def huber(x, t, delta=1):
    error = abs(x - t)
    return np.where(error <= delta, error**2 / 2, delta * (error - delta / 2))


def bce(x, t, eps=1e-7):
    p = np.clip(x, eps, 1 - eps)
    return -t * np.log(p) - (1 - t) * np.log1p(-p)


def sigmoid_ce(x, t):
    return t * np.logaddexp(0, -x) + (1 - t) * np.logaddexp(0, x)


def focal(x, t, alpha=0.25, gamma=2):
    weight = alpha * t + (1 - alpha) * (1 - t) if alpha >= 0 else 1
    return weight * (t * expit(-x) + (1 - t) * expit(x)) ** gamma * sigmoid_ce(x, t)


def softmax_ce(x, t, smoothing=0):
    return -(((1 - smoothing) * t + smoothing / x.shape[-1]) * log_softmax(x, -1)).sum(-1)


def dice(x, t, axes=None, smoothing=0, eps=1e-7):
    return 1 - (2 * (x * t).sum(axes) + smoothing) / ((x + t).sum(axes) + smoothing + eps)


TERMS = {
    "mse": lambda x, t: (x - t) ** 2,
    "mae": lambda x, t: abs(x - t),
    "huber": huber,
    "huber --delta .3": lambda x, t: huber(x, t, 0.3),
    "bce": bce,
    "bce --eps .2": lambda x, t: bce(x, t, 0.2),
    "sigmoid-ce": sigmoid_ce,
    "focal": focal,
    "focal --alpha -1 --gamma .5": lambda x, t: focal(x, t, -1, 0.5),
    "focal --alpha .6 --gamma 0": lambda x, t: focal(x, t, 0.6, 0),
    "softmax-ce": softmax_ce,
    "softmax-ce --smoothing .2": lambda x, t: softmax_ce(x, t, 0.2),
    "dice": dice,
    "dice --axes -1 --smoothing 1 --eps 0": lambda x, t: dice(x, t, -1, 1, 0),
}


def pair(rng, kind, shape):
    takes_probabilities = kind.startswith(("bce", "dice"))
    x = rng.uniform(0.01, 0.99, shape) if takes_probabilities else rng.normal(0, 3, shape)
    return {"x": x, "t": rng.uniform(0.01, 0.99, shape)}


def single(record):
    return {name: value.astype("f4") for name, value in record.items()}


def terms():
    rng = np.random.default_rng(1)
    for kind, formula in TERMS.items():
        records = [pair(rng, kind, shape) for shape in ((1,), (7, 3), (2, 3, 70), (2, 1500))]
        records += [single(record) for record in records]
        for level in tu.cpu_levels():
            command = f"tloss {kind} --target @t --reduce none"
            for got, record in zip(tu.each(command, *records, env={"TU_CPU": level}), records):
                assert got["x"].dtype == record["x"].dtype
                want = formula(record["x"].astype("f8"), record["t"].astype("f8"))
                tu.assert_close(got["x"], want, 1e-13 if got["x"].dtype == "f8" else 3e-6, kind)


def reductions():
    rng = np.random.default_rng(2)
    record = {**pair(rng, "mse", (300, 4, 60)), "w": np.array([[2.0], [0], [-1], [0]])}
    plain = (record["x"] - record["t"]) ** 2
    weighed = plain * record["w"]
    for options, want in {
        "": plain.mean(),
        "--reduce sum --normalizer 4": plain.sum() / 4,
        "--reduce nonzero": plain.mean(),
        "--weights @w": weighed.mean(),
        "--weights @w --reduce nonzero": weighed.sum() / (300 * 2 * 60),
        "--weights @w --reduce none --normalizer 2": weighed / 2,
        "--weights 0 --reduce nonzero": 0.0,
    }.items():
        one, many = (tu.one(f"tloss mse --target @t {options} -j {j}", record) for j in (1, 3))
        tu.assert_close(one["x"], want, 1e-13, options)
        tu.assert_same(many["x"], one["x"])


def types_and_extremes():
    for dtype, result in ("u1", "f4"), ("f2", "f4"), ("?", "f4"), ("i4", "f8"), ("f8", "f8"):
        tu.assert_same(tu.one("tloss mse --target 3", np.ones(2, dtype)), np.array(4, result))
    inf, each = np.inf, "--reduce none"
    low, high = np.float64(np.float32([1e-7, 1 - 1e-7]))  # Where bce clips, in single precision.
    for command, x, want in (
        (f"sigmoid-ce {each} --target 1,0,0,1", [inf, -inf, inf, -1e30], [0, 0, inf, 1e30]),
        (f"sigmoid-ce {each} --target 1", [30, np.nan], [np.exp(-30), np.nan]),
        (f"focal {each} --target 1,0,0", [inf, -inf, inf], [0, 0, inf]),
        (f"huber {each} --target 0", [inf, np.nan], [inf, np.nan]),
        (f"mae {each} --target 0", [-inf, np.nan], [inf, np.nan]),
        (f"bce {each} --target 1,0,1", [0, 1, np.nan], -np.log([low, 1 - high, np.nan])),
        ("softmax-ce --target 0", [1e30, -1e30, -inf], 0),
        ("softmax-ce --target .5,.5,0", [1000, 1000, -inf], np.log(2)),
        ("mse --target 0 --weights 0,1", [np.nan, 2], 2),
        ("mse --target 1,3", 2, 1),
        ("mse --target 0", [], np.nan),
        ("mse --target 0 --reduce sum", [], 0),
        ("softmax-ce --target [] --reduce nonzero", np.zeros((0, 3)), 0),
    ):
        got = tu.one(f"tloss {command}", np.array(x, "f4"))
        assert got.shape == np.shape(want), (command, got.shape)
        np.testing.assert_allclose(got, want, rtol=2e-6, atol=1e-37, err_msg=command)


def class_numbers():
    rng = np.random.default_rng(3)
    x, labels = rng.normal(size=(9, 500, 10)), rng.integers(10, size=(9, 500))
    want = softmax_ce(x, np.eye(10)[labels], 0.1)
    command = "tloss softmax-ce --target @t --smoothing .1"
    for dtype in "u1", "i8", "f4":
        got = tu.one(command, {"x": x, "t": labels.astype(dtype)})
        tu.assert_close(got["x"], want.mean(), 1e-13)
    got = tu.one(f"{command} --ignore 255", {"x": x, "t": np.where(labels == 3, 255, labels)})
    tu.assert_close(got["x"], want[labels != 3].mean(), 1e-13)
    w = rng.random(500)
    got = tu.one(f"{command} --weights @w", {"x": x, "t": labels, "w": w})
    tu.assert_close(got["x"], (w * want).mean(), 1e-13)


def boxes(rng):
    return {**pair(rng, "box", (2, 3, 4)), "c": np.array([[0, 2, -1], [1, 0, 5]])}


def masks(rng):
    t = (rng.random((4, 3, 5)) < 0.5) * np.array([1.0, 0, 1, 0])[:, None, None]
    return {"x": rng.uniform(0.1, 0.9, (4, 3, 5, 2)), "t": t, "c": np.array([2, 2, 1, 0])}


def box_loss():
    record = boxes(np.random.default_rng(4))
    record["t"][0, 0] = np.nan
    rows = huber(record["x"], record["t"], 0.5)[record["c"] > 0]
    command = "tloss box --target @t --classes @c --delta .5"
    tu.assert_close(tu.one(command, record)["x"], rows.mean(), 1e-14)
    got = tu.one(f"{command} --weights [[1,0,1],[2,1,2]]", record)
    tu.assert_close(got["x"], 2 * rows[1:].mean(), 1e-14)
    tu.assert_same(tu.one(command, {**record, "c": 0 * record["c"]})["x"], 0.0)
    tu.assert_same(tu.one(command, {**record, "c": 0})["x"], 0.0)


def mask_loss():
    record = masks(np.random.default_rng(4))
    record["c"][3] = -1
    t, present = record["t"], np.array([1, 0, 1, 0])[:, None, None]
    for option, channels in ("--classes @c", [1, 1, 0, 0]), ("", [0] * 4):
        x = record["x"][range(4), :, :, channels]
        for flag, p, each in (
            ("", expit(x), sigmoid_ce(x, t) * present),
            ("--mse", x * present, (t - x * present) ** 2 / 2),
        ):
            got = tu.one(f"tloss mask --target @t {option} {flag}", record)
            tu.assert_close(got["x"], each.sum() / t.sum(), 1e-14)
            tu.assert_close(got["iou"], np.minimum(t, p).sum() / np.maximum(t, p).sum(), 1e-14)
            got = tu.one(f"tloss mask --target @t {option} {flag} --weights 2,3,5,7", record)
            tu.assert_close(got["x"], each.sum((1, 2)) @ [2, 3, 5, 7] / t.sum(), 1e-14)
    got = tu.one("tloss mask --target @t --mse", {**record, "t": 0 * t})
    assert (got["x"], got["iou"]) == (0, 0)


def check_gradients(options, wrt, record):
    tu.one(["tgrad", "--check", "--wrt", wrt, "--dy", "1.5", f"tloss {options}"], record)


def gradients():
    rng = np.random.default_rng(5)
    for kind, formula in TERMS.items():
        record = {**pair(rng, kind, (3, 5)), "n": np.array(1.7)}
        record["w"] = rng.uniform(1, 2, np.shape(formula(record["x"], record["t"]))[-1:])
        check_gradients(f"{kind} --target @t", "x,t", record)
        options = f"{kind} --target @t --weights @w --normalizer @n --reduce none"
        check_gradients(options, "x,t,w,n", record)
    record = {"x": rng.normal(size=(3, 5)), "t": rng.normal(size=5)}
    check_gradients("mse --target @t --reduce sum", "x,t", record)
    check_gradients("softmax-ce --target 4,-1,0 --ignore -1 --smoothing .1", "x", record)
    check_gradients("box --target @t --classes @c", "x,t", boxes(rng))
    record = {**masks(rng), "t": rng.random((4, 3, 5))}
    for tail in "", "--mse", "| tfield --get iou":
        check_gradients(f"mask --target @t --classes 2,1,1,2 {tail}", "x,t", record)


def gradients_at_extremes():
    x = np.array([np.inf, -np.inf, np.inf, np.nan], "f4")
    got = tu.one("tgrad 'tloss sigmoid-ce --target 1,0,0,0 --weights 1,1,1,0 --reduce sum'", x)
    tu.assert_same(got, np.array([0, 0, 1, 0], "f4"))
    got = tu.one("tgrad 'tloss focal --target 1,0,0 --gamma .5 --alpha -1 --reduce sum'", x[:3])
    tu.assert_same(got, np.array([0, 0, 1], "f4"))


def probabilities():
    p, t = np.array([[0.2, 0.9], [0.6, 0.1]]), np.array([[0, 1], [1, 0]])
    for kind in "bce", "sigmoid-ce", "focal", "dice", "softmax-ce":
        command = f"tloss {kind} --target @t"
        white = np.uint8(t * 255)
        tu.fails(1, r"target .* 255 at \[0, 1\].*--rescale", command, dict(x=p, t=white))
        tu.fails(1, r"target .* -1 at \[0, 0\]", command, dict(x=p, t=2 * t - 1))
        tu.run(command, dict(x=p, t=t * (1 + 1e-6)))
        # What has no weight is not looked at.
        by_rows = {"dice": "--axes 1 --weights 1,0", "softmax-ce": "--weights 1,0"}
        command += " " + by_rows.get(kind, "--weights [[1],[0]]")
        want = tu.one(command, dict(x=p, t=t))["x"]
        tu.assert_same(tu.one(command, dict(x=p, t=t * [[1], [255]]))["x"], want)
        tu.fails(1, "target", command, dict(x=p, t=t * [[255], [1]]))
    for kind in "bce", "dice":
        tu.fails(1, r"prediction .* 1.8 at .*sigmoid", f"tloss {kind} --target 1", 2 * p)
    x = p[None, ..., None]
    tu.fails(1, "target .* 255", "tloss mask --target @t", dict(x=x, t=255 * t[None]))
    tu.fails(1, "prediction .* 1.8", "tloss mask --mse --target @t", dict(x=2 * x, t=t[None]))
    tu.fails(1, "a picture", "tloss softmax-ce --target 0", np.zeros((5, 5, 3), "u1"))
