"""JSON against Python's own parser."""

import json

import numpy as np

import tu
from format_io import (
    INF,
    NAN,
    TYPES,
    assert_fields,
    feed,
    hard_floats,
    noise,
    read,
    read_all,
    refuses_file,
    refuses_record,
    write,
)


def json_writing():
    def no_constant(word):
        raise AssertionError(f"{word} is not JSON")

    fields = {dtype: noise(dtype, (2, 3)) for dtype in TYPES[:-2]}
    fields['a "b"\\'] = np.array([["NaN\n\t\"", "é😀"], ["", "{["]])
    fields.update(scalar=np.array(3), hollow=np.zeros((2, 0)), boxes=np.zeros((0, 4)))
    lines = write("jsonl", fields, hard_floats()).splitlines()
    first, second = (json.loads(line, parse_constant=no_constant) for line in lines)
    assert first == {name: x.tolist() for name, x in fields.items()}
    tu.assert_same(np.array(second["x"], float), hard_floats())
    first, second = read_all(b"\n".join(lines))
    for name, x in fields.items():
        assert (first[name].shape, first[name].tolist()) == (x.shape, tu.as_array(x).tolist()), name
    assert second["x"].tobytes() == hard_floats().tobytes()
    refuses_record("json", {"z": 1j}, "'z'")
    refuses_record("json", {"key": b"\xff"}, "UTF-8.*'key'")


def json_reading():
    record = {"x": [[1.5, NAN], [INF, -INF]], "id": 2**53 + 1, "key": "é NaN", "ok": [True, False]}
    for text in (
        json.dumps(record) + "\r\n\r\n" + json.dumps(record, ensure_ascii=False),
        json.dumps(record, indent=0) * 2,
        "\ufeff" + json.dumps([record] * 2, indent=2),
        json.dumps([record] * 2).encode("utf-16"),
    ):
        first, second = read_all(text)
        assert_fields(first, record)
        assert_fields(second, record)
    nested = read('{"a": {"b": 1, "c": {"d": null}}, "e": 2}')
    assert_fields(nested, {"a/b": 1, "a/c/d": NAN, "e": 2})
    tu.assert_same(read("[[1, 2], [3, 4]]"), [[1, 2], [3, 4]])


def json_refusals():
    for text, pattern in {
        '{"images": [{"id": 1}]}': "'images'.*tread",
        '{"x": 1}\n{"x": [[1], [2, 3]]}': "line 2.*'x'.*ragged",
        '{"x": [1, [2]]}': "unevenly",
        '{"x": [[], 2]}': "unevenly",
        '{"x": [1, "a"]}': "mixes text",
        '{"x": 1, "x": 2}': "two fields",
        '{"x": 1,}': "not valid JSON",
        '// note\n{"x": 1}': "line 2 looks like JSON",
        '{"x": 1} oops': "not valid JSON",
        '[{"x": 1} {"x": 2}]': "comma",
        '[{"x": 1}': "cut short",
        '{"x": [1, 2': "cut short",
        "[" * 99 + "]" * 99: "deep",
        '{"a":' * 99 + "1" + "}" * 99: "deep",
    }.items():
        refuses_file(text, pattern)
    done = feed('{"x": 1}\n{"x": [2,\n{"x": 3}\n{"x": "4\n{"x": 5}\n', "--skip-bad")
    assert done.returncode == 3 and [r["x"] for r in tu.decode(done.stdout)] == [1, 3, 5]


def json_recovery():
    for text, want in {
        '{"x":1,\n{"x":2}\n{"x":3}\n': [2, 3],
        '{"x":\n{"x":2}\n': [2],
        '{"x":1}\n{"x":2]{"x":9}\n{"x":3}\n': [1, 3],
        '{"x":[1,[2]]}{"x":3}': [3],
        "[1,2]\n[3,\n[5,6]\n[7,8]\n": [[1, 2], [5, 6], [7, 8]],
        "[3\r\n[5,6]\r\n[7,8]": [[5, 6], [7, 8]],
        "[1,2]\n[3,\n[5,6]\n": [[1, 2], [5, 6]],
        "[[1,2]\n[3,4]]\n[5]\n": [[5]],
        "[\n[1,2]\n[3,4]\n[5,6]\n]\n[7]\n": [[7]],
        '{\n "a": "open\n "b": [\n  [1, 2],\n  [3, 4]\n ]\n}\n{\n "x": 5\n}\n': [5],
    }.items():
        done = feed(text, "--skip-bad")
        got = [(r["x"] if isinstance(r, dict) else r).tolist() for r in tu.decode(done.stdout)]
        assert (done.returncode, got) == (3, want), (text, done.stderr, got)
    assert b"line 4" in feed('{"x":"1\n{"x":2]{}\n[3]\n{"x":}\n', "--skip-bad").stderr
    assert [r.tolist() for r in read_all("[1]\n[[2],\n[3]\n]")] == [[1], [[2], [3]]]
    for cut_short in '{"x":1}\n{"x":2] \x18', "[[1,2],\n[3,4]\n":
        done = feed(cut_short, "--skip-bad")
        assert done.returncode == 1 and b"earlier stage" in done.stderr, cut_short
