"""tread --parts, and what twrite makes of them."""

import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import yaml

import tu
from dataset_files import KINDS, files, keys, put
from dataset_writers import picture
from file_bytes import encoded

from .samples import class_folders, contents, parts_of, scene, scenes, shell, text, write

PARTS = "--parts train=.7,val=.3"


def sizes(found):
    return Counter(key.split("/")[0] for key in found)


def lines(labels, field="labels"):
    put("d.jsonl", "".join(f'{{"key":"k{i}","{field}":{own}}}\n' for i, own in enumerate(labels)))


def same_in_any_run():
    write("tar", "t.tar", scenes(23))
    write("yolo", "y", scenes(23))
    for options in PARTS, f"{PARTS} --stratify":
        whole = keys(f"tread y {options}")
        assert sizes(whole) == {"train": 16, "val": 7}
        for source in "y", "t.tar":
            read = f"tread {source} {options}"
            assert keys(f"{read} -j1") == keys(f"{read} --no-images --seed 0 --salt a") == whole
            assert keys(f"{read} --shard 1/3") == whole[1::3]
            assert sorted(keys(f"{read} --shuffle --repeat 2")) == sorted(whole * 2)
            assert keys(f"{read} --repeat 2") == whole * 2
            for part in "train", "val":
                records = tu.some(f"{read} --split {part}")
                assert [f"{part}/{text(r['key'])}" for r in records] == [
                    key for key in whole if key.startswith(part)]
                assert "split" not in records[0]
        shell(f"cat t.tar | tread - {options} --repeat 2 -o piped.npys")
        assert keys("tfield piped.npys") == whole * 2
        shuffled = [keys(f"tread y {options} --shuffle --seed 0 --salt {salt}") for salt in "ab"]
        assert shuffled[0] != shuffled[1] and sorted(shuffled[0]) == sorted(shuffled[1])
        seeded = keys(f"tread y {options} --seed 5")
        assert seeded != whole and sizes(seeded) == sizes(whole)


def shares():
    lines([[0]] * 10)
    for parts, want in [("a=.33,b=.33,c=.33", [4, 3, 3]), ("a=80,b=15,c=5", [8, 2]),
                        ("a=1,b=0", [10]), ("a=.26,b=.26,c=.48", [3, 2, 5])]:
        got = sizes(keys(f"tread d.jsonl --parts {parts}"))
        assert [got[name] for name in sorted(got)] == want, parts
    assert "b gets none" in shell("tread d.jsonl --parts a=.99,b=.01 -o out.npys")
    for pattern, options in [
        ("add up to 0.9", "--parts a=.8,b=.1"), ("plain names", "--parts ../a=1"),
        ("plain names", "--parts a=2,b=-1"), ("plain names", "--parts a"),
        ("twice", "--parts a=.5,a=.5"), ("needs --parts", "--stratify"),
        ("not among --parts", f"{PARTS} --split test"), ("no part b", "--parts a=1,b=keep"),
    ]:
        tu.fails(2, pattern, f"tread d.jsonl {options}")
    lines([[]] * 3)
    tu.fails(2, "needs labels", f"tread d.jsonl {PARTS} --stratify")


def parts_by_line(options):
    return np.array([key.split("/")[0] for key in keys(f"tread d.jsonl {options}")])


def one_class_each():
    """Every class is shared out to within rounding, however many roundings add up."""
    rng = np.random.default_rng(0)
    shares = {"train": .7, "val": .2, "test": .1}
    for seed, most in enumerate([4, 4, 12, 12, 60, 60]):
        labels = rng.permutation(np.repeat(np.arange(30), rng.integers(1, most, 30)))
        lines(labels, "label")
        parts = parts_by_line(f"--parts train=.7,val=.2,test=.1 --stratify --seed {seed}")
        for name, share in shares.items():
            assert abs((parts == name).sum() - share * len(labels)) < 1
            errors = np.bincount(labels, parts == name) - share * np.bincount(labels)
            assert abs(errors).max() < 1, (seed, name, errors)


def many_classes_each():
    rng = np.random.default_rng(1)
    present = rng.random((2000, 40)) < np.geomspace(.6, .003, 40)
    lines([np.repeat(np.flatnonzero(row), 2).tolist() for row in present])
    present = np.c_[present, ~present.any(1)]
    worst = {}
    for flag in "", "--stratify":
        is_val = parts_by_line(f"--parts train=.8,val=.2 {flag}") == "val"
        assert is_val.sum() == 400
        worst[flag] = abs(present[is_val].sum(0) - .2 * present.sum(0)).max()
    assert worst["--stratify"] < 2 and worst[""] > 5, worst


def after_edits():
    class_folders("d", a=5, b=5, c=7, e=10)
    found = keys("tread d --drop-class c --rename-class a=b --parts train=.9,val=.1 --stratify")
    assert sizes(found) == {"train": 18, "val": 2}
    assert sorted(key[4] == "e" for key in found if key.startswith("val/")) == [False, True]


def labelled(kind, records):
    if kind != "folders":
        return records
    return [{"label": i % 2, **{k: v for k, v in r.items() if k not in ("boxes", "labels")}}
            for i, r in enumerate(records)]


def kept_apart():
    for kind in *KINDS, "folders":
        write("tar", "source.tar", labelled(kind, scenes(12)))
        shell(f"tread source.tar {PARTS} | twrite {kind} {kind}")
        assert parts_of(tu.run(f"tread {kind}")) == parts_of(tu.run(f"tread source.tar {PARTS}"))
        shell(f"tread source.tar --parts a=.75,b=.25 | twrite {kind} odd-{kind}")
        assert [len(keys(f"tread odd-{kind} --split {part}")) for part in "ab"] == [9, 3], kind


def check_division(kind, parts, want, options=""):
    read = f"tread {kind} --parts {parts} {options}"
    before, planned = tu.run(f"tread {kind}"), tu.run(read.replace("--no-images", ""))
    shell(f"{read} | twrite {kind} {kind}")
    after = tu.run(f"tread {kind}")
    assert contents(after) == contents(before), (kind, parts)
    assert parts_of(after) == parts_of(planned), (kind, parts)
    assert Counter(parts_of(after).values()) == want, (kind, parts)
    for record in after:
        assert text(record["key"]).count("/") == 1 + (kind == "folders"), record["key"]
    if kind not in ("tar", "tfrecord"):
        assert len(list(Path(kind).rglob("*.png"))) == len(before), (kind, parts)


def in_place():
    for kind in *KINDS, "folders":
        write(kind, kind, labelled(kind, scenes(20)))
        check_division(kind, "train=.5,valid=.3,test=.2", {"train": 10, "valid": 6, "test": 4})
        check_division(kind, "train=.75,val=.25,test=keep", {"train": 12, "val": 4, "test": 4},
                       "--seed 1")
        no_images = "" if kind in ("tar", "tfrecord") else "--no-images"
        check_division(kind, "train=.7,val=.3", {"train": 14, "val": 6}, f"--seed 2 {no_images}")
        assert not list(Path(kind).rglob("*test*")) + list(Path(kind).rglob("*valid*")), kind
    described = yaml.safe_load(Path("yolo/data.yaml").read_text())
    assert "test" not in described and described["val"] == "images/val"


OLD_PARTS = ["train"] * 6 + ["valid"] * 2 + ["test"] * 2


def lay_out_yolo(place, entry):
    """Ten pictures, some without labels. `entry` is a part's in the YAML file, if there is one."""
    shutil.rmtree("d", ignore_errors=True)
    lists = {part: "" for part in OLD_PARTS}
    for i, part in enumerate(OLD_PARTS):
        path = place.format(part=part, i=i, own=i - OLD_PARTS.index(part))
        put(f"d/{path}.png", encoded(picture(i)))
        if i % 4:
            put(f"d/{path.replace('images', 'labels')}.txt", f"{i % 2} .5 .5 .5 .5\n")
        lists[part] += f"./{path}.png\n"
    for part in lists if not entry or entry.endswith(".txt") else ():
        put(f"d/{part}.txt", lists[part])
    if entry:
        put("d/data.yaml", "names: [a, b]\n" + "".join(
            f"{part.replace('valid', 'val')}: {entry.format(part)}\n" for part in lists))


def divide_other_layout(kind, unused):
    before, old = contents(tu.run("tread d")), files("d")
    if unused and kind != "coco":
        for piece in "| tbatch --head 9 | twrite", "| twrite --no-images":
            shell(f"tread d {PARTS} {piece} {kind} d", 1)
            assert files("d") == old
    for seed in 1, 2:
        read = f"tread d {PARTS} --stratify --seed {seed}"
        planned = parts_of(tu.run(read))
        said = shell(f"{read} | twrite {kind} d")
        after = tu.run("tread d")
        assert contents(after) == before and parts_of(after) == planned
        assert ("10 of the old layout stay unused" in said) == (unused and seed == 1), said
        assert len(list(Path("d").rglob("*.png"))) == 10 + 10 * unused


def other_layouts():
    for place, entry, unused in (
        ("{part}/images/{i}", "../{}/images", True),
        ("{part}/images/{own}", "{}/images", True),
        ("images/{i}", "{}.txt", True),
        ("images/{part}2017/{own}", "{}.txt", True),
        ("images/{i}", None, False),
    ):
        lay_out_yolo(place, entry)
        divide_other_layout("yolo", unused)
    # A list takes a picture from another part's folder, and has one of that name already.
    lay_out_yolo("images/{part}/{own}", "{}.txt")
    first, *others = Path("d/train.txt").read_text().splitlines(True)
    put("d/train.txt", "".join(others))
    put("d/valid.txt", Path("d/valid.txt").read_text() + first)
    before = contents(tu.run("tread d"))
    shell(f"tread d {PARTS} | twrite yolo d")
    assert contents(tu.run("tread d")) == before
    for kind in "voc", "coco":
        shutil.rmtree("d")
        for part in set(OLD_PARTS):
            write(kind, f"d/{part}", [r for r, own in zip(scenes(10), OLD_PARTS) if own == part])
            for path in [*Path("d", part).rglob("*.png"), *Path("d", part).rglob("*.xml")]:
                path.rename(Path("d", part, path.name))
            for path in Path("d", part).iterdir():
                if path.is_dir():
                    shutil.rmtree(path)
                elif path.suffix == ".json":
                    path.rename(path.with_name("_annotations.coco.json"))
        divide_other_layout(kind, True)


def spellings_of_val():
    records = [{**r, "split": part} for r, part in zip(scenes(3), ["train", "val", "valid"])]
    write("yolo", "joined", records)
    for _ in range(2):
        described = yaml.safe_load(Path("joined/data.yaml").read_text())
        assert described["val"] == ["images/val", "images/valid"]
        assert parts_of(tu.run("tread joined")) == {
            r["image"].tobytes(): r["split"] for r in records}
        shell("tread joined | tinfo --audit; tread joined | twrite yolo joined")
    write("coco", "coco", records[::2])
    assert "it has train, valid" in shell("tread coco --split val", 1)
    assert "but there is valid" in shell("tread coco --parts train=1,val=keep", 2)
    assert "same key, and" in shell("tread coco coco | twrite yolo twice", 1)
    put("config.json", '{"id2label": {"remarks": "car"}}')
    assert "config.json: 'remarks' is not" in shell("tread coco --classes config.json", 1)


def through_a_table():
    write("yolo", "d", [scene(i, [i % 4, 0], f"={i}") for i in range(10)])
    shell(f"tread --no-images d {PARTS} -o t.csv --header")
    for options in "", "--split val":
        assert keys(f"tread t.csv {options}") == keys(f"tread d {PARTS} {options}")
    assert contents(tu.run("tread t.csv")) == contents(tu.run("tread d"))


def colliding_names():
    """Each old part counts its samples from 0."""
    for kind in *KINDS, "folders":
        parts = ["train", "val", "test"]
        write(kind, kind, labelled(kind, [scene(i, [i % 4], f"{parts[i // 4]}/{i % 4}",
                                                split=parts[i // 4]) for i in range(12)]))
        check_division(kind, "train=.5,val=.5", {"train": 6, "val": 6})
        again = keys(f"tread {kind} --parts train=.5,val=.5")
        assert again == keys(f"tread {kind}") and "~test" in "".join(again), kind


def masks_and_lists_follow():
    records = [{**r, "mask": np.full((6, 8), i, np.uint8)} for i, r in enumerate(scenes(10))]
    for kind, folder in ("yolo", "masks"), ("coco", "masks"), ("voc", "SegmentationClass"):
        write(kind, kind, records)
        if kind == "voc":
            put("voc/ImageSets/Main/car_train.txt", "".join(f"p0{i} -1\n" for i in range(10)))
        shell(f"tread {kind} {PARTS} | twrite {kind} {kind}")
        after = tu.run(f"tread {kind} --mask-dir {kind}/{folder}")
        assert sorted((text(r["key"])[-3:], r["mask"][0, 0]) for r in after) == [
            (f"p0{i}", i) for i in range(10)]
        assert len(files(f"{kind}/{folder}")) == 10
    for part in "train", "val":
        listed = Path(f"voc/ImageSets/Main/{part}.txt").read_text().split()
        assert Path(f"voc/ImageSets/Main/car_{part}.txt").read_text().split()[::2] == listed


def pieces_lose_nothing():
    """A run that has only some of the samples either keeps the others, or is refused."""
    for kind in *KINDS, "folders":
        write(kind, "flat", labelled(kind, scenes(12)))
        old = files("flat")
        for piece in "--shard 0/2", "| tbatch --head 5":
            if kind != "voc":
                shell(f"tread flat {PARTS} {piece} | twrite {kind} flat", 1)
                assert files("flat") == old, (kind, piece)
        shell(f"tread flat {PARTS} | twrite {kind} flat")
        want = contents(tu.run("tread flat"))
        for piece, part in ("--shard 0/2", ""), ("--split val", "--split val"):
            shell(f"tread flat {PARTS} --seed 3 {piece} | twrite {kind} flat {part} || true")
            assert contents(tu.run("tread flat")) == want, (kind, piece)
        shutil.rmtree("flat")
