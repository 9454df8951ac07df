"""What the tests of `coldspot warm` share."""

import os
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

from harness import FAKES, SANITIZER, coldspot

MB = 1 << 20
PYTHON = os.path.realpath(sys.executable)
STARTS = Path(__file__).with_name("starts.py")
PROGRAM = [PYTHON, "-I", "-W", "ignore", STARTS]
DRIVER = {"LD_LIBRARY_PATH": FAKES, "FAKE_STRICT": 1, "FAKE_DESCRIBED": 1, "LD_PRELOAD": SANITIZER}


class Machine:
    """A home and a temporary directory of its own, as a fresh container has."""

    def __init__(self, top):
        self.home, self.temporary = top / "home", top / "tmp"
        self.home.mkdir(parents=True)
        self.temporary.mkdir()

    def env(self, **extra):
        unset = ("XDG_CACHE_HOME", "PYTHONPYCACHEPREFIX", "PYTHONDONTWRITEBYTECODE", "TRITON_CACHE_DIR", "TRITON_HOME")
        return dict.fromkeys(unset) | {"HOME": self.home, "TMPDIR": self.temporary} | extra

    def warm(self, plan, *command, env=None, **options):
        return coldspot(
            "warm", *(["--plan", plan] if plan else []), "--", *command, env=self.env(**env or {}), **options
        )


def query(plan, text, *values):
    with closing(sqlite3.connect(plan / "plan.db")) as database, database:
        return database.execute(text, values).fetchall()


def planned(plan, path):
    """The parts of a file that the plan reads, in MB."""
    text = "SELECT offset, length FROM reads JOIN files ON file = id WHERE path = ? AND length ORDER BY reads.rowid"
    return [(offset / MB, (offset + length) / MB) for offset, length in query(plan, text, os.fsencode(path))]
