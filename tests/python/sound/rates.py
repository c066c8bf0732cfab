"""After any stage, a tone has the same pitch by the record's rate, or there is no rate."""

import numpy as np
from scipy.io import wavfile

import tu

PITCH = 100
MONO = np.sin(2 * np.pi * PITCH * np.arange(4800) / 8000).astype("f4")
STEREO = np.stack([MONO, MONO / 2], 1)


def through(stages, x, **others):
    return tu.one(["tpipe", stages], {"x": x, **others, "rate": 8000})


def assert_rate(stages, x, rate):
    record = through(stages, x)
    assert record.get("rate") == rate, (stages, record.get("rate"))
    samples = record["x"] - record["x"].mean()
    samples = np.moveaxis(samples, np.argmax(samples.shape), 0)
    spectrum = abs(np.fft.rfft(samples, axis=0)).reshape(len(samples) // 2 + 1, -1).sum(1)
    assert abs(spectrum.argmax() * rate / len(samples) - PITCH) < 9, stages


def followed():
    for stages, rate in [
        ("tconv -w 1,1 --stride 2", 4000),
        ("tconv -w 1,2,1 --stride 3 --transpose", 24000),
        ("tconv -w 1,1 --dilation 2 --pad full", 8000),
        ("tconv -w 1,1,1 --stride 3", 8000 / 3),
        ("tconv -w 1,1,1 --stride 3 | tmath 'repeat(x, 3, 0)'", 8000),
        ("tpool avg --window 4 --layout LAYOUT", 2000),
        ("tpool max --window 4 --stride 1 --layout LAYOUT", 8000),
        ("tcast f64 | tfield --rename x=y | tfield --rename y=x", 8000),
        ("tfft --real --axes 0 | tmath '2 * x' | tfft --real --inverse --axes 0", 8000),
        ("tfft --real --axes 0 | tmath 'x[:1201]' | tfft --real --inverse --axes 0", 4000),
        ("tfft --length 5000 --axes 0 | tfft --inverse --axes 0 | tmath 'real(x)'", 8000),
        ("tmath 'x[800:4000]'", 8000),
        ("tmath 'x[::-2]'", 4000),
        ("tmath 'x[None, ::2, ..., None][0]'", 4000),
        ("tmath 'y = x[::2]; x = y[::5] + .01 * normal(shape(y[::5]))'", 800),
        ("tmath '(x - mean(x, 0)) / max(abs(x)) * zeros_like(x) + flip(x, 0)'", 8000),
        ("tmath 'concatenate([x[:800] * 0, x, x])'", 8000),
        ("tmath 'x = x; peak = max(x, 0, keepdims=True)'", 8000),
        ("tmath 'transpose(x)' | tmath 'x[..., ::2]'", 4000),
        ("tmath 'mean(sliding_window_view(x, 4, 0)[::4], -1)'", 2000),
        ("tmath 'x = x[::2]; rate = rate / 2'", 4000),
        ("tbatch --size 1 | tmath 'x[:, ::2]' | tbatch --split", 4000),
    ]:
        for x, layout in (MONO, "w"), (STEREO, "wc"):
            assert_rate(stages.replace("LAYOUT", layout), x, rate)
    for program in "x[:, 0]", "mean(x, 1)", "x @ [.5, .5]", "x[:, [1, 0]]", "x[:, ::-1]":
        assert_rate(f"tmath '{program}'", STEREO, 8000)
    assert through("tmath 'x = x[::2]; rate = rate'", MONO)["rate"] == 8000
    spectrum = through("tfft --real", MONO)
    assert abs(spectrum["x"]).argmax() * spectrum["bin_hz"] == PITCH


def dropped():
    for stages in ["tfft --axes 1", "tfft --inverse --axes 0", "tfft --axes 0,1", "tmath 'x[7]'",
                   "tpool avg --global --layout wc", "tconv -w 1,1 --stride 2 --layout nw",
                   "tmath 'mean(x, 0)'", "tmath 'sum(x)'", "tmath 'ravel(x)'", "tmath 'sort(x, 0)'",
                   "tmath 'x[arange(0, 4800, 2)]'", "tmath 'mean(reshape(x, [-1, 4]), 1)'",
                   "tmath 'x[::2] + x[:2400]'", "tmath 'y = x[::2]'", "tmath 'x[::9000]'",
                   "tmath 'sliding_window_view(x[:, 0], 16)[::8]'", "taugment --resize 4800,2"
                   " --zoom 2", "tmath 'y = x' | tconv -w 1,1 --stride 2"]:
        assert "rate" not in through(stages, STEREO), stages


def batches():
    """A batch has a rate for each row, so its rows are never taken for time."""
    for rows in 3, 20, 64:
        batch = {"x": np.tile(MONO[:20], (rows, 1)), "rate": np.full(rows, 8000)}
        for stages, rate in [("tconv -w 1,1 --stride 2 --layout nw", 4000),
                             ("tpool avg --window 4 --layout nw", 2000),
                             ("tfft --real | tfft --real --inverse", 8000),
                             ("tmath 'level = mean(x, 1)'", None if rows == 20 else 8000),
                             ("tmath 'x[:, ::2]'", 4000 if rows <= 20 else None),
                             ("tmath 'x[::2]'", None), ("tmath 'mean(x, 1)'", None),
                             ("tmath 'x @ ones([20, 5])'", None), ("tfft --axes 0", None)]:
            got = tu.one(["tpipe", stages], batch)
            assert "bin_hz" not in got, stages
            assert np.all(got.get("rate") == rate), (rows, stages, got.get("rate"))
    twice = through("tbatch --size 1 | tbatch --size 1 | tmath 'x[..., ::2]'", MONO)
    assert twice["rate"].tolist() == [[4000]]
    mixed = {"x": STEREO.T, "rate": [8000, 16000]}
    assert tu.one(["tmath", "x[:, ::2]"], mixed)["rate"].tolist() == [4000, 8000]
    assert "rate" not in tu.one(["tmath", "sum(x, 0)"], mixed)
    for program in "x[::2]", "x[:, ::2]", "repeat(x, 2, 0)":
        assert "rate" not in through(f"tmath '{program}'", MONO.reshape(-1, 20)), program


def pieces():
    for x in MONO, STEREO:
        shape = [-1, 1200, *x.shape[1:]]
        assert_rate(f"tmath 'reshape(x, {shape})' | tbatch --split --head 1", x, 8000)
    assert "rate" not in through("tmath 'mean(reshape(x, [-1, 1200]), 1)'", MONO)
    assert "rate" not in through("tmath 'reshape(x, [-1, 2400])'", STEREO)


def other_fields():
    image = np.zeros((20, 20), "u1")
    for stages in "taugment --resize 10 -f image", "tmath -f label 'x[::2]'":
        assert through(stages, MONO, image=image, label=[1, 2, 3])["rate"] == 8000, stages
    assert through("tconv -w 1,1 --stride 2 -f x,y", MONO, y=MONO)["rate"] == 4000
    assert tu.one(["tmath", "x[::2]"], {"x": MONO, "rate": 0.25})["rate"] == 0.25


def operands():
    for rate in 8000, 48000:
        wavfile.write(f"{rate}.wav", rate, MONO)
    sound = {"x": MONO, "rate": 8000}
    for call in (["tconv", "-w", "FILE"], ["tconv", "-p", "w=FILE", "-w", "@w"],
                 ["tmath", "-p", "n=FILE", "x + n"], ["tloss", "mse", "--target", "FILE"],
                 ["tpipe", "-p", "n=FILE", "tmath 'x + n'"], ["tfield", "--add", "y=FILE"],
                 ["tfield", "--add", "FILE"],
                 ["tgrad", "-p", "w=FILE", "tconv -w @w | tmath x[0]"]):
        tu.run([word.replace("FILE", "8000.wav") for word in call], sound)
        tu.fails(1, "rate 48000.*8000", [word.replace("FILE", "48000.wav") for word in call], sound)
    tu.fails(1, "rate 48000", ["tmath", "-n", "-p", "a=8000.wav", "-p", "b=48000.wav", "a + b"])
    tu.run(["tpipe", "-p", "n=48000.wav", "tmath 'repeat(x, 6)[:4800]' | tmath 'x + n'"], sound)


def spectra():
    for rate in 4800, 9600:
        tu.run(f"tfft --real -o {rate}.npz", {"x": MONO, "rate": rate})
    spectrum = tu.one("tfft --real", {"x": MONO, "rate": 4800})
    for call in (["tmath", "-p", "h=FILE", "x * h"], ["tconv", "-w", "FILE"],
                 ["tfield", "--add", "h=FILE"]):
        tu.run([word.replace("FILE", "4800.npz") for word in call], spectrum)
        tu.fails(1, "bin_hz 2", [word.replace("FILE", "9600.npz") for word in call], spectrum)
    tu.run(["tmath", "-p", "h=9600.npz", "x / max(abs(h))"], {"x": MONO, "rate": 4800})
