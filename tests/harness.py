"""What the tests share: where the build is, and how to record and report."""

import json
import os
import subprocess
from pathlib import Path

TESTS = Path(__file__).resolve().parent
ROOT = TESTS.parent
TRACES = TESTS / "traces"
BUILD = Path(os.environ.get("COLDSPOT_TEST_BUILD", ROOT / "build")).resolve()
COLDSPOT = BUILD / "tools/coldspot"
SHIM = BUILD / "shim/libcoldspot.so"
FAKES = BUILD / "tests/fake"
PROGRAMS = BUILD / "tests/programs"

# A shim built with a sanitizer needs that sanitizer's runtime loaded before it.
PRELOAD = ":".join(filter(None, [os.environ.get("COLDSPOT_TEST_SANITIZER"), str(SHIM)]))


def environment(**extra):
    """The tests' own, with nothing in it that would steer the shim. A value of None unsets a variable."""
    steering = ("COLDSPOT_", "CUDA_", "LD_PRELOAD", "NVTX_", "SLURM_", "PMI", "OMPI_", "RANK", "COLUMNS", "NO_COLOR")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(steering)}
    return {name: str(value) for name, value in (kept | extra).items() if value is not None}


def execute(*command, status=0, env=None, **options):
    """Runs a command, and holds it to its exit status unless that is None."""
    options = {"capture_output": True, "text": True, "timeout": 120} | options
    done = subprocess.run([str(word) for word in command], env=environment(**(env or {})), check=False, **options)
    assert status is None or done.returncode == status, f"exit {done.returncode}: {done.stdout}{done.stderr}"
    return done


def coldspot(*arguments, **options):
    return execute(COLDSPOT, *arguments, **options)


def record(trace, *command, env=None, **options):
    """Runs a command under the bare shim, with the fake libraries on its path."""
    preload = {"LD_PRELOAD": PRELOAD, "COLDSPOT_OUTPUT": trace, "LD_LIBRARY_PATH": FAKES}
    return execute(*command, env=preload | (env or {}), **options)


def report(*arguments):
    return json.loads(coldspot("report", "--format", "json", *arguments).stdout)


def calls(document):
    return {row["api"]: row["calls"] for row in document["calls"]}


def findings(document, kind):
    return [finding for finding in document["findings"] if finding["kind"] == kind]


def problems(document):
    """The kinds of finding other than cold-start, largest first."""
    return [finding["kind"] for finding in document["findings"] if finding["kind"] != "cold-start"]


def line_of(path, text):
    """The number of the one line of a file that holds this text."""
    (number,) = (n for n, line in enumerate(Path(path).read_text().splitlines(), 1) if text in line)
    return number
