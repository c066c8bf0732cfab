"""--device cuda beside PyTorch with cuDNN, in its default TF32 and in f32, if there is a GPU."""

import math
import os
import subprocess
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F

from harness import Race, assert_near, median_time, noise, run_race, seconds, shell


@dataclass
class Layer:
    shape: tuple
    window: int
    groups: int = 1
    channels_first: bool = False

    def __str__(self):
        words = ["x".join(map(str, self.shape)), f"k{self.window}"]
        return " ".join(words + [f"g{self.groups}"] * (self.groups > 1)
                        + ["nchw"] * self.channels_first)

    def write(self):
        """The input, and a filter in PyTorch's order that keeps its scale."""
        x, channels = noise(*self.shape), self.shape[-1]
        shape = (channels, channels // self.groups) + (self.window,) * (x.ndim - 2)
        w = noise(*shape, scale=math.prod(shape[1:]) ** -0.5)
        np.save("x.npy", np.ascontiguousarray(np.moveaxis(x, -1, 1)) if self.channels_first else x)
        np.save("w.npy", w)
        return torch.from_numpy(x).cuda().movedim(-1, 1), torch.from_numpy(w).cuda()

    def stages(self, filters):
        axes = "dhw"[5 - len(self.shape):]
        layout = f"nc{axes}" if self.channels_first else f"n{axes}c"
        words = f"--pad same --groups {self.groups} --layout {layout} --filter-layout oi{axes}"
        return " | ".join(f"tconv -w {name} {words}" for name in filters)

    def peer(self, x, w):
        convolve = F.conv2d if x.ndim == 4 else F.conv3d
        return convolve(x, w, padding=self.window // 2, groups=self.groups)

    def as_ours(self, tensor):
        return (tensor if self.channels_first else tensor.movedim(1, -1)).detach().cpu().numpy()


DEPTH = 48
LAYERS = [
    *(Layer((16, 64, 64, 64), window) for window in (3, 5, 7, 9, 13, 21)),
    Layer((16, 64, 64, 64), 9, channels_first=True),
    Layer((16, 128, 128, 32), 9),
    Layer((32, 56, 56, 128), 9),
    Layer((64, 28, 28, 256), 9),
    Layer((1, 256, 256, 64), 9),
    Layer((32, 56, 56, 128), 31, groups=128),
    Layer((4, 1024, 1024, 1), 31),
    Layer((2, 40, 40, 40, 32), 9),
]


def check(layer, x, w):
    """One layer and its gradients, against PyTorch in f64."""
    x, w = x.double().requires_grad_(), w.double().requires_grad_()
    y = layer.peer(x, w)
    y.backward(x.detach())
    shell(f"{layer.stages(['w.npy'])} --device cuda x.npy -o y.npy")
    shell(f"tgrad --device cuda -p w=w.npy --wrt x,w --dy x.npy '{layer.stages(['@w'])}' x.npy"
          " -o gradients.npz")
    assert_near(np.load("y.npy"), layer.as_ours(y))
    assert_near(np.load("gradients.npz")["x"], layer.as_ours(x.grad))
    assert_near(np.load("gradients.npz")["w"], w.grad.cpu().numpy())


def our_time(stages, guess):
    """For one more layer of a long stream: what further records add to the whole command."""
    def time_of(records):
        command = ["tpipe", "--device", "cuda", f"tbatch --repeat {records} | tfield --get x |"
                   f"{stages} | tbatch --last 1", "x.npy", "-o", "last.npys"]
        return min(seconds(lambda: subprocess.run(command, check=True)) for _ in range(2))

    more = math.ceil(0.8 / (guess * DEPTH))
    return (time_of(3 + more) - time_of(3)) / (more * DEPTH)


def peer_time(action, x, w, tf32):
    """In the better layout, with all data on the GPU already."""
    torch.backends.cudnn.allow_tf32 = tf32
    last = torch.channels_last if x.ndim == 4 else torch.channels_last_3d
    times = []
    for layout in (last, torch.contiguous_format):
        operands = [a.contiguous(memory_format=layout) for a in (x, w)]

        def repeat(count):
            for _ in range(count):
                action(*operands)
            torch.cuda.synchronize()

        repeat(1)
        count = min(math.ceil(0.05 / seconds(lambda: repeat(1))), 200)
        times.append(seconds(lambda: repeat(count)) / count)
    return min(times)


def layer_row(layer):
    def train(x, w):
        x, w = x.detach().requires_grad_(), w.detach().requires_grad_()
        layer.peer(x, w).backward(x.detach())

    x, w = layer.write()
    check(layer, x, w)
    guess = x.numel() * 6e-11
    params = " ".join(f"-p w{i}=w.npy" for i in range(DEPTH))
    model = layer.stages(f"@w{i}" for i in range(DEPTH))
    ours = [our_time(layer.stages(["w.npy"] * DEPTH), guess),
            our_time(f"tgrad {params} --wrt 'x,w*' --dy x.npy '{model}'", 4 * guess)]
    row = f"{str(layer):<28}"
    for own, action in zip(ours, (layer.peer, train)):
        peers = [peer_time(action, x, w, tf32) for tf32 in (True, False)]
        row += f"{own * 1e3:8.2f}" + "".join(f"{peer / own:7.2f}" for peer in peers)
    print(row, flush=True)


def stream_race(layer, records, count=6):
    """The peer reads into and writes from pinned memory."""
    x, w = layer.write()
    shell(f"tbatch --repeat {records} x.npy | tfield --get x -o x.npys")
    header = os.path.getsize("x.npy") - 4 * x.numel()
    w = w.contiguous(memory_format=torch.channels_last)
    given, result = (torch.empty(layer.shape, pin_memory=True) for _ in range(2))

    def peer(tf32):
        torch.backends.cudnn.allow_tf32 = tf32
        with open("x.npys", "rb") as source, open("peer.npys", "wb") as out:
            while start := source.read(header):
                source.readinto(given.numpy())
                y = given.cuda(non_blocking=True).movedim(-1, 1)
                for _ in range(count):
                    y = layer.peer(y, w)
                result.copy_(y.movedim(1, -1))
                out.writelines([start, result.numpy()])
        return 2e-2 if tf32 else 1e-3

    def agree(tolerance):
        assert os.path.getsize("ours.npys") == os.path.getsize("peer.npys")
        assert_near(np.load("ours.npys"), np.load("peer.npys"), tolerance)

    return Race(f"{records} x {count} layers, {layer}",
                f"tpipe --device cuda '{layer.stages(['w.npy'] * count)}' x.npys -o ours.npys",
                {"cuDNN, TF32": lambda: peer(True), "cuDNN, f32": lambda: peer(False)}, agree)


def has_gpu():
    torch.backends.cudnn.benchmark = True
    if torch.cuda.is_available():
        print(f"{torch.cuda.get_device_name()}, CUDA {torch.version.cuda}, "
              f"PyTorch {torch.__version__}, cuDNN {torch.backends.cudnn.version()}")
    return torch.cuda.is_available()


def gpu_streams():
    if has_gpu():
        for window, records in [(9, 1), (9, 256), (21, 256)]:
            run_race(stream_race(Layer((16, 64, 64, 64), window), records))
        tiny = "tconv --device cuda -w [1,1] tiny.npy -o y.npy"
        np.save("tiny.npy", noise(9))
        print(f"a tiny job: {median_time(lambda: shell(tiny), runs=5) * 1e3:.0f} ms")


def gpu_layers():
    if has_gpu():
        print(f"{'':<28}{'forward':>22}{'with both gradients':>22}")
        print(f"{'layer':<28}" + f"{'ms':>8}{'TF32':>7}{'f32':>7}" * 2)
        for layer in LAYERS:
            layer_row(layer)


JOBS = [gpu_streams, gpu_layers]
