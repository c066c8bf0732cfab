"""Converting weights, and training. Each function makes its files and returns a Race."""

import gzip
import json
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F

from convolution import channels_last, torch_filter
from harness import Race, noise, shell

FASHION = Path("/usr/share/datasets/fashion-mnist")
STEPS, BATCH = 300, 64
MODEL = """tcast f32 --rescale |
    tconv -w @w1 --bias @b1 --pad same | tmath "relu(x)" | tpool max --window 2 |
    tconv -w @w2 --bias @b2 --pad same | tmath "relu(x)" | tpool max --window 2 |
    tmath "reshape(x, [-1, 3136]) @ w3 + b3" | tloss softmax-ce --target @label"""


def cast():
    np.save("x.npy", noise(1 << 26))
    return Race(
        "2^26 values, f32 to f16",
        "tcast f16 x.npy -o ours.npy",
        {"PyTorch": lambda: np.save("peer.npy", torch.from_numpy(np.load("x.npy")).half().numpy()),
         "cp of the input": lambda: shell("cp x.npy copy.npy")},
        lambda _: np.testing.assert_array_equal(np.load("ours.npy"), np.load("peer.npy")),
    )


def read_idx(name, header):
    return np.frombuffer(gzip.decompress((FASHION / name).read_bytes()), np.uint8, offset=header)


def torch_training():
    data, start = dict(np.load("data.npz")), np.load("start.npz")
    p = {name: torch_filter(a) if a.ndim == 4 else torch.from_numpy(a) for name, a in start.items()}
    optimizer = torch.optim.Adam([t.requires_grad_() for t in p.values()], fused=True)
    losses = []
    for images, labels in zip(data["x"], data["label"]):
        x = channels_last(images).float() / 255
        x = F.max_pool2d(F.relu(F.conv2d(x, p["w1"], p["b1"], padding=1)), 2)
        x = F.max_pool2d(F.relu(F.conv2d(x, p["w2"], p["b2"], padding=1)), 2)
        logits = x.permute(0, 2, 3, 1).reshape(BATCH, -1) @ p["w3"] + p["b3"]
        loss = F.cross_entropy(logits, torch.from_numpy(labels))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    np.savez("peer.npz", **{name: t.detach().numpy() for name, t in p.items()})
    return losses


def train():
    """Needs Debian's dataset-fashion-mnist."""
    images = read_idx("train-images-idx3-ubyte.gz", 16)[:STEPS * BATCH * 784]
    labels = read_idx("train-labels-idx1-ubyte.gz", 8)[:STEPS * BATCH].astype(np.int64)
    np.savez("data.npz", x=images.reshape(STEPS, BATCH, 28, 28, 1), label=labels.reshape(STEPS, -1))
    np.savez("start.npz", w1=noise(3, 3, 1, 32, scale=0.3), b1=noise(32, scale=0.01),
             w2=noise(3, 3, 32, 64, scale=0.06), b2=noise(64, scale=0.01),
             w3=noise(3136, 10, scale=0.01), b3=noise(10, scale=0.01))

    def agree(losses):
        """Rounding errors grow in training, so the end is held less tightly than the start."""
        ours = [json.loads(line)["loss"] for line in Path("log.jsonl").read_text().splitlines()]
        np.testing.assert_allclose(ours[:5], losses[:5], rtol=1e-3)
        np.testing.assert_allclose(np.mean(ours[-50:]), np.mean(losses[-50:]), rtol=0.02)

    return Race(
        f"{STEPS} Adam steps, two 3x3 layers, batch {BATCH}",
        f"tbatch --split data.npz | toptim adam -p start.npz --log log.jsonl --minimize '{MODEL}'"
        " -o ours.npz",
        {"PyTorch": torch_training},
        agree,
    )


JOBS = [cast, train]
