"""Tensors that travel in slabs, and the memory that they take."""

import gzip
import json
import os

import numpy as np

import process
import tu
from process import peak_memory, shell

MIB = 1 << 20


def large(shape, code="<f4"):
    return (np.arange(np.prod(shape)) % 1009 / 4).astype(code).reshape(shape)


def any_way_in():
    x = large((2311, 1013))
    tu.save("x.npy", x)
    tu.save("swapped.npy", x.astype(">f4"))
    tu.save("fortran.npy", np.asfortranarray(x))
    tu.save("misaligned.npys", np.uint8([1]), x)
    with gzip.open("x.gz", "wb", 1) as packed:
        packed.write(tu.encode([x]))
    first, second = "tcast f64 --mean 3", "tcast i16 --round stochastic --seed 1"
    leading = len(tu.encode([np.zeros(1, "f8")]))
    wanted = shell(f"{first} x.npy | {second}")
    (got,) = tu.decode(wanted)
    assert got.shape == x.shape and np.abs(got - (x - 3)).max() == 0.75
    for command in (
        f"cat x.npy | {first} -j1 | {second} -j3",
        f"{first} x.gz | {second} --skip-bad",
        f"{first} swapped.npy | {second}",
        f"{first} misaligned.npys | tail -c +{leading + 1} | {second}",
        f"tpipe '{first} | {second}' x.npy",
        f"tpipe '{first} | {second}' fortran.npy",
        f"cat x.npy | tpipe '{first} --skip-bad | {second}'",
    ):
        assert shell(command) == wanted, command


def any_way_out():
    for shape in (2_200_003,), (2, 1_100_001), (1, 2_200_003):
        x = large(shape)
        tu.save("s.npys", x, x + 1)
        shell("cat s.npys | tcast f16 --stack -o stack.npy && tcast f16 s.npys -o '{n}.npy'")
        tu.assert_same(np.load("stack.npy"), np.stack([x, x + 1]).astype("f2"))
        tu.assert_same(np.load("1.npy"), (x + 1).astype("f2"))
    packed = shell("tbatch s.npys --format npys.gz -j1")
    assert gzip.decompress(packed) == tu.encode([x, x + 1])
    assert shell("cat s.npys | tcast f32 --format npys.gz -j3") == packed
    noise = np.random.default_rng(0).integers(0, 256, (4 << 20) - 128, "u1")
    assert gzip.decompress(tu.call("tbatch --format npy.gz", noise).stdout) == tu.encode([noise])
    records = [np.ones(3, "f2"), x.astype("f2"), np.zeros(2, "f2")]
    assert tu.call("tpipe 'tcast f64 | tcast f16' -j4", *records).stdout == tu.encode(records)


def long_rows():
    """Rows too long for a slab are cut too, and put together for the stages that need them."""
    for shape in (1, 2_200_003), (2, 1, 3, 700_001), (2, 700_001, 3):
        x = large(shape)
        tu.save("x.npy", x)
        for stages, wanted in (
            ("tcast f64 --mean 1 | tbatch", x.astype("f8") - 1),
            ("tcast f64 | tcast f32 --skip-bad", x),
            ("tcast f64 | tbatch --split --stack", x.astype("f8")),
            ("tcast f64 | tcast f16 --stack", x.astype("f2")[None]),
        ):
            for command in f"cat x.npy | {stages}", f"tpipe '{stages}' x.npy":
                assert shell(command) == tu.encode([wanted]), (shape, command)
        assert shell("tinfo --json <x.npy") == shell("cat x.npy | tpipe 'tcast f32 | tinfo --json'")
        assert str(shape).encode() in shell("cat x.npy | tinfo")
    tu.assert_same(tu.one("tcast f32 --mean 1,2,3", x), x - np.float32([1, 2, 3]))
    tu.assert_same(tu.one("tconv -w [1,1] --algo direct", x), x[:, 1:] + x[:, :-1])
    tu.assert_same(tu.one("tmath -p k=1,2,3 'x * k'", x), x * np.float32([1, 2, 3]))
    x[1, 700_000, 1] = -1
    for command in "tmath 'assert(x >= 0)'", "tcast u8":
        tu.fails(1, r"\[1, 700000, 1\]", command, x)
    table = tu.call("tcast i64 --format csv", large((2, 1_100_001), "i8")).stdout
    assert [line.count(b",") for line in table.splitlines()] == [1_100_000] * 2


def failure_inside():
    x = large((3000, 1000))
    x[2999, 5] = -1
    small = np.ones(2, "u1")
    done = tu.fails(1, r"\[2999, 5\]", "tcast u8", small, x)
    assert process.run(["tcast", "u8", "-o", "out.npys"], done.stdout).returncode == 1
    assert process.run(["tcast", "f16", "-o", "{n}.npy"], tu.encode([x])[:-1]).returncode == 1
    assert os.listdir() == []
    done = tu.call("tcast u8 --skip-bad", small, x, small)
    assert (done.returncode, done.stdout) == (3, tu.encode([small, small]))


def bounded_memory():
    tu.save_hollow("x.npy", (1 << 16, 1 << 10), "f4")
    for command in (
        "tcast f16 x.npy | tcast u8 | tcast u8 --stack -o out.npy",
        "tpipe 'tcast f64 | tcast u8' x.npy x.npy >/dev/null",
        "ulimit -v 150000; tcast u8 -j1 x.npy >/dev/null",
        "tfft --real x.npy >/dev/null",
    ):
        assert peak_memory(command) < 100 * MIB, command
    assert np.load("out.npy", mmap_mode="r").shape == (1, 1 << 16, 1 << 10)
    assert peak_memory("tconv -w [[1,2],[3,4]] x.npy >/dev/null") < 220 * MIB
    assert peak_memory("tmath 'n = 1' x.npy | tcast f64 | tmath x+n | tinfo >/dev/null") < 100 * MIB
    tu.save_hollow("x.npy", (1, 2, 1 << 25), "f4")
    assert peak_memory("tcast f16 x.npy | tmath x+1 | tinfo >/dev/null") < 100 * MIB


def failed_allocation():
    tu.save_hollow("x.npy", (1, 1 << 26), "f4")
    with open("out.npy", "w") as old:
        old.write("old")
    for more in [], ["--skip-bad"]:
        words = ["tcast", "f64", "x.npy", "-o", "out.npy", "--format", "idx", *more]
        done = process.run(words, memory_limit=500 * MIB)
        assert done.returncode == 1 and done.stderr.count(b"\n") == 1, done
        assert b"out of memory" in done.stderr and os.path.getsize("out.npy") == 3
        assert b"(1, 67108864)" in done.stderr and b"in parts" in done.stderr


def with_small_fields():
    """They come before a huge one in a pipe, and have their places again after it."""
    x = large((17, 1000, 1001))
    record = {"key": "a", "x": x, "after": np.arange(3)}
    tu.save("r.npys", record, {**record, "key": "b"})
    wanted = shell("tpipe 'tcast f64 | tmath x+1 | tcast f32' r.npys")
    assert shell("cat r.npys | tcast f64 | TMPDIR=/nowhere tmath x+1 | tcast f32") == wanted
    for got in tu.decode(wanted):
        tu.assert_same(got["x"], x + 1)
        tu.assert_same(got["after"], record["after"])
    lines = shell("tbatch r.npys | tinfo --json").splitlines()
    assert [list(json.loads(line)["fields"]) for line in lines] == [["key", "x", "after"]] * 2
    assert shell("tbatch r.npys | tfield --get after --format csv") == b"0\n1\n2\n" * 2
    cut = process.run(["tfield", "--get", "after", "-o", "after.npys"], wanted[:-9])
    assert cut.returncode == 1 and not os.path.exists("after.npys")
