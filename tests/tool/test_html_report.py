"""The HTML page, in a real browser. The show fixture fails a test on any console message or request."""

import re

import pytest
from harness import TRACES, coldspot, report
from madeup import US, Process
from stories import RECORDED, conv, everything, rank, training


def column(page, table, number):
    return page.locator(f"#{table} tbody td:nth-child({number})").all_text_contents()


@pytest.mark.parametrize("name", RECORDED)
def test_a_recorded_run(show, name):
    page = show(TRACES / name)
    assert page.locator("#findings h3").all_text_contents() == [
        row["title"] for row in report(TRACES / name)["findings"]
    ]
    assert not re.search(r"\b(NaN|undefined|null|Infinity)\b", page.inner_html("main"))
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_it_shows_the_cause_the_line_and_each_chart(show, trace):
    page = show(everything().write(trace))
    first = page.locator(".finding").first.inner_text()
    assert "shape-churn" in first
    assert "train.py:40" in first
    assert "[epoch]" in page.text_content("#findings")
    for chart in "startup", "first-warm", "cold-events", "bandwidth":
        assert page.locator(f"#{chart} svg :is(rect, circle)").first.is_visible()


def test_a_run_with_no_calls(show, trace):
    assert "never touched CUDA" in show(Process().write(trace)).inner_text("#findings")


def test_ranks(show, trace):
    rank(0).write(trace)
    rank(1, "node1", new_shapes=8).write(trace, complete=False)
    page = show(trace)
    assert "The slowest is rank 1" in page.inner_text("header")
    assert "1 of 2 processes did not reach a normal exit" in page.inner_text("header")
    assert "Only in rank 1." in page.inner_text("#findings")
    assert column(page, "processes", 1) == ["node0", "node1"]


def test_tables_sort_by_value_and_filter(show, trace):
    page = show(everything().write(trace))
    page.click("#calls th button:text-is('Calls')")
    counts = [int(cell) for cell in column(page, "calls", 3)]
    assert counts == sorted(counts, reverse=True) != sorted(counts)
    page.click("#calls th button:text-is('Calls')")
    assert [int(cell) for cell in column(page, "calls", 3)] == sorted(counts)
    page.fill("#configurations input", "X103X")
    assert column(page, "configurations", 1) == [conv(103)]


def test_light_and_dark_differ(show, trace):
    page = show(training().write(trace))
    shades = {}
    for scheme in "light", "dark":
        page.emulate_media(color_scheme=scheme)
        style = page.evaluate(
            "[getComputedStyle(document.body).backgroundColor, getComputedStyle(document.body).color]"
        )
        shades[scheme] = [int(re.search(r"\d+", colour)[0]) > 128 for colour in style]
    assert shades == {"light": [True, False], "dark": [False, True]}


def test_the_page_stays_small_with_60000_configurations(show, trace):
    process = Process().start_cuda()
    for number in range(60_000):
        process.launch(f"kernel_{number}_", 5 * US)
    page = show(process.write(trace))
    assert page.locator("*").count() < 2000
    before = len(column(page, "configurations", 1))
    page.click("#configurations .more")
    assert before < len(column(page, "configurations", 1)) < 1000
    page.fill("#configurations input", "kernel_59999_")
    assert column(page, "configurations", 1) == ["kernel_59999_"]


def test_its_size_does_not_grow_with_the_calls(tmp_path):
    sizes = []
    for count in 2_000, 20_000:
        process = training()
        for _ in range(count):
            process.launch()
        sizes.append(len(coldspot("report", "--format", "html", process.write(tmp_path / str(count))).stdout))
    assert sizes[1] < sizes[0] + 2000
