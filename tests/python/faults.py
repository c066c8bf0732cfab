"""What a tool leaves when it is interrupted, and what it shows while it works."""

import contextlib
import fcntl
import itertools
import os
import pathlib
import pty
import select
import shutil
import signal
import subprocess
import termios

import numpy as np

import process
import tu

RECORD = tu.encode([np.arange(20000, dtype="f4")])
SMALL = tu.encode([np.float32([1, 2])])


def feed(child, data):
    """Returns when the child has taken it all, and so has its output open and its handlers set."""
    child.stdin.write(data)
    process.wait_until(lambda: fcntl.ioctl(child.stdin, termios.FIONREAD, bytes(4)) == bytes(4))


def has_nameless_files():
    with contextlib.suppress(OSError):
        os.close(os.open(".", os.O_TMPFILE | os.O_RDWR))
        return True
    return False


@contextlib.contextmanager
def waiting(words, **options):
    """A child that takes interrupts, even if the tests were started in the background."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    with process.start(words, **options) as child:
        yield child


def contents(path):
    """A file's bytes, or those of all files in a folder by name."""
    if path.is_dir():
        return {str(file): file.read_bytes() for file in path.rglob("*") if file.is_file()}
    return path.read_bytes() if path.exists() else None


def remove(path):
    shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)


def refuse_each_allocation(words, path, status=1):
    """Whichever fails, the call makes what it should at `path`, or says why not in one line."""
    assert process.run(words).returncode == 0, words
    wanted = contents(path)
    for number in itertools.count(1):
        remove(path)
        env = {"LD_PRELOAD": os.environ["SCARCE_MEMORY"], "REFUSED_ALLOCATION": str(number)}
        done = process.run(words, env=env)
        made, what = contents(path), (words, number, done.returncode, done.stderr)
        if done.returncode == 77:
            assert number > 5, what
            return
        if done.returncode == 0:
            assert made == wanted, what
        else:
            assert done.returncode == status and done.stderr.count(b"\n") == 1, what
            assert b"memory" in done.stderr, what
            assert made is None or (path.is_dir() and made.items() <= wanted.items()), what


def signals_while_writing():
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL:
        for name, more in ("out.npys", []), ("out.npys", ["--stack"]), ("out.npy", ["--stack"]):
            pathlib.Path(name).write_bytes(b"old")
            with waiting(["tcast", "f64", "-o", name, *more]) as child:
                feed(child, RECORD * 3)
                child.send_signal(number)
                assert child.wait() == -number and child.stderr.read() == b""
            assert pathlib.Path(name).read_bytes() == b"old"
            os.remove(name)
            assert not os.listdir() or (number == signal.SIGKILL and not has_nameless_files())


def assert_next_stage_fails(stream):
    done = process.run(["tcast", "f32", "-o", "next.npys"], stream)
    assert done.returncode == 1 and b"earlier stage failed" in done.stderr, (stream[:20], done)
    assert not os.path.exists("next.npys")


def killed_in_a_pipe():
    for records in SMALL, SMALL * 100, RECORD:
        with waiting(["tcast", "f32"]) as child:
            feed(child, records)
            sent = process.receive(child.stdout, len(records) - 1)
            child.kill()
            assert_next_stage_fails(sent + child.stdout.read())
    with waiting(["tcast", "f32"]) as child:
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
    assert process.on_terminal(["tcast", "u8", "x.npy", "-o", "quick.npy"]) == b""
    master, terminal = pty.openpty()
    with process.start(["tcast", "u8", "-o", "out.npys"], stderr=terminal) as child:
        os.close(terminal)

        def shows_something():
            feed(child, SMALL)
            return select.select([master], [], [], 0.1)[0]

        process.wait_until(shows_something)
        child.stdin.close()
        shown = process.read_terminal(master)
    assert shown.startswith(b"\rtcast: ") and b" records in " in shown, shown
    assert shown.endswith(b"\r\x1b[K") and b"\n" not in shown, shown


def terminal_view():
    tu.save("r.npy", {"key": "first", "x": np.float32([[1.5, 2, 3]])})
    shown = process.on_terminal(["tcast", "f16", "r.npy"])
    assert all(word in shown for word in (b"key", b"first", b"f16", b"1.5")), shown
    wanted = subprocess.check_output("tcast f16 r.npy | tinfo --values", shell=True)
    assert shown.split() == wanted.split()[2:], (shown, wanted)
    assert process.on_terminal(["tcast", "f16", "r.npy", "--format", "npy"]).startswith(b"\x93NUM")
