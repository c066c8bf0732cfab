"""Runs both sides of each row of the table FROM OTHER LIBRARIES in tensorutils(7)."""

import importlib
import json
import os
import pathlib
import re

import numpy as np

import process
import tu

STEPS = 3


def rows_of(section):
    page = pathlib.Path(os.environ["SOURCE"], "man/tensorutils.7").read_text()
    table = page.split(f".Ss {section}")[1].split(".El")[0].replace(r"\(dq", '"')
    rows = re.findall(r"^\.It (.*) Ta (.*)$", table, re.MULTILINE)
    assert 10 < len(rows) == table.count("\n.It "), "a row is not one line of two cells"
    return rows


def make_inputs():
    """The arrays that the rows name, which are also left as files."""
    random = np.random.default_rng(0)
    shapes = dict(x=(6, 8), t=(6, 8), v=8, h=3, k=(3, 3), w=(3, 3, 3, 3), b=3, m=3, s=3, scores=30)
    arrays = {name: random.uniform(0.1, 1, shape).astype("f4") for name, shape in shapes.items()}
    arrays["x"] = arrays["x"] * 9 - 4
    arrays["y"] = random.integers(0, 8, 6)
    arrays["i"] = np.array([[0, 1], [5, 7], [0, 1]])
    arrays["images"] = random.random((2, 3, 10, 11), "f4")
    arrays["photo"] = random.integers(0, 256, (24, 36, 3), "u1")
    for name in "boxes", "other":
        corners = random.uniform(0, 20, (30, 2))
        arrays[name] = np.float32(np.c_[corners, corners + random.uniform(10, 20, (30, 2))])
    np.savez("params.npz", w=arrays["w"])
    np.savetxt("x.csv", arrays["x"], delimiter=",")
    return arrays


def gradients():
    return np.random.default_rng(1).standard_normal((STEPS, 3, 3, 3, 3), "f4")


def input_of(call, arrays):
    """The records that a call's tool is fed."""
    if "optim" in call:
        return list(gradients())
    if "ragged" in call:
        return arrays["ragged"]
    operands = "h", "m", "s", "t"
    names = [name for name in re.findall(r"\w+", call) if name in arrays and name not in operands]
    return [arrays[name] for name in names[:1]]


def compare(command, records, wanted):
    """`wanted` is an array, or a record of some fields, or a list of either."""
    if command.startswith("tinfo"):
        told = json.loads(tu.call(command + " --json", *records).stdout)["fields"]["x"]
        figures = [told[name] for name in ("min", "max", "mean", "std")]
        tu.assert_close(np.array(figures), wanted, 1e-5)
        return
    done = process.run([*process.BASH, command], tu.encode(records))
    if isinstance(wanted, bool):
        assert done.returncode == (not wanted), done
        return
    assert done.returncode == 0, done.stderr
    got = tu.decode(done.stdout)
    wanted = wanted if isinstance(wanted, list) else [wanted]
    assert len(got) == len(wanted), len(got)
    for ours, theirs in zip(got, wanted):
        if not isinstance(theirs, dict):
            ours = ours if not isinstance(ours, dict) else ours.get("x", ours.get("indices"))
            ours, theirs = {"": ours}, {"": theirs}
        for name, array in theirs.items():
            if isinstance(array, tuple):  # It is random, so only its shape is known.
                assert ours[name].shape == array, ours[name].shape
            else:
                tu.assert_close(ours[name], array, 1 / 200 if "--resize-short" in command else 1e-5)


def check_section(section, arrays, names, as_records=lambda call, result: result):
    for name, array in arrays.items():
        tu.save(f"{name}.npy", *(array if isinstance(array, list) else [array]))
    faults = []
    for call, command in rows_of(section):
        try:
            wanted = as_records(call, eval(call, {**arrays, **names()}))
            compare(command, input_of(call, arrays), wanted)
        except AssertionError as fault:
            faults.append(f"{call}: {fault}"[:700])
    assert not faults, "\n".join(faults)


def numpy_rows():
    check_section("NumPy", make_inputs(), lambda: {"np": np})


def scipy_rows():
    modules = "fft", "ndimage", "signal", "special", "stats"
    names = {name: importlib.import_module(f"scipy.{name}") for name in modules}
    check_section("SciPy", make_inputs(), lambda: names)


def torch_rows():
    import torch
    from PIL import Image
    from torchvision import datasets, ops
    from torchvision.transforms import v2

    arrays = make_inputs()
    for number, label in enumerate(("dog", "cat", "cat")):
        os.makedirs(f"photos/{label}", exist_ok=True)
        Image.fromarray(arrays["photo"][number:]).save(f"photos/{label}/{number}.png")

    def names():
        tensors = {name: torch.tensor(array) for name, array in arrays.items()}
        model = torch.nn.ParameterDict({"w": tensors["w"].clone()})
        return dict(tensors, photo=tensors["photo"].permute(2, 0, 1), model=model, ops=ops, v2=v2,
                    params=model.parameters(), F=torch.nn.functional, func=torch.func,
                    optim=torch.optim, datasets=datasets, DataLoader=torch.utils.data.DataLoader)

    def as_records(call, result):
        if isinstance(result, torch.optim.Optimizer):
            (w,) = result.param_groups[0]["params"]
            for gradient in gradients():
                w.grad = torch.tensor(gradient)
                result.step()
            return {"w": w.detach().numpy()}
        if isinstance(result, torch.nn.Module):
            return {name: tensor.numpy() for name, tensor in result.state_dict().items()}
        if isinstance(result, datasets.ImageFolder):
            return [{"image": np.asarray(image), "label": label} for image, label in result]
        if not torch.is_tensor(result):
            return [batch.numpy() for batch in result]
        array = result.permute(1, 2, 0).numpy() if "photo" in call else result.numpy()
        return array.shape if "Random" in call else array

    check_section("PyTorch", arrays, names, as_records)


def tensorflow_rows():
    import keras
    import tensorflow as tf

    arrays = make_inputs()
    arrays["images"] = arrays["images"].transpose(0, 2, 3, 1).copy()
    arrays["ragged"] = [arrays["v"][:length] for length in (3, 1, 8, 2, 5, 4)]
    feature = {"x": tf.io.FixedLenFeature([8], tf.float32)}
    with tf.io.TFRecordWriter("set.tfrecord") as out:
        for row in arrays["x"]:
            example = tf.train.Example()
            example.features.feature["x"].float_list.value.extend(row)
            out.write(example.SerializeToString())

    def with_kernel(layer, kernel, **more):
        return lambda *words: layer(*words, **{kernel: lambda *_, **__: arrays["w"]}, **more)

    names = dict(
        vars(tf),
        losses=keras.losses,
        optimizers=keras.optimizers,
        DepthwiseConv2D=with_kernel(
            keras.layers.DepthwiseConv2D, "depthwise_initializer", depth_multiplier=3
        ),
        Conv2DTranspose=with_kernel(keras.layers.Conv2DTranspose, "kernel_initializer"),
        ragged=tf.data.Dataset.from_generator(lambda: arrays["ragged"], tf.float32, [None]),
    )

    def as_records(call, result):
        if isinstance(result, keras.Optimizer):
            w = keras.Variable(arrays["w"])
            for gradient in gradients():
                result.apply([tf.constant(gradient)], [w])
            return {"w": w.numpy()}
        if isinstance(result, tf.data.TFRecordDataset):
            return [tf.io.parse_single_example(record, feature)["x"].numpy() for record in result]
        if isinstance(result, tf.data.Dataset):
            return [x.numpy() for x in result]
        return result.numpy()

    check_section("TensorFlow", arrays, lambda: names, as_records)


def print_row_count(section):
    print(len(rows_of(section)))
