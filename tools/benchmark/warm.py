"""What `coldspot warm` wins, from a process's start to its first result."""

import json
import os
import re
import shutil
import signal
import sqlite3
import stat
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from .common import COLDSPOT, ROOT, Command, interleave, output_of, ratio, show

STARTUP = ROOT / "tests/workloads/startup.py"
PROGRAMS = ["conv", "resnet", "gpt2", "compiled", "flax_step", "cupy_fft"]
WITHOUT_REHEARSAL = ["compiled", "flax_step", "cupy_fft"]  # their first use of the GPU is mostly compiling
LEAST_WARM_SECONDS = 12  # on each side: a short start gets more rounds, since a few milliseconds are 1% of it
MOST_LEARNING_STARTS = 4
MOST_LISTED = 5
FLAGS = ["", "--cuda"]


def evict(plan: Path, *others: Path) -> None:
    """Every file that the start used, whole, and the plan and coldspot themselves."""
    paths = [*others, *plan.iterdir(), COLDSPOT]
    for part in plan.glob("*.db"):
        with closing(sqlite3.connect(part)) as database:
            paths += [path for (path,) in database.execute("SELECT path FROM files")]
    os.sync()
    for path in paths:
        with suppress(OSError), open(path, "rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def line_of_result(command: Command, env: dict[str, str], may_be_cut: bool) -> str:
    """A program takes about a second to exit, which is not measured and need not be waited for."""
    start = partial(subprocess.Popen, env=env, stdout=subprocess.PIPE, text=True, start_new_session=True)
    with tempfile.TemporaryFile("w+") as errors, start(command, stderr=errors) as run:
        line = next((each for each in run.stdout or () if "ready=" in each), "")
        if line and may_be_cut:
            os.killpg(run.pid, signal.SIGTERM)
        run.wait()
        errors.seek(0)
        return line or sys.exit(f"{command} gave no result:\n{errors.read()}")


@dataclass
class Machine:
    """For one program. Its home holds every cache, so emptying that makes a fresh container."""

    name: str
    alone: Command
    folder: Path
    flags: Sequence[str]  # for each of which it has a plan
    results: set[str] = field(default_factory=set)
    first_uses: dict[str, list[float]] = field(default_factory=dict)  # from the first use of the GPU, by command

    def plan(self, flag: str) -> Path:
        """Each way to start has its own, as it would for a user: --cuda changes the order in which files are read."""
        return self.folder / f"plan{flag}"

    def warm(self, flag: str = "") -> Command:
        return [COLDSPOT, "warm", *flag.split(), "--plan", self.plan(flag), "--", *self.alone]

    def start(self, command: Command, is_fresh: bool = False, may_be_cut: bool = True) -> float:
        """The seconds from the process's start to its result."""
        home = self.folder / "home"
        if is_fresh:
            shutil.rmtree(home)
            for flag in self.flags:
                evict(self.plan(flag))
        home.mkdir(parents=True, exist_ok=True)
        places = {"HOME": str(home), "TMPDIR": str(home), "XDG_CACHE_HOME": str(home / ".cache")}
        began = time.time()
        line = line_of_result(command, {**os.environ, **places, "PYTHONUNBUFFERED": "1"}, may_be_cut)
        told = dict(re.findall(r"(\w+)=(\S+)", line))
        self.results.add(told["result"])
        if len(self.results) > 1:
            sys.exit(f"{self.name} gave different results: {self.results}")
        self.first_uses.setdefault(str(command), []).append(float(told["first"]))
        return float(told["ready"]) - began


def prepare(machines: Sequence[Machine], command_of: Callable[[Machine], Command]) -> None:
    """Starts that are not timed."""
    for machine in machines:
        machine.start(command_of(machine), may_be_cut=False)


def is_complete(plan: Path) -> bool:
    """It has stopped growing, or was made read-only."""
    if not (plan / "plan.db").exists():
        return False
    with closing(sqlite3.connect(plan / "plan.db")) as database:
        is_growing = database.execute("SELECT growing FROM plan").fetchone() != (0,)
    return not is_growing or not plan.stat().st_mode & stat.S_IWUSR


def learn(machine: Machine) -> None:
    """In fresh homes, until each plan has stopped growing; then it is made read-only, as in an image."""
    for flag in machine.flags:
        for _ in range(MOST_LEARNING_STARTS):
            shutil.rmtree(machine.folder / "home", ignore_errors=True)
            machine.start(machine.warm(flag), may_be_cut=False)
            if is_complete(machine.plan(flag)):
                break
        machine.plan(flag).chmod(0o555)


def recorded(trace: Path, command: Command) -> Command:
    return [COLDSPOT, "run", "-o", trace, "--", *command]


def show_prediction(what: str, trace: Path, won: float) -> None:
    """Of a start alone, against what a plan with --cuda won. The action leaves out what a larger one also spares."""
    report = json.loads(output_of([COLDSPOT, "report", "--format", "json", trace]))
    notes = {note["topic"]: note["saving_seconds"] for note in report["notes"]}
    action = sum(action["saving_seconds"] for action in report["actions"] if "coldspot warm" in action["fix"])
    early = notes.get("warm-cuda", 0)
    for source, seconds in ("action", action), ("note", notes.get("warm", 0)):
        off = f", {(seconds + early) / won - 1:+.0%}" if won else ""
        show(f"{what}: won {won:.2f} s", f"the {source} says {seconds:.2f} s, and --cuda adds {early:.2f} s{off}")


def show_gain(what: str, alone: Sequence[float], faster: Sequence[float]) -> float:
    before, after = statistics.median(alone), statistics.median(faster)
    show(f"{what}: {before:.3f} s to {after:.3f} s", f"{ratio(alone, faster)} times faster, {len(alone)} rounds")
    if len(alone) <= MOST_LISTED:
        show("", ", ".join(f"{a:.2f} to {b:.2f}" for a, b in zip(alone, faster, strict=True)))
    return statistics.median(a / b for a, b in zip(alone, faster, strict=True))


def compare_fresh(machine: Machine, rounds: int, flags: Sequence[str], predicts: bool) -> list[float]:
    """Returns how many times faster a start is with each of the flags."""

    def start(command: Command, trace: Path) -> float:
        is_recorded = predicts and not trace.exists()
        return machine.start(recorded(trace, command) if is_recorded else command, True, may_be_cut=not is_recorded)

    commands = machine.alone, *(machine.warm(flag) for flag in flags)
    traces = [machine.folder / f"{side}.trace" for side in ("alone", *(f"warm{flag}" for flag in flags))]
    alone, *warmed = interleave(rounds, *(partial(start, *each) for each in zip(commands, traces, strict=True)))
    names = [f"{machine.name}, fresh {flag}".strip() for flag in flags]
    gains = [show_gain(name, alone, times) for name, times in zip(names, warmed, strict=True)]
    if predicts:
        show_prediction(names[-1], traces[0], statistics.median(alone) - statistics.median(warmed[-1]))
    return gains


def compare_warm(machine: Machine, rounds: int) -> None:
    commands = [machine.alone, machine.warm(), *[machine.warm("--cuda")] * (machine.name not in WITHOUT_REHEARSAL)]
    trials = [partial(machine.start, each) for each in commands]
    machine.first_uses.clear()
    times = interleave(rounds, *trials)
    more = interleave(max(0, round(LEAST_WARM_SECONDS / statistics.median(times[0])) - rounds), *trials[:2])
    show_gain(f"{machine.name}, warm", times[0] + more[0], times[1] + more[1])
    for early in commands[2:]:
        first_uses = (machine.first_uses[str(each)][:rounds] for each in (machine.alone, early))
        show_gain(f"{machine.name}, warm, --cuda, from the first use", *first_uses)


def machines_for(commands: Sequence[Command], flags: Sequence[str], scratch: Path) -> list[Machine]:
    """Each with its plans. Without commands, for the programs of startup.py."""
    scratch.mkdir(parents=True, exist_ok=True)
    named = {" ".join(Path(word).name for word in command[1:] or command): command for command in commands}
    if not commands:
        output_of([sys.executable, STARTUP, "save", scratch / "model"])
        named = {name: [sys.executable, STARTUP, name, *[scratch / "model"] * (name == "gpt2")] for name in PROGRAMS}
    machines = [Machine(name, command, Path(tempfile.mkdtemp(dir=scratch)), flags) for name, command in named.items()]
    with ThreadPoolExecutor() as pool:
        list(pool.map(learn, machines))
    return machines


def measure(commands: Sequence[Command], rounds: int, with_warm_machine: bool, scratch: Path) -> None:
    """The programs of startup.py are also timed without --cuda. For others, the first round is recorded on both sides,
    and the report's prediction is held against what was won."""
    flags = ["--cuda"] if commands else FLAGS
    machines = machines_for(commands, FLAGS if with_warm_machine else flags, scratch)
    gains = [compare_fresh(machine, rounds, flags, predicts=bool(commands)) for machine in machines]
    for flag, each in zip(flags, zip(*gains, strict=True), strict=True):
        show(f"by geometric mean, fresh {flag}", f"{statistics.geometric_mean(each):.2f} times faster")
    if with_warm_machine:
        prepare(machines, Machine.warm)
        prepare(machines, lambda machine: machine.alone)
        for machine in machines:
            compare_warm(machine, rounds)
