"""tread on the less usual layouts and fields that its manual promises."""

import json

import numpy as np

import process
import tu
from dataset_files import PIXELS, PNG, has, keys, put, says
from file_bytes import encoded, saved, tar_file
from tfrecord_bytes import framed_example


def coco_text(*more_rows, **size):
    """A cat in a.png."""
    rows = [dict(image_id=1, category_id=4, bbox=[1, 2, 3, 4]), *more_rows]
    images, categories = [dict(id=1, file_name="a.png", **size)], [dict(id=4, name="cat")]
    return json.dumps(dict(images=images, annotations=rows, categories=categories))


def coco_folders():
    for part in "train", "valid":
        put(f"beside/{part}/_annotations.coco.json", coco_text())
        put(f"apart/annotations/instances_{part}.json", coco_text())
        put(f"beside/{part}/a.png", PNG)
        put(f"apart/{part}/a.png", PNG)
    for folder in "beside", "apart":
        says(f"tread -v {folder}", 0, "coco")
        assert keys(f"tread {folder}") == ["train/a", "valid/a"]
        has(tu.one(f"tread {folder} --split valid"), key=b"a", image=PIXELS.tolist())


def coco_gaps():
    put("c.json", coco_text(height=7, width=9))
    has(tu.one("tread c.json --no-images"), size=[7, 9])
    put("a.png", PNG)
    says("tread c.json", 1, "annotation says 7 and 9")
    for stray in dict(image_id=2, category_id=4), dict(image_id=1, category_id=5):
        put("c.json", coco_text(dict(stray, bbox=[0, 0, 1, 1])))
        says("tread c.json", 1, "not listed")
    put("c.json", coco_text())
    got = tu.one("tread c.json --masks")
    has(got, boxes=[[1, 2, 4, 6]], area=[12])
    assert got["masks"].sum() == got["masks"][0, 2:6, 1:4].sum() == 12


def yolo_extras():
    put("pose/data.yaml", "names: [cat]\nkpt_shape: [2, 3]\n")
    put("pose/images/a.png", PNG)
    put("pose/labels/a.txt", "0 .5 .5 .5 .5  .25 .75 2  .5 .5 1  .125\n")
    has(tu.one("tread pose"), keypoints=[[[10, 15, 2], [20, 10, 1]]], scores=[0.125])
    put("darknet/a.png", PNG)
    put("darknet/a.txt", "1 .5 .5 .5 .5\n")
    has(tu.one("tread darknet"), classes=[b"0", b"1"])
    put("darknet/obj.names", "dog\ncat\n")
    has(tu.one("tread darknet"), classes=[b"dog", b"cat"], labels=[1])


def voc_parts():
    box = "<bndbox><xmin>1</xmin><ymin>2</ymin><xmax>3</xmax><ymax>4</ymax></bndbox>"
    for key, part, flag in ("a", "val", 1), ("b", "train", 0):
        thing = f"<object><name>cat</name><truncated>{flag}</truncated>{box}</object>"
        put(f"d/Annotations/{key}.xml", f"<annotation>{thing}</annotation>")
        put(f"d/JPEGImages/{key}.png", PNG)
        put(f"d/ImageSets/Main/{part}.txt", key + "\n")
    put("d/classes.txt", "dog\ncat\n")
    has(tu.one("tread d --split val"), key=b"a", box_truncated=[True], labels=[1])
    has(tu.one("tread d --split train"), key=b"b", box_truncated=[False], box_difficult=[False])


def table_headers():
    put("d/a.png", PNG)
    for text in (
        "path,category,left,top,right,bottom,score\na.png,cat,10,5,30,10,.5\n",
        "SCORE,Y1,X1,Y0,X0,Name,File\n.5,10,30,5,10,cat,a.png\n",
        "ImageID,Source,LabelName,Confidence,XMin,XMax,YMin,YMax\na,x,cat,.5,.25,.75,.25,.5\n",
    ):
        put("d/_annotations.csv", text)
        has(tu.one("tread d"), key=b"a", boxes=[[10, 5, 30, 10]], scores=[0.5], classes=[b"cat"])
    put("d/b.png", PNG)
    put("d/_annotations.csv", "filename,label\na.png,dog\nb.png,cat\n")
    a, b = tu.run("tread d")
    has(a, label=1, classes=[b"cat", b"dog"])
    assert b["label"] == 0 and "boxes" not in b


def tfrecord_extras():
    mask = PIXELS[..., 0] % 5
    features = {"image/encoded": [PNG], "image/source_id": [b"id7"], "image/class/label": [9]}
    features["image/segmentation/class/encoded"] = [encoded(mask)]
    data = framed_example({**features, "m": [1, 2, 3, 4, 5, 6], "m/dims": [2, 3]})
    put("d.tfrecord", data)
    put("d.pbtxt", "item { id: 9 name: 'cat' }\nitem { id: 2 name: 'dog' }\n")
    want = dict(key=b"id7", label=1, classes=[b"dog", b"cat"], mask=mask.tolist())
    has(tu.one("tread d.tfrecord"), **want, m=[[1, 2, 3], [4, 5, 6]])
    done = process.run(["tread", "-", "--classes", "d.pbtxt", "--repeat", "2"], data)
    first, second = tu.decode(done.stdout)
    has(first, **want, epoch=0)
    has(second, **want, epoch=1)


def other_members():
    members = {"a.npy": saved(np.save, [1, 2]), "a.npz": saved(np.savez, v=[3], w=4)}
    put("d.tar", tar_file({**members, "b.json": b'{"ragged": [[1], []]}'}))
    a, b = tu.run("tread d.tar")
    has(a, x=[1, 2], v=[3], w=4)
    has(b, json=b'{"ragged": [[1], []]}')
    put("d/p/a.png", PNG)
    put("d/metadata.jsonl", '{"file_name": "p/a.png", "text": "a cat"}\n')
    has(tu.one("tread d"), key=b"p/a", image=PIXELS.tolist(), text=b"a cat")
    assert "text" not in tu.one("tread d --from files")


def class_lists():
    for path in "one/cat/a.png", "one/eel/b.png", "two/dog/c.png", "two/eel/d.png":
        put(path, PNG)
    records = tu.run("tread one two")
    assert [r["classes"][r["label"]] for r in records] == [b"cat", b"eel", b"dog", b"eel"]
    assert len({tuple(r["classes"]) for r in records}) == 1
    put("names.yaml", "names: [eel, owl, cat]\n")
    assert [r["label"] for r in tu.run("tread one --classes names.yaml")] == [2, 0]
    put("numbers.jsonl", '{"label": 1}\n')
    got = tu.one("tread numbers.jsonl --classes names.yaml")
    has(got, label=1, classes=[b"eel", b"owl", b"cat"])
