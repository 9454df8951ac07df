"""What `coldspot warm` wins for a server, from its launch to its first token.

The driver is a script like tests/workloads/vllm/serve.py: it takes --home DIR and, after --, a wrapper, and prints
first_token= and answer=. All that has been done is kept in a folder, so the benchmark can be run in pieces. The
first start of each side is recorded there, for the prediction and to show what is left.
"""

import json
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .common import COLDSPOT, Command, show
from .warm import MOST_LEARNING_STARTS, evict, is_complete, recorded, show_gain, show_prediction

ALONE, WARMED, KEPT = "alone", "warm", "alone, caches kept"
LEARNING = "learning"


def sockets_among(folder: str, names: Sequence[str]) -> list[str]:
    return [name for name in names if Path(folder, name).is_socket()]


@dataclass
class Server:
    driver: Command
    folder: Path
    sides: Sequence[str]

    def __post_init__(self) -> None:
        self.plan, self.home, self.kept = (self.folder / name for name in ("plan", "home", "kept"))
        self.log, self.record = self.folder / "server.log", self.folder / "starts.json"
        self.folder.mkdir(parents=True, exist_ok=True)
        self.starts = json.loads(self.record.read_text()) if self.record.exists() else []

    def seconds(self, side: str) -> list[float]:
        return [start["seconds"] for start in self.starts if start["side"] == side]

    def trace_of(self, side: str) -> Path:
        return self.folder / f"{side.split()[-1]}.trace"

    def renew_home(self, side: str) -> None:
        """Always at one path, which is part of vLLM's keys."""
        shutil.rmtree(self.home, ignore_errors=True)
        if side == KEPT:
            shutil.copytree(self.kept, self.home, symlinks=True, ignore=sockets_among)
        (self.home / "tmp").mkdir(parents=True, exist_ok=True)

    def start(self, side: str) -> None:
        self.renew_home(side)
        if side != LEARNING:
            evict(self.plan, *self.home.rglob("*"))
        warm: Command = [COLDSPOT, "warm", "--cuda", "--plan", self.plan, "--"] if side in (LEARNING, WARMED) else []
        is_recorded = side != LEARNING and not self.seconds(side)
        wrapper = [
            "env",
            f"TMPDIR={self.home / 'tmp'}",
            *(recorded(self.trace_of(side), warm) if is_recorded else warm),
        ]
        command = [sys.executable, *self.driver, "--home", self.home, "--log", self.log, "--", *wrapper]
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
        told = dict(re.findall(r"(\w+)=(\S+)", done.stdout))
        if done.returncode or not {"first_token", "answer"} <= told.keys():
            sys.exit(f"{side}: the driver gave no answer; the server's log is {self.log}")
        said = re.findall(r"coldspot: .*", self.log.read_text(errors="replace"))
        seconds = float(told["first_token"])
        self.starts.append({"side": side, "seconds": seconds, "answer": told["answer"]})
        self.record.write_text(json.dumps(self.starts))
        show(f"{side}: {seconds:.1f} s", "\n".join([f"answer {told['answer']}", *said]))

    def next_side(self, rounds: int) -> str | None:
        """Every other round goes backwards, so that a drift favours none."""
        learned = len(self.seconds(LEARNING))
        if not is_complete(self.plan) and learned < MOST_LEARNING_STARTS:
            return LEARNING
        order = [side for number in range(rounds) for side in self.sides[:: -1 if number % 2 else 1]]
        return next(iter(order[len(self.starts) - learned :]), None)

    def finish_learning(self) -> None:
        """The last start that learned left every cache full."""
        if not self.kept.exists():
            self.home.rename(self.kept)
            self.plan.chmod(0o555)

    def longest_start(self, side: str) -> float:
        return max(self.seconds(side) or self.seconds(LEARNING) or [0])


def summarise(server: Server) -> None:
    if len(answers := {start["answer"] for start in server.starts}) > 1:
        sys.exit(f"the answers differ: {answers}")
    for side in ALONE, KEPT:
        pairs = list(zip(server.seconds(side), server.seconds(WARMED), strict=False))
        if pairs:
            show_gain(f"warm against {side}", *zip(*pairs, strict=True))
    if warmed := server.seconds(WARMED):
        show("to the first token under warm", f"{statistics.median(warmed):.1f} s, always the same answer")
    if warmed and (alone := server.seconds(ALONE)):
        show_prediction("warm", server.trace_of(ALONE), statistics.median(alone) - statistics.median(warmed))


def measure(driver: Sequence[str], rounds: int, with_kept: bool, folder: Path, most_seconds: float) -> None:
    sides = [WARMED, KEPT, ALONE] if with_kept else [WARMED, ALONE]
    server, began = Server(driver, folder.resolve(), sides), time.monotonic()
    while side := server.next_side(rounds):
        if time.monotonic() - began + server.longest_start(side) > most_seconds:
            print("out of time; run the same command again to go on")
            break
        if side != LEARNING:
            server.finish_learning()
        server.start(side)
    summarise(server)
