import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from threading import Event

import pymongo

from tests.server.running import GREETER, wait_for


def test_no_answered_trace_is_lost_when_mongod_is_killed_under_load(serve, mongod, tmp_path):
    ini = f"mongo_connection_string = {mongod.url}\nmongo_database = killed"
    (tmp_path / "mongo.ini").write_text(ini)
    server = serve(GREETER, "--no-reload")
    answered, numbers, is_over = [], count(), Event()

    def call():
        while not is_over.is_set():
            answered.append(server.predict(name=str(next(numbers)))["trace_id"])
            time.sleep(0.01)

    def is_storing():
        return server.get("/health").json()["storage"] == "ok"

    with ThreadPoolExecutor() as pool:
        callers = [pool.submit(call) for _ in range(3)]
        try:
            for _ in range(5):
                wait_for(is_storing)
                enough = len(answered) + 30
                wait_for(lambda enough=enough: len(answered) > enough)
                mongod.kill()
                mongod.start()
        finally:
            is_over.set()
    for caller in callers:
        caller.result()

    wait_for(is_storing)
    with pymongo.MongoClient(mongod.url) as client:
        assert sorted(client.killed.traces.distinct("_id")) == sorted(answered)
