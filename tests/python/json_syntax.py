"""The JSON parser against Python's, and long lists that threads share."""

import gzip
import json
import random
from pathlib import Path

import numpy as np

import tu
from format_io import read

SEEDS = [
    r'{"a": [1, -2.5e+3, 0, 0.10], "b\n\u00e9": {"c": null, "d": [true, false, [], {}]}}',
    r'[NaN, -Infinity, Infinity, "\ud83d\ude00 \"\\\/", -0, 1E2, "é"]',
]
ODDITIES = (
    "01 -01 1. .5 -.5 +1 1.e2 1e 1e+ - 0x10 -NaN nan tru [1,] [,1] [1} {1:2} {,} 1,2 'a' \"\\x\" "
    '"\\u12" "\\u12g4" "\t" {"a"} {"a":} {"a":1,} 0e0 -0.0E-0 [[[]]] "" "\x7f"'
).split(" ")


def mutated(draw, text):
    at = draw.randrange(len(text))
    end = at + draw.randrange(2)
    return text[:at] + draw.choice(["", *'[]{}:,"\\-+.e01 \nu']) + text[end:]


def grammar():
    """A member that COCO's reader has no use for must still be JSON."""
    draw = random.Random(1)
    values = [*SEEDS, *ODDITIES, *(mutated(draw, SEEDS[i % 2]) for i in range(250))]
    texts = [b'{"info":\n%s}' % value.encode() for value in values]
    for text in [*texts, b'{"a": "\xc3"}', b'{"a": "\xc0\x80"}', b'{"a": 1', b'{"a": "b', b"{} {}"]:
        Path("c.json").write_bytes(text)
        done = tu.call("tread --from coco --no-images c.json")
        try:
            json.loads(text)
        except ValueError as error:
            is_syntax = isinstance(error, json.JSONDecodeError)
            line = b"line %d: not valid JSON" % error.lineno if is_syntax else b"--encoding"
            assert done.returncode == 1 and line in done.stderr, (text, done.stderr)
        else:
            assert done.stderr.endswith(b"c.json has no samples\n"), (text, done.stderr)


def values():
    draw = random.Random(2)

    def digits():
        return str(draw.getrandbits(draw.randrange(1, 90)))

    numbers = [f"-{digits()}.{digits()}e{draw.randrange(-340, 320)}" for _ in range(2000)]
    numbers += [f"{digits()[:4]}.{digits()}" for _ in range(2000)]
    numbers += ["0.000000000000000000000012", "18446744073709551616", "9007199254740993.0"]
    text = '{"x": [%s]}' % ",".join(numbers)
    tu.assert_same(read(text)["x"], np.array(json.loads(text)["x"], float))
    strings = ["".join(draw.choices('ab \n"\\/\x01é€😀', k=size)) for size in range(60)]
    for is_ascii in (False, True):
        got = read(json.dumps({"x": strings}, ensure_ascii=is_ascii))["x"]
        assert [string.decode() for string in got] == strings
    assert read(r'{"x": "\ud83dx"}')["x"].item().decode() == "\ufffdx"


def long_lists():
    """Some items hold what looks like the end of one; a string is longer than any window."""
    decoys = [{}, {"parts": [{"a": 1}, {"a": 2}]}, {"note": "}, {" * 9}, {"note": "é\n" * 400000}]
    for decoy, indent in zip(decoys, (1, None, 0, None)):
        rows = [dict(image_id=i % 3, category_id=1, bbox=[i, 0.25, 1, 1]) for i in range(9000)]
        for row in rows[3000:] * (len(str(decoy)) < 99):
            row.update(decoy)
        rows.insert(3000, {**rows[0], "image_id": 3, **decoy})
        images = [{"id": i, "file_name": f"{i}.jpg"} for i in range(4)]
        text = json.dumps({"annotations": rows, "images": images}, indent=indent)
        text = text.replace("7000,", "7000, /* }, { */ // }, {\n")
        Path("c.json").write_text(text)
        Path("c.gz").write_bytes(gzip.compress(text.encode(), 1))
        for call in ("c.json -j 1", "c.json -j 3", "c.gz -j 3"):
            got = [r["boxes"][:, 0] for r in tu.run(f"tread --from coco --no-images {call}")][:3]
            tu.assert_same(np.array(got), np.arange(9000, dtype="f4").reshape(-1, 3).T, call)
        at = text.index("2500,")
        for wrong, seen_at in (("2500,,", at), ("2500, 1,", text.index("}", at))):
            Path("c.json").write_text(text.replace("2500,", wrong))
            for threads in (1, 3):
                done = tu.call(f"tbox eval --truth c.json c.json -j {threads}")
                line = b"line %d:" % (text.count("\n", 0, seen_at) + 1)
                assert done.returncode == 1 and line in done.stderr, (line, done.stderr)
