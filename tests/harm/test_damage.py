"""A cut or damaged trace gives what can be read, and says what cannot."""

import json
import random

import pytest
from harm import QUICK, SMALL, only_file
from harness import PROGRAMS, calls, coldspot, record, report
from madeup import NATIVE, PAGE, STRING, Process, chunks_of, tagged

LAUNCHES = 5000
EVENTS = 2


@pytest.fixture
def whole(trace):
    record(trace, PROGRAMS / "work_now", "launches", LAUNCHES, env=QUICK)
    return only_file(trace)


def damaged_report(path):
    document = report(path)
    (process,) = document["processes"]
    assert process["damage"] and not process["complete"]
    assert any(process["damage"] in warning for warning in document["warnings"])
    return document


def test_each_cut_is_reported_and_a_longer_piece_gives_no_less(whole):
    data, counts = whole.read_bytes(), []
    for size in sorted({*range(3 * PAGE, len(data), PAGE), *range(200, len(data), 1777)}):
        whole.write_bytes(data[:size])
        counts.append(calls(damaged_report(whole)).get("cudaLaunchKernel", 0))
    assert counts == sorted(counts)
    assert counts[0] == 0 and counts[-1] > 0.8 * LAUNCHES


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"COLDSPOT\1\0\0\0", "middle of its header"),
        (b"\x7fELF" * 2000, "not a coldspot trace"),
        (b"COLDSPOT\x63".ljust(PAGE, b"\0"), "upgrade coldspot"),
    ],
    ids=["empty", "cut", "foreign", "newer"],
)
def test_a_file_with_no_usable_header_is_refused_by_name(tmp_path, content, message):
    (path := tmp_path / "bad.cst").write_bytes(content)
    stderr = coldspot("report", path, status=2).stderr
    assert message in stderr and "bad.cst" in stderr


def test_one_bad_file_does_not_spoil_a_run(whole):
    whole.with_name("bad.cst").write_bytes(b"rubbish")
    document = report(whole.parent)
    assert calls(document)["cudaLaunchKernel"] == LAUNCHES
    assert any("bad.cst" in warning for warning in document["warnings"])


@pytest.mark.parametrize(
    ("offset", "patch"),
    [(0, b"JUNK"), (0, bytes(PAGE)), (4, b"\xff" * 4), (4, b"\0\xf0\xff\x7f"), (16, b"\xff" * 4), (100, b"\xff" * 20)],
    ids=["magic", "zeroed", "odd size", "huge size", "used", "records"],
)
def test_damage_to_one_chunk_costs_only_that_chunk(whole, offset, patch):
    data = bytearray(whole.read_bytes())
    at = chunks_of(data, EVENTS)[1] + offset
    data[at : at + len(patch)] = patch
    whole.write_bytes(data)
    kept = calls(damaged_report(whole))
    assert kept["cudaDeviceSynchronize"] == 1
    assert kept["cudaLaunchKernel"] >= LAUNCHES - PAGE // 3


@pytest.mark.parametrize(
    "definition", [tagged(STRING, 1 << 40, "far"), tagged(NATIVE, 1, 1 << 50), b"\1\xff\xff\xff\xff\x7f"], ids=repr
)
def test_a_count_or_an_id_past_the_limits_is_not_believed(trace, definition):
    process = Process().launch()
    process.definitions += definition + b"\0"
    assert calls(damaged_report(process.write(trace))) == {"cudaLaunchKernel": 1}


@pytest.mark.parametrize("seed", range(3))
def test_random_damage_never_crashes_a_verb(trace, tmp_path, seed):
    record(trace, PROGRAMS / "work_now", "descriptors", 20000 if seed else 200, env=SMALL)
    chance, path = random.Random(seed), only_file(trace)
    data = path.read_bytes()
    for _ in range(6):
        damaged = bytearray(data)
        for _ in range(chance.choice([2, 20, 200])):
            damaged[max(12, chance.randrange(0, len(data), PAGE) + int(2 ** chance.uniform(0, 12)))] = chance.randrange(
                256
            )
        damaged[136:140] = data[136:140]  # a file that needs an unknown feature is rightly refused
        path.write_bytes(damaged)
        assert len(json.loads(coldspot("report", "--format", "json", path).stdout)["processes"]) == 1
        assert coldspot("report", path).stdout
        coldspot("dump", path)
