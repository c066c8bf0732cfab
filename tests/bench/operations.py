"""Single operations beside PyTorch and NumPy. A row shows the faster peer of those that it has."""

import functools
import shlex

import numpy as np
import torch
import torch.nn.functional as F

from harness import assert_near, median_times, noise, rng, shell

INPUTS = {
    "square": lambda: noise(2048, 2048),
    "positive": lambda: np.abs(noise(2048, 2048)) + np.float32(0.1),
    "doubles": lambda: noise(2048, 1024).astype(float),
    "line": lambda: noise(1 << 22),
    "tens": lambda: noise(400_000, 10),
    "frames": lambda: noise(1 << 16, 64),
    "nhwc": lambda: noise(32, 56, 56, 64),
    "deep": lambda: noise(64, 7, 7, 2048),
    "stack": lambda: noise(256, 96, 96),
    "m1024": lambda: noise(1024, 1024),
    "m256": lambda: noise(256, 256),
    "narrow": lambda: noise(2048, 10),
    "vector": lambda: noise(2048),
    "order": lambda: rng.permutation(2048),
    "digits": lambda: rng.integers(0, 10, 400_000),
    "classes": lambda: rng.integers(0, 2048, 2048),
}


def nchw(x):
    return x.permute(0, 3, 1, 2)


def tmath(expression, names, in_torch, in_numpy=None):
    """The first input is x, and the second is w."""
    x, *others = names.split()
    options = "".join(f" -p w={name}.npy" for name in others)
    return f"tmath {shlex.quote(expression)}{options} {x}.npy", names, in_torch, in_numpy


def tool(call, names, in_torch, in_numpy=None):
    """The second input is the target."""
    x, *others = names.split()
    options = "".join(f" --target {name}.npy" for name in others)
    return f"{call}{options} {x}.npy", names, in_torch, in_numpy


def draws(call, in_torch, in_numpy=None):
    return call, "", in_torch, in_numpy


NORMAL = torch.distributions.Normal(1.0, 2.0, validate_args=False)
STUDENT = torch.distributions.StudentT(3.0, validate_args=False)

ROWS = [
    tmath("2 * x + 1", "square", lambda x: 2 * x + 1, lambda x: 2 * x + 1),
    tmath("gelu(x)", "square", F.gelu),
    tmath("exp(x)", "doubles", torch.exp, np.exp),
    tmath("x ** 2.2", "positive", lambda x: x ** 2.2, lambda x: x ** 2.2),
    tmath("sum(x, 0)", "square", lambda x: x.sum(0), lambda x: x.sum(0)),
    tmath("sum(x, 1)", "tens", lambda x: x.sum(1), lambda x: x.sum(1)),
    tmath("std(x, 1)", "square", lambda x: x.std(1, correction=0), lambda x: x.std(1)),
    tmath("argmax(x, 1)", "square", lambda x: x.argmax(1), lambda x: x.argmax(1)),
    tmath("softmax(x)", "square", lambda x: x.softmax(-1)),
    tmath("softmax(x)", "tens", lambda x: x.softmax(-1)),
    tmath("sort(x)", "line", None, np.sort),
    tmath("sort(x)", "square", lambda x: x.sort().values, np.sort),
    tmath("argsort(x)", "square", lambda x: x.argsort(stable=True)),
    tmath("transpose(x)", "square", lambda x: x.T.contiguous(), lambda x: x.T.copy()),
    tmath("take(x, w, 1)", "square order", lambda x, w: x[:, w], lambda x, w: x.take(w, 1)),
    tmath("x @ w", "m1024 m1024", torch.matmul, np.matmul),
    tmath("x @ w", "m256 m256", torch.matmul, np.matmul),
    tmath("x @ w", "square narrow", torch.matmul, np.matmul),
    tmath("x @ w", "square vector", torch.matmul, np.matmul),
    tmath("x @ w", "stack stack", torch.matmul, np.matmul),
    tool("tpool max --window 2", "nhwc", lambda x: F.max_pool2d(nchw(x), 2).permute(0, 2, 3, 1)),
    tool("tpool avg --window 2", "nhwc", lambda x: F.avg_pool2d(nchw(x), 2).permute(0, 2, 3, 1)),
    tool("tpool avg --global", "deep", lambda x: x.mean((1, 2))),
    tool("tfft --real --axes 1", "frames", torch.fft.rfft, np.fft.rfft),
    tool("tloss softmax-ce", "tens digits", F.cross_entropy),
    tool("tloss mse", "square positive", F.mse_loss),
    tool("tdist normal log-prob --loc 1 --scale 2", "square", NORMAL.log_prob),
    tool("tdist normal cdf --loc 1 --scale 2", "square", NORMAL.cdf),
    tool("tdist student-t log-prob --df 3", "square", STUDENT.log_prob),
    draws("tdist normal sample --shape 2048,2048", lambda: torch.randn(2048, 2048),
          lambda: noise(2048, 2048)),
    draws("tmath -n 'uniform([2048, 2048])'", lambda: torch.rand(2048, 2048),
          lambda: rng.random((2048, 2048), np.float32)),
]


@functools.cache
def make_input(name):
    values = INPUTS[name]()
    np.save(f"{name}.npy", values)
    return "x".join(map(str, values.shape))


def run_peer(function, names, wrap):
    result = function(*(wrap(np.load(f"{name}.npy")) for name in names))
    np.save("peer.npy", np.asarray(result))


def compare(is_random):
    ours, theirs = np.load("ours.npy"), np.load("peer.npy")
    if is_random:
        ours, theirs = (np.array([a.mean(), a.std()]) for a in (ours, theirs))
    if np.iscomplexobj(ours):
        ours, theirs = (a.view(a.real.dtype) for a in (ours, theirs))
    assert_near(ours, theirs, 1e-2 if is_random else 1e-4)


def title_of(command, names):
    words = [word for word in shlex.split(command) if not word.endswith(".npy")]
    call = " ".join(word for word in words if word not in ("tmath", "-n", "-p", "--target"))
    return f"{call}  {', '.join(make_input(name) for name in names)}"


def run_row(command, names, in_torch, in_numpy):
    names = names.split()
    title = title_of(command, names)
    run_ours = functools.partial(shell, f"{command} -o ours.npy")
    offers = ("PyTorch", in_torch, torch.from_numpy), ("NumPy", in_numpy, np.asarray)
    peers = {name: functools.partial(run_peer, function, names, wrap)
             for name, function, wrap in offers if function}
    run_ours()
    for run in peers.values():
        run()
        compare(is_random=not names)
    ours, *others = median_times([run_ours, *peers.values()], pause=0.15)
    theirs, peer = min(zip(others, peers))
    print(f"{title:<52}{ours * 1e3:6.1f}  {peer:<14}{theirs * 1e3:8.1f}{theirs / ours:7.2f}x",
          flush=True)


def operations():
    for row in ROWS:
        run_row(*row)


JOBS = [operations]
