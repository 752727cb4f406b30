"""Does each fault to a running service, and waits until the service has got over it."""

from collections import Counter
from datetime import timedelta
from random import Random

import psutil

from benchmarks.soak import model
from benchmarks.soak.deployment import WORKERS, Deployment, is_alive
from benchmarks.soak.disk import Disk
from benchmarks.soak.load import Load
from benchmarks.soak.old_traces import PAST_PRUNING, PAST_RETENTION, PRUNE_AGE, OldTraces
from benchmarks.soak.plan import Fault, Store
from benchmarks.soak.waiting import StuckError, wait_until

LOST = "great_ai_traces_lost_total"
_ANSWERS_DURING_AN_OUTAGE = 100
# SQLite cannot delete on a disk with no byte free. This is too little for the service to use.
_ROOM_FOR_PRUNING_BYTES = 3 * 2**20


class Faults:
    """Counts what it does.

    Attributes:
        kills: By `worker`, `supervisor` and `mongod`. Workers that are killed together with their
            supervisor are not counted.
        spared_worker: Once it is set, `KILL_WORKER` and `FILL_DISK` kill only the other one.
    """

    def __init__(self, deployment: Deployment, disk: Disk, load: Load, random: Random) -> None:
        self.done: Counter[Fault] = Counter()
        self.kills: Counter[str] = Counter()
        self.old_traces = OldTraces()
        self.promoted_version = model.VERSIONS[0]
        self.spared_worker: psutil.Process | None = None
        self._deployment = deployment
        self._disk = disk
        self._load = load
        self._random = random

    def inflict(self, fault: Fault) -> None:
        actions = {
            Fault.KILL_WORKER: self._kill_worker,
            Fault.KILL_BOTH_WORKERS: self._kill_both_workers,
            Fault.KILL_SUPERVISOR: self._kill_supervisor,
            Fault.KILL_SERVICE: self._kill_service,
            Fault.KILL_MONGOD: self._interrupt_mongod,
            Fault.MOVE_ALIAS: self._move_alias,
            Fault.PRUNE: self._prune,
            Fault.EXPIRE: self._expire,
            Fault.FILL_DISK: self._fill_disk,
        }
        actions[fault]()
        self.done[fault] += 1
        self.wait_for_workers()

    def workers(self) -> list[psutil.Process]:
        """The supervisor's living children that have answered a prediction."""
        if not is_alive(self._deployment.supervisor.process):
            raise StuckError("The supervisor ended by itself.")
        children = self._deployment.supervisor.process.children()
        answered = self._load.last_answer_of_worker
        return [child for child in children if child.pid in answered and is_alive(child)]

    def wait_for_workers(self) -> None:
        wait_until(lambda: len(self.workers()) == WORKERS, "both workers answered")

    def _kill(self, process: psutil.Process, role: str) -> None:
        process.kill()
        wait_until(lambda: not is_alive(process), f"the {role} died")
        self.kills[role] += 1

    def _kill_worker(self) -> None:
        candidates = [worker for worker in self.workers() if worker != self.spared_worker]
        self._kill(candidates[0], "worker")

    def _kill_both_workers(self) -> None:
        for worker in self.workers():
            self._kill(worker, "worker")

    def _kill_supervisor(self) -> None:
        supervisor, *orphans = self._deployment.supervisor.tree()
        self._kill(supervisor, "supervisor")
        self._deployment.start_service()
        wait_until(lambda: not any(map(is_alive, orphans)), "the old supervisor's children ended")

    def _kill_service(self) -> None:
        self._deployment.supervisor.kill_tree()
        self.kills["supervisor"] += 1
        self._deployment.start_service()

    def _interrupt_mongod(self) -> None:
        self._kill(self._deployment.mongod.process, "mongod")
        self._wait_for_answers()
        self._deployment.start_mongod()

    def _move_alias(self) -> None:
        """It does not wait for the workers to follow, so the next fault may meet them halfway."""
        others = [version for version in model.VERSIONS if version != self.promoted_version]
        self.promoted_version = self._random.choice(others)
        self._deployment.command("models", "promote", model.KEY, str(self.promoted_version))

    def _prune(self) -> None:
        self._import_old_traces(PAST_PRUNING)
        self._run_prune()

    def _expire(self) -> None:
        self._import_old_traces(PAST_RETENTION)
        path = f"/traces/{self.old_traces.to_delete[-1]}"
        wait_until(lambda: self._deployment.get(path).status_code == 404, "retention deleted")

    def _fill_disk(self) -> None:
        """Lose traces, kill a worker that may have counted them, and prune with little room."""
        has_mongod = self._deployment.store is Store.MONGODB
        self._import_old_traces(PAST_PRUNING)
        lost_before = self._deployment.metric(LOST)
        with self._disk.full():
            if has_mongod:  # the disk holds only the spool, which is idle while MongoDB answers
                self._kill(self._deployment.mongod.process, "mongod")
            wait_until(lambda: self._deployment.metric(LOST) > lost_before, "a loss was counted")
            self._wait_for_answers()
            self._kill_worker()
            if has_mongod:
                self._deployment.start_mongod()
            self.wait_for_workers()
            self._disk.release(_ROOM_FOR_PRUNING_BYTES)
            self._run_prune()

    def _wait_for_answers(self) -> None:
        enough = len(self._load.answers) + _ANSWERS_DURING_AN_OUTAGE
        wait_until(lambda: len(self._load.answers) >= enough, "predictions went on")

    def _import_old_traces(self, age: timedelta) -> None:
        path = self._deployment.folder / "old.jsonl"
        self.old_traces.write(path, age)
        self._deployment.command("traces", "import", path)

    def _run_prune(self) -> None:
        report = self._deployment.command("traces", "prune", "--older-than", PRUNE_AGE)
        if not report["deleted"]:
            raise StuckError("Pruning deleted nothing.")
