"""Serves NannyML's synthetic car loans, imports their labels later, and listens for the alert.

The function repeats the probability that the data set's own model gave each loan. Each tenth of
the loans, a month in the data, is sent in `--seconds`, which is also the alert's window, so the
labels come long after it. The threshold is NannyML's: three standard deviations below the mean AUC
of the reference period's tenths.
Needs Chromium. Exits 1 unless the scores equal scikit-learn's and exactly one alert fires.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

import httpx
import pandas as pd
from playwright.sync_api import sync_playwright
from sklearn.metrics import roc_auc_score

from benchmarks.dashboard import CHROMIUM_FLAGS
from benchmarks.serving.servers import Server, clean_environment, serve_great_ai

PARTS = 10
CLIENTS = 8
LISTENING_SECONDS = 35
APP = """
from pydantic import BaseModel

from great_ai import Alert, GreatAI, ProbabilityOutput, monitor


class Loan(BaseModel):
    id: int
    car_value: float
    salary_range: str
    debt_to_income_ratio: float
    loan_length: float
    repaid_loan_on_prev_car: bool
    size_of_downpayment: str
    driver_tenure: float
    y_pred_proba: float


@GreatAI.create
@monitor(
    external_id="loan.id",
    segments=["loan.salary_range"],
    alerts=[Alert("auc", below=THRESHOLD, window="WINDOWs", min_samples=1000)],
)
def repaid(loan: Loan) -> ProbabilityOutput:
    return ProbabilityOutput({0: 1 - loan.y_pred_proba, 1: loan.y_pred_proba})
"""


def auc_of(loans: pd.DataFrame) -> float:
    return float(roc_auc_score(loans["repaid"], loans["y_pred_proba"]))


def parts_of(loans: pd.DataFrame) -> list[pd.DataFrame]:
    size = -(-len(loans) // PARTS)
    return [loans.iloc[start : start + size] for start in range(0, len(loans), size)]


@contextmanager
def webhook(heard: list[dict[str, Any]]) -> Iterator[str]:
    class Listener(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            heard.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_: Any, **__: Any) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Listener) as listener:
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{listener.server_port}"
        listener.shutdown()


def send(server: Server, loans: pd.DataFrame, seconds_a_part: int) -> dict[int, str]:
    """Post the loans at a steady rate, and give the time of each one's trace, by id."""
    created, began = {}, time.monotonic()

    def post_each(share: list[Any]) -> None:
        with closing(HTTPConnection("127.0.0.1", server.port)) as connection:
            for number, loan in enumerate(share):
                due = began + number / len(share) * PARTS * seconds_a_part
                time.sleep(max(due - time.monotonic(), 0))
                connection.request("POST", "/predict", json.dumps({"loan": loan}).encode())
                created[loan["id"]] = json.load(connection.getresponse())["created"]

    records = loans.drop(columns="repaid").to_dict("records")
    with ThreadPoolExecutor(CLIENTS) as clients:
        list(clients.map(post_each, [records[i::CLIENTS] for i in range(CLIENTS)]))
    return created


def import_labels(folder: Path, loans: pd.DataFrame) -> None:
    loans[["id", "repaid"]].to_csv(folder / "labels.csv", index=False)
    command = ["feedback", "labels.csv", "--id", "id", "--label", "repaid"]
    subprocess.run(
        [sys.executable, "-m", "great_ai", *command],
        cwd=folder,
        env=clean_environment(),
        stdout=subprocess.DEVNULL,
        check=True,
    )


def alert_after_a_whole_check(server: Server) -> Any:
    checks = []

    def has_checked_twice() -> bool:
        checks.append(httpx.get(f"{server.url}/alerts").json()[0])
        return len({each["checked"] for each in checks}) > 2

    server.wait_until(has_checked_twice)
    return checks[-1]


def label_in_parts(server: Server, folder: Path, loans: pd.DataFrame) -> bool:
    print("| Labels | In the alert's window | Its AUC | scikit-learn's | State |")
    print("|--:|--:|--:|--:|---|")
    count, is_equal = 0, True
    for part in parts_of(loans):
        import_labels(folder, part)
        count += len(part)
        alert = alert_after_a_whole_check(server)
        samples, value = alert["samples"], alert["value"]
        if value is None:
            raise SystemExit(f"The alert has no value. {alert['note']}")
        expected = auc_of(loans.iloc[:count].sort_values("created").tail(samples))
        is_equal &= abs(value - expected) < 1e-9
        cells = f"{count:,} | {samples:,} | {value:.6f} | {expected:.6f} | {alert['state']}"
        print(f"| {cells} |", flush=True)
    return is_equal


def segments_on_the_page(server: Server) -> dict[str, str]:
    """The AUC of each salary range, as the Quality page spells it, by the name before its €."""
    with sync_playwright() as playwright:
        chromium = shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)
        page = browser.new_page()
        page.goto(f"{server.url}/dashboard/quality?by=loan.salary_range&metric=auc")
        rows = page.locator("tr", has_text="€")
        rows.first.wait_for()
        cells = [row.locator("td").all_inner_texts() for row in rows.all()]
    return {row[0].partition("€")[0]: row[2].split()[0] for row in cells}


def compare_segments(server: Server, loans: pd.DataFrame) -> bool:
    served = httpx.get(f"{server.url}/quality?by=loan.salary_range", timeout=60).json()
    shown = segments_on_the_page(server)
    print("\n| Salary range | Loans | scikit-learn's AUC | `/quality` differs by | Dashboard |")
    print("|---|--:|--:|--:|--:|")
    is_equal = True
    for name, segment in loans.groupby("salary_range"):
        expected, text = auc_of(segment), shown[str(name).partition("€")[0]]
        gap = abs(served["by_segment"][name]["metrics"]["auc"] - expected)
        is_equal &= gap < 1e-9 and text == f"{expected:.{len(text) - 2}f}"
        print(f"| {name} | {len(segment):,} | {expected:.6f} | {gap:.0e} | {text} |")
    return is_equal


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="has synthetic_car_loan_*.csv")
    parser.add_argument("--every", type=int, default=1, help="send every Nth loan, up to 5")
    parser.add_argument("--seconds", type=int, default=10, help="for a tenth of the loans")
    parser.add_argument("--workers", default="2")
    options = parser.parse_args()

    def read(name: str) -> pd.DataFrame:
        return pd.read_csv(options.data / f"synthetic_car_loan_{name}.csv")

    loans = read("analysis").merge(read("analysis_target"), on="id").iloc[:: options.every]
    reference = pd.Series([auc_of(part) for part in parts_of(read("reference"))])
    threshold = round(reference.mean() - 3 * reference.std(ddof=0), 4)
    print(f"Reference AUC {reference.mean():.4f}; the alert fires below {threshold}.\n")

    heard: list[dict[str, Any]] = []
    with tempfile.TemporaryDirectory() as temporary, webhook(heard) as address:
        folder = Path(temporary)
        app = folder / "app.py"
        app.write_text(
            APP.replace("THRESHOLD", str(threshold)).replace("WINDOW", str(options.seconds))
        )
        flags, environment = ["--workers", options.workers], {"GREAT_AI_ALERT_WEBHOOK": address}
        with serve_great_ai(app, folder, *flags, environment=environment) as server:
            loans = loans.assign(created=loans["id"].map(send(server, loans, options.seconds)))
            is_equal = label_in_parts(server, folder, loans)
            is_equal &= compare_segments(server, loans)
            time.sleep(LISTENING_SECONDS)  # for a second message, which must not come

    print(f"\nMessages at the webhook: {len(heard)}")
    for message in heard:
        print(f"- {message['text']}")
    sys.exit(0 if is_equal and [message["state"] for message in heard] == ["firing"] else 1)


if __name__ == "__main__":
    main()
