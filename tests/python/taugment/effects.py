"""--one-of, --clahe, --jpeg and --motion-blur.

Run with a Python that has OpenCV, this file prints the checksums of its results.
"""

import io
import zlib

import numpy as np
from PIL import Image

import tu

CLAHE_SETTINGS = {"": (2, 8, 8), "0,1": (0, 1, 1), "40,3,5": (40, 3, 5), "3.3": (3.3, 8, 8)}
OPENCV_CHECKSUMS = {
    "": "6481de9d 4dcb57bf 1ed9324e ca8f48b0 ff000000 cd7b9cf8 ae63d18a 498556be",
    "0,1": "29e6c918 2c60a41c cd24be13 77a3b182 ff000000 ad5160ae fe003715 ef4af6c7",
    "40,3,5": "4cecbef1 a14d8ecb dc6e6e7b ced67c5f ff000000 4f732fd7 e8126a71 ce5cac1b",
    "3.3": "6481de9d 4dcb57bf 5a5b591b ca8f48b0 ff000000 cd7b9cf8 ae63d18a 78beee75",
}


def pattern(*shape):
    """A slope with noise that no library's generator decides."""
    index = np.arange(np.prod(shape)).reshape(shape)
    return (index * 150 // index.size + index**2 * 7919 % 1009 % 106).astype("u1")


def clahe_inputs():
    grey = [pattern(*size) for size in [(64, 64), (64, 61), (97, 130), (5, 3), (1, 1)]]
    colours = np.indices((52, 52, 52), "u1").T.reshape(208, -1, 3) * np.uint8(5)
    return [*grey, grey[2].astype("u2") * 201, pattern(45, 70, 3), colours]


def checksums(images):
    return [f"{zlib.crc32(image.tobytes()):08x}" for image in images]


def clahe_is_opencvs():
    for values, want in OPENCV_CHECKSUMS.items():
        got = tu.each(f"taugment --clahe {values}", *clahe_inputs())
        assert checksums(got) == want.split(), values
    assert_rounds_first_and_keeps_alpha("--clahe")


def assert_rounds_first_and_keeps_alpha(step):
    for image in pattern(30, 41, 4), pattern(30, 41, 2):
        got = tu.one(f"taugment {step}", image)
        tu.assert_same(got[..., :-1], tu.one(f"taugment {step}", image[..., :-1]))
        tu.assert_same(got[..., -1], image[..., -1])
        want = image
        for part in "--resize 50 --gain 1.3", step, "--hflip --gain .7":
            want = tu.one(f"taugment {part}", want)
        got = tu.one(f"taugment --resize 50 --gain 1.3 {step} --hflip --gain .7", image)
        tu.assert_same(got, want)


def jpeg_is_pillows():
    images = [pattern(45, 70, 3), pattern(33, 17), pattern(1, 1, 3), np.zeros((900, 900, 3), "u1")]
    for quality in 1, 40, 100:
        for image, got in zip(images, tu.each(f"taugment --jpeg {quality}", *images)):
            file = io.BytesIO()
            Image.fromarray(image).save(file, "jpeg", quality=quality)
            tu.assert_same(got, np.array(Image.open(file)))
    assert_rounds_first_and_keeps_alpha("--jpeg 30")


def motion_blur():
    from scipy import ndimage

    point = np.zeros((41, 41))
    point[20, 20] = 1
    up, right = 20 - np.arange(41)[:, None], np.arange(41) - 20
    images = [pattern(70, 90, 3), pattern(3, 2, 1), pattern(200, 301, 1)]
    for length, degrees in (5, 0), (4, 90), (9, 45), (15, 30), (21.5, -70), (1, 20):
        command = f"taugment --motion-blur {length},{degrees}"
        kernel = tu.one(command, point)
        sine, cosine = np.sin(np.radians(degrees)), np.cos(np.radians(degrees))
        along, aside = right * cosine + up * sine, up * cosine - right * sine
        tu.assert_close(kernel, kernel[::-1, ::-1], 1e-12)
        assert abs(kernel.sum() - 1) < 1e-9 and abs(aside[kernel > 0]).max() < 1
        assert abs((kernel * along**2).sum() - length**2 / 12) < 0.3, command
        line = kernel[np.ix_(kernel.any(1), kernel.any(0))][..., None]
        wanted = [ndimage.correlate(image * 1.0, line, mode="mirror") for image in images]
        for level in tu.cpu_levels():
            doubles = [image * 1.0 for image in images]
            got = tu.each(command, *images, *doubles, env={"TU_CPU": level})
            for want, rounded, exact in zip(wanted, got, got[len(images):]):
                assert rounded.dtype == "u1" and abs(rounded - want).max() < 0.501
                tu.assert_close(exact, want, 1e-12)
    assert tu.one("taugment --motion-blur 5,0", point)[20, 18:23].tolist() == [0.2] * 5
    kernels = np.array(tu.run("taugment --seed 1 --motion-blur --copies 60", point))
    assert len(np.unique(kernels, axis=0)) == 60
    assert np.flatnonzero(kernels.any((0, 1))).tolist() == list(range(17, 24))
    assert np.flatnonzero(kernels.any((0, 2))).tolist() == list(range(17, 24))


def one_of():
    a, b, c = (f"--brightness {amount}" for amount in (1, 2, 4))
    for steps, shares in {
        f"--one-of 3 {a} {b} {c}": {1: 1 / 3, 2: 1 / 3, 4: 1 / 3},
        f"--one-of 2 {a} {b} {c}": {5: 0.5, 6: 0.5},
        f"--prob .5 --one-of 2 {a} --prob .25 {b}": {0: 0.5, 1: 0.4, 2: 0.1},
        f"--one-of 2 --prob 0 {a} {b}": {2: 1},
        f"--one-of 2 --one-of 2 {a} {b} {c}": {1: 0.25, 2: 0.25, 4: 0.5},
    }.items():
        got = tu.one(f"taugment --seed 1 {steps}", np.zeros((3000, 1, 1, 1), "u1"))
        values, counts = np.unique(got, return_counts=True)
        assert values.tolist() == list(shares), steps
        assert abs(counts / 3000 - list(shares.values())).max() < 0.03, steps

    # A partner takes no other step of the same choice, so no third image comes in.
    batch = {"image": np.zeros((40, 8, 8, 1)), "label": np.eye(40)}
    got = tu.one("taugment --seed 1 --one-of 2 --mixup 9 --cutmix 9", batch)
    assert (got["label"] > 0).sum(1).max() == 2


def opencv_clahe(image, limit, rows, columns):
    import cv2

    equalise = cv2.createCLAHE(limit, (columns, rows)).apply
    if image.ndim == 2:
        return equalise(image)
    lab = cv2.cvtColor(image, cv2.COLOR_RGB2LAB)
    lab[..., 0] = equalise(lab[..., 0].copy())
    return cv2.cvtColor(lab, cv2.COLOR_LAB2RGB)


if __name__ == "__main__":
    for text, settings in CLAHE_SETTINGS.items():
        sums = checksums(opencv_clahe(image, *settings) for image in clahe_inputs())
        print(f'    "{text}": "{" ".join(sums)}",')
