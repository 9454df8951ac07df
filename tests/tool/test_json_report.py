"""The JSON report's fixed names, and docs/json.md."""

import json
import re

import pytest
from harness import ROOT, TRACES, coldspot, findings, report
from madeup import MS
from stories import RECORDED, conv, everything, rank

NUMBER, NOTHING = (int, float), type(None)
FIXED = {
    "processes": {"pid": int, "command": str, "rank": (int, NOTHING), "complete": bool, "lost_events": int},
    "calls": {"api": str, "calls": int, "failed": int, "seconds": NUMBER},
    "configurations": {
        **{"api": str, "description": str, "calls": int, "first_seconds": NUMBER, "penalty_seconds": NUMBER},
        **{"warm_seconds": (*NUMBER, NOTHING), "estimated": bool, "causes": dict, "site": (dict, NOTHING)},
    },
    "transfers": {"direction": str, "memory": str, "calls": int, "bytes": int, "seconds": NUMBER},
    "findings": {
        **{"id": str, "kind": str, "title": str, "cost_seconds": NUMBER, "saving_seconds": NUMBER, "evidence": str},
        **{"fix": str, "site": (dict, NOTHING), "configurations": list, "processes": list, "overlaps": list},
    },
}
CAUSES = {
    *("driver-init", "context", "library-load", "handle", "module-load", "ptx-jit", "compile", "plan", "autotune"),
    *("allocation", "disk", "other"),
}


@pytest.mark.parametrize("name", RECORDED)
def test_a_recorded_run_has_the_fixed_names_and_adds_up(name):
    document = report(TRACES / name)
    assert document["schema"] == 1
    assert document["configurations"]
    for table, fields in FIXED.items():
        for row in document[table]:
            assert not [field for field, kind in fields.items() if not isinstance(row[field], kind)]
    for position, row in enumerate(document["configurations"]):
        assert row["id"] == position
        assert set(row["causes"]) <= CAUSES
        assert sum(row["causes"].values()) == pytest.approx(row["penalty_seconds"])
        assert row["estimated"] == (row["warm_seconds"] is None)
    assert set(document["startup"]) <= CAUSES | {"host", "upload", "download", "wait"}
    assert len({finding["id"] for finding in document["findings"]}) == len(document["findings"])
    assert not [row for row in document["calls"] if re.search(r"_(v\d|ptsz|ptds)$", row["api"])]


def test_the_figures_of_a_known_run(trace):
    document = report(everything().write(trace))
    (row,) = (row for row in document["configurations"] if row["description"] == conv(100))
    assert (row["api"], row["calls"], row["first_seconds"]) == ("cudnnBackendExecute", 20, 30e-6)
    assert row["warm_seconds"] == pytest.approx(30e-6, rel=0.05)
    assert row["penalty_seconds"] == pytest.approx(0.1, rel=0.01)
    assert row["site"] == {"file": "/app/train.py", "line": 40, "function": "step"}
    (copy,) = document["transfers"]
    assert (copy["direction"], copy["memory"], copy["bytes"]) == ("host-to-device", "pageable", 4 << 20)
    (churn,) = findings(document, "shape-churn")
    assert conv(108) in [document["configurations"][at]["description"] for at in churn["configurations"]]
    assert (document["startup"]["driver-init"], document["startup"]["context"]) == (0.1, 0.12)


def field_names(value):
    if isinstance(value, list):
        return set().union(*map(field_names, value))
    if not isinstance(value, dict):
        return set()
    inner = (member for name, member in value.items() if name not in ("versions", "environment"))
    return set(value).union(*map(field_names, inner))


def test_the_manual_has_each_field(trace):
    rank(0).mark_warm().build(conv(7), 50 * MS).execute(conv(7), plan=9).write(trace)
    rank(1).write(trace)
    documents = [report(place) for place in (trace, *(TRACES / name for name in RECORDED))]
    documents.append(json.loads(coldspot("diff", "--format", "json", trace, TRACES / "first_conv").stdout))
    assert field_names(documents) <= set(re.findall(r"`([\w-]+)`", (ROOT / "docs/json.md").read_text()))
