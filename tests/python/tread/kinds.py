"""tread on datasets that Python's own libraries wrote."""

import gzip
import json
import struct
import tarfile
import zlib
from pathlib import Path

import numpy as np
from PIL import Image

import process
import tu
from dataset_files import PIXELS, PNG, has, keys, put, says
from file_bytes import encoded, oriented_jpeg, tar_file
from tfrecord_bytes import field, framed, framed_example, varint


def folders():
    put("d/dog/b.PNG", PNG)
    put("d/cat/deep/a b.jpg", encoded(Image.fromarray(PIXELS).convert("CMYK"), "jpeg"))
    put("d/cat/Z.png", encoded(PIXELS[..., 0]))
    for stray in ("d/README.txt", "d/.hidden/x.png", "d/cat/._Z.png"):
        put(stray, "junk")
    got = tu.run("tread d")
    assert [r["key"] for r in got] == [b"cat/Z", b"cat/deep/a b", b"dog/b"]
    assert all(r["image"].shape == (20, 40, 3) for r in got)
    has(got[2], image=PIXELS.tolist(), label=1, classes=[b"cat", b"dog"])
    for channels, shape in (("keep", (20, 40)), ("1", (20, 40, 1)), ("4", (20, 40, 4))):
        assert tu.one(f"tread d/cat/Z.png --channels {channels}")["image"].shape == shape
    has(tu.run("tread d --no-images")[2], size=[20, 40], path=b"d/dog/b.PNG")
    put("classes", "dog\r\nbird\r\ncat\r\n")
    has(tu.run("tread d --classes classes")[0], label=2, classes=[b"dog", b"bird", b"cat"])
    put("classes", "dog\n")
    says("tread -q d --classes classes", 1, "'cat' is not among")
    mask = Image.fromarray(PIXELS[..., 0] % 3).convert("P")
    mask.putpalette([9, 0, 0, 0, 9, 0, 0, 0, 9])
    put("m/b.png", encoded(mask))
    has(tu.one("tread d/dog --mask-dir m"), mask=(PIXELS[..., 0] % 3).tolist())
    put("t/v.npy", tu.encode([np.arange(3)]))
    has(tu.one("tread t"), key=b"v", x=[0, 1, 2])
    put("t/about.csv", "1,2\n")
    assert len(tu.decode(says("tread t --from files", 0, "about.csv").stdout)) == 1
    put("only/rows.csv", "1,2\n")
    has(tu.one("tread only"), key=b"rows", x=[1, 2])
    put("results.json", '[{"image_id": 1, "category_id": 1, "bbox": [0, 0, 1, 1], "score": 1}]')
    says("tread results.json", 1, "--detections")
    put("t/broken.png", PNG[:60])
    assert len(tu.decode(says("tread t --from files --skip-bad", 3, "broken.png").stdout)) == 1


def choosing():
    names = [f"{i:02}" for i in range(12)]
    for name in names:
        put(f"d/{name}.png", PNG)
    tu.run("tpipe 'tread d | twrite tar d.tar'")
    put("list", "\ufeff./07.png\r\n\r\n03\r\n")
    put("done/05.npy", "")
    for source in ("d", "d.tar"):
        assert keys(f"tread {source} --list list") == ["03", "07"]
        assert keys(f"tread {source} --shard 1-2/5") == ["01", "02", "06", "07", "11"]
        command = f"tread {source} --shard 1/4 --unless done/{{key}}.npy --repeat 2"
        assert keys(command) == ["01", "09"] * 2
        assert [r["epoch"] for r in tu.run(command)] == [0, 0, 1, 1]
        order = keys(f"tread {source} --shuffle --repeat 2 --seed 1")
        assert sorted(order[:12]) == sorted(order[12:]) == names != order[:12] != order[12:]
        assert order == keys(f"tread {source} --shuffle --repeat 2 --seed 1 -j 1")
    put("list", "03\nnone.png\n")
    says("tread d --list list", 1, "line 2")


def coco():
    big = 2**62 + 1
    square = [[2, 2, 6, 2, 6, 5, 2, 5], [10, 0, 12, 0, 12, 1, 10, 1]]
    rows = [
        dict(bbox=[2, 2, 4, 3], segmentation=square, keypoints=[3, 4, 2], area=14, category_id=90),
        dict(segmentation=dict(size=[20, 40], counts=[21, 2, 777]), iscrowd=1, category_id=3),
        dict(segmentation=dict(size=[20, 40], counts="e02Yh0"), category_id=3),
    ]
    images = [dict(id=big, file_name="s/b.png", height=20, width=40), dict(id=5, file_name="a.png")]
    rows = [dict(row, id=7 + i, image_id=big) for i, row in enumerate(rows)]
    categories = [dict(id=90, name="x"), dict(id=3, name="é")]
    put("c.json", json.dumps(dict(annotations=rows, images=images, categories=categories)))
    says("tread c.json", 1, "--images")
    put("p/s/b.png", PNG)
    put("p/a.png", PNG)
    first, second = tu.run("tread c.json --images p --masks")
    has(first, key=b"s/b", id=big, labels=[1, 0, 0], ids=[7, 8, 9], area=[14, 2, 2])
    has(first, boxes=[[2, 2, 6, 5], [1, 1, 2, 3], [1, 1, 2, 3]], crowd=[False, True, False])
    has(first, class_ids=[3, 90], keypoints=[[[3, 4, 2]], [[0, 0, 0]], [[0, 0, 0]]])
    want = np.zeros((3, 20, 40), np.uint8)
    want[0, 2:5, 2:6] = want[0, 0, 10:12] = want[1:, 1:3, 1] = 1
    tu.assert_same(first["masks"], want)
    assert second["masks"].shape == (0, 20, 40) and second["boxes"].shape == (0, 4)
    put("r.json", json.dumps([dict(image_id=5, category_id=90, bbox=[1, 2, 3, 4], score=0.5)]))
    found = tu.run("tread c.json --no-images --detections r.json")[1]
    has(found, boxes=[[1, 2, 4, 6]], scores=[0.5], labels=[1])
    put("bad.json", '{"images": [\n{"id": 1},\n{"id": }]}')
    says("tread bad.json", 1, "bad.json: line 3")


def yolo():
    put("d/data.yaml", "path: /elsewhere\ntrain: ../train/images\nval: v.txt\nnames: [no, '1']\n")
    put("d/v.txt", "./val/images/c.png\n")
    for name in ("train/images/a.PNG", "train/images/b.png", "val/images/c.png"):
        put("d/" + name, PNG)
    put("d/train/labels/a.txt", "\ufeff1 .5 .5 1.0002 .5\r\n\r\n0\t.25 .5 0 0")
    put("d/train/labels/gone.txt", "")
    put("d/val/labels/c.txt", "0 .1 .1 .5 .1 .5 .5 .1 .5\n")
    a, b, c = tu.decode(says("tread d --masks", 0, "gone.txt").stdout)
    has(a, key=b"train/a", boxes=[[0, 5, 40, 15], [10, 10, 10, 10]], classes=[b"no", b"1"])
    has(b, boxes=[])
    has(c, key=b"val/c", boxes=[[4, 2, 20, 10]])
    assert c["masks"].sum() == c["masks"][0, 2:10, 4:20].sum() == 128
    assert keys("tread d/data.yaml --split train") == ["a", "b"]
    for line in ("2 .5 .5 .1 .1", "0 10 10 5 5", "0 .5 .5", "0 .5 x .1 .1"):
        put("d/train/labels/b.txt", "0 .5 .5 .1 .1\n" + line)
        says("tread d", 1, "b.txt: line 2")
    put("loose/a.png", PNG)
    put("loose/a.txt", "1 cat on 2 of 3 mats\n")
    assert "boxes" not in tu.one("tread loose")
    put("loose/a.txt", "1 .5 .5 .5 .5\n")
    has(tu.one("tread loose"), boxes=[[10, 5, 30, 15]], labels=[1])
    put("unlabelled/images/a.png", PNG)
    Path("unlabelled/labels").mkdir()
    has(tu.one("tread unlabelled --from yolo"), key=b"a", boxes=[])
    put("listed/data.yaml", "train: t.txt\nnames: [a]\n")
    put("listed/t.txt", "images\n")
    put("listed/images", PNG)
    assert keys("tread listed --from yolo") == ["images"]


def voc():
    def xml(size, name):
        box = "<bndbox><ymax>8</ymax><xmin> 1.5 </xmin><ymin>2</ymin><xmax>6</xmax></bndbox>"
        part = f"<part><name>hand</name>{box}</part>"
        thing = f"<object>{part}{box}<name>{name}</name><difficult>1</difficult></object>"
        return f"<annotation>{thing}{size}</annotation>"

    put("d/JPEGImages/a.png", PNG)
    put("d/JPEGImages/b.jpg", oriented_jpeg(PIXELS, 6))
    put("d/JPEGImages/c.png", PNG)
    declaration = '<?xml version="1.0" encoding="ISO-8859-1"?>'
    put("d/Annotations/a.xml", (declaration + xml("", "z &amp; é")).encode("latin-1"))
    put("d/Annotations/b.XML", xml("<size><width>40</width><height>20</height></size>", "cat"))
    put("d/Annotations/gone.xml", xml("", "cat"))
    a, b, c = tu.decode(says("tread d --skip-bad", 3, "gone: its picture is missing").stdout)
    has(a, boxes=[[1.5, 2, 6, 8]], labels=[1], classes=[b"cat", "z & é".encode()])
    has(b, boxes=[[12, 1.5, 18, 6]], box_difficult=[True])
    assert b["image"].shape == (40, 20, 3) and c["boxes"].shape == (0, 4)
    put("d/Annotations/a.xml", "<annotation>\n<object>\n</annotation>")
    says("tread d", 1, "a.xml: line 3")


def tables():
    put("images/a.png", PNG)
    put("images/b.png", PNG)
    for text in (
        'filename,class,xmin,ymin,xmax,ymax\nb.png,"x, ""y""",1,2,3.5,4\na.png,,,,,\n',
        'Boxes\r\n\r\nLabel;X;Y;W;H;Image\r\n"x, ""y""";1;2;2,5;2;b\r\n;;;;;a\r\n',
        'b.png,1,2,3.5,4,"x, ""y"""\na.png,,,,,\n',
    ):
        put("t.csv", text)
        b, a = tu.run("tread t.csv")
        has(b, key=b"b", boxes=[[1, 2, 3.5, 4]], classes=[b'x, "y"'], image=PIXELS.tolist())
        has(a, boxes=[])
    put("t.csv", "file,class,x1,y1,x2,y2\na.png,c,1,2,3,4\nb.png,c,1,two,3,4\n")
    says("tread --from csv t.csv", 1, "t.csv: line 3")
    put("t.csv", "file,class,x1,y1,x2,y2\na.png,c,1,2,3,4\nb.png,c")
    says("tread t.csv", 1, "t.csv: line 3")


def json_lines():
    put("a.png", PNG)
    rows = [dict(image="a.png", boxes=[[1, 2, 3, 4]], labels=["z"], weight=2)]
    rows.append(dict(key="k", boxes=[], labels=[], label="b"))
    put("d.jsonl", "\n".join(map(json.dumps, rows)))
    a, k = tu.run("tread d.jsonl")
    has(a, key=b"a", image=PIXELS.tolist(), labels=[1], classes=[b"b", b"z"], weight=2)
    tu.assert_same(k["boxes"], np.zeros((0, 4), np.float32))
    put("d.jsonl", '{"x": 1}\n{"x": \n{"x": 3}\n')
    assert len(tu.decode(says("tread d.jsonl --skip-bad", 3, "line 2").stdout)) == 2
    put("d.jsonl", '{"boxes": [[1, null, 2, 3]]}')
    says("tread d.jsonl", 1, "not finite")


def tfrecords():
    mask = PIXELS[..., 0] % 2
    objects = {"bbox/xmin": [0.1], "bbox/ymin": [0.2], "bbox/xmax": [0.5], "bbox/ymax": [0.7]}
    objects.update({"class/text": [b"cat"], "class/label": [7], "mask": [encoded(mask)]})
    features = {"image/object/" + name: values for name, values in objects.items()}
    features.update({"image/encoded": [PNG], "image/filename": [b"a.png"], "n": [-1, 2**40]})
    data = framed_example(features) + framed_example({"image/encoded": [PNG]})
    put("d", data)
    a, b = tu.run("tread d")
    has(a, key=b"a", boxes=[[4, 4, 20, 14]], area=[160], crowd=[False], n=[-1, 2**40])
    has(a, masks=[mask.tolist()], classes=[b"cat"], class_ids=[7], labels=[0])
    has(b, key=b"d-000001", boxes=[])
    put("d", data[:900] + bytes([data[900] ^ 1]) + data[901:])
    assert len(tu.decode(says("tread d --skip-bad", 3, "checksum").stdout)) == 1
    put("d", data[:-1])
    says("tread d", 1, "cut short")


def tfrecord_framing():
    data = framed_example({"n": [1]}) + framed_example({"n": [2]})
    for packed in zlib.compress(data), zlib.compress(data, 1), gzip.compress(data):
        put("d", packed)
        for done in tu.call("tread d"), process.run(["tread", "-"], packed):
            assert [r["n"].tolist() for r in tu.decode(done.stdout)] == [[1], [2]], done.stderr
        put("d.tfrecord", packed[:-2])
        says("tread d.tfrecord", 1, "cut short")
    for length in 0x9C78, 0x8B1F, 0x088B1F:  # These spell the magic of zlib and of gzip.
        data = framed_example({"s": [b"x" * (length - 23)]})
        assert struct.unpack_from("<Q", data) == (length,)
        put("d", data)
        assert len(tu.one("tread d")["s"].item()) == length - 23


def protocol_buffers():
    def entry(name, *values):
        return field(1, b"".join(field(2, value) for value in values) + field(1, name))

    unknown = b"\x48\x07" + field(10, b"abcd") + b"\x5d" + bytes(4) + b"\x61" + bytes(8)
    one, two = np.float32(1).tobytes(), np.float32(2).tobytes()
    entries = [
        entry(b"mixed", field(2, b"\x0d" + one + unknown + field(1, two + one))),
        entry(b"split", field(3, b"\x08\1") + unknown + field(3, b"\x08\2"), field(3, b"\x08\3")),
        entry(b"replaced", field(2, field(1, one)) + field(3, field(1, varint(-5)))),
        entry(b"updated", field(3, b"\x08\1")),
        unknown,
    ]
    put("d", framed(field(1, b"".join(entries)) + field(1, entry(b"updated", field(3, b"\x08\2")))))
    record = tu.one("tread d")
    assert list(record) == ["key", "mixed", "replaced", "split", "updated"]
    has(record, mixed=[1, 2, 1], split=[1, 2, 3], replaced=[-5], updated=[2])
    put("d", framed(field(1, entries[0]) + field(2, b"")))
    says("tread d", 1, "SequenceExample")


def tars():
    members = {"./s/a.png": PNG, "./s/a.cls": b"3\n", "./s/a.json": b'{"w": [1, 2]}'}
    members.update({"b.txt": b"words", "b.depth.npy": tu.encode([np.arange(2)])})
    for path, mode in (("d.tar", "w"), ("d.tgz", "w:gz"), ("d.tar.xz", "w:xz")):
        put(path, tar_file(members, mode))
        a, b = tu.run(f"tread {path}")
        has(a, key=b"s/a", image=PIXELS.tolist(), label=3, w=[1, 2])
        has(b, txt=b"words", depth=[0, 1])
    with tarfile.open("d.tar") as archive:
        boundary = archive.getmember("b.txt").offset
    for size in (boundary, boundary + 100, 700):
        put("cut.tar", Path("d.tar").read_bytes()[:size])
        says("tread cut.tar", 1, "cut short")
