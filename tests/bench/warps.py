"""taugment's geometry beside OpenCV's, on one thread. Each side reads a stream of pictures, which
is .npy files back to back, and writes another."""

import os
from pathlib import Path

import cv2
import numpy as np

from harness import median_times, shell

HEIGHT, WIDTH = 480, 640
STREAM_BYTES = 40e6
KINDS = {"RGB u8": (3, np.uint8), "grey u8": (1, np.uint8), "RGB f32": (3, np.float32),
         "grey f32": (1, np.float32)}


def read_stream(path):
    with open(path, "rb") as stream:
        while stream.tell() < os.path.getsize(path):
            yield np.load(stream)


def write_stream(path, pictures):
    with open(path, "wb") as stream:
        for picture in pictures:
            np.save(stream, picture)


def make_pictures(kind, shrink):
    """They are smooth, so that a filter's width hardly changes the result."""
    channels, dtype = KINDS[kind]
    photo = cv2.imread(str(Path(os.environ["SOURCE"], "data/photos/cat.png")))
    photo = cv2.GaussianBlur(cv2.resize(photo, (WIDTH // shrink, HEIGHT // shrink)), None, 3)
    photo = (photo if channels == 3 else photo[..., 0]).astype(dtype)
    count = round(STREAM_BYTES / photo.nbytes / shrink**2)
    write_stream("x.npys", (photo + dtype(i % 16) for i in range(count)))
    return count


def warp(function, rows, method):
    """OpenCV counts from a pixel's centre, and we from its corner."""
    shift = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
    return lambda picture, matrix: function(
        picture, (np.linalg.inv(shift) @ matrix @ shift)[:rows], (WIDTH, HEIGHT), flags=method)


ROTATE = warp(cv2.warpAffine, 2, cv2.INTER_LINEAR)
ROTATE_NEAREST = warp(cv2.warpAffine, 2, cv2.INTER_NEAREST)
PERSPECTIVE = warp(cv2.warpPerspective, 3, cv2.INTER_LINEAR)
BYTES = ["RGB u8", "grey u8"]

# The options, the same in OpenCV, the kinds of picture, and how many times smaller they start.
ROWS = [
    ("--rotate 17", ROTATE, KINDS, 1),
    ("--rotate 17 --method nearest", ROTATE_NEAREST, BYTES, 1),
    ("--hflip", lambda picture, _: cv2.flip(picture, 1), BYTES, 1),
    ("--rot90 1", lambda picture, _: cv2.rotate(picture, cv2.ROTATE_90_COUNTERCLOCKWISE), BYTES, 1),
    ("--perspective --no-antialias", PERSPECTIVE, [*BYTES, "grey f32"], 1),
    ("--perspective", PERSPECTIVE, BYTES, 1),
    (f"--resize {HEIGHT},{WIDTH}", lambda picture, _: cv2.resize(picture, (WIDTH, HEIGHT)),
     ["RGB f32", "grey f32"], 2),
]


def compare(count):
    """OpenCV blends the picture's edge with the fill, so a few pixels may be far apart."""
    pictures = (record["x"] for record in read_stream("ours.npys"))
    pairs = list(zip(pictures, read_stream("peer.npys")))
    assert len(pairs) == count
    for ours, theirs in pairs:
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        share = np.mean(cv2.absdiff(ours, theirs) > 2)
        assert share < 0.02, f"{share:.1%} of the values differ"


def run_row(options, function, kind, shrink):
    count = make_pictures(kind, shrink)
    command = f"taugment -j1 --seed 1 --trace {options} x.npys -o ours.npys"
    shell(command)
    matrices = [record["transform"].copy() for record in read_stream("ours.npys")]

    def peer():
        write_stream("peer.npys", map(function, read_stream("x.npys"), matrices))

    peer()
    compare(count)
    ours, theirs = median_times([lambda: shell(command), peer], runs=2, pause=0)
    title = f"{options}, {count} {kind}"
    print(f"{title:<46}{ours * 1e3:8.1f}  {'OpenCV, 1 thread':<18}{theirs * 1e3:8.1f}"
          f"{theirs / ours:7.2f}x", flush=True)


def warps():
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    for options, function, kinds, shrink in ROWS:
        for kind in kinds:
            run_row(options, function, kind, shrink)
    cv2.setNumThreads(threads)


JOBS = [warps]
