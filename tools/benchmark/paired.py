"""What coldspot adds to a loop, within one process. That resolves a fraction of a percent in seconds, which two
processes cannot: they differ by a percent or two for their whole lives."""

import json
import random
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from .common import COLDSPOT, ROOT, Command, show, typical
from .switch import build_bypass

ROUNDS_A_PROCESS = 5
WAYS = {"--light": ["--light"], "coldspot": []}


def start(flags: Sequence[str], arguments: Command, scratch: Path) -> subprocess.Popen[str]:
    launcher: Command = [COLDSPOT, "run", "-o", tempfile.mkdtemp(dir=scratch), *flags, "--"]
    command, pipe = [*launcher, sys.executable, "-m", "benchmark.paired_worker", *arguments], subprocess.PIPE
    return subprocess.Popen(command, cwd=ROOT / "tools", stdin=pipe, stdout=pipe, stderr=pipe, text=True)


def measure(cases: Sequence[str], rounds: int, scratch: Path) -> None:
    """The default is held to less than --light, so it gets a third of the rounds."""
    arguments: Command = [build_bypass(scratch), str(ROUNDS_A_PROCESS), *cases]
    processes = -(-rounds // ROUNDS_A_PROCESS)
    ways = ["--light"] * processes + ["coldspot"] * -(-processes // 3)
    workers = [(way, start(WAYS[way], arguments, scratch)) for way in random.sample(ways, len(ways))]
    ratios: dict[tuple[str, str], list[float]] = defaultdict(list)
    for _, worker in workers:
        assert worker.stdout
        worker.stdout.readline()
    for way, worker in workers:
        output, errors = worker.communicate("\n")
        if worker.returncode:
            sys.exit(f"a worker failed, or a call reached the shim while it was switched off:\n{errors}")
        for case, each in json.loads(output).items():
            ratios[case, way] += each
    for case in cases:
        for way in WAYS:
            show(f"{case}, {way}, on against off", f"{typical(ratios[case, way])}, {len(ratios[case, way])} rounds")
