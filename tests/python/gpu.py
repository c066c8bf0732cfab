"""tconv --device cuda, against conv.py's definition and against the CPU."""

import os
import subprocess
from dataclasses import asdict

import numpy as np

import conv
import tu


class Call(conv.Call):
    def words(self):
        return super().words() + " --device cuda"

    def algorithms(self):
        return ["auto"]

    def levels(self):
        return conv.LEVELS[-1:]


def calls(seed, count):
    return ((rng, Call(**asdict(call))) for rng, call in conv.calls(seed, count))


def forward():
    for rng, call in calls(11, 40):
        conv.check_forward(rng, call)


def gradients():
    for rng, call in calls(12, 40):
        conv.check_gradients(rng, call)


def transposed():
    for rng, call in calls(13, 20):
        conv.check_transposed(rng, call)


def many_tiles():
    rng = np.random.default_rng(14)
    for call in [
        Call(1, (301, 523), (9, 7), border="reflect"),
        Call(2, (20011,), (130,), groups=2, channels_first=True),
        Call(1, (41, 50, 67), (5, 3, 3), stride=(1, 2, 1)),
        Call(3, (40, 37), (9, 9), 12, 20),
        Call(2, (28, 28), (9, 9), 16, 12, groups=2, dtype=np.float64),
        Call(2, (9, 10), (1, 1), 20, 24),
        Call(2, (32, 32), (16, 16), 3, 8, stride=(16, 16), pad=((0, 0), (0, 0))),
    ]:
        conv.check_forward(rng, call)
        conv.check_gradients(rng, call)
    record = {"x": rng.standard_normal((50, 60, 3)), "w": rng.standard_normal((5, 7))}
    assert_like_cpu(["tconv", "-w", "@w", "--pad", "same"], record)
    assert_like_cpu(["tgrad", "--wrt", "x,w", "tconv -w @w | tloss mse --target 1"], record)


def filter_forms():
    rng = np.random.default_rng(19)
    x = rng.standard_normal((2, 12, 12, 4))
    for shape, words in [
        ((3, 2, 4, 2), "--depthwise"), ((2, 4, 3, 2), "--depthwise --filter-layout oihw"),
        ((3, 2, 4), "--layout nhwc"), ((3, 2), "--layout nhwc"), ((3, 2, 4, 8), ""),
        ((8, 2, 2, 3), "--groups 2 --filter-layout owih"),
        ((4, 1, 3, 2), "--groups 4 --filter-layout oihw"),
    ]:
        record = {"x": x, "w": rng.standard_normal(shape)}
        for more in ("", "--flip --stride 2,1", "--flip --pad 1 --border edge"):
            model = f"tconv -w @w {words} {more} | tloss mse --target 1"
            assert_like_cpu(["tgrad", "--wrt", "x,w", model], record, tolerance=1e-12)


def in_pieces():
    """Cut along the batch, each spatial axis, the groups, and the input and output channels."""
    rng = np.random.default_rng(15)
    os.environ["TU_GPU_MEMORY"] = "0.25"
    for call in [
        Call(9, (20, 21), (3, 4), 4, 4, channels_first=True),
        Call(1, (130, 150), (9, 7), border="symmetric", stride=(1, 2)),
        Call(1, (21, 30, 27), (3, 3, 2), 2, 1, dilation=(2, 1, 1), border="wrap"),
        Call(2, (30000,), (50,)),
        Call(2, (9, 8), (5, 5), 3, 2, groups=21),
        Call(1, (7, 9), (3, 3), 37, 41, outputs_first=True),
    ]:
        x, w = call.operands(rng)
        record = {"x": call.stored(x), "w": call.stored_filter(w)}
        assert b"in pieces" in tu.call(f"tconv -v -w @w {call.words()}", record).stderr, call
        conv.check_forward(rng, call)
        conv.check_gradients(rng, call)
        conv.check_transposed(rng, call)


def assert_like_cpu(words, *records, tolerance=2e-5):
    wanted = tu.some(words, *records)
    found = tu.run([*words, "--device", "cuda"], *records)
    assert len(found) == len(wanted)
    for got, want in zip(found, wanted):
        for name in want if isinstance(want, dict) else [...]:
            assert got[name].dtype == want[name].dtype, (words, name)
            tu.assert_close(got[name], want[name], tolerance, (words, name))
    return wanted


def not_finite_stays_local():
    rng = np.random.default_rng(16)
    for call in [
        Call(2, (30, 31), (5, 3), 4, 8, border="reflect"),
        Call(2, (40, 30), (4, 5), 2, 3, 2, stride=(2, 3), dilation=(1, 2), channels_first=True),
    ]:
        x, w = call.operands(rng)
        dy = call.draw(rng, call.forward(x, w).shape)
        x[0, 1, 7, 0], x[-1, 25, 20, -1] = np.nan, np.inf
        dy[0, 9, 2, 1], dy[1, 3, 6, 1] = np.nan, -np.inf
        record = {"x": call.stored(x), "w": w.astype(np.float32), "dy": call.stored(dy)}
        with np.errstate(invalid="ignore"):
            y, (dx, dw) = call.forward(x, w) + 2, call.gradients(x, w, dy)
        stage = f"tconv -w @w --bias 2 {call.words()}"
        got = tu.one(["tgrad", "--wrt", "x,w", "--dy", "@dy", stage], record)
        for found, want in [(tu.one(stage, record)["x"], call.stored(y)),
                            (got["x"], call.stored(dx)), (got["w"], dw)]:
            assert 0 < np.isfinite(want).mean() < 1
            tu.assert_close(found, want, 2e-5, call)
    huge = np.full(1000, 1e38, np.float32)
    assert_like_cpu(["tconv", "-w", "[1,1]"], huge)


def types():
    for dtype in ["?", "u1", "i4", "f2", "f4", "f8", "c8", "c16"]:
        x = (np.arange(40) % 3).astype(dtype)
        assert_like_cpu(["tpipe", "tconv -w [1,.5] | tconv -w [2,1,1] --bias 1"], x)
    assert_like_cpu(["tpipe", "tconv -w [1,1] | tconv -w @w"],
                    {"x": np.float32([1, 2, 4]), "w": np.array([1j, 2])})
    for words, x in [("--pad same", np.zeros(0)), ("--layout nw", np.zeros((0, 5))),
                     ("--pad 2 --bias 3", np.zeros(0))]:
        assert_like_cpu(["tconv", "-w", "[1,1]", *words.split()], x)


def layers(count, channels=4):
    rng = np.random.default_rng(17)
    for i in range(count):
        np.save(f"w{i}.npy", rng.standard_normal((5, 5, channels, channels), np.float32) / 10)
    return [f"tconv -w w{i}.npy --pad same" for i in range(count)]


def pictures(*sizes):
    rng = np.random.default_rng(18)
    return [rng.standard_normal((size, size, 4), np.float32) for size in sizes]


def pipelines():
    a, b, c = layers(3)
    noisy = "tmath --seed 1 'relu(x) + uniform([1])'"
    records = pictures(*[9, 20, 9] * 6, 300, 12, 760, 20)
    for text in [f"{a} | {b} --stride 2 | {c}", f"{a} | {noisy} | {b} | tbatch --head 20",
                 f"{a} | {b} --algo direct | tcast f16 | {c}"]:
        assert_like_cpu(["tpipe", text], *records, tolerance=2e-3 if "f16" in text else 2e-5)
        shell = subprocess.run(["bash", "-o", "pipefail", "-c", text], input=tu.encode(records),
                               capture_output=True, env={**os.environ, "TU_DEVICE": "cuda"})
        assert shell.returncode == 0, shell.stderr
        for threads in (1, 3):
            own = tu.call(["tpipe", "--device", "cuda", "-j", threads, text], *records)
            assert own.stdout == shell.stdout, (text, threads)
    changing = [{"x": np.ones(9), "w": np.full(2, float(i))} for i in range(2000)]
    assert_like_cpu(["tconv", "-w", "@w", "-j", 4], *changing)
    fields = {"p": records[0], "q": records[1]}
    assert_like_cpu(["tpipe", f"{a} -f p | {b} -f q | tconv -f q -w @p --layout hwc"], fields)
    done = tu.call(["tpipe", "--device", "cuda", "--skip-bad", f"{a} | {b}"],
                   records[0], np.zeros(3), records[1])
    assert done.returncode == 3 and [r.shape[0] for r in tu.decode(done.stdout)] == [9, 20]


def slabs():
    """Output starts before the input has ended."""
    x = np.random.default_rng(20).standard_normal((2500, 1000), np.float32)
    words = ["tconv", "-w", "[[1],[2],[4]]", "--pad", "same", "--border", "reflect"]
    os.environ["TU_GPU_MEMORY"] = "9"
    assert_like_cpu(words, x)
    cut = subprocess.run([*words, "--device", "cuda"], input=tu.encode([x])[:-1000],
                         capture_output=True)
    assert cut.returncode == 1 and len(cut.stdout) > 1 << 20, cut.stderr


def every_neighbour():
    """Whatever follows a convolution gets its result on the host, and fails as it does there."""
    (a,) = layers(1)
    records = [{"x": x, "y": x + 1} for x in pictures(*[8] * 3)]
    tu.save("more.npys", *[{"z": np.ones(2)}] * 3)
    for stage in ["tfft", "tpool max --window 2", "tloss mse --target @y", "tbatch --size 2",
                  "tfield --add more.npys", "taugment -f x --hflip", "tconv -w @x --layout hwc",
                  f"tgrad --dy 1 '{a}'", f"tpipe '{a} | {a} -f y'"]:
        assert_like_cpu(["tpipe", f"{a} | {stage}"], *records)
    stream = [*records[:2], np.zeros(3), records[2]]
    for more, status, count in [("", 1, 1), ("--skip-bad", 3, 3)]:
        done = tu.call(f"tpipe --device cuda {more} '{a} | {a}' --format jsonl", *stream)
        assert done.returncode == status and done.stdout.count(b"\n") >= count, done.stderr
    for words in ("--device cuda -j 1", "--device cuda -j 3", "--device cpu -j 3"):
        text = f"{a} | tcast f64 | tbatch --head 2"
        done = tu.call(f"tpipe {words} --skip-bad '{text}'", *stream)
        assert (done.returncode, done.stderr) == (0, b"") and len(tu.decode(done.stdout)) == 2


def training():
    layers(3)
    params = [word for i in range(3) for word in ("-p", f"w{i}=w{i}.npy")] + ["-p", "b=[0.,1,0,1]"]
    model = (
        "tmath 'skip = x; x = x' | tconv -w @w0 --pad same --bias @b | tconv -w @w1 --pad same |"
        "tmath 'tanh(x) + skip' | tconv -w @w2 --stride 2 | tconv -w @w2 --stride 2 --transpose |"
        "tloss mse --target 1"
    )
    records = [{"x": x} for x in pictures(*[14] * 12)]
    assert_like_cpu(["tgrad", *params, "--wrt", "x,w*,b", model], *records)
    assert_like_cpu(["toptim", "sgd", "--lr", ".01", "--momentum", ".9", *params,
                     "--minimize", model], *records)
    deep = " | ".join(["tconv -w @w --pad same"] * 80) + " | tloss mse --target 1"
    for text in (deep, deep.replace("@w", "@w{}").format(*range(80))):
        filters = {f"w{i}": np.array([0.01, 1, 0]) for i in ["", *range(80)]}
        assert_like_cpu(["tgrad", "--wrt", "w*", text], {"x": np.arange(9.0), **filters})
    train = ["toptim", "adam", "--device", "cuda", "--minimize", model]
    tu.save("half.npys", tu.one([*train, *params], *records[:2]))
    resumed = tu.call([*train, "-j", 1, "-p", "half.npys"], *records[2:4])
    assert resumed.stdout == tu.call([*train, *params], *records[:4]).stdout
    assert resumed.returncode == 0, resumed.stderr
    both = "tmath 'y = x; x = x' | tconv -w @w0 -f x | tconv -w @w1 -f y | tmath 'sum(x * y)'"
    assert_like_cpu(["tgrad", *params, "--wrt", "x,w0,w1", both], records[0])
    assert_like_cpu(["tgrad", "-q", "--check", "--dy", "1", "tconv -w [1,2]"], np.arange(9))
    tu.one(["tgrad", "--device", "cuda", "--check", *params, model], records[0])


def simulated(words, *records, **env):
    """What the simulator counted."""
    env = {"TU_CUDA_MODULE": os.environ["SIMULATOR"], "SIMULATOR_LOG": "log", **env}
    tu.run([*words, "--device", "cuda"], *records, env=env)
    with open("log") as log:
        counts = {name: int(value) for name, value in map(str.split, log)}
    assert counts["held"] == counts["mended"] == 0, counts
    return counts


def traffic():
    stages, records = layers(3), pictures(*[40] * 10)
    data, filters = sum(x.nbytes for x in records), 3 * np.load("w0.npy").nbytes
    for threads in (1, 2):
        counts = simulated(["tpipe", "-j", threads, " | ".join(stages)], *records)
        assert counts["downloaded"] == data, counts
        assert counts["uploaded"] <= data + 2 * filters and counts["filters_spread"] <= 6, counts
    assert simulated(["tpipe", "-j", 1, stages[0]], *records)["overlapped"] == len(records) - 1
    params = [word for i in range(3) for word in ("-p", f"w{i}=w{i}.npy")]
    model = " | ".join(f"tconv -w @w{i} --pad same" for i in range(3)) + " | tloss mse --target 1"
    counts = simulated(["tgrad", *params, model], records[0])
    assert counts["downloaded"] == records[0].nbytes + filters, counts
    assert counts["uploaded"] == 2 * records[0].nbytes + filters, counts
    assert counts["filters_spread"] == 3, counts


def memory_is_bounded():
    model = " | ".join(layers(40))
    for words in (["tpipe", model], ["tgrad", "--dy", "1", model]):
        records = pictures(40, 40, 40, 120)
        counts = simulated(words, *records, TU_GPU_MEMORY="0.75")
        assert 1 << 17 < counts["most_held"] <= 3 << 18, counts
        os.environ["TU_GPU_MEMORY"] = "0.75"
        assert_like_cpu(words, *records, tolerance=1e-4)
