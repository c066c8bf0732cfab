"""Connected components and distance maps."""

import cc3d
import cv2
import edt
import numpy as np
from scipy import ndimage

from harness import Race, rng, same_files

VOLUME = (256,) * 3
PICTURE = (4096,) * 2


def save_blobs(shape, sigma):
    smooth = ndimage.gaussian_filter(rng.standard_normal(shape, np.float32), sigma)
    np.save("x.npy", np.uint8(smooth > 0.5 * smooth.std()))


def saving(function):
    return lambda: np.save("peer.npy", function(np.load("x.npy")))


def same_objects(_):
    """A peer may number them in another order."""
    ours, theirs = np.load("ours.npy"), np.load("peer.npy")
    renamed = np.zeros(ours.max() + 1, theirs.dtype)
    renamed[ours] = theirs
    assert ours.max() == theirs.max() and np.array_equal(renamed[ours], theirs)


def volume_race(title):
    peer = saving(lambda x: cc3d.connected_components(x, connectivity=6, out_dtype=np.uint32))
    return Race(title, "tlabel --layout dhw x.npy -o ours.npy", {"cc3d": peer}, same_objects)


def labels():
    save_blobs(VOLUME, 3)
    return volume_race("labels of 256^3, blobs")


def noise_labels():
    np.save("x.npy", rng.integers(0, 2, VOLUME, np.uint8))
    return volume_race("labels of 256^3, noise")


def picture_labels():
    save_blobs(PICTURE, 6)
    return Race("labels of 4096^2", "tlabel --connectivity 2 x.npy -o ours.npy",
                {"OpenCV": saving(lambda x: cv2.connectedComponents(x)[1])}, same_objects)


def measurements():
    def peer():
        _, _, stats, centroids = cv2.connectedComponentsWithStats(np.load("x.npy"))
        np.savez("peer.npz", stats=stats, centroids=centroids)
        return stats[1:, cv2.CC_STAT_AREA]

    def agree(areas):
        assert sorted(areas) == sorted(np.load("ours.npz")["area"])

    save_blobs(PICTURE, 6)
    return Race("areas, centroids and bounds in 4096^2",
                "tlabel --connectivity 2 --measure x.npy -o ours.npz", {"OpenCV": peer}, agree)


def distances():
    save_blobs(VOLUME, 3)
    return Race("distances of 256^3", "tfilter distance --layout dhw x.npy -o ours.npy",
                {"edt": saving(lambda x: edt.edt(x, parallel=0))}, same_files())


def picture_race(title):
    peer = saving(lambda x: cv2.distanceTransform(x, cv2.DIST_L2, cv2.DIST_MASK_PRECISE))
    return Race(title, "tfilter distance x.npy -o ours.npy", {"OpenCV": peer}, same_files())


def picture_distances():
    save_blobs(PICTURE, 6)
    return picture_race("distances of 4096^2, blobs")


def far_distances():
    np.save("x.npy", np.uint8(rng.random(PICTURE) > 2e-6))
    return picture_race("distances of 4096^2, to a few points")


JOBS = [labels, noise_labels, picture_labels, measurements, distances, picture_distances,
        far_distances]
