"""CSV with a header, as Python's csv module reads it."""

import csv
import io
import itertools
import json
import os
import re
import shutil
from pathlib import Path

import numpy as np

import process
import tu

HEADER = "tfield --format csv --header"


def parsed(text, delimiter=","):
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))


def written(command, *records):
    done = tu.call(command, *records)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


def table(*records, command=HEADER):
    return parsed(written(command, *records))


def sample(rng, count, key):
    return dict(
        key=key,
        size=[480, 640],
        boxes=np.float32(rng.normal(size=(count, 4)) * 99),
        scores=np.float32(rng.random(count)),
        labels=rng.integers(3, size=count),
        own=rng.integers(9, size=count),
        classes=["cat", 'a "big", dog', "é"],
        class_ids=[7, 8, 9],
        transform=np.eye(3),
    )


def detections():
    rng = np.random.default_rng(1)
    names = ["key", "size_0", "size_1", *(f"boxes_{i}" for i in range(4)), "scores", "labels"]
    names += ["own", "classes", "class_ids"]
    names += [f"transform_{i}_{k}" for i in range(3) for k in range(3)]
    for counts in [*itertools.permutations(range(4)), [0], [0, 0], [2], [3], [1]]:
        records = [sample(rng, count, f"k{i}") for i, count in enumerate(counts)]
        header, *got = table(*records, command="tfield --format csv")
        want = [
            [r["key"], 480, 640, *box, score, k, own, r["classes"][k], 7 + k, *np.eye(3).flat]
            for r in records
            for box, score, k, own in zip(r["boxes"], r["scores"], r["labels"], r["own"])
        ]
        typed = [[c if i in (0, 10) else float(c) for i, c in enumerate(row)] for row in got]
        assert header == names and typed == want, counts
    outlines = np.full((3, 2, 2), np.nan)
    outlines[1] = 5
    whole = dict(sample(rng, 3, "k"), box_polygons=outlines, keypoints=rng.random((3, 2, 3)))
    apart = table(whole, command="tbatch --split --format csv")
    assert [row[:-1] for row in apart] == table(whole) and apart[0][-1] == "subkey"
    # JSON's empty lists have lost their widths.
    Path("in.jsonl").write_text(
        '{"boxes":[],"keypoints":[],"labels":[],"classes":["a"]}\n'
        '{"boxes":[[1,2,3,4]],"keypoints":[[[5,6]]],"labels":[-1],"classes":["a"]}\n'
        '{"boxes":[],"keypoints":[],"labels":[],"classes":["a"]}\n'
    )
    header, row = table(command=f"{HEADER} in.jsonl")
    assert header[4:6] == ["keypoints_0_0", "keypoints_0_1"] and row == [*"123456", "-1", ""]
    for counts in itertools.permutations([1, 2, 3]):
        got = table(*(dict(boxes=np.ones((n, 4), int), mean=[[7, 8, 9]]) for n in counts))
        assert got[1:] == [list("1111789")] * 6


def rows():
    for records, want in (
        ([dict(key="a", loss=0.5), dict(loss=-2.0, key="b")], "key,loss\na,0.5\nb,-2.0\n"),
        ([dict(k=["a", "b"], v=[[1, 2], [3, 4]], e=9)], "k,v_0,v_1,e\na,1,2,9\nb,3,4,9\n"),
        ([dict(a=[1, 2], b=[3, 4, 5])], "a_0,a_1,b_0,b_1,b_2\n1,2,3,4,5\n"),
        ([dict(key="k", size=[5, 6], label=1, classes=["p", "q"])],
         "key,size_0,size_1,label,classes\nk,5,6,1,q\n"),
        ([dict(classes=["p", "q"], class_ap=[1, 0], ap=3)], "classes,class_ap,ap\np,1,3\nq,0,3\n"),
        ([dict(name=["p", "q"], size=[5, 6])], "name,size\np,5\nq,6\n"),
        ([np.array([[1, 2]]), np.array([[3, 4], [5, 6]])], "x_0,x_1\n1,2\n3,4\n5,6\n"),
        ([dict(t=["", "#a", " b"])], 't\n""\n"#a"\n" b"\n'),
        ([dict(a=np.uint64(2**64 - 1), b=True, c=np.nan)], f"a,b,c\n{2**64 - 1},1,nan\n"),
        ([], ""),
    ):
        assert written(HEADER, *records) == want, want
    records = [dict(key=k, v=[i, 5], label=i, classes=["p", "q"]) for i, k in enumerate("ab")]
    want = "key,v_0,v_1,label,classes\na,0,5,0,p\nb,1,5,1,q\n"
    for command in f"{HEADER} --stack", "tfield --stack --format csv", f"tpipe '{HEADER} --stack'":
        assert written(command, *records) == want
    assert written("tfield --stack --format tsv", *records) == want.replace(",", "\t")
    tu.run("tfield --keep key,label --header -o 'each/{key}.csv'", *records)
    assert Path("each/b.csv").read_text() == "key,label\nb,1\n"
    long = np.arange(50_000)
    assert table(dict(a=long, b=-long))[1:] == [[str(i), str(-i)] for i in long]


def misfits():
    first = dict(a=1, v=[[1, 2]], t="p")
    assert table(first, dict(t="q"))[2] == ["", "", "", "q"]
    for pattern, bad in (
        ("no column for new", dict(first, new=3)),
        (r"v of shape \(1, 3\) does not fit its 2", dict(first, v=[[1, 2, 3]])),
        ("has 2 rows", dict(a=[1, 2], v=np.ones((3, 2)), t="p")),
        ("real numbers", dict(first, a=1j)),
        ("UTF-8", dict(first, t=b"\xff")),
    ):
        tu.fails(1, pattern, f"{HEADER} -o out.csv", first, bad)
        assert not os.path.exists("out.csv")
        done = tu.call(f"{HEADER} --skip-bad", first, bad, first)
        assert (done.returncode, done.stdout) == (3, b"a,v_0,v_1,t\n1,1,2,p\n1,1,2,p\n")
    by_chance = [dict(boxes=np.ones((n, 4)), mean=[1, 2, 3]) for n in (3, 2)]
    tu.fails(1, r"mean = mean\[None\]", HEADER, *by_chance)
    assert len(table(*by_chance[::-1])) == 6
    tu.fails(1, "two columns would be named v_0", HEADER, dict(v=[[1]], v_0=2))
    tu.fails(1, "at most 65536 columns", HEADER, np.ones((1, 300, 300)))
    for command in "tfield", "tfield -o a.json", "tinfo", "twrite yolo out":
        tu.fails(2, "--header", f"{command} --header", first)
    Path("t.csv").write_text("mass,age\n1,2\n3,4\n")
    tu.fails(2, "would lose its header", "tfield t.csv --header -o t.csv")


def pictures_and_outlines():
    def record(side, **more):
        return dict(key="k", image=np.zeros((side, side, 3), "u1"), boxes=np.ones((2, 4)), **more)

    gap = [np.nan] * 2
    outlines = np.array([[[1, -2], gap, [3, 4]], [gap] * 3])
    done = tu.call(HEADER, record(2, box_polygons=outlines),
                   record(5, box_polygons=outlines[:, :1]), record(3, box_attributes=["{}", ""]))
    header, *got = parsed(done.stdout.decode())
    assert done.returncode == 0 and header[-2:] == ["boxes_3", "box_polygons"] and len(header) == 6
    lists = [json.loads(row[-1] or "[]") for row in got]
    assert lists == [[1, -2, None, None, 3, 4], [], [1, -2], [], [], []]
    picture, late = done.stderr.decode().splitlines()
    assert "leaves out image" in picture and "no column for box_attributes" in late
    assert len(table(record(2), record(3), command=f"{HEADER} --stack")) == 3
    tu.fails(1, "holds no pictures", HEADER, dict(image=np.ones((2, 2))))


def without_header():
    record = dict(key="=k", a=[1, 2], b=[3, 4])
    assert written("tmath 'c = a + b' --format csv", record) == "4\n6\n"
    assert written("tbatch -f b --format csv", record) == "3\n4\n"
    assert written("tfield --drop a --format csv", record) == "3\n4\n"
    assert written("tfield --get key --format csv", record) == "'=k\n"
    assert written("tmath 'key = \"z\"' --format csv", record) == "key,a,b\nz,1,3\nz,2,4\n"


def looks_like_formula(cell):
    return re.match(r'[\s"\ufeff]*[=+\-@＝＋－＠]', cell)


def formulas():
    rng = np.random.default_rng(2)
    letters = [*"=+-@＝ \t\r\n;,\"'a1\xa0\ufeff"]
    texts = ["=1+1", "-2+3", "\t1", "\rx", " @SUM(A1)", "a;=1", 'a;"=1', "a\n+1", "a,=1", "-5"]
    texts += ["".join(rng.choice(letters, rng.integers(1, 7))) for _ in range(3000)]
    for name, own in ("csv", ","), ("tsv", "\t"):
        for record in {"=t": texts, "n": 1}, {"n": 1, "a;+t": texts}:
            text = written(f"tfield --header --format {name}", record)
            for delimiter in ",;\t":
                cells = [cell for row in parsed(text, delimiter) for cell in row]
                assert not [cell for cell in cells if looks_like_formula(cell)], delimiter
        for (_, cell), given in zip(parsed(text, own)[1:], texts, strict=True):
            assert cell.replace("'", "") == given.replace("'", "") and cell[0] not in "\t\r\n"
    harmless = dict(a="a-b", b="x = 1, -2", c="it's", d=-1.5, e=-3)
    assert table(harmless)[1] == [str(value) for value in harmless.values()]
    assert written(HEADER, dict(n=-1, t="5+cmd|x")) == 'n,t\n-1,"5+cmd|x"\n'
    tu.save("escape.npys", dict(key="a\x1b[2Jb"))
    assert b"a?[2Jb" in process.on_terminal(["tfield", "escape.npys", "--format", "csv"])


def read_back():
    def named(record):
        return record["classes"][record.get("labels", record.get("label"))].tolist()

    for name in "detection", "fashion":
        shutil.copytree(Path(os.environ["DATA"], name), name, copy_function=shutil.copyfile)
        given = tu.some(f"tread --no-images {name}")
        for record in given:
            odd = ["=a", "'-b", 'c;+"d"', "\te", "f\n@", "'g'", "-"]
            record["classes"] = tu.as_array(odd[: len(record["classes"])])
            if "boxes" in record:
                record["scores"] = np.float32(1 / (2 + record["labels"]))
        for path in "t.csv", "t.tsv":
            tu.run(f"tfield -o {path}", *given)
            for got, want in zip(tu.run(f"tread --no-images {path}"), given, strict=True):
                assert named(got) == named(want), (named(got), named(want))
                for field in {"path", "size", "boxes", "scores"} & set(want):
                    assert (got[field] == want[field]).all(), field
    captions = dict(file_name=["18.png", "30.png"], text=['a "b", c', "d\ne"], mass=[-1.5, 2])
    tu.run("tfield --header -o fashion/bag/metadata.csv", captions)
    got = [(r["text"].item().decode(), r["mass"]) for r in tu.run("tread fashion/bag")]
    assert got == list(zip(captions["text"], captions["mass"]))
