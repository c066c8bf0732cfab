"""Control characters in keys, names, texts and paths."""

import json
import os
import re
import subprocess
import unicodedata

import numpy as np

import process
import tu
from dataset_files import PIXELS, put

CONTROLS = "\x07\x1b\x7f\x85\x9b"
NASTY = "é" + CONTROLS + "2J猫"


def shown_by(words):
    """What a terminal gets from a command, which may fail, but for tshow's own colours."""
    master, terminal = os.openpty()
    with subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=terminal, stderr=terminal):
        os.close(terminal)
        return re.sub(rb"\x1b\[[0-9;]*m", b"", process.read_terminal(master))


def terminal():
    for text in NASTY.encode(), "é".encode() + b"\x9b2J\xe7":
        box = dict(boxes=np.float32([[0, 0, 30, 15]]), labels=[0], classes=np.array([text]))
        record = dict(key=np.array(text), image=PIXELS, **box)
        tu.save("a.npys", record)
        tu.save("b.npys", dict(record, classes=np.array([b"c"]), scores=np.float32([1])))
        put("name.json", json.dumps({NASTY: 1}))
        put(os.fsdecode(text + b".npy"), tu.encode([dict(key=np.array(text), y=1)]))
        for words in (
            ["tinfo", "--values", "a.npys", "name.json"],
            ["tinfo", "--json", "--values", "a.npys"],
            ["tinfo", "--total", "a.npys"],
            ["tfield", "a.npys", "name.json"],
            ["tfield", "--format", "json", "name.json"],
            ["tcmp", "a.npys", "b.npys"],
            ["tcmp", "a.npys", text + b".npy"],
            ["tshow", "a.npys"],
            ["tcast", "u8", "-f", "absent", "a.npys"],
            ["tcast", "u8", "-f", "absent", "--skip-bad", "a.npys"],
            ["tread", "-v", text + b".npy"],
            ["tfield", text],
        ):
            shown = shown_by(words).decode()
            assert "é" in shown or "▀" in shown, (words, shown)
            assert {c for c in shown if unicodedata.category(c) == "Cc"} <= set("\r\n"), words


def escapes():
    line = tu.call("tfield --format json", dict(key=np.array(NASTY.encode()))).stdout.decode()
    assert json.loads(line) == dict(key=NASTY) and not set(line) & set(CONTROLS), line
    assert "é" in line and "猫" in line, line
