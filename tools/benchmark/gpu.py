"""The part on the GPU: workloads alone, under coldspot and under each peer that is present."""

import contextlib
import operator
import os
import re
import shutil
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Mapping
from functools import partial, reduce
from pathlib import Path

from .common import ROOT, Command, interleave, output_of, ratio, recording, show, with_interval

HERE = Path(__file__).parent

# Two processes of one program differ by a few percent for their whole lives, so each side has several.
PAIRS = 3


class Worker:
    """A process that has warmed up, and runs its workload when asked. Only one runs at a time."""

    def __init__(self, case: str, env: Mapping[str, str], wrapper: Command = (), mode: Command = ()) -> None:
        command = [*wrapper, sys.executable, HERE / "worker.py", case, *mode]
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            command, env={**os.environ, **env}, stdin=pipe, stdout=pipe, text=True, start_new_session=True
        )

    def read(self, start: str) -> str:
        for line in self.process.stdout or ():
            if line.startswith(start):
                return str(line[len(start) :])
        raise RuntimeError(f"{self.process.args!r} ended early")

    def seconds(self) -> float:
        print(file=self.process.stdin, flush=True)
        return float(self.read("seconds="))

    def stop(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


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
        "--hash-transfers": Worker(case, recording(scratch / "trace", COLDSPOT_HASH_TRANSFERS="1")),
        "--gpu-time": Worker(case, recording(scratch / "trace", COLDSPOT_GPU_TIME="1")),
        "torch.profiler": Worker(case, {}, mode=["profiler"]),
    }
    nsys = shutil.which("nsys") or next(Path("/opt/nvidia").glob("nsight-*/*/host/target-linux-x64/nsys"), None)
    if nsys:
        others["Nsight Systems"] = Worker(case, {}, [nsys, "profile", "-t", "cuda", "-s", "none", "-o", scratch / case])
    if floor := build_cupti_floor(scratch):
        others["bare CUPTI"] = Worker(case, {"CUDA_INJECTION64_PATH": str(floor)})
    return others


def steady_state(case: str, rounds: int, peer_rounds: int, scratch: Path) -> None:
    pairs = [(Worker(case, {}), Worker(case, recording(scratch / "trace"))) for _ in range(PAIRS)]
    others = start_others(case, scratch) if peer_rounds else {}
    workers = [worker for pair in pairs for worker in pair]
    try:
        for worker in [*workers, *others.values()]:
            worker.read("ready")
        times = interleave(rounds, *(worker.seconds for worker in workers))
        alone, recorded = (reduce(operator.iadd, times[side::2], []) for side in (0, 1))
        show(f"{case} alone", f"{with_interval(alone)} s")
        show(f"{case}, coldspot", ratio(recorded, alone))
        for name, other in others.items():
            runs = [other.seconds() for _ in range(1 if name == "torch.profiler" else peer_rounds)]
            show(f"{case}, {name}", with_interval([seconds / statistics.median(alone) for seconds in runs]))
    finally:
        for worker in [*workers, *others.values()]:
            worker.stop()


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
