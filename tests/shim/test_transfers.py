"""Copies, their sites and their hashes, on the fake libraries."""

import re
from collections import Counter

import pytest
from harness import PROGRAMS, TESTS, coldspot, line_of, record, report

SOURCE = TESTS / "programs/work.c"


@pytest.mark.parametrize("program", ["work_lazy", "work_static"])
def test_every_copy_is_counted_once(program, trace):
    record(trace, PROGRAMS / program, "copies")
    sums = Counter()
    for row in report(trace)["transfers"]:
        sums[row["direction"], row["memory"]] += row["bytes"]
    assert sums == {
        ("host-to-device", "pageable"): 1000,
        ("host-to-device", "pinned"): 200 + 1 + 3,
        ("device-to-host", "pageable"): 30 + 2000,
        ("device-to-host", "pinned"): 7 * 11,
        ("device-to-device", "unknown"): 4,
    }


@pytest.mark.parametrize("program", ["work_lazy", "work_static"])
def test_two_lines_with_one_path_to_the_driver_stay_apart(program, trace):
    record(trace, PROGRAMS / program, "two_lines", 100)
    lines = {row["site"]["line"]: row["calls"] for row in report(trace)["transfers"]}
    assert lines == {line_of(SOURCE, "site: first upload"): 100, line_of(SOURCE, "site: second upload"): 100}


def test_an_inlined_function_is_the_site(trace):
    record(trace, PROGRAMS / "work_now", "inlined", 3)
    (site,) = (row["site"] for row in report(trace)["configurations"])
    assert (site["line"], site["function"]) == (line_of(SOURCE, "site: inlined"), "inlined_launch")


def test_hashes_tell_the_same_bytes_from_the_same_address(trace):
    record(trace, PROGRAMS / "work_lazy", "same_bytes", 3, env={"COLDSPOT_HASH_TRANSFERS": 1})
    uploads = [line for line in coldspot("dump", trace).stdout.splitlines() if "host-to-device" in line]
    marks = ["".join(re.findall(r" (repeated|returned)", line)) for line in uploads]
    assert marks == ["", "", "returned", *["repeated", "", "returned"] * 2]
    assert all(b"a secret" not in path.read_bytes() for path in trace.iterdir())


def test_nothing_is_hashed_unless_asked(trace):
    record(trace, PROGRAMS / "work_lazy", "same_bytes", 3)
    assert not re.search("hash|repeated", "".join(coldspot("dump", trace).stdout.splitlines()[1:]))


def test_a_large_pageable_copy_is_unhindered_only_on_an_idle_stream(trace):
    record(trace, PROGRAMS / "work_lazy", "large_downloads")
    downloads = [line for line in coldspot("dump", trace).stdout.splitlines() if "device-to-host" in line]
    assert [" unhindered" in line for line in downloads] == [True, False]
