"""The part on the GPU: workloads alone, under coldspot and under each peer that is present."""

import contextlib
import math
import os
import random
import re
import select
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from .common import ROOT, Command, interleave, output_of, ratio, recording, show, with_interval

HERE = Path(__file__).parent

# Two processes of one program differ by a few percent for their whole lives, so each side has several.
PAIRS = 4
CORES = 4
TURN_SECONDS = 0.05

# A worker that takes longer than this to start, or to run once, is given up.
MOST_SECONDS = 20.0


class Worker:
    """A process that has warmed up, and runs its workload when asked. It is spoken to through named pipes, since a
    peer that wraps it may keep its standard streams."""

    def __init__(
        self, case: str, scratch: Path, env: Mapping[str, str], wrapper: Command = (), mode: Command = ()
    ) -> None:
        pipes = Path(tempfile.mkdtemp(dir=scratch))
        for name in ("requests", "answers"):
            os.mkfifo(pipes / name)
        self.requests, self.answers = (os.open(pipes / name, os.O_RDWR) for name in ("requests", "answers"))
        command, quiet = [*wrapper, sys.executable, HERE / "worker.py", case, pipes, *mode], subprocess.DEVNULL
        self.process = subprocess.Popen(command, env={**os.environ, **env}, stdin=quiet, stdout=quiet)
        self.pid = self.process.pid  # of the Python process, once that has told it

    def answer(self, most_seconds: float) -> bytes:
        return os.read(self.answers, 100) if select.select([self.answers], [], [], most_seconds)[0] else b""

    def get_ready(self, deadline: float) -> bool:
        while not (pid := self.answer(0.1)):
            if time.monotonic() > deadline or self.process.poll() is not None:
                return False
        self.pid = int(pid)
        for thread in Path(f"/proc/{self.pid}/task").iterdir():
            with contextlib.suppress(OSError):
                os.sched_setaffinity(int(thread.name), sorted(os.sched_getaffinity(0))[-CORES:])
        return True

    def begin(self) -> None:
        os.kill(self.pid, signal.SIGSTOP)
        os.write(self.requests, b"\n")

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


def race(workers: Sequence[Worker], turn_seconds: float) -> list[float]:
    """Each one's seconds. A machine's speed drifts by more than we measure, so they take short turns."""
    totals, running = [0.0] * len(workers), list(range(len(workers)))
    for worker in workers:
        worker.begin()
    while running:
        for index in random.sample(running, len(running)):
            seconds, finished = workers[index].run_for(turn_seconds)
            totals[index] += seconds
            if finished or totals[index] > MOST_SECONDS:
                totals[index] = totals[index] if finished else math.nan
                running.remove(index)
    return totals


def build_cupti_floor(scratch: Path) -> Path | None:
    nvcc, library = shutil.which("nvcc"), scratch / "cupti_floor.so"
    folders = [Path(nvcc).resolve().parents[1] / part for part in ("lib64", "extras/CUPTI/lib64")] if nvcc else []
    for folder in folders:
        if (folder / "libcupti.so").exists():
            output_of(
                [
                    "cc",
                    "-shared",
                    "-fPIC",
                    HERE / "cupti_floor.c",
                    f"-L{folder}",
                    f"-Wl,-rpath,{folder}",
                    "-lcupti",
                    "-o",
                    library,
                ]
            )
            return library
    return None


def start_others(case: str, scratch: Path) -> dict[str, Worker]:
    others = {
        "--hash-transfers": Worker(case, scratch, recording(scratch / "trace", COLDSPOT_HASH_TRANSFERS="1")),
        "--gpu-time": Worker(case, scratch, recording(scratch / "trace", COLDSPOT_GPU_TIME="1")),
        "torch.profiler": Worker(case, scratch, {}, mode=["profiler"]),
    }
    nsys = shutil.which("nsys") or next(Path("/opt/nvidia").glob("nsight-*/*/host/target-linux-x64/nsys"), None)
    if nsys:
        others["Nsight Systems"] = Worker(
            case, scratch, {}, [nsys, "profile", "-t", "cuda", "-s", "none", "-o", scratch / case]
        )
    if floor := build_cupti_floor(scratch):
        others["bare CUPTI"] = Worker(case, scratch, {"CUDA_INJECTION64_PATH": str(floor)})
    return others


def steady_state(case: str, rounds: int, peer_rounds: int, scratch: Path) -> None:
    # A busy GPU would go on while its process is stopped, so that workload runs whole. It also takes 12 GB a process.
    turn_seconds, pair_count = (MOST_SECONDS, 1) if case == "resnet" else (TURN_SECONDS, PAIRS)
    pairs = [
        (Worker(case, scratch, {}), Worker(case, scratch, recording(scratch / "trace"))) for _ in range(pair_count)
    ]
    others = start_others(case, scratch) if peer_rounds else {}
    workers = [worker for pair in pairs for worker in pair]
    alone: list[float] = []
    recorded: list[float] = []
    try:
        if not all(worker.get_ready(time.monotonic() + 10 * MOST_SECONDS) for worker in workers):
            raise RuntimeError(f"{case} did not start")
        deadline = time.monotonic() + MOST_SECONDS
        ratios: dict[str, list[float]] = {name: [] for name, other in others.items() if other.get_ready(deadline)}
        for number in range(rounds):
            joining = [name for name in ratios if number < (1 if name == "torch.profiler" else peer_rounds)]
            times = race([*workers, *(others[name] for name in joining)], turn_seconds)
            alone += times[0 : len(workers) : 2]
            recorded += times[1 : len(workers) : 2]
            for name, seconds in zip(joining, times[len(workers) :], strict=True):
                ratios[name].append(seconds / statistics.median(alone[-pair_count:]))
        show(f"{case} alone", f"{with_interval(alone)} s")
        show(f"{case}, coldspot", ratio(recorded, alone))
        for name in others:
            show(f"{case}, {name}", with_interval(ratios[name]) if name in ratios else "did not start")
    finally:
        for worker in [*workers, *others.values()]:
            worker.stop()
        for worker in [*workers, *others.values()]:
            worker.process.wait()


def cold_start(name: str, command: Command, pattern: str, rounds: int, scratch: Path) -> None:
    firsts: dict[bool, list[float]] = {False: [], True: []}

    def run(recorded: bool) -> float:
        """The seconds to the program's last line, which leaves out its exit."""
        env = {**os.environ, "PYTHONUNBUFFERED": "1", **(recording(scratch / "trace") if recorded else {})}
        start, end, output = time.perf_counter(), 0.0, ""
        with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as process:
            for line in process.stdout or ():
                end, output = time.perf_counter(), output + line
        firsts[recorded].append(float(re.findall(pattern, output)[0]))
        return end - start

    output_of(command)
    alone, recorded = interleave(rounds, partial(run, False), partial(run, True))
    show(f"{name}: the first call", ratio(firsts[True], firsts[False]))
    show(f"{name}: the whole start-up", ratio(recorded, alone))


def start_up(rounds: int, scratch: Path) -> None:
    workloads, program = ROOT / "tests/workloads", scratch / "first_conv"
    output_of(["nvcc", "-g", "-O2", workloads / "first_conv.c", "-cudart", "shared", "-lcudnn", "-o", program])
    cold_start("first_conv.c", [program], r"call 0: (\S+)", 4 * rounds, scratch)
    cold_start(
        "PyTorch", [sys.executable, workloads / "torch_cases.py", "first_conv"], r"seconds=(\S+)", rounds, scratch
    )
