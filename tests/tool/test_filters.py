"""Narrowing a report by process, rank, time, kind and API."""

from harness import TRACES, calls, coldspot, problems, report
from madeup import DOWN, PINNED, SECOND, US, Process
from stories import everything, rank, training


def test_by_process_and_by_rank(trace):
    rank(0).write(trace)
    rank(1, new_shapes=8).write(trace)
    assert calls(report("--pid", 100, trace))["cudnnBackendExecute"] == 20
    assert calls(report("--rank", 1, trace))["cudnnBackendExecute"] == 180
    assert "no process with that pid or rank" in coldspot("report", "--rank", 2, trace, status=2).stderr


def test_by_time(trace):
    training().host(5 * SECOND).launch().launch().write(trace)
    assert calls(report("--from", "2s", trace)) == {"cudaLaunchKernel": 2}
    assert "cudaLaunchKernel" not in calls(report("--to", "2000ms", trace))
    assert not any(row["penalty_seconds"] for row in report("--from", "2s", trace)["configurations"])


def test_a_quiet_stretch_is_not_a_program_without_gpu_work(trace):
    training().host(5 * SECOND).launch().write(trace)
    assert "no-gpu-work" not in problems(report("--from", "2s", "--to", "3s", trace))


def test_the_text_says_that_it_is_filtered(trace):
    text = coldspot("report", "--kind", "ptx-jit", "--pid", 100, everything().write(trace)).stdout
    assert "Only part is shown: --pid 100 --kind ptx-jit" in text
    assert "No findings in this part." in text


def test_lists_may_have_commas_or_be_given_again(trace):
    everything().write(trace)
    wanted = {"cudaMemcpyAsync", "cudaLaunchKernel"}
    assert set(calls(report("--api", "cudaMem*,cudaLaunchKernel", trace))) == wanted
    assert set(calls(report("--api", "cudaMem*", "--api", "cudaLaunchKernel", trace))) == wanted


def test_by_api_findings_still_name_the_same_configurations():
    def named(document):
        rows = document["configurations"]
        assert [row["id"] for row in rows] == list(range(len(rows)))
        return [
            [rows[at]["description"] for at in finding["configurations"] if rows[at]["api"].startswith("cudnn")]
            for finding in document["findings"]
        ]

    whole, part = report(TRACES / "torch_first_conv"), report("--api", "cudnn*", TRACES / "torch_first_conv")
    assert 0 < len(part["configurations"]) < len(whole["configurations"])
    assert any(named(part))
    assert named(part) == named(whole)


def test_by_kind_nothing_names_a_finding_that_was_left_out(trace):
    for pid, steps in (1, 100), (2, 6000):
        process = Process(pid=pid).start_cuda()
        for _ in range(steps):
            process.launch().host(20 * US).copy(DOWN, PINNED, 4, 10 * US).wait().host(2 * US)
        process.write(trace)
    whole = report(trace)
    first = next(finding for finding in whole["findings"] if finding["overlaps"])
    assert [finding["overlaps"] for finding in report("--kind", first["kind"], trace)["findings"]] == [[]]
    assert whole["slowest_process"]["finding"]
    assert report("--kind", "cold-start", trace)["slowest_process"]["finding"] is None
