import asyncio
import json
import re
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from great_ai import (
    GreatAI,
    GreatAIError,
    configure,
    promote_model,
    rollback_model,
    runtime,
    save_model,
    use_model,
)
from great_ai.large_file import LargeFileLocal


def answering(key="m", **options):
    @GreatAI.create
    @use_model(key, **options)
    def answer(x, model):
        return model

    return answer


def test_versions_count_up_and_the_trace_names_the_one_used():
    assert [save_model({"v": n}, "m") for n in range(3)] == ["m:0", "m:1", "m:2"]
    trace = answering()(0)
    assert (trace.output, trace.arguments) == ({"v": 2}, {"x": 0})
    assert [(model.key, model.version) for model in trace.models] == [("m", 2)]
    assert answering(version=1)(0).output == {"v": 1}


def test_latest_is_resolved_once_and_on_first_use():
    answer = answering()
    with pytest.raises(FileNotFoundError, match="save_model"):
        answer(0)
    save_model(["first"], "m")
    assert answer(0).output == ["first"]
    save_model(["second"], "m")
    assert answer(1).output == ["first"]


def test_keep_last_n_keeps_that_many():
    for n in range(4):
        save_model(n, "m", keep_last_n=2)
    assert LargeFileLocal("m").versions == [2, 3]


def test_a_model_that_cannot_be_serialised_publishes_nothing():
    with pytest.raises(TypeError):
        save_model((n for n in range(3)), "m")
    assert LargeFileLocal("m").versions == []


def test_a_folder_is_passed_as_its_path():
    Path("folder").mkdir()
    Path("folder/weights").write_text("w")
    save_model("folder", "m")
    assert (answering()(0).output / "weights").read_text() == "w"


def test_a_loader_runs_once_and_a_file_without_one_names_it():
    Path("model.json").write_text('{"a": 1}')
    save_model(Path("model.json"), "m")
    with pytest.raises(GreatAIError, match="loader="):
        answering()(0)

    loads = []

    def load(path):
        loads.append(path)
        return json.loads(path.read_text())

    first, second = answering(loader=load), answering(loader=load)
    assert first(0).output == first(1).output == second(0).output == {"a": 1}
    assert len(loads) == 1


def test_a_scripts_function_finds_its_helpers_in_another_process():
    script = (
        "import math, great_ai\nK = 3\ndef helper(x): return math.floor(x) * K\n"
        "great_ai.save_model(lambda x: helper(x), 'm')"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    assert answering()(0).output(2.5) == 6


def test_helpers_get_models_wherever_the_parameter_stands():
    save_model(10, "m")

    @use_model("m", model_kwarg_name="factor")
    async def scale(factor, x):
        return factor * x

    @GreatAI.create
    async def outer(x):
        return await scale(x) + await scale(x=1)

    trace = asyncio.run(outer(2))
    assert (trace.output, [model.key for model in trace.models]) == (30, ["m"])
    with pytest.raises(ValueError, match="model_kwarg_name"):
        use_model("m")(lambda x: x)


def test_version_names_own_and_helpers_models_in_semver():
    for key in ("zebra", "my_model.v!", "other"):
        save_model(0, key)
    save_model(1, "zebra")
    answer, _other = answering("zebra"), answering("other")
    _helper = use_model("my_model.v!")(lambda model: model)

    assert answer.version == "0.0.1+my-model-v--v0.zebra-v1"
    configure(version="2.0.0+build")
    assert answer.version == "2.0.0+build.my-model-v--v0.zebra-v1"


def test_other_library_versions_are_named_on_loading(caplog):
    from sklearn.dummy import DummyClassifier

    save_model(DummyClassifier(), "m")
    answering()(0)
    assert "saved with" not in caplog.text

    repository = runtime.current().stores.repository
    recorded = repository.metadata("m", 0)
    assert recorded.keys() == {"python", "scikit-learn"}
    older = {"python": "3.6.1", "scikit-learn": "0.20", "gone": "1"}
    repository.publish("m", repository.fetch("m", 0), metadata=older)
    answering()(0)
    assert re.search(r"m:1 .*python 3\.6\.1.*scikit-learn 0\.20", caplog.text)
    assert "gone 1 (here not installed)" in caplog.text


def test_a_call_keeps_its_versions_while_the_alias_moves():
    save_model(["old"], "m")
    save_model(["new"], "m")
    promote_model("m", 0)
    helper = use_model("m", version="production")(lambda model: model[0])
    entered, moved = threading.Event(), threading.Event()

    @GreatAI.create
    def twice():
        first = helper()
        entered.set()
        moved.wait()
        return first, helper()

    def move():
        entered.wait()
        promote_model("m", 1)
        runtime.current().models.follow_aliases()
        moved.set()

    threading.Thread(target=move).start()
    traces = [twice(), twice()]
    rollback_model("m")
    runtime.current().models.follow_aliases()
    traces.append(twice())
    assert [(trace.output, trace.models[0].version) for trace in traces] == [
        (("old", "old"), 0),
        (("new", "new"), 1),
        (("old", "old"), 0),
    ]
