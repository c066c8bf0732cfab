"""toptim against the algorithms' definitions, and across checkpoints."""

import os
import pathlib
import signal

import numpy as np

import process
import tu
from toptim.rules import LR, train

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
    "powersign --moment mean --beta .5",
    "powersign --moment max --alpha 2",
    "lars --eta .1 --weight-decay .1 --no-adapt b* --clip-norm 3",
    "lars --eta .1 --nesterov --momentum .5",
    "lars --eta .1 --momentum-first",
    "lars --eta .1 --momentum-first --nesterov --weight-decay .1",
]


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
        want = train(call, params, records)
        assert got["w"].dtype == "f2"
        assert all(got[k].dtype in ("f4", "i8", "u1") for k in got if k.startswith("opt/"))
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


def half_precision():
    """Each update is far below half of the weight's last place."""
    gradients = [np.float32([1, -1])] * 200
    tu.save("one.npy", np.float32([1, 1]))
    for dtype, widen in ("f16", np.float32), ("bf16", tu.bf16_to_f32):
        tu.run(f"tcast {dtype} one.npy -o w.npy")
        for call in "toptim adam --lr 1e-4", "toptim sgd --lr 1e-4":
            whole = tu.one(f"{call} -p w.npy", *gradients)
            tu.assert_close(whole["opt/master/w"], [.98, 1.02], 1e-5)
            tu.assert_close(widen(whole["w"]), [.98, 1.02], 2**-8)
            tu.run(f"{call} -p w.npy -o c.safetensors", *gradients[:77])
            resumed = tu.one(f"{call} -p c.safetensors", *gradients[77:])
            assert tu.encode([resumed]) == tu.encode([whole])
        weights = whole["w"].copy()
        weights.view("u2")[1] = 0
        tu.save("pruned.npys", {**whole, "w": weights})
        pruned = tu.one(f"{call} -p pruned.npys", gradients[0])
        tu.assert_close(pruned["opt/master/w"], [.9799, 1e-4], 1e-5)
        tu.fails(2, "state of 16-bit", f"{call} -p w.npy -o w.npy", *gradients)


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


def assert_cut_short(path, want):
    (saved,) = tu.load(path)
    del saved["opt/bookmark"]
    assert tu.encode([saved]) == tu.encode([want]), path


def failed_steps():
    params, records = problem("f4")
    spoilt = [{**records[0], "zero": np.float32([0, 0, np.inf, 0, 0])},
              {**records[0], "zero": np.zeros(4, "f4")},
              {**records[2], "w/indices": records[2]["w/indices"] + 30}]
    want = run("adam", params, records)
    command = f"toptim adam --lr {LR} -p p.npys"
    done = tu.call(f"{command} --skip-bad", *spoilt, *records[:3], *spoilt, *records[3:])
    assert done.returncode == 3 and tu.encode(tu.decode(done.stdout)) == tu.encode([want])
    command += " --checkpoint 4 -o saved.npys"
    tu.fails(1, r"not finite: it is inf at \[2\]", command, *records, spoilt[0])
    assert_cut_short("saved.npys", want)


def heed_signals():
    """Whatever started the tests may have had these ignored."""
    for number in signal.SIGINT, signal.SIGHUP:
        signal.signal(number, signal.SIG_DFL)


def interrupts():
    params, records = problem("f4")
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL:
        want = run("adam", params, records[:4] if number == signal.SIGKILL else records)
        log, saved = pathlib.Path(f"{number}.csv"), f"{number}.npys"
        command = f"toptim adam --lr {LR} -p p.npys --checkpoint 4 --log {log} -o {saved}"

        def has_logged_all():
            assert child.poll() is None, child.stderr.read()
            return log.exists() and log.read_text().count("\n") > len(records)

        with process.start(command.split(), preexec_fn=heed_signals) as child:
            child.stdin.write(tu.encode(records))
            process.wait_until(has_logged_all)
            child.send_signal(number)
            assert child.wait(process.PATIENCE) == -number
        assert_cut_short(saved, want)


def repeated_interrupts():
    params, records = problem("f4", 300, 300)
    want = run("adam", params, records[:1])
    for number in signal.SIGINT, signal.SIGTERM:
        log, saved = pathlib.Path(f"{number}.csv"), f"{number}.npys"
        command = f"toptim adam --lr {LR} -p p.npys --checkpoint 4 --log {log} -o {saved}"
        with process.start(command.split(), preexec_fn=heed_signals) as child:
            child.stdin.write(tu.encode(records[:1]))
            process.wait_until(lambda: log.exists() and log.read_text())
            # Both wait while it is stopped, so the second comes before anything is saved.
            for sent in signal.SIGSTOP, signal.SIGHUP, number, signal.SIGCONT:
                child.send_signal(sent)
            assert -child.wait(process.PATIENCE) in (signal.SIGHUP, number)
        assert_cut_short(saved, want)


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
