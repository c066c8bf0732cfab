"""Whole networks on a stream of single samples. Each function makes its files and returns a Race,
or prints its own lines."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import torch

from exports import NETWORKS, exported
from harness import Race, assert_near, noise, rng, shell
from runtimes import CORES, RUNTIMES


def save_samples(name, count):
    """As a stream for us, and stacked for the peers."""
    if name == "minilm":
        ids = rng.integers(1000, 20000, (count, 1, 128))
        inputs = dict(input_ids=ids, attention_mask=np.ones_like(ids), token_type_ids=0 * ids)
    else:
        inputs = dict(x=noise(count, *NETWORKS[name][1]))
    np.savez("stacked.npz", **inputs)
    shell("tbatch --split stacked.npz -o samples.npys")
    for field, stacked in inputs.items():
        np.save(f"{field}.npy", stacked)
    return list(inputs)


def run_samples(run, fields):
    inputs = [np.load(f"{field}.npy") for field in fields]
    with open("peer.npys", "wb") as out:
        for sample in zip(*inputs):
            np.save(out, run(dict(zip(fields, sample))))


def stream(path):
    with open(path, "rb") as source:
        return np.stack([np.load(source) for _ in iter(lambda: source.peek(1), b"")])


def inference(title, name, count, peers=None):
    model, fields = exported(name), save_samples(name, count)
    peers = peers or {peer: load(model) for peer, load in RUNTIMES.items()}
    return Race(
        title,
        f"tpipe 'tnet {model} | tfield --get x' samples.npys -o ours.npys",
        {peer: lambda run=run: run_samples(run, fields) for peer, run in peers.items()},
        lambda _: assert_near(stream("ours.npys"), stream("peer.npys"), 5e-3),
    )


def resnet18():
    return inference("ResNet-18, 64 pictures", "resnet18", 64)


def resnet50():
    return inference("ResNet-50, 32 pictures", "resnet50", 32)


def unet():
    return inference("U-Net, 16 pictures", "unet", 16)


def yolo():
    return inference("YOLO11n, 32 pictures", "yolo11n", 32)


def mobilenet():
    return inference("MobileNetV3, 256 pictures", "mobilenetv3", 256)


def vit():
    return inference("ViT-B/16, 12 pictures", "vit", 12)


def minilm():
    return inference("MiniLM, 64 texts of 128 tokens", "minilm", 64)


def resnet50_cold():
    peers = {peer: lambda inputs, load=load: load(exported("resnet50"))(inputs)
             for peer, load in RUNTIMES.items()}
    return inference("ResNet-50, 1 picture, both loading it", "resnet50", 1, peers)


def fine_tune():
    """The export has its batch statistics folded in, and so has the peer."""
    steps, rate = 24, 1e-5
    make, shape = NETWORKS["resnet18"]
    np.savez("data.npz", x=noise(steps, *shape), label=rng.integers(0, 1000, (steps, 1)))
    shell("tbatch --split data.npz -o data.npys")
    from torch.fx.experimental.optimization import fuse
    network = fuse(make(shape).eval())
    torch.save(network.state_dict(), "start.pt")

    def peer(layout):
        data, losses = np.load("data.npz"), []
        network.load_state_dict(torch.load("start.pt"))
        network.to(memory_format=layout)
        optimizer = torch.optim.Adam(network.parameters(), rate, fused=True)
        for x, label in zip(data["x"], data["label"]):
            logits = network(torch.from_numpy(x).contiguous(memory_format=layout))
            loss = torch.nn.functional.cross_entropy(logits, torch.from_numpy(label))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
        torch.save(network.state_dict(), "peer.pt")
        return losses

    def agree(losses):
        """Adam magnifies the rounding errors of gradients near zero, so the two drift apart."""
        ours = [json.loads(line)["loss"] for line in Path("log.jsonl").read_text().splitlines()]
        np.testing.assert_allclose(ours[:3], losses[:3], rtol=1e-3)
        np.testing.assert_allclose(np.mean(ours), np.mean(losses), rtol=0.01)

    model = exported("resnet18")
    return Race(
        f"{steps} Adam steps on all of ResNet-18",
        f"toptim adam --lr {rate} -p {model} --log log.jsonl --no-state data.npys"
        f" --minimize 'tnet {model} | tloss softmax-ce --target @label' -o ours.safetensors",
        {"PyTorch nchw": lambda: peer(torch.contiguous_format),
         "PyTorch nhwc": lambda: peer(torch.channels_last)},
        agree,
    )


PEER_PROCESS = """import sys, numpy, onnxruntime
if sys.argv[1:]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(sys.argv[2])
    session = onnxruntime.InferenceSession(sys.argv[1], options)
    for _ in range(4):
        session.run(None, {name: a[0] for name, a in numpy.load("stacked.npz").items()})"""


def peak_mib(command, **streams):
    subprocess.run(["time", "-f", "%M", "-o", "peak", *map(str, command)], check=True, **streams)
    return round(int(Path("peak").read_text()) / 1024)


def network_memory():
    """Needs GNU time."""
    idle = peak_mib([sys.executable, "-c", PEER_PROCESS])
    for name in [*NETWORKS, "minilm"]:
        model, ours = exported(name), []
        save_samples(name, 4)
        for times in 2, 20:
            copies = ["samples.npys"] * times
            with subprocess.Popen(["cat", *copies], stdout=subprocess.PIPE) as cat:
                ours.append(peak_mib(["tnet", model, "-o", os.devnull], stdin=cat.stdout))
        theirs = peak_mib([sys.executable, "-c", PEER_PROCESS, model, CORES])
        print(f"peak MiB, {name}: {ours[0]} for 8 records, {ours[1]} for 80;"
              f" ONNX Runtime {theirs}, of which {idle} before it has a model")


JOBS = [resnet18, resnet50, unet, yolo, mobilenet, vit, minilm, resnet50_cold, fine_tune,
        network_memory]
