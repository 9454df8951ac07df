"""What only the build for Arm can show. tools/test-arm runs these, and the shim's tests, under qemu."""

import json
import os
import re
import sys
import sysconfig

import pytest
from harness import BUILD, PROGRAMS, ROOT, SYSROOT, TRACES, calls, coldspot, execute, record, report

pytestmark = pytest.mark.skipif(not SYSROOT, reason="tools/test-arm runs it")

ARM_COMMAND = BUILD / "tools/coldspot"


def test_pages_are_as_large_as_was_asked():
    size = execute(sys.executable, "-c", "import os; print(os.sysconf('SC_PAGESIZE'))").stdout
    assert int(size) == int(os.environ["QEMU_PAGESIZE"])


@pytest.mark.parametrize("name", ["first_conv", "small_lstm_folded", "gpu_time", "random_init", "cupy_fft"])
def test_a_trace_from_x86_gives_the_same_report_on_arm(name):
    arguments = ["report", "--format", "json", TRACES / name]
    assert execute(ARM_COMMAND, *arguments).stdout == coldspot(*arguments).stdout


def test_so_does_a_trace_from_arm_on_x86(trace):
    record(trace, PROGRAMS / "work_lazy", "convolution", 5)
    assert (
        execute(ARM_COMMAND, "report", "--format", "json", trace).stdout
        == coldspot("report", "--format", "json", trace).stdout
    )


def test_a_python_line(trace):
    (trace.parent / "calls.py").write_text("import ctypes\n\nctypes.CDLL('libcuda.so.1').cuInit(0)\n")
    record(trace, sys.executable, trace.parent / "calls.py")
    assert [event["site"]["line"] for event in report(trace)["cold_events"]] == [3]


def test_the_wheel_installs_with_arms_pip_and_uses_its_own_libraries(trace, tmp_path):
    execute(ROOT / "tools/build-wheel", "--arm", tmp_path, timeout=900)
    (wheel,) = tmp_path.glob("coldspot-*-py3-none-manylinux_2_35_aarch64.whl")
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--prefix", tmp_path / "prefix", wheel]
    execute(*pip, env={"PYTHONPATH": sysconfig.get_path("purelib")}, timeout=900)
    (command,) = tmp_path.glob("prefix/**/bin/coldspot")
    prefix = command.parents[1]

    loaded = re.findall(r"(\S+) => (\S+)", execute(command, env={"LD_TRACE_LOADED_OBJECTS": 1}).stdout)
    from_the_system = {name for name, path in loaded if not path.startswith(str(prefix))}
    assert from_the_system == {"libc.so.6", "libm.so.6"}
    assert "Lesser" in (prefix / "share/licenses/coldspot/libdw1").read_text()

    shim = execute(command, "doctor", "--shim").stdout.strip()
    assert shim.startswith(str(prefix))
    record(trace, PROGRAMS / "work_lazy", "convolution", 5, env={"LD_PRELOAD": shim})
    assert (
        calls(json.loads(execute(command, "report", "--format", "json", trace).stdout))["cudnnConvolutionForward"] == 5
    )


def test_the_assembly_is_fit_for_branch_protection():
    """Debian's start files are not, so no library that is linked here is ever protected. This reads the code."""
    (assembled,) = BUILD.glob("shim/*.p/*entry.S.o")
    assert "feature: BTI" in execute("aarch64-linux-gnu-readelf", "-n", assembled).stdout
    code = execute("aarch64-linux-gnu-objdump", "-d", "--no-show-raw-insn", assembled).stdout
    assert set(re.findall(r"\tbr\t(\w+)", code)) == {"x17"}
    assert len(re.findall(r"0:\tbti\tc", code)) == 4096 + 2  # the thunks, dlopen and dlsym
