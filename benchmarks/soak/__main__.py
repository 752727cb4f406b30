"""Soaks `great-ai serve` in faults, on SQLite and on MongoDB. Exits with 1 if a check is missed."""

import argparse
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import WORK
from benchmarks.soak.disk import enter_own_mount_namespace
from benchmarks.soak.plan import FULL, SHORT, Store
from benchmarks.soak.report import markdown, rows_of
from benchmarks.soak.run import soak
from benchmarks.soak.waiting import StuckError


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="decides the faults and the calls")
    parser.add_argument("--short", action="store_true", help="each kind of fault once or twice")
    parser.add_argument("--store", choices=[store.name.lower() for store in Store], help="only it")
    parser.add_argument("--max-minutes", type=float, default=30, help="give up after this long")
    parser.add_argument("--work", type=Path, default=WORK, help="where logs are kept after a miss")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    enter_own_mount_namespace()
    # An exception, unlike the signal's default, stops the servers on its way out.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("The soak was stopped."))

    plan = SHORT if arguments.short else FULL
    stores = [store for store in Store if arguments.store in (None, store.name.lower())]
    deadline = time.monotonic() + 60 * arguments.max_minutes
    arguments.work.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="soak-", dir=arguments.work)).resolve()

    results = {}
    for store in stores:
        try:
            results[store] = soak(store, plan, arguments.seed, folder / store.value, deadline)
        except StuckError as error:
            print(f"Missed on {store.value}: {error}\n")

    rows_by_store = {store: rows_of(result, plan) for store, result in results.items()}
    if results:
        kills = sum(result.kills.total() for result in results.values())
        print(f"Seed {arguments.seed}, {kills} kills in all.\n")
        print(markdown(rows_by_store))

    has_miss = any(not row.is_met for rows in rows_by_store.values() for row in rows)
    if has_miss or len(results) < len(stores):
        sys.exit(f"The soak failed. Its logs are in {folder}.")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
