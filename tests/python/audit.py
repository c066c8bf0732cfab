"""tinfo --audit, on faults that are planted here and copies that Pillow makes."""

import io
import json
import os
import pathlib
import pty
import resource
import subprocess

import numpy as np
from PIL import Image, ImageEnhance, ImageOps

import process
import tu
from dataset_files import put

DATA = pathlib.Path(os.environ["DATA"])


def parsed(done):
    assert done.stderr == b"", done.stderr
    report = json.loads(done.stdout)
    assert done.returncode == bool(report["findings"]), done.returncode
    return report


def audit(*records, options=""):
    return parsed(tu.call(f"tinfo --audit --json {options}", *records))


def audit_after(command):
    return parsed(process.run([*process.BASH, f"{command} | tinfo --audit --json"]))


def listed(remarks, *members):
    return [tuple(remark.get(member) for member in ("kind", *members)) for remark in remarks]


def noise(seed, side=32):
    return np.random.default_rng(seed).integers(0, 256, (side, side, 3), "u1")


def png(pixels):
    out = io.BytesIO()
    Image.fromarray(pixels).save(out, "PNG")
    return out.getvalue()


def photo(name):
    return Image.open(DATA / "photos" / name).convert("RGB")


def balance():
    rng, names, records = np.random.default_rng(0), ["cat", "dog", "emu", "none"], []
    for i in range(60):
        part, count = ["train", "val", "test", "extra", "more"][i % 5], rng.integers(6)
        corners = rng.uniform(0, 200, (count, 2))
        records.append({
            "key": f"{part}/{i}", "split": part, "size": [400, 400], "classes": names,
            "boxes": np.c_[corners, corners + rng.uniform(3, 150, (count, 2))].astype("f4"),
            "labels": rng.integers(3 if part == "val" else 2, size=count)})
    report = audit(*records)
    for part, got in [(None, report), *report["parts"].items()]:
        own = [record for record in records if part in (None, record["split"])]
        boxes, labels = (np.concatenate([r[name] for r in own]) for name in ("boxes", "labels"))
        bands = np.histogram(np.prod(boxes[:, 2:] - boxes[:, :2], 1), [0, 32**2, 96**2, 1e9])[0]
        assert (got["samples"], got["boxes"]) == (len(own), len(boxes))
        assert [got["small"], got["medium"], got["large"]] == bands.tolist()
        assert got["boxes_per_class"] == dict(zip(names, np.bincount(labels, minlength=4)))
    assert len(report["parts"]) == 5 and not report["findings"]
    widths = np.concatenate([r["boxes"][:, 2] - r["boxes"][:, 0] for r in records])
    assert np.allclose(list(report["box_width"].values()), np.percentile(widths, [0, 50, 100]))
    assert listed(report["notes"], "class", "keys") == [
        *(("background", None, [r["key"]]) for r in records if not len(r["boxes"])),
        ("unseen", "emu", [r["key"] for r in records if 2 in r["labels"]])]
    assert listed(audit(*records, options="--forbid unseen")["findings"]) == [("unseen",)]
    tu.save("all.npys", *records)
    assert audit_after("tbatch --size 7 --pad all.npys") == report
    table = tu.call("tinfo --audit", *records).stdout.decode().splitlines()
    assert table[0].split() == ["train", "val", "test", "extra"]
    cats = [n for line in table if line.endswith("  cat") for n in line.split() if n.isdigit()]
    assert cats == [str(p["boxes_per_class"]["cat"]) for p in [*report["parts"].values(), report]]
    # Classes go by name, and a sample may have several.
    mixed = audit({"classes": ["a", "b"], "label": 0}, {"classes": ["b", "a"], "label": 1},
                  {"classes": ["b", "a"], "label": [1.0, 1.0]}, {"label": 7})
    assert mixed["samples_per_class"] == {"a": 3, "b": 1, "7": 1}


def bad_boxes():
    cases = [([10, 10, 50, 50], None), ([-.5, 0, 200.9, 101], None), ([5, 5, 6, 30], "tiny"),
             ([20, 20, 20, 40], "empty"), ([30, 40, 50, 20], "empty"), ([0, 0, np.nan, 9], "empty"),
             ([0, 0, np.inf, 9], "empty"), ([150, 50, 203, 90], "outside"),
             ([10, 60, 90, 150], "outside"), ([-3, 5, 20, 20], "outside"),
             ([300, 300, 340, 340], "outside"), ([10, 10, 50, 50.5], "doubled"),
             ([12, 12, 52, 52], None), ([10, 10, 50, 50], "ambiguous")]
    sample = {"key": "k", "boxes": [box for box, _ in cases],
              "labels": [int(kind == "ambiguous") for _, kind in cases]}
    want = {(kind, row) for row, (_, kind) in enumerate(cases) if kind}
    for size in {"size": [100, 200]}, {"image": noise(0, 200)[:100]}:
        report = audit({**sample, **size})
        assert set(listed(report["findings"] + report["notes"], "row")) == want
        assert listed(report["notes"], "other_row") == [("tiny", None), ("ambiguous", 0)]
    assert not audit(sample, options="--allow empty,doubled")["findings"]
    assert b"beyond the edge: 1 without a size" in tu.call("tinfo --audit", sample).stdout
    # Two oriented boxes that cross have one upright box, and so may a crowd and its member.
    rising = np.array([[0, 5], [5, 0], [50, 45], [45, 50]], float)
    pair = {"boxes": [[0, 0, 50, 50]] * 2, "labels": [0, 0]}
    assert audit({**pair, "box_polygons": [rising, rising + .1]})["findings"]
    assert not audit({**pair, "box_polygons": [rising, [50, 0] + [-1, 1] * rising]})["findings"]
    assert not audit({**pair, "crowd": [False, True]})["findings"]
    clean = audit_after(f"tread '{DATA}/detection'")
    assert (clean["pictures"], clean["findings"]) == (3, [])


def doubled_boxes():
    rng = np.random.default_rng(1)
    sides = np.exp(rng.uniform(-2, 7, (400, 2))).repeat(3, 0)
    corners = rng.uniform(-500, 500, (400, 2)).repeat(3, 0)
    boxes = np.c_[corners, corners + sides]
    boxes += np.tile(sides, 2) * rng.uniform(-.05, .05, (1200, 4)) * (rng.random((1200, 4)) < .4)
    labels, areas = rng.integers(2, size=1200), np.prod(boxes[:, 2:] - boxes[:, :2], 1)
    low = np.maximum(boxes[:, None, :2], boxes[:, :2])
    shared = (np.minimum(boxes[:, None, 2:], boxes[:, 2:]) - low).clip(0).prod(2)
    twins = (shared / (areas[:, None] + areas - shared) >= .95) & (labels[:, None] == labels)
    kept = np.zeros(1200, bool)
    for row in range(1200):
        kept[row] = not twins[row, kept].any()
    found = audit({"boxes": boxes, "labels": labels})["findings"]
    assert [f["row"] for f in found] == np.flatnonzero(~kept).tolist() and len(found) > 100
    assert all(twins[f["row"], f["other_row"]] for f in found)


def mended():
    for i, name in enumerate("abc"):
        put(f"set/images/{name}.png", png(noise(i)))
        put(f"set/labels/{name}.txt", b"0 .5 .5 1.004 .5\n")
    put("set/train.txt", b"./images/a.png\n./images/b.png\n")
    put("set/val.txt", b"./images/b.png\n./images/c.png\n")
    put("set/data.yaml", b"train: train.txt\nval: val.txt\nnames: [cat]\n")
    for command in "tread set", "tread set --no-images":
        assert listed(audit_after(command)["findings"], "parts") == [("leak", ["train", "val"])]
    put("set/labels/a.txt", b"0 .9 .5 .5 .5\n0 .5 .5 0 .5\n0 .2 .2 .1 .1\n0 .2 .2 .1 .1\n")
    assert listed(audit_after("tread set --split train")["findings"], "row") == [
        ("empty", 1), ("outside", 0), ("doubled", 3)]
    put("set/labels/a.txt", b"0 .5 .5 -.5 .5\n")
    refused = subprocess.run(["bash", "-c", "tread set | tinfo --audit"], capture_output=True)
    assert refused.returncode == 1 and b"negative size" in refused.stderr and not refused.stdout
    put("coco.json", json.dumps({
        "images": [{"id": 1, "file_name": "a.png", "width": 64, "height": 64}],
        "categories": [{"id": 1, "name": "cat"}],
        "annotations": [{"id": i, "image_id": 1, "category_id": 1, "bbox": box}
                        for i, box in enumerate([[0, 0, 8, 8], [40, 10, -20, 10]])]}).encode())
    report = audit_after("tread coco.json --images set/images")
    assert listed(report["findings"], "row", "box") == [("reversed", 1, [10, 5, 20, 10])]
    assert parsed(tu.call(
        ["tpipe", "tread coco.json --images set/images | tinfo --audit --json"])) == report


def listed_twice():
    for i, name in enumerate(["train/a", "train/b", "val/c"]):
        put(f"set/images/{name}.png", png(noise(i)))
        put(f"set/labels/{name}.txt", b"0 .5 .5 .5 .5\n")
    put("set/all.txt", b"./images/train/a.png\n./images/train/b.png\n")
    for parts, leaks in {
        "train: images/train, val: images/val": [],
        "train: images/train, val: images/val, valid: images/val": [],
        "train: images/val, val: images/val": [],
        "train: images/train, val: images/train": [["train", "val"]] * 2,
        "train: images/train, val: ./images/train/": [["train", "val"]] * 2,
        "train: images/train, val: all.txt": [["train", "val"]] * 2,
        "train: all.txt, val: all.txt": [["train", "val"]] * 2,
        "train: [images/train], val: [images/train, images/val]": [["train", "val"]] * 2,
        "train: images/train, val: images/train, test: images/val": [["train", "val"]] * 2,
        "train: images/train, val: images/val, test: images/train": [["train", "test"]] * 2,
        "train: images/train, val: images/val, test: images/val": [["val", "test"]],
        "train: images, val: images": [["train", "val"]] * 3,
    }.items():
        put("set/data.yaml", "{" + parts + ", names: [cat]}")
        for options in "", "--no-images --prefix-keys":
            found = audit_after(f"tread set {options}")["findings"]
            assert listed(found, "parts") == [("leak", pair) for pair in leaks], (parts, found)
        for options in "--split val", "--parts train=.5,val=.5 -q":
            assert not audit_after(f"tread set {options}")["findings"], (parts, options)


def jpeg(picture, quality):
    out = io.BytesIO()
    picture.save(out, "JPEG", quality=quality)
    return Image.open(out)


def cropped(picture):
    width, height = picture.size
    return picture.crop((width * .06, height * .02, width * .98, height * .94))


EDITS = {
    "jpeg": lambda p: jpeg(p, 60),
    "half": lambda p: p.resize((p.width // 2, p.height // 2)),
    "square": lambda p: p.resize((100, 100)),
    "bright": lambda p: ImageEnhance.Brightness(p).enhance(1.15),
    "grey": lambda p: p.convert("L"),
    "mirror": ImageOps.mirror,
    "crop": cropped,
    "bars": lambda p: ImageOps.pad(p, (160, 240)),
    "all": lambda p: jpeg(ImageOps.mirror(cropped(p)).resize((128, 128)), 80),
    **{way.name: lambda p, way=way: p.transpose(way) for way in Image.Transpose},
}


def copies():
    originals = []
    for whole in map(photo, ["camera.png", "cat.png", "rocket.jpg"]):
        w, h = whole.width // 3, whole.height // 3
        originals += [whole.reduce(2)]
        originals += [whole.crop((x * w, y * h, x * w + w, y * h + h)) for x, y in np.ndindex(3, 3)]
    others = [Image.open(path) for path in DATA.glob("fashion/*/*.png")]
    rng = np.random.default_rng(2)
    for x, y, w, h in rng.integers(6, 30, (40, 4)):
        others.append(np.zeros((64, 64), "u1"))
        others[-1][y:y + h, x:x + w] = 200
    others += [np.multiply.outer(others[-1] > 0, colour).astype("u1")
               for colour in ([0, 0, 200], [200, 0, 0])]
    del others[-3]
    for x, y in np.ndindex(2, 2):  # One background, with an object in four places.
        others.append(noise(5, 16).repeat(4, 0).repeat(4, 1) // 2)
        others[-1][8 + 32 * y:, 8 + 32 * x:][:16, :16] = 255
    records = [{"key": str(i), "image": np.asarray(p)} for i, p in enumerate(originals + others)]
    assert not audit(*records)["findings"]
    for name, edit in EDITS.items():  # Some tiles are all sky.
        edited = [{"key": str(i), "image": np.asarray(edit(p))} for i, p in enumerate(originals)]
        found = [f["keys"] for f in audit(*records, *edited)["findings"]]
        assert all(len(keys) == 2 and keys[0] == keys[1] for keys in found), (name, found)
        assert {"0", "10", "20"} <= {keys[0] for keys in found}, (name, found)
        assert len(found) >= (21 if name in ("crop", "all") else 25), (name, len(found))
    assert not audit(*records, *edited, options="--tolerance 0")["findings"]


def picture_types():
    cat = np.asarray(photo("cat.png").reduce(4))
    holed = cat / 255
    holed[0, 0] = np.nan
    versions = [cat[..., 1], cat[..., 1:2], cat.astype("u2") * 16, cat.astype("f2"), cat / 1e9,
                cat.astype("i2") - 300, cat.astype("i4"), holed, cat.transpose(2, 0, 1),
                np.dstack([cat, 255 + 0 * cat[..., 0]]), np.dstack([cat, cat])]
    for version in versions:
        report = audit({"image": cat}, {"image": version}, {"image": noise(0)})
        assert listed(report["findings"], "keys") == [
            ("near-duplicate", ["sample 0", "sample 1"])], (version.dtype, version.shape)
    blanks = [np.full((40, 50), v, t) for v, t in [(7, "u1"), (9, "u2"), (np.nan, "f4"), (1, bool)]]
    report = audit(*blanks)
    assert listed(report["notes"]) == [("blank",)] * 4 and not report["findings"]
    # What is no picture can still be identical; -f chooses, and a bare batch comes apart.
    assert listed(audit(np.arange(5), np.arange(5), np.arange(6))["findings"]) == [("duplicate",)]
    pairs = [{"image": noise(i), "depth": cat} for i in range(2)]
    assert not audit(*pairs)["findings"] and audit(*pairs, options="-f depth")["findings"]
    stack = np.stack([noise(0), noise(1), noise(0)])
    for batch in stack, {"x": stack[..., 0], "label": [0, 1, 0]}:
        assert listed(audit(batch)["findings"], "keys") == [("duplicate", ["sample 0", "sample 2"])]
    assert audit()["samples"] == 0


def groups():
    pictures = {"train/cat/a": noise(0), "train/cat/b": noise(0), "train/cat/c": noise(1),
                "train/dog/d": noise(1)[:, ::-1], "train/dog/e": noise(2), "val/dog/f": noise(2),
                "train/dog/g": noise(3), "val/dog/h": noise(3) // 2, "val/cat/i": noise(4)}
    for key, pixels in pictures.items():
        put(f"set/{key}.png", png(pixels))
    report = audit_after("tread set")
    assert listed(report["findings"], "keys", "identical", "labels") == [
        ("duplicate", ["train/cat/a", "train/cat/b"], True, None),
        ("near-duplicate", ["train/cat/c", "train/dog/d"], False, None),
        ("conflict", ["train/cat/c", "train/dog/d"], False, ["cat", "dog"]),
        ("leak", ["train/dog/e", "val/dog/f"], True, None),
        ("leak", ["train/dog/g", "val/dog/h"], False, None)]
    assert report["parts"]["val"]["samples_per_class"] == {"cat": 1, "dog": 2}
    assert audit_after("tread set | tbatch --size 4") == report
    blind = audit_after("tread set --no-images")
    assert (blind["pictures"], blind["findings"]) == (0, [])
    assert b"9 without a picture" in process.shell("tread set --no-images | tinfo --audit")
    files = ["set/train/cat/a.png", "set/train/cat/b.png"]
    assert audit(options=" ".join(files))["findings"][0]["keys"] == files


def shaken(picture, count, part):
    rng, still = np.random.default_rng(3), np.asarray(picture.convert("L").resize((48, 48))) // 2
    return [{"key": f"{part}/{i}", "split": part, "image": still + grain}
            for i, grain in enumerate(rng.integers(0, 3, (count, 48, 48), "u1"))]


def frames():
    """Each frame's nearest neighbours are all in its own part."""
    cat = photo("cat.png")
    records = shaken(cat, 150, "train") + shaken(cropped(cat), 150, "val")
    records += shaken(photo("camera.png"), 100, "test")
    report = audit(*records, options="--allow near-duplicate -j 1")
    ((kind, keys),) = listed(report["findings"], "keys")
    assert (kind, keys) == ("leak", [record["key"] for record in records[:300]])
    assert [len(note["keys"]) for note in report["notes"]] == [150, 150, 100]
    assert audit(*records, options="--allow near-duplicate -j 5") == report


def cost(*records):
    """The seconds that the processors spend, and the report."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    report = audit(*records)
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before, report


def scale():
    rng, cat = np.random.default_rng(4), photo("cat.png")

    def crowded(count):
        return {"boxes": np.c_[rng.uniform(0, 400, (count, 2)), rng.uniform(500, 900, (count, 2))]}

    cases = [(lambda n: np.zeros((n, 8, 8, 1), "u1"), 2000, 1),
             (lambda n: np.stack([r["image"] for r in shaken(cat, n, "")])[..., None], 250, 1),
             (lambda n: {"boxes": np.tile([0, 0, 9, 9], (n, 1))}, 4000, 63999),
             (lambda n: {"boxes": np.tile([0, 0, 9, 9], (n, 1)), "labels": range(n)}, 2000, 0),
             (crowded, 2000, None)]
    for make, few, findings in cases:
        (short, _), (long, report) = cost(make(few)), cost(make(16 * few))
        assert long < 80 * max(short, .02), (few, short, long)  # All pairs would make it 256.
        assert findings in (None, len(report["findings"]))
    tu.save("large.npy", noise(0, 512))
    assert process.peak_memory(
        "for _ in {1..300}; do echo large.npy; done | xargs cat |"
        "tinfo -j 2 --audit --allow duplicate -o report.txt") < 150 << 20
    assert "300 identical" in pathlib.Path("report.txt").read_text()


def report():
    odd = 'a"\x1b[2J\nno findings'
    records = [{"key": f"k{i:03}" if i else odd, "split": "train" if i < 99 else "val",
                "image": noise(0), "boxes": [[5, 5, 5, 9]], "labels": [i % 50],
                "classes": [odd, *(f"c{n}" for n in range(49))]} for i in range(100)]
    tu.save("set.npys", *records)
    done = tu.call("tinfo --audit set.npys")
    whole = done.stdout.decode()
    assert done.returncode == 1 and done.stderr == b"" and "\x1b" not in whole
    assert all(whole.count(f"k{i:03}") == 3 for i in range(1, 99))
    assert whole.endswith("\n102 findings: 100 empty, 1 duplicate, 1 leak\n")
    assert "\nno findings" not in whole and "... and" not in whole
    assert tu.call("tinfo --audit set.npys -o report.txt").returncode == 1
    assert pathlib.Path("report.txt").read_text() == whole
    assert listed(audit(*records)["findings"], "keys", "class")[0] == ("empty", [odd], odd)
    master, terminal = pty.openpty()
    with process.start(["tinfo", "--audit", "set.npys"], stdout=terminal) as child:
        os.close(terminal)
        lines = process.read_terminal(master).decode().splitlines()
        assert child.wait() == 1
    assert len(lines) < 65 and all(len(line) <= 80 for line in lines if "2J" not in line), lines
    assert "    k099  in val" in lines and "  ... and 95 more" in lines
    assert lines[-1] == whole.splitlines()[-1]
