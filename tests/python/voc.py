"""Pascal VOC: all that a file says reaches the records, and a copy."""

import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

import tu
from dataset_files import PIXELS, PNG, has, keys, put, says
from file_bytes import oriented_jpeg
from process import shell

SIZE = "<size><width>40</width><height>20</height><depth>3</depth></size>"
FLAGS = "<truncated>0</truncated><difficult>0</difficult>"
PLAIN = {"key": "a", "image": np.zeros((20, 40, 3), np.uint8), "boxes": [[2, 3, 12, 8]]}


def tags(**texts):
    return "".join(f"<{name}>{text}</{name}>" for name, text in texts.items())


def box(x0, y0, x1, y1, tag="bndbox"):
    return tags(**{tag: tags(xmin=x0, ymin=y0, xmax=x1, ymax=y1)})


def thing(rest="", shape=box(2, 3, 12, 8), pose="Unspecified"):
    return tags(object=tags(name="cat", pose=pose) + FLAGS + shape + rest)


def sample(folder, objects, key="a", head=tags(folder="JPEGImages", filename="a.png")):
    text = f"<annotation>{head}{SIZE}<segmented>0</segmented>{objects}</annotation>"
    put(f"{folder}/Annotations/{key}.xml", text)
    put(f"{folder}/JPEGImages/{key}.png", PNG)


def canonical(text):
    return ElementTree.canonicalize(text, strip_text=True)


def copy(source, stage="cat", options="--no-images"):
    shell(f"rm -rf out; tread {options} {source} | {stage} | twrite voc out")
    return ElementTree.parse("out/Annotations/a.xml").getroot()


def assert_copied(source):
    copy(source)
    got, want = (canonical(Path(d, "Annotations/a.xml").read_text()) for d in ("out", source))
    assert got == want, (got, want)


def numbers(element):
    return [float(child.text) for child in element]


def elements():
    sample("plain", thing())
    fields = "key image boxes labels box_difficult box_truncated classes".split()
    assert list(tu.one("tread plain")) == fields
    rest = (
        '<occluded>1</occluded><Note by="a &quot;b">x &amp; y</Note><tag>1</tag><tag>2</tag>'
        "<名前/><tag>3</tag><actions><jumping>0</jumping></actions><name>second</name>"
        "<attributes><colour>red</colour></attributes><mixed>a<b/>c</mixed>"
    )
    cvat = tags(attributes=tags(attribute=tags(name="is new", value="True")))
    head = tags(folder="VOC2007", filename="a.png", path="C:\\a.png", owner=tags(name="Ann"))
    sample("d", thing(rest, pose="Left") + thing(cvat), head=head)
    path = Path("d/Annotations/a.xml")
    path.write_text(path.read_text().replace("<annotation>", '<annotation verified="yes">')
                    .replace("<segmented>0", "<segmented>1"))
    record = tu.one("tread d")
    first, second = map(json.loads, record["box_attributes"])
    assert (first["pose"], first["occluded"], first["tag"]) == ("Left", "1", ["1", "2"])
    assert second == {"attributes": {"is new": "True"}}
    assert json.loads(record["image_attributes"].item())["@verified"] == "yes"
    assert_copied("d")
    assert copy("d", "taugment --hflip", "").findtext("object/pose") == "Right"
    sample("e", thing(), head=tags(path=Path("e/JPEGImages/a.png").resolve()))
    assert copy("e").findtext("path") and not copy("e", "taugment --hflip", "").findtext("path")


def parts():
    head, foot = (tags(part=tags(name=n) + box(*b)) for n, b in (("head", (2, 3, 5, 6)),
                                                                 ("foot", (30, 3, 36, 8))))
    rest = head + foot + tags(point=tags(x=7, y=5)) + box(3, 4, 9, 7, "visible")
    sample("d", thing(rest + tags(points="1,2;3,4"), box(2, 3, 36, 8)) + thing())
    got = tu.one("tread d")["box_parts"]
    assert got[0].tolist() == [[2, 3, 5, 6], [30, 3, 36, 8], [7, 5, 7, 5], [3, 4, 9, 7]]
    assert np.isnan(got[1]).all()
    assert_copied("d")
    mirrored = copy("d", "taugment --hflip", "").find("object")
    got = [numbers(mirrored.find(name)) for name in ("part/bndbox", "point", "visible")]
    assert got == [[35, 3, 38, 6], [33, 5], [31, 4, 37, 7]] and mirrored.find("points") is None
    record = tu.one("tread d")
    record["box_parts"] = record["box_parts"].copy()
    record["box_parts"][0, [0, 2]] = np.nan
    tu.run("twrite voc cut", record)
    cut = ElementTree.parse("cut/Annotations/a.xml").find("object")
    assert [part.findtext("name") for part in cut.iter("part")] == ["foot"]
    assert cut.find("point") is None
    sample("e", tags(objects=thing()))
    says("tread e", 1, "is in no <object>")


def polygons():
    corners = [[2, 3], [12.125, 3], [7, 8.1]]
    numbered = "".join(tags(**{f"x{i}": x, f"y{i}": y}) for i, (x, y) in enumerate(corners, 1))
    sample("roboflow", thing(tags(polygon=numbered)))
    has(tu.one("tread roboflow"), box_polygons=[corners], boxes=[[2, 3, 12, 8]])
    assert_copied("roboflow")
    points = "".join(tags(pt=tags(x=x, y=y)) for x, y in corners)
    shape = tags(polygon=tags(username="ann") + points)
    sample("labelme", thing(shape=shape) + thing(tags(deleted=1), shape))
    record = tu.one("tread labelme")
    has(record, box_polygons=[corners])
    tu.assert_close(record["boxes"], [[2, 3, 12.125, 8.1]], 1e-7)
    assert copy("labelme").findtext("object/polygon/username") == "ann"
    sample("bad", thing(tags(polygon=tags(x1=1, y1=1, x2=2))))
    says("tread bad", 1, "corner 2 of the polygon has no y")


def turned_boxes():
    corners = 18 + 10j + np.array([-8 - 2j, 8 - 2j, 8 + 2j, -8 + 2j]) * np.exp(1j * np.pi / 6)
    corners = np.stack([corners.real, corners.imag], 1)
    rotation = tags(attributes=tags(attribute=tags(name="rotation", value=30)))
    sample("cvat", thing(rotation, box(10, 8, 26, 12)))
    shape = tags(type="robndbox", robndbox=tags(cx=18, cy=10, w=16, h=4, angle=np.pi / 6))
    sample("ro", thing(shape=shape))
    for source in "cvat", "ro":
        record = tu.one(f"tread {source}")
        tu.assert_close(record["box_polygons"], [corners], 1e-9)
        tu.assert_close(record["boxes"], [[*corners.min(0), *corners.max(0)]], 1e-6)
        skewed = copy(source, "taugment --resize 20,80", "").find("object")
        tu.assert_close(np.array(numbers(skewed.find("polygon"))), (corners * [2, 1]).ravel(), 1e-5)
        assert skewed.findtext(".//value", "0") == "0" and skewed.find("type") is None
    assert_copied("cvat")
    mirrored = copy("ro", "taugment --hflip", "").find("object/robndbox")
    tu.assert_close(np.array(numbers(mirrored)), [22, 10, 16, 4, np.pi * 11 / 6], 1e-6)
    shell("tread --no-images cvat | twrite coco coco")
    (annotation,) = json.loads(Path("coco/annotations.json").read_text())["annotations"]
    assert (annotation["bbox"], annotation["attributes"]) == ([10, 8, 16, 4], {"rotation": 30})


def foreign_attributes():
    members = {"ok": True, "note": " a\n", "no name": 1, "a:b": 2, "name": "dog", "difficult": 1,
               "attributes": {"rotation": 45, "age": 3}}
    record = {**PLAIN, "box_attributes": [json.dumps(members)],
              "image_attributes": '{"object":{"name":"x"},"year":2020}'}
    says("twrite voc out", 0, "cannot hold some attributes", record)
    assert len(ElementTree.parse("out/Annotations/a.xml").findall(".//object/name")) == 1
    back = tu.one("tread out")
    has(back, boxes=PLAIN["boxes"], box_difficult=[True], image_attributes=b'{"year":"2020"}')
    want = {"ok": "true", "note": " a\n", "attributes": {"age": "3"}}
    assert json.loads(back["box_attributes"][0]) == want
    says("twrite voc bad", 1, "XML cannot hold", {**PLAIN, "box_attributes": ['{"a":"\\u0001"}']})
    for name in "", " a", "a ", "a\nb", "a\uffff", "\ufeffa":
        says("twrite voc bad", 1, "class name", {**PLAIN, "labels": [0], "classes": [name]})


def splits(command):
    return [r["split"].item().decode() if "split" in r else None for r in tu.run(command)]


def lists():
    root = "kit/VOCdevkit/VOC2007"
    for key in "abcde":
        sample(root, thing(), key)
    put(f"{root}/ImageSets/Segmentation/val.txt", "a\n")
    assert splits("tread kit") == ["val"] + ["other"] * 4
    for name, text in {
        "Main/train": "a\n", "Main/val": "b\r\n", "Main/trainval": "a\nb\nc\n", "Main/test": "d\na",
        "Main/train_val": "b -1\n", "Main/cat_train": "a  1\n", "Layout/val": "b  1\nb  2\n",
    }.items():
        put(f"{root}/ImageSets/{name}.txt", text)
    for source in "kit", "kit/VOCdevkit", root:
        assert splits(f"tread {source}") == ["train", "val", "trainval", "test", "other"]
    a, b, *_ = (json.loads(r["image_attributes"].item() or "{}") for r in tu.run("tread kit"))
    assert a["image_sets"] == {"Main/cat_train": "  1", "Main/test": "", "Main/trainval": "",
                               "Segmentation/val": ""}
    assert b["image_sets"] == {"Layout/val": ["  1", "  2"], "Main/train_val": " -1",
                               "Main/trainval": ""}
    assert keys("tread kit --split trainval") == ["a", "b", "c"]
    assert keys("tread kit --split other") == ["e"]
    assert copy("kit").find("image_sets") is None
    sample("kit/VOCdevkit/VOC2012", thing())
    says("tread kit", 1, "give each as a SOURCE")
    tu.run("twrite voc whole", PLAIN)
    assert splits("tread whole") == [None]


def exports():
    for part in "train", "valid":
        put(f"roboflow/{part}/a.xml", tags(annotation=thing()))
        put(f"roboflow/{part}/a.png", PNG)
    assert splits("tread roboflow") == ["train", "valid"]
    assert keys("tread roboflow --split valid") == ["a"]
    sample("cvat", thing())
    for line in "cat\t1\t2\t3", "cat:1;2;3::", '"cat:1,2,3::"', '"cat:1","2","3::"':
        sample("saved", thing())
        put("saved/labelmap.txt", line)
        says("tread saved", 1, "NAME:R,G,B::")
    put("cvat/labelmap.txt", "# label:color_rgb:parts:actions\nzebra:0,0,0::\ncat:1,2,3::\n")
    put("cvat/ImageSets/Main/default.txt", "a\n")
    has(tu.one("tread cvat"), classes=[b"zebra", b"cat"], labels=[1],
        image_attributes=b'{"image_sets":{"Main/default":""}}')
    sample("cvat", thing(), "lone")
    Path("cvat/JPEGImages/lone.png").unlink()
    says("tread cvat", 1, "lone: its picture is missing")
    assert keys("tread cvat --no-images") == ["a", "lone"]


def upright_boxes_under_a_stored_size():
    put("d/JPEGImages/a.jpg", oriented_jpeg(PIXELS, 6))
    xml = ("<annotation><size><width>40</width><height>20</height></size><object><name>cat</name>"
           "<bndbox><xmin>2</xmin><ymin>3</ymin><xmax>18</xmax><ymax>{}</ymax></bndbox></object>"
           "</annotation>")
    put("d/Annotations/a.xml", xml.format(21))
    assert tu.one("tread d")["boxes"].tolist() == [[-1, 2, 17, 18]]
    put("d/Annotations/a.xml", xml.format(35))
    says("tread d", 1, "exchange the declared width and height")
