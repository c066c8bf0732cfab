"""What the tests of datasets share."""

from pathlib import Path

import numpy as np

import tu
from file_bytes import encoded

KINDS = "coco", "yolo", "voc", "tfrecord", "tar"
PIXELS = np.random.default_rng(0).integers(0, 256, (20, 40, 3), np.uint8)
PNG = encoded(PIXELS)


def put(path, data):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(data.encode() if isinstance(data, str) else data)


def files(folder):
    """The bytes of each file, by its path below the folder."""
    paths = sorted(p for p in Path(folder).rglob("*") if p.is_file())
    return {str(p.relative_to(folder)): p.read_bytes() for p in paths}


def keys(command):
    return [r["key"].item().decode() for r in tu.run(command)]


def says(command, status, text, *records):
    """Runs a command that must exit so, with the text among its messages."""
    done = tu.call(command, *records)
    assert done.returncode == status and text in done.stderr.decode(), (command, done.stderr)
    return done


def has(record, **fields):
    for name, value in fields.items():
        assert record[name].tolist() == value, (name, record[name], value)
