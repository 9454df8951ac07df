"""Makes the README's picture of the HTML report. It needs playwright and an installed Chromium."""

import argparse
import shutil
import subprocess
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parent.parent
WIDTH = 1080


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", type=Path)
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "docs/report.png")
    parser.add_argument("--coldspot", default=ROOT / "build/tools/coldspot", help="the program (default: in build/)")
    parser.add_argument("--until", default="#startup", help="a CSS selector: the picture ends below this part")
    parser.add_argument("--dark", action="store_true")
    return parser.parse_args()


def photograph(report: Path, output: Path, until: str, dark: bool) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": 600}, color_scheme="dark" if dark else "light")
        page.goto(report.as_uri())
        last = page.query_selector(until)
        box = last.bounding_box() if last else None
        if not box:
            raise SystemExit(f"this trace's report has no {until}; choose another part with --until")
        height = box["y"] + box["height"] + 20
        page.screenshot(path=output, full_page=True, clip={"x": 0, "y": 0, "width": WIDTH, "height": height})
        browser.close()


def main() -> None:
    arguments = read_arguments()
    with tempfile.TemporaryDirectory() as directory:
        report = Path(directory) / "report.html"
        subprocess.run([arguments.coldspot, "report", "-o", report, arguments.trace], check=True)
        photograph(report, arguments.output, arguments.until, arguments.dark)


if __name__ == "__main__":
    main()
