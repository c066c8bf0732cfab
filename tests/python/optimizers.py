"""toptim against the algorithms' definitions, written out in NumPy in double precision."""

import fnmatch
import os
import signal
import subprocess
import time

import numpy as np

import tu

CALLS = [
    "sgd",
    "sgd --momentum .8 --weight-decay .1 --no-decay b*",
    "sgd --momentum .8 --nesterov --clip-norm 2",
    "adam --weight-decay .05",
    "adam --eps-hat --eps .01 --beta1 .5 --beta2 .9",
    "adam --no-bias-correction --eps .01",
    "adamw",
    "adamw --weight-decay .3 --no-decay bias",
    "amsgrad --beta2 .5",
    "adamax --eps .1",
    "adamax --eps .1 --eps-hat",
    "nadam --eps .01",
    "optimistic-adam",
    "rmsprop --beta .8 --eps .01",
    "adagrad",
    "ftrl --l1 .3 --l2 .2",
    "ftrl --lr-power -.3 --initial-accumulator .5",
    "ftrl --lr-power -1 --initial-accumulator 0",
    "ftrl --lr-power 0 --initial-accumulator 0",
    "addsign --alpha .5 --beta .6",
    "addsign --moment max",
    "powersign",
    "powersign --moment max --alpha 2",
    "lars --eta .1 --weight-decay .1 --no-adapt b* --clip-norm 3",
    "lars --eta .1 --nesterov --momentum .5",
    "lars --eta .1 --momentum-first",
    "lars --eta .1 --momentum-first --nesterov --weight-decay .1",
]
LR = 0.05


def parse(call):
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
        s[0] = np.maximum(kept + 1e-7, abs(g)) if "moment" in o else kept + (1 - o["beta"]) * g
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


def train(call, params, records, rounded=lambda w: w):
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
            ws[k][rows] = rounded(w)
            states[k][:, rows] = s
    return ws


def problem(dtype, rows=37, width=29):
    """Dense and sparse steps, of which one lacks the bias and one has no rows."""
    rng = np.random.default_rng(5)

    def draw(*shape):
        return rng.normal(size=shape).astype(dtype)

    params = {"w": draw(rows, width), "bias": draw(3), "one": draw(), "none": draw(0, 2),
              "zero": np.zeros(5, dtype)}
    records = [{k: draw(*w.shape) for k, w in params.items()} for _ in range(6)]
    del records[1]["bias"]
    for at, shape in (2, (rows,)), (3, (2, 3)), (4, (0,)):
        records[at].update({"w/indices": rng.integers(0, rows, shape), "w": draw(*shape, width)})
    return params, [{**record, "loss": np.float32(1), "key": "k"} for record in records]


def run(call, params, records, env=None):
    tu.save("p.npys", params)
    return tu.one(f"toptim {call} --lr {LR} -p p.npys", *records, env=env)


def definitions():
    levels = tu.cpu_levels()
    for dtype, tolerance in ("f4", 2e-5), ("f8", 1e-12):
        params, records = problem(dtype)
        for call in CALLS:
            want = train(call, params, records)
            for level in levels:
                got = run(call, params, records, {"TU_CPU": level})
                assert list(got)[: len(want)] == list(want)
                assert all(k.startswith("opt/") for k in list(got)[len(want):])
                for k in want:
                    assert got[k].dtype == dtype
                    tu.assert_close(got[k], want[k], tolerance, (call, dtype, level, k))


def threads():
    params, records = problem("f4", 70, 1500)
    for call in "adam --clip-norm 1", "lars --momentum-first --eta .1":
        alone, shared = (run(f"{call} -j {j}", params, records) for j in (1, 3))
        assert tu.encode([alone]) == tu.encode([shared])
        tu.assert_close(alone["w"], train(call, params, records)["w"], 2e-5, call)


def other_types():
    params, records = problem("f2")
    for call in "adam", "lars --eta .1":
        got = run(call, params, records)
        want = train(call, params, records, lambda w: np.float16(w))
        assert got["w"].dtype == "f2"
        assert all(got[k].dtype in ("f4", "i8") for k in got if k.startswith("opt/"))
        tu.assert_close(got["w"], want["w"], 1e-3)
    w, g = np.float32([1, -2, 0.5]), np.float32([2.5, -5, 1])
    tu.save("w32.npy", w)
    tu.run("tcast bf16 w32.npy -o w.npy")
    got = tu.one("toptim sgd --lr .125 -p w.npy", g)["w"]
    tu.assert_same(tu.bf16_to_f32(got), w - g / 8)
    params, records = problem("f8", width=30)
    pairs = run("adam", {"w": params["w"].view("c16")}, [{"w": records[0]["w"].view("c16")}] * 2)
    want = train("adam", {"w": params["w"]}, [records[0]] * 2)
    tu.assert_close(pairs["w"].copy().view("f8"), want["w"], 1e-12)


def resuming():
    params, records = problem("f4")
    tu.save("p.npys", params)
    for number, call in enumerate(CALLS):
        command = f"toptim {call} --lr '.1 / step' -q"
        path = "saved." + ("npz", "safetensors", "npys")[number % 3]
        whole = tu.one(f"{command} -p p.npys", *records)
        tu.run(f"{command} -p p.npys -o {path}", *records[:2])
        tu.run(f"{command} -p {path} -o {path}", *records[2:3])
        resumed = tu.one(f"{command} -p {path}", *records[3:])
        assert sorted(resumed) == sorted(whole) and resumed["opt/step"] == len(records)
        for k in whole:
            assert resumed[k].tobytes() == whole[k].tobytes(), (call, k)


def failed_steps():
    params, records = problem("f4")
    spoilt = [{**records[0], "zero": np.float32([0, 0, np.inf, 0, 0])},
              {**records[0], "zero": np.zeros(4, "f4")},
              {**records[2], "w/indices": records[2]["w/indices"] + 30}]
    want = run("adam", params, records)
    command = f"toptim adam --lr {LR} -p p.npys"
    done = tu.call(f"{command} --skip-bad", *spoilt, *records[:3], *spoilt, *records[3:])
    assert done.returncode == 3 and tu.encode(tu.decode(done.stdout)) == tu.encode([want])
    done = tu.call(f"{command} --checkpoint 4 -o saved.npys", *records, spoilt[0])
    assert done.returncode == 1 and b"not finite: it is inf at [2]" in done.stderr
    assert tu.encode(tu.load("saved.npys")) == tu.encode([want])


def interrupts():
    params, records = problem("f4")
    for number, saved in (signal.SIGINT, 6), (signal.SIGTERM, 6), (signal.SIGKILL, 4):
        want = run("adam", params, records[:saved])
        log = f"{number}.csv"
        command = f"toptim adam --lr {LR} -p p.npys --checkpoint 4 --log {log} -o saved.npys"
        with subprocess.Popen(command.split(), stdin=subprocess.PIPE,
                              preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as p:
            p.stdin.write(tu.encode(records))
            p.stdin.flush()
            while not os.path.exists(log) or len(open(log).readlines()) <= len(records):
                assert p.poll() is None
                time.sleep(0.01)
            p.send_signal(number)
            assert p.wait(60) == -number
        assert tu.encode(tu.load("saved.npys")) == tu.encode([want]), number


def first_version():
    """The file holds amsgrad's state after the first three of these steps."""
    params, records = first_version_problem()
    path = os.environ["SOURCE"] + "/tests/fixtures/v1/amsgrad.npz"
    got = tu.one(f"toptim amsgrad --lr {LR} -p {path}", *records[3:])
    for k, want in train("amsgrad", params, records).items():
        tu.assert_close(got[k], want, 1e-6, k)
    assert got["opt/step"] == 5


def first_version_problem():
    params = {"w": np.float32([[1, -2, 3], [0.5, 0, -1]]), "b": np.float64([0.25, -4])}
    records = [{k: np.cos(w * t) / t for k, w in params.items()} for t in range(1, 6)]
    del records[1]["b"]
    return params, records
