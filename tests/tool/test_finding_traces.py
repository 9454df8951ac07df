"""Which trace is read, and what is said of one that cannot be."""

import json

import pytest
from harness import coldspot, report
from madeup import SECOND
from stories import training

READERS = [["report"], ["dump"], ["symbols"], ["check", "--max-cold", "9s"], ["export", "--format", "folded"]]
each_reader = pytest.mark.parametrize("verb", READERS, ids=lambda verb: verb[0])


def pids(document):
    return [process["pid"] for process in document["processes"]]


def test_the_newest_is_chosen_by_its_recording_not_its_name_or_file_time(tmp_path):
    for pid, name, when in [(1, "a", 10), (2, "b", 30), (3, "c", 20)]:
        training(pid=pid).write(tmp_path / name, epoch_ns=when * SECOND)
    document = json.loads(coldspot("report", "--format", "json", cwd=tmp_path).stdout)
    assert (document["trace"], pids(document)) == ("b", [2])


def test_of_several_runs_the_newest_is_read_and_the_others_named(trace):
    training(pid=1, run="monday").write(trace, epoch_ns=SECOND)
    training(pid=2, run="tuesday").write(trace, epoch_ns=2 * SECOND)
    assert pids(report(trace)) == [2]
    assert "--run: monday" in coldspot("report", trace).stderr
    assert pids(report("--run", "monday", trace)) == [1]
    assert "no run friday" in coldspot("report", "--run", "friday", trace, status=2).stderr


def test_a_file_named_twice_counts_once(trace):
    (file,) = training().write(trace).iterdir()
    assert pids(report(trace, file)) == [100]


@each_reader
def test_no_trace_suggests_recording_one(tmp_path, verb):
    for place in ([], ["missing"], ["."]):
        assert "coldspot run" in coldspot(*verb, *place, cwd=tmp_path, status=2).stderr


@each_reader
@pytest.mark.parametrize("content", [b"", b"SQLite format 3\0" * 500], ids=["empty", "database"])
def test_a_foreign_file(tmp_path, verb, content):
    (tmp_path / "other.cst").write_bytes(content)
    done = coldspot(*verb, tmp_path / "other.cst", status=2)
    assert "other.cst is " in done.stderr
    assert not done.stdout


@each_reader
def test_a_newer_trace(trace, verb):
    assert "upgrade" in coldspot(*verb, training().write(trace, version=99), status=2).stderr


def test_one_bad_file_does_not_hide_the_others(trace):
    (training().write(trace) / "bad.cst").write_text("no trace")
    document = report(trace)
    assert (pids(document), document["unreadable_files"]) == ([100], 1)
    assert "bad.cst" in document["warnings"][0]
