"""What tread makes of folders: parts, classes, metadata, and what it refuses to guess."""

import io
import json
import os
import tarfile
from pathlib import Path

import numpy as np

import process
import tu
from dataset_files import PIXELS, PNG, has, keys, put, says
from file_bytes import encoded, tar_file
from tfrecord_bytes import framed_example


def pictures(folder, names):
    for name in names.split():
        put(f"{folder}/{name}.png", PNG)


def text_of(record, name):
    return record[name].item().decode() if name in record else "-"


def summary(source):
    """KEY:PART:CLASS for each sample."""
    return " ".join(
        ":".join([text_of(r, "key"), text_of(r, "split"),
                  r["classes"][r["label"]].decode() if "label" in r else "-"])
        for r in tu.run(f"tread -q --no-images {source}"))


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def parts_and_classes():
    for number, want in enumerate([
        "test/a:test:- train/cat/a:train:cat train/dog/a:train:dog val/dog/a:val:dog",
        "bus/a:-:bus car/a:-:car train/a:-:train",
        "invalid/a:-:invalid valid/a:-:valid",
        "freight_train/a:-:freight_train train_station/a:-:train_station",
        "train/bus/a:train:bus train/train/a:train:train",
        "extra/a:extra:- test/a:test:- train/a:train:-",
        "dev/cat/a:dev:cat train/cat/a:train:cat",
        "seg_test/seg_test/sea/a:test:sea seg_train/seg_train/sky/a:train:sky",
        "pets/train/cat/a:train:cat pets/val/images/a:val:-",
        "JPEGImages/a:-:-",
        "images/cat/a:-:cat images/dog/a:-:dog",
        "cat/a:-:cat dog/a:-:dog preview:-:-",
        "a:-:- old/a:-:-",
        "holdout/cat/a:holdout:cat train/cat/a:train:cat train/dog/a:train:dog",
        "pets/predict/a:predict:- pets/train/cat/a:train:cat pets/train/dog/a:train:dog",
        "bus/a:-:bus train/a:-:train train/old/a:-:train",
        "bus/images/a:-:bus train/images/a:-:train",
        "cat/x/a:-:cat cat/y/a:-:cat dog/a:-:dog",
        "cat/x/a:-:cat",
    ]):
        pictures(number, " ".join(word.split(":")[0] for word in want.split()))
        assert summary(number) == want
    has(tu.one("tread 0 --split val"), key=b"dog/a", label=1, classes=[b"cat", b"dog"])
    assert summary("8 --split train") == "cat/a:-:cat"
    assert summary("1 4").split()[2:4] == ["train/a:-:train", "train/bus/a:train:bus"]
    says("tread 0 --split valid", 1, "it has test, train, val")
    put("names", "extra\ntest\ntrain\n")
    assert summary("5 --classes names") == "extra/a:-:extra test/a:-:test train/a:-:train"
    pictures("pair", "images/a masks/a")
    says("tread pair", 1, "--mask-dir")
    put("pair/masks/a.png", encoded(PIXELS[..., 0]))
    has(tu.one("tread pair --mask-dir pair/masks"), key=b"images/a", mask=PIXELS[..., 0].tolist())


def wrappers():
    pictures("d", "archive/Pets/Cat/a archive/Pets/Dog/a")
    says("tread d", 1, "d/archive/Pets has several folders; make it the SOURCE")
    assert summary("d/archive/Pets") == "Cat/a:-:Cat Dog/a:-:Dog"
    put("names", "archive\n")
    for option in "--from files", "--classes names":
        assert summary(f"d {option}") == "archive/Pets/Cat/a:-:archive archive/Pets/Dog/a:-:archive"
    pictures("e", "train/Pets/Cat/a train/Pets/Dog/a val/Pets/Cat/a")
    says("tread e --split val", 1, "e/train/Pets has several folders")


def advice():
    box = "<bndbox><xmin>1</xmin><ymin>2</ymin><xmax>3</xmax><ymax>4</ymax></bndbox>"
    voc = f"<annotation><object><name>cat</name>{box}</object></annotation>"
    shapes = dict(imagePath="a.png", shapes=[dict(label="cat", points=[[1, 2], [3, 4]])])
    unread = "that is not read"
    for number, (name, text, way) in enumerate([
        ("t.csv", "file,label\na.png,cat\n", "make it the SOURCE"),
        ("t.jsonl", lines(dict(file_name="a.png", label="cat")), "make it the SOURCE"),
        ("a.txt", "0 .5 .5 .5 .5\n", "--from yolo"),
        ("a.xml", voc, "--from voc"),
        ("a.txt", "1 1 9 1 9 9 1 9 plane 0\n", unread),
        ("a.json", json.dumps(shapes), unread),
        ("_annotations.txt", "a.png 10,10,30,15,0\n", unread),
        ("createml.json", json.dumps([dict(image="a.png", annotations=[dict(label="x")])]), unread),
        ("labels.csv", "id,breed\na,cat\n", unread),
        ("_classes.csv", "Pixel Value, Class\n0, background\n", unread),
        ("run.json", "", unread), ("run.json", "[]", unread), ("run.json", '{"info": {', unread),
    ]):
        pictures(f"{number}/x/y", "a")
        put(f"{number}/x/y/{name}", text)
        message = says(f"tread {number}", 1, way).stderr.decode()
        assert message.count("\n") == 1, message
        if way.startswith("--from"):
            source = message.split("make ")[1].split()[0] if "make " in message else number
            assert len(tu.one(f"tread {source} {way}")["boxes"]) == 1
        elif way != unread:
            has(tu.one(f"tread {number}/x/y/{name}"), label=0, image=PIXELS.tolist())
        elif text not in ("", "[]") and name != "a.txt":
            says(f"tread --no-images {number}/x/y/{name}", 1, name)
    put("numbers.csv", "1,2\n3,4\n")
    has(tu.one("tread --no-images numbers.csv"), path=b"numbers.csv")


def unread_annotations():
    pictures("d", "cat/a dog/b")
    for name, text in {
        "README.txt": "0 1 2 3 4", "LICENSE": "x", "config.json": '{"labels": 2}',
        "camera.xml": "<iso>100</iso>", "cat/a.txt": "1 cat on 2 of 3 mats", "run.yaml": "a: 1",
    }.items():
        put(f"d/{name}", text)
    assert keys("tread d") == ["cat/a", "dog/b"]
    for name, text in {
        "dog/b.json": "{}", "x.json": '{"a": 0, "b": 1}', "cat/x.xml": "<box/>", "x.csv": "a,1",
        "x.jsonl": "{}", "metadata.parquet": "PAR1", "dog/x.names": "cat",
        "dog/b.txt": "Car 0.0 0 -1.5 3 4 5 6", "val.txt": "a.png 3",
    }.items():
        put(f"d/{name}", text)
        assert b"--from" in says("tread d", 1, name).stderr
        assert keys("tread d --from files -q") == ["cat/a", "dog/b"]
        os.remove(f"d/{name}")


def no_samples():
    put("notes/a.md", "x")
    put("shards/data-00000.tar", tar_file({}))
    put("none.tfrecord", "")
    put("none.jsonl", "\n")
    for source in "notes", "none.tfrecord", "none.jsonl", "none.jsonl none.tfrecord":
        says(f"tread {source}", 1, "has no samples")
    assert keys("tread shards") == []
    put("shards/data-00001.tar", tar_file({"a.cls": b"1"}))
    assert keys("tread shards") == keys("tread none.tfrecord shards/data-00001.tar") == ["a"]
    assert keys("tread shards --shard 1/2") == []
    assert process.run(["tread", "-", "--from", "jsonl"], b"").returncode == 0


def parts_of_shards():
    for name, part in {
        "train.record": "train", "coco_val.record-00000-of-00010": "val", "data-00000.record": "-",
        "test-train-0000.tfrecord": "train", "extra-00001.tfrecord": "extra",
    }.items():
        put(f"d/{name}", framed_example({"key": [part.encode()]}))
    assert summary("d") == "val:val:- -:-:- extra:extra:- train:train:- train:train:-"
    assert summary("d --split val") == "val:-:-"
    says("tread d --split dev", 1, "it has val, extra, train")
    both = "d/train.record d/coco_val.record-00000-of-00010"
    assert summary(both) == "train:train:- val:val:-"
    assert keys(f"tread {both} --split val") == ["val"]
    assert summary("d/train.record") == summary("d/train.record --split val") == "train:-:-"
    for part, names in ("train", "cat dog"), ("valid", "dog cat"):
        items = (f"item {{ id: {i + 1} name: '{name}' }}" for i, name in enumerate(names.split()))
        put(f"r/{part}/pets_label_map.pbtxt", "\n".join(items))
        put(f"r/{part}/pets.tfrecord", framed_example({"key": [b"a"], "image/class/label": [1]}))
        put(f"t/{part}/0.tar", tar_file({"a.txt": b""}))
    assert summary("r") == "train/a:train:cat valid/a:valid:dog"
    assert summary("r --split valid") == "a:-:dog"
    assert summary("t") == "train/a:train:- valid/a:valid:-"


def parts_in_fields():
    rows = [dict(key="a", n=1), dict(key="b", split="val"), dict(key="c", split="train")]
    put("d.jsonl", lines(*rows))
    put("d.tar", tar_file({"a.txt": b"", "b.split.txt": b"val", "c.split.txt": b"train"}))
    put("d.record", b"".join(
        framed_example({name: [str(value).encode()] for name, value in r.items()}) for r in rows))
    for source in "d.jsonl", "d.tar", "d.record":
        assert summary(source) == "a:-:- b:val:- c:train:-"
        assert summary(f"{source} --split val") == "b:-:-"
        says(f"tread {source} --split test", 1, "it has val, train")
    done = process.run(["tread", "-", "--split", "val"], Path("d.tar").read_bytes())
    assert done.returncode == 1 and b"had no split" in done.stderr


def imagefolders():
    for folder in "lines", "table", "top":
        pictures(folder, "train/a train/b test/a")
    put("lines/train/metadata.jsonl",
        lines(dict(file_name="a.png", label="dog"), dict(file_name="b.png", label=None)))
    says("tread lines", 1, "lines/test has pictures but no metadata.jsonl")
    put("lines/test/metadata.jsonl", lines(dict(file_name="a.png", label="cat")))
    put("table/train/metadata.csv", 'file_name,label,text,n\na.png,dog,007,2\nb.png,,"1",3\n')
    put("table/test/metadata.csv", "label;file_name\ncat;a.png\n")
    put("top/metadata.csv", "file_name,label\ntest/a.png,cat\ntrain/a.png,dog\ntrain/b.png,\n")
    for folder in "lines", "table", "top":
        assert summary(folder) == "test/a:test:cat train/a:train:dog train/b:train:-"
        has(tu.run(f"tread {folder} --split train")[0], key=b"a", label=1, image=PIXELS.tolist())
    has(tu.run("tread table")[2], text=b"1", n=3)
    pictures("wrapped", "data/train/a data/test/a")
    put("wrapped/metadata.csv", "FILE_NAME,LABEL\ndata/test/a.png,cat\ndata/train/a.png,dog\n")
    assert summary("wrapped") == "data/test/a:test:cat data/train/a:train:dog"
    assert summary("wrapped --split train") == "a:-:dog"


def several_classes():
    def labels(source):
        return [r["label"].tolist() if "label" in r else None for r in tu.run(f"tread {source}")]

    pictures("hot", "train/a train/b test/a")
    put("hot/test/_classes.csv", "filename, dog, cat\na.png, 0, 1\n")
    put("hot/train/_classes.csv", "filename, cat, dog, eel\na.png, 0, 0, 0\nb.png, 0, 1, 0\n")
    assert labels("hot") == [0, None, 1]
    put("hot/train/_classes.csv", "filename, cat, dog, eel\na.png, 0, 0, 0\nb.png, 1, 1, 0\n")
    want = [[1, 0, 0], [0, 0, 0], [1, 1, 0]]
    assert labels("hot") == want
    has(tu.one("tread hot --split test"), label=want[0], classes=[b"cat", b"dog", b"eel"])
    has(tu.one("tpipe 'tread hot | tbatch --size 3'"), label=want)
    has(tu.one("tpipe 'tread hot --split test | taugment --mixup'"), label=want[0])
    pictures("ants", "ant/a bee/a")
    assert labels("hot ants") == [[0, 0] + row for row in want] + [0, 1]
    put("names", "dog\nowl\nfox\ncat\n")
    put("few", "cat\n")
    for copy in "twrite tar d.tar", "twrite tfrecord d.record", "tfield -o d.jsonl":
        tu.run(f"tpipe 'tread hot | {copy}'")
    for source in "hot", "d.tar", "d.record", "d.jsonl":
        assert labels(source) == want, source
        assert labels(f"{source} --classes names") == [[0, 0, 0, 1], [0] * 4, [1, 0, 0, 1]], source
        says(f"tread {source} --classes few", 1, "'dog' is not among")
    tu.run("tpipe 'tread ants | twrite tar ants.tar'")
    assert labels("ants.tar d.tar")[2:] == [[0, 0] + row for row in want]
    put("own.jsonl", lines(dict(label=["dog", "cat"]), dict(label="dog")))
    assert labels("own.jsonl") == [[1, 0], 1]
    put("hot/test/_classes.csv", "filename, dog, cat\na.png, 0, 2\n")
    says("tread hot", 1, "line 2: column 3 is neither")


def imagefolder_objects():
    pictures("d", "a b")
    rows = [
        dict(id=7, area=9, bbox=[5, 6, 10, 12], category="dog", segmentation=[], tame=True),
        dict(id=8, area=2, bbox=[1, 2, 3, 4], category="cat", segmentation=[[1, 2, 4, 2, 4, 6]],
             tame=False),
    ]
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    for full, empty in (rows, []), (columns, {name: [] for name in columns}):
        put("d/metadata.jsonl",
            lines(dict(file_name="a.png", objects=full), dict(file_name="b.png", objects=empty)))
        a, b = tu.run("tread d")
        has(a, boxes=[[5, 6, 15, 18], [1, 2, 4, 6]], labels=[1, 0], ids=[7, 8], area=[9, 2])
        has(a, classes=[b"cat", b"dog"], box_attributes=[b'{"tame":true}', b'{"tame":false}'])
        assert a["box_polygons"][1].tolist() == [[1, 2], [4, 2], [4, 6]]
        assert b["boxes"].shape == (0, 4) and b["labels"].dtype == np.int64
    row = dict(file_name="a.png", width=80, height=40, objects=dict(bbox=[[50, 20, 20, 10]]))
    put("d/metadata.jsonl", lines(row))
    has(tu.one("tread d"), boxes=[[25, 10, 35, 15]])
    put("d/metadata.jsonl", lines(dict(row, height=80)))
    says("tread d", 1, "another shape")
    for objects, cause in (
        (dict(bbox=[[1, 2, 3, 4]], categories=[0, 1]), "an item for each box"),
        (dict(bbox=[[0.5, 0.5, 0.1, 0.1]]), "fractions"),
        (dict(bbox=[[2, 3, 9, 8], [25, 5, 38, 15]]), "would fit the picture as corners"),
    ):
        put("d/metadata.jsonl", lines(dict(file_name="a.png", objects=objects)))
        says("tread d", 1, cause)


def tables_of_parts():
    pictures("d", "train/a train/empty valid/a")
    head = "filename,width,height,class,xmin,ymin,xmax,ymax,pose,code\n"
    put("d/train/_annotations.csv", head + "a.png,40,20,dog,1,2,3,4,left,007\n")
    put("d/valid/_annotations.csv", head + "a.png,40,20,cat,5,6,7,8,,1.5\n")
    a, empty, valid = tu.run("tread d")
    has(a, key=b"train/a", labels=[1], box_attributes=[b'{"pose":"left","code":"007"}'])
    has(empty, key=b"train/empty", split=b"train", boxes=[])
    has(valid, split=b"valid", boxes=[[5, 6, 7, 8]], box_attributes=[b'{"code":1.5}'])
    has(tu.one("tread d --split valid"), key=b"a", classes=[b"cat", b"dog"])
    put("d/t.csv", "file,label,split,age\ntrain/a.png,cat,val,3\nvalid/a.png,dog,train,4\n")
    assert summary("d/t.csv") == "train/a:val:cat valid/a:train:dog"
    has(tu.one("tread d/t.csv --split val"), image_attributes=b'{"age":3}')
    put("d/t.csv", "file,label,split\ntrain/a.png,cat,0\n")
    has(tu.one("tread d/t.csv"), image_attributes=b'{"split":0}')


def twins():
    names = ["a.png", "b.png", "a.jpg", "a.png.jpg"]
    want = dict(zip(names, ["a.png~2", "b", "a.jpg", "a.png"]))
    for name in names:
        put(f"d/{name}", encoded(PIXELS, "jpeg") if name.endswith("jpg") else PNG)
    for order in names, names[::-1]:
        put("t.csv", "file,label\n" + "".join(f"{name},x\n" for name in order))
        put("l.jsonl", lines(*(dict(file_name=name, label=1) for name in order)))
        for source in "d", "t.csv --images d", "l.jsonl --images d":
            records = tu.run(f"tread --no-images {source}")
            assert {text_of(r, "path")[2:]: text_of(r, "key") for r in records} == want
    tu.run("tpipe 'tread --no-images d | twrite voc out'")
    assert sorted(keys("tread out")) == sorted(want.values())


def tar_links():
    def archive(mode, kind, picture):
        data = io.BytesIO()
        with tarfile.open(fileobj=data, mode=mode) as out:
            members = {"a.png": picture, "b.png": None, "b.cls": b"1", "c.cls": b"2"}
            for name, content in members.items():
                member = tarfile.TarInfo("./" + name)
                if content is None:
                    member.type, member.linkname = kind, "./a.png"
                member.size = len(content or b"")
                out.addfile(member, io.BytesIO(content))
        return data.getvalue()

    for mode in "w", "w:gz":
        first, second = (archive(mode, tarfile.LNKTYPE, encoded(p)) for p in (PIXELS, ~PIXELS))
        put("d.tar", first + second)
        records = tu.run("tread d.tar")
        has(records[1], image=PIXELS.tolist(), label=1)
        has(records[4], image=(~PIXELS).tolist())
    for kind, cause in (tarfile.LNKTYPE, b"in a pipe"), (tarfile.SYMTYPE, b"symbolic link"):
        done = process.run(["tread", "-", "--skip-bad"], archive("w", kind, PNG))
        assert done.returncode == 3 and cause in done.stderr, done.stderr
        assert [r["key"] for r in tu.decode(done.stdout)] == [b"a", b"c"]
    put("tail.tar", tar_file({"a.cls": b"1"}) + b"x" * 512)
    assert len(tu.decode(says("tread tail.tar --skip-bad", 3, "follows the end").stdout)) == 1


def late_classes():
    lists = ["cat"], ["dog", "cat"], ["eel"]
    records = [dict(key=str(i), label=0, classes=np.array(n, "S")) for i, n in enumerate(lists)]
    tu.run("twrite tar d.tar", *records)
    piped = process.run(["tread", "-"], Path("d.tar").read_bytes())
    for got in tu.run("tread d.tar"), tu.decode(piped.stdout):
        assert [r["label"] for r in got] == [0, 1, 2]
        has(got[2], classes=[b"cat", b"dog", b"eel"])


def namesakes():
    def numbers(folder):
        return [line[0] for line in Path(folder, "labels/a.txt").read_text().splitlines()]

    boxes = [[1, 1, 9, 9]] * 3
    record = dict(key="a", image=PIXELS, boxes=boxes, labels=[0, 1, 2], classes=["x", "x", "y"])
    tu.run("twrite yolo one", record)
    assert numbers("one") == ["0", "0", "1"]
    put("own/data.yaml", "names: [crane, crane, y]\n")
    put("own/images/a.png", PNG)
    put("own/labels/a.txt", "".join(f"{i} .5 .5 .5 .5\n" for i in range(3)))
    (record,) = tu.run("tread own")
    tu.run("twrite yolo copy", record)
    assert numbers("copy") == ["0", "1", "2"]
    says("twrite yolo mixed", 1, "crane", dict(record, classes=["crane"] * 3))


def carried_types():
    def sample(count, length):
        return dict(
            key=f"{count}-{length}", size=[20, 40], boxes=np.ones((count, 4), "f4"),
            box_polygons=np.full((count, length, 2), [0.1, np.nan]),
            box_runs=np.full((count, length), 2**32 - 1, "u4"),
            box_parts=np.full((count, length, 4), np.nan, "f4"),
            box_flip_idx=np.zeros((count, length), "i8"),
            box_attributes=np.array([b'{"a":1}'] * count, "S7"),
            image_attributes=np.array(b""), dataset_attributes=np.array(b'{"coco":{}}'))

    samples = [sample(0, 0), sample(1, 1), sample(2, 0), sample(2, 3)]
    writers = "twrite tar --no-images d.tar", "twrite tfrecord --no-images d.record"
    for command in *writers, "tfield -o d.jsonl":
        tu.run(command, *samples)
        for got, want in zip(tu.run(f"tread {command.split()[-1]}"), samples, strict=True):
            for name in list(want)[2:]:
                assert got[name].shape == want[name].shape, (command, name, got[name].shape)
                assert got[name].dtype == want[name].dtype or got[name].dtype.kind == "S", name
                np.testing.assert_array_equal(got[name], want[name], f"{command}: {name}")
