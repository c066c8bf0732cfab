"""Pipelines, and the grid of tiles by plain Python."""

import itertools
import json
import subprocess

import process
import tu


def piped(command, *records, status=0, says=""):
    """The records of a shell pipeline, which must print nothing else but `says`."""
    done = subprocess.run([*process.BASH, command], input=tu.encode(records), capture_output=True)
    message = done.stderr.decode()
    assert done.returncode == status, (command, done.returncode, message)
    assert says in message and bool(says) == bool(message), (command, message)
    return tu.decode(done.stdout) if status in (0, 3) else None


def through(command, record, says=""):
    (answer,) = piped(command, record, says=says)
    return answer


def starts(length, size, overlap, pads=False):
    found = [0]
    while found[-1] + size < length:
        found.append(found[-1] + size - overlap)
    return found if pads else [max(0, min(start, length - size)) for start in found]


def corners(shape, size, overlap, pads=False):
    return list(itertools.product(*(starts(length, size, overlap, pads) for length in shape)))


def corner_of(tile):
    return tuple(json.loads(tile["tile"].item())["at"])
