"""Start-up and memory, which have no peer but the system. Each function prints its own lines."""

import os
import shutil
from pathlib import Path

import numpy as np

from harness import median_time, median_times, noise, shell

TINY_JOBS = [
    "tcast f16 x.npy",
    "tconv -w [[1,1]] x.npy",
    "tmath 2*x+1 x.npy",
    "tbox area x.npy",
    "taugment --hflip x.npy",
]


def starter(command):
    words = [shutil.which(command.split()[0]), *command.split()[1:]]
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]

    def start():
        child = os.posix_spawn(words[0], words, {}, file_actions=quiet)
        assert os.waitpid(child, 0)[1] == 0

    return start


def startup():
    np.save("x.npy", np.arange(16, dtype=np.float32).reshape(4, 4))
    floor, *times = median_times([*map(starter, ["/bin/true", *TINY_JOBS])], runs=400, pause=0)
    for command, ours in zip(TINY_JOBS, times):
        print(f"start of {command:<37}{ours * 1e3:8.2f}  {'/bin/true':<18}{floor * 1e3:8.2f}"
              f"{floor / ours:7.2f}x")


def peak_mib(path):
    return round(int(Path(path).read_text()) / 1024)


def volume_memory(shape):
    with open("x.npy", "wb") as out:
        header = {"descr": "<f4", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(out, header)
        plane = noise(*shape[1:])
        for _ in range(shape[0]):
            out.write(plane.data)
    for side in (3, 15, 31):
        np.save("w.npy", noise(side, side, side))
        stages = ["tcast f32 --mean 1 x.npy", "tconv -w w.npy --pad same", "tmath 'abs(x)'",
                  "tcast f16"]
        timed = [f"env time -f %M -o peak{i} {stage}" for i, stage in enumerate(stages)]
        shell(" | ".join(timed) + f" >{os.devnull}")
        peaks = [f"{stage.split()[0]} {peak_mib(f'peak{i}')}" for i, stage in enumerate(stages)]
        print(f"peak MiB, volume of {shape} under a {side}^3 kernel:", ", ".join(peaks))


def memory():
    """Two volumes of 2 GiB. Needs GNU time."""
    volume_memory((512, 1024, 1024))
    volume_memory((812, 812, 812))


def scaling():
    """Needs GNU time."""
    for count in (20000, 200000):
        np.save("x.npy", noise(count, 16, 16))
        shell("tbatch --split x.npy -o x.npys")
        command = ("env time -f %M -o peak tpipe 'tconv -w [[1,2],[3,4]] | tmath abs(x) |"
                   " tcast f16' x.npys -o y.npys")
        took = median_time(lambda: shell(command), 3)
        print(f"{count} records: {took * 1e3:.0f} ms, {peak_mib('peak')} MiB")


JOBS = [startup, memory, scaling]
