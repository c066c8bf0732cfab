"""CSV and JSON against NumPy and Python's own parsers."""

import io
import json
import re

import numpy as np

import tu
from formats_common import (
    TYPES,
    assert_fields,
    feed,
    noise,
    read,
    read_all,
    refuses_file,
    refuses_record,
    write,
)

NAN, INF = np.nan, np.inf


def csv_spellings():
    for text in (
        "1.5,2\n-3,4000\n",
        "1.5, 2\r\n-3, 4e3",
        "1.5,\t2\r-3,\t4000\r",
        "1.5\t2\n-3\t4000\n",
        "  1.5   2\n -3 \t +4000  \n",
        "1,5;2\n-3;4000\n",
        "1.5;2\n-3;4000\n",
        "1,5\t2\n\u22123\t4000\n",
        "1,5 2\n-3 4000\n",
        '"1,5","2"\n"-3","4000"\n',
        '1.5,2\n-3,"4,000.00"\n',
        "1,5;2\n-3;4.000,0\n",
        "1,5;2\n-3;4 000\n",
        '\ufeff"a ""b""","two\nlines"\n1.5,2\n-3,4000\n',
        "sep=;\nRun 7 of 2024;\n;\nx1;x2\n1,5;2\n;\n\n-3;4000\n",
        "Year,2024\nheight,width\n1.5,2\n-3,4000\n",
        "[mm]\n# 1 2\n1.5 2 # first\n# 5 6\n-3 4000\n\x1a",
        "größe,b\n1.5,2\n-3,4000\n".encode("latin-1"),
        "größe 😀\tb\r\n1.5\t2\r\n-3\t4000\r\n".encode("utf-16"),
        "1.5,2\n-3,4000\n".encode("utf-16-be"),
    ):
        tu.assert_same(read(text), [[1.5, 2], [-3, 4000]], text)


def csv_shapes_and_types():
    for text, want in {
        "7": 7,
        "1,2,3\n": [1, 2, 3],
        "x\n1\n\n2\n": [1, 2],
        "1.0\n2\n": [1.0, 2.0],
        "1,234;5\n": [1.234, 5],
        ",1\n2,\n#N/A,NA\n": [[NAN, 1], [2, NAN], [NAN, NAN]],
        "1\t\t3\n": [1, NAN, 3],
        "\t1,5\n2,5\t3\n": [[NAN, 1.5], [2.5, 3]],
        "\t1,5\n2,5\t\n": [[NAN, 1.5], [2.5, NAN]],
        'x\n""\n1\n""\n3\n': [NAN, 1, NAN, 3],
        "-0,1": [0, 1],
        "nan -Inf Infinity\n": [NAN, -INF, INF],
        "9223372036854775807,-9223372036854775808": [2**63 - 1, -(2**63)],
        "1,18446744073709551615": np.array([1, 2**64 - 1], "u8"),
        "-1,18446744073709551615": [-1.0, 2.0**64],
        "18446744073709551616,1": [2.0**64, 1.0],
    }.items():
        tu.assert_same(read(text), want, text)
    assert np.signbit(read("-0,0,1.5,-00,+0")).tolist() == [True, False, False, True, False]
    assert b"decimal marks" in feed("price\n1,5\n2,25\n").stderr
    for header in "year,2023\n3,4\n", "Table 1\n3 4\n", "Rate;50\nGain;2\n3;4\n":
        assert read(header).tolist() == [3, 4] and b"skipped as a header" in feed(header).stderr
    assert b"last column" in feed("1,2,\n3,4,\n").stderr


def csv_skipped_lines():
    for text, pattern in {
        "1,cat\n2,dog\n3\n": "line 1: 'cat'",
        "a,b,c\n1,x\n4,5,6\n": "line 2: 'x'",
        ",a,b\nUS,1,2\nDE,3,4\nNA,5,6\n": "line 2: 'US'",
        "1\t2\n##\t4\n5\t6\n": "line 2: '##'",
    }.items():
        refuses_file(text, pattern)
    for value in "#YOK", "#HIÁNYZIK", "#NENÍ_K_DISPOZICI", "#Δ/Υ", "#GETTING_DATA", "#Error":
        refuses_file(f"1,2\n{value},4\n7,8\n", f"line 2: '{value}'")
    for text, want, warning in (
        ("name,score\nalice,3\nbob,4\n7\n", 7, "line 2 .*2 such lines"),
        ("x\nNone\n?\n-\n3\n4\n", [3, 4], "line 2 .*3 such lines"),
        ("a,b\n--,--\n1,2\n", [1, 2], "line 2 .*header"),
        ("2024 in review\n1 2\n", [1, 2], "line 1 .*header"),
        ("1\n#####\n#YOK\n3\n", [1, 3], "line 2 .*'#####'"),
        ("1 2\n##### 4\n5 6\n", [[1, 2], [5, 6]], "line 2 .*comment"),
        ("a,b\n#YOK,4\n7,8\n", [7, 8], "line 2 .*comment"),
    ):
        tu.assert_same(read(text), want, text)
        (line,) = feed(text).stderr.decode().splitlines()
        assert re.search(warning, line), (text, line)
    quiet = [f"1,2\n{line}\n3,4\n" for line in ("# a,2", "#1,2", "#-1,2", "#nan,2", "#note,", '""')]
    quiet += ["#year,2023\n1,2\n3,4\n", "Title\n\n,b\n1,2\n3,4\n", "\t1,2\n\t3,4\n", "1,2\t\n3,4\t"]
    quiet += ["1 2\n# 7\n## 7 8\n3 4\n", "#####\nx\n#####\n1\n2\n#see above\n3\n#7\n4\n"]
    for text in quiet:
        assert read(text).ravel().tolist() == [1, 2, 3, 4] and not feed(text).stderr, text


def csv_refusals():
    for text, pattern in {
        "a,b\n1,2\n\n3\n": "line 4 has 1 cell,.*line 2 has 2",
        "1\n2,5\n": "line 2 has 2 cells",
        "1,2\n3,x\n": "line 2, column 2: 'x'",
        "1,2\ntotal,3\n": "line 2",
        "1,x\n3,4\n": "line 1: 'x'",
        "a,b\n1,2o\n3,4\n": "line 2: '2o'",
        "a,b\n#REF!,2\n3,4\n": "line 2: '#REF!'",
        "a,b\nlost,2\n3,4\n": "line 2: 'lost'",
        "Table,1\n1,2o\n3,4\n": "line 2: '2o'",
        "1.2.3\n4\n": "line 1",
        "1,2\n3,4e": "line 2",
        "1,2\n3,1e999": "line 2",
        '1,2\n3,"4': "line 2",
        "1,2\n" * 200 + "3,4\0\n": "line 201.*zero byte",
        "1,2\n3,4\u00ff\n": "line 2",
        "1.234;2,5\n": "'1.234' may have decimals or thousands",
        "1.234\t2,5\n": "'1.234' may have decimals or thousands",
        "1,234\t5\n": "'1,234' may have decimals or thousands",
        "name,size\ncat,3\n": "line 2 has 'cat'",
        "\n\n": "no numbers",
    }.items():
        refuses_file(text, pattern)
    refuses_file("1,2\n".encode("utf-16")[:-1], "cut short")


def hard_floats():
    random = np.random.default_rng(1)
    any_bits = random.integers(0, 2**64, 3000, "u8").view("f8")
    usual = random.normal(size=20000) * 10.0 ** random.integers(-9, 17, 20000)
    edges = [0.0, -0.0, 0.1, 1e-7, 1e14, 1e15, 1e22, 1e23, 5e-324, 2.0**53, NAN, INF, -INF]
    powers = 10.0 ** np.arange(-9, 20)
    return np.concatenate([any_bits[np.isfinite(any_bits)], usual, powers, edges])


def csv_rounding():
    """Decimals of any length, and those next to halfway between two doubles, round as in Python."""
    x = hard_floats()[:-3]
    cells = [f"{value:.{i % 25}e}" for i, value in enumerate(x) if abs(value) < 1e308]
    cells += [f"{2**53 + 1 + 2 * i}.{tail}" for i in range(9) for tail in ("0", "001", "00000001")]
    halfway = (x[3000:].astype(np.longdouble) + np.nextafter(x[3000:], INF)) / 2
    cells += [np.format_float_scientific(value, 18, unique=False) for value in halfway]
    tu.assert_same(read("\n".join(cells)), [float(cell) for cell in cells])


def csv_writing():
    x = hard_floats()
    assert read(write("csv", x)).tobytes() == x.tobytes()
    tu.assert_same(np.loadtxt(io.BytesIO(write("csv", x))), x)
    for dtype in TYPES[:-2]:
        x = noise(dtype, (4, 3))
        for kind in "csv", "tsv":
            assert read(write(kind, x)).tolist() == x.tolist(), dtype
    assert write("csv", np.array([[1.0, 0.1]]), np.array([[3, -4]])) == b"1.0,0.1\n3,-4\n"
    refuses_record("csv", np.zeros((2, 2, 3)), "reshape")
    refuses_record("csv", np.zeros(2, "c8"), "tcast")
    refuses_record("csv", np.array([b"a"]), "text")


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
