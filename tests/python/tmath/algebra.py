"""tmath's linear algebra, against NumPy."""

import resource
import subprocess

import numpy as np

import tu
from tmath.gradients import check, draw
from tmath.reference import agree, compute

TYPES = ("f8", 1e-11), ("c16", 1e-11), ("f4", 1e-6), ("c8", 1e-6)


def matrices(shape, dtype):
    return draw(shape, dtype[0] == "c").astype(dtype)


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def square():
    for dtype, tolerance in TYPES:
        for shape in (1, 1), (2, 3, 4, 4), (40, 40), (0, 3, 3), (2, 0, 0):
            a = matrices(shape, dtype)
            fields = {"a": a, "b": matrices((shape[-1], 2), dtype)}
            fields["h"] = a @ adjoint(a) + np.eye(shape[-1], dtype=dtype)
            texts = "inv(a); det(a); slogdet(a)[0]; slogdet(a)[1]; cholesky(h); eigh(a)[0]"
            stacked = "b" + "[None]" * (a.ndim - 2)
            texts = texts.split("; ") + ["eigvalsh(a, 'U')", f"solve(a, {stacked})"]
            agree([f"np.linalg.{text}" for text in texts], fields, tolerance)
            w, v, u = compute(["eigh(h)[0]", "eigh(h)[1]", "cholesky(h, upper=True)"], fields)
            assert v.dtype == dtype and w.dtype == a.real.dtype and not np.tril(u, -1).any()
            tu.assert_close(v * w[..., None, :] @ adjoint(v), fields["h"], 9 * tolerance)
            tu.assert_close(adjoint(u) @ u, fields["h"], 9 * tolerance)
    agree("""np.linalg.solve(i, [1, 2]); np.linalg.solve(i, [1j, 2]); np.linalg.det(i * 0)
          ; np.linalg.inv(i * nan); np.linalg.det(i * nan); np.linalg.slogdet(i * 0)[1]
          ; np.linalg.slogdet(i * 1e300)[1]""", {"i": np.array([[1, 2], [3, 4]])})


def oblong():
    for dtype, tolerance in TYPES:
        for shape in (5, 3), (3, 5), (2, 4, 4), (200, 40), (1, 1):
            a = matrices(shape, dtype)
            texts = [f"qr(a{mode})[{k}]" for mode in ("", ", 'complete'") for k in (0, 1)]
            texts += ["qr(a, 'r')", "svd(a, compute_uv=False)", "svd(a)[1]"]
            agree([f"np.linalg.{text}" for text in texts], {"a": a}, tolerance)
            for full in False, True:
                got = tu.one(["tmath", f"u, s, v = svd(a, {full})"], {"a": a})
                u, s, v = got["u"], got["s"], got["v"]
                assert [u.shape, s.shape, v.shape] == [r.shape for r in np.linalg.svd(a, full)]
                k = s.shape[-1]
                tu.assert_close(u[..., :k] * s[..., None, :] @ v[..., :k, :], a, 9 * tolerance)
                for q in u, adjoint(v):
                    assert np.abs(adjoint(q) @ q - np.eye(q.shape[-1])).max() < 9 * tolerance


def least_squares():
    for dtype, tolerance in TYPES:
        a, b = matrices((30, 4), dtype), matrices((30, 2), dtype)
        calls = "a, b", "a, b[:, 0]", "a[:3], b[:3]", "a[:, [0, 1, 1]], b", "a[:0], b[:0]"
        calls = [call + ", None" for call in calls] + ["a * [1, 1, 1, 0.0009765625], b, .01"]
        agree([f"np.linalg.lstsq({call})[{k}]" for call in calls for k in range(4)],
              {"a": a, "b": b}, tolerance)


def gradients():
    """The samples in the table have one matrix each, of full rank."""
    for is_complex in False, True:
        assert check("solve(a + 4 * eye(2), b)", is_complex, ((3, 1, 2, 2), (2, 2, 1)))
        assert check("solve(a + 4 * eye(2), b)", is_complex, ((3, 2, 2), (2,)))
        assert check("cholesky(a + 4 * eye(2), True) * det(b)", is_complex, ((2, 2, 2), (2, 2)))
        assert check("lstsq(a + 3 * eye(4, 2), b)[1]", is_complex, ((4, 2), (4,)))
        assert check("det(stack([a, b * [0, 1, 1]]))", is_complex, ((3, 3), (3, 3)))
    for text in "svd(x)[0]", "eigh(x)[1]", "qr(x)[1]", "otsu(x)", "histogram(x)[1]":
        tu.fails(2, "no gradient", ["tgrad", f"tmath sum({text})"], np.eye(2))


def threads_and_limits():
    a = draw((40, 150, 150), False)
    np.save("a.npy", a)
    text = "u, s, v = svd(x[:4]); i = inv(x); d = det(reshape(x, [-1, 3, 3]))"
    assert len({tu.call(["tmath", jobs, text, "a.npy"]).stdout for jobs in ("-j1", "-j5")}) == 1
    calls = subprocess.run("strace -f -e trace=clone,clone3 tmath -j1 'det(x[0])' a.npy -o d.npy",
                           shell=True, capture_output=True, text=True)
    assert "clone" not in calls.stderr, calls.stderr
    outcomes = set()
    for mib in 100, 230, 260, 300, 400, 700:
        done = subprocess.run(
            ["tmath", "-j4", "inv(x)", "a.npy", "-o", "i.npy"], capture_output=True, timeout=60,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (mib << 20,) * 2))
        assert done.returncode == 0 or b"out of memory" in done.stderr, (mib, done)
        outcomes.add(done.returncode)
    assert outcomes == {0, 1}
    tu.assert_close(np.load("i.npy"), np.linalg.inv(a), 1e-9)


def refusals():
    for message, text in (
        ("singular", "solve(ones([2, 2]), [1, 2])"), (r"at \[1\].*singular", "inv([[[1]], [[0]]])"),
        ("positive definite", "cholesky(-eye(2))"), ("square", "det(ones([2, 3]))"),
        ("matrices", "qr([1, 2])[0]"), ("as many rows", "solve(eye(2), ones(3))"),
        ("NaN", "svd(eye(2) * nan)[1]"), ("NaN", "eigh([[inf]])[0]"),
        ("NaN", "lstsq([[nan]], [1])[0]"), ("stack", "lstsq(ones([2, 2, 2]), ones(2))[0]"),
    ):
        tu.fails(1, message, ["tmath", "-n", text])
