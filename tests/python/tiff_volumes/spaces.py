"""Records with axes, and what tifffile makes of files."""

import io

import numpy as np
import tifffile

import tu
from file_bytes import tiff_file

LETTERS = {"T": "t", "Z": "d", "Y": "h", "X": "w", "C": "c", "S": "c"}


def layout_of(axes):
    return "".join("n" if a == "C" and "S" in axes else LETTERS.get(a, "n") for a in axes)


def volume(x, layout, spacing=None, unit=None):
    spacing = spacing and np.array(spacing, "f8")
    fields = {"x": x, "layout": layout, "spacing": spacing, "unit": unit}
    return {name: value for name, value in fields.items() if value is not None}


def assert_volume(got, *want):
    tu.assert_records([got], [volume(*want)])


def tiff_of(data):
    return tifffile.TiffFile(io.BytesIO(data) if isinstance(data, bytes) else data)


def assert_as_tifffile(got, data, number=0):
    with tiff_of(data) as tiff:
        series = tiff.series[number]
        tu.assert_same(got["x"], series.asarray(), series.axes)
        assert got["layout"].item().decode() == layout_of(series.axes), (got["layout"], series.axes)


def described(pages, text, **options):
    """Grey pages under this description."""
    return tiff_file(pages, description=text, metadata=None, photometric="minisblack", **options)


def ome_image(sizes, inside="<TiffData/>", more="", order="XYZCT"):
    """An Image of u8, whose sizes are those of X, Y, Z, C and T."""
    attributes = " ".join(f'Size{axis}="{size}"' for axis, size in zip("XYZCT", sizes))
    return (
        f'<Image ID="Image:0"><Pixels DimensionOrder="{order}" Type="uint8" {attributes} {more}>'
        f"{inside}</Pixels></Image>"
    )


def ome_xml(inside, uuid=None):
    own = f' UUID="urn:uuid:{uuid}"' if uuid else ""
    space = "http://www.openmicroscopy.org/Schemas/OME/2016-06"
    return f'<?xml version="1.0"?><OME xmlns="{space}"{own}>{inside}</OME>'.encode()


def ome_set(x, companion=False):
    """Writes c0.ome.tif and c1.ome.tif, with a channel each of C,Z,Y,X."""
    inside = "".join(
        f'<TiffData FirstC="{c}" IFD="0" PlaneCount="{x.shape[1]}">'
        f'<UUID FileName="c{c}.ome.tif">urn:uuid:{c}</UUID></TiffData>'
        for c in range(2)
    )
    image = ome_image([*x.shape[::-1], 1], inside)
    if companion:
        with open("set.companion.ome", "wb") as out:
            out.write(ome_xml(image, "set"))
        image = '<BinaryOnly MetadataFile="set.companion.ome" UUID="urn:uuid:set"/>'
    for c in range(2):
        with open(f"c{c}.ome.tif", "wb") as out:
            out.write(described(x[c], ome_xml(image, str(c))))
