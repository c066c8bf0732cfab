"""A small valid call of each tool of the registry, and running a check for all of them."""

import dataclasses
import os
import pathlib
import re
import shlex
import subprocess

import numpy as np

import process
import tu


def matrix(number):
    return np.sort(np.random.default_rng(number).random((4, 4), np.float32))


def picture(number):
    return np.random.default_rng(number).random((28, 28), np.float32)


def sample(number):
    return {
        "key": f"sample{number}",
        "image": np.full((8, 8, 3), number, np.uint8),
        "boxes": np.float32([[1, 1, 5, 6]]),
        "labels": np.int64([0]),
        "classes": np.array(["cat"]),
    }


@dataclasses.dataclass
class Call:
    """A small valid call, and the ways in which the tool differs from a plain filter."""

    words: str
    record: object = matrix
    writes: str = "stream"  # Or "text", or "dataset".
    folds: bool = False  # It writes only at the end of its input.
    names_files: bool = False  # What it makes says where its input came from.
    is_silent: bool = False  # When all is well, it writes nothing.
    terminal_shows: str = r"\b[fciu]\d+\b"
    reads_streams: bool = True
    needs_a_record: bool = False
    takes_many_files: bool = True
    skips: bool = True
    failure: int = 1


CALLS = {
    "taugment": Call("--noise .1 --seed 1"),
    "tbatch": Call("--size 1"),
    "tbox": Call("area"),
    "tcast": Call("f16 --round stochastic --seed 1"),
    "tcmp": Call(
        "good.npys", writes="text", folds=True, is_silent=True, takes_many_files=False,
        skips=False, failure=2,
    ),
    "tconv": Call("-w [[1,2],[3,4]]"),
    "tdist": Call("normal log-prob"),
    "tfft": Call(""),
    "tfield": Call("--rename x=y"),
    "tfilter": Call("median --size 3"),
    "tgrad": Call("'tcast f64' --dy 1"),
    "tinfo": Call("", writes="text", names_files=True),
    "tlabel": Call(""),
    "tloss": Call("mse --target 0"),
    "tmath": Call("x*2"),
    "tmetric": Call("binary --target 1", folds=True),
    "tnet": Call(shlex.quote(os.environ["DATA"] + "/models/fashion.onnx"), picture),
    "toptim": Call("sgd -p w=0.npy", folds=True),
    "tpipe": Call("'tcast f64 | tcast f16'"),
    "tpool": Call("max --window 2"),
    "tread": Call("", reads_streams=False),
    "tresample": Call("--size 3,5"),
    "tshow": Call("", folds=True, names_files=True, terminal_shows="▀", needs_a_record=True),
    # Its tiles have keys, so --skip-bad marks their stream as a shard.
    "ttile": Call("--size 3", names_files=True, skips=False),
    "twrite": Call("tar dataset.tar", sample, writes="dataset", folds=True),
}


class Tool:
    """A tool in a folder of its own, with three records as files and as one stream."""

    def __init__(self, name):
        self.name, self.call = name, CALLS[name]
        self.records = [self.call.record(number) for number in range(3)]
        self.stream = tu.encode(self.records)
        tu.save("good.npys", *self.records)
        for number, record in enumerate(self.records):
            tu.save(f"{number}.npy", record)
        self.files = ["0.npy", "1.npy", "2.npy"] if self.call.takes_many_files else ["good.npys"]
        self.extension = {"stream": "npys", "text": "txt"}.get(self.call.writes)

    def save_cut(self, path):
        """A record that lacks its last byte."""
        pathlib.Path(path).write_bytes(tu.encode(self.records[:1])[:-1])

    def words(self, *more):
        return [self.name, *shlex.split(self.call.words), *more]

    def run(self, *more, stdin=b"", **options):
        return process.run(self.words(*more), stdin, **options)

    def product(self, words, stdin=b"", status=0, **options):
        """All that a call which succeeds makes, wherever that goes."""
        done = process.run(words, stdin, **options)
        assert done.returncode == status, (done.returncode, done.stderr, words)
        assert status or not done.stderr, (done.stderr, words)
        if self.call.writes != "dataset":
            return done.stdout
        made = pathlib.Path("dataset.tar").read_bytes()
        os.remove("dataset.tar")
        return made

    def assert_failed(self, done, pattern, status=None):
        message = done.stderr.decode()
        assert done.returncode == (status or self.call.failure), (done.returncode, message)
        assert re.fullmatch(f"{self.name}: .*{pattern}.*\n", message), message


def for_every_tool(applies=lambda call: True):
    def decorate(check):
        def run():
            generate = f"{os.environ['BUILD']}/man/generate"
            names = subprocess.check_output([generate, "tools"], text=True).split()
            assert set(names) == set(CALLS), f"tools and CALLS differ: {set(names) ^ set(CALLS)}"
            home, faults = os.getcwd(), []
            for name in names:
                os.mkdir(f"{home}/{name}")
                os.chdir(f"{home}/{name}")
                try:
                    tool = Tool(name)
                    if applies(tool.call):
                        check(tool)
                except (AssertionError, subprocess.TimeoutExpired) as fault:
                    faults.append(f"{name}: {fault!r}"[:1000])
            assert not faults, "\n" + "\n".join(faults)

        return run

    return decorate


def writes_stream(call):
    return call.writes == "stream"


def takes_output(call):
    return call.writes != "dataset"


def reads_streams(call):
    return call.reads_streams
