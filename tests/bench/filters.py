"""Local filters beside DIPlib and OpenCV."""

import cv2
import diplib as dip
import numpy as np
from scipy import ndimage

from harness import Race, assert_near, noise, run_race

MIRROR = {"borderType": cv2.BORDER_REFLECT}


def save_picture(shape, code):
    """Blobs under noise."""
    smooth = ndimage.uniform_filter(noise(*shape), (25, 25, 1)[:len(shape)])
    x = np.clip(0.5 + 3 * smooth + 0.05 * noise(*shape), 0, 1)
    np.save("x.npy", x if code == "f32" else np.uint8(x * 255) if code == "u8"
            else np.uint16(x * 65535))


def race(title, call, peer, function, tolerance=0, margin=0):
    def agree(_):
        ours, theirs = np.load("ours.npy"), np.load("peer.npy")
        inner = (slice(margin, -margin or None),) * ours.ndim
        assert_near(ours[inner].astype(float), theirs[inner].astype(float), tolerance)

    def run():
        np.save("peer.npy", np.asarray(function(np.load("x.npy"))))

    return Race(title, f"tfilter {call} x.npy -o ours.npy", {peer: run}, agree)


def median():
    save_picture((1024, 1024), "u16")
    return race("median 15x15 of 1024^2 u16", "median --size 15", "DIPlib",
                lambda x: dip.MedianFilter(x, dip.Kernel(15, "rectangular")), margin=7)


def gaussian_filter():
    np.save("x.npy", noise(256, 256, 256))
    return race("Gaussian, sigma 3, of 256^3 f32", "gaussian --sigma 3 --layout dhw", "DIPlib",
                lambda x: dip.Gauss(x, 3, method="FIR", truncation=4), 1e-4, margin=12)


def median_blur(side):
    return f"median --size {side}", "--border edge", lambda x: cv2.medianBlur(x, side), 0


def gaussian_blur(sigma):
    """GaussianBlur and blur would round integers; these give floats, as tfilter does."""
    taps = cv2.getGaussianKernel(8 * sigma + 1, sigma, cv2.CV_32F)
    return (f"gaussian --sigma {sigma}", "",
            lambda x: cv2.sepFilter2D(x, cv2.CV_32F, taps, taps, **MIRROR), 1e-5)


def blur(side):
    return (f"box --size {side}", "",
            lambda x: cv2.boxFilter(x, cv2.CV_32F, (side, side), **MIRROR), 1e-5)


def morphology(verb, option, length):
    operation = {"min": cv2.MORPH_ERODE, "max": cv2.MORPH_DILATE, "open": cv2.MORPH_OPEN,
                 "tophat": cv2.MORPH_TOPHAT}[verb]
    y, x = np.ogrid[-length:length + 1, -length:length + 1]
    element = np.uint8(np.ones((length,) * 2) if option == "size" else x * x + y * y <= length ** 2)
    return (f"{verb} --{option} {length}", "",
            lambda image: cv2.morphologyEx(image, operation, element, **MIRROR), 0)


def beside_opencv():
    common = [median_blur(3), median_blur(5), gaussian_blur(1), gaussian_blur(5), blur(5), blur(51),
              morphology("min", "size", 3), morphology("open", "size", 31),
              morphology("max", "radius", 2), morphology("tophat", "radius", 15)]
    large = [median_blur(9), median_blur(31), median_blur(101)]
    for shape, code, rows in (
        ((2048, 2048), "u8", common + large),
        ((2048, 2048), "u16", common),
        ((2048, 2048), "f32", common),
        ((1080, 1920, 3), "u8", common[:3] + large[:1]),
    ):
        save_picture(shape, code)
        for call, border, function, tolerance in rows:
            title = f"{call}  {'x'.join(map(str, shape))} {code}"
            run_race(race(title, f"{call} {border}", "OpenCV", function, tolerance))


JOBS = [median, gaussian_filter, beside_opencv]
