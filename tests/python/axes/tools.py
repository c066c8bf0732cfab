"""What the tools other than tmath make of layout, spacing, unit and affine."""

import json

import numpy as np
from numpy import nan

import models
import tu
from axes import volume
from axes.volume import assert_in_place, assert_space, has_space, piped


def arithmetic():
    given = volume.record()
    for command in "tcast f32 --floats", "tcast f16 -f '*'", "tcast i16 --round nearest":
        got = tu.one(command, given)
        tu.assert_records([got], [{**given, "x": got["x"]}])
        assert got["x"].itemsize < 8
    assert_space(tu.one("tfft --real", given), "dhw", [2, 0.325, nan], False)
    assert_space(tu.one("tfft --axes 0,1", given), "dhw", [nan, nan, 0.75], False)
    assert_space(tu.one("tfft --axes 0", volume.record("thw")), "thw", [nan, 0.325, 0.75])
    for command in (
        "tloss mse --target 0 --reduce none",
        "tdist normal cdf",
        "tdist normal sample --loc @x",
        "tgrad 'tmath x[::2] | tloss mse --target 0'",
    ):
        got = tu.one(command, given)
        tu.assert_records([got], [{**given, "x": got["x"]}])
    assert not isinstance(tu.one("tloss mse --target 0", given), dict)
    assert list(tu.one("tgrad --wrt '*' 'tmath sum(x*y)'", {**given, "y": 2.0})) == [
        "x",
        "y",
        "loss",
    ]
    tu.save("v.npy", given)
    (got,) = piped("tgrad 'tmath sum(x)' v.npy | toptim sgd --lr 1 -p v.npy")
    tu.assert_close(got["v"], given["x"] - 1, 1e-12)
    assert not has_space(got)


def fields():
    given = volume.record()
    tu.save("same.npy", given)
    tu.save("moved.npy", volume.record(seed=1))
    tu.save("small.npy", small := volume.record("hw", (3, 4)))
    np.save("bare.npy", given["x"])
    for options in "--keep x", "--get x", "--drop layout,spacing,unit,affine":
        tu.assert_records(tu.run("tfield " + options, given), [given["x"]])
    assert list(tu.one("tfield --drop layout", given)) == ["x", "spacing", "unit"]
    assert list(tu.one("tfield --keep layout,unit", given)) == ["layout", "unit"]
    assert_in_place(tu.one("tfield --rename x=raw", given), name="raw")
    got = tu.one("tfield --add y=same.npy --add z=small.npy --add b=bare.npy", given)
    assert list(got) == [*given, "y", "z", "b"]
    assert_in_place(got)
    assert_in_place(tu.one("tfield --drop x,z,b", got), name="y")
    assert not has_space(tu.one("tfield --drop x,y,b", got))
    assert not has_space(tu.one("tfield --rename x=z,z=x", got))
    assert_space(tu.one("tfield --add y=moved.npy", given), "dhw", None, False)
    assert not has_space(tu.one("tfield --add x=bare.npy", given))
    tu.assert_records(tu.run("tfield --add x=small.npy", given), [small])
    tu.fails(1, "is bare, and would replace x", "tfield --add same.npy", given)
    (got,) = piped("tfield --rename x=a --add b=bare.npy | tmath -f a,b 'x[1::2]'", given)
    assert_in_place(got, name="b")
    (got,) = piped("tfield --drop x | tfield --add x=bare.npy", given)
    assert_in_place(got)


def pictures():
    for layout in "hw", "wh", "hwc", "dhw", "hwd", "dw", "dhwc", "tdhw", "nchw":
        shape = [{"h": 12, "w": 16, "d": 8}.get(letter, 3) for letter in layout]
        for steps in "--hflip", "--rot90 1 --center-crop 6,4", "--resize 4,4 --method area":
            got = tu.one("taugment " + steps, volume.record(layout, shape))
            assert volume.text(got["layout"]) == layout
            assert_in_place(got, f"{layout} {steps}")
    given = volume.record()
    assert_in_place(tu.one("taugment --layout hwc --vflip", given))
    assert_in_place(tu.one("taugment --into x --crop 4,4", given))
    for got in tu.some("taugment --copies 3 --crop 4,4", given):
        assert_in_place(got)
    assert_space(tu.one("taugment --brightness 2", given), "dhw")
    for steps in "--rotate 30", "--elastic 1,4", "--mixup":
        assert_space(tu.one("taugment " + steps, given), "dhw", [2, nan, nan], False, steps)
    square = volume.tmath("spacing = [2, .5, .5]", given)
    assert_space(tu.one("taugment --rotate 30", square), "dhw", [2, 0.5, 0.5], False)
    batch = volume.record("nhw", (9, 8, 10))
    assert_space(tu.one("taugment --crop 2,2 --seed 1", batch), "nhw", None, False)


def tiles():
    for layout, options, shape in (
        ("dhw", "--size 4 --overlap 1", (4, 4, 4)),
        ("dhw", "--size 4,5 --pad --fill nan", (6, 4, 5)),
        ("dhw", "--size 4 --layout hwc", (4, 4, 10)),
        ("thw", "--size 4", (6, 4, 4)),
    ):
        given = volume.record(layout)
        cut = tu.some("ttile " + options, given)
        for tile in cut:
            assert tile["x"].shape == shape
            assert_in_place(tile, options)
        (got,) = tu.run("ttile --join", *cut[::-1])
        assert list(got) == list(given)
        assert_in_place(got, options)
    given = volume.record("dhw", (4, 8, 12))
    for between, options in ("tmath 'x[::2, ::2, ::2]'", ""), ("tmath x[:,1:3,1:3]", "--fit trim"):
        (got,) = piped(f"ttile --size 4 --overlap 2 | {between} | ttile --join {options}", given)
        assert_in_place(got, between)
    batches = "ttile --size 4 | tbatch --size 3 | tmath '{}' | tbatch --split | ttile --join"
    assert_in_place(piped(batches.format("x * 1"), given)[0])
    (got,) = piped(batches.format("x[:, ::2, ::2, ::2]"), given)
    assert_space(got, "dhw", [4, 0.65, 1.5], False)
    (got,) = piped("ttile --size 4 | tmath 'flip(x)' | ttile --join", given)
    assert_space(got, "dhw", None, False)
    assert not isinstance(piped("ttile --size 4 | tmath 'max(x)' | ttile --join", given)[0], dict)


def networks():
    def save(path, weights, **attributes):
        like = np.zeros((1, 1, 6, 8, 10) if weights.ndim == 5 else (1, 1, 8, 10), "f4")
        node = models.node("Conv", "x w", **attributes)
        models.save(path, [node], {"x": like}, weights={"w": weights.astype("f4")})

    save("volume.onnx", np.ones((1, 1, 1, 1, 1)))
    save("slices.onnx", np.ones((1, 1, 1, 1)))
    save("classes.onnx", np.ones((2, 1, 1, 1, 1)))
    save("strided.onnx", np.ones((1, 1, 1, 1, 1)), strides=[2, 2, 2])
    given = volume.record()
    for model in "volume", "slices", "classes":
        got = tu.one(f"tnet {model}.onnx", given)
        assert_space(got, "dhwc" if model == "classes" else "dhw")
        assert_in_place(got, model)
    assert_in_place(tu.one("tnet volume.onnx", volume.tmath("x.T", given)))
    assert not isinstance(tu.one("tnet strided.onnx", given), dict)


def description():
    given = volume.record("tdchw", (3, 6, 2, 8, 10))
    given["affine"] = np.diag([-0.75, 0.325, 2, 1])
    tu.save("a.npy", given)
    for command in "tinfo a.npy", "script -qc 'tbatch a.npy' /dev/null":
        said = tu.call(command).stdout.decode().replace("\r", "")
        assert '"tdchw"  t 3, d 6, c 2, h 8, w 10\n' in said, said
        assert "t 0.5 s, d 2 um, h 0.325 um, w 0.75 um\n" in said, said
        assert "w to L, h to A, d to S\n" in said, said
    got = json.loads(tu.call("tinfo --json", given).stdout)
    assert got["axes"][1:3] == [
        {"name": "d", "length": 6, "spacing": 2, "unit": "um"},
        {"name": "c", "length": 2},
    ]
    assert got["affine"] == given["affine"].tolist() and list(got["fields"]) == list(given)
    assert "axes" not in json.loads(tu.call("tinfo --json", given["x"]).stdout)
