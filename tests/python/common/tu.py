"""Streams and tool calls for the tests, by NumPy alone. A record is an array or a dict of them."""

import io
import os
import re
import shlex
import subprocess

import numpy as np


def encode(records):
    out = io.BytesIO()
    for record in records:
        if isinstance(record, dict):
            arrays = {name: as_array(value) for name, value in record.items()}
            record = np.zeros((), [(name, a.dtype, a.shape) for name, a in arrays.items()])
            for name, a in arrays.items():
                record[name] = a
        np.lib.format.write_array(out, np.asarray(record))
    return out.getvalue()


def as_array(value):
    a = np.asarray(value)
    return np.char.encode(a, "utf-8") if a.dtype.kind == "U" else a


def decode(data):
    source, records = io.BytesIO(data), []
    while source.tell() < len(data):
        a = np.load(source, max_header_size=1 << 24)
        records.append(a if a.dtype.names is None else {name: a[name] for name in a.dtype.names})
    return records


def save(path, *records):
    with open(path, "wb") as out:
        out.write(encode(records))


def save_hollow(path, shape, dtype):
    """Zeros that take no room on the disk."""
    np.lib.format.open_memmap(path, "w+", dtype, shape)


def load(path):
    with open(path, "rb") as source:
        return decode(source.read())


def call(command, *records, env=None):
    """Runs one command, a string or a list, with the records on its standard input."""
    words = shlex.split(command) if isinstance(command, str) else [str(w) for w in command]
    return subprocess.run(
        words, input=encode(records), capture_output=True, env={**os.environ, **(env or {})}
    )


def run(command, *records, env=None):
    """The records that a command writes. It must succeed."""
    done = call(command, *records, env=env)
    assert done.returncode == 0, f"{command}: exit {done.returncode}: {done.stderr.decode()}"
    return decode(done.stdout)


def some(command, *records, env=None):
    """The records of a command that must write at least one, as for a loop that checks them."""
    answers = run(command, *records, env=env)
    assert answers, f"{command}: no record"
    return answers


def one(command, *records, env=None):
    (record,) = run(command, *records, env=env)
    return record


def each(command, *records, env=None):
    """The records of a command that must answer each of these with one."""
    answers = run(command, *records, env=env)
    assert len(answers) == len(records), f"{command}: {len(answers)} of {len(records)} records"
    return answers


def fails(status, pattern, command, *records, env=None):
    """The command exits so, with one line on standard error that matches the regular expression."""
    done = call(command, *records, env=env)
    lines = done.stderr.decode(errors="replace").splitlines()
    assert done.returncode == status and len(lines) == 1, (command, done.returncode, lines)
    assert re.search(pattern, lines[0]), (command, pattern, lines[0])
    return done


def commas(values):
    return ",".join(map(str, values))


def has_lapack():
    with open(os.path.join(os.environ["BUILD"], "config.h")) as config:
        return "#define TU_SONAME_OPENBLAS" in config.read()


def cpu_levels():
    """The values of TU_CPU that this processor can run."""
    levels = [
        level
        for level in ("portable", "avx2", "avx512")
        if f"Kernels: {level}" in call("tcast --version", env={"TU_CPU": level}).stdout.decode()
    ]
    assert "portable" in levels, "tcast --version does not name its kernels"
    return levels


def assert_same(got, want, what=""):
    want = np.asarray(want)
    assert (got.dtype, got.shape) == (want.dtype, want.shape), (what, got.dtype, got.shape, want)
    np.testing.assert_array_equal(got, want, err_msg=str(what))


def assert_records(got, want):
    """The same fields in the same order, with the same values. Text may differ in width."""
    assert len(got) == len(want), (len(got), len(want))
    for a, b in zip(got, want):
        if not isinstance(b, dict):
            assert_same(a, b)
            continue
        assert list(a) == list(b), (list(a), list(b))
        for name, value in b.items():
            value = as_array(value)
            if value.dtype.kind == "S":
                assert a[name].tolist() == value.tolist(), (name, a[name], value)
            else:
                assert_same(a[name], value, name)


def assert_close(got, want, tolerance, what=""):
    """Within `tolerance` times the largest finite expected size; NaN and Inf must match."""
    want = np.asarray(want)
    assert got.shape == want.shape, (what, got.shape, want.shape)
    scale = np.abs(want[np.isfinite(want)]).max(initial=0)
    np.testing.assert_allclose(got, want, rtol=0, atol=tolerance * scale, err_msg=str(what))


def bf16_to_f32(a):
    return (a.reshape(-1).view("<u2").astype("<u4") << 16).view("<f4").reshape(a.shape)
