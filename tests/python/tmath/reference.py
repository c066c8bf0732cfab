"""What tmath's tests share: its table of functions, and giving one text to both it and NumPy."""

import numpy as np
import scipy.special

import tu

NUMPY = {
    **vars(np),
    **{
        name: getattr(scipy.special, name)
        for name in "softmax log_softmax logsumexp erf erfc ndtr digamma".split()
    },
    "abs": np.abs, "min": np.min, "max": np.max, "round": np.round,
    "np": np,
    "norm": np.linalg.norm,
    "sliding_window_view": np.lib.stride_tricks.sliding_window_view,
    "lgamma": scipy.special.gammaln,
    "sigmoid": scipy.special.expit,
    "softplus": lambda x: np.logaddexp(x, 0),
    "gelu": lambda x: np.where(x == -np.inf, 0, x * scipy.special.ndtr(x)),
    "silu": lambda x: np.where(x == -np.inf, 0, x * scipy.special.expit(x)),
    "relu": lambda x: np.maximum(x, 0),
    "leaky_relu": lambda x, negative_slope=0.01: np.where(x > 0, x, x * negative_slope),
    "complex": lambda real, imag: real + 1j * imag,
    "argsort": lambda x, axis=-1: np.argsort(x, axis, kind="stable"),
}
ON_LAPACK = "solve lstsq inv det slogdet cholesky qr eigh eigvalsh svd".split()


def functions():
    """Each function's signature, meaning and sample call."""
    listing = tu.call("tmath --functions")
    assert listing.returncode == 0 and listing.stdout, listing.stderr
    return [line.split("\t") for line in listing.stdout.decode().splitlines()]


def compute(texts, fields, options=(), env=None):
    program = "\n".join(f"r{i} = {text}" for i, text in enumerate(texts))
    record = tu.one(["tmath", *options, "--", program], fields, env=env)
    return [record[f"r{i}"] for i in range(len(texts))]


def agree(texts, fields, tolerance=1e-12, env=None, pointwise=False):
    """Texts are a list, or one string with semicolons. NumPy works in double precision.

    The tolerance is a share of the largest value, or if pointwise of each value itself.
    """
    texts = [t.strip() for t in texts.split(";")] if isinstance(texts, str) else texts
    wide = {
        name: a.astype(np.result_type(a, float)) if a.dtype.kind in "fc" else a
        for name, a in fields.items()
    }
    for text, got in zip(texts, compute(texts, fields, env=env)):
        with np.errstate(all="ignore"):
            want = np.asarray(eval(text, NUMPY, wide))
        assert got.dtype.kind == want.dtype.kind.replace("U", "S"), (text, got.dtype, want.dtype)
        assert got.shape == want.shape, (text, got.shape, want.shape)
        if want.dtype.kind not in "fc":
            np.testing.assert_array_equal(got, tu.as_array(want), text)
        elif pointwise:
            np.testing.assert_allclose(got, want, tolerance, 0, err_msg=text)
        else:
            tu.assert_close(got, want, tolerance, text)
