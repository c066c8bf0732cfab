"""Turns ONNX's own tests into seeds, in onnx/ and operator/. operator.inc explains the letters."""

import pathlib
import string

import numpy as np
import onnx
from onnx import helper, numpy_helper

TESTS = pathlib.Path("/usr/share/libonnx-testdata/data/node")
LETTERS = dict(enumerate(string.digits + string.ascii_lowercase))
LETTERS.update(zip([*range(-1, -10, -1), 0.5, 0.25, 1e-5, 1.5, -0.5], string.ascii_uppercase))


def letters(numbers):
    nearest = (min(LETTERS, key=lambda own: abs(own - number)) for number in numbers)
    return "".join(LETTERS[number] for number in nearest)


def type_and_values(tensor):
    array = numpy_helper.to_array(tensor).ravel()[:12]
    values = "ab" if array.dtype == object else letters(array.real.astype(float))
    return string.ascii_lowercase[tensor.data_type - 1], values


def attribute_word(attribute):
    value = helper.get_attribute_value(attribute)
    if isinstance(value, onnx.TensorProto):
        return "t" + "".join(type_and_values(value))
    if isinstance(value, onnx.GraphProto):
        count = len(value.input)
        return "g" + letters([count, *(min(i + 1, count) for i in range(len(value.output)))])
    values = np.ravel(value)
    if values.dtype.kind == "S":
        return "s" + b";".join(values).decode()
    return values.dtype.kind + letters(values)


def call_text(model, folder):
    (node,) = model.graph.node
    lines = [f"{node.op_type} {letters([model.opset_import[0].version, len(node.output)])}"]
    given = {port.name: (i, port.type) for i, port in enumerate(model.graph.input)}
    for name in node.input:
        if name and given[name][1].HasField("tensor_type"):
            tensor = onnx.load_tensor(str(folder / f"test_data_set_0/input_{given[name][0]}.pb"))
            kind, values = type_and_values(tensor)
            lines.append(f"{kind}0 {letters(tensor.dims)} {values}")
        else:
            lines.append("A2 3 123" if name else "-")
    lines += [f"={a.name} {attribute_word(a)}" for a in node.attribute if not a.HasField("tp")]
    return "\n".join(lines) + "\n"


def main(models):
    for number, folder in enumerate(models):
        model = onnx.load(str(folder / "model.onnx"))
        if len(model.graph.node) == 1:
            pathlib.Path("operator", folder.name).write_text(call_text(model, folder))
        if number % 10 == 0:
            onnx.save(model, f"onnx/{folder.name}")


if __name__ == "__main__":
    main(sorted(TESTS.iterdir()))
