"""A call that the shim knows again, or passes by, leaves the same facts as one that takes the whole path."""

import re
import sqlite3
import sys
from collections import Counter
from contextlib import closing

import pytest
from harness import PROGRAMS, TESTS, calls, coldspot, line_of, record, report

BENEATH = PROGRAMS / "beneath"
SCRIPT = TESTS / "programs/python_sites.py"
WORK = "cudnnDropoutForward"


def work_with_nested(trace, api):
    """For each work call, its line of the dump and whether that API was kept beneath it."""
    found, nested = [], False
    for line in coldspot("dump", trace).stdout.splitlines():
        nested |= f"depth=1 {api} " in line
        if f"depth=0 {WORK} " in line:
            found.append((line, nested))
            nested = False
    return found


def launches_by_site(trace, api, *scenario):
    record(trace, sys.executable, SCRIPT, *scenario)
    coldspot("export", "--format", "sqlite", "-o", trace / "calls.db", trace)
    with closing(sqlite3.connect(trace / "calls.db")) as database:
        return Counter(database.execute("SELECT file, line FROM calls WHERE api = ? AND depth = 0", [api]))


def test_a_lookup_is_timed_once_for_each_question_kernel_and_context(trace):
    record(trace, BENEATH, "lookups")
    assert [kept for _, kept in work_with_nested(trace, "cuKernelGetAttribute")] == [True, False, False] * 5


def test_work_takes_its_stream_from_the_first_call_beneath_it_that_orders_work(trace):
    record(trace, BENEATH, "streams")
    work = work_with_nested(trace, "cuLaunchKernel")
    streams = [re.search(r"stream=(\S+)", line)[1] for line, _ in work]
    assert streams == [stream for stream in ("0x1000", "0x2000", "0x3000", "0xf000") for _ in range(3)]
    assert all(kept for _, kept in [work[0], *work[-3:]]), "the first launch and the blocked ones are kept"


@pytest.mark.parametrize("without_context", [0, 1])
def test_one_launch_is_told_apart_by_its_context(trace, without_context):
    record(trace, BENEATH, "contexts", without_context)
    contexts = re.findall(r"depth=0 cudaLaunchKernel .*context=(\w+)", coldspot("dump", trace).stdout)
    assert contexts[0] != contexts[3]
    assert contexts == ([contexts[0]] * 3 + [contexts[3]] * 3) * 2


def test_chatter_is_counted_on_both_sides_of_a_fork(trace):
    record(trace, BENEATH, "chatter_across_fork", 100)
    counts = calls(report(trace))
    assert (counts["cudnnGetVersion"], counts["cudaDeviceSynchronize"]) == (300, 1)


def test_calls_from_a_signal_handler_spoil_none_of_the_programs(trace):
    record(trace, BENEATH, "interrupted", 500_000)
    document = report(trace)
    assert calls(document)["cudaLaunchKernel"] == 500_000
    assert document["processes"][0]["lost_events"] == 0


def test_one_library_line_is_told_apart_by_its_callers(trace):
    expected = {(str(SCRIPT), line_of(SCRIPT, comment)): 3 for comment in ("# one caller", "# another caller")}
    assert launches_by_site(trace, "cuLaunchKernel", "callers") == expected


def test_code_at_a_freed_address_gets_its_own_site(trace):
    expected = {(f"/notebook/cell{number}.py", 1): 3 for number in range(20)}
    assert launches_by_site(trace, "cuLaunchKernel", "cells") == expected


@pytest.mark.parametrize("binding", ["lazy", "now"])
def test_the_autograd_thread_works_for_the_line_that_called_backward(trace, binding):
    expected = {(str(SCRIPT), line_of(SCRIPT, comment)): 6 for comment in ("# one loss", "# another loss")}
    assert launches_by_site(trace, "cudaLaunchKernel", "backward", binding) == expected
    assert set(calls(report(trace))) == {"cuLaunchKernel", "cudaLaunchKernel"}
