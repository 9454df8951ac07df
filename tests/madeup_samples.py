"""Writes a process's samples with exact times, from docs/trace-format.md alone."""

import random
import struct
from collections import Counter, deque
from dataclasses import dataclass
from pathlib import Path

from madeup import MS, SECOND, US, Process, encode, tagged

TEXT, FRAME, PROCESS, PROGRAM, THREAD, TICK, CHANGE, BYTES, COMMAND = range(1, 10)
STATES = [
    *("ended", "unseen", "torn", "running", "collecting", "kernel", "disk", "blocked", "asleep", "lock", "timed-lock"),
    *("child", "pipe", "socket", "terminal", "events", "listening", "connections", "filling"),
]
PACKAGES = "/env/lib/python3.12/site-packages/"
STANDARD = "/env/lib/python3.12/"
IMPORTING = ("<frozen importlib._bootstrap>", "_find_and_load")
DYNAMO = (PACKAGES + "torch/_dynamo/convert_frame.py", "__call__")
INDUCTOR = (PACKAGES + "torch/_inductor/compile_fx.py", "compile_fx")
LOADER = (PACKAGES + "torch/utils/data/dataloader.py", "__next__")
CALL_LINE = 999


@dataclass(frozen=True)
class Native:
    module: str
    offset: int


class SampleFile:
    """A thread is given with all its changes, each of which is a time, a state and frames."""

    def __init__(self, source):
        self.source, self.numbers, self.counts = source, {}, Counter()
        self.records, self.changes, self.moved = [], [], []

    def add(self, tag, record):
        self.records.append(record)
        self.counts[tag] += 1
        return self.counts[tag]

    def text(self, words):
        if words not in self.numbers:
            self.numbers[words] = self.add(TEXT, encode(TEXT, words))
        return self.numbers[words]

    def stack(self, frames):
        if frames and frames not in self.numbers:
            caller, last = self.stack(frames[:-1]), frames[-1]
            if isinstance(last, Native):
                fields = self.text(last.module), 0, last.offset, 1
            else:
                file, name, line = (self.source, "step", last) if isinstance(last, int) else (*last, 1)[:3]
                fields = self.text(file), self.text(name), line, 0
            self.numbers[frames] = self.add(FRAME, tagged(FRAME, caller and self.counts[FRAME] + 1 - caller, *fields))
        return self.numbers.get(frames, 0)

    def process(self, pid, parent, name, command=None):
        number = self.add(PROCESS, tagged(PROCESS, pid, parent))
        self.add(PROGRAM, tagged(PROGRAM, number, self.text(name), int(name == "python")))
        if command:
            self.add(COMMAND, tagged(COMMAND, number, self.text(command)))
        return number

    def thread(self, process, thread, changes):
        number = self.add(THREAD, tagged(THREAD, process, thread))
        self.changes += [(at, number, (state, frames)) for at, state, frames in changes]
        return number

    def tick(self, start, end):
        """About every 10 ms. Only the last of a thread's changes before a tick is seen."""
        due = deque(sorted(self.changes, key=lambda change: change[0]))
        now, step, written, chance = 0, start, {}, random.Random(0)
        while (now := now + step) < end:
            self.add(TICK, tagged(TICK, step // US))
            latest = {}
            while due and due[0][0] <= now:
                _, thread, latest[thread] = due.popleft()
            for thread, (state, frames) in latest.items():
                if written.get(thread, ("ended", ())) != (state, frames) or not now - step:
                    written[thread] = state, frames
                    self.add(CHANGE, tagged(CHANGE, thread, 0, STATES.index(state), self.stack(frames)))
            self.records += [tagged(BYTES, thread, count) for at, thread, count in self.moved if now - step < at <= now]
            step = chance.randrange(5000, 15000) * US

    def write(self, path, run, host):
        header = struct.pack("<8s2I64s72s", b"COLDSAMP", 1, 152, run.encode(), host.encode())
        path.write_bytes(header + b"".join(self.records))


class Sampled(Process):
    """A frame is a line of the program's source, or a file, a function and perhaps a line. The main thread is
    running at CALL_LINE whenever nothing else is said, as during its calls."""

    def __init__(self, **options):
        super().__init__(**options)
        self.thread = self.pid
        self.changes, self.programs = {}, {self.pid: "python"}
        self.siblings = set()
        self.moved, self.sampler_host, self.pid_was_used = {}, "node0", False
        self.became("running", CALL_LINE)

    def became(self, state, *frames, thread=None, pid=None, at=None):
        pid = pid or self.pid
        self.changes.setdefault((pid, thread or pid), []).append((at or self.now, state, frames))
        return self

    def does(self, ns, *frames, state="running"):
        self.became(state, *frames, thread=self.thread)
        return self.host(ns).became("running", CALL_LINE, thread=self.thread)

    def child(self, pid, name):
        self.programs[pid] = name
        return self

    def sibling(self, pid):
        self.siblings.add(pid)
        return self.child(pid, "python")

    def has_moved(self, count):
        """The main thread's reads and writes, which count once their call has returned."""
        self.moved[self.now] = count
        return self

    def write(self, directory, sampled_until=None, **options):
        super().write(directory, **options)
        samples = SampleFile(self.source)
        if self.pid_was_used:
            samples.thread(samples.process(self.pid, 0, "python"), self.pid, [(0, "ended", ())])
        numbers = {}
        for pid, name in self.programs.items():
            numbers[pid] = samples.process(pid, 0 if pid in (self.pid, *self.siblings) else numbers[self.pid], name)
        threads = [samples.thread(numbers[pid], thread, changes) for (pid, thread), changes in self.changes.items()]
        samples.moved = [(at, threads[0], count) for at, count in self.moved.items()]
        samples.tick(self.start - MS, sampled_until or self.now + SECOND // 100)
        samples.write(Path(directory) / f"node0.{self.pid}.samples", self.run, self.sampler_host)
        return directory
