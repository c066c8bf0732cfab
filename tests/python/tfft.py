"""tfft against np.fft."""

import numpy as np

import tu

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
