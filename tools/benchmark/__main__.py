import argparse
import math
import shlex
import shutil
import signal
import tempfile
from pathlib import Path

from . import bare, gpu, host, paired, reading, sampler, verbs, vllm, warm
from .common import SHIM

LOOPS = ["tiny_ops", "per_sample", "small_lstm"]
HOST_PARTS = ["host", "bare", "reading"]
GPU_PARTS = ["start", *LOOPS, "paired", "resnet", "sampler", "warm"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/bench", description="Measures what coldspot costs.")
    parser.add_argument(
        "parts",
        nargs="*",
        help=f"{', '.join(HOST_PARTS + GPU_PARTS)}, verbs, vllm; by default, all but the last two that can run here",
    )
    parser.add_argument("--rounds", type=int, default=10, help="runs on the GPU, alone and under coldspot")
    parser.add_argument(
        "--peer-rounds", type=int, default=2, help="runs of each peer and each further flag; 0 for none"
    )
    parser.add_argument(
        "--peer", action="append", default=[], help="only this peer or flag, by its name in the results"
    )
    parser.add_argument(
        "--start", action="append", type=shlex.split, help="for warm: a command that prints what startup.py does"
    )
    parser.add_argument("--only-fresh", action="store_true", help="for warm and vllm: no starts that find caches kept")
    parser.add_argument("--driver", type=shlex.split, help="for vllm: the absolute path of serve.py, and its options")
    parser.add_argument("--state", type=Path, help="keep the plans and traces here; vllm goes on from them")
    parser.add_argument("--seconds", type=float, default=math.inf, help="for vllm: begin no start that would end later")
    parser.add_argument("--trace", action="append", type=Path, default=[], help="for verbs: time this trace too")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - {*HOST_PARTS, "verbs", "vllm", *GPU_PARTS}:
        parser.error(f"there is no part {unknown.pop()}")
    if "vllm" in arguments.parts and not arguments.driver:
        parser.error("vllm needs --driver")
    if not SHIM.exists():
        parser.error(f"{SHIM} is missing; run tools/test first")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # or stopped workers would be left behind
    parts = arguments.parts or [*HOST_PARTS, *(GPU_PARTS if shutil.which("nvidia-smi") else [])]
    loops, runs = [part for part in parts if part in LOOPS], (arguments.rounds, arguments.peer_rounds, arguments.peer)
    for part in parts:
        with tempfile.TemporaryDirectory() as scratch:
            state = arguments.state or Path(scratch)
            if part == "host":
                host.measure(Path(scratch))
                sampler.in_a_crowd(Path(scratch))
            elif part == "bare":
                bare.measure(Path(scratch) / "trace")
            elif part == "reading":
                reading.measure(Path(scratch) / "trace")
            elif part == "verbs":
                verbs.measure(arguments.trace, Path(scratch))
            elif part == "sampler":
                sampler.on_the_gpu(arguments.rounds, Path(scratch))
            elif part == "warm":
                warm.measure(arguments.start or [], arguments.rounds, not arguments.only_fresh, state)
            elif part == "vllm":
                vllm.measure(arguments.driver, arguments.rounds, not arguments.only_fresh, state, arguments.seconds)
            elif part == "paired":
                paired.measure(LOOPS, arguments.rounds, Path(scratch))
            elif part == "start":
                gpu.start_up(arguments.rounds, Path(scratch))
            elif part == "resnet":
                gpu.gpu_bound(part, *runs, Path(scratch))
            elif part == loops[0]:
                gpu.launch_bound(loops, *runs, Path(scratch))


main()
