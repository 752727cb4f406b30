"""How much of each fault a soak has, and their seeded order."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from random import Random

MARGIN_SECONDS = 2
"""How long after the service's time limit an answer may come, before the request counts as hung."""


class Store(Enum):
    SQLITE = "SQLite"
    MONGODB = "MongoDB"


class Fault(Enum):
    KILL_WORKER = "kill a worker"
    KILL_BOTH_WORKERS = "kill both workers"
    KILL_SUPERVISOR = "kill the supervisor"
    KILL_SERVICE = "kill the supervisor with its workers"
    KILL_MONGOD = "kill mongod"
    MOVE_ALIAS = "move the alias"
    PRUNE = "prune"
    EXPIRE = "let retention delete"
    FILL_DISK = "fill the disk"


@dataclass(frozen=True)
class Plan:
    """What happens on each store. The three stages follow one another.

    Attributes:
        restarts: Faults that any process may die of.
        warm_up: From here on, the supervisor and one worker are spared. They first meet each fault
            that is to come, so that what they load on first use does not count as growth.
        long_stretch: Their memory is measured before and after these faults.
        timeout_seconds: The service's `Limits.timeout_seconds`.
        disk_mb: The size of the file system that holds the service's home.
        judges_memory: Whether the stretch is long enough to tell growth from a passing photo.
    """

    restarts: Mapping[Fault, int]
    warm_up: Mapping[Fault, int]
    long_stretch: Mapping[Fault, int]
    timeout_seconds: float
    disk_mb: int
    judges_memory: bool


_EACH_ONCE = {
    Fault.KILL_WORKER: 1,
    Fault.KILL_MONGOD: 1,
    Fault.MOVE_ALIAS: 1,
    Fault.PRUNE: 1,
    Fault.EXPIRE: 1,
    Fault.FILL_DISK: 1,
}

FULL = Plan(
    restarts={
        Fault.KILL_BOTH_WORKERS: 10,
        Fault.KILL_SUPERVISOR: 10,
        Fault.KILL_SERVICE: 5,
        Fault.KILL_MONGOD: 2,
        Fault.MOVE_ALIAS: 4,
    },
    warm_up=_EACH_ONCE,
    long_stretch={
        Fault.KILL_WORKER: 55,
        Fault.KILL_MONGOD: 7,
        Fault.MOVE_ALIAS: 12,
        Fault.PRUNE: 2,
        Fault.EXPIRE: 2,
        Fault.FILL_DISK: 3,
    },
    timeout_seconds=10,
    disk_mb=1024,
    judges_memory=True,
)

SHORT = Plan(
    restarts={Fault.KILL_BOTH_WORKERS: 1, Fault.KILL_SUPERVISOR: 1, Fault.KILL_SERVICE: 1},
    warm_up=_EACH_ONCE,
    long_stretch={Fault.KILL_WORKER: 1},
    timeout_seconds=60,  # a busy machine must not look like a hang
    disk_mb=256,
    judges_memory=False,
)


def shuffled(counts: Mapping[Fault, int], store: Store, random: Random) -> list[Fault]:
    faults = list(Counter(counts).elements())
    if store is not Store.MONGODB:
        faults = [fault for fault in faults if fault is not Fault.KILL_MONGOD]
    random.shuffle(faults)
    return faults
