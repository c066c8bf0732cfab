"""What a tool leaves when it is interrupted, and what it shows while it works."""

import os
import pathlib
import pty
import select
import signal
import time

import numpy as np

import process
import tu
from faults.mishaps import feed, interruptible

RECORD = tu.encode([np.arange(20000, dtype="f4")])
SMALL = tu.encode([np.float32([1, 2])])


def signal_while_writing(number):
    """The files that are left beside the old one, which must be whole."""
    for name, more in ("out.npys", []), ("out.npys", ["--stack"]), ("out.npy", ["--stack"]):
        pathlib.Path(name).write_bytes(b"old")
        with interruptible(["tcast", "f64", "-o", name, *more]) as child:
            feed(child, RECORD * 3)
            child.send_signal(number)
            assert child.wait() == -number and child.stderr.read() == b""
        assert pathlib.Path(name).read_bytes() == b"old"
        os.remove(name)
    return os.listdir()


def signals_while_writing():
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        assert not signal_while_writing(number), number
    signal_while_writing(signal.SIGKILL)


def killed_while_writing():
    assert not signal_while_writing(signal.SIGKILL)


def assert_next_stage_fails(stream):
    done = process.run(["tcast", "f32", "-o", "next.npys"], stream)
    assert done.returncode == 1 and b"earlier stage failed" in done.stderr, (stream[:20], done)
    assert not os.path.exists("next.npys")


def killed_in_a_pipe():
    for records in SMALL, SMALL * 100, RECORD:
        with interruptible(["tcast", "f32"]) as child:
            feed(child, records)
            sent = process.receive(child.stdout, len(records) - 1)
            child.kill()
            assert_next_stage_fails(sent + child.stdout.read())
    with interruptible(["tcast", "f32"]) as child:
        feed(child, SMALL[:20])
        child.terminate()
        assert_next_stage_fails(child.stdout.read())


def first_record_leaves_at_once():
    """The tool never waits for input, and is kept from ending by its unread messages."""
    pathlib.Path("small.npy").write_bytes(SMALL)
    with process.start(["tcast", "f32", "-j1", "--skip-bad", "small.npy", *["no"] * 9000]) as child:
        sent = process.receive(child.stdout, 1)
        child.kill()
        assert_next_stage_fails(sent + child.stdout.read())


def input_shrinks():
    for to in "f32", "f64":
        tu.save("x.npy", np.ones(3 << 20, "f4"))
        with process.start(["tcast", to, "x.npy"]) as child:
            sent = process.receive(child.stdout, 1)
            os.truncate("x.npy", 1000)
            sent += child.stdout.read()
            message = child.stderr.read()
            assert child.wait() == 1 and message.count(b"\n") == 1 and b"shrank" in message, message
        assert_next_stage_fails(sent)


def operand_shrinks():
    tu.save("mean.npy", np.zeros(20000))
    with process.start(["tcast", "f32", "--mean", "mean.npy"]) as child:
        feed(child, RECORD[:20])
        os.truncate("mean.npy", 0)
        child.stdin.write(RECORD[20:])
        assert child.wait() == 1 and b"shrank" in child.stderr.read()
        assert_next_stage_fails(child.stdout.read())


def progress_on_a_terminal():
    tu.save("x.npy", [1])
    started = time.monotonic()
    shown = process.on_terminal(["tcast", "u8", "x.npy", "-o", "quick.npy"])
    assert shown == b"" or time.monotonic() - started >= 1, "it shows only after a second"
    master, terminal = pty.openpty()
    with process.start(["tcast", "u8", "-o", "out.npys"], stderr=terminal) as child:
        os.close(terminal)

        def shows_something():
            feed(child, SMALL)
            return select.select([master], [], [], 0.1)[0]

        process.wait_until(shows_something)
        child.stdin.close()
        shown = process.read_terminal(master)
        assert child.wait() == 0, shown
    assert shown.startswith(b"\rtcast: ") and b" records in " in shown, shown
    assert shown.endswith(b"\r\x1b[K") and b"\n" not in shown, shown


def terminal_view():
    tu.save("r.npy", {"key": "first", "x": np.float32([[1.5, 2, 3]])})
    shown = process.on_terminal(["tcast", "-q", "f16", "r.npy"])
    assert all(word in shown for word in (b"key", b"first", b"f16", b"1.5")), shown
    wanted = process.shell("tcast f16 r.npy | tinfo --values")
    assert shown.split() == wanted.split()[2:], (shown, wanted)
    shown = process.on_terminal(["tcast", "-q", "f16", "r.npy", "--format", "npy"])
    assert shown.startswith(b"\x93NUMPY"), shown
