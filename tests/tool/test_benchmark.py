"""The benchmark's switch, on which the figures for one process rest."""

import itertools
import signal
import sys

import pytest
from harness import FAKES, ROOT, calls, coldspot, report, unsanitized

PROGRAM = """
import ctypes, pathlib, sys
from benchmark.switch import Switch, build_bypass
framework = ctypes.CDLL("libframework.so")
framework.multiply(8, 0)
switch = Switch(str(build_bypass(pathlib.Path(sys.argv[1]))))
for is_on, times in (False, 100), (True, 10), (False, 1000), (True, 5):
    switch.turn(is_on)
    for _ in range(times):
        framework.multiply(8, 0)
switch.turn_off_for_good()
switch.library.bypass(sys.argv[2] == "bypassed")
framework.multiply(8, 0)
"""

pytestmark = unsanitized("it searches the gaps between the libraries' variables")


def run(folder, ending, status):
    env = {"PYTHONPATH": ROOT / "tools", "LD_LIBRARY_PATH": FAKES}
    coldspot("run", "-o", folder / "trace", sys.executable, "-c", PROGRAM, folder, ending, env=env, status=status)


def test_only_calls_made_while_it_is_on_reach_the_shim(tmp_path):
    run(tmp_path, "bypassed", status=0)
    assert calls(report(tmp_path / "trace"))["cublasLtMatmul"] == 1 + 10 + 5


def test_a_call_that_slips_through_ends_the_run(tmp_path):
    run(tmp_path, "routed", status=128 + signal.SIGABRT)


@pytest.mark.parametrize("every", [1, 10])
def test_a_round_finds_a_planted_percent_while_the_speed_drifts_by_half(every, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tools")
    from benchmark.switch import on_against_off

    turns, turns_on = itertools.count(), itertools.count(1)

    def seconds_of_turn(is_on):
        cost = 0.01 * every if is_on and next(turns_on) % every == 0 else 0
        return 0.004 * 1.002 ** next(turns) * (1 + cost)

    assert on_against_off(seconds_of_turn) == pytest.approx(1.01, abs=0.001)
