"""Small datasets, and what a stream says of their samples."""

import subprocess

import numpy as np

import process
import tu
from dataset_files import put
from dataset_writers import picture
from file_bytes import encoded

NAMES = ["car", "kite", "bus", "person"]


def shell(script, status=0):
    """What the script says on standard error."""
    done = subprocess.run([*process.BASH, script], capture_output=True, stdin=subprocess.DEVNULL)
    assert done.returncode == status, (script, done.returncode, done.stderr.decode())
    return done.stderr.decode()


def text(tensor):
    return np.char.decode(tensor, "utf-8").tolist()


def scene(seed, labels, key=None, classes=NAMES, **more):
    boxes = np.float32([[i, 1, i + 2, 5] for i in range(len(labels))]).reshape(-1, 4)
    return dict(key=key or f"p{seed:02}", image=picture(seed), boxes=boxes,
                labels=np.int64(labels), classes=classes, **more)


def scenes(count):
    rng = np.random.default_rng(count)
    return [scene(i, rng.integers(0, 4, i % 5)) for i in range(count)]


def write(kind, path, records):
    tu.run(f"twrite {kind} {path} --image-format png", *records)


def class_folders(path, **counts):
    for place, (name, count) in enumerate(counts.items()):
        for i in range(count):
            put(f"{path}/{name}/{i}.png", encoded(picture(100 * place + i)))


def names_of(record):
    classes = text(record["classes"])
    return [classes[i] for i in np.ravel(record.get("label", record.get("labels")))]


def contents(records):
    """Each sample's pixels and classes, whatever its key and its place."""
    return sorted((r["image"].tobytes(), names_of(r)) for r in records)


def parts_of(records):
    """The part of each picture, none of which may be there twice."""
    parts = {r["image"].tobytes(): text(r["split"]) for r in records}
    assert len(parts) == len(records)
    return parts
