"""toptim's algorithms, written out in NumPy in double precision.

Throughout, o is the options, s the three slots of state, w a parameter, g its gradient, and t the
number of its updates.
"""

import fnmatch

import numpy as np

LR = 0.05


def parse(call):
    """The algorithm, and its options by name, with the defaults of the manual."""
    name, *words = call.split()
    o = {"weight-decay": 0.01 * (name == "adamw"), "momentum": 0.9 * (name == "lars"),
         "beta1": 0.9, "beta2": 0.999, "beta": 0.99 if name == "rmsprop" else 0.9,
         "eps": 1e-10 if name == "adagrad" else 1e-8, "l1": 0, "l2": 0, "lr-power": -0.5,
         "initial-accumulator": 0.1, "alpha": np.e if name == "powersign" else 1, "eta": 0.001}
    for word, value in zip(words, words[1:] + ["--"]):
        if word.startswith("--"):
            is_number = value[0] in "-.0123456789" and not value.startswith("--")
            o[word[2:]] = float(value) if is_number else value
    return name, o


def adam(name, o, s, g, t):
    b1, b2, eps = o["beta1"], o["beta2"], o["eps"]
    c1, c2 = (1, 1) if "no-bias-correction" in o else (1 - b1**t, 1 - b2**t)
    m = s[0] = b1 * s[0] + (1 - b1) * g
    if name == "adamax":
        inner, outer = (0, eps) if "eps-hat" in o else (eps, 0)
        s[1] = np.maximum(b2 * s[1], abs(g) + inner)
        return m / c1 / (s[1] + outer)
    v = s[1] = b2 * s[1] + (1 - b2) * g * g
    if name == "amsgrad":
        v = s[2] = np.maximum(s[2], v)
    if name == "nadam":
        m = b1 * m + (1 - b1) * g
    u = c2**0.5 / c1 * m / (v**0.5 + eps) if "eps-hat" in o else m / c1 / ((v / c2) ** 0.5 + eps)
    if name == "optimistic-adam":
        u, s[2] = 2 * u - s[2], u
    return u


def lars(o, s, g, trust):
    mu = o["momentum"]
    if "momentum-first" in o:
        s[0] = mu * s[0] + g
        u = mu * s[0] + g if "nesterov" in o else s[0]
        return LR * trust(u) * u
    s[0] = mu * s[0] + LR * trust(g) * g
    return mu * s[0] + LR * trust(g) * g if "nesterov" in o else s[0]


def ftrl(o, s, w, g):
    before = (s[0] + o["initial-accumulator"]) ** -o["lr-power"]
    s[0] += g * g
    after = (s[0] + o["initial-accumulator"]) ** -o["lr-power"]
    s[1] += g - (after - before) / LR * w
    moved = (np.sign(s[1]) * o["l1"] - s[1]) / (after / LR + 2 * o["l2"])
    return np.where(abs(s[1]) > o["l1"], moved, 0)


def update(name, o, s, w, g, t, decay, trust):
    """The new w. The state s is changed in place."""
    if name == "adamw":
        w = w * (1 - LR * decay)
    else:
        g = g + decay * w
    if name == "sgd":
        s[0] = o["momentum"] * s[0] + g
        return w - LR * (g + o["momentum"] * s[0] if "nesterov" in o else s[0])
    if name in ("rmsprop", "adagrad"):
        s[0] = s[0] + g * g if name == "adagrad" else o["beta"] * s[0] + (1 - o["beta"]) * g * g
        return w - LR * g / (s[0] ** 0.5 + o["eps"])
    if name in ("addsign", "powersign"):
        kept = o["beta"] * s[0]
        is_max = o.get("moment") == "max"
        s[0] = np.maximum(kept + 1e-7, abs(g)) if is_max else kept + (1 - o["beta"]) * g
        sign = np.sign(g) * np.sign(s[0])
        return w - LR * g * (1 + o["alpha"] * sign if name == "addsign" else o["alpha"] ** sign)
    if name == "ftrl":
        return ftrl(o, s, w, g)
    return w - (lars(o, s, g, trust) if name == "lars" else LR * adam(name, o, s, g, t))


def dense(record, name, shape):
    """The rows that a gradient touches, and its values there."""
    if name + "/indices" not in record:
        return ..., record[name].astype(float)
    total = np.zeros(shape)
    np.add.at(total, record[name + "/indices"], record[name])
    rows = np.unique(record[name + "/indices"])
    return rows, total[rows]


def train(call, params, records):
    """The parameters after a step for each record."""
    name, o = parse(call)
    ws = {k: np.array(w, float) for k, w in params.items()}
    states = {k: np.zeros((3,) + w.shape) for k, w in ws.items()}
    counts = dict.fromkeys(ws, 0)
    for record in records:
        gs = {k: dense(record, k, ws[k].shape) for k in ws if k in record}
        norm = sum((g * g).sum() for _, g in gs.values()) ** 0.5
        clip = min(1, o.get("clip-norm", np.inf) / (norm + 1e-6))
        for k, (rows, g) in gs.items():
            def trust(u):
                adapts = not fnmatch.fnmatch(k, o.get("no-adapt", "")) and ws[k].any() and u.any()
                return o["eta"] * np.linalg.norm(ws[k]) / np.linalg.norm(u) if adapts else 1

            counts[k] += 1
            decay = o["weight-decay"] * (not fnmatch.fnmatch(k, o.get("no-decay", "")))
            s = states[k][:, rows]
            w = update(name, o, s, ws[k][rows], clip * g, counts[k], decay, trust)
            ws[k][rows] = w
            states[k][:, rows] = s
    return ws
