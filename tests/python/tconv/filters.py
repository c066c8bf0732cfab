"""The forms, layouts and types of tconv's filter."""

import functools
import itertools
import re
from dataclasses import replace

import numpy as np
import scipy.ndimage
import scipy.signal

import tu
from conv import BORDERS, LEVELS, Call, calls, check_forward, check_gradients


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
        tu.one(["tgrad", "--check", "--wrt", "x,w", "--dy", "1", f"tconv -w @w {words}"], record)


def random_forms():
    """Plain, per-channel and depthwise filters, flipped, on a stream that has them remembered."""
    for rng, call in calls(12, 12):
        form = rng.choice(["plain", "each", "depthwise"])
        call = replace(call, ins=1, outs=min(call.outs, 3) if form == "depthwise" else 1,
                       groups=min(call.groups * call.ins, 20), outputs_first=False)
        x, w = call.operands(rng)
        if form == "plain":
            w = np.repeat(w[..., :1], call.groups, -1)
        dy = call.draw(rng, call.forward(x, w).shape)
        dx, dw = call.gradients(x, w, dy)
        own_w, own_dw = (
            np.flip(a.reshape(*call.window, call.groups, call.outs), range(len(call.window)))
            for a in (w, dw))
        if form != "depthwise":
            own_w, own_dw = own_w[..., 0], own_dw[..., 0]
        if form == "plain":
            own_w, own_dw = own_w[..., 0], own_dw.sum(-1)
        np.save("w.npy", own_w.astype(call.dtype))
        words = re.sub(r"--filter-layout \w+ --groups \d+", "--flip", call.words())
        words += " --depthwise" * (form == "depthwise")
        records = [{"x": call.stored(x), "dy": call.stored(dy)}] * 3
        for algo in call.algorithms():
            stage = f"tconv -w @w {words} --algo {algo}"
            for got in tu.each(f"{stage} -p w=w.npy", *records):
                call.assert_close(got["x"], call.stored(call.forward(x, w)), (form, algo))
            for name, want in [("x", call.stored(dx)), ("w", own_dw)]:
                back = ["tgrad", "-p", "w=w.npy", "--wrt", name, "--dy", "@dy", stage]
                for got in tu.each(back, *records):
                    call.assert_close(got[name], want, (name, form, algo))


def filters_read_in_pieces():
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


def auto_and_direct(words, x, w, is_separable=True, env=None):
    """Both results, once auto has said that it does or does not take the kernel apart."""
    done = tu.call(f"tconv -w @w {words} -v", {"x": x, "w": w}, env=env)
    assert done.returncode == 0, (words, done.stderr)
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
        got, want = auto_and_direct(words, x, w, env={"TU_CPU": level})
        tu.assert_close(got, want, 2e-5 if dtype == "f4" else 1e-13, (words, level))

    x = rng.integers(256, size=(200, 300)).astype("f4")
    binomial = np.float32([1, 8, 28, 56, 70, 56, 28, 8, 1])
    tu.assert_same(*auto_and_direct("", x, outer(binomial[1:-1], binomial) / 1024))
    bell = np.exp(-np.linspace(-3, 3, 15) ** 2 / 2)
    gaussian = outer(bell, bell).astype("f4")
    tu.assert_close(auto_and_direct("--pad same", x, gaussian)[0],
                    scipy.ndimage.correlate(x, gaussian, mode="constant"), 1e-5)
    spoilt = x.copy()
    spoilt[5, 7], spoilt[100, 200], spoilt[150:170, 20] = np.nan, np.inf, 3e38
    got, want = auto_and_direct("", spoilt, gaussian / 100)
    assert np.isfinite(want[140:]).all()
    np.testing.assert_allclose(got, want, 1e-5)
    gaussian[3, 4] += 1e-3
    x[5, 7], x[100, 200] = np.nan, np.inf
    for w in gaussian, 0 * gaussian:
        tu.assert_close(*auto_and_direct("", x, w, is_separable=False), 1e-5)


def types():
    for given, result in [("?", "f4"), ("u1", "f4"), ("i2", "f4"), ("i4", "f8"), ("u8", "f8"),
                          ("f2", "f2"), ("f4", "f4"), ("f8", "f8"), ("c8", "c8"), ("c16", "c16")]:
        got = tu.one("tconv -w [1,.5]", np.array([1, 0, 1, 1]).astype(given))
        tu.assert_same(got, np.array([1, 0.5, 1.5], result), given)
    got = tu.one("tconv -w @w", {"x": np.float32([1, 2]), "w": np.array([1j, 2])})["x"]
    tu.assert_same(got, np.complex64([4 + 1j]))
