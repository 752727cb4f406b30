"""Short queries from CLINC150, with a share of them from a new domain.

The data is `data/data_full.json` and `data/domains.json` of github.com/clinc/oos-eval
(Larson et al., 2019; CC BY 3.0).
"""

import json
import os
import random
import subprocess
from pathlib import Path
from typing import NamedTuple

from benchmarks.drift.in_memory import drift_of
from benchmarks.peers import peer_python

_REFERENCE, _RECENT = 1000, 500
_USUAL_DOMAINS = 5


class Draw(NamedTuple):
    reference: list[str]
    recent: list[str]


def read_domains(folder: Path) -> list[list[str]]:
    """The queries of each domain, in the published order."""
    data = json.loads((folder / "data_full.json").read_text(encoding="utf-8"))
    domains = json.loads((folder / "domains.json").read_text(encoding="utf-8"))
    labelled = data["train"] + data["val"] + data["test"]
    return [[text for text, intent in labelled if intent in each] for each in domains.values()]


def draws(domains: list[list[str]], share: float, count: int, seed: int) -> list[Draw]:
    """The reference is of the first five domains. Each of the others takes its turn as the new."""
    rng = random.Random(f"{seed} {share}")
    usual = [text for domain in domains[:_USUAL_DOMAINS] for text in domain]
    others = domains[_USUAL_DOMAINS:]
    new_count = round(share * _RECENT)
    drawn = []
    for turn in range(count):
        old = rng.sample(usual, _REFERENCE + _RECENT - new_count)
        recent = old[_REFERENCE:] + rng.sample(others[turn % len(others)], new_count)
        rng.shuffle(recent)
        drawn.append(Draw(old[:_REFERENCE], recent))
    return drawn


def our_alarms(drawn: list[Draw]) -> int:
    calls = ([(text, None) for text in each.reference + each.recent] for each in drawn)
    return sum(bool(drift_of(each).drifted) for each in calls)


def evidently_alarms(drawn: list[Draw]) -> int:
    finished = subprocess.run(
        [peer_python("evidently"), Path(__file__).with_name("with_evidently.py")],
        input=json.dumps(drawn),
        env=os.environ | {"DO_NOT_TRACK": "1", "ITERATIVE_DO_NOT_TRACK": "1"},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return int(finished.stdout.split()[-1])
