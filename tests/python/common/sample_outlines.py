"""Samples with outlines, and what the outlines cover, by NumPy alone."""

import numpy as np

GAP = [[np.nan, np.nan]]


def padded(rows, blank, dtype, *tail):
    out = np.full((len(rows), max(map(len, rows), default=0), *tail), blank, dtype)
    for to, row in zip(out, rows):
        to[: len(row)] = np.reshape(row, (-1, *tail))
    return out


def pieces(row):
    """The polygons of a row of box_polygons."""
    parts = np.split(row, np.flatnonzero(np.isnan(row[:, 0])))
    return [p for p in (p[~np.isnan(p[:, 0])] for p in parts) if len(p)]


def to_runs(mask):
    flat = np.r_[0, mask.T.ravel(), 2]
    return np.diff(np.r_[0, np.flatnonzero(np.diff(flat))])


def from_runs(runs, size):
    assert runs.sum() == np.prod(size), (runs.sum(), size)
    return np.repeat(np.arange(len(runs)) % 2, runs).reshape(size[::-1]).T.astype(bool)


def covers(polygons, x, y):
    """Whether points lie in any of the polygons, each by the even-odd rule."""
    union = np.zeros(np.shape(x), bool)
    for corners in polygons:
        inside = np.zeros_like(union)
        for (ax, ay), (bx, by) in zip(corners, np.roll(corners, -1, 0)):
            if ay != by:
                inside ^= ((ay > y) != (by > y)) & (x < ax + (bx - ax) * (y - ay) / (by - ay))
        union |= inside
    return union


def filled(polygons, size):
    """The points are a little off the pixels' centres, through which round edges would pass."""
    y, x = np.indices(size)
    return covers(polygons, x + 0.5013, y + 0.5007)


def area(polygons):
    return sum(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2 for x, y in (p.T for p in polygons))


def hull(polygons):
    corners = np.concatenate(polygons)
    return np.r_[corners.min(0), corners.max(0)]


def mask_hull(mask):
    y, x = np.nonzero(mask)
    return np.array([x.min(), y.min(), x.max() + 1, y.max() + 1])


def star(rng, size, corners=14, reach=0.45):
    """A concave polygon inside the picture, going round either way."""
    radius = rng.uniform(0.25, 1) * reach * min(size)
    centre = rng.uniform(radius, np.subtract(size[::-1], radius))
    angles = (np.arange(corners) + rng.random(corners)) * rng.choice([-2, 2]) * np.pi / corners
    lengths = radius * rng.uniform(0.2, 1, (corners, 1))
    return (centre + lengths * np.c_[np.cos(angles), np.sin(angles)]).round(2)


def sample(shapes, size, **more):
    """A shape is a mask, which becomes runs, or corners, with GAP between polygons."""
    shapes = [np.asarray(s) for s in shapes]
    is_mask = [s.dtype == bool for s in shapes]
    both = list(zip(shapes, is_mask))
    record = {
        "image": np.zeros((*size, 3), "u1"),
        "boxes": np.array([mask_hull(s) if m else hull(pieces(s)) for s, m in both], "f4"),
        "area": np.array([s.sum() if m else area(pieces(s)) for s, m in both], "f4"),
        "ids": np.arange(len(shapes)),
    }
    if not all(is_mask):
        record["box_polygons"] = padded([[] if m else s for s, m in both], np.nan, "f8", 2)
    if any(is_mask):
        record["box_runs"] = padded([to_runs(s) if m else [] for s, m in both], 0, "u4")
    return {**record, **more}


def rectangle(x0, y0, x1, y1):
    return np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]], "f8")
