from collections import Counter

import httpx

from benchmarks import REPOSITORY
from benchmarks.serving.servers import serve_great_ai

APP = REPOSITORY / "examples" / "quickstart" / "app.py"
TRAIN = "examples.quickstart.train"
FLOWER = {"sepal_length": 5, "sepal_width": 3.4, "petal_length": 1.5, "petal_width": 0.2}


def test_training_again_keeps_feedback_and_one_copy_of_the_ground_truth(tmp_path, run_module):
    assert "Saved iris:0" in run_module(TRAIN)

    with serve_great_ai(APP, tmp_path) as server, httpx.Client(base_url=server.url) as client:
        trace = client.post("/predict", json=FLOWER, timeout=60).json()
        client.put(f"/traces/{trace['trace_id']}/feedback", json={"feedback": "setosa"}, timeout=60)
        assert "Saved iris:1" in run_module(TRAIN)
        labelled = client.post("/traces?take=1000", json={"has_feedback": True}, timeout=60).json()

    assert trace["output"]["label"] == "setosa"
    assert 0.9 < trace["output"]["confidence"] < 1
    tags = Counter(tag for trace in labelled for tag in trace["tags"])
    assert [tags[tag] for tag in ("ground_truth", "train", "test", "online")] == [150, 120, 30, 1]
