"""Times workloads with coldspot switched on and off: -m benchmark.paired_worker BYPASS ROUNDS CASE...

It warms up, prints a line, waits for one, and prints each round's ratio by case, as JSON."""

import json
import os
import random
import sys
from collections.abc import Callable

from .loops import cases, pass_the_start_up
from .switch import Switch
from .turns import keep_to_one_core

# Of each whole workload: 20 to 140 ms, which is over before the machine's speed has drifted far.
SHARES = {"tiny_ops": 0.01, "per_sample": 0.05, "small_lstm": 0.036}
SECONDS_A_ROUND = 0.4


def one_round(switch: Switch, work: Callable[[], object]) -> float:
    seconds = {True: 0.0, False: 0.0}
    while sum(seconds.values()) < SECONDS_A_ROUND:
        for is_on in random.sample([True, False], 2):
            switch.turn(is_on)
            seconds[is_on] += cases.timed(work)
    return seconds[True] / seconds[False]


def main() -> None:
    bypass, rounds, *names = sys.argv[1:]
    works = {name: getattr(cases, name)(False, SHARES[name]) for name in names}
    for work in works.values():
        cases.timed(work)
    pass_the_start_up()
    switch = Switch(bypass)
    print(flush=True)
    input()
    keep_to_one_core(os.getpid())
    ratios = {name: [one_round(switch, work) for _ in range(int(rounds))] for name, work in works.items()}
    print(json.dumps(ratios), flush=True)
    switch.turn_off_for_good()
    for work in works.values():
        cases.timed(work)
    os._exit(0)  # the libraries make calls at exit that they have not made before


main()
