"""Python's file, line and function, read from the frames of each CPython that this machine has."""

import functools
import os
import shutil
import sys
from pathlib import Path

import pytest
from harness import execute, line_of, record, report
from toolkit import HERE

SCRIPT = HERE / "python_callers.py"
KNOWN = ["3.9", "3.10", "3.11", "3.12", "3.13", "3.14"]
CASES = {
    "module": ("<module>", "# at the top"),
    "function": ("function", "# in a function"),
    "name": ("größe_函数", "# under a name"),
    "generator": ("generator", "# in a generator"),
    "coroutine": ("coroutine", "# in a coroutine"),
    "thread": ("worker", "# in a thread"),
    "hot": ("__init__", "# in a constructor"),
}


@functools.cache
def interpreters():
    """By version: ours, the PATH's, pyenv's, and those in COLDSPOT_TEST_PYTHONS, which is separated by colons."""
    candidates = [
        *os.environ.get("COLDSPOT_TEST_PYTHONS", "").split(":"),
        sys.executable,
        *Path.home().glob(".pyenv/versions/3.*/bin/python3"),
        *(shutil.which(f"python{version}") for version in ["3.8", *KNOWN]),
    ]
    ask = "import ctypes, sys; print('%d.%d%s' % (sys.version_info[:2] + (sys.abiflags,)), sys.executable)"
    answers = (execute(candidate, "-c", ask, status=None).stdout for candidate in candidates if candidate)
    return dict(reversed([answer.strip().split(" ", 1) for answer in answers if answer]))


def python(version):
    return interpreters().get(version) or pytest.skip(f"no Python {version}; name one in COLDSPOT_TEST_PYTHONS")


def site_of_start(trace, version, script, case):
    assert record(trace, python(version), script, case, env={"LC_ALL": "C.UTF-8"}).stdout == "0\n"
    document = report(trace)
    assert document["processes"][0]["versions"]["Python"].startswith(f"{version}.")
    return next(event["site"] for event in document["cold_events"] if event["api"] == "cuInit")


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("version", KNOWN)
def test_the_calling_line(version, case, trace):
    function, comment = CASES[case]
    expected = {"file": str(SCRIPT), "line": line_of(SCRIPT, comment), "function": function}
    assert site_of_start(trace, version, SCRIPT, case) == expected


@pytest.mark.parametrize("directory", ["café", "模型", "🧊 cold"], ids=["1-byte", "2-byte", "4-byte"])
@pytest.mark.parametrize("version", KNOWN)
def test_a_path_of_each_character_width(version, directory, tmp_path, trace):
    (tmp_path / directory).mkdir()
    script = shutil.copy(SCRIPT, tmp_path / directory)
    assert site_of_start(trace, version, script, "function")["file"] == script


def test_an_unknown_version_runs_and_gets_no_python_frames(trace):
    site = site_of_start(trace, "3.8", SCRIPT, "thread")
    assert not (site or {}).get("file", "").endswith(".py")
