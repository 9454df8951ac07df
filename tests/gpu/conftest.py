import shutil
import subprocess

import pytest
from harness import coldspot, execute, report


@pytest.fixture(scope="session", autouse=True)
def _needs_a_gpu():
    if (
        not shutil.which("nvidia-smi")
        or subprocess.run(["nvidia-smi", "-L"], capture_output=True, check=False).returncode
    ):
        pytest.skip("there is no GPU")


@pytest.fixture
def profile(trace):
    """Runs a command under `coldspot run`, and returns its output and its report."""

    def run(*command, flags=(), **options):
        output = coldspot("run", "-o", trace, *flags, "--", *command, **options).stdout
        return output, report(trace)

    return run


@pytest.fixture
def nvcc(tmp_path):
    def build(*arguments):
        execute("nvcc", "-g", "-O2", *arguments, "-o", tmp_path / "program")
        return tmp_path / "program"

    return build
