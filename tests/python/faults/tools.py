"""Mishaps and odd surroundings, for every tool of the registry."""

import os
import pathlib
import shlex
import shutil
import signal

import numpy as np

import process
import tu
from every_tool import for_every_tool, takes_output
from faults.mishaps import (
    feed,
    has_nameless_files,
    interruptible,
    refuse_each_allocation,
    save_small_dataset,
)


def output_of(tool, stem="out"):
    """The file that the tool is to write, and the words that say so."""
    if not tool.extension:
        return pathlib.Path("dataset.tar"), []
    return pathlib.Path(f"{stem}.{tool.extension}"), ["-o", f"{stem}.{tool.extension}"]


@for_every_tool()
def interrupted(tool):
    path, output = output_of(tool)
    path.write_bytes(b"old")
    before = set(os.listdir())
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGKILL:
        with interruptible(tool.words("-", *output)) as child:
            feed(child, tool.stream[:-1])
            child.send_signal(number)
            assert child.wait() == -number, (number, child.stderr.read())
        assert path.read_bytes() == b"old", number
        if number != signal.SIGKILL or has_nameless_files():
            assert set(os.listdir()) == before, os.listdir()


@for_every_tool(lambda call: call.reads_streams and call.takes_many_files)
def input_shrinks(tool):
    """The input is mapped, and is emptied while an earlier stage waits for its partner."""
    path, output = output_of(tool)
    path.write_bytes(b"old")
    tu.save("large.npys", *tool.records * 1000)
    before = set(os.listdir())
    undo = "--drop extra" if isinstance(tool.records[0], dict) else "--get x"
    text = f"tfield --add extra=- | tfield {undo} | {shlex.join(tool.words())}"
    with process.start(["tpipe", "-j1", text, "large.npys", *output]) as child:
        maps = pathlib.Path(f"/proc/{child.pid}/maps")
        process.wait_until(lambda: "large.npys" in maps.read_text() or child.poll() is not None)
        os.truncate("large.npys", 0)
        _, message = child.communicate(tu.encode([0] * 3000))
    assert child.returncode == 1 and message.count(b"\n") == 1 and b"shrank" in message, message
    assert path.read_bytes() == b"old" and set(os.listdir()) == before, os.listdir()


@for_every_tool(takes_output)
def special_outputs(tool):
    wanted = tool.product(tool.words(*tool.files))
    assert tool.product(tool.words(*tool.files, "-o", "/dev/stdout")) == wanted, "/dev/stdout"

    os.mkfifo("fifo")
    reader = os.open("fifo", os.O_RDONLY | os.O_NONBLOCK)
    with process.start(tool.words(*tool.files, "-o", "fifo")) as child:
        assert process.receive(open(reader, "rb"), len(wanted) + 1) == wanted, "FIFO"
        assert child.wait() == 0 and pathlib.Path("fifo").is_fifo(), child.stderr.read()

    link, output = output_of(tool, "link")
    os.mkdir("elsewhere")
    link.symlink_to("elsewhere/target")
    for _ in "dangling", "replaced":
        tool.product(tool.words(*tool.files, *output))
        assert link.is_symlink() and link.read_bytes() == wanted, "symbolic link"
        assert os.listdir("elsewhere") == ["target"], os.listdir("elsewhere")


@for_every_tool(takes_output)
def odd_paths(tool):
    folder = "Données d'été, 1 * [ü] 图"
    os.mkdir(folder)
    files = [shutil.copy(name, folder) for name in tool.files]
    path, output = output_of(tool, f"{folder}/résultat n° 1")
    tool.product(tool.words(*files, *output))
    assert path.read_bytes() == tool.product(tool.words(*files)), "-o differs"
    assert tool.call.names_files or path.read_bytes() == tool.product(tool.words(*tool.files))
    tool.assert_failed(tool.run(f"{folder}/absent é"), "absent é")


@for_every_tool()
def decimal_comma(tool):
    words = tool.words(*tool.files)
    if tool.call.writes == "stream" and tool.name != "tfft":  # JSON holds no complex numbers.
        words += ["--format", "json"]
    wanted = tool.product(words, env={"LC_ALL": "C"})
    assert tool.product(words, env={"LC_ALL": "de_DE"}) == wanted, "the bytes differ"


@for_every_tool()
def failed_allocations(tool):
    path, output = output_of(tool)
    refuse_each_allocation(tool.words(*tool.files, *output, "-j1"), path, tool.call.failure)


def failed_allocations_in_longer_calls():
    save_small_dataset()
    tu.save("x.npy", np.ones((1, 12, 12, 8), "f4"))
    tu.save("w.npy", np.ones((3, 3, 8, 8), "f4"))
    tu.run("tmath scores=[.5] set.npys -o found.npys")
    for call in (
        "toptim adam -p w=w.npy --minimize 'tconv -w @w | tloss mse --target 0' x.npy",
        "tbox eval --truth set.npys found.npys",
        "tdist dirichlet sample --concentration 1,2 --seed 1",
        "tfield --add y=set.npys set.npys",
        "tshow set.npys",
    ):
        words = [*shlex.split(call), "-q", "-j1", "-o", "out.npys"]
        refuse_each_allocation(words, pathlib.Path("out.npys"))


def failed_allocations_in_a_report():
    save_small_dataset()
    tu.run("twrite voc voc set.npys")
    pathlib.Path("labels").mkdir()
    pathlib.Path("labels/c.txt").write_text("0 .4 .5 .4 .6 .9\n0 .9 .9 .1 .1 .95\n")
    for truth in "set.npys", "voc":
        words = f"tbox eval --truth {truth} labels --report report -q -j1 -o out.npys".split()
        refuse_each_allocation(words, pathlib.Path("report"))
