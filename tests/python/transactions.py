"""A dataset is the old one or the new one, whatever happens to the run that writes it."""

import collections
import io
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
from PIL import Image

import process
import tu
from dataset_files import KINDS, files, keys, put, says
from dataset_writers import names, picture, sample, start
from file_bytes import encoded, oriented_jpeg
from process import shell

CHANGES = ("open,openat,creat,mkdir,mkdirat,rmdir,link,linkat,unlink,unlinkat,rename,renameat,"
           "renameat2,write,pwrite64,fdatasync")


def visible(folder):
    return {name: data for name, data in files(folder).items() if "/." not in f"/{name}"}


def traced(command, *options):
    return subprocess.run(["strace", "-o", "calls", *options, *command.split()],
                          capture_output=True, env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"})


def calls_that_change(command):
    """Each call that changes a file or a folder, as its name and its number among such calls."""
    assert traced(command, "-e", "trace=?" + CHANGES.replace(",", ",?")).returncode == 0
    counts, found = collections.Counter(), []
    for line in Path("calls").read_text().splitlines():
        name = line.split("(")[0]
        counts[name] += 1
        if name in CHANGES.split(",") and not re.search(r"O_RDONLY|= -1 ", line):
            found.append((name, counts[name]))
    return found


def break_everywhere(command, read):
    """`command` changes the folder d, of which old is a copy. `read` is run after each kill."""
    def reset():
        shutil.rmtree("d", ignore_errors=True)
        shutil.copytree("old", "d")

    reset()
    old, calls = files("old"), calls_that_change(command)
    new, seen = files("d"), set()
    assert new != old and len(calls) > 8
    for name, number in calls:
        reset()
        assert traced(command, "-e", f"inject={name}:signal=KILL:when={number}").returncode == -9
        seen.add("old" if visible("d") == old else "new" if visible("d") == new else "mixed")
        if number % 2:
            os.rename("d", "moved")
            tu.run(f"{read} moved")
            os.rename("moved", "d")
            assert files("d") in (old, new), (command, name, number)
        if files("d") != new and visible("d") != new:
            tu.run(command)
            assert files("d") == new, (command, name, number)
        if name not in ("unlink", "unlinkat", "rmdir"):
            reset()
            done = traced(command, "-e", f"inject={name}:error=ENOSPC:when={number}")
            assert files("d") == (old if done.returncode else new), (command, name, number)
    assert seen == {"old", "mixed", "new"}, seen


def killed_writers():
    """The new run replaces a sample, drops one, adds a part, and reorders the classes."""
    tu.save("new.npys", sample("a", 1, ("dog", "cat"), split="train"),
            sample("c", 2, ("dog", "cat"), split="val"))
    for kind in KINDS:
        shutil.rmtree("old", ignore_errors=True)
        shards = " --per-file 1" * (kind in ("tfrecord", "tar"))
        tu.run(f"twrite {kind} old --split train{shards}", sample("a"), sample("b"))
        break_everywhere(f"twrite -j1 {kind} d{shards} new.npys", "tread --no-images")


def killed_rewrites_of_files():
    for name in "abc":
        put(f"old/{name}.png", encoded(picture(ord(name))))
    break_everywhere("taugment -j1 --hflip d/a.png d/b.png d/c.png -o d/{key}.png", "tread")


def failures_in_place():
    for kind in KINDS:
        tu.run(f"twrite {kind} {kind} --image-format png", *map(sample, "abc"))
        before = files(".")
        for last in f"twrite {kind} {kind}", "tfield -o 'coco/images/{key}.png'":
            script = f"""tread {kind} | taugment --hflip | tmath 'assert(key != "c")' | {last}"""
            assert subprocess.run(script, shell=True, capture_output=True).returncode == 1
            assert files(".") == before, (kind, last)
        says(f"twrite {kind} {kind}", 0, "left as it was")
        assert names(f"tread {kind}") == list("abc")


def foreign_journals():
    """A journal that came with a dataset touches nothing that it did not bring."""
    tu.run("twrite yolo d", sample("a"))
    put("precious", "kept")
    paths = ["../precious", os.path.abspath("precious"), "data.yaml"]
    put("d/.tu-journal/0", "C" + "".join(f"{kind}{path}\0" for path in paths for kind in "fr"))
    assert keys("tread d") == ["a"] and Path("precious").read_text() == "kept"


def parts_are_replaced():
    for kind in KINDS:
        write = f"twrite {kind} {kind}" + " --per-file 1" * (kind in ("tfrecord", "tar"))
        for val, train in ("a", "bcde"), ("cd", "ae"):
            tu.run(f"{write} --split val", *map(sample, val))
            tu.run(f"{write} --split train", *map(sample, train))
            assert names(f"tread {kind} --split val") == list(val), kind
            assert names(f"tread {kind} --split train") == list(train), kind
        assert names(f"tread {kind}") == list("acde")
        assert not [name for name in files(kind) if "/b." in name], kind
        tu.run(f"{write} --split train --add", sample("g"))
        assert names(f"tread {kind} --split train") == list("aeg"), kind
        tu.run(f"{write} --split test --replace", sample("f"))
        assert names(f"tread {kind}") == ["f"], kind


def pictures_change_parts():
    """Shards add to a part, so only the pictures show that the division is new."""
    tu.run("twrite voc all --image-format png", *map(sample, "abcdef"))
    for kind in "coco", "yolo", "voc":
        for val, train in ("0", "1-2"), ("2", "0-1"):
            shell(f"tread all --shard {val}/3 | twrite {kind} {kind} --split val")
            assert not set(names(f"tread {kind} --split val")) & set(
                names(f"tread {kind} --split train") if val == "2" else "")
            shell(f"tread all --shard {train}/3 | twrite {kind} {kind} --split train")
        assert names(f"tread {kind} --split val") == list("cf"), kind
        assert names(f"tread {kind} --split train") == list("abde"), kind
        shell("tread all --shard 0/3 | taugment --hflip -o changed.npys")
        says(f"twrite {kind} {kind} --split val changed.npys", 1, "has a sample")


def namesakes_stay():
    for kind in "coco", "yolo":
        for seed, part in enumerate(("train", "val", "train", "val")):
            tu.run(f"twrite {kind} {kind} --split {part}", *[sample(k, seed) for k in "ab"[:seed]])
        assert keys(f"tread {kind}") == ["train/a", "train/b", "val/a", "val/b"]


def resumed_runs():
    tu.run("twrite voc all", *map(sample, "abc"))
    put("done/a", "")
    for kind in KINDS:
        for split in "", "--split val":
            write = f"twrite {kind} '{kind}{split}' {split}"
            shell(f"tread all | tbatch --head 1 | {write}")
            shell(f"tread all --unless 'done/{{key}}' | taugment --hflip | {write}")
            assert names(f"tread '{kind}{split}' {split}") == list("abc"), (kind, split)
    says("twrite tar one.tar", 0, "", sample("a"))
    shell("tread all --unless 'done/{key}' -o rest.npys")
    says("twrite tar one.tar rest.npys", 1, "exists already")


def two_writers():
    for kind in KINDS:
        for split in "", " --split train":
            folder = kind + split[-5:]
            slow = start(f"twrite -j1 {kind} {folder}{split}", sample("a"))
            process.wait_until(Path(folder).exists)
            tu.run(f"twrite {kind} {folder}{split}", sample("b"))
            message = slow.communicate()[1]
            is_packed = kind in ("tfrecord", "tar")
            assert slow.returncode == is_packed and (b"another job" in message) == is_packed
            assert names(f"tread {folder}") == list("b" if is_packed else "ab"), kind


def layouts_do_not_mix():
    for kind in "coco", "yolo", "tfrecord", "tar":
        tu.run(f"twrite {kind} {kind}", sample("a"))
        says(f"twrite {kind} {kind}", 1, "without parts", sample("b", split="val"))
        tu.run(f"twrite {kind} {kind} --replace", sample("b", split="val"))
        says(f"twrite {kind} {kind}", 1, "has the part val", sample("c"))
        assert names(f"tread {kind}") == ["b"], kind
    tu.run("twrite tar other/shard-000000.tar", sample("a"))
    says("twrite tar other", 1, "shard-000000.tar would be read", sample("a"))


def other_layouts_in_place():
    for part in "train", "valid":
        put(f"d/{part}/images/a.png", encoded(picture(1)))
        put(f"d/{part}/labels/a.txt", "0 .25 .5 .25 .5\n")
    put("d/data.yaml", "train: ../train/images\nval: ../valid/images\nnames: [cat]\n")
    shell("tread d | tbatch --head 1 -o one.npys")
    says("twrite yolo d one.npys", 1, "would lose the sample valid/a")
    says("twrite yolo d --split valid one.npys", 1, "../valid/images, which would be lost")
    shell("tread d | taugment --hflip | twrite yolo d")
    assert [(r["key"], r["boxes"].tolist()) for r in tu.run("tread d")] == [
        (key, [[5, 1.5, 7, 4.5]]) for key in (b"train/a", b"valid/a")]


def what_was_not_read_stays():
    tu.run("twrite yolo d --split train", *map(sample, "ab"))
    put("d/labels/train/b.txt", "0 .5 .5\n")
    assert tu.call("tread --skip-bad d -o good.npys").returncode == 3
    says("twrite yolo d good.npys", 1, "train/b cannot be read")
    tu.run("twrite yolo d --replace good.npys")
    assert keys("tread d") == ["train/a"]
    tu.run("twrite voc masked --image-format png", sample("a", mask=picture(3)[..., 0]))
    shell("tread masked | twrite voc masked && tread masked | taugment --hflip -o flipped.npys")
    says("twrite voc masked flipped.npys", 1, "--mask-dir")
    tu.run("twrite coco people --split val", sample("a"))
    put("people/annotations/person_keypoints_val.json", "{}")
    tu.run("twrite coco people --split val", sample("a"))
    says("twrite coco people --split val", 1, "person_keypoints_val.json would", sample("a", 1))
    os.rename("d/images/train/a.jpg", "original.jpg")
    os.symlink("../../../original.jpg", "d/images/train/a.jpg")
    original = Path("original.jpg").read_bytes()
    shell("tread d | taugment --hflip | twrite yolo d")
    assert Path("original.jpg").read_bytes() == original != files("d")["images/train/a.jpg"]


def unchanged_pictures():
    pixels = picture(0)
    jpeg = encoded(pixels, "jpeg", quality=60)
    put("set/a.jpg", jpeg)
    put("set/b.png", encoded(pixels))
    put("set/c.jpg", oriented_jpeg(pixels, 6))
    put("set/d.jfif", encoded(pixels, "jpeg", quality=50))
    put("set/e.bmp", encoded(pixels, "bmp"))
    want = [r["image"] for r in tu.run("tread set")]
    shell("tread --no-images set | twrite tar set.tar")
    for kind in KINDS:
        for number, source in enumerate(("tread set", "tread --no-images set", "tread set.tar",
                                         "tread set | tbatch --head 9 | taugment --prob 0 --hflip",
                                         "gzip <set.tar | tread -")):
            shell(f"{source} | twrite {kind} {kind}{number}")
            tu.assert_records([r["image"] for r in tu.run(f"tread {kind}{number}")], want)
            is_copied = any(jpeg in data for data in files(f"{kind}{number}").values())
            assert is_copied == (number < 4), (kind, source)
    assert sorted(os.listdir("yolo1/images")) == "a.jpg b.png c.jpg d.jpg e.bmp".split()
    assert Image.open("coco0/images/c.png").size == (6, 8)
    shell("tread set | taugment --hflip | twrite coco changed")
    assert sorted(os.listdir("changed/images")) == [f"{key}.jpg" for key in "abcde"]
    record = np.load(io.BytesIO(shell("tread set")))
    record["image"][0, 0] ^= 255
    tu.run("twrite coco edited", record)
    assert not any(jpeg in data for data in files("edited").values())


def pieces_do_not_replace_shards():
    tu.run("twrite voc all --image-format png", *map(sample, "abcdef"))
    put("done/a", "")
    for kind in "tfrecord", "tar":
        shell(f"tread all | twrite {kind} {kind}")
        before = files(kind)
        for source, option, message in (
                (f"{kind} --shard 0/3", "", "samples that this piece"),
                ("all --unless 'done/{key}'", "", "there twice"),
                (f"{kind} --no-images", "--no-images", "would lose its picture")):
            shell(f"tread {source} -o piece.npys")
            says(f"twrite {kind} {kind} {option} piece.npys", 1, message)
        assert files(kind) == before
        for val, train in ("0", "1-2"), ("2", "0-1"):
            shell(f"tread all --shard {val}/3 | twrite {kind} {kind}2 --split val")
            shell(f"tread all --shard {train}/3 | twrite {kind} {kind}2 --split train")
        assert names(f"tread {kind}2 --split val") == list("cf"), kind
        assert names(f"tread {kind}2 --split train") == list("abde"), kind
        for job, part in enumerate(("train", "val")):
            tu.run(f"twrite {kind} {kind}3 --split {job}", sample(part, split=part))
        assert [r["split"] for r in tu.run(f"tread {kind}3")] == [b"train", b"val"]
        says(f"twrite {kind} {kind}3", 1, "there twice", sample("val", split="val"))
        shell(f"mkdir {kind}4 && mv {kind} {kind}4/train")
        says(f"twrite {kind} {kind}4 --split val", 1, "would be hidden", sample("a"))
    says("twrite tar tar2 --split val --add", 1, "there twice", sample("c"))


def broken_pictures_stay():
    whole = encoded(np.tile(picture(0), (9, 9, 1)), "jpeg")
    put("set/a.jpg", whole)
    put("set/b.jpg", whole[:-900])
    for kind in KINDS:
        shell(f"tread --no-images set | twrite {kind} {kind} --split val")
        assert tu.call(f"tread --skip-bad {kind} -o good.npys").returncode == 3
        says(f"twrite {kind} {kind} good.npys", 1, "b cannot be read")


def shared_pictures():
    for kind, other in ("coco", "yolo"), ("yolo", "coco"):
        for form in "jpg", "png":
            tu.run(f"twrite {kind} {kind} --split val --image-format {form}", *map(sample, "ab"))
            before = files(kind)
            shell(f"tread {kind} | taugment --hflip -o flipped.npys")
            says(f"twrite {other} {kind} flipped.npys", 1, f"also has {kind} annotations")
            assert files(kind) == before
        shell(f'cp -as "$PWD/{kind}" linked')
        tu.run(f"twrite {kind} linked flipped.npys")
        shutil.rmtree("linked/images")
        os.symlink(f"../{kind}/images", "linked/images")
        says(f"twrite {kind} linked flipped.npys", 1, "is a link")
        shutil.rmtree("linked")
        assert files(kind) == before
        shell(f"tread {kind} | twrite {other} {kind}")
        shell(f"tread {kind} | tbatch --head 1 -o first.npys")
        says(f"twrite {other} {kind} first.npys", 1, f"also has {kind}")
    tu.run("twrite coco own --split val2017", sample("a"))
    os.rename("own/images/val2017", "own/val2017")
    put("own/annotations/person_keypoints_val2017.json", "{}")
    says("twrite coco own --split val2017", 1, "person_keypoints_val2017.json", sample("a", 1))


def val_is_taken_from_train():
    samples = [sample(key, mask=picture(ord(key))[..., 0]) for key in "abcd"]
    for kind, masks in ("coco", "masks/val"), ("yolo", "masks/val"), ("voc", "SegmentationClass"):
        tu.run(f"twrite {kind} {kind} --split train", *samples)
        put(f"{kind}/ImageSets/Main/cat_train.txt", "a  1\nb  1\nc -1\nd  1\n")
        put(f"{kind}/ImageSets/Main/trainval.txt", "a\nb\nc\nd\n")
        for part, rest in [("mini", "abcd")] * (kind != "voc") + [("val", "bd")]:
            shell(f"tread {kind} --split train --shard 0/2 | twrite {kind} {kind} --split {part}")
            assert names(f"tread {kind} --split train") == list(rest), kind
        assert names(f"tread {kind} --split val") == list("ac"), kind
        assert np.array_equal(Image.open(f"{kind}/{masks}/c.png"), samples[2]["mask"])
    lists = {name: text.split() for name, text in files("voc/ImageSets/Main").items()}
    assert lists["cat_val.txt"] == b"a 1 c -1".split() and lists["train.txt"] == [b"b", b"d"]
    assert lists["trainval.txt"] == b"a b c d".split()
    tu.run("twrite yolo two", sample("a", split="train"), sample("b", split="val"))
    shell("tread two --shard 1/2 | twrite yolo two --split val")
    assert names("tread two") == list("ab")


def copies_of_voc_have_its_masks():
    tu.run("twrite voc voc", sample("a", mask=picture(3)[..., 0]))
    put("voc/SegmentationObject/a.png", encoded(picture(4)[..., 0]))
    for number, options in enumerate(("", "--no-images")):
        shell(f"tread voc {options} | twrite voc copy{number}")
        assert files(f"copy{number}") == files("voc")
    shell("tread voc | taugment --hflip | twrite voc flipped")
    assert not [name for name in files("flipped") if name.startswith("Segmentation")]


def alpha_and_bands_stay():
    pixels = np.dstack([picture(1), picture(2)[..., :1]])
    put("set/a.png", encoded(pixels))
    shell("tread set | twrite coco copy")
    assert np.array_equal(Image.open("copy/images/a.png"), pixels)
    first, *rest = [Image.fromarray(pixels[..., band]) for band in range(4)]
    put("d/labels/train/a.txt", "0 .25 .5 .25 .5\n")
    put("d/data.yaml", "train: images/train\nval: images/train\nchannels: 4\nnames: [cat]\n")
    os.makedirs("d/images/train")
    first.save("d/images/train/a.tiff", save_all=True, append_images=rest)
    for out, stage, want in ("a", "tfield", pixels), ("b", "taugment --hflip", pixels[:, ::-1]):
        shell(f"tread d | {stage} | twrite yolo {out}")
        assert np.array_equal(tu.run(f"tread {out}")[0]["image"], want)
        assert Image.open(next(Path(out).rglob("a.tif*"))).n_frames == 4


def keys_that_would_not_read_back():
    for kind in "coco", "yolo", "voc":
        for key in "__MACOSX/a", "a\\b":
            says(f"twrite {kind} {kind}", 1, "would not find again", sample(key))


def mirrored(folder):
    return {r["key"].item()[-1:].decode(): r["boxes"][0, 0] > 1 for r in tu.run(f"tread {folder}")}


def shards_in_place():
    for kind in "coco", "yolo", "voc":
        tu.run(f"twrite {kind} {kind} --split val", *map(sample, "abcdefg"))
        for shard in 1, 0, 2:
            shell(f"tread {kind} --shard {shard}/3 | taugment --hflip | twrite {kind} {kind}")
        assert list(mirrored(kind).items()) == [(key, True) for key in "abcdefg"], kind
    for kind, part in ("coco", ""), ("tfrecord", "--split train"), ("tar", "--split train"):
        tu.run(f"twrite {kind} {kind}2 {part}", *map(sample, "abc"))
        shell(f"tread {kind}2 --shard 0/3 -o val.npys")
        says(f"twrite {kind} {kind}2 --split val val.npys", 1, "divided in place")


def what_a_stage_skipped_stays():
    script = """tread d | tmath --skip-bad 'assert(key != "val/c")' | taugment --hflip"""
    for kind in "coco", "yolo":
        tu.run(f"twrite {kind} d --split val", *map(sample, "abc"))
        subprocess.run(f"{script} | twrite {kind} d", shell=True, check=True, capture_output=True)
        assert mirrored("d") == {"a": True, "b": True, "c": False}
        shutil.rmtree("d")


def own_layouts_stay_true():
    tu.run("twrite coco coco --split val2017 --image-format png", sample("a"))
    shell("mv coco/images/val2017 coco && rmdir coco/images")
    shell("tread coco | taugment --hflip | twrite coco coco")
    assert sorted(files("coco")) == ["annotations/instances_val2017.json", "val2017/a.png"]
    assert np.array_equal(Image.open("coco/val2017/a.png"), sample("a")["image"][:, ::-1])
    tu.run("twrite yolo yolo", sample("a"))
    put("yolo/classes.txt", "cat\ndog\n")
    put("new.txt", "dog\ncat\n")
    shell("tread yolo --classes new.txt | twrite yolo yolo")
    assert files("yolo")["classes.txt"] == b"dog\ncat\n"
    assert files("yolo")["labels/a.txt"].startswith(b"1 ")
    tu.run("twrite voc voc", sample("a"))
    shutil.rmtree("voc/ImageSets")
    tu.run("twrite voc voc --split val", sample("b"))
    put("voc/ImageSets/Main/trainval.txt", "a\nb\n")
    tu.run("twrite voc voc --split val --add", sample("c"))
    assert files("voc/ImageSets/Main") == {"train.txt": b"a\n", "val.txt": b"b\nc\n",
                                           "trainval.txt": b"a\nb\nc\n"}
    for _ in range(2):
        tu.run("twrite coco mixed", sample("a"))
        tu.run("twrite coco mixed --split val", sample("b"))
    assert keys("tread mixed") == ["a", "val/b"]


def copies_do_not_leak():
    tu.run("twrite voc all", *map(sample, "abc"))
    shell("tread all --shard 0/3 | twrite yolo d --split val")
    shell("tread all --shard 1-2/3 | taugment --hflip --copies 2 | twrite yolo d --split train")
    shell("tread all --shard 1/3 -o val.npys")
    says("twrite yolo d --split val val.npys", 1, "has a sample train/b-")
    shell("tread all --shard 0/3 | taugment --hflip --copies 2 -o train.npys")
    says("twrite yolo d --split train train.npys", 1, "has a sample val/a")


def shards_through_text():
    tu.run("twrite voc all --split val", *map(sample, "abcd"))
    tu.run("twrite voc other --split val", sample("z"))
    for kind in "yolo", "voc":
        for shard, reader in enumerate(("cat", "tread -")):
            shell(f"tread all --no-images --shard {shard}/2 --format jsonl | {reader} | "
                  f"twrite {kind} {kind}")
        assert names(f"tread {kind}") == list("abcd")
        shell(f"tread other | taugment --hflip | twrite {kind} {kind}")
        assert names(f"tread {kind}") == ["z"]
