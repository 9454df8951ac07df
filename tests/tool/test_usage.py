"""Mistakes on the command line, and the files that the tool writes."""

import re

import pytest
from harness import ROOT, coldspot
from stories import training

VERBS = ["run", "report", "diff", "check", "export", "dump", "symbols", "doctor"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("profile", 'no command "profile"'),
        ("run", "name a program"),
        ("run --max-size 12 true", "256K or more"),
        ("report --colour", "unknown option --colour"),
        ("report --format", "--format needs a value"),
        ("report --format xml", "text json csv html"),
        ("report --kind cold", "cold-start"),
        ("report --from soon", "such as 2s"),
        ("report --from 2s --to 1s", "later than --from"),
        ("report --rank -1", "whole number"),
        ("report --format json --table calls", "--table goes with"),
        ("diff one", "name two traces"),
        ("check", "say what to check"),
        ("check --fail-on=", "it takes one of"),
        ("export", "choose a --format"),
        ("doctor now", "no arguments"),
    ],
)
def test_a_mistake_names_the_way_out(command, message):
    done = coldspot(*command.split(), status=2)
    assert message in done.stderr
    assert "--help" in done.stderr
    assert not done.stdout


@pytest.mark.parametrize("verb", VERBS)
def test_the_manual_has_each_flag(verb):
    flags = set(re.findall(r"--[a-z][a-z-]+", coldspot(verb, "--help").stdout))
    section = (ROOT / "docs/commands.md").read_text().split(f"\n## {verb}\n")[1].split("\n## ")[0]
    assert flags
    assert flags <= set(re.findall(r"--[a-z][a-z-]+", section))


def test_help_lists_the_verbs():
    assert re.findall(r"^  (\w+) ", coldspot("--help").stdout, re.MULTILINE) == VERBS


@pytest.mark.parametrize(("name", "start"), [("a.json", "{"), ("a.html", "<!DOC"), ("a.csv", "api,"), ("a", "python")])
def test_a_files_ending_chooses_the_format(trace, tmp_path, name, start):
    coldspot("report", "-o", tmp_path / name, training().write(trace))
    assert (tmp_path / name).read_text().startswith(start)


def test_a_trace_is_never_overwritten(trace):
    (file,) = training().write(trace).iterdir()
    before = file.read_bytes()
    assert "is a trace" in coldspot("report", "-o", file, trace, status=2).stderr
    assert file.read_bytes() == before


def test_a_full_disk_is_an_error(trace):
    with open("/dev/full", "w") as full:
        done = coldspot("report", training().write(trace), status=None, capture_output=False, stdout=full)
    assert done.returncode == 2
