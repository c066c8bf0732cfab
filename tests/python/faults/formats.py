"""Mishaps, for every format that is written and every kind of dataset."""

import os
import pathlib
import shlex
import shutil

import numpy as np

import process
import tu
from dataset_files import KINDS, files
from faults.mishaps import feed, interruptible, refuse_each_allocation, save_small_dataset

FORMATS = """npy npys npys.gz npz safetensors png jpg ppm tif webp bmp nii wav flac ogg
    csv tsv json csv.gz""".split()
TEXT = "csv", "tsv", "json"


def save_input(form, side=4):
    values = np.random.default_rng(0).integers(0, 256, (side, side))
    tu.save("x.npy", values.astype("u1"))
    if form in ("wav", "flac", "ogg"):
        tu.save("x.npy", {"x": values.astype("i2")[:, :2].repeat(side // 4, 0), "rate": 8000})


def make(words):
    done = process.run(words)
    assert done.returncode == 0, (words, done.stderr)
    return done.stdout


def assert_failed(done, cause, what):
    assert done.returncode == 1 and done.stderr.count(b"\n") == 1, (what, done.stderr)
    assert cause in done.stderr, (what, done.stderr)


def cut_at_every_length():
    """Text that ends early may be valid, so this is for the binary formats."""
    for form in (form for form in FORMATS if form not in TEXT):
        save_input(form)
        whole = make(["tfield", "x.npy", "--format", form])
        (wanted,) = tu.decode(process.run(["tfield"], whole).stdout)
        os.mkdir(form)
        needed = len(whole) - (2 if form == "jpg" else 0)  # A JPEG needs no end marker.
        first = 5 if form == "ppm" else 1  # Its first bytes are a table of one number.
        paths = [f"{form}/{length}" for length in range(first, needed)]
        for length, path in enumerate(paths, first):
            pathlib.Path(path).write_bytes(whole[:length])
        done = process.run(["tfield", "--skip-bad", *paths])
        kept = tu.decode(done.stdout)
        assert done.returncode == 3, (form, done.returncode)
        assert tu.encode(kept) == tu.encode([wanted] * len(kept)), (form, kept)
        missed = [path for path in paths if f": {path}: ".encode() not in done.stderr]
        assert not missed, missed


def assert_refused(reader, data, what):
    done = process.run([*reader, "-o", "next.npys"], data)
    assert done.returncode == 1 and not os.path.exists("next.npys"), (what, done)
    return done.stderr


def failure_travels():
    """From a wrong call, from a failure before or after a record, and from a signal."""
    for form in FORMATS:
        for side in 4, 200:
            save_input(form, side)
            for more in ["--no-such"], ["absent"], ["x.npy", "absent"]:
                sent = process.run(["tfield", "--format", form, *more]).stdout
                reader = ["tfield", "--skip-bad"] if form in TEXT else ["tfield"]
                message = assert_refused(reader, sent, form)
                assert b"cut short" in message, (form, more, message)
            with interruptible(["tfield", "--format", form]) as child:
                for data in pathlib.Path("x.npy").read_bytes(), b"\x93":
                    feed(child, data)
                child.terminate()
                assert_refused(["tfield"], child.stdout.read(), (form, "signal"))


def failure_travels_with_datasets():
    save_small_dataset()
    for kind in "tfrecord", "tar":
        for inputs in ["absent"], ["set.npys", "absent"]:
            sent = process.run(["twrite", kind, "-", *inputs]).stdout
            assert_refused(["tread", "-"], sent, (kind, inputs))
    sent = process.run(["tfield", "--drop", "image", "set.npys", "absent", "--format", "jsonl"])
    assert_refused(["tread", "-", "--skip-bad"], sent.stdout, "jsonl")


def full_disk():
    """The room runs out at the start, in the middle or at the last byte."""
    for form in FORMATS:
        for side in 4, 600:
            save_input(form, side)
            path = pathlib.Path(f"out.{form}")
            words = ["tmath", "x[::-1]", "x.npy", "-j2", "-o", path]
            make(words)
            size = path.stat().st_size
            path.write_bytes(b"old")
            for room in 3, size // 2, size - 1:
                assert_failed(process.run(words, file_limit=room), b"too large", (form, room))
                assert path.read_bytes() == b"old" and len(os.listdir()) == 2, (form, room)
            with open("/dev/full", "wb") as full:
                done = process.run(["tfield", "x.npy", "--format", form], stdout=full)
            assert_failed(done, b"No space left", form)
            path.unlink()


def full_disk_under_datasets():
    """Whichever file is the first not to fit, none is left."""
    save_small_dataset()
    for kind in KINDS:
        path = pathlib.Path(kind)
        words = ["twrite", kind, path, "set.npys"]
        make(words)
        wanted = files(path)
        assert wanted, kind
        for size in {len(data) for data in wanted.values()}:
            shutil.rmtree(path)
            assert_failed(process.run(words, file_limit=size - 1), b"too large", (kind, size))
            assert not list(path.iterdir()), (kind, size)


def failed_allocations():
    for form in FORMATS:
        save_input(form)
        path, back = pathlib.Path(f"out.{form}"), pathlib.Path("back.npys")
        refuse_each_allocation(["tfield", "-j1", "x.npy", "-o", path], path)
        refuse_each_allocation(["tfield", "-j1", path, "-o", back], back)


def failed_allocations_in_datasets():
    save_small_dataset()
    for kind in KINDS:
        path, back = pathlib.Path(kind), pathlib.Path("back.npys")
        refuse_each_allocation(["twrite", "-j1", kind, path, "set.npys"], path)
        refuse_each_allocation(["tread", "-q", "-j1", path, "-o", back], back)


def datasets_in_odd_paths():
    save_small_dataset()
    for kind in KINDS:
        path = f"Données d'été: n° 1 #[*]/{kind} 图"
        make(["twrite", kind, path, "set.npys", "--image-format", "png"])
        got = {r["key"].item().decode(): r for r in tu.run(f"tread {shlex.quote(path)}")}
        assert sorted(got) == ["c", "à b"], (kind, got)
        assert got["à b"]["classes"].tolist() == ["chat é".encode()], kind
        tu.assert_close(got["à b"]["boxes"], [[1, 1, 3, 4]], 1e-6, kind)
