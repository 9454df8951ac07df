"""The part on the GPU: workloads alone, under coldspot and under each peer that is present."""

import itertools
import math
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from pathlib import Path

from .common import (
    BASELINE,
    COLDSPOT,
    ROOT,
    Command,
    interleave,
    output_of,
    recording,
    show,
    typical,
    unpaired_ratio,
    with_baseline,
    with_interval,
)
from .turns import HERE, MOST_SECONDS, Worker, race, those_ready

TURN_SECONDS = 0.02
ROUNDS_AT_ONCE = 14
FIRST_CALLS_AT_ONCE = 10  # on each side; every one holds some GB of the GPU's memory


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


def ways_to_run(cases: Sequence[str], scratch: Path) -> dict[str, Callable[[], Worker]]:
    start, trace = partial(Worker, ",".join(cases), scratch), scratch / "trace"

    def run(*flags: str) -> Worker:
        return start({}, [COLDSPOT, "run", "-o", tempfile.mkdtemp(dir=scratch), *flags, "--"])

    ways: dict[str, Callable[[], Worker]] = {
        "alone": partial(start, {}),
        "--light": partial(run, "--light"),
        "coldspot": run,
        "--hash-transfers": partial(run, "--hash-transfers"),
        "--gpu-time": partial(run, "--gpu-time"),
        "torch.profiler": partial(start, {}, mode=["profiler"]),
    }
    if BASELINE:
        ways["baseline"] = partial(start, with_baseline(recording(trace)))
    if nsys := shutil.which("nsys") or next(Path("/opt/nvidia").glob("nsight-*/*/host/target-linux-x64/nsys"), None):
        wrapper: Command = [nsys, "profile", "-t", "cuda", "-s", "none", "-o", scratch / "nsys.%p"]
        ways["Nsight Systems"] = partial(start, {}, wrapper)
    if floor := build_cupti_floor(scratch):
        ways["bare CUPTI"] = partial(start, {"CUDA_INJECTION64_PATH": str(floor)})
    return ways


def race_round(workers: Sequence[tuple[str, Worker]], case: str, turn_seconds: float) -> dict[str, float]:
    times = race([worker for _, worker in workers], case, turn_seconds)
    return {name: taken for (name, _), taken in zip(workers, times, strict=True) if math.isfinite(taken)}


def show_costs(case: str, rounds: Sequence[dict[str, float]], ways: Collection[str]) -> None:
    def compare(name: str, other: str) -> str:
        ratios = [each[name] / each[other] for each in rounds if {name, other} <= each.keys()]
        return f"{typical(ratios)}, {len(ratios)} rounds" if ratios else "did not run"

    show(f"{case} alone", f"{with_interval([each['alone'] for each in rounds if 'alone' in each])} s")
    for name in ways:
        if name != "alone":
            show(f"{case}, {name}", compare(name, "alone"))
    if "baseline" in ways:
        show(f"{case}, coldspot against the baseline", compare("coldspot", "baseline"))


def runs_of(ways: Iterable[str], rounds: int, peer_rounds: int, peers: Sequence[str]) -> dict[str, int]:
    """--light is held to half a percent, and the default to less, so it needs fewer runs."""
    own = {"alone": rounds, "--light": rounds, "coldspot": -(-rounds // 3), "baseline": -(-rounds // 3)}
    runs = {name: own.get(name, peer_rounds if not peers or name in peers else 0) for name in ways}
    return {name: count for name, count in runs.items() if count}


def launch_bound(cases: Sequence[str], rounds: int, peer_rounds: int, peers: Sequence[str], scratch: Path) -> None:
    """Two processes of one program differ by a percent or two for their whole lives, so each run has its own. A
    machine's speed drifts by more, so only the few processes of one round take turns with each other."""
    ways = ways_to_run(cases, scratch)
    runs = runs_of(ways, rounds, peer_rounds, peers)
    results: dict[str, list[dict[str, float]]] = {case: [] for case in cases}
    for first in range(0, rounds, ROUNDS_AT_ONCE):
        batch = [
            [(name, ways[name]()) for name in runs if runs[name] > number]
            for number in range(first, min(first + ROUNDS_AT_ONCE, rounds))
        ]
        with those_ready([worker for each in batch for worker in each]) as ready:
            for each, case in itertools.product(batch, cases):
                results[case].append(race_round([worker for worker in each if worker in ready], case, TURN_SECONDS))
    for case in cases:
        show_costs(case, results[case], runs)


def gpu_bound(case: str, rounds: int, peer_rounds: int, peers: Sequence[str], scratch: Path) -> None:
    """A busy GPU would go on while its process is stopped, and needs much memory, so one process makes whole runs."""
    ways = ways_to_run([case], scratch)
    runs = runs_of(ways, rounds, peer_rounds, peers)
    with those_ready([(name, ways[name]()) for name in runs]) as ready:
        results = [
            race_round([(name, worker) for name, worker in ready if runs[name] > number], case, MOST_SECONDS)
            for number in range(rounds)
        ]
    show_costs(case, results, runs)


def time_whole_runs(command: Command, rounds: int, scratch: Path) -> tuple[str, dict[bool, list[str]]]:
    """The ratio of the times to the program's last line, which leaves out its exit, and what each run printed."""
    outputs: dict[bool, list[str]] = {False: [], True: []}

    def run(recorded: bool) -> float:
        env = {**os.environ, "PYTHONUNBUFFERED": "1", **(recording(scratch / "trace") if recorded else {})}
        start, end, output = time.perf_counter(), 0.0, ""
        with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as process:
            for line in process.stdout or ():
                end, output = time.perf_counter(), output + line
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command, output)
        outputs[recorded].append(output)
        return end - start

    output_of(command)
    alone, recorded = interleave(rounds, partial(run, False), partial(run, True))
    return unpaired_ratio(recorded, alone), outputs


def first_call_in_pytorch(runs: int, scratch: Path) -> str:
    """Importing takes ten times as long as the call, so the processes get that far side by side."""
    ways = {"alone": {}, "coldspot": recording(scratch / "trace")}
    seconds: dict[str, list[float]] = {name: [] for name in ways}
    for done in range(0, runs, FIRST_CALLS_AT_ONCE):
        batch = range(min(runs - done, FIRST_CALLS_AT_ONCE))
        workers = [(name, Worker("first_conv", scratch, ways[name])) for _ in batch for name in ways]
        with those_ready(workers) as ready:
            for name, worker in random.sample(ready, len(ready)):
                seconds[name] += filter(math.isfinite, race([worker], "first_conv", MOST_SECONDS))
    return unpaired_ratio(seconds["coldspot"], seconds["alone"])


def start_up(rounds: int, scratch: Path) -> None:
    workloads, program = ROOT / "tests/workloads", scratch / "first_conv"
    output_of(["nvcc", "-g", "-O2", workloads / "first_conv.c", "-cudart", "shared", "-lcudnn", "-o", program])
    whole, outputs = time_whole_runs([program], 4 * rounds, scratch)
    alone, recorded = ([float(re.findall(r"call 0: (\S+)", each)[0]) for each in side] for side in outputs.values())
    show("first_conv.c: the first call", unpaired_ratio(recorded, alone))
    show("first_conv.c: the whole start-up", whole)
    show("PyTorch: the first call", first_call_in_pytorch(4 * rounds, scratch))
    whole, _ = time_whole_runs([sys.executable, workloads / "torch_cases.py", "first_conv"], rounds, scratch)
    show("PyTorch: the whole start-up", whole)
