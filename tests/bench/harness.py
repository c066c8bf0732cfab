"""Times a shell command beside Python functions that do the same load, compute and save."""

import shlex
import statistics
import subprocess
import time
from dataclasses import dataclass
from typing import Callable

import numpy as np

ROUNDS = 3
RUNS = 5
rng = np.random.default_rng(0)


@dataclass
class Race:
    """`agree` is called after the command and a peer have run once, with what the peer returned."""

    title: str
    command: str
    peers: dict[str, Callable]
    agree: Callable


def noise(*shape, scale=1.0):
    return rng.standard_normal(shape, np.float32) * np.float32(scale)


def shell(command):
    """A lone command is started directly, as the user's own shell would."""
    words = shlex.split(command)
    is_lone = not {"|", "&&"} & set(words) and "$(" not in command
    subprocess.run(words if is_lone else ["bash", "-o", "pipefail", "-c", command], check=True)


def seconds(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def burst(action, runs, pause):
    """The pause lets the other side's idle threads stop spinning."""
    time.sleep(pause)
    times = [seconds(action)]
    while len(times) < runs and sum(times) < 1.3:
        times.append(seconds(action))
    return times


def median_time(action, runs=RUNS, pause=0.2):
    return statistics.median(burst(action, runs, pause))


def median_times(actions, runs=RUNS, pause=0.2):
    """They take turns, so that a slow spell of the machine falls on all alike."""
    times = [[] for _ in actions]
    for _ in range(ROUNDS):
        for action, own in zip(actions, times):
            own += burst(action, runs, pause) if sum(own) < 8 else []
    return [statistics.median(own) for own in times]


def assert_near(got, want, tolerance=1e-4):
    """Within the tolerance times the root mean square."""
    assert got.shape == want.shape, (got.shape, want.shape)
    error = np.abs(got - want).max() / np.sqrt(np.mean(np.square(want, dtype=float)))
    assert error <= tolerance, f"the results differ by {error:.2g} of their RMS"


def same_files(tolerance=1e-4):
    return lambda _: assert_near(np.load("ours.npy"), np.load("peer.npy"), tolerance)


def run_race(race):
    shell(race.command)
    for peer in race.peers.values():
        race.agree(peer())
    ours, *others = median_times([lambda: shell(race.command), *race.peers.values()])
    for name, theirs in zip(race.peers, others):
        print(f"{race.title:<46}{ours * 1e3:8.1f}  {name:<18}{theirs * 1e3:8.1f}"
              f"{theirs / ours:7.2f}x", flush=True)
