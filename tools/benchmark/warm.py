"""What `coldspot warm` wins, from a process's start to its first result."""

import json
import os
import re
import shutil
import sqlite3
import statistics
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from .common import COLDSPOT, ROOT, Command, interleave, output_of, ratio, show

STARTUP = ROOT / "tests/workloads/startup.py"
PROGRAMS = ["conv", "resnet", "gpt2", "compiled", "flax_step", "cupy_fft"]


def evict(plan: Path) -> None:
    """Every file that the start used, whole, and the plan itself."""
    with closing(sqlite3.connect(plan / "plan.db")) as database:
        paths = [path for (path,) in database.execute("SELECT path FROM files")]
    for path in (*paths, plan / "plan.db"):
        with suppress(OSError), open(path, "rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


@dataclass
class Machine:
    """Its home holds every cache, so emptying that makes a fresh container."""

    home: Path
    plan: Path
    results: set[str] = field(default_factory=set)
    first_uses: dict[str, list[float]] = field(default_factory=dict)  # from the first use of the GPU, by command

    def start(self, command: Command, is_fresh: bool) -> float:
        """The seconds from the process's start to its result."""
        if is_fresh:
            shutil.rmtree(self.home)
            self.home.mkdir()
            os.sync()
            evict(self.plan)
        env = {"HOME": str(self.home), "TMPDIR": str(self.home), "XDG_CACHE_HOME": str(self.home / ".cache")}
        began = time.time()
        output = output_of(command, env)
        self.results.add(re.findall(r"result=(\S+)", output)[-1])
        self.first_uses.setdefault(str(command), []).append(float(re.findall(r"first=(\S+)", output)[-1]))
        return float(re.findall(r"ready=(\S+)", output)[-1]) - began


def predicted_seconds(machine: Machine, command: Command, scratch: Path) -> dict[str, float]:
    """By the topic of the note."""
    trace = tempfile.mkdtemp(dir=scratch)
    machine.start([COLDSPOT, "run", "-o", trace, "--", *command], is_fresh=True)
    notes = json.loads(output_of([COLDSPOT, "report", "--format", "json", trace]))["notes"]
    return {note["topic"]: note["saving_seconds"] or 0 for note in notes}


def show_gain(what: str, alone: Sequence[float], faster: Sequence[float]) -> float:
    before, after = statistics.median(alone), statistics.median(faster)
    show(f"{what}: {before:.2f} s to {after:.2f} s", f"{ratio(alone, faster)} times faster")
    return before / after


def compare(name: str, command: Command, rounds: int, with_warm_machine: bool, scratch: Path) -> tuple[float, float]:
    """Returns how many times faster a fresh start is, without --cuda and with it."""
    machine = Machine(home=Path(tempfile.mkdtemp(dir=scratch)), plan=Path(tempfile.mkdtemp(dir=scratch)))
    plain: Command = [COLDSPOT, "warm", "--plan", machine.plan, "--", *command]
    early: Command = [COLDSPOT, "warm", "--cuda", "--plan", machine.plan, "--", *command]
    machine.start(early, is_fresh=False)

    fresh = [partial(machine.start, each, True) for each in (command, plain, early)]
    alone, planned, started = interleave(rounds, *fresh)
    gains = show_gain(f"{name}, fresh", alone, planned), show_gain(f"{name}, fresh, --cuda", alone, started)
    predicted = predicted_seconds(machine, command, scratch)
    for flag, times, topics in ("", planned, ["warm"]), (", --cuda", started, ["warm", "warm-cuda"]):
        won = statistics.median(alone) - statistics.median(times)
        show(
            f"{name}, fresh{flag}: won {won:.2f} s", f"{sum(predicted.get(each, 0) for each in topics):.2f} s predicted"
        )

    if with_warm_machine:
        warm = [partial(machine.start, each, False) for each in (command, plain, early)]
        warm[1]()  # the run before it filled the program's own caches
        machine.first_uses.clear()
        show_gain(f"{name}, warm", *interleave(rounds, *warm)[:2])
        show_gain(
            f"{name}, warm, --cuda, from the first use", *(machine.first_uses[str(each)] for each in (command, early))
        )
    if len(machine.results) > 1:
        sys.exit(f"{name} gave different results: {machine.results}")
    return gains


def measure(commands: Sequence[Command], rounds: int, with_warm_machine: bool, scratch: Path) -> None:
    """Without commands, the programs of startup.py."""
    named = {" ".join(map(str, command[2:] or command)): command for command in commands}
    if not commands:
        output_of([sys.executable, STARTUP, "save", scratch / "model"])
        named = {name: [sys.executable, STARTUP, name, *[scratch / "model"] * (name == "gpt2")] for name in PROGRAMS}
    gains = [compare(name, command, rounds, with_warm_machine, scratch) for name, command in named.items()]
    for flag, each in zip(("", ", --cuda"), zip(*gains, strict=True), strict=True):
        show(f"a fresh start{flag}, by geometric mean", f"{statistics.geometric_mean(each):.2f} times faster")
