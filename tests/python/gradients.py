"""Every tool and verb either has its gradient checked here, or is listed as having none."""

import fnmatch
import os
import subprocess

import numpy as np

import models
import tu

rng = np.random.default_rng(0)


def real(*shape):
    return rng.normal(size=shape)


def inside(*shape):
    return rng.uniform(0.1, 0.9, shape)


def shares(*shape):
    return rng.dirichlet(np.full(shape[-1], 4), shape[:-1])


def boxes(count):
    corners = 4 * inside(count, 2)
    return np.hstack([corners, corners + 2 + 4 * inside(count, 2)])


def cplx(*shape):
    return real(*shape) + 1j * real(*shape)


def conv_cases():
    layer = {"x": real(2, 6, 5, 4), "w": real(3, 2, 4, 2), "b": real(2)}
    for options in ("", "--pad same --stride 2 --flip", "--dilation 2,1 --pad 1:2,0:1",
                    "--stride 2 --round ceil", "--algo gemm", "--algo fft", "--algo direct"):
        yield f"tconv -w @w --bias @b {options}", layer
    for border in "edge", "reflect", "symmetric", "wrap":
        yield f"tconv -w @w --bias @b --pad 2 --border {border}", layer
    yield "tconv -w @w --algo winograd --pad 1", {"x": real(1, 6, 5, 2), "w": real(3, 3, 2, 3)}
    yield "tconv -w @w --depthwise --stride 2", {"x": real(1, 6, 5, 2), "w": real(3, 2, 2, 3)}
    yield "tconv -w @w --groups 2 --layout ncw", {"x": real(2, 4, 7), "w": real(6, 2, 3)}
    yield ("tconv -w @w --bias @b --transpose --stride 2",
           {"x": real(1, 3, 3, 2), "w": real(3, 2, 4, 2), "b": real(4)})
    yield "tconv -w @w --pad full", {"x": real(3, 4, 3), "w": real(2, 2, 3)}
    yield "tconv -w @w --pad same", {"x": real(5, 4, 3), "w": real(3, 3)}


def fft_cases():
    for axes in "-1", "0,2 --norm ortho --length 2,7", "0,1,2 --norm forward":
        yield f"tfft --axes {axes}", {"x": cplx(3, 2, 4)}
        yield f"tfft --inverse --axes {axes}", {"x": real(3, 2, 4)}
        yield f"tfft --real --axes {axes}", {"x": real(3, 2, 4)}
        yield f"tfft --real --inverse --axes {axes}", {"x": cplx(3, 2, 4)}
    yield "tfft --stft 8 --hop 3", {"x": real(13, 2)}
    yield "tfft --stft 7 --hop 2 --inverse --length 9", {"x": cplx(5, 4, 2)}
    yield "tfft --stft 16 --mel 3", {"x": real(20), "rate": np.array(8000)}


def loss_cases():
    for kind in "mse", "mae", "huber", "bce", "sigmoid-ce", "focal":
        fields = {"x": inside(3, 4), "t": inside(3, 4), "w": inside(3, 1)}
        yield f"tloss {kind} --target @t --weights @w", fields
        yield f"tloss {kind} --target @t --weights @w --reduce none", fields
    yield "tloss huber --target @t --delta .5", {"x": real(9), "t": real(9)}
    yield "tloss softmax-ce --target 0,3,1 --smoothing .1", {"x": real(3, 4)}
    yield "tloss softmax-ce --target @t", {"x": real(3, 4), "t": shares(3, 4)}
    yield "tloss dice --target @t", {"x": inside(3, 4), "t": inside(3, 4)}
    yield "tloss box --target @t --classes 1,0,2", {"x": real(3, 4), "t": real(3, 4)}
    for options in "", "--mse":
        yield (f"tloss mask --target @t --classes 2,1 {options}",
               {"x": inside(2, 3, 3, 2), "t": rng.integers(0, 2, (2, 3, 3))})


def dist_cases():
    place = {"loc": real(3) / 20, "scale": 1 + inside(3) / 9}
    families = {
        "normal": (real(2, 3), place),
        "uniform": (inside(2, 3), {"low": -inside(3), "high": 1 + inside(3), **place}),
        "student-t": (real(2, 3), {"df": 2 + inside(3), **place}),
        "bernoulli": (np.array([0, 1, 0]), {"logits": real(3)}),
        "categorical": (np.array([2, 0]), {"logits": real(2, 3)}),
        "multinomial --count 4": (np.array([1, 0, 3]), {"logits": real(2, 3)}),
        "dirichlet": (shares(2, 3), {"concentration": 1 + inside(3)}),
    }
    for family, (x, fields) in families.items():
        name, _, options = family.partition(" ")
        forms = [fields] + [{"probs": shares(*fields[k].shape)} for k in fields if k == "logits"]
        for form in forms:
            given = " ".join(f"--{k} @{k}" for k in form)
            for verb in "log-prob", "cdf", "entropy", "mean", "variance", "mode":
                if f"tdist {name} {verb}" not in (*UNDEFINED, *WITHOUT_GRADIENT):
                    yield f"tdist {name} {verb} {options} {given}", {"x": x, **form}


def box_cases():
    for form in "yxyx", "xywh", "cxcywh":
        yield f"tbox convert --to {form}", {"boxes": boxes(3)}
        yield f"tbox convert --from {form}", {"boxes": boxes(3)}
    for verb in "normalize", "denormalize":
        yield f"tbox {verb} --size 20,30 --force", {"boxes": boxes(3)}
    yield "tbox transform --matrix [[1,.3,2],[-.2,2,1],[.01,0,1]]", {"boxes": boxes(3)}
    yield "tbox area", {"boxes": boxes(3)}
    for kind in "iou", "giou", "diou", "ciou", "ioa":
        yield f"tbox iou --with @b --kind {kind}", {"boxes": boxes(3), "b": boxes(4)}
        yield f"tbox iou --with @b --kind {kind} --paired", {"boxes": boxes(3), "b": boxes(3)}
    yield "tbox encode --anchors @a --weights 9,9,5,5", {"boxes": boxes(3), "a": boxes(3)}
    yield "tbox decode --anchors @a --weights 9,9,5,5", {"boxes": real(3, 4), "a": boxes(3)}


def net_cases():
    """The suites of the operators have the rest."""
    fields = {"x": real(2, 3, 5, 4), "w": real(2, 3, 3, 3)}
    nodes = [models.node("Conv", "x w", "h", pads=[1, 1, 1, 1]), models.node("Sigmoid", "h")]
    ports = {"x": ("f8", ["batch", 3, 5, 4]), "w": fields["w"]}
    path = models.save("layer.onnx", nodes, ports)
    yield f"tnet {path}", fields
    yield f"tnet {path} --output h", {**fields, "x": real(5, 4, 3)}


def cases():
    """Calls, each with a record all of whose floats are variables."""
    yield "tcast f64 --mean 1,2 --std 3,4", {"x": real(3, 2)}
    yield "tcast c128", {"x": real(3)}
    yield "tfield --drop y --rename z=x", {"y": real(2), "z": real(3)}
    yield "tmath 'tanh(x @ w)'", {"x": real(2, 3), "w": real(3, 4)}  # Its own suite has the rest.
    yield "tpipe 'tfft | tmath abs(x)'", {"x": real(5)}
    for kind in "max", "avg":
        for options in "--window 2", "--window 3 --stride 2 --pad 1 --round ceil", "--global":
            yield f"tpool {kind} {options}", {"x": real(2, 5, 6, 3)}
    for border in "zero", "edge", "reflect", "symmetric", "wrap":
        for options in "gaussian --sigma .6,2 --order 1,0", "box --size 2,9":
            yield f"tfilter {options} --border {border}", {"x": real(5, 4, 2)}
    yield "tfilter gaussian --sigma 1 --layout dchw", {"x": cplx(3, 2, 4, 5)}
    for method in "bilinear", "nearest", "bicubic", "lanczos", "area":
        yield f"tresample --size 2,7,3 --layout dchw --method {method}", {"x": real(5, 2, 4, 3)}
    for rate in 3000, 12000:
        yield f"tresample --rate {rate}", {"x": cplx(11, 2), "rate": np.array(8000)}
    for group in conv_cases, fft_cases, loss_cases, dist_cases, box_cases, net_cases:
        yield from group()


# Calls that the tool does not have, or whose result is always NaN.
UNDEFINED = ["tdist multinomial cdf", "tdist dirichlet cdf", "tdist uniform mode"]

# Those without a gradient: a pattern for the verbs, and a call with which tgrad must say so.
WITHOUT_GRADIENT = {
    "taugment": "taugment -f x --hflip",
    "tbatch": "tbatch --size 1",
    "tbox anchors": "tbox anchors --size 8 --stride 4 --scales 4",
    "tbox clip": "tbox clip --window 0,0,5,5",
    "tbox detect": "tbox detect --head yolo",
    "tbox eval": "tbox eval --truth record.npys",
    "tbox filter": "tbox filter --top 2",
    "tbox fuse": "tbox fuse",
    "tbox match": "tbox iou --with @boxes | tbox match --matched .5",
    "tbox nms": "tbox nms --iou 0",
    "tbox prune": "tbox prune --window 0,0,5,5",
    "tbox sample": "tbox iou --with @boxes | tbox match --matched .5 | "
                   "tbox sample --count 2 --positive-fraction .5",
    "tcmp": "tcmp - record.npys",
    "tdist * sample": "tdist normal sample --loc @x",
    "tdist bernoulli mode": "tdist bernoulli mode --probs @x",
    "tdist categorical mode": "tdist categorical mode --logits @x",
    "tdist multinomial mode": "tdist multinomial mode --count 3 --logits @x",
    **{f"tfilter {verb}": f"tfilter {verb} --size 3"
       for verb in ("median", "min", "max", "open", "close", "tophat")},
    **{f"tfilter {verb}": f"tfilter {verb}" for verb in ("distance", "fill-holes")},
    "tfilter percentile": "tfilter percentile --percent 30 --size 3",
    "tgrad": "tgrad --wrt x --dy 1 'tmath x'",
    "tinfo": "tinfo",
    "tlabel": "tlabel -f x",
    "tmetric *": "tmetric accuracy --target 0",
    "toptim *": "toptim sgd -p w=1.",
    "ttile": "ttile -f x --size 4",
    "tread": "tread record.npys",
    "tshow": "tshow",
    "twrite *": "twrite tar out",
}


def verbs():
    program = os.environ["BUILD"] + "/tests/unit/list_verbs"
    return subprocess.check_output(program, text=True).splitlines()


def every_verb_is_accounted_for():
    calls = [call + " " for call, _ in cases()]
    listed = verbs()
    for pattern in *WITHOUT_GRADIENT, *UNDEFINED:
        assert fnmatch.filter(listed, pattern), f"no tool has {pattern}"
    for verb in listed:
        marks = sum(fnmatch.fnmatch(verb, pattern) for pattern in WITHOUT_GRADIENT)
        marks += any(call.startswith(verb + " ") for call in calls)
        marks += verb in UNDEFINED
        assert marks == 1, f"{verb} needs either a case or a place among those without a gradient"


def agree_with_finite_differences():
    """By tgrad --check, and along one direction by running the tool itself."""
    for call, record in cases():
        names = [k for k, a in record.items() if a.dtype.kind in "fc"]
        direction = {k: (cplx if record[k].dtype.kind == "c" else real)(*record[k].shape)
                     for k in names}
        moved = [{**record, **{k: record[k] + step * direction[k] for k in names}}
                 for step in (-1e-6, 1e-6)]
        below, above = tu.run(f"{call} --format npy --stack", *moved)[0]
        dy = (cplx if above.dtype.kind == "c" else real)(*above.shape)
        np.save("dy.npy", dy)
        got = tu.one(["tgrad", "--check", "--wrt", ",".join(names), "--dy", "dy.npy", call], record)
        claimed = sum(np.vdot(got[k], direction[k]).real for k in names)
        measured = np.vdot(dy, above - below).real / 2e-6
        assert abs(claimed - measured) <= 1e-7 + 1e-6 * abs(measured), (call, claimed, measured)


def refused_by_name():
    record = {"x": inside(4, 4), "boxes": boxes(4), "scores": inside(4), "size": [20, 20]}
    tu.save("record.npys", record)
    for call in WITHOUT_GRADIENT.values():
        words = ["tgrad", "--wrt", "x,boxes", "--dy", "1", call]
        tu.fails(2, f"^tgrad: .*{call.split()[0]}.* has no gradient", words, record)
