"""Samples for twrite, and runs of it that are still under way."""

import subprocess

import numpy as np

import tu
from dataset_files import keys


def picture(seed):
    return np.random.default_rng(seed).integers(0, 256, (6, 8, 3), np.uint8)


def sample(key, seed=None, classes=("cat", "dog"), **more):
    image = picture(ord(key[-1]) if seed is None else seed)
    box = [1, 1, 3 + (seed or 0) % 3, 5]
    return dict(key=key, image=image, boxes=np.float32([box]), labels=[0], classes=classes, **more)


def names(command):
    return sorted(key.split("/")[-1] for key in keys(command))


def start(command, *records):
    """A job that has been sent these records, and waits for more."""
    job = subprocess.Popen(command.split(), stdin=subprocess.PIPE, stderr=subprocess.PIPE)
    job.stdin.write(tu.encode(records))
    job.stdin.flush()
    return job
