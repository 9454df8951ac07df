"""The part on the GPU: workloads alone, under coldspot and under each peer that is present."""

import contextlib
import math
import os
import random
import re
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from .common import ROOT, Command, interleave, output_of, recording, show, unpaired_ratio, with_interval

HERE = Path(__file__).parent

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


def ways_to_run(case: str, scratch: Path) -> dict[str, Callable[[], Worker]]:
    """The first two are the program alone and coldspot."""
    start, trace = partial(Worker, case, scratch), scratch / "trace"
    ways: dict[str, Callable[[], Worker]] = {
        "alone": partial(start, {}),
        "coldspot": partial(start, recording(trace)),
        "--hash-transfers": partial(start, recording(trace, COLDSPOT_HASH_TRANSFERS="1")),
        "--gpu-time": partial(start, recording(trace, COLDSPOT_GPU_TIME="1")),
        "torch.profiler": partial(start, {}, mode=["profiler"]),
    }
    if nsys := shutil.which("nsys") or next(Path("/opt/nvidia").glob("nsight-*/*/host/target-linux-x64/nsys"), None):
        wrapper: Command = [nsys, "profile", "-t", "cuda", "-s", "none", "-o", scratch / "nsys.%p"]
        ways["Nsight Systems"] = partial(start, {}, wrapper)
    if floor := build_cupti_floor(scratch):
        ways["bare CUPTI"] = partial(start, {"CUDA_INJECTION64_PATH": str(floor)})
    return ways


def steady_state(case: str, rounds: int, peer_rounds: int, scratch: Path) -> None:
    """Two processes of one program differ by a percent or two for their whole lives, so each run has its own. A busy
    GPU would go on while its process is stopped, and needs much memory, so there one process makes whole runs."""
    is_busy = case == "resnet"
    ways = ways_to_run(case, scratch)
    runs = {name: rounds if number < 2 else peer_rounds for number, name in enumerate(ways)}
    workers = [(name, ways[name]()) for name in ways for _ in range(min(runs[name], 1) if is_busy else runs[name])]
    seconds: dict[str, list[float]] = {name: [] for name in ways if runs[name]}
    try:
        deadline = time.monotonic() + 3 * MOST_SECONDS
        ready = [(name, worker) for name, worker in workers if worker.get_ready(deadline)]
        for number in range(rounds if is_busy else 1):
            racing = [(name, worker) for name, worker in ready if number < runs[name]]
            times = race([worker for _, worker in racing], MOST_SECONDS if is_busy else TURN_SECONDS)
            for (name, _), taken in zip(racing, times, strict=True):
                seconds[name] += [] if math.isnan(taken) else [taken]
    finally:
        for _, worker in workers:
            worker.stop()
        for _, worker in workers:
            worker.process.wait()
    alone = seconds.pop("alone")
    if not alone:
        raise RuntimeError(f"{case} did not run")
    show(f"{case} alone", f"{with_interval(alone)} s, {len(alone)} runs")
    for name, times in seconds.items():
        show(f"{case}, {name}", f"{unpaired_ratio(times, alone)}, {len(times)} runs" if times else "did not run")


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
    show(f"{name}: the first call", unpaired_ratio(firsts[True], firsts[False]))
    show(f"{name}: the whole start-up", unpaired_ratio(recorded, alone))


def start_up(rounds: int, scratch: Path) -> None:
    workloads, program = ROOT / "tests/workloads", scratch / "first_conv"
    output_of(["nvcc", "-g", "-O2", workloads / "first_conv.c", "-cudart", "shared", "-lcudnn", "-o", program])
    cold_start("first_conv.c", [program], r"call 0: (\S+)", 4 * rounds, scratch)
    cold_start(
        "PyTorch", [sys.executable, workloads / "torch_cases.py", "first_conv"], r"seconds=(\S+)", rounds, scratch
    )
