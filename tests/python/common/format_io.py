"""Files in and out of a tool that changes nothing, as bytes."""

import io
import os
import re
import subprocess

import numpy as np
from PIL import Image

import tu

TYPES = "? u1 u2 u4 u8 i1 i2 i4 i8 f2 f4 f8 c8 c16".split()
NAN, INF = np.nan, np.inf


def noise(dtype, shape):
    """Values from the whole of an integer type, or floats of many sizes."""
    random, dtype = np.random.default_rng(7), np.dtype(dtype)
    if dtype.kind in "iu":
        return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, True)
    x = random.normal(size=shape) * 10.0 ** random.integers(-5, 4, shape)
    return np.asarray({"b": x > 0, "c": x * (1 + 2j)}.get(dtype.kind, x), dtype)


def photo():
    with Image.open(os.environ["DATA"] + "/photos/cat.png") as image:
        return image.convert("RGB").crop((100, 80, 167, 125))


def opened(data):
    return Image.open(io.BytesIO(data))


def feed(data, *options):
    data = data.encode() if isinstance(data, str) else data
    return subprocess.run(["tbatch", *options], input=data, capture_output=True)


def read_all(data):
    done = feed(data)
    assert done.returncode == 0, (data[:200], done.stderr)
    return tu.decode(done.stdout)


def read(data):
    (record,) = read_all(data)
    return record


def write(kind, *records):
    done = feed(tu.encode(records), "--format", kind)
    assert done.returncode == 0, done.stderr
    return done.stdout


def refuses_file(data, pattern, *options):
    done = feed(data, *options)
    lines = done.stderr.decode(errors="replace").splitlines()
    assert done.returncode == 1 and len(lines) == 1, (data[:200], done.returncode, lines)
    assert re.search(pattern, lines[0]), (data[:200], pattern, lines)
    return done


def refuses_record(kind, record, pattern):
    """The pipe gets nothing but the mark of a failed writer."""
    mark = b"\0" if kind in ("csv", "tsv", "json", "jsonl") else b"\x93"
    assert refuses_file(tu.encode([record]), pattern, "--format", kind).stdout == mark


def assert_fields(got, want):
    assert list(got) == list(want), (list(got), list(want))
    for name in want:
        tu.assert_same(got[name], tu.as_array(want[name]), name)


def hard_floats():
    random = np.random.default_rng(1)
    any_bits = random.integers(0, 2**64, 3000, "u8").view("f8")
    usual = random.normal(size=20000) * 10.0 ** random.integers(-9, 17, 20000)
    edges = [0.0, -0.0, 0.1, 1e-7, 1e14, 1e15, 1e22, 1e23, 5e-324, 2.0**53, NAN, INF, -INF]
    powers = 10.0 ** np.arange(-9, 20)
    return np.concatenate([any_bits[np.isfinite(any_bits)], usual, powers, edges])
