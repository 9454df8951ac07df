"""A trace is its owner's alone, and holds nothing that they would not want to share."""

import os
import socket
import stat

import pytest
from harm import HARM, QUICK, only_file, recording
from harness import PRELOAD, PROGRAMS, calls, coldspot, record, report

GUEST = HARM / "guest"
SECRET = "swordfish0123456789"


def everything_in(trace):
    return b"".join(path.read_bytes() for path in trace.iterdir())


def test_the_trace_and_its_directories_are_private_whatever_the_umask(trace):
    record(trace / "below", GUEST, "plain", 1, status=3, env=QUICK, umask=0)
    coldspot("symbols", trace / "below", umask=0)
    modes = {path.suffix: stat.S_IMODE(path.stat().st_mode) for path in [trace, *trace.rglob("*")]}
    assert modes == {".trace": 0o700, "": 0o700, ".cst": 0o600, ".lines": 0o600}


@pytest.mark.parametrize("target_exists", [True, False])
def test_a_link_under_the_traces_name_is_not_followed(trace, tmp_path, target_exists):
    trace.mkdir()
    target = tmp_path / "target"
    if target_exists:
        target.write_text("mine")
    script = 'ln -s "$1" "$COLDSPOT_OUTPUT/$2.$$.cst"; LD_PRELOAD="$3" exec "$0" plain 5'
    arguments = [GUEST, target, socket.gethostname(), PRELOAD]
    record(trace, "sh", "-c", script, *arguments, status=3, env=QUICK | {"LD_PRELOAD": None})
    assert target.read_text() == "mine" if target_exists else not target.exists()
    (written,) = trace.glob("*-2.cst")
    assert calls(report(written)) == {"cudaLaunchKernel": 5}


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_link_that_takes_the_traces_place_is_not_followed(trace, tmp_path, link):
    (target := tmp_path / "target").write_text("mine")
    with recording(trace, GUEST, "interrupted", 50000) as process:
        assert process.stdout.readline() == "waiting\n"
        (path := only_file(trace)).unlink()
        link(target, path)
        _, stderr = process.communicate("\n", timeout=120)
    assert process.returncode == 3
    assert "cannot extend" in stderr
    assert target.read_text() == "mine"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make a link that is someone else's")
@pytest.mark.parametrize("below", ["", "/", "/below"])
def test_someone_elses_link_to_a_directory_is_not_followed(trace, tmp_path, below):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    tmp_path.chmod(0o1777)
    trace.symlink_to(elsewhere)
    os.lchown(trace, 12345, 12345)
    assert "cannot write a trace" in record(f"{trace}{below}", GUEST, "plain", 1, status=3, env=QUICK).stderr
    assert not list(elsewhere.iterdir())


def test_the_owners_link_to_a_directory_is_followed(trace, tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    trace.symlink_to(elsewhere)
    record(trace, GUEST, "plain", 1, status=3, env=QUICK)
    assert calls(report(elsewhere)) == {"cudaLaunchKernel": 1}


@pytest.mark.parametrize(
    "arguments",
    [
        ["--token", SECRET],
        [f"--api-key={SECRET}"],
        [f"HF_TOKEN={SECRET}"],
        [f"-Ddb.password={SECRET}"],
        [f"hf_{SECRET}"],
        [f"postgres://me:{SECRET}@db.invalid/runs"],
        [f"--data=https://store.invalid/x?signature={SECRET}"],
        [f"--options=user=me,password={SECRET}"],
        [f'{{"lr":1,"api_key":"{SECRET}"}}'],
        [f"me:{SECRET}@db.invalid"],
        ["-H", f"Authorization: Bearer {SECRET}"],
        ["-c", f"login('{SECRET}'); steps=1"],
        ["--prompt", f"my {SECRET}"],
    ],
    ids=lambda arguments: " ".join(arguments).replace(SECRET, "S"),
)
def test_a_secret_on_the_command_line_is_never_written(trace, arguments):
    record(trace, GUEST, "plain", 1, *arguments, "--epochs", 3, status=3, env=QUICK)
    assert SECRET.encode() not in everything_in(trace)
    assert report(trace)["processes"][0]["command"].endswith(" --epochs 3")


def test_ordinary_arguments_are_kept(trace):
    arguments = ["plain", "1", "--lr=0.1", "--max-tokens", "64", "--tokenizer=gpt2", "cuda:0", "s3://bucket/data"]
    record(trace, GUEST, *arguments, status=3, env=QUICK)
    assert report(trace)["processes"][0]["command"] == " ".join([str(GUEST), *arguments])


def test_only_cudas_own_variables_are_written(trace):
    env = QUICK | {"HF_TOKEN": SECRET, "CUDA_LICENSE": SECRET, "CUDA_MODULE_LOADING": "EAGER"}
    record(trace, GUEST, "plain", 1, status=3, env=env)
    assert SECRET.encode() not in everything_in(trace)
    assert report(trace)["processes"][0]["environment"]["CUDA_MODULE_LOADING"] == "EAGER"


def test_copied_bytes_are_hashed_and_never_written(trace):
    record(trace, PROGRAMS / "work_now", "same_bytes", 5, env=QUICK | {"COLDSPOT_HASH_TRANSFERS": 1})
    assert calls(report(trace))["cudaMemcpy"] == 20
    assert b"a secret" not in everything_in(trace)
