"""Cutting into tiles, a step on each, and blending them again, beside a loop in NumPy."""

import functools
import itertools

import numpy as np

from harness import Race, rng, same_files


def weighted_spans(length, size, overlap):
    """Ramps across the middle half of each overlap, which sum to 1."""
    starts = [*range(0, length - size, size - overlap), length - size]
    depth = np.arange(size) + 0.5
    weights = np.ones((len(starts), size))
    for i, shared in enumerate(size - np.diff(starts)):
        ramp = np.clip(2 * depth / shared - 0.5, 0, 1)
        weights[i] *= ramp[::-1]
        weights[i + 1] *= ramp
    spans = [slice(at, at + size) for at in starts]
    sums = np.zeros(length)
    for span, own in zip(spans, weights):
        sums[span] += own
    return [(span, np.float32(own / sums[span])) for span, own in zip(spans, weights)]


def tile_loop(size, overlap, axes):
    x = np.load("x.npy", mmap_mode="r")
    shares = [[(span, weights.reshape(size, *[1] * (x.ndim - 1 - axis)))
               for span, weights in weighted_spans(x.shape[axis], size, overlap)]
              for axis in range(axes)]
    whole = np.zeros(x.shape, np.float32)
    for place in itertools.product(*shares):
        window, weights = zip(*place)
        tile = x[window].astype(np.float32)
        tile -= tile.mean()
        tile *= functools.reduce(np.multiply, weights)
        whole[window] += tile
    np.save("peer.npy", whole)


def race(title, shape, layout, size, overlap):
    """The step makes tiles differ where they overlap, as ttile skips the blending otherwise."""
    np.save("x.npy", rng.integers(0, 256, shape, np.uint8))
    pipeline = (f"ttile --size {size} --overlap {overlap} --layout {layout} x.npy | tcast f32 |"
                ' tmath "x - mean(x)" | ttile --join')
    peer = functools.partial(tile_loop, size, overlap, len(layout.rstrip("c")))
    return Race(title, f"tpipe '{pipeline}' -o ours.npy", {"NumPy": peer}, same_files())


def tiles():
    return race("4000x4000x3 in tiles of 640, overlap 64", (4000, 4000, 3), "hwc", 640, 64)


def volume_tiles():
    return race("256^3 in tiles of 64, overlap 16", (256,) * 3, "dhw", 64, 16)


JOBS = [tiles, volume_tiles]
