"""What the tests of mishaps share."""

import contextlib
import fcntl
import itertools
import os
import shutil
import signal
import termios

import numpy as np

import process
import tu
from dataset_files import files

STATUS_TOO_FEW = 77  # That of tests/preload/scarce_memory.c.


def feed(child, data):
    """Returns when the child has taken it all, and so has its output open and its handlers set."""
    while data:  # A write ends early if this process is stopped meanwhile.
        data = data[child.stdin.write(data):]
    process.wait_until(lambda: fcntl.ioctl(child.stdin, termios.FIONREAD, bytes(4)) == bytes(4))


def has_nameless_files():
    with contextlib.suppress(OSError):
        os.close(os.open(".", os.O_TMPFILE | os.O_RDWR))
        return True
    return False


@contextlib.contextmanager
def interruptible(words, **options):
    """A child that takes interrupts, even if the tests were started in the background."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    with process.start(words, **options) as child:
        yield child


def contents(path):
    """A file's bytes, or those of all files in a folder by name."""
    if path.is_dir():
        return files(path)
    return path.read_bytes() if path.exists() else None


def remove(path):
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def refuse_each_allocation(words, path, status=1):
    """Whichever fails, the call makes what it should at `path`, or says why not in one line."""
    assert process.run(words).returncode == 0, words
    wanted = contents(path)
    for number in itertools.count(1):
        remove(path)
        env = {"LD_PRELOAD": os.environ["SCARCE_MEMORY"], "REFUSED_ALLOCATION": str(number)}
        done = process.run(words, env=env)
        made, what = contents(path), (words, number, done.returncode, done.stderr)
        if done.returncode == STATUS_TOO_FEW:
            assert number > 5, what
            return
        if done.returncode == 0:
            assert made == wanted, what
        else:
            assert done.returncode == status and done.stderr.count(b"\n") == 1, what
            assert b"memory" in done.stderr, what
            assert made is None or (path.is_dir() and made.items() <= wanted.items()), what


def save_small_dataset():
    """As set.npys: two pictures of a few pixels, with a box each."""
    sample = {"boxes": np.float32([[1, 1, 3, 4]]), "labels": [0], "classes": ["chat é"]}
    image = np.arange(75, dtype="u1").reshape(5, 5, 3)
    tu.save("set.npys", *({"key": key, "image": image, **sample} for key in ("à b", "c")))
