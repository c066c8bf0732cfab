"""The neighbours of the main jobs, to find cliffs: one layer each, and all of ResNet-18."""

import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
import torch.nn.functional as F
import torchvision

from harness import Race, assert_near, noise, same_files, seconds, shell

ROUNDS = 7


@dataclass
class Layer:
    shape: tuple  # n, spatial..., c
    window: int
    outs: int
    stride: int = 1
    dilation: int = 1
    groups: int = 1
    channels_first: bool = False
    dtype: type = np.float32

    def title(self):
        extras = [f"{name} {value}" for name in ("stride", "dilation", "groups")
                  if (value := getattr(self, name)) > 1]
        extras += ["nchw"] * self.channels_first + ["f64"] * (self.dtype == np.float64)
        return " ".join(["x".join(map(str, self.shape)), f"k{self.window} >{self.outs}", *extras])

    def pad(self):
        return self.window // 2 * self.dilation

    def stage(self, algo):
        axes = "dhw"[5 - len(self.shape):]
        return (f"tconv -w @w --layout {'nc' + axes if self.channels_first else 'n' + axes + 'c'}"
                f" --filter-layout oi{axes} --pad {self.pad()} --stride {self.stride}"
                f" --dilation {self.dilation} --groups {self.groups} --algo {algo}")

    def algorithms(self):
        is_plain = (self.window, self.stride, self.dilation) == (3, 1, 1) and len(self.shape) > 3
        return ["direct", "gemm", "fft"] + ["winograd"] * is_plain

    def save_operands(self):
        x = noise(*self.shape).astype(self.dtype)
        np.save("x.npy", np.moveaxis(x, -1, 1).copy() if self.channels_first else x)
        window = [self.window] * (len(self.shape) - 2)
        w = noise(self.outs, self.shape[-1] // self.groups, *window)
        np.save("w.npy", w.astype(self.dtype))

    def load(self, name):
        a = torch.from_numpy(np.load(name))
        return a if self.channels_first else a.movedim(-1, 1)

    def stored(self, a):
        return (a if self.channels_first else a.movedim(1, -1)).contiguous().numpy()

    def convolve(self, x, w):
        convolve = [F.conv1d, F.conv2d, F.conv3d][len(self.shape) - 3]
        return convolve(x, w, None, self.stride, self.pad(), self.dilation, self.groups)

    def forward(self):
        y = self.convolve(self.load("x.npy"), torch.from_numpy(np.load("w.npy")))
        np.save("dy.npy", self.stored(y))

    def backward(self):
        x, w = self.load("x.npy"), torch.from_numpy(np.load("w.npy"))
        self.convolve(x.requires_grad_(), w.requires_grad_()).backward(self.load("dy.npy"))
        np.savez("peer.npz", x=self.stored(x.grad), w=w.grad.numpy())


LAYERS = [
    Layer((1, 56, 56, 64), 3, 64),
    Layer((1, 14, 14, 256), 3, 256),
    Layer((1, 7, 7, 512), 3, 512),
    Layer((16, 7, 7, 512), 3, 512),
    Layer((16, 57, 55, 19), 3, 21),
    Layer((8, 56, 56, 64), 3, 64, channels_first=True),
    Layer((8, 56, 56, 64), 3, 64, dtype=np.float64),
    Layer((16, 56, 56, 64), 3, 128, stride=2),
    Layer((8, 56, 56, 64), 3, 64, dilation=2),
    Layer((8, 224, 224, 3), 7, 64, stride=2),
    Layer((8, 56, 56, 64), 5, 64),
    Layer((16, 28, 28, 256), 1, 256, channels_first=True),
    Layer((8, 56, 56, 128), 3, 128, groups=32),
    Layer((8, 128, 128, 64), 3, 3),
    Layer((8, 56, 56, 144), 3, 144, groups=144, stride=2),
    Layer((8, 56, 56, 96), 7, 96, groups=96),
    Layer((8, 56, 56, 144), 3, 144, groups=144, channels_first=True),
    Layer((1, 1024, 1024, 1), 3, 1),
    Layer((1, 1024, 1024, 1), 9, 1),
    Layer((16, 2000, 64), 9, 64),
    Layer((2, 24, 24, 24, 32), 3, 32),
]


def least_times(actions, rounds):
    """The actions take turns, so that a slow spell of the machine falls on all alike."""
    return np.min([[seconds(action) for action in actions] for _ in range(rounds)], axis=0)


def measure(command_of, algorithms, peer):
    """Milliseconds under auto, how many times the best algorithm's that is, and PyTorch's.

    An algorithm that writes the very bytes that auto does took the same way, and is no rival.
    """
    def action(algo):
        return lambda: shell(command_of(algo))

    once, written = {}, {}
    for algo in ["auto", *algorithms]:
        once[algo] = seconds(action(algo))
        written[algo] = zlib.crc32(Path(command_of(algo).split()[-1]).read_bytes())
    rivals = [algo for algo in algorithms
              if written[algo] != written["auto"] and once[algo] < 2 * once["auto"]]
    times = least_times([action(algo) for algo in ["auto", *rivals]], ROUNDS)
    theirs, = least_times([peer], ROUNDS)
    return f"{times[0] * 1e3:9.1f}{times[0] / min(times):7.2f}{theirs / times[0]:8.2f}x"


def sweep(layers=LAYERS):
    print(f"{'':<40}{'forward':>25}{'with both gradients':>25}")
    print(f"{'layer':<40}" + f"{'auto, ms':>9}{'/best':>7}{'PyTorch':>9}" * 2)
    for layer in layers:
        def forward(algo):
            return f"{layer.stage(algo)} -p w=w.npy x.npy -o ours.npy"

        def backward(algo):
            return f"tgrad -p w=w.npy --wrt x,w --dy dy.npy '{layer.stage(algo)}' x.npy -o ours.npz"

        layer.save_operands()
        layer.forward()
        layer.backward()
        shell(f"{forward('auto')} && {backward('auto')}")
        assert_near(np.load("ours.npy"), np.load("dy.npy"))
        for name in "xw":
            assert_near(np.load("ours.npz")[name], np.load("peer.npz")[name], 1e-3)
        print(f"{layer.title():<40}" + measure(forward, layer.algorithms(), layer.forward)
              + measure(backward, layer.algorithms(), layer.backward), flush=True)


def resnet_model(batch):
    """Saves the model and an input. Returns a function that loads them and gives the logits."""
    torch.manual_seed(0)
    model = torchvision.models.resnet18().eval()
    safetensors.torch.save_file(model.state_dict(), "model.safetensors")
    # Unoptimised, it keeps its batch normalisation, so both sides have the same weights.
    torch.onnx.export(model, (torch.zeros(batch, 3, 224, 224),), "model.onnx",
                      optimize=False, external_data=False, verbose=False)
    model.to(memory_format=torch.channels_last)
    np.save("x.npy", noise(batch, 224, 224, 3))

    def logits():
        model.load_state_dict(safetensors.torch.load_file("model.safetensors"), strict=False)
        return model(torch.from_numpy(np.load("x.npy")).permute(0, 3, 1, 2))

    return model, logits


def resnet_forward(batch):
    _, logits = resnet_model(batch)
    return Race(f"ResNet-18, batch {batch}",
                "tnet model.onnx x.npy -o ours.npy",
                {"PyTorch": torch.no_grad()(lambda: np.save("peer.npy", logits().numpy()))},
                same_files())


def resnet_one():
    return resnet_forward(1)


def resnet():
    return resnet_forward(16)


def resnet_gradients():
    model, logits = resnet_model(16)

    def peer():
        model.zero_grad()
        logits().square().mean().backward()
        gradients = {name: p.grad.contiguous() for name, p in model.named_parameters()}
        safetensors.torch.save_file(gradients, "peer.safetensors")
        return gradients

    def agree(gradients):
        """A ReLU at nearly 0 may fall on either side, so the whole is compared."""
        ours = safetensors.torch.load_file("ours.safetensors")
        for name, want in gradients.items():
            assert (ours[name] - want).norm() <= 1e-2 * want.norm(), name

    return Race("ResNet-18 with gradients, batch 16",
                "tgrad -p model.onnx 'tnet model.onnx | tloss mse --target 0' x.npy"
                " -o ours.safetensors", {"PyTorch": peer}, agree)


JOBS = [resnet_one, resnet, resnet_gradients, sweep]
