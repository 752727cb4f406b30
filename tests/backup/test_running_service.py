"""Backups beside a real service."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from great_ai import promote_model, runtime, save_model
from great_ai.large_file import LargeFileLocal
from tests.backup.homes import ask, stored_traces, using_home
from tests.large_file.machines import tree
from tests.server.running import great_ai, wait_for
from tests.test_docs import FENCE, page

APP = """
    from great_ai import GreatAI, use_model

    @GreatAI.create
    @use_model("factor", version="production")
    def multiply(number: int, model) -> int:
        return number * model
"""


def start(serve, *flags):
    save_model(2, "factor")
    promote_model("factor", 0)
    return serve(APP, *flags)


def test_the_guides_commands_give_a_home_that_serves(serve):
    trace_id = start(serve).predict(number=4)["trace_id"]
    script = "".join(
        code for kind, _, code in FENCE.findall(page("guides/backup.md")) if kind == "sh"
    )
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(["bash", "-ec", script], check=True, env=os.environ | {"PATH": path})
    assert trace_id in Path("restored.jsonl").read_text()

    restored = serve(env={"GREAT_AI_HOME": "restored"})
    assert restored.get(f"/traces/{trace_id}").json()["output"] == 8
    assert restored.predict(number=5)["output"] == 10


def test_backups_are_consistent_while_others_write_push_and_prune(serve, command):
    server = start(serve, "--workers", 2)
    collection = runtime.current().stores.traces
    answered, pushed, is_over = [], [], threading.Event()

    def predict():
        while not is_over.is_set():
            answered.append(server.predict(number=1)["trace_id"])
            collection.remove([server.predict(number=0)["trace_id"]])

    def push():
        Path("bundle").mkdir()
        while not is_over.is_set():
            for part in "abc":
                Path("bundle", part).write_text(str(len(pushed)))
            pushed.append(save_model("bundle", "bundle", keep_last_n=1))

    answered_before = {}
    with ThreadPoolExecutor(2) as pool:
        tasks = [pool.submit(predict), pool.submit(push)]
        try:
            wait_for(lambda: answered and pushed)
            for name in ("first", "second", "third"):
                answered_before[name] = set(answered)
                backup = great_ai("backup", f"{name}.tar")
                assert backup.returncode == 0, backup.stderr
        finally:
            is_over.set()
    for task in tasks:
        task.result()

    for name, trace_ids in answered_before.items():
        with using_home(name):
            command("restore", f"{name}.tar")
            assert ask(f"{name}/traces.sqlite", "PRAGMA integrity_check") == [("ok",)]
            assert trace_ids <= set(stored_traces(name))
            bundle = LargeFileLocal("bundle")
            assert tree(bundle.get()) == dict.fromkeys("abc", b"%d" % bundle.version)
