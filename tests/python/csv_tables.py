"""CSV against NumPy and Python's own parsers, and files that have two readings."""

import csv
import io
import itertools
import json
import re
import subprocess

import numpy as np

import tu
from dataset_files import PNG, has, put, says
from format_io import (
    INF,
    NAN,
    TYPES,
    feed,
    hard_floats,
    noise,
    read,
    refuses_file,
    refuses_record,
    write,
)


def spellings():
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
        "1.5|2\n-3|4000\n",
        "1,5\t2\n-3\t4 000,0\n",
        "Run 7 of 2024\n1.5 2\n-3 4000\n",
        "3D scan\n1.5,2\n-3,4000\n",
        "2theta,counts\n1.5,2\n-3,4000\n",
        "Date: 2024-01-01\nOperator: Bob\n\n1.5 2\n-3 4000\n",
        "Na,K\n1.5,2\n-3,4000\n",
        "x, y\n1.5,2\n-3,4000\n",
        "Two words\n\nx y\n1.5 2\n-3 4000\n",
        "Trial #,x\n1.5,2 # first\n-3,4000\n",
        '"Stray\n1.5,2\n"-3",4000\n',
        "Проба 1;Проба 2\n1,5;2\n-3;4000\n".encode("cp1251"),
    ):
        tu.assert_same(read(text), [[1.5, 2], [-3, 4000]], text)
        assert not feed(text).stderr, text


def shapes_and_types():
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
        "sep=;\nWert\n1,5\n2,25\n": [1.5, 2.25],
        "value\nNone\n4.5\n": [NAN, 4.5],
        "#N/A 1\n2 #N/A\n": [[NAN, 1], [2, NAN]],
        '"1,234.50"\n"1,000,000"\n': [1234.5, 1e6],
        "a,b\n1,05\n2,234.50\n": [[1, 5], [2, 234.5]],
        "1,234.5\n2,34.5\n": [[1, 234.5], [2, 34.5]],
        ",0,1\n0,.5,2.\n1,3.5,4.\n": [[0, 0.5, 2], [1, 3.5, 4]],
        ",0\n0,7\n1,8\n": [[0, 7], [1, 8]],
        "0\n0.5\n1\n": [0, 0.5, 1],
        "Na\n7\n8\n": [7, 8],
        '"1,000,000"\n500\n': [1000000, 500],
        "-0;1": [0, 1],
        "nan -Inf Infinity\n": [NAN, -INF, INF],
        "9223372036854775807,-9223372036854775808": [2**63 - 1, -(2**63)],
        "1,18446744073709551615": np.array([1, 2**64 - 1], "u8"),
        "-1,18446744073709551615": [-1.0, 2.0**64],
        "18446744073709551616;1": [2.0**64, 1.0],
    }.items():
        tu.assert_same(read(text), want, text)
    assert np.signbit(read("-0,0,1.5,-00,+0")).tolist() == [True, False, False, True, False]
    assert b"last column" in feed("1,2,\n3,4,\n").stderr


def from_other_writers():
    x = np.random.default_rng(2).normal(size=(5, 3)) * 1000
    tops = [], [["a", "b c", "d"]], [["Results"], [], ["a", "b c", "d"]]
    quotings = csv.QUOTE_MINIMAL, csv.QUOTE_ALL
    for delimiter, top, quoting in itertools.product(",;\t|", tops, quotings):
        for mark in ".,":
            text = io.StringIO()
            rows = [[repr(value).replace(".", mark) for value in row] for row in x.tolist()]
            csv.writer(text, delimiter=delimiter, quoting=quoting).writerows(top + rows)
            tu.assert_same(read(text.getvalue()), x, text.getvalue())


def comments():
    for value in "#YOK", "#HIÁNYZIK", "#NENÍ_K_DISPOZICI", "#Δ/Υ", "#Error", "##", "#####":
        for form in "1,2\n{},4\n7,8\n", "a,b\n{},4\n7,8\n", "1 2\n{} 4\n", "1\n{}\n3\n":
            refuses_file(form.format(value), f"line 2.*'{value}'")
    quiet = [f"1,2\n{line}\n3,4\n" for line in ("# a,2", "#1,2", "#-1,2", "#nan,2", "#note,", ",")]
    quiet += ["#Year,2023\n1,2\n3,4\n", "Title\n\n,b\n1,2\n3,4\n", "\t1,2\n\t3,4\n", "1,2\t\n3,4\t"]
    quiet += ["1 2\n# 7\n## 7 8\n3 4\n", "#####\n#X\n#####\n1\n2\n#see above\n3\n#7\n4\n"]
    for text in quiet:
        assert read(text).ravel().tolist() == [1, 2, 3, 4] and not feed(text).stderr, text


def through_tread(text, options):
    put("t.csv", text)
    command = f"tread {options} t.csv | tfield --get x"
    done = subprocess.run(command, shell=True, capture_output=True)
    assert done.returncode == 0 and not done.stderr, (text, options, done.stderr)
    return tu.decode(done.stdout)[0]


def two_readings():
    """The command that the message gives has the first reading, and the options the second."""
    for text, first, options, second in (
        ("Wert\n1,5\n2,25\n", [1.5, 2.25], "--delimiter ,", [[1, 5], [2, 25]]),
        ("0,05\n2,7\n", [0.05, 2.7], "--delimiter ,", [[0, 5], [2, 7]]),
        ('""\n1,5\n', [NAN, 1.5], "--delimiter ,", [1, 5]),
        ("-0,5\n2,7\n", [-0.5, 2.7], "--decimal ,", [-0.5, 2.7]),
        ("1,5\n2\n", [1.5, 2], "--decimal ,", [1.5, 2]),
        ("2\n1,5\n", [2, 1.5], "--decimal ,", [2, 1.5]),
        ("1,234.50\n2,000.25\n", [1234.5, 2000.25], "--delimiter ,", [[1, 234.5], [2, 0.25]]),
        ("9.50\n2,000.25\n", [9.5, 2000.25], "--delimiter ';'", [9.5, 2000.25]),
        ("1.234,5\n", 1234.5, "--delimiter ,", [1.234, 5]),
        ("1 234,5\n", 1234.5, "--delimiter space", [1, 234.5]),
        ("n\n1,234\n", 1.234, "--delimiter ';' --decimal .", 1234),
        ("1,234\t5\n", [1.234, 5], "--decimal .", [1234, 5]),
        ("1.234;187\n", [1.234, 187], "--decimal ,", [1234, 187]),
        ("1.234;2,500\n", [1.234, 2500], "--decimal ,", [1234, 2.5]),
        ("0,1\n.5,2.\n", [0.5, 2], "--skip-lines 0", [[0, 1], [0.5, 2]]),
        ("0,1\n7,2.5\n", [7, 2.5], "--skip-lines 0", [[0, 1], [7, 2.5]]),
        ("0\n.5\n2.\n", [0.5, 2], "--skip-lines 0", [0, 0.5, 2]),
        (",0,1\n7,2,3\n", [7, 2, 3], "--skip-lines 0", [[NAN, 0, 1], [7, 2, 3]]),
        (",2023\n0,2.5\n", [0, 2.5], "--skip-lines 0", [[NAN, 2023], [0, 2.5]]),
        ("0;1\n7;8\n", [7, 8], "--skip-lines 0", [[0, 1], [7, 8]]),
        ("0|1\n7|8\n", [7, 8], "--skip-lines 0", [[0, 1], [7, 8]]),
        ('"0","1"\n"7","8"\n', [7, 8], "--skip-lines 0", [[0, 1], [7, 8]]),
        ('"2023","2024"\n7,8\n', [7, 8], "--skip-lines 0", [[2023, 2024], [7, 8]]),
        ('"","1","2"\n"1",7,8\n', [1, 7, 8], "--skip-lines 0", [[NAN, 1, 2], [1, 7, 8]]),
        (",2023,2024\n5,7,8\n", [5, 7, 8], "--skip-lines 0", [[NAN, 2023, 2024], [5, 7, 8]]),
        ("mass, kg\n1,5\n2,25\n", [1.5, 2.25], "--delimiter ,", [[1, 5], [2, 25]]),
        ("sum\n1 234\n2 345\n", [1234, 2345], "--delimiter space", [[1, 234], [2, 345]]),
        ("year;2023\n3;4\n", [3, 4], "--skip-lines 1", [3, 4]),
        ("t;x\ns;mm\n3;4\n", [3, 4], "--skip-lines 1", [3, 4]),
        ("2024\n3,-4\n", [3, -4], "--skip-lines 1", [3, -4]),
    ):
        message = refuses_file(text, "line").stderr.decode()
        advice = re.search(r'"tread (.*) FILE \|"', message)
        assert advice, (text, message)
        advised = advice[1].replace("N", "1")
        if re.search(r",\d{3}\.", text):
            advised = advised.replace("--decimal ,", re.search(r"or (--decimal \.)", message)[1])
        tu.assert_same(through_tread(text, advised), first, text)
        tu.assert_same(through_tread(text, options), second, text)


def options():
    tu.assert_same(through_tread('[1]\n1:2\n', "--skip-lines 1 --delimiter :"), [1, 2])
    tu.assert_same(through_tread("\t1,5\n", "--delimiter tab"), [NAN, 1.5])
    tu.assert_same(through_tread('"1,500","2"\n', "--decimal ,"), [1.5, 2])
    put("t.csv", "1.5;2\n3.5;4\n")
    says("tread t.csv --decimal ,", 1, "'1.5'")
    says("tread t.csv --skip-lines 9", 1, "no numbers")
    for bad in "", ";;", "1", ".", "é":
        says(["tread", "t.csv", "--delimiter", bad], 2, "--delimiter")
    says("tread t.csv --decimal comma", 2, "--decimal")
    put("d/a.png", PNG)
    options = " --delimiter : --decimal , --skip-lines 1"
    put("t.csv", "file:label\nfile:xmin:ymin:xmax:ymax:area\nd/a.png:1,5:2:3:1.400:2,5\n")
    record = tu.one("tread t.csv" + options)
    has(record, boxes=[[1.5, 2, 3, 1400]], box_attributes=[b'{"area":2.5}'])
    put("d/metadata.csv", "Title\nfile_name:mass:code\na.png:1.234,5:007\n")
    has(tu.one("tread d" + options), mass=1234.5, code=b"007")


def text_stays_whole():
    for name in "a.png", "#1.png":
        put("d/" + name, PNG)
    put("d/metadata.csv", "# By hand.\nfile_name,text\na.png,5 #suns\n#Later:\n#1.png,x\n")
    assert [r["text"].item() for r in tu.run("tread d")] == [b"5 #suns", b"x"]
    put("d/t.csv", "file,x,y,w,h,class,note\n# None.\n#1.png,1,2,3,4,bus #7,None\n#end\n")
    record = tu.one("tread d/t.csv")
    has(record, key=b"#1", classes=[b"bus #7"])
    assert json.loads(record["box_attributes"][0]) == {"note": "None"}
    put("d/t.csv", "file,width,height,xmin,ymin,xmax,ymax\na.png,80.0,40.0,2,4,6,8\n")
    has(tu.one("tread d/t.csv"), boxes=[[1, 2, 3, 4]])
    put("d/t.csv", "file;width;height;xmin;ymin;xmax;ymax\na.png;4.000;2.000;200;400;600;800\n")
    says("tread d/t.csv", 1, "--decimal")
    has(tu.one("tread d/t.csv --decimal ,"), boxes=[[2, 4, 6, 8]])


def box_columns():
    put("a.png", PNG)
    for text in (
        "file,xmin,ymin,xmax,ymax\na.png,.25,.25,.75,.5\n",
        "file,x_center,y_center,w,h\na.png,20,7.5,20,5\n",
        "file,cx,cy,w,h\na.png,.5,.375,.5,.25\n",
        "file,box_w,box_h,x,y\na.png,20,5,10,5\nfile,box_w,box_h,x,y\n",
    ):
        put("t.csv", text)
        has(tu.one("tread t.csv"), boxes=[[10, 5, 30, 10]])
    for text, cause in (
        ("file,x,y,w,h\na.png,.5,.5,.2,.2\n", "cx and cy"),
        ("file,width,height,x,y\na.png,40,20,1,2\n", "box_width"),
        ("file,x1,y1,x2,y2,x3,y3,x4,y4\na.png,1,1,9,1,9,9,1,9\n", "four corners"),
        ("file,width,x0,y0,x1,y1\na.png,40,1,2,3,4\na.png,80,1,2,3,4\n", "line 3: an earlier"),
    ):
        put("t.csv", text)
        says("tread t.csv", 1, cause)


def refusals():
    for text, pattern in {
        "a,b\n1,2\n\n3\n": "line 4 has 1 cell,.*line 2 has 2",
        "1\n2,5\n": "line 2 has 2 cells",
        "1,2\n3,x\n": "line 2, column 2: 'x'",
        "1,2\ntotal,3\n": "line 2",
        "1,x\n3,4\n": "line 1: 'x'",
        "a,b\n1,2o\n3,4\n": "line 2: '2o'",
        "a,b\n#REF!,2\n3,4\n": "line 2: '#REF!'",
        "a,b\nlost,2\n3,4\n": "line 2: 'lost'",
        "Table,1\n1,2o\n3,4\n": "line 1: 'Table'",
        "about 1.5,2.25\n3.5,4.75\n": "line 1: 'about 1.5'",
        "1,cat\n2,dog\n3\n": "line 1: 'cat'",
        "name,score\nalice,3\nbob,4\n7\n": "line 2: 'alice'",
        "a b c\n1 x\n4 5 6\n": "line 2: 'x'",
        "a,b\nERROR\n1,2\n": "line 2: 'ERROR'",
        "a,b\n-,1\n3,4\n": "line 2: '-'",
        "lost,12%\n3,4\n": "line 1: 'lost'",
        "12kg,13kg\n3,4\n": "line 1: '12kg'",
        "1.5.2.5\n3.5,4.5\n": "line 1: '1.5.2.5'",
        "--,--\n1,2\n": "line 1: '--'",
        ",a,b\nUS,1,2\nDE,3,4\nNA,5,6\n": "line 2: 'US'",
        "x\nmissing\n3\n": "line 2: 'missing'",
        "#DIV/0!\n3\n": "line 1: '#DIV/0!'",
        "1,2\n#N/A,x\n": "line 2, column 2: 'x'",
        "0,1\n,5\n1.5,6\n": "line 1 may be pandas' header",
        "####;2\n3;4\n": "line 1: '####'",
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
    refuses_file("1,2\n".encode("utf-16")[:-1], "not UTF-16")
    text = "1;2\n3;4\xa0000\n".encode("cp1252")
    refuses_file(text, "line 2.*--encoding")
    refuses_file("a;b\n4\xa0000;1\n2;3\n".encode("cp1252"), "--encoding")
    assert tu.decode(feed(text, "--encoding", "cp1252").stdout)[0].tolist() == [[1, 2], [3, 4000]]


def rounding():
    """Decimals of any length, and those next to halfway between two doubles, round as in Python."""
    x = hard_floats()[:-3]
    cells = [f"{value:.{i % 25}e}" for i, value in enumerate(x) if abs(value) < 1e308]
    cells += [f"{2**53 + 1 + 2 * i}.{tail}" for i in range(9) for tail in ("0", "001", "00000001")]
    halfway = (x[3000:].astype(np.longdouble) + np.nextafter(x[3000:], INF)) / 2
    cells += [np.format_float_scientific(value, 18, unique=False) for value in halfway]
    tu.assert_same(read("\n".join(cells)), [float(cell) for cell in cells])


def writing():
    x = hard_floats()
    assert read(write("csv", x)).tobytes() == x.tobytes()
    tu.assert_same(np.loadtxt(io.BytesIO(write("csv", x))), x)
    for dtype in TYPES[:-2]:
        x = noise(dtype, (4, 3))
        for kind in "csv", "tsv":
            assert read(write(kind, x)).tolist() == x.tolist(), dtype
    for rows in [[0, 1, 2], [3, 4, 5]], [[1, 5], [2, 25]], [[1, 234, 567], [2, 345, 678]], [0, 1]:
        for kind, x in itertools.product(("csv", "tsv"), (np.array(rows), np.array(rows, float))):
            tu.assert_same(read(write(kind, x)), x)
    assert write("csv", np.array([[1.0, 0.1]]), np.array([[3, -4]])) == b"1.0,0.1\n3,-4\n"
    refuses_record("csv", np.zeros((2, 2, 3)), "reshape")
    refuses_record("csv", np.zeros(2, "c8"), "tcast")
    refuses_record("csv", np.array([b"\xff"]), "UTF-8")
