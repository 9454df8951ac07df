"""Processes that hold a PyTorch workload ready, and run it in turns."""

import contextlib
import math
import os
import random
import select
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from .common import Command

HERE = Path(__file__).parent

# A worker that takes longer than these to start, or to run once, is given up.
MOST_STARTING_SECONDS = 60.0
MOST_SECONDS = 20.0


def keep_to_one_core(pid: int) -> None:
    core = max(os.sched_getaffinity(0))
    for thread in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(OSError):
            os.sched_setaffinity(int(thread.name), [core])


class Worker:
    """A process that has warmed up, and runs one of its workloads when asked. It is spoken to through named pipes,
    since a peer that wraps it may keep its standard streams."""

    def __init__(
        self, cases: str, scratch: Path, env: Mapping[str, str], wrapper: Command = (), mode: Command = ()
    ) -> None:
        pipes = Path(tempfile.mkdtemp(dir=scratch))
        for name in ("requests", "answers"):
            os.mkfifo(pipes / name)
        self.requests, self.answers = (os.open(pipes / name, os.O_RDWR) for name in ("requests", "answers"))
        command, quiet = [*wrapper, sys.executable, "-m", "benchmark.worker", cases, pipes, *mode], subprocess.DEVNULL
        self.process = subprocess.Popen(command, cwd=HERE.parent, env={**os.environ, **env}, stdin=quiet, stdout=quiet)
        self.pid = self.process.pid  # of the Python process, once that has told it

    def answer(self, most_seconds: float) -> bytes:
        return os.read(self.answers, 100) if select.select([self.answers], [], [], most_seconds)[0] else b""

    def get_ready(self, deadline: float) -> bool:
        while not (pid := self.answer(0.1)):
            if time.monotonic() > deadline or self.process.poll() is not None:
                return False
        self.pid = int(pid)
        keep_to_one_core(self.pid)
        return True

    def begin(self, case: str) -> None:
        os.kill(self.pid, signal.SIGSTOP)
        os.write(self.requests, f"{case}\n".encode())

    def run_for(self, most_seconds: float) -> tuple[float, bool]:
        """The seconds that it ran, and whether it finished."""
        start = time.perf_counter()
        os.kill(self.pid, signal.SIGCONT)
        finished = bool(self.answer(most_seconds))
        seconds = time.perf_counter() - start
        if not finished:
            os.kill(self.pid, signal.SIGSTOP)
        return seconds, finished

    def stop(self) -> None:
        for pid in {self.process.pid, self.pid}:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        os.close(self.requests)
        os.close(self.answers)


def race(workers: Sequence[Worker], case: str, turn_seconds: float) -> list[float]:
    """Each one's seconds. A machine's speed drifts by more than we measure, so they take short turns."""
    totals, running = [0.0] * len(workers), list(range(len(workers)))
    for worker in workers:
        worker.begin(case)
    while running:
        for index in random.sample(running, len(running)):
            seconds, finished = workers[index].run_for(turn_seconds)
            totals[index] += seconds
            if finished or totals[index] > MOST_SECONDS:
                totals[index] = totals[index] if finished else math.nan
                running.remove(index)
    return totals


@contextlib.contextmanager
def those_ready(workers: Sequence[tuple[str, Worker]]) -> Iterator[list[tuple[str, Worker]]]:
    """Waits for named workers to start, and stops all of them afterwards."""
    try:
        deadline = time.monotonic() + MOST_STARTING_SECONDS
        yield [(name, worker) for name, worker in workers if worker.get_ready(deadline)]
    finally:
        for _, worker in workers:
            worker.stop()
        for _, worker in workers:
            worker.process.wait()
