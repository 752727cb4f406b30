"""Drift detection: false alarms, shifts caught, a new domain in text, and the time of /drift.

Exits 1 if a target is missed. Every rate is seeded, and comes from the code behind /drift.
"""

import argparse
import sys
from pathlib import Path

from benchmarks.drift import generated, intents, speed

MOST_FALSE_ALARMS = 0.05
FEWEST_CAUGHT = 0.95
MOST_SECONDS = 2.0

_SIZES = {"1,000 against 500": 1500, "250 against 250": 500}
_SHARES = {"None": 0, "A tenth": 0.1, "A fifth": 0.2}


def report_generated(runs: int, seed: int) -> bool:
    print(f"20 features, a text and an output; {runs} runs for false alarms\n")
    print("| Calls | False alarms | Of an alert | Shifts caught |\n|---|--:|--:|--:|")
    is_met = True
    for name, size in _SIZES.items():
        alarms = generated.false_alarms(size, runs, seed)
        caught = generated.shifts_caught(size, runs // 2, seed)
        print(f"| {name} | {alarms.page:.1%} | {alarms.alert:.1%} | {caught:.1%} |", flush=True)
        is_met &= alarms.page < MOST_FALSE_ALARMS and caught >= FEWEST_CAUGHT
    alarms = generated.false_alarms(1500, runs, seed, has_repeats=True)
    print(f"| 1,000 against 500, with retries | {alarms.page:.1%} | {alarms.alert:.1%} | |\n")
    return is_met and alarms.page < MOST_FALSE_ALARMS


def report_intents(folder: Path, count: int, peer_count: int, seed: int) -> bool:
    domains = intents.read_domains(folder)
    print("| Queries from a new domain | GreatAI alarms | Evidently alarms |\n|---|--:|--:|")
    rates = {}
    for name, share in _SHARES.items():
        drawn = intents.draws(domains, share, count, seed)
        ours, of_peer = intents.our_alarms(drawn), drawn[:peer_count]
        peer = f"{intents.evidently_alarms(of_peer)} of {len(of_peer)}" if of_peer else "not run"
        print(f"| {name} | {ours} of {count} | {peer} |", flush=True)
        rates[share] = ours / count
    print()
    return rates[0] < MOST_FALSE_ALARMS and rates[0.2] >= FEWEST_CAUGHT


def report_speed(traces: int, rounds: int) -> bool:
    timing = speed.time_drift(traces, rounds)
    print("| A worker's first /drift | Slowest | Predictions meanwhile | Slowest prediction |")
    print("|--:|--:|--:|--:|")
    print(
        f"| {timing.seconds:.2f} s | {timing.slowest_seconds:.2f} s "
        f"| {timing.predictions / rounds:,.0f} | {timing.slowest_prediction_ms:.0f} ms |"
    )
    return timing.slowest_seconds < MOST_SECONDS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--intents", type=Path, help="folder of CLINC150's JSON files")
    parser.add_argument("--runs", type=int, default=200, help="of generated calls; 0 for none")
    parser.add_argument("--draws", type=int, default=100, help="of queries, for each share")
    parser.add_argument("--peer-draws", type=int, default=5, help="for Evidently; 0 for none")
    parser.add_argument("--traces", type=int, default=20_000, help="in the timed service")
    parser.add_argument("--rounds", type=int, default=3, help="of timing; 0 for none")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    are_met = []
    if options.runs:
        are_met.append(report_generated(max(options.runs, 2), options.seed))
    if options.intents is None:
        print("The test of text was not run: give --intents.\n")
    else:
        folder, seed = options.intents, options.seed
        are_met.append(report_intents(folder, options.draws, options.peer_draws, seed))
    if options.rounds:
        are_met.append(report_speed(options.traces, options.rounds))
    sys.exit(not all(are_met))


if __name__ == "__main__":
    main()
