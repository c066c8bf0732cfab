"""A definition of tconv in NumPy, seeded random calls, and the checks of one against the other."""

import itertools
import os
from dataclasses import dataclass

import numpy as np

import tu

BORDERS = ["zero", "edge", "reflect", "symmetric", "wrap"]
LEVELS = tu.cpu_levels()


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
            f" --stride {tu.commas(self.stride)} --dilation {tu.commas(self.dilation)}"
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
    stage += f" --output-size {tu.commas(call.size)}"
    dx, dw = call.gradients(x, w, dy)
    for algo in call.algorithms():
        got = tu.one(f"{stage} --algo {algo}", record)["x"]
        call.assert_close(got, call.stored(dx + bias), algo)
    back = tu.one(["tgrad", "--wrt", "x,w", "--dy", "@dy", stage], record)
    call.assert_close(back["x"], call.stored(call.forward(x, w)), "back")
    call.assert_close(back["w"], call.stored_filter(dw), "back")
