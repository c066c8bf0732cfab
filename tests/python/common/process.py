"""Running tools under chosen conditions: limits, pipes held open, terminals."""

import contextlib
import os
import pty
import resource
import select
import subprocess
import time

PATIENCE = int(os.environ.get("PATIENCE", 120))  # As tests/run says.
BASH = ["bash", "-e", "-o", "pipefail", "-c"]


def run(words, stdin=b"", stdout=subprocess.PIPE, env=None, file_limit=None, memory_limit=None):
    def set_limits():
        for kind, most in (resource.RLIMIT_FSIZE, file_limit), (resource.RLIMIT_AS, memory_limit):
            if most:
                resource.setrlimit(kind, (most, most))

    return subprocess.run(
        words,
        input=stdin,
        stdout=stdout,
        stderr=subprocess.PIPE,
        env={**os.environ, **(env or {})},
        preexec_fn=set_limits if file_limit or memory_limit else None,
        timeout=PATIENCE,
    )


def shell(script):
    """What a bash script prints. Every command of it must succeed."""
    done = run([*BASH, script])
    assert done.returncode == 0, (script, done.returncode, done.stderr)
    return done.stdout


def peak_memory(script):
    """The most bytes that any one process of a bash script had resident. It must succeed."""
    with subprocess.Popen([*BASH, script]) as child:
        _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, script
    return usage.ru_maxrss * 1024


@contextlib.contextmanager
def start(words, **options):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(words, bufsize=0, **{**pipes, **options}) as child:
        try:
            yield child
        finally:
            child.kill()


def receive(pipe, least):
    """What has arrived once there are `least` bytes, or the pipe has ended."""
    data = b""
    while len(data) < least:
        assert select.select([pipe], [], [], PATIENCE)[0], f"{len(data)} of {least} bytes came"
        more = os.read(pipe.fileno(), 1 << 20)
        if not more:
            break
        data += more
    return data


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)


def read_terminal(master):
    shown = b""
    with contextlib.suppress(OSError):  # Linux reports the end as an error.
        while more := os.read(master, 1 << 16):
            shown += more
    os.close(master)
    return shown


def on_terminal(words):
    """What a command that succeeds shows when a terminal is its standard output and error."""
    master, terminal = pty.openpty()
    with start(words, stdin=subprocess.DEVNULL, stdout=terminal, stderr=terminal) as child:
        os.close(terminal)
        shown = read_terminal(master)
        assert child.wait() == 0, shown
    return shown
