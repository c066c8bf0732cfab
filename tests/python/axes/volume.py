"""Volumes whose values are the world coordinates of their own cells."""

import numpy as np

import tu

FIELDS = "layout", "spacing", "unit", "affine"
STEPS = {"t": 0.5, "d": 2.0, "h": 0.325, "w": 0.75}


def spatial_axes(layout):
    """In the order of the affine's columns."""
    return [axis for axis, letter in enumerate(layout) if letter in "dhw"][::-1]


def coordinates(layout, shape, affine):
    """The world's x, y and z of each cell, on a new first axis."""
    positions = np.indices(shape, float)
    world = np.zeros((3, *shape)) + affine[:3, 3].reshape(3, *[1] * len(shape))
    for column, axis in enumerate(spatial_axes(layout)):
        world += np.multiply.outer(affine[:3, column], positions[axis])
    return world


def record(layout="dhw", shape=(6, 8, 10), row=0, seed=0):
    """Each value is one of its cell's coordinates, in a world that is turned at random."""
    rng = np.random.default_rng(seed)
    spacing = np.array([STEPS.get(letter, np.nan) for letter in layout])
    affine = np.eye(4)
    affine[:3] = np.c_[np.linalg.qr(rng.normal(size=(3, 3)))[0], rng.normal(size=3) * 9]
    for column, axis in enumerate(spatial_axes(layout)):
        affine[:3, column] *= spacing[axis]
    x = coordinates(layout, shape, affine)[row]
    return {"x": x, "layout": layout, "spacing": spacing, "unit": "um", "affine": affine}


def text(value):
    return value.item().decode()


def has_space(got):
    return isinstance(got, dict) and any(name in got for name in FIELDS)


def assert_space(got, layout, spacing=None, has_affine=True, what=""):
    """The spacing is that of the letters, unless it is given."""
    assert has_space(got) and text(got["layout"]) == layout, what
    if spacing is None:
        spacing = [STEPS.get(letter, np.nan) for letter in layout]
    np.testing.assert_allclose(got.get("spacing", np.nan), spacing, 1e-12, err_msg=what)
    has_lengths = any(np.isfinite(spacing[axis]) for axis in spatial_axes(layout))
    assert ("unit" in got, "affine" in got) == (has_lengths, has_affine), (what, list(got))


def assert_in_place(got, what="", name="x", least=1):
    """Each value but NaN is the first coordinate of its cell, and the spacing fits the affine."""
    assert has_space(got) and "affine" in got, what
    layout, x, affine = text(got["layout"]), got[name], got["affine"]
    assert len(layout) == x.ndim == len(got["spacing"]) and text(got["unit"]) == "um", what
    is_known = np.isfinite(x)
    assert is_known.sum() >= least, what
    want = coordinates(layout, x.shape, affine)[0]
    np.testing.assert_allclose(x[is_known], want[is_known], 0, 1e-4, err_msg=what)
    for column, axis in enumerate(spatial_axes(layout)):
        assert np.isclose(got["spacing"][axis], np.linalg.norm(affine[:3, column])), what


def tmath(program, given, options=()):
    return tu.one(["tmath", program, *options], given)


def piped(commands, *records):
    return tu.run(["bash", "-o", "pipefail", "-c", commands], *records)
