"""Text files in other encodings than UTF-8. Python's codecs make them."""

import io
import json
import shutil
import subprocess
import tarfile
from pathlib import Path

import numpy as np

import tu
from dataset_files import PNG, put, says

# In Shift-JIS the second byte of 表 is a backslash; in GBK, 猫 is also UTF-8 for è.
NAMES = dict(cp1251="кошка", cp1252="crème", shift_jis="表示", gbk="汽车猫", big5="功能")
BOX = "<bndbox><xmin>1</xmin><ymin>2</ymin><xmax>3</xmax><ymax>4</ymax></bndbox>"
LABEL = "0 .5 .5 .25 .5\n"


def voc(name, declared=None):
    head = f'<?xml version="1.0" encoding="{declared}"?>\n' if declared else ""
    return f"{head}<annotation><object><name>{name}</name>{BOX}</object></annotation>\n"


def coco(name):
    document = dict(
        images=[dict(id=1, file_name="a.png")],
        annotations=[dict(id=1, image_id=1, category_id=1, bbox=[1, 2, 3, 4])],
        categories=[dict(id=1, name=name)],
    )
    return json.dumps(document, ensure_ascii=False, indent=1)


def datasets(name):
    """The source and the text files of each kind of dataset, all with a picture d/a.png."""
    table = f"file,class,xmin,ymin,xmax,ymax\na.png,{name},1,2,3,4\n"
    cvat = f'<image name="a.png"><box label="{name}" xtl="1" ytl="2" xbr="3" ybr="4"/></image>'
    return [
        ("d", {"classes.txt": name + "\n", "a.txt": LABEL}),
        ("d", {"data.yaml": f"names: [{name}]\n", "a.txt": LABEL}),
        ("d", {"pets.yaml": f"names: [{name}]\n", "a.txt": LABEL}),
        ("d --classes d/m.pbtxt", {"m.pbtxt": f"item {{ id: 1 name: '{name}' }}", "a.txt": LABEL}),
        ("d", {"a.xml": voc(name)}),
        ("d", {"annotations.xml": f"<annotations><version>1.1</version>{cvat}</annotations>"}),
        ("d", {"annotations.json": coco(name)}),
        ("d/c.json", {"c.json": coco(name)}),
        ("d/t.csv", {"t.csv": table}),
        ("d", {"metadata.csv": f"file_name,label\na.png,{name}\n"}),
        ("d", {"metadata.jsonl": f'{{"file_name": "a.png", "label": "{name}"}}\n'}),
    ]


def lay_out(files, encoding):
    shutil.rmtree("d", ignore_errors=True)
    put("d/a.png", PNG)
    for path, text in files.items():
        put("d/" + path, text.encode(encoding))


def classes(arguments):
    return [name.decode() for name in tu.run("tread " + arguments)[-1]["classes"]]


def code_pages():
    for encoding, name in {**NAMES, "utf-16le": "кошка"}.items():
        for source, files in datasets(name):
            lay_out(files, encoding)
            assert classes(f"{source} --encoding {encoding}") == [name], (encoding, files)
            if encoding != "utf-16le" or files.keys() & {"annotations.json", "metadata.jsonl"}:
                says("tread " + source, 1, "--encoding")

    lay_out({"classes.txt": "cat\n", "train.txt": "кот/a.png\n", "val.txt": "a.png\n"}, "cp1251")
    put("d/кот/a.png", PNG)
    put("d/a.txt", LABEL)
    says("tread d", 1, "train.txt: line 1: the text is not UTF-8")
    assert len(tu.run("tread d --encoding cp1251")) == 2

    with tarfile.open("s.tar", "w") as archive:
        for path, text in ("a.txt", "кот"), ("a.json", '{"owner": "Ян"}'):
            member = tarfile.TarInfo(path)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode("cp1251")))
    sample = tu.one("tread s.tar --encoding cp1251")
    assert [sample[name].item().decode() for name in ("txt", "owner")] == ["кот", "Ян"]


def precedence():
    for name, declared, encoding, option in (
        ("猫", "GBK", "gbk", ""),
        ("喆", "gb2312", "gbk", ""),
        ("表\\示", "Shift_JIS", "shift_jis", ""),
        ("猫", "ISO-2022-JP", "iso2022_jp", ""),
        ("猫", "UTF-16", "utf-16-be", ""),
        ("猫", "utf-16", "utf-8", ""),
        ("cat", "ANSI", "ascii", ""),
        ("猫", "UTF-8", "gbk", "--encoding gbk"),
        ("猫", "GBK", "utf-8", "--encoding utf-8"),
        ("猫", "GBK", "utf-8-sig", ""),
        ("猫", None, "utf-8-sig", "--encoding cp1251"),
        ("猫", None, "utf-16", "--encoding cp1251"),
        ("😀", None, "utf-32", ""),
    ):
        lay_out({"a.xml": voc(name, declared)}, encoding)
        assert classes("d " + option) == [name], (name, declared, encoding, option)
    lay_out({"a.xml": voc("é")}, "utf-8")
    assert classes("d --encoding latin1") == ["Ã©"]
    for declared, cause in ("ANSI", "'ANSI' is unknown"), ("ASCII", "not ASCII at byte"):
        lay_out({"a.xml": voc("é", declared)}, "cp1252")
        says("tread d", 1, cause)


def reach():
    def word(command, *records):
        return tu.one(command, *records)["w"].item().decode()

    put("cyrillic.json", '{"key": "a", "w": "кот"}'.encode("cp1251"))
    put("own.json", '{"key": "a", "v": "пёс"}')
    put("one.json", "[1]".encode("utf-16le"))
    assert word("tpipe --encoding cp1251 tfield cyrillic.json") == "кот"
    assert word("tpipe --encoding gbk 'tfield --encoding cp1251 cyrillic.json'") == "кот"
    assert word("tpipe 'tfield own.json | tfield --add cyrillic.json --encoding cp1251'") == "кот"
    both = tu.one("tpipe 'tfield --encoding cp1251 cyrillic.json | tfield --add own.json'")
    assert both["v"].item().decode() == "пёс"
    for stage in "tmath -p k=one.json x*k", "tconv -w one.json":
        tu.assert_same(tu.one(["tpipe", stage + " --encoding utf-16le"], np.ones(2)), np.ones(2))

    for i in range(200):
        put(f"d/{i}.xml", voc("кот").encode("cp1251"))
        put(f"d/{i}.png", PNG)
    for stages in "tread d --encoding cp1251", "tread d --encoding cp1251 | tfield --drop image":
        records = tu.run(["tpipe", "-j", 3, stages])
        assert [r["classes"].tolist() for r in records] == [["кот".encode()]] * 200


def streams():
    words = ["猫😀\\" * (i % 7) for i in range(20000)]
    lines = "".join(json.dumps(dict(w=w), ensure_ascii=False) + "\n" for w in words)
    for encoding, option in ("utf-16", []), ("gb18030", ["--encoding", "gb18030"]):
        command = ["tfield", "--format", "json", "--unbuffered", *option]
        data = lines.encode(encoding)
        done = subprocess.run(command, input=data, capture_output=True, check=True)
        assert [json.loads(line)["w"] for line in done.stdout.splitlines()] == words
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
            child.stdin.write(data[:2001])
            child.stdin.flush()
            assert json.loads(child.stdout.readline()) == dict(w="")
            child.kill()
    put("bad.json", b'{"w": "\xea"}\n{"w": "\x98"}\n')
    done = says("tfield bad.json --encoding cp1251 --format json", 1, "not cp1251 at byte 19")
    assert done.stdout.decode().startswith('{"w":"к"}\n')


def additions():
    sample = dict(image=np.zeros((9, 9, 3), np.uint8), boxes=np.float32([[1, 2, 3, 4]]), labels=[0])

    def add(kind, key, name, option):
        record = dict(sample, key=np.array(key.encode()), classes=np.array([name.encode()]))
        tu.run(f"twrite {kind} d --add {option}", record)

    for kind in "yolo", "voc", "coco":
        shutil.rmtree("d", ignore_errors=True)
        add(kind, "b", "кот", "--encoding cp1251")
        add(kind, "c", "пёс😀", "--encoding cp1251")
        assert classes("d") == classes("d --encoding cp1251") == ["кот", "пёс😀"], kind

        # An option for the source says nothing of the destination.
        lay_out({"a.xml": voc("ёж")}, "cp1251")
        tu.run(f"twrite {kind} {kind}", dict(sample, key=np.array(b"b"), classes=[b"\xd1\x8f"]))
        tu.run(["tpipe", "--encoding", "cp1251", f"tread d | twrite {kind} {kind} --add"])
        assert classes(kind) == ["я", "ёж"], kind

    for kind, name, encoding, files in (
        ("yolo", "кот", "cp1251", {"classes.txt": "кот\n", "labels/a.txt": LABEL}),
        ("voc", "кот", "cp1251", {"Annotations/a.xml": voc("кот")}),
        ("coco", "猫", "gbk", {"annotations.json": coco("猫")}),
    ):
        lay_out(files, encoding)
        Path("d/a.png").unlink()
        put("d/JPEGImages/a.png" if kind == "voc" else "d/images/a.png", PNG)
        add(kind, "b", "пёс😀", "--encoding " + encoding)
        assert sorted(classes("d --encoding " + encoding)) == sorted([name, "пёс😀"]), kind
    categories = json.loads(Path("d/annotations.json").read_text())["categories"]
    assert [category["name"] for category in categories] == ["猫", "пёс😀"]
