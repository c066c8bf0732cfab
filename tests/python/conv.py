"""tconv against a definition in NumPy, on seeded random calls."""

import functools
import itertools
import os
import subprocess
from dataclasses import dataclass, replace

import numpy as np
import scipy.ndimage
import scipy.signal

import tu

BORDERS = ["zero", "edge", "reflect", "symmetric", "wrap"]


@dataclass
class Call:
    """A layer on n, spatial..., c, with a filter of spatial..., i, o."""

    batch: int
    size: tuple
    window: tuple
    ins: int = 1
    outs: int = 1
    groups: int = 1
    stride: tuple = None
    dilation: tuple = None
    pad: tuple = None
    border: str = "zero"
    channels_first: bool = False
    dtype: type = np.float32
    outputs_first: bool = False

    def __post_init__(self):
        self.stride = self.stride or (1,) * len(self.size)
        self.dilation = self.dilation or (1,) * len(self.size)
        self.pad = self.pad or tuple((k // 2, (k - 1) // 2) for k in self.window)

    def words(self):
        axes = "dhw"[-len(self.size):]
        order = f"oi{axes}" if self.outputs_first else f"{axes}io"
        return (
            f"--layout {'nc' + axes if self.channels_first else 'n' + axes + 'c'}"
            f" --filter-layout {order} --groups {self.groups} --border {self.border}"
            f" --stride {commas(self.stride)} --dilation {commas(self.dilation)}"
            f" --pad {','.join(f'{a}:{b}' for a, b in self.pad)}"
        )

    def stored(self, a):
        a = np.moveaxis(a, -1, 1) if self.channels_first else a
        return np.ascontiguousarray(a, self.dtype)

    def stored_filter(self, w):
        w = np.moveaxis(w, (-1, -2), (0, 1)) if self.outputs_first else w
        return np.ascontiguousarray(w, self.dtype)

    def draw(self, rng, shape):
        a = rng.standard_normal(shape)
        if np.dtype(self.dtype).kind == "c":
            a = a + 1j * rng.standard_normal(shape)
        return a.astype(self.dtype).astype(np.result_type(self.dtype, float))

    def operands(self, rng):
        x = self.draw(rng, (self.batch, *self.size, self.groups * self.ins))
        return x, self.draw(rng, (*self.window, self.ins, self.groups * self.outs))

    def reads(self):
        """For each tap, the index that each output reads; one past the end stands for zero."""
        cells = []
        for size, pad in zip(self.size, self.pad):
            if self.border == "zero":
                cells.append(np.pad(np.arange(size), pad, constant_values=size))
            else:
                # Older NumPy repeats wrongly when padding is uneven and wider than the array.
                wide = max(pad) * size
                evenly = np.pad(np.arange(size), wide, self.border)
                cells.append(evenly[wide - pad[0]:wide + size + pad[1]])
        for tap in itertools.product(*map(range, self.window)):
            picks = [
                c[t * d:len(c) - (k - 1 - t) * d:s]
                for c, t, k, s, d in zip(cells, tap, self.window, self.stride, self.dilation)
            ]
            yield tap, (slice(None), *np.ix_(*picks))

    def grouped(self, a):
        return a.reshape(*a.shape[:-1], self.groups, a.shape[-1] // self.groups)

    def with_zeros(self, x):
        return self.grouped(np.pad(x, [(0, 0)] + [(0, 1)] * len(self.size) + [(0, 0)]))

    def forward(self, x, w):
        x, w = self.with_zeros(x), self.grouped(w)
        y = sum(np.einsum("...gi,igo->...go", x[at], w[tap]) for tap, at in self.reads())
        return y.reshape(*y.shape[:-2], self.groups * self.outs)

    def gradients(self, x, w, dy):
        padded, dy = self.with_zeros(x), self.grouped(dy)
        dx, dw = np.zeros_like(padded), self.grouped(np.zeros_like(w))
        rows = dy.reshape(-1, self.groups, self.outs)
        for tap, at in self.reads():
            np.add.at(dx, at, np.einsum("...go,igo->...gi", dy, self.grouped(w)[tap].conj()))
            seen = padded[at].reshape(-1, self.groups, self.ins)
            dw[tap] = np.einsum("pgi,pgo->igo", seen.conj(), rows)
        inside = (slice(None), *(slice(size) for size in self.size))
        return dx[inside].reshape(x.shape), dw.reshape(w.shape)

    def algorithms(self):
        plain = self.stride[-2:] == self.dilation[-2:] == (1, 1) and self.window[-2:] == (3, 3)
        return ["auto", "direct", "gemm", "fft"] + ["winograd"] * plain

    def levels(self):
        return LEVELS

    def assert_close(self, got, want, what):
        """The operands are of size 1, even where only padding is read and the result is 0."""
        room = (2e-5 if np.finfo(self.dtype).bits == 32 else 1e-12) * max(np.abs(want).max(), 10)
        assert got.shape == want.shape, (what, self, got.shape, want.shape)
        np.testing.assert_allclose(got, want, rtol=0, atol=room, err_msg=f"{what} {self}")


def commas(values):
    return ",".join(map(str, values))


def random_call(rng):
    def pick(*choices):
        return choices[rng.integers(len(choices))]

    axes = pick(1, 2, 2, 3)
    groups, ins, outs = pick(
        (1, 1, 1), (3, 1, 1), (19, 1, 1), (32, 1, 1), (5, 1, 2), (1, 3, 2), (1, 2, 1),
        (1, 16, 32), (1, 19, 21), (2, 9, 17), (1, 3, 70), (3, 8, 8),
    )
    longest = [0, 700, 45, 13][axes] // (2 if groups * ins * outs > 100 else 1)
    window = tuple(int(k) for k in rng.integers(1, [0, 30, 8, 4][axes], axes))
    stride = tuple(pick(1, 1, 1, 2, 3, 5) for _ in window)
    dilation = tuple(pick(1, 1, 1, 2, 3) for _ in window)
    if axes > 1 and rng.random() < 0.3:
        window = window[:-2] + (3, 3)
        stride, dilation = stride[:-2] + (1, 1), dilation[:-2] + (1, 1)
    pad = tuple((int(rng.integers(k + 2)), int(rng.integers(k + 2))) for k in window)
    size = tuple(
        max(int(rng.integers(1, longest)), (k - 1) * d + 1 - sum(p))
        for k, d, p in zip(window, dilation, pad)
    )
    dtype = pick(*[np.float32] * 6, np.float64, np.float64, np.complex64)
    border = pick("zero", "zero", *BORDERS)
    return Call(pick(1, 2, 3), size, window, ins, outs, groups, stride, dilation, pad, border,
                pick(False, True), dtype, pick(False, True))


def calls(seed, count):
    """TU_TEST_ROUNDS multiplies the count, for a longer hunt."""
    rng = np.random.default_rng(seed)
    for _ in range(count * int(os.environ.get("TU_TEST_ROUNDS", 1))):
        yield rng, random_call(rng)


def each_way(call):
    return itertools.product(call.algorithms(), [{"TU_CPU": level} for level in call.levels()])


LEVELS = tu.cpu_levels()


def check_forward(rng, call):
    x, w = call.operands(rng)
    bias = call.draw(rng, w.shape[-1])
    record = {"x": call.stored(x), "w": call.stored_filter(w), "b": bias.astype(call.dtype)}
    want = call.stored(call.forward(x, w) + bias)
    for algo, env in each_way(call):
        got = tu.one(f"tconv -w @w --bias @b {call.words()} --algo {algo}", record, env=env)["x"]
        assert got.dtype == call.dtype
        call.assert_close(got, want, (algo, env))


def check_gradients(rng, call):
    x, w = call.operands(rng)
    dy = call.draw(rng, call.forward(x, w).shape)
    dx, dw = call.gradients(x, w, dy)
    want = {"x": call.stored(dx), "w": call.stored_filter(dw)}
    want["b"] = dy.reshape(-1, dy.shape[-1]).sum(0)
    record = {"x": call.stored(x), "w": call.stored_filter(w), "dy": call.stored(dy)}
    record["b"] = np.zeros(w.shape[-1], call.dtype)
    for algo, env in each_way(call):
        stage = f"tconv -w @w --bias @b {call.words()} --algo {algo}"
        got = tu.one(["tgrad", "--wrt", "x,w,b", "--dy", "@dy", stage], record, env=env)
        for name in want:
            call.assert_close(got[name], want[name], (name, algo, env))


def check_transposed(rng, call):
    x, w = call.operands(rng)
    dy, bias = call.draw(rng, call.forward(x, w).shape), call.draw(rng, x.shape[-1])
    record = {"x": call.stored(dy), "w": call.stored_filter(w), "b": bias}
    record["dy"] = call.stored(x)
    stage = f"tconv -w @w --bias @b {call.words()} --transpose"
    stage += f" --output-size {commas(call.size)}"
    dx, dw = call.gradients(x, w, dy)
    for algo in call.algorithms():
        got = tu.one(f"{stage} --algo {algo}", record)["x"]
        call.assert_close(got, call.stored(dx + bias), algo)
    back = tu.one(["tgrad", "--wrt", "x,w", "--dy", "@dy", stage], record)
    call.assert_close(back["x"], call.stored(call.forward(x, w)), "back")
    call.assert_close(back["w"], call.stored_filter(dw), "back")


def forward():
    for rng, call in calls(1, 50):
        check_forward(rng, call)


def gradients():
    for rng, call in calls(2, 40):
        check_gradients(rng, call)


def transposed():
    for rng, call in calls(3, 25):
        check_transposed(rng, call)


def many_tiles():
    """Sizes at which every method cuts the work up, and shares it among threads."""
    rng = np.random.default_rng(4)
    for call in [
        Call(1, (301, 523), (9, 7), border="reflect"),
        Call(2, (20011,), (130,), groups=2, channels_first=True),
        Call(1, (41, 50, 67), (5, 3, 3)),
        Call(7, (29, 45), (3, 3), 24, 20),
        Call(9, (31, 30), (5, 5), 8, 16, channels_first=True),
        Call(3, (61, 70), (7, 7), groups=40),
        Call(1, (6, 7), (3, 3), 130, 150),
    ]:
        check_forward(rng, call)
        check_gradients(rng, call)


def threads_change_nothing():
    rng = np.random.default_rng(5)
    for call in [Call(20, (40, 40), (3, 3), 16, 16), Call(1, (300, 400), (11, 11), groups=3),
                 Call(9, (20, 20), (3, 3), 180, 180)]:
        x, w = call.operands(rng)
        record = {"x": call.stored(x), "w": w.astype(np.float32)}
        for algo in call.algorithms():
            stage = f"tconv -w @w {call.words()} --algo {algo}"
            for words in (stage.split(), ["tgrad", "--wrt", "x,w", "--dy", "1", stage]):
                outputs = {tu.call([*words, "-j", j], record).stdout for j in (1, 2, 7)}
                assert len(outputs) == 1 and len(outputs.pop()) > 1000, (call, algo)


def not_finite_stays_local():
    rng = np.random.default_rng(6)
    for call in [
        Call(2, (40, 41), (3, 3), 16, 16),
        Call(1, (200, 300), (9, 9)),
        Call(2, (30, 30), (7, 7), groups=16, channels_first=True),
    ]:
        x, w = call.operands(rng)
        x[0, 5, 7, 0], x[-1, 25, 20, -1] = np.nan, np.inf
        with np.errstate(invalid="ignore"):
            want = call.stored(call.forward(x, w))
        assert 0 < np.isnan(want).mean() < 0.1
        for algo in call.algorithms():
            record = {"x": call.stored(x), "w": w.astype(np.float32)}
            got = tu.one(f"tconv -w @w {call.words()} --algo {algo}", record)["x"]
            tu.assert_close(got, want, 2e-5, (call, algo))


def filter_strides():
    """Shapes at which a filter is read piece by piece, in place of being prepared whole."""
    rng = np.random.default_rng(10)
    for call in [
        Call(1, (7, 9), (3, 3), 150, 140, outputs_first=True),
        Call(14, (13, 14), (3, 3), 190, 170, outputs_first=True, channels_first=True),
        Call(1, (3, 6, 5), (2, 3, 3), 70, 130, groups=2),
        Call(1, (13, 13), (3, 3), 100, 130, stride=(2, 2), outputs_first=True),
        Call(3, (29, 30), (3, 3), 32, 32, dilation=(2, 3), border="reflect"),
        Call(2, (9, 11), (1, 1), 40, 13, channels_first=True, outputs_first=True),
    ]:
        check_forward(rng, call)
        check_gradients(rng, call)
    x, w = rng.standard_normal((2, 20, 9, 9)), rng.standard_normal((40, 20, 3, 2))
    flipped = tu.one("tconv -w @w --layout nchw --flip", {"x": x, "w": w})["x"]
    plain = tu.one("tconv -w @w --layout nchw", {"x": x, "w": w[..., ::-1, ::-1].copy()})["x"]
    tu.assert_same(flipped, plain)


def by_auto(words, x, w, is_separable=True, env=None):
    done = tu.call(f"tconv -w @w {words} -v", {"x": x, "w": w}, env=env)
    assert ("separable" in done.stderr.decode()) == is_separable, (words, w.shape, done.stderr)
    direct = tu.one(f"tconv -w @w {words} --algo direct", {"x": x, "w": w})["x"]
    return tu.decode(done.stdout)[0]["x"], direct


def separable():
    rng = np.random.default_rng(11)

    def outer(*lines):
        return functools.reduce(np.multiply.outer, lines)

    for (shape, window, words), level, dtype in itertools.product([
        ((150, 611), (9, 11), "--pad same --border reflect --flip"),
        ((90, 200, 3), (11, 8), "--pad full --bias 1,2,3"),
        ((3, 120, 130), (9, 9), "--layout chw --stride 2,1 --dilation 1,2 --bias 1,2,3"),
        ((70, 90), (9, 9), "--transpose"),
        ((30, 41, 150), (5, 4, 7), "--pad same --border edge"),
        ((60, 70, 50), (9, 9, 1), "--pad same"),
    ], LEVELS, ["f4", "f8"]):
        x = rng.standard_normal(shape).astype(dtype)
        w = -outer(*(rng.random(k) for k in window)).astype(dtype)
        got, want = by_auto(words, x, w, env={"TU_CPU": level})
        tu.assert_close(got, want, 2e-5 if dtype == "f4" else 1e-13, (words, level))

    x = rng.integers(256, size=(200, 300)).astype("f4")
    binomial = np.float32([1, 8, 28, 56, 70, 56, 28, 8, 1])
    tu.assert_same(*by_auto("", x, outer(binomial[1:-1], binomial) / 1024))
    bell = np.exp(-np.linspace(-3, 3, 15) ** 2 / 2)
    gaussian = outer(bell, bell).astype("f4")
    tu.assert_close(by_auto("--pad same", x, gaussian)[0],
                    scipy.ndimage.correlate(x, gaussian, mode="constant"), 1e-5)
    x[5, 7], x[100, 200], x[150:170, 20] = np.nan, np.inf, 3e38
    got, want = by_auto("", x, gaussian / 100)
    assert np.isfinite(want[140:]).all()
    np.testing.assert_allclose(got, want, 1e-5)
    gaussian[3, 4] += 1e-3
    by_auto("", x, gaussian, False)
    by_auto("", x, 0 * gaussian, False)


def like_scipy():
    rng = np.random.default_rng(7)
    for shape, window in [((100,), (8,)), ((30, 41), (4, 5)), ((9, 10, 11), (2, 3, 4))]:
        x, w = rng.standard_normal(shape), rng.standard_normal(window)
        np.save("w.npy", w)
        for pad, algo in itertools.product(["valid", "same", "full"], ["direct", "fft"]):
            got = tu.one(f"tconv -w w.npy --flip --pad {pad} --algo {algo}", x)
            tu.assert_close(got, scipy.signal.convolve(x, w, pad), 1e-12, (shape, pad, algo))
    x, w = rng.standard_normal((20, 30, 3)), rng.standard_normal((5, 3))
    np.save("w.npy", w)
    for border, mode in zip(BORDERS, ["constant", "nearest", "mirror", "reflect", "wrap"]):
        want = scipy.ndimage.correlate(x, w[..., None], mode=mode)
        for algo in ["direct", "gemm", "fft"]:
            got = tu.one(f"tconv -w w.npy --pad same --border {border} --algo {algo}", x)
            tu.assert_close(got, want, 1e-12, (border, algo))


def filter_forms():
    """Each way to write a filter equals the layer that it stands for."""
    rng = np.random.default_rng(8)
    call = Call(2, (9, 11), (3, 2), 1, 2, groups=4, dtype=np.float64, pad=((0, 0), (0, 0)))
    x, w = call.operands(rng)
    first, y = np.moveaxis(x, -1, 1), call.forward(x, w)
    single = replace(call, outs=1)
    each, shared = w[:, :, 0, :4], w[:, :, 0, 0]
    y_each = single.forward(x, w[..., :4])
    y_shared = single.forward(x, np.tile(w[..., :1], 4))
    for words, given, filter_, want in [
        ("--groups 4", x, w, y),
        ("--depthwise", x, w.reshape(3, 2, 4, 2), y),
        ("--depthwise --layout nchw", first, w.reshape(3, 2, 4, 2), np.moveaxis(y, -1, 1)),
        ("--groups 4 --layout nchw", first, w.transpose(3, 2, 0, 1), np.moveaxis(y, -1, 1)),
        ("--groups 4 --filter-layout owih", x, w.transpose(3, 1, 2, 0), y),
        ("--groups 4 --layout wnhc --filter-layout hwio", x.transpose(2, 0, 1, 3), w,
         y.transpose(2, 0, 1, 3)),
        ("--layout nhwc", x, each, y_each),
        ("--layout chw", first[0], each, np.moveaxis(y_each[0], -1, 0)),
        ("", x, shared, y_shared),
        ("--layout nhw", x[..., 0], shared, y_shared[..., 0]),
        ("", x[0, ..., 0], w[..., :2], y[0, ..., :2]),
    ]:
        record = {"x": np.ascontiguousarray(given), "w": np.ascontiguousarray(filter_)}
        for algo in ["direct", "gemm", "fft"]:
            got = tu.one(f"tconv -w @w {words} --algo {algo}", record)["x"]
            tu.assert_close(got, want, 1e-12, (words, algo))
        assert tu.call(["tgrad", "--check", "--wrt", "x,w", "--dy", "1", f"tconv -w @w {words}"],
                       record).returncode == 0, words


def types():
    for given, result in [("?", "f4"), ("u1", "f4"), ("i2", "f4"), ("i4", "f8"), ("u8", "f8"),
                          ("f2", "f2"), ("f4", "f4"), ("f8", "f8"), ("c8", "c8"), ("c16", "c16")]:
        got = tu.one("tconv -w [1,.5]", np.array([1, 0, 1, 1]).astype(given))
        tu.assert_same(got, np.array([1, 0.5, 1.5], result), given)
    got = tu.one("tconv -w @w", {"x": np.float32([1, 2]), "w": np.array([1j, 2])})["x"]
    tu.assert_same(got, np.complex64([4 + 1j]))


def slabs():
    """A tensor large enough to go in slabs gives what it does whole, as a field."""
    rng = np.random.default_rng(9)
    image = rng.standard_normal((2300, 1000), np.float32)
    for x, window, words in [
        (image, (5, 3), "--pad same --border reflect --bias 1"),
        (image, (31, 31), "--pad full --border symmetric"),
        (image, (3, 3), "--pad 2000:3,0 --stride 3,1 --dilation 7,1 --round ceil"),
        (image, (2, 2), "--stride 5,1 --pad 1 --border edge"),
        (image, (3, 3), "--pad same --border wrap"),
        (image, (4, 3), "--transpose --stride 3,1 --pad 2:1,0 --border reflect"),
        (image, (2, 1), "--transpose --stride 3,1 --bias 2"),
        (image.ravel(), (300,), "--pad same --flip"),
        (image.reshape(23, 100, 1000), (3, 3), "--layout chw --bias bias.npy"),
        (image.reshape(23, 100, 125, 8), (3, 3, 8, 8), "--pad same"),
        (image.reshape(115, 100, 200), (9, 9, 9), "--pad same"),
    ]:
        np.save("w.npy", rng.standard_normal(window))
        np.save("bias.npy", np.arange(23))
        np.save("x.npy", x)
        command = f"tconv -w w.npy {words}"
        from_file = subprocess.check_output(f"{command} x.npy", shell=True)
        assert tu.call(command, x).stdout == from_file, words
        tu.assert_close(tu.decode(from_file)[0], tu.one(command, {"x": x})["x"], 1e-5, words)
