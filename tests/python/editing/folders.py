"""twrite folders."""

from pathlib import Path

import numpy as np
from PIL import Image

import tu
from dataset_files import files, keys, put, says
from dataset_writers import picture

from .samples import class_folders, contents, names_of, scene, shell, text, write


def crop(seed, name, **more):
    return dict(key=f"k{seed}", image=picture(seed), label=0, classes=[name], **more)


def layout():
    class_folders("d", cat=3, dog=2)
    put("d/dog/old/9.png", Path("d/cat/0.png").read_bytes())
    shell("tread d --no-images | twrite folders copy")
    assert files("copy") == files("d")
    write("yolo", "y", [scene(0, [0, 3], "train/sub/a"), scene(1, [3], "val/b")])
    assert "1 folders are empty" in shell(
        "tread y | taugment --crop-boxes | twrite folders crops --image-format png")
    assert sorted(files("crops")) == [
        "train/car/sub-a-0.png", "train/person/sub-a-1.png", "val/person/b-0.png"]
    assert sorted(p.name for p in Path("crops/val").iterdir()) == ["car", "person"]
    tu.assert_same(np.asarray(Image.open("crops/train/person/sub-a-1.png")), picture(0)[1:5, 1:3])
    put("sounds/yes/a.npy", tu.encode([np.arange(3)]))
    shell("tread sounds --no-images | twrite folders more")
    assert files("more") == files("sounds")


def any_name_reads_back():
    for i, names in enumerate([
        ["../../up", "/root", "a/b", "a%2Fb", "a\\b", ".", "..", ".hid", "x\ny", "__MACOSX", "é ",
         "100%"],
        ["train", "test"], ["train"], ["images", "labels"], ["data"], ["cat", "dog"],
    ]):
        for more in {}, {"split": "train"}, {"split": "fold0"}:
            path = Path(f"box{i}{more.get('split')}", "in", "d")
            records = [crop(k, name, **more) for k, name in enumerate(names)]
            write("folders", path, records)
            stored = [p for p in path.parent.parent.rglob("*.png")]
            assert len(stored) == len(names)
            assert {p.parent.parent for p in stored} == {path / more.get("split", "")}
            for source in {path, path / more.get("split", "")}:
                assert contents(tu.run(f"tread {source}")) == sorted(
                    (r["image"].tobytes(), r["classes"]) for r in records), (names, source)
    assert sorted(files("box5None/in/d")) == ["cat/k0.png", "dog/k1.png"]


def in_place():
    class_folders("d", cat=2, dog=2, owl=1)
    before = contents(tu.run("tread d"))
    shell("tread d --rename-class cat=pet,dog=pet | twrite folders d")
    assert sorted(p.name for p in Path("d").iterdir()) == ["owl", "pet"]
    assert keys("tread d") == ["owl/0", "pet/cat-0", "pet/cat-1", "pet/dog-0", "pet/dog-1"]
    assert [pixels for pixels, _ in contents(tu.run("tread d"))] == [p for p, _ in before]
    write("folders", "d", [crop(7, "eel")])
    assert len(keys("tread d")) == 6
    shell("tread d --drop-class pet | twrite folders d --replace")
    assert [names_of(r) for r in tu.run("tread d")] == [["eel"], ["owl"]]
    assert text(tu.run("tread d")[0]["classes"]) == ["eel", "owl"]


def refusals():
    for pattern, record in [
        ("--crop-boxes", scene(0, [0])),
        ("one class", {**crop(0, "a"), "label": np.float32([1, 1]), "classes": ["a", "b"]}),
        ("no index", {**crop(0, "a"), "label": 1}),
        ("empty name", crop(0, "")),
    ]:
        tu.fails(1, pattern, "twrite folders d", crop(1, "a"), record)
        assert not files("d")
    write("yolo", "y", [scene(0, [0])])
    put("loose/a.png", "")
    class_folders("flat", a=1)
    for path, pattern in ("y", "other kinds"), ("loose", "in no folder of a class"):
        tu.fails(1, pattern, f"twrite folders {path} --replace", crop(0, "a"))
    tu.fails(1, "without parts", "twrite folders flat --split val", crop(0, "a"))
    tu.fails(2, "nothing to hold", "twrite folders d --no-images", crop(0, "a"))
    says("twrite folders d", 0, "left out: boxes, labels", {**scene(0, [0]), "label": 1})
