"""What tmath makes of layout, spacing, unit and affine."""

import numpy as np
from numpy import nan

import tu
from axes import volume
from axes.volume import assert_space, tmath


def letters():
    given = volume.record("tdchw", (3, 6, 2, 8, 10))
    for program, *want in (
        ("max(x[0], axis=0)[1]", "hw"),
        ("std(x, [0, -1])", "dch"),
        ("argmax(x, 2)", "tdhw"),
        ("norm(x, axis=2, keepdims=True)", "tdchw"),
        ("softmax(x, 2) + cumsum(x, 1) + layer_norm(x)", "tdchw"),
        ("mean(x, [1, 2, 3, 4])", "t", None, False),
        ("x[::3, ::-2, :, 1:2:5]", "tdchw", [1.5, 4, nan, 1.625, 0.75]),
        ("x[:, :, [1, 0]]", "tdchw"),
        ("x[0, :, [1, 0]]", "cdhw"),
        ("x[:, [0, 1, 5]]", "tdchw", [0.5, nan, nan, 0.325, 0.75], False),
        ("x[[True, False, True]]", "tdchw", [nan, 2, nan, 0.325, 0.75]),
        ("x[:, 0, 0, [1, 2], [3, 4]]", "tc", None, False),
        ("x[0, :, 0][None, ..., None]", "ndhwc"),
        ("x[..., None]", "tdchwn"),
        ("stack([x[0, 0, 0], x[0, 0, 1]], -1)", "hwc"),
        ("transpose(x[0, 0], [1, 2, 0]) @ [.3, .7]", "hw"),
        ("transpose(x[0, 0], [1, 2, 0]) @ ones([2, 5])", "hwc"),
        ("x[0, 0, 0][..., None] * [1, 2, 3]", "hwc"),
        ("one_hot(argmax(x[0], 1), 2)", "dhwc"),
        ("eye(3)[argmax(x[0], 1)]", "dhwc"),
        ("take([5, 7], argmax(x[0], 1))", "dhw"),
        ("broadcast_to(x[0, 0, 0], [4, 8, 10])", "nhw"),
        ("repeat(x, 2, 1)", "tdchw", [0.5, 1, nan, 0.325, 0.75]),
        ("sort(x, 1)", "tdchw", [0.5, nan, nan, 0.325, 0.75], False),
        ("roll(x, 1, 3)", "tdchw", None, False),
        ("tile(x, [1, 2])", "tdchw", None, False),
    ):
        assert_space(tmath(program, given), *want, what=program)
    for program in (
        "mean(x)",
        "shape(x)",
        "spacing",
        "x[x > 0]",
        "ravel(x)",
        "reshape(x, [6, 3, 2, 8, 10])",
        "einsum('abcde->abcde', x)",
        "normal(shape(x))",
    ):
        assert not isinstance(tmath(program, given), dict), program
    # Nearest cells are right on average.
    for program in "repeat(x, 3, 2)", "resize(x, [15], axis=[2])", "resize(x, [4], axis=[2])":
        got = tmath(program, volume.record())
        want = volume.coordinates("dhw", got["x"].shape, got["affine"])[0]
        assert np.isclose(got["x"].mean(), want.mean()), program


def operands():
    given = volume.record()
    for program, *want in (
        ("x - x[0] + mean(x, 1, keepdims=True) + arange(10)", "dhw"),
        ("x[1:] - x[:-1]", "dhw", None, False),
        ("x + flip(x, 1)", "dhw", None, False),
        ("x[::2] + x[:3]", "dhw", [nan, 0.325, 0.75], False),
        ("concatenate([x, x])", "dhw", None, False),
        ("stack([x[0], x[1]])", "nhw", None, False),
    ):
        assert_space(tmath(program, given), *want, what=program)
    for program in "x[:, :6, :6] + x[:, :6, :6].T", "x[0, 0][:, None] * x[0, 0]":
        assert not volume.has_space(tmath(program, given)), program
    tu.save("same.npy", given)
    tu.save("moved.npy", volume.record(seed=1))
    tu.save("other.npy", {**given, "unit": "mm"})
    assert_space(tmath("x + same", given, ["-p", "same.npy"]), "dhw")
    assert_space(tmath("x + b", given, ["-p", "b=moved.npy"]), "dhw", None, False)
    assert_space(tmath("x + other", given, ["-p", "other.npy"]), "dhw", [nan] * 3, False)
    volume.assert_in_place(tu.one("tmath -n -p same.npy same[::2]"))
    assert not isinstance(tmath("x + same", given["x"], ["-p", "same.npy"]), dict)
    # Another result of the same shape is written with the record's space.
    assert_space(tmath("y = x > 0", given), "dhw")
    assert_space(tmath("y = flip(x)", given), "dhw", None, False)
    volume.assert_in_place(tmath("y = x[::2]; z = y[1:]", given))
    both = tmath("x[::2]", {**given, "y": given["x"]}, ["-f", "*"])
    volume.assert_in_place(both, name="y")


def setting():
    given = volume.record()
    program = 'layout = "dhw"; spacing = [2, .325, .75]; unit = "um"'
    got = tmath(program, given["x"])
    tu.assert_same(got["spacing"], given["spacing"])
    tu.run(["tmath", program, "-o", "x.npy"], given["x"])
    tu.assert_same(np.load("x.npy"), given["x"])
    tu.assert_same(tmath("spacing = [1, 2, 3]", given)["spacing"], [1.0, 2, 3])
    assert_space(tmath(program + "; max(x, 0)[::2]", given["x"]), "hw", [0.65, 0.75], False)
    assert_space(tmath('x = x.T; layout = "dhw"', given), "dhw", [0.75, 0.325, 2])
    assert_space(tmath('layout = "thw"', given), "thw", [nan, 0.325, 0.75], False)
    assert_space(tmath("x = roll(x, 1, 0); affine = affine", given), "dhw")
    assert_space(tmath(f"x = ravel(x).reshape([8, 6, 10]); {program}", given), "dhw", None, False)

    assert_space(tmath("spacing = [nan, nan, nan]", given), "dhw", [nan] * 3, False)
    tu.run(["tmath", 'layout = "dhw"; unit = "um"', "-o", "x.npy"], given["x"])
    tu.assert_same(np.load("x.npy"), given["x"])

    doubled = tmath("spacing = spacing * [2, 1, 1]", given)
    tu.assert_close(doubled["affine"], given["affine"] * [1, 1, 2, 1], 1e-12)
    converted = tmath('spacing = spacing * 1000; unit = "nm"', given)
    tu.assert_close(converted["affine"][:3], given["affine"][:3] * 1000, 1e-12)
    assert_space(tmath("spacing = [nan, .325, .75]", given), "dhw", [nan, 0.325, 0.75], False)
    assert_space(tmath("affine = eye(4) * [3, 2, 1, 1]", given), "dhw", [1, 2, 3])

    for status, pattern, program in (
        (1, "layout 'zyx' must have", 'layout = "zyx"'),
        (1, "each of the 3 axes of x", 'layout = "hw"'),
        (1, "spacing must have a number for each of the 3 axes", "spacing = .5"),
        (1, "above 0, or nan, not -1", "spacing = [1, 1, -1]"),
        (1, "affine must be 4 by 4", "affine = eye(3)"),
        (2, "spacing has changed with x", "spacing = [1, 1, 1]; x = x[::2]; y = spacing"),
        (2, "spacing has changed with x", "x = x[::2]; sum(x) * prod(spacing)"),
    ):
        done = tu.call(["tmath", program], given)
        assert done.returncode == status and pattern in done.stderr.decode(), done


def namesakes():
    for others in (
        {"unit": "kg"},
        {"layout": "portrait", "unit": ["m", "s"], "spacing": np.float32([1, 2, 3, 4])},
        {"layout": "hw", "affine": np.eye(4)},
    ):
        given = {"x": np.arange(4.0), **others}
        tu.assert_records([tmath("x[::2]", given)], [{**given, "x": [0.0, 2]}])
    tu.run(["tmath", "spacing = .5", "-o", "result.npy"], np.arange(4))
    tu.assert_same(np.load("result.npy"), np.float32(0.5))
    table = {"x": np.ones(4), "spacing": np.ones(4)}
    assert tu.one("tcast f32 --floats", table)["spacing"].dtype == "f4"
