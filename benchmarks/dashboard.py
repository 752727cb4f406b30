"""Times each dashboard page on a million traces, and what an open dashboard costs `/predict`.

Needs Chromium and wrk. Exits 1 if a target is missed.
"""

import argparse
import shutil
import sqlite3
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks import WORK
from benchmarks.serving.servers import Server, clean_environment, serve_great_ai
from benchmarks.serving.wrk import SERIAL, run_wrk
from benchmarks.trace_stores import fill_sqlite
from great_ai.tracing.query import Query

MOST_SECONDS = 2.0
MOST_COST = 0.2
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
APP = """
import os

from great_ai import ClassificationOutput, GreatAI, use_model

if os.environ.get("KEEP_NO_RESULT"):  # so that every visit pays for its own numbers
    import great_ai.runtime.kept_results

    great_ai.runtime.kept_results._LONGEST_SECONDS = 0


@GreatAI.create
@use_model("paper-field")
def classify(title: str, model, year: int = 2020) -> ClassificationOutput:
    return ClassificationOutput("biology", 0.9, title.split()[:3])
"""
# Each page's address, and what is drawn last on it.
PAGES = {
    "Overview, all time": ("?period=all", "#latency .scatterlayer .point"),
    "Traces": ("traces", ".rows tbody tr:nth-child(50)"),
    "Traces, text filter": ("traces?q=urban+risk", ".rows tbody tr:nth-child(50)"),
    "Traces, slowest first": ("traces?sort=-original_execution_time_ms", ".rows tbody tr"),
    "Traces, plot": ("traces?view=plot", "#scatter .scatterlayer .point"),
    "One trace": ("traces/{trace_id}", "#feedback-save"),
    "Try it": ("try", "#prediction-form textarea"),
    "Quality, all time": ("quality", "#quality .scatterlayer .point"),
    "Drift": ("drift", "#live .plot .point"),
    "Models": ("models", "#live td"),
}


def prepare(count: int) -> tuple[Path, str]:
    """A folder to serve from, with its own copy of the store, and the id of one trace."""
    source = WORK / f"traces-{count}" / "traces.sqlite"
    traces = fill_sqlite(source, count)
    while traces.rollups.fold():  # as the service that stored them would have
        pass
    [trace] = traces.select(Query(skip=count // 2, take=1))
    folder = WORK / "dashboard"
    shutil.rmtree(folder, ignore_errors=True)
    (folder / ".great-ai").mkdir(parents=True)
    with (
        closing(sqlite3.connect(source)) as original,
        closing(sqlite3.connect(folder / ".great-ai" / "traces.sqlite")) as copy,
    ):
        original.backup(copy)
    (folder / "app.py").write_text(APP)
    save = "import great_ai; [great_ai.save_model(n, 'paper-field') for n in range(3)]"
    command = [sys.executable, "-c", save]
    subprocess.run(command, cwd=folder, env=clean_environment(), check=True, capture_output=True)
    return folder, trace["trace_id"]


def seconds_to_fill(page: Page, url: str, last_drawn: str) -> float:
    page.goto("about:blank")
    began = time.perf_counter()
    page.goto(url, wait_until="commit")
    page.wait_for_function("selector => document.querySelector(selector)", arg=last_drawn)
    return time.perf_counter() - began


def time_pages(browser: Browser, server: Server, trace_id: str, repeats: int) -> bool:
    root = f"{server.url}/dashboard/"
    print(f"Memory before the first visit: {server.memory_mb():.0f} MB")
    with browser.new_page() as page:
        first = seconds_to_fill(page, root, "#latency .scatterlayer .point")
    print(f"A worker's first visit, which imports Dash and SciPy: {first:.2f} s\n")
    print("| Page | Empty browser cache | Scripts cached |\n|---|--:|--:|")
    slowest = 0.0
    for name, (address, last_drawn) in PAGES.items():
        url = root + address.format(trace_id=trace_id)
        with browser.new_page() as page:
            cold, *later = (seconds_to_fill(page, url, last_drawn) for _ in range(1 + repeats))
        print(f"| {name} | {cold:.2f} s | {statistics.median(later):.2f} s |", flush=True)
        slowest = max(slowest, cold, statistics.median(later))
    print(f"\nMemory after them: {server.memory_mb():.0f} MB")
    return slowest < MOST_SECONDS


def measure_cost(browser: Browser, server: Server, seconds: int, rounds: int) -> bool:
    """Compare throughput with no dashboard and with the overview, its costliest page, open."""
    page, refreshes = browser.new_page(), []
    page.on("response", lambda r: refreshes.append(r) if "/_page" in r.url else None)

    def throughput(seconds: int) -> float:
        bodies = [{"title": f"Urban risk and {SERIAL}"}]
        refreshes.clear()
        with ThreadPoolExecutor() as pool:
            load = pool.submit(
                run_wrk, f"{server.url}/predict", bodies, connections=32, seconds=seconds
            )
            page.wait_for_timeout(seconds * 1000)
        if load.result().failed:
            raise SystemExit(f"{load.result().failed} predictions failed.")
        return load.result().per_second

    address, last_drawn = PAGES["Overview, all time"]
    throughput(2)
    closed, opened = [], []
    for _ in range(rounds):
        page.goto("about:blank")
        closed.append(throughput(seconds))
        seconds_to_fill(page, f"{server.url}/dashboard/{address}", last_drawn)
        opened.append(throughput(seconds))
        if not refreshes:
            raise SystemExit("The page did not refresh during the run. Give more --seconds.")
        print(
            f"Closed: {closed[-1]:,.0f}/s. Open: {opened[-1]:,.0f}/s, {len(refreshes)} refreshes."
        )
    cost = 1 - sum(opened) / sum(closed)
    print(f"An open dashboard costs {cost:.1%} of the throughput.")
    return cost < MOST_COST


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traces", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3, help="visits with the scripts cached")
    parser.add_argument("--seconds", type=int, default=20, help="of each run of wrk")
    parser.add_argument("--rounds", type=int, default=2, help="pairs of runs of wrk")
    options = parser.parse_args()
    if (chromium := shutil.which("chromium")) is None:
        raise SystemExit("This benchmark needs chromium on PATH.")

    folder, trace_id = prepare(options.traces)
    app, are_met = folder / "app.py", []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)
        if options.repeats:
            with serve_great_ai(app, folder, environment={"KEEP_NO_RESULT": "1"}) as server:
                are_met.append(time_pages(browser, server, trace_id, options.repeats))
        if options.rounds:
            with serve_great_ai(app, folder) as server:
                are_met.append(measure_cost(browser, server, options.seconds, options.rounds))
    shutil.rmtree(folder)
    if not all(are_met):
        raise SystemExit(
            f"A page took {MOST_SECONDS:g} s or more, or the cost reached {MOST_COST:.0%}."
        )


if __name__ == "__main__":
    main()
