"""Each activity is planted for a time that the program clocks itself."""

import errno
import re
import socket
import subprocess
import sys

import pytest
from harness import COLDSPOT, coldspot, execute, line_of, unsanitized
from pythons import KNOWN, python
from sampled import NATIVE, PLANTED, TESTS, activities, gvisor, largest, plant, sample

FINE = ["--sample-rate", "250"]

pytestmark = unsanitized("the sampler has one thread, and is too slow under it", only="tsan")


@pytest.mark.parametrize(
    ("name", "activity", "line"),
    [
        ("import", "import", "# the import"),
        ("compile", "compile", "# has it compiled"),
        ("compiler", "compile", "# runs a compiler"),
        ("data-loader", "data-loader", "# in spin"),
        ("file", "file", "# reads"),
        ("gc", "gc", "# collects"),
        ("child", "child", "# joins"),
        ("process", "child", "# runs a child"),
        ("peer", "peer", None),
        ("idle", "idle", None),
        ("sleep", "sleep", "# sleeps"),
        ("compute", "compute", "# in spin"),
        ("deep", "compute", "# in spin"),
    ],
)
def test_an_activity_gets_its_time_and_its_line(trace, name, activity, line):
    clocked, document = plant(trace, name, flags=FINE)
    assert activities(document)[activity] == pytest.approx(clocked[name], rel=0.1)
    if line:
        assert largest(document, activity)["site"]["line"] == line_of(PLANTED, line)
    else:
        assert activity not in [finding["activity"] for finding in document["findings"]]


@pytest.mark.parametrize(("name", "activity"), [("client", "file"), ("server", "idle"), ("signals", "idle")])
def test_an_event_loop_is_a_client_if_it_has_a_connection_and_does_not_listen(trace, name, activity):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        clocked, document = plant(trace, name, flags=FINE, env={"PLANTED_PORT": silent.getsockname()[1]})
    assert activities(document)[activity] >= 0.8 * clocked[name]


def test_an_import_names_the_package_beneath_it(trace):
    assert "beneath it: slower_package " in largest(plant(trace, "import")[1], "import")["evidence"]


def test_a_wait_names_the_line_that_it_waits_for(trace):
    evidence = largest(plant(trace, "child")[1], "child")["evidence"]
    assert f"it is at planted.py:{line_of(PLANTED, '# in spin')} " in evidence


def test_a_child_that_never_calls_cuda_is_no_process_of_the_report(trace):
    assert len(plant(trace, "process")[1]["processes"]) == 1


@pytest.mark.parametrize("version", KNOWN)
def test_each_interpreter_gives_its_lines_and_its_collector(trace, version):
    env = {"PLANTED_SECONDS": 0.4, "LC_ALL": "C.UTF-8"}
    _, document = plant(trace, "generator", "gc", "sleep", python=python(version), flags=FINE, env=env)
    lines = {"compute": "# in a generator", "gc": "# collects", "sleep": "# sleeps"}
    for activity, text in lines.items():
        assert largest(document, activity)["site"]["line"] == line_of(PLANTED, text)
    assert any(row["name"].startswith("größe_函数 (planted.py:") for row in document["overview"]["flames"])
    assert document["processes"][0]["torn_samples"] <= 0.05 * document["processes"][0]["samples"]


def test_an_unknown_interpreter_gets_a_note_and_no_guess(trace):
    clocked, document = plant(trace, "import", "sleep", python=python("3.8"), flags=FINE)
    assert "python" in [note["topic"] for note in document["notes"]]
    assert activities(document)["unsampled"] == pytest.approx(clocked["import"], rel=0.1)
    assert activities(document)["sleep"] == pytest.approx(clocked["sleep"], rel=0.1)


def test_python_that_a_shell_becomes_is_found(trace):
    command = ["sh", "-c", 'sleep 0.3; exec "$@"', "sh", sys.executable, "-c", "import time; time.sleep(0.3)"]
    flames = sample(trace, *command)[1]["overview"]["flames"]
    assert "<module> (<string>:1)" in [row["name"] for row in flames]


def test_a_native_program_has_states_without_stacks(trace):
    with subprocess.Popen(["sh", "-c", "sleep 2; echo"], stdout=subprocess.PIPE) as outside:
        clocked, document = sample(trace, NATIVE, 0.5, "spin", "sleep", "read", flags=FINE, stdin=outside.stdout)
    seconds = activities(document)
    expected = [clocked["spin"], clocked["sleep"], clocked["read"]]
    assert [seconds["compute"], seconds["sleep"], seconds["idle"]] == pytest.approx(expected, rel=0.1, abs=0.02)
    assert "--sample-native" in largest(document, "compute")["fix"]


def test_native_stacks_give_the_line(trace):
    clocked, document = sample(trace, NATIVE, 0.6, "spin", flags=["--sample-native"])
    finding = largest(document, "compute")
    assert (finding["site"]["function"], finding["site"]["line"]) == (
        "spin",
        line_of(TESTS / "sampler/native.c", "the hot line"),
    )
    assert finding["cost_seconds"] == pytest.approx(clocked["spin"], rel=0.1)


@pytest.mark.parametrize("error", ["ENOSYS", "EPERM"])
def test_stacks_are_read_where_a_sandbox_refuses_the_usual_call(trace, error):
    sandbox = [NATIVE.parent / "refusing", getattr(errno, error)]
    if execute(*sandbox, "true", status=None).returncode:
        pytest.skip("this kernel takes no seccomp filter")
    assert re.search(r"sampling +works", execute(*sandbox, COLDSPOT, "doctor", status=None).stdout)
    assert largest(plant(trace, "sleep", wrapper=sandbox)[1], "sleep")["site"]["line"] == line_of(PLANTED, "# sleeps")


def test_under_gvisor(trace):
    """It has Yama. Its system calls are slow here, and a higher rate lets the sampler spend more on them."""
    options = {"flags": ["--sample-rate", "1000"], "env": {"PLANTED_SECONDS": 1.5}}
    clocked, document = plant(trace, "import", "child", wrapper=gvisor(), **options)
    for activity in "import", "child":
        assert activities(document)[activity] == pytest.approx(clocked[activity], rel=0.2)


READS = """
import os, resource, sys
file = os.open(sys.argv[1], os.O_RDWR | os.O_CREAT)
os.write(file, bytes(32 << 20))
os.fsync(file)
while os.times().system < 0.6:
    os.pread(file, 32 << 20, 0)  # line 7
before, until = resource.getrusage(resource.RUSAGE_SELF).ru_inblock, os.times().system + 0.4
while os.times().system < until:
    os.posix_fadvise(file, 0, 0, os.POSIX_FADV_DONTNEED)
    os.pread(file, 32 << 20, 0)  # line 11
print("fetched", (resource.getrusage(resource.RUSAGE_SELF).ru_inblock - before) * 512)
"""


def test_time_in_the_kernel_is_filling_the_cache_only_while_bytes_come_from_the_disk(trace, tmp_path):
    def ticks(state, line):
        return sum(map(int, re.findall(rf"ticks=(\d+) {state} python=<string>:{line} ", dump)))

    if sample(trace, sys.executable, "-c", READS, tmp_path / "weights")[0]["fetched"] < 32 << 20:
        pytest.skip("files here cannot be seen to leave the page cache")
    dump = coldspot("dump", trace).stdout
    assert ticks("filling", 7) < ticks("kernel", 7)
    assert ticks("filling", 11)
