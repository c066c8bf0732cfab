"""Fields in the path of -o, against Python's str.format."""

import os
from pathlib import Path

import numpy as np
from PIL import Image

import tu


def files(folder="."):
    return sorted(str(path) for path in Path(folder).rglob("*") if path.is_file())


def fields():
    values = [dict(name="é b/c", label=7, score=0.25), dict(name="{n}", label=-12, score=-3.125)]
    records = [dict(value, x=[i]) for i, value in enumerate(values)]
    for pattern in "{name}", "{label:03}/{n}", "{label:05d}{label}", "{score}", "{score:07.2f}":
        tu.run(["tfield", "-o", f"out/{pattern}.npy"], *records)
        for n, value in enumerate(values):
            assert np.load(f"out/{pattern.format(n=n, **value)}.npy") == [n]
    picture = dict(key="k", image=np.uint8([[1, 2]]), label=1, classes=["cat", "dog"])
    tu.run(["tmath", 'a = classes[label]; key = "v" + key', "-o", "p/{a}/{key}.png"], picture)
    tu.assert_same(np.asarray(Image.open("p/dog/vk.png")), picture["image"])
    tu.run("tshow -o 's/{label}/{key}.png'", picture)
    assert files("s") == ["s/1/k.png"]


def guards():
    os.mkdir("in")
    os.chdir("in")
    for name in "..", "../up", os.path.abspath("../up"), "a/../../up", "", ".", "a//b", "a\0b":
        for pattern in "{name}/x.npy", ".{name}/x.npy":
            tu.fails(1, "cannot name a file", ["tfield", "-o", pattern], dict(name=name, x=1))
    record = dict(name="a", x=[1, 2], f=0.5)
    for status, pattern, path in (
        (1, "no field 'nmae'", "{nmae}"),
        (1, "needs one x", "{x}"),
        (1, "takes no format", "{name:03}"),
        (1, "whole number", "{f:03d}"),
        (2, "format is like", "{f:>3}"),
    ):
        tu.fails(status, pattern, ["tfield", "-o", f"out/{path}.npy"], record)
    tu.fails(2, "--stack", "tfield --stack -o '{name}.npy'", record)
    tu.fails(2, "--unless", "tread . --unless '{label}/{key}.png'")
    assert files("..") == []
    np.save("a.npy", 9)
    tu.fails(1, "earlier record went to a.npy", "tfield -f x -o '{name}.npy'", record, record)
    assert np.load("a.npy") == 9
    assert tu.run("tfield --format npy -o '{name}'", dict(name="-", x=3)) == []
    assert np.load("-") == 3


def braces():
    record = dict(key="k", x=[1])
    for path in "{{key}}.npy", "d{{1}}/{{{key}}}.npy", "a{.npy", "b}{}.npy":
        tu.run(["tfield", "-o", path], record)
    tu.run("tfield --stack -o '{{n}}.npy'", record, record)
    tu.run("tinfo -o '{{n}}.txt'", record)
    assert files() == ["a{.npy", "b}{}.npy", "d{1}/{k}.npy", "{key}.npy", "{n}.npy", "{n}.txt"]
    assert tu.run("tread {key}.npy --unless '{{{key}}}.npy'") != []
    assert tu.run("tread d{1}/{k}.npy --unless 'd{{1}}/{key}.npy'") == []
