"""tread --rename-class, --drop-class and --prefix-keys."""

import json
from pathlib import Path

import numpy as np
import yaml

import tu
from dataset_files import KINDS, PNG, files, has, keys, put
from dataset_writers import picture
from file_bytes import encoded

from .samples import NAMES, class_folders, names_of, scene, scenes, shell, text, write

EDIT = "--rename-class car=vehicle,bus=vehicle --drop-class kite"
NEW = {"car": "vehicle", "bus": "vehicle", "person": "person"}


def check_edited(got, originals):
    assert len(got) == len(originals)
    for record, old in zip(got, originals):
        rows = [i for i, label in enumerate(old["labels"]) if NAMES[label] in NEW]
        assert text(record["classes"]) == ["vehicle", "person"]
        assert names_of(record) == [NEW[NAMES[label]] for label in old["labels"][rows]]
        tu.assert_close(record["boxes"], old["boxes"][rows], 1e-6)


def every_kind():
    records = scenes(10)
    for kind in KINDS:
        write(kind, kind, records)
        check_edited(tu.run(f"tread {kind} {EDIT}"), records)
        shell(f"tread {kind} {EDIT} | twrite {kind} {kind}")
        check_edited(tu.run(f"tread {kind}"), records)
        shell(f"tread {kind} --drop-class person | twrite {kind} {kind}")
        assert text(tu.run(f"tread {kind}")[0]["classes"]) == ["vehicle"], kind
    write("coco", "again", records)
    shell("tread again --no-images -o lines.jsonl")
    check_edited(tu.run(f"tread lines.jsonl {EDIT}"), records)


def order_and_fixed_lists():
    write("yolo", "d", [scene(0, [0, 1, 2, 3])])
    for options, classes, labels in [
        ("--rename-class car=person", ["kite", "bus", "person"], [2, 0, 1, 2]),
        ("--rename-class car=bus,bus=car", ["bus", "kite", "car", "person"], [0, 1, 2, 3]),
        ("--drop-class bus --rename-class car=bus", ["bus", "kite", "person"], [0, 1, 2]),
        ("--drop-class car,kite --drop-class bus,person", [], []),
        (f"{EDIT} --classes old.txt", ["person", "vehicle"], [1, 1, 0]),
        (f"{EDIT} --classes new.txt", ["sign", "person", "vehicle"], [2, 2, 1]),
    ]:
        put("old.txt", "person\nbus\nkite\ncar\n")
        put("new.txt", "sign\nperson\nvehicle\n")
        record = tu.one(f"tread d {options}")
        assert (text(record["classes"]), record["labels"].tolist()) == (classes, labels), options


def labels_of_pictures():
    class_folders("d", car=2, kite=3, bus=1, person=2)
    records = tu.run(f"tread d {EDIT}")
    assert [names_of(r)[0] for r in records] == ["vehicle"] * 3 + ["person"] * 2
    shards = [keys(f"tread d {EDIT} --shard {k}/2") for k in range(2)]
    assert shards == [["bus/0", "car/1", "person/1"], ["car/0", "person/0"]]
    shell("tread d | twrite tar d.tar")
    assert keys(f"tread d.tar {EDIT}") == keys(f"tread d {EDIT}")
    put("m/_classes.csv", "filename,bus,car,kite,person\na.png,1,1,0,0\nb.png,0,0,1,1\n")
    put("m/a.png", PNG)
    put("m/b.png", PNG)
    assert [r["label"].tolist() for r in tu.run(f"tread m {EDIT}")] == [[1, 0], [0, 1]]


def coco_with(categories, **image):
    images = [{"id": 1, "file_name": "a.png", "height": 20, "width": 40, **image}]
    annotations = [{"id": i, "image_id": 1, "category_id": c["id"], "bbox": [i, 1, 2, 3],
                    "segmentation": [[i, 1, i + 2, 1, i, 4]], "note": c["name"]}
                   for i, c in enumerate(categories, 1)]
    put("d/images/a.png", PNG)
    put("d/annotations.json", json.dumps(
        {"images": images, "categories": categories, "annotations": annotations}))


def coco_members():
    ends = ["front", "back"]
    coco_with([{"id": 3, "name": "car", "supercategory": "road", "color": "red", "keypoints": ends},
               {"id": 5, "name": "kite", "color": "blue"},
               {"id": 6, "name": "bus", "supercategory": "road", "color": "tan", "keypoints": ends},
               {"id": 9, "name": "person", "color": "pink", "keypoints": ["head", "foot"]}],
              neg_category_ids=[3, 5, 9], not_exhaustive_category_ids=[6])
    shell(f"tread d {EDIT} | twrite coco out")
    out = json.loads(Path("out/annotations.json").read_text())
    assert out["categories"] == [
        {"id": 3, "name": "vehicle", "supercategory": "road", "keypoints": ends},
        {"id": 9, "name": "person", "supercategory": "", "color": "pink",
         "keypoints": ["head", "foot"]}]
    assert [(a["id"], a["category_id"], a["note"], a["segmentation"][0][0])
            for a in out["annotations"]] == [(1, 3, "car", 1), (3, 3, "bus", 3),
                                             (4, 9, "person", 4)]
    assert out["images"][0]["neg_category_ids"] == [9]
    assert out["images"][0]["not_exhaustive_category_ids"] == [3]
    into_bus = tu.one("tread d --rename-class car=bus")
    has(into_bus, class_ids=[5, 6, 9])
    assert json.loads(text(into_bus["dataset_attributes"]))["classes"]["bus"]["color"] == "tan"
    tu.fails(2, "different keypoints", "tread d --rename-class car=person")


def namesakes():
    coco_with([{"id": 1, "name": "crane"}, {"id": 2, "name": "owl"}, {"id": 3, "name": "crane"}])
    for edit, want in ("owl=bird", ["crane", "bird", "crane"]), ("crane=bird", ["bird", "owl"]):
        shell(f"tread d --rename-class {edit} | twrite yolo out --task segment --replace")
        assert list(yaml.safe_load(Path("out/data.yaml").read_text())["names"].values()) == want


def yolo_keypoint_names():
    put("d/images/a.png", PNG)
    put("d/labels/a.txt", "0 .5 .5 .2 .2 .5 .5 2\n1 .4 .4 .2 .2 .4 .4 2\n")
    put("d/data.yaml", "train: images\nval: images\nnames: [cat, dog]\nkpt_shape: [1, 3]\n"
        "kpt_names: {0: [nose], 1: [tail]}\n")
    shell("tread d --drop-class cat --rename-class dog=hound | twrite yolo d")
    described = yaml.safe_load(Path("d/data.yaml").read_text())
    assert (described["names"], described["kpt_names"]) == ({0: "hound"}, {0: ["tail"]})
    tu.assert_close(np.loadtxt("d/labels/a.txt"), [0, .4, .4, .2, .2, .4, .4, 2], 1e-6)


def voc_lists():
    write("voc", "d", [scene(0, [0]), scene(1, [2]), scene(2, [1])])
    for name, row in ("car", 0), ("bus", 1), ("kite", 2):
        put(f"d/ImageSets/Main/{name}_train.txt",
            "".join(f"p0{i} {1 if i == row else -1}\n" for i in range(3)))
    shell(f"tread d {EDIT} | twrite voc d")
    lists = {p.stem: p.read_text().split() for p in Path("d/ImageSets/Main").iterdir()}
    assert lists == {"train": ["p00", "p01", "p02"],
                     "vehicle_train": ["p00", "1", "p01", "1", "p02", "-1"]}


def masks():
    values = np.resize(np.uint8([0, 1, 2, 3, 4, 255]), (6, 8))
    put("s/a.png", encoded(picture(0)))
    put("m/a.png", encoded(values))
    for first, want in ("background", [0, 1, 0, 1, 2, 255]), ("sky", [0, 1, 255, 1, 2, 255]):
        put("names.txt", "\n".join([first, *NAMES]))
        record = tu.one(f"tread s --mask-dir m --classes names.txt {EDIT}")
        tu.assert_same(record["mask"], np.resize(np.uint8(want), (6, 8)))
    write("voc", "d", [scene(0, [0, 1], mask=values), scene(1, [3], mask=values)])
    read = "tread d --mask-dir d/SegmentationClass"
    tu.fails(2, "from 0 or from 1", f"{read} {EDIT}")
    tu.assert_same(tu.run(f"{read} --rename-class car=auto")[0]["mask"], values)
    assert "SegmentationClass keeps the old numbers" in shell(f"tread d {EDIT} -o edited.npys")
    assert "would keep the old numbers" in shell(f"tread d {EDIT} | twrite voc d", 1)
    lines = [f"{name}:{i},0,9::\n" for i, name in enumerate(["background", *NAMES])]
    put("d/labelmap.txt", "".join(lines))
    assert "would stay" in shell(f"{read} {EDIT} --shard 0/2 | twrite voc d", 1)
    shell(f"{read} {EDIT} | twrite voc d")
    assert Path("d/labelmap.txt").read_text().split() == [
        "background:0,0,9::", "vehicle:1,0,9::", "person:4,0,9::"]
    for record in tu.some(f"{read} --drop-class vehicle"):
        tu.assert_same(record["mask"], np.resize(np.uint8([0, 0, 0, 0, 1, 255]), (6, 8)))


def odd_names():
    write("coco", "d", [scene(0, [0, 1, 2], classes=["tench, Tinca", "a=b", "c\\d"])])
    record = tu.one(["tread", "d", "--rename-class", r"tench\, Tinca=x\=y,a\=b=p\,q",
                     "--drop-class", r"c\d"])
    assert names_of(record) == ["x=y", "p,q"]
    for pattern, *options in [
        (r"no class 'tench', but there is 'tench, Tinca'; write \\,", "--drop-class", "tench"),
        ("no class 'zebra'; there are 'tench, Tinca', 'a=b'", "--rename-class", "zebra=x"),
        ("takes OLD=NEW", "--rename-class", "a=b=c"),
        ("takes OLD=NEW", "--rename-class", "a"),
        ("twice", "--rename-class", "a=b", "--drop-class", "a"),
    ]:
        assert len(tu.fails(2, pattern, ["tread", "d", *options]).stdout) <= 1
    shell("tread d | twrite tar d.tar")
    assert "no class 'zebra'" in shell("tread d.tar --drop-class zebra | twrite coco out", 1)
    assert not files("out")
    put("plain/a.png", PNG)
    tu.fails(2, "nor any other; --classes", "tread plain --drop-class a")


def prefixes():
    for i, path in enumerate(["2023/city", "2024/city", "farm"]):
        write("yolo", path, [scene(i, [0], "train/a"), scene(9 - i, [1], "val/b")])
    assert "--prefix-keys" in shell("tread 2023/city farm | twrite yolo both", 1)
    shell("tread --prefix-keys 2023/city/ ./farm | twrite yolo both")
    assert keys("tread both") == ["train/city/a", "train/farm/a", "val/city/b", "val/farm/b"]
    assert keys("tread --prefix-keys 2023/city 2024/city --split val") == [
        "2023-city/b", "2024-city/b"]
    put("done/train/farm/a", "")
    assert keys("tread --prefix-keys farm --unless done/{key}") == ["val/farm/b"]
    tu.fails(2, "paths differ", "tread --prefix-keys farm farm")
