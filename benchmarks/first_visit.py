"""Times a browser's first visit, with an empty cache, to each page that has plots.

Needs Chromium. Exits 1 if a visit takes two seconds.
"""

import argparse
import shutil
import time

from playwright.sync_api import Browser, sync_playwright

from benchmarks.dashboard import CHROMIUM_FLAGS, MOST_SECONDS, prepare
from benchmarks.serving.servers import serve_great_ai

PAGES = {
    "Overview, all time": "?period=all",
    "Traces, plot": "traces?view=plot",
    "Quality, all time": "quality",
    "Drift": "drift",
}
DOWNLOADED = "performance.getEntries().reduce((sum, each) => sum + (each.transferSize ?? 0), 0)"


def visit(browser: Browser, url: str) -> tuple[float, int]:
    """The seconds until the plots are drawn, and the bytes downloaded."""
    with browser.new_page() as page:
        began = time.perf_counter()
        page.goto(url, wait_until="commit")
        page.wait_for_function("() => document.querySelector('.plot .point')", timeout=120_000)
        return time.perf_counter() - began, page.evaluate(DOWNLOADED)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traces", type=int, default=1_000_000)
    options = parser.parse_args()
    if (chromium := shutil.which("chromium")) is None:
        raise SystemExit("This benchmark needs chromium on PATH.")

    folder, _ = prepare(options.traces)
    slowest = 0.0
    print("| Page | A new worker | A worker that has been visited | Downloaded |")
    print("|---|--:|--:|--:|")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)
        for name, address in PAGES.items():
            with serve_great_ai(folder / "app.py", folder) as server:
                url = f"{server.url}/dashboard/{address}"
                first, _ = visit(browser, url)
                later, size = visit(browser, url)
            print(f"| {name} | {first:.2f} s | {later:.2f} s | {size / 1e6:.2f} MB |", flush=True)
            slowest = max(slowest, first, later)
    shutil.rmtree(folder)
    if slowest >= MOST_SECONDS:
        raise SystemExit(f"A first visit took {MOST_SECONDS:g} s or more.")


if __name__ == "__main__":
    main()
