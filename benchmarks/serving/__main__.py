"""Compares `great-ai serve`, recording every prediction, with servers that record nothing."""

import argparse
import dataclasses
import json
import os
import platform
import signal
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import REPOSITORY, WORK
from benchmarks.serving.audit import AuditError
from benchmarks.serving.contestants import CONTESTANTS
from benchmarks.serving.measure import Results, measure_flatness, measure_workload
from benchmarks.serving.plot import PLOTTED, draw
from benchmarks.serving.report import markdown
from benchmarks.serving.rows import FLATNESS, ROWS
from benchmarks.serving.workloads import make_workload
from examples.paper_field.data import DataError


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.serving", description=__doc__)
    parser.add_argument(
        "--rows",
        nargs="+",
        choices=[*ROWS, FLATNESS],
        default=list(ROWS),
        metavar="ROW",
        help=f"any of {', '.join(ROWS)} (the default), and {FLATNESS} (a million requests)",
    )
    parser.add_argument("--contestants", nargs="+", choices=CONTESTANTS, default=list(CONTESTANTS))
    parser.add_argument("--rounds", type=positive, default=7, help="default: %(default)s")
    parser.add_argument(
        "--seconds",
        type=positive,
        default=2,
        help="of each turn; default: %(default)s",
    )
    parser.add_argument(
        "--titles", type=Path, help="paper_field's training file; default: invented titles"
    )
    return parser.parse_args()


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def measure(arguments: argparse.Namespace, folder: Path, results: Results) -> None:
    rows = [row for name, row in ROWS.items() if name in arguments.rows]
    for name in dict.fromkeys(row.workload for row in rows):
        measure_workload(
            make_workload(name, folder, arguments.titles),
            [row for row in rows if row.workload == name],
            arguments.contestants,
            folder / name,
            results,
            rounds=arguments.rounds,
            seconds=arguments.seconds,
        )
    if FLATNESS in arguments.rows:
        measure_flatness(make_workload("greeter", folder, None), folder / FLATNESS, results)


def publish(arguments: argparse.Namespace, results: Results) -> None:
    print(markdown([row for name, row in ROWS.items() if name in arguments.rows], results))
    machine = {"platform": platform.platform(), "cores": os.cpu_count(), "python": sys.version}
    record = {"machine": machine, "arguments": vars(arguments), **dataclasses.asdict(results)}
    saved = WORK / time.strftime("serving-%Y%m%d-%H%M%S.json")
    saved.write_text(json.dumps(record, indent=1, default=str))
    print(f"\nSaved {saved}", file=sys.stderr)


def main() -> None:
    arguments = parse_arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Stop the servers on the way out.
    results = Results()
    WORK.mkdir(exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(prefix="serving-", dir=WORK) as folder:
            measure(arguments, Path(folder), results)
    except (AuditError, DataError) as error:
        sys.exit(f"The run is void. {error}")
    publish(arguments, results)
    if any(run.failed for run in results.runs):
        sys.exit("Some requests failed, so the figures that depend on them are void.")

    # A partial run must not replace the documentation's plot.
    if set(PLOTTED) <= set(arguments.rows) and set(arguments.contestants) == set(CONTESTANTS):
        plot = REPOSITORY / "docs" / "benchmarks" / "serving.png"
        draw(results, plot)
        print(f"Drew {plot}", file=sys.stderr)


if __name__ == "__main__":
    main()
