"""tfft against np.fft, and its frames against SciPy and librosa."""

import numpy as np
from scipy.signal import stft

import spectra
import tu
from process import peak_memory

FUNCTIONS = {
    "": np.fft.fftn,
    "--inverse": np.fft.ifftn,
    "--real": np.fft.rfftn,
    "--real --inverse": np.fft.irfftn,
}


def noise(rng, shape, is_complex):
    return rng.normal(size=shape) + (1j * rng.normal(size=shape) if is_complex else 0)


def random_calls(seed, count):
    """Each is a command, an input, and the same transform as a function."""
    rng = np.random.default_rng(seed)
    for case in range(count):
        flags = list(FUNCTIONS)[case % 4]
        shape = rng.choice([2, 3, 5, 8, 17], rng.integers(1, 5))
        axes = rng.permutation(len(shape))[: rng.integers(1, 4)] - len(shape) * rng.integers(2)
        lengths = list(rng.integers(1, 20, len(axes))) if rng.random() < 0.5 else None
        norm = rng.choice(["backward", "ortho", "forward"])
        command = f"tfft {flags} --axes {tu.commas(axes)} --norm {norm}"
        command += f" --length {tu.commas(lengths)}" if lengths else ""
        x = noise(rng, shape, flags != "--real" and rng.random() < 0.8)
        yield command, x, lambda a: FUNCTIONS[flags](a, lengths, list(axes), norm)


def agrees():
    for command, x, function in random_calls(1, 80):
        want = function(x)
        wide, narrow = tu.run(command, x, x.astype("c8" if x.dtype.kind == "c" else "f4"))
        assert (wide.dtype, 2 * narrow.itemsize) == (want.dtype, want.itemsize), command
        tu.assert_close(wide, want, 1e-13, command)
        tu.assert_close(narrow, want, 1e-5, command)


def real_inverse_of_reals():
    """Across memory, at lengths on both sides of those where the lines' pitches differ."""
    rng = np.random.default_rng(5)
    for dtype, tolerance in ("f8", 1e-13), ("f4", 1e-5):
        inputs = [rng.normal(size=(bins, 21)).astype(dtype) for bins in range(2, 30)]
        for got, x in zip(tu.each("tfft --real --inverse --axes 0", *inputs), inputs):
            tu.assert_close(got, np.fft.irfft(x, axis=0), tolerance, len(x))


def gradients():
    """A transform is linear, so its gradient is its adjoint: <dy, f(v)> = <dx, v> for any v."""
    rng = np.random.default_rng(2)
    for command, x, function in random_calls(3, 60):
        y = function(x)
        dy = noise(rng, y.shape, y.dtype.kind == "c")
        dx = tu.one(["tgrad", "--wrt", "x", "--dy", "@dy", command], {"x": x, "dy": dy})["x"]
        v = noise(rng, x.shape, x.dtype.kind == "c")
        assert dx.dtype == x.dtype, command
        assert abs(np.vdot(dy, function(v)).real - np.vdot(dx, v).real) < 1e-7, command


def defaults_and_types():
    x = np.arange(24).reshape(2, 3, 4)
    for dtype, result in ("u1", "c8"), ("i2", "c8"), ("f2", "c8"), ("?", "c8"), ("i4", "c16"):
        got = tu.one("tfft", x.astype(dtype))
        assert got.dtype == result
        tu.assert_close(got, np.fft.fft(x.astype(dtype)), 1e-6)
    tu.assert_close(tu.one("tfft --length 5,-1", x), np.fft.fftn(x, (5, 4)), 1e-14)
    tu.assert_close(tu.one("tfft --axes 0,2 --length 3", x), np.fft.fftn(x, (3, 3), (0, 2)), 1e-14)
    tu.assert_close(tu.one("tfft --axes 1,1", x), np.fft.fftn(x, axes=(1, 1)), 1e-14)
    tu.assert_same(tu.one("tfft --real", np.zeros((0, 6))), np.zeros((0, 4), "c16"))
    tu.assert_same(tu.one("tfft --length 3", np.zeros((2, 0))), np.zeros((2, 3), "c16"))


def large_and_many():
    rng = np.random.default_rng(4)
    x = rng.normal(size=(3, 256, 200)).astype("f4")
    one, many = (tu.one(f"tfft --real --axes 1,2 -j {threads}", x) for threads in (1, 5))
    tu.assert_same(one, many)
    tu.assert_close(one, np.fft.rfft2(x), 1e-5)
    signals = [rng.normal(size=1 + i % 40) for i in range(120)]
    for got, signal in zip(tu.each("tfft -j 4", *signals), signals):
        tu.assert_close(got, np.fft.fft(signal), 1e-13)


def in_slabs():
    x = np.random.default_rng(9).normal(size=(2, 300, 6, 320))
    for axes in (3,), (-2,), (2, -1), (0,):
        got = tu.one(f"tfft --real --axes {tu.commas(axes)}", x)
        tu.assert_close(got, np.fft.rfftn(x, axes=axes), 1e-13, axes)


def frames_in_scipy(x, points, hop):
    """Of the last axis."""
    padded = np.pad(x, [(0, 0)] * (x.ndim - 1) + [(points // 2,) * 2])
    frames = stft(padded, 1, "hann", points, points - hop, boundary=None, padded=False)[2]
    return frames.swapaxes(-1, -2) * points / 2


def frames_agree():
    rng = np.random.default_rng(5)
    for points, hop in (2, 1), (16, 4), (15, 7), (64, 31), (10, 25):
        call = f"tfft --stft {points} --hop {hop}"
        for length in 1, 100, 101:
            x = rng.normal(size=(3, length))
            want = frames_in_scipy(x, points, hop)
            wide, narrow = tu.each(f"{call} --axes 1", x, x.astype("f4"))
            assert (wide.dtype, narrow.dtype) == ("c16", "c8")
            tu.assert_close(wide, want, 1e-13, call)
            tu.assert_close(narrow, want, 1e-5, call)
        mono, batch, channels, both = tu.each(call, x[0], x, x.T, x.T[None])
        tu.assert_close(mono, want[0], 1e-13)
        tu.assert_close(batch, want, 1e-13)
        tu.assert_close(channels, want.transpose(1, 2, 0), 1e-13)
        tu.assert_same(both[0], channels)
        if hop < points:
            back = tu.each(f"{call} --inverse --length 101", batch, channels)
            tu.assert_close(back[0], x, 1e-12, call)
            tu.assert_close(back[1], x.T, 1e-12, call)


def frames_as_in_librosa():
    stored, x = spectra.stored(), spectra.sweep()
    for call, given, name in (
        ("64", x, "even"),
        ("33 --hop 10", x, "odd"),
        ("64 --inverse", abs(stored["even"]), "from_sizes"),
        ("33 --hop 10 --inverse", abs(stored["odd"]), "from_odd_sizes"),
    ):
        tu.assert_close(tu.one(f"tfft --stft {call}", given), stored[name], 1e-5, name)
    got = tu.one("tfft --stft 65 --mel 6 --mel-range 300,8000", {"x": x, "rate": 22050})
    tu.assert_close(got["x"], stored["bands"], 1e-6)
    stereo = np.outer(spectra.chord(16000), [1, 2]).astype("f4")
    got = tu.one("tfft --stft 400 --hop 160 --mel 80", {"x": stereo, "rate": 16000})
    assert (list(got), got["rate"], got["x"].dtype) == (["x", "rate"], 100, "f4")
    tu.assert_close(got["x"], np.multiply.outer(stored["chord"], [1, 4]), 1e-5)


def timing_of(record):
    return {name: record[name].tolist() for name in ("rate", "bin_hz") if name in record}


def frames_keep_time():
    for length in 500, 5000:  # Fewer frames than frequencies, and more.
        sound = {"x": np.random.default_rng(0).normal(size=length), "rate": 22050}
        frames = tu.one("tfft --stft 64 --hop 20", sound)
        both = {"rate": 1102.5, "bin_hz": 22050 / 64}
        assert timing_of(frames) == both
        back = tu.one(f"tfft --stft 64 --inverse --length {length}", frames)
        assert timing_of(back) == {"rate": 22050} and back["rate"].dtype == "i8"
        tu.assert_close(back["x"], sound["x"], 1e-12)
        for program in "abs(x) / max(abs(x))", "x[2:]":
            assert timing_of(tu.one(["tmath", program], frames)) == both, program
        for program in "x[::2]", "x[:, ::2]", "transpose(x)", "mean(x, 0)", "mean(x, 1)":
            assert timing_of(tu.one(["tmath", program], frames)) == {}, program
        assert "bin_hz" not in tu.one(["tmath", "abs(x) @ ones([33, 30])"], frames)
    tu.fails(1, "20 apart, not 16", "tfft --stft 64 --hop 16 --inverse", frames)
    assert timing_of(tu.one("tfft --stft 64", {**sound, "other": sound["x"]})) == {}
    assert timing_of(tu.one("tfft --stft 64", {**sound, "rate": 10})) == {}
    batch = tu.one("tfft --stft 8", {"x": np.ones((2, 30)), "rate": [8000, 16000]})
    assert timing_of(batch) == {"rate": [4000, 8000], "bin_hz": [1000, 2000]}


def frames_of_a_padded_batch():
    sounds = [{"x": spectra.sweep()[:length], "rate": 8000} for length in (300, 77)]
    for more in "", "--mel 4", "| tfft --stft 32 --inverse":
        call = f"tfft --stft 32 {more}"
        together = tu.each(["tpipe", f"tbatch --size 2 --pad | {call} | tbatch --split"], *sounds)
        for got, want in zip(together, tu.each(["tpipe", call], *sounds)):
            tu.assert_close(got["x"], want["x"], 1e-12, call)


def frames_in_slabs():
    """With two fields to transform, a record is not cut."""
    for shape, rate in ((1100001, 2), 8000), ((2, 1100001), [8000, 8000]):
        record = {"x": np.random.default_rng(0).random(shape, "f4"), "rate": rate}
        for call in "--stft 101 --hop 70 --mel 5", "--stft 64 --hop 40", "--stft 64 --inverse":
            want = tu.one(f"tfft {call} -f x,y", {**record, "y": record["x"]})
            del want["y"]
            tu.assert_records([tu.one(f"tfft {call} -j3", record)], [want])
            record = want if "bin_hz" in want else record


def frames_in_bounded_memory():
    tu.save_hollow("x.npy", (12000000,), "f4")
    line = "tfft --stft 512 x.npy | tfft --stft 512 --inverse | cmp - x.npy"
    assert peak_memory(line) < 100 << 20
