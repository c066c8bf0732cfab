"""Random work that moves values, or averages them evenly, must move the affine with them."""

import numpy as np

import tu
from axes import volume

LAYOUTS = "dhw", "hw", "tdchw", "dhwc", "cwhd"


def any_slice(rng, length):
    step = int(rng.choice([1, 1, 2, 3, -1, -2]))
    low = int(rng.integers(0, (length + 1) // 2))
    return f"{low - length}::{step}" if step > 0 else f"{length - 1 - low}::{step}"


def subscripts(rng, shape, layout):
    parts = [any_slice(rng, length) for length in shape]
    axis = rng.integers(len(shape))
    if layout[axis] not in "dhw":
        parts[axis] = rng.choice(["-1", "[0, 0]"])
    elif len(volume.spatial_axes(layout)) > 1 and rng.random() < 0.4:
        parts[axis] = str(rng.integers(-shape[axis], shape[axis]))
    if rng.random() < 0.3:
        begin = rng.integers(len(parts) + 1)
        end = begin + rng.integers(3)
        parts[begin:end] = ["..."]
    if rng.random() < 0.3 and len(shape) < 6:
        parts.insert(rng.integers(len(parts) + 1), "None")
    return f"x[{', '.join(parts)}]"


def expression(rng, got):
    """One step for this record. Cells that get no true value get NaN."""
    shape, layout = got["x"].shape, volume.text(tu.as_array(got["layout"]))
    rank = len(shape)
    axis, other = rng.integers(rank, size=2)
    length, lead = shape[axis], ":, " * axis
    widths = rng.integers(0, 3, (rank, 2)).tolist()
    choices = [subscripts(rng, shape, layout) for _ in range(4)] + [
        f"transpose(x, {rng.permutation(rank).tolist()})",
        "x.T",
        f"swapaxes(x, {axis}, {other - rank})",
        f"flip(x, {axis})",
        "flip(x)",
        f"pad(x, {widths}, constant_values=nan)",
        f"where(x == x, (x + x) / 2, zeros_like(x[{lead}:1]) + nan)",
        f"x + 0 * sum(x == x, {axis}, keepdims=True)",
        f"concatenate([x[{lead}:1], x[{lead}1:]], {axis})",
        f"concatenate([x[{lead}:1] * 0 + nan + zeros_like(x[{lead}:1]), x[{lead}1:]], {axis})",
        f"resize(x, [{2 * length - 1 + (length == 1)}], mode='linear', align_corners=True, "
        f"axis=[{axis}])" if length > 1 else "x",
        f"resize(x, [{length // 2}], mode='area', axis=[{axis}])" if length % 2 == 0 else "x",
        f"resize(x, [{length // 3}], axis=[{axis}])" if length % 3 == 0 else "x",
        f"resize(x, scale_factor=[.5], mode='linear', axis=[{axis}])" if length > 1 else "x",
    ]
    if rank < 6:
        choices += [f"expand_dims(x, {axis})", f"stack([x, x], {axis})", "[x, x][1]"]
    if layout[axis] not in "dhw":
        choices += [f"max(x, {axis})", f"mean(x, {axis}, keepdims=True)", f"take(x, 0, {axis})"]
    if length == 1 and (layout[axis] not in "dhw" or len(volume.spatial_axes(layout)) > 1):
        choices += [f"squeeze(x, {axis})", f"reshape(x, {list(shape[:axis] + shape[axis + 1:])})"]
    return str(rng.choice(choices))


def in_tmath():
    rng = np.random.default_rng(18)
    for trial in range(60):
        layout = LAYOUTS[trial % len(LAYOUTS)]
        shape = [rng.integers(6, 13) if letter in "dhw" else 2 for letter in layout]
        first = got = volume.record(layout, shape, seed=trial)
        steps = []
        for _ in range(6):
            steps.append("x = " + expression(rng, got))
            got = volume.tmath(steps[-1], got)
            volume.assert_in_place(got, f"{layout}: {steps}", least=0)
        tu.assert_records([volume.tmath("; ".join(steps), first)], [got])


def command(rng, shape):
    """For a volume of d, h and w in any order, with sides of 4 or more."""
    window = rng.integers(1, 4, 3)
    np.save(kernel := f"k{tu.commas(window)}.npy", np.ones(window) / window.prod())
    stride = tu.commas(rng.integers(1, 3, 3))
    return str(
        rng.choice(
            [
                f"tpool avg --layout dhw --window {tu.commas(window)} --stride {stride}",
                f"tconv --layout dhw -w {kernel} --stride {stride}",
                f"tmath 'pad(x, 2, constant_values=nan)' | tconv --layout dhw -w {kernel} "
                f"--algo direct --dilation 2",
                f"tmath 'x[{any_slice(rng, shape[0])}]'",
                "tbatch --size 1 | taugment --vflip | tbatch --split",
                "taugment --hflip",
                "taugment --vflip --rot90 1",
                "taugment --crop 3,3 --seed 1",
                "tcast f64 --floats",
                "ttile --size 3 --overlap 1 | ttile --join",
                "tfield --rename x=a | tmath 'x + 0' | tfield --rename a=x",
            ]
        )
    )


def of_tools():
    rng = np.random.default_rng(19)
    for trial in range(30):
        first = got = volume.record("dhw", rng.integers(12, 20, 3), seed=trial)
        commands = []
        while len(commands) < 4 and min(got["x"].shape) >= 4:
            commands.append(command(rng, got["x"].shape))
            (got,) = volume.piped(commands[-1], got)
            volume.assert_in_place(got, str(commands), least=0)
        volume.assert_in_place(tu.one(["tpipe", " | ".join(commands)], first), least=0)


def padded_windows():
    """A cell's weight lands, on average, where the cell was."""
    given = volume.record("hw", (29, 32))
    place = given["x"][14, 17]
    given["x"] = np.zeros((29, 32))
    given["x"][14, 17] = 1
    # Strides of 2 and 3 take the same mass and mean of a triangle, wherever they start.
    triangle = np.convolve(np.ones(6), np.ones(6))
    np.save("k.npy", np.outer(triangle, np.convolve(triangle, [1, 1])))
    for options in (
        "--pad same",
        "--pad same --flip --stride 2",
        "--pad full --stride 2,3",
        "--pad 3:1 --stride 2",
        "--transpose --stride 2,3",
        "--transpose --stride 2 --pad same",
        "--transpose --pad 1 --dilation 2",
    ):
        got = tu.one("tconv -w k.npy " + options, given)
        world = volume.coordinates("hw", got["x"].shape, got["affine"])[0]
        assert abs(np.average(world, weights=got["x"]) - place) < 1e-9, options


def large():
    given = volume.record("dhw", (36, 500, 500))
    tu.save("in.npy", given)
    np.save("k.npy", np.ones((3, 1, 2)) / 6)
    for commands in (
        "tcast f64 in.npy | tmath 'x * 1' | tmath 'x[::-5, 3::7, ::9].T'",
        "tconv --layout dhw -w k.npy --stride 2,9,9 in.npy",
        "cat in.npy | tmath 'min(x[4:5] + 0, 0)[::9, ::9]'",
    ):
        volume.assert_in_place(volume.piped(commands)[0], commands)
