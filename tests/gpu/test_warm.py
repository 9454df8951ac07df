"""`warm --cuda` on the real driver: no start hangs, crashes or gets another result."""

import random
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from harness import TESTS, coldspot, execute

HASTY = sys.executable, TESTS / "gpu/programs/hasty.py"
STARTS, AT_ONCE = 200, 12


def test_many_starts_that_overtake_the_rehearsal(tmp_path):
    def start(then, pause):
        env = {"THEN": then, "PAUSE": pause, "COLDSPOT_WARM_DEBUG": 1}
        done = coldspot("warm", "--cuda", "--plan", tmp_path / "plan", "--", *HASTY, env=env, timeout=40, status=None)
        ending = [
            line.split("rehearsal: ")[1].split(",")[0] for line in done.stderr.splitlines() if "rehearsal: " in line
        ]
        if done.returncode:
            print(then, pause, done.stderr[-1500:])
        return then, done.returncode, done.stdout, *ending

    alone = execute(*HASTY, env={"THEN": "work", "PAUSE": 0}).stdout
    start("work", 0.5)
    chance = random.Random(0)
    thens = [chance.choice(["work", "work", "fork", "exit"]) for _ in range(STARTS)]
    with ThreadPoolExecutor(AT_ONCE) as pool:
        outcomes = Counter(pool.map(start, thens, [chance.uniform(0, 1.2) for _ in thens]))
    print(outcomes)
    assert {outcome[:3] for outcome in outcomes} == {("work", 0, alone), ("fork", 0, alone), ("exit", 0, "")}
    assert {("work", 0, alone, "done"), ("fork", 0, alone, "stopped"), ("exit", 0, "", "stopped")} <= outcomes.keys()
