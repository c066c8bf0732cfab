"""Which of a model's tensors are trained, and fine-tuning with tnet. In the graphs here, the names
of weights start with w, and those of constants with c; to tnet, they say nothing."""

import pathlib
import re
import subprocess

import numpy as np

import tu
from common.models import graph, node, save

RNG = np.random.default_rng(1)


def noise(*shape):
    return RNG.normal(size=shape)


def nodes_of(text):
    """From lines like "y = Add x w"."""
    lines = (line.split(None, 3) for line in re.split("[;\n]", text) if line.strip())
    return [node(kind, inputs, output) for output, _, kind, inputs in lines]


def assert_told(nodes, given=(), constants=()):
    """Tensors that are not given are noise."""
    nodes = nodes_of(nodes) if isinstance(nodes, str) else nodes
    named = {name for n in nodes for name in n.input if re.fullmatch(r"[wc]\d+", name)}
    tensors = {**{name: noise(2, 2) for name in sorted(named)}, **dict(given)}
    constants = {name for name in tensors if re.fullmatch(r"c\d+", name)} | set(constants)
    save("m.onnx", nodes, "x", "y", tensors)
    text = tu.call("tnet --info -v m.onnx").stdout.decode()
    for kind, names in ("constant", constants), ("weight", tensors.keys() - constants):
        assert set(re.findall(rf"^{kind} +(\S+)", text, re.M)) == names, (kind, text)
        count = sum(np.size(tensors[name]) for name in names)
        assert re.search(rf"^{kind}s +{count} in {len(names)} tensor", text, re.M), text


def by_operator():
    assert_told("""
        a = Conv x w1 w2; b = BatchNormalization a w3 w4 c1 c2; d = Clip b c3 c4
        e = Resize d - c5; f = QuantizeLinear e c6 c7; g = DequantizeLinear f c6 c7
        h = PRelu g w5; i = Pow h c8; j = Reshape i c9; k = LSTM j w6 w7 w8; y = Gemm k w9 w10
    """, {"w2": np.zeros(2), "w5": .25, "c9": [1, -1], "c10": noise(3)})
    assert_told("a = Gather w1 x; b = InstanceNormalization a c1 c2; y = MatMul w2 b",
                {"c1": np.ones(2), "c2": np.zeros(2)})
    assert_told("a = Softmax x; b = Conv a c1; d = MatMul a w1; y = Add b d", {"c1": np.arange(4.)})
    # An exporter stores equal tensors once.
    assert_told("y = BatchNormalization x bn.weight bn.bias c1 bn.weight",
                {"bn.weight": np.ones(2), "bn.bias": np.zeros(2)}, ["bn.weight"])


def in_arithmetic():
    assert_told("""
        a = Sub x c1; b = Mul a c2; d = Conv b w1; e = Concat w2 d; f = Add e w3
        g = Mul f c3; h = Add g c4; i = MatMul h w4; j = Add i w5; k = Mul j w6; l = Add k f
        m = Div l c5; n = Add m c6; y = Mul n c7
    """, {"c3": .7071, "c4": [[0, -np.inf], [0, 0]], "w5": np.zeros(2), "w6": np.full(2, 1e-6)})
    assert_told("a = Conv x w1; b = Mul a c1; d = Add b c2; e = Relu d; y = Conv e w2")
    names = {"norm.weight": np.ones(2), "mask_token": np.zeros(2), "logit_scale": 2.,
             "embed.rope_sin": noise(2), "head.bias_mask": noise(2)}
    assert_told("""
        a = Mul x norm.weight; b = MatMul a w1; d = Mul b embed.rope_sin; e = Concat d mask_token
        f = MatMul e w2; g = Add f head.bias_mask; h = Exp logit_scale; y = Mul g h
    """, names, ["embed.rope_sin", "head.bias_mask"])


def at_a_distance():
    assert_told("""
        a = DequantizeLinear w1 c1 c2; b = Conv x a; d = Transpose w2; e = Mul d c3; f = MatMul b e
        g = Shape f; h = Expand w3 g; i = Concat h f; j = Shape w2; k = Reshape i j
        l = Identity c4; m = Clip k l; y = MatMul m w4
    """, {"w1": np.int8([1, 2]), "c3": .3})
    branch = graph(nodes_of("a = MatMul x w1; b = Clip a c1"), outputs="b")
    assert_told([node("If", "x", then_branch=branch, else_branch=branch)],
                {"w1": noise(2, 2), "c1": noise(2, 2)})


def constants_stay():
    tensors = {"n.c1": noise(3), "n.w1": noise(3, 3), "n.c2": .5, "n.w2": noise(3, 3), "n.c3": .1}
    save("m.onnx", nodes_of("""
        a = Sub x n.c1; b = MatMul a n.w1; d = Mul b n.c2; e = MatMul d n.w2; y = Mul e n.c3
    """), {"x": noise(2, 3)}, "y", tensors)
    np.savez("p.npz", **tensors)
    for source, output, words, want in [
        ("m.onnx", "y", [], {"n.w1", "n.w2"}),
        ("p.npz", "y", ["--wrt", "n.*"], {"n.w1", "n.w2"}),
        ("p.npz", "d", ["--freeze", "n.w2"], {"n.w1"}),
        ("m.onnx", "y", ["--wrt", "n.c2"], {"n.c2"}),
        ("m.onnx", "y", ["--wrt", "n.w1,n.c*"], {"n.w1", "n.c1", "n.c2", "n.c3"}),
    ]:
        model = f"tnet m.onnx --output {output} | tloss mse --target 0"
        words = ["-p", source, *words]
        assert set(tu.one(["tgrad", model, *words], noise(2, 3))) == want | {"loss"}
        got = tu.one(["toptim", "adamw", "--minimize", model, *words], noise(2, 3))
        assert {name for name in tensors if np.any(got[name] != tensors[name])} == want


def head():
    tensors = {"body": noise(4, 5), "fc.weight": noise(3, 5), "fc.bias": noise(3)}
    nodes = nodes_of("a = MatMul x body; b = Relu a")
    nodes.append(node("Gemm", "b fc.weight fc.bias", transB=1))
    save("m.onnx", nodes, {"x": (np.float64, ["n", 4])}, "y", tensors)
    batches = [{"x": x, "label": x[:, :3].argmax(1)} for x in noise(13, 6, 4)]
    tu.save("held.npys", batches.pop())

    def loss_and_gradient(batch, w, b):
        features = np.maximum(batch["x"] @ tensors["body"], 0)
        p = np.exp(features @ w.T + b)
        p /= p.sum(1, keepdims=True)
        d = (p - np.eye(3)[batch["label"]]) / len(p)
        return -np.log(p[range(len(p)), batch["label"]]).mean(), d.T @ features, d.sum(0)

    w, b, held = tensors["fc.weight"], tensors["fc.bias"], []
    for batch in batches:
        _, dw, db = loss_and_gradient(batch, w, b)
        w, b = w - .1 * dw, b - .1 * db
        held.append(loss_and_gradient(tu.load("held.npys")[0], w, b)[0])

    def command(start, name):
        words = f"toptim sgd --lr .1 --wrt fc.* -p {start} -o {name} --log {name}.npys"
        return [*words.split(), "--validate", "held.npys", "--every", "1", "--checkpoint", "4",
                "--minimize", "tnet m.onnx | tloss softmax-ce --target @label"]

    tu.run(command("m.onnx", "whole.safetensors"), *batches)
    got = tu.one("tbatch whole.safetensors")
    tu.assert_same(got["body"], tensors["body"])
    tu.assert_close(got["fc.weight"], w, 1e-12)
    logged = np.array([entry["validation"] for entry in tu.load("whole.safetensors.npys")])
    tu.assert_close(logged, held, 1e-12)
    cut = subprocess.run(command("m.onnx", "run.safetensors"), capture_output=True,
                         input=tu.encode(batches[:5]) + b"\x93")
    assert cut.returncode == 1
    tu.run(command("run.safetensors", "run.safetensors"), *batches[5:])
    assert len({pathlib.Path(f"{n}.safetensors").read_bytes() for n in ("run", "whole")}) == 1
