"""What earlier releases wrote, read or saved still means the same."""

import hashlib
import json

import pytest
from harness import TESTS, TRACES, coldspot, report

SAVED = TESTS / "reports/loader_without_workers.json"
FIELDS = {
    "calls": ("api", "library", "calls", "failed", "seconds"),
    "configurations": ("api", "description", "calls", "first_seconds", "site"),
    "transfers": ("direction", "memory", "site", "calls", "bytes"),
}
# For each trace in format 1, what digests() gives on that release's own report.
RELEASED = json.loads((TESTS / "reports/format1_digests.json").read_text())


def digests(document):
    def digest(table):
        rows = sorted(json.dumps([row[field] for field in FIELDS[table]], sort_keys=True) for row in document[table])
        return f"{len(rows)} rows, {hashlib.sha256(str(rows).encode()).hexdigest()[:12]}"

    return {table: digest(table) for table in FIELDS}


def paths(value, prefix=""):
    """Of each field. The keys of some objects are data."""
    if isinstance(value, list):
        for item in value:
            yield from paths(item, prefix)
    elif isinstance(value, dict) and not prefix.endswith(("causes.", "startup.")):
        for name, item in value.items():
            yield prefix + name
            yield from paths(item, f"{prefix}{name}.")


@pytest.mark.parametrize("name", RELEASED)
def test_a_format_1_trace_has_the_same_calls_configurations_and_transfers(name):
    assert digests(report(TRACES / name)) == RELEASED[name]


def test_every_field_is_still_there():
    assert set(paths(json.loads(SAVED.read_text()))) <= set(paths(report(TRACES / SAVED.stem)))


def test_a_report_without_accounts_can_be_compared():
    same = json.loads(coldspot("diff", "--format", "json", SAVED, TRACES / SAVED.stem).stdout)
    fixed = json.loads(coldspot("diff", "--format", "json", SAVED, TRACES / "loader_with_workers").stdout)
    assert (same["change"], fixed["change"]) == ("same", "better")
    assert [row["change"] for row in fixed["findings"] if row["kind"] == "host-bound"] == ["gone"]


def test_a_run_with_a_log_and_commands_opens_whole():
    trace = TRACES / "prepare_then_serve"
    assert sorted(path.suffix for path in trace.iterdir()) == [".cst", ".run", ".samples"]
    document = report(trace)
    assert (document["exit"], document["warnings"]) == ({"status": 0, "signal": None}, [])
    assert (document["wall_seconds"], document["serves"]) == (pytest.approx(19.0598, abs=1e-4), True)
    assert "prepare_then_serve.sh" in document["command"]
    assert " listening " in coldspot("dump", trace).stdout


@pytest.mark.parametrize(("release", "ready"), [("0.1.0", 4.89), ("0.3.0", 17.68), ("0.4.0", 17.68), ("0.4.1", 17.68)])
def test_a_saved_report_is_compared_like_with_like(release, ready):
    """0.1.0 saw only the process that used CUDA."""
    saved, trace = TESTS / f"reports/prepare_then_serve-{release}.json", TRACES / "prepare_then_serve"
    assert set(paths(json.loads(saved.read_text()))) <= set(paths(report(trace)))
    changes = json.loads(coldspot("diff", "--format", "json", saved, trace).stdout)
    assert changes["change"] == "same"
    assert [changes["startup"][f"{side}_seconds"] for side in ("before", "after")] == pytest.approx(
        [ready] * 2, rel=0.01
    )
