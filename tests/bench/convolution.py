"""Filters and layers. Each function makes its files and returns a Race."""

import functools

import cv2
import numpy as np
import scipy.ndimage
import scipy.signal
import torch
import torch.nn.functional as F

from harness import Race, assert_near, noise, same_files
from runtimes import RUNTIMES, save_layers


def saving(compute):
    return lambda: np.save("peer.npy", compute(np.load("x.npy"), np.load("w.npy")))


def saving_run(run):
    return lambda: np.save("peer.npy", run({"x": np.load("x.npy")}))


def channels_last(a):
    return torch.from_numpy(a).permute(0, 3, 1, 2)


def torch_filter(w):
    return torch.from_numpy(w).permute(3, 2, 0, 1).contiguous(memory_format=torch.channels_last)


def layers(count, window, channels, batch, size, depthwise=False):
    ins, groups = (1, channels) if depthwise else (channels, 1)
    np.save("x.npy", noise(batch, size, size, channels))
    for i in range(count):
        np.save(f"w{i}.npy", noise(window, window, ins, channels, scale=ins**-0.5 / window))

    @torch.no_grad()
    def peer():
        x = channels_last(np.load("x.npy"))
        for i in range(count):
            x = F.conv2d(x, torch_filter(np.load(f"w{i}.npy")), padding=window // 2, groups=groups)
        np.save("peer.npy", x.permute(0, 2, 3, 1).numpy())

    filters = [np.load(f"w{i}.npy") for i in range(count)]
    save_layers("layers.onnx", (batch, size, size, channels), filters, groups)
    runtimes = {name: saving_run(load("layers.onnx")) for name, load in RUNTIMES.items()}
    stages = [f"tconv -w w{i}.npy --pad same --groups {groups}" for i in range(count)]
    command = stages[0] if count == 1 else f"tpipe '{' | '.join(stages)}'"
    kind = "depthwise " if depthwise else ""
    return Race(
        f"{count} {kind}{window}x{window}, {channels} channels, {batch}x{size}x{size}",
        f"{command} x.npy -o ours.npy",
        {"PyTorch": peer, **runtimes},
        # Both sides' rounding errors grow from layer to layer, and channels drift apart in scale.
        same_files(1e-4 if count == 1 else 1e-3),
    )


def layer():
    return layers(1, 3, 64, 32, 56)


def layers_3x3():
    return layers(16, 3, 64, 32, 56)


def layers_9x9():
    return layers(6, 9, 64, 16, 64)


def layers_1x1():
    return layers(16, 1, 256, 32, 28)


def depthwise():
    return layers(16, 3, 144, 32, 56, depthwise=True)


def depthwise_gradients():
    np.save("x.npy", noise(8, 56, 56, 64))
    np.save("dy.npy", noise(8, 56, 56, 64))
    np.save("w.npy", noise(31, 31, 1, 64))

    def peer(layout):
        x, dy = (channels_last(np.load(f"{name}.npy")) for name in ("x", "dy"))
        x = x.contiguous(memory_format=layout).requires_grad_()
        w = torch_filter(np.load("w.npy")).contiguous(memory_format=layout).requires_grad_()
        F.conv2d(x, w, padding=15, groups=64).backward(dy.contiguous(memory_format=layout))
        np.savez("peer.npz", x=x.grad.permute(0, 2, 3, 1), w=w.grad.permute(2, 3, 1, 0))

    def agree(_):
        for name in "xw":
            assert_near(np.load("ours.npz")[name], np.load("peer.npz")[name])

    return Race(
        "gradients of depthwise 31x31, 64 ch., 8x56x56",
        "tgrad -p w=w.npy --wrt x,w --dy dy.npy 'tconv -w @w --pad same --groups 64' x.npy"
        " -o ours.npz",
        {
            "PyTorch nhwc": lambda: peer(torch.channels_last),
            "PyTorch nchw": lambda: peer(torch.contiguous_format),
        },
        agree,
    )


def filtering(title, shape, window, peers):
    np.save("x.npy", noise(*shape))
    np.save("w.npy", noise(*window))
    command = "tconv -w w.npy --flip --pad same x.npy -o ours.npy"
    return Race(title, command, {name: saving(peer) for name, peer in peers.items()}, same_files())


def scipy_fft(x, w):
    with scipy.fft.set_workers(-1):
        return scipy.signal.fftconvolve(x, w, "same")


def scipy_overlap_add(x, w):
    with scipy.fft.set_workers(-1):
        return scipy.signal.oaconvolve(x, w, "same")


def opencv(x, w):
    return cv2.filter2D(x, -1, w[::-1, ::-1].copy(), borderType=cv2.BORDER_CONSTANT)


def torch_fft(x, w):
    """PyTorch's conv2d sums directly and is far slower here, so it is given its FFT."""
    size = [scipy.fft.next_fast_len(n + k // 2, real=True) for n, k in zip(x.shape, w.shape)]
    spectrum = torch.fft.rfftn(torch.from_numpy(x), size)
    spectrum *= torch.fft.rfftn(torch.from_numpy(w), size)
    middle = tuple(slice(k // 2, k // 2 + n) for n, k in zip(x.shape, w.shape))
    return torch.fft.irfftn(spectrum, size)[middle].contiguous().numpy()


def signal():
    peers = {"SciPy oaconvolve": scipy_overlap_add}
    return filtering("2^24 samples, 4097 taps", (1 << 24,), (4097,), peers)


def image():
    peers = {"OpenCV filter2D": opencv, "SciPy fftconvolve": scipy_fft, "PyTorch fft": torch_fft}
    return filtering("4096^2 image, 63^2 kernel", (4096, 4096), (63, 63), peers)


def small_kernel():
    return filtering("4096^2 image, 5^2 kernel", (4096, 4096), (5, 5), {"OpenCV filter2D": opencv})


def volume():
    peers = {"SciPy fftconvolve": scipy_fft}
    return filtering("256^3 volume, 31^3 kernel", (256,) * 3, (31,) * 3, peers)


def blurring(title, shape, side, with_opencv):
    """We are given the whole kernel, and find its factors; the peers are given the factor."""
    axes = 2 if with_opencv else 3
    bell = cv2.getGaussianKernel(side, side / 6).ravel()
    np.save("x.npy", noise(*shape))
    np.save("w.npy", functools.reduce(np.multiply.outer, [bell] * axes).astype(np.float32))

    def ndimage(x, _):
        return scipy.ndimage.gaussian_filter(x, side / 6, mode="mirror", radius=side // 2,
                                             axes=range(axes))

    peers = {
        "cv2.GaussianBlur": lambda x, _: cv2.GaussianBlur(x, (side, side), side / 6),
        "cv2.sepFilter2D": lambda x, _: cv2.sepFilter2D(x, -1, bell, bell),
    } if with_opencv else {}
    peers["SciPy ndimage"] = ndimage
    return Race(title, "tconv -w w.npy --pad same --border reflect x.npy -o ours.npy",
                {name: saving(peer) for name, peer in peers.items()}, same_files())


def gaussian():
    return blurring("4096^2 image, 15^2 Gaussian", (4096, 4096), 15, True)


def gaussian_colour():
    return blurring("2048^2x3 image, 31^2 Gaussian", (2048, 2048, 3), 31, True)


def gaussian_volume():
    return blurring("256^3 volume, 15^3 Gaussian", (256,) * 3, 15, False)


JOBS = [layer, layers_3x3, layers_9x9, layers_1x1, depthwise, depthwise_gradients, signal, image,
        small_kernel, volume, gaussian, gaussian_colour, gaussian_volume]
