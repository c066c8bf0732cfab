"""ONNX's own tests of its operators, and a check of the gradient of each."""

import collections
import concurrent.futures
import fnmatch
import os
import pathlib

import numpy as np
import onnx
from onnx import numpy_helper

import models
import tu

ROOT = pathlib.Path("/usr/share/libonnx-testdata/data")
GROUPS = "node", "simple", "pytorch-converted", "pytorch-operator"

# The tests that must be refused, as globs, with the reason.
REFUSED = {
    "Linear Softsign PReLU_?d_multiparam operator_add[_cm]* operator_mm": "broadcasting of opset 6",
    "BatchNorm?d_eval BatchNorm1d_3d_input_eval": "is_test, of opset 6",
    "adagrad* adam* *momentum* gradient_of_*": "ONNX's preview of training; toptim does that",
    "strnorm*": "StringNormalizer needs locales",
}

# Those that are not run, as what they expect cannot be right.
FAULTY = {
    "maxunpool_export_with_output_shape resize_downsample_scales_*_align_corners": "mended since",
    "cast*_FLOAT_to_BFLOAT16*": "they cut digits off, where ONNX now rounds",
    "castlike_BFLOAT16_to_FLOAT": "an input has another shape than the model declares",
    "bernoulli* training_dropout training_dropout_default* training_dropout_mask": "NumPy's draws",
}

# The float inputs whose gradient is not checked, as TEST:INPUT.
UNCHECKED = {
    "onehot_*:depth range_float*:* resize_*:scales upsample_*:scales": "they give lengths",
    "onehot_*:indices resize_*:roi roialign_*:rois training_dropout*:r": "they are settings",
    "melweightmatrix:*": "its edges are rounded to whole bins",
    "acosh_example:x": "there is no derivative at 1",
}

# The tests whose gradient is checked at other values.
MOVED = {
    "pow operator_pow operator_sqrt sign sign_model": "there is no derivative there",
    "*softmax_large_number* rnn_seq_length": "f32 is too coarse there",
    "unique_*": "a small change parts equal values",
}

MOST_DIFFERENCED = 20000  # Elements. Smaller tests have the same operators.

Case = collections.namedtuple("Case", "name path inputs outputs")


def read_tensor(path, port):
    array = numpy_helper.to_array(onnx.load_tensor(str(path)))
    if port.type.tensor_type.elem_type == onnx.TensorProto.BFLOAT16:
        return array.view("V2")
    return tu.as_array(array.astype(str)) if array.dtype == object else array


def read_case(folder):
    """None unless all its inputs and outputs are tensors."""
    graph = onnx.load(str(folder / "model.onnx")).graph
    weights = {weight.name for weight in graph.initializer}
    ports = {"input": [p for p in graph.input if p.name not in weights], "output": graph.output}
    if not all(p.type.HasField("tensor_type") for p in (*graph.input, *graph.output)):
        return None
    data = folder / "test_data_set_0"
    inputs, outputs = (
        {p.name: read_tensor(data / f"{kind}_{i}.pb", p) for i, p in enumerate(own)}
        for kind, own in ports.items()
    )
    return Case(folder.name.removeprefix("test_"), folder / "model.onnx", inputs, outputs)


def read_cases():
    folders = (folder for group in GROUPS for folder in sorted((ROOT / group).iterdir()))
    cases = [case for case in map(read_case, folders) if case]
    assert len(cases) > 900, len(cases)
    assert_all_used(FAULTY, [case.name for case in cases])
    cases = [case for case in cases if tu.has_lapack() or not case.name.startswith("det_")]
    return [case for case in cases if not pattern_for(case.name, FAULTY)]


def pattern_for(name, listed):
    globs = (glob for words in listed for glob in words.split())
    return next((glob for glob in globs if fnmatch.fnmatchcase(name, glob)), None)


def report(judge, items):
    with concurrent.futures.ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        faults = [fault for fault in pool.map(judge, items) if fault]
    assert not faults, f"{len(faults)} of {len(items)}:\n" + "\n".join(faults)


def assert_all_used(listed, names):
    used = {pattern_for(name, listed) for name in names}
    idle = [glob for words in listed for glob in words.split() if glob not in used]
    assert not idle, idle


def difference(got, want):
    """The tolerances are those of ONNX's own runner."""
    if got.shape != want.shape or got.dtype != want.dtype and want.dtype.kind != "S":
        return f"{got.dtype}{got.shape} in place of {want.dtype}{want.shape}"
    if want.dtype == "V2":
        got, want = map(tu.bf16_to_f32, (got, want))
    is_float = want.dtype.kind in "fc"
    same = np.isclose(got, want, 1e-3, 1e-7, equal_nan=True) if is_float else got == want
    if not np.all(same):
        return f"{got.flat[np.argmin(same)]} in place of {want.flat[np.argmin(same)]}"
    return None


def judge_result(case):
    chosen = ",".join(f"out{i}={name}" for i, name in enumerate(case.outputs))
    done = tu.call(["tnet", case.path, "--output", chosen], case.inputs or {"unused": 0})
    is_listed = pattern_for(case.name, REFUSED)
    if done.returncode:
        if is_listed and done.returncode == 1 and done.stderr.count(b"\n") == 1:
            return None
        return f"{case.name}: exit {done.returncode}: {done.stderr.decode().strip()}"
    (record,) = tu.decode(done.stdout)
    for i, (name, want) in enumerate(case.outputs.items()):
        if fault := difference(record[f"out{i}"], want):
            return f"{case.name}: {name} is wrong: {fault}"
    return is_listed and f"{case.name} passes, but is listed as refused"


def results():
    cases = read_cases()
    report(judge_result, cases)
    assert_all_used(REFUSED, [case.name for case in cases])


def floats(arrays):
    """Finite differences need at least single precision."""
    return [name for name, a in arrays.items() if a.dtype in ("f4", "f8") and a.size]


def float_sources(case):
    weights = onnx.load(str(case.path)).graph.initializer
    return floats({**case.inputs, **{w.name: numpy_helper.to_array(w) for w in weights}})


def moved(case):
    rng, inputs = np.random.default_rng(0), dict(case.inputs)
    for name in floats(inputs):
        inputs[name] = rng.uniform(0.1, 0.9, inputs[name].shape).astype(inputs[name].dtype)
    outputs = models.outputs_of(case.path, inputs, " ".join(case.outputs))
    return case._replace(inputs=inputs, outputs=dict(zip(case.outputs, outputs)))


def judge_gradient(item):
    case, variables, output = item
    case = moved(case) if pattern_for(case.name, MOVED) else case
    dy = f"{case.name}-{list(case.outputs).index(output)}.npy"
    np.save(dy, np.random.default_rng(0).standard_normal(case.outputs[output].shape))
    weights = ["-p", case.path] if set(variables) - set(case.inputs) else []
    pipeline = f"tnet {case.path} --output {output}"
    words = ["tgrad", "-q", "-j1", "--check", "--wrt", tu.commas(variables), "--dy", dy, pipeline]
    done = tu.call(words + weights, case.inputs or {"unused": 0})
    return done.returncode and f"{case.name}: {output}: {done.stderr.decode().strip()}"


def size_of(case):
    return sum(a.size for a in (*case.inputs.values(), *case.outputs.values()))


def gradients():
    """tgrad --check samples the elements, and allows for corners."""
    items, names = [], []
    cases = [case for case in read_cases() if not pattern_for(case.name, REFUSED)]
    for case in (case for case in cases if size_of(case) <= MOST_DIFFERENCED):
        sources = {f"{case.name}:{name}": name for name in float_sources(case)}
        variables = [name for full, name in sources.items() if not pattern_for(full, UNCHECKED)]
        items += [(case, variables, output) for output in floats(case.outputs) if variables]
        names += sources
    report(judge_gradient, items)
    assert_all_used(UNCHECKED, names)
    assert_all_used(MOVED, [case.name for case in cases])
    assert len(items) > 500, len(items)
