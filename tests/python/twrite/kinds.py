"""What twrite writes, opened with Python's own libraries and read back."""

import io
import json
import shutil
import struct
import tarfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import yaml
from PIL import Image

import tu
from dataset_files import KINDS, PIXELS, files, has, keys, put, says
from file_bytes import encoded
from format_io import opened
from process import shell
from tfrecord_bytes import field, masked_crc

NAMES = ["no", '<a & "b">: #\\', "1.0", "é\u2028\x85x"]
KEY = "sub/a.b &'é%2E"
BOXES = np.float32([[1.1, 2.2, 30.3, 19.9], [4, 4, 4, 4]])


def sample(key=KEY, **more):
    return {**dict(key=key, image=PIXELS, boxes=BOXES, labels=[3, 1], classes=NAMES), **more}


def coco_json(folder):
    return json.loads(Path(folder, "annotations.json").read_text())


def round_trips():
    empty = sample("z", boxes=BOXES[:0], labels=np.zeros(0, int))
    for kind in KINDS:
        tu.run(f"twrite {kind} {kind} --image-format png", sample(), empty)
        full, bare = tu.run(f"tread {kind}")
        has(full, key=KEY.encode(), image=PIXELS.tolist(), labels=[3, 1])
        has(full, classes=[name.encode() for name in NAMES])
        tu.assert_close(full["boxes"], BOXES, 1e-7, kind)
        assert bare["boxes"].shape == (0, 4)


def tar_keys():
    for key in ("__MA/a", "__a/b__/c", "__a__"):
        tu.run("twrite tar kept.tar", dict(key=key, x=[1]))
        assert keys("tread kept.tar") == [key]
    for key in ("__MACOSX/a", "__a__/b"):
        says("twrite tar lost.tar", 1, "pass over such a key", dict(key=key, x=[1]))


def own_readers():
    for kind in KINDS:
        tu.run(f"twrite {kind} {kind} --quality 80", sample(id=2**60))
    coco = coco_json("coco")
    assert [c["name"] for c in coco["categories"]] == NAMES
    assert coco["images"] == [dict(id=2**60, file_name=KEY + ".jpg", height=20, width=40)]
    assert [a["bbox"] for a in coco["annotations"]] == [[1.1, 2.2, 29.2, 17.7], [4, 4, 0, 0]]
    want = np.asarray(opened(encoded(PIXELS, "jpeg", quality=80)))
    tu.assert_same(np.asarray(Image.open(f"coco/images/{KEY}.jpg")), want)
    data = yaml.safe_load(Path("yolo/data.yaml").read_text())
    assert data == dict(train="images", val="images", nc=4, names=dict(enumerate(NAMES)))
    rows = [[3, 15.7 / 40, 11.05 / 20, 29.2 / 40, 17.7 / 20], [1, 0.1, 0.2, 0, 0]]
    tu.assert_close(np.loadtxt(f"yolo/labels/{KEY}.txt"), rows, 1e-7)
    root = ElementTree.parse(f"voc/Annotations/{KEY}.xml")
    assert [o.findtext("name") for o in root.iter("object")] == [NAMES[3], NAMES[1]]
    edges = {edge.tag: edge.text for edge in root.find("object/bndbox")}
    assert edges == dict(xmin="1.1", ymin="2.2", xmax="30.3", ymax="19.9")
    data = Path("tfrecord/data-00000.tfrecord").read_bytes()
    assert data[:12] == struct.pack("<Q", len(data) - 16) + masked_crc(data[:8])
    assert data[-4:] == masked_crc(data[12:-4])
    assert field(1, b"image/object/class/label") + field(2, field(3, field(1, b"\4\2"))) in data
    for edge, shares in zip(edges, (BOXES / [40, 20, 40, 20]).T):
        floats = field(2, field(1, np.float32(shares).tobytes()))
        assert field(1, f"image/object/bbox/{edge}".encode()) + field(2, floats) in data, edge
    with tarfile.open("tar/data-00000.tar") as archive:
        member = archive.extractfile("sub/a%2Eb &'é%252E.boxes.npy")
        tu.assert_same(np.load(io.BytesIO(member.read())), BOXES)


def rich_fields():
    masks = np.random.default_rng(1).integers(0, 2, (2, 20, 40), np.uint8)
    points = np.float32([[[1, 2, 2]], [[0, 0, 0]]])
    more = dict(masks=masks, keypoints=points, scores=[0.5, 0.25], crowd=[False, True], ids=[9, 4])
    extra = dict(label=2, mask=masks[0], grid=np.eye(2), steps=[[1, 2]], note="hi", one=["a"])
    for kind in ("coco", "tfrecord", "tar"):
        tu.run(f"twrite {kind} {kind}", sample(**more, **extra))
        got = tu.one(f"tread {kind} --masks")
        for name, value in {**more, **({} if kind == "coco" else extra)}.items():
            has(got, **{name: tu.as_array(value).tolist()})
    done = says("twrite yolo yolo", 0, "crowds: 1 boxes", sample(**more, mask=masks[0]))
    assert b"left out: masks" in done.stderr and b"--scores keeps them" in done.stderr
    has(tu.one("tread yolo --mask-dir yolo/masks"), keypoints=[[[1, 2, 2]]], mask=masks[0].tolist())
    boxes = np.float32([[-5, 0, 10, 10], [50, 0, 60, 5]])
    says("twrite yolo clipped", 0, "1 boxes were left out", sample(boxes=boxes))
    has(tu.one("tread clipped"), boxes=[[0, 0, 10, 10]])


def coco_details():
    masks = np.zeros((2, 20, 40), "u1")
    masks[:, 1:3, 1] = 1
    given = dict(id=7, ids=[5, 6], class_ids=[10, 20, 30, 40], crowd=[True, False], masks=masks)
    tu.run("twrite coco out", sample("a", **given), sample("b", **given))
    coco = coco_json("out")
    crowd, single, *others = coco["annotations"]
    assert [c["id"] for c in coco["categories"]] == [10, 20, 30, 40]
    assert (crowd["id"], crowd["image_id"], crowd["category_id"], crowd["iscrowd"]) == (5, 7, 40, 1)
    for row in crowd, single:  # The same runs, as a list or as pycocotools packs them.
        assert row["segmentation"]["counts"] in ([21, 2, 777], "e02Yh0")
        assert row["segmentation"]["size"] == [20, 40]
    assert len({5, 6, *(row["id"] for row in others)}) == 4, "ids that are taken are replaced"
    assert others[0]["image_id"] == coco["images"][1]["id"] != 7


def voc_details():
    more = dict(crowd=[True, False], box_truncated=[False, True], mask=PIXELS[..., 0] % 3)
    tu.run("twrite voc out", sample("a", **more))
    root = ElementTree.parse("out/Annotations/a.xml")
    flags = [(o.findtext("difficult"), o.findtext("truncated")) for o in root.iter("object")]
    assert flags == [("1", "0"), ("0", "1")]
    assert [root.findtext(f"size/{side}") for side in ("height", "width")] == ["20", "40"]
    assert Path("out/ImageSets/Main/train.txt").read_text() == "a\n"
    tu.assert_same(np.asarray(Image.open("out/SegmentationClass/a.png")), more["mask"])
    says("twrite voc out --split val", 1, "the part train has a sample a too", sample("a"))


def defaults():
    """For records that lack classes, labels, a key or the field image."""
    for folder, labels, names in ("unnamed", dict(labels=[1, 0]), "0 1"), ("plain", {}, "object"):
        tu.run(f"twrite coco {folder}", dict(key="a", image=PIXELS, boxes=BOXES, **labels))
        assert [c["name"] for c in coco_json(folder)["categories"]] == names.split()
    put("kinds/images/old.txt", "stays")
    clear, deep = np.dstack([PIXELS, PIXELS[..., 0]]), PIXELS[..., 0] * np.uint16(257)
    tu.run("twrite coco kinds", PIXELS, clear, deep)
    names = [image["file_name"] for image in coco_json("kinds")["images"]]
    assert [(int(name[:-4]), name[-3:]) for name in names] == [(0, "jpg"), (1, "png"), (2, "png")]
    for name, want in zip(names[1:], (clear, deep)):
        np.testing.assert_array_equal(Image.open(f"kinds/images/{name}"), want)
    assert Path("kinds/images/old.txt").read_text() == "stays"
    tu.run("twrite tfrecord shards/{n}.record --per-file 2", *map(sample, "aab"))
    shards = sorted(Path("shards").glob("*.record"))
    assert [keys(f"tread {path}") for path in shards] == [["a", "a"], ["b"]]


def copies_and_parts():
    jpeg = encoded(PIXELS, "jpeg")
    put("p.jpg", jpeg)
    for kind in KINDS:
        for part, names in (("train", ["a", "b"]), ("val", ["c", "a"])):
            record = dict(key=part[0], path="p.jpg", boxes=BOXES, labels=[0, 1], classes=names)
            tu.run(f"twrite {kind} {kind} --split {part}", record)
        assert sum(data.count(jpeg) for data in files(kind).values()) == 2
        named = [r["classes"][r["labels"]].tolist() for r in tu.run(f"tread {kind}")]
        assert named == [[b"a", b"b"], [b"c", b"a"]], (kind, named)
        assert keys(f"tread {kind} --split val") == ["v"]
        tu.run(f"twrite {kind} bare-{kind} --no-images", sample())
        written = b"".join(files(f"bare-{kind}").values())
        assert b"1.0" in written and b"JFIF" not in written, kind
    for name in ("s.tar.gz", "s.tfrecord"):
        tu.run(f"twrite {name.split('.')[1]} {name} --per-file 2", *map(sample, "abc"))
        assert keys(f"tread s-00001{name[1:]}") == ["c"]


def parts_from_keys():
    names = ["test/a", "train/a", "valid/a"]
    tu.run("twrite yolo parts", *map(sample, names))
    for name in names:
        tu.run(f"twrite yolo split --split {name[:-2]}", sample("a"))
    for folder in ("parts", "split"):
        found = yaml.safe_load(Path(folder, "data.yaml").read_text())
        for part, name in zip(("test", "train", "val"), names):
            assert f"{found[part]}/a" == f"images/{name}"
        assert keys(f"tread {folder}") == names
    says("twrite yolo whole", 1, "several parts' names", *map(sample, ["loose", *names]))
    says("twrite yolo whole", 1, "only some records", *map(sample, [*names, "loose"]))
    tu.run("twrite yolo whole --split train", *map(sample, ["loose", *names]))
    assert keys("tread whole --split train") == ["loose", *names]


def nothing():
    lists = dict.fromkeys(("boxes", "labels", "masks", "keypoints"), np.array([]))
    for kind in KINDS:
        tu.run(f"twrite {kind} no-boxes-{kind}", sample(**lists))
        assert tu.one(f"tread no-boxes-{kind}")["boxes"].shape == (0, 4)
        tu.run(f"twrite {kind} {kind}")
        assert keys(f"tread {kind}") == []
    for folder in ("coco/images", "yolo/images", "yolo/labels", "voc/Annotations"):
        assert Path(folder).is_dir()
    says("twrite yolo edge", 0, "2 boxes were left", sample(boxes=[[40, 1, 45, 5], [1, -3, 5, 0]]))


def parallel_jobs():
    tu.run("twrite voc d", *map(sample, "abcde"))
    for kind in ("yolo", "voc"):
        shell(f"tread d | twrite {kind} one-{kind}")
        job = f"tread d --shard $k/3 | twrite {kind} many-{kind}"
        shell(f'for k in 2 0 1; do {job} & all+=" $!"; done; for one in $all; do wait $one; done')
        assert files(f"one-{kind}") == files(f"many-{kind}")
    shell("for k in 0 1; do tread d --shard $k/2 | twrite coco part$k; done")
    shell("tread --no-images part*/ | twrite -q coco all/")
    coco = coco_json("all")
    assert len({image["id"] for image in coco["images"]}) == 5
    assert len({row["id"] for row in coco["annotations"]}) == 10
    assert [len(r["boxes"]) for r in tu.run("tread all")] == [2] * 5


def refusals():
    for bad, text in (
        (sample("../up"), "inside"),
        (sample("a"), "same key"),
        (sample(labels=[0, 4]), "label 4"),
        (sample(labels=[0]), "labels"),
        (sample(boxes=BOXES * np.nan), "not finite"),
        (sample(image=PIXELS / 255), "tcast"),
        (dict(key="k", path="gone.jpg"), "gone.jpg"),
        (dict(key="k", size=[2, 2]), "--no-images"),
    ):
        says("twrite coco out", 1, text, sample("a"), bad)
        assert not list(Path("out").iterdir())
        shutil.rmtree("out")
    says("twrite tar out.tar", 1, "same key", sample(), sample())
    assert not Path("out.tar").exists()
    says("twrite coco out --skip-bad", 3, "label 4", sample(labels=[0, 4]), sample("a"))
    assert keys("tread out") == ["a"]
