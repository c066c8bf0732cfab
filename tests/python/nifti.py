"""NIfTI-1 and 2, against nibabel."""

import gzip
import itertools
import pathlib
import struct
from pathlib import Path

import nibabel as nib
import numpy as np
from scipy.spatial.transform import Rotation

import tu
from process import peak_memory, shell

RGB = np.dtype([(colour, "u1") for colour in "RGB"])
VOLUME = np.arange(24, dtype="i2").reshape(2, 3, 4)


def image(data=VOLUME, affine=np.diag([0.5, 0.75, 3, 1]), kind=nib.Nifti1Image, order="<"):
    made = kind(data, affine, kind.header_class(endianness=order))
    made.set_data_dtype(data.dtype)
    return made


def patched(path, *changes, made=None):
    """A NIfTI-1 file with other values at some offsets."""
    data = bytearray((made or image()).to_bytes())
    for offset, code, *values in changes:
        struct.pack_into("<" + code, data, offset, *values)
    pathlib.Path(path).write_bytes(data)


def read(path):
    return tu.one(["tfield", path])


def voxels(path):
    data = np.asanyarray(nib.load(path).dataobj)
    return data.astype(data.dtype.newbyteorder("="))


def types():
    for code, kind, order in itertools.product(
        "u1 i1 u2 i2 u4 i4 u8 i8 f4 f8 c8 c16".split(), (nib.Nifti1Image, nib.Nifti2Image), "<>"
    ):
        data = (VOLUME * (1 + 2j if code[0] == "c" else 5)).astype(code)
        image(data, kind=kind, order=order).to_filename("a.nii.gz")
        tu.assert_same(read("a.nii.gz")["x"], data.T, (code, kind, order))
        shell("gzip -d <a.nii.gz | tfield -o b.nii")
        tu.assert_same(voxels("b.nii"), data)
        assert type(nib.load("b.nii")) is kind


def axes():
    for layout in "w", "hw", "dhw", "tdhw", "ctdhw", "nctdhw", "nnctdhw":
        data = np.arange(2 ** len(layout), dtype="f4").reshape((2,) * len(layout))
        made = image(data)
        made.header.set_zooms((0.7, 0.75, 3, 2500, 1, 1, 1)[: data.ndim])
        made.header.set_xyzt_units("micron", "msec")
        nib.Nifti1Image(data, None, made.header).to_filename("a.nii")
        shell("tfield a.nii -o b.nii")
        for got in read("a.nii"), read("b.nii"):
            tu.assert_same(got["x"], data.T)
            assert (got["layout"], got["unit"]) == (layout.encode(), b"um")
            tu.assert_same(got["spacing"], ([np.nan] * 3 + [2.5, 3, 0.75, 0.7])[-data.ndim:])
    assert nib.load("b.nii").header.get_xyzt_units() == ("micron", "sec")
    patched("hz.nii", (123, "B", 32), made=image(VOLUME[..., None]))
    assert read("hz.nii")["layout"] == b"ndhw" and "unit" not in read("hz.nii")
    colours = np.arange(72, dtype="u1").reshape(4, 3, 2, 3)
    image(colours.view(RGB)[..., 0].T).to_filename("rgb.nii")
    tu.assert_same(read("rgb.nii")["x"], colours)
    assert read("rgb.nii")["layout"] == b"dhwc"
    shell("tfield rgb.nii -o b.nii")
    assert np.array_equal(voxels("b.nii"), voxels("rgb.nii"))


def scaling():
    for code, (slope, intercept) in itertools.product(
        ("u1", "i2", "i4", "f4", "c8"), ((0.1, -7.3), (1, -1024), (3, 0), (0, 5), (np.nan, 1))
    ):
        patched("a.nii", (112, "2f", slope, intercept), made=image(VOLUME.astype(code)))
        got, wanted = read("a.nii")["x"], voxels("a.nii").T
        assert np.array_equal(got, wanted), (code, slope)
        assert got.dtype == (np.result_type(code, "f8") if slope > 0 else code)


def affines():
    rng = np.random.default_rng(0)
    turns = [np.diag(signs) for signs in itertools.product((1, -1), repeat=3)]
    turns += [turn * (-1) ** i for i, turn in enumerate(Rotation.random(12, 1).as_matrix())]
    for turn in turns:
        affine = nib.affines.from_matvec(turn * rng.uniform(0.5, 3, 3), rng.uniform(-99, 99, 3))
        made = image(affine=affine)
        made.set_qform(affine, 1)
        for sform, qform in (2, 1), (0, 1), (0, 0):
            patched("a.nii", (252, "2h", qform, sform), made=made)
            wanted = nib.load("a.nii").affine
            tu.assert_close(read("a.nii")["affine"], wanted, 1e-12)
            shell("tfield a.nii -o b.nii")
            written = nib.load("b.nii")
            tu.assert_close(written.affine, wanted, 1e-7)
            tu.assert_close(written.get_qform(), wanted, 1e-5)
            assert written.header["qform_code"] == qform
            assert written.header.get_zooms() == made.header.get_zooms()
    sheared = np.eye(4) + np.eye(4, k=1) / 2
    Path("b.nii").unlink(missing_ok=True)
    tu.run("tfield -o b.nii", {"x": VOLUME, "layout": "dhw", "affine": sheared})
    tu.assert_same(nib.load("b.nii").affine, sheared)
    assert nib.load("b.nii").header["qform_code"] == 0


def worlds():
    for codes, shift, wanted in ((4, 1), 0, (4, 1)), ((4, 1), 9, (4, 4)), ((0, 3), 0, (3, 3)):
        made = image()
        made.set_qform(made.affine + np.eye(4, k=3) * shift, 1)
        patched("a.nii", (252, "2h", *codes[::-1]), made=made)
        shell("tcast f32 a.nii | tmath 'x[1:] + 1' -o b.nii.gz && tcast f32 a.nii -o a.nii")
        for path in "a.nii", "b.nii.gz":
            header = nib.load(path).header
            assert (header["sform_code"], header["qform_code"]) == wanted, (codes, path)


def containers():
    for kind, name in (nib.Nifti1Pair, "a.hdr"), (nib.Nifti2Pair, "b.hdr.gz"):
        image(kind=kind).to_filename(name)
        tu.assert_same(read(name)["x"], VOLUME.T)
    shell("gzip a.img")
    tu.assert_same(read("a.hdr")["x"], VOLUME.T)
    tu.fails(1, "name its header, a.hdr$", "tfield a.img.gz")
    shell("rm a.img.gz && cp a.hdr other.nii")
    tu.fails(1, "a.img: No such file", "tfield a.hdr")
    tu.fails(1, "ends in .hdr", "tfield other.nii")
    image(kind=nib.AnalyzeImage).to_filename("old.hdr")
    tu.fails(1, "Analyze 7.5", "tfield old.hdr")
    made = image()
    made.header.extensions.append(nib.nifti1.Nifti1Extension("comment", b"note" * 99))
    made.to_filename("a.nii")
    joined = tu.decode(shell("head -c 9 /dev/zero | cat a.nii a.nii - | tfield"))
    tu.assert_same(np.stack([record["x"] for record in joined]), [VOLUME.T] * 2)
    tu.fails(2, "would lose the extensions", "tcast f32 a.nii -o a.nii")
    assert nib.load("a.nii").header.extensions


def writing():
    steps = dict(w=500, h=700, d=2000, t=1.5, c=np.nan, n=np.nan)
    for layout, slots in dict(
        dhwc="whd-c", cdhw="whd-c", tcdhw="whdtc", thw="wh-t", hwt="wh-t", ndhw="whdn", whd="dhw"
    ).items():
        x = np.random.default_rng(0).random((2, 3, 4, 5, 6)[: len(layout)])
        spacing = np.array([steps[letter] for letter in layout])
        tu.run("tfield -o a.nii", {"x": x, "layout": layout, "spacing": spacing, "unit": "nm"})
        kept = slots.replace("-", "")
        wanted = np.einsum(f"{layout}->{kept}", x)
        written = nib.load("a.nii")
        gaps = tuple(i for i, letter in enumerate(slots) if letter == "-")
        tu.assert_same(voxels("a.nii"), np.expand_dims(wanted, gaps))
        zooms = [steps.get(letter, 1000) / 1000 for letter in slots[:3]]
        tu.assert_close(written.affine, np.diag([*zooms, 1]), 1e-7)
        assert written.header.get_xyzt_units() == ("micron", "sec" if "t" in layout else "unknown")
        got = read("a.nii")
        tu.assert_same(got["x"], wanted.T)
        assert got["layout"] == kept[::-1].encode()
        tu.assert_same(got["spacing"], [steps[a] / (1 if a == "t" else 1000) for a in kept[::-1]])
    for code, wide in ("?", "u1"), ("f2", "f4"):
        Path("a.nii").unlink(missing_ok=True)
        tu.run("tfield -o a.nii", VOLUME.astype(code))
        tu.assert_same(voxels("a.nii"), VOLUME.astype(code).astype(wide).T)
    long = np.arange(80000, dtype="i4").reshape(2, 40000)
    tu.run("tfield -o a.nii", long)
    tu.assert_same(voxels("a.nii"), long.T)
    for bad in np.zeros(()), np.zeros((0, 2)), np.zeros((1,) * 8), np.array([b"a"]):
        tu.fails(1, "NIfTI holds", "tfield -o bad.nii", bad)
    tu.fails(1, "too few axes", "tfield -o bad.nii", {"x": np.zeros((1,) * 5), "layout": "n" * 5})


def damage():
    for message, *changes in (
        ("has 9 axes", (40, "h", 9)),
        ("the length -3", (44, "h", -3)),
        ("cut short", (40, "4h", 3, 32767, 32767, 32767)),
        ("impossible", (40, "8h", 7, *[32767] * 7)),
        ("longer than its header says", (42, "h", 1)),
        ("no datatype 3", (70, "h", 3)),
        ("128-bit floats", (70, "h", 1536)),
        ("vox_offset is 16", (108, "f", 16)),
        ("vox_offset is nan", (108, "f", np.nan)),
        ("cut short", (108, "f", 1e15)),
        ("scl_inter is inf", (112, "2f", 2, np.inf)),
        ("no rotation", (252, "2h3f", 1, 0, 1, 1, 1)),
    ):
        patched("a.nii", *changes)
        shell("gzip -kf a.nii")
        for path in "a.nii", "a.nii.gz":
            tu.fails(1, message, f"tfield {path} -o out.npz")
    packed = bytearray(gzip.compress(image().to_bytes()))
    packed[-6] ^= 1
    pathlib.Path("a.nii.gz").write_bytes(packed)
    tu.fails(1, "damaged gzip", "tfield a.nii.gz")
    assert not pathlib.Path("out.npz").exists()


def streaming():
    """Zeros that take no room on the disk, but for the last voxel."""
    header = image(order=">").header
    header.set_data_shape((512, 512, 100))
    header.set_slope_inter(0.5, 1)
    with open("a.nii", "wb") as out:
        header.write_to(out)
        out.seek(352 + 2 * 512 * 512 * 100 - 2)
        out.write(b"\1\0")
    for source in "tcast f64 a.nii", "gzip -1 <a.nii | tcast f64":
        script = f"{source} --format nii | tmath 'x[-1, -1, -2:]' --format json >last.json"
        assert peak_memory(script) < 100 << 20, source
        assert "[1.0,129.0]" in pathlib.Path("last.json").read_text().replace(" ", "")


def again_and_in_folders():
    plane = {"x": VOLUME[0], "layout": "hw", "spacing": [2.0, 1], "unit": "mm"}
    for path, record in ("scans/a.nii.gz", VOLUME), ("b.nii", plane):
        pathlib.Path("scans").mkdir(exist_ok=True)
        for _ in range(2):
            done = tu.call(f"tfield -o {path}", record)
            assert (done.returncode, done.stderr) == (0, b""), done
    nib.save(image(affine=np.diag([-1, 1, 1, 1])), "b.nii")
    tu.fails(2, "b.nii would lose its", "tfield -o b.nii", VOLUME)
    sample = tu.one("tread scans")
    assert (sample["key"], sample["layout"]) == (b"a", b"dhw")
    tu.assert_same(sample["x"], VOLUME)
