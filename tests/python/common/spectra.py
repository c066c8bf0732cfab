"""Small signals, and what librosa made of them (tests/fixtures/spectra)."""

import os

import numpy as np


def chord(rate):
    """The same quarter of a second at any rate. It fades in and out."""
    time = np.arange(-(-rate // 4)) / rate
    tones = sum(np.sin(2 * np.pi * hertz * time) for hertz in (220, 700, 1500, 3100, 6000))
    return tones / 5 * np.sin(4 * np.pi * time) ** 2


def sweep():
    return np.sin(np.arange(300) ** 2 / 190) + 0.25


def stored():
    return np.load(os.environ["SOURCE"] + "/tests/fixtures/spectra/librosa.npz")
