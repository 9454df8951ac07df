import subprocess
import tempfile

import pytest
from harness import coldspot
from warming import DRIVER, PROGRAM, Machine


@pytest.fixture
def plan(tmp_path):
    return tmp_path / "plan"


@pytest.fixture
def here(tmp_path):
    return Machine(tmp_path / "here")


@pytest.fixture
def elsewhere(tmp_path):
    return Machine(tmp_path / "elsewhere")


@pytest.fixture
def start(here, plan):
    """Runs starts.py with --cuda. Returns the lines of its output, and those of its errors."""

    def run(steps, *, command=PROGRAM, flags=("--cuda",), status=0, **env):
        env = here.env(**DRIVER | env, STEPS=steps)
        with tempfile.TemporaryFile("a+") as output:
            streams = {"capture_output": False, "stdout": output, "stderr": subprocess.PIPE}
            done = coldspot("warm", *flags, "--plan", plan, "--", *command, env=env, status=status, **streams)
            output.seek(0)
            return output.read().splitlines(), done.stderr.splitlines()

    return run
