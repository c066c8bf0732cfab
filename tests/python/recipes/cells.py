"""The microscopist's recipe, against SciPy and scikit-image."""

import numpy as np
import tifffile
from PIL import Image
from scipy import ndimage
from skimage import filters, measure

import tu
from recipes.page import recipe

SPACING = np.array([0.5, 0.25, 0.25])
CENTRES = np.array([[2.5, 3, 3], [2.5, 3, 6.1], [3, 8.5, 4], [2, 8, 9.5]])  # The first two touch.


def simulate():
    """Nuclei and a speck on a sloping background. They are elsewhere at the second time."""
    places = np.moveaxis(np.indices((11, 46, 50)), 0, -1) * SPACING
    nuclei = np.linalg.norm(places[..., None, :] - CENTRES, axis=-1).min(-1) < 1.8
    nuclei[8:10, 5:8, 42:45] = True
    stain = 200 + places @ [0, 20, 60] + 900 * nuclei
    frame = np.stack([100 + 50 * nuclei, stain], 1)
    series = np.random.default_rng(0).poisson([frame, frame[..., ::-1]]).astype("u2")
    sizes = {f"PhysicalSize{axis}": step for axis, step in zip("ZYX", SPACING)}
    tifffile.imwrite("cells.ome.tif", series, metadata={"axes": "TZCYX", **sizes})
    return series


def by_ball(along_row, combine, x, radius):
    """A row at a time, since SciPy's own takes a minute for so large a footprint."""
    padded = np.pad(x, radius, "symmetric")
    rows = [along_row(padded, 2 * half + 1)[..., radius:-radius] for half in range(radius + 1)]
    parts = []
    for z, y in np.ndindex(2 * radius + 1, 2 * radius + 1):
        rest = radius ** 2 - (z - radius) ** 2 - (y - radius) ** 2
        if rest >= 0:
            parts.append(rows[int(rest ** 0.5)][z:z + x.shape[0], y:y + x.shape[1]])
    return combine(parts, 0)


def tophat(x, radius):
    eroded = by_ball(ndimage.minimum_filter1d, np.min, x, radius)
    return x - by_ball(ndimage.maximum_filter1d, np.max, eroded, radius)


def read_columns(path):
    table = np.genfromtxt(path, delimiter=",", names=True, dtype=None, encoding="utf-8")
    assert set(table["unit"]) == {"um"}
    return lambda stem: np.stack(
        [table[name] for name in table.dtype.names if name.split("_")[0] == stem], 1)


@recipe("Count and measure cells")
def cells(run):
    series = simulate()
    run()
    x = series[0, :, 1]
    small_ball = np.linalg.norm(np.indices((5, 5, 5)) - 2, axis=0) <= 2
    tu.assert_same(tophat(x, 2), ndimage.white_tophat(x, footprint=small_ball))
    smooth = ndimage.gaussian_filter(tophat(x, 15).astype("f4"), 0.3 / SPACING)
    labels, count = ndimage.label(smooth > filters.threshold_otsu(smooth))
    regions = [region for region in measure.regionprops(labels) if region.area >= 20]
    assert (count, len(regions)) == (4, 3)
    column = read_columns("cells.csv")
    tu.assert_same(column("label")[:, 0], [1, 2, 3])
    tu.assert_same(column("bounds"), [region.bbox for region in regions])
    tu.assert_close(column("area"), [[r.area * SPACING.prod()] for r in regions], 1e-12)
    tu.assert_close(column("centroid"), [r.centroid * SPACING for r in regions], 1e-12)

    column, nuclei = read_columns("nuclei.csv"), tifffile.imread("nuclei.ome.tif")
    misses = np.linalg.norm(column("centroid")[:, None] - CENTRES, axis=-1)
    assert misses.shape == (4, 4) and misses.min(0).max() < 0.2, misses
    means = [ndimage.mean(series[0, :, c], nuclei, [1, 2, 3, 4]) for c in (0, 1)]
    tu.assert_close(column("mean"), np.transpose(means), 1e-12)
    assert Image.open("nuclei.png").mode == "RGB"
