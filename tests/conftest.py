import pytest


@pytest.fixture
def trace(tmp_path):
    """Where a test's trace goes."""
    return tmp_path / "run.trace"
