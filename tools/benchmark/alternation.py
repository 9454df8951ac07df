"""Times one piece of work with something on and off, in turns so short that the machine's drift cancels."""

import random
import statistics
import time
from collections.abc import Callable

SECONDS_A_ROUND = 1.0


class Alternation:
    """The work calls next_turn an odd number of times a run, so two runs have each part of it once on and once off."""

    def __init__(self, clock: Callable[[], float] = time.perf_counter) -> None:
        self.clock = clock
        self.switch: Callable[[bool], None] | None = None
        self.is_on = False
        self.moments: list[float] = []  # an end and a start for each switch

    def next_turn(self) -> None:
        if self.switch:
            self.moments.append(self.clock())
            self.is_on = not self.is_on
            self.switch(self.is_on)
            self.moments.append(self.clock())

    def one_round(self, work: Callable[[], object], switch: Callable[[bool], None]) -> float:
        """The time with it on, over the time with it off."""
        starts_on = random.choice([True, False])
        self.switch, self.is_on, self.moments = switch, not starts_on, []
        until = self.clock() + SECONDS_A_ROUND
        while self.clock() < until:
            work()
            work()
        self.switch = None
        moments = [*self.moments[1:], self.clock()]
        turns = [end - start for start, end in zip(moments[::2], moments[1::2], strict=True)]
        ratio = statistics.geometric_mean(turns[::2]) / statistics.geometric_mean(turns[1::2])
        return ratio if starts_on else 1 / ratio
