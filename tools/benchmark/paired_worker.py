"""Times workloads with coldspot switched on and off: -m benchmark.paired_worker BYPASS ROUNDS CASE...

It warms up, prints a line, waits for one, and prints each round's ratio by case, as JSON."""

import itertools
import json
import os
import sys
from collections.abc import Callable
from typing import Protocol

from .alternation import Alternation
from .loops import cases, pass_the_start_up
from .switch import Switch
from .turns import keep_to_one_core

# A turn takes 5 to 20 ms, since a shared host's speed may change by half within 50. These are of each whole workload.
SHARES = {"tiny_ops": 0.005, "small_lstm": 0.008}
ONE_EPOCH, SAMPLES_AN_EPOCH, SAMPLES_A_TURN = 0.05, 200, 20


class Tensor(Protocol):
    def register_hook(self, hook: Callable[[object], None]) -> object: ...


def in_turns(name: str, next_turn: Callable[[], None]) -> Callable[[], object]:
    """The GPU keeps up with these loops, so a turn need not wait for it at the end."""
    if name in SHARES:
        work = getattr(cases, name)(False, SHARES[name])

        def one_turn() -> None:
            next_turn()
            work()

        return one_turn
    samples = itertools.cycle(range(SAMPLES_AN_EPOCH))

    def each(loss: Tensor) -> Tensor:
        """An epoch is too long for a turn, and a shorter one is another workload. So it is cut, both ways through."""
        sample = next(samples)
        if sample % SAMPLES_A_TURN == 0:
            next_turn()
            if sample:
                loss.register_hook(lambda _: next_turn())
        return loss

    epoch: Callable[[], object] = cases.per_sample(False, ONE_EPOCH, each)
    return epoch


def main() -> None:
    bypass, rounds, *names = sys.argv[1:]
    alternation = Alternation()
    works = {name: in_turns(name, alternation.next_turn) for name in names}
    lead_in = cases.tiny_ops(False, 8 / 200_000)
    for work in lead_in, *works.values():
        cases.timed(work)
    pass_the_start_up()
    switch = Switch(bypass)

    def turn(is_on: bool) -> None:
        """The shim takes a turn without it for a pause, and records the next few calls. Those are not the work's."""
        switch.turn(is_on)
        cases.timed(lead_in)

    print(flush=True)
    input()
    keep_to_one_core(os.getpid())
    ratios = {name: [alternation.one_round(work, turn) for _ in range(int(rounds))] for name, work in works.items()}
    print(json.dumps(ratios), flush=True)
    switch.turn_off_for_good()
    for work in works.values():
        cases.timed(work)
    os._exit(0)  # the libraries make calls at exit that they have not made before


main()
