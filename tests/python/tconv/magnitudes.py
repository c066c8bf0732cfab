"""tconv on values of very different sizes, and on whole numbers. The bound on each result comes
from the terms of its own sum."""

import itertools
from dataclasses import replace

import numpy as np
import scipy.signal

import tu
from conv import LEVELS, Call

# One for each method that transforms, by the words that -v has for it.
CALLS = [
    ("across pixels", Call(1, (90, 100), (9, 8), border="reflect")),
    ("across pixels", Call(2, (3000,), (70,), dtype=np.float64)),
    ("across pixels", Call(1, (14, 16, 30), (5, 4, 5))),
    ("across pixels", Call(1, (60, 70), (7, 7), dtype=np.complex64, stride=(1, 2))),
    ("across channels", Call(3, (21, 22), (7, 7), groups=17, dilation=(2, 1))),
    ("per frequency", Call(9, (12, 13), (5, 5), 16, 16, channels_first=True)),
    ("winograd", Call(3, (14, 15), (3, 3), 16, 17, groups=2)),
    ("winograd", Call(2, (30, 31), (3, 3), 32, 32, dilation=(2, 3), dtype=np.float64)),
]


def spots(rng, a, count):
    return tuple(rng.integers(size, size=count) for size in a.shape)


def spoilt(rng, a, kind):
    a = a.copy()
    if kind == "fill":
        a[spots(rng, a, 3)] = 1e20
    elif kind == "small":
        a *= 1e-3
        a[spots(rng, a, 2)] = -9999
    elif kind == "several":
        a[spots(rng, a, 5)] = 1e5, -1e10, 1e15, 1e25, -1e33
    elif kind == "margin":
        a[..., :a.shape[-2] // 3, :] = 1e20
    elif kind == "first":
        a[0] *= 1e12
    elif kind == "channel":
        a[..., -1] *= 1e12
    elif kind == "alone":
        a *= 0
        a[spots(rng, a, 2)] = 1e20
    elif kind == "silence":
        a[..., a.shape[-2] // 3:, :] = 0
    return a


KINDS = ["fill", "small", "several", "margin", "first", "channel", "alone", "silence"]


def algorithm_for(method, call):
    if method != "winograd":
        return "fft"
    return "winograd" if "winograd" in call.algorithms() else "auto"


def exact(call, a):
    return a.astype(call.dtype).astype(np.result_type(call.dtype, float))


def assert_within(call, got, want, sizes, what):
    room = (3e-4 if np.finfo(call.dtype).bits == 32 else 1e-10) * sizes
    is_off = ~(np.abs(got - want) <= room)
    assert not is_off.any(), (what, call, is_off.sum(), got[is_off][:3], want[is_off][:3])


def level_filter(rng, call):
    """No tap is small, so the sum of an output's terms is a fair measure of its window."""
    w = call.operands(rng)[1]
    return exact(call, w / np.abs(w) * rng.uniform(0.5, 1, w.shape))


def outputs():
    rng = np.random.default_rng(20)
    for method, call in CALLS:
        stage = f"tconv -w @w {call.words()} --algo {algorithm_for(method, call)}"
        x, w = call.operands(rng)[0], level_filter(rng, call)
        cases = [(kind, exact(call, spoilt(rng, x, kind)), w) for kind in KINDS]
        cases.append(("tap", spoilt(rng, x, "silence"), exact(call, spoilt(rng, w, "fill"))))
        if call.ins > 1:
            is_read = np.arange(x.shape[-1]) % call.ins > 0
            missing = exact(call, np.where(is_read, cases[0][1], 1e20))
            cases.append(("missing channel", missing, w * is_read[:call.ins, None]))
        records = [{"x": call.stored(x), "w": call.stored_filter(w)} for _, x, w in cases]
        wanted = [(call.forward(x, w), call.forward(abs(x), abs(w))) for _, x, w in cases]
        told = tu.call(f"{stage} -v", records[0], env={"TU_CPU": "portable"}).stderr
        assert method in told.decode() or call.dtype == np.complex64, (call, told)
        for level in LEVELS:
            results = tu.each(stage, *records, env={"TU_CPU": level})
            for got, (want, sizes), (kind, _, _) in zip(results, wanted, cases):
                assert_within(call, got["x"], call.stored(want), abs(call.stored(sizes)), kind)
        assert len({tu.call(f"{stage} -j {j}", records[2]).stdout for j in (1, 3)}) == 1


def gradients():
    """The other operand is zero around some of the loud values, as under a masked loss."""
    rng = np.random.default_rng(21)
    for method, call in CALLS:
        call = replace(call, batch=min(call.batch, 4))
        stage = f"tconv -w @w {call.words()} --algo {algorithm_for(method, call)}"
        x, w = call.operands(rng)[0], level_filter(rng, call)
        dy = call.draw(rng, call.forward(x, w).shape)
        filled, loud = spoilt(rng, x, "fill"), spoilt(rng, dy, "several")
        unread = call.forward(abs(filled), abs(w)) < 1e10
        unreached = call.gradients(abs(x), abs(w), abs(loud))[0] < 1e4
        corner = x.copy()
        corner[(0,) * x.ndim] = 1e20
        for kind, x, dy in [("x", filled, dy * unread), ("dy", x * unreached, loud),
                            ("corner", corner, dy)]:
            x, dy = exact(call, x), exact(call, dy)
            record = {"x": call.stored(x), "w": call.stored_filter(w), "dy": call.stored(dy)}
            got = tu.one(["tgrad", "--wrt", "x,w", "--dy", "@dy", stage], record)
            for name, store, want, sizes in zip("xw", (call.stored, call.stored_filter),
                                                call.gradients(x, w, dy),
                                                call.gradients(abs(x), abs(w), abs(dy))):
                assert_within(call, got[name], store(want), abs(store(sizes)), (kind, name))


def gradient_of_a_large_kernel():
    rng = np.random.default_rng(26)
    x = np.float32(spoilt(rng, rng.standard_normal((260, 270, 1)), "fill")[..., 0])
    w = np.ones((61, 61), "f4")
    dy = np.float32(rng.standard_normal((200, 210)) * (direct_sums(abs(x), w) < 1e10))
    for x, dy in (x, dy), (np.round(x), np.round(dy)):
        record = {"x": x, "w": w, "dy": dy}
        got = tu.one(["tgrad", "--wrt", "w", "--dy", "@dy", "tconv -w @w"], record)["w"]
        np.testing.assert_allclose(got, direct_sums(x.astype(float), dy), rtol=1e-6)
    call = Call(1, (9, 9), (21, 21))
    x, w = call.operands(rng)
    dy = call.draw(rng, x.shape)
    for x, dy in (spoilt(rng, x, "small"), dy), (x, spoilt(rng, dy, "small")):
        record = {"x": call.stored(x), "w": w, "dy": call.stored(dy)}
        stage = f"tconv -w @w {call.words()} --algo fft"
        got = tu.one(["tgrad", "--wrt", "w", "--dy", "@dy", stage], record)["w"]
        sizes = call.gradients(abs(x), w, abs(dy))[1]
        assert_within(call, got, call.gradients(x, w, dy)[1], sizes + 1e-2, "a small picture")


def disk(radius):
    y, x = np.mgrid[-radius:radius + 1, -radius:radius + 1]
    return (x * x + y * y <= radius * radius).astype(float)


def by_auto(x, w, words=""):
    np.save("w.npy", w)
    done = tu.call(f"tconv -w w.npy -v {words}", x)
    assert done.returncode == 0 and b"fft" in done.stderr, done.stderr
    return tu.decode(done.stdout)[0]


def large_kernels():
    """These are split by magnitude rather than summed directly. A disk reads nothing in the corners
    of its window."""
    rng = np.random.default_rng(22)
    for shape, w, dtype, words in [
        ((170, 180), disk(30) / 7, np.float32, ""),
        ((150, 160), disk(30) / 7, np.float64, "--transpose --pad same"),
        ((40000,), rng.uniform(0.5, 1, 5000), np.float32, ""),
    ]:
        call = Call(1, shape, w.shape, dtype=dtype)
        x = rng.standard_normal((*shape, 1))
        highest, tap = x.copy(), w.copy()
        highest[spots(rng, x, 1)] = np.finfo(dtype).max / 1.1
        tap.flat[40] = 1e20
        cases = [(spoilt(rng, x, kind), w) for kind in ("small", "several", "margin", "alone")]
        cases += [(highest, w), (x * (x > 2), tap), (x * 10**rng.uniform(-30, 30, x.shape), w)]
        for x, w in cases:
            x, w = exact(call, x[..., 0]), exact(call, w)
            want, sizes = (direct_sums(a, b, words) for a, b in [(x, w), (abs(x), abs(w))])
            assert_within(call, by_auto(x.astype(dtype), w, words), want, sizes, words)


def not_finite_under_large_kernels():
    rng = np.random.default_rng(25)
    w = disk(30)
    for values in [np.nan, np.nan], [np.nan, np.inf], [-np.inf, 1e20]:
        x = rng.integers(100, size=(200, 210)).astype(float)
        x[[20, 150], [30, 100]] = values
        with np.errstate(invalid="ignore"):
            want = direct_sums(x, w)
        np.testing.assert_allclose(by_auto(x, w), want, rtol=1e-12)
    x = rng.random((200, 210), "f4")
    for bias in np.inf, 3e38:
        assert (by_auto(x, w, f"--bias {bias}") == np.float32(bias)).all()


def direct_sums(x, w, words=""):
    """Row by row, as SciPy's own direct method is slow."""
    if "--transpose" in words:
        x, w = np.pad(x, len(w) // 2), np.flip(w)
    if x.ndim == 1:
        return np.correlate(x, w)
    rows = np.lib.stride_tricks.sliding_window_view(x, w.shape[1], 1)
    return sum(rows[i:i + len(x) - len(w) + 1] @ w[i] for i in range(len(w)))


def assert_whole(got, want, what):
    assert np.array_equal(got, want) and not np.signbit(got[want == 0]).any(), what


def whole_numbers():
    rng = np.random.default_rng(23)
    for method, call in CALLS:
        stage = f"tconv -w @w --bias 3 {call.words()} --algo {algorithm_for(method, call)}"
        x, w = (np.round(a) for a in call.operands(rng))
        dy = np.round(call.draw(rng, call.forward(x, w).shape))
        for scale, level in itertools.product([1, 2001], LEVELS):
            record = {"x": call.stored(x * scale), "w": call.stored_filter(w)}
            got = tu.one(stage, record, env={"TU_CPU": level})["x"]
            tu.assert_same(got, call.stored(call.forward(x * scale, w) + 3))
        record.update(x=call.stored(x), dy=call.stored(dy))
        got = tu.one(["tgrad", "--wrt", "x,w", "--dy", "@dy", stage], record)
        dx, dw = call.gradients(x, w, dy)
        assert np.array_equal(got["x"], call.stored(dx)), call
        assert np.array_equal(got["w"], call.stored_filter(dw)), call
    sparse = rng.random((200, 210)) < 0.002
    signs = rng.choice([-1.0, 1], (61, 61))
    for x, w in [
        (sparse, disk(15)),
        (sparse, -disk(15)),
        (np.full((200, 210), 255, "u1"), disk(12)),
        (rng.integers(256, size=(200, 210), dtype="u1"), disk(40)),
        (rng.integers(65536, size=(200, 210), dtype="u2"), signs),
        (rng.integers(-2**31, 2**31, (200, 210), dtype="i4"), signs),
        (sparse * rng.integers(2**46, size=sparse.shape), signs),
    ]:
        assert_whole(by_auto(x, w), direct_sums(x.astype(float), w), (x.dtype, w.shape))


def almost_separable():
    """Taps that are small beside the largest count too."""
    rng = np.random.default_rng(24)
    x = np.zeros((60, 300), "f4")
    x[30, 100] = 1
    steep = np.float32(rng.random((11, 11)))
    steep[5, 5] = 1e20
    line = np.array([1, 2, 5, 11, 300, 4001, 300, 11, 5, 2, 1])
    whole = np.outer(line, line)
    whole[0, 0] += 1
    coprime = np.outer([3, 70001] * 5, [7, 1, 5] * 3)
    for w in steep, whole, coprime, coprime.T:
        got = tu.one("tconv -w @w", {"x": x, "w": w})["x"]
        tu.assert_same(got, scipy.signal.correlate2d(x.astype(float), w, "valid").astype("f4"))
