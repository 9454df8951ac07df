"""Times workloads with coldspot switched on and off: -m benchmark.paired_worker BYPASS ROUNDS CASE...

It warms up, prints a line, waits for one, and prints each round's ratio by case, as JSON."""

import json
import os
import sys
import time
from collections.abc import Callable
from functools import partial

from .loops import cases, pass_the_start_up
from .switch import Switch, on_against_off
from .turns import keep_to_one_core

# Of each whole workload: 5 to 20 ms. On a shared host the speed may change by half within 50.
SHARES = {"tiny_ops": 0.005, "per_sample": 0.005, "small_lstm": 0.008}

# The shim takes a turn without it for a pause, and records the next few calls. These are made before the clock starts.
lead_in = cases.tiny_ops(False, 8 / 200_000)


def one_turn(switch: Switch, work: Callable[[], object], is_on: bool) -> float:
    """The GPU keeps up with these loops, so there is no need to wait for it at the end."""
    switch.turn(is_on)
    cases.timed(lead_in)
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main() -> None:
    bypass, rounds, *names = sys.argv[1:]
    works = {name: getattr(cases, name)(False, SHARES[name]) for name in names}
    for work in lead_in, *works.values():
        cases.timed(work)
    pass_the_start_up()
    switch = Switch(bypass)
    print(flush=True)
    input()
    keep_to_one_core(os.getpid())
    ratios = {
        name: [on_against_off(partial(one_turn, switch, work)) for _ in range(int(rounds))]
        for name, work in works.items()
    }
    print(json.dumps(ratios), flush=True)
    switch.turn_off_for_good()
    for work in works.values():
        cases.timed(work)
    os._exit(0)  # the libraries make calls at exit that they have not made before


main()
