"""Annotations, lists and pipelines as Windows, spreadsheets and people save them."""

import json

import tu
from dataset_files import PNG, has, put, says

BOX = "<bndbox><xmin>1</xmin><ymin>2</ymin><xmax>3</xmax><ymax>4</ymax></bndbox>"
COCO = dict(
    images=[dict(id=1, file_name="é.png")],
    annotations=[dict(image_id=1, category_id=3, bbox=[1, 2, 3, 4])],
    categories=[dict(id=3, name="crème")],
)
TABLE = "file,class,xmin,ymin,xmax,ymax\né.png,crème,1.5,2,3,4\n"

# Each has the files that it needs; the first of them is saved in every form.
DATASETS = [
    ("d", {"d/é.txt": "1 .5 .5 .25 .5\n0 .5 .5 .1 .1\n"}),
    ("d", {"d/classes.txt": "cat\ncrème\n", "d/é.txt": "1 .5 .5 .25 .5\n"}),
    ("d", {"d/data.yaml": "names:\n  0: cat\n  1: crème\n"}),
    ("v", {"v/é.xml": f"<annotation>\n<object><name>crème</name>\n{BOX}</object></annotation>\n"}),
    ("v --list list", {"list": "é.png\n"}),
    ("v --classes m.pbtxt", {"m.pbtxt": "item {\n id: 1 # One.\n name: 'crème'\n}\n"}),
    ("v/t.csv", {"v/t.csv": TABLE}),
    ("v/c.json", {"v/c.json": json.dumps(COCO, indent=1)}),
    ("v/l.jsonl", {"v/l.jsonl": json.dumps(dict(image="é.png", label="crème")) + "\n"}),
]


def line_ends(text):
    return [text.replace("\n", "\r\n"), text.replace("\n", "\r"), text.rstrip(), text + " \n\n"]


def encodings_and_line_ends():
    for folder in "dv":
        put(folder + "/é.png", PNG)
    for source, files in DATASETS:
        for path, text in files.items():
            put(path, text)
        wanted = says("tread " + source, 0, "").stdout
        assert "classes" in tu.decode(wanted)[0], source
        path, text = next(iter(files.items()))
        marked = [("\ufeff" + text).encode(name) for name in ("utf-8", "utf-16-le", "utf-16-be")]
        for data in line_ends(text) + marked:
            put(path, data)
            assert says("tread " + source, 0, "").stdout == wanted, (source, data)
        put(path, text)


def pipelines():
    text = '# Two stages.\ntmath -n "y = 2\n x = y + \\\n 1" |\n tfield --rename y=na\\\nme\n'
    for form in line_ends(text) + ["\ufeff" + text]:
        has(tu.one(["tpipe", form]), name=2, x=3)


def table_marks():
    put("a.png", PNG)
    head = "file;xmin;ymin;xmax;ymax\n"
    put("t.csv", head + "a.png;1,5;2;1.300,25;2,125\n")
    has(tu.one("tread t.csv"), boxes=[[1.5, 2, 1300.25, 2.125]])
    for row in "a.png;1,5;2;3;1.400\n", "a.png;1.5;2;3;1,400\n":
        put("t.csv", head + row)
        says("tread t.csv", 1, f"t.csv: line 2: '{row[-6:-1]}' may have decimals or thousands")
    put("b.png", PNG)
    for text, kept in [
        (head.replace(";", ",") + 'a.png,1,2,3,"1,400"\nb.png,1,2,3,4.125\n', 4.125),
        (head + "a.png;1;2;3;1.400\nb.png;1;2;3;4,125\n", 4.125),
        (head + "a.png;1;2;3;1,400\nb.png;1;2;3;4.5\n", 4.5),
    ]:
        put("t.csv", text)
        says("tread t.csv --skip-bad -o kept.npys", 3, "t.csv: line 2: '1")
        has(tu.one("tfield kept.npys"), boxes=[[1, 2, 3, kept]])


def causes():
    put("v/é.png", PNG)
    for path, text, source, cause in (
        ("t.csv", TABLE.replace(",ymax", "").replace(",4", ""), "t.csv", "has no header such as"),
        ("t.csv", "", "t.csv --images v", "has no header such as"),
        ("c.json", "```\n{}", "c.json --images v", "line 1: not valid JSON"),
        ("l.jsonl", '[\n{"a": 1}\n]', "l.jsonl", "a whole object on each line"),
        ("d.yaml", "names:\n\t0: cat\n", "d.yaml", "indented with a tab"),
        ("d.yaml", "path:\xa0.\nnc: 1\n", "d.yaml", "no-break space"),
        ("v/é.xml", "", "v", "é.xml: line 1: bad XML"),
    ):
        put(path, text)
        says("tread " + source, 1, cause)
