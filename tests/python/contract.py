"""What every tool owes its caller. Each check runs for all tools of the registry."""

import gzip
import os
import pathlib
import re
import shlex
import shutil

import process
import tu
from every_tool import for_every_tool, reads_streams, takes_output, writes_stream


def is_filter(call):
    return writes_stream(call) and reads_streams(call)


@for_every_tool()
def help_and_version(tool):
    done = process.run([tool.name, "--help"])
    assert done.returncode == 0 and not done.stderr, done
    lines = done.stdout.decode().splitlines()
    assert lines[0].startswith(f"{tool.name}: ") and lines[2] == "Examples:", lines[:3]
    assert any(line.startswith(f"Usage: {tool.name}") for line in lines[4:]), "no usage"
    done = tool.run("--version")
    assert done.returncode == 0 and not done.stderr, done
    assert re.match(rf"{tool.name} \(tensorutils\) \d+\.\d+", done.stdout.decode()), done.stdout


@for_every_tool()
def wrong_call(tool):
    for words in ["--no-such"], ["-j", "0"], ["--seed", "x"], ["--format", "no"], ["-o"]:
        done = tool.run(*tool.files, *words)
        tool.assert_failed(done, words[0].removeprefix("--"), 2)
        assert done.stdout == (b"\x93" if writes_stream(tool.call) else b""), (words, done.stdout)
    for name in "TU_CPU", "TU_THREADS", "TU_SEED":
        if name != "TU_SEED" or "--seed" not in tool.call.words:
            tool.assert_failed(tool.run(*tool.files, env={name: "x"}), name, 2)


@for_every_tool()
def bad_files(tool):
    before = set(os.listdir())
    tool.save_cut("cut.npy")
    pathlib.Path("junk.npy").write_bytes(b"\x01\x02\x03\xff" * 9)
    for name in "absent.npy", "cut.npy", "junk.npy":
        done = tool.run(name)
        tool.assert_failed(done, name[:-4])
        assert done.stdout == b"\x93" or not writes_stream(tool.call), (name, done.stdout)
    assert set(os.listdir()) == before | {"cut.npy", "junk.npy"}, os.listdir()


@for_every_tool(reads_streams)
def cut_pipe(tool):
    before = set(os.listdir())
    output = ["-o", f"out.{tool.extension}"] if tool.extension else []
    for data in b"\x93", tool.stream[:-1], tool.stream + b"\x93":
        for more in [[]] + [["--skip-bad"]] * tool.call.skips:
            tool.assert_failed(tool.run("-", *output, *more, stdin=data), "cut short")
    assert set(os.listdir()) == before, os.listdir()


@for_every_tool(writes_stream)
def failure_travels(tool):
    tool.save_cut("cut.npy")
    for more in [], ["--unbuffered"]:
        done = tool.run(*tool.files, "cut.npy", *more)
        tool.assert_failed(done, "cut short")
        after = process.run(["tcast", "c128", "--floats", "-o", "out.npys"], done.stdout)
        assert after.returncode == 1 and b"cut short" in after.stderr, (more, after)
        assert not os.path.exists("out.npys"), more


@for_every_tool(reads_streams)
def any_source(tool):
    pathlib.Path("packed").write_bytes(gzip.compress(tool.stream))
    shutil.copy("good.npys", "-odd name é.png")
    wanted = tool.product(tool.words("-"), tool.stream)
    assert bool(wanted) != tool.call.is_silent, wanted
    sources = [["packed"], ["--", "-odd name é.png"], tool.files]
    for files in sources + [[]] * tool.call.takes_many_files:
        made = tool.product(tool.words(*files), tool.stream)
        assert made == wanted or tool.call.names_files, files


@for_every_tool(takes_output)
def output_file(tool):
    path = pathlib.Path(f"out.{tool.extension}")
    wanted = tool.product(tool.words(*tool.files))
    assert tool.product(tool.words(*tool.files, "-o", path)) == b"", "-o, and standard output"
    assert path.read_bytes() == wanted, "-o differs"
    path.write_bytes(b"old")
    before = set(os.listdir())
    files = tool.files * tool.call.takes_many_files + ["absent.npy"]
    tool.assert_failed(tool.run(*files, "-o", path), "absent")
    assert path.read_bytes() == b"old" and set(os.listdir()) == before, os.listdir()
    tool.assert_failed(tool.run(*tool.files, "-o", f"absent/{path}"), "absent/out")


@for_every_tool(writes_stream)
def output_names_input(tool):
    wanted = tool.product(tool.words(*tool.files))
    tool.product(tool.words(*tool.files, "-o", "1.npy", "--format", "npys"))
    assert pathlib.Path("1.npy").read_bytes() == wanted, "the bytes differ"


@for_every_tool(takes_output)
def closed_pipe(tool):
    reader, writer = os.pipe()
    os.close(reader)
    for words in tool.files, ["--help"]:
        assert tool.run(*words).stdout or (tool.call.is_silent and words == tool.files), words
        done = tool.run(*words, stdout=writer)
        assert (done.returncode, done.stderr) == (0, b""), done
    os.close(writer)


@for_every_tool(lambda call: not call.is_silent)
def full_disk(tool):
    before = set(os.listdir())
    output = ["-o", f"out.{tool.extension}"] if tool.extension else []
    tool.assert_failed(tool.run(*tool.files, *output, file_limit=10), "too large")
    assert set(os.listdir()) == before, os.listdir()
    if takes_output(tool.call):
        with open("/dev/full", "wb") as full:
            tool.assert_failed(tool.run(*tool.files, stdout=full), "No space left")


@for_every_tool()
def same_bytes(tool):
    files = tool.files * (12 if tool.call.takes_many_files and writes_stream(tool.call) else 1)
    files = files if tool.call.reads_streams else tool.files
    wanted = tool.product(tool.words(*files, "-j", "1"))
    assert tool.product(tool.words(*files, "-j", "5")) == wanted, "-j 5"
    assert tool.product(tool.words(*files), env={"TU_THREADS": "3"}) == wanted, "TU_THREADS"
    words = tool.words(*(["-"] if tool.call.reads_streams else files))
    wanted = tool.product(words, tool.stream)
    assert tool.product(["tpipe", shlex.join(words)], tool.stream) == wanted, "tpipe"


@for_every_tool(lambda call: call.skips)
def skip_bad(tool):
    wanted = tool.product(tool.words(*tool.files))
    assert tool.product(tool.words(*tool.files, "--skip-bad")) == wanted, "nothing is bad"
    tool.save_cut("1cut.npy")
    words = tool.words("0.npy", "1.npy", "1cut.npy", "2.npy", "--skip-bad", "-q")
    assert tool.product(words, status=3) == wanted, "the output is not whole"
    tool.assert_failed(process.run(words), "1cut", 3)


@for_every_tool(lambda call: is_filter(call) and not call.folds)
def coprocess(tool):
    """Each answer arrives before the next record is sent: whole, or but for its last byte."""
    sizes = [len(tool.product(tool.words(), tu.encode(tool.records[:n]))) for n in (1, 2, 3)]
    for more, held in (["--unbuffered"], 0), ([], 1):
        with process.start(tool.words("-j", "4", *more)) as child:
            received = b""
            for record, size in zip(tool.records, sizes):
                child.stdin.write(tu.encode([record]))
                received += process.receive(child.stdout, size - held - len(received))
                assert len(received) == size - held, (more, len(received), size)
            child.stdin.close()
            assert len(child.stdout.read()) == held and child.wait() == 0, more


@for_every_tool(lambda call: reads_streams(call) and call.takes_many_files)
def empty_stream(tool):
    done = tool.run()
    if tool.call.needs_a_record:
        tool.assert_failed(done, "no record")
    else:
        assert (done.returncode, done.stderr) == (0, b""), done
        assert tool.call.folds or not writes_stream(tool.call) or not done.stdout, done.stdout


@for_every_tool(writes_stream)
def terminal(tool):
    shown = process.on_terminal(tool.words(*tool.files))
    assert b"\x93NUMPY" not in shown and re.search(tool.call.terminal_shows.encode(), shown), shown


@for_every_tool()
def progress_and_quiet(tool):
    done = tool.run(*tool.files, "--progress")
    assert done.returncode == 0 and re.search(rb"\d+ records? in", done.stderr), done.stderr
    done = tool.run(*tool.files, "--progress", "-q")
    assert (done.returncode, done.stderr) == (0, b""), done
