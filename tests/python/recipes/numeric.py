"""The recipes for signals, training, labels and sequences, against NumPy and SciPy."""

import json
import os
import subprocess

import nibabel
import numpy as np
import tifffile
from PIL import Image
from scipy import ndimage, signal
from scipy.io import wavfile
from scipy.spatial.transform import Rotation

import spectra
import tu
from recipes.page import recipe


def normal(seed, *shape):
    return np.random.default_rng(seed).normal(size=shape).astype("f4")


@recipe("Deconvolve a microscope stack")
def deconvolve(run):
    rng = np.random.default_rng(0)
    psf = rng.integers(1, 100, (3, 5, 5)).astype("u2")
    kernel = psf / psf.sum()
    stars = 20 + 5000 * (rng.random((7, 20, 24)) < 0.01)
    seen = ndimage.convolve(stars, kernel).astype("u2")
    tifffile.imwrite("psf.tif", psf, photometric="minisblack")
    tifffile.imwrite("stack.tif", seen, photometric="minisblack")
    run()
    want = seen.astype(float)
    for _ in range(10):
        want *= ndimage.correlate(seen / ndimage.convolve(want, kernel), kernel)
    tu.assert_close(tifffile.imread("sharp.tif"), want, 1e-4)
    assert np.linalg.norm(want - stars) < 0.8 * np.linalg.norm(seen - stars)

    # A specimen goes on beyond the stack, and its background is as bright at the ends.
    depth, row, column = np.ogrid[-4:5, -2:3, -2:3]
    psf = np.exp(-depth ** 2 / 8 - (row ** 2 + column ** 2) / 2).astype("f4")
    tifffile.imwrite("psf.tif", psf, photometric="minisblack")
    tifffile.imwrite("stack.tif", rng.poisson(1000, (16, 20, 24)).astype("u2"),
                     photometric="minisblack")
    run()
    np.testing.assert_allclose(tifffile.imread("sharp.tif").mean((1, 2)), 1000, rtol=0.02)


@recipe("Resample and smooth an MRI volume")
def mri(run):
    rng = np.random.default_rng(1)
    scan = rng.integers(0, 2000, (21, 18, 7)).astype("i2")
    labels = rng.choice(np.uint8([0, 3, 200]), scan.shape)
    affine = np.eye(4)
    affine[:3, :3] = Rotation.from_rotvec([0.1, -0.2, 0.3]).as_matrix() * [-1.3, 1.23, 3.1]
    affine[:3, 3] = 90, -126, -72
    for name, values in ("scan", scan), ("labels", labels):
        image = nibabel.Nifti1Image(values, affine)
        image.header.set_xyzt_units("mm")
        nibabel.save(image, f"{name}.nii.gz")
    run()
    smooth, classes = nibabel.load("smooth.nii.gz"), nibabel.load("labels-1mm.nii.gz")
    assert smooth.shape[::2] == (27, 22) and smooth.header.get_zooms() == (1, 1, 1)
    np.testing.assert_allclose(smooth.affine[:3, :3], affine[:3, :3] / [1.3, 1.23, 3.1], atol=1e-6)
    np.testing.assert_array_equal(classes.affine, smooth.affine)
    middles = [a @ [*(np.array(shape) - 1) / 2, 1]
               for a, shape in ((affine, scan.shape), (smooth.affine, smooth.shape))]
    np.testing.assert_allclose(*middles, atol=1e-4)

    def moved(values, order):
        back = np.linalg.inv(affine) @ smooth.affine
        return ndimage.affine_transform(values, back, 0, smooth.shape, order=order, mode="nearest")

    tu.assert_close(smooth.get_fdata(), ndimage.gaussian_filter(moved(scan * 1.0, 1), 1.7), 1e-5)
    tu.assert_same(np.asarray(classes.dataobj), moved(labels, 0))


@recipe("Make log-mel features of a folder of sounds")
def log_mel(run):
    os.mkdir("clips")
    for rate, gains in (16000, 0.5), (22050, 0.5), (44100, [0.75, 0.25]), (48000, 0.5):
        samples = np.multiply.outer(spectra.chord(rate), gains) * 32768
        wavfile.write("clip.wav", rate, samples.round().astype("i2"))
        subprocess.run(["sox", "clip.wav", f"clips/{rate}.flac"], check=True)
    run()
    want = 10 * np.log10(spectra.stored()["chord"] / 4)
    loud = want > want.max() - 40
    assert len(os.listdir("features")) == 4 and loud.mean() > 0.1
    for name in os.listdir("features"):
        got = np.load(f"features/{name}")
        assert got.shape == (26, 80)
        np.testing.assert_allclose(got[loud], want[loud], atol=0.05, err_msg=name)


def voice():
    samples = (20000 * signal.chirp(np.arange(4000) / 8000, 200, 0.5, 3000)).astype("i2")
    wavfile.write("voice.wav", 8000, samples)
    return samples / 32768


@recipe("Put a sound in a room")
def room(run):
    response = normal(1, 900) * np.exp(-np.arange(900, dtype="f4") / 200) / 4
    wavfile.write("room.wav", 8000, response)
    want = np.convolve(voice(), response)
    run()
    rate, got = wavfile.read("wet.wav")
    assert rate == 8000
    tu.assert_close(got, 0.9 * want / abs(want).max(), 1e-4)


@recipe("Draw a spectrogram")
def spectrogram(run):
    sizes = abs(signal.stft(voice(), 1, "hann", 512, 384, padded=False)[2].T)
    run()
    got = np.load("decibels.npz")
    tu.assert_close(10 ** (got["x"] / 20), sizes / sizes.max(), 1e-5)
    assert (got["rate"], got["bin_hz"]) == (8000 / 128, 8000 / 512)
    assert len(np.unique(Image.open("spectrogram.png").convert("L"))) > 50


@recipe("Learn a filter from a pair")
def learn_filter(run):
    x, w = normal(2, 24, 24), normal(3, 5, 5) / 3
    np.save("input.npy", x)
    np.save("output.npy", signal.correlate(x, w, "same"))
    run()
    tu.assert_close(np.load("filter.npy"), w, 1e-3)


@recipe("Check your own kernel's gradient")
def own_kernel(run):
    x, w, dy = normal(4, 2, 3, 6, 6), normal(5, 4, 3, 3, 3), normal(6, 2, 4, 3, 3)
    padded = np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)])
    dx, dw = np.zeros_like(padded), np.zeros_like(w)
    for i, j in np.ndindex(3, 3):
        cells = np.s_[..., i:i + 6:2, j:j + 6:2]
        dx[cells] += np.einsum("nohw,oc->nchw", dy, w[..., i, j])
        dw[..., i, j] = np.einsum("nohw,nchw->oc", dy, padded[cells])
    for name, a in ("x", x), ("w", w), ("dy", dy):
        np.save(name, a)
    np.savez("mine.npz", x=dx[..., 1:-1, 1:-1], w=dw)
    run()
    dw[1, 2, 0, 1] += 0.01
    np.savez("mine.npz", x=dx[..., 1:-1, 1:-1], w=dw)
    assert "[1, 2, 0, 1]" in run(1)


@recipe("Convert a checkpoint to bf16")
def bf16(run):
    w = normal(7, 4, 5)
    np.savez("model.npz", w=w, count=3, **{"opt/step": 9, "opt/sgd/v/w": w})
    run()
    with open("model.safetensors", "rb") as source:
        header = json.loads(source.read(int.from_bytes(source.read(8), "little")))
        data = source.read()
    header.pop("__metadata__", None)
    assert {k: v["dtype"] for k, v in header.items()} == {"w": "BF16", "count": "I64"}
    fraction, exponent = np.frexp(w)
    got = np.frombuffer(data[slice(*header["w"]["data_offsets"])], "u2").reshape(w.shape)
    tu.assert_same(tu.bf16_to_f32(got), np.ldexp(np.round(fraction * 256) / 256, exponent))


@recipe("Encode tokens as one-hot, multi-hot or counts")
def encode(run):
    tokens = np.array([[3, 3, 9, 0], [7, -1, -1, -1]])
    np.save("tokens.npy", tokens)
    run()
    got, each = np.load("encoded.npz"), np.float32(tokens[..., None] == np.arange(10))
    tu.assert_same(got["each"], each)
    tu.assert_same(got["present"], each.max(1))
    tu.assert_same(got["counts"], each.sum(1).astype("i8"))


@recipe("Threshold scores and name the labels")
def name_labels(run):
    scores = [[0.6, 0.1, 0.9], [0.2, 0.5, 0.3]]
    tu.save("scores.npys", *[{"x": x, "classes": ["cat", "dog", "heron"]} for x in scores])
    assert [json.loads(line) for line in run().splitlines()] == [
        {"best": "heron", "found": ["cat", "heron"]}, {"best": "dog", "found": []}]


@recipe("Score a choice between two embeddings")
def embeddings(run):
    query, a, b = normal(8, 3, 50, 16)
    label = np.arange(50) % 2
    tu.save("pairs.npys", *[{"query": query[s], "a": a[s], "b": b[s], "label": label[s]}
                            for s in (np.s_[:32], np.s_[32:])])
    want = (((query * b).sum(1) > (query * a).sum(1)) == label).mean()
    assert abs(json.loads(run())["accuracy"] - want) < 1e-6


@recipe("Scheduled sampling")
def scheduled_sampling(run):
    truth, estimate = normal(9, 2, 2000, 3)
    tu.save("steps.npys", *[{"truth": truth, "estimate": estimate}] * 2)
    run()
    first, second = tu.load("inputs.npys")
    tu.assert_same(first["x"], np.where(first["sampled"], estimate, truth))
    assert first["sampled"].shape == (2000, 1) and abs(first["sampled"].mean() - 0.25) < 0.04
    assert (first["sampled"] != second["sampled"]).any()


@recipe("Reset state where an episode is done")
def reset(run):
    state, initial, done = normal(10, 4, 3), normal(11, 3), np.array([False, True, True, False])
    np.savez("rollout.npz", state=state, done=done)
    np.save("initial.npy", initial)
    run()
    state[done] = initial
    tu.assert_same(np.load("next.npz")["state"], state)


@recipe("Rank beams with a length penalty")
def beams(run):
    log_prob, length = -abs(normal(12, 3, 5)), np.random.default_rng(13).integers(1, 40, (3, 5))
    np.savez("beams.npz", log_prob=log_prob, length=length)
    run()
    got, want = np.load("ranked.npz"), log_prob * 6**0.6 / (5 + length) ** 0.6
    tu.assert_close(got["score"], want, 1e-6)
    tu.assert_same(got["order"], np.argsort(-want))


@recipe("Assert that data is finite and whole")
def assertions(run):
    good = {"key": "good", "x": [1.5, 2], "label": 3.0}
    for bad in {"x": [1, np.nan]}, {"x": [np.inf, 1]}, {"label": 2.5}, {"label": np.inf}:
        tu.save("data.npys", good, {**good, "key": "spoilt", **bad})
        assert "spoilt" in run(1) and not os.path.exists("checked.npys")
    tu.save("data.npys", good, good)
    run()
    assert tu.encode(tu.load("checked.npys")) == tu.encode([good, good])
